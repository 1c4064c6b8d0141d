"""How much of a change in the objective is only rounding."""

import numpy as np

from .arrays import EPS, Array, diagonal, dot
from .problem import Local


def granularity(local: Local, magnitude: Array) -> Array:
    """What the last bits of the parameters are worth at the very bottom of the bowl."""
    assert local.curvature is not None
    return (EPS * dot(np.sqrt(np.abs(diagonal(local.curvature))), magnitude)) ** 2


def rounding(local: Local, magnitude: Array, cancelled: float) -> Array:
    """From adding up the value, and from the last bits of the parameters as slope and curvature feel them."""
    size, grain = np.abs(local.value), granularity(local, magnitude)
    return np.asarray(
        EPS * (size + cancelled)
        + dot(np.abs(local.gradient), EPS * magnitude)
        + np.sqrt(grain) * np.sqrt(size)
        + grain
    )
