"""The sums over rows behind value, score and information: one pass, a block of rows at a time."""

from __future__ import annotations

from functools import cached_property, partial
from typing import Any

import numpy as np

from ...numerics.arrays import BLOCK, Array, Index, gram
from ...numerics.passes import pieces, summed
from ...problem import Curvature, Local
from .families import Family, Poisson


class Sums:
    block = 8_192  # Rows. A block is read three times, and should stay in the cache meanwhile.

    def __init__(self, matrix: Array, offset: Array | None, family: Family) -> None:
        self.matrix, self.offset, self.family = matrix, offset, family
        self.bounded = bool(np.isfinite([family.low, family.high]).any())

    def product(self, coefficients: Array, rows: Any) -> Array:
        return np.asarray(coefficients @ self.matrix[rows].T)

    def score(self, slopes: Array, rows: slice) -> Array:
        return slopes @ self.matrix[rows]

    def information(self, weights: Array, rows: slice) -> Array:
        return weighted_gram(self.matrix[rows], weights)

    def eta(self, coefficients: Array, rows: Any) -> Array:
        eta = self.product(coefficients, rows)
        if self.offset is not None:
            eta += self.offset[rows]
        return eta

    def total(self, coefficients: Array) -> Array:
        return summed(self._total, coefficients, len(self.matrix), self.block)

    def derivatives(self, coefficients: Array, curvature: Curvature) -> Local:
        return summed(partial(self._derivatives, curvature), coefficients, len(self.matrix), self.block)

    def _total(self, coefficients: Array, rows: slice) -> Array:
        eta = self.eta(coefficients, rows)
        return self._sum(self.family.loss(eta, rows), eta, rows)

    def _derivatives(self, curvature: Curvature, coefficients: Array, rows: slice) -> Local:
        eta = self.eta(coefficients, rows)
        loss, slope, weight = self.family.terms(eta, rows, curvature)
        local = Local(self._sum(loss, eta, rows), self.score(self._weigh(slope, rows), rows))
        if curvature == "none":
            return local
        weight = np.full_like(eta, weight) if np.isscalar(weight) else weight
        return local._replace(curvature=self.information(self._weigh(weight, rows), rows))

    def merged(self) -> Sums:
        """With equal rows made one. Their mean response stands for them all if the loss is linear in it."""
        family = self.family
        keys = self.matrix if self.offset is None else np.column_stack([self.matrix, self.offset])
        _, first, group = np.unique(keys, axis=0, return_index=True, return_inverse=True)
        if len(first) > 0.8 * len(keys) or len(first) * keys.shape[1] ** 2 > 1e6:
            return self
        weights = np.ones(len(keys)) if family.weights is None else family.weights
        merged = family.keep(first)
        merged.weights = np.bincount(group, weights).astype(float)
        merged.response = np.bincount(group, weights * family.response) / np.maximum(merged.weights, 1e-300)
        kind = FewCounts if isinstance(family, Poisson) and family.canonical else FewSums
        return kind(self.matrix[first], None if self.offset is None else self.offset[first], merged)

    def _weigh(self, values: Any, rows: slice) -> Any:
        return values if self.family.weights is None else values * self.family.weights[rows]

    def _sum(self, loss: Array, eta: Array, rows: slice) -> Array:
        total: Array = loss.sum(axis=1) if self.family.weights is None else loss @ self.family.weights[rows]
        return np.where(self.family.outside(eta).any(axis=1), np.nan, total) if self.bounded else total


class FewSums(Sums):
    """For few weighted rows and many points: the weights are multiplied into the design once and for all."""

    def __init__(self, matrix: Array, offset: Array | None, family: Family) -> None:
        super().__init__(matrix, offset, family)
        self.weighted = matrix * np.asarray(family.weights)[:, None]
        self.pairs = (self.weighted[:, :, None] * matrix[:, None, :]).reshape(len(matrix), -1)

    def score(self, slopes: Array, rows: slice) -> Array:
        return np.asarray(slopes @ self.weighted[rows])

    def information(self, weights: Array, rows: slice) -> Array:
        return np.asarray(weights @ self.pairs[rows]).reshape(len(weights), self.matrix.shape[1], -1)

    def _weigh(self, values: Any, rows: slice) -> Any:
        return values


