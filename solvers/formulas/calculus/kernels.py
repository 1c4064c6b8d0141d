"""The array function behind each elementary operation."""

from collections.abc import Callable
from functools import partial

import numpy as np
lazy from scipy import special
lazy from scipy.special import gammaln, zeta

from ...numerics.arrays import Array
from .special import special_kernel

Kernel = Callable[..., Array]


def _sigmoid(u: Array) -> Array:
    result: Array = np.reciprocal(1 + np.exp(-u))
    return result


def _log_gamma(x: Array) -> Array:
    """Undefined below zero, where its poles would give a typed likelihood countless false optima."""
    return np.asarray(gammaln(np.where(x < 0, np.nan, x)))


def _trigamma(x: Array) -> Array:
    result: Array = zeta(2, np.where(x < 0, np.nan, x))
    return result


def _softplus(u: Array) -> Array:
    result: Array = np.maximum(u, 0) + np.log1p(np.exp(-np.abs(u)))
    return result


def _whole_power(base: Array, exponent: Array) -> Array:
    result = base
    for bit in bin(int(exponent.item()))[3:]:
        result = result * result
        if bit == "1":
            result *= base
    return result


def _product_with_limit(a: Array, b: Array, *, absorbs_nan: bool) -> Array:
    """A product in which zero times infinity is zero."""
    product = a * b
    if not np.isnan(product.sum()):
        return product
    zero = (a == 0) | (b == 0) if absorbs_nan else ((a == 0) & np.isinf(b)) | ((b == 0) & np.isinf(a))
    return np.where(zero, 0.0, product)


def _predictor(coefficients: Array, matrix: Array) -> Array:
    """(k, batch, 1) coefficients times their (k, n) data."""
    return coefficients[..., 0].T @ matrix


def _compare(test: np.ufunc, a: Array, b: Array) -> Array:
    return np.where(np.isnan(a) | np.isnan(b), np.nan, test(a, b))


_TESTS = {
    "<": "less",
    "<=": "less_equal",
    ">": "greater",
    ">=": "greater_equal",
    "==": "equal",
    "!=": "not_equal",
}
_NUMPY = {"+": "add", "-": "subtract", "*": "multiply", "/": "divide", "^": "power"}
_NUMPY |= {"min": "minimum", "max": "maximum"}
_SCIPY = {"erf": "erf", "erfc": "erfc", "pnorm": "ndtr", "log_pnorm": "log_ndtr"}
_SCIPY |= {"digamma": "digamma"}
_OWN: dict[str, Kernel] = {
    "sigmoid": _sigmoid,
    "softplus": _softplus,
    "lgamma": _log_gamma,
    "trigamma": _trigamma,
    "require": lambda x: np.where(x >= 0, 0.0, np.nan),  # Added to what is defined only for x >= 0.
    "@": _predictor,
    "whole_power": _whole_power,
    "vanishing*": partial(_product_with_limit, absorbs_nan=False),
    "absorbing*": partial(_product_with_limit, absorbs_nan=True),
    **{symbol: partial(_compare, getattr(np, name)) for symbol, name in _TESTS.items()},
}


def kernel(operation: str) -> Kernel:
    if operation in _SCIPY:
        function: Kernel = getattr(special, _SCIPY[operation])
        return function
    return _OWN.get(operation) or special_kernel(operation) or getattr(np, _NUMPY.get(operation, operation))
