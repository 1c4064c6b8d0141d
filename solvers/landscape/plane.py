"""A line or plane through parameter space, and the part of it in view."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Protocol, cast

import numpy as np

from ..geometry import Geometry, Sphere
from ..numerics.arrays import Array, Index, Mask, dot, norm
from ..numerics.passes import pieces
from ..probes import Profile
from ..problem import Objective, Problem

Span = tuple[float, float]

REFIT_COST = 20  # Passes over the data, for each parameter that is re-optimised.
REFIT_ITERATIONS = 50  # A refit that needs more is running off, and has little left to gain.
REFITS = {1: 256, 2: 64}  # Pixels to a side of a line and of a plane, where each is a fit,
SLOW_REFITS = 40  # and where those fits have no derivatives,
SLOW_WORK = 30_000  # or each costs more rows than this and may have to be made at every pixel.
PATIENCE = 20  # Seconds of a user's function that a picture may take,
LEAST_SIZE = 12  # unless that would leave it fewer pixels to a side than this.
PATH_AXES = ("along the path", "across the path")
ANGLES = np.linspace(0, 2 * np.pi, 721)
CIRCLE = np.column_stack([np.cos(ANGLES), np.sin(ANGLES)])
DECADES = 300  # To each side of 1. A logarithmic axis puts whatever is not positive at its far left.


class Window(NamedTuple):
    """Low and high along each axis. On a line, `y` is None."""

    x: Span
    y: Span | None = None

    @classmethod
    def around(cls, *places: Array) -> Window:
        """The smallest that holds these coordinates."""
        every = np.vstack(places)
        return cls(*zip(every.min(axis=0).tolist(), every.max(axis=0).tolist(), strict=True))

    @property
    def corners(self) -> Array:
        """The low one, and the high one."""
        return np.array([span for span in self if span]).T

    @property
    def widths(self) -> Array:
        return np.diff(self.corners, axis=0).ravel()

    def ticks(self, size: int) -> Array:
        """Evenly spaced coordinates that include the edges, as [axis, index]."""
        return np.array([np.linspace(*span, size) for span in self if span])

    def grid(self, size: int) -> Array:
        """Coordinates as [iy, ix, axis], or [ix, axis] on a line."""
        return np.stack(np.meshgrid(*self.ticks(size)), axis=-1)

    def cell(self, coordinates: Array, size: int) -> tuple[Index, ...]:
        """The index of the grid's nearest point."""
        shares = np.clip((coordinates - self.corners[0]) / self.widths, 0, 1)
        return tuple(np.rint(shares * (size - 1)).astype(np.intp).T[::-1])


class Equations(Protocol):
    """An objective that offers "roots"."""

    labels: list[str]

    def tangents(self, points: Array) -> tuple[Array, Array]:
        """Each left side less its right, as (batch, equations), and the Jacobian of that."""


