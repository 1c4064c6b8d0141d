"""A regression's forecast, and the new rows along which any model's curves are drawn."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
lazy import pandas as pd

from ...core.charts import Band, Chart, Layer, Line, Points, shown_rows
from ...core.errors import InputError
from ...core.phrases import figure, listed
from ...numerics.arrays import Array, Index
from ...problem.forecast import Forecast, Outputs
from .charts import curve_grid
lazy from ...formulas import Design, Selection

if TYPE_CHECKING:  # A lazy import would be loaded by the class that names it in a field.
    from pandas import DataFrame

FEW_VALUES = 8  # A second column of numbers with no more values than this gets a curve for each.
MOST_CURVES = 100
MOST_EFFECTS, MOST_LEVELS = 12, 30
GRID = 60  # Points along an effect.


def design_forecast(design: Design, observed: Array, mean: Outputs = lambda eta: eta) -> Forecast:
    """For points that begin with the design's coefficients."""

    def on(frame: DataFrame) -> tuple[Index, Outputs]:
        new = design.on(frame)
        offset = 0.0 if new.offset is None else new.offset
        return new.selection.rows, lambda points: points[:, : len(new.names)] @ new.matrix.T + offset

    assert design.response is not None
    columns, keys = tuple(design.layout.columns), [x.key.tree for x in design.layout.categories.values()]
    declared = [key.name for key in keys if key.kind == "column"]
    categories = categories_among(columns, design.selection, declared)
    return Forecast(design.response.name, observed, design.selection, columns, categories, on, mean)


def categories_among(columns: Iterable[str], selection: Selection, declared: list[str]) -> tuple[str, ...]:
    return tuple(name for name in columns if name in declared or selection.kind(name) in "Ob")


class Group(NamedTuple):
    label: str
    positions: Index  # Among the rows fitted.
    grid: Array
    span: slice  # Of the grid, among the new rows.


@dataclass(frozen=True)
class Sweep:
    """New rows that run along one column, once for each group."""

    column: str
    log_x: bool
    x: Array  # In the rows fitted.
    groups: list[Group]
    rows: DataFrame
    held: tuple[str, ...]  # Columns that vary within a group, and are held at its median.

    def charts(self, forecast: Forecast, heights: Array, residuals: Array) -> tuple[Chart, ...]:
        """`heights` are for the new rows, and `residuals` for the `shown_rows` of those fitted."""
        shown = shown_rows(len(self.x))
        above, below = list[Layer](), list[Layer]()
        for label, positions, grid, span in self.groups:
            member = np.isin(shown, positions)
            x, rows = self.x[shown[member]], forecast.selection.rows[shown[member]]
            errors = None if forecast.errors is None else forecast.errors[shown[member]]
            y = forecast.observed[shown[member]]
            line = np.where(np.isfinite(heights[span]), heights[span], np.nan)
            above.append(Points(x, y, label or "data", rows=rows, errors=errors, group=label))
            above.append(Line(grid, line, label or "fit", group=label))
            below.append(Points(x, residuals[member], rows=rows, group=label))
        below.append(Line(np.array([self.x.min(), self.x.max()]), np.zeros(2), role="guide"))
        return (
            Chart(self.column, forecast.response, tuple(above), log_x=self.log_x),
            Chart(self.column, "residual", tuple(below), log_x=self.log_x, minor=True),
        )


