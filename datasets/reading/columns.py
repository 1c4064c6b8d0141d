"""Decide whether a column holds numbers, dates or labels, and say so when it cannot be trusted."""

import datetime
import difflib
import re
from collections.abc import Callable, Sequence
from itertools import compress
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..errors import FileError, name_lines, quote
from ..overrides import Reading
from ..table import Progress, labels
from .blocks import Layout
from .cells import (
    ISO_DATE,
    MISSING_LABELS,
    date_orders,
    find_decimal,
    has_short_year,
    is_date,
    is_missing,
    is_number,
    to_elapsed,
    to_iso,
    to_number,
    unit_of,
)
from .codes import code_among, stand_in_among
from .rows import Plan, Rows, Texts, parse_iso
from .source import Source

_SLICE = 20_000  # Cells converted between two chances to cancel.
_POSIX_CENTURY = 1969
_MANY_LEVELS = 20_000  # More can only be identifiers, and sorting them would freeze the window.
_SURELY_A_TIME = re.compile(r"h ?\d|:0|:.*[:.,]|^0|^1\d:")


class ColumnReader:
    """Names and converts the columns of one table, and collects what the user should know about them."""

    def __init__(self, layout: Layout, reading: Reading, source: Source) -> None:
        self.layout, self.reading, self.source = layout, reading, source
        self.notices: list[str] = []
        self.faults: dict[str, str] = {}
        self.date_order: str | None = None
        self.tick: Callable[[], object] = lambda: None  # A chance to cancel.
        self.names = self._unique_names()
        self.types = {_column(name, self.names): kind for name, kind in reading.types.items()}
        rows = layout.block.sample
        self.samples = [
            [row.cells[i] for row in rows if i < len(row.cells) and not is_missing(row.cells[i])]
            for i in range(len(self.names))
        ]
        # A workbook's true numbers have points, whatever the custom of whoever typed the rest.
        found = find_decimal(cell for i in layout.block.shape.values[:50] for cell in self.samples[i][:30])
        self.decimal = reading.decimal or (None if source.doubts_points else found)  # None if unsettled.
        # Among semicolons, 1.250 is as likely to be 1250.
        self.doubts_points = self.decimal is None and (layout.separator == ";" or source.doubts_points)

    def _unique_names(self) -> list[str]:
        names: dict[str, None] = {}
        taken = set(self.layout.names)
        for position, given in enumerate(self.layout.names, 1):
            name = normalize("NFC", given.strip("\u200b")) or f"V{position}"
            if name in names or (not given and name in taken):
                name += f"_{position}"
                while name in taken or name in names:
                    name += "_"
                if given:
                    self.notices.append(
                        f"Column {position} repeats the name {quote(given)}, so it is called {quote(name)}."
                    )
            names[name] = None
        return list(names)

    def plan(self) -> Plan:
        """The columns whose spelling matters, as far as the sample of rows shows."""
        plan: dict[int, Any] = {}
        values = set(self.layout.block.shape.values)
        for i, cells in enumerate(self.samples):
            kind = self.types.get(self.names[i])
            if cells and kind in (None, "date") and all(map(ISO_DATE.fullmatch, cells)):
                plan[i] = "date"
            elif (
                kind in ("category", "date")
                or (cells and (i not in values or not is_number(cells[0])))
                or (self.doubts_points and any("." in cell for cell in cells))
                or code_among(self.names[i], cells)
            ):
                plan[i] = "category" if 2 * len(set(cells)) <= len(cells) else "object"
        return plan

    def frame(self, rows: Rows, progress: Progress) -> pd.DataFrame:
        columns: dict[str, Any] = {}
        self.lines, self.tick = rows.lines, lambda: progress(len(columns) / len(self.names))
        for i, (name, cells) in enumerate(zip(self.names, rows.columns, strict=True)):
            if len(rows.lines) and (self.layout.names[i] or self._is_wanted(i, cells)):
                columns[name] = self._convert(name, cells)
        if not columns:
            raise FileError("There are no rows of data. Check that the file was saved in full.")
        return pd.DataFrame(columns, copy=False)

    def _is_wanted(self, i: int, cells: NDArray[Any] | Texts) -> bool:
        """An unnamed column is not if it is empty, or only numbers the rows as R and pandas do."""
        if not (cells.codes.any() if isinstance(cells, Texts) else (cells == cells).any()):
            return False
        if not self.layout.block.header.line:
            return True
        if i == 0 and not isinstance(cells, Texts) and cells.dtype.kind != "M":
            is_from_r = all(re.match(r'"\d+"', row.text) for row in self.layout.block.sample)
            is_count = cells[0] in (0, 1) and (np.diff(cells) == 1).all()
            if is_count or (is_from_r and pd.Index(cells).is_unique):
                self.notices.append("Skipped the first column, which has no name and only numbers the rows.")
                return False
        self.notices.append(f"Column {i + 1} has no name in the header, so it is called {self.names[i]}.")
        return True

    def _convert(self, name: str, cells: NDArray[Any] | Texts) -> NDArray[Any] | pd.Categorical:
        if isinstance(cells, Texts):
            cells = _without_unused_levels(cells, self.reading.missing)
            values = self._values(name, cells)
            if values is None or name in self.faults:
                return self._labels(name, cells)
            cells = values[cells.codes]
        return cells if cells.dtype.kind == "M" else self._without_codes(name, cells)

    def _values(self, name: str, cells: Texts) -> NDArray[Any] | None:
        """The number or date for each level, unless they are labels."""
        kind = self.types.get(name)
        sample = [cell for cell in cells.levels[:: 1 + len(cells.levels) // 500] if not is_missing(cell)]
        if kind == "category" or (kind is None and self._holds_codes(name, cells)):
            return None
        if kind == "date" or (kind is None and any(map(is_date, sample))):
            values = self._dates(name, cells)
            if values is not None or name in self.faults:
                return values
        times = [cell for cell in sample if not np.isnan(to_elapsed(cell))]
        # 1:10 may be a dilution and 24h a group, but 1:05, 10:15, 1:10:20 and 1h30m are times.
        if 2 * len(times) > len(sample) and (kind or any(map(_SURELY_A_TIME.search, times))):
            return self._elapsed(name, cells, times)
        is_empty = all(cell in MISSING_LABELS for cell in cells.levels)
        return self._numbers(name, cells) if kind or is_empty or any(map(is_number, sample)) else None

    def _each(self, convert: Callable[[Sequence[str]], Any], levels: Sequence[str]) -> NDArray[Any]:
        pieces = []
        for start in range(0, len(levels), _SLICE):
            self.tick()
            pieces.append(np.asarray(convert(levels[start : start + _SLICE])))
        return np.concatenate(pieces)

    def _holds_codes(self, name: str, cells: Texts) -> bool:
        """Whether numbers would lose the cells' spelling. Groups such as 01 need no question."""
        if code_among(name, self.samples[self.names.index(name)]) is None:
            return False
        filled = [cells.levels[code] for code in cells.codes[:_SLICE].tolist()]
        if (code := code_among(name, [cell for cell in filled if not is_missing(cell)])) is None:
            return False
        if code.isdigit() and 2 * len(cells.levels) <= len(cells.codes):
            self.notices.append(f"Column {quote(name)} is read as labels, to keep {code}; see --type.")
        else:
            self.faults[name] = (
                f"{self._where(name, cells, cells.levels.index(code))}, which could be a code or a "
                f'number. Set its type in the Data tab, or with --type "{name}=category" or "{name}=number".'
            )
        return True

    def _without_codes(self, name: str, values: NDArray[Any]) -> NDArray[Any] | pd.Categorical:
        """Without the user's codes for no value. One such as -9999, far from the rest, is asked about."""
        if self.reading.missing:
            codes = [to_number(code, ".") for code in self.reading.missing]
            values = np.where(np.isin(values, codes), np.nan, values)
        if name in self.types or (code := stand_in_among(values)) is None:
            return _whole_if_possible(values)
        places, distinct = pd.factorize(values)
        fault = (
            f"On line {self.lines[np.argmax(values == code)]}, column {quote(name)} has {code:.15g}, which "
            f"looks like a code for no value. Say so in the Data tab or with --missing={code:.15g}, "
            f'or keep it as a number with --type "{name}=number".'
        )
        return labels(places, [repr(value).removesuffix(".0") for value in distinct.tolist()], fault)

    def _elapsed(self, name: str, cells: Texts, times: Sequence[str]) -> NDArray[Any] | None:
        values = self._each(lambda some: [to_elapsed(cell) for cell in some], cells.levels)
        colons = np.array([cell.count(":") for cell in cells.levels])
        if has_hours := any(cell.count(":") == 2 for cell in times):
            # 59:30 before 1:00:00 is minutes and seconds, if that keeps the times in order.
            values[colons == 1] /= 60
            if (np.diff(values[cells.codes]) < 0).any():
                values[colons == 1] = np.nan
        if not self._accept(name, cells, np.isnan(values), "number"):
            return None
        unit = "hours" if has_hours or "h" in times[-1] else "the unit of its first part, hours or minutes"
        self.notices.append(
            f"Column {quote(name)} is read in {unit}: {times[-1]} is {to_elapsed(times[-1]):.6g}."
        )
        return values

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
            self.notices.append(f"Column {quote(name)} is in percent, so 50% is read as 0.5.")
        if not (self.reading.decimal or own):
            self._question_marks(name, cells, values)
        return values

    def _question_marks(self, name: str, cells: Texts, values: NDArray[Any]) -> None:
        """No cell of this column tells decimals from thousands. Other columns may have."""
        marked = (
            i
            for i, cell in enumerate(cells.levels)
            if ("," in cell or ("." in cell and (self.decimal or self.doubts_points)))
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
        possible = next(filter(None, map(date_orders, cells.levels)), [])
        orders = [self.reading.date_order] if self.reading.date_order else possible or ["dmy"]
        readings = {order: self._dates_in(order, cells) for order in orders}
        order, *others = sorted(orders, key=lambda order: np.isnat(readings[order]).sum())
        values = readings[order]
        if not self._accept(name, cells, np.isnat(values), "date"):
            return None
        rivals = [other for other in others if np.isnat(readings[other]).sum() == np.isnat(values).sum()]
        for other in rivals:
            if (differing := np.flatnonzero((readings[other] != values) & ~np.isnat(values))).size:
                self.faults[name] = (
                    f"{self._where(name, cells, differing[0])}, a date whose day, month and year "
                    "could be in more than one order. Give it in the Data tab, or with "
                    f"--date-order {' or '.join([order, *rivals])}."
                )
                return None
        future = np.flatnonzero(values >= np.datetime64(str(datetime.date.today().year + 1))).tolist()
        doubtful = next((i for i in future if has_short_year(cells.levels[i])), None)
        if doubtful is not None and self.reading.century_from is None:
            self.faults[name] = (
                f"{self._where(name, cells, doubtful)}, whose year could be in either century. Give the "
                "earliest year that two digits can mean, in the Data tab or as in --century-from 1930."
            )
        if possible:
            self.date_order = order
        return values

    def _dates_in(self, order: str, cells: Texts) -> NDArray[Any]:
        century = self.reading.century_from or _POSIX_CENTURY
        spell = np.frompyfunc(lambda cell: to_iso(cell, order, century), 1, 1)
        return self._each(lambda some: parse_iso(spell(np.array(some, object)), "coerce"), cells.levels)

    def _accept(self, name: str, cells: Texts, unread: NDArray[np.bool_], kind: str) -> bool:
        """Whether the column is of this kind. If it is but for a few cells, that is a fault."""
        stray = unread.copy()
        stray[unread] = [not is_missing(cells.levels[i]) for i in np.flatnonzero(unread).tolist()]
        if not stray.any():
            return True
        rows = np.flatnonzero(stray[cells.codes])
        where = self._where(name, cells, cells.codes[rows[0]])
        if name in self.types:
            lines = name_lines(self.lines[rows].tolist())
            self.notices.append(f"{where}, which is not a {kind}. Such cells count as missing, on {lines}.")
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
        missing = {""} if name in self.types else MISSING_LABELS  # A declared label stays, even "NA".
        is_gap = np.fromiter(map(missing.__contains__, levels), bool)
        kept = np.flatnonzero(~is_gap)
        if len(kept) <= _MANY_LEVELS:
            kept = self._in_order(name, levels, kept.tolist())
            if name not in self.faults and name not in self.types:
                self._question_measures(name, cells, kept.tolist())
            if name not in self.faults:
                self._remark_on(name, [levels[i] for i in kept], list(filter(None, compress(levels, is_gap))))
        codes = np.full(len(levels), -1, dtype=np.int32)
        codes[kept] = np.arange(len(kept))
        return labels(codes[cells.codes], np.array(levels, dtype=object)[kept], self.faults.get(name))

    def _in_order(self, name: str, levels: Sequence[str], kept: list[int]) -> NDArray[np.intp]:
        """As the file declares, or else by value, or else by the alphabet."""
        places: dict[str, float] = {level: i for i, level in enumerate(self.source.orders.get(name, ()))}
        if not places and all(is_number(levels[i]) for i in kept):
            places = {levels[i]: to_number(levels[i], self.decimal or ".") for i in kept}
        return np.array(sorted(kept, key=lambda i: (places.get(levels[i], 0), levels[i])), np.intp)

    def _remark_on(self, name: str, levels: Sequence[str], gaps: Sequence[str]) -> None:
        if gaps:
            self.notices.append(
                f"In column {quote(name)}, {' and '.join(map(quote, gaps[:3]))} is read as missing; "
                f'--type "{name}=category" keeps it as a label.'
            )
        seen: dict[str, str] = {}
        for label in levels:
            twin = seen.setdefault(" ".join(label.casefold().split()), label)
            if twin != label:
                self.notices.append(
                    f"Column {quote(name)} has levels that differ only in case or spacing, such as "
                    f"{quote(twin)} and {quote(label)}. They are kept apart."
                )
                break

    def _question_measures(self, name: str, cells: Texts, kept: Sequence[int]) -> None:
        """Labels such as "5 mg" may be groups, but hardly with decimals or seconds, and one to a row."""
        if not kept or not all(re.match(r"[-+]?\d", cells.levels[i]) for i in kept):
            return
        fraction = next((i for i in kept if re.search(r"\d[.,]\d|:\d\d:", cells.levels[i])), None)
        if fraction is not None and 2 * len(cells.levels) > len(cells.codes):
            self.faults[name] = (
                f"{self._where(name, cells, fraction)}, which is more than a number or a date. Keep one in "
                f'each cell, or read all as labels in the Data tab or with --type "{name}=category".'
            )
        else:
            label = quote(cells.levels[kept[0]])
            self.notices.append(f"Column {quote(name)} is read as labels, since {label} is no plain number.")


def _main_unit(units: NDArray[np.str_]) -> str:
    """The sign that a column's numbers carry. A currency may be left off some; a percent sign may not."""
    signs, counts = np.unique(units[units != ""], return_counts=True)
    commonest = str(signs[counts.argmax()]) if signs.size else ""
    return "" if commonest == "%" and counts.max() < units.size else commonest


def _column(wanted: str, names: Sequence[str]) -> str:
    """The column that a --type flag means."""
    if wanted in names:
        return wanted
    matches = [name for name in names if name.casefold() == wanted.casefold()]
    if len(matches) != 1:
        nearest = difflib.get_close_matches(wanted, names, 1, 0)[0]
        raise FileError(
            f"There is no column {quote(wanted)} to give a type to. The nearest name is {quote(nearest)}."
        )
    return matches[0]


def _without_unused_levels(cells: Texts, missing: Sequence[str]) -> Texts:
    """The user's codes for no value become level 0, the empty cell."""
    codes = cells.codes
    for code in missing:
        if code in cells.levels:
            codes = np.where(codes == cells.levels.index(code), 0, codes)
    used = np.zeros(len(cells.levels), dtype=bool)
    used[codes] = True
    return Texts((np.cumsum(used, dtype=np.int32) - 1)[codes], list(compress(cells.levels, used.tolist())))


def _whole_if_possible(values: NDArray[Any]) -> NDArray[Any]:
    """Whole numbers as integers, so that a blank line does not turn the level 2 into 2.0."""
    if values.dtype != np.float64:
        return values
    for part in (values[:100], values):
        if not ((np.abs(part) < 2**53) & (part == np.rint(part))).all():
            return values
    return values.astype(np.int64)
