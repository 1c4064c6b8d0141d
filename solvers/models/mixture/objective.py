"""The likelihood of a normal mixture, its derivatives, and the EM step."""

from typing import Self

import numpy as np

from ...core.spec import Spec
from ...geometry import Geometry
from ...numerics.arrays import EPS, Array, Mask
from ...numerics.derivatives import Curvature, Derivatives
from ...numerics.passes import summed
from ...problem import Objective
lazy from ...formulas import Design

FAINT = 200.0  # A log density this far below the highest counts as zero: denormal numbers are very slow.
MANY = 30  # With more components, Newton's steps are too dear for a wide search, or many remedies.
REACH = 6.0  # Values more sds than this from a component have no hold on it.
NARROW = 0.25  # Of the widest sd.
FEWEST_TIES = 5  # A spike on fewer rows is one of those that every mixture likelihood has.
PARTS = ("weight", "mean", "sd")


class Mixture(Objective):
    """The data are held as their distinct `values`, ascending, with `counts`."""

    name = "log-likelihood"
    sign = -1.0

    def __init__(self, spec: Spec, design: Design, weights: Array | None, components: int) -> None:
        self.label, self.column, self.rows = design.names[0], design.matrix[:, 0], design.selection.rows
        self.components = components
        names = tuple(f"{part}{number + 1}" for number in range(components) for part in PARTS)
        used = slice(None) if weights is None else weights > 0
        self.values, repeats = np.unique(self.column[used], return_counts=True)
        self.counts = repeats.astype(float)
        if weights is not None:
            self.counts = np.bincount(self.values.searchsorted(self.column[used]), weights[used])
        self.mass = self.cancelled = float(self.counts.sum())
        self.size = max(self.mass, 0.0 if weights is None else float(np.count_nonzero(weights)))  # In rows.
        centre = self.counts @ self.values / self.mass
        self.spread = float(np.sqrt(self.counts @ (self.values - centre) ** 2 / self.mass)) or 1.0
        self.resolution = float(np.median(np.diff(self.values))) if len(self.values) > 1 else 1.0
        # A collapsing component stops here, while its numbers still mean something.
        self.least_sd = max(1e-6 * self.resolution, 4 * EPS * abs(self.values[len(self.values) // 2]))
        units = np.tile([1.0, self.spread, self.spread], components)
        geometry = Geometry(len(names), np.diag(units), simplex=3 * np.arange(components))
        geometry.lower[2::3] = self.least_sd
        super().__init__(spec, names, geometry, len(self.values))
        if not ((self.geometry.lower[::3] > 0) | (self.geometry.upper[::3] < 1)).any():
            self.offers |= {"em"}

    def sample(self, rows: int) -> Self:
        """Neighbouring values pooled, which is far truer than rows drawn at random. Heavy ties stay apart."""
        values, counts = self.values, self.counts
        if len(values) <= 2 * rows:
            return self
        by_mass = np.searchsorted(np.cumsum(counts), np.linspace(0, self.mass, rows // 2, endpoint=False))
        by_width = np.searchsorted(values, np.linspace(values[0], values[-1], rows // 2, endpoint=False))
        heavy = np.flatnonzero(counts > max(4 * counts.mean(), self.mass / rows))
        edges = np.unique(np.concatenate([by_mass, by_width, heavy, heavy + 1]).clip(0, len(values) - 1))
        pooled = np.add.reduceat(counts, edges)
        means = np.add.reduceat(counts * values, edges) / pooled
        return self.edited(counts=pooled, values=means, resolution=np.median(np.diff(means)), cost=len(means))

    def densities(self, points: Array, rows: slice) -> tuple[Array, Array, Array]:
        """Each value's log-likelihood; and by component, its z-score and density over the mixture's."""
        weight, mean, sd = (points[:, part::3, None] for part in range(3))
        z = (self.values[rows] - mean) / sd
        ratio = -0.5 * z * z - np.log(sd)
        top = (ratio + np.log(weight)).max(axis=1, keepdims=True)
        ratio -= top
        np.exp(ratio.clip(-FAINT, FAINT, out=ratio), out=ratio)
        ratio -= np.exp(-FAINT)
        total = weight.swapaxes(1, 2) @ ratio
        ratio /= total
        return (top + np.log(total))[:, 0], z, ratio

    def value(self, points: Array) -> Array:
        return self._moments(points, 0)[0]

    def _moments(self, points: Array, order: int) -> tuple[Array, Array, Array]:
        """The value; sums of density ratio times each power of z; at order 4, the scores' outer products."""

        def sums(points: Array, rows: slice) -> tuple[Array, Array, Array]:
            log_likelihood, z, ratio = self.densities(points, rows)
            counts, terms, outer = self.counts[rows], [ratio], points[:, :0]
            for _ in range(order):
                terms.append(terms[-1] * z)
            if order == 4:
                scores = np.stack([ratio, terms[1], terms[2] - ratio], axis=2).reshape(*points.shape, -1)
                outer = (scores * counts) @ scores.swapaxes(1, 2)
            return log_likelihood @ counts, np.stack([term @ counts for term in terms], axis=1), outer

        likelihood, moments, outer = summed(sums, points, self.cost)
        # The first term is zero on the simplex. It makes the score of the weights vanish at an optimum.
        constant = self.mass * (points[:, ::3].sum(axis=1) - 1 + np.log(2 * np.pi) / 2)
        return constant - likelihood, moments.swapaxes(0, 1), outer

    def derivatives(self, points: Array, curvature: Curvature) -> Derivatives:
        value, m, outer = self._moments(points, 2 if curvature == "none" else 4)
        weight, per_sd = points[:, ::3], self.spread / points[:, 2::3]
        factors = interleaved(np.ones_like(weight), weight * per_sd, weight * per_sd)
        gradient = -factors * interleaved(m[0] - self.mass, m[1], m[2] - m[0])
        if curvature == "none":
            return Derivatives(value, gradient)
        matrix = outer * factors[:, :, None] * factors[:, None, :]
        first = 3 * np.arange(self.components)
        for row, column, bend in (
            (0, 1, per_sd * m[1]),
            (0, 2, per_sd * (m[2] - m[0])),
            (1, 1, weight * per_sd**2 * (m[2] - m[0])),
            (1, 2, weight * per_sd**2 * (m[3] - 3 * m[1])),
            (2, 2, weight * per_sd**2 * (m[4] - 5 * m[2] + 2 * m[0])),
        ):
            matrix[:, first + row, first + column] -= bend
            matrix[:, first + column, first + row] = matrix[:, first + row, first + column]
        return Derivatives(value, gradient, matrix)

    def minimize_surrogate(self, points: Array) -> Array:
        """EM: each component takes the weight, mean and sd of its share of the rows."""
        geometry, (total, first, second) = self.geometry, self._moments(points, 2)[1]
        lower = np.where(geometry.held, points, geometry.lower)
        upper = np.where(geometry.held, points, geometry.upper)
        weight, mean, sd = (points[:, part::3] for part in range(3))
        first, second = np.where(total > 0, first / total, 0.0), np.where(total > 0, second / total, 1.0)
        new_mean = (mean + sd * first).clip(lower[:, 1::3], upper[:, 1::3])
        shift = (new_mean - mean) / sd
        variance = np.maximum(second - 2 * shift * first + shift**2, 0)
        new_sd = (sd * np.sqrt(variance)).clip(lower[:, 2::3], upper[:, 2::3])
        held = geometry.held[::3]
        shares = weight * total * ~held
        shares *= (1 - weight @ held)[:, None] / shares.sum(axis=1, keepdims=True)
        return interleaved(np.where(held, weight, shares), new_mean, new_sd)

    def vetoes(self, points: Array, trials: Array) -> Mask:
        """A component that loses most of its weight or width at once seldom recovers."""
        shrunk, alive = trials < points / 3, points[:, ::3] * self.size > 0.01
        return np.asarray(((shrunk[:, ::3] | shrunk[:, 2::3]) & alive).any(axis=1))

    def degenerate(self, points: Array) -> Mask:
        """A component has shrunk as far as it can, and never grows again."""
        shrunk = points[:, 2::3] <= 2 * self.least_sd
        return np.asarray((shrunk & self.collapsed(points) if shrunk.any() else shrunk).any(axis=1))

    def collapsed(self, points: Array) -> Mask:
        """For each point and component: it covers one value alone, and nothing stops its sd shrinking."""
        geometry, mean, sd = self.geometry, points[:, 1::3], points[:, 2::3]
        covered = self.values.searchsorted(mean + REACH * sd, "right")
        covered -= self.values.searchsorted(mean - REACH * sd)
        free = ~geometry.held[2::3] & (geometry.lower[2::3] <= self.least_sd)
        alone = (covered == 1) | ((covered > 1) & (sd <= self.least_sd))
        return np.asarray(alone & free & (points[:, ::3] * self.mass > 0.1 * self.counts.min()))

    def by_chance(self, points: Array) -> Mask:
        """For each point and component: it is small, narrow, and adds no more than a chance cluster would."""
        weight, sd = points[:, ::3], points[:, 2::3]
        narrow: Mask = (sd < NARROW * sd.max(axis=1, keepdims=True)) & (weight < max(0.1, 10 / self.size))

        def loss(points: Array, rows: slice) -> Array:
            shares = self.densities(points, rows)[2] * points[:, ::3, None]
            return np.asarray(np.log(np.maximum(1 - shares, 1e-15)) @ self.counts[rows])

        if narrow.any():  # What the log-likelihood would lose without each component, for each row.
            worth = np.log1p(-weight) - summed(loss, points, self.cost) / self.mass
            narrow &= worth * self.size < 2 * np.log(self.size) + 5
        return narrow


def interleaved(weight: Array, mean: Array, sd: Array) -> Array:
    """From one array for each kind of parameter to points."""
    return np.stack([weight, mean, sd], axis=-1).reshape(*weight.shape[:-1], -1)
