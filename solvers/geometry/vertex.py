"""The lowest corner of a sum of absolute values, by walking down its edges (Barrodale and Roberts, 1973)."""

from typing import NamedTuple

import numpy as np

from ..numerics.arrays import Array, Index, norm
from ..numerics.cancellation import checkpoint

PARALLEL = 1e-10  # A row that changes less than this along an edge does not change.


class Corner(NamedTuple):
    rows: Index  # Those fitted exactly, one for each edge; -1 along an edge that changes no row.
    edges: Array  # Column j raises the fit of `rows[j]` by one, and keeps the others exact.
    multipliers: Array  # For every row, between its two costs: a subgradient whose sum is zero.

    def step(self, matrix: Array, residuals: Array) -> Array:
        """To where its rows are fitted exactly; refined, since the edges carry the walk's rounding."""
        step = np.zeros(len(self.rows))
        for _ in range(3):
            step += self.edges @ ((residuals[self.rows] - matrix[self.rows] @ step) * (self.rows >= 0))
        return step


def lowest_corner(
    matrix: Array, residuals: Array, costs: Array, pull: Array, rounding: float
) -> Corner | None:
    """Row i costs `residuals - matrix @ step` times `costs[0, i]` where that is positive, else `costs[1, i]`.

    A bound is a row with no cost on one side and an infinite one on the other. The columns should be roughly
    orthogonal, with entries of about one. `pull` is the downhill gradient of rows left out, and `rounding` is
    that of a slope. None if the cost falls without end.
    """
    above, below = costs
    size = matrix.shape[1]
    rows, edges, residuals = np.full(size, -1), np.eye(size), residuals.copy()
    sides = np.where((residuals > 0) | np.isinf(below), 1.0, -1.0)  # Zero for the rows fitted exactly.
    multipliers, jumps = np.where(sides > 0, above, below), above - below
    unplaced = np.ones(size, bool)
    for _ in range(100 * size + 1_000):
        checkpoint()
        lengths, gains = norm(edges.T), (pull + multipliers @ matrix) @ edges
        slopes = np.stack(
            [-gains - np.where(rows < 0, 0, below[rows]), gains + np.where(rows < 0, 0, above[rows])]
        )
        steepness = slopes.min(axis=0) / lengths
        edge = int(np.where(unplaced | ~unplaced.any(), steepness, np.inf).argmin())
        if not unplaced.any() and steepness[edge] >= -rounding:
            multipliers[rows[rows >= 0]] = -gains[rows >= 0]
            return Corner(rows, edges, multipliers)
        way, unplaced[edge] = (1.0 if slopes[0, edge] <= slopes[1, edge] else -1.0), False

        # The slope rises as each residual passes through zero. Stop at the one that turns it uphill.
        change = way * (matrix @ edges[:, edge])
        ahead = np.flatnonzero(sides * change > PARALLEL * lengths[edge])
        ahead = ahead[np.argsort(residuals[ahead] / change[ahead])]
        fall = -(steepness[edge] + rounding / 2) * lengths[edge]
        stop = int(np.searchsorted(np.cumsum(jumps[ahead] * np.abs(change[ahead])), fall))
        if stop == len(ahead):
            if steepness[edge] < -rounding:
                return None
            continue
        entering, passed = ahead[stop], ahead[:stop]
        residuals -= residuals[entering] / change[entering] * change
        sides[passed] *= -1
        if rows[edge] >= 0:
            sides[rows[edge]], passed = -way, np.append(passed, rows[edge])
        multipliers[passed] = np.where(sides[passed] > 0, above[passed], below[passed])
        rows[edge], sides[entering], multipliers[entering], residuals[entering] = entering, 0.0, 0.0, 0.0
        shares = matrix[entering] @ edges
        replaced = edges[:, edge] / shares[edge]
        edges -= np.outer(replaced, shares)
        edges[:, edge] = replaced
    return None
