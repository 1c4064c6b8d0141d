"""Covariance matrices as users read them, and as a method should walk through them.

Users read standard deviations and correlations. Those are poor coordinates: a column far from zero bends
the valley, a correlation means nothing once a deviation is zero, and with three effects the boundary is
curved. So steps are taken in S, the symmetric square root of the covariance of standardised effects. Every S
is allowed, and a singular fit is an ordinary bowl in it (Burer and Monteiro, 2003).
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...geometry import Geometry, Walls
from ...numerics.arrays import EPS, Array, Index, Mask, diagonal
from ...numerics.spectrum import Spectrum

NEGLIGIBLE = 1e-5  # A standard deviation below this share of one row's noise is zero.
ROUNDING = 100 * EPS  # In the eigenvalues of a correlation matrix.


@dataclass(frozen=True, eq=False)
class Covariance:
    """One term's matrix. Its parameters are the deviations, then the correlations; all come in batches."""

    at: slice  # Among the model's parameters.
    columns: slice  # Among the columns of all terms.
    standardise: Array  # Turns the user's effects into those of orthonormal columns.

    @property
    def size(self) -> int:
        return len(self.standardise)

    @cached_property
    def entries(self) -> tuple[Index, Index]:
        """The row and column of each parameter."""
        rows, columns = np.triu_indices(self.size, 1)
        return np.r_[: self.size, rows], np.r_[: self.size, columns]

    @cached_property
    def restore(self) -> Array:
        return np.asarray(np.linalg.inv(self.standardise), float)

    def packed(self, matrices: Array) -> Array:
        return matrices[..., *self.entries]

    def unpacked(self, packed: Array) -> Array:
        matrices = np.empty((*packed.shape[:-1], self.size, self.size))
        matrices[..., *self.entries] = matrices[..., *self.entries[::-1]] = packed
        return matrices

    def correlations(self, parameters: Array) -> Array:
        return np.where(np.eye(self.size, dtype=bool), 1.0, self.unpacked(parameters))

    def allows(self, parameters: Array) -> Mask:
        least = _eigen(self.correlations(parameters))[0][:, 0]
        return np.asarray((least >= -ROUNDING) & (parameters[:, : self.size] >= 0).all(axis=1))

    def ranks(self, parameters: Array) -> Index:
        varying = parameters[:, : self.size] > 0
        values = _eigen(self.correlations(parameters) * varying[:, None] * varying[:, :, None])[0]
        return np.asarray((values > ROUNDING).sum(axis=1))

    def root(self, parameters: Array) -> Array:
        """S, packed. It comes from a factor and not from the covariance, whose small values are rounding."""
        if self.size == 1:
            return parameters * self.standardise
        values, vectors = _eigen(self.correlations(parameters))
        factor = parameters[:, : self.size, None] * vectors * np.sqrt(values * (values > ROUNDING))[:, None]
        finite = np.isfinite(factor).all(axis=(1, 2), keepdims=True)
        axes, lengths, _ = np.linalg.svd(self.standardise @ np.where(finite, factor, 0))
        return self.packed(np.where(finite, axes * lengths[:, None] @ axes.swapaxes(1, 2), np.nan))

    def spectrum(self, roots: Array) -> tuple[Array, Array]:
        """The standard deviations along the principal axes, and those axes."""
        values, axes = _eigen(self.unpacked(roots))
        return np.abs(values), axes

    def parameters(self, roots: Array, noise: Array | float = 0.0) -> Array:
        """The reverse of `root`. Whatever is negligible beside the noise lands exactly on the boundary."""
        lengths, axes = self.spectrum(roots)
        lengths = lengths * (lengths > NEGLIGIBLE * np.reshape(noise, (-1, 1)))
        factor = self.restore @ (axes * lengths[:, None])
        deviations = np.hypot.reduce(factor, axis=2, initial=0.0)
        factor /= np.where(deviations > 0, deviations, 1.0)[:, :, None]
        parameters = self.packed(factor @ factor.swapaxes(1, 2)).clip(-1, 1)
        parameters = np.where(np.count_nonzero(lengths, axis=1)[:, None] == 1, parameters.round(), parameters)
        parameters[:, : self.size] = deviations
        return parameters

    def root_slopes(self, roots: Array, slopes: Array) -> Array:
        """The gradient in S, from `slopes`, the gradient in the standardised covariance."""
        product = slopes @ self.unpacked(roots)
        return self.packed((product + product.swapaxes(1, 2)) * (2 - np.eye(self.size)))

    def parameter_slopes(self, parameters: Array, slopes: Array) -> Array:
        deviations = parameters[:, : self.size]
        halfway = 2 * self.standardise.T @ slopes @ self.standardise * deviations[:, None]
        gradient = self.packed(halfway * deviations[:, :, None])
        gradient[:, : self.size] = (halfway * self.correlations(parameters)).sum(axis=2)
        return gradient

    def inwards(self, parameters: Array, noise: Array) -> Array:
        """For each parameter, a move away from the boundary that is large enough to matter."""
        units = noise / np.hypot.reduce(self.standardise, axis=0)
        sizes, correlations = parameters[:, : self.size] + units, parameters[:, self.size :]
        blur = self.packed((units / sizes)[:, :, None] * (units / sizes)[:, None])[:, self.size :]
        room = (1 - np.abs(correlations) + blur).clip(NEGLIGIBLE, 1)
        return np.hstack([sizes, -np.copysign(room, correlations)])

    def jacobian(self, parameters: Array) -> Array:
        """Of `parameters` by S. It is zero for a parameter that has no derivative there."""
        root = self.unpacked(self.root(parameters))[:, None]
        moves = self.unpacked(np.eye(parameters.shape[1]))
        inverse = np.where(parameters > 0, 1 / parameters, 0.0)[:, None, : self.size]
        restore = self.restore * inverse[..., None]
        change = restore @ (moves @ root + root @ moves) @ restore.swapaxes(-1, -2)
        growth = diagonal(change) / 2
        change = change - self.correlations(parameters)[:, None] * (growth[..., None] + growth[..., None, :])
        jacobian = self.packed(change)
        jacobian[..., : self.size] = growth * parameters[:, None, : self.size]
        return jacobian.swapaxes(1, 2)


