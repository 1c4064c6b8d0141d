"""Parse the rows of a table with pandas, a block at a time and on several threads."""

import io
import os
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, TypeVar
from unicodedata import normalize

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .dates import iso_dates
from .errors import BadLine, FileError, name_lines, quote
from .labels import factorize
from .layout import Layout
from .records import split_records, text_lines
from .source import Source, count_marks
from .table import Progress

Item = TypeVar("Item")
Result = TypeVar("Result")
_MAX_PADDED_CELLS = 20_000_000
_NARROW = 100  # Columns.
_THREADS = min(os.cpu_count() or 1, 4)
_COMMENT = re.compile(rb"^#+(?: [^\r\n]*)?(?=\r?$)", re.MULTILINE)
# Only a short cut: a column with any other spelling of "missing" is read as text and converted later.
_COMMON_GAPS = ["", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "None", ".", "-", "?"]


@dataclass(frozen=True)
class Texts:
    """A column of text: row i holds `levels[codes[i]]`."""

    codes: NDArray[np.int32]
    levels: list[str]


@dataclass(frozen=True)
class Body:
    columns: list[NDArray[Any] | Texts]
    lines: NDArray[np.int64]  # The line that each row starts on.
    notices: list[str]


@dataclass(frozen=True)
class _Rows:
    """The rows of one block. Lines are counted from 0, since blocks are parsed in any order."""

    columns: list[Any]
    lines: NDArray[np.int64]
    line_count: int
    odd_lines: dict[str, list[int]]


def read_body(
    source: Source, layout: Layout, decimal: str, as_text: Mapping[int, str], progress: Progress
) -> Body:
    """Columns of nothing but plain numbers or ISO dates come as arrays, and all others as text.

    `as_text` gives the columns not to try as numbers, each with the quickest way to read it:
    "category" for labels that repeat, "date" for ISO dates, and otherwise "object".
    """
    if decimal == layout.separator:
        as_text, decimal = {i: as_text.get(i, "object") for i in range(layout.shape.width)}, "."
    # pandas holds Python's lock while it makes a block's strings. Each block costs a call for each column.
    makes_strings = any(way != "category" for way in as_text.values())
    cut = source.finer(4) if makes_strings and layout.shape.width <= _NARROW else source
    parts: list[_Rows] = []
    try:
        for part in _in_parallel(lambda block: _parse(block, layout, decimal, as_text), cut.blocks()):
            parts.append(part)
            progress(min(len(parts) / max(cut.count, 1), 1))
    except BadLine as bad:
        before = layout.first_line + sum(part.line_count for part in parts)
        raise BadLine(before + bad.line, bad.problem) from None
    mixed = {
        i: "object"
        for part in parts
        for i, cells in enumerate(part.columns)
        if as_text.get(i, "date") == "date" and cells.dtype.kind not in "ifM"
    }
    if mixed:
        parts.clear()
        return read_body(source, layout, decimal, {**as_text, **mixed}, progress)

    starts = np.cumsum([layout.first_line, *(part.line_count for part in parts)]).tolist()
    notices = []
    for wording in (
        "Skipped blank {}.",
        "Skipped the comment on {}.",
        "Too few cells on {}; the rest are missing.",
    ):
        lines = [
            at + i for at, part in zip(starts, parts, strict=False) for i in part.odd_lines.get(wording, ())
        ]
        if lines:
            notices.append(wording.format(name_lines(lines)))

    def join(i: int) -> NDArray[Any] | Texts:
        pieces = [part.columns[i] for part in parts]
        return np.concatenate(pieces) if as_text.get(i, "date") == "date" else _join_texts(pieces)

    columns = []
    for column in _in_parallel(join, range(layout.shape.width)):
        columns.append(column)
        progress(1)
    return Body(
        columns, np.concatenate([at + part.lines for at, part in zip(starts, parts, strict=False)]), notices
    )


