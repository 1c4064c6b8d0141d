"""What went wrong with a run that did not reach an optimum, in the user's own names and numbers."""

from dataclasses import replace

import numpy as np

from ..core.findings import Check, Evidence, Finding
from ..core.phrases import agree, apart, counted, figure, listed, settings
from ..numerics.arrays import Array
from ..optimize.loop import settle
from ..optimize.methods import Status
from ..probes.stationarity import Place, extent
from ..run import Run
from . import paths
from .runaway import extremum

PATIENCE = 3  # A run is on course if it would arrive within this many times its method's usual limit.


def symptom(run: Run, place: Place, goal: Place | None) -> Finding:
    """`goal` is the optimum that the run should have reached, if one is known."""
    points, values = run.trace.points, run.problem.sign * run.trace.objective
    unguarded = not run.method.guarded
    if len(points) == 1 and place.kind == "undefined":
        return _undefined(run, run.start, "The run cannot begin.")
    level = place.kind in ("saddle", "flat")
    if unguarded and not level and (steps := paths.period(points)):
        return _cycle(run, steps)
    if place.kind != "saddle" and fled(run):
        return _diverging(run)
    if level:
        finding = _level(run, place, goal)
        return replace(finding, message=f"{finding.message} {run.problem.explain_level(run.end)}".strip())
    if run.escape is not None:
        return _undefined(run, run.escape, f"Step {len(points)} went too far.")
    if place.kind == "undefined":
        return _undefined(run, run.end, "The run cannot go on.")
    if run.status == Status.NO_STEP:
        return _stalled(
            run,
            f"At {_where(run)} the {run.problem.objective_name} slopes but does not curve, so the full step "
            "would be infinitely long.",
        )
    if unguarded and run.status in (Status.LIMIT, Status.CYCLED) and paths.wandering(values):
        return _wandering(run)
    if run.status == Status.LIMIT or (run.status == Status.SETTLED and run.spec.tol):
        return _out_of_time(run, place, goal)
    return _stuck(run, place)


def fled(run: Run) -> bool:
    points, values = run.trace.points, run.problem.sign * run.trace.objective
    if run.escape is not None:
        points, values = np.vstack([points, run.escape]), np.append(values, np.inf)
    return not run.method.guarded and paths.fleeing(
        points, values, run.status not in (Status.LIMIT, Status.CYCLED)
    )


def blurred(run: Run, place: Place, better: Place) -> Finding | None:
    """A place that only seems level."""
    if not place.tolerance > 1e-6 * max(abs(place.value), place.value - better.value):
        return None
    message = f"At {_where(run)} the parameters are so far out that rounding hides any further progress."
    return replace(_stalled(run, message), cause="start")


def unfinished(run: Run, reason: str) -> Finding:
    return Finding(
        "unfinished",
        f"{reason}, with the {run.problem.objective_name} at {figure(run.trace.objective[-1], 7)}.",
    )


def _where(run: Run, point: Array | None = None) -> str:
    return settings(run.problem.names, run.end if point is None else point)


def _stalled(run: Run, message: str, culprits: tuple[str, ...] = ()) -> Finding:
    return Finding("stalled", message, culprits=culprits, evidence=Evidence(points=run.end[None]))


def _undefined(run: Run, point: Array, opening: str) -> Finding:
    problem = run.problem
    plain = Finding(
        "undefined",
        f"At {_where(run, point)} the {problem.objective_name} or its slope is not a finite number.",
    )
    finding = problem.explain_undefined(point) or plain
    evidence = replace(finding.evidence or Evidence(), points=point[None])
    check = Check(
        "Every step stays defined",
        False,
        None,
        None,
        f"not at iterate {len(run.trace) - (run.escape is None)}",
        evidence,
    )
    return replace(finding, message=f"{opening} {finding.message}", evidence=evidence, checks=(check,))


