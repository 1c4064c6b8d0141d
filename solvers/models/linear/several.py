"""Several linear predictors at once. With X_j the design of output j, and l a row's loss,

gradient_j = X_j' dl/d eta_j        curvature_jk = X_j' diag(d2l / d eta_j d eta_k) X_k
"""

from collections.abc import Iterator
from itertools import combinations_with_replacement
from typing import Any, NamedTuple, Self

import numpy as np

from ...numerics.arrays import Array, Index, edited
from ..parts.regression import Chain, Likelihood, Predictor, Rows
from .predictor import Linear

# Second derivatives in outputs j <= k, made only when asked for. For j < k, a further first axis may
# hold those in k, k + 1, ... if these share a design.
Bends = Iterator[tuple[int, int, Array]]


class Output(NamedTuple):
    linear: Linear
    places: Index  # Of its coefficients among the parameters. Outputs may share some.


class VectorLikelihood(Likelihood):
    """eta and the slopes are (outputs, batch, rows), the loss is (batch, rows), and the curvature is `Bends`.

    `recession` is (outputs, rows) too, with NaN where the loss ignores an output.
    """

    def squares(self, slopes: Array) -> Bends:
        return (
            (j, k, slopes[j] * slopes[k]) for j, k in combinations_with_replacement(range(len(slopes)), 2)
        )

    def weigh(self, values: Any, rows: Rows = slice(None)) -> Any:
        if self.weights is not None and isinstance(values, Iterator):
            return ((j, k, self.weigh(bend, rows)) for j, k, bend in values)
        return super().weigh(values, rows)


class Several(Predictor):
    block = Linear.block

    def __init__(self, each: list[Output], size: int) -> None:
        self.each, self.size = each, size

    def product(self, coefficients: Array, rows: Rows) -> Array:
        return np.stack([linear.product(coefficients[:, at], rows) for linear, at in self.each])

    def outputs(self, coefficients: Array, rows: Rows) -> Array:
        return np.stack([linear.outputs(coefficients[:, at], rows) for linear, at in self.each])

    def score(self, slopes: Array, rows: slice) -> Array:
        score = np.zeros((slopes.shape[1], self.size))
        for (linear, at), slope in zip(self.each, slopes, strict=True):
            score[:, at] += linear.score(slope, rows)
        return score

    def linearized(self, coefficients: Array, rows: slice, second: bool) -> tuple[Array, Chain]:
        def chain(slopes: Array, bends: Bends | None) -> tuple[Array, Array | None]:
            if bends is None:
                return self.score(slopes, rows), None
            curvature = np.zeros((len(coefficients), self.size, self.size))
            for j, k, weights in bends:
                (left, down), right = self.each[j], self.each[k].linear
                flat = weights.reshape(-1, weights.shape[-1])
                across = np.concatenate([at for _, at in self.each[k : k + len(flat) // len(coefficients)]])
                if left is right:
                    block = left.information(flat, rows)
                else:
                    block = _crossed(left.matrix[rows], flat, right.matrix[rows])
                block = np.moveaxis(block.reshape(-1, len(coefficients), *block.shape[1:]), 0, 2)
                block = block.reshape(len(coefficients), len(down), len(across))
                curvature[:, down[:, None], across] += block
                if j != k:
                    curvature[:, across[:, None], down] += block.swapaxes(1, 2)
            return self.score(slopes, rows), curvature

        return self.outputs(coefficients, rows), chain

    def keep(self, positions: Index) -> Self:
        kept = {linear: linear.keep(positions) for linear in {output.linear for output in self.each}}
        return edited(self, each=[Output(kept[linear], at) for linear, at in self.each])


def _crossed(left: Array, weights: Array, right: Array) -> Array:
    """X'WZ for each row of `weights`."""
    scaled = (right.T * weights[:, None, :]).reshape(-1, len(right))
    return (scaled @ left).reshape(len(weights), -1, left.shape[1]).swapaxes(1, 2)
