"""A regression for counts, and where to start it."""

from collections.abc import Iterator
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from ...numerics.arrays import EPS, Array, Mask
from ...problem import LARGE
from ..linear.predictor import Linear
from ..parts.model import Request
from ..vector import Output, Part, VectorGlm, VectorStarts, refitted
from .likelihoods import Counts, ZeroInflated

ENDLESS = 1e30  # As theta, it gives the Poisson distribution to the last digit.
NOTICED = 1e4  # A gain of this many roundings is real.
SCATTERED = 8  # Random guesses at the extra zeros.
BRIEFLY = 4  # Newton steps, for a guess.
STEEP = 4.0  # The rise in log odds between neighbouring rows, at a cliff.


class Limit(NamedTuple):
    """The Poisson regression that a negative binomial one tends to as theta grows."""

    mean: Array
    better: Array | None  # A guess at a finite theta that does better; None if there is none.
    point: Array


class CountModel(VectorGlm):
    """The parameters are the counts' coefficients, then any for extra zeros, then any theta."""

    def __init__(self, request: Request, parts: list[Part], counts: Counts) -> None:
        names = [part.prefix + name for part in parts for name in part.glm.names]
        theta = Output(Linear(np.ones((len(counts.response), 1))), np.array([len(names)]))
        outputs = parts[0].outputs + [theta] * counts.dispersed + parts[-1].outputs * (len(parts) > 1)
        self.dispersed, self.inflated = counts.dispersed, len(parts) > 1
        likelihood = ZeroInflated(counts) if self.inflated else counts
        super().__init__(request, names + ["theta"] * counts.dispersed, parts, outputs, likelihood)
        if self.inflated:
            self.method = "trust-region"

    @cached_property
    def limit(self) -> Limit:
        """For a model without extra zeros.

        At the Poisson fit, the log-likelihood's slope in 1/theta is half the sum of (y - mean)^2 - y. If that
        is positive, a finite theta is better. If not, a second peak may still lie further in; but with theta
        held the problem is convex, so its profile can be computed outright.
        """
        starts, held = VectorStarts(self, self.fixed), self.geometry.holding(self.positive)
        start = np.where(self.positive, ENDLESS, starts.completed(starts.level()[None]))
        (point,), (value,) = refitted(self, start, held)
        y, weigh, mean = self.likelihood.response, self.likelihood.weigh, np.exp(self.eta(point[None])[0, 0])
        if (excess := weigh((y - mean) ** 2 - y).sum()) > np.sqrt(EPS) * weigh(y).sum():
            return Limit(mean, np.append(point[:-1], weigh(mean**2).sum() / excess), point)
        ladder = 10 ** np.arange(-2, np.log10(1 + y.max()) + 2, 1 / 3 if self.cost < LARGE else 1)
        points, values = refitted(self, np.where(self.positive, ladder[:, None], point), held)
        best = int(np.nan_to_num(values, nan=np.inf).argmin())
        gains = values[best] < value - NOTICED * self.error(point[None], value)
        return Limit(mean, points[best] if gains else None, point)


class CountStarts(VectorStarts[CountModel]):
    def guess(self, random: np.random.Generator) -> Array:
        model, level = self.objective, self.level()
        if model.inflated:
            return self.completed(self._inflated(level, random))
        better = model.limit.better
        best = np.append(model.limit.point[:-1], 10.0) if better is None else better
        return self.completed(np.array([best, level][: 1 if model.cost >= LARGE else None]))

    def _inflated(self, level: Array, random: np.random.Generator) -> Array:
        """The optima differ in which zeros they take for extra ones, so the guesses do too."""
        (counts, zero), fitted = self.objective.parts, level.copy()
        for part in (counts, zero):
            fitted[part.places[0]] = refitted(part.glm, level[part.places], part.glm.geometry, BRIEFLY)[0][0]
        if self.objective.cost >= LARGE:
            return np.array([fitted, level])
        # If every zero is extra, only the other rows tell of the counts.
        above, apart = counts.glm.likelihood.response > 0, fitted.copy()
        if above.any():
            rest = counts.glm.keep(np.flatnonzero(above))
            apart[counts.places[0]] = refitted(rest, level[counts.places], rest.geometry, BRIEFLY)[0][0]
        at, columns = zero.places[0], zero.glm.design_rows(slice(None))
        slopes = random.normal(size=(SCATTERED // 2, len(at))) * 2 / columns.std(axis=0)
        slopes = np.nan_to_num(np.vstack([slopes, -slopes]), posinf=0, neginf=0)
        if zero.glm.design.has_intercept:
            slopes[:, 0] = -slopes[:, 1:] @ columns.mean(axis=0)[1:] - random.uniform(1, 4, SCATTERED)
        others = [*(level[at] + slopes), *(_cliffs(columns, above) if zero.glm.design.has_intercept else ())]
        guesses = np.array([fitted, level, apart, *[fitted] * len(others)])
        guesses[3:, at] = others
        return guesses


def _cliffs(columns: Array, above: Mask) -> Iterator[Array]:
    """Coefficients by which the zeros at one end of a column are extra ones, and no others are."""
    for index, sign in product(range(1, min(columns.shape[1], SCATTERED)), (1, -1)):
        x = sign * columns[:, index]
        if above.any() and (beyond := x[x > (last := x[above].max())]).size:
            cliff, slope = np.zeros(columns.shape[1]), STEEP / (beyond.min() - last)
            cliff[[0, index]] = -slope * last - STEEP / 2, sign * slope
            yield cliff
