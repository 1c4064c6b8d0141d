"""Profile likelihoods, and the contours that bound confidence regions."""

from dataclasses import dataclass

import numpy as np

from ..geometry import Sphere
from ..inference.intervals import profile_ends, ranges, threshold
from ..numerics.arrays import Array
from ..probes import Profile
from ..problem import Sampling
from ..result import Result
from .plane import axis_plane

LEVEL = 0.95  # Of the interval,
REGIONS = (0.68, 0.95, 0.99)  # and of the joint regions.
STEPS = 16  # To each side.
SPREAD = 3.2  # Standard errors that are drawn on a side where the interval has no end.
BEYOND = 1.6  # The curve is drawn to this many times the distance to the interval's end.


@dataclass(frozen=True)
class ProfileCurve:
    name: str
    x: Array  # Values of the parameter, rising.
    objective: Array  # The best that the other parameters can do; NaN where undefined.
    wald: Array | None  # The parabola that the standard error assumes, at `x`.
    cutoff: float | None  # The objective at the interval's ends; None if the model gives no intervals.
    interval: tuple[float | None, float | None]  # None on a side where the profile never reaches the cutoff.
    summary: str  # One sentence.


def confidence_levels(result: Result) -> dict[float, float]:
    """For each level, the objective on the edge of the joint region; empty if there is no inference.

    On a profiled plane those contours are confidence regions; with others held they are slices of them.
    """
    sampling, sign = result.inference.sampling, result.run.problem.objective.sign
    if sampling is None or sampling.scatter is not None:
        return {}
    return {level: result.objective + sign * threshold(sampling, 2, level) for level in REGIONS}


def profile(result: Result, index: int) -> ProfileCurve:
    """Of one parameter. It refits the model many times."""
    problem, best = result.run.problem, result.run.end
    name, error = problem.names[index], result.inference.estimates[index].std_error
    # Separation ruins standard errors, but the likelihood still bounds the parameter on one side.
    sampling = Sampling("exact") if result.cause == "separation" else result.inference.sampling
    if (
        problem.geometry.held[index]
        or isinstance(problem.geometry, Sphere)
        or (sampling and sampling.scatter is not None)
    ):
        sampling = None
    rise = None if sampling is None else threshold(sampling, 1, LEVEL)
    usable = error is not None and error > 1e-12 * abs(best[index])
    reach = SPREAD * error if error and usable else abs(best[index]) or 1.0
    lower, upper = (side[index] for side in ranges(problem.objective))
    line = axis_plane(problem, [index], best, profiled=True)
    with np.errstate(all="ignore"):
        valley, step = Profile(problem.objective, [index], best), np.eye(len(best))[[index]] * reach / SPREAD
        low = high = np.nan
        if rise:
            [(low, high)] = profile_ends(problem.objective, index, best[None], 2 * step, np.array([rise]))
        sides = np.where(
            np.isfinite([low, high]), BEYOND * (np.array([low, high]) - best[index]), [-reach, reach]
        )
        # Outwards from the estimate, so that each refit starts from its neighbour.
        x = np.clip(best[index] + np.outer(sides, np.linspace(0, 1, STEPS + 1)), lower, upper).ravel()
        if line.profiled:
            objective = problem.objective.sign * np.array([valley.at(place).value for place in x])
        else:
            objective = line.objective(x[:, None])
    x, first = np.unique(x, return_index=True)
    objective, ends = objective[first], tuple(end if np.isfinite(end) else None for end in (low, high))
    if sampling is None or rise is None:
        summary = f"There is no likelihood interval for {name} in this fit."
        return ProfileCurve(name, x, objective, None, None, (None, None), summary)
    wald = None
    if error and usable:
        rises = sampling.dispersion / 2 * ((x - best[index]) / error) ** 2
        wald = result.objective + problem.objective.sign * rises
    cutoff = result.objective + problem.objective.sign * rise
    return ProfileCurve(name, x, objective, wald, cutoff, (ends[0], ends[1]), _summary(name, *ends))


def _summary(name: str, low: float | None, high: float | None) -> str:
    opening = f"The {LEVEL:.0%} likelihood interval for {name}"
    if low is not None and high is not None:
        digits = (
            int(np.clip(3 + np.log10(max(abs(low), abs(high)) / (high - low)), 4, 15)) if high > low else 4
        )
        return f"{opening} is {low:.{digits}g} to {high:.{digits}g}."
    if low is not None:
        return f"{opening} starts at {low:.4g}; no upper end was found."
    if high is not None:
        return f"{opening} ends at {high:.4g}; no lower end was found."
    return f"{opening} has no ends that could be found: the data say little about it."
