"""The named distributions.

A textbook density is often a small difference of huge terms: at theta = 1e15, lgamma(y + theta) -
lgamma(theta) is all rounding. So those with gamma functions are written in Loader's saddle-point form (Fast
and accurate computation of binomial probabilities, 2000), in which every term is small where the density is
not; and log(1 + shape*z)/shape is one function, which is smooth through a shape of zero.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from ...formulas.syntax import NOWHERE, Node, call
from ...numerics.arrays import Array, Mask

Guess = tuple[Array | float, ...]  # A value of each argument. At most one differs from row to row.
LOG_ROOT_2PI = math.log(2 * math.pi) / 2
ZERO = Node("number", NOWHERE)
log, log1p, exp, expm1 = (partial(call, name) for name in ("log", "log1p", "exp", "expm1"))
stirling, excess, log1p_ratio = (partial(call, name) for name in ("stirling", "exp_excess", "log1p_ratio"))
when = partial(call, "absorbing*")  # A condition times a term, which may be undefined where it is false.
require = partial(call, "require")  # Zero, but undefined if its operand is negative.


class Range(NamedTuple):
    words: str
    low: float = -np.inf
    high: float = np.inf
    closed: bool = False  # The ends belong to it.
    whole: bool = False

    def holds(self, x: Array) -> Mask:
        inside = (self.low <= x) & (x <= self.high) if self.closed else (self.low < x) & (x < self.high)
        return np.asarray(inside & ((x == np.round(x)) | (not self.whole)))


REAL, POSITIVE = Range("a finite number"), Range("above 0", 0)
AMOUNT, COUNT = Range("0 or more", 0, closed=True), Range("a whole number, 0 or more", 0, np.inf, True, True)
SHARE, CHANCE = Range("above 0 and below 1", 0, 1), Range("from 0 to 1", 0, 1, closed=True)


class Law(NamedTuple):
    """A distribution with its arguments filled in, at a value y. The first three are logarithms."""

    density: Node
    below: Node  # P(Y <= y)
    above: Node  # P(Y > y)
    mean: Node


@dataclass(frozen=True)
class Distribution:
    name: str
    arguments: dict[str, Range]
    support: Range  # Of y, whatever the arguments are.
    law: Callable[..., Law]  # From y and the arguments.
    guesses: Callable[[Array], list[Guess]]  # From y, mostly by its moments.
    optional: str = ""  # An argument that may be left out.


def _normal(y: Node, mean: Node, sd: Node) -> Law:
    z = (y - mean) / sd
    return Law(-log(sd) - LOG_ROOT_2PI - 0.5 * (z * z), call("log_pnorm", z), call("log_pnorm", -z), mean)


def _lognormal(y: Node, meanlog: Node, sdlog: Node) -> Law:
    law = _normal(log(y), meanlog, sdlog)
    return law._replace(density=law.density - log(y), mean=exp(meanlog + sdlog * sdlog / 2))


def _student_t(y: Node, df: Node, location: Node, scale: Node) -> Law:
    z = (y - location) / scale
    u = z * z / df
    constant = (log1p_ratio(1 / df) - 1) / 2 + stirling((df + 1) / 2) - stirling(df / 2) - LOG_ROOT_2PI
    below, above = (call("log_t_tail", log(df), t) for t in (z, -z))
    return Law(constant - log(scale) - (df + 1) / 2 * log1p(u), below, above, location)


def _logistic(y: Node, location: Node, scale: Node) -> Law:
    z = (y - location) / scale
    below, above = -call("softplus", -z), -call("softplus", z)
    return Law(below + above - log(scale), below, above, location)


def _exponential(y: Node, rate: Node) -> Law:
    return Law(log(rate) - rate * y, _complement(log(rate * y)), -rate * y, 1 / rate)


def _gamma(y: Node, shape: Node, rate: Node) -> Law:
    density = -_saddle(shape) - log(y) + log(shape) - shape * excess(log(y) + log(rate / shape))
    below, above = (call(f"log_gamma_{side}", log(shape), log(y) + log(rate)) for side in ("below", "above"))
    return Law(density, below, above, shape / rate)


def _weibull(y: Node, shape: Node, scale: Node, threshold: Node = ZERO) -> Law:
    age = y - threshold
    u, mean = shape * (log(age) - log(scale)), threshold + scale * exp(call("lgamma", 1 + 1 / shape))
    return Law(log(shape) - log(age) + u - exp(u), _complement(u), when(age > 0, -exp(u)), mean)


def _beta(y: Node, a: Node, b: Node) -> Law:
    n, log_y, log_rest = a + b, log(y), log1p(-y)
    constant = log(a * (b / n)) / 2 - LOG_ROOT_2PI + stirling(n) - stirling(a) - stirling(b)
    deviance = a * excess(log_y + log1p(b / a)) + b * excess(log_rest + log1p(a / b))
    return Law(constant - deviance - (log_y + log_rest), *_beta_tails(a, b, log_y - log_rest), a / n)


def _gumbel(y: Node, location: Node, scale: Node) -> Law:
    z = (y - location) / scale
    return Law(-log(scale) - z - exp(-z), -exp(-z), _complement(-z), location + np.euler_gamma * scale)


def _gev(y: Node, location: Node, scale: Node, shape: Node) -> Law:
    z = (y - location) / scale
    w, room = z * log1p_ratio(shape * z), 1 + shape * z
    below = when(room > 0, -exp(-w)) + require(call("max", room, -shape))
    above = when(room > 0, _complement(-w)) + require(call("max", room, shape))
    mean = location + scale * expm1(call("lgamma", 1 - shape)) / shape
    return Law(-log(scale) - (1 + shape) * w - exp(-w), below, above, mean)


def _gpd(y: Node, scale: Node, shape: Node) -> Law:
    z = y / scale
    w, mean = z * log1p_ratio(shape * z), scale / (1 - shape) + require(1 - shape)
    return Law(-log(scale) - (1 + shape) * w, when(1 + shape * z > 0, _complement(log(w))), -w, mean)


def _poisson(y: Node, mean: Node) -> Law:
    below, above = (call(f"log_gamma_{side}", log(y + 1), log(mean)) for side in ("above", "below"))
    return Law(_log_poisson(y, mean, log(mean)), below, above, mean)


def _binomial(y: Node, trials: Node, p: Node) -> Law:
    """Two Poisson counts, of successes and of failures, given their total."""
    log_n, rest = log(trials), trials - y
    successes = _log_poisson(y, trials * p, log_n + log(p))
    failures = _log_poisson(rest, trials * (1 - p), log_n + log(1 - p))
    below, above = _beta_tails(rest, y + 1, log(1 - p) - log(p))
    density = successes + failures + when(trials > 0, _saddle(trials)) + require(rest)
    return Law(density, when(rest > 0, below), above, trials * p)


def _negative_binomial(y: Node, mean: Node, theta: Node) -> Law:
    ratio = (y + theta) / (mean + theta)
    gammas = stirling(y + theta) - stirling(theta) - log1p(y / theta) / 2 - theta * excess(log(ratio))
    density = _log_poisson(y, mean * ratio, log(mean) + log(ratio)) + gammas
    return Law(density, *_beta_tails(theta, y + 1, log(theta) - log(mean)), mean)


def _saddle(k: Node) -> Node:
    """log(k!) - k log(k) + k"""
    return log(k) / 2 + LOG_ROOT_2PI + stirling(k)


def _log_poisson(y: Node, mean: Node, log_mean: Node) -> Node:
    return -(when(y > 0, y * excess(log_mean - log(y)) + _saddle(y)) + when(y <= 0, mean))


def _beta_tails(a: Node, b: Node, logit: Node) -> tuple[Node, Node]:
    return call("log_beta_tail", log(a), log(b), logit), call("log_beta_tail", log(b), log(a), -logit)


def _complement(u: Node) -> Node:
    """log(1 - exp(-exp(u))). To the last bit, that is u far to the left and zero far to the right."""
    return when(u <= -40, u) + when(u > -40, when(u <= 6, log(-expm1(-exp(u)))))


def _spread(y: Array) -> float:
    return float(y.std() or np.abs(y).max() or 1.0)


def _guess_t(y: Array) -> list[Guess]:
    """With heavy tails, each cluster of rows can hold an optimum."""
    width = float(np.median(np.abs(y - np.median(y))) or _spread(y))
    clusters: list[Guess] = [(1.0, place, width / 2) for place in np.quantile(y, [0.2, 0.5, 0.8])]
    return [(10.0, y, _spread(y)), (3.0, np.median(y), width), *clusters]


def _guess_weibull(y: Array) -> list[Guess]:
    gaps = _spread(y) * np.array([0.03, 0.3, 3])
    return [
        (1.28 / _spread(logs := np.log(y - threshold)), np.exp(logs + 0.45 * logs.std()), threshold)
        for threshold in [0.0] * bool(y.min() > 0) + list(y.min() - gaps)
    ]


def _guess_beta(y: Array) -> list[Guess]:
    size = max(y.mean() * (1 - y.mean()) / _spread(y) ** 2 - 1, 0.1)
    return [(y.mean() * size, (1 - y.mean()) * size)]


def _guess_gev(y: Array) -> list[Guess]:
    """After Gumbel's, a tail of each kind whose end leaves room for every row."""
    low, centre, high = np.quantile(y, [0.2, 0.37, 0.7])
    width = (high - low) / 1.5 or _spread(y)
    heavy: list[Guess] = [(centre, max(width, 1.1 * shape * (centre - y.min())), shape) for shape in (0.3, 1)]
    bounded = centre, max(width, 0.33 * (y.max() - centre)), -0.3
    return [(y - 0.45 * _spread(y), 0.78 * _spread(y), 0.01), bounded, *heavy]


