"""The sum of absolute residuals, which is piecewise linear."""

from statistics import NormalDist
from typing import Any, Self

import numpy as np

from ...core.charts import shown_rows
from ...core.spec import Spec
from ...geometry import Geometry
from ...numerics.arrays import EPS, Array, Mask, norm
from ...numerics.derivatives import Curvature, Derivatives
from ...numerics.passes import pieces
from ...problem import Objective
from ..families.exponential import least_squares
from ..linear.objective import Glm
from ..linear.predictor import weighted_gram
from ..parts.rows import numeric_response
lazy from ...formulas import Design

MANY_ROWS = 5_000
MANY_POINTS = 64


class AbsoluteLoss(Glm):
    """The linear model's design, with another loss."""

    smooth = False
    facets: tuple[tuple[float, Array, Array], ...] = ()  # From `within`: a value, its slope, and where.

    def __init__(self, spec: Spec, design: Design, weights: Array | None) -> None:
        super().__init__(spec, design, least_squares(numeric_response(design), weights))
        self.name, self.method, self.offers = "sum of absolute residuals", "mm", frozenset({"values", "mm"})
        self.weights = np.ones(self.cost) if weights is None else weights
        shown = shown_rows(self.cost)
        sizes = np.abs(self.likelihood.response[shown])
        self.ordinary = float(np.median(sizes[sizes > 0])) if sizes.any() else 0.0  # The size of a response,
        self.reach = np.median(np.abs(self.predictor.matrix[shown]), axis=0)  # and of each column.

    def sample(self, rows: int) -> Self:
        """MM moves every parameter, so a first fit to a sample would not keep the user's starts."""
        return self

    def local(self, points: Array, curvature: Curvature, geometry: Geometry | None = None) -> Derivatives:
        """The expected curvature is not the exact one, which is zero."""
        return Objective.local(self, points, curvature, geometry)

    def residuals(self, points: Array, rows: Any = slice(None)) -> Array:
        residuals: Array = self.likelihood.response[rows] - self.eta(points, rows)
        return residuals

    def typical(self, point: Array) -> float:
        """The size of a residual, whatever the outliers and exact fits."""
        rows = slice(None, None, 1 + self.cost // 4_000)
        sizes, rounding = np.abs(self.residuals(point[None], rows)[0]), self.rounding(point, rows)
        sizes = np.sort(sizes[sizes > 100 * rounding])
        return float(sizes[len(sizes) // 2] if len(sizes) else rounding.max()) or 1e-100

    def value(self, points: Array) -> Array:
        return (self.within(points) if len(points) >= MANY_POINTS else self)._summed(points)

    def _summed(self, points: Array) -> Array:
        total = np.zeros(len(points))
        for level, slope, centre in self.facets:
            total += level + self.coefficients(points - centre) @ slope
        for batch, rows in pieces(len(points), self.cost):
            total[batch] += np.abs(self.residuals(points[batch], rows)) @ self.weights[rows]
        return total

    def within(self, points: Array) -> Self:
        """Rows whose residuals keep their signs throughout the box add up to one flat facet."""
        low, high = points.min(axis=0), points.max(axis=0)
        if self.cost < MANY_ROWS // 10 or not np.isfinite(high - low).all():
            return self
        centre, moves = (low + high) / 2, np.diag((high - low) / 2)[high > low]
        level, slope, turning = 0.0, np.zeros(len(centre)), np.zeros(self.cost, bool)
        for _, rows in pieces(1, self.cost):
            residuals = self.residuals(centre[None], rows)[0]
            turning[rows] = np.abs(residuals) <= np.abs(self.change(moves, rows)).sum(axis=0)
            turning[0] = True  # A problem needs a row.
            signs = np.sign(residuals) * self.weights[rows] * ~turning[rows]
            level, slope = level + signs @ residuals, slope - signs @ self.predictor.matrix[rows]
        if turning.mean() > 0.5:
            return self
        kept = self.keep(np.flatnonzero(turning))
        return kept.edited(weights=self.weights[turning], facets=(*self.facets, (level, slope, centre)))

    def derivatives(self, points: Array, curvature: Curvature) -> Derivatives:
        """On a facet. The expected curvature is what standard errors rest on."""
        value, gradient = np.zeros(len(points)), np.zeros(points.shape)
        for batch, rows in pieces(len(points), self.cost):
            residuals = self.residuals(points[batch], rows)
            value[batch] += np.abs(residuals) @ self.weights[rows]
            gradient[batch] -= np.sign(residuals) * self.weights[rows] @ self.predictor.matrix[rows]
        if curvature == "expected":
            return Derivatives(value, gradient, np.array([self._precision(point) for point in points]))
        return Derivatives(
            value, gradient, None if curvature == "none" else np.zeros((*points.shape, len(self.names)))
        )

    def rounding(self, point: Array, rows: slice = slice(None)) -> Array:
        """Of each residual: from its own terms, and from the ordinary rows that decided the point."""
        sizes, matrix = np.abs(self.geometry.dual) @ np.abs(point), self.predictor.matrix[rows]
        rounding: Array = np.abs(self.likelihood.response[rows]) + self.ordinary + self.reach @ sizes
        for _, block in pieces(1, len(matrix)):
            rounding[block] += np.abs(matrix[block]) @ sizes
        return 16 * EPS * rounding

    def fitted_exactly(self, point: Array) -> Mask:
        residuals = self.residuals(point[None])[0]
        exact: Mask = np.abs(residuals) <= self.rounding(point) + 1e-9 * self.typical(point)
        return exact & (self.weights > 0)

    def _precision(self, point: Array) -> Array:
        """The inverse of Powell's kernel sandwich, with Hall and Sheather's bandwidth."""
        normal, count = NormalDist(), self.likelihood.count
        residuals = self.weights * self.residuals(point[None])[0]
        used = residuals[self.weights > 0]
        share = min((1.5 * (normal.inv_cdf(0.975) * normal.pdf(0)) ** 2 / count) ** (1 / 3), 0.49)
        spread = min(used.std(ddof=1), np.ptp(np.quantile(used, [0.25, 0.75])) / 1.34)
        width = 2 * normal.inv_cdf(0.5 + share) * spread
        density = np.exp(-0.5 * (residuals / width) ** 2) * normal.pdf(0) / width
        bread, meat = np.zeros((2, len(point), len(point)))
        for _, rows in pieces(1, self.cost):
            squares = self.weights[None, rows] ** 2
            bread += weighted_gram(self.predictor.matrix[rows], squares * density[rows])[0]
            meat += weighted_gram(self.predictor.matrix[rows], squares / 4)[0]
        frame = whitening(self)
        bread = bread @ frame
        precision: Array = bread @ np.linalg.pinv(frame.T @ meat @ frame, hermitian=True) @ bread.T
        return precision


def whitening(loss: AbsoluteLoss) -> Array:
    """Free directions in the basis, along which the fitted values change independently and by about one."""
    geometry, sizes = loss.geometry, np.sqrt(loss.gram.diagonal())
    free = np.eye(geometry.size) if geometry.freedom is None else geometry.freedom
    free = free / norm(free.T * np.where(sizes > 0, sizes, 1.0))
    values, axes = np.linalg.eigh(free.T @ loss.gram @ free)
    frame: Array = free @ axes / np.sqrt(np.where(values > 1e-14, values, 1.0))
    return frame
