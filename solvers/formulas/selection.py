"""The one place where data leave the DataFrame. A typed function has none, and never loads pandas."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from numbers import Real
from typing import Any

import numpy as np
lazy import pandas as pd

from ..core.errors import InputError, near_miss
from ..numerics.arrays import Array, Index, dot
from .tokens import Columns, Span, quote, some_of

EXACT = 2.0**53  # Floats hold every whole number below this.
SQUARABLE = 1e150  # Sums of squares of larger numbers overflow, and squares of their reciprocals vanish.


@dataclass(frozen=True)
class _Column:
    values: Array  # NaN where missing. For text, each cell's position in `labels`.
    kind: str = "f"  # numpy's letter: "O" for text, "b" for true and false, "M" for dates.
    notice: str = ""  # How its numbers were read.
    labels: tuple[str, ...] = ()  # In their order as levels.
    declared: bool = False  # As a Categorical.
    fault: str | None = None  # Why the file's reader does not trust it.
    exact: _Column | None = None  # As text, if it holds whole numbers too long for a float, such as IDs.

    @cached_property
    def tame(self) -> bool:
        """No value is missing or infinite, and `check_scale` would pass. This one pass saves the others."""
        with np.errstate(all="ignore"):
            return bool(len(self.values) / SQUARABLE**2 < dot(self.values, self.values) < SQUARABLE**2)


class Selection:
    """The rows that have a value in all these columns, less those numbered (from 1) in `exclude`."""

    def __init__(self, frame: pd.DataFrame, columns: Iterable[str], exclude: Iterable[int] = ()) -> None:
        labels = frame.columns.tolist()
        self._known, self.table_columns = Columns(labels), tuple(map(str, labels))
        self.columns = tuple(dict.fromkeys(map(self._known.require, columns)))
        self._columns: dict[str, _Column] = {}
        for name in self.columns:
            if (count := self.table_columns.count(name)) > 1:
                raise InputError(f"{count} columns are named '{name}'. Rename all but one.")
            self._columns[name] = _read(frame[labels[self.table_columns.index(name)]], name)
        wanted = np.ones(size := len(frame), dtype=bool)
        if len(numbers := exclude if isinstance(exclude, np.ndarray) else np.array([*exclude], dtype=object)):
            if len(beyond := numbers[(numbers < 1) | (numbers > size)]):
                raise InputError(f"Row {beyond[0]} cannot be excluded: the rows are numbered 1 to {size:,}.")
            wanted[numbers.astype(np.intp) - 1] = False
        missing = {name: np.isnan(x.values) & wanted for name, x in self._columns.items() if not x.tame}
        gaps = ", ".join(f"{name} ({rows.sum():,})" for name, rows in missing.items() if rows.any())
        self.rows: Index = np.flatnonzero(wanted & ~np.any([*missing.values()], axis=0) if gaps else wanted)
        self.incomplete = int(np.count_nonzero(wanted)) - len(self.rows)
        self.dropped: int = self.incomplete + frame.attrs.get("summary_rows", 0)
        self._used = slice(None) if len(self.rows) == size else self.rows
        if not len(self.rows) and gaps:
            raise InputError(f"No rows are left, as values are missing in {gaps}. Use other columns.")
        if not len(self.rows):
            raise InputError("No rows are left: all are excluded." if size else "The table has no rows.")
        were = "row was" if self.incomplete == 1 else "rows were"
        self.notices = [f"{self.incomplete:,} {were} left out for missing values in {gaps}."] if gaps else []

    def on(self, frame: pd.DataFrame, columns: Iterable[str]) -> Selection:
        """Some of these columns in a table of new rows, with their text coded as it is here."""
        new = Selection(frame, columns := tuple(columns))
        for column in columns:
            name, fitted = new._known.require(column), self._find(column)
            if fitted.kind == "O":
                (labels, places), codes = new.levels(name), np.full(len(frame), np.nan)
                codes[new.rows] = np.array([self.code(column, label) for label in labels])[places]
                new._columns[name] = _Column(codes, "O", labels=fitted.labels)
                continue
            new.require_numbers(name)
            if (fitted.kind == "M") != (new.kind(name) == "M"):
                raise InputError(f"The column {name} holds dates in only one of the two tables.")
        return new

    def kind(self, column: str) -> str:
        """numpy's letter: "O" for text, "b" for true and false, "M" for dates, and otherwise "f"."""
        return self._find(column).kind

    def has_labels(self, column: str) -> bool:
        return self.kind(column) == "O" or self._find(column).exact is not None

    def is_text(self, name: str) -> bool:
        """Whether the column is a category. A column of numbers with stray text in it is refused."""
        if (data := self._find(name)).fault:
            raise InputError(data.fault)
        if data.kind == "O" and not data.declared:
            codes = self.coded(name).astype(np.intp)
            strays = np.isnan(_as_numbers(data.labels))[codes]
            if 0 < np.count_nonzero(strays) < len(codes) / 2:
                raise InputError(
                    f"The column {name} is mostly numbers, but row {self.rows[strays.argmax()] + 1} holds "
                    f"'{data.labels[codes[strays.argmax()]]}'. Correct or empty that cell, or write "
                    f"C({quote(name)}) to treat the column as categories."
                )
        return data.kind == "O"

    def require_numbers(self, name: str) -> None:
        if self.is_text(name):
            cell = self._find(name).labels[int(self.coded(name)[0])]
            raise InputError(
                f"The column {name} holds categories (row {self.rows[0] + 1} is '{cell}'), but numbers are "
                f'needed here. Use a numeric column, or a condition such as {quote(name)} == "{cell}".'
            )
        self._note(self._find(name).notice)

    def coded(self, name: str) -> Array:
        """Any column in the rows used, with positions for labels. It may be a view: do not write to it."""
        values = (data := self._find(name)).values[self._used]
        if not data.tame and (infinite := np.isinf(values)).any():
            row = self.rows[infinite.argmax()] + 1
            raise InputError(f"The column {name} is infinite in row {row}. Correct or empty that cell.")
        return values

    def scaled(self, name: str) -> Array:
        """The same, if its size is fit to compute with."""
        values = self.coded(name)
        if not (self._find(name).tame and isinstance(self._used, slice)):
            check_scale(f"The column {name}", values)
        return values

    def numbers(self, name: str) -> Array:
        """The same, if it holds numbers."""
        self.require_numbers(name)
        return self.scaled(name)

    def code(self, name: str, label: str, span: Span | None = None) -> float:
        """The number that `coded` gives where the column reads `label`."""
        if (data := self._find(name, as_labels=True)).kind == "O":
            return position(name, data.labels, label, span)
        if data.kind == "b" and label.upper() in ("TRUE", "FALSE"):
            return float(label.upper() == "TRUE")
        with suppress(ValueError):
            value = _days(np.array(label, "datetime64[us]")) if data.kind == "M" else float(label)
            if not np.isnan(value):
                return float(value)
        holds = 'dates, written as "2024-12-31"' if data.kind == "M" else "numbers"
        raise InputError(f"The column {name} holds {holds}, so it is never '{label}'.", span)

    def levels(self, name: str) -> tuple[tuple[str, ...], Index]:
        """The distinct values in the rows used, in order, and each row's place among them."""
        if (data := self._find(name, as_labels=True)).kind != "O":
            return number_levels(data.values[self._used], is_date=data.kind == "M")
        codes = self.coded(name).astype(np.intp)
        present = np.bincount(codes) > 0
        labels, spellings = tuple(data.labels[code] for code in np.flatnonzero(present)), dict[str, str]()
        for label in labels:
            if (other := spellings.setdefault(label.strip().casefold(), label)) != label:
                self._note(
                    f"The levels '{other}' and '{label}' of {name} differ only in case or spacing, "
                    "and count as different levels."
                )
                break
        return labels, (np.cumsum(present) - 1)[codes]

    def labels(self, name: str) -> np.typing.NDArray[np.object_]:
        """Each used row's value, as text."""
        labels, codes = self.levels(name)
        return np.array(labels, dtype=object)[codes]

    def _find(self, column: str, *, as_labels: bool = False) -> _Column:
        name = self._known.require(column)
        if as_labels:
            self._columns[name] = self._columns[name].exact or self._columns[name]
        return self._columns[name]

    def _note(self, notice: str) -> None:
        if notice and notice not in self.notices:
            self.notices.append(notice)


