"""Two penalties that keep the estimates finite when the data alone do not."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from ...core.findings import Check, Finding, Idea
from ...core.spec import Spec
from ...numerics.arrays import Array, apply, dot
from ...problem import Curvature, Local, Sampling
from . import collinearity
from .families import Family
from .problem import Glm
from .sums import weighted_gram

if TYPE_CHECKING:
    from ...formulas import Design


class Penalized(Glm):
    def __init__(self, design: Design, family: Family, columns: tuple[str, ...]) -> None:
        super().__init__(design, family, columns)
        self.objective_name, self.surrogate = f"penalised {self.objective_name}", None

    def ideas(self, spec: Spec, finding: Finding) -> Iterator[Idea]:
        return iter(())


class Ridge(Penalized):
    """Adds strength/2 times the sum of squared coefficients, each per standard deviation of its column."""

    def __init__(self, design: Design, family: Family, columns: tuple[str, ...], strength: float) -> None:
        variances = np.array([column.var() or 1.0 for column in design.matrix.T])
        variances[0] *= not design.has_intercept
        super().__init__(design, family, columns)
        self.stiffness, self.relations = strength * variances, self.relations[:, :0]

    def value(self, points: Array) -> Array:
        return np.asarray(super().value(points) + 0.5 * points**2 @ self.stiffness)

    def derivatives(self, points: Array, curvature: Curvature) -> Local:
        value, gradient, matrix, _ = super().derivatives(points, curvature)
        basis = self.geometry.basis
        matrix = None if matrix is None else matrix + basis.T * self.stiffness @ basis
        return Local(
            value + 0.5 * points**2 @ self.stiffness, gradient + points * self.stiffness @ basis, matrix
        )

    def examine(self, point: Array) -> Finding | tuple[Check, ...]:
        return ()

    def proves_optimum(self, point: Array) -> bool:
        """The intercept is not penalised, so it can still run off if every row has the same outcome."""
        return self.convex and bool(np.ptp(self.family.response) > 0)

    def sampling(self, point: Array) -> Sampling | str:
        return (
            "Standard errors are withheld: a ridge penalty shrinks the estimates, which they would not "
            "allow for."
        )


class Firth(Penalized):
    """Adds half the log-determinant of the information (Firth, 1993). For canonical links."""

    def __init__(self, design: Design, family: Family, columns: tuple[str, ...]) -> None:
        super().__init__(design, family, columns)
        self.expected_is_exact = False
        self.independent = np.flatnonzero(self.gram.diagonal() > 0)
        self.log_volume = float(np.log(np.abs(self.geometry.dual.diagonal()[self.independent])).sum())
        if len(self.rows) * len(self.names) ** 3 > 1e9:
            self.preferred_method = "levenberg-marquardt"

    def _information(self, local: Local) -> tuple[Array, Array]:
        """The penalty, and the information among the independent columns."""
        assert local.curvature is not None
        information = local.curvature[:, self.independent[:, None], self.independent]
        sign, log_determinant = np.linalg.slogdet(information)
        return np.where(sign > 0, -log_determinant / 2 - self.log_volume, np.nan), information

    def value(self, points: Array) -> Array:
        local = super().derivatives(points, "exact")
        return local.value + self._information(local)[0]

    def derivatives(self, points: Array, curvature: Curvature) -> Local:
        local = super().derivatives(points, "exact")
        penalty, information = self._information(local)
        gradient, matrix = local.gradient, np.array(local.curvature)
        block, weights = self.matrix[:, self.independent], self.family.weights
        for row in np.flatnonzero(np.isfinite(penalty)):
            eta = self.eta(points[row : row + 1])[0]
            variance = self.family.terms(eta, slice(None), "exact")[2]
            values, vectors = np.linalg.eigh(
                information[row] / np.outer(*[np.sqrt(information[row].diagonal())] * 2)
            )
            whitened = block / np.sqrt(information[row].diagonal()) @ vectors / np.sqrt(values)
            whitened *= np.sqrt(variance if weights is None else variance * weights)[:, None]
            leverage = dot(whitened, whitened)
            # The first and second derivatives of the variance in eta, over the variance itself.
            skew, kurtosis = (
                (1 - 2 * self.family.mean(eta), 1 - 6 * variance)
                if self.family.name == "binomial"
                else (1.0, 1.0)
            )
            gradient[row] -= 0.5 * apply(self.matrix.T, leverage * skew)
            if curvature == "exact":
                turns = weighted_gram(whitened, self.matrix.T * skew).reshape(len(self.names), -1)
                matrix[row] += 0.5 * (
                    turns @ turns.T - weighted_gram(self.matrix, (leverage * kurtosis)[None])[0]
                )
        return Local(local.value + penalty, gradient, None if curvature == "none" else matrix)

    def examine(self, point: Array) -> Finding | tuple[Check, ...]:
        return collinearity.examine(self, point)

    def sampling(self, point: Array) -> Sampling | str:
        return Sampling("expected")