def sweep(forecast: Forecast, column: str | None = None, log_x: bool | None = None) -> Sweep | None:
    """By default along the column with the most values. None without one, or with too many groups."""
    numbers = {name: forecast.selection.coded(name) for name in forecast.numbers}
    counts = {name: len(np.unique(values[shown_rows(len(values))])) for name, values in numbers.items()}
    if column and column not in numbers:
        others = listed(numbers) or "another model"
        raise InputError(f"The model has no curve along {column}. Choose {others}.")
    if not numbers:
        return None
    column = column or max(counts, key=counts.__getitem__)
    x = numbers.pop(column)
    few = [name for name in numbers if 1 < counts[name] <= min(FEW_VALUES, len(x) / 3)]
    labels, codes = [""], np.zeros(len(x), np.intp)
    for name in (*forecast.categories, *few):
        levels, own = forecast.selection.levels(name)
        if name in few:
            levels = tuple(f"{name} = {figure(value)}" for value in np.unique(numbers[name]))
        pairs, codes = np.unique(codes * len(levels) + own, return_inverse=True)
        if len(pairs) > MOST_CURVES:
            return None
        if len(pairs) > len(labels):  # Else this column tells no groups apart.
            both = (divmod(pair, len(levels)) for pair in pairs)
            labels = [f"{labels[a]}, {levels[b]}".removeprefix(", ") for a, b in both]
    log_x = curve_grid(x[shown_rows(len(x))], log_x)[1]
    groups: list[Group] = []
    for code, label in enumerate(labels):
        positions, first = np.flatnonzero(codes == code), groups[-1].span.stop if groups else 0
        grid = curve_grid(x[positions], log_x)[0]
        groups.append(Group(label, positions, grid, slice(first, first + len(grid))))
    sizes = [len(group.grid) for group in groups]
    changed = {
        name: np.repeat([np.median(values[group.positions]) for group in groups], sizes)
        for name, values in numbers.items()
    }
    changed[column] = np.concatenate([group.grid for group in groups])
    rows = forecast.table(np.repeat([group.positions[0] for group in groups], sizes), changed)
    held = (name for name, values in numbers.items() if any(np.ptp(values[g.positions]) for g in groups))
    return Sweep(column, log_x, x, groups, rows, tuple(held))


class Effect(NamedTuple):
    """The model along one column, with other numbers at their medians and categories at their commonest."""

    column: str
    x: Array
    levels: tuple[str, ...]  # Empty for a column of numbers.
    outputs: Outputs

    def chart(self, forecast: Forecast, point: Array, root: Array | None, quantile: float) -> Chart:
        """`root.T @ root` is the covariance, and the band reaches `quantile` standard errors each way."""
        eta = self.outputs(point[None])[0]
        mean, layers = forecast.mean(eta), list[Layer]()
        if root is not None:
            reach = quantile * np.hypot.reduce(self.outputs(point + root) - eta, axis=0)
            low, high = np.sort([forecast.mean(eta - reach), forecast.mean(eta + reach)], axis=0)
            if self.levels:
                bars = np.column_stack([low, high, low * np.nan]).ravel()
                layers.append(Line(np.repeat(self.x, 3), bars, "95% confidence"))
            else:
                layers.append(Band(self.x, low, high, "95% confidence"))
        layers.append((Points if self.levels else Line)(self.x, mean, "fit", "fit"))
        if self.levels:
            layers.append(Line(self.x[[0, -1]] + (-0.5, 0.5), np.full(2, mean[0]), role="guide"))
        title = "With the other columns at typical values" * (len(forecast.columns) > 1)
        label, page = f"fitted {forecast.response}", f"Effect of {self.column}"
        return Chart(self.column, label, tuple(layers), title, self.levels, page=page)


def effects(forecast: Forecast) -> Iterator[Effect]:
    """They take some milliseconds each, so keep them."""
    selection, shown = forecast.selection, shown_rows(len(forecast.observed))
    coded = {name: selection.coded(name)[shown] for name in forecast.columns}
    places = [_typical(values, name in forecast.categories) for name, values in coded.items()]
    typical = dict(zip(coded, np.diagonal(forecast.table(shown[places]).astype(object)), strict=True))
    for name in forecast.columns[:MOST_EFFECTS]:
        if name in forecast.categories or len(np.unique(coded[name])) == 2:
            levels, codes = selection.levels(name)
            cells = forecast.table(np.unique(codes, return_index=True)[1][:MOST_LEVELS])[name]
            x, levels = np.arange(len(cells), dtype=float), levels[:MOST_LEVELS]
        else:
            x, levels = np.linspace(coded[name].min(), coded[name].max(), GRID), ()
            cells = forecast.cells(name, x)
        with suppress(InputError):  # A term may be undefined between the values that the column has.
            kept, outputs = forecast.on(pd.DataFrame(typical | {name: cells}))
            if len(kept) == len(x):
                yield Effect(name, x, levels, outputs)


def _typical(values: Array, category: bool) -> np.intp:
    """The position of the commonest level, or of the median."""
    _, first, counts = np.unique(values, return_index=True, return_counts=True)
    return np.intp(first[counts.argmax()] if category else values.argsort()[len(values) // 2])
