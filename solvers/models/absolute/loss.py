"""The sum of absolute residuals, which is piecewise linear."""

from statistics import NormalDist
from typing import Any, Self

import numpy as np

from ...core.charts import shown_rows
from ...core.spec import Spec
from ...geometry import Geometry
from ...numerics.arrays import EPS, Array, Mask, norm
from ...numerics.derivatives import Curvature, Derivatives
from ...numerics.passes import pieces, summed
from ...problem import Objective
from ..families.exponential import Squares
from ..families.links import LINKS
from ..linear.objective import Glm
from ..linear.predictor import Linear
from ..parts.regression import Rows
from ..parts.rows import numeric_response
lazy from ...formulas import Design

MANY_ROWS = 5_000
MANY_POINTS = 64


class Deviations(Squares):
    """Its `terms` are still those of least squares, for the start and the charts."""

    measure = "sum of absolute residuals"

    def loss(self, eta: Array, rows: Rows) -> Array:
        return np.abs(eta - self.response[rows])

    def objective(self, total: Array) -> tuple[Array, Any]:
        return total, 1.0


class AbsoluteLoss(Glm):
    smooth = False

    def __init__(self, spec: Spec, design: Design, weights: Array | None) -> None:
        super().__init__(spec, design, Deviations(LINKS["identity"], numeric_response(design), weights))
        self.method, self.offers = "mm", frozenset({"values", "mm"})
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
        return (self.within(points) if len(points) >= MANY_POINTS else self).total(points)

    def within(self, points: Array) -> Self:
        """Rows whose residuals keep their signs throughout the box add up to a single row."""
        low, high, matrix = points.min(axis=0), points.max(axis=0), self.predictor.matrix
        if self.cost < MANY_ROWS // 10 or not np.isfinite(high - low).all():
            return self
        centre, moves = (low + high)[None] / 2, np.diag((high - low) / 2)[high > low]
        residuals = self.residuals(centre)[0]
        turning = np.abs(residuals) <= np.abs(self.change(moves)).sum(axis=0)
        if turning.mean() > 0.5:
            return self
        signs = np.sign(residuals) * self.weights * ~turning
        matrix, weights = np.vstack([matrix[turning], signs @ matrix]), np.append(self.weights[turning], 1.0)
        response = np.append(residuals[turning], signs @ residuals) + matrix @ self.coefficients(centre)[0]
        likelihood = Deviations(LINKS["identity"], response, weights)
        return self.edited(
            predictor=Linear(matrix), likelihood=likelihood, weights=weights, cost=len(weights)
        )

    def derivatives(self, points: Array, curvature: Curvature) -> Derivatives:
        """On a facet. The expected curvature is what standard errors rest on."""

        def slopes(some: Array, rows: slice) -> Array:
            return self.predictor.score(-np.sign(self.residuals(some, rows)) * self.weights[rows], rows)

        local = Derivatives(self.total(points), summed(slopes, points, self.cost))
        if curvature == "expected":
            return local._replace(curvature=np.array([self._precision(point) for point in points]))
        flat = np.zeros((*points.shape, points.shape[1]))
        return local if curvature == "none" else local._replace(curvature=flat)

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
        bread, meat = (
            self.predictor.information(self.weights[None] ** 2 * x, slice(None))[0] for x in (density, 1 / 4)
        )
        frame = whitening(self)
        bread = bread @ frame
        precision: Array = bread @ np.linalg.pinv(frame.T @ meat @ frame, hermitian=True) @ bread.T
        return precision


def whitening(loss: AbsoluteLoss) -> Array:
    """Free directions in the basis, along which the fitted values change independently and by about one."""
    geometry, sizes = loss.geometry, np.sqrt(loss.part.gram.diagonal())
    free = np.eye(geometry.size) if geometry.freedom is None else geometry.freedom
    free = free / norm(free.T * np.where(sizes > 0, sizes, 1.0))
    values, axes = np.linalg.eigh(free.T @ loss.part.gram @ free)
    frame: Array = free @ axes / np.sqrt(np.where(values > 1e-14, values, 1.0))
    return frame
