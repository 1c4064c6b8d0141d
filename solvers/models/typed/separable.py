"""The residual sum of squares of a curve, and the same with its linear parameters solved for."""

import numpy as np

from ...core.spec import Spec
from ...numerics.arrays import Array, Mask, apply, dot, norm
from ...numerics.derivatives import Curvature, Derivatives
from ...numerics.passes import summed
from ...problem import LARGE, Objective
from ..families.exponential import Squares
from ..parts.regression import Regression
from .formula import Typed

REPEATS = 1e-9  # A term that earlier ones span to within this share adds nothing to them.


class Curve(Regression[Typed]):
    method = "levenberg-marquardt"

    def __init__(self, spec: Spec, formula: Typed, squares: Squares) -> None:
        super().__init__(spec, formula.names, formula, squares)
        self.smooth, self.convex = formula.smooth, bool(formula.linear.all())
        if formula.linear.any() and not self.convex:
            self.offers |= {"linear terms"}
            # With several amplitudes, solving for them lets two terms merge and cancel, a worse trap.
            if formula.coupled[formula.linear].any(axis=1).sum() <= 1:
                self.method = "variable-projection"

    def error(self, points: Array, values: Array) -> Array:
        rows, fitted, error = self.predictor.bounded(points)
        squares = self.likelihood.weigh(
            (2 * np.abs(fitted - self.likelihood.response[rows]) + error) * error, rows
        )
        share = squares.shape[1] / self.predictor.size  # Of the rows, on which the error was bounded.
        return np.asarray(super().error(points, values) + squares.sum(axis=1) / share)

    def weighted_residuals(self, point: Array) -> Array:
        return self.weighted(self.eta(point[None])[0] - self.likelihood.response)

    def weighted(self, values: Array) -> Array:
        """So that squares of these are weighted."""
        return values if self.likelihood.weights is None else values * np.sqrt(self.likelihood.weights)

    def solvable(self, held: Mask) -> Mask:
        unbounded = np.isinf(self.geometry.lower) & np.isinf(self.geometry.upper)
        return np.asarray(self.predictor.linear & unbounded & ~held)

    def solve_linear(self, points: Array, held: Mask) -> Array:
        solved = self.solvable(held)
        if self.cost >= LARGE and solved.any():  # One Newton step in them is exact, and a quicker pass.
            return self.geometry.holding(~solved).lowest(points, self.derivatives(points, "expected"))
        return summed(lambda some, _: self.completed(some, solved)[0], points, self.cost, block=self.cost)

    def completed(self, points: Array, solved: Mask) -> tuple[Array, Array, Array]:
        """The points with those linear parameters at their best; the residuals; and their terms' span."""
        points = np.where(solved, 0.0, points)
        rest = self.predictor.outputs(points, slice(None))
        residuals = self.weighted(self.likelihood.response - rest)
        if not solved.any():
            return points, residuals, residuals[:, None][:, :0]
        terms = self.weighted(self.predictor.slopes(points, np.flatnonzero(solved).tolist()))
        points[:, solved], residuals = regress(terms, residuals)
        return points, residuals, terms


def regress(terms: Array, residuals: Array) -> tuple[Array, Array]:
    """Coefficients and what is left. `terms` (batch, term, row) are overwritten with an orthonormal span.

    By modified Gram-Schmidt, which unlike LAPACK lets one bad point fail alone.
    """
    count = terms.shape[1]
    unmix, coefficients = np.tile(np.eye(count), (len(terms), 1, 1)), np.zeros(terms.shape[:2])
    for index in range(count):
        term, mix = terms[:, index], unmix[:, index]
        largest = np.abs(term).max(axis=1, keepdims=True) + 1e-300
        term /= largest
        mix /= largest
        if index:
            for _ in range(1 + (index > 1)):  # Once more, for what rounding left.
                overlaps = term[:, None] @ terms[:, :index].swapaxes(1, 2)
                term -= (overlaps @ terms[:, :index])[:, 0]
                mix -= (overlaps @ unmix[:, :index])[:, 0]
        length = norm(term)[:, None]
        length[length < REPEATS] = np.inf
        term /= length
        mix /= length
        share = dot(term, residuals)[:, None]
        residuals = residuals - share * term
        coefficients += share * mix
    return coefficients, residuals


class Separated(Objective):
    """Variable projection (Golub and Pereyra, 1973): the linear parameters are solved for at every point.

    That leaves fewer to search over, and straightens the narrow valleys that scale factors cause.
    """

    method = "levenberg-marquardt"

    def __init__(self, curve: Curve, held: Mask) -> None:
        super().__init__(curve.spec, curve.names, cost=curve.cost)
        self.tariff = curve.tariff
        self.curve, self.solved = curve, curve.solvable(held)
        self.geometry = curve.geometry.holding(self.solved)

    def value(self, points: Array) -> Array:
        def squares(points: Array, _: slice) -> Array:
            return norm(self.curve.completed(points, self.solved)[1]) ** 2

        return summed(squares, points, self.cost, block=self.cost)

    def derivatives(self, points: Array, curvature: Curvature) -> Derivatives:
        """Kaufman's (1975) Jacobian: the usual one, less what the linear terms can absorb."""
        points, residuals, terms = self.curve.completed(points, self.solved)
        whole = self.curve.weighted(self.curve.predictor.jacobian(points, slice(None)).matrix)
        jacobian = whole - whole @ terms.swapaxes(1, 2) @ terms
        jacobian[norm(jacobian) < REPEATS * norm(whole)] = 0
        gram = 2 * jacobian @ jacobian.swapaxes(1, 2)
        return Derivatives(dot(residuals, residuals), -2 * apply(jacobian, residuals), gram)
