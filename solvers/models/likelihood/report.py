"""Standard errors, predictions, and the fitted distribution drawn over the data."""

from functools import cached_property, partial

import numpy as np
lazy from pandas import DataFrame

from ...core.charts import Bars, Chart, Line, Points, shown_rows
from ...core.phrases import figure
from ...numerics.arrays import Array, Index, Mask
from ...problem import Report, Sampling
from ...problem.forecast import Forecast, Outputs
from ..parts.charts import histogram, regression_charts
from ..parts.forecasts import Sweep, categories_among, sweep
from ..typed.formula import Typed
from .algebra import Term, column
from .objective import VALUE, Density, Seen

MOST_GROUPS = 8  # With more distinct settings of the columns than this, the mean is drawn instead.
GRID = 300


class DensityReport(Report[Density]):
    profiled = True
    forecast: Forecast

    def __init__(self, density: Density) -> None:
        super().__init__(density)
        clauses = self.clauses = density.clauses
        self.derived, self.law = clauses.derived, density.law(column(VALUE))
        self.label = clauses.expressions[0].typed(clauses.main.left[0])
        keys = [x.key.tree.name for x in clauses.categories if x.key.tree.kind == "column"]
        categories = categories_among(clauses.data, clauses.selection, keys)
        self.forecast = Forecast(
            self.label, density.y, clauses.selection, tuple(clauses.data), categories, self._on
        )

    def sampling(self, point: Array) -> Sampling | str:
        density = self.objective
        if not density.smooth:
            return "Standard errors are withheld: at a kink, the curvature does not measure them."
        value, count = float(density.local(point[None], "exact").value[0]), density.geometry.dimension
        statistics = {"log-likelihood": -value, "AIC": 2 * (count + value)}
        if censored := int(density.censored.sum()):
            statistics["censored rows"] = censored
        # An argument that cannot be zero has no test of being zero.
        ranges = density.distribution.arguments
        positive = [i for name in density.expressions if ranges[name].low == 0 for i in density.direct(name)]
        return Sampling("exact", statistics=statistics, nuisance=tuple(positive))

    def likeness(self, rows: Index) -> Outputs:
        """Two distributions with one mean can still differ, so it is each row's log-likelihood."""
        return partial(self.objective.formula.outputs, rows=rows)

    def charts(self, point: Array) -> tuple[Chart, ...]:
        if not self._groups or (len(self._groups) > 1 and not self.forecast.categories):
            return self._means(point)
        if len(self._groups) > 1 or self.objective.censored.any():
            return (self._survival(point),)
        return self._histogram(point), self._survival(point)

    def _on(self, frame: DataFrame) -> tuple[Index, Outputs]:
        data, rows = self.clauses.on(frame)
        mean = self.objective.typed(self.law.mean, {**data, VALUE: np.zeros(len(rows))})
        return rows, partial(mean.outputs, rows=slice(None))

    def _means(self, point: Array) -> tuple[Chart, ...]:
        density, shown = self.objective, shown_rows(self.objective.cost)
        observed, fitted = density.y[shown], self._mean.outputs(point[None], shown)[0]
        if self._along is None:
            return regression_charts(self.label, observed, fitted, self.clauses.selection.rows[shown])
        along, outputs = self._along
        return along.charts(self.forecast, outputs(point[None])[0], observed - fitted)

    @cached_property
    def _mean(self) -> Typed:
        return self.objective.typed(self.law.mean)

    @cached_property
    def _along(self) -> tuple[Sweep, Outputs] | None:
        along = sweep(self.forecast)
        return None if along is None or along.held else (along, self._on(along.rows)[1])

    @cached_property
    def _groups(self) -> list[tuple[str, Line, Typed]]:
        """For each setting of the columns: its name, the share of its rows above each y, and the model's."""
        density, selection, codes = self.objective, self.clauses.selection, np.zeros(self.objective.cost, int)
        for values in self.clauses.data.values():
            own = np.unique_inverse(values).inverse_indices
            codes = np.unique_inverse(codes * len(values) + own).inverse_indices
            if codes.max() >= MOST_GROUPS:
                return []
        groups, beyond = [], density.seen(Seen.ABOVE) | density.seen(Seen.NOTHING)
        for code in range(codes.max() + 1):
            rows = np.flatnonzero(codes == code)
            label = ", ".join(
                selection.labels(name)[rows[0]]
                if selection.kind(name) == "O"
                else f"{name} = {figure(x[rows[0]])}"
                for name, x in self.clauses.data.items()
            )
            steps = _kaplan_meier(density.y[rows], beyond[rows], density.weights[rows])
            line = Line(*steps, "" if label else "data", "data", label)
            groups.append((label, line, self._across(self.law.above, rows[0])))
        return groups

    @cached_property
    def _grid(self) -> Array:
        grid = np.linspace(self.objective.y.min(), self.objective.y.max(), GRID)
        return np.unique(grid.round()) if self.objective.support.whole else grid

    def _survival(self, point: Array) -> Chart:
        layers = []
        for label, steps, above in self._groups:
            x, y = self._grid, np.exp(above.outputs(point[None], slice(None))[0])
            if self.objective.support.whole:
                x, y = np.repeat(x, 2)[1:], np.repeat(y, 2)[:-1]
            layers += [Line(x, y, label or "fit", group=label), steps]
        return Chart(self.label, "share of rows above", tuple(layers))

    def _histogram(self, point: Array) -> Chart:
        bars, density = self._bars
        heights = np.exp(density.outputs(point[None], slice(None))[0])
        dots = self.objective.support.whole and bars.width == 1
        curve = Points(self._grid, heights, "fit", "fit") if dots else Line(self._grid, heights, "fit")
        return Chart(self.label, "probability" if self.objective.support.whole else "density", (bars, curve))

    @cached_property
    def _bars(self) -> tuple[Bars, Typed]:
        density = self.objective
        return histogram(density.y, density.weights), self._across(self.law.density, 0)

    def _across(self, term: Term, row: int) -> Typed:
        """A function of y along the grid, with the columns as they are in that row."""
        data = {name: np.full(len(self._grid), x[row]) for name, x in self.clauses.data.items()}
        return self.objective.typed(term, {**data, VALUE: self._grid})


def _kaplan_meier(y: Array, censored: Mask, weights: Array) -> tuple[Array, Array]:
    """The corners of the steps."""
    values, places = np.unique(y, return_inverse=True)
    at_risk = np.bincount(places, weights)[::-1].cumsum()[::-1]
    shares = np.cumprod(1 - np.bincount(places, weights * ~censored) / at_risk.clip(1e-300))
    shown = shown_rows(len(values))
    return np.repeat(values[shown], 2), np.repeat(np.append(1, shares[shown]), 2)[1:-1]
