"""Equations f(x) = 0, as the sum of the squares of f.

Newton's step for roots goes to where every tangent is zero, J s = -f. That is also the step to the bottom of
the quadratic |f + J s|^2, whose curvature 2 J'J is the "expected" one here.
"""

from dataclasses import replace

import numpy as np

from ...core.spec import Spec
from ...numerics.arrays import EPS, Array, Mask, apply, dot, scattered
from ...numerics.derivatives import Curvature, Derivatives
from ..typed.formula import Typed
from ..typed.function import Total
lazy from ...formulas import Expression
lazy from ...formulas.syntax import chained

ROUNDINGS = 100  # An equation holds if its sides differ by no more than this many.
SETTLED = 1e-7  # A Newton step of this share of each unknown leaves seven digits right.
BESIDE = 1e-4  # A move by this share of each unknown shows how much the sides can differ.
STEPS = 60  # Of Newton's method, where it serves the search or a check.
VANISHING = 1e-6  # A smaller unknown that is still shrinking may have its root at zero.


class System(Total):
    offers = Total.offers | {"expected curvature", "roots"}
    bounded_below = True

    def __init__(self, spec: Spec, equations: tuple[Expression, ...]) -> None:
        squares = [chained("product", [x.tree, x.tree], x.tree.span) for x in equations]
        whole = replace(equations[0], tree=chained("sum", squares, (0, len(spec.formula))))
        super().__init__(spec, Typed(whole, {}), None, maximize=False)
        self.equations = [Typed(equation, {}) for equation in equations]
        self.labels = [equation.typed(equation.tree) for equation in equations]
        self.name, self.method = "squared residual", "levenberg-marquardt"

    def residuals(self, points: Array) -> Array:
        """Each left side less its right, as (batch, equations)."""
        return np.hstack([equation.outputs(points, slice(None)) for equation in self.equations])

    def tangents(self, points: Array) -> tuple[Array, Array]:
        """The residuals, and their Jacobian (batch, equations, unknowns)."""
        values, slopes, _ = zip(*(x.jacobian(points, slice(None)) for x in self.equations), strict=True)
        return np.hstack(values), np.concatenate(slopes, axis=2).swapaxes(1, 2)

    def derivatives(self, points: Array, curvature: Curvature) -> Derivatives:
        if curvature != "expected":
            return super().derivatives(points, curvature)
        residuals, jacobian = self.tangents(points)
        missing = np.zeros((len(points), max(len(self.names) - len(self.equations), 0), len(self.names)))
        root, turned = np.sqrt(2) * np.concatenate([jacobian, missing], axis=1), jacobian.swapaxes(1, 2)
        gradient, matrix = 2 * apply(turned, residuals), 2 * turned @ jacobian
        return Derivatives(dot(residuals, residuals), gradient, matrix, root if len(self.names) > 1 else None)

    def error(self, points: Array, values: Array) -> Array:
        residuals, errors = self._bounded(points)
        return np.asarray(dot(2 * np.abs(residuals) + errors, errors) + EPS * values)

    def steps(self, points: Array) -> tuple[Array, Mask]:
        """Newton's steps; and whether the tangents have a common zero, without which they are compromises."""
        residuals, matrix, rows, columns = self._scaled(points)
        sides = residuals / rows
        moves = -apply(np.linalg.pinv(matrix), sides)
        left = np.abs(sides + apply(matrix, moves)) - self._bounded(points)[1] * ROUNDINGS / rows
        meet = (left <= ROUNDINGS * EPS * np.abs(moves).max(axis=1, keepdims=True)).all(axis=1)
        return moves / columns, meet

    def free_moves(self, point: Array) -> Array:
        """As columns, the moves that change no tangent's height."""
        _, [matrix], _, [columns] = self._scaled(point[None])
        _, sizes, axes = np.linalg.svd(np.vstack([matrix, np.eye(len(point))[self.geometry.held]]))
        moves = axes[np.count_nonzero(sizes > SETTLED) :]
        return np.asarray((np.where(np.abs(moves) > SETTLED, moves, 0.0) / columns).T)

    def newton(self, points: Array) -> Array:
        for _ in range(STEPS):
            steps = self.steps(points)[0]
            if not (np.abs(steps) > EPS * np.abs(points)).any():
                break
            points = (points + steps).clip(self.geometry.lower, self.geometry.upper)
        return points

    def balanced(self, points: Array) -> Mask:
        """For each point, whether rounding in the formula could be all that parts the sides."""
        residuals, errors = self._bounded(points)
        return np.asarray(((np.abs(residuals) <= ROUNDINGS * errors) & np.isfinite(errors)).all(axis=1))

    def are_roots(self, points: Array) -> Mask:
        return self._settled(points) | self._settled(self.zeroed(points))

    def zeroed(self, points: Array) -> Array:
        """Floating point has no end of digits near zero, so steps towards a root there never arrive."""
        shrinking = np.abs(points + self.steps(points)[0]) < (1 - SETTLED) * np.abs(points)
        return np.where(shrinking & (np.abs(points) < VANISHING), 0.0, points)

    def _settled(self, points: Array) -> Mask:
        """A short step is not enough, as just above a valley's floor: further steps must die out too."""

        def within(points: Array, share: float) -> Mask:
            steps, meet = self.steps(points)
            return np.asarray(meet & (np.abs(steps) <= share * np.abs(points)).all(axis=1))

        balanced = self.balanced(points)
        if (near := within(points, SETTLED) & ~balanced).any():
            ends = self.newton(points[near])
            stay = np.isclose(ends, points[near], ROUNDINGS * SETTLED, 0).all(axis=1)
            # Far enough out every step is short for the size of the unknowns, so the gap must be small too.
            gaps, errors = self._bounded(ends)
            beside = self.residuals(ends * (1 + BESIDE * (1 + scattered(len(self.names)))))
            small = ~(np.abs(gaps) > SETTLED * np.abs(beside) + ROUNDINGS * errors).any(axis=1)
            near[near.copy()] = stay & (self.balanced(ends) | (small & within(ends, ROUNDINGS * EPS)))
        return balanced | near

    def _scaled(self, points: Array) -> tuple[Array, Array, Array, Array]:
        """The residuals; the Jacobian, free of the units of equations and unknowns; and those units."""
        residuals, jacobian = self.tangents(points)
        jacobian = np.where(np.isfinite(jacobian) & ~self.geometry.held, jacobian, 0.0)
        rows = _largest(jacobian, axis=2)
        columns = _largest(jacobian / rows, axis=1)
        return residuals, jacobian / rows / columns, rows[:, :, 0], columns[:, 0]

    def _bounded(self, points: Array) -> tuple[Array, Array]:
        _, residuals, errors = zip(*(equation.bounded(points) for equation in self.equations), strict=True)
        return np.hstack(residuals), np.hstack(errors)


def _largest(matrices: Array, axis: int) -> Array:
    sizes = np.abs(matrices).max(axis=axis, keepdims=True)
    return np.where(sizes > 0, sizes, 1.0)
