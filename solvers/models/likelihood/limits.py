"""Where a distribution's likelihood can run off to: a simpler distribution, or an end that meets a row."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...core.spec import Bound
from ...numerics.arrays import Array, Mask
from .algebra import Term
from .distributions import DISTRIBUTIONS, Law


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
    infinite: Callable[[Array], Mask]  # From the shape.
    irregular: Callable[[Array], Mask]  # Where standard errors fail (Smith, 1985, Biometrika 72).


def _smallest_extreme(y: Term, shape: Term, scale: Term, threshold: Term) -> Law:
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
    "weibull": Limit(
        "shape",
        "Gumbel distribution of minima",
        _smallest_extreme,
        "-({y}) ~ gumbel({threshold}, {scale})",
        "has a longer lower tail than any Weibull distribution",
    ),
}
ENDS = {
    "weibull": End(
        lambda y, shape, scale, threshold: (y - threshold) / scale, lambda k: k < 1, lambda k: k <= 2
    ),
    "gev": End(
        lambda y, location, scale, shape: 1 + shape * (y - location) / scale,
        lambda shape: np.abs(shape) > 1,
        lambda shape: shape <= -0.5,
    ),
    "gpd": End(lambda y, scale, shape: 1 + shape * y / scale, lambda xi: xi < -1, lambda xi: xi <= -0.5),
}
# Special cases that have no such end, and ranges of a shape that keep the density finite.
WITHOUT_END = {
    "weibull": ("Weibull distribution with no threshold", "{y} ~ weibull({shape}, {scale})"),
    "gev": ("Gumbel distribution, which has no end", "{y} ~ gumbel({location}, {scale})"),
    "gpd": ("exponential distribution, which has no end", "{y} ~ exponential(1/({scale}))"),
}
TAME: dict[str, tuple[str, Bound]] = {
    "gev": ("shape", (-0.5, 1)),
    "gpd": ("shape", (-0.5, None)),
    "student_t": ("df", (2, None)),
}
