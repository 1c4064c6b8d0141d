"""The unit sphere within the span of a basis."""

import numpy as np

from ..numerics.arrays import Array, apply, dot, norm
from ..numerics.derivatives import Derivatives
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

    def user_gradient(self, point: Array, gradient: Array) -> Array:
        """In the span of `dual`, the directions in which the objective changes at all."""
        unit = point[None] @ self.dual.T
        whole, normal = _tangents(unit)[0] @ gradient @ self.dual, unit[0] @ self.dual
        return np.asarray(whole - normal * (normal @ whole) / (normal @ normal))

    def displacement(self, points: Array, steps: Array) -> Array:
        return apply(_tangents(points @ self.dual.T), steps) @ self.basis.T

    def magnitude(self, points: Array) -> Array:
        return np.ones((len(points), self.dimension))

    def restrict(self, points: Array, local: Derivatives) -> Derivatives:
        units = points @ self.dual.T
        moving = along(local, _tangents(units))
        if moving.curvature is not None:  # The sphere bends away from its tangent plane.
            np.einsum("bii->bi", moving.curvature)[:] -= dot(units, local.gradient)[:, None]
        return moving

    def retract(self, points: Array) -> Array:
        units = points @ self.dual.T
        return units / norm(units)[:, None] @ self.basis.T

    def feasible(self, points: Array) -> Array:
        return self.retract(points)


def _tangents(units: Array) -> Array:
    """Orthonormal tangents: the other columns of the reflection that takes the first axis to each point."""
    mirror = units.copy()
    mirror[:, 0] += np.copysign(1.0, units[:, 0])
    tangents = mirror[:, :, None] * (mirror[:, 1:] * (-2 / dot(mirror, mirror))[:, None])[:, None]
    return np.asarray(tangents + np.eye(units.shape[1])[:, 1:])
