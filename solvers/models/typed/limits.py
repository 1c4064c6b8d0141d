"""Other curves to suggest: the simpler one that a runaway tends to, and a baseline that a fit lacks."""

from collections.abc import Callable

import numpy as np

from ...numerics.arrays import Array, dot
from .separable import regress

Shape = Callable[[Array, Array], Array]  # From x and an exponent, if it has one, to its terms.
LIMITS: tuple[tuple[str, str, Shape], ...] = (
    ("constant", "a + 0*{x}", lambda x, b: np.stack([x**0], -2)),
    ("line through zero", "b*{x}", lambda x, b: np.stack([x], -2)),
    ("straight line", "a + b*{x}", lambda x, b: np.stack([x**0, x], -2)),
    ("logarithm", "a + b*log({x})", lambda x, b: np.stack([x**0, np.log(x)], -2)),
    ("power law", "a*{x}^b", lambda x, b: np.stack([(x / x.max()) ** b], -2)),
    ("exponential", "a*exp(b*{x})", lambda x, b: np.stack([_growth(x, b)], -2)),
    ("parabola", "a + b*{x} + c*{x}^2", lambda x, b: np.stack([x**0, x, (x - x.mean()) ** 2], -2)),
    ("power law", "c + a*{x}^b", lambda x, b: np.stack([x**0, (x / x.max()) ** b], -2)),
    ("exponential", "c + a*exp(b*{x})", lambda x, b: np.stack([x**0, _growth(x, b)], -2)),
)
INDISTINGUISHABLE = 1e-3  # Of the sum of squares by which the curve misses the data.


def limit_curve(x: Array, fitted: Array, observed: Array) -> tuple[str, str] | None:
    """The name and formula of the first simple curve that the fitted values follow."""
    allowed = INDISTINGUISHABLE * np.sum((observed - fitted) ** 2)
    for name, formula, shape in LIMITS:
        exponents = np.linspace(-20, 20, 81)
        for _ in range(4):  # Each grid closes in on the best exponent of the one before.
            left = regress(shape(np.tile(x, (len(exponents), 1)), exponents[:, None]), fitted[None])[1]
            misses = np.nan_to_num(dot(left, left), nan=np.inf)
            exponents = exponents[misses.argmin()] + np.linspace(-1, 1, 21) * (exponents[1] - exponents[0])
        if misses.min() <= allowed:
            return name, formula
    return None


def _growth(x: Array, rate: Array) -> Array:
    return np.asarray(np.exp(rate * (x - x.min()) / np.ptp(x)))


def missing_baseline(x: Array, jacobian: Array, residuals: Array) -> str | None:
    """The simplest baseline that would remove most of the residuals, to first order: a score test."""
    for name, terms in (("constant", [x**0]), ("sloping", [x**0, x - x.mean()])):
        left = regress(np.vstack([jacobian, *terms])[None], residuals[None])[1][0]
        if left @ left < residuals @ residuals / 2:
            return name
    return None