@dataclass(frozen=True, eq=False)
class Plane:
    """Make one with `axis_plane` or `path_plane`. Only `objective` and `refit` take time."""

    problem: Problem
    anchor: Array  # The point it passes through.
    labels: tuple[str, ...]  # One for a line, two for a plane.
    axes: tuple[int, ...] | None  # The parameters along it; None if it is tilted to follow a path.
    directions: Array  # (axis, parameter): the move for one unit of each coordinate,
    dual: Array  # and the reverse.
    profiled: bool = False  # The other parameters are re-optimised at every point.
    logs: tuple[int, ...] = ()  # The parameters whose coordinate is their logarithm to base ten.
    ridge: bool = False  # The other parameters move too, by `directions`, so that a ridge stays in the plane.

    @cached_property
    def equations(self) -> Equations | None:
        """If there is one for each axis and no other unknown, so that they can be drawn themselves."""
        if "roots" not in self.problem.objective.offers or self.axes is None:
            return None
        system = cast(Equations, self.problem.objective)
        return system if len(system.labels) == len(self.axes) == self.problem.geometry.dimension else None

    @property
    def logarithmic(self) -> Mask:
        """For each coordinate."""
        return np.isin(self.axes or (-1,) * len(self.labels), self.logs)

    @cached_property
    def linear(self) -> Plane:
        return replace(self, logs=()) if self.logs else self

    @cached_property
    def held(self) -> Plane:
        """With the other parameters neither re-optimised nor following a ridge."""
        moving = self.profiled or self.ridge
        return replace(self, directions=self.dual, profiled=False, ridge=False) if moving else self

    def of(self, objective: Objective) -> Plane:
        """Through a likeness of the problem's objective."""
        same = objective is self.problem.objective
        return self if same else replace(self, problem=replace(self.problem, objective=objective))

    def placed(self, values: Array) -> Array:
        """From values of the parameters on the axes to coordinates."""
        if not self.logs:
            return values
        return np.where(self.logarithmic, np.log10(np.maximum(values, 10.0**-DECADES)), values)

    def natural(self, coordinates: Array) -> Array:
        """The reverse."""
        if not self.logs:
            return coordinates
        return np.where(self.logarithmic, 10.0 ** np.minimum(coordinates, DECADES), coordinates)

    def stretch(self, point: Array) -> Array:
        """The change in each coordinate for a unit change in its parameter, near this point."""
        return 1 / np.where(self.logarithmic, np.log(10) * self.natural(self.project(point)), 1.0)

    @property
    def caption(self) -> str:
        """What becomes of the other parameters, and that the path is a projection; empty if it is not."""
        if self._tied and self.problem.geometry.dimension < len(self.labels):
            return "Only points on the outline are allowed. Any other is shown as if scaled onto it."
        if self.problem.geometry.dimension <= len(self.labels):
            return ""
        if self.axes is None:
            return "The path is projected onto the plane that best contains it."
        held = "follow the ridge" if self.ridge else "held in proportion" if self._tied else "held"
        return f"Other parameters {'re-optimised' if self.profiled else held}; the path is a projection."

    @property
    def work(self) -> int:
        """The rough cost of one value, in data rows."""
        return self.problem.objective.cost * (REFIT_COST * len(self.anchor) if self.profiled else 1)

    def resolution(self, most: int, iterations: int = 0) -> int:
        """The pixels to a side that can be afforded, if each is a value or a run of so many iterations."""
        objective, count = self.problem.objective, len(self.labels)
        if tariff := objective.tariff:
            calls = max(tariff.per_iteration * (iterations or REFIT_COST * self.profiled), 1)
            most = min(most, max(int((PATIENCE / tariff.seconds / calls) ** (1 / count)), LEAST_SIZE))
        slow = "derivatives" not in objective.offers or (self.work > SLOW_WORK and not objective.convex)
        return min(most, SLOW_REFITS if slow else REFITS[count]) if self.profiled else most

    def project(self, points: Array) -> Array:
        """Coordinates of points."""
        if self.axes is not None:
            return self.placed(points[..., list(self.axes)])
        with np.errstate(all="ignore"):
            return (points - self.anchor) @ self.dual.T

    def lift(self, coordinates: Array, others: Array | None = None) -> Array:
        """The points at these coordinates, without re-optimising; NaN off the simplex or sphere."""
        geometry, through = self.problem.geometry, self.anchor if others is None else others
        flat = self.natural(np.reshape(coordinates, (-1, len(self.labels))))
        with np.errstate(all="ignore"):
            if self.axes is None:
                points = geometry.retract(self.anchor + flat @ self.directions)
            elif isinstance(geometry, Sphere):
                points = _on_sphere(geometry, list(self.axes), flat, through)
            else:
                points = np.full((len(flat), len(self.anchor)), through, float)
                points[:, list(self.axes)] = flat
                points = _on_simplex(geometry, self.axes, points) if self._tied else points
                if self.ridge and others is None:
                    points += (flat - self.project(self.anchor)) @ (self.directions - self.dual)
        return points.reshape(*np.shape(coordinates)[:-1], len(self.anchor))

    def start_at(self, coordinates: Array, others: Array | None = None) -> Array:
        """The allowed start for a click. Parameters off the plane come from `others`, or the anchor."""
        geometry, wanted = self._limits, np.asarray(coordinates, dtype=float)
        if self.axes is not None:
            wanted = np.clip(wanted, self.project(geometry.lower), self.project(geometry.upper))
        if not np.isfinite(self.lift(wanted, others)).all():
            wanted = self._last_allowed(self.project(self.anchor), wanted[None])[0]
        with np.errstate(all="ignore"):
            start: Array = geometry.feasible(self.lift(wanted[None], others))[0]
        return start if np.isfinite(start).all() else self.anchor

    def objective(self, coordinates: Array) -> Array:
        """As users see it; NaN where undefined. Costs a pass over the data, or a fit if profiled."""
        points = self.lift(coordinates)
        if not self.profiled:
            return self.problem.objective.shown(points)
        losses = self.refit(points.reshape(-1, len(self.anchor)))[1]
        return self.problem.objective.sign * losses.reshape(points.shape[:-1])

    def refit(self, points: Array) -> tuple[Array, Array]:
        """The points with the other parameters re-optimised, and their losses or NaN."""
        points, losses, _ = self._profile.refit(points)
        return points, np.where(np.isfinite(losses), losses, np.nan)

    def allowed(self, coordinates: Array) -> Mask:
        """Whether each point obeys the bounds and constraints."""
        flat = np.reshape(coordinates, (-1, len(self.labels)))
        inside = np.empty(len(flat), bool)
        with np.errstate(all="ignore"):
            for batch, _ in pieces(len(flat), len(self.anchor)):
                points = self.lift(flat[batch])
                if self.profiled and not self._limits.flat:  # The other parameters can shrink to make room.
                    points = self._limits.holding(self.directions.sum(axis=0) > 0).feasible(points)
                inside[batch] = np.isfinite(dot(points, 0 * points)) & self._limits.contains(points)
        return inside.reshape(np.shape(coordinates)[:-1])

    def outline(self, window: Window) -> tuple[Array, ...]:
        """The edge of the allowed set, as polylines of coordinates. On a line each is one coordinate."""
        geometry = self.problem.geometry
        if geometry.dimension == 1 and len(self.labels) == 2 and self._tied:
            return (self.project(CIRCLE @ geometry.basis.T) if isinstance(geometry, Sphere) else np.eye(2),)
        grid = window.grid(33).reshape(-1, len(self.labels))
        inside = self.allowed(grid)
        if inside.all() or not inside.any():
            return ()
        # Every allowed set is convex, so a ray from within it meets its edge once.
        centre, reach = grid[inside].mean(axis=0), 1.5 * np.ptp(grid, axis=0)
        far = centre + reach * (CIRCLE if len(self.labels) == 2 else np.array([[-1.0], [1.0]]))
        edge, met = self._last_allowed(centre, far), ~self.allowed(far)
        if len(self.labels) == 1:
            return tuple(edge[met, None])
        stretches = np.split(np.arange(len(edge)), np.flatnonzero(np.diff(met)) + 1)
        return tuple(edge[stretch] for stretch in stretches if met[stretch[0]])

    @cached_property
    def _limits(self) -> Geometry:
        """Walls are left out: there may be one per data row, and the objective is undefined beyond them."""
        return self.problem.geometry.edited(walls=None)

    @cached_property
    def _tied(self) -> bool:
        """Whether moving along an axis forces other parameters to give way."""
        geometry = self.problem.geometry
        on_simplex = geometry.simplex is not None and np.isin(self.axes or (), geometry.simplex).any()
        return bool(on_simplex) or isinstance(geometry, Sphere)

    @cached_property
    def _profile(self) -> Profile:
        return Profile(self.problem.objective, self.axes or (), self.anchor, REFIT_ITERATIONS)

    def _last_allowed(self, inside: Array, outside: Array) -> Array:
        """By bisection, on the way from one point to each of several."""
        share = np.zeros((len(outside), 1))
        for halvings in range(1, 21):
            further = share + 0.5**halvings
            share = np.where(self.allowed(inside + further * (outside - inside))[:, None], further, share)
        return inside + share * (outside - inside)


