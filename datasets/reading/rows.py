"""Parse the rows of a block with pandas: a chunk at a time, on several threads, keeping each row's line."""

import csv
import io
import os
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal
from unicodedata import normalize

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..errors import FileError, name_lines, quote
from ..table import Progress
from .blocks import Layout
from .lines import ONE_COLUMN, Text, aligned_cells, split, split_line

Plan = Mapping[int, Literal["category", "object", "date"]]
"""The columns not to try as numbers: labels that repeat, other text, and ISO dates."""

CHUNK_BYTES = 1 << 22  # Parsed too quickly to freeze the window.
ONE_CALL = range(1 << 23, 1 << 28)  # A smaller file is quick anyway; a larger one must allow cancelling.
_MAX_PADDED_CELLS = 20_000_000
_THREADS = min(os.cpu_count() or 1, 4)
# Where rows start with a number, any line that starts with "#" is a comment, bar a spreadsheet's errors.
_COMMENTS = {
    True: re.compile(rb"^ *(?:#(?!N/?A|[A-Z/0]+[!?])|//)[^\r\n]*", re.MULTILINE),
    False: re.compile(rb"^#+(?: [^\r\n]*)?(?=\r?$)", re.MULTILINE),
}
# Only a short cut: a column with any other spelling of "missing" is read as text and converted later.
_COMMON_GAPS = ["", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "None", ".", "-", "?"]
_BLANK, _COMMENT = "Skipped blank {}.", "Skipped the comment on {}."
_SHORT = "Too few cells on {}; the rest are missing."


@dataclass(frozen=True)
class Texts:
    """A column of text: row i holds `levels[codes[i]]`."""

    codes: NDArray[np.int32]
    levels: list[str]


@dataclass(frozen=True)
class Rows:
    columns: list[NDArray[Any] | Texts]
    lines: NDArray[np.int64]  # The line that each row starts on.
    notices: list[str]


@dataclass(frozen=True)
class _Chunk:
    columns: list[Any]
    lines: NDArray[np.int64]
    odd_lines: list[tuple[str, int]]  # Each with the wording of its notice.