class FewCounts(FewSums):
    """With the log link, the counts enter only through X'y, and all else is linear in the fitted means."""

    @cached_property
    def _table(self) -> tuple[Array, Index]:
        """What the means are multiplied by for each sum. Symmetry and an intercept repeat most of it."""
        table = np.column_stack([np.asarray(self.family.weights), self.weighted, self.pairs]).T
        return np.unique(table, axis=0, return_inverse=True)

    def derivatives(self, coefficients: Array, curvature: Curvature) -> Local:
        (count, size), weights = coefficients.shape, np.asarray(self.family.weights)
        table, places = self._table
        sums = np.zeros((len(table), count))
        for batch, rows in pieces(count, len(weights)):
            eta = self.matrix[rows] @ coefficients[batch].T
            if self.offset is not None:
                eta += self.offset[rows, None]
            sums[:, batch] += table[:, rows] @ np.exp(eta, out=eta)
        sums = sums[places]
        observed = self.family.response @ self.weighted
        fixed = 0.0 if self.offset is None else self.family.response @ (weights * self.offset)
        matrix = None if curvature == "none" else sums[1 + size :].reshape(size, size, count).T
        return Local(sums[0] - coefficients @ observed - fixed, sums[1 : 1 + size].T - observed, matrix)


class CategorySums(Sums):
    """For a design with a category of many levels, whose indicator columns are tallied, not multiplied."""

    block = BLOCK

    def __init__(self, matrix: Array, offset: Array | None, family: Family, indicators: slice) -> None:
        super().__init__(matrix, offset, family)
        self.indicators, self.count = indicators, indicators.stop - indicators.start
        self.others = np.delete(np.arange(matrix.shape[1]), indicators)
        self.dense = np.asfortranarray(matrix[:, self.others])
        self.codes: Index = (matrix[:, indicators] @ np.arange(1.0, self.count + 1)).astype(np.intp)

    def product(self, coefficients: Array, rows: Any) -> Array:
        effects = np.pad(coefficients[:, self.indicators], ((0, 0), (1, 0)))
        return np.asarray(coefficients[:, self.others] @ self.dense[rows].T + effects[:, self.codes[rows]])

    def score(self, slopes: Array, rows: slice) -> Array:
        score = np.empty((len(slopes), self.matrix.shape[1]))
        score[:, self.others], score[:, self.indicators] = (
            slopes @ self.dense[rows],
            self._tally(slopes, rows),
        )
        return score

    def information(self, weights: Array, rows: slice) -> Array:
        dense, others, size = self.dense[rows], self.others, self.matrix.shape[1]
        information, levels = np.zeros((len(weights), size, size)), np.arange(size)[self.indicators]
        information[:, others[:, None], others] = weighted_gram(dense, weights)
        information[:, levels, levels] = self._tally(weights, rows)
        for index, column in zip(others, dense.T, strict=True):
            information[:, index, levels] = information[:, levels, index] = self._tally(
                weights * column, rows
            )
        return information

    def _tally(self, values: Array, rows: slice) -> Array:
        return np.array([np.bincount(self.codes[rows], each, self.count + 1)[1:] for each in values])


def weighted_gram(block: Array, weights: Array) -> Array:
    """X'WX for each row of `weights`."""
    size = block.shape[1]
    if len(weights) > size and size <= 16:  # One product of matrices serves the whole batch.
        pairs = (block[:, :, None] * block[:, None, :]).reshape(len(block), -1)
        return (weights @ pairs).reshape(-1, size, size)
    if len(weights) == 1 and weights.min() >= 0:  # A matrix times its own transpose takes half the work.
        return gram(block.T * np.sqrt(weights)[:, None])
    return (block.T * weights[:, None, :]) @ block