def as_pandas(table: Any) -> Any:
    """A table from polars or pyarrow, as a DataFrame. Anything else is returned as it is."""
    table = table.collect() if hasattr(type(table), "collect") else table  # A lazy frame.
    try:
        return table.to_pandas() if hasattr(type(table), "to_pandas") else table
    except ImportError as error:
        raise InputError(f"To use this kind of table, install {error.name or 'pyarrow'}.") from error


def position(name: str, levels: Sequence[str], label: str, span: Span | None = None) -> int:
    """Where a label stands among the levels of a category."""
    if label in levels:
        return levels.index(label)
    guess = near_miss(label, levels[:1_000])
    advice = f"Did you mean '{guess}'?" if guess else f"Its levels are {some_of(levels)}."
    raise InputError(f"{name} has no level '{label}'. {advice}", span)


def check_scale(name: str, values: Array) -> None:
    """Refuses numbers that cannot be squared, as nearly every model must."""
    size = max(values.max(), -values.min())
    if size > SQUARABLE or 0 < size < 1 / SQUARABLE:
        raise InputError(
            f"{name} is too {'large' if size > 1 else 'small'} to compute with: its largest size is "
            f"{size:.3g}. Rescale it, by changing its units or taking its logarithm."
        )


def number_levels(values: Array, *, is_date: bool = False) -> tuple[tuple[str, ...], Index]:
    codes, distinct = pd.factorize(values, sort=True)
    if is_date:
        moments = np.round(distinct * 86_400e3).astype("datetime64[ms]")
        return tuple(np.datetime_as_string(moments, unit="auto").tolist()), codes
    return tuple(map(_label, distinct.tolist())), codes


