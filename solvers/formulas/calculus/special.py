"""The functions from which densities are built so that they keep their digits. Users cannot type them.

Each has kernels for its own first and second derivatives, named by the operands that they are taken in:
"log_beta_tail'0'2" is differentiated in the first and the third.
"""

from collections.abc import Callable
from functools import partial, reduce
from math import factorial

import numpy as np
from numpy.polynomial.polynomial import polyder, polyval
lazy from scipy import special

from ...numerics.arrays import Array

# The Bernoulli numbers B(2k) / (2k (2k - 1)), which go with 1/x, 1/x^3, ...
STIRLING = np.array([1 / 12, -1 / 360, 1 / 1260, -1 / 1680, 1 / 1188, -691 / 360360, 1 / 156, -3617 / 122400])
ASYMPTOTIC = 10  # From here on, that series is exact to the last bit.
NEAR_ZERO = 0.1  # Within this of zero, twenty terms of a power series are.
UNDERFLOW = 1e-280
DEPTH = 24  # Of a continued fraction, which converges at once so far out in a tail.
STEP = 4e-3  # For differences of fourth order, as a share of the width over which a tail changes.


def _stirling(x: Array, order: int) -> Array:
    """lgamma(x) less Stirling's formula, (x - 1/2) log x - x + log(2 pi)/2."""
    powers = np.arange(1, 2 * len(STIRLING), 2)
    factors = (1, -powers, powers * (powers + 1))[order]
    small = ~(x >= ASYMPTOTIC)
    y = x + ASYMPTOTIC * small
    result: Array = np.array(polyval(y**-2.0, STIRLING * factors) / y ** (order + 1))
    # A small x is reached from y by gamma(x + 1) = x gamma(x), which spares loading scipy.
    x, y = np.where(x > 0, x, np.nan)[small], y[small]
    steps = x + np.arange(ASYMPTOTIC)[:, None]
    if order == 0:
        result[small] += (x - 0.5) * np.log(y / x) - ASYMPTOTIC - np.log((steps / y).prod(axis=0))
    elif order == 1:
        result[small] += np.log(y / x) + 0.5 / x - 0.5 / y - (1 / steps).sum(axis=0)
    else:
        result[small] += (1 + 0.5 / y) / y - (1 + 0.5 / x) / x + (1 / steps**2).sum(axis=0)
    return result


def _log1p_ratio(u: Array, order: int) -> Array:
    """log(1 + u)/u, which is 1 at zero."""
    result: Array = np.array(np.log1p(u) / u)
    for k in range(1, order + 1):
        result = np.array((-((-1 / (1 + u)) ** k) - k * result) / u)
    near = np.abs(u) < NEAR_ZERO if order else u == 0
    result[near] = polyval(u[near], polyder((-1.0) ** np.arange(22) / np.arange(1, 23), order))
    return result


def _exp_excess(u: Array, order: int) -> Array:
    """exp(u) - 1 - u."""
    if order:
        return np.exp(u) if order == 2 else np.expm1(u)
    result: Array = np.array(np.expm1(u) - u)
    near = np.abs(u) < NEAR_ZERO
    result[near] = u[near] ** 2 * polyval(u[near], [1 / factorial(k) for k in range(2, 12)])
    return result


def _log_gamma_tail(log_a: Array, log_x: Array, *, upper: bool) -> Array:
    """The log of the chance that a gamma variable of shape a lies above x, or below it."""
    a, log_x = np.broadcast_arrays(np.exp(log_a), log_x)
    x = np.exp(log_x)
    chance = (special.gammaincc if upper else special.gammainc)(a, x)
    result: Array = np.array(np.log(chance))
    if (far := chance < UNDERFLOW).any():
        a, x, rest = a[far], x[far], 0.0
        for k in range(DEPTH, 0, -1):  # DLMF 8.9.2 and 8.9.1, contracted.
            rest = k * (a - k) / (x + 2 * k + 1 - a + rest) if upper else k * x / (a + k - x + rest)
        fraction = x + 1 - a + rest if upper else a - x + rest
        result[far] = a * log_x[far] - x - special.gammaln(a) - np.log(fraction)
    return result


