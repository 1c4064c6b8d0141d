"""The one place where data leave the DataFrame. A typed function has none, and never loads pandas."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core.errors import InputError
from ..numerics.arrays import Array, Index, Mask
from .tokens import Columns, quote

if TYPE_CHECKING:
    import pandas as pd

FEW_CELLS = 1_000_000


@dataclass(frozen=True)
class _Numbers:
    values: Array
    finite: bool  # known to be so throughout, which saves later passes
    is_date: bool = False
    notice: str = ""

    def missing(self) -> Mask | None:
        return None if self.finite else np.isnan(self.values)


@dataclass(frozen=True)
class _Text:
    codes: Index  # into `cells`; -1 where missing
    cells: list[Any]

    def missing(self) -> Mask:
        return self.codes < 0


class Selection:
    """The rows of some columns that a model uses. Messages number the table's rows from 1."""

    def __init__(self, frame: pd.DataFrame, columns: Iterable[str], exclude: Iterable[int] = ()) -> None:
        self._faults: dict[str, str] = frame.attrs.get("faults", {})
        labels = frame.columns.tolist()
        self._known = Columns(labels)
        self._columns: dict[str, _Numbers | _Text] = {}
        self.notices: list[str] = []
        counts, places = Counter(map(str, labels)), {str(label): place for place, label in enumerate(labels)}
        together = _all_numbers(frame)
        for name in dict.fromkeys(map(self._known.require, columns)):
            if counts[name] > 1:
                raise InputError(f"{counts[name]} columns are named '{name}'. Rename all but one.")
            place = places[name]
            self._columns[name] = together[place] if together else _read(frame[labels[place]], name)
            if name in self._faults and not isinstance(self._columns[name], _Text):
                raise InputError(self._faults[name])
        keep = np.ones(len(frame), dtype=bool)
        for number in exclude:
            if not 1 <= number <= len(frame):
                raise InputError(
                    f"Row {number} cannot be excluded: the rows are numbered 1 to {len(frame):,}."
                )
            keep[number - 1] = False
        wanted = keep.copy()
        gaps: list[str] = []
        for name, column in self._columns.items():
            if (missing := column.missing()) is not None and (count := np.count_nonzero(missing & wanted)):
                gaps.append(f"{name} ({count:,})")
                keep &= ~missing
        self.rows: Index = np.flatnonzero(keep)
        self.dropped = int(np.count_nonzero(wanted)) - len(self.rows)
        self._used = slice(None) if len(self.rows) == len(frame) else self.rows
        if not len(self.rows):
            if gaps:
                raise InputError(
                    f"No rows are left, as values are missing in {', '.join(gaps)}. Use other columns."
                )
            raise InputError(
                "No rows are left: all are excluded." if len(frame) else "The table has no rows."
            )
        if self.dropped:
            were = "row was" if self.dropped == 1 else "rows were"
            self._note(f"{self.dropped:,} {were} left out for missing values in {', '.join(gaps)}.")

    def is_text(self, column: str) -> bool:
        """Whether the column is a category. A column of numbers with stray text in it is refused."""
        name = self._known.require(column)
        data = self._columns[name]
        if isinstance(data, _Numbers):
            return False
        if name in self._faults:
            raise InputError(self._faults[name])
        codes = data.codes[self._used]
        strays = np.isnan(_as_numbers(data.cells))[codes]
        if 0 < np.count_nonzero(strays) < len(codes) / 2:
            first = strays.argmax()
            raise InputError(
                f"The column {name} is mostly numbers, but row {self.rows[first] + 1} holds "
                f"'{data.cells[codes[first]]}'. Correct or empty that cell, or write C({quote(name)}) "
                "to treat the column as categories."
            )
        return True

    def numbers(self, column: str) -> Array:
        """The column's values in the rows used. This may be a view of the frame: do not write to it."""
        name = self._known.require(column)
        data = self._columns[name]
        if isinstance(data, _Text):
            self.is_text(name)
            cell = data.cells[data.codes[self.rows[0]]]
            raise InputError(
                f"The column {name} holds categories (row {self.rows[0] + 1} is '{cell}'), "
                "but numbers are needed here. Use a numeric column."
            )
        values = data.values[self._used]
        if not data.finite and (infinite := np.isinf(values)).any():
            row = self.rows[infinite.argmax()] + 1
            raise InputError(f"The column {name} is infinite in row {row}. Correct or empty that cell.")
        self._note(data.notice)
        return values

    def levels(self, column: str) -> tuple[tuple[str, ...], Index]:
        """The distinct values in the rows used, as Python sorts them, and each row's place among them."""
        name = self._known.require(column)
        data = self._columns[name]
        if isinstance(data, _Numbers):
            return number_levels(data.values[self._used], is_date=data.is_date)
        codes = data.codes[self._used]
        present = [data.cells[code] for code in np.flatnonzero(np.bincount(codes))]
        try:
            present.sort()
        except TypeError:
            present.sort(key=str)
        places = {label: place for place, label in enumerate(dict.fromkeys(map(_label, present)))}
        spellings: dict[str, str] = {}
        for label in places:
            if (other := spellings.setdefault(label.strip().casefold(), label)) != label:
                self._note(
                    f"The levels '{other}' and '{label}' of {name} differ only in case or spacing, "
                    "and count as different levels."
                )
                break
        return tuple(places), np.array([places.get(_label(cell), -1) for cell in data.cells], np.intp)[codes]

    def labels(self, column: str) -> np.typing.NDArray[np.object_]:
        """Each used row's value, as text."""
        names, codes = self.levels(column)
        return np.array(names, dtype=object)[codes]

    def _note(self, notice: str) -> None:
        if notice and notice not in self.notices:
            self.notices.append(notice)


