"""The objective near a point, to second order."""

from typing import Literal, NamedTuple

import numpy as np

from .arrays import EPS, Array, diagonal, dot

# The exact curvature is the Hessian. The expected one is Fisher's information, or Gauss and Newton's J'J.
Curvature = Literal["none", "exact", "expected"]


class Derivatives(NamedTuple):
    """Value, gradient and curvature at each point of a batch."""

    value: Array
    gradient: Array
    curvature: Array | None = None
    root: Array | None = None  # R with R'R = curvature, given where forming the product loses digits.

    def last_bits(self, magnitude: Array) -> tuple[Array, Array]:
        """What rounding coordinates of that size is worth: here, and at the very bottom of the bowl."""
        assert self.curvature is not None
        shift = EPS * magnitude
        blur = dot(np.sqrt(np.abs(diagonal(self.curvature))), shift)
        return dot(np.abs(self.gradient), shift) + blur * (np.sqrt(np.abs(self.value)) + blur), blur * blur
