"""The one place where data leave the DataFrame. A typed function has none, and never loads pandas."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, cast

import numpy as np
lazy import pandas as pd

from ..core.errors import InputError, near_miss
from ..numerics.arrays import Array, Index, Mask
from .tokens import Columns, Span, quote

FEW_CELLS = 1_000_000
EXACT = 2.0**53  # Floats hold every whole number below this.
SQUARABLE = 1e150  # Sums of squares of larger numbers overflow, and squares of their reciprocals vanish.


@dataclass(frozen=True)
class _Numbers:
    values: Array
    finite: bool  # known to be so throughout, which saves later passes
    kind: str = "f"  # numpy's letter for the original: "b" for true and false, "M" for dates
    notice: str = ""
    exact: _Text | None = None  # the labels of whole numbers too long for a float, such as 18-digit IDs

    def missing(self) -> Mask | None:
        return None if self.finite else np.isnan(self.values)


@dataclass(frozen=True)
class _Text:
    codes: Index  # into `labels`; -1 where missing
    labels: tuple[str, ...]  # in their order as levels
    declared: bool = False  # as a Categorical
    fault: str | None = None  # why the file's reader does not trust it

    def missing(self) -> Mask:
        return self.codes < 0


class Selection:
    """The rows of some columns that a model uses. Messages number the table's rows from 1."""

    def __init__(self, frame: pd.DataFrame, columns: Iterable[str], exclude: Iterable[int] = ()) -> None:
        labels = frame.columns.tolist()
        self._known, self.table_columns = Columns(labels), tuple(map(str, labels))
        self._columns: dict[str, _Numbers | _Text] = {}
        self.notices: list[str] = []
        counts, places = Counter(map(str, labels)), {str(label): place for place, label in enumerate(labels)}
        together = _all_numbers(frame)
        for name in dict.fromkeys(map(self._known.require, columns)):
            if counts[name] > 1:
                raise InputError(f"{counts[name]} columns are named '{name}'. Rename all but one.")
            place = places[name]
            self._columns[name] = together[place] if together else _read(frame[labels[place]], name)
        self.columns = tuple(self._columns)
        keep = np.ones(len(frame), dtype=bool)
        numbers = exclude if isinstance(exclude, np.ndarray) else np.array(list(exclude), dtype=object)
        if len(beyond := numbers[(numbers < 1) | (numbers > len(frame))]):
            raise InputError(
                f"Row {beyond[0]} cannot be excluded: the rows are numbered 1 to {len(frame):,}."
            )
        keep[numbers.astype(np.intp) - 1] = False
        wanted = keep.copy()
        gaps: list[str] = []
        for name, column in self._columns.items():
            if (missing := column.missing()) is not None and (count := np.count_nonzero(missing & wanted)):
                gaps.append(f"{name} ({count:,})")
                keep &= ~missing
        self.rows: Index = np.flatnonzero(keep)
        self.incomplete = int(np.count_nonzero(wanted)) - len(self.rows)
        self.dropped: int = self.incomplete + frame.attrs.get("summary_rows", 0)
        self._used = slice(None) if len(self.rows) == len(frame) else self.rows
        if not len(self.rows):
            if gaps:
                raise InputError(
                    f"No rows are left, as values are missing in {', '.join(gaps)}. Use other columns."
                )
            raise InputError(
                "No rows are left: all are excluded." if len(frame) else "The table has no rows."
            )
        if self.incomplete:
            were = "row was" if self.incomplete == 1 else "rows were"
            self._note(f"{self.incomplete:,} {were} left out for missing values in {', '.join(gaps)}.")

    def on(self, frame: pd.DataFrame, columns: Iterable[str]) -> Selection:
        """Some of these columns in a table of new rows, with their text coded as it is here."""
        new = Selection(frame, columns := tuple(columns))
        for column in columns:
            name, fitted = new._known.require(column), self._find(column)[1]
            if isinstance(fitted, _Numbers):
                new.require_numbers(name)
                if (fitted.kind == "M") != (new.kind(name) == "M"):
                    raise InputError(f"The column {name} holds dates in only one of the two tables.")
                continue
            labels, positions = new.levels(name)
            codes = np.full(len(frame), -1)
            codes[new.rows] = np.array([self.code(column, label) for label in labels])[positions]
            new._columns[name] = _Text(codes, fitted.labels)
        return new

    def kind(self, column: str) -> str:
        """numpy's letter: "O" for text, "b" for true and false, "M" for dates, and otherwise "f"."""
        data = self._find(column)[1]
        return "O" if isinstance(data, _Text) else data.kind

    def has_labels(self, column: str) -> bool:
        data = self._find(column)[1]
        return isinstance(data, _Text) or data.exact is not None

    def is_text(self, column: str) -> bool:
        """Whether the column is a category. A column of numbers with stray text in it is refused."""
        name, data = self._find(column)
        if isinstance(data, _Numbers):
            return False
        if data.fault:
            raise InputError(data.fault)
        if data.declared:
            return True
        codes = data.codes[self._used]
        strays = np.isnan(_as_numbers(data.labels))[codes]
        if 0 < np.count_nonzero(strays) < len(codes) / 2:
            first = strays.argmax()
            raise InputError(
                f"The column {name} is mostly numbers, but row {self.rows[first] + 1} holds "
                f"'{data.labels[codes[first]]}'. Correct or empty that cell, or write C({quote(name)}) "
                "to treat the column as categories."
            )
        return True

    def require_numbers(self, column: str) -> None:
        name, data = self._find(column)
        if isinstance(data, _Numbers):
            self._note(data.notice)
        elif self.is_text(name):
            cell = data.labels[data.codes[self.rows[0]]]
            raise InputError(
                f"The column {name} holds categories (row {self.rows[0] + 1} is '{cell}'), but numbers are "
                f'needed here. Use a numeric column, or a condition such as {quote(name)} == "{cell}".'
            )

    def numbers(self, column: str) -> Array:
        """The column's values in the rows used. This may be a view of the frame: do not write to it."""
        self.require_numbers(column)
        check_scale(f"The column {column}", values := self.coded(column))
        return values

    def coded(self, column: str) -> Array:
        """Any column as numbers: each label becomes its position among all those in the table."""
        name, data = self._find(column)
        if isinstance(data, _Text):
            return data.codes[self._used].astype(float)
        values = data.values[self._used]
        if not data.finite and (infinite := np.isinf(values)).any():
            row = self.rows[infinite.argmax()] + 1
            raise InputError(f"The column {name} is infinite in row {row}. Correct or empty that cell.")
        return values

    def code(self, column: str, label: str, span: Span | None = None) -> float:
        """The number that `coded` gives where the column reads `label`."""
        name, data = self._find(column, as_labels=True)
        if isinstance(data, _Text):
            return position(name, data.labels, label, span)
        if data.kind == "b" and label.upper() in ("TRUE", "FALSE"):
            return float(label.upper() == "TRUE")
        try:
            value = _days(np.array(label, "datetime64[us]")) if data.kind == "M" else float(label)
        except ValueError:
            value = np.nan
        if np.isnan(value):
            holds = 'dates, written as "2024-12-31"' if data.kind == "M" else "numbers"
            raise InputError(f"The column {name} holds {holds}, so it is never '{label}'.", span)
        return float(value)

    def levels(self, column: str) -> tuple[tuple[str, ...], Index]:
        """The distinct values in the rows used, in order, and each row's place among them."""
        name, data = self._find(column, as_labels=True)
        if isinstance(data, _Numbers):
            return number_levels(data.values[self._used], is_date=data.kind == "M")
        codes = data.codes[self._used]
        present = np.bincount(codes) > 0
        labels = tuple(data.labels[code] for code in np.flatnonzero(present))
        spellings: dict[str, str] = {}
        for label in labels:
            if (other := spellings.setdefault(label.strip().casefold(), label)) != label:
                self._note(
                    f"The levels '{other}' and '{label}' of {name} differ only in case or spacing, "
                    "and count as different levels."
                )
                break
        return labels, (np.cumsum(present) - 1)[codes]

    def labels(self, column: str) -> np.typing.NDArray[np.object_]:
        """Each used row's value, as text."""
        names, codes = self.levels(column)
        return np.array(names, dtype=object)[codes]

    def _find(self, column: str, *, as_labels: bool = False) -> tuple[str, _Numbers | _Text]:
        name = self._known.require(column)
        if as_labels and isinstance(data := self._columns[name], _Numbers) and data.exact:
            self._columns[name] = data.exact
        return name, self._columns[name]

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