def select(frame: pd.DataFrame, columns: Iterable[str], exclude: Iterable[int] = ()) -> Selection:
    """Leaves out rows that lack a value in any of `columns`, and those numbered (from 1) in `exclude`."""
    return Selection(frame, columns, exclude)


def number_levels(values: Array, *, is_date: bool = False) -> tuple[tuple[str, ...], Index]:
    import pandas as pd

    codes, distinct = pd.factorize(values, sort=True)
    if is_date:
        moments = np.round(distinct * 86_400e3).astype("datetime64[ms]")
        return tuple(np.datetime_as_string(moments, unit="auto").tolist()), codes
    return tuple(map(_label, distinct.tolist())), codes


def is_numeric(series: pd.Series[Any]) -> bool:
    """Whether a column holds plain numbers, rather than text or dates."""
    if series.dtype.kind in "fiubc":
        return True
    data = _read(series, str(series.name))
    return isinstance(data, _Numbers) and not data.is_date


def _label(cell: object) -> str:
    whole = isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e16
    return f"{cell + 0.0:.0f}" if whole and isinstance(cell, float) else str(cell)


def _as_numbers(cells: list[Any]) -> Array:
    """Each cell as a number, or NaN."""
    import pandas as pd

    plain = [cell if isinstance(cell, Real) else str(cell) for cell in cells]
    return np.asarray(pd.to_numeric(pd.Series(plain, dtype=object), errors="coerce"), dtype=float)


def _numbers(values: Array, notice: str = "", *, is_date: bool = False) -> _Numbers:
    with np.errstate(all="ignore"):
        return _Numbers(values, bool(np.isfinite(values.sum())), is_date, notice)


def _all_numbers(frame: pd.DataFrame) -> list[_Numbers]:
    """A small table of plain numbers in one go: on short columns, fetching each costs more than the fit."""
    plain = (isinstance(dtype, np.dtype) and dtype.kind in "fiub" for dtype in frame.dtypes.values)
    if frame.size > FEW_CELLS or not all(plain):
        return []
    columns = np.ascontiguousarray(frame.to_numpy(float).T)
    return list(map(_Numbers, columns, np.isfinite(columns).all(axis=1).tolist()))


def _read(series: pd.Series[Any], name: str) -> _Numbers | _Text:
    import pandas as pd

    if series.dtype == object:
        if pd.api.types.infer_dtype(series) in ("date", "datetime"):
            series = pd.to_datetime(series, utc=True)
        else:
            series = series.infer_objects()
    kind = series.dtype.kind
    if kind in "fiub":
        plain = isinstance(series.dtype, np.dtype)
        return _numbers(series.to_numpy(float) if plain else series.to_numpy(float, na_value=np.nan))
    if kind == "c":
        raise InputError(f"The column {name} holds complex numbers. Use its real part or its modulus.")
    if kind in "Mm":
        elapsed = (
            series.dt.tz_localize(None).to_numpy() - np.datetime64(0, "D")
            if kind == "M"
            else series.to_numpy()
        )
        notice = (
            f"The dates in {name} count as days since 1970-01-01."
            if kind == "M"
            else f"{name} counts in days."
        )
        return _numbers(elapsed / np.timedelta64(1, "D"), notice, is_date=kind == "M")
    try:
        codes, distinct = pd.factorize(series)
    except TypeError:
        raise InputError(f"The column {name} holds lists or the like. Keep one value in each cell.") from None
    cells = distinct.tolist()
    blank = np.array([isinstance(cell, str) and not cell.strip() for cell in cells] + [True])
    codes = np.where(blank[codes], -1, codes)
    if not isinstance(series.dtype, pd.CategoricalDtype):
        values = np.append(_as_numbers(cells), np.nan)
        if (blank | ~np.isnan(values)).all():
            as_text = any(isinstance(cell, str) for cell in cells)
            return _numbers(values[codes], f"The text in {name} was read as numbers." if as_text else "")
    return _Text(codes, cells)
