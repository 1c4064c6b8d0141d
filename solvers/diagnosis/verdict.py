"""From a stopped run to its verdict. Causes are found by experiment: what would have happened otherwise?"""

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Array
from ..findings import Cause, Check, Evidence, Finding
from ..loop import settle
from ..methods import METHODS, Status, unsuitable
from ..phrases import apart, counted, figure, listed, settings
from ..place import Place, inspect
from ..problem import Problem
from ..run import Run
from ..search import safe_method, search
from ..starts import find_start, fixed_values
from .edge import at_edge
from .nature import nature
from .runaway import extremum
from .symptoms import symptom, unfinished

BETTER = 1e-6  # Another optimum counts as better once it gains this share of the objective.


@dataclass(frozen=True)
class Destination:
    place: Place
    finding: Finding

    @property
    def attained(self) -> bool:
        return self.finding.verdict != "no-optimum"


def judge(run: Run, place: Place) -> Finding:
    problem = run.problem
    if run.status == Status.STOPPED and place.kind != "optimum":
        return unfinished(run, f"You stopped the run after {counted(len(run.trace) - 1, 'iteration')}")
    own = problem.examine(run.end)
    if isinstance(own, Finding) and own.cause in ("separation", "collinear", "collapse"):
        return own
    arrived = place.kind in ("optimum", "flat") or isinstance(own, Finding)
    spent = run.method is safe_method(problem) and len(run.trace) > run.method.limit
    arrived |= (
        not arrived
        and _guarded(run)
        and not problem.convex
        and at_edge(problem, place, run.start) is not None
    )
    arrived |= spent and problem.running_off(run.end) is not None
    if arrived and (finding := nature(problem, place, run.start)):
        return _arrived(run, Destination(place, finding))
    return _fell_short(run, place)


def _arrived(run: Run, here: Destination) -> Finding:
    problem, finding = run.problem, here.finding
    better = _better_than(run, here)
    if better is None or not (better.attained or finding.verdict == "converged"):
        if finding.cause == "runaway" and _lost_ground(run):
            return _fell_short(run, here.place)
        return _announced(run, here) if finding.verdict == "converged" else finding
    if finding.verdict == "converged" or (
        finding.verdict == "not-unique"
        and better.finding.verdict == "not-unique"
        and not _has_plateau(run, here)
    ):
        return _local(run, here.place, better)
    if finding.cause == "runaway" and not _has_plateau(run, here):
        ours, theirs = apart(problem.sign * here.place.value, problem.sign * better.place.value)
        message = (
            f"The run is drifting off along a valley, with {listed(finding.culprits)} running away and the "
            f"{problem.objective_name} stuck near {ours}. Elsewhere there is a proper {extremum(problem)}, "
            f"at {theirs}."
        )
        return replace(finding, verdict="stalled", cause="start", message=message, ideas=())
    return replace(symptom(run, replace(here.place, kind="flat"), better.place), cause="start")


def _has_plateau(run: Run, here: Destination) -> bool:
    return symptom(run, replace(here.place, kind="flat"), None).cause == "start"


def _guarded(run: Run) -> bool:
    return run.method.guarded and len(run.trace) > 1


def _lost_ground(run: Run) -> bool:
    values = run.problem.sign * run.trace.objective
    return bool(values[-1] > values.min() + 1e-6 * abs(values.min()))


def _fell_short(run: Run, place: Place) -> Finding:
    problem, safe = run.problem, safe_method(run.problem)
    onward = _destination(problem, run.end, run.start) if place.kind != "undefined" else None
    guarded = _guarded(run)
    retried = (
        onward if run.method is safe or (guarded and onward) else _destination(problem, run.start, run.start)
    )
    best = min(filter(None, (onward, retried)), key=lambda found: found.place.value, default=None)
    best = _better_than(run, best) or best

    finding = symptom(run, place, best.place if best and best.attained else None)
    if best is None:
        return (
            replace(finding, cause="start")
            if len(run.trace) == 1 and finding.verdict == "undefined"
            else finding
        )
    if not best.attained:
        if finding.verdict in ("stalled", "unfinished") and (guarded or finding.cause is None):
            return best.finding
        also = (
            f"{finding.message} No other start or method would help. "
            f"{best.finding.message.partition('. ')[0].rstrip('.')}."
        )
        return replace(finding, message=also, cause=best.finding.cause, ideas=best.finding.ideas)
    if finding.verdict == "unfinished" and onward and not onward.attained:
        finding = replace(
            finding,
            verdict="stalled",
            message=(
                f"The run is drifting off along a valley, with {listed(onward.finding.culprits)} running "
                f"away. Elsewhere there is a proper {extremum(problem)}."
            ),
        )
    cured = retried is not None and retried.attained and run.method is not safe
    cause: Cause = "method" if cured or (finding.verdict == "unfinished") else "start"
    return replace(finding, cause=finding.cause or cause)


