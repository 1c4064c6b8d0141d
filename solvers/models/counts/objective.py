"""A regression for counts, and where to start it."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...numerics.arrays import EPS, Array
from ...problem import LARGE
from ..linear.predictor import Linear
from ..parts.model import Request
from ..vector import Output, Part, VectorGlm, VectorStarts, refitted
from .likelihoods import Counts, ZeroInflated

ENDLESS = 1e30  # As theta, it gives the Poisson distribution to the last digit.
NOTICED = 1e4  # A gain of this many roundings is real.
SCATTERED = 8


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
            return self.completed(self._inflated(level, random)[: 2 if model.cost >= LARGE else None])
        better = model.limit.better
        best = np.append(model.limit.point[:-1], 10.0) if better is None else better
        return self.completed(np.array([best, level][: 1 if model.cost >= LARGE else None]))

    def _inflated(self, level: Array, random: np.random.Generator) -> Array:
        """Each part's plain regression, as if every zero were extra; then fewer of them, in other rows."""
        fitted, zero = level.copy(), self.objective.parts[1]
        for part in self.objective.parts:
            at, glm = part.places[0], part.glm
            fitted[at] = refitted(glm, level[None, at], glm.geometry, 4)[0][0]
        at, glm = zero.places[0], zero.glm
        guesses = np.array([fitted, level, *[fitted] * SCATTERED])
        spread = glm.design_rows(slice(None, None, 1 + glm.cost // 2_000))
        slopes = random.normal(size=(SCATTERED // 2, len(at))) * 2 / spread.std(axis=0)
        slopes = np.nan_to_num(np.vstack([slopes, -slopes]), posinf=0, neginf=0)
        if glm.design.has_intercept:
            slopes[:, 0] = -slopes[:, 1:] @ spread.mean(axis=0)[1:] - random.uniform(1, 4, SCATTERED)
        guesses[2:, at] = level[at] + slopes
        return guesses
