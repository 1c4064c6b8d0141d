"""The lasso's two forms: a price on the sum of absolute coefficients, or a bound on it."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from ..numerics.arrays import EPS, Array, Mask, apply, diagonal, take
from ..numerics.spectrum import Spectrum
from .flat import TOUCHING, Geometry
from .pieces import Kinked, Quadratic, guess_piece, homotopy


class L1(Geometry):
    """The sum of `weights * abs(point)` costs `strength` a unit, or may not exceed `radius`.

    `dual` is diagonal, except that its first row may centre an intercept, whose weight is zero.
    Each coordinate of a step is then one parameter, so that a kink stays a kink and a zero is exact.
    """

    def __init__(self, dual: Array, weights: Array, strength: float, radius: float | None) -> None:
        self.units = dual.diagonal()
        basis = np.diag(1 / self.units)
        basis[0, 1:] = -dual[0, 1:] / self.units[1:] / self.units[0]
        super().__init__(len(weights), basis, dual=dual)
        self.weights, self.strength, self.radius, self.flat = weights, strength, radius, radius is None

    @cached_property
    def freedom(self) -> Array | None:
        if len(self.equalities):
            return super().freedom
        if self.held[0] or np.isfinite([self.lower[0], self.upper[0]]).any():  # Centring would move it.
            return (self.dual / self.units)[:, ~self.held]
        return np.eye(self.size)[:, ~self.held] if self.held.any() else None

    def metric(self, points: Array) -> Array:
        """On the standardised scale, which makes gradient descent the usual soft-thresholding iteration."""
        return np.eye(self.dimension)

    def total(self, points: Array) -> Array:
        return np.abs(points) @ self.weights

    def penalty(self, points: Array) -> Array:
        return self.strength * self.total(points)

    def contains(self, points: Array) -> Mask:
        inside = super().contains(points)
        return (
            inside if self.radius is None else inside & (self.total(points) <= self.radius * (1 + TOUCHING))
        )

    def on_surface(self, points: Array) -> Mask:
        return self.total(points) >= (np.inf if self.radius is None else self.radius * (1 - 1e-9))

    def feasible(self, points: Array) -> Array:
        """Shrunk in proportion; NaN if the fixed values and the bounds already overspend."""
        points = super().feasible(points)
        if self.radius is None:
            return points
        least = np.where(self.held | (self.weights == 0), points, np.clip(0.0, self.lower, self.upper))
        share = (self.radius - self.total(least)) / self.total(points - least)
        shrunk = np.where(self.contains(least)[:, None], least + share[:, None] * (points - least), np.nan)
        return np.where(self.contains(points)[:, None], points, shrunk)

    def minimize(self, points: Array, model: Spectrum, values: Array) -> tuple[Array, Array]:
        flat = model.values == 0
        bowl = Quadratic.of(model._replace(slopes=np.where(flat, 0.0, model.slopes)), values)
        usable = np.isfinite(points.sum(axis=1) + bowl.gradient.sum(axis=1))
        task, units = self._task(points, bowl.gradient, bowl.curvature)
        budget = None if self.radius is None else np.maximum(self.radius - self.total(points * self.held), 0)
        ends, found = guess_piece(task, self.strength, budget)
        for row in np.flatnonzero(usable & ~found):
            *_, (_, ends[row]) = homotopy(
                take(task, row), self.strength, np.inf if budget is None else budget[row]
            )
        moves, targets = self._landing(points, task, units, np.where(usable[:, None], ends, np.nan))
        idle = np.abs(self.penalty(targets) - self.penalty(points)) <= 100 * EPS * self.penalty(points)
        return np.where(flat & idle[:, None], 0.0, apply(bowl.inverse, moves)), targets

    def path(self, point: Array, gradient: Array, curvature: Array) -> Iterator[tuple[float, Array]]:
        """Every strength at which a quadratic's minimum turns a corner, largest first, with that minimum."""
        task, units = self._task(point[None], gradient[None], curvature[None])
        for strength, end in homotopy(take(task, 0)):
            yield strength, self._landing(point[None], task, units, end[None])[1][0]

    def slopes(self, point: Array, gradient: Array) -> Array:
        """On raising each free parameter, then on lowering it, with the penalty or the bound's own price."""
        task, _ = self._task(point[None], gradient[None], np.eye(self.dimension)[None])
        task, strength = take(task, 0), self.strength
        if self.on_surface(point[None])[0]:
            bare = task.slopes(task.point, gradient, 0.0)
            outward = np.stack([task.point >= 0, task.point <= 0]) & (task.weights > 0)
            strength = float((-bare / task.weights)[outward].max(initial=0.0))
        return task.slopes(task.point, gradient, strength)

    def user_gradient(self, point: Array, gradient: Array) -> Array:
        """The part that no kink or bound holds back, which vanishes at the optimum."""
        rising, falling = np.minimum(self.slopes(point, gradient), 0.0)
        remaining: Array = (rising - falling) @ self.coordinates
        return remaining

    def _task(self, points: Array, gradient: Array, curvature: Array) -> tuple[Kinked, Array]:
        """The free parameters, in the units that give the curvature a unit diagonal; and those units."""
        free, scale = ~self.held, np.sqrt(diagonal(curvature))
        scale = np.where(scale > 1e-7 * scale.max(axis=1, keepdims=True), scale, scale.max() or 1.0)
        units = scale * self.units[free]
        task = Kinked(
            points[:, free] * units,
            gradient / scale,
            curvature / scale[:, :, None] / scale[:, None, :],
            self.weights[free] / units,
            self.lower[free] * units,
            self.upper[free] * units,
        )
        return task, units

    def _landing(self, points: Array, task: Kinked, units: Array, ends: Array) -> tuple[Array, Array]:
        """The step to the ends of a task, and the points there, exactly on any kink or bound."""
        free = ~self.held
        moves = (ends - task.point) / units * self.units[free]
        targets = points + moves @ self.directions.T
        targets[:, free] = np.select(
            [ends <= task.lower, ends >= task.upper, (ends == 0) & (task.weights > 0)],
            [self.lower[free], self.upper[free], 0.0],
            targets[:, free],
        )
        return moves, targets
