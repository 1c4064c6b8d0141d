"""Earlier runs, newest first: pin them to overlay them on every plot, or restore one."""

from PySide6.QtCore import QModelIndex, Qt
from PySide6.QtGui import QColor

from ...state.comparison import compare_methods
from ...state.history import PastRun, short_name
from ...state.workspace import Workspace
from ...widgets import Grid, button, column, format_number, row
from ..panel import Panel

HEADERS = ["pin", "method", "verdict", "iterations", "evaluations", "objective", "start", "formula"]


class RunsPanel(Panel):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace.jobs, workspace.history.changed, workspace.state_changed)
        self._workspace = workspace
        self._records: list[PastRun] = []
        self.grid = Grid("Runs")
        self.grid.setSelectionMode(Grid.SelectionMode.SingleSelection)
        self.grid.cells.extras[Qt.ItemDataRole.ForegroundRole.value] = self._colour
        self.pin = button("Pin", self._toggle_pin, "Keep the selected run, and draw it on every plot.")
        self.restore = button("Restore", self._restore, "Go back to the selected run's model and settings.")
        self.unpin = button("Unpin all", workspace.history.unpin_all)
        self.compare = button(
            "Compare methods",
            lambda: compare_methods(workspace),
            "Run every suitable method from this start.",
        )
        buttons = row(self.compare, None, self.pin, self.restore, self.unpin, spacing=4)
        for each in (self.pin, self.restore, self.unpin):
            each.setMinimumWidth(40)
        self.setLayout(column(buttons, self.grid, margin=4, spacing=2))
        self.grid.clicked.connect(self._clicked)
        self.grid.activated.connect(lambda index: self._restore() if index.column() else None)
        self.grid.selectionModel().currentRowChanged.connect(self._enable)

    @property
    def _selected(self) -> PastRun | None:
        place = self.grid.currentIndex().row()
        return self._records[place] if 0 <= place < len(self._records) else None

    def refresh(self) -> None:
        history, selected = self._workspace.history, self._selected
        if (records := history.records[::-1]) != self._records:
            selected = history.find(self._workspace.spec) or selected
        self._records = records
        self.grid.fill(
            HEADERS, len(records), lambda row, column: _text(records[row], column), {0, 1, 2, 6, 7}
        )
        if selected in records:
            self.grid.go_to(records.index(selected))
        self._enable()

    def _enable(self) -> None:
        selected = self._selected
        self.pin.setEnabled(selected is not None)
        self.pin.setText("Unpin" if selected and selected.pinned else "Pin")
        self.restore.setEnabled(selected is not None and selected.spec != self._workspace.spec)
        self.unpin.setEnabled(bool(self._workspace.history.pins))
        self.compare.setEnabled(self._workspace.current)

    def _colour(self, row: int, column: int) -> QColor | None:
        """That of the run's path, if it is drawn."""
        if column or row >= len(self._records):
            return None
        record, colours = self._records[row], self._workspace.theme.colours
        if record.spec == self._workspace.spec:
            return QColor(colours.of_series(0))
        return QColor(colours.of_series(record.colour)) if record.pinned else None

    def _clicked(self, index: QModelIndex) -> None:
        if index.column() == 0:
            self._toggle_pin()

    def _toggle_pin(self) -> None:
        if record := self._selected:
            self._workspace.history.set_pinned(record, not record.pinned)

    def _restore(self) -> None:
        if record := self._selected:
            self._workspace.apply(record.spec, animate=False)


def _text(record: PastRun, column: int) -> str:
    trace = record.trace
    return (
        "●" if record.pinned else "○",
        short_name(record.label),
        record.verdict,
        f"{len(trace) - 1:,}",
        "" if record.evaluations is None else f"{record.evaluations:,}",
        format_number(trace.objective[-1], 7),
        ", ".join(format_number(value, 3) for value in trace.points[0, :6])
        + (", …" if len(trace.names) > 6 else ""),
        record.spec.formula[:200],
    )[column]