def goal(problem: Problem) -> str:
    """What a picture calls the point that is sought."""
    objective = problem.objective
    return "root" if "roots" in objective.offers else "minimum" if objective.sign > 0 else "maximum"


def axis_plane(
    problem: Problem, axes: Sequence[int], anchor: Array, profiled: bool = False, logs: Sequence[int] = ()
) -> Plane:
    """Along one or two parameters, the others held at `anchor` or, if the geometry allows, re-optimised."""
    axes, geometry = tuple(int(axis) for axis in axes), problem.geometry
    along = np.eye(len(anchor))[list(axes)]
    profiled = profiled and not isinstance(geometry, Sphere)
    profiled = profiled and geometry.holding(along.any(axis=0)).dimension > 0
    logs = tuple(axis for axis in axes if axis in logs and anchor[axis] > 0 and geometry.adjustable)
    labels = tuple(problem.names[axis] for axis in axes)
    return Plane(problem, anchor, labels, axes, along, along, profiled, logs)


def path_plane(problem: Problem, path: Array, anchor: Array) -> Plane:
    """The plane through `anchor` that best contains the path, each parameter measured by its own travel."""
    geometry = problem.geometry
    if geometry.dimension < 2:
        return axis_plane(problem, np.argsort(geometry.held, kind="stable")[:1].tolist(), anchor)
    with np.errstate(all="ignore"):
        moves = path[:: 1 + len(path) // 2000] - anchor
        moves = moves[np.abs(moves).max(axis=1) <= 1e3 * max(np.abs(moves[0]).max(), np.abs(anchor).max())]
    units = np.maximum(np.abs(moves).max(axis=0, initial=0.0), 1e-3 * np.abs(anchor))
    units[units == 0] = 1.0
    # A faint trace of every free direction completes the plane of a path that is straight.
    spare = geometry.frame_at(anchor).T / units
    spare *= (1e-6 / norm(spare) / np.arange(1, len(spare) + 1))[:, None]
    leading = np.linalg.svd(np.vstack([moves / units, spare]), full_matrices=False)[2][:2] * ~geometry.held
    leading *= np.where(leading @ (moves[:1] / units).sum(axis=0) > 0, -1.0, 1.0)[:, None]  # Left to right.
    return Plane(problem, anchor, PATH_AXES, None, leading * units, leading / units)


def _on_simplex(geometry: Geometry, axes: tuple[int, ...], points: Array) -> Array:
    """The other shares give way in proportion. If there are none, those on the axes are normalised."""
    assert geometry.simplex is not None
    members, shown = (np.bincount(some, minlength=geometry.size) > 0 for some in (geometry.simplex, axes))
    loose = members & ~geometry.held & ~shown
    loose = loose if loose.any() else members & shown
    left = 1 - points @ (members & ~loose)
    outside = (points[:, members & shown] < 0).any(axis=1) | (left < -1e-12)
    points[points @ loose == 0] += loose
    np.multiply(points, (np.maximum(left, 0) / (points @ loose))[:, None], out=points, where=loose)
    points[outside] = np.nan
    return points


def _on_sphere(geometry: Sphere, axes: list[int], coordinates: Array, through: Array) -> Array:
    """The rest of the unit vector keeps its direction. If there is no rest, the axes are normalised."""
    rows = geometry.basis[axes]
    spanning = np.linalg.pinv(rows)
    if geometry.dimension >= len(axes):
        unit = geometry.dual @ through
        rest = unit - spanning @ (rows @ unit)
        if not norm(rest) > 1e-9:
            away = np.eye(len(unit)) - spanning @ rows
            rest = away[norm(away).argmax()]
        heights = np.sqrt(1 + 1e-12 - dot(coordinates @ (spanning.T @ spanning), coordinates))
        spanning = np.column_stack([spanning, rest / norm(rest)])
        coordinates = np.column_stack([coordinates, heights])
    return coordinates / norm(coordinates @ spanning.T)[:, None] @ (geometry.basis @ spanning).T
