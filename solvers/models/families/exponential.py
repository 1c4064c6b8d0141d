"""The exponential families of generalized linear models (McCullagh and Nelder, 1989)."""

import math
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
lazy from scipy.special import digamma, gammaln

from ...numerics.arrays import EPS, Array, every
from ...numerics.derivatives import Curvature
from ...problem import Sampling
from ..parts.regression import Likelihood, Rows, Terms
from .links import LINKS, Link

ANY, POSITIVE = (-np.inf, np.inf), (0.0, np.inf)  # Domains of eta.
FEW = 5_000  # Values, up to which a loop in Python is quicker than loading scipy.


class Family(Likelihood):
    """The loss is half the deviance, up to `saturated`."""

    name: ClassVar[str]
    links: ClassVar[dict[str, tuple[float, float]]]  # Each with its domain of eta; the canonical one first.
    convex_links: ClassVar[tuple[str, ...]]
    free_dispersion = False
    saturated = 0.0  # The weighted sum of losses for a perfect fit.
    floor = 0.0  # The deviance that rounding leaves of one. It keeps an estimated dispersion positive.

    def __init__(self, link: Link, response: Array, weights: Array | None) -> None:
        super().__init__(response, weights)
        self.link, (self.low, self.high) = link, self.links[link.name]
        self.canonical = link.name == next(iter(self.links))
        self.convex = link.name in self.convex_links

    def mean(self, eta: Array) -> Array:
        return self.link.mean(eta)[0]

    def variance(self, mean: Array) -> Any:
        return 1.0

    def typical_mean(self) -> float:
        return float(np.average(self.response, weights=self.weights))

    def typical_eta(self) -> float:
        eta = self.link.of(np.float64(self.typical_mean()))
        return float(eta) if np.isfinite(eta) and not self.outside(eta) else 1.0

    def weighted_sum(self, values: Any) -> float:
        return float(np.sum(self.weigh(values)))

    @property
    def cancelled(self) -> float:
        return self.count if self.free_dispersion else abs(self.constant)

    def sampling(self, value: float, parameters: int, eta: Callable[[], Array]) -> Sampling:
        """As in R's glm: from the expected information, and any dispersion from Pearson's statistic."""
        degrees, fitted = self.count - parameters, eta() if self.free_dispersion else None
        total = value - self.constant if fitted is None else self.weighted_sum(self.loss(fitted, slice(None)))
        statistics = {
            "deviance": max(2 * (total - self.saturated), 0.0),
            "degrees of freedom": float(degrees),
            "log-likelihood": -value,
            "AIC": 2 * (parameters + self.free_dispersion + value),
        }
        if fitted is None:
            return Sampling("expected", statistics=statistics)
        mean = self.mean(fitted)
        pearson = self.weighted_sum((self.response - mean) ** 2 / self.variance(mean))
        statistics["dispersion"] = pearson / degrees if degrees > 0 else np.nan
        dispersion = statistics["dispersion"] * float(self.objective(np.array([total]))[1][0])
        return Sampling("expected", dispersion, degrees=degrees, statistics=statistics)


class Gaussian(Family):
    name = "gaussian"
    links: ClassVar = {"identity": ANY, "log": ANY, "inverse": ANY, "sqrt": POSITIVE}
    convex_links = ("identity",)
    free_dispersion = True

    def __init__(self, link: Link, response: Array, weights: Array | None) -> None:
        super().__init__(link, response, weights)
        self.log_weights = 0.0 if weights is None else float(np.log(weights[weights > 0]).sum())
        self.floor = EPS**2 * self.weighted_sum(response**2) + 1e-300

    def terms(self, eta: Array, rows: Rows, curvature: Curvature) -> Terms:
        mean, slope, bend = self.link.mean(eta)
        excess = mean - self.response[rows]
        if self.canonical:
            return 0.5 * excess**2, excess, 1.0
        return 0.5 * excess**2, excess * slope, slope**2 + (excess * bend if curvature == "exact" else 0)

    def objective(self, total: Array) -> tuple[Array, Any]:
        """The variance takes its best value for these residuals, as in R."""
        variance = (2 * total + self.floor) / self.count
        return (self.count * (np.log(2 * np.pi * variance) + 1) - self.log_weights) / 2, 1 / variance