def _level(run: Run, place: Place, goal: Place | None) -> Finding:
    problem, name = run.problem, run.problem.objective_name
    evidence = Evidence(direction=place.direction, points=run.end[None])
    if place.kind == "flat" and problem.geometry.flat and (idle := _idle(run, place)):
        return replace(_plateau(run, idle), evidence=evidence)
    if goal and (finding := blurred(run, place, goal)):
        return finding
    opposite = "maximum" if problem.sign > 0 else "minimum"
    kind = (
        opposite
        if place.curving == 0 and place.kind == "saddle"
        else "saddle point"
        if place.dimension > 1
        else "point of inflection"
    )
    if (run.trace.points == run.start).all():
        message = (
            f"The slope is exactly zero at the start, {_where(run)}, so the method has no direction to "
            f"take. But this is a {kind}, not a {extremum(problem)}."
        )
        return Finding("stalled", message, "start", evidence=evidence)
    if place.kind == "flat" and run.method.guarded and place.dimension > 1:
        return _stalled(
            run,
            f"The run came to rest at {_where(run)}, where the {name} is almost level but not at its best.",
        )
    message = (
        f"The run settled at {_where(run)}. The slope is zero there, but it is a {kind}, not a "
        f"{extremum(problem)}: the {name} still improves if you move away."
    )
    return Finding("wrong-extremum", message, evidence=evidence)


def _idle(run: Run, place: Place) -> tuple[str, ...]:
    """Parameters that can change by a tenth with no effect at all."""
    point, free = place.point, ~run.problem.geometry.held
    nudges = np.diag(0.1 * np.where(np.abs(point) < 1e-6 * extent(run.start), extent(run.start), point))[free]
    change = np.abs(run.problem.value(point + np.concatenate([nudges, -nudges])) - place.value)
    unnoticed = (1e-13 if run.problem.rows is None else 1e-9) * abs(place.value)
    idle = np.flatnonzero(free)[(change.reshape(2, -1) <= unnoticed).all(axis=0)]
    return tuple(run.problem.names[index] for index in idle)


def _plateau(run: Run, idle: tuple[str, ...]) -> Finding:
    problem = run.problem
    reason = problem.explain_plateau(run.end, idle)
    opening = f"{reason}, so" if reason else f"At {settings(problem.names, run.end, idle)}, a change in"
    message = (
        f"{opening} {listed(idle)} {agree(idle, 'has', 'have') if reason else 'has'} no effect on the "
        f"{problem.objective_name}. The run is on a plateau, with no slope to follow."
    )
    return replace(_stalled(run, message, idle), cause="start")


def _cycle(run: Run, steps: int) -> Finding:
    cycle, names = run.trace.points[-steps:], run.problem.names
    swings = np.ptp(cycle, axis=0) / (np.abs(run.trace.points).max(axis=0) + 1e-300)
    widest = int(swings.argmax())
    stops = apart(*sorted(cycle[:, widest])) if steps == 2 else [figure(value) for value in cycle[:, widest]]
    evidence = Evidence(points=cycle)
    check = Check(
        "Steps are shrinking",
        False,
        float(run.trace.step_length[-1]),
        None,
        f"they repeat every {steps}",
        evidence,
    )
    message = (
        f"The run jumps {'between' if steps == 2 else 'round'} {names[widest]} = {listed(stops)} for ever: "
        "each full step overshoots."
    )
    culprits = tuple(name for name, swing in zip(names, swings, strict=True) if swing > 1e-6 * swings.max())
    return Finding("cycling", message, culprits=culprits, evidence=evidence, checks=(check,), period=steps)


