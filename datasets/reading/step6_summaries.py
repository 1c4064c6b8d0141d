"""Rows that are not observations: a repeated header, and rows that their numbers prove to be summaries."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, takewhile
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import name_lines, quote
from .cells import to_number
from .step3_blocks import Block, Layout
from .step5_rows import Rows, Texts

Statistic = Callable[[NDArray[Any]], list[Any]]
Slack = Callable[[float, NDArray[Any]], float]  # How far a summary may lie from the statistic of the values.
_TOTAL = r"(?:.* )?(?:sub-?)?(?:totals?|totale|totaal|sum|summe|somme|suma|gesamt)(?: .*)?"
_DEVIATION = r"s\.?d|std?\.? ?(?:dev)?|standard ?(?:deviation|abweichung)|stabw|[eé]cart.type"
# The words for each statistic, and what a row with that label may hold.
_STATISTICS: dict[str, Statistic] = {
    _TOTAL + "|all|overall": lambda x: [x.sum(), x.mean()],
    r"mean|average|avg|mittel(?:wert)?|mw|moyenne|m[eé]dia|promedio|gemiddelde": lambda x: [x.mean()],
    r"m[eé]dian[ae]?": lambda x: [np.median(x)],
    _DEVIATION: lambda x: [x.std(ddof=1), x.std()],
    r"s\.?e\.?m?|(?:std\.?|standard) ?err(?:or)?": lambda x: [x.std(ddof=1) / np.sqrt(x.size)],
    r"var(?:iance)?": lambda x: [x.var(ddof=1), x.var()],
    r"%? ?(?:cv|rsd)": lambda x: [scale * x.std(ddof=1) / x.mean() for scale in (1, 100)],
    r"min(?:imum)?": lambda x: [x.min()],
    r"max(?:imum)?": lambda x: [x.max()],
    r"n|count|anzahl": lambda x: [x.size],
}
_LABEL = re.compile(rf"(?:{'|'.join(_STATISTICS)})\W*", re.IGNORECASE)
_CLOSE = 5e-3  # The rounding of a number with three digits.
_FOOT = 10  # Rows at the end, where a summary may have no label.
_MANY_LEVELS = 20_000


def drop_summaries(rows: Rows, layout: Layout, decimal: str) -> tuple[Rows, int]:
    """The rows without summaries and repeated headers, each with a notice; and the count of summaries."""
    if (repeated := _repeated_headers(rows, layout.names)).size:
        rows = _without(rows, repeated, [f"Skipped the header repeated on {_lines(rows, repeated)}."])
    proof = _Proof(rows, set(layout.block.shape.values), decimal)
    labelled, notices = dict(_labelled(rows)), _doubtful_ends(layout.block)
    # A word that labels one row which is no summary is an ordinary level, and its rows count as data.
    while doubted := next((label for label in labelled if not proof.bears_out(label, labelled)), None):
        kept = labelled.pop(doubted)
        is_at_foot = kept[0] >= len(rows.lines) - _FOOT and len(kept) == 1 and len(doubted) > 1
        if is_at_foot or re.fullmatch(_TOTAL, doubted, re.IGNORECASE):
            notices.append(
                f"{quote(doubted)} on {_lines(rows, kept)} is kept as data, since its numbers do not sum up "
                "other rows. Exclude it if it is no observation."
            )
    for label, found in labelled.items():
        notices.append(f"Skipped {_lines(rows, found)}: {quote(label)} is a summary of other rows.")
    bare = [] if labelled else proof.bare_summaries()
    if bare:
        notices.append(f"Skipped {_lines(rows, bare)}: the totals or statistics of the rows above.")
    summaries = np.unique(np.concatenate([bare, *labelled.values()])).astype(int)
    return _without(rows, summaries, notices), len(summaries)


def _lines(rows: Rows, some: Any) -> str:
    return name_lines(rows.lines[some].tolist())


def _without(rows: Rows, gone: NDArray[Any], notices: list[str]) -> Rows:
    keep = np.delete(np.arange(len(rows.lines)), gone) if gone.size else slice(None)
    return Rows([cells[keep] for cells in rows.columns], rows.lines[keep], rows.notices + notices)


def _doubtful_ends(block: Block) -> list[str]:
    """At either end, "Points,512,," may be a setting that touches the table, or a row with gaps."""
    shape, notices = block.shape, []
    labels = Counter(row.cells[0] for row in block.sample)
    for rows, flag in ((block.sample, "--first-line"), (block.sample[::-1], "--last-line")):
        sparse = takewhile(shape.is_like_a_setting, rows)
        odd = [row for row in sparse if labels[row.cells[0]] == 1 and not _LABEL.fullmatch(row.cells[0])]
        if odd and 0 not in shape.values:
            notices.append(
                f"{quote(odd[-1].cells[0])} on line {odd[-1].number} is kept as data, though its row is "
                f"nearly empty. If it is a note or a setting, give {flag}."
            )
    return notices


def _repeated_headers(rows: Rows, names: Sequence[str]) -> NDArray[np.intp]:
    named = [(name, cells) for name, cells in zip(names, rows.columns, strict=True) if name]
    same = np.full(len(rows.lines), len(named) > 1)
    for name, cells in named:
        if not isinstance(cells, Texts) or name not in cells.levels:
            return np.zeros(0, np.intp)
        same &= cells.codes == cells.levels.index(name)
    return np.flatnonzero(same)


def _labelled(rows: Rows) -> Iterator[tuple[str, NDArray[np.intp]]]:
    """Each word that could mark a summary, with its rows."""
    for cells in rows.columns:
        if isinstance(cells, Texts):
            many = len(cells.levels) > _MANY_LEVELS
            for code in np.unique(cells.codes[-_FOOT:]).tolist() if many else range(len(cells.levels)):
                if len(label := cells.levels[code]) < 60 and _LABEL.fullmatch(label):
                    yield label, np.flatnonzero(cells.codes == code)


def _last_digit(values: Any) -> float:
    return next((10.0**-places for places in range(-9, 12) if np.all(np.round(values, places) == values)), 0)


def _rounding(summary: float, values: NDArray[Any]) -> float:
    """Half of its last digit, taking it to have two or three."""
    return max(_CLOSE * abs(summary), min(_last_digit(summary) / 2, 10 * _CLOSE * abs(summary)))


def _rounding_of_mean(mean: float, values: NDArray[Any]) -> float:
    """Within its last digit or theirs, or else any year would be the mean of the years before it."""
    return min(_CLOSE * abs(mean), max(_last_digit(mean), _last_digit(values[:100])))


def _rounding_of_terms(total: float, terms: NDArray[Any]) -> float:
    """Two standard deviations of the sum of their rounding errors."""
    return float(min(_CLOSE * abs(total), _last_digit(terms[:100]) * np.sqrt(terms.size / 3)))


@dataclass(frozen=True)
class _Proof:
    rows: Rows
    value_columns: Collection[int]
    decimal: str

    @cached_property
    def numbers(self) -> list[NDArray[Any]]:
        return [
            np.array([to_number(level, self.decimal) for level in c.levels])[c.codes]
            if isinstance(c, Texts)
            else c
            for c in (self.rows.columns[i] for i in self.value_columns)
            if isinstance(c, Texts) or c.dtype.kind != "M"
        ]

    def bears_out(self, label: str, labelled: dict[str, NDArray[np.intp]]) -> bool:
        """Whether each row with this label summarises the rows just above it, or all the others."""
        words = next(words for words in _STATISTICS if re.fullmatch(rf"(?i)(?:{words})\W*", label))
        is_total, count = words.startswith(_TOTAL), len(self.rows.lines)
        how = _STATISTICS[words], _rounding_of_terms if is_total else _rounding
        data = np.delete(np.arange(count), np.concatenate(list(labelled.values())))
        starts = np.append(0, np.flatnonzero(np.diff(data) > 1) + 1)  # Of the runs of data between summaries.
        for row in labelled[label].tolist():
            end = int(np.searchsorted(data, row))
            start = starts[max(int(np.searchsorted(starts, end)) - 1, 0)]
            # One number may match by chance, unless the row is a total, is one of several, or is at the foot.
            least = 1 if is_total or len(labelled[label]) > 1 or end == len(data) else 2
            tallies = (list(self._agreements(row, group, *how)) for group in (data[start:end], data))
            # A total's rates and ratios are no sums, so half of its numbers will do.
            if not any(sum(votes) >= least and 2 * sum(votes) + is_total > len(votes) for votes in tallies):
                return False
        return True

    def bare_summaries(self) -> list[int]:
        """With no word to go by, every number must agree, and a gap or a second column rule out chance."""
        lines, count = self.rows.lines, len(self.rows.lines)
        for row in range(max(count - _FOOT, 3), count):
            steps = np.diff(lines[row - 3 : row + 1])
            lost_label = self._has_label(row - 1)
            stands_out = lost_label or steps[-1] > steps[:-1].max()
            if self._has_label(row) or not (stands_out or row == count - 1 > 4):
                continue
            totals = self._agreements(row, slice(row), lambda x: [x.sum()], lambda *_: 0)
            means = self._agreements(row, slice(row), lambda x: [x.mean()], _rounding_of_mean)
            # The centre point of a design is a mean too, but it does not stand out.
            if _unanimous(totals, 2 - lost_label) or (stands_out and _unanimous(means, 2)):
                later = [i for i in range(row + 1, count) if self._is_statistic(i, row)]
                if not any(self._is_observed(i) for i in range(row + 1, count) if i not in later):
                    return [row, *later]
        return []

    def _is_statistic(self, row: int, count: int) -> bool:
        return any(all(self._agreements(row, slice(count), each, _rounding)) for each in _STATISTICS.values())

    def _is_observed(self, row: int) -> bool:
        return self._has_label(row) and any(np.isfinite(cells[row]) for cells in self.numbers)

    def _has_label(self, row: int) -> bool:
        return any(
            cells.codes[row] if isinstance(cells, Texts) else not np.isnan(cells[row])
            for i, cells in enumerate(self.rows.columns)
            if i not in self.value_columns
        )

    def _agreements(self, row: int, group: Any, statistic: Statistic, slack: Slack) -> Iterator[bool]:
        """For each column that can tell, whether the row's number is that statistic of the group."""
        for cells in self.numbers:
            if np.isfinite(claim := cells[row]):
                values = cells[group].astype(float, copy=False)
                with np.errstate(all="ignore"):
                    values = values if np.isfinite(values.sum()) else values[np.isfinite(values)]
                    misses = np.abs(claim - np.array(statistic(values) if values.size > 1 else []))
                    agrees = bool((misses <= 1e-9 * abs(claim) + slack(claim, values)).any())
                # A column that is constant, or nearly all zeros, proves nothing.
                if not agrees or (np.count_nonzero(values) > 1 and (values != claim).any()):
                    yield agrees


def _unanimous(votes: Iterator[bool], least: int) -> bool:
    first = list(islice(votes, least))
    return sum(first) == least and all(votes)
