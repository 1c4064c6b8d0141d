"""From facts to sentences, in the user's own names and numbers."""

from dataclasses import replace

import numpy as np

from ..core.findings import Check, Evidence, Fate, Finding, Optimum, Ridge, Runaway
from ..core.phrases import agree, apart, counted, figure, listed, settings
from ..numerics.arrays import EPS, Array
from ..numerics.budget import active
from ..probes import Best, Kind, Landing
from ..probes.tolerances import OVERFLOWING, PLAINLY, REAL, VANISHING
from . import facts
from .case import Case

SHRINKING, NOTHING_BETTER = "Steps are shrinking", "Nothing better was found"
NOTABLE = 0.1  # Parameters that differ by less than this share are not worth naming.


def describe(fact: facts.Fact, case: Case) -> Finding:
    history, name, where = case.history, case.objective.name, _where(case)
    match fact:
        case Finding():
            return fact
        case facts.Arrived(landing, fate, excuse):
            finding = _fate(case, landing, fate)
            return _announced(case, finding, excuse) if finding.verdict == "converged" else finding
        case facts.Beaten(best):
            return _beaten(case, best)
        case facts.Adrift(fate, best):
            heading = _fate(case, best.landing, fate)
            ours, theirs = apart(history.trace.objective[-1], case.objective.sign * best.landing.best.value)
            there = f"a proper {_extremum(case)}" if best.landing.attained else "a better point"
            drift = (
                f"The run is drifting off along a valley, with {listed(heading.culprits)} running away and "
                f"the {name} near {ours}. Elsewhere there is {there}, at {theirs}."
            )
            rest = f"{heading.message} At {_where(case, best.landing.best.point)} the {name} is {theirs}."
            message = drift if heading.culprits else rest
            return replace(heading, verdict="stalled", cause="start", message=message, title="")
        case facts.Swamped():
            message = f"At {where} the parameters are so far out that rounding hides any further progress."
            return replace(_stalled(case, message), cause="start")
        case facts.Undefined(point, when):
            return _undefined(case, point, when)
        case facts.Cycle(period):
            return _cycle(case, period)
        case facts.Wandering():
            return _wandering(case)
        case facts.Flight():
            return _flight(case)
        case facts.Plateau(idle):
            reason = case.problem.checks.explain_level(history.end, idle)
            effect = f"{reason}, so {listed(idle)} {agree(idle, 'has', 'have')}"
            effect = (
                effect
                if reason
                else f"At {settings(case.problem.names, history.end, idle)}, a change in {listed(idle)} has"
            )
            message = f"{effect} no effect on the {name}. The run is on a plateau, with no slope to follow."
            return Finding("stalled", message, "start", idle, _level_evidence(case))
        case facts.Level(on_ridge):
            finding, reason = _level(case, on_ridge), case.problem.checks.explain_level(history.end, ())
            return replace(finding, message=f"{finding.message} {reason}.") if reason else finding
        case facts.NoStep():
            return _stalled(
                case,
                f"At {where} the {name} slopes but does not curve, so the full step would be "
                "infinitely long.",
            )
        case facts.Unfinished(stopped_by):
            iterations = counted(history.iterations, "iteration")
            reason = {
                "user": f"You stopped the run after {iterations}",
                "tolerance": f"The tolerance of {figure(history.tol or 0)} stopped the run short",
                "limit": f"The run was still on course when it reached the limit of {iterations}",
            }[stopped_by]
            return Finding(
                "unfinished", f"{reason}, with the {name} at {figure(history.trace.objective[-1], 7)}."
            )
        case facts.OffCourse(cycles):
            return _stalled(
                case,
                f"The run stopped at its limit of {counted(history.iterations, 'iteration')}, but it was not "
                f"on course: given more, it goes on to {'fall into a cycle' if cycles else 'break down'}.",
            )
        case facts.Crawl(needed):
            span = max(1, len(history.trace) // 3)
            before, after = apart(history.trace.objective[-1 - span], history.trace.objective[-1])
            outlook = f" At that rate it would need some {figure(needed, 1)} more." * bool(
                np.isfinite(needed)
            )
            return _stalled(
                case,
                f"The run is crawling: its last {counted(span, 'iteration')} only took the {name} "
                f"from {before} to {after}.{outlook}",
            )
        case facts.Stuck(Finding() as wall):
            message = f"The run is pressed against the edge of where the model is defined. {wall.message}"
            evidence = replace(wall.evidence or Evidence(), points=history.end[None])
            return replace(wall, verdict="stalled", message=message, evidence=evidence)
    return _stalled(
        case,
        f"At {where} the method finds no step that improves the {name}, although this is not its "
        f"{_extremum(case)}.",
    )


def futile(finding: Finding, limit: Finding) -> Finding:
    """For a run that failed on a problem with no optimum."""
    message = f"{finding.message} No other start or method would help. {limit.message}"
    return replace(finding, message=message, cause=limit.cause, ideas=limit.ideas)


def _fate(case: Case, landing: Landing, fate: Fate) -> Finding:
    match fate:
        case Optimum(probed, edge):
            checks = (
                Check(
                    "Worse on every side",
                    True,
                    None,
                    None,
                    "by probing, as slopes cannot tell here",
                    meaning="every nearby point is worse",
                ),
            )
            where = (
                " It lies on the very edge of where the formula is defined, with "
                f"{_where(case, landing.best.point, edge)}."
            )
            return Finding(
                "converged",
                where * bool(edge),
                checks=checks * probed,
                at_bound=bool(edge or case.here.at_bound),
            )
        case Ridge():
            return _ridge(case, landing, fate)
        case Runaway():
            return _runaway(case, landing, fate)
    return fate


def _announced(case: Case, finding: Finding, excuse: str) -> Finding:
    history, geometry = case.history, case.problem.geometry
    reached = (
        "A root was found"
        if "roots" in case.objective.offers
        else f"The {case.objective.name} reached its {_extremum(case)}, "
        f"{figure(history.trace.objective[-1], 7)},"
    )
    message = f"{reached} after {counted(history.iterations, 'iteration')}. {finding.message.strip()}"
    if finding.at_bound and not finding.message:
        point = case.here.point
        bounded = np.flatnonzero(
            ((point <= geometry.lower) | (point >= geometry.upper)) & ~geometry.held
        ).tolist()
        message += (
            f"It lies on a bound, with {_where(case, point, tuple(bounded))}."
            if bounded
            else "It lies on the edge of what the model allows."
        )
    detail = "there can be no other" if case.objective.convex else "by a search from other starts"
    meaning = "there can be no better answer" if case.objective.convex else "no other start did better"
    checks = (*finding.checks, Check(NOTHING_BETTER, True, None, None, detail, meaning=meaning))
    if (budget := active()) and budget.cut_short:
        checks = finding.checks
        message = f"{message.strip()} Too few calls were left to search for a better one."
    elif history.automatic and not case.objective.convex and not case.probes.searches():
        checks = finding.checks
    return replace(finding, message=f"{message.strip()} {excuse}".strip(), checks=checks)


def _ridge(case: Case, landing: Landing, ridge: Ridge) -> Finding:
    problem, name, culprits = case.problem, case.objective.name, _named(case, ridge.culprits)
    size, evidence = problem.geometry.dimension, Evidence(direction=ridge.directions[:, 0])
    rank = size - ridge.directions.shape[1]
    if problem.rows is not None and len(problem.rows) < size:
        message = (
            f"{counted(len(problem.rows), 'row')} cannot determine {size} parameters, so many settings of "
            f"{listed(culprits)} fit equally well."
        )
    elif len(culprits) == 1:
        message = f"{culprits[0]} can change without any effect on the {name}, so no one value of it is best."
    else:
        message = (
            f"{listed(culprits)} trade off exactly: a change in one can be undone by the "
            f"{'other' if len(culprits) == 2 else 'others'}, so many settings give the same {name}."
        )
    if ridge.switched_off:
        message = (
            f"The best fit has {_where(case, 0 * landing.best.point, ridge.switched_off)}. Then {message}"
        )
    check = Check("Parameters are identified", False, rank, size, f"rank {rank} of {size}", evidence)
    return Finding("not-unique", message, "not-identified", culprits, evidence, (check,))


def _runaway(case: Case, landing: Landing, runaway: Runaway) -> Finding:
    objective, culprits = case.objective, _named(case, tuple(runaway.limits))
    words, groups = {np.inf: "infinity", -np.inf: "minus infinity", 0.0: "zero"}, dict[str, list[str]]()
    for name, end in zip(culprits, runaway.limits.values(), strict=True):
        groups.setdefault(words.get(end) or figure(end, 6), []).append(name)
    motion = ", while ".join(
        f"{listed(names)} {agree(names, 'goes', 'go')} to {to}" for to, names in groups.items()
    )
    if runaway.unbounded:
        way = "falls" if objective.sign > 0 else "rises"
        message = f"The {objective.name} {way} without limit as {motion}, so it has no {_extremum(case)}."
    else:
        value, first = landing.best.value, abs(np.nan_to_num(case.values[0]))
        limit = figure(objective.sign * value * (abs(value) > max(np.spacing(first), 1 / OVERFLOWING)), 5)
        reason = f": the data do not show the feature that would pin {agree(culprits, 'it', 'them')} down"
        outlook = f"It nears {limit}, but no finite values reach that"
        if np.abs(landing.best.point).max() > OVERFLOWING:
            outlook = f"It has come to {limit} when the numbers overflow, and no finite values are best"
        message = (
            f"The {objective.name} keeps improving, ever more slightly, as {motion}. "
            f"{outlook}{reason * (case.problem.rows is not None)}."
        )
    evidence = Evidence(direction=np.nan_to_num(runaway.ahead - case.history.end))
    detail = f"{listed(culprits, 3)} {agree(culprits, 'runs', 'run')} off"
    check = Check("Parameters stay finite", False, len(culprits), 0, detail, evidence)
    return Finding(
        "no-optimum", message, "unbounded" if runaway.unbounded else "runaway", culprits, evidence, (check,)
    )


def _beaten(case: Case, best: Best) -> Finding:
    objective, (better, fate), here = case.objective, best.landing, case.here
    values = objective.sign * float(here.value), objective.sign * better.value
    ours, theirs = apart(*values)
    opening = f"The run reached a {_extremum(case)}, with {objective.name} {ours}, but only a local one."
    limit = _fate(case, best.landing, fate) if fate and not best.landing.attained else None
    evidence = limit.evidence if limit else Evidence(points=better.point[None])
    checks = (Check(NOTHING_BETTER, False, values[1], values[0], f"{theirs} beats {ours}", evidence),)
    if limit:
        return replace(limit, verdict="local-optimum", message=f"{opening} {limit.message}", checks=checks)
    far = np.abs(better.point - here.point) > NOTABLE * (np.abs(better.point) + np.abs(here.point))
    culprits = tuple(np.flatnonzero(far).tolist())
    message = (
        f"{opening} At {_where(case, better.point, culprits)} there is a better "
        f"{'one' if fate else 'point'}, with {theirs}."
    )
    return Finding(
        "local-optimum",
        message,
        "start",
        _named(case, culprits),
        evidence,
        checks,
        at_bound=bool(here.at_bound),
    )


def _undefined(case: Case, point: Array, when: str) -> Finding:
    count = len(case.history.trace)
    opening = {
        "start": "The run cannot begin.",
        "step": f"Step {count} went too far.",
        "end": "The run cannot go on.",
    }
    plain = f"At {_where(case, point)} the {case.objective.name} or its slope is not a finite number."
    finding = case.problem.checks.explain_undefined(point) or Finding("undefined", plain)
    evidence = replace(finding.evidence or Evidence(), points=point[None])
    check = Check(
        "Every step stays defined", False, None, None, f"not at iterate {count - (when != 'step')}", evidence
    )
    return replace(finding, message=f"{opening[when]} {finding.message}", evidence=evidence, checks=(check,))


def _level(case: Case, on_ridge: bool) -> Finding:
    history, here, name, extremum = case.history, case.here, case.objective.name, _extremum(case)
    kind = "saddle point" if here.dimension > 1 else "point of inflection"
    if here.kind == Kind.SADDLE and not here.curving:
        kind = "maximum" if case.objective.sign > 0 else "minimum"
    if (history.trace.points == history.start).all():
        message = (
            f"The slope is exactly zero at the start, {_where(case)}, so the method has no direction "
            f"to take. But this is a {kind}, not a {extremum}."
        )
        return Finding("stalled", message, "start", evidence=_level_evidence(case))
    if (on_ridge or here.kind == Kind.FLAT) and history.guarded and here.dimension > 1:
        return _stalled(
            case,
            f"The run came to rest at {_where(case)}, where the {name} is almost level but not at its best.",
        )
    message = (
        f"The run settled at {_where(case)}. The slope is zero there, but it is a {kind}, not a {extremum}: "
        f"the {name} still improves if you move away."
    )
    return Finding("wrong-extremum", message, evidence=_level_evidence(case))


def _cycle(case: Case, period: int) -> Finding:
    trace, names = case.history.trace, case.problem.names
    lap = trace.points[-period:]
    swings = np.nan_to_num(np.ptp(lap, axis=0) / np.abs(trace.points).max(axis=0))
    widest, evidence = int(swings.argmax()), Evidence(points=lap)
    stops = apart(*sorted(lap[:, widest])) if period == 2 else [figure(value) for value in lap[:, widest]]
    check = Check(
        SHRINKING, False, float(trace.step_length[-1]), None, f"they repeat every {period}", evidence
    )
    message = (
        f"The run jumps {'between' if period == 2 else 'round'} {names[widest]} = {listed(stops)} for ever: "
        f"after {period} full steps it is back where it was."
    )
    if period == 2 and case.problem.geometry.flat and "roots" not in case.objective.offers:
        (_, first), (_, second) = sorted(zip(lap[:, widest], _misses(case, lap), strict=True))
        both = f" Each step {first}."
        message += (
            both if first == second else f" The step from {stops[0]} {first}; that from {stops[1]} {second}."
        )
    culprits = _named(case, tuple(np.flatnonzero(swings > VANISHING * swings.max()).tolist()))
    return Finding("cycling", message, culprits=culprits, evidence=evidence, checks=(check,), period=period)


def _misses(case: Case, pair: Array) -> list[str]:
    """How the step from each of two points to the other goes wrong, by the slopes at its two ends."""
    gradients, move = case.objective.local(pair, "none").gradient, pair[1] - pair[0]
    slopes = [case.problem.geometry.user_gradient(*each) @ move for each in zip(pair, gradients, strict=True)]
    return [
        "goes the wrong way" if leaving > 0 else "falls short" if arriving < 0 else "overshoots"
        for leaving, arriving in (slopes, (-slopes[1], -slopes[0]))
    ]


def _wandering(case: Case) -> Finding:
    trace = case.history.trace
    recent = trace.points[len(trace) // 2 :]
    widest = int(np.nan_to_num(np.ptp(recent, axis=0) / np.abs(recent).max(axis=0)).argmax())
    low, high = apart(recent[:, widest].min(), recent[:, widest].max())
    check = Check(SHRINKING, False, float(trace.step_length[-1]), None, "they keep changing size")
    message = (
        f"The run wanders with no fixed pattern: over its last {len(recent)} iterates, "
        f"{case.problem.names[widest]} went anywhere from {low} to {high} without settling."
    )
    return Finding("cycling", message, evidence=Evidence(points=recent[-REAL:]), checks=(check,))


def _flight(case: Case) -> Finding:
    history, start = case.history, case.history.start
    end = history.escape if history.escape is not None and np.isfinite(history.escape).all() else history.end
    growth = np.abs(end - start) / np.where(start == 0, 1.0, np.abs(start))
    index, culprits = int(growth.argmax()), tuple(np.flatnonzero(growth >= PLAINLY * growth.max()).tolist())
    check = Check(SHRINKING, False, float(history.trace.step_length[-1]), None, "they lead ever further off")
    message = (
        f"The full steps carry the run ever further off, and the {case.objective.name} does not improve: "
        f"{case.problem.names[index]} went from {figure(start[index])} to {figure(end[index])}."
    )
    return Finding(
        "diverging", message, None, _named(case, culprits), Evidence(direction=end - start), (check,)
    )


def _stalled(case: Case, message: str) -> Finding:
    return Finding("stalled", message, evidence=Evidence(points=case.history.end[None]))


def _level_evidence(case: Case) -> Evidence:
    direction = case.here.direction
    return Evidence(
        direction=direction if np.isfinite(direction).all() else None, points=case.history.end[None]
    )


def _named(case: Case, indices: tuple[int, ...]) -> tuple[str, ...]:
    return tuple(case.problem.names[index] for index in indices)


def _where(case: Case, point: Array | None = None, only: tuple[int, ...] = ()) -> str:
    if point is None:  # What is left of a parameter on its way to zero is only rounding.
        point = np.where(np.abs(case.history.end) > EPS * np.abs(case.history.start), case.history.end, 0.0)
    return settings(case.problem.names, point, _named(case, only))


def _extremum(case: Case) -> str:
    return "minimum" if case.objective.sign > 0 else "maximum"