def _guess_counts(y: Array) -> list[Guess]:
    matched = (y.mean() + 0.1) ** 2 / max(y.var() - y.mean(), 0.1 * y.mean() + 0.01)
    return [(y + 0.1, matched), (y + 0.1, 1.0)]


_PLACED = {"location": REAL, "scale": POSITIVE}
_ALL = (
    Distribution("normal", {"mean": REAL, "sd": POSITIVE}, REAL, _normal, lambda y: [(y, _spread(y))]),
    Distribution(
        "lognormal", {"meanlog": REAL, "sdlog": POSITIVE}, POSITIVE, _lognormal,
        lambda y: [(np.log(y), _spread(np.log(y)))],
    ),
    Distribution("student_t", {"df": POSITIVE, **_PLACED}, REAL, _student_t, _guess_t),
    Distribution("logistic", _PLACED, REAL, _logistic, lambda y: [(y, 0.55 * _spread(y))]),
    Distribution("exponential", {"rate": POSITIVE}, AMOUNT, _exponential, lambda y: [(1 / (y.mean() or 1),)]),
    Distribution(
        "gamma", {"shape": POSITIVE, "rate": POSITIVE}, POSITIVE, _gamma,
        lambda y: [(shape := (y.mean() / _spread(y)) ** 2, shape / y)],
    ),
    Distribution(
        "weibull", {"shape": POSITIVE, "scale": POSITIVE, "threshold": REAL}, POSITIVE, _weibull,
        _guess_weibull, optional="threshold",
    ),
    Distribution("beta", {"a": POSITIVE, "b": POSITIVE}, SHARE, _beta, _guess_beta),
    Distribution("gumbel", _PLACED, REAL, _gumbel, lambda y: [_guess_gev(y)[0][:2]]),
    Distribution("gev", {**_PLACED, "shape": REAL}, REAL, _gev, _guess_gev),
    Distribution(
        "gpd", {"scale": POSITIVE, "shape": REAL}, AMOUNT, _gpd,
        lambda y: [(y.mean(), 0.1), (float(np.median(y)), 1.0), (y.mean() / 100, 4.0), (0.6 * y.max(), -0.5)],
    ),
    Distribution("poisson", {"mean": AMOUNT}, COUNT, _poisson, lambda y: [(y + 0.1,)]),
    Distribution(
        "binomial", {"trials": AMOUNT, "p": CHANCE}, COUNT, _binomial,
        lambda y: [(trials := 1.5 * y.max() + 1, (y + 0.5) / (trials + 1))],
    ),
    Distribution(
        "negative_binomial", {"mean": AMOUNT, "theta": POSITIVE}, COUNT, _negative_binomial, _guess_counts
    ),
)  # fmt: skip
DISTRIBUTIONS = {distribution.name: distribution for distribution in _ALL}
SIGNATURES = {one.name: [name + "?" * (name == one.optional) for name in one.arguments] for one in _ALL}
