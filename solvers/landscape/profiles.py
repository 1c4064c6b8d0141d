"""Profile likelihoods, and the contours that bound confidence regions."""

from dataclasses import dataclass

from ..arrays import Array
from ..result import Result


@dataclass(frozen=True)
class Profile:
    name: str
    x: Array  # Values of the parameter, rising.
    objective: Array  # The best that the other parameters can do; NaN where undefined.
    wald: Array | None  # The parabola that the standard error assumes, at `x`.
    cutoff: float | None  # The objective at the interval's ends; None if the model gives no intervals.
    interval: tuple[float | None, float | None]  # None on a side where the profile never reaches the cutoff.
    summary: str  # One sentence.


def profile(result: Result, index: int, level: float = 0.95) -> Profile:
    """Of one parameter. It refits the model many times."""
    raise NotImplementedError


def confidence_levels(
    result: Result, dimensions: int = 2, levels: tuple[float, ...] = (0.68, 0.95, 0.99)
) -> dict[float, float]:
    """For each level, the objective on the edge of the joint region; empty if there is no inference.

    On a profiled plane those contours are confidence regions; with others held they are slices of them.
    """
    raise NotImplementedError
