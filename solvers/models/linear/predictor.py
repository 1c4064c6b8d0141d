"""The linear predictor: the design matrix times the coefficients, plus any offset."""

from typing import Any, Self

import numpy as np

from ...numerics.arrays import Array, Index, edited, gram
from ..parts.regression import Chain, Predictor, Rows


class Linear(Predictor):
    block = 16_384  # A block is read three times, and should stay in the cache meanwhile.

    def __init__(self, matrix: Array, offset: Array | None = None) -> None:
        self.matrix, self.offset = matrix, offset

    def product(self, coefficients: Array, rows: Rows) -> Array:
        return np.asarray(coefficients @ self.matrix[rows].T)

    def score(self, slopes: Array, rows: slice) -> Array:
        return slopes @ self.matrix[rows]

    def information(self, weights: Array, rows: slice) -> Array:
        return weighted_gram(self.matrix[rows], weights)

    def outputs(self, coefficients: Array, rows: Rows) -> Array:
        eta = self.product(coefficients, rows)
        if self.offset is not None:
            eta += self.offset[rows]
        return eta

    def linearized(self, coefficients: Array, rows: slice, second: bool) -> tuple[Array, Chain]:
        def chain(slopes: Array, weights: Any) -> tuple[Array, Array | None]:
            if weights is None:
                return self.score(slopes, rows), None
            return self.score(slopes, rows), self.information(np.broadcast_to(weights, slopes.shape), rows)

        return self.outputs(coefficients, rows), chain

    def keep(self, positions: Index) -> Self:
        offset = None if self.offset is None else self.offset[positions]
        return edited(self, matrix=self.matrix.T.take(positions, axis=1).T, offset=offset)


class Tallied(Linear):
    """For a design with a category of many levels, whose indicator columns are tallied, not multiplied."""

    def __init__(self, matrix: Array, offset: Array | None, indicators: slice) -> None:
        super().__init__(matrix, offset)
        self.indicators, self.count = indicators, indicators.stop - indicators.start
        self.others = np.delete(np.arange(matrix.shape[1]), indicators)
        self.dense = np.asfortranarray(matrix[:, self.others])
        self.codes: Index = (matrix[:, indicators] @ np.arange(1.0, self.count + 1)).astype(np.intp)

    def keep(self, positions: Index) -> Self:
        return edited(super().keep(positions), dense=self.dense[positions], codes=self.codes[positions])

    def product(self, coefficients: Array, rows: Rows) -> Array:
        effects = np.hstack([np.zeros((len(coefficients), 1)), coefficients[:, self.indicators]])
        eta = effects.take(self.codes[rows], axis=1)
        return np.asarray(eta + coefficients[:, self.others] @ self.dense[rows].T)

    def score(self, slopes: Array, rows: slice) -> Array:
        score = np.empty((len(slopes), self.matrix.shape[1]))
        score[:, self.others] = slopes @ self.dense[rows]
        score[:, self.indicators] = self._tally(slopes, rows)
        return score

    def information(self, weights: Array, rows: slice) -> Array:
        dense, others, size = self.dense[rows], self.others, self.matrix.shape[1]
        information, levels = np.zeros((len(weights), size, size)), np.arange(size)[self.indicators]
        information[:, others[:, None], others] = weighted_gram(dense, weights)
        information[:, levels, levels] = self._tally(weights, rows)
        for index, column in zip(others, dense.T, strict=True):
            crossed = self._tally(weights * column, rows)
            information[:, index, levels] = information[:, levels, index] = crossed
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
