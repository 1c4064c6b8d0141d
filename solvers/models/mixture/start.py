"""Starts for a mixture: many ways to cut up the data, each improved by a little EM."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ...numerics.arrays import Array
from . import faults

if TYPE_CHECKING:
    from .problem import Mixture

BINS = 100
EM_STEPS = 20
KEPT = 6
SPIKE = 0.4  # With this sd, in steps between values, a component is as high as a histogram of one step.


def guess(problem: Mixture, known: Array, random: np.random.Generator) -> Array:
    """With no sd finer than the data can show, a spike wins only if its rows really stand out."""
    rough, geometry = problem.sample(BINS).twin(), problem.geometry.holding(~np.isnan(known))
    lower, finest = geometry.lower.copy(), SPIKE * rough.resolution
    lower[2::3] = np.clip(finest, lower[2::3], geometry.upper[2::3])
    rough.geometry = geometry.edited(lower=lower)
    first = points = rough.geometry.feasible(np.where(np.isnan(known), _cuts(rough, random), known))
    for _ in range(EM_STEPS):
        points = rough.surrogate_step(points)
    points = rough.canonical(geometry.feasible(points) if problem.refuses("em") else points)
    values = problem.value(points)
    if not np.isfinite(values).any():
        return first[:1]
    points = points[np.argsort(values)[: np.isfinite(values).sum()]]

    spikes = points[:, 2::3] == finest
    few = spikes & (points[:, ::3] * problem.size < faults.FEWEST_TIES - 0.5)
    sound = ~(few | faults.chance(problem, points)).any(axis=1)
    points, spiked = (
        (points[sound], spikes[sound].any(axis=1)) if sound.any() else (points, spikes.any(axis=1))
    )
    return points[:1] if spiked[0] else _different(points[~spiked])[:KEPT]


def _cuts(problem: Mixture, random: np.random.Generator) -> Array:
    """Components centred at even or random quantiles, across the range, and on the commonest value."""
    values, counts, size = problem.values, problem.counts, problem.components
    draws = min(4 * size, 20)
    shares = np.vstack([(np.arange(size) + 0.5) / size, random.random((draws - 1, size))])
    by_mass = values[np.searchsorted(np.cumsum(counts), shares * problem.mass).clip(0, len(values) - 1)]
    by_width = values[0] + np.ptp(values) * shares[: draws // 2]
    means = np.vstack([by_mass, by_width, _far_apart(problem, draws // 2, random)])
    nearest = np.abs(values - means[:, :, None]).argmin(axis=1)
    members = (nearest[:, None] == np.arange(size)[:, None]) * counts + 1e-9 * counts
    masses = members.sum(axis=2)
    means = members @ values / masses
    sds = np.sqrt((members * (values - means[:, :, None]) ** 2).sum(axis=2) / masses)
    points = np.stack([masses / problem.mass + 0.05 / size, means, sds + 0.5 * problem.resolution], axis=2)
    if size > 1:  # Cuts cannot make a narrow component inside a wide one.
        nested = np.repeat(points[:1], 2 * min(size, 4) + 1, axis=0)
        nested[:, 0, 1] = [*by_mass[1 : len(nested), 0], values[counts.argmax()]]
        nested[:, 0, 2] *= 0.2
        nested[-1, 0, 2] = SPIKE * problem.resolution
        nested[:, 1, 2] = problem.spread
        points = np.concatenate([points, nested])
    order = np.argsort(points[:, :, 1], axis=1)[:, :, None]
    return np.take_along_axis(points, order, 1).reshape(len(points), -1)


def _far_apart(problem: Mixture, count: int, random: np.random.Generator) -> Array:
    """Centres drawn the more readily the further they are from the rest (Arthur and Vassilvitskii, 2007)."""
    centres, distances = [], np.full((count, problem.work), np.ptp(problem.values))
    for _ in range(problem.components):
        odds = problem.counts * distances**2 / random.exponential(size=distances.shape)
        centres.append(problem.values[odds.argmax(axis=1)])
        distances = np.minimum(distances, np.abs(problem.values - centres[-1][:, None]))
    return np.stack(centres, axis=1)


def _different(points: Array) -> Array:
    """Without those that lie close to an earlier one."""
    gaps = np.abs(points[:, None] - points).reshape(len(points), len(points), -1, 3)[..., 1:]
    close = (gaps < 0.25 * points[:, 2::3, None]).all(axis=(2, 3))
    different: Array = points[~np.tril(close, -1).any(axis=1)]
    return different


def approaches(problem: Mixture, best: Array) -> Array:
    """Blurred likenesses of the best fit, in round numbers: wider, more even and drawn together."""
    weight, mean, sd = best.reshape(-1, 3).T
    width = np.where(sd < SPIKE * problem.resolution, np.maximum(sd, 2 * problem.resolution), sd)
    inward = np.where(mean > weight @ mean, -1, 1)
    blur = np.array([[1.0], [0.6], [0.3], [0.1]])
    points = np.stack(
        [
            weight + blur * (1 / len(weight) - weight),
            mean + 0.5 * blur * inward * width,
            width * (1 + 0.2 * blur),
        ],
        axis=2,
    )
    steps = 10.0 ** (1 - np.floor(np.log10(width)))[:, None]
    points[:, :, 1:] = np.round(points[:, :, 1:] * steps) / steps
    return points.reshape(len(blur), -1)
