"""Earlier runs, newest first: pin them to overlay them on every plot, or restore one."""

from PySide6.QtCore import QModelIndex, Qt
from PySide6.QtGui import QColor

from ...state.bench import edits
from ...state.comparison import compare_methods
from ...state.document import PastRun, series, short_name
from ...state.workspace import Workspace
from ...widgets import Grid, button, column, format_number, row
from ..clipboard import enable_copying
from ..panel import Panel

HEADERS = ["pin", "method", "verdict", "iterations", "evaluations", "objective", "start", "formula"]


class RunsPanel(Panel):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace.jobs, workspace.runs_changed, workspace.state_changed)
        self._workspace = workspace
        self._runs: list[PastRun] = []
        self.grid = Grid("Runs")
        enable_copying(workspace, self.grid)
        self.grid.setSelectionMode(Grid.SelectionMode.SingleSelection)
        self.grid.cells.extras[Qt.ItemDataRole.ForegroundRole.value] = self._colour
        self.pin = button("Pin", self._toggle_pin, "Keep the selected run, and draw it on every plot.")
        self.restore = button("Restore", self._restore, "Go back to the selected run's model and settings.")
        self.versus = button(
            "Compare models",
            self._compare_models,
            "Which fits better: the selected run's model, or the present one?",
        )
        self.unpin = button("Unpin all", workspace.unpin_all)
        self.compare = button(
            "Compare methods",
            lambda: compare_methods(workspace),
            "Run every suitable method from this start.",
        )
        buttons = row(self.compare, None, self.versus, self.pin, self.restore, self.unpin, spacing=4)
        for each in (self.pin, self.restore, self.unpin):
            each.setMinimumWidth(40)
        self.setLayout(column(buttons, self.grid, margin=4, spacing=2))
        self.grid.clicked.connect(self._clicked)
        self.grid.activated.connect(lambda index: self._restore() if index.column() else None)
        self.grid.selectionModel().currentRowChanged.connect(self._enable)

    @property
    def _selected(self) -> PastRun | None:
        place = self.grid.currentIndex().row()
        return self._runs[place] if 0 <= place < len(self._runs) else None

    def refresh(self) -> None:
        space, selected = self._workspace, self._selected
        runs = space.past_runs[::-1]
        if [run.serial for run in runs] != [run.serial for run in self._runs]:
            selected = next((run for run in runs if run.spec == space.spec), selected)
        self._runs = runs
        order = [0, 7, *range(1, 7)] if len({run.spec.formula for run in runs}) > 1 else range(8)
        words = {column for column, at in enumerate(order) if at in (0, 1, 2, 6, 7)}
        headers = [HEADERS[at] for at in order]  # Where formulas differ, they come first.
        self.grid.fill(headers, len(runs), lambda row, column: _text(runs[row], order[column]), words)
        for place, run in enumerate(runs):
            if selected and run.serial == selected.serial:
                self.grid.go_to(place)
        self._enable()

    def _enable(self) -> None:
        selected = self._selected
        self.pin.setEnabled(selected is not None)
        self.pin.setText("Unpin" if selected and selected.pinned else "Pin")
        self.restore.setEnabled(selected is not None and selected.spec != self._workspace.spec)
        spec = self._workspace.spec
        self.versus.setEnabled(selected is not None and not (spec.by or selected.spec.same_problem(spec)))
        self.unpin.setEnabled(bool(self._workspace.pins))
        self.compare.setEnabled(self._workspace.current)

    def _colour(self, row: int, column: int) -> QColor | None:
        """That of the run's path, if it is drawn."""
        space = self._workspace
        if column or row >= len(self._runs) or self._runs[row].stale or space.run is None:
            return None
        drawn = [space.run.spec, *(pin.spec for pin in space.overlays)]
        if self._runs[row].spec not in drawn:
            return None
        index = series(space.run.method.label, space.overlays)[drawn.index(self._runs[row].spec)]
        return QColor(space.theme.colours.of_series(index))

    def _clicked(self, index: QModelIndex) -> None:
        if index.column() == 0:
            self._toggle_pin()

    def _toggle_pin(self) -> None:
        if run := self._selected:
            (self._workspace.unpin if run.pinned else self._workspace.pin)(run)

    def _compare_models(self) -> None:
        if run := self._selected:
            self._workspace.commit(edits.comparing(self._workspace.document, run.spec), animate=False)
            self._workspace.show_tabs("Fit")

    def _restore(self) -> None:
        if run := self._selected:
            self._workspace.apply(run.spec, animate=False)


def _text(run: PastRun, column: int) -> str:
    trace = run.trace
    return (
        "●" if run.pinned else "○",
        short_name(run.label),
        run.verdict + " on earlier data" * run.stale,
        f"{len(trace) - 1:,}",
        "" if run.evaluations is None else f"{run.evaluations:,}",
        format_number(trace.objective[-1], 7),
        ", ".join(format_number(value, 3) for value in trace.points[0, :6])
        + (", …" if len(trace.names) > 6 else ""),
        run.spec.formula[:200],
    )[column]
