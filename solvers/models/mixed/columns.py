"""A mixed model's columns, made orthonormal so that no step and no test depends on their units."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...numerics.arrays import Array
from ...optimize.loop import solve
from ...optimize.methods import safe_method
from ..families.exponential import Family, Gaussian
from ..linear.objective import Glm
from ..linear.starts import LinearStarts
from .bars import RandomTerm
from .covariance import Covariance

INDEPENDENT = 1e-12  # A column with a smaller share of its own repeats the others.
PLAIN_STEPS = 8


class Plain(NamedTuple):
    """The regression with no random terms."""

    coefficients: Array  # The user's.
    misses: Array  # The slope of each row's loss,
    weights: Array  # and its curvature.
    variance: float  # Of the noise; 1 unless the response is Gaussian.


class Standardised:
    """`fixed` and `random` have a row for each column. They are orthonormal in a typical fit's weights."""

    def __init__(self, glm: Glm, terms: Sequence[RandomTerm]) -> None:
        family, offset = glm.likelihood, glm.design.offset
        assert isinstance(family, Family)
        self.family, self.gaussian, self.count = family, isinstance(family, Gaussian), family.count
        self.glm, self.offset = glm, np.zeros(glm.cost) if offset is None else offset
        typical = family.variance(np.array(family.typical_mean()))
        self.root_weights: Array = np.sqrt(family.weigh(np.full(glm.cost, typical)))

        self.kept = np.flatnonzero(glm.part.gram.diagonal())  # Columns that repeat others are all zero.
        fixed, self.basis = glm.predictor.matrix.T[self.kept], np.eye(len(glm.names))
        self.basis[np.ix_(self.kept, self.kept)] = restore = np.linalg.inv(self._standardising(fixed))
        self.fixed, self.basis = restore.T @ fixed, glm.geometry.basis @ self.basis

        self.covariances: dict[RandomTerm, Covariance] = {}
        first, column = len(glm.names), 0
        for term in terms:
            at, own = slice(first, first + len(term.parameters)), slice(column, column + len(term.names))
            self.covariances[term] = Covariance(at, own, self._standardising(term.values))
            first, column = at.stop, own.stop
        noise = Covariance(slice(first, first + 1), slice(column, column + 1), np.eye(1))
        self.residual = (noise,) * self.gaussian
        self.random = np.vstack([each.restore.T @ term.values for term, each in self.covariances.items()])
        self.groups = [term.codes for term in terms for _ in term.names]

    @cached_property
    def plain(self) -> Plain:
        """A few steps will do, and under separation no number would."""
        glm, family = self.glm, self.family
        point = LinearStarts(glm, glm.fixed).level()[None]
        if self.gaussian:
            point = glm.geometry.lowest(point, glm.derivatives(point, "exact"))
        else:
            point = solve(glm, safe_method(glm), point, limit=PLAIN_STEPS).point
        eta = glm.eta(point)[0]
        misses, weights = (family.weigh(x + 0 * eta) for x in family.terms(eta, slice(None), "exact")[1:])
        squares = family.weighted_sum((family.response - eta) ** 2) + family.floor
        variance = squares / max(self.count - len(self.fixed), 1) if self.gaussian else 1.0
        return Plain(point[0], misses, weights, variance)

    def _standardising(self, columns: Array) -> Array:
        """The triangle R for which the columns are R' times orthonormal ones, but for any that repeat."""
        size, count = columns.shape
        triangle = np.zeros((size, size))
        triangle[:count] = np.linalg.qr((columns * self.root_weights).T, mode="r") / np.sqrt(count)
        lengths, own = np.hypot.reduce(triangle, axis=0, initial=0.0), triangle.diagonal()[:, None]
        repeats = np.abs(own) <= INDEPENDENT * lengths[:, None]
        return np.where(repeats, np.diag(lengths + (lengths == 0)), triangle * np.sign(own))
