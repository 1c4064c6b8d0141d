"""The simplex, for an objective that is a convex quadratic, however singular."""

from functools import cached_property
from typing import Self

import numpy as np

from ..numerics.arrays import EPS, Array, apply, diagonal
from ..numerics.cancellation import checkpoint
from ..numerics.derivatives import Derivatives
from ..numerics.spectrum import Spectrum
from .flat import TOUCHING, Geometry
from .pieces import ROUNDING, Quadratic

MANY = 16  # From more free shares than this, building up from a corner beats dropping them one by one.


class Simplex(Geometry):
    """A flat direction that slopes is followed all the way to a bound."""

    def __init__(self, size: int) -> None:
        super().__init__(size, simplex=np.arange(size))

    @cached_property
    def freedom(self) -> Array:
        """Each free share but the first moves against the first."""
        free = np.eye(self.size)[:, ~self.held]
        return np.asarray(free[:, 1:] - free[:, :1])

    @cached_property
    def coordinates(self) -> Array:
        free = ~self.held
        return np.asarray(np.eye(self.size)[free][1:] - free / free.sum())

    def pressed(self, point: Array, gradient: Array) -> Array:
        """The bounds that keep a share from trading with the best partner it could have."""
        slope, free = self.user_gradient(point, gradient), ~self.held
        low, high = free & (point <= self.lower + TOUCHING), free & (point >= self.upper - TOUCHING)
        buy, sell = slope[free & ~high].min(initial=slope.max()), slope[free & ~low].max(initial=slope.min())
        sides: Array = (high & (2 * slope < buy + sell)).astype(float) - (low & (2 * slope > buy + sell))
        return np.asarray(np.diag(sides)[sides != 0])

    def along_walls(self, normals: Array) -> Self:
        return self.holding(np.asarray(normals.any(axis=0)))

    def user_gradient(self, point: Array, gradient: Array) -> Array:
        return gradient @ self.coordinates

    def restrict(self, points: Array, local: Derivatives) -> Derivatives:
        """Between two copies of one share only rounding curves, and scaling would blow that up."""
        moving = super().restrict(points, local)
        if local.curvature is None or moving.curvature is None:
            return moving
        curved = diagonal(moving.curvature) > 10 * EPS * diagonal(local.curvature) @ np.abs(self.directions)
        return moving._replace(curvature=moving.curvature * (curved[:, :, None] & curved[:, None, :]))

    def minimize(self, points: Array, model: Spectrum, values: Array) -> tuple[Array, Array]:
        steps = -model.slopes / values
        targets = points + self.displacement(points, apply(model.axes, steps))
        bounded = ~self.contains(targets) | (model.values == 0).any(axis=1)
        rows = np.flatnonzero(bounded & np.isfinite(targets).all(axis=1))
        if not len(rows):
            return steps, targets
        bowl = Quadratic.of(Spectrum(*(part[rows] for part in model)), values[rows])
        gradients = bowl.gradient @ self.coordinates
        curvatures = self.coordinates.T @ bowl.curvature @ self.coordinates
        for row, gradient, curvature in zip(rows, gradients, curvatures, strict=True):
            targets[row] = self._lowest(points[row], gradient, curvature)
        steps[rows] = apply(bowl.inverse, (targets - points)[rows] @ self.coordinates.T)
        return np.where((model.values == 0) & (model.slopes == 0), 0.0, steps), targets

    def _lowest(self, origin: Array, gradient: Array, curvature: Array) -> Array:
        """An active set: solve for the free shares, stop at the first bound, free those that would gain."""
        low, high = np.where(self.held, origin, self.lower), np.where(self.held, origin, self.upper)
        unit = np.abs(gradient).max() + curvature.diagonal().max() or 1.0
        gradient, curvature = gradient / unit, curvature / unit
        point, free = origin.copy(), (origin > low) & (origin < high)
        if ((origin < low) | (origin > high)).any():
            point, free = _corner(gradient, low, high), np.zeros_like(free)
        slope = gradient + curvature @ (point - origin)
        for turn in range(20 * self.size):
            checkpoint()
            chosen = np.flatnonzero(free)
            system = np.ones((len(chosen) + 1, len(chosen) + 1))
            system[:-1, :-1] = curvature[chosen[:, None], chosen] + ROUNDING * np.eye(len(chosen))
            system[-1, -1] = not len(chosen)
            move = np.linalg.solve(system, np.append(slope[chosen[:1]] - slope[chosen], 0.0))[:-1]
            walls = np.where(move > 0, high[chosen], low[chosen])
            room = np.where(move != 0, (walls - point[chosen]) / move, np.inf)
            share = min(room.min(initial=1.0), 1.0)
            if share < 1 and not turn and len(chosen) > MANY:
                point, free = _corner(gradient, low, high), np.zeros_like(free)
                slope = gradient + curvature @ (point - origin)
                continue
            reached = (room <= share) | (np.abs(point[chosen] + share * move - walls) < ROUNDING) & (
                move != 0
            )
            point[chosen] = np.where(reached, walls, point[chosen] + share * move)
            slope += share * move @ curvature[chosen]
            free[chosen[reached]] = False
            if share < 1:
                continue
            buy, sell = np.where(point < high, slope, np.inf), np.where(point > low, slope, -np.inf)
            price = slope[free].mean() if free.any() else sell.max()
            urge = np.where(free, 0.0, np.maximum(price - buy, sell - price))
            if not urge.max() > 10 * ROUNDING:
                break
            free[sell.argmax()] |= not free.any()
            eager = np.argsort(-urge)[: 1 + len(chosen) // MANY * 4]
            free[eager[urge[eager] > 0]] = True
        return point


def _corner(gradient: Array, low: Array, high: Array) -> Array:
    """The shares filled up in turn, the cheapest first."""
    order, point = np.argsort(gradient), low.copy()
    room = np.minimum(high - low, 1.0)[order]
    left = 1 - low.sum() - np.cumsum(room) + room
    point[order] += np.where(left < ROUNDING, 0.0, np.minimum(left, room))
    return np.minimum(point, high)
