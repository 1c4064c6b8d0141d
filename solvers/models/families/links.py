"""Link functions: the mean, and the logarithms that likelihoods need, each with two derivatives in eta."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
lazy from scipy.special import erfcx, ndtr, ndtri

from ...numerics.arrays import Array

Jet = tuple[Array, Any, Any]  # A value and its two derivatives.
Curve = Callable[[Array], Jet]
LARGEST = 700  # An exponent that cannot overflow.


@dataclass(frozen=True)
class Link:
    name: str
    of: Callable[[Any], Any]  # From the mean to eta.
    mean: Curve
    # Where the mean or its complement rounds to zero, their logarithms need a formula of their own.
    stable_log: Curve | None = None
    stable_log_complement: Curve | None = None
    vanishes: bool = False  # The mean tends to 0 as eta falls,
    saturates: bool = False  # and to 1 as it rises.

    def log_mean(self, eta: Array) -> Jet:
        return self.stable_log(eta) if self.stable_log else _log(*self.mean(eta))

    def log_complement(self, eta: Array) -> Jet:
        if self.stable_log_complement:
            return self.stable_log_complement(eta)
        mean, slope, bend = self.mean(eta)
        return _log(1 - mean, -slope, -bend)


def sigmoid(eta: Array) -> Array:
    return np.asarray(1 / (1 + np.exp(-eta)))


def _log(value: Array, slope: Any, bend: Any) -> Jet:
    return np.log(value), slope / value, bend / value - (slope / value) ** 2


def _symmetric(log_mean: Curve) -> tuple[Curve, Curve]:
    """The logarithms of the mean and of its complement, which is the mean at -eta."""

    def mirror(eta: Array) -> Jet:
        value, slope, bend = log_mean(-eta)
        return value, -slope, bend

    return log_mean, mirror


def _logistic(eta: Array) -> Jet:
    odds = np.exp(np.minimum(-eta, LARGEST))
    rest = odds * (mean := 1 / (1 + odds))
    return mean, mean * rest, mean * rest * (rest - mean)


def _log_logistic(eta: Array) -> Jet:
    rest = sigmoid(-eta)
    return -np.logaddexp(0, -eta), rest, -rest * sigmoid(eta)


def _normal(eta: Array) -> Jet:
    density = np.exp(-(eta**2) / 2) / np.sqrt(2 * np.pi)
    return ndtr(eta), density, -eta * density


def _log_normal(eta: Array) -> Jet:
    # One special function gives the nearer tail and its logarithm, however far out.
    exponent, scaled = -0.5 * eta * eta, 0.5 * erfcx(np.abs(eta) * np.sqrt(0.5))
    height = np.exp(exponent)
    tail, low = scaled * height, eta < 0
    hazard = np.where(low, 1 / scaled, height / (1 - tail)) / np.sqrt(2 * np.pi)
    log = np.where(low, np.log(scaled) + exponent, np.log1p(-tail))
    return log, hazard, -np.clip(hazard * (eta + hazard), 0, 1)


def _gumbel(eta: Array) -> Jet:
    rate = np.exp(np.minimum(eta, LARGEST))
    density = np.exp(eta - rate)
    return -np.expm1(-rate), density, density * (1 - rate)


def _log_gumbel(eta: Array) -> Jet:
    rate = np.exp(np.clip(eta, -LARGEST, LARGEST))
    slope = rate / np.expm1(rate)
    bend = np.where(rate < 1e-7, -rate / 2, slope * (1 - rate - slope))
    return _log_one_minus_exp(-rate)[0] + np.minimum(eta + LARGEST, 0), slope, bend


def _log_one_minus_exp(eta: Array) -> Jet:
    odds = 1 / np.expm1(-eta)
    return np.where(eta < -1, np.log1p(-np.exp(eta)), np.log(-np.expm1(eta))), -odds, -odds * (1 + odds)


def _minus_exp(eta: Array) -> Jet:
    return (-np.exp(eta),) * 3


def _identity(eta: Array) -> Jet:
    return eta, 1.0, 0.0


LINKS = {
    link.name: link
    for link in (
        Link("identity", lambda p: p, _identity),
        Link("log", np.log, lambda eta: (np.exp(eta),) * 3, _identity, _log_one_minus_exp, vanishes=True),
        Link("logit", lambda p: np.log(p / (1 - p)), _logistic, *_symmetric(_log_logistic), True, True),
        Link("probit", lambda p: ndtri(p), _normal, *_symmetric(_log_normal), True, True),
        Link("cloglog", lambda p: np.log(-np.log1p(-p)), _gumbel, _log_gumbel, _minus_exp, True, True),
        Link("inverse", np.reciprocal, lambda eta: (1 / eta, -1 / eta**2, 2 / eta**3)),
        Link("sqrt", np.sqrt, lambda eta: (eta**2, 2 * eta, 2.0)),
    )
}
