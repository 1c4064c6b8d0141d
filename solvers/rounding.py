"""How much of a change in the objective is only rounding."""

import numpy as np

from .arrays import EPS, Array, diagonal, dot
from .problem import Local


def rounding(local: Local, magnitude: Array, cancelled: float) -> Array:
    """From adding up the value, and from the last bits of the parameters as slope and curvature feel them."""
    size = np.abs(local.value)
    noise = size + cancelled + dot(np.abs(local.gradient), magnitude)
    if local.curvature is not None:
        leverage = dot(np.sqrt(np.abs(diagonal(local.curvature))), magnitude)
        noise += leverage * (np.sqrt(size) + EPS * leverage)
    return EPS * noise
