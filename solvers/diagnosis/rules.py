"""The rules, in order. The first that applies says what happened; experiments then say what is to blame."""

from dataclasses import replace

import numpy as np

from ..core.findings import Finding, Optimum
from ..core.parameters import extent
from ..optimize import cycles
from ..optimize.loop import solve
from ..optimize.methods import Status, safe_method
from ..probes import Best, Kind, Landing
from ..probes.tolerances import DIGITS, LEVEL, MATTERS, PLAINLY, VANISHING, Sample
from ..problem import LARGE
from .case import NEGLIGIBLE, Case
from .facts import Adrift, Arrived, Beaten, Crawl, Cycle, Fact, Plateau, Symptom, Undefined, Walled
from .wording import describe, futile, with_opinion

PATIENCE = 3  # A run is on course if it would arrive within this many times its method's usual limit.
NUDGE = 0.1  # A parameter is idle if a change by this share of itself has no effect.
LEAP = 100  # A flight that ends early has gone this many times as far as its first step.
WANDER = 10  # Steps, at least, in the second half of a run that wanders,
RISING = 0.05  # of which this share go uphill.


def judge(case: Case) -> tuple[Fact, Finding]:
    if fact := stopped(case) or proved(case) or near_enough(case) or ran_away(case) or arrived(case):
        finding = describe(fact, case)
    else:
        fact, finding = _blamed(case, *symptom(case))
    if finding.cause == "start" and case.history.automatic:  # A start that we chose is not the user's fault.
        finding = replace(finding, cause="method")
    return fact, with_opinion(finding, case)


def symptom(case: Case) -> tuple[Fact, Finding]:
    """What went wrong with a run that did not arrive, without asking why."""
    rules = (undefined_start, cycle, flight, plateau, level, broke_down, wandering, out_of_time, stuck)
    fact = next(filter(None, (rule(case) for rule in rules)))
    return fact, describe(fact, case)


def _blamed(case: Case, fact: Fact, finding: Finding) -> tuple[Fact, Finding]:
    """If the safest method succeeds from the same start, the method was at fault. If another start does, the
    start was. If none can, the problem is."""
    best, retried, history = case.best, case.retried, case.history
    if best is None or best.landing.fate is None:
        never_moved = not history.iterations and history.escape is None
        return fact, replace(finding, cause="start") if never_moved else finding
    if not best.landing.attained:
        told = describe(limit := Arrived(best.landing, best.landing.fate), case)
        heading = finding.verdict in ("stalled", "unfinished") and (case.on_course or finding.cause is None)
        return limit, told if heading else futile(finding, told)
    if case.on_course and retried.fate and not retried.attained:
        return (fact := Adrift(retried.fate, best)), describe(fact, case)
    cured = retried.attained and history.method is not safe_method(case.objective)
    slow = finding.verdict == "unfinished"
    return fact, replace(finding, cause=finding.cause or ("method" if cured or slow else "start"))


def stopped(case: Case) -> Fact | None:
    by_user = case.history.status == Status.STOPPED and case.here.kind != Kind.OPTIMUM
    return Symptom.STOPPED if by_user else None


def proved(case: Case) -> Fact | None:
    """The model has found a fault that no start or method could avoid."""
    own = case.probes.examine(case.history.end)
    return own if isinstance(own, Finding) and own.cause not in (None, "not-identified") else None


def near_enough(case: Case) -> Fact | None:
    """Other optimisers stop short of the optimum, and a gap that nobody could notice is no fault."""
    if not (case.history.foreign and case.here.kind in (Kind.SLOPE, Kind.OPTIMUM)):
        return None
    goal, fate = landing = case.retried
    if fate is None or fate.verdict != "converged":
        return None
    distance, errors = case.gap(goal)
    sizes = np.fmax(np.abs(goal.point), np.abs(goal.point - case.history.start))
    sizes = np.fmax(sizes, np.fmin(errors, np.abs(goal.point).max()))
    share = VANISHING if distance > NEGLIGIBLE else PLAINLY
    agree = (np.abs(case.history.end - goal.point) <= share * sizes).all()
    # A plain function may not be a likelihood, so there the parameters must agree.
    if not (agree or (case.problem.rows is not None and distance <= NEGLIGIBLE)):
        return None
    best = case.best
    return _beaten(case, best) if best and best.landing is not landing else Arrived(landing, fate)


