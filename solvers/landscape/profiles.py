"""Likelihood intervals, and the contours that bound confidence regions."""

from dataclasses import dataclass

import numpy as np

from ..geometry import Sphere
from ..inference.intervals import profile_ends, ranges, threshold
from ..numerics.arrays import Array
from ..problem import Sampling
from ..result import Result

LEVEL = 0.95  # Of the interval,
REGIONS = (0.68, 0.95, 0.99)  # and of the joint regions.
SPREAD = 3.2  # Standard errors that are drawn on a side where the interval has no end.
BEYOND = 1.6  # The curve is drawn to this many times the distance to the interval's end.


@dataclass(frozen=True)
class Interval:
    """What is drawn on one parameter's profile."""

    x: Array  # Values of the parameter, rising, over the range that is worth seeing.
    wald: Array  # The parabola that the standard error assumes, at `x`; NaN if there is none.
    cutoff: float  # The objective at the interval's ends; NaN if the model gives no intervals.
    ends: Array  # Not finite on a side where the profile never reaches the cutoff.
    summary: str  # One sentence.


def region_levels(result: Result) -> dict[float, float]:
    """For each level, the objective on the edge of the joint region; empty if there is no inference.

    On a profiled plane those contours are confidence regions; with others held they are slices of them.
    """
    sampling, sign = result.inference.sampling, result.run.problem.objective.sign
    if sampling is None or sampling.scatter is not None:
        return {}
    return {level: result.objective + sign * threshold(sampling, 2, level) for level in REGIONS}


@np.errstate(all="ignore")
def interval(result: Result, index: int) -> Interval:
    """Of one parameter. It refits the model many times."""
    problem, best = result.run.problem, result.run.end[index]
    name, sign = problem.names[index], problem.objective.sign
    error = result.inference.estimates[index].std_error or 0.0
    error = error if error > 1e-12 * abs(best) else np.nan
    reach = SPREAD * error if error > 0 else abs(best) or 1.0
    # Separation ruins standard errors, but the likelihood still bounds the parameter on one side.
    sampling = Sampling("exact") if result.cause == "separation" else result.inference.sampling
    free = not (problem.geometry.held[index] or isinstance(problem.geometry, Sphere))
    ends, rise, dispersion = np.full(2, np.nan), np.nan, np.nan
    summary = f"There is no likelihood interval for {name} in this fit."
    if free and sampling is not None and sampling.scatter is None:
        rise, dispersion = threshold(sampling, 1, LEVEL), sampling.dispersion
        step = np.eye(len(problem.names))[[index]] * 2 * reach / SPREAD
        if rise:
            [ends] = profile_ends(problem.objective, index, result.run.end[None], step, np.array([rise]))
        summary = f"The {LEVEL:.0%} likelihood interval for {name} {_extent(*ends)}."
    sides = best + np.where(np.isfinite(ends), BEYOND * (ends - best), [-reach, reach])
    low, high = np.clip(sides, *(side[index] for side in ranges(problem.objective)))
    x = np.linspace(low, high, 65)
    wald = result.objective + sign * dispersion / 2 * ((x - best) / error) ** 2
    return Interval(x, wald, result.objective + sign * rise, ends, summary)


def _extent(low: float, high: float) -> str:
    if np.isfinite(high - low):
        closeness = np.log10(max(abs(low), abs(high)) / (high - low)) if high > low else 0
        digits = int(np.clip(3 + closeness, 4, 15))
        return f"is {low:.{digits}g} to {high:.{digits}g}"
    if np.isfinite(low):
        return f"starts at {low:.4g}; no upper end was found"
    if np.isfinite(high):
        return f"ends at {high:.4g}; no lower end was found"
    return "has no ends that could be found: the data say little about it"
