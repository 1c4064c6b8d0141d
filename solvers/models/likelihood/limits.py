"""Where a distribution's likelihood can run off to: a simpler distribution, or an end that meets a row."""

from collections.abc import Callable
from typing import NamedTuple

from ...core.spec import Bound
from ...formulas import Node
from ...numerics.arrays import Array, Mask
from .distributions import DISTRIBUTIONS, Law

AT_TURN = 1e-3  # A run that heads for an infinite density may stick this near the shape that gives it.


class Limit(NamedTuple):
    """What a distribution becomes as one argument grows."""

    argument: str
    name: str
    law: Callable[..., Law]  # In the original's arguments.
    formula: str  # Likewise, and with {y} for the response.
    reason: str  # What the data must be like to lead there.


class End(NamedTuple):
    """An end of the support that the arguments move, and at which the density can be infinite."""

    room: Callable[..., Array]  # From y and the arguments: how far each row is from it, in scales.
    turn: float  # Below this shape the density is infinite there, so that no point is a regular optimum.
    regular: float  # Only above this one do standard errors hold (Smith, 1985, Biometrika 72).


def _smallest_extreme(y: Node, shape: Node, scale: Node, threshold: Node) -> Law:
    mirrored = DISTRIBUTIONS["gumbel"].law(-y, -(threshold + scale), scale / shape)
    return Law(mirrored.density, mirrored.above, mirrored.below, -mirrored.mean)


LIMITS = {
    "student_t": Limit(
        "df",
        "normal distribution",
        lambda y, df, location, scale: DISTRIBUTIONS["normal"].law(y, location, scale),
        "{y} ~ normal({location}, {scale})",
        "has tails no heavier than a normal distribution's",
    ),
    "negative_binomial": Limit(
        "theta",
        "Poisson distribution",
        lambda y, mean, theta: DISTRIBUTIONS["poisson"].law(y, mean),
        "{y} ~ poisson({mean})",
        "varies no more than Poisson counts would",
    ),
    "binomial": Limit(
        "trials",
        "Poisson distribution",
        lambda y, trials, p: DISTRIBUTIONS["poisson"].law(y, trials * p),
        "{y} ~ poisson({trials})",
        "varies too much for binomial counts",
    ),
    "weibull": Limit(
        "shape",
        "Gumbel distribution of minima",
        _smallest_extreme,
        "-({y}) ~ gumbel({threshold}, {scale})",
        "has a longer lower tail than any Weibull distribution",
    ),
}
ENDS = {
    "weibull": End(lambda y, shape, scale, threshold: (y - threshold) / scale, 1, 2),
    "gev": End(lambda y, location, scale, shape: 1 + shape * (y - location) / scale, -1, -0.5),
    "gpd": End(lambda y, scale, shape: 1 + shape * y / scale, -1, -0.5),
}
# The arguments that run to a limit as a distribution narrows to a point, if not all its positive ones do.
WIDTHS = {"student_t": ["scale"], "weibull": ["shape"]}
# With a tail heavier than Cauchy's, a spike on one row costs the other rows little.
HEAVY: dict[str, Callable[..., Mask]] = {
    "student_t": lambda df, location, scale: df < 1,
    "gev": lambda location, scale, shape: shape > 1,
}
# Special cases whose density stays finite, and ranges of a shape that keep it so.
WITHOUT_SPIKE = {
    "student_t": ("normal distribution", LIMITS["student_t"].formula),
    "weibull": ("Weibull distribution with no threshold", "{y} ~ weibull({shape}, {scale})"),
    "gev": ("Gumbel distribution, which has no end", "{y} ~ gumbel({location}, {scale})"),
    "gpd": ("exponential distribution, which has no end", "{y} ~ exponential(1/({scale}))"),
}
TAME: dict[str, tuple[str, Bound]] = {
    "gev": ("shape", (-0.5, 1)),
    "gpd": ("shape", (-0.5, None)),
    "student_t": ("df", (2, None)),
}
