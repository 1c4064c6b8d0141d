"""The residual sum of squares of any curve, given the curve and its derivatives."""

from __future__ import annotations

import math
from abc import abstractmethod
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..numerics.arrays import Array, Index, dot, gram
from ..numerics.passes import pieces, summed
from ..numerics.spectrum import positive_definite
from ..problem import Curvature, Local, Sampling
from .parts.rows import RowProblem

if TYPE_CHECKING:
    from collections.abc import Callable

    from ..formulas import Selection

CAREFUL_BATCH = 64  # Larger batches are searches and maps, which can do without the last digits.
ILL_CONDITIONED = 1e-9


class Slopes(NamedTuple):
    fitted: Array  # (batch, rows)
    jacobian: Array  # (batch, parameters, rows)
    bend: Callable[[Array], Array] | None = None  # Weights per row -> the weighted sum of the rows' Hessians.


class LeastSquares(RowProblem):
    objective_name = "RSS"
    preferred_method = "levenberg-marquardt"
    has_expected_curvature = True

    def __init__(self, selection: Selection, response: Array, weights: Array | None) -> None:
        super().__init__(selection)
        self.response = response
        self.root_weights = None if weights is None else np.sqrt(weights)

    @abstractmethod
    def predict(self, points: Array, rows: slice | Index) -> Array:
        """Anything that broadcasts to (batch, rows)."""

    @abstractmethod
    def slopes(self, points: Array, rows: slice, second: bool) -> Slopes:
        """With `bend` if `second`."""

    def keep(self, positions: Index) -> None:
        super().keep(positions)
        self.response = self.response[positions]
        self.root_weights = None if self.root_weights is None else self.root_weights[positions]

    def weighted(self, values: Array, rows: slice) -> Array:
        return values if self.root_weights is None else values * self.root_weights[rows]

    def value(self, points: Array) -> Array:
        return summed(self._squares, points, len(self.rows))

    def _squares(self, points: Array, rows: slice) -> Array:
        residuals = self.weighted(self.response[rows] - self.predict(points, rows), rows)
        return dot(residuals, residuals)

    def _derivatives(self, curvature: Curvature, points: Array, rows: slice) -> Local:
        fitted, jacobian, bend = self.slopes(points, rows, curvature == "exact")
        residuals, jacobian = self.weighted(self.response[rows] - fitted, rows), self.weighted(jacobian, rows)
        matrix = None if curvature == "none" else 2 * gram(jacobian)
        if matrix is not None and bend is not None:
            matrix -= 2 * bend(self.weighted(residuals, rows))
        return Local(dot(residuals, residuals), -2 * (jacobian @ residuals[:, :, None])[:, :, 0], matrix)

    def derivatives(self, points: Array, curvature: Curvature) -> Local:
        local = summed(partial(self._derivatives, curvature), points, len(self.rows))
        careful = curvature == "expected" and len(points) <= CAREFUL_BATCH
        if careful and not positive_definite(np.asarray(local.curvature), ILL_CONDITIONED):
            return local._replace(root=self._root(points))
        return local

    def _root(self, points: Array) -> Array:
        """By QR of the Jacobian itself, a block of rows at a time."""
        root = np.zeros((*points.shape, points.shape[1]))
        for batch, rows in pieces(len(points), len(self.rows)):
            jacobian = self.weighted(self.slopes(points[batch], rows, False).jacobian, rows)
            root[batch] = np.linalg.qr(np.concatenate([root[batch], jacobian.swapaxes(1, 2)], axis=1), "r")
        return math.sqrt(2) * root

    def sampling(self, point: Array) -> Sampling | str:
        weights = np.ones(1) if self.root_weights is None else self.root_weights[self.root_weights > 0] ** 2
        count = len(self.rows) if self.root_weights is None else len(weights)
        rss = self.local_at(point, "expected").value[0]
        return normal_sampling(rss, count, self.geometry.dimension, float(np.log(weights).sum()))


def normal_sampling(rss: float, count: int, parameters: int, log_weights: float) -> Sampling:
    """For an objective that is the residual sum of squares, as R's lm and nls have it."""
    degrees = count - parameters
    variance = rss / degrees if degrees > 0 else math.nan
    log_likelihood = float(log_weights - count * (np.log(2 * np.pi * rss / count) + 1)) / 2
    statistics = {
        "residual standard error": math.sqrt(variance),
        "degrees of freedom": float(degrees),
        "deviance": float(rss),
        "log-likelihood": log_likelihood,
        "AIC": 2 * (parameters + 1 - log_likelihood),
    }
    return Sampling("expected", 2 * variance, degrees, statistics)
