"""Least absolute deviations: regression for the median."""

from __future__ import annotations

from collections.abc import Iterator
from statistics import NormalDist
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ...core.charts import shown_rows
from ...core.findings import Check, Evidence, Finding, Idea
from ...core.phrases import apart, counted, figure, listed, settings
from ...core.spec import Spec
from ...numerics.arrays import EPS, Array, Mask
from ...numerics.passes import pieces
from ...problem import Curvature, Local, Problem, Sampling
from ..glm import collinearity
from ..glm.families import Squares
from ..glm.links import LINKS
from ..glm.problem import Glm
from ..glm.sums import weighted_gram
from ..parts.model import WEIGHTS, Model, Request
from ..parts.rows import numeric_response, read_design, read_weights
from ..ties import uniqueness
from .optimum import Optimum, optimum_near, whitening

if TYPE_CHECKING:
    from ...formulas import Design

MANY_ROWS = 5_000
MANY_POINTS = 64
CREEPING = 1e-3  # A reweighted fit that gains less than this share of the loss is about to creep.


class Absolute(Glm):
    """The linear model's design, checks and charts, with another loss."""

    smooth = differentiable = False
    has_expected_curvature = False
    facets: tuple[tuple[float, Array, Array], ...] = ()  # From `within`: a value, its slope, and where.

    def __init__(self, design: Design, weights: Array | None, columns: tuple[str, ...]) -> None:
        super().__init__(design, Squares(LINKS["identity"], numeric_response(design), weights), columns)
        self.objective_name, self.expected_is_exact = "sum of absolute residuals", False
        self.preferred_method = self.surrogate = "mm"
        self.weights = np.ones(len(self.rows)) if weights is None else weights
        shown = shown_rows(len(self.rows))
        sizes = np.abs(self.family.response[shown])
        self.ordinary = float(np.median(sizes[sizes > 0])) if sizes.any() else 0.0  # The size of a response,
        self.reach = np.median(np.abs(self.matrix[shown]), axis=0)  # and of each column.

    def guess(self, known: Array, random: np.random.Generator) -> Array:
        """Where a pass over the rows takes time, least squares saves several."""
        start, geometry = super().guess(known, random), self.geometry.holding(~np.isnan(known))
        return start if self.work < MANY_ROWS else geometry.lowest(start, super().derivatives(start, "exact"))

    def sample(self, rows: int) -> Self:
        """MM moves every parameter, so a first fit to a sample would not keep the user's starts."""
        return self

    def residuals(self, points: Array, rows: Any = slice(None)) -> Array:
        residuals: Array = self.family.response[rows] - self.eta(points, rows)
        return residuals

    def typical(self, point: Array) -> float:
        """The size of a residual, whatever the outliers and exact fits."""
        rows = slice(None, None, 1 + len(self.rows) // 4_000)
        sizes, rounding = np.abs(self.residuals(point[None], rows)[0]), self._rounding(point, rows)
        sizes = np.sort(sizes[sizes > 100 * rounding])
        return float(sizes[len(sizes) // 2] if len(sizes) else rounding.max()) or 1e-100

    def value(self, points: Array) -> Array:
        return (self.within(points) if len(points) >= MANY_POINTS else self)._summed(points)

    def _summed(self, points: Array) -> Array:
        total = np.zeros(len(points))
        for level, slope, centre in self.facets:
            total += level + self._coefficients(points - centre) @ slope
        for batch, rows in pieces(len(points), len(self.rows)):
            total[batch] += np.abs(self.residuals(points[batch], rows)) @ self.weights[rows]
        return total

    def within(self, points: Array) -> Absolute:
        """Rows whose residuals keep their signs throughout the box add up to one flat facet."""
        low, high = points.min(axis=0), points.max(axis=0)
        if self.work < MANY_ROWS // 10 or not np.isfinite(high - low).all():
            return self
        centre, moves = (low + high) / 2, np.diag((high - low) / 2)[high > low]
        level, slope, turning = 0.0, np.zeros(len(centre)), np.zeros(self.work, bool)
        for _, rows in pieces(1, self.work):
            residuals = self.residuals(centre[None], rows)[0]
            turning[rows] = np.abs(residuals) <= np.abs(self.change(moves, rows)).sum(axis=0)
            turning[0] = True  # A problem needs a row.
            signs = np.sign(residuals) * self.weights[rows] * ~turning[rows]
            level, slope = level + signs @ residuals, slope - signs @ self.matrix[rows]
        if turning.mean() > 0.5:
            return self
        twin = self.twin()
        twin.keep(np.flatnonzero(turning))
        twin.weights, twin.facets = self.weights[turning], (*self.facets, (level, slope, centre))
        return twin

    def derivatives(self, points: Array, curvature: Curvature) -> Local:
        """On a facet. The expected curvature is what standard errors rest on."""
        value, gradient = np.zeros(len(points)), np.zeros(points.shape)
        for batch, rows in pieces(len(points), len(self.rows)):
            residuals = self.residuals(points[batch], rows)
            value[batch] += np.abs(residuals) @ self.weights[rows]
            gradient[batch] -= np.sign(residuals) * self.weights[rows] @ self.matrix[rows]
        if curvature == "expected":
            return Local(value, gradient, np.array([self._precision(point) for point in points]))
        return Local(
            value, gradient, None if curvature == "none" else np.zeros((*points.shape, len(self.names)))
        )

    def surrogate_step(self, points: Array) -> Array:
        """|r| lies below (r^2 / c + c) / 2 and touches it at |r| = c, so weighted least squares improves.

        Such steps only ever creep up on a corner. Once they slow, the last one follows the edges down to it.
        """
        known: Optimum | None = self.memo.get("optimum")
        if known is not None and (points == known.point).all():
            return points
        value, gradient = self.value(points), np.zeros(points.shape)
        matrix, least = np.zeros((*points.shape, points.shape[1])), 1e-6 * value[:, None] / self.weights.sum()
        for batch, rows in pieces(len(points), len(self.rows)):
            residuals = self.residuals(points[batch], rows)
            weights = self.weights[rows] / np.maximum(np.abs(residuals), least[batch])
            gradient[batch] -= weights * residuals @ self.matrix[rows]
            matrix[batch] += weighted_gram(self.matrix[rows], weights)
        targets = self.geometry.lowest(points, Local(value, gradient, matrix))
        slow = ~(self.value(targets) < (1 - CREEPING) * value)
        if slow.any():
            if len(points) == 1:  # On a level face, where a run ends must not depend on earlier runs.
                self.memo.pop("optimum", None)
            found = self._optimum(points[slow.argmax()])
            targets[slow] = points[slow] if found is None else found.point
        return targets

    def _optimum(self, near: Array) -> Optimum | None:
        found: Optimum | None = self.memo.get("optimum") or optimum_near(self, near)
        self.memo["optimum"] = found
        return found

    def _rounding(self, point: Array, rows: slice = slice(None)) -> Array:
        """Of each residual: from its own terms, and from the ordinary rows that decided the point."""
        sizes, matrix = np.abs(self.geometry.dual) @ np.abs(point), self.matrix[rows]
        rounding: Array = np.abs(self.family.response[rows]) + self.ordinary + self.reach @ sizes
        for _, block in pieces(1, len(matrix)):
            rounding[block] += np.abs(matrix[block]) @ sizes
        return 16 * EPS * rounding

    def fitted_exactly(self, point: Array) -> Mask:
        residuals = self.residuals(point[None])[0]
        exact: Mask = np.abs(residuals) <= self._rounding(point) + 1e-9 * self.typical(point)
        return exact & (self.weights > 0)

    def gap(self, point: Array, optimum: Optimum) -> tuple[float, float]:
        """How far the loss is above the floor that the multipliers prove; and how much of that means nothing.

        It is summed row by row, so that no outlier can hide it.
        """
        key = ("gap", point.tobytes(), optimum.point.tobytes())
        if key not in self.memo:
            residuals = self.residuals(point[None])[0]
            waste = self.weights - optimum.multipliers * np.sign(residuals)
            gap = np.abs(waste) @ np.abs(residuals)
            if (walls := self.geometry.constraints) is not None:
                gap += optimum.forces @ (walls.limits - walls.normals @ point)
            allowed = 1e-8 * self.typical(point) * self.weights.mean() + 100 * waste @ self._rounding(point)
            self.memo[key] = float(gap), float(allowed)
        outcome: tuple[float, float] = self.memo[key]
        return outcome

    def proves_optimum(self, point: Array) -> bool:
        optimum = self._optimum(point)
        return optimum is not None and self._certificate(point, optimum).passed

    def _certificate(self, point: Array, optimum: Optimum) -> Check:
        gap, allowed = self.gap(point, optimum)
        detail = f"{figure(gap, 2)} to gain; limit {figure(allowed, 2)}"
        return Check(
            "Zero is a subgradient", gap <= allowed, gap, allowed, detail, Evidence(points=point[None])
        )

    def examine(self, point: Array) -> Finding | tuple[Check, ...]:
        independent = collinearity.examine(self, point)
        if isinstance(independent, Finding):
            return independent
        optimum = self._optimum(point) if np.isfinite(self.local_at(point, "exact").value[0]) else None
        checks = independent if optimum is None else (*independent, self._certificate(point, optimum))
        if optimum is None or not checks[-1].passed:
            return Finding("stalled", "This point is not the minimum.", checks=checks)
        checks = (*checks, uniqueness(optimum.level.shape[1]))
        return self._face(optimum.point, optimum.level, checks) if optimum.level.size else checks

    def _face(self, point: Array, moves: Array, checks: tuple[Check, ...]) -> Finding:
        """The level stretch ends where another residual changes sign, or at a bound."""
        geometry, direction = self.geometry, moves.sum(axis=1)
        reach = (self.residuals(point[None])[0] / self.change(direction[None])[0])[
            ~self.fitted_exactly(point) & (self.weights > 0)
        ]
        reach = np.append(
            reach, (np.where(direction > 0, geometry.upper, geometry.lower) - point) / direction
        )
        end = point + reach[reach > 0].min(initial=np.inf) * direction
        moving = np.flatnonzero(direction)
        culprits, last = tuple(self.names[index] for index in moving), moving[-1]
        low, high = apart(*sorted([point[last], end[last]]))
        others = f", with {listed(culprits[:-1])} moving too" if len(moving) > 1 else ""
        message = (
            f"The {self.objective_name} is at its minimum, but it is just as low for any {culprits[-1]} "
            f"from {low} to {high}{others}. Like the median of an even number of values, "
            "the fit can lie anywhere in between."
        )
        middle, ideas = (point + end) / 2, []
        if np.isfinite(middle).all():
            pins = {self.names[index]: float(middle[index]) for index in moving[-moves.shape[1] :]}
            spec = self.spec.fixing(pins)
            ideas.append(Idea(f"Fix {settings(self.names, middle, pins)}, halfway", spec))
        evidence = Evidence(direction=direction, points=np.array([point, end]))
        return Finding(
            "not-unique", message, "not-identified", culprits, evidence, checks, ideas=tuple(ideas)
        )

    def ideas(self, spec: Spec, finding: Finding) -> Iterator[Idea]:
        return iter(())

    def sampling(self, point: Array) -> Sampling | str:
        count, size = self.family.count, self.geometry.dimension
        exact = int(self.fitted_exactly(point).sum())
        if exact > size + 0.25 * (count - size) or count < size + 8:
            return (
                f"Standard errors are withheld: with {exact:,} of {counted(count, 'row')} fitted exactly, "
                "the residuals cannot show how densely the errors lie near zero."
            )
        return Sampling("expected", 1.0, count - size, {"degrees of freedom": float(count - size)})

    def _precision(self, point: Array) -> Array:
        """The inverse of Powell's kernel sandwich, with Hall and Sheather's bandwidth."""
        normal, count = NormalDist(), self.family.count
        residuals = self.weights * self.residuals(point[None])[0]
        used = residuals[self.weights > 0]
        share = min((1.5 * (normal.inv_cdf(0.975) * normal.pdf(0)) ** 2 / count) ** (1 / 3), 0.49)
        spread = min(used.std(ddof=1), np.ptp(np.quantile(used, [0.25, 0.75])) / 1.34)
        width = 2 * normal.inv_cdf(0.5 + share) * spread
        density = np.exp(-0.5 * (residuals / width) ** 2) * normal.pdf(0) / width
        bread, meat = np.zeros((2, len(point), len(point)))
        for _, rows in pieces(1, len(self.rows)):
            squares = self.weights[None, rows] ** 2
            bread += weighted_gram(self.matrix[rows], squares * density[rows])[0]
            meat += weighted_gram(self.matrix[rows], squares / 4)[0]
        frame = whitening(self)
        bread = bread @ frame
        precision: Array = bread @ np.linalg.pinv(frame.T @ meat @ frame, hermitian=True) @ bread.T
        return precision


def _build(request: Request) -> Problem:
    design = read_design(request)
    return Absolute(design, read_weights(request, design.selection), tuple(map(str, request.frame.columns)))


ABSOLUTE = Model(
    "absolute",
    "Least absolute deviations",
    "A line or plane for the median, which outliers in the response barely move.",
    "y ~ x + group",
    _build,
    lambda columns: columns.regression(columns.numbers),
    (WEIGHTS,),
)
