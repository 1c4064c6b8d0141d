"""Where a safeguarded method ends up: at an optimum, on a ridge, or on the road to infinity."""

from dataclasses import replace

import numpy as np

from ..core.findings import Check, Finding
from ..numerics.arrays import Array
from ..numerics.spectrum import Spectrum, natural_scale
from ..probes.multistart import affordable
from ..probes.stationarity import Place, extent, falls_along, inspect, own_curvature
from ..problem import Problem
from . import identification
from .edge import at_edge
from .runaway import escaping, infinity, runaway
from .walks import Walk, both_ways, retreat

MOST_SUSPECTS = 8
HUGE = 1e30


def nature(problem: Problem, place: Place, start: Array) -> Finding | None:
    """`converged`, `not-unique` or `no-optimum`; None if it is just a point along the way."""
    key = ("nature", place.point.tobytes())
    if key not in problem.memo:
        problem.memo[key] = _nature(problem, place, start)
    found: Finding | None = problem.memo[key]
    return found


def _nature(problem: Problem, place: Place, start: Array) -> Finding | None:
    own = problem.examined(place.point)
    if isinstance(own, Finding):
        return own if own.verdict in ("converged", "not-unique", "no-optimum") else None
    converged = Finding("converged", "", at_bound=place.at_bound)
    if place.kind == "optimum":
        return converged
    if problem.convex and problem.proves_optimum(place.point):
        return None
    if plunge := _plunge(problem, place, start):
        return plunge
    if (off := problem.running_off(place.point)) is not None and off.any():
        goals = {int(i): infinity(place.point[i]) for i in np.flatnonzero(off)}
        return replace(escaping(problem, place, goals, place.point * (1 + off), False, start), ideas=())
    if problem.geometry.flat and not problem.convex and (finding := at_edge(problem, place, start)):
        return None if finding.verdict == "stalled" else finding
    if place.kind in ("undefined", "saddle") or not problem.geometry.flat:
        return _level(problem, place, {}, converged) if place.kind == "flat" else None
    if place.kind == "flat" and (finding := identification.structural(problem, place, start)):
        return finding
    if place.kind == "flat" and problem.symmetric:
        return _level(problem, place, {}, converged)
    if place.kind == "slope" and len(place.point) > MOST_SUSPECTS and affordable(problem) < 1_000:
        return None
    walks = {index: both_ways(problem, place, index) for index in _suspects(problem, place)}
    if finding := runaway(problem, place, walks, start):
        return finding
    if place.kind == "slope" or any(
        walk.fall > 10 * place.tolerance for pair in walks.values() for walk in pair
    ):
        return _from_further_back(problem, place, start)
    return _level(problem, place, walks, converged)


def _from_further_back(problem: Problem, place: Place, start: Array) -> Finding | None:
    """Far out, overflow or cancellation in the formula can halt a runaway. So retrace its last stretch."""
    growth = np.abs(place.point) / extent(start) * ~problem.geometry.held
    index = int(growth.argmax())
    if not growth[index] > 10:
        return None
    back = inspect(problem, retreat(problem, place.point, index))
    if not back.value > place.value:
        return None
    finding = runaway(
        problem, back, {other: both_ways(problem, back, other) for other in _suspects(problem, back)}, start
    )
    return finding if finding and problem.names[index] in finding.culprits else None


def _plunge(problem: Problem, place: Place, start: Array) -> Finding | None:
    """The objective has already fallen beyond any meaningful size."""
    before = float(problem.value(start[None])[0])
    if not place.value < -HUGE * (abs(before) or 1.0):
        return None
    growth = np.log(np.abs(place.point) / np.where(start == 0, 1.0, np.abs(start)))
    growth = np.where(place.point == start, 0.0, np.nan_to_num(growth))
    without = problem.value(np.where(np.eye(len(start), dtype=bool), start, place.point))
    needed = ~(without < 1e-3 * place.value)
    driving = np.flatnonzero(needed if needed.any() else np.abs(growth) >= 0.5 * np.abs(growth).max())
    goals = {int(i): "zero" if growth[i] < 0 else infinity(place.point[i]) for i in driving}
    return escaping(problem, place, goals, 2 * place.point - start, True, start)


def _suspects(problem: Problem, place: Place) -> list[int]:
    """The free parameters that the curvature pins down least, for their size."""
    free = np.flatnonzero(~problem.geometry.held)
    if len(free) > MOST_SUSPECTS:
        local = problem.local_at(place.point, own_curvature(problem))
        model = Spectrum.of(local, natural_scale(local))
        axes = problem.geometry.frame_at(place.point) @ model.axes[0]
        spread = np.sqrt(axes**2 @ (1 / np.maximum(np.abs(model.values[0]), 1e-30))) / np.abs(place.point)
        free = free[np.argsort(-np.nan_to_num(spread[free]))[:MOST_SUSPECTS]]
    return sorted(map(int, free))


def _level(
    problem: Problem, place: Place, walks: dict[int, tuple[Walk, Walk]], converged: Finding
) -> Finding | None:
    """A level place that nothing runs away from: an inflection, a ridge, or a flat-bottomed optimum."""
    directions = problem.geometry.frame_at(place.point).T[:MOST_SUSPECTS]
    if place.direction is not None:
        directions = np.vstack(
            [place.direction, directions, directions.sum(axis=0), directions[0] - directions[-1]]
        )
    if falls_along(problem, place, directions) is not None:
        return None
    if problem.symmetric:
        return converged
    loose = {}
    for index, (outward, inward) in walks.items():
        stops = np.vstack([outward.points, inward.points[:4]])
        if len(stops) > 2:
            loose[index] = stops[np.abs(stops[:, index] - place.point[index]).argmax()]
    points = np.array(list(loose.values()) or [place.point])
    if loose and not problem.smooth:
        return _ridge_of(problem, place, loose)
    # Along a ridge the curvature stays singular; beside a minimum such as x^4 it does not.
    least = 1e-20 if own_curvature(problem) == "expected" else 1e-9
    for index, found in zip(
        loose or [-1], identification.flat_directions(problem, points, least), strict=True
    ):
        if found is not None and (found[1][index] if loose else found[0].size and not problem.geometry.flat):
            return identification.ridge(problem, place, *found)
    unheeded = {index: loose[index] for index, (out, back) in walks.items() if out.open and back.open}
    if unheeded and problem.rows is not None:
        return _ridge_of(problem, place, unheeded)
    check = Check("Worse on every side", True, None, None, "by probing, as the bottom is flat")
    return Finding("converged", "", checks=(check,), at_bound=place.at_bound)


def _ridge_of(problem: Problem, place: Place, level: dict[int, Array]) -> Finding:
    """From the parameters that can move at no cost, and a point that each can reach."""
    shares = np.isin(np.arange(len(place.point)), list(level)).astype(float)
    return identification.ridge(problem, place, (next(iter(level.values())) - place.point)[:, None], shares)
