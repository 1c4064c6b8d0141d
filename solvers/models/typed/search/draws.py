"""Random starts for a typed formula, on the scales of its data.

A parameter may be a place in a column, a width or a rate along it, or a pure number. Each is drawn from a
mixture of those kinds, and the odds then shift to the kinds that did best (the cross-entropy method).
"""

from collections.abc import Callable

import numpy as np

from ....geometry import Geometry
from ....numerics.arrays import Array, Index, Mask
from ..formula import Typed

POOL = 1_024  # Values of each kind.
POSITIVE = 0.75  # The share of them that are.
ELITE = 0.03  # The share of draws from which the odds are learnt.
FORGETTING = 0.25  # The share of the odds that stays as it was at first.


class Draws:
    def __init__(
        self, formula: Typed, geometry: Geometry, random: np.random.Generator, response: Array | None = None
    ) -> None:
        """With no data, the numbers typed in the formula hint at where things happen."""
        columns = list(formula.data.values())
        if not columns:
            numbers = [node.value for node in formula.expression.tree.walk() if node.kind == "number"]
            columns = [np.array([-1.0, 1.0, *numbers])]
        weights = [4] * len(columns) + [1] * (response is not None)
        columns += [] if response is None else [response]
        self.geometry, self.random = geometry, random
        sign, share = np.where(random.random(POOL) < POSITIVE, 1.0, -1.0), random.random(POOL)
        kinds = [
            (3.0, sign * _decades(-1, 1, share)),
            (1.0, sign * _decades(-6, 6, share)),
            # Not exactly whole, at which a negative number could be raised to a power by luck.
            (1.0, random.choice([0.0, 0.5, 1.0, 2.0, -1.0], POOL) * (1 + share / 100)),
        ]
        for column, weight in zip(columns, weights, strict=True):
            kinds += [
                (odds * weight / sum(weights), pool) for odds, pool in _along(column, sign, share, random)
            ]
        self.pools, odds = np.array([pool for _, pool in kinds]), np.array([odds for odds, _ in kinds])
        self.prior = np.tile(odds / odds.sum(), (geometry.size, 1))
        for index, name in formula.places.items():
            first = 3 + (len(kinds) - 3) // len(columns) * list(formula.data).index(name)
            self.prior[index] *= FORGETTING
            self.prior[index, first : first + 3] += (1 - FORGETTING) / 3
        self.odds = self.prior.copy()

    def best(self, score: Callable[[Array], Array], base: Array, free: Mask, count: int) -> Array:
        """Copies of a point with the free parameters drawn, lowest score first."""
        first, kinds = self._drawn(base, free, count // 2 + 1)
        scores = np.nan_to_num(score(first), nan=np.inf)
        elite = np.argsort(scores)[: 1 + int(ELITE * count / 2)]
        for index, drawn in zip(np.flatnonzero(free), kinds[elite].T, strict=True):
            learnt = np.bincount(drawn, minlength=len(self.pools)) / len(elite)
            self.odds[index] = (
                FORGETTING * self.prior[index] + (1 - FORGETTING) * (learnt + self.odds[index]) / 2
            )
            self.odds[index] /= self.odds[index].sum()
        second = np.vstack(
            [self._drawn(base, free, count // 4)[0], self.changed(first[elite], free, count // 4)]
        )
        return ranked(np.vstack([first, second]), np.append(scores, score(second)))

    def changed(self, points: Array, free: Mask, count: int) -> Array:
        """Copies of the points, each with one to three free parameters drawn anew."""
        copies, fresh = self.random.choice(points, count), self._drawn(points[0], free, count)[0]
        order = np.where(free, self.random.random(fresh.shape), np.inf).argsort(axis=1).argsort(axis=1)
        return np.where(free & (order < self.random.integers(1, 4, (count, 1))), fresh, copies)

    def _drawn(self, base: Array, free: Mask, count: int) -> tuple[Array, Index]:
        random, lower, upper = self.random, self.geometry.lower[free], self.geometry.upper[free]
        chances = random.random((count, len(lower), 1))
        kinds = (chances > self.odds[free].cumsum(axis=1)[:, :-1]).sum(axis=2)
        values = self.pools[kinds, random.integers(POOL, size=kinds.shape)]
        # A draw beyond a bound is measured from that bound, or falls anywhere between two.
        inside = np.where(
            values < lower, lower + abs(values), np.where(values > upper, upper - abs(values), values)
        )
        anywhere = lower + (upper - lower) * random.random(values.shape)
        points = np.tile(base, (count, 1))
        points[:, free] = np.where((inside != values) & np.isfinite(anywhere), anywhere, inside)
        return points, kinds


def ranked(points: Array, scores: Array) -> Array:
    """One point for each score, lowest first."""
    first: Index = np.unique(np.where(np.isfinite(scores), scores, np.inf), return_index=True)[1]
    return points[first]


def _along(
    column: Array, sign: Array, share: Array, random: np.random.Generator
) -> list[tuple[float, Array]]:
    """The odds of each kind of value that goes with a column, and a pool of them. Three places lead."""
    low, high = column.min(), column.max()
    span, size = high - low or abs(high) or 1.0, max(-low, high) or 1.0
    nyquist = np.pi * max(len(np.unique(column[:: 1 + len(column) // POOL])), 4)  # In radians over the span.
    return [
        (1.5, low + (high - low) * share),  # A place: anywhere,
        (
            1.0,
            random.choice(column, POOL) * random.lognormal(0, 0.3 * min(1, span / size / 3), POOL),
        ),  # near a row,
        (0.7, np.where(sign > 0, low, high) - sign * span * _decades(-3, 1, share)),  # or past an end.
        (3.0, sign * span * _decades(-2.3, 1.3, share)),  # A width.
        (3.0, sign / span * _decades(-1, np.log10(nyquist), share)),  # A rate.
        (0.7, size * _decades(-12, 12, share)),  # A scale that powers of the column have carried far off.
        (1.0, nyquist * share / span),  # A frequency,
        (0.5, 2 * np.pi * span / (1 + nyquist * share)),  # or its period.
        (0.7, sign * _decades(-1, 2, share) / size ** random.integers(2, 4, POOL)),  # The factor of a power.
    ]


def _decades(low: float, high: float, share: Array) -> Array:
    return 10 ** (low + (high - low) * share)
