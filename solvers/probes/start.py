"""The start of a run: the user's values, and automatic ones for the rest."""

import numpy as np

from ..core.errors import InputError
from ..core.parameters import vector
from ..core.spec import Spec
from ..numerics.arrays import Array, dot, norm
from ..optimize.loop import settle
from ..optimize.methods import METHODS, Status
from ..optimize.methods.curvature import Bfgs, Secant
from ..problem import LARGE, Problem
from .multistart import ROWS, affordable, on_sample, safe_method, search
from .stationarity import Place, inspect

CHEAP_STEPS = 5
CLOSE = 5e-10  # After a step that gains this share of the value, the run needs the curvature only once.


def find_start(problem: Problem, spec: Spec) -> Array:
    geometry = problem.geometry
    known = np.where(geometry.held, vector(problem.names, spec.fix), vector(problem.names, spec.start))
    for index, (name, value) in enumerate(zip(problem.names, known, strict=True)):
        low, high = geometry.lower[index], geometry.upper[index]
        normalised = geometry.simplex is not None and index in geometry.simplex and value >= 0
        if (value < low or value > high) and not normalised:
            raise InputError(
                f"The start {name} = {value:g} is outside its range, {low:g} to {high:g}. Move it inside."
            )
    with np.errstate(all="ignore"):
        start = geometry.feasible(
            _automatic(problem, known, spec.seed)[None] if np.isnan(known).any() else known[None]
        )[0]
    if not np.isfinite(start).all():
        raise InputError(
            "This start cannot be scaled to meet the model's constraint. Give other values, not all zero."
        )
    return np.asarray(start)


def fixed_values(problem: Problem) -> Array:
    return vector(problem.names, problem.spec.fix)


def _automatic(problem: Problem, known: Array, seed: int) -> Array:
    key = ("start", known.tobytes(), seed)
    if key not in problem.memo:
        problem.memo[key] = (_guessed if problem.convex else _searched)(problem, known, seed)
    start: Array = problem.memo[key]
    return start


def _guessed(problem: Problem, known: Array, seed: int) -> Array:
    start: Array = problem.guess(known, np.random.default_rng(seed))[0]
    if problem.work < LARGE or problem.preferred_method == "newton":
        return start
    sample, geometry = problem.sample(problem.work // 16), problem.geometry.holding(~np.isnan(known))
    if sample is problem:
        return start
    ends = settle(sample, safe_method(problem), start[None], limit=12, tol=1e-4, geometry=geometry)
    if ends.status[0] != Status.SETTLED:
        return start
    point, best = ends.point, np.inf
    if problem.preferred_method != "damped-newton":
        return point[0] if np.isfinite(problem.value(point)[0]) else start
    # The gradient costs a third of the curvature, which the sample has already measured well.
    curvature = np.asarray(sample.derivatives(point, "exact").curvature) * problem.work / sample.work
    last = None
    for _ in range(CHEAP_STEPS):
        local = problem.derivatives(point, "none")._replace(curvature=curvature)
        if not local.value[0] < best:
            return start
        local = local if last is None else Bfgs().complete(local, geometry, point, last)
        start, best, curvature = point[0], local.value[0], np.asarray(local.curvature)
        point = geometry.lowest(point, local)
        last = Secant((point - start) @ geometry.dual.T, local.gradient, curvature, np.zeros(1, bool))
        if -dot(last.step, last.gradient)[0] < 2 * CLOSE * abs(best):
            break
    return np.asarray(point[0] if np.isfinite(problem.local(point, "exact").value[0]) else start)


def _searched(problem: Problem, known: Array, seed: int) -> Array:
    """The best optimum found, in numbers as round as still lead back to it."""
    if problem.work >= LARGE:  # With no rival, the run itself can do the work on all the rows.
        small, found = on_sample(problem, known, seed)
        alone = len(found.value) == 1 and found.status[0] == Status.SETTLED
        if alone and (approach := _approach(problem, small.canonical(found.point)[0], known)) is not None:
            return approach
    found = search(problem, known, seed)
    if not len(found.value):
        return np.asarray(problem.guess(known, np.random.default_rng(seed))[0])
    best, origin = found.point[0], found.origin[0]
    if affordable(problem.sample(5 * ROWS)) < 200:
        return np.asarray(best)
    if (approach := _approach(problem, best, known)) is not None:
        return approach
    sample, method = problem.sample(5 * ROWS), safe_method(problem)
    place = inspect(sample, best)
    settled = found.status[0] == Status.SETTLED or place.kind == "optimum"
    tidy = _zeroed(sample, place, origin)
    roundings = [_rounded(tidy, digits) for digits in (2, 3, 4, 6, 9)]
    # Where there is no optimum, the best point is far out, and the way there says more.
    remote = not settled or (sample is problem and place.kind != "optimum")
    candidates = np.array([_rounded(origin, 3)] * remote + roundings)
    candidates = problem.geometry.feasible(np.where(np.isnan(known), candidates, known))
    limit = 500 if method.plodding else 60 if remote else 30
    *reached, goal = settle(sample, method, np.vstack([candidates, best]), limit=limit).value
    leads_back = np.array(reached) <= goal + 1e-9 * abs(goal) + np.nan_to_num(place.tolerance) + 1e-30
    if remote:
        leads_back[0] = reached[0] <= goal + 1e-7 * abs(goal) if settled else np.isfinite(reached[0])
    return np.asarray(candidates[leads_back.argmax()] if leads_back.any() else best)


def _approach(problem: Problem, best: Array, known: Array) -> Array | None:
    """The first of the model's own starts that leads to the best point itself, and not to a mirror image."""
    starts = problem.approaches(best)
    if not len(starts):
        return None
    starts = problem.geometry.feasible(np.where(np.isnan(known), starts, known))
    sample = problem.sample(5 * ROWS)
    # Best if even plain Newton heads straight there; a safeguard then changes little.
    for method, limit in ((METHODS["newton"], 2), (safe_method(problem), 30)):
        ends = settle(sample, method, np.vstack([starts, best]), limit=limit, tol=1e-4)
        misses, distances = (
            norm((points - ends.point[-1]) @ problem.geometry.dual.T) for points in (ends.point[:-1], starts)
        )
        arrives = (misses <= 0.1 * distances) & ((ends.status[:-1] == Status.SETTLED) | (not method.guarded))
        if arrives.any():
            return np.asarray(starts[arrives.argmax()])
    return None


def _zeroed(problem: Problem, place: Place, origin: Array) -> Array:
    """The point, with each tiny parameter set to zero where that fits no worse."""
    point = place.point.copy()
    for index in np.flatnonzero(np.abs(point) < 1e-6 * np.maximum(np.abs(origin), 1)):
        point[index] = 0
        if not problem.value(point[None])[0] <= place.value + place.tolerance:
            point[index] = place.point[index]
    return point


def _rounded(point: Array, digits: int) -> Array:
    return np.array([float(f"{value:.{digits}g}") for value in point])