def read_rows(
    text: Text, layout: Layout, decimal: str, plan: Plan, file: Path | None, progress: Progress
) -> Rows:
    """Columns of nothing but plain numbers or ISO dates come as arrays, and all others as text."""
    _check_header(layout)
    width = layout.block.shape.width
    if decimal == layout.separator:
        plan, decimal = {i: plan.get(i, "object") for i in range(width)}, "."
    if file and not plan and (rows := _in_one_call(file, text, layout, decimal)):
        return rows
    # pandas holds Python's lock while it makes strings. Each chunk costs a call for each column.
    makes_strings = width <= 100 and any(way != "category" for way in plan.values())
    parser, lines = _Parser(text, layout, decimal, plan), layout.block.lines
    chunks = []
    for chunk in _in_parallel(parser.parse, _cut(text, lines, CHUNK_BYTES // (4 if makes_strings else 1))):
        chunks.append(chunk)
        progress((int(chunk.lines.max(initial=lines.start)) - lines.start) / len(lines))
    arrays = [i for i in range(width) if plan.get(i, "date") == "date"]
    if mixed := [i for i in arrays if any(chunk.columns[i].dtype.kind not in "ifM" for chunk in chunks)]:
        chunks.clear()
        return read_rows(text, layout, decimal, {**plan, **dict.fromkeys(mixed, "object")}, None, progress)

    def join(i: int) -> NDArray[Any] | Texts:
        pieces = [chunk.columns[i] for chunk in chunks]
        return np.concatenate(pieces) if plan.get(i, "date") == "date" else _join_texts(pieces)

    odd: dict[str, list[int]] = {}
    for wording, line in (entry for chunk in chunks for entry in chunk.odd_lines):
        odd.setdefault(wording, []).append(line)
    notices = [wording.format(name_lines(lines)) for wording, lines in odd.items()]
    return Rows(list(_in_parallel(join, range(width))), np.concatenate([c.lines for c in chunks]), notices)


def _check_header(layout: Layout) -> None:
    header = layout.block.header
    if header.problem:
        raise FileError(header.problem)
    cells = [layout.names[0], *(row.cells[0] for row in layout.block.sample)]
    # A spreadsheet that opens a file with the wrong separator saves each line in quotation marks.
    counts = {len(re.findall("[,;]", cell)) for cell in cells}
    if layout.separator == ONE_COLUMN and len(counts) == 1 and 0 not in counts:
        raise FileError(
            f"Line {header.line} is one cell, {quote(cells[0])}, as is every line below it. Remove the "
            "quotation marks round each line, or use the spreadsheet's Text to Columns and save again."
        )


def _in_one_call(file: Path, text: Text, layout: Layout, decimal: str) -> Rows | None:
    """pandas reads plain numbers half again as fast from a path. None if any row needs a closer look."""
    lines, width = layout.block.lines, layout.block.shape.width
    is_whole_file = lines.start <= 2 and lines.stop > text.count and layout.separator != " "
    if len(text.data) not in ONE_CALL or not is_whole_file or not np.frombuffer(text.data, np.uint8).min():
        return None
    with suppress(ValueError):
        frame = pd.read_csv(
            file,
            sep=layout.separator,
            header=None,
            skiprows=lines.start - 1,
            decimal=decimal,
            dtype=float,
            na_values=["", "NA"],
            keep_default_na=False,
            skip_blank_lines=False,
            compression=None,
        )
        columns: list[Any] = [cells.to_numpy() for _, cells in frame.items()]
        if frame.shape == (len(lines), width) and not np.isnan(columns[-1]).any():
            whole = [cells for cells in columns if (cells[:100] == np.rint(cells[:100])).all()]
            if any((np.abs(cells) >= 2**53).any() for cells in whole):  # Too large to be exact.
                return None
            return Rows(columns, np.arange(lines.start, lines.stop), [])
    return None


def _cut(text: Text, lines: range, size: int) -> Iterator[range]:
    """Runs of lines of about that many bytes, which do not end inside a quoted cell."""
    start = lines.start
    while start < lines.stop:
        stop = min(text.line_at(text.offset(start) + size) + 1, lines.stop)
        chunk = text[range(start, stop)]
        if b'"' in chunk and chunk.count(b'"') % 2:
            # An inch mark is never closed, so the search for the other quote has to stop somewhere.
            later = range(stop, min(stop + 1000, lines.stop))
            stop = next((line + 1 for line in later if text.line(line).count('"') % 2), stop)
        yield range(start, stop)
        start = stop


def _in_parallel[Item, Result](work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Like map, but a few items ahead, so that little is in memory and a cancellation is prompt."""
    with ThreadPoolExecutor(_THREADS) as pool:
        pending: deque[Future[Result]] = deque()
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > _THREADS + 1:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


@dataclass(frozen=True)
class _Parser:
    text: Text
    layout: Layout
    decimal: str
    plan: Plan

    @property
    def separator(self) -> str:
        return "\t" if self.layout.spans else self.layout.separator

    def parse(self, lines: range) -> _Chunk:
        data, shape = self.text[lines].rstrip(b"\0\x1a"), self.layout.block.shape
        if b"\0" in data:
            raise FileError(
                f"Line {self.text.line_at(self.text.offset(lines.start) + data.index(0))} holds a NUL "
                "byte, so the file is damaged or is not a table. Save it again as CSV."
            )
        if len(lines) * shape.width > max(len(data), _MAX_PADDED_CELLS):
            raise FileError(
                f"So many lines are shorter than the {shape.width:,} columns of the header that filling the "
                f"gaps would pass the limit of {_MAX_PADDED_CELLS:,} cells. Check the separator and header."
            )
        if b"#" in data or (b"/" in data and b"\n//" in data):
            data = _COMMENTS[0 in shape.values].sub(b" ", data)
        if self.layout.spans:
            texts, spans = data.decode().removesuffix("\n").split("\n"), self.layout.spans
            data = "".join("\t".join(aligned_cells(line, spans)) + "\n" for line in texts).encode()
        try:
            # Skipping blanks after the separator costs a third of the speed, so only padded files do.
            frame = self._frame(data, skipinitialspace=self.separator.encode() + b" " in data[: 1 << 16])
        except pd.errors.ParserError as error:
            if "out of memory" in str(error):
                raise MemoryError from error
            starts = self._starts(data, lines)
            try:
                frame = self._frame(data, skipinitialspace=True, usecols=range(shape.width))
            except pd.errors.ParserError:
                raise _stray_quote(starts[-1]) from None
        columns: list[Any] = [cells.values[1:] for _, cells in frame.items()]
        for i, way in self.plan.items():
            if way == "date":
                columns[i] = _iso_dates(columns[i])
        starts = (
            np.arange(lines.start, lines.stop) if len(columns[0]) == len(lines) else self._starts(data, lines)
        )
        if len(starts) != len(columns[0]):
            raise FileError(
                f"From line {lines.start} on, the line ends or quotation marks are uneven. Save it again."
            )
        return self._without_blanks(data, columns, starts, lines)

    def _frame(self, data: bytes, **options: Any) -> pd.DataFrame:
        # pandas takes the width from the first row and refuses longer ones. A word in that row also
        # stops it from reading the labels 01 and 1 as the same number.
        columns, plan = range(self.layout.block.shape.width), self.plan
        first_row = self.separator.join("x" if i in plan else "0" for i in columns).encode() + b"\n"
        gaps: Any = {i: _COMMON_GAPS if plan.get(i, "date") == "date" else [""] for i in columns}
        frame: pd.DataFrame = pd.read_csv(
            io.BytesIO(first_row + data),
            sep=r"\s+" if self.separator == " " else self.separator,
            header=None,
            engine="c",
            decimal=self.decimal,
            dtype={i: "category" if way == "category" else object for i, way in plan.items()} or None,
            na_values=gaps if plan else _COMMON_GAPS,
            keep_default_na=False,
            skip_blank_lines=False,
            low_memory=False,
            **options,
        )
        return frame

    def _starts(self, data: bytes, lines: range) -> NDArray[np.int64]:
        """The line of each row, the slow way. One that is too long, or has swallowed another, is refused."""
        shape, separator = self.layout.block.shape, self.separator
        texts = [line.decode() + "\n" for line in data.removesuffix(b"\n").split(b"\n")]
        spaced = (line.replace("\t", " ").strip() + "\n" for line in texts) if separator == " " else texts
        reader, starts = csv.reader(spaced, delimiter=separator, skipinitialspace=True), [0]
        try:
            for cells in reader:
                parts = [line.replace('"', "") for line in texts[starts[-1] : reader.line_num]]
                if len(parts) > 1 and all(shape.fits(split_line(0, part, separator)) for part in parts[:2]):
                    raise _stray_quote(lines.start + starts[-1])
                if any(cell.strip() for cell in cells[shape.width :]):
                    raise FileError(
                        f"Line {lines.start + starts[-1]} has {len(cells)} cells where the table has "
                        f"{shape.width}: {quote(texts[starts[-1]])}. Quote any cell that contains the "
                        "separator, or give --separator, --header-row or --last-line."
                    )
                starts.append(reader.line_num)
        except csv.Error as error:
            raise _stray_quote(lines.start + starts[-1]) from error
        return lines.start + np.array(starts[:-1], dtype=np.int64)

    def _without_blanks(
        self, data: bytes, columns: list[Any], starts: NDArray[np.int64], lines: range
    ) -> _Chunk:
        """Drop blank rows and comments, and find the rows that pandas padded without a word."""
        separator, count = self.separator, len(starts)
        suspects = np.flatnonzero(pd.isna(columns[-1]))
        marks = count * (len(columns) - 1)
        if suspects.size and separator != " " and data.count(separator.encode()) == marks:
            suspects = suspects[pd.isna(columns[0][suspects])]  # No row is short, but some may be blank.
        if not suspects.size:
            return _Chunk(columns, starts, [])
        texts, keep, odd = data.split(b"\n"), np.ones(count, dtype=bool), []
        for row, number in zip(suspects.tolist(), starts[suspects].tolist(), strict=True):
            line = texts[number - lines.start].decode()
            cells = split(line, separator)
            if line.count('"') % 2:
                continue
            if not any(cells):
                keep[row] = False
                odd.append((_COMMENT if re.search("[#/]", self.text.line(number)) else _BLANK, number))
            elif len(cells) < self.layout.block.shape.used:
                if separator == " ":
                    raise FileError(
                        f"Line {number} has fewer than {self.layout.block.shape.used} cells, and nothing "
                        f"shows which is missing: {quote(line)}. Write NA in the gap, or give --last-line."
                    )
                odd.append((_SHORT, number))
        return _Chunk([cells[keep] for cells in columns], starts[keep], odd)


def _stray_quote(line: int) -> FileError:
    return FileError(f"Line {line} opens a quotation mark that is not closed in its row. Close or remove it.")


def _iso_dates(cells: NDArray[np.object_]) -> NDArray[Any]:
    """If any cell is neither an ISO date nor a gap, all come back as they were."""
    # pandas would also accept "now" and a bare year, all of which are shorter than a date.
    if min(map(len, cells[pd.notna(cells)]), default=10) >= 10:
        with suppress(ValueError):
            return parse_iso(cells, "raise")
    return cells


def parse_iso(cells: NDArray[Any], errors: Literal["raise", "coerce"]) -> NDArray[np.datetime64]:
    """Times with a zone become UTC."""
    dates = pd.to_datetime(cells, format="ISO8601", errors=errors, utc=True, cache=False)
    return dates.tz_localize(None).to_numpy().astype("datetime64[us]")


def _join_texts(pieces: list[Any]) -> Texts:
    """Merge the chunks' labels, with no stray spaces and accents spelt one way. Level 0 is the empty cell."""
    levels, codes = {"": 0}, []
    for piece in pieces:
        if isinstance(piece, pd.Categorical):
            found, order = piece.categories.tolist(), piece.codes
        else:
            found, order = np.where(pd.isna(piece), "", piece).tolist(), np.arange(len(piece))
        places = [levels.setdefault(normalize("NFC", label.strip()), len(levels)) for label in found]
        codes.append(np.array([*places, 0], dtype=np.int32)[order])
    return Texts(np.concatenate(codes), list(levels))
