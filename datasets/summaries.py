"""Rows that are not observations: totals, means and other statistics, and a header that is repeated."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .body import Body, Texts
from .errors import name_lines, quote
from .layout import Layout
from .numerals import to_number

_TOTAL = re.compile(
    r"(?:grand |sub-? ?)?(?:totals?|totale|totaal|sum|summe|somme|suma|gesamt)(?: ?\(.*\))?\W*", re.I
)
# The words for each statistic, and what a row with that label should hold.
_STATISTICS: dict[str, Callable[[NDArray[Any]], list[Any]]] = {
    r"mean|average|avg|all|overall|mittel(?:wert)?|mw|moyenne|m[eé]dia|promedio|gemiddelde": lambda x: [
        x.mean(),
        x.sum(),
    ],
    r"m[eé]dian[ae]?": lambda x: [np.median(x)],
    r"(?:s\.?d|std|std?\.? ?dev|standard ?(?:deviation|abweichung)|stabw|[eé]cart.type)": lambda x: [
        x.std(ddof=1),
        x.std(),
    ],
    r"s\.?e\.?m?|(?:std\.?|standard) ?err(?:or)?": lambda x: [x.std(ddof=1) / np.sqrt(x.size)],
    r"var(?:iance)?": lambda x: [x.var(ddof=1), x.var()],
    r"%? ?(?:cv|rsd)": lambda x: [scale * x.std(ddof=1) / x.mean() for scale in (1, 100)],
    r"min(?:imum)?": lambda x: [x.min()],
    r"max(?:imum)?": lambda x: [x.max()],
    r"n|count|anzahl": lambda x: [x.size],
}
_FOOT_ROWS = 10


def drop_summaries(body: Body, layout: Layout, decimal: str) -> Body:
    """The body without its totals and repeated headers, with a notice for each."""
    repeated = _repeated_headers(body, layout.names)
    if repeated.any():
        lines = name_lines(body.lines[repeated].tolist())
        body = _only(body, ~repeated, [f"Skipped the header repeated on {lines}."])
    start = _Foot(body, layout, decimal).start()
    notices = []
    for row in range(start, len(body.lines)):
        label = _label(body, row)
        why = f"{quote(label)} marks it as a summary" if label else "it holds the totals or statistics"
        notices.append(f"Skipped line {body.lines[row]}: {why} of the rows above.")
    if start == len(body.lines) and (label := _label(body, start - 1)) and len(label) > 1:
        notices.append(_kept(label, [int(body.lines[-1])]))
    body = _only(body, slice(start), notices)
    return _only(body, slice(None), _subtotals(body))


def _only(body: Body, rows: slice | NDArray[np.bool_], notices: list[str]) -> Body:
    columns = [Texts(c.codes[rows], c.levels) if isinstance(c, Texts) else c[rows] for c in body.columns]
    return Body(columns, body.lines[rows], body.notices + notices)


def _repeated_headers(body: Body, names: Sequence[str]) -> NDArray[np.bool_]:
    named = [(name, cells) for name, cells in zip(names, body.columns, strict=True) if name]
    same = np.full(len(body.lines), len(named) > 1)
    for name, cells in named:
        if not isinstance(cells, Texts) or name not in cells.levels:
            return np.zeros_like(same)
        same &= cells.codes == cells.levels.index(name)
    return same


def _statistic(label: str) -> Callable[[NDArray[Any]], list[Any]] | None:
    named = (f for words, f in _STATISTICS.items() if re.fullmatch(rf"(?:{words})\W*", label, re.I))
    return next(named, None)


def _label(body: Body, row: int) -> str | None:
    """The word that marks a row as a summary. One that other rows share is an ordinary level."""
    for cells in body.columns:
        if isinstance(cells, Texts):
            code = cells.codes[row]
            text = cells.levels[int(code)]
            if (_TOTAL.fullmatch(text) or _statistic(text)) and (cells.codes == code).sum() == 1:
                return text
    return None


@dataclass(frozen=True)
class _Foot:
    """The last rows. Each is a summary only if its numbers bear that out, since "Average" may be a level."""

    body: Body
    layout: Layout
    decimal: str

    def start(self) -> int:
        """The first row of the summaries, or the number of rows if there are none."""
        count = end = len(self.body.lines)
        first = max(count - _FOOT_ROWS, 2)
        # Several rows of statistics may follow each other, and each describes the rows above them all.
        while end > first and _label(self.body, end - 1):
            end -= 1
        for row in range(end, count):
            if self._bears_out_label(row, end):
                return row
        return next((row for row in range(max(first, 3), count) if self._is_bare_summary(row)), count)

    def _bears_out_label(self, row: int, end: int) -> bool:
        label = _label(self.body, row) or ""
        if (statistic := _statistic(label)) is None:  # A total needs no proof.
            return True
        numbers = [self.body.columns[i] for i in self.layout.shape.value_columns]
        if any(isinstance(cells, Texts) and cells.levels[cells.codes[row]] == label for cells in numbers):
            return len(numbers) > 1  # Nor does a word such as "Mean" among numbers.
        return self._agreeing(row, end, lambda x, cell: np.isclose(cell, statistic(x), 5e-3, 0).any()) > 0

    def _is_bare_summary(self, row: int) -> bool:
        """With no word to go by, a blank line, a lost label or a second column must rule out chance."""
        steps = np.diff(self.body.lines[: row + 1][-4:])
        lost_label = self._has_label(row - 1)
        stands_out = lost_label or steps[-1] > steps[:-1].max()
        if self._has_label(row) or not (stands_out or row == len(self.body.lines) - 1 > 4):
            return False
        totals = self._agreeing(row, row, lambda x, cell: np.isclose(cell, x.sum(), 1e-9, 0))
        if totals >= (1 if lost_label else 2):
            return True
        # The centre point of a design is a mean too, but it does not stand out.
        return (
            stands_out and self._agreeing(row, row, lambda x, cell: abs(cell - x.mean()) < x.std() / 500) > 1
        )

    def _has_label(self, row: int) -> bool:
        numbers = set(self.layout.shape.value_columns)
        return any(
            cells.codes[row] if isinstance(cells, Texts) else not np.isnan(cells[row])
            for i, cells in enumerate(self.body.columns)
            if i not in numbers
        )

    def _agreeing(self, row: int, end: int, agrees: Callable[[NDArray[Any], float], Any]) -> int:
        """In how many columns the row's cell agrees with the cells above `end`; 0 if it fails in any."""
        count = 0
        for cells in map(self._numbers, self.layout.shape.value_columns):
            if not np.isfinite(cells[row]):
                continue
            if cells.dtype.kind == "M":
                return 0
            above = cells[:end].astype(float, copy=False)
            if not (finite := np.isfinite(above)).all():
                above = above[finite]
            with np.errstate(all="ignore"):
                if above.size < 2 or not agrees(above, cells[row]):
                    return 0
            count += int(np.count_nonzero(above) > 2)
        return count

    def _numbers(self, column: int) -> NDArray[Any]:
        cells = self.body.columns[column]
        if isinstance(cells, Texts):
            return np.array([to_number(level, self.decimal) for level in cells.levels])[cells.codes]
        return cells


def _kept(label: str, lines: Sequence[int]) -> str:
    return f"{quote(label)} on {name_lines(lines)} is kept as data. Exclude it if it summarises other rows."


def _subtotals(body: Body) -> list[str]:
    """A total inside the table may be a real level, so it is reported and kept."""
    notices = []
    for cells in body.columns:
        if isinstance(cells, Texts) and len(cells.levels) <= 100_000:
            codes = [i for i, level in enumerate(cells.levels) if _TOTAL.fullmatch(level)]
            if codes and (lines := body.lines[np.isin(cells.codes, codes)].tolist()):
                notices.append(_kept(cells.levels[codes[0]], lines))
    return notices
