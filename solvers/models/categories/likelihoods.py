"""The chance of each level of a category, with or without an order. The response is each row's level."""

import numpy as np

from ...numerics.arrays import Array
from ...numerics.derivatives import Curvature
from ..families.links import Link
from ..linear.several import Bends, VectorLikelihood
from ..parts.regression import Rows, Terms


class Unordered(VectorLikelihood):
    """Each level but the first has an output: its log odds against the first."""

    convex = canonical = True

    def __init__(self, response: Array, weights: Array | None, levels: int) -> None:
        super().__init__(response, weights)
        self.levels = np.arange(levels)[:, None]

    def terms(self, eta: Array, rows: Rows, curvature: Curvature) -> Terms:
        own, odds = (self.levels == self.response[rows])[:, None], np.concatenate([0 * eta[:1], eta])
        # Against the row's own level, so that a chance near 1 keeps the digits of what it lacks.
        odds -= odds.sum(axis=0, where=own)
        top = odds.max(axis=0)
        chances = np.exp(odds - top)
        others = chances.sum(axis=0, where=~own)
        whole = others + np.exp(-top)
        chances, own = chances[1:] / whole, own[1:]
        slopes = np.where(own, -others / whole, chances)

        def bends() -> Bends:
            for j, chance in enumerate(chances):
                yield j, j, chance * np.where(own[j], -slopes[j], 1 - chance)
                if j + 1 < len(chances):
                    yield j, j + 1, -chance * chances[j + 1 :]

        return top + np.log1p(others + np.expm1(-top)), slopes, bends()

    def recession(self) -> Array:
        """A row's own level may gain on the first, and any other may lose to its own."""
        return np.where(self.levels[1:] == self.response, 1.0, -1.0)


class Ordered(VectorLikelihood):
    """The outputs are x'b less the threshold below a row's level, and less the one above (McCullagh, 1980).

    The level's chance is F(eta[0]) - F(eta[1]). The first level has no threshold below, nor the last above.
    """

    convex = True

    def __init__(self, response: Array, weights: Array | None, levels: int, link: Link) -> None:
        super().__init__(response, weights)
        self.last, self.link = levels - 1, link

    def terms(self, eta: Array, rows: Rows, curvature: Curvature) -> Terms:
        first, last = self.response[rows] == 0, self.response[rows] == self.last
        # F is symmetric, so the difference is taken in the lower tail, where the logarithms keep their
        # digits.
        flipped = first | (~last & (eta[0] + eta[1] > 0))
        (a, b), (da, db), (dda, ddb) = self.link.log_mean(np.where(flipped, -eta[::-1], eta))
        gap = np.where(first | last, np.inf, a - b)
        odds = 1 / np.expm1(gap)  # Of the part that is taken away, against what is left.
        slopes = np.stack([-(1 + odds) * da, odds * db])

        def bends() -> Bends:
            shared = odds * (1 + odds)
            high, low = shared * da * da - (1 + odds) * dda, shared * db * db + odds * ddb
            yield 0, 0, np.where(flipped, low, high)
            yield 0, 1, -shared * da * db
            yield 1, 1, np.where(flipped, high, low)

        loss = np.where(gap >= 0, np.log1p(odds) - a, np.nan)
        return loss, np.where(flipped, -slopes[::-1], slopes), bends()

    def recession(self) -> Array:
        return np.where([self.response > 0, self.response < self.last], [[1.0], [-1.0]], np.nan)
