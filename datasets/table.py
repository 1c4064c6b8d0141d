"""A table, with the record of how it was read."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from .reading import DETECT, Reading

if TYPE_CHECKING:
    import pandas as pd

Progress = Callable[[float], object]
"""Called with the fraction done. It may raise, to cancel."""


@dataclass(frozen=True)
class ColumnSummary:
    """`kind` is number, category or date. A column with a `fault` is kept as text and cannot be fitted."""

    kind: str
    missing: int
    fault: str | None = None


@dataclass(frozen=True, eq=False)
class Table:
    """The data, what the user asked for (`reading`) and how they really were read (`detected`)."""

    frame: pd.DataFrame
    name: str
    path: Path | None = None
    reading: Reading = DETECT
    detected: Reading = DETECT
    sheets: tuple[str, ...] = ()
    notices: tuple[str, ...] = field(init=False)
    summary: dict[str, ColumnSummary] = field(init=False)

    def __post_init__(self) -> None:
        faults = self.frame.attrs.get("faults", {})
        # pandas copies attrs deeply into every column it hands out, which is slow on a wide table.
        bare = self.frame.copy(deep=False)
        bare.attrs = {}
        summary = {
            str(name): ColumnSummary(kind_of(column), int(column.array.isna().sum()), faults.get(name))
            for name, column in bare.items()
        }
        object.__setattr__(self, "summary", summary)
        object.__setattr__(self, "notices", tuple(self.frame.attrs.get("notices", ())))


def kind_of(column: pd.Series) -> str:
    return {"i": "number", "u": "number", "f": "number", "M": "date"}.get(column.dtype.kind, "category")
