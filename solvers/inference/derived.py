"""A function of the parameters, treated as a parameter, so that it has a profile like any other."""

import numpy as np

from ..numerics.arrays import EPS, Array
from ..numerics.derivatives import Curvature, Derivatives
from ..problem import Objective
lazy from ..formulas import Evaluator

ROUNDS = 60  # Of Newton's method, to find the parameter that gives the quantity its value.


def differentiated(quantity: Evaluator, points: Array, order: int = 1) -> Derivatives:
    jet, (count, size) = quantity(points, order), points.shape
    gradient, hessian = np.zeros((count, size)), np.zeros((count, size, size * (order == 2)))
    for index, slope in jet.gradient.items():
        gradient[:, index] = slope[:, 0]
    for (i, j), bend in jet.hessian.items():
        hessian[:, i, j] = hessian[:, j, i] = bend[:, 0]
    return Derivatives(np.broadcast_to(jet.value[:, 0], count), gradient, hessian)


class Substituted(Objective):
    """The same objective, with a quantity g in the place of parameter j.

    With T = d parameters / d ours, the gradient is T'f' and the curvature T'(f'' - g'' f_j / g_j)T.
    """

    def __init__(self, whole: Objective, quantity: Evaluator, index: int, guess: float) -> None:
        """`guess` is a value of that parameter, from which to solve for it."""
        vars(self).update(spec=whole.spec, names=whole.names, cost=whole.cost, fixed=whole.fixed, _recent={})
        self.whole, self.quantity, self.index, self.guess = whole, quantity, index, guess
        own, geometry = np.arange(len(whole.names)) == index, whole.geometry
        lower, upper = np.where(own, -np.inf, geometry.lower), np.where(own, np.inf, geometry.upper)
        self.geometry = geometry.edited(lower=lower, upper=upper)
        self.offers = whole.offers & (Objective.offers | {"expected curvature"})
        self.method = "levenberg-marquardt" if "expected curvature" in self.offers else "trust-region"

    def original(self, points: Array) -> Array:
        """NaN where no allowed value of the parameter gives the quantity."""
        index, geometry, wanted = self.index, self.whole.geometry, points[:, self.index]
        trial, step = points.copy(), np.zeros(len(points))
        best, miss = np.full(len(points), self.guess), np.full(len(points), np.inf)
        for _ in range(ROUNDS):  # A step that comes no nearer is halved.
            trial[:, index] = (best + step).clip(geometry.lower[index], geometry.upper[index])
            value, gradient, *_ = differentiated(self.quantity, trial)
            nearer = np.abs(wanted - value) < miss
            best, miss = np.where(nearer, trial[:, index], best), np.fmin(miss, np.abs(wanted - value))
            step = np.where(nearer, (wanted - value) / gradient[:, index], step / 2)
            if not (np.abs(step) > 4 * EPS * np.abs(best)).any():
                break
        trial[:, index] = best
        value, gradient, *_ = differentiated(self.quantity, trial)
        size = np.abs(wanted) + np.abs(gradient * trial).sum(axis=1)
        return np.where((miss <= np.sqrt(EPS) * size)[:, None], trial, np.nan)

    def value(self, points: Array) -> Array:
        return self.whole.value(self.original(points))

    def error(self, points: Array, values: Array) -> Array:
        return self.whole.error(self.original(points), values)

    def derivatives(self, points: Array, curvature: Curvature) -> Derivatives:
        index, points = self.index, self.original(points)
        local, quantity = self.whole.derivatives(points, curvature), differentiated(self.quantity, points, 2)
        slope = quantity.gradient[:, index]
        change = np.tile(np.eye(points.shape[1]), (len(points), 1, 1))
        change[:, index] = -quantity.gradient / slope[:, None]
        change[:, index, index] = 1 / slope
        gradient, matrix = (local.gradient[:, None] @ change)[:, 0], local.curvature
        if matrix is not None and curvature == "exact":
            pull = local.gradient[:, index] / slope
            matrix = matrix - pull[:, None, None] * np.asarray(quantity.curvature)
        return Derivatives(local.value, gradient, None if matrix is None else change.mT @ matrix @ change)
