"""Firth's (1993) correction, which keeps the estimates finite when the data alone do not.

It adds half the log-determinant of the information to the log-likelihood. With h each row's leverage and v
its variance, that adds X'(h v'/v)/2 to the score, where v' is the slope of v in eta. For canonical links.
"""

from functools import partial
from typing import Any

import numpy as np

from ...core.spec import Spec
from ...numerics.arrays import Array, dot
from ...numerics.derivatives import Curvature, Derivatives
from ...numerics.passes import summed
from ...numerics.spectrum import Spectrum, natural_scale
from ..families.exponential import Binomial, Poisson
from .objective import Glm
from .predictor import weighted_gram
lazy from ...formulas import Design

COSTLY = 1e9  # Rows times parameters cubed, beyond which the exact curvature is not worth having.


class Firth(Glm):
    firth = True

    def __init__(self, spec: Spec, design: Design, family: Binomial | Poisson) -> None:
        super().__init__(spec, design, family)
        self.name, self.offers = f"penalised {self.name}", self.offers - {"mm"}
        if self.cost * len(self.names) ** 3 > COSTLY:
            self.method = "levenberg-marquardt"

    def total(self, points: Array) -> Array:
        return self._penalised(self.coefficients(points))[0].value

    def sums(self, coefficients: Array, curvature: Curvature) -> Derivatives:
        (value, gradient, information, _), roots = self._penalised(coefficients)
        matrix = np.array(information)
        for row in np.flatnonzero(np.isfinite(value)):
            terms = partial(self._penalty_terms, roots[row], curvature == "exact")
            slope, bend, turns = summed(terms, coefficients[[row]], self.cost)
            gradient[row] -= slope[0] / 2
            if turns is not None:
                matrix[row] += (turns @ turns.T - bend[0]) / 2
        return Derivatives(value, gradient, None if curvature == "none" else matrix)

    def _penalised(self, coefficients: Array) -> tuple[Derivatives, Array]:
        """The plain derivatives with the penalised value; and R, where RR' inverts the information."""
        local = super().sums(coefficients, "exact")
        whole = local._replace(curvature=local.curvature + np.diag(self.units == 0))  # Repeats are all 0.
        axes, values, _ = Spectrum.of(whole, scale := natural_scale(whole))
        half = np.log(np.sqrt(values) * scale * np.abs(self.geometry.dual.diagonal())).sum(axis=1)
        value = np.where(np.isfinite(half), local.value - half, np.nan)
        return local._replace(value=value), axes / np.sqrt(values)[:, None]

    def _penalty_terms(self, root: Array, second: bool, coefficients: Array, rows: slice) -> tuple[Any, ...]:
        family, predictor = self.likelihood, self.predictor
        eta, columns = predictor.outputs(coefficients, rows), predictor.matrix[rows]
        variance = family.terms(eta, rows, "exact")[2]
        whitened = (root.T @ columns.T * np.sqrt(family.weigh(variance, rows))).T
        leverage = dot(whitened, whitened)[None]
        binomial = isinstance(family, Binomial)  # The skew is v'/v, and the kurtosis is v''/v.
        skew, kurtosis = (1 - 2 * family.mean(eta), 1 - 6 * variance) if binomial else (1.0, 1.0)
        slope = predictor.score(leverage * skew, rows)
        if not second:
            return slope, None, None
        turns = weighted_gram(whitened, columns.T * skew).reshape(len(root), -1)
        return slope, predictor.information(leverage * kurtosis, rows), turns
