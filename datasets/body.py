"""Parse the rows of a table with pandas, a block at a time and on several threads."""

import io
import os
import re
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .errors import FileError, name_lines, quote
from .layout import Layout
from .limits import check_shape
from .records import split_records, text_lines
from .table import Progress

Item, Result = TypeVar("Item"), TypeVar("Result")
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


class _BadRow(Exception):
    def __init__(self, block: bytes, line: int, problem: str) -> None:
        self.block, self.line, self.problem = block, line, problem


def read_body(
    blocks: Sequence[bytes], layout: Layout, decimal: str, as_text: Collection[int], progress: Progress
) -> Body:
    """Columns that hold nothing but plain numbers come as arrays, and all others as text."""
    if decimal == layout.separator:
        as_text, decimal = range(layout.shape.width), "."
    try:
        parts = _in_parallel(lambda block: _parse(block, layout, decimal, as_text), blocks, progress)
        mixed = {
            i
            for part in parts
            for i, cells in enumerate(part.columns)
            if i not in as_text and cells.dtype not in (np.float64, np.int64)
        }
        if mixed:
            return read_body(blocks, layout, decimal, {*as_text, *mixed}, progress)
    except _BadRow as bad:
        before = blocks[: blocks.index(bad.block)]
        line = layout.first_line + sum(len(block.splitlines()) for block in before) + bad.line
        raise FileError(f"Line {line} {bad.problem}") from None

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
    columns = _in_parallel(
        lambda i: (_join_texts if i in as_text else np.concatenate)([part.columns[i] for part in parts]),
        range(layout.shape.width),
        lambda _: progress(1),
    )
    return Body(
        columns, np.concatenate([at + part.lines for at, part in zip(starts, parts, strict=False)]), notices
    )


def _in_parallel(work: Callable[[Item], Result], items: Sequence[Item], progress: Progress) -> list[Result]:
    pool = ThreadPoolExecutor(min(os.cpu_count() or 1, 4))
    try:
        results: list[Result] = []
        for result in pool.map(work, items):
            results.append(result)
            progress(len(results) / len(items))
        return results
    finally:
        pool.shutdown(cancel_futures=True)


def _parse(block: bytes, layout: Layout, decimal: str, as_text: Collection[int]) -> _Rows:
    width, separator = layout.shape.width, layout.separator
    text = _COMMENT.sub(b"", block) if b"#" in block else block
    if b"\0" in text:
        line = len(text[: text.index(b"\0") + 1].splitlines()) - 1
        raise _BadRow(block, line, "holds binary data, so this is not a table. Save it again as CSV.")
    if width > 20:  # Short lines under a long header would be padded to a vast table.
        check_shape(text.count(b"\n") * 20, width)

    def read(**options: Any) -> pd.DataFrame:
        # pandas takes the width from the first row, and then refuses any longer one.
        frame: pd.DataFrame = pd.read_csv(
            io.BytesIO(separator.join("0" * width).encode() + b"\n" + text),
            sep=r"\s+" if separator == " " else separator,
            header=None,
            decimal=decimal,
            dtype=dict.fromkeys(as_text, "category") or None,
            na_values={i: [""] if i in as_text else _COMMON_GAPS for i in range(width)}
            if as_text
            else _COMMON_GAPS,
            keep_default_na=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            low_memory=False,
            encoding_errors="replace",
            **options,
        )
        return frame

    try:
        frame = read()
    except pd.errors.ParserError:
        _refuse_long_rows(block, text, layout)
        try:
            frame = read(usecols=range(width))
        except pd.errors.ParserError:
            *_, last = split_records(text_lines(text), separator, 0)
            raise _BadRow(
                block, last.line, "opens a quotation mark that is never closed. Close or remove it."
            ) from None
    columns = [(cells.array if i in as_text else cells.to_numpy())[1:] for i, cells in frame.items()]
    return _place_rows(block, text, columns, layout)


def _refuse_long_rows(block: bytes, text: bytes, layout: Layout) -> None:
    width = layout.shape.width
    for record in split_records(text_lines(text), layout.separator, 0):
        if any(record.cells[width:]):
            raise _BadRow(
                block,
                record.line,
                f"has {len(record.cells)} cells where the table has {width}: "
                f"{quote(layout.separator.join(record.cells))}. "
                "Quote any cell that contains the separator, or choose another separator (--separator).",
            )


def _place_rows(block: bytes, text: bytes, columns: list[Any], layout: Layout) -> _Rows:
    """Give each row its line, drop the blank ones, and find those that pandas padded without a word."""
    count, separator = len(columns[0]), layout.separator
    starts, line_count = np.arange(count), count
    if b'"' in text and (line_count := len(text.splitlines())) != count:
        starts = np.array([record.line for record in split_records(text_lines(text), separator, 0)])
        if len(starts) != count:
            raise _BadRow(block, 0, "or a later one has unpaired quotation marks. Close or remove them.")
    suspects = np.flatnonzero(pd.isna(columns[-1]))
    if not suspects.size:
        return _Rows(columns, starts, line_count, {})

    lines, keep = block.splitlines(), np.ones(count, dtype=bool)
    mark = separator.encode()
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
            raise _BadRow(
                block,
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
    """Merge the blocks' categories, stripped of stray spaces. An empty cell is level 0."""
    index = {"": 0}
    codes = []
    for piece in pieces:
        found = [index.setdefault(level.strip(), len(index)) for level in piece.categories.tolist()]
        codes.append(np.array([*found, 0], dtype=np.int32)[piece.codes])
    return Texts(np.concatenate(codes), list(index))
