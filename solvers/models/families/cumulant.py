"""A family typed as its cumulant function g2, with the canonical link: the loss is g2(t) - y t."""

from collections.abc import Callable
from typing import ClassVar

import numpy as np

from ...core.errors import InputError
from ...numerics.arrays import Array
from ...numerics.derivatives import Curvature
from ...problem import Sampling
from ..parts.regression import Rows, Terms
from .exponential import ANY, Family
from .links import LINKS
lazy from ...formulas import parse

TRIED = np.concatenate([-np.geomspace(700, 1e-9, 600), [0.0], np.geomspace(1e-9, 700, 600)])


class Cumulant(Family):
    name = "typed"
    links: ClassVar = {"identity": ANY}
    convex_links = ()
    saturated = np.nan

    def __init__(self, text: str, response: Array, weights: Array | None) -> None:
        super().__init__(LINKS["identity"], response, weights)
        try:
            expression = parse(text)
        except InputError as error:
            raise InputError(f"In the cumulant: {error}") from error
        if len(expression.parameters) != 1:
            raise InputError(f"The cumulant must be a function of one variable, such as exp(t), not {text}.")
        self.evaluator = expression.bind({})
        value, self.means, bends = self._jet(TRIED, 2)
        self.defined = np.isfinite(value + self.means)
        if not self.defined.any():
            raise InputError(f"The cumulant {text} is undefined everywhere. Try one such as exp(t).")
        self.convex = bool((bends[self.defined] >= -1e-12).all())
        # Only counts have a variance that nears their mean as that nears zero, and so a known dispersion.
        _, mean, variance = self._jet(np.array([-25.0]), 2)
        self.counts = bool(np.isclose(variance / mean, 1, rtol=1e-3)[0])

    def _jet(self, eta: Array, order: int) -> Terms:
        jet = self.evaluator(eta.reshape(-1, 1), order)
        value, slope, bend = (
            np.broadcast_to(part, (eta.size, 1)).reshape(eta.shape)
            for part in (jet.value, jet.gradient.get(0, 0.0), jet.hessian.get((0, 0), 0.0))
        )
        return value, slope, bend

    def terms(self, eta: Array, rows: Rows, curvature: Curvature) -> Terms:
        value, mean, variance = self._jet(eta, 1 if curvature == "none" else 2)
        return value - self.response[rows] * eta, mean - self.response[rows], variance

    def sampling(self, value: float, parameters: int, eta: Callable[[], Array]) -> Sampling:
        if self.counts:
            return Sampling("expected")
        _, mean, variance = self._jet(eta(), 2)
        degrees = self.count - parameters
        pearson = self.weighted_sum((self.response - mean) ** 2 / variance)
        dispersion = pearson / degrees if degrees else np.nan
        return Sampling("expected", dispersion, degrees=degrees, statistics={"dispersion": dispersion})

    def mean(self, eta: Array) -> Array:
        return np.asarray(self._jet(eta, 1)[1])

    def typical_eta(self) -> float:
        return float(TRIED[self.defined][np.abs(self.means[self.defined] - self.typical_mean()).argmin()])

    def recession(self) -> Array | None:
        """Where the mean levels off at an observed value, those rows are fitted best at infinity."""
        falling, rising = (
            self.defined[end] & (np.abs(self.response - self.means[end]) < 1e-12) for end in (0, -1)
        )
        ways: Array = rising.astype(float) - falling
        return ways if self.convex and ways.any() else None
