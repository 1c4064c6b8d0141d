"""Which start a script carries."""

from dataclasses import dataclass, replace

import numpy as np
from pandas import DataFrame

from ..core.parameters import named, vector
from ..numerics.arrays import Array
from ..optimize.methods import Status, unsuitable
from ..probes.start import find_start
from ..problem import Problem
from ..remedies import try_remedies
from ..result import Result
from ..run import Run


@dataclass(frozen=True)
class Route:
    start: Array
    end: Array | None  # The optimum that Newtonscope reached from there, if it reached one.
    story: str


def working_route(result: Result, frame: DataFrame | None) -> Route:
    run, problem = result.run, result.run.problem
    if result.verdict == "converged":
        return Route(run.start if run.spec.start else _nearer(problem, run.start, run.end), run.end, "")
    if not result.remedies and not result.tried:
        result = try_remedies(result, frame)
    story = f"The run in Newtonscope did not converge ({result.verdict}). {result.message}"
    for remedy in result.remedies:
        if not remedy.changes_model:
            story += f" The start below comes from a remedy that works: {remedy.description}."
            start, end = find_start(problem, remedy.spec), vector(problem.names, remedy.estimates)
            kept = run.spec.start and remedy.spec.start == run.spec.start
            return Route(start if kept else _nearer(problem, start, end), end, story)
    return Route(run.start, None, f"{story} No start is known to work, so this script may fail or mislead.")


def _nearer(problem: Problem, start: Array, end: Array) -> Array:
    """An automatic start lies as far out as our method allows, which may be too far for the script's."""
    if problem.objective.convex:
        return start
    return np.asarray(problem.geometry.feasible(end + (start - end)[None] / 100)[0])


def arrives(result: Result, route: Route, method: str, limit: int) -> bool:
    """Whether a plainer method, like the one that the script will call, follows the route to its end."""
    problem = result.run.problem
    if route.end is None or unsuitable(method, problem.objective):
        return True
    spec = replace(result.run.spec, method=method, start=named(problem.names, route.start), tol=None)
    run = Run(problem, replace(spec, max_iter=limit)).finish()
    close = np.allclose(run.end, route.end, rtol=1e-4, atol=1e-7 * np.abs(route.end).max() + 1e-12)
    return run.status != Status.UNDEFINED and close
