"""What kind of place a point is, judged afresh from the problem and not from why a method stopped there."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from ..geometry import Geometry
from ..numerics.arrays import EPS, Array, every, norm, scattered
from ..numerics.spectrum import Spectrum, natural_scale
from ..optimize.loop import settle
from ..optimize.methods import METHODS
from ..problem import Curvature, Problem
from ..rounding import rounding

LEVEL = 1e3  # A gain or a rise counts once it is this many times the rounding.
CHEAP = 20_000  # Rows up to which a few dozen more values cost nothing.


@dataclass(frozen=True)
class Place:
    """`flat` is level but not a proven bowl: a ridge, a plateau, a runaway, or a minimum such as x^4."""

    kind: Literal["optimum", "flat", "saddle", "slope", "undefined"]
    point: Array
    value: float
    gain: float = np.nan  # What a Newton step would still gain.
    tolerance: float = np.nan  # Differences in value below this mean nothing.
    curving: int | None = None  # Directions that curve the right way, if that was looked at,
    dimension: int = 0  # out of those that no bound blocks.
    direction: Array | None = None  # The one that curves least.
    at_bound: bool = False


def inspect(problem: Problem, point: Array, start: Array | None = None) -> Place:
    """`start` is where the run came from, which tells what counts as zero for each parameter."""
    with np.errstate(all="ignore"):
        place = _inspect(problem, point, start)
        if place.kind in ("slope", "flat") and start is not None:
            # On the way to an optimum at exactly zero, every step is as large as the point itself.
            vanishing = (np.abs(point) <= 1e-6 * extent(start)) & (point != 0)
            if vanishing.any() and problem.geometry.flat:
                zeroed = problem.geometry.feasible(np.where(vanishing, 0.0, point)[None])[0]
                limit = _inspect(problem, zeroed, start)
                slack = place.tolerance + 10 * min(place.gain, abs(place.value))
                if limit.kind not in ("slope", "undefined") and limit.value <= place.value + slack:
                    return limit
        return place


def extent(start: Array) -> Array:
    """A size for each parameter, borrowed from the others where it starts at zero."""
    return np.where(start == 0, np.abs(start).max() or 1.0, np.abs(start))


def in_bowl(problem: Problem, place: Place, points: Array) -> bool:
    """Whether the slope at each point is close to what the curvature at an optimum foretells."""
    if place.kind != "optimum" or place.at_bound or not (problem.smooth and problem.geometry.flat):
        return False
    bottom, coordinates = problem.local_at(place.point, "exact"), problem.geometry.coordinates
    model = Spectrum.of(bottom, natural_scale(bottom))
    units = model.axes[0] / np.sqrt(model.values[0])
    foretold = (points - place.point) @ coordinates.T @ np.asarray(bottom.curvature)[0] @ units
    slopes = problem.local(points, "none").gradient @ units
    return every(norm(slopes - foretold) < 0.3 * norm(foretold))


def own_curvature(problem: Problem) -> Curvature:
    """The one that the model's preferred method uses, and so the cheapest to trust."""
    return "expected" if METHODS[problem.preferred_method].needs == "expected curvature" else "exact"


def _inspect(problem: Problem, point: Array, start: Array | None) -> Place:
    geometry = problem.geometry
    local = problem.local_at(point, own_curvature(problem))
    value = float(local.value[0])
    if not np.isfinite(value):
        return Place("undefined", point, value)
    if not (np.isfinite(local.gradient).all() and np.isfinite(np.asarray(local.curvature)).all()):
        return _kinked(problem, Place("undefined", point, value, tolerance=LEVEL * EPS * abs(value)))
    noise = float(rounding(local, geometry.magnitude(point[None]), problem.cancelled).noise[0])
    if not problem.differentiable:  # Only the model's own certificate can tell.
        place = Place("optimum" if problem.proves_optimum(point) else "slope", point, value)
        return replace(place, tolerance=LEVEL * noise, at_bound=bool(geometry.touching(point[None]).any()))
    pressed = geometry.pressed(point, local.gradient[0])
    gain, step = _newton(problem, point, own_curvature(problem), pressed)
    if (problem.work <= CHEAP and not problem.convex) or gain > LEVEL * noise:
        noise = max(noise, _measured_noise(problem, point, value))
    if not gain <= LEVEL * noise and own_curvature(problem) != "exact":
        gain = min(gain, _newton(problem, point, "exact", pressed)[0])
    face = geometry.along_walls(pressed)
    at_bound = bool(geometry.touching(point[None]).any()) or geometry.on_surface(point)
    place = Place("slope", point, value, gain, LEVEL * noise, None, face.dimension, None, at_bound)

    level = gain <= place.tolerance < np.inf
    if not level and start is not None and (np.abs(step) <= 1e-9 * np.abs(point)).all():
        # Where the best value is zero, rounding allows for almost nothing; so compare with the way come.
        level = gain <= 1e-12 * (float(problem.value(start[None])[0]) - value)
    if not level:
        return _kinked(problem, place)
    place = replace(place, tolerance=max(place.tolerance, 10 * gain))
    if not face.dimension or problem.proves_optimum(point):
        return replace(place, kind="optimum", curving=face.dimension)
    return _shape(problem, place, face)


def _newton(problem: Problem, point: Array, curvature: Curvature, pressed: Array) -> tuple[float, Array]:
    """The gain that a feasible Newton step promises, and the step."""
    geometry, local = problem.geometry, problem.local_at(point, curvature)
    scale = natural_scale(local)
    model = Spectrum.of(local if problem.convex else geometry.stiffened(local, pressed), scale)
    values = model.positive(scale * geometry.magnitude(point[None]))
    steps, target = geometry.minimize(point[None], model, values)
    relief = geometry.penalty(point[None]) - geometry.penalty(target)
    gain = float((model._replace(values=values).decrease(steps) + relief)[0])
    return (np.inf if np.isnan(gain) else max(gain, 0.0)), target[0] - point


