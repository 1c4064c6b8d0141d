"""Random starts for a typed formula, drawn from the data's own scales."""

from collections.abc import Sequence

import numpy as np

from ..arrays import Array, Mask
from ..problem import Problem

POSITIVE = 0.7


def draw(columns: Sequence[Array], shape: tuple[int, ...], random: np.random.Generator) -> Array:
    """A parameter may be a place in a column, a width or a rate along it, or a pure number."""

    def decades(low: float, high: float) -> Array:
        return 10 ** random.uniform(low, high, shape)

    sign = np.where(random.random(shape) < POSITIVE, 1.0, -1.0)
    kinds = [sign * decades(-1, 1), sign * decades(-6, 6), random.choice([0.0, 0.5, 1.0, 2.0, -1.0], shape)]
    shares = [3.0, 1.0, 1.0]
    for column in columns:
        low, high = column.min(), column.max()
        span = high - low or abs(high) or 1.0
        cycles = np.log10(np.pi * max(len(np.unique(column)), 4))
        kinds += [
            random.uniform(low, high, shape),
            random.choice(column, shape) + span * random.normal(0, 0.01, shape),
            np.where(sign > 0, low - span * decades(-3, 1), high + span * decades(-3, 1)),
            sign * span * decades(-2, 1.3),
            sign / span * decades(-1, cycles),
            random.uniform(0, 10**cycles, shape) / span,
            sign * decades(-1, 1) / (max(-low, high) or 1.0) ** random.choice([2, 3], shape),
        ]
        shares += [share / len(columns) for share in (1.5, 1, 0.7, 3, 3, 1, 0.7)]
    choice = random.choice(len(kinds), shape, p=np.array(shares) / sum(shares))
    return np.asarray(np.take_along_axis(np.array(kinds), choice[None], axis=0)[0])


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