def _in_parallel(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Like map, but a few items ahead, so that little is in memory and a cancellation is prompt."""
    with ThreadPoolExecutor(_THREADS) as pool:
        pending: deque[Future[Result]] = deque()
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > _THREADS + 1:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def _parse(block: bytes, layout: Layout, decimal: str, as_text: Mapping[int, str]) -> _Rows:
    width, separator = layout.shape.width, layout.separator
    text = _COMMENT.sub(b"", block) if b"#" in block else block
    if b"\0" in text:
        line = len(text[: text.index(b"\0") + 1].splitlines()) - 1
        raise BadLine(
            line, "holds a NUL byte, so the file is damaged or is not a table. Save it again as CSV."
        )
    if width > 20 and count_marks(text, b"\n") * width > max(len(text), _MAX_PADDED_CELLS):
        raise FileError(
            f"So many lines are shorter than the {width:,} columns of the header that filling the gaps "
            f"would pass the limit of {_MAX_PADDED_CELLS:,} cells. Check --separator and --header-row."
        )

    # pandas takes the width from the first row and refuses longer ones. A word in that row also
    # stops it from reading the labels 01 and 1 as the same number.
    first_row = separator.join("x" if i in as_text else "0" for i in range(width)).encode() + b"\n"

    gaps: Any = {i: [""] if as_text.get(i, "date") != "date" else _COMMON_GAPS for i in range(width)}

    def read(is_padded: bool, usecols: range | None = None) -> pd.DataFrame:
        return pd.read_csv(
            io.BytesIO(first_row + text),
            sep=r"\s+" if separator == " " else separator,
            header=None,
            engine="c",
            decimal=decimal,
            dtype={i: "category" if way == "category" else object for i, way in as_text.items()} or None,
            na_values=gaps if as_text else _COMMON_GAPS,
            keep_default_na=False,
            skip_blank_lines=False,
            low_memory=False,
            encoding_errors="replace",
            skipinitialspace=is_padded,
            usecols=usecols,
        )

    try:
        # Skipping blanks after the separator costs a third of the speed, so only padded files do.
        frame = read(is_padded=separator.encode() + b" " in text[: 1 << 16])
    except pd.errors.ParserError as error:
        if "out of memory" in str(error):
            raise MemoryError from error
        _refuse_long_rows(text, layout)
        try:
            frame = read(usecols=range(width), is_padded=True)
        except pd.errors.ParserError:
            *_, last = split_records(text_lines(text), separator, 0)
            raise BadLine(
                last.line, "opens a quotation mark that is never closed. Close or remove it."
            ) from None
    columns: list[Any] = [cells.values[1:] for _, cells in frame.items()]
    for i, way in as_text.items():
        if way == "date":
            columns[i] = iso_dates(columns[i])
    return _place_rows(block, text, columns, layout)


def _refuse_long_rows(text: bytes, layout: Layout) -> None:
    width = layout.shape.width
    for record in split_records(text_lines(text), layout.separator, 0):
        if any(record.cells[width:]):
            raise BadLine(
                record.line,
                f"has {len(record.cells)} cells where the table has {width}: "
                f"{quote(layout.separator.join(record.cells))}. "
                "Quote any cell that contains the separator, or give --separator or --header-row.",
            )


def _place_rows(block: bytes, text: bytes, columns: list[Any], layout: Layout) -> _Rows:
    """Give each row its line, drop the blank ones, and find those that pandas padded without a word."""
    count, separator = len(columns[0]), layout.separator
    starts, line_count = np.arange(count), count
    if b'"' in text and count_marks(text, b"\n") != count and (line_count := len(text.splitlines())) != count:
        starts = np.array([record.line for record in split_records(text_lines(text), separator, 0)])
        if len(starts) != count:
            raise BadLine(0, "or a later one has unpaired quotation marks. Close or remove them.")
    suspects = np.flatnonzero(pd.isna(columns[-1]))
    mark = separator.encode()
    if suspects.size and separator != " " and count_marks(text, mark) == count * (len(columns) - 1):
        suspects = suspects[pd.isna(columns[0][suspects])]  # No row is short, but some may be blank.
    if not suspects.size:
        return _Rows(columns, starts, line_count, {})

    lines, keep = block.splitlines(), np.ones(count, dtype=bool)
    named = max(i for i, name in enumerate(["V", *layout.names]) if name) or layout.shape.width
    odd: dict[str, list[int]] = {}
    for row, number in zip(suspects.tolist(), starts[suspects].tolist(), strict=True):
        line = lines[number]
        if not line.strip(b' \t"' + mark) and line.count(b'"') % 2 == 0:
            keep[row], wording = False, "Skipped blank {}."
        elif _COMMENT.match(line):
            keep[row], wording = False, "Skipped the comment on {}."
        elif len(line.split() if separator == " " else line.split(mark)) >= named or line.count(b'"') % 2:
            continue
        elif separator == " ":
            raise BadLine(
                number,
                f"has fewer than {named} cells, and nothing shows which is missing: "
                f"{quote(line.decode(errors='replace'))}. Write NA in the gap.",
            )
        else:
            wording = "Too few cells on {}; the rest are missing."
        odd.setdefault(wording, []).append(number)
    if not keep.all():
        columns, starts = [cells[keep] for cells in columns], starts[keep]
    return _Rows(columns, starts, line_count, odd)


def _join_texts(pieces: list[Any]) -> Texts:
    """Merge the blocks' labels, with no stray spaces and accents spelt one way. Level 0 is the empty cell."""
    labels, codes, count = [np.array([""], dtype=object)], [], 1
    for piece in pieces:
        if isinstance(piece, pd.Categorical):
            found, order = piece.categories.tolist(), piece.codes.astype(np.intp)
        else:
            found, order = np.where(pd.isna(piece), "", piece).tolist(), np.arange(len(piece))
        labels.append(np.array([normalize("NFC", label.strip()) for label in found], dtype=object))
        codes.append(np.where(order < 0, 0, count + order))
        count += len(found)
    merged, levels = factorize(np.concatenate(labels))
    return Texts(merged.astype(np.int32)[np.concatenate(codes)], levels.tolist())
