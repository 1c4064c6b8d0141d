"""Rows that are not observations: notes under the table, totals, and a header that is repeated."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .body import Body, Texts
from .errors import name_lines, quote
from .layout import Layout
from .numerals import to_number
from .records import split_records

_TOTAL = re.compile(
    r"(?:grand |sub-? ?)?(?:totals?|totale|totaal|sum|summe|somme|suma|gesamt)(?: ?\(.*\))?\W*", re.I
)
_STATISTIC = re.compile(
    r"(?:mean|average|avg|median|min(?:imum)?|max(?:imum)?|sd|se|sem|std|std?\.? ?dev|count|all|overall)\W*",
    re.I,
)
_TAIL_BYTES = 1 << 16


def without_footer(blocks: Iterable[bytes], layout: Layout, notes: list[str]) -> Iterator[bytes]:
    """The blocks without the notes and blank lines at the end of the file. Those notes go in `notes`."""
    last = b""
    for block in blocks:
        if last and len(block) > _TAIL_BYTES:
            yield last
            last = b""
        last += block
    start = last.rfind(b"\n", 0, -_TAIL_BYTES) + 1
    lines = last[start:].splitlines(keepends=True)
    notes.clear()
    while lines and lines[-1].count(b'"') % 2 == 0:
        text = lines[-1].decode(errors="replace").strip("\x1a")  # DOS ended its files with this mark.
        record = next(split_records([text], layout.separator), None)
        if record and record.filled:
            follows_gap = len(lines) > 2 and not lines[-2].strip(b" ,;\t\r\n")
            if not layout.shape.is_note(record, follows_gap):
                break
            notes.insert(0, text)
        lines.pop()
    yield last[: start + sum(map(len, lines))]


def drop_summaries(body: Body, layout: Layout, decimal: str) -> Body:
    """The body without its totals and repeated headers, with a notice for each."""
    count, notices = len(body.lines), list(body.notices)
    keep = ~_repeated_headers(body, layout.names)
    if not keep.all():
        notices.append(f"Skipped the header repeated on {name_lines(body.lines[~keep].tolist())}.")
    numbers = [body.columns[i] for i in layout.shape.value_columns]

    def summarises(row: int, end: int) -> bool:
        return _is_summary(
            body, layout, row, numbers, slice(end) if keep.all() else np.flatnonzero(keep[:end]), decimal
        )

    # Several rows of statistics may follow each other, and each describes the rows above them all.
    end = count
    while end > max(count - 10, 2) and _label(body, end - 1):
        end -= 1
    rows = [row for row in range(end, count) if summarises(row, end)]
    if end == count and count > 3 and _is_unlabelled(body, layout) and summarises(count - 1, count - 1):
        rows = [count - 1]
    for row in range(rows[0], count) if rows else ():
        keep[row] = False
        label = _label(body, row)
        why = f"{quote(label)} marks it as a summary" if label else "it holds the totals"
        notices.append(f"Skipped line {body.lines[row]}: {why} of the rows above.")
    notices += _subtotals(body, keep)
    if keep.all():
        return Body(body.columns, body.lines, notices)
    columns = [Texts(c.codes[keep], c.levels) if isinstance(c, Texts) else c[keep] for c in body.columns]
    return Body(columns, body.lines[keep], notices)


def _repeated_headers(body: Body, names: Sequence[str]) -> NDArray[np.bool_]:
    named = [(name, cells) for name, cells in zip(names, body.columns, strict=True) if name]
    same = np.full(len(body.lines), len(named) > 1)
    for name, cells in named:
        if not isinstance(cells, Texts) or name not in cells.levels:
            return np.zeros_like(same)
        same &= cells.codes == cells.levels.index(name)
    return same


def _label(body: Body, row: int) -> str | None:
    """The word that marks a row as a summary. One that other rows share is an ordinary level."""
    for cells in body.columns:
        if isinstance(cells, Texts):
            text = cells.levels[int(cells.codes[row])]
            if (_TOTAL.fullmatch(text) or _STATISTIC.fullmatch(text)) and (
                cells.codes == cells.codes[row]
            ).sum() == 1:
                return text
    return None


def _is_unlabelled(body: Body, layout: Layout) -> bool:
    """Whether the last row could be bare totals: it has no label, and one sum alone could be chance."""
    last = [
        c.levels[c.codes[-1]] if isinstance(c, Texts) else "" if np.isnan(c[-1]) else "0"
        for c in body.columns
    ]
    labels = [cell for i, cell in enumerate(last) if i not in layout.shape.value_columns]
    return not any(labels) and (bool(labels) or (len(last) > 1 and len(body.lines) > 5))


def _is_summary(
    body: Body,
    layout: Layout,
    row: int,
    numbers: Sequence[NDArray[Any] | Texts],
    above: slice | NDArray[np.intp],
    decimal: str,
) -> bool:
    label = _label(body, row)
    if label and _TOTAL.fullmatch(label):
        return True
    agreeing = 0
    for cells in numbers:
        if isinstance(cells, Texts):
            if cells.levels[cells.codes[row]] == label:  # A word such as "Mean" among numbers.
                return label is not None and len(numbers) > 1
            cells = np.array([to_number(level, decimal) for level in cells.levels])[cells.codes]
        if not np.isfinite(cells[row]):
            continue
        if cells.dtype.kind == "M":
            return False
        values = cells[above].astype(float, copy=False)
        if not (finite := np.isfinite(values)).all():
            values = values[finite]
        if values.size < 2:
            return False
        with np.errstate(all="ignore"):
            expected = [values.sum(), values.mean(), np.median(values)] if label else [values.sum()]
            if not np.isclose(cells[row], expected, rtol=5e-3 if label else 1e-9, atol=0).any():
                return False
        agreeing += int(np.count_nonzero(values) > 2)
    return agreeing >= (1 if label or len(numbers) < layout.shape.width else 2)


def _subtotals(body: Body, keep: NDArray[np.bool_]) -> list[str]:
    """ "Total" inside the table may be a real level, so it is reported and kept."""
    notices = []
    for cells in body.columns:
        if isinstance(cells, Texts) and len(cells.levels) <= 100_000:
            codes = [i for i, level in enumerate(cells.levels) if _TOTAL.fullmatch(level)]
            if codes and (lines := body.lines[np.isin(cells.codes, codes) & keep].tolist()):
                label = quote(cells.levels[codes[0]])
                notices.append(
                    f"{label} on {name_lines(lines)} is kept as data. Exclude it if it sums other rows."
                )
    return notices
