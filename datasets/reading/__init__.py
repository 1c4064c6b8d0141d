"""From a file to a table. `_read` runs the steps in order, and each has its module:

    source      a file of any kind, as UTF-8 text       (workbook: a sheet as text)
    lines       the lines worth a close look, split into cells
    blocks      the runs of lines with one shape, and which of them is the table
    headers     the line of names above a block
    rows        all the rows of that block, parsed by pandas
    summaries   the rows that their numbers prove to be totals or statistics
    columns     numbers, dates or labels; or the reason that a column cannot be trusted   (codes: 01, -9999)

`cells` says what a single cell means. Whatever is skipped or assumed becomes a notice. Whatever could be read
in two ways becomes a question: an error if it concerns the rows, and the column's fault if it concerns one.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

lazy import pandas as pd

from ..errors import FileError
from ..overrides import DETECT, Reading
from ..replicates import stack
from ..table import Progress, Table
from .source import Source, file_source, pasted_source
lazy from .blocks import find_layout
lazy from .columns import ColumnReader
lazy from .lines import ONE_COLUMN, Text
lazy from .rows import read_rows
lazy from .summaries import drop_summaries


def read_table(path: str | os.PathLike[str], **overrides: Any) -> pd.DataFrame:
    """The table in a file. The keywords are the fields of `Reading`.

    For whoever reads it, `frame.attrs["notices"]` says what was skipped or assumed, and
    `frame.attrs["faults"]` lists the columns that cannot be trusted, with the reason.
    """
    table = load_table(path, Reading(**overrides))
    table.frame.attrs["faults"] = table.faults
    return table.frame


def load_table(
    path: str | os.PathLike[str], reading: Reading = DETECT, progress: Progress | None = None
) -> Table:
    """The table in a file, with the record of how it was read."""
    file, furthest = Path(path), 0.0

    def report(fraction: float) -> None:
        nonlocal furthest
        furthest = max(furthest, fraction)  # The rows are parsed again if a late cell is no number.
        (progress or _ignore)(furthest)

    with _blaming(file):
        return _read(file_source(file, reading, report), file.name, file.absolute(), reading, report)


def parse_table(text: str, reading: Reading = DETECT, name: str = "Pasted data") -> Table:
    """The table in text copied from a spreadsheet, an editor or a console."""
    return _read(pasted_source(text), name, None, reading, _ignore)


def _read(source: Source, name: str, path: Path | None, reading: Reading, progress: Progress) -> Table:
    text, asked = Text(source.data), source.complete(reading)
    layout = find_layout(text, asked)
    reader = ColumnReader(layout, asked, source)
    decimal = reader.decimal or "."
    rows = read_rows(
        text, layout, decimal, reader.plan(), source.plain_file, lambda done: progress(0.8 * done)
    )
    rows, summary_rows = drop_summaries(rows, layout, decimal)
    frame = reader.frame(rows, lambda done: progress(0.8 + 0.2 * done))
    notices = [*source.notices, *layout.notices, *rows.notices, *reader.notices]
    frame.attrs = {"notices": notices, "summary_rows": summary_rows}
    frame = frame if reading.stack is None else stack(frame, reading.stack)
    detected = Reading(
        separator=layout.separator if source.encoding and layout.separator != ONE_COLUMN else None,
        decimal=decimal,
        header_row=layout.block.header.line,
        encoding=source.encoding,
        sheet=source.sheet,
        date_order=reader.date_order,
    )
    progress(1)
    return Table(frame, name, path, reading, detected, source.sheets)


@dataclass(frozen=True)
class Preview:
    """The lines that decide how a file is read, by their numbers, and what was made of them."""

    lines: dict[int, str]
    sheets: tuple[str, ...] = ()
    header_row: int = 0
    rows: range = range(0)
    blocks: tuple[range, ...] = ()
    problem: str | None = None  # Why no table was found.


def preview(origin: Path | str, reading: Reading = DETECT, progress: Progress | None = None) -> Preview:
    """A look at a file, or at pasted text, even if its table is refused."""
    if isinstance(origin, str):
        source = pasted_source(origin)
    else:
        with _blaming(origin):
            source = file_source(origin, reading, progress or _ignore)
    text = Text(source.data)
    near = [reading.header_row, reading.first_line, reading.last_line]
    try:
        layout = find_layout(text, source.complete(reading))
        block, blocks = layout.block, tuple(block.lines for block in layout.blocks)
        found = Preview({}, source.sheets, block.header.line, block.lines, blocks)
        near += [block.lines.start, block.lines.stop]
    except FileError as error:
        found = Preview({}, source.sheets, problem=str(error))
    return replace(found, lines={number: text.line(number)[:1000] for number in text.sample(near)})


def _ignore(fraction: float) -> None:
    pass


@contextmanager
def _blaming(file: Path) -> Iterator[None]:
    try:
        yield
    except FileError as error:
        raise FileError(f"{file.name or file}: {error}") from error
    except OSError as error:
        raise FileError(f"Cannot read {file}: {error.strerror}. Check its name and folder.") from error
    except MemoryError as error:
        raise FileError(
            f"{file.name} is over the limit of this computer's memory. "
            "Keep only the rows and columns you need."
        ) from error
