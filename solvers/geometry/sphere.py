"""The unit sphere within the span of a basis."""

import numpy as np

from ..arrays import Array, dot, norm
from ..problem import Local
from .flat import Geometry, along


class Sphere(Geometry):
    """Points are `basis @ u` with u of unit length.

    The basis may have fewer columns than there are parameters, as when earlier components are taken out;
    `dual` then maps a point to the u of its projection.
    """

    adjustable = False
    flat = False

    def __init__(self, basis: Array, dual: Array) -> None:
        super().__init__(len(basis), basis, dual=dual)

    @property
    def dimension(self) -> int:
        return int(self.basis.shape[1]) - 1

    def frame(self, points: Array) -> Array:
        return self.basis @ _tangents(points @ self.dual.T)

    def magnitude(self, points: Array) -> Array:
        return np.ones((len(points), self.dimension))

    def restrict(self, points: Array, local: Local) -> Local:
        units = points @ self.dual.T
        if local.curvature is not None:  # The sphere bends away from its tangent plane.
            bend = dot(units, local.gradient)[:, None, None] * np.eye(units.shape[1])
            local = local._replace(curvature=local.curvature - bend)
        return along(local, _tangents(units))

    def retract(self, points: Array) -> Array:
        units = points @ self.dual.T
        return units / norm(units)[:, None] @ self.basis.T

    def feasible(self, points: Array) -> Array:
        return self.retract(points)


def _tangents(units: Array) -> Array:
    """Orthonormal tangents: the other columns of the reflection that takes the first axis to each point."""
    mirror = units.copy()
    mirror[:, 0] += np.where(units[:, 0] < 0, -1.0, 1.0)
    outer = mirror[:, :, None] * mirror[:, None, 1:]
    return np.eye(units.shape[1])[:, 1:] - 2 * outer / dot(mirror, mirror)[:, None, None]
