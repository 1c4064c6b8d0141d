"""Decide whether a column holds numbers, dates or labels, and say so when it cannot be trusted."""

import datetime
import re
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import batched, compress
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..errors import FileError, name_lines, quote
from ..table import Progress, labels
from . import cells as spelling
from .cells import MISSING_LABELS, is_date, is_missing, is_number, to_elapsed, to_number
from .step3_blocks import Layout
from .step4_plan import Plan
from .step5_rows import Rows, Texts, parse_iso

_SLICE = 20_000  # Cells converted between two chances to cancel.
_POSIX_CENTURY = 1969
_MANY_LEVELS = 20_000  # More can only be identifiers, and sorting them would freeze the window.
_SURELY_A_TIME = re.compile(r"h ?\d|:0|:.*[:.,]|^0|^1\d:")
_NO_VALUE_CODE = re.compile(r"-99\.(?:0|9+)|-?9{3,7}\.[09]+|-([678])\1{3,}\.0|-32768\.0|9\.91?e\+37")
_FAR = 10  # Such a code lies this many times the other values' interquartile range from their median.


def convert_columns(
    rows: Rows, layout: Layout, plan: Plan, progress: Progress
) -> tuple[pd.DataFrame, str | None]:
    """The table, and the order of day and month if any column needed one."""
    columns, date_order = {}, None
    for i, (name, cells) in enumerate(zip(plan.ways, rows.columns, strict=True)):
        if not len(rows.lines) or not (layout.names[i] or _is_wanted(i, name, cells, layout, plan.notices)):
            continue
        if isinstance(cells, Texts):
            column = _TextColumn(name, cells, rows.lines, plan, partial(progress, i / len(plan.ways)))
            values, date_order = column.read(), column.date_order or date_order
        else:
            values = cells
        columns[name] = _numbers(name, values, rows.lines, plan) if values.dtype.kind in "if" else values
    if not columns:
        raise FileError("There are no rows of data. Check that the file was saved in full.")
    return pd.DataFrame(columns, copy=False), date_order


def _is_wanted(i: int, name: str, cells: NDArray[Any] | Texts, layout: Layout, notices: list[str]) -> bool:
    """An unnamed column is not if it is empty, or only numbers the rows as R and pandas do."""
    is_filled = bool(cells.codes.any() if isinstance(cells, Texts) else pd.notna(cells).any())
    if not is_filled or not layout.block.header.line:
        return is_filled
    if i == 0 and not isinstance(cells, Texts) and cells.dtype.kind != "M":
        is_from_r = all(re.match(r'"\d+"', row.text) for row in layout.block.sample)
        if (cells[0] in (0, 1) and (np.diff(cells) == 1).all()) or (is_from_r and pd.Index(cells).is_unique):
            notices.append("Skipped the first column, which has no name and only numbers the rows.")
            return False
    notices.append(f"Column {i + 1} has no name in the header, so it is called {name}.")
    return True


def _numbers(name: str, values: NDArray[Any], lines: NDArray[Any], plan: Plan) -> Any:
    """Without the user's codes for no value. One such as -9999, far from the rest, is asked about."""
    if missing := [to_number(code, ".") for code in plan.source.reading.missing]:
        values = np.where(np.isin(values, missing), np.nan, values)
    if name not in plan.types and (code := _stand_in_among(values)) is not None:
        places, distinct = pd.factorize(values)
        fault = (
            f"On line {lines[np.argmax(values == code)]}, column {quote(name)} has {code:.15g}, which "
            f"looks like a code for no value. Say so in the Data tab or with --missing={code:.15g}, "
            f'or keep it as a number with --type "{name}=number".'
        )
        return labels(places, [repr(value).removesuffix(".0") for value in distinct.tolist()], fault)
    # Whole numbers become integers, so that a blank line does not turn the level 2 into 2.0.
    is_whole = all(
        ((np.abs(part) < 2**53) & (part == np.rint(part))).all() for part in (values[:100], values)
    )
    return values.astype(np.int64, copy=False) if is_whole else values


