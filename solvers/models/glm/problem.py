"""The objective of a generalized linear model."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from ...core.charts import Chart, shown_rows
from ...core.findings import Check, Evidence, Finding, Idea
from ...core.phrases import figure, rows_named
from ...core.spec import Spec
from ...geometry import Geometry, Walls
from ...numerics.arrays import Array, Index
from ...problem import Curvature, Local, Sampling
from ..least_squares import normal_sampling
from ..parts.charts import curve_grid, regression_charts
from ..parts.rows import RowProblem
from . import collinearity, separation, start
from .conditioning import condition
from .cumulant import Cumulant
from .families import Binomial, Family, Gaussian, Poisson, Squares
from .sums import CategorySums, Sums, weighted_gram

if TYPE_CHECKING:
    from ...formulas import Design

MANY_LEVELS = 16
LARGE_BATCH = 256
LONG_TABLE = 100_000
UNCHANGED = 1e-6  # A typical change in eta that moves the standard errors by less than this share.


class Glm(RowProblem):
    """Where the dispersion is estimated, the curvature is that at the current estimate of it."""

    has_expected_curvature = True
    preferred_method = "damped-newton"

    def __init__(self, design: Design, family: Family, columns: tuple[str, ...]) -> None:
        super().__init__(design.selection)
        self.design, self.family, self.offset, self.columns = design, family, design.offset, columns
        self.names, self.notices = design.names, tuple(design.notices)
        self.matrix, basis, self.dual, self.relations, self.gram = condition(
            design.matrix, design.has_intercept, family.weights
        )
        self.geometry = Geometry(len(self.names), basis, dual=self.dual, walls=self._walls())
        self.convex, self.expected_is_exact = family.convex, family.canonical
        self.bounded = np.isfinite([family.low, family.high]).any()
        self.surrogate = "mm" if isinstance(family, Binomial) and family.canonical else None
        self.cancelled = family.count if family.free_dispersion else abs(family.constant)
        self.objective_name, self.sign = "log-likelihood", -1.0
        if isinstance(family, Squares):
            self.objective_name, self.sign, self.cancelled, self.preferred_method = "RSS", 1.0, 0.0, "newton"

    def keep(self, positions: Index) -> None:
        super().keep(positions)
        self.matrix, self.family = self.matrix.T.take(positions, axis=1).T, self.family.keep(positions)
        self.offset = None if self.offset is None else self.offset[positions]

    def design_rows(self, rows: Any) -> Array:
        """In the user's own columns."""
        return np.asarray(self.matrix[rows] if self.dual is None else self.matrix[rows] @ self.dual)

    def change(self, points: Array, rows: Any = slice(None)) -> Array:
        """The design times the points."""
        return self._sums().product(self._coefficients(points), rows)

    def eta(self, points: Array, rows: Any = slice(None)) -> Array:
        return self._sums().eta(self._coefficients(points), rows)

    def _coefficients(self, points: Array) -> Array:
        return points if self.dual is None else points @ self.dual.T

    def _sums(self, batch: int = 1) -> Sums:
        """Merging equal rows takes a sort, which pays only over a large batch."""
        if "sums" not in self.memo:
            parts = self.matrix, self.offset, self.family
            main_effects = [
                term.indices
                for term in self.design.terms
                if term.categorical and len(term.columns) == 1 and ":" not in term.name
            ]
            widest = max(main_effects, key=len, default=())
            tallied = self.dual is None and len(widest) >= MANY_LEVELS
            self.memo["sums"] = (
                CategorySums(*parts, slice(widest[0], widest[-1] + 1)) if tallied else Sums(*parts)
            )
        sums: Sums = self.memo["sums"]
        if batch < max(LARGE_BATCH, self.work) or not isinstance(self.family, Binomial | Poisson):
            return sums
        if "merged" not in self.memo:
            self.memo["merged"] = sums.merged()
        return cast("Sums", self.memo["merged"])

    def _walls(self) -> Walls | None:
        """Only rows whose loss stays finite at an edge need a wall there: the others repel by themselves."""
        offset = np.zeros(len(self.rows)) if self.offset is None else self.offset
        sides = [
            side * np.column_stack([self.design_rows(mask), edge - offset[mask]])
            for mask, edge, side in self.family.reachable_edges()
            if mask.any()
        ]
        if not sides:
            return None
        walls = np.vstack(sides)
        return Walls(walls[:, :-1], walls[:, -1])

    def total(self, points: Array) -> Array:
        return self._sums(len(points)).total(self._coefficients(points))

    def value(self, points: Array) -> Array:
        return self.family.objective(self.total(points))[0]

    def derivatives(self, points: Array, curvature: Curvature) -> Local:
        coefficients = self._coefficients(points)
        matrix = self._unchanged_information(coefficients, curvature)
        local = self._sums(len(points)).derivatives(coefficients, curvature if matrix is None else "none")
        if matrix is None and len(points) == 1 and self.work > LONG_TABLE:
            self.memo[curvature] = coefficients[0], local.curvature
        total, gradient, matrix = local.value, local.gradient, local.curvature if matrix is None else matrix
        value, slope = self.family.objective(total)
        slope = np.reshape(slope, (-1, 1))
        return Local(value, slope * gradient, None if matrix is None else slope[:, :, None] * matrix)

    def _unchanged_information(self, coefficients: Array, curvature: Curvature) -> Array | None:
        """Newton's last step is so short that on a long table the information is not worth summing again."""
        if len(coefficients) > 1 or curvature not in self.memo or self.bounded or not self.expected_is_exact:
            return None
        before, information = self.memo[curvature]
        step = coefficients[0] - before
        return information if step @ self.gram @ step < UNCHANGED**2 else None

    def guess(self, known: Array, random: np.random.Generator) -> Array:
        return start.guess(self, known, random)

    def surrogate_step(self, points: Array) -> Array:
        """Böhning and Lindsay (1988): no logistic curvature exceeds that at eta = 0."""
        if "majorant" not in self.memo:
            weights = np.ones(len(self.rows)) if self.family.weights is None else self.family.weights
            self.memo["majorant"] = weighted_gram(self.matrix, weights[None] / 4)
        above = np.broadcast_to(self.memo["majorant"], (*points.shape, points.shape[1]))
        return self.geometry.lowest(points, self.derivatives(points, "none")._replace(curvature=above))

    def examine(self, point: Array) -> Finding | tuple[Check, ...]:
        checks: list[Check] = []
        for examine in (separation.examine, collinearity.examine):
            outcome = examine(self, point)
            if isinstance(outcome, Finding):
                return outcome
            checks += outcome
        return tuple(checks)

    def lacks_optimum(self, point: Array) -> bool:
        outcome = self.examine(point)
        return isinstance(outcome, Finding) and outcome.cause == "separation"

    def proves_optimum(self, point: Array) -> bool:
        """For a convex objective or a perfect fit, `examine` has ruled out every other outcome."""
        if self.convex:
            return not isinstance(self.family, Cumulant)
        return self.family.free_dispersion and bool(self.total(point[None])[0] <= 1e4 * self.family.floor)

    def caution(self, point: Array, covariance: Array) -> tuple[str, ...] | None:
        return collinearity.barely_determined(self, covariance) if self.convex else None

    def explain_undefined(self, point: Array) -> Finding | None:
        family, eta = self.family, self.eta(point[None])
        outside = family.outside(eta)[0]
        spoilt = outside if outside.any() else ~np.isfinite(sum(family.terms(eta, slice(None), "exact")))[0]
        if not spoilt.any():
            return None
        rows, first = np.flatnonzero(spoilt), int(spoilt.argmax())
        parts = np.abs(self.design_rows(first) * point)
        name, mean = self.names[int(np.nan_to_num(parts).argmax())], family.mean(eta[0, first : first + 1])[0]
        if np.isfinite(mean) and self.bounded:
            what = "probability" if isinstance(family, Binomial) else "mean"
            fault = f"the fitted {what} is impossible ({figure(mean)} in row {self.rows[first] + 1})"
        else:
            fault = (
                f"the fitted mean overflows or is undefined (the terms add up to {figure(eta[0, first])}, "
                f"mostly from {name})"
            )
        message = f"In {rows_named(self.rows[rows])} {fault}."
        return Finding("undefined", message, culprits=(name,), evidence=Evidence(self.rows[rows]))

    def sampling(self, point: Array) -> Sampling | str:
        family, value = self.family, float(self.local_at(point, "expected").value[0])
        parameters = self.geometry.dimension - collinearity.unresolved(self).shape[1]
        if isinstance(family, Squares):
            return normal_sampling(value, family.count, parameters, family.log_weights)
        if isinstance(family, Cumulant):
            return family.sampling(self.eta(point[None])[0], parameters)
        degrees = family.count - parameters
        total = self.total(point[None]) if family.free_dispersion else np.array([value - family.constant])
        statistics = {
            "deviance": max(2 * float(total[0] - family.saturated), 0.0),
            "degrees of freedom": float(degrees),
            "log-likelihood": -value,
            "AIC": 2 * (parameters + family.free_dispersion + value),
        }
        if not family.free_dispersion:
            return Sampling("expected", statistics=statistics)
        mean = family.mean(self.eta(point[None])[0])
        pearson = family.weighted_sum((family.response - mean) ** 2 / family.variance(mean))
        statistics["dispersion"] = pearson / degrees if degrees > 0 else np.nan
        return Sampling(
            "expected", statistics["dispersion"] * float(family.objective(total)[1][0]), degrees, statistics
        )

    def ideas(self, spec: Spec, finding: Finding) -> Iterator[Idea]:
        if finding.cause == "separation" and self.family.canonical and not isinstance(self.family, Gaussian):
            yield Idea("Use Firth's correction", spec.with_options(firth=True))
        if finding.cause in ("separation", "collinear") and self.family.takes_ridge:
            yield Idea("Add a ridge penalty", spec.with_options(ridge=1.0))

    def charts(self, point: Array) -> tuple[Chart, ...]:
        assert self.design.response is not None
        shown, curve = shown_rows(len(self.rows)), None
        eta = self.eta(point[None], shown)[0]
        columns = {column for term in self.design.terms for column in term.columns}
        if (
            len(columns) == 1
            and self.offset is None
            and not any(term.categorical for term in self.design.terms)
        ):
            x = self.selection.numbers(name := columns.pop())[shown]
            knots, first = np.unique(x, return_index=True)
            grid, log_x = curve_grid(x)  # Between the data, eta is close to straight.
            curve = (name, x, grid, self.family.mean(np.interp(grid, knots, eta[first])), log_x)
        observed = self.family.response[shown]
        return regression_charts(
            self.design.response.name, observed, self.family.mean(eta), self.rows[shown], curve
        )