class Squares(Gaussian):
    """Least squares, whose objective is the residual sum of squares."""

    measure, sign, bounded_below = "RSS", 1.0, True

    def loss(self, eta: Array, rows: Rows) -> Array:
        return 0.5 * (self.mean(eta) - self.response[rows]) ** 2

    def objective(self, total: Array) -> tuple[Array, Any]:
        return 2 * total, 2.0

    @property
    def cancelled(self) -> float:
        return 0.0

    def sampling(self, value: float, parameters: int, eta: Callable[[], Array]) -> Sampling:
        """As in R's lm and nls."""
        count, degrees = self.count, self.count - parameters
        variance = value / degrees if degrees > 0 else math.nan
        log_likelihood = float(self.log_weights - count * (np.log(2 * np.pi * value / count) + 1)) / 2
        statistics = {
            "residual standard error": math.sqrt(variance),
            "degrees of freedom": float(degrees),
            "deviance": value,
            "log-likelihood": log_likelihood,
            "AIC": 2 * (parameters + 1 - log_likelihood),
        }
        return Sampling("expected", 2 * variance, degrees=degrees, statistics=statistics, variance=variance)


def least_squares(response: Array, weights: Array | None) -> Squares:
    return Squares(LINKS["identity"], response, weights)


class Gamma(Family):
    name = "gamma"
    links: ClassVar = {"inverse": POSITIVE, "log": ANY, "identity": POSITIVE, "sqrt": POSITIVE}
    convex_links = ("inverse", "log")
    free_dispersion = True

    def __init__(self, link: Link, response: Array, weights: Array | None) -> None:
        super().__init__(link, response, weights)
        self.constant = self.weighted_sum(np.log(response))
        self.mass = self.weighted_sum(np.ones_like(response))
        self.floor = EPS**2 * self.mass

    def terms(self, eta: Array, rows: Rows, curvature: Curvature) -> Terms:
        log_mean, slope, bend = self.link.log_mean(eta)
        log_ratio = np.log(self.response[rows]) - log_mean
        excess = np.expm1(log_ratio)
        weight = (1 + excess) * slope**2 - excess * bend if curvature == "exact" else slope**2
        return excess - log_ratio, -excess * slope, weight

    def variance(self, mean: Array) -> Any:
        return mean**2

    def objective(self, total: Array) -> tuple[Array, Any]:
        """The shape is the sum of the weights over the deviance, as in R."""
        shape = self.mass / (2 * total + self.floor)
        large = shape > 1e3  # There Stirling's series keeps the digits that the differences lose.
        series = np.log(2 * np.pi / shape) / 2 + 1 / (12 * shape)
        spread = np.where(large, series, gammaln(shape) + shape * (1 - np.log(shape)))
        slope = np.where(large, shape + 1 / 6, 2 * shape**2 * (np.log(shape) - digamma(shape)))
        return self.mass * (spread + 0.5) + self.constant, slope


class Poisson(Family):
    name = "poisson"
    links: ClassVar = {"log": ANY, "identity": POSITIVE, "sqrt": POSITIVE, "inverse": POSITIVE}
    convex_links = ("log", "identity", "sqrt")

    def __init__(self, link: Link, response: Array, weights: Array | None) -> None:
        super().__init__(link, response, weights)
        values, repeats = _tallied(response, weights)
        self.constant = float(np.sum(repeats * log_factorial(values)))
        self.saturated = float(np.sum(repeats * values * (1 - np.log(values + (values == 0)))))

    def terms(self, eta: Array, rows: Rows, curvature: Curvature) -> Terms:
        counts = self.response[rows]
        mean, slope, bend = self.link.mean(eta)
        if self.canonical:
            loss = counts * eta
            return np.subtract(mean, loss, out=loss), mean - counts, mean
        log, log_slope, log_bend = self.link.log_mean(eta)
        weight = bend - _times(counts, log_bend) if curvature == "exact" else slope * log_slope
        return mean - _times(counts, log), slope - _times(counts, log_slope), _capped(weight, curvature)

    def variance(self, mean: Array) -> Any:
        return mean

    def typical_mean(self) -> float:
        return super().typical_mean() or 0.1

    def reachable_edges(self) -> list[tuple[Any, float, float]]:
        return [(self.response == 0, 0.0, -1.0)] if self.link.name in ("identity", "sqrt") else []

    def recession(self) -> Array | None:
        return -(self.response == 0).astype(float) if self.link.vanishes else None