def _stand_in_among(values: NDArray[Any]) -> float | None:
    """A customary code for no value that lies far from the rest, or is the only negative number."""
    ends = float(np.fmin.reduce(values)), float(np.fmax.reduce(values))
    for code in (end for end in ends if _NO_VALUE_CODE.fullmatch(repr(end))):
        if (rest := values[np.isfinite(values) & (values != code)]).size > 2:
            low, median, high = np.percentile(np.unique(rest), [25, 50, 75])
            if code < 0 <= rest.min() or abs(code - median) > _FAR * (high - low):
                return code
    return None


class _Fault(Exception):
    """A level that keeps its column from being trusted, and the rest of the sentence that says why."""


class _TextColumn:
    """Each distinct cell, or level, is converted once. `tick` is a chance to cancel."""

    def __init__(
        self, name: str, cells: Texts, lines: NDArray[Any], plan: Plan, tick: Callable[[], Any]
    ) -> None:
        self.name, self.lines, self.plan, self.tick = name, lines, plan, tick
        self.kind, self.reading, self.tell = plan.types.get(name), plan.source.reading, plan.notices.append
        self.date_order: str | None = None
        gaps = [cells.levels.index(code) for code in self.reading.missing if code in cells.levels]
        codes = np.where(np.isin(cells.codes, gaps), 0, cells.codes) if gaps else cells.codes
        used = np.bincount(codes, minlength=len(cells.levels)) > 0  # Skipped rows have left levels behind.
        self.codes, self.levels = (used.cumsum() - 1)[codes], list(compress(cells.levels, used.tolist()))

    def read(self) -> Any:
        try:
            values = self._values()
            return self._labels() if values is None else values[self.codes]
        except _Fault as fault:
            level, reason = fault.args
            return self._labels(f"{self._where(level)}, {reason}")

    def _where(self, level: int) -> str:
        line = self.lines[np.argmax(self.codes == level)]
        return f"On line {line}, column {quote(self.name)} has {quote(self.levels[level])}"

    def _each(self, convert: Callable[[str], Any], gather: Callable[[Any], Any] = np.array) -> NDArray[Any]:
        pieces = []
        for some in batched(self.levels, _SLICE, strict=False):
            self.tick()
            pieces.append(gather(list(map(convert, some))))
        return np.concatenate(pieces)

    def _values(self) -> NDArray[Any] | None:
        """The number or date for each level, unless they are labels."""
        sample = [cell for cell in self.levels[:: 1 + len(self.levels) // 500] if not is_missing(cell)]
        if self.kind == "category" or (self.kind is None and self._holds_codes()):
            return None
        is_dated = self.kind == "date" or (self.kind is None and any(map(is_date, sample)))
        if is_dated and (dates := self._dates()) is not None:
            return dates
        times = [cell for cell in sample if not np.isnan(to_elapsed(cell))]
        # 1:10 may be a dilution and 24h a group, but 1:05, 10:15, 1:10:20 and 1h30m are times.
        if 2 * len(times) > len(sample) and (self.kind or any(map(_SURELY_A_TIME.search, times))):
            return self._elapsed(times)
        is_empty = MISSING_LABELS.issuperset(self.levels)
        return self._numbers() if self.kind or is_empty or any(map(is_number, sample)) else None

    def _holds_codes(self) -> bool:
        """Whether numbers would lose the cells' spelling. Groups such as 01 need no question."""
        name, code = self.name, self.plan.codes[self.name]
        if code is None or code not in self.levels:
            return False
        if not code.isdigit() or 2 * len(self.levels) > len(self.codes):
            advice = f'Set its type in the Data tab, or with --type "{name}=category" or "{name}=number".'
            raise _Fault(self.levels.index(code), f"which could be a code or a number. {advice}")
        self.tell(f"Column {quote(name)} is read as labels, to keep {code}; see --type.")
        return True

    def _is_all(self, kind: str, unread: NDArray[np.bool_]) -> bool:
        """Whether the column is of this kind. If it is but for a few cells, that is a fault."""
        stray = unread.copy()
        stray[unread] = [not is_missing(cell) for cell in compress(self.levels, unread.tolist())]
        if not (rows := np.flatnonzero(stray[self.codes])).size:
            return True
        first = self.codes[rows[0]]
        if self.kind:
            lines = name_lines(self.lines[rows].tolist())
            self.tell(
                f"{self._where(first)}, which is not a {kind}. Such cells count as missing, on {lines}."
            )
            return True
        is_most = (~unread)[self.codes].sum() >= rows.size or (~unread).sum() > stray.sum()
        if not is_most and not all(
            map(is_date if kind == "date" else is_number, compress(self.levels, stray))
        ):
            return False
        why = " with this column's decimal mark and unit" * (
            kind == "number" and is_number(self.levels[first])
        )
        others = f" (one of {rows.size:,} such cells)" if rows.size > 1 else ""
        raise _Fault(
            first,
            f"which is not a {kind}{why}{others}. Correct it, or set the column's type in the Data tab "
            f'or with --type: "{self.name}={kind}" reads such cells as missing, '
            f'"{self.name}=category" reads all as labels.',
        )

    def _elapsed(self, times: Sequence[str]) -> NDArray[Any] | None:
        values = self._each(to_elapsed)
        if has_hours := any(cell.count(":") == 2 for cell in times):
            # 59:30 before 1:00:00 is minutes and seconds, if that keeps the times in order.
            short = self._each(lambda cell: cell.count(":") == 1)
            values[short] /= 60
            if (np.diff(values[self.codes]) < 0).any():
                values[short] = np.nan
        if not self._is_all("number", np.isnan(values)):
            return None
        unit = "hours" if has_hours or "h" in times[-1] else "the unit of its first part, hours or minutes"
        self.tell(f"Column {quote(self.name)} is read in {unit}: {times[-1]} is {to_elapsed(times[-1]):.6g}.")
        return values

    def _numbers(self) -> NDArray[Any] | None:
        # A column that can only be read one way overrules the rest of the file.
        own = self.reading.decimal or spelling.find_decimal(self.levels[:: 1 + len(self.levels) // 5000])
        values = self._each(lambda cell: to_number(cell, own or self.plan.decimal or "."))
        units = self._each(spelling.unit_of)
        unit = _main_unit(units[~np.isnan(values)])
        values[(units != unit) & (units != "")] = np.nan
        if not self._is_all("number", np.isnan(values)):
            return None
        if unit == "%":
            self.tell(f"Column {quote(self.name)} is in percent, so 50% is read as 0.5.")
        if not own:
            self._question_marks(values)
        return values

    def _question_marks(self, values: NDArray[Any]) -> None:
        """No cell of this column tells decimals from thousands. Other columns may have."""
        decimal = self.plan.decimal
        marks = re.compile("[,.]" if decimal or self.plan.doubts_points else ",")
        for level, cell in enumerate(self.levels):
            if (
                not marks.search(cell)
                or np.isnan(values[level])
                or to_number(cell, ",") == to_number(cell, ".")
            ):
                continue
            if decimal is None:
                raise _Fault(
                    level,
                    f"whose {'comma' if ',' in cell else 'point'} could mark decimals or thousands. "
                    "Give the decimal mark in the Data tab, or with --decimal comma or --decimal point.",
                )
            if decimal not in cell:
                meaning = f"{cell} is read as {values[level]:.15g}"
                self.tell(f"In column {quote(self.name)}, {meaning}; see --decimal.")
            return

    def _dates(self) -> NDArray[Any] | None:
        possible = next(filter(None, map(spelling.date_orders, self.levels)), [])
        orders = [self.reading.date_order] if self.reading.date_order else possible or ["dmy"]
        spell = partial(spelling.to_iso, century_from=self.reading.century_from or _POSIX_CENTURY)
        parse = partial(parse_iso, errors="coerce")
        readings = {order: self._each(partial(spell, order=order), parse) for order in orders}
        fewest = min(np.isnat(dates).sum() for dates in readings.values())
        best = [order for order, dates in readings.items() if np.isnat(dates).sum() == fewest]
        values = readings[best[0]]
        if not self._is_all("date", np.isnat(values)):
            return None
        for rival in best[1:]:
            if (differing := np.flatnonzero((readings[rival] != values) & ~np.isnat(values))).size:
                raise _Fault(
                    differing[0],
                    "a date whose day, month and year could be in more than one order. "
                    f"Give it in the Data tab, or with --date-order {' or '.join(best)}.",
                )
        self.date_order = best[0] if possible else None
        for level in np.flatnonzero(values >= np.datetime64(str(datetime.date.today().year + 1))).tolist():
            if self.reading.century_from is None and spelling.has_short_year(self.levels[level]):
                raise _Fault(
                    level,
                    "whose year could be in either century. Give the earliest year that two digits can mean, "
                    "in the Data tab or as in --century-from 1930.",
                )
        return values

    def _labels(self, fault: str | None = None) -> pd.Categorical:
        missing = {""} if self.kind else MISSING_LABELS  # A declared label stays, even "NA".
        is_kept = ~np.fromiter(map(missing.__contains__, self.levels), bool)
        kept, places = list(compress(self.levels, is_kept.tolist())), np.flatnonzero(is_kept)
        if len(kept) <= _MANY_LEVELS:
            order = self._order(kept)
            kept, places = [kept[i] for i in order], places[order]
            if not fault:
                self._remark_on(kept, filter(None, compress(self.levels, ~is_kept)))
        codes = np.full(len(self.levels), -1, dtype=np.int32)
        codes[places] = np.arange(len(kept))
        return labels(codes[self.codes], kept, fault)

    def _order(self, levels: Sequence[str]) -> list[int]:
        """As the file declares, or else by value, or else by the alphabet."""
        ranks: dict[str, float] = {x: i for i, x in enumerate(self.plan.source.orders.get(self.name, ()))}
        if not ranks and all(map(is_number, levels)):
            ranks = {level: to_number(level, self.plan.decimal or ".") for level in levels}
        return sorted(range(len(levels)), key=lambda i: (ranks.get(levels[i], 0), levels[i]))

    def _remark_on(self, levels: Sequence[str], gaps: Iterable[str]) -> None:
        column, as_labels = quote(self.name), f'--type "{self.name}=category"'
        if levels and not self.kind and all(re.match(r"[-+]?\d", label) for label in levels):
            # Labels such as "5 mg" may be groups, but hardly with decimals or seconds, and one to a row.
            fraction = next((label for label in levels if re.search(r"\d[.,]\d|:\d\d:", label)), None)
            if fraction and 2 * len(self.levels) > len(self.codes):
                raise _Fault(
                    self.levels.index(fraction),
                    "which is more than a number or a date. Keep one in each cell, "
                    f"or read all as labels in the Data tab or with {as_labels}.",
                )
            self.tell(f"Column {column} is read as labels, since {quote(levels[0])} is no plain number.")
        if shown := " and ".join([*map(quote, gaps)][:3]):
            self.tell(f"In column {column}, {shown} is read as missing; {as_labels} keeps it as a label.")
        seen: dict[str, str] = {}
        for label in levels:
            if (twin := seen.setdefault(" ".join(label.casefold().split()), label)) != label:
                self.tell(
                    f"Column {column} has levels that differ only in case or spacing, such as "
                    f"{quote(twin)} and {quote(label)}. They are kept apart."
                )
                return


def _main_unit(units: NDArray[np.str_]) -> str:
    """The sign that a column's numbers carry. A currency may be left off some; a percent sign may not."""
    signs, counts = np.unique(units[units != ""], return_counts=True)
    commonest = str(signs[counts.argmax()]) if signs.size else ""
    return "" if commonest == "%" and counts.max() < units.size else commonest
