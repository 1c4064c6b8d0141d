"""Decide whether a column holds numbers, dates or labels, and say so when it cannot be trusted."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .body import Texts
from .dates import is_date, needs_order, to_dates
from .errors import name_lines, quote
from .labels import categorical, slices
from .numerals import MISSING_LABELS, find_decimal, is_missing, is_number, to_number, unit_of
from .reading import Reading

_MANY_LEVELS = 20_000  # More can only be identifiers, and sorting them would freeze the window.
_MEASURE = re.compile(
    r"[-+]?\d[\d.,]* ?[^\d\s.,]{1,8}|\d\d?:\d\d(?::\d\d)?(?: ?[AP]M)?|\d\d?/\d\d?|.*\d ?±.*"
)


@dataclass
class ColumnReader:
    """Converts the columns of one table, and collects what the user should know about them."""

    reading: Reading
    decimal: str | None  # None if nothing in the file settles it.
    lines: NDArray[np.int64]
    tick: Callable[[], object]
    notices: list[str] = field(default_factory=list)
    faults: dict[str, str] = field(default_factory=dict)
    date_order: str | None = None

    def convert(self, name: str, cells: NDArray[Any] | Texts) -> NDArray[Any] | pd.Categorical:
        if not isinstance(cells, Texts):
            return _whole_if_possible(cells)
        cells = _without_unused_levels(cells)
        kind = self.reading.types.get(name)
        sample = cells.levels[:: 1 + len(cells.levels) // 500]
        attempts = [
            ("date", self._dates, any(map(is_date, sample))),
            (
                "number",
                self._numbers,
                any(map(is_number, sample)) or all(cell.lower() in MISSING_LABELS for cell in sample),
            ),
        ]
        for attempt, convert, is_plausible in attempts:
            if kind == attempt or (kind is None and is_plausible):
                values = convert(name, cells)
                if name in self.faults:
                    break
                if values is not None:
                    return _whole_if_possible(values[cells.codes])
        return self._labels(name, cells)

    def _each(self, convert: Callable[[Sequence[str]], Any], levels: Sequence[str]) -> NDArray[Any]:
        pieces = []
        for some in slices(len(levels)):
            self.tick()
            pieces.append(np.asarray(convert(levels[some])))
        return np.concatenate(pieces)

    def _numbers(self, name: str, cells: Texts) -> NDArray[Any] | None:
        levels = cells.levels
        own = find_decimal(levels[:: 1 + len(levels) // 5000])
        # A column that can only be read one way overrules the rest of the file.
        decimal = self.reading.decimal or own or self.decimal
        values = self._each(lambda some: [to_number(cell, decimal or ".") for cell in some], levels)
        units = self._each(lambda some: [unit_of(cell) for cell in some], levels)
        unit = _main_unit(units[~np.isnan(values)])
        values[(units != unit) & (units != "")] = np.nan
        if not self._accept(name, cells, np.isnan(values), "number"):
            return None
        if unit == "%":
            self.notices.append(f"Column {quote(name)} is read in percent: 50% is 50.")
        if not (self.reading.decimal or own):
            self._question_marks(name, cells, values)
        return values

    def _question_marks(self, name: str, cells: Texts, values: NDArray[Any]) -> None:
        """No cell of this column tells decimals from thousands. Other columns may have."""
        marked = (
            i
            for i, cell in enumerate(cells.levels)
            if ("," in cell or "." in cell)
            and to_number(cell, ",") != to_number(cell, ".")
            and not np.isnan(values[i])
        )
        if (level := next(marked, None)) is None:
            return
        cell = cells.levels[level]
        if self.decimal is None:
            self.faults[name] = (
                f"{self._where(name, cells, level)}, whose {'comma' if ',' in cell else 'point'} could mark "
                "decimals or thousands. "
                "Give the decimal mark in the Data tab, or with --decimal comma or --decimal point."
            )
        elif self.decimal not in cell:
            self.notices.append(
                f"In column {quote(name)}, {cell} is read as {values[level]:.15g}; see --decimal."
            )

    def _dates(self, name: str, cells: Texts) -> NDArray[Any] | None:
        unordered = next((i for i, cell in enumerate(cells.levels) if needs_order(cell)), None)
        orders = [self.reading.date_order or "dmy"]
        if unordered is not None and self.reading.date_order is None:
            orders.append("mdy")
        readings = {order: self._dates_in(order, cells) for order in orders}
        order, *others = sorted(orders, key=lambda order: np.isnat(readings[order]).sum())
        values = readings[order]
        if not self._accept(name, cells, np.isnat(values), "date"):
            return None
        for other in (readings[other] for other in others):
            differing = np.flatnonzero((other != values) & ~np.isnat(other))
            if differing.size and np.isnat(other).sum() == np.isnat(values).sum():
                self.faults[name] = (
                    f"{self._where(name, cells, differing[0])}, "
                    "a date that could have the day or the month first. "
                    "Give the date order in the Data tab, or with --date-order dmy or --date-order mdy."
                )
                return None
        if unordered is not None:
            self.date_order = order
        return values

    def _dates_in(self, order: str, cells: Texts) -> NDArray[Any]:
        return self._each(lambda some: to_dates(some, order), cells.levels)

    def _accept(self, name: str, cells: Texts, unread: NDArray[np.bool_], kind: str) -> bool:
        """Whether the column is of this kind. If it is but for a few cells, that is a fault."""
        stray = unread.copy()
        stray[unread] = [not is_missing(cells.levels[i]) for i in np.flatnonzero(unread).tolist()]
        if not stray.any():
            return True
        rows = np.flatnonzero(stray[cells.codes])
        where = self._where(name, cells, cells.codes[rows[0]])
        if name in self.reading.types:
            lines = name_lines(self.lines[rows].tolist())
            self.notices.append(
                f"{where}, which is not a {kind}. Such cells are read as missing, on {lines}."
            )
            return True
        is_most = (~unread)[cells.codes].sum() >= rows.size or (~unread).sum() > stray.sum()
        is_alike = is_date if kind == "date" else is_number
        if is_most or all(is_alike(cells.levels[i]) for i in np.flatnonzero(stray)):
            is_misspelt = kind == "number" and is_number(cells.levels[cells.codes[rows[0]]])
            why = " with this column's decimal mark and unit" if is_misspelt else ""
            others = f" (one of {rows.size:,} such cells)" if rows.size > 1 else ""
            self.faults[name] = (
                f"{where}, which is not a {kind}{why}{others}. Correct it, or set the column's type in the "
                f'Data tab or with --type: "{name}={kind}" reads such cells as missing, '
                f'"{name}=category" reads all as labels.'
            )
        return False

    def _where(self, name: str, cells: Texts, level: int) -> str:
        line = self.lines[np.argmax(cells.codes == level)]
        return f"On line {line}, column {quote(name)} has {quote(cells.levels[level])}"

    def _labels(self, name: str, cells: Texts) -> pd.Categorical:
        levels = cells.levels
        gaps = [i for i, level in enumerate(levels) if level.lower() in MISSING_LABELS]
        kept = np.delete(np.arange(len(levels)), gaps)
        labels = np.array(levels, dtype=object)[kept]
        if len(kept) <= _MANY_LEVELS:
            order = np.argsort(labels)
            kept, labels = kept[order], labels[order]
        if name not in self.faults and name not in self.reading.types:
            self._question_measures(name, cells, kept[:_MANY_LEVELS].tolist())
        if name not in self.faults:
            self._remark_on(name, labels[:_MANY_LEVELS].tolist(), [levels[i] for i in gaps if levels[i]])
        codes = np.full(len(levels), -1, dtype=np.int32)
        codes[kept] = np.arange(len(kept))
        return categorical(codes[cells.codes], labels)

    def _remark_on(self, name: str, labels: Sequence[str], gaps: Sequence[str]) -> None:
        if gaps:
            self.notices.append(
                f"In column {quote(name)}, {' and '.join(map(quote, gaps[:3]))} is read as missing."
            )
        seen: dict[str, str] = {}
        for label in labels:
            twin = seen.setdefault(" ".join(label.casefold().split()), label)
            if twin != label:
                self.notices.append(
                    f"Column {quote(name)} has levels that differ only in case or spacing, such as "
                    f"{quote(twin)} and {quote(label)}. They are kept apart."
                )
                break

    def _question_measures(self, name: str, cells: Texts, kept: Sequence[int]) -> None:
        """Labels such as "5 mg" may be groups. With decimals, and nearly one to a row, they are not."""
        if not kept or not all(_MEASURE.fullmatch(cells.levels[i]) for i in kept):
            return
        fraction = next((i for i in kept if re.search(r"\d[.,]\d", cells.levels[i])), None)
        if fraction is not None and 2 * len(cells.levels) > len(cells.codes):
            self.faults[name] = (
                f"{self._where(name, cells, fraction)}, which is more than a number. Keep only the number in "
                f'each cell, or read all as labels in the Data tab or with --type "{name}=category".'
            )
        else:
            example = quote(cells.levels[kept[0]])
            self.notices.append(
                f"Column {quote(name)} is read as labels, since {example} is no plain number."
            )


def _main_unit(units: NDArray[np.str_]) -> str:
    """The sign that a column's numbers carry. A currency may be left off some; a percent sign may not."""
    signs, counts = np.unique(units[units != ""], return_counts=True)
    commonest = str(signs[counts.argmax()]) if signs.size else ""
    return "" if commonest == "%" and counts.max() < units.size else commonest


def _without_unused_levels(cells: Texts) -> Texts:
    used = np.zeros(len(cells.levels), dtype=bool)
    used[cells.codes] = True
    codes = (np.cumsum(used, dtype=np.int32) - 1)[cells.codes]
    return Texts(codes, list(compress(cells.levels, used.tolist())))


def _whole_if_possible(values: NDArray[Any]) -> NDArray[Any]:
    """Whole numbers as integers, so that a blank line does not turn the level 2 into 2.0."""
    if values.dtype != np.float64:
        return values
    for part in (values[:100], values):
        if not ((np.abs(part) < 2**53) & (part == np.rint(part))).all():
            return values
    return values.astype(np.int64)