def _wandering(run: Run) -> Finding:
    recent = run.trace.points[len(run.trace) // 2 :]
    widest = int((np.ptp(recent, axis=0) / (np.abs(recent).max(axis=0) + 1e-300)).argmax())
    low, high = apart(recent[:, widest].min(), recent[:, widest].max())
    check = Check(
        "Steps are shrinking", False, float(run.trace.step_length[-1]), None, "they keep changing size"
    )
    message = (
        f"The run wanders with no fixed pattern: over its last {len(recent)} iterates, "
        f"{run.problem.names[widest]} went anywhere from {low} to {high} without settling."
    )
    return Finding("cycling", message, evidence=Evidence(points=recent[-12:]), checks=(check,))


def _diverging(run: Run) -> Finding:
    start, end = run.start, run.end if run.escape is None or not np.isfinite(run.escape).all() else run.escape
    growth = np.abs(end - start) / np.where(start == 0, 1.0, np.abs(start))
    culprits = tuple(
        name for name, size in zip(run.problem.names, growth, strict=True) if size >= 1e-3 * growth.max()
    )
    index = int(growth.argmax())
    check = Check(
        "Steps are shrinking", False, float(run.trace.step_length[-1]), None, "they lead ever further off"
    )
    message = (
        f"The full steps carry the run ever further off, and the {run.problem.objective_name} does not "
        "improve: "
        f"{run.problem.names[index]} went from {figure(start[index])} to {figure(end[index])}."
    )
    return Finding(
        "diverging", message, culprits=culprits, evidence=Evidence(direction=end - start), checks=(check,)
    )


def _out_of_time(run: Run, place: Place, goal: Place | None) -> Finding:
    problem, count = run.problem, len(run.trace) - 1
    if run.status == Status.SETTLED:
        return unfinished(
            run, f"The tolerance of {figure(run.spec.tol or 0)} stopped the run short of the optimum"
        )
    reason = f"The run was still on course when it reached the limit of {counted(count, 'iteration')}"
    if goal is None:
        return _crawl(run, None) if count >= run.method.limit else unfinished(run, reason)
    values = problem.sign * run.trace.objective
    if count < run.method.limit and run.method.guarded:
        return unfinished(run, reason)
    if count < run.method.limit:  # Full steps promise nothing, but it is cheap to find out.
        ends = settle(problem, run.method, run.end[None], limit=run.method.limit - count)
        if ends.status[0] in (Status.SETTLED, Status.STUCK) or (
            ends.status[0] == Status.LIMIT and ends.value[0] < values[-1]
        ):
            return unfinished(run, reason)
        fate = "fall into a cycle" if ends.status[0] == Status.CYCLED else "break down"
        return _stalled(
            run,
            f"The run stopped at its limit of {counted(count, 'iteration')}, but it was not on course: "
            f"given more, it goes on to {fate}.",
        )
    needed = paths.iterations_needed(
        values, goal.value, max(goal.tolerance, 1e-16 * (values[0] - goal.value))
    )
    return unfinished(run, reason) if needed <= PATIENCE * run.method.limit else _crawl(run, needed)


def _crawl(run: Run, needed: float | None) -> Finding:
    span = max(1, len(run.trace) // 3)
    before, after = apart(run.trace.objective[-1 - span], run.trace.objective[-1])
    outlook = (
        f" At that rate it would need some {figure(needed, 1)} more."
        if needed and np.isfinite(needed)
        else ""
    )
    return _stalled(
        run,
        f"The run is crawling: its last {counted(span, 'iteration')} only took the "
        f"{run.problem.objective_name} from {before} to {after}.{outlook}",
    )


def _stuck(run: Run, place: Place) -> Finding:
    problem = run.problem
    if idle := _idle(run, place):
        return _plateau(run, idle)
    for trial in (
        (run.state.trial[0], getattr(run.state.memory, "target", run.state.trial)[0]) if run.state else ()
    ):
        if np.isfinite(trial).all() and (fault := problem.explain_undefined(trial)):
            message = f"The run is pressed against the edge of where the model is defined. {fault.message}"
            return replace(
                fault,
                verdict="stalled",
                message=message,
                evidence=replace(fault.evidence or Evidence(), points=run.end[None]),
            )
    return _stalled(
        run,
        f"At {_where(run)} the method finds no step that improves the {problem.objective_name}, although "
        f"this is not its {extremum(problem)}.",
    )