class Binomial(Family):
    """The response is the share of successes, and the weights include the number of trials."""

    name = "binomial"
    links: ClassVar = {"logit": ANY, "probit": ANY, "cloglog": ANY, "log": (-np.inf, 0), "identity": (0, 1)}
    convex_links = tuple(links)

    def loss(self, eta: Array, rows: Rows) -> Array:
        return self._logit(eta, rows)[0] if self.canonical else super().loss(eta, rows)

    def _logit(self, eta: Array, rows: Rows) -> tuple[Array, Array, Array, Array]:
        """The loss; the rarer outcome's odds, which keep their digits in both tails; 1 + odds; the miss."""
        odds, miss = np.exp(-np.abs(eta)), ~np.signbit(eta) - self.response[rows]
        whole = 1 + odds
        loss = np.log(whole)
        loss -= (whole - 1) - odds  # What the sum rounded off. This is log1p, in two thirds of its time.
        loss += miss * eta
        return loss, odds, whole, miss

    def terms(self, eta: Array, rows: Rows, curvature: Curvature) -> Terms:
        if self.canonical:
            loss, odds, whole, miss = self._logit(eta, rows)
            unlikely = np.divide(odds, whole, out=odds)
            miss -= np.copysign(unlikely, eta)
            return loss, miss, None if curvature == "none" else unlikely / whole
        share = self.response[rows]
        if self.link.name == "probit" and curvature != "expected" and every((share == 0) | (share == 1)):
            side = 2 * share - 1  # By symmetry, each row then needs only one of the two costly tails.
            log, log_slope, log_bend = self.link.log_mean(side * eta)
            return -log, -side * log_slope, -log_bend
        success, failure = self.link.log_mean(eta), self.link.log_complement(eta)
        loss, slope, bend = (-_times(share, success[k]) - _times(1 - share, failure[k]) for k in range(3))
        return loss, slope, bend if curvature == "exact" else _capped(-success[1] * failure[1], curvature)

    def variance(self, mean: Array) -> Any:
        return mean * (1 - mean)

    def typical_mean(self) -> float:
        mean = super().typical_mean()
        return mean if 0 < mean < 1 else 0.5

    def reachable_edges(self) -> list[tuple[Any, float, float]]:
        edges = [(self.response == 0, self.low, -1.0), (self.response == 1, self.high, 1.0)]
        return [edge for edge in edges if math.isfinite(edge[1])]

    def recession(self) -> Array | None:
        if not self.link.vanishes:
            return None
        return np.asarray(float(self.link.saturates) * (self.response == 1) - (self.response == 0))


FAMILIES: dict[str, type[Family]] = {family.name: family for family in (Gaussian, Binomial, Poisson, Gamma)}


def default_link(family: type[Family]) -> Link:
    return LINKS[next(iter(family.links))]


def log_factorial(values: Array) -> Array:
    few = len(values) <= FEW
    return np.array([math.lgamma(value + 1) for value in values.tolist()]) if few else gammaln(values + 1)


def _tallied(values: Array, weights: Array | None) -> tuple[Array, Any]:
    """Small counts as 0, 1, 2, ... and the weight of each; any other values as they are."""
    if values.max() < FEW and ((counts := values.astype(np.intp)) == values).all():
        repeats = np.bincount(counts, weights)
        return np.arange(len(repeats), dtype=float), repeats
    return values, 1.0 if weights is None else weights


def _times(amount: Array, values: Any) -> Array:
    """None of something undefined is nothing."""
    return np.where(amount == 0, 0.0, amount * values)


def _capped(weight: Any, curvature: Curvature) -> Any:
    """On the edge of the domain a row's expected information is infinite."""
    return np.minimum(np.abs(weight), 1e100) if curvature == "expected" else weight