def ran_away(case: Case) -> Fact | None:
    """It has all but reached the limit that the search has already followed, which spares more profiles."""
    history, objective = case.history, case.objective
    searched = history.status == Status.POINTLESS or (history.automatic and history.guarded)
    dear = objective.tariff or objective.cost >= LARGE  # Then the search has seen only a sample.
    if not searched or objective.convex or dear or case.here.kind == Kind.OPTIMUM:
        return None
    if isinstance(case.probes.examine(history.end), Finding):
        return None
    limit = case.probes.limit_near(case.here.value)
    behind = limit and not case.here.sample.beats(limit.best)
    return Arrived(limit, limit.fate) if limit and limit.fate and behind else None


def arrived(case: Case) -> Fact | None:
    """It reached an optimum, a ridge or a runaway, which is then compared with the best that can be found."""
    history, here = case.history, case.here
    level = here.kind in (Kind.OPTIMUM, Kind.UNDEFINED) or (here.kind == Kind.FLAT and not flight(case))
    if not (level or case.at_rest or isinstance(case.probes.examine(history.end), Finding)):
        return None
    own = case.probes.landing(here, history.start)
    if own.fate is None:
        return None
    best = case.best_beside(own, here)
    if best is None or best.landing is own:
        return Arrived(own, own.fate, best.excuse if best else "")
    other = best.landing
    if other.fate and not (own.attained or other.attained):
        return Arrived(other, other.fate)
    if own.attained and _swamped(case, other.best):
        return Symptom.SWAMPED
    if own.fate.verdict == "converged":
        return _beaten(case, best)
    if idle := plateau(case):
        return idle
    if not own.attained:
        return Adrift(own.fate, best)
    return Symptom.ON_RIDGE if other.fate and other.fate.verdict == "converged" else _beaten(case, best)


def undefined_start(case: Case) -> Fact | None:
    never_began = not case.history.iterations and case.here.kind == Kind.UNDEFINED
    return Undefined(case.history.start, "start") if never_began else None


def cycle(case: Case) -> Fact | None:
    moving = not case.history.guarded and case.here.kind not in (Kind.SADDLE, Kind.FLAT)
    return Cycle(period) if moving and (period := cycles.period(case.history.trace.points)) else None


def flight(case: Case) -> Fact | None:
    """Ever further from the start, with nothing gained."""
    history, points, values = case.history, case.history.trace.points, case.values
    if history.escape is not None:
        points, values = np.vstack([points, history.escape]), np.append(values, np.inf)
    gaining = values[-1] < values.min() + DIGITS * abs(values.min())
    if history.guarded or case.here.kind == Kind.SADDLE or len(points) < 3 or gaining:
        return None
    distance, size = np.abs(points - points[0]), np.abs(points[0])
    if history.status in (Status.LIMIT, Status.CYCLED):
        quarters = [part.max(axis=0) for part in np.array_split(distance, min(4, len(points)))]
        growing = (np.diff(quarters, axis=0) > 0).all(axis=0).any()
        fleeing = growing and (distance[-2:].max(axis=0) >= quarters[-1]).any()
    else:  # Before an overflow, a few huge steps say enough.
        leapt = distance[-1] > LEAP * np.maximum(distance[1], size)
        fleeing = (leapt | ((distance[-1] > LEAP**3 * size) & (size > 0))).any()
    return Symptom.FLIGHT if fleeing else None


