"""The quadratic model along its own axes, where every step rule is one line."""

from typing import NamedTuple

import numpy as np

from .arrays import EPS, FEW, Array, apply, diagonal, dot, each, every, norm, some
from .derivatives import Derivatives

FLAT_EIGENVALUE = 1e-14  # Relative to the largest. Below these, rounding decides the value.
FLAT_SINGULAR_VALUE = 1e-13


class Spectrum(NamedTuple):
    """The step `axes @ u` changes the model by `slopes . u + values . u^2 / 2`.

    Values ascend, and are exactly zero where the model is flat. A row that is not finite is NaN throughout.
    """

    axes: Array
    values: Array
    slopes: Array

    @classmethod
    def of(cls, local: Derivatives, scale: Array) -> Spectrum:
        """`scale` gives each coordinate's unit, so that nothing depends on the user's units."""
        assert local.curvature is not None
        if local.root is None:
            values, vectors = _eigen(local.curvature / scale[:, :, None] / scale[:, None, :])
            least = FLAT_EIGENVALUE
        else:
            values, vectors = _singular(local.root / scale[:, None, :])
            least = FLAT_SINGULAR_VALUE**2
        slopes = apply(vectors.swapaxes(1, 2), local.gradient / scale)
        flat = np.abs(values) <= least * np.maximum(-values[:, :1], values[:, -1:])
        if some(flat):
            rounding = 1e-7 * norm(slopes) + 1e3 * EPS * np.sqrt(np.abs(local.value))
            # A slope with no curvature at all has no unit to be small in.
            rounding[((diagonal(local.curvature) == 0) & (local.gradient != 0)).any(axis=1)] = 0
            level = flat & ((np.abs(slopes) <= rounding[:, None]) | (local.root is not None))
            values, slopes = np.where(flat, 0.0, values), np.where(level, 0.0, slopes)
        return cls(vectors / scale[:, :, None], values, slopes)

    def positive(self, extent: Array) -> Array:
        """Curvatures with which the step goes downhill. Down a straight slope it is as long as `extent`."""
        if every(self.values > 0):
            return self.values
        length = np.hypot.reduce(extent, axis=1, initial=0.0)[:, None]
        straight = np.where(self.slopes == 0, 1.0, np.abs(self.slopes) / np.where(length > 0, length, 1.0))
        return np.where(self.values == 0, straight, np.abs(self.values))

    def decrease(self, steps: Array) -> Array:
        """The gain that the model predicts."""
        return -dot(self.slopes + 0.5 * self.values * steps, steps)


def natural_scale(local: Derivatives) -> Array:
    """Units in which the curvature has a unit diagonal."""
    assert local.curvature is not None
    scale = np.sqrt(np.abs(diagonal(local.curvature)))
    return np.where(scale > 0, scale, 1.0)


def positive_definite(matrices: Array, margin: float) -> bool:
    """Whether all eigenvalues exceed the margin, in natural units. Cholesky's method tells most quickly."""
    try:
        return every(np.isfinite(np.linalg.cholesky(matrices * (1 - margin * np.eye(matrices.shape[-1])))))
    except np.linalg.LinAlgError:
        return False


def _eigen(matrices: Array) -> tuple[Array, Array]:
    if matrices.shape[-1] == 1:
        return matrices[:, 0], np.ones_like(matrices)
    if matrices.shape[-1] == 2 and len(matrices) > FEW:
        return _eigen_of_two(matrices)
    if every(finite := np.isfinite(matrices)):
        return np.linalg.eigh(matrices)
    values, vectors = np.linalg.eigh(np.where(finite, matrices, 0.0))  # A NaN would fail the whole batch.
    values[~each(finite)] = np.nan
    return values, vectors


def _eigen_of_two(matrices: Array) -> tuple[Array, Array]:
    """The closed form, which on a large batch is several times faster than LAPACK."""
    a, b, c = matrices[:, 0, 0], matrices[:, 0, 1], matrices[:, 1, 1]
    middle, half = (a + c) / 2, (a - c) / 2
    radius = np.abs(half + 1j * b)  # As safe from overflow as hypot, and vectorised.
    tangent = np.abs(b) / np.maximum(radius + np.abs(half), 1e-300)  # Of the turn to the nearer axis.
    along = 1 / np.sqrt(1 + tangent * tangent)
    across, first = tangent * along, half >= 0
    cos, sin = np.where(first, along, across), np.copysign(np.where(first, across, along), b)
    return np.array([middle - radius, middle + radius]).T, np.array([[-sin, cos], [cos, sin]]).T


def _singular(roots: Array) -> tuple[Array, Array]:
    finite = each(np.isfinite(roots))
    _, singular, rows = np.linalg.svd(np.where(finite[:, None, None], roots, 0.0), full_matrices=False)
    singular[~finite] = np.nan
    return singular[:, ::-1] ** 2, rows[:, ::-1].swapaxes(1, 2)
