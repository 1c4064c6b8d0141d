"""Experiments: where would a safer method, or another start, have led?"""

from dataclasses import dataclass, replace

import numpy as np

from ..core.findings import Finding
from ..numerics.arrays import Array
from ..optimize.loop import settle
from ..optimize.methods import METHODS, unsuitable
from ..probes.multistart import affordable, safe_method, search
from ..probes.start import find_start, fixed_values
from ..probes.stationarity import Place, inspect, own_curvature
from ..problem import Problem
from ..run import Run
from .nature import nature

BETTER = 1e-6  # Another optimum counts as better once it gains this share of the objective.


@dataclass(frozen=True)
class Destination:
    place: Place
    finding: Finding

    @property
    def attained(self) -> bool:
        return self.finding.verdict != "no-optimum"


def destination(problem: Problem, origin: Array, start: Array) -> Destination | None:
    """Where safeguarded methods lead from `origin`; None if to nowhere in particular."""
    point, method = problem.geometry.feasible(origin[None]), safe_method(problem)
    if not np.isfinite(problem.value(point)[0]):
        return None
    methods = [method]
    if not problem.smooth and problem.differentiable and not unsuitable("nelder-mead", problem):
        methods.append(METHODS["nelder-mead"])
    for method in dict.fromkeys(methods):
        point = settle(problem, method, point, limit=min(method.limit, max(30, affordable(problem)))).point
    return _identify(problem, point[0], start)


def better_than(run: Run, known: Destination | None) -> Destination | None:
    """The best that can be found from other starts, if it beats what is known."""
    problem = run.problem
    if problem.convex:
        # Only far-flung parameters, whose rounding swamps the objective, can pass for a second optimum.
        if known is not None and not known.place.tolerance > BETTER * abs(known.place.value):
            return None
        start = find_start(problem, replace(run.spec, start={}))
        other = destination(problem, start, start)
        return other if other and (known is None or _beats(problem, other.place, known.place)) else None
    found = search(problem, fixed_values(problem), run.spec.seed, known.place if known else None)
    share = 0.0 if known is None else _share(problem, known.place)
    for rank, (point, value, origin) in enumerate(zip(found.point, found.value, found.origin, strict=True)):
        if known is None:
            other = _identify(problem, point, origin) or destination(problem, point, origin)
            if other or rank:
                return other
        elif value > known.place.value + share * (-1 if known.attained else 1):
            break
        elif rival := _rival(problem, known, inspect(problem, point, origin), origin, thorough=not rank):
            return rival
    return _beyond_infinity(run, known) if known and known.finding.cause == "runaway" else None


def _beyond_infinity(run: Run, known: Destination) -> Destination | None:
    """A curve that runs off towards a straight line may be trying to bend the other way."""
    problem = run.problem
    if own_curvature(problem) != "expected" or len(known.finding.culprits) < 2:
        return None
    signs = np.where(np.isin(problem.names, known.finding.culprits), -1, 1)
    for point in (run.start, known.place.point):
        other = destination(problem, signs * point, run.start)
        if other and other.attained and other.place.value < known.place.value:
            return other
    return None


def _rival(
    problem: Problem, known: Destination, place: Place, origin: Array, thorough: bool
) -> Destination | None:
    """Telling a ridge from a runaway is slow, so unless `thorough` only a plain optimum is considered."""
    limits_count = known.attained and not problem.finite_optima_only
    if not _beats(problem, place, known.place):
        # An optimum merely as good as a runaway's limit shows that the limit is no more than a plateau.
        if known.attained or place.kind != "optimum" or place.value > known.place.value + place.tolerance:
            return None
    elif place.kind != "optimum" and not (thorough and (limits_count or place.kind == "flat")):
        return None
    other = _identify(problem, place.point, origin) or destination(problem, place.point, origin)
    return other if other and (other.attained or limits_count) else None


def _beats(problem: Problem, place: Place, other: Place) -> bool:
    return bool(place.value < other.value - _share(problem, other) - 10 * np.nan_to_num(place.tolerance))


def _share(problem: Problem, place: Place) -> float:
    """A plain function has no natural zero, so there any gain above rounding counts."""
    return 0.0 if problem.rows is None else BETTER * abs(place.value)


def _identify(problem: Problem, point: Array, start: Array) -> Destination | None:
    place = inspect(problem, point, start)
    finding = nature(problem, place, start)
    return Destination(place, finding) if finding else None
