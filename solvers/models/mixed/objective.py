"""A mixed model's likelihood as a function of its coefficients, standard deviations and correlations."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...core.errors import InputError
from ...core.spec import Spec
from ...geometry import Geometry
from ...numerics.arrays import EPS, Array, Mask
from ...numerics.derivatives import Curvature, Derivatives
from ...problem import Objective
from ..families.exponential import Binomial
from ..linear.objective import Glm
from .bars import RandomTerm, written
from .columns import Standardised
from .covariance import Covariance, Roots
from .effects import CELLS
from .likelihoods import Evaluation, Laplace, Normal

NUDGE = 1e-6  # The curvature is the change in the exact gradient over this share of each coordinate's scale.
LEAP = 5.0  # The most that a deviation may grow in one guarded step.
COLLAPSED = 0.01  # Of a plain regression's noise. Less is none, if the effects can reproduce every row.
VAST = 20.0  # A deviation in log odds at which Laplace's approximation says nothing of the true likelihood.
TINY = 1e-30  # It stands for a deviation of zero, so that the gradient in the variance can be divided out.


class Mixed(Objective):
    """Parameters are the coefficients, each random term's, and for a Gaussian response sd(residual)."""

    name, sign = "log-likelihood", -1.0
    offers = frozenset({"derivatives"})
    geometry: Roots

    def __init__(self, spec: Spec, glm: Glm, terms: Sequence[RandomTerm], restricted: bool) -> None:
        """`glm` is the model without its random terms."""
        self.columns = columns = Standardised(glm, terms)
        self.terms, self.gaussian, self.fixed_count = columns.covariances, columns.gaussian, len(glm.names)
        self.bars = list(dict.fromkeys(term.bar for term in terms))
        self.covariances = (*self.terms.values(), *columns.residual)
        self.restricted = restricted and self.gaussian
        self.name = "REML " * self.restricted + self.name
        self.likelihood = Normal(columns, self.restricted) if self.gaussian else Laplace(columns)
        self.cancelled = abs(self.likelihood.constant) + self.likelihood.cancelled
        names = [*glm.names, *(name for term in terms for name in term.parameters)]
        names += ["sd(residual)"] * self.gaussian
        basis = np.eye(len(names))
        basis[: self.fixed_count, : self.fixed_count] = columns.basis
        geometry = Roots(basis, self.covariances, self.gaussian)
        super().__init__(spec, tuple(names), geometry, self.likelihood.cost)
        limits = {x: getattr(self.geometry, x)[: self.fixed_count] for x in ("held", "lower", "upper")}
        self.glm = glm.edited(spec=spec, geometry=glm.geometry.edited(**limits))
        glm.part.written = lambda _, fixed: written(fixed, self.bars)
        for each in self.terms.values():
            fixed, (rows, others) = self.fixed[each.at], each.entries
            if (idle := np.isnan(fixed) & ((fixed[rows] == 0) | (fixed[others] == 0))).any():
                name = self.names[each.at][idle.argmax()]
                raise InputError(
                    f"{name} means nothing with a deviation fixed at 0. Fix it too, or drop that effect."
                )
        self.rooted: tuple[Covariance, ...] = ()  # Those whose derivatives are in S.
        self._twins: dict[tuple[Covariance, ...], Objective] = {}

    def value(self, points: Array) -> Array:
        values = [self.evaluate(batch).value for batch in self._batches(points)]
        return np.where(self.geometry.possible(points), np.concatenate([np.empty(0), *values]), np.nan)

    def error(self, points: Array, values: Array) -> Array:
        """Effects far larger than the noise cancel, in the data and between groupings."""
        ratio = self.sizes(points).max(axis=1) / self.geometry.noise(points)
        several = len(self.columns.random) > 1
        return np.asarray(super().error(points, values) + EPS * self.glm.cost * ratio ** (1 + several))

    def vetoes(self, points: Array, trials: Array) -> Mask:
        """The likelihood follows the logarithm of a large deviation, so a leap to one costs little."""
        here, there = (self.sizes(x) + self.geometry.noise(x)[:, None] for x in (points, trials))
        return np.asarray((there > LEAP * here).any(axis=1))

    def degenerate(self, points: Array) -> Mask:
        """Where the effects leave no noise: they reproduce every row, or predict every outcome.

        For outcomes, Laplace's approximation then goes on rising far past any value that is really possible.
        """
        columns, rooted = self.columns, self.geometry.rooted
        if isinstance(self.likelihood, Normal):
            small = points[:, -1] < COLLAPSED * np.sqrt(columns.plain.variance)
            free = self.covariances[-1] in rooted
            return np.asarray(small & bool(free and small.any() and self.likelihood.saturated))
        vast = (self.log_odds(points) > VAST).any(axis=1)
        if vast.any():
            right = np.concatenate([self.evaluate(x).eta for x in self._batches(points[vast])]) > 0
            vast[vast] = ((right == columns.family.response) | (columns.root_weights == 0)).all(axis=1)
        return np.asarray(vast)

    def log_odds(self, points: Array) -> Array:
        """How far each term's effects spread. It is 0 for a term that the user limits, or another family."""
        free = [each in self.geometry.rooted for each in self.covariances]
        binomial = isinstance(self.columns.family, Binomial)
        return np.asarray(self.sizes(points) * free * binomial / self.columns.root_weights.mean())

    def sizes(self, points: Array) -> Array:
        """The largest entry of each S."""
        return np.column_stack([np.abs(root).max(axis=1) for root in self._roots(points)])

    def local(self, points: Array, curvature: Curvature, geometry: Geometry | None = None) -> Derivatives:
        geometry = geometry or self.geometry
        assert isinstance(geometry, Roots)
        if geometry.rooted not in self._twins:
            self._twins[geometry.rooted] = self.edited(rooted=geometry.rooted, _twins={})
        return Objective.local(self._twins[geometry.rooted], points, curvature, geometry.chart)

    def derivatives(self, points: Array, curvature: Curvature) -> Derivatives:
        if curvature == "expected":  # Only in that coefficients and variances then say nothing of each other.
            exact, fixed = super().local(points, "exact", Geometry(len(self.names))), self.fixed_count
            side = np.arange(len(self.names)) < fixed
            return exact._replace(curvature=np.asarray(exact.curvature) * (side == side[:, None]))
        parts = [self._derivatives(batch, curvature != "none") for batch in self._batches(points)]
        value, gradient, second = (np.concatenate(field) for field in zip(*parts, strict=True))
        value = np.where(self.geometry.possible(points), value, np.nan)
        return Derivatives(value, gradient, None if curvature == "none" else second)

    def evaluate(self, points: Array) -> Evaluation:
        return self.likelihood(self.coefficients(points), self._factors(self._roots(points))[0], False)

    def effects(self, point: Array) -> list[Array]:
        """For each term, the likeliest effects in the user's units, as (columns, groups)."""
        factor = self._factors(self._roots(point[None]))[0][0]
        modes, places = self.evaluate(point[None]).modes[0], self.likelihood.effects.places
        return [
            each.restore @ factor[each.columns, each.columns] @ modes[np.array(places[each.columns])]
            for each in self.terms.values()
        ]

    @property
    def without_effects(self) -> Array:
        """The best point at which every random term is zero."""
        plain = self.columns.plain
        point = np.pad(plain.coefficients, (0, len(self.names) - self.fixed_count))
        point[-1] = np.sqrt(plain.variance) * self.gaussian
        return point

    def coefficients(self, points: Array) -> Array:
        """Those of the standardised columns."""
        return np.asarray(points @ self.geometry.dual[: self.fixed_count][self.columns.kept].T)

    def _roots(self, points: Array) -> list[Array]:
        return [each.root(points[:, each.at]) for each in self.covariances]

    def _batches(self, points: NDArray[Any]) -> list[NDArray[Any]]:
        size = max(1, CELLS // self.likelihood.cells)
        return [points[first : first + size] for first in range(0, len(points), size)]

    def _factors(self, roots: list[Array]) -> tuple[Array, Array]:
        """L, along each term's principal axes; and the transpose of its inverse."""
        size = self.covariances[-1].columns.stop
        factor, inverse = np.zeros((2, len(roots[0]), size, size))
        least = TINY * (np.abs(roots[-1]) if self.gaussian else 1.0)
        for each, root in zip(self.covariances, roots, strict=True):
            lengths, axes = each.spectrum(root)
            lengths = np.maximum(lengths, least)[:, None]
            factor[:, each.columns, each.columns] = axes * lengths
            inverse[:, each.columns, each.columns] = axes / lengths
        return factor, inverse

    def _gradient(self, beta: Array, places: Array, near: Array | None = None) -> tuple[Array, Evaluation]:
        """`places` hold S for each rooted covariance, and the user's parameters for any other."""
        own = [places[:, each.at] for each in self.covariances]
        roots = [
            x if each in self.rooted else each.root(x) for each, x in zip(self.covariances, own, strict=True)
        ]
        factor, inverse = self._factors(roots)
        found, gradient = self.likelihood(beta, factor, True, near), np.zeros(places.shape)
        assert found.stretch is not None
        gradient[:, self.columns.kept] = found.slopes
        slopes = inverse @ (found.stretch + found.stretch.swapaxes(1, 2)) @ inverse.swapaxes(1, 2) / 4
        for each, x in zip(self.covariances, own, strict=True):
            chain = each.root_slopes if each in self.rooted else each.parameter_slopes
            gradient[:, each.at] = chain(x, slopes[:, each.columns, each.columns])
        return gradient, found

    def _derivatives(self, points: Array, second: bool) -> tuple[Array, Array, Array]:
        (count, size), kept, noise = points.shape, self.columns.kept, self.geometry.noise(points)[:, None]
        beta, places, nudges = self.coefficients(points), points.copy(), np.full(points.shape, NUDGE)
        for each in self.covariances:
            own = points[:, each.at]
            if each in self.rooted:
                places[:, each.at] = root = each.root(own)
                nudges[:, each.at] *= np.abs(root).max(axis=1, keepdims=True) + noise
            else:
                nudges[:, each.at] *= each.inwards(own, noise)
        gradient, found = self._gradient(beta, places)
        curvature = np.zeros((count, size, size))
        moved = np.r_[kept[: 0 if self.gaussian else None], self.fixed_count : size]
        pairs = np.column_stack([np.arange(count).repeat(len(moved)), np.tile(moved, count)])
        for batch in self._batches(pairs) if second else ():
            rows, axes = batch.T
            steps = np.eye(size)[axes] * nudges[rows]
            near = None if found.eta is None else found.eta[rows]
            there = self._gradient(beta[rows] + steps[:, kept], places[rows] + steps, near)[0]
            curvature[rows, axes] = (there - gradient[rows]) / nudges[rows, axes, None]
        if found.information is not None:
            curvature[:, kept] = curvature[:, :, kept].swapaxes(1, 2)
            curvature[:, kept[:, None], kept] = found.information
        return found.value, gradient, (curvature + curvature.swapaxes(1, 2)) / 2
