"""A regression on a linear predictor: a generalized linear model."""

from functools import cached_property
from typing import Self

import numpy as np

from ...core.spec import Spec
from ...geometry import Geometry, Walls
from ...numerics.arrays import TINY, Array, Index
from ...numerics.derivatives import Curvature, Derivatives
from ...numerics.passes import pieces
from ..families.exponential import Binomial, Gaussian, Poisson, Squares
from ..parts.regression import Likelihood, Regression
from .design import LinearModel, Part
from .predictor import Linear, weighted_gram
lazy from ...formulas import Design

LARGE_BATCH = 256
LONG_TABLE = 100_000
UNCHANGED = 1e-6  # A typical change in eta that moves the standard errors by less than this share.


class Glm(LinearModel[Linear]):
    """It has one part, and one output for each row."""

    _information: tuple[Array, Array | None] | None = None  # The last one summed, and where.

    def __init__(self, spec: Spec, design: Design, likelihood: Likelihood, ridge: float = 0.0) -> None:
        self.part = part = Part(spec.formula, design, likelihood.weights)
        self.outputs, walls = part.outputs, _walls(part, likelihood)
        super().__init__(spec, design.names, [part], part.predictor, likelihood, ridge, walls)
        if isinstance(likelihood, Squares):
            self.method = "newton" if self.convex else "trust-region"
        if isinstance(likelihood, Binomial) and likelihood.canonical and not ridge:
            self.offers |= {"mm"}

    def local(self, points: Array, curvature: Curvature, geometry: Geometry | None = None) -> Derivatives:
        same = curvature == "expected" and self.likelihood.canonical and not self.firth
        return super().local(points, "exact" if same else curvature, geometry)

    def keep(self, positions: Index) -> Self:
        return super().keep(positions).edited(_information=None)

    def total(self, points: Array) -> Array:
        merged = self._merged if len(points) >= max(LARGE_BATCH, self.cost) else None
        return merged.total(points) if merged else super().total(points)

    def sums(self, coefficients: Array, curvature: Curvature) -> Derivatives:
        if len(coefficients) >= max(LARGE_BATCH, self.cost) and self._merged:
            return self._merged.sums(coefficients, curvature)
        regular = self.likelihood.canonical and not self.likelihood.bounded
        if not (len(coefficients) == 1 and self.cost > LONG_TABLE and curvature != "none" and regular):
            return super().sums(coefficients, curvature)
        # Newton's last step is so short that on a long table the information is not worth summing again.
        last = self._information
        reach = np.inf if isinstance(self.likelihood, Gaussian) else UNCHANGED  # A Gaussian's never changes.
        if last and (step := coefficients[0] - last[0]) @ self.part.gram @ step < reach**2:
            return super().sums(coefficients, "none")._replace(curvature=last[1])
        sums = super().sums(coefficients, curvature)
        self._information = coefficients[0], sums.curvature
        return sums

    def minimize_surrogate(self, points: Array) -> Array:
        above = np.broadcast_to(self._majorant, (*points.shape, points.shape[1]))
        return self.geometry.lowest(points, self.derivatives(points, "none")._replace(curvature=above))

    @cached_property
    def _majorant(self) -> Array:
        """Böhning and Lindsay (1988): no logistic curvature exceeds that at eta = 0."""
        return weighted_gram(self.predictor.matrix, self.likelihood.weigh(np.full((1, self.cost), 0.25)))

    @cached_property
    def _merged(self) -> Regression[Linear] | None:
        """With equal rows made one, whose mean response stands for them all. It pays over a large batch."""
        likelihood, matrix, offset = self.likelihood, self.predictor.matrix, self.predictor.offset
        if not isinstance(likelihood, Binomial | Poisson):
            return None
        keys = matrix if offset is None else np.column_stack([matrix, offset])
        _, first, group = np.unique(keys, axis=0, return_index=True, return_inverse=True)
        if len(first) > 0.8 * len(keys) or len(first) * keys.shape[1] ** 2 > 1e6:
            return None
        merged = likelihood.keep(first)
        merged.weights = np.bincount(group, likelihood.weights).astype(float)
        totals = np.bincount(group, likelihood.weigh(likelihood.response))
        merged.response = totals / np.maximum(merged.weights, TINY)
        kind = _FewCounts if isinstance(likelihood, Poisson) and likelihood.canonical else Regression[Linear]
        return kind(self.spec, self.names, self.predictor.keep(first), merged, self.geometry)


class _FewCounts(Regression[Linear]):
    """With the log link, the counts enter only through X'y, and all else is linear in the fitted means."""

    @cached_property
    def _table(self) -> tuple[Array, Index]:
        """What the means are multiplied by for each sum. Symmetry and an intercept repeat most of it."""
        matrix = self.predictor.matrix
        pairs = (matrix[:, :, None] * matrix[:, None, :]).reshape(self.cost, -1)
        table = self.likelihood.weigh(np.column_stack([np.ones(self.cost), matrix, pairs]).T)
        return np.unique(table, axis=0, return_inverse=True)

    def sums(self, coefficients: Array, curvature: Curvature) -> Derivatives:
        (count, size), (table, places) = coefficients.shape, self._table
        matrix, offset = self.predictor.matrix, self.predictor.offset
        sums = np.zeros((len(table), count))
        for batch, rows in pieces(count, self.cost):
            eta = matrix[rows] @ coefficients[batch].T
            if offset is not None:
                eta += offset[rows, None]
            sums[:, batch] += table[:, rows] @ np.exp(eta, out=eta)
        sums, counts = sums[places], self.likelihood.weigh(self.likelihood.response)
        observed, fixed = counts @ matrix, 0.0 if offset is None else counts @ offset
        second = None if curvature == "none" else sums[1 + size :].reshape(size, size, count).T
        return Derivatives(sums[0] - coefficients @ observed - fixed, sums[1 : 1 + size].T - observed, second)


def _walls(part: Part, likelihood: Likelihood) -> Walls | None:
    """Only rows whose loss stays finite at an edge need a wall there: the others repel by themselves."""
    normals, limits, offset = [], [], part.design.offset
    for mask, edge, side in likelihood.reachable_edges():
        normals.append(side * part.rows(mask))
        limits.append(side * (edge - (np.zeros(mask.sum()) if offset is None else offset[mask])))
    return Walls(np.vstack(normals), np.concatenate(limits)) if sum(map(len, limits)) else None
