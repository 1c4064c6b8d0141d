"""From a stopped run to its verdict. Causes are found by experiment, not guessed from symptoms."""

from dataclasses import replace

import numpy as np

from ..core.findings import Cause, Check, Evidence, Finding, Idea
from ..core.parameters import named
from ..core.phrases import apart, counted, figure, listed, settings
from ..optimize.methods import Status
from ..probes.multistart import safe_method
from ..probes.stationarity import Place
from ..run import Run
from .edge import at_edge
from .elsewhere import Destination, better_than, destination
from .nature import nature
from .runaway import extremum
from .symptoms import blurred, fled, symptom, unfinished


def judge(run: Run, place: Place) -> Finding:
    problem = run.problem
    if run.status == Status.STOPPED and place.kind != "optimum":
        return unfinished(run, f"You stopped the run after {counted(len(run.trace) - 1, 'iteration')}")
    own = problem.examined(run.end)
    if isinstance(own, Finding) and own.cause in ("separation", "collinear", "collapse"):
        return own
    if (isinstance(own, Finding) or _has_arrived(run, place)) and (
        finding := nature(problem, place, run.start)
    ):
        return _arrived(run, Destination(place, finding))
    return _fell_short(run, place)


def _has_arrived(run: Run, place: Place) -> bool:
    """Whether the run has got as far as any method could from there."""
    problem = run.problem
    if place.kind in ("optimum", "flat"):
        return place.kind == "optimum" or not fled(run)
    if not run.method.guarded or problem.convex:
        return False
    spent = run.method is safe_method(problem) and len(run.trace) > run.method.limit
    return (spent and problem.running_off(run.end) is not None) or at_edge(
        problem, place, run.start
    ) is not None


def _arrived(run: Run, here: Destination) -> Finding:
    finding, better = here.finding, better_than(run, here)
    if better is None or not (better.attained or finding.verdict == "converged"):
        return _announced(run, here) if finding.verdict == "converged" else finding
    if finding.verdict == "converged":
        return blurred(run, here.place, better.place) or _local(run, here.place, better)
    level = symptom(run, replace(here.place, kind="flat"), better.place)
    if level.cause is None and finding.cause == "runaway":
        return _adrift(run, here, better)
    if level.cause is None and finding.verdict == better.finding.verdict == "not-unique":
        return _local(run, here.place, better)
    return replace(level, cause="start")


def _fell_short(run: Run, place: Place) -> Finding:
    problem, safe = run.problem, safe_method(run.problem)
    on_course = run.method.guarded and len(run.trace) > 1
    retried = destination(problem, run.end if on_course else run.start, run.start)
    best = better_than(run, retried) or retried
    finding = symptom(run, place, best.place if best and best.attained else None)
    if best is None:
        return finding if len(run.trace) > 1 or run.escape is not None else replace(finding, cause="start")
    if not best.attained:
        if finding.verdict in ("stalled", "unfinished") and (on_course or finding.cause is None):
            return best.finding
        reason = best.finding.message.partition(". ")[0].rstrip(".")
        futile = f"No other start or method would help: {reason[0].lower()}{reason[1:]}."
        return replace(
            finding, message=f"{finding.message} {futile}", cause=best.finding.cause, ideas=best.finding.ideas
        )
    cured = retried is not None and retried.attained
    if on_course and retried and not cured:
        return _adrift(run, retried, best)
    cause: Cause = (
        "method" if finding.verdict == "unfinished" or (cured and run.method is not safe) else "start"
    )
    return replace(finding, cause=finding.cause or cause)


def _start_at(run: Run, better: Destination) -> tuple[Idea, ...]:
    """In case the automatic start does not lead there."""
    spec = replace(run.spec, start=named(run.problem.names, better.place.point))
    return (Idea("Start at the better optimum that was found", spec, group="any"),)


def _adrift(run: Run, heading: Destination, better: Destination) -> Finding:
    problem = run.problem
    ours, theirs = apart(run.trace.objective[-1], problem.sign * better.place.value)
    message = (
        f"The run is drifting off along a valley, with {listed(heading.finding.culprits)} running away and "
        f"the {problem.objective_name} near {ours}. Elsewhere there is a proper {extremum(problem)}, at "
        f"{theirs}."
    )
    return replace(
        heading.finding, verdict="stalled", cause="start", message=message, ideas=_start_at(run, better)
    )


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
    return Finding(
        "local-optimum",
        message,
        "start",
        culprits,
        evidence,
        (check,),
        at_bound=place.at_bound,
        ideas=_start_at(run, better),
    )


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
    detail = "there can be no other" if problem.convex else "by a search from other starts"
    check = Check("Nothing better was found", True, None, None, detail)
    return replace(here.finding, message=message, checks=(*here.finding.checks, check))