def select(frame: pd.DataFrame, columns: Iterable[str], exclude: Iterable[int] = ()) -> Selection:
    """Leaves out rows that lack a value in any of `columns`, and those numbered (from 1) in `exclude`."""
    return Selection(frame, columns, exclude)


def position(name: str, levels: Sequence[str], label: str, span: Span | None = None) -> int:
    """Where a label stands among the levels of a category."""
    if label in levels:
        return levels.index(label)
    guess = near_miss(label, levels[:1_000])
    shown = ", ".join(levels[:12]) + ", ..." * (len(levels) > 12)
    advice = f"Did you mean '{guess}'?" if guess else f"Its levels are {shown}."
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


def is_numeric(series: pd.Series[Any]) -> bool:
    """Whether a column holds plain numbers, rather than text or dates."""
    if series.dtype.kind in "fiubc":
        return True
    data = _read(series, str(series.name))
    return isinstance(data, _Numbers) and data.kind != "M"


def _label(cell: object) -> str:
    whole = isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e16
    return f"{cell + 0.0:.0f}" if whole and isinstance(cell, float) else str(cell)


def _as_numbers(cells: Sequence[Any]) -> Array:
    """Each cell as a number, or NaN."""
    plain = [cell if isinstance(cell, Real) else str(cell) for cell in cells]
    return np.asarray(pd.to_numeric(pd.Series(plain, dtype=object), errors="coerce"), dtype=float)


