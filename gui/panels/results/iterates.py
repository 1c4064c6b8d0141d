"""The table of iterates. Its selected row is the playback cursor."""

from collections.abc import Callable
from functools import lru_cache, partial

from PySide6.QtCore import QModelIndex, QTimer

from solvers import Run
from solvers.landscape.anatomy import derivatives
from solvers.landscape.narration import step_note
from solvers.landscape.plane import axis_plane

from ...state.workspace import Workspace
from ...widgets import Grid, column, format_number
from ..clipboard import enable_copying
from ..panel import Panel

DRAG_DELAY_MS = 120  # The path needs the frames.
KEPT_CELLS = 2_000  # Each is asked for in measuring its column, and again at every paint.
Column = tuple[str, Callable[[int], str]]  # Its title, and its text at an iterate.


def _columns(run: Run) -> list[Column]:
    names, table, name = run.trace.names, run.trace.table, run.problem.objective.name

    def traced(title: str, place: int, digits: int) -> Column:
        return title, lambda row: format_number(table[row, place], digits)

    def derived(title: str, place: int, digits: int) -> Column:
        return title, lambda row: format_number(derivatives(run, row)[place], digits)

    measures = [traced(name, 0, 7), traced("gradient", 1, 3)]
    if len(names) == 1 and axis_plane(run.problem, [0], run.start).equations:
        measures = [derived("f", -2, 7), derived("f′", -1, 7)]
    elif len(names) == 1 and run.step(0).model is not None:  # Their signs explain the step.
        second = "f″" if run.method.name in ("newton", "damped-newton", "trust-region") else "f″ assumed"
        measures = [traced(name, 0, 7), derived("f′", -2, 4), derived(second, -1, 4)]
    measures += [traced("step", 2, 3), ("note", partial(step_note, run))]
    parameters = [traced(name, 3 + index, 7) for index, name in enumerate(names)]
    # With few parameters they are what one looks for; with many, they would hide the rest.
    return [("#", str), *(parameters + measures if len(names) <= 2 else measures + parameters)]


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
            columns = _columns(now[0]) if now[0] else []
            text = lru_cache(KEPT_CELLS)(lambda row, column: columns[column][1](row))
            words = {place for place, (title, _) in enumerate(columns) if title == "note"}
            self.grid.fill([title for title, _ in columns], now[1], text, words)
        self.grid.go_to(self.workspace.cursor)
        self._following = False

    def _seek(self, current: QModelIndex) -> None:
        if not self._following and current.isValid():
            self.workspace.playback.seek(current.row())
