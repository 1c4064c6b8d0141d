"""Charts that any regression can share: outcomes averaged in bins, and the effect of each predictor."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from ...core.charts import Band, Chart, Layer, Line, Points, shown_rows
from ...core.errors import InputError
from ...numerics.arrays import Array, Index
from ...problem.forecast import Forecast, Outputs

MOST_BINS, ROWS_IN_BIN = 10, 8
MOST_EFFECTS, MOST_LEVELS = 12, 30
GRID = 60


def bins_of(x: Array) -> Index:
    """Up to ten groups of about equal size, numbered from 0. Equal values stay together."""
    count = int(np.clip(len(x) // ROWS_IN_BIN, 2, MOST_BINS))
    edges = np.quantile(x, np.arange(1, count) / count)
    return np.unique(x if len(np.unique(x)) <= count else np.searchsorted(edges, x), return_inverse=True)[1]


def binned(x: Array, y: Array, weights: Array) -> Points:
    """The mean of y in each bin of x, with its standard error."""
    bins = bins_of(x)
    total = np.bincount(bins, weights)
    middles, means = (np.bincount(bins, weights * values) / total for values in (x, y))
    errors = np.sqrt(np.bincount(bins, weights * (y - means[bins]) ** 2)) / total
    return Points(middles, means, "mean of like rows ± SE", "part", errors=errors)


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
    typical = {}
    for name, values in coded.items():
        _, first, counts = np.unique(values, return_index=True, return_counts=True)
        place = first[counts.argmax()] if name in forecast.categories else values.argsort()[len(values) // 2]
        typical[name] = forecast.table(shown[[place]])[name].iloc[0]
    for name in forecast.columns[:MOST_EFFECTS]:
        if name in forecast.categories or len(np.unique(coded[name])) == 2:
            levels, codes = selection.levels(name)
            first = np.unique(codes, return_index=True)[1][:MOST_LEVELS]
            x, levels, rows = np.arange(len(first), dtype=float), levels[:MOST_LEVELS], forecast.table(first)
        else:
            x, levels = np.linspace(coded[name].min(), coded[name].max(), GRID), ()
            rows = forecast.table(np.zeros(GRID, np.intp), {name: x})
        for other in set(typical) - {name}:
            rows[other] = typical[other]
        with suppress(InputError):  # A term may be undefined between the values that the column has.
            kept, outputs = forecast.on(rows)
            if len(kept) == len(x):
                yield Effect(name, x, levels, outputs)
