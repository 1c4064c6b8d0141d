"""Flat space, cut down by fixed parameters, bounds, a sum of one, and the walls of a model's domain."""

from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
lazy from scipy.optimize import nnls

from ..numerics.arrays import Array, Index, Mask, apply, dot, each, edited, norm, some, take
from ..numerics.cancellation import checkpoint
from ..numerics.derivatives import Derivatives
from ..numerics.spectrum import Spectrum, natural_scale
from .nearest import nearest

TOUCHING = 1e-11  # A point this near a wall, relative to its own size, is on it.
STIFFNESS = 1e4  # The curvature added across a wall, in natural units.


class Walls(NamedTuple):
    """The constraints `normals @ point <= limits`."""

    normals: Array
    limits: Array


class Geometry:
    """Steps have one coordinate per direction in which a point is free to move; `frame` holds the directions.

    `basis` has as columns the directions, in the user's parameters, along which the problem differentiates:
    a model picks them so that its curvature is well conditioned.
    """

    adjustable = True  # Users may fix and bound parameters.
    flat = True  # Only bounds and walls stand in the way, so that any method can find its way.

    def __init__(
        self,
        size: int,
        basis: Array | None = None,
        *,
        dual: Array | None = None,
        simplex: Index | None = None,
        walls: Walls | None = None,
    ) -> None:
        self.size = size
        self.plain = basis is None
        self.basis = np.eye(size) if basis is None else basis
        if dual is None:
            dual = self.basis if self.plain else np.asarray(np.linalg.inv(self.basis), float)
        self.dual = dual
        self.simplex = simplex  # These parameters are at least zero, and sum to one.
        self.walls = walls
        self.held = np.zeros(size, bool)
        self.lower, self.upper = np.full(size, -np.inf), np.full(size, np.inf)
        self.equalities = np.empty((0, size))  # Combinations of the parameters that no step may change.
        if simplex is not None:
            self.lower[simplex] = 0.0
            self.equalities = np.zeros((1, size))
            self.equalities[0, simplex] = 1

    def edited(self, **changes: object) -> Self:
        return edited(self, **changes)

    def holding(self, mask: Mask) -> Self:
        """With those parameters, too, kept wherever each point has them."""
        return self.edited(held=self.held | mask) if some(mask & ~self.held) else self

    @cached_property
    def freedom(self) -> Array | None:
        """The free directions in the basis, if anything is held.

        Found by elimination: an orthonormal null space would mix parameters whose units differ wildly.
        """
        if not len(self.equalities) and not some(self.held):
            return None
        if self.plain and not len(self.equalities):
            return np.eye(self.size)[:, ~self.held]
        rows = np.vstack([self.equalities, np.eye(self.size)[self.held]]) @ self.basis
        triangle, order = _pivoted(rows / norm(rows)[:, None])
        rank = int((np.abs(triangle.diagonal()) > 1e-12).sum())
        freedom = np.zeros((self.size, self.size - rank))
        freedom[order[:rank]] = -np.linalg.solve(triangle[:rank, :rank], triangle[:rank, rank:])
        freedom[order[rank:]] = np.eye(self.size - rank)
        return freedom

    @cached_property
    def directions(self) -> Array:
        return self.basis if self.freedom is None else self.basis @ self.freedom * ~self.held[:, None]

    @cached_property
    def coordinates(self) -> Array:
        """Turns a feasible move in the parameters back into a step."""
        return (
            self.dual if self.freedom is None else np.asarray(np.linalg.pinv(self.freedom) @ self.dual, float)
        )

    @cached_property
    def constraints(self) -> Walls | None:
        """Finite upper bounds, then finite lower bounds, then the walls."""
        if not len(self._bounded):
            return self.walls
        normals = np.vstack([np.eye(self.size), -np.eye(self.size)])[self._bounded]
        limits = np.concatenate([self.upper, -self.lower])[self._bounded]
        if self.walls is None:
            return Walls(normals, limits)
        return Walls(np.vstack([normals, self.walls.normals]), np.concatenate([limits, self.walls.limits]))

    @cached_property
    def _bounded(self) -> Index:
        return np.flatnonzero(np.isfinite([self.upper, self.lower]) & ~self.held)

    @property
    def dimension(self) -> int:
        return int(self.directions.shape[1])

    def frame(self, points: Array) -> Array:
        """The direction, in the parameters, of each coordinate of a step. It may lack the batch axis."""
        return self.directions

    def frame_at(self, point: Array) -> Array:
        return self.frame(point[None]).reshape(self.size, self.dimension)

    def metric(self, points: Array) -> Array:
        """How gradient descent measures a step: by its length in the user's parameters."""
        frame = self.frame(points)
        return frame.swapaxes(-1, -2) @ frame

    def user_gradient(self, point: Array, gradient: Array) -> Array:
        """A restricted gradient in the user's parameters, less the part that no step can follow."""
        return gradient @ (self.dual if self.freedom is None else self._projector)

    @cached_property
    def _projector(self) -> Array:
        """The pseudo-inverse of `directions`, by QR since their lengths may differ wildly."""
        spanning, triangle = np.linalg.qr(self.directions)
        return np.asarray(np.linalg.solve(triangle, spanning.T))

    def magnitude(self, points: Array) -> Array:
        """How large each coordinate of the position is: rounding moves it by about EPS times this."""
        if self.plain and self.freedom is None:
            return np.abs(points)
        return np.abs(points) @ np.abs(self.coordinates).T

    def restrict(self, points: Array, local: Derivatives) -> Derivatives:
        return local if self.freedom is None else along(local, self.freedom)

    def displacement(self, points: Array, steps: Array) -> Array:
        return steps if self.plain and self.freedom is None else apply(self.frame(points), steps)

    def retract(self, points: Array) -> Array:
        """Back onto the geometry after a straight move."""
        return points

    def penalty(self, points: Array) -> Array | float:
        """Any part of the value that the derivatives leave out and `minimize` allows for."""
        return 0.0

    def contains(self, points: Array) -> Mask:
        if self.constraints is None:
            return np.ones(len(points), bool)
        room, slack = self._room(points)
        return each(room >= -slack)

    def feasible(self, points: Array) -> Array:
        """A point near each that obeys the bounds and the sum. Held parameters stay."""
        points = np.where(self.held, points, points.clip(self.lower, self.upper))
        if self.simplex is None:
            return points
        loose = self.simplex[~self.held[self.simplex]]
        share = 1 - points[:, self.simplex[self.held[self.simplex]]].sum(axis=1, keepdims=True)
        sizes = points[:, loose] + (points[:, loose].sum(axis=1, keepdims=True) == 0)
        points[:, loose] = sizes * share / sizes.sum(axis=1, keepdims=True)
        if some((points < self.lower) | (points > self.upper)):
            ones = np.ones((len(points), self.dimension))
            level = Spectrum(ones[:, None] * np.eye(self.dimension), ones, 0 * ones)
            points = self.minimize(points, level, ones)[1]
        return np.where(share < -TOUCHING, np.nan, points)

    def minimize(self, points: Array, model: Spectrum, values: Array) -> tuple[Array, Array]:
        """The step along the model's axes to its minimum, given those curvatures; and where it lands."""
        steps = -model.slopes / values
        targets = points + self.displacement(points, apply(model.axes, steps))
        if self.constraints is not None:
            normals, limits = self.constraints
            rows = np.flatnonzero((targets @ normals.T > limits).any(axis=1))
            if len(rows) and self.walls is None:  # Usually one bound binds, and those rows go in one batch.
                steps[rows], targets[rows] = self._onto_bound(points[rows], take(model, rows), values[rows])
                rows = rows[~each(targets[rows] @ normals.T <= limits)]
            for row in rows:
                checkpoint()
                steps[row], targets[row] = self._inside(
                    points[row], model.axes[row], model.slopes[row], values[row]
                )
        return steps, targets

    def lowest(self, points: Array, bowl: Derivatives) -> Array:
        """The feasible minimum of a convex quadratic, given in the basis."""
        local = self.restrict(points, bowl)
        model = Spectrum.of(local, natural_scale(local))
        return self.minimize(points, model, np.where(model.values > 0, model.values, 1.0))[1]

    def touching(self, points: Array) -> Mask:
        """For each point, the constraints on which it lies."""
        if self.constraints is None:
            return np.empty((len(points), 0), bool)
        room, slack = self._room(points)
        return room <= slack

    def pressed(self, point: Array, gradient: Array) -> Array:
        """Normals of the constraints that keep a point from following the gradient of `restrict`."""
        touching = np.flatnonzero(self.touching(point[None]))
        if self.constraints is None or not len(touching) or not np.isfinite(gradient).all():
            return np.empty((0, self.size))

        normals = self.constraints.normals[touching]
        forces = nnls((normals @ self.directions).T, -gradient, maxiter=50 * len(touching) + 100)[0]
        pressed: Array = normals[forces > 0]
        return pressed

    def stiffened(self, points: Array, local: Derivatives) -> Derivatives:
        """Negative curvature across a wall that holds a point must not spoil the step along it."""
        if self.constraints is None or local.curvature is None or local.root is not None:
            return local
        curvature, scale = np.array(local.curvature), natural_scale(local)
        for row in np.flatnonzero(self.touching(points).any(axis=1)):
            normals = self.pressed(points[row], local.gradient[row]) @ self.directions
            normals /= norm(normals / scale[row])[:, None]
            curvature[row] += STIFFNESS * normals.T @ normals
        return local._replace(curvature=curvature)

    def on_surface(self, points: Array) -> Mask:
        """Whether each point lies on a boundary that is not among `constraints`."""
        return np.zeros(len(points), bool)

    def along_walls(self, normals: Array) -> Self:
        """The face on which those constraints hold exactly."""
        return self.edited(equalities=np.vstack([self.equalities, normals])) if len(normals) else self

    def _room(self, points: Array) -> tuple[Array, Array]:
        assert self.constraints is not None
        sides = self._bounded
        reach = points[:, sides % self.size] * np.where(sides < self.size, 1.0, -1.0)
        sizes = np.abs(reach)
        if self.walls is not None:
            reach = np.hstack([reach, points @ self.walls.normals.T])
            sizes = np.hstack([sizes, np.abs(points) @ np.abs(self.walls.normals).T])
        return self.constraints.limits - reach, TOUCHING * sizes

    @np.errstate(all="ignore")
    def _onto_bound(self, points: Array, model: Spectrum, values: Array) -> tuple[Array, Array]:
        """The minimum on the bound that the full step most oversteps: the best, if it obeys the others."""
        assert self.constraints is not None
        moves, values, rows = self.directions @ model.axes, np.abs(values), np.arange(len(points))
        normals, room = self.constraints.normals @ moves, self._room(points)[0]
        steps, shifts = -model.slopes / values, normals / values[:, None]
        worst = ((apply(normals, steps) - room) / np.sqrt(dot(normals, shifts))).argmax(axis=1)
        normal, shift, room = normals[rows, worst], shifts[rows, worst], room[rows, worst]
        excess = dot(normal, steps) - room
        steps -= shift * (np.where(excess > 0, excess, np.nan) / dot(normal, shift))[:, None]
        # Two long moves may have nearly cancelled: land exactly.
        steps -= normal * ((dot(normal, steps) - room) / dot(normal, normal))[:, None]
        targets, sides = np.where(self.held, points, points + apply(moves, steps)), self._bounded[worst]
        targets[rows, sides % self.size] = np.concatenate([self.upper, self.lower])[sides]
        return steps, np.where(each(np.isfinite(steps))[:, None], targets, np.nan)

    def _inside(self, point: Array, axes: Array, slopes: Array, values: Array) -> tuple[Array, Array]:
        assert self.constraints is not None
        moves, root = self.directions @ axes, np.sqrt(np.abs(values))
        normals, room = self.constraints.normals @ moves, self._room(point[None])[0][0]
        step = -slopes / root**2
        shift, binding = nearest(normals / root, room - normals @ step)
        step += shift / root
        if len(binding) and np.isfinite(step).all():  # Two long moves have nearly cancelled: land exactly.
            step += np.linalg.lstsq(normals[binding], room[binding] - normals[binding] @ step)[0]
        target = np.where(self.held, point, np.clip(point + moves @ step, self.lower, self.upper))
        sides = self._bounded[binding[binding < len(self._bounded)]]
        target[sides % self.size] = np.concatenate([self.upper, self.lower])[sides]
        return step, target


def _pivoted(rows: Array) -> tuple[Array, Index]:
    """The triangle of a QR decomposition, and the order of its columns: the longest that is left comes next.

    By modified Gram-Schmidt, since the window asks for it and scipy is slow to import.
    """
    left, triangle, order = rows.copy(), np.zeros_like(rows), np.arange(rows.shape[1])
    for step in range(min(rows.shape)):
        lengths = np.linalg.norm(left[:, order[step:]], axis=0)
        order[step:] = order[step:][np.argsort(-lengths, kind="stable")]
        unit = left[:, order[step]] / (lengths.max() or 1)
        triangle[step] = unit @ left
        left -= np.outer(unit, triangle[step])
    return triangle[:, order], order


def along(local: Derivatives, directions: Array) -> Derivatives:
    """The same derivatives, along the columns of `directions`."""
    across = directions.swapaxes(-1, -2)
    return Derivatives(
        local.value,
        apply(across, local.gradient),
        None if local.curvature is None else across @ local.curvature @ directions,
        None if local.root is None else local.root @ directions,
    )