class Roots(Geometry):
    """Steps are in S for each covariance that is `rooted`, and otherwise in the parameters themselves."""

    flat = False

    def __init__(self, basis: Array, covariances: tuple[Covariance, ...], residual: bool) -> None:
        """With a `residual`, the last parameter is its standard deviation."""
        super().__init__(len(basis), basis)
        self.covariances, self.residual = covariances, residual
        for each in covariances:
            self.lower[each.at], self.upper[each.at] = -1, 1
            self.lower[each.at][: each.size], self.upper[each.at][: each.size] = 0, np.inf
        self._natural = self.lower, self.upper

    @cached_property
    def rooted(self) -> tuple[Covariance, ...]:
        """Those with nothing fixed or bounded, which only the user's own parameters could express."""
        limited = self.held | (self.lower != self._natural[0]) | (self.upper != self._natural[1])
        return tuple(each for each in self.covariances if not limited[each.at].any())

    @cached_property
    def chart(self) -> Geometry:
        """The flat space of `to_chart`."""
        lower, upper = self.lower.copy(), self.upper.copy()
        for each in self.rooted:
            lower[each.at], upper[each.at] = -np.inf, np.inf
        flat = Geometry(self.size, self.basis, dual=self.dual)
        return flat.edited(held=self.held, equalities=self.equalities, lower=lower, upper=upper)

    def noise(self, points: Array) -> Array:
        """Of one row, in the units of S."""
        return np.abs(points[:, -1]) if self.residual else np.ones(len(points))

    def to_chart(self, points: Array) -> Array:
        places = points.copy()
        for each in self.rooted:
            places[:, each.at] = each.root(points[:, each.at])
        return places

    def from_chart(self, places: Array, snap: bool = False) -> Array:
        points = places.copy()
        for each in self.rooted:
            points[:, each.at] = each.parameters(places[:, each.at], self.noise(places) * snap)
        return points

    @cached_property
    def constraints(self) -> Walls | None:
        return self.chart.constraints

    def minimize(self, points: Array, model: Spectrum, values: Array) -> tuple[Array, Array]:
        steps, targets = self.chart.minimize(self.to_chart(points), model, values)
        return steps, self.from_chart(targets, snap=True)

    def displacement(self, points: Array, steps: Array) -> Array:
        points = np.broadcast_to(points, (len(steps), self.size))
        return self.from_chart(self.to_chart(points) + self.chart.displacement(points, steps)) - points

    def frame(self, points: Array) -> Array:
        frame = np.tile(self.directions, (len(points), 1, 1))
        for each in self.rooted:
            frame[:, each.at] = each.jacobian(points[:, each.at]) @ frame[:, each.at]
        return frame

    def metric(self, points: Array) -> Array:
        return self.chart.metric(points)

    def magnitude(self, points: Array) -> Array:
        sizes = np.abs(self.to_chart(points))
        for each in self.rooted:  # The entries of S are rounded together, and none is known below the noise.
            sizes[:, each.at] = np.maximum(sizes[:, each.at].max(axis=1), self.noise(points))[:, None]
        return self.chart.magnitude(sizes)

    def touching(self, points: Array) -> Mask:
        return self.chart.touching(points)

    def contains(self, points: Array) -> Mask:
        return np.asarray(self.chart.contains(points) & self.possible(points))

    def possible(self, points: Array) -> Mask:
        """Whether each matrix is a covariance."""
        return np.asarray(np.all([each.allows(points[:, each.at]) for each in self.covariances], axis=0))

    def feasible(self, points: Array) -> Array:
        points = super().feasible(points)
        return np.where(self.possible(points)[:, None], points, self.from_chart(self.to_chart(points)))

    def on_surface(self, points: Array) -> Mask:
        singular = [each.ranks(points[:, each.at]) < each.size for each in self.rooted]
        return np.asarray(np.reshape(singular, (-1, len(points))).any(axis=0))


def _eigen(matrices: Array) -> tuple[Array, Array]:
    if matrices.shape[-1] == 1:
        return matrices[:, 0], np.ones_like(matrices)
    finite = np.isfinite(matrices.sum(axis=(1, 2)))  # A NaN would fail the whole batch.
    values, vectors = np.linalg.eigh(np.where(finite[:, None, None], matrices, 0.0))
    return np.where(finite[:, None], values, np.nan), vectors
