"""Push one parameter further and further, re-optimising the others, and see when the objective objects."""

from dataclasses import dataclass

import numpy as np

from ..numerics.arrays import Array
from ..optimize.loop import Ends, settle
from ..probes.multistart import safe_method
from ..probes.stationarity import Place, own_curvature
from ..problem import Problem
from ..rounding import rounding

OUTWARD = np.array([1.02, 1.3, 2, 4, 8, 16])
INWARD = 1 / np.array([1.02, 1.3, 2, 4, 16, 64, 1e3, 1e4, 1e6, 1e8, 1e11, 1e14, 1e20])
FROM_ZERO = np.array([1e-6, 1e-3, 0.1, 1, 10])
ITERATIONS = 40


@dataclass(frozen=True)
class Walk:
    points: Array  # The place, then each stop at which the objective had not risen.
    values: Array
    open: bool  # It never rose.
    rise: float  # Or else, by how much it did.

    @property
    def fall(self) -> float:
        return float(self.values[0] - self.values.min())


def walk(problem: Problem, place: Place, index: int, stops: Array) -> Walk:
    geometry = problem.geometry
    points, values = [place.point], [place.value]
    for stop in stops:
        if not geometry.lower[index] <= stop <= geometry.upper[index]:
            return Walk(np.array(points), np.array(values), False, np.inf)
        ends = _next_stop(problem, points, index, stop)
        rise = float(ends.value[0]) - min(values)
        if not rise <= place.tolerance and not rise <= _tolerance(problem, ends.point[0]):
            return Walk(np.array(points), np.array(values), False, rise)
        points.append(ends.point[0])
        values.append(float(ends.value[0]))
        if values[-1] == -np.inf:
            break
    return Walk(np.array(points), np.array(values), True, 0.0)


def both_ways(problem: Problem, place: Place, index: int) -> tuple[Walk, Walk]:
    """Away from zero, and towards it."""
    here = place.point[index]
    outward, inward = (here * OUTWARD, here * INWARD) if here else (FROM_ZERO, -FROM_ZERO)
    return walk(problem, place, index, outward), walk(problem, place, index, inward)


def retreat(problem: Problem, point: Array, index: int) -> Array:
    """The valley's floor with that parameter so much smaller that an outward walk stays short of `point`."""
    points = [point]
    for stop in point[index] / np.array([1.3, 2, 4, 10, 2 * OUTWARD[-1]]):
        points.append(_next_stop(problem, points, index, stop).point[0])
    return points[-1]


def _next_stop(problem: Problem, points: list[Array], index: int, stop: float) -> Ends:
    method, geometry = safe_method(problem), problem.geometry.holding(np.arange(len(points[0])) == index)
    limit = ITERATIONS * (20 if method.plodding else 1)
    starts = geometry.feasible(np.where(problem.geometry.held, points[0], _forecasts(points, index, stop)))
    best = np.nan_to_num(problem.value(starts), nan=np.inf).argmin()
    return settle(problem, method, starts[[best]], limit=limit, tol=1e-7, geometry=geometry)


def _forecasts(points: list[Array], index: int, stop: float) -> Array:
    """The last point, and its valley continued as a line, as a power law, and as a ray from zero."""
    last, before = points[-1], points[max(len(points) - 2, 0)]
    line = last + (last - before) * (stop - last[index]) / (last[index] - before[index])
    power = last * (last / before) ** (np.log(stop / last[index]) / np.log(last[index] / before[index]))
    starts = np.array([last, line, power, last * stop / last[index]])
    starts = np.where(np.isfinite(starts), starts, last)
    starts[:, index] = stop
    return starts


def _tolerance(problem: Problem, point: Array) -> float:
    """Far out, large parameters that nearly cancel make the rounding worse than it was at the place."""
    local = problem.local_at(point, own_curvature(problem))
    noise = float(rounding(local, problem.geometry.magnitude(point[None]), problem.cancelled).noise[0])
    return min(100 * noise, 1e-6 * abs(float(local.value[0]))) if np.isfinite(noise) else 0.0
