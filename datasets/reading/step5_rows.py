"""Parse the rows of a block with pandas: a chunk at a time, on several threads, keeping each row's line."""

import csv
import io
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal
from unicodedata import normalize

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..errors import FileError, name_lines, quote
from ..table import Progress
from .step2_lines import GAP, KEY, ONE_COLUMN, Text, split_line, with_tabs
from .step3_blocks import Block, Layout
from .step4_plan import Plan, Way

CHUNK_BYTES = 1 << 22  # Parsed too quickly to freeze the window.
ONE_CALL = range(1 << 23, 1 << 28)  # A smaller file is quick anyway; a larger one must allow cancelling.
_MAX_PADDED_CELLS = 20_000_000
_THREADS = min(os.cpu_count() or 1, 4)
_TEXT_WAYS = ("category", "object")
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
    """A column of text: row i holds `levels[codes[i]]`. Level 0 is the empty cell."""

    codes: NDArray[np.int32]
    levels: list[str]

    def __getitem__(self, rows: Any) -> Texts:
        return Texts(self.codes[rows], self.levels)


@dataclass(frozen=True)
class Rows:
    columns: list[NDArray[Any] | Texts]
    lines: NDArray[np.int64]  # The line that each row starts on.
    notices: list[str]


def read_rows(text: Text, layout: Layout, plan: Plan, file: Path | None, progress: Progress) -> Rows:
    """Columns of nothing but plain numbers or ISO dates come as arrays, and all others as text."""
    _check_header(layout)
    if not plan.source.reading.line_numbers:
        _check_report(layout.block)
    decimal = "," if plan.decimal == "," != layout.separator else "."
    parser = _Parser(text, layout, decimal, list(plan.ways.values()))
    return (file and parser.in_one_call(file)) or parser.in_chunks(progress)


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


def _check_report(block: Block) -> None:
    """A program's printed results have no header, and labels such as "Covariance:" that head a few lines."""
    heads = [row for row, below in pairwise(block.sample) if (row.roles[0], below.roles[0]) == (KEY, GAP)]
    if heads and not block.header.line:
        raise FileError(
            f"This seems a report and not a table: {quote(heads[0].cells[0])} on line {heads[0].number} "
            "heads numbers of its own. To read one part, give --first-line and --last-line."
        )


