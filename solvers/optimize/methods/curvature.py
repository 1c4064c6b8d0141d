"""Where a Newton-like method gets its matrix."""

from typing import NamedTuple

import numpy as np

from ...geometry import Geometry
from ...numerics.arrays import Array, Mask, apply, dot, norm
from ...numerics.derivatives import Curvature, Derivatives


class Secant(NamedTuple):
    """The step just taken, and what was known before it."""

    step: Array
    gradient: Array
    matrix: Array
    first: Mask


class CurvatureSource:
    """The problem's own curvature, exact or expected."""

    remembers = False
    patience = 3  # Steps without progress, once gains are lost in rounding, before giving up.

    def __init__(self, wanted: Curvature) -> None:
        self.wanted = wanted

    def complete(
        self, local: Derivatives, geometry: Geometry, points: Array, last: Secant | None
    ) -> Derivatives:
        return local


class Estimated(CurvatureSource):
    """A matrix made up from gradients alone."""

    remembers = True
    patience = 50

    def __init__(self) -> None:
        super().__init__("none")


class Identity(Estimated):
    """The same curvature along each of the user's parameters: that seen over the last step.

    This is gradient descent with the step length of Barzilai and Borwein (1988).
    """

    def complete(
        self, local: Derivatives, geometry: Geometry, points: Array, last: Secant | None
    ) -> Derivatives:
        metric = geometry.metric(points)
        if last is None:
            slope = np.sqrt(dot(local.gradient, apply(np.linalg.pinv(metric).astype(float), local.gradient)))
            size = 10 * slope / _or_one(norm(points))
        else:
            size = dot(last.step, local.gradient - last.gradient) / dot(last.step, apply(metric, last.step))
            before = np.trace(last.matrix, axis1=1, axis2=2) / np.trace(metric, axis1=-2, axis2=-1)
            size = np.where(size > 0, size, before / 2)
        return local._replace(curvature=_or_one(size)[:, None, None] * metric)


class AlongGradient(Identity):
    """Cauchy's steepest descent. A full step ends where the quadratic is lowest along the gradient."""

    def __init__(self) -> None:
        self.wanted = "exact"

    def complete(
        self, local: Derivatives, geometry: Geometry, points: Array, last: Secant | None
    ) -> Derivatives:
        metric = geometry.metric(points)
        way = apply(np.linalg.pinv(metric).astype(float), local.gradient)
        way /= _or_one(norm(way))[:, None]
        size = dot(way, apply(np.asarray(local.curvature), way)) / dot(way, apply(metric, way))
        spare = np.asarray(super().complete(local, geometry, points, last).curvature)
        size = size[:, None, None]
        return local._replace(curvature=np.where(size > 0, size * metric, spare), root=None)


class Bfgs(Estimated):
    """Each step corrects the matrix so that it explains the change in the gradient."""

    def complete(
        self, local: Derivatives, geometry: Geometry, points: Array, last: Secant | None
    ) -> Derivatives:
        if last is None:
            units = _or_one(geometry.magnitude(points)) if geometry.plain else np.ones_like(local.gradient)
            size = _or_one(10 * norm(local.gradient * units))
            return local._replace(curvature=(size[:, None] / units**2)[:, None] * np.eye(units.shape[1]))
        change = local.gradient - last.gradient
        measured = dot(last.step, change)
        ratio = measured / dot(last.step, apply(last.matrix, last.step))
        # The update is slow to lower a matrix that is too large, so that is scaled down whole (Oren, 1974).
        resize = np.where(measured > 0, np.where(last.first, ratio, np.clip(ratio, 0.5, 1)), 0.5)
        matrix = resize[:, None, None] * last.matrix
        pushed = apply(matrix, last.step)
        updated = matrix + _outer(change, measured) - _outer(pushed, dot(last.step, pushed))
        return local._replace(curvature=np.where((measured > 0)[:, None, None], updated, matrix))


def _outer(vectors: Array, divisor: Array) -> Array:
    return vectors[:, :, None] * (vectors / divisor[:, None])[:, None, :]


def _or_one(sizes: Array) -> Array:
    return np.where(sizes > 0, sizes, 1.0)
