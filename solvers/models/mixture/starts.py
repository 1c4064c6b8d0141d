"""Starts for a mixture: many ways to cut up the data, each improved by a little EM."""

import numpy as np

from ...numerics.arrays import Array
from ...problem import Starts
from .objective import FEWEST_TIES, MANY, Mixture

BINS = 100
EM_STEPS = 20
KEPT = 6
ALIKE = 0.25  # Starts whose means and sds all differ by fewer sds than this.
SPIKE = 0.4  # With this sd, in steps between values, a component is as high as a histogram of one step.


class MixtureStarts(Starts[Mixture]):
    def guess(self, random: np.random.Generator) -> Array:
        """With no sd finer than the data can show, a spike wins only if its rows really stand out."""
        mixture, known = self.objective, self.known
        rough = mixture.sample(max(BINS, 6 * mixture.components))
        geometry = mixture.geometry.holding(~np.isnan(known))
        lower, finest = geometry.lower.copy(), SPIKE * rough.resolution
        lower[2::3] = np.clip(finest, lower[2::3], geometry.upper[2::3])
        rough = rough.edited(geometry=geometry.edited(lower=lower))
        first = rough.geometry.feasible(np.where(np.isnan(known), _cuts(rough, random), known))
        points = _em(rough, first, EM_STEPS)
        points = self.canonical(points if "em" in mixture.offers else geometry.feasible(points))
        values = mixture.value(points)
        if not np.isfinite(values).any():
            return first[:1]
        order = np.argsort(values)[: np.isfinite(values).sum()]
        if mixture.components > MANY and "em" in mixture.offers:  # Most end in a collapse, which this shows.
            return self.canonical(_em(mixture.edited(geometry=geometry), points[order[:1]], 5 * EM_STEPS))
        return _shortlist(mixture, points[order], values[order], finest)

    def canonical(self, points: Array) -> Array:
        """In order of mean, unless fixed values or bounds tell the components apart."""
        limits = np.stack([self.objective.geometry.lower, self.objective.geometry.upper]).reshape(2, -1, 3)
        if not self.free.all() or (limits != limits[:, :1]).any():
            return points
        return _by_mean(points.reshape(len(points), self.objective.components, 3))

    def handicap(self, points: Array) -> Array:
        """A spike or a chance cluster counts only if there is nothing else."""
        spurious = self.objective.collapsed(points) | self.objective.by_chance(points)
        return np.where(spurious.any(axis=1), np.inf, 0.0)


def _em(mixture: Mixture, points: Array, steps: int) -> Array:
    for _ in range(steps):
        if mixture.degenerate(points := mixture.minimize_surrogate(points)).all():
            break
    return points


def _shortlist(mixture: Mixture, points: Array, values: Array, finest: float) -> Array:
    """Of points that are best first: a few that differ, or one spike that earns its place."""
    spikes = points[:, 2::3] == finest
    few = spikes & (points[:, ::3] * mixture.size < FEWEST_TIES - 0.5)
    sound = ~(few | mixture.by_chance(points)).any(axis=1)
    sound |= not sound.any()
    points, values, spiked = points[sound], values[sound], spikes[sound].any(axis=1)
    best_spike, rest = points[:1][spiked[:1]], points[~spiked]
    # By Schwarz's criterion, each of its three parameters costs log(n)/2.
    if spiked[0] and values[0] + 1.5 * np.log(mixture.size) < values[~spiked].min(initial=np.inf):
        return np.asarray(best_spike)
    gaps = np.abs(rest[:, None] - rest).reshape(len(rest), len(rest), -1, 3)[..., 1:]
    alike = (gaps < ALIKE * rest[:, 2::3, None]).all(axis=(2, 3))
    return np.vstack([best_spike, rest[~np.tril(alike, -1).any(axis=1)][:KEPT]])


def _cuts(mixture: Mixture, random: np.random.Generator) -> Array:
    """Components centred at even or random quantiles, across the range, and on the commonest value."""
    values, counts, size = mixture.values, mixture.counts, mixture.components
    draws = min(4 * size, 20) if size <= MANY else 2
    shares = np.vstack([(np.arange(size) + 0.5) / size, random.random((draws - 1, size))])
    by_mass = values[np.searchsorted(np.cumsum(counts), shares * mixture.mass).clip(0, len(values) - 1)]
    by_width = values[0] + np.ptp(values) * shares[: draws // 2]
    means = np.vstack([by_mass, by_width, _far_apart(mixture, draws // 2, random)])
    nearest = np.abs(values - means[:, :, None]).argmin(axis=1)
    members = (nearest[:, None] == np.arange(size)[:, None]) * counts + 1e-9 * counts
    masses = members.sum(axis=2)
    means = members @ values / masses
    sds = np.sqrt((members * (values - means[:, :, None]) ** 2).sum(axis=2) / masses)
    points = np.stack([masses / mixture.mass + 0.05 / size, means, sds + 0.5 * mixture.resolution], axis=2)
    if 1 < size <= MANY:  # Cuts cannot make a narrow component inside a wide one.
        nested = np.repeat(points[:1], 2 * min(size, 4) + 1, axis=0)
        nested[:, 0, 1] = [*by_mass[1 : len(nested), 0], values[counts.argmax()]]
        nested[:, 0, 2] *= 0.2
        nested[-1, 0, 2] = SPIKE * mixture.resolution
        nested[:, 1, 2] = mixture.spread
        points = np.concatenate([points, nested])
    return _by_mean(points)


def _by_mean(components: Array) -> Array:
    """From (count, components, 3) to points."""
    order = np.argsort(components[:, :, 1:2], axis=1)
    return np.take_along_axis(components, order, 1).reshape(-1, 3 * components.shape[1])


def _far_apart(mixture: Mixture, count: int, random: np.random.Generator) -> Array:
    """Centres drawn the more readily the further they are from the rest (Arthur and Vassilvitskii, 2007)."""
    centres, distances = [], np.full((count, mixture.cost), np.ptp(mixture.values))
    for _ in range(mixture.components):
        odds = mixture.counts * distances**2 / random.exponential(size=distances.shape)
        centres.append(mixture.values[odds.argmax(axis=1)])
        distances = np.minimum(distances, np.abs(mixture.values - centres[-1][:, None]))
    return np.stack(centres, axis=1)
