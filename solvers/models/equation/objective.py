"""Equations f(x) = 0, as the sum of the squares of f.

Newton's step for roots goes to where every tangent is zero, J s = -f. That is also the step to the bottom of
the quadratic |f + J s|^2, whose curvature 2 J'J is the "expected" one here.
"""

from dataclasses import replace

import numpy as np

from ...core.spec import Spec
from ...numerics.arrays import EPS, Array, Mask, apply, dot
from ...numerics.derivatives import Curvature, Derivatives
from ..typed.formula import Typed
from ..typed.function import Total
lazy from ...formulas import Expression
lazy from ...formulas.syntax import chained

ROUNDINGS = 1e4  # An equation holds if its sides differ by no more than this many.


class System(Total):
    offers = Total.offers | {"expected curvature", "roots"}
    bounded_below = True

    def __init__(self, spec: Spec, equations: tuple[Expression, ...]) -> None:
        squares = [chained("product", [x.tree, x.tree], x.tree.span) for x in equations]
        whole = replace(equations[0], tree=chained("sum", squares, (0, len(spec.formula))))
        super().__init__(spec, Typed(whole, {}), None, maximize=False)
        self.equations = [Typed(equation, {}) for equation in equations]
        self.labels = [equation.typed(equation.tree) for equation in equations]
        self.name, self.method = "squared residual", "levenberg-marquardt"

    def residuals(self, points: Array) -> Array:
        """Each left side less its right, as (batch, equations)."""
        return np.hstack([equation.outputs(points, slice(None)) for equation in self.equations])

    def tangents(self, points: Array) -> tuple[Array, Array]:
        """The residuals, and their Jacobian (batch, equations, unknowns)."""
        values, slopes, _ = zip(*(x.jacobian(points, slice(None)) for x in self.equations), strict=True)
        return np.hstack(values), np.concatenate(slopes, axis=2).swapaxes(1, 2)

    def derivatives(self, points: Array, curvature: Curvature) -> Derivatives:
        if curvature != "expected":
            return super().derivatives(points, curvature)
        residuals, jacobian = self.tangents(points)
        missing = np.zeros((len(points), max(len(self.names) - len(self.equations), 0), len(self.names)))
        root, turned = np.sqrt(2) * np.concatenate([jacobian, missing], axis=1), jacobian.swapaxes(1, 2)
        gradient, matrix = 2 * apply(turned, residuals), 2 * turned @ jacobian
        return Derivatives(dot(residuals, residuals), gradient, matrix, root if len(self.names) > 1 else None)

    def error(self, points: Array, values: Array) -> Array:
        residuals, errors = self._bounded(points)
        return np.asarray(dot(2 * np.abs(residuals) + errors, errors) + EPS * values)

    def step(self, point: Array) -> Array:
        """Newton's, or the least-squares one if the tangents have no one common zero."""
        [residuals], [jacobian] = self.tangents(point[None])
        if not np.isfinite(jacobian * residuals[:, None]).all():
            return np.nan * point
        jacobian = jacobian * ~self.geometry.held
        units = np.abs(jacobian).max(axis=1) + 1e-300 if len(residuals) <= len(point) else 1 + 0 * residuals
        return np.asarray(-np.linalg.lstsq(jacobian / units[:, None], residuals / units)[0])

    def slack(self, points: Array) -> Array:
        """For each equation, by how much rounding can part its sides: its own, or that of its unknowns."""
        slopes = np.abs(np.nan_to_num(self.tangents(points)[1], posinf=0, neginf=0))
        return np.asarray(ROUNDINGS * (self._bounded(points)[1] + EPS * apply(slopes, np.abs(points))))

    def holds(self, points: Array) -> Mask:
        """As (batch, equations)."""
        return np.asarray(np.abs(self.residuals(points)) <= self.slack(points))

    def balanced(self, points: Array) -> Mask:
        """For each point, whether rounding in the formula could be all that parts the sides."""
        residuals, errors = self._bounded(points)
        return np.asarray((np.abs(residuals) <= errors).all(axis=1) & np.isfinite(errors).all(axis=1))

    def _bounded(self, points: Array) -> tuple[Array, Array]:
        _, residuals, errors = zip(*(equation.bounded(points) for equation in self.equations), strict=True)
        return np.hstack(residuals), np.hstack(errors)