def plateau(case: Case) -> Fact | None:
    """Some parameters can change with no effect at all."""
    objective, here, history = case.objective, case.here, case.history
    halted = here.kind == Kind.SLOPE and history.status in (Status.SETTLED, Status.STUCK)
    if not ((halted or here.kind == Kind.FLAT) and objective.geometry.flat):
        return None
    free, sizes = ~objective.geometry.held, extent(history.start)
    nudges = np.diag(NUDGE * np.where(np.abs(here.point) < VANISHING * sizes, sizes, here.point))[free]
    changes = np.abs(objective.value(here.point + np.concatenate([nudges, -nudges])) - here.value)
    unnoticed = max(LEVEL * np.spacing(abs(here.value)), case.probes.matters / LEVEL * abs(here.value))
    idle = np.flatnonzero(free)[(changes.reshape(2, -1) <= unnoticed).all(axis=0)]
    return Plateau(tuple(objective.names[index] for index in idle)) if len(idle) else None


def level(case: Case) -> Fact | None:
    if case.here.kind not in (Kind.SADDLE, Kind.FLAT):
        return None
    return Symptom.SWAMPED if case.goal and _swamped(case, case.goal) else Symptom.LEVEL


def broke_down(case: Case) -> Fact | None:
    history = case.history
    if history.escape is not None:
        return Undefined(history.escape, "step")
    if history.status == Status.UNDEFINED:
        return Undefined(history.end, "end")
    return Symptom.NO_STEP if history.status == Status.NO_STEP else None


def wandering(case: Case) -> Fact | None:
    """Up and down, again and again, through the second half of the run."""
    history, values = case.history, case.values[len(case.values) // 2 :]
    if history.guarded or history.status not in (Status.LIMIT, Status.CYCLED) or len(values) <= WANDER:
        return None
    earlier, later = map(np.ptp, np.array_split(values, 2))
    rises = (np.diff(values) > 0).sum() >= max(3, RISING * (len(values) - 1))
    return Symptom.WANDERING if rises and later > MATTERS * earlier else None


def out_of_time(case: Case) -> Fact | None:
    history, method, values = case.history, case.history.method, case.values
    if history.status != Status.LIMIT:
        return Symptom.TOLERANCE if history.status == Status.SETTLED and history.tol else None
    if method and history.iterations >= method.limit:
        if (goal := case.goal) is None:
            return Crawl(np.inf)
        # The gap to the optimum is taken to go on shrinking as it did over the last third of the run.
        span, slack = max(1, len(values) // 3), max(LEVEL * goal.error, DIGITS**2 * (values[0] - goal.value))
        before, now = np.maximum(values[[-1 - span, -1]] - goal.value, slack)
        needed = span * np.log(now / slack) / np.log(before / now) if before > now else np.inf
        return Symptom.LIMIT if needed <= PATIENCE * method.limit else Crawl(float(needed))
    if method and not history.guarded and case.goal:  # Full steps promise nothing, but it is cheap to see.
        ends = solve(case.objective, method, history.end[None], limit=method.limit - history.iterations)
        gaining = ends.status[0] == Status.LIMIT and ends.value[0] < values[-1]
        if not (gaining or ends.status[0] in (Status.SETTLED, Status.STUCK)):
            return Symptom.WILL_CYCLE if ends.status[0] == Status.CYCLED else Symptom.WILL_BREAK
    return Symptom.LIMIT


def stuck(case: Case) -> Fact:
    trials = (trial for trial in case.history.refused if np.isfinite(trial).all())
    wall = next(filter(None, map(case.problem.checks.explain_undefined, trials)), None)
    return Walled(wall) if wall else Symptom.STUCK


def _beaten(case: Case, best: Best) -> Fact:
    """Unless the better point owes its lead only to the way the objective is computed."""
    excuse = case.problem.checks.alike(case.history.end, best.landing.best.point)
    return Arrived(Landing(case.here.sample, Optimum()), Optimum(), excuse) if excuse else Beaten(best)


def _swamped(case: Case, goal: Sample) -> bool:
    here = case.here.sample
    return here._replace(error=LEVEL * here.error).swamped(here.value - goal.value)
