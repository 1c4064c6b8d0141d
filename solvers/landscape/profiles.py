"""Profile likelihoods, and the contours that bound confidence regions."""

from dataclasses import dataclass

import numpy as np

from ..geometry import Sphere
from ..numerics.arrays import Array
from ..problem import Sampling
from ..result import Result
from .plane import axis_plane
from .refit import Refitter

STEPS = 12  # To each side, if the standard error is a good guide.
MOST_STEPS = 40
HEIGHT = 2.5  # The profile is followed to this many times the cutoff's height.


@dataclass(frozen=True)
class Profile:
    name: str
    x: Array  # Values of the parameter, rising.
    objective: Array  # The best that the other parameters can do; NaN where undefined.
    wald: Array | None  # The parabola that the standard error assumes, at `x`.
    cutoff: float | None  # The objective at the interval's ends; None if the model gives no intervals.
    interval: tuple[float | None, float | None]  # None on a side where the profile never reaches the cutoff.
    summary: str  # One sentence.


def confidence_levels(
    result: Result, dimensions: int = 2, levels: tuple[float, ...] = (0.68, 0.95, 0.99)
) -> dict[float, float]:
    """For each level, the objective on the edge of the joint region; empty if there is no inference.

    On a profiled plane those contours are confidence regions; with others held they are slices of them.
    """
    sampling, sign = result.inference.sampling, result.run.problem.sign
    if sampling is None:
        return {}
    return {level: result.objective + sign * _rise(sampling, dimensions, level) for level in levels}


def profile(result: Result, index: int, level: float = 0.95) -> Profile:
    """Of one parameter. It refits the model many times."""
    problem, best = result.run.problem, result.run.end
    name, error = problem.names[index], result.inference.estimates[index].std_error
    # Separation ruins standard errors, but the likelihood still bounds the parameter on one side.
    sampling = Sampling("exact") if result.cause == "separation" else result.inference.sampling
    if problem.geometry.held[index] or isinstance(problem.geometry, Sphere):
        sampling = None
    rise = None if sampling is None else _rise(sampling, 1, level)
    walker = _Walker(result, index, rise)
    usable = error is not None and error > 1e-12 * abs(best[index])
    stride = (3.2 * error if error and usable else abs(best[index]) or 1.0) / STEPS
    ends = walker.walk(-stride), walker.walk(stride)
    x = np.array(sorted(walker.seen))
    objective = result.objective + problem.sign * np.array([walker.seen[place][1] for place in x])
    if sampling is None or rise is None:
        summary = f"There is no likelihood interval for {name} in this fit."
        return Profile(name, x, objective, None, None, (None, None), summary)
    wald = None
    if error and usable:
        wald = result.objective + problem.sign * sampling.dispersion / 2 * ((x - best[index]) / error) ** 2
    cutoff = result.objective + problem.sign * rise
    return Profile(name, x, objective, wald, cutoff, ends, _summary(name, level, *ends))


class _Walker:
    """Follows the valley outwards, each refit starting from its neighbour."""

    def __init__(self, result: Result, index: int, rise: float | None) -> None:
        problem, best = result.run.problem, result.run.end
        self.problem, self.index, self.rise = problem, index, rise
        self.origin, self.lowest = float(best[index]), problem.sign * result.objective
        self.line = axis_plane(problem, [index], best, profiled=True)
        self.refitter = Refitter(problem, [index], best) if self.line.profiled else None
        self.seen = {self.origin: (best, 0.0)}  # The refitted point, and its height above the best.

    def height(self, place: float) -> float:
        if place not in self.seen:
            defined = [other for other, (_, height) in self.seen.items() if np.isfinite(height)]
            near = self.seen[min(defined, key=lambda other: abs(other - place))][0]
            points = self.line.lift(np.array([[place]]), near)
            if self.refitter is None:
                values = self.problem.sign * self.problem.objective(points)
            else:
                points, values = self.refitter.refit(points, near)
            self.seen[place] = points[0], float(values[0]) - self.lowest
        return self.seen[place][1]

    def walk(self, stride: float) -> float | None:
        """Where the profile crosses the cutoff on this side, or meets a bound first."""
        geometry, rise = self.problem.geometry, self.rise
        bound = float((geometry.upper if stride > 0 else geometry.lower)[self.index])
        place, crossing = self.origin, None
        for _ in range(MOST_STEPS if rise else STEPS):
            if place == bound:
                return bound if crossing is None else crossing
            ahead = min(place + stride, bound) if stride > 0 else max(place + stride, bound)
            before, height = self.height(place), self.height(ahead)
            if np.isnan(height):
                stride /= 3
                continue
            if rise:
                if crossing is None and height >= rise:
                    crossing = self._crossing(place, ahead, rise)
                if height >= HEIGHT * rise:
                    break
                if np.sqrt(max(height, 0)) - np.sqrt(max(before, 0)) < np.sqrt(rise) / STEPS:
                    stride *= 1.5
            place = ahead
        return crossing

    def _crossing(self, below: float, above: float, rise: float) -> float:
        from scipy.optimize import brentq

        def excess(place: float) -> float:  # The root of the height is nearly straight.
            return float(np.sqrt(np.nan_to_num(max(self.height(place), 0), nan=2 * rise)) - np.sqrt(rise))

        return float(brentq(excess, below, above, xtol=1e-6 * abs(above - below)))


def _rise(sampling: Sampling, dimensions: int, level: float) -> float:
    """The likelihood-ratio threshold: chi-squared, or F where the noise had to be estimated."""
    from scipy.special import chdtri, fdtri

    if sampling.degrees is None:
        return sampling.dispersion * float(chdtri(dimensions, 1 - level)) / 2
    return sampling.dispersion * dimensions * float(fdtri(dimensions, sampling.degrees, level)) / 2


def _summary(name: str, level: float, low: float | None, high: float | None) -> str:
    opening = f"The {100 * level:g}% likelihood interval for {name}"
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
