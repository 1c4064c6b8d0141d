"""Copying a grid's rows as a spreadsheet takes them. It is done on a worker, since they may be a million."""

from collections.abc import Callable
from itertools import chain

from PySide6.QtGui import QGuiApplication
lazy from pandas import DataFrame

import datasets
from solvers.core.phrases import counted

from ..state.jobs import Job
from ..state.workspace import Workspace
from ..widgets import Grid

MOST_CELLS = 20_000_000
Rows = Callable[[list[int]], "DataFrame"]


def as_shown(grid: Grid) -> Rows:
    headers, text = list(grid.cells.headers), grid.cells.text

    def rows(places: list[int]) -> DataFrame:
        return DataFrame(
            [[text(row, column) for column in range(len(headers))] for row in places], columns=headers
        )

    return rows


def enable_copying(workspace: Workspace, grid: Grid, contents: Callable[[Grid], Rows] = as_shown) -> None:
    """`contents` is called at the moment of copying, and what it returns is called on the worker."""

    def copy() -> None:
        parts = grid.selected_rows() or [range(grid.cells.rows)]
        count = sum(map(len, parts))
        if count * len(grid.cells.headers) > MOST_CELLS:
            workspace.warned.emit(
                f"Nothing was copied: the limit is {MOST_CELLS:,} cells. Select fewer rows."
            )
        elif count:
            rows = contents(grid)

            def work(job: Job) -> str:
                return datasets.delimited(rows(sorted(chain(*parts))), "\t")

            def done(text: str) -> None:
                QGuiApplication.clipboard().setText(text)
                workspace.said.emit(f"Copied {counted(count, 'row')}.")

            workspace.jobs.submit("copy", work, done, label="Copying")

    grid.copy_wanted.connect(copy)
