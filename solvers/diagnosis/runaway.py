"""Objectives whose best value lies at infinity, or that have no best value at all."""

import numpy as np

from ..core.findings import Check, Evidence, Finding, Idea
from ..core.phrases import agree, figure, listed
from ..numerics.arrays import Array
from ..probes.stationarity import Place
from ..problem import Problem
from .walks import Walk

NAME = "Parameters stay finite"


def runaway(
    problem: Problem, place: Place, walks: dict[int, tuple[Walk, Walk]], start: Array
) -> Finding | None:
    """A parameter runs away if it can go ever further at no cost, but cannot come back."""
    running: dict[int, tuple[Walk, str]] = {}
    for index, (outward, inward) in walks.items():
        here = place.point[index]
        if here and (
            _keeps_pace(outward)
            or (outward.open and (outward.fall > place.tolerance or (problem.smooth and not inward.open)))
        ):
            running[index] = outward, infinity(here)
        elif _vanishes(problem, place, index, outward, inward):
            running[index] = inward, "zero"
    if not running:
        return None
    endless = {index: pair for index, pair in running.items() if _keeps_pace(pair[0])}
    if endless and problem.objective_name == "RSS":  # It cannot fall for ever, so its optimum is further on.
        return None
    leading, goal = next(iter((endless or running).values()))
    goals = {index: goal for index, (_, goal) in (endless or running).items()}
    if goal != "zero" and leading.open:
        # Others may follow only as its logarithm, too slowly for a walk of their own to keep up with.
        before, last = np.diff(leading.points[-3:], axis=0)
        following = (
            (last / before > 0.95) & (np.abs(last) > 1e-4 * np.abs(place.point)) & (last * place.point > 0)
        )
        goals = {int(index): infinity(last[index]) for index in np.flatnonzero(following)} | goals
    return escaping(problem, place, goals, leading.points[-1], bool(endless), start)


def infinity(sign: float) -> str:
    return "infinity" if sign > 0 else "minus infinity"


def escaping(
    problem: Problem, place: Place, goals: dict[int, str], ahead: Array, endless: bool, start: Array
) -> Finding:
    culprits = tuple(problem.names[index] for index in sorted(goals))
    groups = {
        goal: [problem.names[index] for index in sorted(goals) if goals[index] == goal]
        for goal in goals.values()
    }
    motion = ", while ".join(
        f"{listed(names)} {agree(names, 'goes', 'go')} to {goal}" for goal, names in groups.items()
    )
    if endless:
        message = (
            f"The {problem.objective_name} {'falls' if problem.sign > 0 else 'rises'} without limit as "
            f"{motion}, so it has no {extremum(problem)}."
        )
    else:
        limit = float(np.fmin(place.value, problem.value(ahead[None])[0]))
        message = (
            f"The {problem.objective_name} keeps improving, ever more slightly, as {motion}. It nears "
            f"{figure(problem.sign * limit if abs(limit) > 1e-15 else 0.0, 5)}, but no finite "
            "values reach that"
            + (
                "."
                if problem.rows is None
                else (
                    f": the data do not show the feature that would pin {agree(culprits, 'it', 'them')} down."
                )
            )
        )
    evidence = Evidence(direction=ahead - place.point)
    check = Check(
        NAME, False, len(culprits), 0, f"{listed(culprits, 3)} {agree(culprits, 'runs', 'run')} off", evidence
    )
    ideas = () if endless or problem.rows is None else _fixing(problem, place, goals, start)
    return Finding(
        "no-optimum",
        message,
        "unbounded" if endless else "runaway",
        culprits,
        evidence,
        (check,),
        ideas=ideas,
    )


def extremum(problem: Problem) -> str:
    return "minimum" if problem.sign > 0 else "maximum"


def _vanishes(problem: Problem, place: Place, index: int, outward: Walk, inward: Walk) -> bool:
    """It is best ever nearer to zero, yet zero itself will not do."""
    if not place.point[index] or _keeps_pace(inward):
        return bool(place.point[index])
    if outward.open:
        return False
    if not inward.open and (len(inward.values) < 6 or inward.fall <= place.tolerance):
        return False
    at_zero = inward.points[-1] * (np.arange(len(place.point)) != index)
    local = problem.local_at(at_zero, "none")
    return not (
        np.isfinite(local.gradient).all()
        and -np.inf < local.value[0] <= inward.values.min() + place.tolerance
    )


def _keeps_pace(walk: Walk) -> bool:
    """Gain follows gain, as rounding never would, and they do not die away: so their sum has no limit."""
    if walk.values[-1] == -np.inf:
        return True
    gains = -np.diff(walk.values)[-3:]
    steady = len(walk.values) > 5 and (gains[1:] > 0.95 * gains[:-1]).all()
    return bool(steady and gains[0] > 1e-9 * abs(walk.values[0]) and (walk.open or len(walk.values) > 8))


def _fixing(problem: Problem, place: Place, goals: dict[int, str], start: Array) -> tuple[Idea, ...]:
    """Hold one runaway at a value that is far out, but not so far as to have lost its effect."""
    index = max(goals, key=lambda index: (goals[index] != "zero", index))
    name, here = problem.names[index], place.point[index]
    origin = abs(start[index]) or 1.0
    sizes = [origin * factor ** (-1 if goals[index] == "zero" else 1) for factor in (100, 10, 3, 1)]
    values = [
        float(figure(np.copysign(size, start[index] or here), 1))
        for size in (*sizes, abs(here) / 10, abs(here) / 100)
    ]
    return tuple(
        Idea(
            f"Fix {name} at {figure(value)}",
            problem.spec.fixing({name: value}),
            group="fix",
        )
        for value in values
    )
