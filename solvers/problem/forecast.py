"""What a model that predicts a response says of rows it has not seen."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

lazy import pandas as pd

from ..numerics.arrays import Array, Index
lazy from ..formulas import Selection

if TYPE_CHECKING:  # A lazy import would be loaded by the class that names it in a field.
    from pandas import DataFrame

Outputs = Callable[[Array], Array]  # From points to (batch, rows).


@dataclass(frozen=True)
class Forecast:
    response: str
    observed: Array  # In the rows fitted.
    selection: Selection
    columns: tuple[str, ...]  # What the response is predicted from,
    categories: tuple[str, ...]  # and those of them that only tell groups apart.
    on: Callable[[DataFrame], tuple[Index, Outputs]]  # The new rows that lack no value, and their outputs.
    mean: Outputs = lambda outputs: outputs  # Intervals are made for the outputs, then passed through this.
    errors: Array | None = None  # The known standard deviation of each observation.
    parts: Callable[[DataFrame, Array], list[Array]] = lambda rows, point: []  # The terms of a sum of peaks.
    complete: bool = True  # The columns affect the response only through its mean.
    meaning: str = ""  # A sentence on what is predicted, unless that is simply the response's mean.
    levels: Mapping[str, Forecast] = frozendict()  # For a category, the forecast of each one's chance.

    @property
    def numbers(self) -> list[str]:
        """The columns along which a curve can run."""
        return [name for name in self.columns if name not in self.categories]

    def cells(self, name: str, numbers: Array) -> Any:
        """Numbers as that column holds them: dates count in days."""
        return pd.to_datetime(numbers, unit="D") if self.selection.kind(name) == "M" else numbers

    def table(self, positions: Index | slice = slice(None), changed: Mapping[str, Array] = {}) -> DataFrame:
        """Those of the rows fitted, as new rows, with other numbers in the `changed` columns."""

        def column(name: str) -> Any:
            if self.selection.has_labels(name) and name in self.categories:
                return self.selection.labels(name)[positions]
            return self.cells(
                name, changed[name] if name in changed else self.selection.coded(name)[positions]
            )

        index = range(len(self.selection.rows[positions]))
        return pd.DataFrame({name: column(name) for name in self.columns}, index)
