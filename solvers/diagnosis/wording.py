"""From facts to sentences, in the user's own names and numbers."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from ..core.findings import Cause, Check, Evidence, Fate, Finding, Optimum, Ridge, Runaway
from ..core.phrases import agree, apart, counted, figure, listed, settings
from ..numerics.arrays import EPS, Array
from ..numerics.budget import active
from ..probes import Best, Kind, Landing
from ..probes.tolerances import LEVEL, OVERFLOWING, PLAINLY, REAL, VANISHING
from .case import HARMLESS, Case
from .facts import Adrift, Arrived, Beaten, Crawl, Cycle, Fact, Plateau, Symptom, Undefined, Walled

NOTABLE = 0.1  # Parameters that differ by less than this share are not worth naming.
NOTHING_BETTER = "Nothing better was found"
BOWL = "every nearby point is worse"
PROBED = Check("Worse on every side", True, None, None, "by probing, as slopes cannot tell here", None, BOWL)
OFF_COURSE = "The run stopped at its limit of {steps}, but it was not on course: given more, it goes on to "
UNFINISHED = {
    Symptom.STOPPED: "You stopped the run after {steps}, with the {name} at {value}.",
    Symptom.TOLERANCE: "The tolerance of {tol} stopped the run short, with the {name} at {value}.",
    Symptom.LIMIT: "The run was still on course when it reached the limit of {steps}, with the {name} at "
    "{value}.",
}
STALLED = {
    Symptom.WILL_CYCLE: OFF_COURSE + "fall into a cycle.",
    Symptom.WILL_BREAK: OFF_COURSE + "break down.",
    Symptom.NO_STEP: "At {where} the {name} slopes but does not curve, so the full step would be infinitely "
    "long.",
    Symptom.SWAMPED: "At {where} the parameters are so far out that rounding hides any further progress.",
    Symptom.STUCK: "At {where} the method finds no step that improves the {name}, although this is not its "
    "{extremum}.",
}


def describe(fact: Fact, case: Case) -> Finding:
    match fact:
        case Arrived(landing, fate, excuse):
            finding = _fate(case, landing, fate)
            return _converged(case, finding, excuse) if finding.verdict == "converged" else finding
        case Beaten(best):
            return _beaten(case, best)
        case Adrift(fate, best):
            return _adrift(case, fate, best)
        case Undefined(point, when):
            return _undefined(case, point, when)
        case Cycle(period):
            return _cycle(case, period)
        case Plateau(idle):
            return _plateau(case, idle)
        case Crawl(needed):
            return _crawl(case, needed)
        case Walled(wall):
            message = f"The run is pressed against the edge of where the model is defined. {wall.message}"
            return replace(wall, verdict="stalled", message=message, evidence=_at(case.history.end, wall))
        case Symptom():
            return _symptom(case, fact)
    return fact


def futile(finding: Finding, limit: Finding) -> Finding:
    """For a run that failed on a problem with no optimum."""
    message = f"{finding.message} No other start or method would help. {limit.message}"
    return replace(finding, message=message, cause=limit.cause, ideas=limit.ideas)


def with_opinion(finding: Finding, case: Case) -> Finding:
    """Of someone else's answer: their optimiser's claim, then our verdict, then the gap to the optimum."""
    history, claim, message, checks = case.history, case.history.claim, finding.message, finding.checks
    if not history.foreign or finding.cause in ("derivative", "noise"):
        return replace(finding, message=f"{claim}. {message}") if claim else finding
    if claim:
        right = ("reports success" in claim) == (finding.verdict == "converged")
        message = f"{claim}, {'and rightly' if right else 'but that is wrong'}. {message}"
    elif finding.verdict == "unfinished":
        message = f"These estimates are not the optimum: the {case.objective.name} there is {_value(case)}."
    if finding.verdict not in ("converged", "not-unique", "no-optimum") and (goal := case.goal):
        distance, errors = case.gap(goal)
        message += f" The optimum is {figure(case.objective.sign * goal.value, 7)}."
        if np.isfinite(distance):
            worst = int(np.nan_to_num(np.abs(history.end - goal.point) / errors, posinf=0).argmax())
            gap, matters = f"{figure(distance, 2)} standard errors", distance > HARMLESS
            message += (
                f" The gap is {gap}{', if this is a negative log-likelihood' * (case.problem.rows is None)}, "
                f"which {'matters' if matters else 'does not matter for any conclusion'}. Furthest off is "
                f"{case.problem.names[worst]}: {figure(history.end[worst])} for {figure(goal.point[worst])}."
            )
            checks += (Check("Close to the optimum", not matters, distance, HARMLESS, f"{gap} away"),)
    return replace(finding, message=message, checks=checks)


def general_checks(case: Case) -> Iterator[Check]:
    """Those that every run gets at its last iterate."""
    here, shown = case.here, case.objective.sign * float(case.here.value)
    finite, smooth = bool(np.isfinite(shown)), "derivatives" in case.objective.offers
    detail = figure(shown, 7) if finite else "undefined"
    yield Check("Objective is finite", finite, shown, None, detail, meaning="")
    if smooth and not np.isnan(here.gain):
        level, gain = bool(here.kind != Kind.SLOPE), float(here.gain)
        allowed = max(LEVEL * float(here.error), gain * level)
        name = "No slope is left" + ", bounds apart" * bool(here.at_bound)
        detail = f"{figure(gain, 2)} still to gain; rounding is {figure(allowed, 2)}"
        yield Check(name, level, gain, allowed, detail, _at(here.point), "another step would gain nothing")
    if smooth and here.curving >= 0 and here.dimension:
        curving, size = int(here.curving), int(here.dimension)
        name = f"Curves {'upward' if case.objective.sign > 0 else 'downward'}"
        way = None if here.kind == Kind.OPTIMUM else Evidence(direction=here.direction)
        yield Check(name, curving == size, curving, size, f"{curving} of {size} directions", way, BOWL)


def _fate(case: Case, landing: Landing, fate: Fate) -> Finding:
    match fate:
        case Optimum(probed, edge):
            where = _where(case, landing.best.point, edge) if edge else ""
            message = where and f"It lies on the very edge of where the formula is defined, with {where}."
            at_bound = bool(edge or case.here.at_bound)
            return Finding("converged", message, checks=(PROBED,) * probed, at_bound=at_bound)
        case Ridge():
            return _ridge(case, landing, fate)
        case Runaway():
            return _runaway(case, landing, fate)
    return fate


def _converged(case: Case, finding: Finding, excuse: str) -> Finding:
    objective, geometry, point = case.objective, case.problem.geometry, case.here.point
    reached = f"The {objective.name} reached its {_extremum(case)}, {_value(case)},"
    reached = "A root was found" if "roots" in objective.offers else reached
    sentences = [f"{reached} after {counted(case.history.iterations, 'iteration')}.", finding.message.strip()]
    if finding.at_bound and not finding.message:
        bounded = np.flatnonzero(((point <= geometry.lower) | (point >= geometry.upper)) & ~geometry.held)
        edge = f"a bound, with {_where(case, point, bounded)}" if len(bounded) else ""
        sentences.append(f"It lies on {edge or 'the edge of what the model allows'}.")
    checks = finding.checks
    if (budget := active()) and budget.cut_short:
        sentences.append("Too few calls were left to search for a better one.")
    elif objective.convex:
        meaning = "there can be no better answer"
        checks += (Check(NOTHING_BETTER, True, None, None, "there can be no other", None, meaning),)
    elif not case.history.automatic or case.probes.searches():
        meaning = "no other start did better"
        checks += (Check(NOTHING_BETTER, True, None, None, "by a search from other starts", None, meaning),)
    return replace(finding, message=" ".join(filter(None, [*sentences, excuse])), checks=checks)


def _ridge(case: Case, landing: Landing, ridge: Ridge) -> Finding:
    rows, name, culprits = case.problem.rows, case.objective.name, _named(case, ridge.culprits)
    size, evidence = case.problem.geometry.dimension, Evidence(direction=ridge.directions[:, 0])
    if rows is not None and len(rows) < size:
        message = (
            f"{counted(len(rows), 'row')} cannot determine {size} parameters, so many settings of "
            f"{listed(culprits)} fit equally well."
        )
    elif len(culprits) == 1:
        message = f"{culprits[0]} can change without any effect on the {name}, so no one value of it is best."
    else:
        message = (
            f"{listed(culprits)} trade off exactly: a change in one can be undone by the "
            f"{agree(culprits[1:], 'other', 'others')}, so many settings give the same {name}."
        )
    if off := ridge.switched_off:
        message = f"The best fit has {_where(case, 0 * landing.best.point, off)}. Then {message}"
    rank = size - ridge.directions.shape[1]
    check = Check("Parameters are identified", False, rank, size, f"rank {rank} of {size}", evidence)
    return Finding("not-unique", message, "not-identified", culprits, evidence, (check,))


def _runaway(case: Case, landing: Landing, runaway: Runaway) -> Finding:
    objective, culprits = case.objective, _named(case, runaway.limits)
    words, groups = {np.inf: "infinity", -np.inf: "minus infinity", 0.0: "zero"}, dict[str, list[str]]()
    for name, end in zip(culprits, runaway.limits.values(), strict=True):
        groups.setdefault(words.get(end) or figure(end, 6), []).append(name)
    motion = ", while ".join(f"{listed(x)} {agree(x, 'goes', 'go')} to {end}" for end, x in groups.items())
    evidence = Evidence(direction=np.nan_to_num(runaway.ahead - case.history.end))
    detail = f"{listed(culprits, 3)} {agree(culprits, 'runs', 'run')} off"
    check = Check("Parameters stay finite", False, len(culprits), 0, detail, evidence)
    if runaway.unbounded:
        way = "falls" if objective.sign > 0 else "rises"
        message = f"The {objective.name} {way} without limit as {motion}, so it has no {_extremum(case)}."
        return Finding("no-optimum", message, "unbounded", culprits, evidence, (check,))
    value, first = landing.best.value, abs(np.nan_to_num(case.values[0]))
    limit = figure(objective.sign * value * (abs(value) > max(np.spacing(first), 1 / OVERFLOWING)), 5)
    outlook = f"It nears {limit}, but no finite values reach that"
    if np.abs(landing.best.point).max() > OVERFLOWING:
        outlook = f"It has come to {limit} when the numbers overflow, and no finite values are best"
    if case.problem.rows is not None:
        outlook += f": the data do not show the feature that would pin {agree(culprits, 'it', 'them')} down"
    message = f"The {objective.name} keeps improving, ever more slightly, as {motion}. {outlook}."
    return Finding("no-optimum", message, "runaway", culprits, evidence, (check,))


def _beaten(case: Case, best: Best) -> Finding:
    objective, (better, fate), here = case.objective, best.landing, case.here
    values = objective.sign * float(here.value), objective.sign * better.value
    ours, theirs = apart(*values)
    if fate and not best.landing.attained:
        finding = _fate(case, best.landing, fate)
    else:
        far = np.abs(better.point - here.point) > NOTABLE * (np.abs(better.point) + np.abs(here.point))
        where, culprits = _where(case, better.point, np.flatnonzero(far)), _named(case, np.flatnonzero(far))
        message = f"At {where} there is a better {'one' if fate else 'point'}, with {theirs}."
        evidence, at_bound = _at(better.point), bool(here.at_bound)
        finding = Finding("local-optimum", message, "start", culprits, evidence, at_bound=at_bound)
    check = Check(NOTHING_BETTER, False, values[1], values[0], f"{theirs} beats {ours}", finding.evidence)
    opening = f"The run reached a {_extremum(case)}, with {objective.name} {ours}, but only a local one."
    return replace(finding, verdict="local-optimum", message=f"{opening} {finding.message}", checks=(check,))


def _adrift(case: Case, fate: Fate, best: Best) -> Finding:
    name, better, heading = case.objective.name, best.landing.best, _fate(case, best.landing, fate)
    ours, theirs = apart(case.history.trace.objective[-1], case.objective.sign * better.value)
    message = f"{heading.message} At {_where(case, better.point)} the {name} is {theirs}."
    if heading.culprits:
        there = f"a proper {_extremum(case)}" if best.landing.attained else "a better point"
        message = (
            f"The run is drifting off along a valley, with {listed(heading.culprits)} running away and "
            f"the {name} near {ours}. Elsewhere there is {there}, at {theirs}."
        )
    return replace(heading, verdict="stalled", cause="start", message=message, title="")


def _undefined(case: Case, point: Array, when: str) -> Finding:
    count = len(case.history.trace)
    opening = f"The run cannot {'begin' if when == 'start' else 'go on'}."
    opening, iterate = (f"Step {count} went too far.", count) if when == "step" else (opening, count - 1)
    plain = f"At {_where(case, point)} the {case.objective.name} or its slope is not a finite number."
    finding = case.problem.checks.explain_undefined(point) or Finding("undefined", plain)
    evidence = _at(point, finding)
    check = Check("Every step stays defined", False, None, None, f"not at iterate {iterate}", evidence)
    return replace(finding, message=f"{opening} {finding.message}", evidence=evidence, checks=(check,))


def _cycle(case: Case, period: int) -> Finding:
    trace, names, geometry = case.history.trace, case.problem.names, case.problem.geometry
    lap = trace.points[-period:]
    swings = np.nan_to_num(np.ptp(lap, axis=0) / np.abs(trace.points).max(axis=0))
    places, evidence = lap[:, swings.argmax()], Evidence(points=lap)
    stops = apart(*sorted(places)) if period == 2 else [figure(place) for place in places]
    message = (
        f"The run jumps {'between' if period == 2 else 'round'} {names[swings.argmax()]} = {listed(stops)} "
        f"for ever: after {period} full steps it is back where it was."
    )
    if period == 2 and geometry.flat and "roots" not in case.objective.offers:
        pair = lap[places.argsort()]  # How each step goes wrong shows in the slopes at its two ends.
        gradients, move = case.objective.local(pair, "none").gradient, pair[1] - pair[0]
        low, high = (geometry.user_gradient(*end) @ move for end in zip(pair, gradients, strict=True))
        up, down = (
            "goes the wrong way" if leaving > 0 else "falls short" if arriving < 0 else "overshoots"
            for leaving, arriving in ((low, high), (-high, -low))
        )
        each = f" The step from {stops[0]} {up}; that from {stops[1]} {down}."
        message += f" Each step {up}." if up == down else each
    culprits = _named(case, np.flatnonzero(swings > VANISHING * swings.max()))
    checks = _not_shrinking(case, f"they repeat every {period}", evidence)
    return Finding("cycling", message, None, culprits, evidence, checks, period)


def _plateau(case: Case, idle: tuple[str, ...]) -> Finding:
    name, end = case.objective.name, case.history.end
    effect = f"At {settings(case.problem.names, end, idle)}, a change in {listed(idle)} has"
    if reason := case.problem.checks.explain_level(end, idle):
        effect = f"{reason}, so {listed(idle)} {agree(idle, 'has', 'have')}"
    message = f"{effect} no effect on the {name}. The run is on a plateau, with no slope to follow."
    return Finding("stalled", message, "start", idle, _level_evidence(case))


def _crawl(case: Case, needed: float) -> Finding:
    values = case.history.trace.objective
    span = max(1, len(values) // 3)
    outlook = f" At that rate it would need some {figure(needed, 1)} more." if np.isfinite(needed) else ""
    message = (
        f"The run is crawling: its last {counted(span, 'iteration')} only took the {case.objective.name} "
        f"from {' to '.join(apart(values[-1 - span], values[-1]))}.{outlook}"
    )
    return Finding("stalled", message, evidence=_at(case.history.end))


def _symptom(case: Case, symptom: Symptom) -> Finding:
    if symptom in (Symptom.LEVEL, Symptom.ON_RIDGE):
        return _level(case, symptom is Symptom.ON_RIDGE)
    if symptom in (Symptom.FLIGHT, Symptom.WANDERING):
        return _flight(case) if symptom is Symptom.FLIGHT else _wandering(case)
    history, sentence = case.history, (UNFINISHED | STALLED)[symptom]
    words = {"name": case.objective.name, "value": _value(case), "extremum": _extremum(case)}
    steps, tol = counted(history.iterations, "iteration"), figure(history.tol or 0)
    message = sentence.format(where=_where(case), steps=steps, tol=tol, **words)
    if symptom in UNFINISHED:
        return Finding("unfinished", message)
    return Finding("stalled", message, "start" if symptom is Symptom.SWAMPED else None, (), _at(history.end))


def _level(case: Case, on_ridge: bool) -> Finding:
    history, here, name, extremum = case.history, case.here, case.objective.name, _extremum(case)
    kind = "saddle point" if here.dimension > 1 else "point of inflection"
    if here.kind == Kind.SADDLE and not here.curving:
        kind = "maximum" if case.objective.sign > 0 else "minimum"
    reason = case.problem.checks.explain_level(history.end, ())
    where, why = _where(case), reason and f" {reason}."
    cause: Cause | None = "start" if on_ridge else None
    if (history.trace.points == history.start).all():
        message = (
            f"The slope is exactly zero at the start, {where}, so the method has no direction to take. "
            f"But this is a {kind}, not a {extremum}.{why}"
        )
        return Finding("stalled", message, "start", evidence=_level_evidence(case))
    if (on_ridge or here.kind == Kind.FLAT) and history.guarded and here.dimension > 1:
        message = f"The run came to rest at {where}, where the {name} is almost level but not at its best."
        return Finding("stalled", message + why, cause, evidence=_at(history.end))
    message = (
        f"The run settled at {where}. The slope is zero there, but it is a {kind}, not a {extremum}: "
        f"the {name} still improves if you move away.{why}"
    )
    return Finding("wrong-extremum", message, cause, evidence=_level_evidence(case))


def _wandering(case: Case) -> Finding:
    recent = case.history.trace.points[len(case.values) // 2 :]
    widest = int(np.nan_to_num(np.ptp(recent, axis=0) / np.abs(recent).max(axis=0)).argmax())
    low, high = apart(recent[:, widest].min(), recent[:, widest].max())
    message = (
        f"The run wanders with no fixed pattern: over its last {len(recent)} iterates, "
        f"{case.problem.names[widest]} went anywhere from {low} to {high} without settling."
    )
    checks = _not_shrinking(case, "they keep changing size")
    return Finding("cycling", message, evidence=Evidence(points=recent[-REAL:]), checks=checks)


def _flight(case: Case) -> Finding:
    history, start = case.history, case.history.start
    end = history.escape if history.escape is not None and np.isfinite(history.escape).all() else history.end
    growth = np.abs(end - start) / np.where(start == 0, 1.0, np.abs(start))
    index, culprits = int(growth.argmax()), _named(case, np.flatnonzero(growth >= PLAINLY * growth.max()))
    message = (
        f"The full steps carry the run ever further off, and the {case.objective.name} does not improve: "
        f"{case.problem.names[index]} went from {figure(start[index])} to {figure(end[index])}."
    )
    checks = _not_shrinking(case, "they lead ever further off")
    return Finding("diverging", message, None, culprits, Evidence(direction=end - start), checks)


def _not_shrinking(case: Case, detail: str, evidence: Evidence | None = None) -> tuple[Check]:
    last = float(case.history.trace.step_length[-1])
    return (Check("Steps are shrinking", False, last, None, detail, evidence),)


def _at(point: Array, finding: Finding | None = None) -> Evidence:
    """That point, along with any evidence that the finding has."""
    return replace((finding and finding.evidence) or Evidence(), points=point[None])


def _level_evidence(case: Case) -> Evidence:
    way = case.here.direction
    return Evidence(direction=way if np.isfinite(way).all() else None, points=case.history.end[None])


def _named(case: Case, indices: Iterable[int]) -> tuple[str, ...]:
    return tuple(case.problem.names[index] for index in indices)


def _where(case: Case, point: Array | None = None, only: Iterable[int] = ()) -> str:
    if point is None:  # What is left of a parameter on its way to zero is only rounding.
        point = np.where(np.abs(case.history.end) > EPS * np.abs(case.history.start), case.history.end, 0.0)
    return settings(case.problem.names, point, _named(case, only))


def _value(case: Case) -> str:
    return figure(case.history.trace.objective[-1], 7)


def _extremum(case: Case) -> str:
    return "minimum" if case.objective.sign > 0 else "maximum"
