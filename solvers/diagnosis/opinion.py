"""A second opinion on someone else's answer: another optimiser's run, or estimates that are simply given.

Others stop when they are near enough, so the question is not whether any slope is left but whether the gap
matters. A fit that is worse by d^2/2 in log-likelihood is d standard errors from the optimum.
"""

from dataclasses import replace

import numpy as np

from ..core.findings import Check, Finding, Optimum
from ..core.phrases import figure
from ..numerics.arrays import Array
from ..probes import Kind, Landing
from ..probes.tolerances import PLAINLY, VANISHING, Sample
from . import facts, rules
from .case import Case
from .wording import describe

NEGLIGIBLE = 0.05  # Standard errors. Within this the answer is the optimum,
HARMLESS = 0.3  # and within this it leads to the same conclusions.


def judge(case: Case) -> tuple[facts.Fact, Finding]:
    """By the rules, but with no quarrel over a gap that nobody could notice."""
    fact: facts.Fact
    if not (rules.stopped(case) or rules.proved(case)) and _near_enough(case):
        landing, best = case.retried, case.best
        assert landing.fate
        beaten = best and best.landing is not landing
        fact = facts.Beaten(best) if best and beaten else facts.Arrived(landing, landing.fate)
        finding = describe(fact, case)
    else:
        fact, finding = rules.judge(case)
    if isinstance(fact, facts.Beaten) and (
        excuse := case.problem.checks.alike(case.history.end, fact.best.landing.best.point)
    ):
        fact = facts.Arrived(Landing(case.here.sample, Optimum()), Optimum(), excuse)
        finding = describe(fact, case)
    return fact, _with_opinion(finding, case)


def _near_enough(case: Case) -> bool:
    """Whether the optimum that lies downhill is, for every purpose, the answer that was given."""
    if not (case.history.foreign and case.here.kind in (Kind.SLOPE, Kind.OPTIMUM)):
        return False
    goal, fate = case.retried
    if fate is None or fate.verdict != "converged":
        return False
    distance, errors = _gap(case, goal)
    if case.problem.rows is not None and distance <= NEGLIGIBLE:
        return True
    # A plain function may not be a likelihood, so its parameters must agree as well.
    sizes = np.fmax(np.abs(goal.point), np.abs(goal.point - case.history.start))
    sizes = np.fmax(sizes, np.fmin(errors, np.abs(goal.point).max()))
    share = PLAINLY if not distance > NEGLIGIBLE else VANISHING
    return bool((np.abs(case.history.end - goal.point) <= share * sizes).all())


def _with_opinion(finding: Finding, case: Case) -> Finding:
    """The optimiser's claim, then our verdict, then the gap."""
    history, names = case.history, case.problem.names
    if not history.foreign or finding.cause in ("derivative", "noise"):
        return replace(finding, message=f"{history.claim}. {finding.message}") if history.claim else finding
    agrees = ("reports success" in history.claim) == (finding.verdict == "converged")
    opening = f"{history.claim}, {'and rightly' if agrees else 'but that is wrong'}. " * bool(history.claim)
    message, checks = finding.message, finding.checks
    goal = case.goal if finding.verdict not in ("converged", "not-unique", "no-optimum") else None
    if finding.verdict == "unfinished" and not history.claim:
        there = figure(history.trace.objective[-1], 7)
        message = f"These estimates are not the optimum: the {case.objective.name} there is {there}."
    if goal:
        distance, errors = _gap(case, goal)
        message += f" The optimum is {figure(case.objective.sign * goal.value, 7)}."
        if np.isfinite(distance):
            shifts = np.nan_to_num(np.abs(history.end - goal.point) / errors, posinf=0)
            worst, matters = int(shifts.argmax()), distance > HARMLESS
            proviso = ", if this is a negative log-likelihood" * (case.problem.rows is None)
            message += (
                f" The gap is {figure(distance, 2)} standard errors{proviso}, which "
                f"{'matters' if matters else 'does not matter for any conclusion'}. Furthest off is "
                f"{names[worst]}: {figure(history.end[worst])} for {figure(goal.point[worst])}."
            )
            detail = f"{figure(distance, 2)} standard errors away"
            checks += (Check("Close to the optimum", not matters, distance, HARMLESS, detail),)
    return replace(finding, message=opening + message, checks=checks)


def _gap(case: Case, goal: Sample) -> tuple[float, Array]:
    """The distance in standard errors, and each parameter's standard error. NaN if the model has none."""
    objective, sampling = case.objective, case.problem.report.sampling(goal.point)
    if isinstance(sampling, str):
        return np.nan, np.full(len(goal.point), np.nan)
    matrix = np.nan_to_num(np.asarray(objective.local(goal.point[None], sampling.curvature).curvature)[0])
    scale = np.sqrt(np.abs(matrix.diagonal())) + np.finfo(float).tiny ** 0.25
    frame = objective.geometry.frame_at(goal.point) / scale
    variances = ((frame @ np.linalg.pinv(matrix / scale / scale[:, None])) * frame).sum(axis=1)
    loss = max(case.values[-1] - goal.value, 0.0)
    return float(np.sqrt(2 * loss / sampling.dispersion)), np.sqrt(sampling.dispersion * variances)