def _measured_noise(problem: Problem, point: Array, value: float) -> float:
    """Terms can cancel inside a formula unseen. Third differences along a tiny line show what that costs."""
    geometry = problem.geometry
    signs = 2 * scattered(geometry.dimension) - 1
    move = geometry.frame_at(point) @ (signs * geometry.magnitude(point[None])[0])
    values = problem.value(geometry.retract(point + 1e-13 * np.arange(-4, 5)[:, None] * move))
    jumps = np.sort(np.abs(np.diff(values, 3)))
    return float(jumps[2] + jumps[3]) / 16 if np.isfinite(jumps[-1]) else 0.0


def _shape(problem: Problem, place: Place, face: Geometry) -> Place:
    """Of a level point."""
    local = problem.local_at(place.point, "exact", face)
    model = Spectrum.of(local, natural_scale(local))
    values, axes = model.values[0], face.frame_at(place.point) @ model.axes[0]
    place = replace(place, curving=int((values > 0).sum()), direction=axes[:, 0])
    if not np.isfinite(values).all():
        return replace(place, kind="flat", curving=None, direction=None)
    if (values > 0).all() and _is_bowl(problem, place, axes / np.sqrt(values)):
        return replace(place, kind="optimum")
    local = problem.local_at(place.point, own_curvature(problem), face)
    if local.root is not None:
        # Too ill-conditioned for the exact curvature to show its least values, which the Jacobian still does.
        fine = Spectrum.of(local, natural_scale(local))
        if fine.values[0, 0] > 1e-22 and _is_bowl(
            problem, place, face.frame_at(place.point) @ fine.axes[0] / np.sqrt(fine.values[0])
        ):
            return replace(place, kind="optimum", curving=face.dimension)
    if values[0] < -1e-7 * abs(values[-1]) and falls_along(problem, place, axes[:, :1].T) is not None:
        return replace(place, kind="saddle")
    return replace(place, kind="flat")


def _is_bowl(problem: Problem, place: Place, axes: Array) -> bool:
    """Whether the objective really rises as the curvature says, on both sides and at two distances.

    On the way to infinity, too, the gradient vanishes and the curvature is positive; but nothing rises ahead.
    """
    cheap = problem.work * axes.shape[1] <= CHEAP
    rises = max(100 * place.tolerance, 1e-30) * 100.0 ** np.arange(12 if cheap else 2)
    # A parameter that is running away would have to move by a good share of itself to lose that much.
    loose = np.sqrt(rises[0]) * np.abs(axes).max(axis=1) > 1e-4 * np.abs(place.point)
    probed = axes.T if cheap else axes.T[np.unique(np.abs(axes[loose]).argmax(axis=1))]
    mixture = 1 + scattered(axes.shape[1])
    directions = np.vstack([axes @ mixture / np.linalg.norm(mixture), probed])
    for some_rises in (rises[:2], rises[1:]):  # The nearest two distances nearly always settle it.
        moves = np.multiply.outer(np.outer([1, -1], np.sqrt(2 * some_rises)), directions)
        values = problem.value(problem.geometry.retract(place.point + moves.reshape(-1, len(axes))))
        ratios = (values.reshape(moves.shape[:-1]) - place.value) / some_rises[:, None]
        matches = np.logical_and(*(np.abs(ratios - 1) < 0.2))
        directions = directions[~(matches[1:] & matches[:-1]).any(axis=0)]
        if not len(directions) or not cheap:
            break
    return not len(directions)


def falls_along(problem: Problem, place: Place, directions: Array) -> Array | None:
    """A direction in which, either way, the first real change in the objective is a fall."""
    geometry = problem.geometry
    for direction in np.concatenate([directions, -directions]):
        moving = direction != 0
        if not moving.any():
            continue
        own = np.abs(place.point[moving] / direction[moving])
        reach = np.unique(
            np.outer([own.max() or 1.0, 1 / np.abs(direction).max()], 4.0 ** np.arange(-20, 12))
        )
        points = geometry.retract(place.point + reach[:, None] * direction)
        change = np.where(geometry.contains(points), problem.value(points) - place.value, np.nan)
        real = ~(np.abs(change) <= place.tolerance)
        if real.any() and change[real.argmax()] < 0:
            return np.asarray(direction)
    return None


def _kinked(problem: Problem, place: Place) -> Place:
    """At a kink the gradient does not vanish, so see whether searches from close by can do any better."""
    if problem.smooth or not problem.geometry.flat:
        return place
    geometry, random = problem.geometry, np.random.default_rng(0)
    nudges = random.normal(size=(6, geometry.dimension)) * geometry.magnitude(place.point[None])
    starts = geometry.feasible(place.point + 1e-3 * nudges @ geometry.directions.T)
    lowest = np.nanmin(settle(problem, METHODS["nelder-mead"], starts, limit=300 * geometry.dimension).value)
    drift = np.nanmax(
        np.abs(
            problem.value(geometry.feasible(place.point + 1e-9 * nudges @ geometry.directions.T))
            - place.value
        )
    )
    tolerance = float(np.nanmax([place.tolerance, drift, 1e-10 * abs(place.value)]))
    gain = max(place.value - float(lowest), 0.0)
    return replace(place, kind="flat" if gain <= tolerance else "slope", gain=gain, tolerance=tolerance)
