"""A typed objective that is best at the very edge of where it is defined, as sqrt(x) and log(x) are."""

import numpy as np

from ..core.findings import Finding
from ..core.phrases import figure
from ..numerics.arrays import Array
from ..optimize.loop import settle
from ..probes.multistart import safe_method
from ..probes.stationarity import Place
from ..problem import Problem
from .runaway import escaping, extremum

NEAR = 1e-7
DISTANCES = np.array([1e-3, 1e-6, 1e-9, 1e-12])


def at_edge(problem: Problem, place: Place, start: Array) -> Finding | None:
    """`converged` if the run has all but reached a finite value there; `no-optimum` if there is none;
    `stalled` if the edge holds it back from a better point further along.
    """
    sizes = np.maximum(np.abs(place.point), np.abs(start))
    for index in np.flatnonzero(~problem.geometry.held).tolist():
        for side in (-sizes[index], sizes[index]):
            edge = _locate(problem, place.point, index, side)
            if edge is not None and (finding := _approach(problem, place, start, index, edge, side)):
                return finding
    return None


def _locate(problem: Problem, point: Array, index: int, side: float) -> float | None:
    """The last value of one parameter, just to that side, at which the objective is defined."""
    inside, outside = point[index], point[index] + NEAR * side
    for narrowing in range(5):
        line = np.tile(point, (32, 1))
        line[:, index] = np.linspace(inside, outside, 32)
        undefined = np.isnan(problem.value(line if narrowing else line[-1:]))
        if not undefined[-1] or not problem.geometry.contains(line[-1:])[0]:
            return None
        if narrowing:
            first = int(undefined.argmax())
            inside, outside = line[max(first - 1, 0), index], line[first, index]
    return 0.0 if inside * outside <= 0 else float(inside)


def _approach(
    problem: Problem, place: Place, start: Array, index: int, edge: float, side: float
) -> Finding | None:
    geometry = problem.geometry.holding(np.arange(len(start)) == index)
    points = np.tile(place.point, (len(DISTANCES), 1))
    points[:, index] = edge - DISTANCES * side
    values = settle(problem, safe_method(problem), points, limit=50, geometry=geometry).value
    gains = -np.diff(values)
    if not (gains >= -1e-12 * np.abs(values[-1])).all() or not gains[0] > 0:
        return None
    if gains[-1] > 0.9 * gains[-2]:
        return escaping(problem, place, {index: figure(edge, 6) if edge else "zero"}, points[-1], True, start)
    descent = float(problem.value(start[None])[0]) - values[-1]
    if place.value - values[-1] > 1e-7 * descent:
        return Finding("stalled", "")
    message = (
        f"The {problem.objective_name} reached its {extremum(problem)} at {problem.names[index]} = "
        f"{figure(edge, 6)}, on the very edge of where the formula is defined."
    )
    return Finding("converged", message, at_bound=True)
