"""From a file to a table, in the numbered steps of this folder. `read_source` runs them in order.

`workbook` helps the first step and `headers` the third; `cells` says what a single cell means.
Whatever is skipped or assumed becomes a notice. Whatever could be read in two ways becomes a question:
an error if it concerns the rows, and the column's fault if it concerns one.
"""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

lazy import pandas as pd

from ..errors import FileError, blaming
from ..overrides import DETECT, Reading
from ..replicates import stack
from ..table import Progress, Table, unwatched
lazy from .step1_text import Plaintext, file_source, pasted_source
lazy from .step2_lines import ONE_COLUMN, Text
lazy from .step3_blocks import find_layout
lazy from .step4_plan import plan_columns
lazy from .step5_rows import read_rows
lazy from .step6_summaries import drop_summaries
lazy from .step7_columns import convert_columns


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
        (progress or unwatched)(furthest)

    with blaming(file):
        source = file_source(file, reading, report)
        frame, detected = read_source(source, report)
    return Table(frame, file.name, file.absolute(), reading, detected, source.sheets)


def parse_table(text: str, reading: Reading = DETECT, name: str = "Pasted data") -> Table:
    """The table in text copied from a spreadsheet, an editor or a console."""
    frame, detected = read_source(pasted_source(text, reading))
    return Table(frame, name, None, reading, detected)


def read_source(source: Plaintext, progress: Progress = unwatched) -> tuple[pd.DataFrame, Reading]:
    """The table, and how it was in fact read."""
    text, reading = Text(source.data), source.reading
    layout = find_layout(text, reading)
    plan = plan_columns(layout, source)
    rows = read_rows(text, layout, plan, source.plain_file, lambda done: progress(0.8 * done))
    rows, summary_rows = drop_summaries(rows, layout, plan.decimal or ".")
    frame, date_order = convert_columns(rows, layout, plan, lambda done: progress(0.8 + 0.2 * done))
    notices = [*source.notices, *layout.notices, *rows.notices, *plan.notices]
    frame.attrs = {"notices": notices, "summary_rows": summary_rows}
    progress(1)
    separator = layout.typed_separator if reading.encoding and layout.separator != ONE_COLUMN else None
    header_row = layout.block.header.line
    detected = Reading(
        separator, plan.decimal or ".", header_row, reading.encoding, reading.sheet, date_order
    )
    return frame if reading.stack is None else stack(frame, reading.stack), detected


@dataclass(frozen=True)
class Preview:
    """The lines that decide how a file is read, by their numbers, and what was made of them."""

    lines: dict[int, str]
    sheets: tuple[str, ...] = ()
    header_row: int = 0
    rows: range = range(0)
    blocks: tuple[range, ...] = ()
    problem: str | None = None  # Why no table was found.


def preview(origin: Path | str, reading: Reading = DETECT, progress: Progress = unwatched) -> Preview:
    """A look at a file, or at pasted text, even if its table is refused."""
    if isinstance(origin, str):
        source = pasted_source(origin, reading)
    else:
        with blaming(origin):
            source = file_source(origin, reading, progress)
    text, near = Text(source.data), reading.line_numbers
    try:
        layout = find_layout(text, source.reading)
        block, blocks = layout.block, tuple(block.lines for block in layout.blocks)
        found = Preview({}, source.sheets, block.header.line, block.lines, blocks)
        near += [block.lines.start, block.lines.stop]
    except FileError as error:
        found = Preview({}, source.sheets, problem=str(error))
    return replace(found, lines={number: text.line(number)[:1000] for number in text.sample(near)})