def _numbers(values: Array, notice: str = "", kind: str = "f") -> _Numbers:
    with np.errstate(all="ignore"):
        return _Numbers(values, bool(np.isfinite(values.sum())), kind, notice)


def _days(moments: np.typing.NDArray[np.datetime64]) -> Array:
    return (moments - np.datetime64(0, "D")) / np.timedelta64(1, "D")


def _all_numbers(frame: pd.DataFrame) -> list[_Numbers]:
    """A small table of plain numbers in one go: on short columns, fetching each costs more than the fit."""
    plain = (isinstance(dtype, np.dtype) and dtype.kind in "fiu" for dtype in frame.dtypes.values)
    if frame.size > FEW_CELLS or not all(plain):
        return []
    columns = np.ascontiguousarray(frame.to_numpy(float).T)
    if np.abs(columns).max(initial=0) < EXACT:  # And none is missing.
        return [_Numbers(column, True) for column in columns]
    return []


def _read(series: pd.Series[Any], name: str) -> _Numbers | _Text:
    if series.dtype == object:
        content = pd.api.types.infer_dtype(series)
        if content in ("date", "datetime"):
            series = pd.to_datetime(series, utc=True)
        else:
            series = series.astype("boolean") if content == "boolean" else series.infer_objects()
    kind = series.dtype.kind
    if kind in "fiub":
        plain = isinstance(series.dtype, np.dtype)
        values = series.to_numpy(float) if plain else series.to_numpy(float, na_value=np.nan)
        numbers = _numbers(values, kind="b" if kind == "b" else "f")
        if kind in "iu" and (np.abs(values) >= EXACT).any():
            return replace(numbers, exact=cast(_Text, _read_cells(series.astype("category"), name)))
        return numbers
    if kind == "c":
        raise InputError(f"The column {name} holds complex numbers. Use its real part or its modulus.")
    if kind == "M":
        moments = pd.DatetimeIndex(pd.to_datetime(series, utc=True)).tz_convert(None).to_numpy()
        return _numbers(_days(moments), f"The dates in {name} count as days since 1970-01-01.", "M")
    if kind == "m":
        elapsed = pd.TimedeltaIndex(series).to_numpy()
        return _numbers(elapsed / np.timedelta64(1, "D"), f"{name} counts in days.")
    return _read_cells(series, name)


def _read_cells(series: pd.Series[Any], name: str) -> _Numbers | _Text:
    """A Categorical keeps its own order. Other labels are sorted, unless all turn out to be numbers."""
    declared = isinstance(series.dtype, pd.CategoricalDtype)
    try:
        codes, distinct = pd.factorize(series, sort=True)
    except TypeError, NotImplementedError:
        raise InputError(f"The column {name} holds lists or the like. Keep one value in each cell.") from None
    cells = distinct.tolist()
    # These tables have one more entry, at -1, for the missing cells.
    blank = np.array([isinstance(cell, str) and not cell.strip() for cell in cells] + [True])
    if not declared:
        values = np.append(_as_numbers(cells), np.nan)
        if (blank | ~np.isnan(values)).all():
            as_text = any(isinstance(cell, str) for cell in cells)
            return _numbers(values[codes], f"The text in {name} was read as numbers." if as_text else "")
    places: dict[str, int] = {}
    recoded = [
        -1 if gap else places.setdefault(_label(x), len(places)) for x, gap in zip(cells, blank, strict=False)
    ]
    return _Text(np.array([*recoded, -1], np.intp)[codes], tuple(places), declared, fault_of(series))
