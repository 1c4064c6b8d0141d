"""The table of iterates. Its selected row is the playback cursor."""

from functools import lru_cache

from PySide6.QtCore import QModelIndex, QTimer

from solvers.landscape import axis_plane, derivatives, step_note

from ...state.workspace import Workspace
from ...widgets import Grid, column, format_number
from ..clipboard import enable_copying
from ..panel import Panel

DRAG_DELAY_MS = 120  # The path needs the frames.
KEPT_CELLS = 2_000  # Each is asked for in measuring its column, and again at every paint.


class IteratesPanel(Panel):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, workspace.state_changed, workspace.cursor_changed)
        self._filled: object = None
        self._following = False
        self._later = QTimer(self, singleShot=True, interval=DRAG_DELAY_MS)
        self._later.timeout.connect(self.refresh)
        self.grid = Grid("Iterates")
        enable_copying(workspace, self.grid)
        self.grid.setSelectionMode(Grid.SelectionMode.SingleSelection)
        self.grid.selectionModel().currentRowChanged.connect(self._seek)
        self.setLayout(column(self.grid))
        workspace.table_changed.connect(self.refresh)  # Even out of sight, to let go of the old run.

    def refresh_soon(self) -> None:
        if not self.workspace.dragging:
            super().refresh_soon()
        elif self.isVisible() and not self._later.isActive():
            self._later.start()

    def refresh(self) -> None:
        self._following = True
        if self._filled != (now := (self.workspace.run, self.workspace.playback.count)):
            self._filled = now
            self._fill()
        self.grid.go_to(self.workspace.cursor)
        self._following = False

    def _fill(self) -> None:
        if (run := self.workspace.run) is None:
            self.grid.fill_with([], [], ())
            return
        names, table = run.trace.names, run.trace.table
        # With few parameters they are what one looks for; with many, they would hide the rest.
        early = len(names) <= 2
        # Each column's place in the trace, or if negative in `derivatives`, and its digits.
        measures = {run.problem.objective.name: (0, 7), "gradient": (1, 3), "step": (2, 3)}
        if len(names) == 1 and axis_plane(run.problem, [0], run.start).equations:
            measures = {"f": (-2, 7), "f′": (-1, 7), "step": (2, 3)}
        elif len(names) == 1 and run.step(0).model is not None:  # Their signs explain the step.
            second = "f″" if run.method.name in ("newton", "damped-newton", "trust-region") else "f″ assumed"
            measures = {run.problem.objective.name: (0, 7), "f′": (-2, 4), second: (-1, 4), "step": (2, 3)}
        parameters = [(name, (3 + index, 7)) for index, name in enumerate(names)]
        notes = [("note", None)]
        shown = (
            [*parameters, *measures.items(), *notes] if early else [*measures.items(), *notes, *parameters]
        )

        @lru_cache(KEPT_CELLS)
        def text(row: int, column: int) -> str:
            if column == 0:
                return str(row)
            place = shown[column - 1][1]
            if place is None:
                return step_note(run, row)
            return format_number((derivatives(run, row) if place[0] < 0 else table[row])[place[0]], place[1])

        headers = ["#", *(title for title, _ in shown)]
        self.grid.fill(headers, self.workspace.playback.count, text, words={1 + shown.index(notes[0])})

    def _seek(self, current: QModelIndex) -> None:
        if not self._following and current.isValid():
            self.workspace.playback.seek(current.row())
