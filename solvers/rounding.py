"""How much of a change in the objective is only rounding."""

from typing import NamedTuple

import numpy as np

from .numerics.arrays import EPS, Array, diagonal, dot
from .problem import Local


class Rounding(NamedTuple):
    noise: Array  # From adding up the value, and from the last bits of the parameters.
    grain: Array  # What those last bits are worth at the very bottom of the bowl.


def rounding(local: Local, magnitude: Array, cancelled: float) -> Rounding:
    assert local.curvature is not None
    size, last_bits = np.abs(local.value), EPS * magnitude
    blur = dot(np.sqrt(np.abs(diagonal(local.curvature))), last_bits)
    noise = EPS * (size + cancelled) + dot(np.abs(local.gradient), last_bits) + blur * (np.sqrt(size) + blur)
    return Rounding(noise, blur * blur)
