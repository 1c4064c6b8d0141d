"""Firth's (1993) correction, which keeps the estimates finite when the data alone do not."""

import numpy as np

from ...core.spec import Spec
from ...geometry import Geometry
from ...numerics.arrays import Array, apply, dot
from ...numerics.derivatives import Curvature, Derivatives
from ...problem import Objective
from ..families.exponential import Binomial, Poisson
from .objective import Glm
from .predictor import weighted_gram
lazy from ...formulas import Design

COSTLY = 1e9  # Rows times parameters cubed, beyond which the exact curvature is not worth having.


class Firth(Glm):
    """Adds half the log-determinant of the information to the log-likelihood. For canonical links."""

    firth = True

    def __init__(self, spec: Spec, design: Design, family: Binomial | Poisson) -> None:
        super().__init__(spec, design, family)
        self.name, self.offers = f"penalised {self.name}", self.offers - {"mm"}
        self.independent = np.flatnonzero(self.gram.diagonal() > 0)
        self.log_volume = float(np.log(np.abs(self.geometry.dual.diagonal()[self.independent])).sum())
        if self.cost * len(self.names) ** 3 > COSTLY:
            self.method = "levenberg-marquardt"

    def local(self, points: Array, curvature: Curvature, geometry: Geometry | None = None) -> Derivatives:
        """The penalty parts the exact curvature from the expected one again."""
        return Objective.local(self, points, curvature, geometry)

    def _penalty(self, local: Derivatives) -> tuple[Array, Array]:
        """The penalty, and the information among the independent columns."""
        assert local.curvature is not None
        information = local.curvature[:, self.independent[:, None], self.independent]
        sign, log_determinant = np.linalg.slogdet(information)
        return np.where(sign > 0, -log_determinant / 2 - self.log_volume, np.nan), information

    def value(self, points: Array) -> Array:
        local = super().derivatives(points, "exact")
        return local.value + self._penalty(local)[0]

    def derivatives(self, points: Array, curvature: Curvature) -> Derivatives:
        local = super().derivatives(points, "exact")
        penalty, information = self._penalty(local)
        gradient, matrix = local.gradient, np.array(local.curvature)
        block, weights = self.predictor.matrix[:, self.independent], self.likelihood.weights
        for row in np.flatnonzero(np.isfinite(penalty)):
            eta = self.eta(points[row : row + 1])[0]
            variance = self.likelihood.terms(eta, slice(None), "exact")[2]
            values, vectors = np.linalg.eigh(
                information[row] / np.outer(*[np.sqrt(information[row].diagonal())] * 2)
            )
            whitened = block / np.sqrt(information[row].diagonal()) @ vectors / np.sqrt(values)
            whitened *= np.sqrt(variance if weights is None else variance * weights)[:, None]
            leverage = dot(whitened, whitened)
            # The first and second derivatives of the variance in eta, over the variance itself.
            skew, kurtosis = (
                (1 - 2 * self.likelihood.mean(eta), 1 - 6 * variance)
                if isinstance(self.likelihood, Binomial)
                else (1.0, 1.0)
            )
            gradient[row] -= 0.5 * apply(self.predictor.matrix.T, leverage * skew)
            if curvature == "exact":
                turns = weighted_gram(whitened, self.predictor.matrix.T * skew).reshape(len(self.names), -1)
                matrix[row] += 0.5 * (
                    turns @ turns.T - weighted_gram(self.predictor.matrix, (leverage * kurtosis)[None])[0]
                )
        return Derivatives(local.value + penalty, gradient, None if curvature == "none" else matrix)
