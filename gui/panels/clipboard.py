"""Copying a grid's rows as a spreadsheet takes them. It is done on a worker, since they may be a million."""

from collections.abc import Callable
from itertools import chain

from PySide6.QtGui import QGuiApplication
lazy from pandas import DataFrame

from datasets import delimited
from solvers.core.phrases import counted

from ..state.workspace import Workspace
from ..tasks import task
from ..widgets import Grid

MOST_CELLS = 20_000_000
Rows = Callable[[list[int]], "DataFrame"]


def as_shown(grid: Grid) -> Rows:
    headers, text = list(grid.cells.headers), grid.cells.text
    across = range(len(headers))
    return lambda rows: DataFrame([[text(row, column) for column in across] for row in rows], columns=headers)


def enable_copying(workspace: Workspace, grid: Grid, contents: Callable[[Grid], Rows] = as_shown) -> None:
    """`contents` is called at the moment of copying, and what it returns is called on the worker."""

    @task
    async def copy() -> None:
        parts = grid.selected_rows() or [range(grid.cells.rows)]
        count = sum(map(len, parts))
        if count * len(grid.cells.headers) > MOST_CELLS:
            workspace.warned.emit(
                f"Nothing was copied: the limit is {MOST_CELLS:,} cells. Select fewer rows."
            )
        elif count:
            rows = contents(grid)
            text = await workspace.work(
                "copy", lambda: delimited(rows(sorted(chain(*parts))), "\t"), "Copying"
            )
            QGuiApplication.clipboard().setText(text)
            workspace.said.emit(f"Copied {counted(count, 'row')}.")

    grid.copy_wanted.connect(copy)
