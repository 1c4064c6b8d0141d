"""Pieces of the Fit tab: data and curve, or observed against fitted; residuals; bins and histograms."""

import numpy as np

from ...core.charts import Bars, Chart, Line, Points
from ...numerics.arrays import Array, Index

MOST_BINS, ROWS_IN_BIN = 10, 8


def curve_grid(x: Array, log_x: bool | None = None) -> tuple[Array, bool]:
    """Where to draw a curve through x, and whether x spreads over decades as doses do."""
    positive = np.unique(x[x > 0])
    decades = len(positive) > 3 and x.min() >= 0 and positive[-1] > 50 * positive[0]
    if log_x is None:
        log_x = bool(decades and np.median(positive) < 0.1 * positive[-1])
    if log_x and len(positive):
        return np.concatenate([x[x == 0][:1], np.geomspace(positive[0], positive[-1], 300)]), True
    return np.linspace(x.min(), x.max(), 600), False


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


def histogram(x: Array, weights: Array) -> Bars:
    """As a density. Each bar spans whole steps of x, or rounded values would fill the bars unevenly."""
    x, weights = x[weights > 0], weights[weights > 0]
    gaps, bars = np.diff(np.unique(x)), np.clip(2 * max(len(x), weights.sum()) ** (1 / 3) + 8, 10, 80)
    step = float(np.median(gaps)) if len(gaps) else 1.0
    width, left = step * max(1, np.ceil(np.ptp(x) / bars / step)), x.min() - step / 2
    heights = np.bincount(((x - left) / width).astype(np.intp), weights) / (weights.sum() * width)
    return Bars(left + width * (np.arange(len(heights)) + 0.5), heights, width, "data")


def regression_charts(
    response: str,
    observed: Array,
    fitted: Array,
    rows: Index,
    curve: tuple[str, Array, Array, Array, bool] | None = None,
) -> tuple[Chart, ...]:
    """`curve` is the one predictor's name and values, then a grid, the curve on it, and `log_x`."""
    if curve is None:
        x_label, x, log_x = f"fitted {response}", fitted, False
        span = np.array([observed.min(), observed.max()])
        line = Line(span, span, "observed = fitted")
    else:
        x_label, x, grid, heights, log_x = curve
        span = grid[[0, -1]]
        line = Line(grid, np.where(np.isfinite(heights), heights, np.nan), "fit")
    zero = Line(span, np.zeros(2), role="guide")
    return (
        Chart(x_label, response, (Points(x, observed, "data", rows=rows), line), log_x=log_x),
        Chart(x_label, "residual", (Points(x, observed - fitted, rows=rows), zero), log_x=log_x, minor=True),
    )
