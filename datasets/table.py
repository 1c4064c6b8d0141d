"""A table, with the record of how it was read."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

lazy import pandas as pd
lazy from numpy.typing import NDArray

from .overrides import DETECT, Reading

if TYPE_CHECKING:  # A lazy import would be loaded by the class that names it in a field.
    from pandas import DataFrame

Progress = Callable[[float], object]
"""Called with the fraction done. It may raise, to cancel."""


def unwatched(fraction: float) -> None:
    pass


@dataclass(frozen=True)
class ColumnSummary:
    """`kind` is number, category or date. A column with a `fault` is kept as text and cannot be fitted."""

    kind: str
    missing: int
    fault: str | None = None


@dataclass(frozen=True, eq=False)
class Table:
    """The data, what the user asked for (`reading`) and how they really were read (`detected`)."""

    frame: DataFrame
    name: str
    path: Path | None = None
    reading: Reading = DETECT
    detected: Reading = DETECT
    sheets: tuple[str, ...] = ()
    summary: dict[str, ColumnSummary] = field(init=False)

    def __post_init__(self) -> None:
        # pandas copies attrs deeply into every column it hands out, which is slow on a wide table.
        bare = self.frame.copy(deep=False)
        bare.attrs = {}
        summary = {
            str(name): ColumnSummary(kind_of(column), int(column.array.isna().sum()), _fault_of(column))
            for name, column in bare.items()
        }
        object.__setattr__(self, "summary", summary)

    @property
    def notices(self) -> tuple[str, ...]:
        return tuple(self.frame.attrs.get("notices", ()))

    @property
    def faults(self) -> dict[str, str]:
        """Why each untrusted column cannot be fitted."""
        return {name: column.fault for name, column in self.summary.items() if column.fault}


class Untrusted(str):
    """The first level of a column that could not be read with confidence, and why not.

    The reason is part of the column's type, so it follows the column through renaming and selection, and
    goes when the column is converted.
    """

    fault: str


def labels(codes: NDArray[Any], levels: list[str] | NDArray[Any], fault: str | None = None) -> pd.Categorical:
    """The column whose row i holds `levels[codes[i]]`, or nothing where the code is -1."""
    if fault and len(levels):
        first = Untrusted(levels[0])
        first.fault = fault
        return pd.Categorical.from_codes(codes, pd.Index([first, *levels[1:]], dtype=object))
    return pd.Categorical.from_codes(codes, pd.Index(levels, dtype="str"))


def _fault_of(column: pd.Series) -> str | None:
    levels = getattr(column.dtype, "categories", [])
    return levels[0].fault if len(levels) and isinstance(levels[0], Untrusted) else None


def kind_of(column: pd.Series) -> str:
    return {"i": "number", "u": "number", "f": "number", "M": "date"}.get(column.dtype.kind, "category")
