"""From text to a finished frame: find the layout, parse the rows, drop the margins, settle each column."""

import difflib
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from .aligned import find_spans, with_tabs
from .body import Body, Texts, read_body
from .columns import ColumnReader
from .dates import is_date, is_iso
from .errors import BadLine, FileError, quote
from .footer import without_footer
from .layout import Layout, find_layout
from .limits import MAX_COLUMNS, check_shape
from .numerals import is_missing
from .plain import read_plain
from .reading import SEPARATORS, Reading
from .records import text_lines
from .separator import ONE_COLUMN, find_separator
from .source import Source, not_a_table
from .summaries import drop_summaries
from .table import Progress

_NO_ROWS = "There are no rows of data. Check that the file was saved in full."
_LINE = re.compile(rb"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_SEPARATOR_HINT = re.compile(r'"?sep=([,;|\t])"?\s*')  # Excel's; no part of the table.
_OTHER_TEXT = {
    "JSON": re.compile(r'\s*(?:\{\s*"[^"]*"\s*:|\[\s*[\[{])'),
    "a web page or XML": re.compile(r"\s*<(?:\?xml|!doctype|html|table|svg)\b", re.IGNORECASE),
}


def assemble(source: Source, reading: Reading, progress: Progress) -> tuple[pd.DataFrame, Reading]:
    """The frame, and how it was read."""
    lines = _first_lines(source, reading.header_row)
    separator = _choose_separator(lines, source, reading)
    spans = find_spans(lines) if separator == " " else None
    if spans:
        lines = [with_tabs(line, spans) for line in lines]
    layout = find_layout(lines, "\t" if spans else separator, reading.header_row)
    if separator == ONE_COLUMN and not layout.shape.value_columns:
        _check_lines_are_not_cells(layout)
    decimal = reading.decimal or layout.decimal or _customary_decimal(separator, lines)
    if source.doubts_points:  # Its true numbers have points whatever the custom of whoever typed the rest.
        decimal = reading.decimal
    notices = [*source.notices, *layout.notices]
    footer: list[str] = []

    def rows() -> Iterator[bytes]:
        blocks = _from_line(source.blocks(), layout.first_line)
        if spans:
            blocks = (
                "".join(with_tabs(line, spans) for line in text_lines(block)).encode() for block in blocks
            )
        return without_footer(blocks, layout, footer)

    names = _unique_names(layout, notices)
    reading = replace(reading, types={_column(name, names): kind for name, kind in reading.types.items()})
    # Among semicolons, 1.250 is as likely to be 1250.
    doubts_points = decimal is None and (separator == ";" or source.doubts_points)
    as_text = _text_columns(layout, [reading.types.get(name) for name in names], doubts_points)
    plain = source.path and not (as_text or spans) and read_plain(source.path, layout, decimal or ".")
    body = plain or read_body(
        replace(source, blocks=rows), layout, decimal or ".", as_text, lambda done: progress(0.8 * done)
    )
    if not len(body.lines):
        raise FileError(_NO_ROWS)
    body = drop_summaries(body, layout, decimal or ".")
    notices += body.notices
    if footer:
        more = f" and {len(footer) - 1} more" if len(footer) > 1 else ""
        notices.append(f"Skipped the note below the table: {quote(footer[0])}{more}.")

    columns: dict[str, Any] = {}
    reader = ColumnReader(
        reading, decimal, body.lines, lambda: progress(0.8 + 0.2 * len(columns) / len(names))
    )
    for i in _wanted_columns(body, layout, notices):
        columns[names[i]] = reader.convert(names[i], body.columns[i])
    frame = pd.DataFrame(columns, copy=False)
    if frame.empty:
        raise FileError(_NO_ROWS)
    frame.attrs = {"notices": notices + reader.notices, "faults": reader.faults}
    return frame, Reading(
        separator=None if source.sheets or separator == ONE_COLUMN else separator,
        decimal=decimal or ".",
        header_row=layout.header_line,
        encoding=source.encoding,
        sheet=source.sheet,
        date_order=reader.date_order,
    )


def _customary_decimal(separator: str, lines: Sequence[str]) -> str | None:
    """For files whose numbers do not say. Semicolons go with decimal commas, and commas with points."""
    if separator == ";" and any(re.search(r"\d,\d", line) for line in lines):
        return ","
    return "." if separator == "," else None


def _choose_separator(lines: list[str], source: Source, reading: Reading) -> str:
    _check_is_table(lines)
    if source.sheets:
        return "\t"
    if hint := _SEPARATOR_HINT.fullmatch(lines[0]):
        lines[0] = "\n"
        return reading.separator or hint[1]
    sample = lines[max((reading.header_row or 0) - 1, 0) :]
    return reading.separator or find_separator(sample[:20] + sample[20:][-20:])


def _first_lines(source: Source, header_row: int | None) -> list[str]:
    """Enough lines to get past any preamble and see what the rows look like."""
    skip = header_row or 0
    lines: list[str] = []
    rows = size = 0
    for match in (match for block in islice(source.blocks(), 2) for match in _LINE.finditer(block)):
        line = match.group()
        if len(line) > MAX_COLUMNS:
            _check_width(line)
        lines += text_lines(line)
        if len(lines) > skip and not line.startswith(b"#") and re.search(rb"\w", line):
            rows += 1
            size += len(line)
        elif len(lines) < 1000 and not line.strip(b" ,;\t\r\n"):
            rows = 0  # What came before may be a list of settings.
        if rows >= 100 or (rows >= 12 and size > 1 << 15) or len(lines) > skip + 10_000:
            break
    return lines


def _check_width(line: bytes) -> None:
    """Refuse too many columns before anything looks at every cell."""
    bare = re.sub(rb'"[^"]*"', b"x", line[: 1 << 20])
    marks = max(bare.count(mark.encode()) for mark in SEPARATORS.values() if mark != " ")
    check_shape(0, marks + 1 if marks else len(bare.split()))


def _check_is_table(lines: Sequence[str]) -> None:
    text = "".join(lines)[: 1 << 16]
    if not re.search(r"[^\s,;\"]", text):
        raise FileError("The file is empty. Choose one that holds a table.")
    if len(re.findall(r"[\x00-\x08\x0e-\x19]", text)) > 2 + len(text) / 100:
        raise FileError(
            "This is binary data, not a table. Save the data as CSV or as an Excel workbook; "
            "if it is UTF-16 text, give --encoding utf-16-le."
        )
    for what, pattern in _OTHER_TEXT.items():
        if pattern.match(text):
            raise not_a_table(what)


def _check_lines_are_not_cells(layout: Layout) -> None:
    """A spreadsheet that opens a file with the wrong separator saves each line in quotation marks."""
    lines = [layout.names[0], *(row.cells[0] for row in layout.sample)]
    for mark in ",;":
        if mark in lines[0] and len({line.count(mark) for line in lines}) == 1:
            raise BadLine(
                layout.header_line,
                f"is one cell, {quote(lines[0])}, as is every line below it. Remove the quotation marks "
                "round each line, or use the spreadsheet's Text to Columns and save again.",
            )


def _from_line(blocks: Iterable[bytes], line: int) -> Iterator[bytes]:
    skip = line - 1
    for block in blocks:
        ends = [0, *(match.end() for match in islice(_LINE.finditer(block), skip))]
        skip -= len(ends) - 1
        yield block[ends[-1] :]


def _text_columns(layout: Layout, kinds: Sequence[str | None], doubts_points: bool) -> dict[int, str]:
    """The columns that do not start like numbers, each with the way `read_body` should take it."""
    ways, values = {}, set(layout.shape.value_columns)
    for i, kind in enumerate(kinds):
        cells = [row.cells[i] for row in layout.sample if i < len(row.cells) and not is_missing(row.cells[i])]
        if cells and kind in (None, "date") and all(map(is_iso, cells)):
            ways[i] = "date"
        elif doubts_points and any("." in cell for cell in cells):
            ways[i] = "object"
        elif kind in ("category", "date") or (cells and (i not in values or is_date(cells[0]))):
            ways[i] = "category" if 2 * len(set(cells)) <= len(cells) else "object"
    return ways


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
    if cells.dtype.kind == "M":
        return False
    ordered = np.sort(cells)
    return bool(
        (ordered == np.rint(ordered)).all() and 0 <= ordered[0] < 1000 and (ordered[1:] > ordered[:-1]).all()
    )
