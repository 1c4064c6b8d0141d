"""Counts with more spread, or more zeros, than a Poisson distribution has."""

from functools import cached_property
from typing import Any, Self

import numpy as np

from ...numerics.arrays import Array, Index, Mask, edited
from ...numerics.derivatives import Curvature
from ..families.links import sigmoid
from ..linear.several import Bends, VectorLikelihood
from ..parts.regression import Rows, Terms
lazy from ...formulas.calculus.kernels import kernel

SLIGHT = 1e-3  # Below this, v - log(1 + v) needs its series.
HUGE = 600.0  # A zero is surely an extra one if its mean has a larger logarithm, which would overflow.


class Counts(VectorLikelihood):
    """Poisson counts, whose mean is exp(eta[0]). With theta as a second output they are negative binomial:

    loss = theta log((theta + mean)/(theta + y)) + y log(y (theta + mean)/(mean (theta + y))) + g(y, theta)

    where g is what Stirling's formula leaves of the gamma functions (after Loader, 2000). No term grows with
    theta, so the digits last all the way to the Poisson limit.
    """

    def __init__(self, response: Array, weights: Array | None, dispersed: bool) -> None:
        super().__init__(response, weights)
        values, codes = self._distinct
        some = np.maximum(values, values == 0)
        rest = (np.log(2 * np.pi * some) / 2 + _stirling(some, 0)) * (values > 0)
        self.dispersed, self.constant = dispersed, float(self.weigh(rest[codes]).sum())

    @cached_property
    def _distinct(self) -> tuple[Array, Index]:
        return np.unique(self.response, return_inverse=True)

    @property
    def cancelled(self) -> float:
        return float(self.constant + self.weigh(1 + np.sqrt(self.response)).sum())

    def mean(self, eta: Array) -> Array:
        return np.asarray(np.exp(eta[0]))

    def recession(self) -> Array:
        return np.array([-1.0 * (self.response == 0), *[np.nan * self.response] * self.dispersed])

    def loss(self, eta: Array, rows: Rows) -> Array:
        return self._loss(eta, rows)[0]

    def _loss(self, eta: Array, rows: Rows) -> tuple[Array, Array, Any, Any]:
        """The loss and the mean; and any theta, with log((theta + mean)/(theta + y))."""
        y, mean = self.response[rows], np.exp(eta[0])
        gap, sign, least = np.abs(mean - y), np.sign(mean - y), np.minimum(mean, y)
        # Each logarithm of a ratio is taken as log1p(difference / the smaller), which is exact both ways.
        if not self.dispersed:
            return sign * (gap - y * np.log1p(gap / (least + (y == 0)))), mean, None, None
        theta = np.where(eta[1, :, :1] > 0, eta[1, :, :1], np.nan)
        ratio = sign * np.log1p(gap / (theta + least))
        cross = sign * np.log1p(theta * gap / (theta * least + y * mean + (y == 0)))
        return theta * ratio - y * cross + self._gammas(theta, rows, 0), mean, theta, ratio

    def terms(self, eta: Array, rows: Rows, curvature: Curvature) -> Terms:
        y, (loss, mean, theta, ratio) = self.response[rows], self._loss(eta, rows)
        if not self.dispersed:
            return loss, (mean - y)[None], iter([(0, 0, mean)])
        v, share = (y - mean) / (theta + mean), mean / (theta + mean)
        series = v * v * (1 / 2 - v * (1 / 3 - v * (1 / 4 - v * (1 / 5 - v / 6))))
        in_theta = np.where(np.abs(v) < SLIGHT, series, v + ratio) + self._gammas(theta, rows, 1)

        def bends() -> Bends:
            yield 0, 0, share * (theta + y) * (theta / (theta + mean))
            yield 0, 1, -v * share
            yield 1, 1, self._gammas(theta, rows, 2) - v * v / (theta + y)

        return loss, np.stack([-theta * v, in_theta]), bends()

    def _gammas(self, theta: Array, rows: Rows, order: int) -> Array:
        """g, or that derivative of it in theta. It is worked out once for each distinct count."""
        y, codes = self._distinct[0], self._distinct[1][rows]
        if not (few := len(y) < len(codes)):
            y = y[codes]
        step = y / theta / (theta + y)
        logs = (np.log1p(y / theta), -step, step * (1 / theta + 1 / (theta + y)))[order]
        values: Array = logs / 2 + _stirling(theta, order) - _stirling(theta + y, order)
        return values[:, codes] if few else values


class ZeroInflated(VectorLikelihood):
    """A row is an extra zero with the chance sigmoid(eta[-1]), and otherwise a count of the other outputs."""

    def __init__(self, counts: Counts) -> None:
        super().__init__(counts.response, counts.weights)
        self.counts, self.constant = counts, counts.constant

    @property
    def cancelled(self) -> float:
        return self.counts.cancelled

    def keep(self, positions: Index) -> Self:
        return edited(super().keep(positions), counts=self.counts.keep(positions))

    def mean(self, eta: Array) -> Array:
        return self.counts.mean(eta) * sigmoid(-eta[-1])

    def recession(self) -> Array:
        return np.vstack([self.counts.recession(), np.where(self.response == 0, 1.0, -1.0)])

    def loss(self, eta: Array, rows: Rows) -> Array:
        zero = self.response[rows] == 0
        return _mixed(self.counts.loss(_capped(eta, zero), rows), eta[-1], zero)

    def terms(self, eta: Array, rows: Rows, curvature: Curvature) -> Terms:
        zero, odds, last = self.response[rows] == 0, eta[-1], len(eta) - 1
        inner, slopes, inner_bends = self.counts.terms(_capped(eta, zero), rows, curvature)
        chance, rest = sigmoid(odds), sigmoid(-odds)
        # Given what was seen, the chances that the row is an extra zero and that it is a count.
        extra, count = zero * sigmoid(odds + inner), np.where(zero, sigmoid(-odds - inner), 1.0)
        in_odds = np.where(zero, extra * rest * np.expm1(-inner), chance)

        def bends() -> Bends:
            doubt = extra * count
            for j, k, bend in inner_bends:
                yield j, k, count * bend - doubt * slopes[j] * slopes[k]
            for j, slope in enumerate(slopes):
                yield j, last, -doubt * slope
            yield last, last, chance * rest - doubt

        return _mixed(inner, odds, zero), np.concatenate([count * slopes, in_odds[None]]), bends()


def _capped(eta: Array, zero: Mask) -> Array:
    """The outputs for the counts."""
    return np.concatenate([np.minimum(eta[:1], np.where(zero, HUGE, np.inf)), eta[1:-1]])


def _mixed(inner: Array, odds: Array, zero: Mask) -> Array:
    """The loss, from that of each row as a count and the log odds that it is an extra zero instead."""
    shared = np.log1p(np.exp(-np.abs(odds)))
    loss: Array = shared + np.maximum(odds, 0) + inner
    loss[:, zero] = -np.logaddexp(-loss[:, zero], np.minimum(odds[:, zero], 0) - shared[:, zero])
    return loss


def _stirling(x: Array, order: int) -> Array:
    """log gamma(x) less Stirling's formula, or that derivative of it."""
    return np.asarray(kernel("stirling" + "'0" * order)(x))
