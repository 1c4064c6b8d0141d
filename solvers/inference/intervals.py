"""Profile-likelihood intervals: the values that a likelihood-ratio test would not reject."""

from functools import cache
lazy from statistics import NormalDist

import numpy as np
lazy from scipy.optimize import brentq
lazy from scipy.special import chdtri, fdtri, stdtrit

from ..numerics.arrays import Array
from ..probes import Profile
from ..problem import Objective, Sampling

LEVEL = 0.95
STRIDES = 40  # To each side, at most.
FAR = 1e3  # Strides of the first length. A profile that has levelled off by then will not rise again.
CLOSE = 1e-6  # An end is found once the root of the profile's height is right to this share.


@cache
def quantile(degrees: int | None) -> float:
    """The standard errors from an estimate to the end of its Wald interval."""
    if degrees is None:
        return NormalDist().inv_cdf((1 + LEVEL) / 2)
    return float(stdtrit(degrees, (1 + LEVEL) / 2))


def threshold(sampling: Sampling, dimensions: int = 1, level: float = LEVEL) -> float:
    """How far the objective may rise: by chi-squared, or by F where the noise had to be estimated."""
    if (dimensions, level) == (1, LEVEL):
        return sampling.dispersion * quantile(sampling.degrees) ** 2 / 2
    if sampling.degrees is None:
        return sampling.dispersion * float(chdtri(dimensions, 1 - level)) / 2
    return sampling.dispersion * dimensions * float(fdtri(dimensions, sampling.degrees, level)) / 2


def ranges(objective: Objective) -> tuple[Array, Array]:
    """The least and the greatest value of each parameter."""
    geometry = objective.geometry
    shares = np.isin(np.arange(geometry.size), () if geometry.simplex is None else geometry.simplex)
    return geometry.lower, np.where(shares, np.minimum(geometry.upper, 1.0), geometry.upper)


def crossing(profile: Profile, rise: float, stride: float) -> float:
    """Where the profile has risen that much on the side of `stride`, or else where the range ends."""
    index, lowest = profile.held[0], float(profile.objective.value(profile.anchor[None])[0])
    place, end = float(profile.anchor[index]), float(ranges(profile.objective)[int(stride > 0)][index])

    def excess(place: float) -> float:  # The root of the height is nearly straight.
        height = np.nan_to_num(profile.at(place).value - lowest, nan=2 * rise)
        miss = float(np.sqrt(max(height, 0) / rise) - 1)
        return miss if abs(miss) > CLOSE else 0.0

    walled, first = False, stride
    for left in range(STRIDES, 0, -1):
        ahead = min(place + stride, end) if stride > 0 else max(place + stride, end)
        if np.isnan(profile.at(ahead).value):
            stride, walled = (ahead - place) / 2, True
        elif (short := -excess(ahead)) <= 0:
            return float(brentq(excess, place, ahead, xtol=CLOSE * abs(ahead - place)))
        elif ahead == end or (stride / first > FAR and left * (-short - excess(place)) < short):
            return end
        else:
            place, stride = ahead, stride * (1 if walled else 2)
    return place if walled else end
