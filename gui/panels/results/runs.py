"""Earlier runs, newest first: pin them to overlay them on every plot, or restore one."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor

from ...state.bench import edits
from ...state.document import PastRun, series, short_name
from ...state.workspace import Workspace
from ...widgets import Grid, button, column, format_number, row
from ..clipboard import enable_copying
from ..panel import Panel

STARTS_SHOWN = 6
NUMBERS = ("iterations", "evaluations", "objective")


def _start(run: PastRun) -> str:
    values = ", ".join(format_number(value, 3) for value in run.trace.points[0, :STARTS_SHOWN])
    return values + ", …" * (len(run.trace.names) > STARTS_SHOWN)


COLUMNS: dict[str, Callable[[PastRun], str]] = {
    "pin": lambda run: "●" if run.pinned else "○",
    "method": lambda run: short_name(run.label),
    "verdict": lambda run: run.verdict + " on earlier data" * run.stale,
    "iterations": lambda run: f"{len(run.trace) - 1:,}",
    "evaluations": lambda run: "" if run.evaluations is None else f"{run.evaluations:,}",
    "objective": lambda run: format_number(run.trace.objective[-1], 7),
    "start": _start,
    "formula": lambda run: run.spec.formula[:200],
}


class RunsPanel(Panel):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._runs: list[PastRun] = []
        self.grid = Grid("Runs")
        enable_copying(workspace, self.grid)
        self.grid.setSelectionMode(Grid.SelectionMode.SingleSelection)
        self.grid.cells.extras[Qt.ItemDataRole.ForegroundRole.value] = self._colour
        self.pin = button("Pin", self._toggle_pin, "Keep the selected run, and draw it on every plot.")
        self.restore = button("Restore", self._restore, "Go back to the selected run's model and settings.")
        tip = "Which fits better: the selected run's model, or the present one?"
        self.versus = button("Compare models", self._compare_models, tip)
        self.unpin = button("Unpin all", workspace.unpin_all)
        tip = "Run every suitable method from this start."
        self.compare = button("Compare methods", workspace.compare_methods, tip)
        buttons = row(self.compare, None, self.versus, self.pin, self.restore, self.unpin, spacing=4)
        for each in (self.pin, self.restore, self.unpin):
            each.setMinimumWidth(40)
        self.setLayout(column(buttons, self.grid, margin=4, spacing=2))
        self.grid.clicked.connect(lambda index: None if index.column() else self._toggle_pin())
        self.grid.activated.connect(lambda index: self._restore() if index.column() else None)
        self.grid.selectionModel().currentRowChanged.connect(self._enable)

    @property
    def _selected(self) -> PastRun | None:
        place = self.grid.currentIndex().row()
        return self._runs[place] if 0 <= place < len(self._runs) else None

    def refresh(self) -> None:
        selected, runs = self._selected, self.workspace.past_runs[::-1]
        if (serials := [run.serial for run in runs]) != [run.serial for run in self._runs]:
            selected = next((run for run in runs if run.spec == self.workspace.spec), selected)
        self._runs, differ = runs, len({run.spec.formula for run in runs}) > 1
        headers = list(dict.fromkeys(["pin", "formula", *COLUMNS] if differ else COLUMNS))
        words = {place for place, header in enumerate(headers) if header not in NUMBERS}
        self.grid.fill(headers, len(runs), lambda row, column: COLUMNS[headers[column]](runs[row]), words)
        if selected and selected.serial in serials:
            self.grid.go_to(serials.index(selected.serial))
        self._enable()

    def _enable(self) -> None:
        selected, spec = self._selected, self.workspace.spec
        self.pin.setEnabled(selected is not None)
        self.pin.setText("Unpin" if selected and selected.pinned else "Pin")
        self.restore.setEnabled(selected is not None and selected.spec != spec)
        self.versus.setEnabled(selected is not None and not (spec.by or selected.spec.same_problem(spec)))
        self.unpin.setEnabled(bool(self.workspace.pins))
        self.compare.setEnabled(self.workspace.current)

    def _colour(self, row: int, column: int) -> QColor | None:
        """That of the run's path, if it is drawn."""
        space = self.workspace
        if column or row >= len(self._runs) or self._runs[row].stale or space.run is None:
            return None
        drawn = [space.run.spec, *(pin.spec for pin in space.overlays)]
        if self._runs[row].spec not in drawn:
            return None
        index = series(space.run.method.label, space.overlays)[drawn.index(self._runs[row].spec)]
        return QColor(space.theme.colours.of_series(index))

    def _toggle_pin(self) -> None:
        if run := self._selected:
            (self.workspace.unpin if run.pinned else self.workspace.pin)(run)

    def _compare_models(self) -> None:
        if run := self._selected:
            self.workspace.commit(edits.comparing(self.workspace.document, run.spec), animate=False)
            self.workspace.show_tabs("Fit")

    def _restore(self) -> None:
        if run := self._selected:
            self.workspace.apply(run.spec, animate=False)