def _destination(problem: Problem, origin: Array, start: Array) -> Destination | None:
    """Where safeguarded methods lead from `origin`."""
    point = problem.geometry.feasible(origin[None])
    if not np.isfinite(problem.value(point)[0]):
        return None
    point = settle(problem, safe_method(problem), point).point
    if not problem.smooth and problem.differentiable and not unsuitable("nelder-mead", problem):
        point = settle(problem, METHODS["nelder-mead"], point).point
    return _identify(problem, point[0], start)


def _identify(problem: Problem, point: Array, start: Array) -> Destination | None:
    place = inspect(problem, point, start)
    finding = nature(problem, place, start)
    return Destination(place, finding) if finding else None


def _better_than(run: Run, known: Destination | None) -> Destination | None:
    """The best that can be found from other starts, if it beats what is known."""
    problem = run.problem
    if problem.convex:
        if known is not None:
            return None
        start = find_start(problem, replace(run.spec, start={}))
        return _destination(problem, start, start)
    found = search(problem, fixed_values(problem), run.spec.seed)
    if known is None:
        others = (
            _identify(problem, *pair) or _destination(problem, *pair)
            for pair in zip(found.point[:2], found.origin, strict=False)
        )
        return next(filter(None, others), None)
    margin = BETTER * abs(known.place.value) * (problem.rows is not None) + 10 * np.nan_to_num(
        known.place.tolerance
    )
    limits_count = known.attained and not problem.finite_optima_only
    for point, value, origin in zip(found.point, found.value, found.origin, strict=True):
        # An optimum merely as good as a runaway's limit shows that the limit is no more than a plateau.
        if value > known.place.value + (-margin if known.attained else margin):
            break
        place = inspect(problem, point, origin)
        doubtful = limits_count or (
            place.kind == "flat" and value < known.place.value - margin - place.tolerance
        )
        if place.kind == "optimum" or (
            doubtful and value == found.value[0]
        ):  # Walks are slow: only for the best.
            other = _identify(problem, point, origin) or _destination(problem, point, origin)
            rival = other and (other.attained or limits_count)
            if (
                other
                and rival
                and (
                    not known.attained
                    or other.place.value < known.place.value - 10 * np.nan_to_num(other.place.tolerance)
                )
            ):
                return other
    return None


def _local(run: Run, place: Place, better: Destination) -> Finding:
    problem = run.problem
    ours, theirs = apart(problem.sign * place.value, problem.sign * better.place.value)
    opening = (
        f"The run reached a {extremum(problem)}, with {problem.objective_name} {ours}, but only a local one."
    )
    evidence = Evidence(points=better.place.point[None]) if better.attained else better.finding.evidence
    check = Check(
        "Nothing better was found",
        False,
        problem.sign * better.place.value,
        problem.sign * place.value,
        f"{theirs} beats {ours}",
        evidence,
    )
    if not better.attained:
        message = f"{opening} {better.finding.message}"
        return replace(
            better.finding, verdict="local-optimum", message=message, evidence=evidence, checks=(check,)
        )
    differences = np.abs(better.place.point - place.point) / (
        np.abs(better.place.point) + np.abs(place.point) + 1e-300
    )
    culprits = tuple(
        name for name, difference in zip(problem.names, differences, strict=True) if difference > 0.1
    )
    message = (
        f"{opening} At {settings(problem.names, better.place.point, culprits)} there is a better one, with "
        f"{theirs}."
    )
    return Finding("local-optimum", message, "start", culprits, evidence, (check,), at_bound=place.at_bound)


def _announced(run: Run, here: Destination) -> Finding:
    problem, geometry, point = run.problem, run.problem.geometry, here.place.point
    message = here.finding.message or (
        f"The {problem.objective_name} reached its {extremum(problem)}, "
        f"{figure(run.trace.objective[-1], 7)}, "
        f"after {counted(len(run.trace) - 1, 'iteration')}."
    )
    if here.finding.at_bound and not here.finding.message:
        bounded = [
            name
            for name, hit in zip(
                problem.names,
                ((point <= geometry.lower) | (point >= geometry.upper)) & ~geometry.held,
                strict=True,
            )
            if hit
        ]
        message += (
            f" It lies on a bound, with {settings(problem.names, point, bounded)}."
            if bounded
            else " It lies on the edge of what the model allows."
        )
    detail = "the objective has one valley" if problem.convex else "by a search from other starts"
    check = Check("Nothing better was found", True, None, None, detail)
    return replace(here.finding, message=message, checks=(*here.finding.checks, check))
