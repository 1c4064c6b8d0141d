"""Standard errors, predictions, and the fitted distribution drawn over the data."""

from functools import cached_property, partial

import numpy as np

from ...core.charts import Bars, Chart, Line, Points, shown_rows
from ...core.phrases import figure
from ...formulas.syntax import Node, column
from ...numerics.arrays import Array, Index, Mask
from ...problem import Sampling
from ...problem.forecast import Outputs
from ..parts.charts import histogram
from ..typed.formula import Typed
from ..typed.report import MeanReport
from .objective import VALUE, Density, Seen

MOST_GROUPS = 8  # With more distinct settings of the columns than this, the mean is drawn instead.
GRID = 300


class DensityReport(MeanReport[Density]):
    def __init__(self, density: Density) -> None:
        self.law = density.law(column(VALUE))
        super().__init__(density, density.clauses, density.typed(self.law.mean), density.quantity, density.y)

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
            return super().charts(point)
        if len(self._groups) > 1 or self.objective.censored.any():
            return (self._survival(point),)
        return self._histogram(point), self._survival(point)

    @cached_property
    def _groups(self) -> list[tuple[str, Line, Typed]]:
        """For each setting of the columns: its name, the share of its rows above each y, and the model's."""
        density, codes = self.objective, np.zeros(self.objective.cost, int)
        for values in self.formula.data.values():
            own = np.unique_inverse(values).inverse_indices
            codes = np.unique_inverse(codes * len(values) + own).inverse_indices
            if codes.max() >= MOST_GROUPS:
                return []
        groups, beyond = [], density.seen(Seen.ABOVE) | density.seen(Seen.NOTHING)
        for code in range(codes.max() + 1):
            rows = np.flatnonzero(codes == code)
            label = ", ".join(self._setting(name, rows[0]) for name in self.formula.data)
            steps = _kaplan_meier(density.y[rows], beyond[rows], density.weights[rows])
            line = Line(*steps, "" if label else "data", "data", label)
            groups.append((label, line, self._across(self.law.above, rows[0])))
        return groups

    def _setting(self, name: str, row: int) -> str:
        if self.formula.selection.kind(name) == "O":
            return str(self.formula.selection.labels(name)[row])
        return f"{name} = {figure(self.formula.data[name][row])}"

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
        return Chart(self.objective.quantity, "share of rows above", tuple(layers))

    def _histogram(self, point: Array) -> Chart:
        (bars, density), whole = self._bars, self.objective.support.whole
        heights = np.exp(density.outputs(point[None], slice(None))[0])
        dots = whole and bars.width == 1
        curve = Points(self._grid, heights, "fit", "fit") if dots else Line(self._grid, heights, "fit")
        return Chart(self.objective.quantity, "probability" if whole else "density", (bars, curve))

    @cached_property
    def _bars(self) -> tuple[Bars, Typed]:
        density = self.objective
        return histogram(density.y, density.weights), self._across(self.law.density, 0)

    def _across(self, term: Node, row: int) -> Typed:
        """A function of y along the grid, with the columns as they are in that row."""
        data = {name: np.full(len(self._grid), x[row]) for name, x in self.formula.data.items()}
        return self.objective.typed(term, {**data, VALUE: self._grid})


def _kaplan_meier(y: Array, censored: Mask, weights: Array) -> tuple[Array, Array]:
    """The corners of the steps."""
    values, places = np.unique(y, return_inverse=True)
    at_risk = np.bincount(places, weights)[::-1].cumsum()[::-1]
    shares = np.cumprod(1 - np.bincount(places, weights * ~censored) / at_risk.clip(1e-300))
    shown = shown_rows(len(values))
    return np.repeat(values[shown], 2), np.repeat(np.append(1, shares[shown]), 2)[1:-1]