def _log_beta_tail(log_a: Array, log_b: Array, logit: Array) -> Array:
    """The log of the chance that a beta variable lies below x, which is given by its log-odds."""
    a, b, logit = np.broadcast_arrays(np.exp(log_a), np.exp(log_b), logit)
    chance, high = np.array(special.betainc(a, b, special.expit(logit))), logit > np.log(1 / NEAR_ZERO**2)
    chance[high] = special.betaincc(b[high], a[high], special.expit(-logit[high]))
    result: Array = np.array(np.log(chance))
    if (far := chance < UNDERFLOW).any():
        a, b, logit, rest = a[far], b[far], logit[far], 0.0
        x = special.expit(logit)
        for k in range(DEPTH, 0, -1):  # DLMF 8.17.22.
            rest = k * (b - k) * x / ((a + 2 * k - 1) * (a + 2 * k)) / (1 + rest)
            rest = -(a + k - 1) * (a + b + k - 1) * x / ((a + 2 * k - 2) * (a + 2 * k - 1)) / (1 + rest)
        front = a * special.log_expit(logit) + b * special.log_expit(-logit) - special.betaln(a, b)
        result[far] = front - np.log(a) - np.log1p(rest)
    return result


def _log_t_tail(log_df: Array, t: Array) -> Array:
    """The log of the chance that Student's t lies below t."""
    logit = log_df - 2 * np.log(np.abs(t))
    half = _log_beta_tail(log_df - np.log(2), np.log(np.array(0.5)), logit) - np.log(2)
    return np.asarray(np.where(t < 0, half, np.log1p(-np.exp(half))))


def _differenced(name: str, positions: list[int], *operands: Array) -> Array:
    """A tail has no closed derivative in a shape. Central differences give about ten digits."""
    if name == "log_t_tail":
        widths = [np.ones(1), np.hypot(1, operands[1])]
    else:  # The larger its shapes, the narrower a gamma or beta distribution is.
        widths = [(1 + np.exp(reduce(np.minimum, operands[:-1]))) ** -0.5] * len(operands)

    def at(*moves: float) -> Array:
        moved = list(operands)
        for position, move in zip(positions, moves, strict=True):
            moved[position] = moved[position] + move * STEP * widths[position]
        return TAILS[name](*moved)

    def difference(k: float) -> Array:
        change = at(k) - at(-k) if len(positions) == 1 else at(k, k) - at(k, -k) - at(-k, k) + at(-k, -k)
        return np.asarray(
            reduce(np.divide, (2 * k * STEP * widths[position] for position in positions), change)
        )

    # Standard errors need fewer digits of the curvature than estimates do of the slope.
    return (4 * difference(0.5) - difference(1)) / 3 if len(positions) == 1 else difference(0.1)


SERIES = {"stirling": _stirling, "log1p_ratio": _log1p_ratio, "exp_excess": _exp_excess}
TAILS: dict[str, Callable[..., Array]] = {
    "log_gamma_below": partial(_log_gamma_tail, upper=False),
    "log_gamma_above": partial(_log_gamma_tail, upper=True),
    "log_beta_tail": _log_beta_tail,
    "log_t_tail": _log_t_tail,
}


def special_kernel(operation: str) -> Callable[..., Array] | None:
    name, *primes = operation.split("'")
    if name in SERIES:
        return partial(SERIES[name], order=len(primes))
    return partial(_differenced, name, list(map(int, primes))) if primes else TAILS.get(name)


def differentiated(operation: str, position: int) -> str:
    name, *primes = operation.split("'")
    return "'".join([name, *sorted([*primes, str(position)])])
