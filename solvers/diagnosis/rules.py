"""The rules, in order. The first that applies says what happened; experiments then say what is to blame."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..core.findings import Cause, Finding
from ..core.parameters import extent
from ..optimize import cycles
from ..optimize.loop import solve
from ..optimize.methods import Status, safe_method
from ..probes import Kind
from ..probes.tolerances import DIGITS, LEVEL, VANISHING, Sample
from . import facts, paths
from .case import Case
from .facts import Fact
from .wording import describe, futile

Rule = Callable[[Case], Fact | None]
PATIENCE = 3  # A run is on course if it would arrive within this many times its method's usual limit.
NUDGE = 0.1  # A parameter is idle if a change by this share of itself has no effect.


def stopped(case: Case) -> Fact | None:
    by_user = case.history.status == Status.STOPPED and case.here.kind != Kind.OPTIMUM
    return facts.Unfinished("user") if by_user else None


def proved(case: Case) -> Fact | None:
    """The model has found a fault that no start or method could avoid."""
    own = case.probes.examine(case.history.end)
    return own if isinstance(own, Finding) and own.cause not in (None, "not-identified") else None


def arrived(case: Case) -> Fact | None:
    history, here = case.history, case.here
    came_to_rest = (
        history.guarded and history.status not in (Status.LIMIT, Status.STOPPED) and not history.tol
    )
    own = isinstance(case.probes.examine(history.end), Finding)
    level = here.kind == Kind.OPTIMUM or (here.kind == Kind.FLAT and not flight(case))
    if not (level or own or came_to_rest or here.kind == Kind.UNDEFINED):
        return None
    landing = case.probes.landing(here, history.start)
    if landing.fate is None:
        return None
    best = case.best_beside(landing, here)
    if best is None or best.landing is landing:
        return facts.Arrived(landing, landing.fate, best.excuse if best else "")
    if not landing.attained and best.landing.fate and not best.landing.attained:
        return facts.Arrived(best.landing, best.landing.fate)
    if landing.attained and _swamped(case, best.landing.best):
        return facts.Swamped()
    if landing.fate.verdict == "converged":
        return facts.Beaten(best)
    if found := plateau(case):
        return found
    if not landing.attained:
        return facts.Adrift(landing.fate, best)
    return (
        facts.Level(on_ridge=True)
        if best.landing.fate and best.landing.fate.verdict == "converged"
        else facts.Beaten(best)
    )


def undefined_start(case: Case) -> Fact | None:
    never_began = not case.history.iterations and case.here.kind == Kind.UNDEFINED
    return facts.Undefined(case.history.start, "start") if never_began else None


def cycle(case: Case) -> Fact | None:
    moving = not case.history.guarded and case.here.kind not in (Kind.SADDLE, Kind.FLAT)
    return facts.Cycle(period) if moving and (period := cycles.period(case.history.trace.points)) else None


def flight(case: Case) -> Fact | None:
    history, points, values = case.history, case.history.trace.points, case.values
    if history.guarded or case.here.kind == Kind.SADDLE:
        return None
    if history.escape is not None:
        points, values = np.vstack([points, history.escape]), np.append(values, np.inf)
    ended_early = history.status not in (Status.LIMIT, Status.CYCLED)
    return facts.Flight() if paths.fleeing(points, values, ended_early) else None


def plateau(case: Case) -> Fact | None:
    """Some parameters can change with no effect at all."""
    objective, here, history = case.objective, case.here, case.history
    at_rest = here.kind == Kind.FLAT or (
        here.kind == Kind.SLOPE and history.status in (Status.SETTLED, Status.STUCK)
    )
    if not (at_rest and objective.geometry.flat):
        return None
    free, sizes = ~objective.geometry.held, extent(history.start)
    nudges = np.diag(NUDGE * np.where(np.abs(here.point) < VANISHING * sizes, sizes, here.point))[free]
    changes = np.abs(objective.value(here.point + np.concatenate([nudges, -nudges])) - here.value)
    unnoticed = max(LEVEL * np.spacing(abs(here.value)), case.probes.matters / LEVEL * abs(here.value))
    idle = np.flatnonzero(free)[(changes.reshape(2, -1) <= unnoticed).all(axis=0)]
    return facts.Plateau(tuple(objective.names[index] for index in idle)) if len(idle) else None


def level(case: Case) -> Fact | None:
    here = case.here
    if here.kind not in (Kind.SADDLE, Kind.FLAT):
        return None
    return facts.Swamped() if case.goal and _swamped(case, case.goal) else facts.Level()


def undefined_step(case: Case) -> Fact | None:
    if case.history.escape is not None:
        return facts.Undefined(case.history.escape, "step")
    return facts.Undefined(case.history.end, "end") if case.history.status == Status.UNDEFINED else None


def no_step(case: Case) -> Fact | None:
    return facts.NoStep() if case.history.status == Status.NO_STEP else None


def wandering(case: Case) -> Fact | None:
    endless = not case.history.guarded and case.history.status in (Status.LIMIT, Status.CYCLED)
    return facts.Wandering() if endless and paths.wandering(case.values) else None


def out_of_time(case: Case) -> Fact | None:
    history, method = case.history, case.history.method
    if history.status == Status.SETTLED and history.tol:
        return facts.Unfinished("tolerance")
    if history.status != Status.LIMIT:
        return None
    spare = method.limit - history.iterations if method else np.inf
    if method and spare <= 0:
        if (goal := case.goal) is None:
            return facts.Crawl(np.inf)
        slack = max(LEVEL * goal.error, DIGITS**2 * (case.values[0] - goal.value))
        needed = paths.iterations_needed(case.values, goal.value, slack)
        return facts.Unfinished("limit") if needed <= PATIENCE * method.limit else facts.Crawl(needed)
    if (
        method and not history.guarded and case.goal
    ):  # Full steps promise nothing, but it is cheap to find out.
        ends = solve(case.objective, method, history.end[None], limit=int(spare))
        gaining = ends.status[0] == Status.LIMIT and ends.value[0] < case.values[-1]
        if not (gaining or ends.status[0] in (Status.SETTLED, Status.STUCK)):
            return facts.OffCourse(cycles=ends.status[0] == Status.CYCLED)
    return facts.Unfinished("limit")


def stuck(case: Case) -> Fact:
    trials = (trial for trial in case.history.refused if np.isfinite(trial).all())
    return facts.Stuck(next(filter(None, map(case.problem.checks.explain_undefined, trials)), None))


OUTCOMES: tuple[Rule, ...] = (stopped, proved, arrived)
SYMPTOMS: tuple[Rule, ...] = (
    undefined_start, cycle, flight, plateau, level, undefined_step, no_step, wandering, out_of_time, stuck,
)  # fmt: skip


def judge(case: Case) -> tuple[Fact, Finding]:
    if fact := _first(OUTCOMES, case):
        finding = describe(fact, case)
        return fact, _spared(
            case, replace(finding, cause="start") if isinstance(fact, facts.Level) else finding
        )
    fact, finding = symptom(case)
    best, retried = case.best, case.retried
    if best is None or best.landing.fate is None:
        never_moved = not case.history.iterations and case.history.escape is None
        return fact, _spared(case, replace(finding, cause="start")) if never_moved else finding
    if not best.landing.attained:
        limit = facts.Arrived(best.landing, best.landing.fate)
        if finding.verdict in ("stalled", "unfinished") and (case.on_course or finding.cause is None):
            return limit, describe(limit, case)
        return limit, futile(finding, describe(limit, case))
    if case.on_course and retried.fate and not retried.attained:
        fact = facts.Adrift(retried.fate, best)
        return fact, _spared(case, describe(fact, case))
    # If the safest method succeeds from the same start, the method was at fault; if only another start does,
    # that.
    cured = retried.attained and case.history.method is not safe_method(case.objective)
    cause: Cause = "method" if cured or finding.verdict == "unfinished" else "start"
    return fact, _spared(case, replace(finding, cause=finding.cause or cause))


def symptom(case: Case) -> tuple[Fact, Finding]:
    """What went wrong with a run that did not arrive, without asking why."""
    fact = _first(SYMPTOMS, case) or stuck(case)
    return fact, describe(fact, case)


def _first(rules: tuple[Rule, ...], case: Case) -> Fact | None:
    return next(filter(None, (rule(case) for rule in rules)), None)


def _swamped(case: Case, goal: Sample) -> bool:
    here = case.here.sample
    return here._replace(error=LEVEL * here.error).swamped(here.value - goal.value)


def _spared(case: Case, finding: Finding) -> Finding:
    """A start that we chose is no fault of the user's."""
    return (
        replace(finding, cause="method") if finding.cause == "start" and case.history.automatic else finding
    )
