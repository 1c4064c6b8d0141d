"""Curves in which some parameters enter linearly, and so can be solved for."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ..numerics.arrays import Array, Mask, apply, dot, norm
from ..numerics.passes import summed
from ..problem import Curvature, Local, Problem
from .draws import draw, ranked, redraw
from .expressions import phases

if TYPE_CHECKING:
    from .nonlinear import Curve

DRAWS = 1_500


def solvable(curve: Curve, held: Mask) -> Mask:
    return np.asarray(np.isin(np.arange(len(held)), curve.expression.linear) & _unrestricted(curve, held))


def _unrestricted(curve: Curve, held: Mask) -> Mask:
    return np.asarray(~held & np.isinf(curve.geometry.lower) & np.isinf(curve.geometry.upper))


def solve_linear(curve: Curve, solved: Mask, points: Array) -> tuple[Array, Array, Array]:
    """The points completed; their residuals; and orthonormal rows spanning the linear terms."""
    points, rows = np.where(solved, 0.0, points), slice(None)
    rest, jacobian, _ = curve.slopes(points, rows, False)
    residuals = curve.weighted(curve.response - rest, rows)
    terms = curve.weighted(jacobian[:, solved], rows)
    count = terms.shape[1]
    unmix = np.tile(np.eye(count), (len(points), 1, 1))
    for index in range(count):  # Gram-Schmidt, which unlike LAPACK lets one bad point fail alone.
        term, mix = terms[:, index], unmix[:, index]
        largest = np.abs(term).max(axis=1, keepdims=True) + 1e-300
        term /= largest
        mix /= largest
        for earlier in range(index):
            overlap = dot(terms[:, earlier], term)[:, None]
            term -= overlap * terms[:, earlier]
            mix -= overlap * unmix[:, earlier]
        length = norm(term)[:, None]
        length[length < 1e-9] = np.inf  # It repeats earlier terms, so it is left at zero.
        term /= length
        mix /= length
        share = dot(term, residuals)[:, None]
        residuals = residuals - share * term
        points[:, solved] += share * mix
    return points, residuals, terms


class Separated(Problem):
    """The curve with its linear parameters solved for at every point (Golub and Pereyra, 1973).

    That leaves fewer to search over, and straightens the narrow valleys that scale factors cause.
    """

    has_expected_curvature = True
    preferred_method = "levenberg-marquardt"

    def __init__(self, curve: Curve, held: Mask) -> None:
        super().__init__()
        self.solved = solvable(curve, held)
        self.curve, self.names, self.rows = curve, curve.names, curve.rows
        self.geometry = curve.geometry.holding(self.solved)
        self.phases = np.isin(self.names, phases(curve.expression)) & _unrestricted(curve, held)

    def canonical(self, points: Array) -> Array:
        return solve_linear(self.curve, self.solved, self._wrapped(points))[0]

    def _wrapped(self, points: Array) -> Array:
        return np.where(self.phases, (points + np.pi) % (2 * np.pi) - np.pi, points)

    def value(self, points: Array) -> Array:
        def squares(points: Array, _: slice) -> Array:
            return norm(solve_linear(self.curve, self.solved, points)[1]) ** 2

        return summed(squares, points, self.work, block=self.work)

    def derivatives(self, points: Array, curvature: Curvature) -> Local:
        """Kaufman's (1975) Jacobian: the usual one, less what the linear terms can absorb."""
        points, residuals, terms = solve_linear(self.curve, self.solved, points)
        whole = self.curve.weighted(self.curve.slopes(points, slice(None), False).jacobian, slice(None))
        jacobian = whole - whole @ terms.swapaxes(1, 2) @ terms
        jacobian[norm(jacobian) < 1e-10 * norm(whole)] = 0
        gram = 2 * jacobian @ jacobian.swapaxes(1, 2)
        return Local(dot(residuals, residuals), -2 * apply(jacobian, residuals), gram)

    def wild(self, points: Array) -> Mask:
        if len(self.curve.data) > 1 or not len(points):
            return super().wild(points)
        [(name, x)] = self.curve.data.items()
        knots, shares = np.unique(x), np.array([[0.0], [0.37], [0.71], [1.0]])
        between = (knots[:-1] + shares * np.diff(knots)).ravel()
        heights = self.curve.expression.bind({name: between})(self.canonical(points)).value
        heights = np.broadcast_to(heights, (len(points), len(between))).reshape(len(points), len(shares), -1)
        rises = heights[:, -1:] - heights[:, :1]
        strays = norm(heights - heights[:, :1] - shares * rises).max(axis=1)
        return np.asarray(~(strays <= 0.75 * norm(rises[:, 0])))

    def _draw(self, count: int, random: np.random.Generator) -> Array:
        columns, weights = [*self.curve.data.values(), self.curve.response], [4] * len(self.curve.data) + [1]
        return self._wrapped(draw(columns, (count, len(self.names)), random, weights))

    def guess(self, known: Array, random: np.random.Generator) -> Array:
        count = DRAWS if (np.isnan(known) & ~self.solved).any() else 1
        return ranked(self, self._draw(count, random), known, random)

    def vary(self, best: Array, known: Array, random: np.random.Generator) -> Array:
        free = np.isnan(known) & ~self.solved
        if free.sum() < 2:
            return best[:0]
        return ranked(self, redraw(best, free, self._draw(DRAWS // 2, random), random), known, random)
