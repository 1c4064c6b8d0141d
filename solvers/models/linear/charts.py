"""The report and Fit tab of a generalized linear model. Residuals and Cook's distance are as in R."""

from dataclasses import replace
from functools import cached_property

import numpy as np
lazy from scipy.special import stdtrit

from ...core.charts import Chart, Layer, Line, Points, shown_rows
from ...numerics.arrays import Array, Index, dot
from ...problem import Report, Sampling
from ...problem.forecast import Forecast
from ..families.exponential import Binomial, Family
from ..parts.charts import binned, bins_of, curve_grid, regression_charts
from ..parts.forecasts import Effect, design_forecast, effects
from ..parts.regression import UNDER_RIDGE
from .collinearity import unresolved
from .objective import Glm
lazy from ...formulas import Design

AFFORDABLE = 5_000_000  # Rows times parameters squared, up to which every frame can have the leverages.
NAMED = 3  # Rows, the most influential.
AT_REST = 1e-4  # Bands belong to the optimum: the next step is under 1% of a standard error.
ROUNDING = 1e-10  # Of a singular value, or of a leverage of 1.


def lone_predictor(design: Design) -> str | None:
    """The one numeric column on which every term depends, if there is one."""
    columns = {column for term in design.terms for column in term.columns}
    plain = design.offset is None and not any(term.categorical for term in design.terms)
    return columns.pop() if plain and len(columns) == 1 else None


class LinearReport(Report[Glm]):
    forecast: Forecast

    def __init__(self, glm: Glm) -> None:
        super().__init__(glm)
        family = glm.likelihood
        self.forecast = self._drawn = design_forecast(glm.design, family.response, family.mean)
        if (response := glm.design.response) and response.values.ndim > 1:  # Successes and failures.
            self._drawn = replace(self.forecast, response=f"share of {response.factors[0].name}")

    def sampling(self, point: Array) -> Sampling | str:
        glm = self.objective
        if glm.ridge or glm.firth:
            return UNDER_RIDGE if glm.ridge else Sampling("expected")
        value = float(glm.local(point[None], "expected").value[0])
        parameters = glm.geometry.dimension - unresolved(glm.part, glm.geometry.held).shape[1]
        return glm.likelihood.sampling(value, parameters, lambda: glm.eta(point[None])[0])

    @cached_property
    def _effects(self) -> list[Effect]:
        return [] if lone_predictor(self.objective.design) else list(effects(self._drawn))

    @np.errstate(all="ignore")
    def charts(self, point: Array) -> tuple[Chart, ...]:
        glm, family, size = self.objective, self.objective.likelihood, self.objective.geometry.dimension
        whole = glm.cost * size**2 <= AFFORDABLE
        used = np.arange(glm.cost) if whole else shown_rows(glm.cost)
        eta = glm.eta(point[None], used)[0]
        terms = np.array(np.broadcast_arrays(*family.terms(eta, used, "expected")))
        _, slope, weight = family.weigh(terms, used)
        scores = np.where(weight == 0, 0.0, slope / np.sqrt(weight))  # Pearson's residuals, but for the sign.
        degrees, dispersion = np.float64(np.inf), 1.0
        if isinstance(family, Family) and family.free_dispersion:
            degrees = np.float64(family.count - size)
            dispersion = np.mean(scores**2) * glm.cost / degrees
        residuals = np.copysign(scores, family.response[used] - family.mean(eta)) / np.sqrt(dispersion)

        directions, root, influence = glm.geometry.frame_at(point), None, list[Chart]()
        if whole and np.isfinite(matrix := glm.part.rows() @ directions * np.sqrt(weight)[:, None]).all():
            left, values, right = np.linalg.svd(matrix, full_matrices=False)
            independent = values > ROUNDING * values[0]
            leverage = dot(left[:, independent], left[:, independent])
            at_rest = np.sum((scores @ left) ** 2) < AT_REST * dispersion
            if at_rest and independent.all() and not glm.spec.robust:
                root = np.sqrt(dispersion) * (right / values[:, None]) @ directions.T
            residuals = np.where(leverage < 1 - ROUNDING, residuals / np.sqrt(1 - leverage), np.nan)
            influence = [] if glm.ridge else [self._influence(leverage, residuals, independent.sum())]

        shown, reach = shown_rows(len(used)), float(stdtrit(degrees, 0.975)) if self._effects else 0.0
        curves = (effect.chart(self._drawn, point, root, reach) for effect in self._effects)
        return *self._observed(used[shown], eta[shown], residuals[shown]), *curves, *influence

    def _observed(self, shown: Index, eta: Array, residuals: Array) -> tuple[Chart, ...]:
        """Against the one predictor, or else the fitted values. Yes-or-no outcomes only show in bins."""
        design, family, curve = self.objective.design, self.objective.likelihood, None
        observed, rows = family.response[shown], design.selection.rows[shown]
        x = fitted = family.mean(eta)
        if name := lone_predictor(design):
            x = design.selection.coded(name)[shown]
            knots, first = np.unique(x, return_index=True)
            grid, log_x = curve_grid(x)  # Between the data, eta is close to straight.
            curve = (name, x, grid, family.mean(np.interp(grid, knots, eta[first])), log_x)
        main, strip = regression_charts(self._drawn.response, observed, fitted, rows, curve)
        below = Points(x, residuals, rows=rows)
        if isinstance(family, Binomial) and np.isin(observed, (0, 1)).all() and np.isfinite(x).all():
            weights, bins = family.weigh(np.ones(len(x)), shown), bins_of(x)
            means, excess = binned(x, observed, weights), np.bincount(bins, weights * (observed - fitted))
            spread = np.sqrt(np.bincount(bins, weights * family.variance(fitted)))
            main = replace(main, layers=(*main.layers, means))
            below = Points(means.x, excess / spread, role="part")
        strip = replace(strip, y_label="std. residual", layers=(below, *strip.layers[1:]))
        return tuple(replace(chart, page="Observed and fitted") for chart in (main, strip))

    def _influence(self, leverage: Array, residuals: Array, rank: int) -> Chart:
        rows = self.objective.design.selection.rows
        distance = np.nan_to_num(residuals**2 * leverage / (1 - leverage) / rank)
        worst = np.argsort(-distance)[:NAMED]
        labels = {i: f"row {rows[i] + 1:,}: Cook's distance {distance[i]:.2g}" for i in worst}
        named = (Points(leverage[[i]], residuals[[i]], labels[i], "part", rows[[i]]) for i in worst)
        shown = np.union1d(shown_rows(len(leverage)), worst)
        zero = Line(np.array([0, leverage.max()]), np.zeros(2), role="guide")
        layers: tuple[Layer, ...] = Points(leverage[shown], residuals[shown], rows=rows[shown]), zero, *named
        title = "The rows that pull hardest on the fit"
        return Chart("leverage", "standardised residual", layers, title, page="Influential rows")
