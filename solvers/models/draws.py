"""Random starts for a typed formula, drawn from the data's own scales."""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np

from ..numerics.arrays import Array, Mask
from ..problem import Problem

Kind = Callable[[Array, Array], Array]  # From random signs, and shares between 0 and 1, to values.

POSITIVE = 0.7
PLAIN = np.array([0.0, 0.5, 1.0, 2.0, -1.0])


def draw(
    columns: Sequence[Array],
    shape: tuple[int, ...],
    random: np.random.Generator,
    weights: Sequence[float] = (),
) -> Array:
    """A parameter may be a place in a column, a width or a rate along it, or a pure number."""
    kinds: list[tuple[float, Kind]] = [
        (3, lambda sign, share: sign * _decades(-1, 1, share)),
        (1, lambda sign, share: sign * _decades(-6, 6, share)),
        (1, lambda sign, share: _pick(PLAIN, share)),
    ]
    weights = weights or [1.0] * len(columns)
    for column, weight in zip(columns, weights, strict=True):
        kinds += [(odds * weight / sum(weights), kind) for odds, kind in _kinds_along(column, random)]
    odds, count = np.array([odds for odds, _ in kinds]), math.prod(shape)
    signs, shares = np.where(random.random(count) < POSITIVE, 1.0, -1.0), random.random(count)
    ends = np.cumsum([0, *random.multinomial(count, odds / odds.sum())])
    values = [kind(signs[a:b], shares[a:b]) for (_, kind), (a, b) in zip(kinds, pairwise(ends), strict=True)]
    return random.permutation(np.concatenate(values)).reshape(shape)


def _kinds_along(column: Array, random: np.random.Generator) -> list[tuple[float, Kind]]:
    low, high = column.min(), column.max()
    span, size = high - low or abs(high) or 1.0, max(-low, high) or 1.0
    cycles = np.log10(np.pi * max(len(np.unique(column)), 4))
    return [
        (1.5, lambda sign, share: low + (high - low) * share),
        (1, lambda sign, share: _pick(column, share) + span * random.normal(0, 0.01, len(share))),
        (0.7, lambda sign, share: np.where(sign > 0, low, high) - sign * span * _decades(-3, 1, share)),
        (3, lambda sign, share: sign * span * _decades(-2, 1.3, share)),
        (3, lambda sign, share: sign / span * _decades(-1, cycles, share)),
        (1, lambda sign, share: 10**cycles * share / span),
        (0.7, lambda sign, share: sign * _decades(-1, 1, share) / size ** random.integers(2, 4, len(share))),
    ]


def _decades(low: float, high: float, share: Array) -> Array:
    return 10 ** (low + (high - low) * share)


def _pick(values: Array, share: Array) -> Array:
    return values[(share * len(values)).astype(np.intp)]


def redraw(best: Array, free: Mask, fresh: Array, random: np.random.Generator) -> Array:
    """Copies of the best points, each with one to three free parameters replaced from `fresh`."""
    points = best[random.integers(len(best), size=len(fresh))]
    order = np.where(free, random.random(fresh.shape), np.inf).argsort(axis=1).argsort(axis=1)
    return np.where(free & (order < random.integers(1, 4, (len(fresh), 1))), fresh, points)


def ranked(problem: Problem, points: Array, known: Array, random: np.random.Generator) -> Array:
    """The points with `known` filled in and moved inside the bounds, lowest value first."""
    lower, upper = problem.geometry.lower, problem.geometry.upper
    inside = np.where(
        points < lower, lower + np.abs(points), np.where(points > upper, upper - np.abs(points), points)
    )
    anywhere = lower + (upper - lower) * random.random(points.shape)
    inside = np.where((inside != points) & np.isfinite(anywhere), anywhere, inside)
    points = np.where(np.isnan(known), inside, known)
    values = problem.value(points)
    values, first = np.unique(np.where(np.isfinite(values), values, np.inf), return_index=True)
    return points[first]
