"""The Fit tab of a generalized linear model. Residuals, leverage and Cook's distance are as in R."""

from dataclasses import replace
from functools import cached_property

import numpy as np
lazy from scipy.special import stdtrit

from ...core.charts import Chart, Layer, Line, Points, shown_rows
from ...numerics.arrays import Array, Index, dot
from ...problem.forecast import Forecast
from ..families.exponential import Binomial, Family
from ..parts.charts import curve_grid, regression_charts
from ..parts.effects import Effect, binned, bins_of, effects
from .objective import Glm
lazy from ...formulas import Design

AFFORDABLE = 5_000_000  # Rows times parameters squared, up to which every frame can have the leverages.
NAMED = 3  # Rows, the most influential.
AT_REST = 1e-4  # Bands belong to the optimum: the next step is under 1% of a standard error.


def lone_predictor(design: Design) -> str | None:
    """The one numeric column on which every term depends, if there is one."""
    columns = {column for term in design.terms for column in term.columns}
    plain = design.offset is None and not any(term.categorical for term in design.terms)
    return columns.pop() if plain and len(columns) == 1 else None


class GlmCharts:
    def __init__(self, glm: Glm, forecast: Forecast) -> None:
        self.glm, self.forecast = glm, forecast
        if (response := glm.design.response) and response.values.ndim > 1:  # Successes and failures.
            self.forecast = replace(forecast, response=f"share of {response.factors[0].name}")

    @cached_property
    def _effects(self) -> list[Effect]:
        return [] if lone_predictor(self.glm.design) else list(effects(self.forecast))

    @np.errstate(all="ignore")
    def at(self, point: Array) -> tuple[Chart, ...]:
        glm, family, size = self.glm, self.glm.likelihood, self.glm.geometry.dimension
        whole = glm.cost * size**2 <= AFFORDABLE
        used = np.arange(glm.cost) if whole else shown_rows(glm.cost)
        eta = glm.eta(point[None], used)
        slope, weight = (
            family.weigh(part, used)[0]
            for part in np.broadcast_arrays(*family.terms(eta, used, "expected")[1:])
        )
        pearson = np.sign(family.response[used] - family.mean(eta[0])) * np.abs(slope) / np.sqrt(weight)
        pearson[weight == 0] = 0
        estimated = isinstance(family, Family) and family.free_dispersion
        degrees = family.count - size if estimated else np.inf
        dispersion = np.sum(pearson**2) * glm.cost / len(used) / np.float64(degrees) if estimated else 1.0
        residuals, root, influence = pearson / np.sqrt(dispersion), None, list[Chart]()
        directions = glm.geometry.frame_at(point)
        matrix = glm.design_rows(used) @ directions * np.sqrt(weight)[:, None] if whole else None
        if matrix is not None and size and np.isfinite(matrix).all():
            left, values, right = np.linalg.svd(matrix, full_matrices=False)
            independent = values > 1e-10 * values[0]
            leverage = dot(left[:, independent], left[:, independent])
            step = np.sum((np.nan_to_num(slope / np.sqrt(weight)) @ left) ** 2) / dispersion
            if step < AT_REST and independent.all() and not glm.spec.robust:
                root = np.sqrt(dispersion) * (right / values[:, None]) @ directions.T
            residuals = np.where(leverage < 1 - 1e-10, residuals / np.sqrt(1 - leverage), np.nan)
            influence = [] if glm.ridge else [self._influence(leverage, residuals, independent.sum())]
        shown = shown_rows(len(used))
        reach = float(stdtrit(degrees, 0.975)) if self._effects else 0.0
        curves = (effect.chart(self.forecast, point, root, reach) for effect in self._effects)
        return *self._observed(used[shown], eta[0, shown], residuals[shown]), *curves, *influence

    def _observed(self, shown: Index, eta: Array, residuals: Array) -> tuple[Chart, ...]:
        """Against the one predictor, or else the fitted values. Yes-or-no outcomes only show in bins."""
        design, family, curve = self.glm.design, self.glm.likelihood, None
        observed, rows, x = family.response[shown], design.selection.rows[shown], family.mean(eta)
        if name := lone_predictor(design):
            x = design.selection.coded(name)[shown]
            knots, first = np.unique(x, return_index=True)
            grid, log_x = curve_grid(x)  # Between the data, eta is close to straight.
            curve = (name, x, grid, family.mean(np.interp(grid, knots, eta[first])), log_x)
        main, strip = regression_charts(self.forecast.response, observed, family.mean(eta), rows, curve)
        below = Points(x, residuals, rows=rows)
        if isinstance(family, Binomial) and np.isin(observed, (0, 1)).all() and np.isfinite(x).all():
            weights, chance, bins = family.weigh(np.ones(len(x)), shown), family.mean(eta), bins_of(x)
            means = binned(x, observed, weights)
            excess, spread = (
                np.bincount(bins, weights * y) for y in (observed - chance, chance * (1 - chance))
            )
            main = replace(main, layers=(*main.layers, means))
            below = Points(means.x, excess / np.sqrt(spread), role="part")
        strip = replace(strip, y_label="std. residual", layers=(below, *strip.layers[1:]))
        return tuple(replace(chart, page="Observed and fitted") for chart in (main, strip))

    def _influence(self, leverage: Array, residuals: Array, rank: int) -> Chart:
        rows, shown = self.glm.design.selection.rows, shown_rows(len(leverage))
        distance = np.nan_to_num(residuals**2 * leverage / (1 - leverage) / rank)
        worst = np.argsort(-distance)[:NAMED]
        labels = {i: f"row {rows[i] + 1:,}: Cook's distance {distance[i]:.2g}" for i in worst}
        named = (Points(leverage[[i]], residuals[[i]], labels[i], "part", rows[[i]]) for i in worst)
        shown = np.union1d(shown, worst)
        zero = Line(np.array([0, leverage.max()]), np.zeros(2), role="guide")
        layers: tuple[Layer, ...] = Points(leverage[shown], residuals[shown], rows=rows[shown]), zero, *named
        title = "The rows that pull hardest on the fit"
        return Chart("leverage", "standardised residual", layers, title, page="Influential rows")