@dataclass(frozen=True)
class _Parser:
    text: Text
    layout: Layout
    decimal: str
    ways: list[Way]

    def in_one_call(self, file: Path) -> Rows | None:
        """pandas reads plain numbers half again as fast from a path. None if any row needs a closer look."""
        data, lines = np.frombuffer(self.text.data, np.uint8), self.layout.block.lines
        is_plain = set(self.ways) == {"number"} and self.layout.typed_separator != " "
        if not (len(data) in ONE_CALL and is_plain and lines.start <= 2 and lines.stop > self.text.count):
            return None
        with suppress(ValueError):
            columns = self._pandas(file, skiprows=lines.start - 1, dtype=float, na_values=["", "NA"])
            whole = [cells for cells in columns if (cells[:100] == np.rint(cells[:100])).all()]
            is_exact = not any((np.abs(cells) >= 2**53).any() for cells in whole)
            is_full = (len(columns[0]), len(columns)) == (len(lines), len(self.ways))
            if is_exact and is_full and not np.isnan(columns[-1]).any() and data.min():
                return Rows(columns, np.arange(lines.start, lines.stop), [])
        return None

    def in_chunks(self, progress: Progress) -> Rows:
        block, chunks, starts, odd = self.layout.block.lines, [], [], defaultdict(list)
        with ThreadPoolExecutor(_THREADS) as pool:
            # Only a few chunks ahead, so that little is in memory and a cancellation is prompt.
            for columns, lines, remarks in pool.map(self._parse, self._cut(), buffersize=_THREADS + 1):
                chunks.append(columns)
                starts.append(lines)
                for line, wording in remarks.items():
                    odd[wording].append(line)
                progress((int(lines.max(initial=block.start)) - block.start) / len(block))
            ways: list[Way] = [
                way
                if way in _TEXT_WAYS or all(chunk[i].dtype.kind in "ifM" for chunk in chunks)
                else "object"
                for i, way in enumerate(self.ways)
            ]
            if ways == self.ways:
                joined = pool.map(_join, ways, zip(*chunks, strict=True))
                notices = [wording.format(name_lines(lines)) for wording, lines in odd.items()]
                return Rows(list(joined), np.concatenate(starts), notices)
        chunks.clear()
        return replace(self, ways=ways).in_chunks(progress)  # Some cell outside the sample was no number.

    def _cut(self) -> Iterator[range]:
        """Runs of lines that do not end inside a quoted cell."""
        # pandas holds Python's lock while it makes strings. Each chunk costs a call for each column.
        makes_strings = len(self.ways) <= 100 and {"object", "date"} & set(self.ways)
        size, text, lines = CHUNK_BYTES // (4 if makes_strings else 1), self.text, self.layout.block.lines
        while lines:
            stop = min(text.line_at(text.offset(lines.start) + size) + 1, lines.stop)
            chunk = text[range(lines.start, stop)]
            if b'"' in chunk and chunk.count(b'"') % 2:
                # An inch mark is never closed, so the search for the other quote has to stop somewhere.
                later = range(stop, lines.stop)[:1000]
                stop = next((line + 1 for line in later if text.line(line).count('"') % 2), stop)
            yield range(lines.start, stop)
            lines = range(stop, lines.stop)

    def _pandas(self, source: Path | io.BytesIO, **options: Any) -> list[Any]:
        separator = r"\s+" if self.layout.separator == " " else self.layout.separator
        options |= {"header": None, "keep_default_na": False, "skip_blank_lines": False, "compression": None}
        frame = pd.read_csv(source, sep=separator, decimal=self.decimal, **options)
        return [cells.values for _, cells in frame.items()]

    def _columns(self, data: bytes, **options: Any) -> list[Any]:
        # pandas takes the width from the first row and refuses longer ones. A word in that row also
        # stops it from reading the labels 01 and 1 as the same number.
        first_row = self.layout.separator.join("0" if way == "number" else "x" for way in self.ways) + "\n"
        types = {i: way.replace("date", "object") for i, way in enumerate(self.ways) if way != "number"}
        gaps = {i: [""] if way in _TEXT_WAYS else _COMMON_GAPS for i, way in enumerate(self.ways)}
        options |= {"dtype": types, "na_values": gaps} if types else {"na_values": _COMMON_GAPS}
        columns = self._pandas(io.BytesIO(first_row.encode() + data), low_memory=False, **options)
        return [
            _iso_dates(x[1:]) if way == "date" else x[1:] for x, way in zip(columns, self.ways, strict=True)
        ]

    def _cleaned(self, lines: range) -> bytes:
        """With comments blanked out, and tabs between aligned columns."""
        data, shape, spans = self.text[lines].rstrip(b"\0\x1a"), self.layout.block.shape, self.layout.spans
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
            data = _COMMENTS[0 in shape.values].sub(b"", data)
        if spans:
            texts = data.decode().removesuffix("\n").split("\n")
            return "".join(with_tabs(line, spans) + "\n" for line in texts).encode()
        return data

    def _parse(self, lines: range) -> tuple[list[Any], NDArray[np.int64], dict[int, str]]:
        """A chunk's columns, the line of each row, and the wording of a notice for each odd line."""
        data, mark = self._cleaned(lines), self.layout.separator.encode()
        starts, inspect = np.arange(lines.start, lines.stop), partial(self._inspect, data, lines)
        try:
            # Skipping blanks after the separator costs a third of the speed, so only padded files do.
            columns = self._columns(data, skipinitialspace=mark + b" " in data[: 1 << 16])
        except pd.errors.ParserError as error:
            if "out of memory" in str(error):
                raise MemoryError from error
            last = inspect(starts)[0][-1]  # A long row passes only if the cells beyond the table are empty.
            try:
                columns = self._columns(data, skipinitialspace=True, usecols=range(len(self.ways)))
            except pd.errors.ParserError:
                raise _stray_quote(last) from None
        if len(columns[0]) == len(lines):  # pandas pads short and blank rows without a word.
            suspects = pd.isna(columns[-1])
            if suspects.any() and mark != b" " and data.count(mark) == len(lines) * (len(columns) - 1):
                suspects &= pd.isna(columns[0])  # No row is short, but some may be blank.
            odd = inspect(starts[suspects])[1] if suspects.any() else {}
        else:
            starts, odd = inspect(starts)
        if len(starts) != len(columns[0]):
            problem = "the line ends or quotation marks are uneven"
            raise FileError(f"From line {lines.start} on, {problem}. Save it again.")
        blank = [line for line, wording in odd.items() if wording != _SHORT]
        keep = ~np.isin(starts, blank) if blank else slice(None)
        return [cells[keep] for cells in columns], starts[keep], odd

    def _inspect(self, data: bytes, lines: range, some: NDArray[Any]) -> tuple[NDArray[Any], dict[int, str]]:
        """Some of a chunk's lines, the slow way: those on which rows start, and which rows are odd."""
        separator, numbers = self.layout.separator, some.tolist()
        every = data.split(b"\n")
        texts = [every[number - lines.start].decode() + "\n" for number in numbers]
        spaced = (line.replace("\t", " ").strip() + "\n" for line in texts) if separator == " " else texts
        reader, starts, odd = csv.reader(spaced, delimiter=separator, skipinitialspace=True), [0], {}
        try:
            for cells in reader:
                line, parts = numbers[starts[-1]], texts[starts[-1] : reader.line_num]
                if len(parts) > 1 and self._is_row(parts[0]) and self._is_row(parts[1]):
                    raise _stray_quote(line)  # One row has swallowed the next.
                if wording := self._oddity(line, cells, parts[0]):
                    odd[line] = wording
                starts.append(reader.line_num)
        except csv.Error as error:
            raise _stray_quote(numbers[starts[-1]]) from error
        return some[starts[:-1]], odd

    def _is_row(self, text: str) -> bool:
        return self.layout.block.shape.fits(split_line(0, text.replace('"', ""), self.layout.separator))

    def _oddity(self, line: int, cells: list[str], text: str) -> str | None:
        """The wording of a notice about a row. One whose cells cannot be given to columns is refused."""
        shape = self.layout.block.shape
        if len(cells) > shape.width and "".join(cells[shape.width :]).strip():
            raise FileError(
                f"Line {line} has {len(cells)} cells where the table has {shape.width}: {quote(text)}. Quote "
                "any cell that contains the separator, or give --separator, --header-row or --last-line."
            )
        if not "".join(cells).strip():
            return _COMMENT if re.search("[#/]", self.text.line(line)) else _BLANK
        if len(cells) < shape.used and self.layout.separator == " ":
            raise FileError(
                f"Line {line} has fewer than {shape.used} cells, and nothing shows which is missing: "
                f"{quote(text)}. Write NA in the gap, or give --last-line."
            )
        return _SHORT if len(cells) < shape.used else None


