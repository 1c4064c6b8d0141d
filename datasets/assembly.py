"""From text to a finished frame: find the layout, parse the rows, drop the margins, settle each column."""

import difflib
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from .aligned import find_spans, with_tabs
from .body import Body, Texts, read_body
from .columns import ColumnReader
from .errors import FileError, quote
from .layout import Layout, find_layout
from .limits import MAX_COLUMNS, check_shape
from .margins import cut_footer, drop_summaries
from .reading import SEPARATORS, Reading
from .records import text_lines
from .separator import ONE_COLUMN, find_separator
from .source import Source, not_a_table
from .table import Progress

_LINE = re.compile(rb"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_SEPARATOR_HINT = re.compile(r'"?sep=([,;|\t])"?\s*')
_OTHER_TEXT = {
    "JSON": re.compile(r'\s*(?:\{\s*"[^"]*"\s*:|\[\s*[\[{])'),
    "a web page or XML": re.compile(r"\s*<(?:\?xml|!doctype|html|table|svg)\b", re.IGNORECASE),
}


def assemble(source: Source, reading: Reading, progress: Progress) -> tuple[pd.DataFrame, Reading]:
    """The frame, and how it was read."""
    blocks, layout, separator = _locate(source, reading, progress)
    decimal = reading.decimal or layout.decimal or {",": ".", ";": ","}.get(separator)
    notices = [*source.notices, *layout.notices]
    if decimal == "," and not (reading.decimal or layout.decimal) and _has_points(blocks[0]):
        decimal = "."

    blocks = _from_line(blocks, layout.first_line)
    if blocks:
        blocks[-1], notes = cut_footer(blocks[-1], layout)
        if notes:
            more = f" and {len(notes) - 1} more" if len(notes) > 1 else ""
            notices.append(f"Skipped the note below the table: {quote(notes[0])}{more}.")
    names = _unique_names(layout, notices)
    reading = replace(reading, types={_column(name, names): kind for name, kind in reading.types.items()})
    as_text = {i for i, name in enumerate(names) if reading.types.get(name, "number") != "number"}
    as_text |= {i for i, name in enumerate(layout.names) if name} - set(layout.shape.value_columns)
    body = read_body(blocks or [b""], layout, decimal or ".", as_text, lambda done: progress(0.8 * done))
    if not len(body.lines):
        raise FileError("There are no rows of data. Check that the file was saved in full.")
    body = drop_summaries(body, layout, decimal or ".")
    notices += body.notices

    columns: dict[str, Any] = {}
    reader = ColumnReader(
        reading, decimal, body.lines, lambda: progress(0.8 + 0.2 * len(columns) / len(names))
    )
    for i in _wanted_columns(body, layout, notices):
        columns[names[i]] = reader.convert(names[i], body.columns[i])
    frame = pd.DataFrame(columns, copy=False)
    if frame.empty:
        raise FileError("There are no rows of data. Check that the file was saved in full.")
    frame.attrs = {"notices": notices + reader.notices, "faults": reader.faults}
    return frame, Reading(
        separator=None if source.sheets or separator == ONE_COLUMN else separator,
        decimal=decimal or ".",
        header_row=layout.header_line,
        encoding=source.encoding,
        sheet=source.sheet,
        date_order=reader.date_order,
    )


def _has_points(block: bytes) -> bool:
    """Semicolons suggest decimal commas, but not when 1.234 is the only kind of mark in sight."""
    return re.search(rb"\d,\d", block) is None


def _locate(source: Source, reading: Reading, progress: Progress) -> tuple[list[bytes], Layout, str]:
    """The blocks to parse, their layout, and the separator as the user would name it."""
    blocks = source.blocks
    lines = _first_lines(blocks, reading.header_row or 0)
    _check_is_table(lines)
    hint = _SEPARATOR_HINT.fullmatch(lines[0])  # Excel's way of naming the separator.
    if hint:
        lines[0] = "\n"
    if source.sheets:
        separator = "\t"
    else:
        sample = lines[max((reading.header_row or 0) - 1, 0) :]
        separator = reading.separator or (
            hint[1] if hint else find_separator(sample[:20] + sample[20:][-20:])
        )
    if separator == " " and (spans := find_spans(lines)):
        converted = []
        for block in blocks:
            converted.append(with_tabs(block, spans))
            progress(0)
        lines = _first_lines(converted, reading.header_row or 0)
        return converted, find_layout(lines, "\t", reading.header_row), separator
    return blocks, find_layout(lines, separator, reading.header_row), separator


def _first_lines(blocks: Sequence[bytes], skip: int) -> list[str]:
    """Enough lines to get past any preamble and see what the rows look like."""
    lines: list[str] = []
    rows = digits = 0
    for match in (match for block in blocks[:2] for match in _LINE.finditer(block)):
        line = match.group()
        if len(line) > MAX_COLUMNS:
            bare = re.sub(rb'"[^"]*"', b"", line[: 1 << 20])
            check_shape(0, 1 + max(bare.count(mark.encode()) for mark in SEPARATORS.values() if mark != " "))
        lines += text_lines(line)
        if len(lines) > skip and not line.startswith(b"#") and re.search(rb"\w", line):
            rows += 1
            digits += len(line)
        if rows >= 150 or (rows >= 12 and digits > 1 << 15) or len(lines) > skip + 10_000:
            break
    return lines


def _check_is_table(lines: Sequence[str]) -> None:
    text = "".join(lines)[: 1 << 16]
    if not re.search(r"[^\s,;\"]", text):
        raise FileError("The file is empty. Choose one that holds a table.")
    if "\0" in text or len(re.findall(r"[\x01-\x08\x0e-\x19]", text)) > 2 + len(text) / 100:
        raise FileError(
            "This is binary data, not a table. Save the data as CSV or as an Excel workbook; "
            "if it is UTF-16 text, give --encoding utf-16-le."
        )
    for what, pattern in _OTHER_TEXT.items():
        if pattern.match(text):
            raise not_a_table(what)


def _from_line(blocks: Sequence[bytes], line: int) -> list[bytes]:
    rest, skip = list(blocks), line - 1
    while rest and skip:
        ends = [match.end() for match in islice(_LINE.finditer(rest[0]), skip)]
        skip -= len(ends)
        rest[:1] = [tail] if (tail := rest[0][ends[-1] :]) else []
    return rest


def _unique_names(layout: Layout, notices: list[str]) -> list[str]:
    names: dict[str, None] = {}
    taken = set(layout.names)
    for position, given in enumerate(layout.names, 1):
        name = unicodedata.normalize("NFC", given.strip("\ufeff\u200b")) or f"V{position}"
        if name in names or (not given and name in taken):
            name += f"_{position}"
            while name in taken or name in names:
                name += "_"
            if given:
                notices.append(
                    f"Column {position} repeats the name {quote(given)}, so it is called {quote(name)}."
                )
        names[name] = None
    return list(names)


def _column(wanted: str, names: Sequence[str]) -> str:
    """The column that a --type flag means."""
    matches = (
        [wanted] if wanted in names else [name for name in names if name.casefold() == wanted.casefold()]
    )
    if len(matches) != 1:
        nearest = difflib.get_close_matches(wanted, names, 1, 0)[0]
        raise FileError(
            f"There is no column {quote(wanted)} to give a type to. The nearest name is {quote(nearest)}."
        )
    return matches[0]


def _wanted_columns(body: Body, layout: Layout, notices: list[str]) -> list[int]:
    """All columns but the unnamed ones that are empty, or that only number the rows as R and pandas do."""
    wanted = []
    for i, (name, cells) in enumerate(zip(layout.names, body.columns, strict=True)):
        if not name and not (cells.codes.any() if isinstance(cells, Texts) else (cells == cells).any()):
            continue
        if not name and layout.header_line:
            if i == 0 and _numbers_the_rows(cells):
                notices.append("Skipped the first column, which has no name and only numbers the rows.")
                continue
            notices.append(f"Column {i + 1} has no name in the header, so it is called V{i + 1}.")
        wanted.append(i)
    return wanted


def _numbers_the_rows(cells: Any) -> bool:
    if isinstance(cells, Texts):
        texts = [cells.levels[code] for code in cells.codes.tolist()]
        if not all(re.fullmatch("[0-9]{1,15}", text) for text in texts):
            return False
        cells = np.array(texts).astype(int)
    ordered = np.sort(cells)
    return bool(
        (ordered == np.rint(ordered)).all() and 0 <= ordered[0] < 1000 and (ordered[1:] > ordered[:-1]).all()
    )