def fault_of(series: pd.Series[Any]) -> str | None:
    """Why the file's reader does not trust a column. It hangs the sentence on the first category."""
    categories: Sequence[object] = getattr(series.dtype, "categories", [])
    return getattr(categories[0], "fault", None) if len(categories) else None


def holds_numbers(series: pd.Series[Any]) -> bool:
    """Plain ones, rather than text or dates; or it should, and is refused when it is used."""
    plain = series.dtype.kind in "fiubc" or fault_of(series) is not None
    return plain or _read(series, str(series.name)).kind in "fb"


def _label(cell: object) -> str:
    whole = isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e16
    return f"{cell + 0.0:.0f}" if whole and isinstance(cell, float) else str(cell)


def _as_numbers(cells: Sequence[Any]) -> Array:
    """Each cell as a number, or NaN."""
    plain = [cell if isinstance(cell, Real) else str(cell) for cell in cells]
    return np.asarray(pd.to_numeric(pd.Series(plain, dtype=object), errors="coerce"), dtype=float)


def _days(moments: np.typing.NDArray[np.datetime64]) -> Array:
    return (moments - np.datetime64(0, "D")) / np.timedelta64(1, "D")


def _read(series: pd.Series[Any], name: str) -> _Column:
    if series.dtype == object:
        content = pd.api.types.infer_dtype(series)
        if content in ("date", "datetime"):
            series = pd.to_datetime(series, utc=True)
        else:
            series = series.astype("boolean") if content == "boolean" else series.infer_objects()
    match series.dtype.kind:
        case "f" | "i" | "u" | "b" as kind:
            plain = isinstance(series.dtype, np.dtype)
            values = series.to_numpy(float) if plain else series.to_numpy(float, na_value=np.nan)
            long = kind in "iu" and (np.abs(values) >= EXACT).any()
            exact = _read_cells(series.astype("category"), name) if long else None
            return _Column(values, "b" if kind == "b" else "f", exact=exact)
        case "c":
            raise InputError(f"The column {name} holds complex numbers. Use its real part or its modulus.")
        case "M":
            moments = pd.DatetimeIndex(pd.to_datetime(series, utc=True)).tz_convert(None).to_numpy()
            return _Column(_days(moments), "M", f"The dates in {name} count as days since 1970-01-01.")
        case "m":
            elapsed = pd.TimedeltaIndex(series).to_numpy()
            return _Column(elapsed / np.timedelta64(1, "D"), "f", f"{name} counts in days.")
    return _read_cells(series, name)


def _read_cells(series: pd.Series[Any], name: str) -> _Column:
    """A Categorical keeps its own order. Other labels are sorted, unless all turn out to be numbers."""
    declared = isinstance(series.dtype, pd.CategoricalDtype)
    try:
        codes, distinct = pd.factorize(series, sort=True)
    except TypeError, NotImplementedError:
        raise InputError(f"The column {name} holds lists or the like. Keep one value in each cell.") from None
    cells = [*distinct.tolist(), ""]  # A missing cell has the code -1, and so counts as blank.
    blank = np.array([isinstance(cell, str) and not cell.strip() for cell in cells])
    if not declared and (blank | ~np.isnan(values := _as_numbers(cells))).all():
        as_text = any(isinstance(cell, str) for cell in cells[:-1])
        return _Column(values[codes], "f", f"The text in {name} was read as numbers." * as_text)
    places: dict[str, int] = {}
    values = np.full(len(cells), np.nan)
    values[~blank] = [places.setdefault(_label(cell), len(places)) for cell in compress(cells, ~blank)]
    return _Column(values[codes], "O", "", tuple(places), declared, fault_of(series))