def _stray_quote(line: int) -> FileError:
    return FileError(f"Line {line} opens a quotation mark that is not closed in its row. Close or remove it.")


def _iso_dates(cells: NDArray[np.object_]) -> NDArray[Any]:
    """If any cell is neither an ISO date nor a gap, all come back as they were."""
    # pandas would also accept "now" and a bare year, all of which are shorter than a date.
    if min(map(len, cells[pd.notna(cells)]), default=10) >= 10:
        with suppress(ValueError):
            return parse_iso(cells, "raise")
    return cells


def parse_iso(cells: Any, errors: Literal["raise", "coerce"]) -> NDArray[np.datetime64]:
    """Times with a zone become UTC."""
    dates = pd.to_datetime(np.asarray(cells, object), format="ISO8601", errors=errors, utc=True, cache=False)
    return dates.tz_localize(None).to_numpy().astype("datetime64[us]")


def _join(way: Way, pieces: Sequence[Any]) -> NDArray[Any] | Texts:
    """A column from its chunks. Labels lose their stray spaces, and their accents are spelt one way."""
    if way not in _TEXT_WAYS:
        return np.concatenate(pieces)
    levels, codes = {"": 0}, []
    for piece in pieces:
        order = piece.codes if way == "category" else np.arange(len(piece))
        found = piece.categories if way == "category" else np.where(pd.isna(piece), "", piece)
        places = [levels.setdefault(normalize("NFC", label.strip()), len(levels)) for label in found.tolist()]
        codes.append(np.array([*places, 0], dtype=np.int32)[order])
    return Texts(np.concatenate(codes), list(levels))
