"""Starts for a curve whose parameters differ between groups, such as `Vm[state]*conc/(K[state] + conc)`.

Drawing them all at once fails from a few groups on. So the search begins from the curve with the groups
pooled, and then takes one group at a time.
"""

from dataclasses import replace

import numpy as np

from ....numerics.arrays import Array, Index, Mask
from ...families.exponential import least_squares
from ..formula import Typed
from ..separable import Curve
from .starts import STARTS, CurveStarts
lazy from ....formulas import Formula, Node

FEW_GROUPS = 6  # Up to which drawing every parameter at once is worth trying too.


class GroupedStarts(CurveStarts):
    def __init__(self, formula: Formula, curve: Curve, known: Array) -> None:
        super().__init__(curve, known)
        self.parameters = list(formula.parameters.values())
        self.families = tuple(dict.fromkeys(parameter.family for parameter in self.parameters))
        self.family = np.array([self.families.index(parameter.family) for parameter in self.parameters])
        # In a regression formula the intercept takes the pooled value, and the other terms start at zero.
        levelled = np.array([x.level is not None for x in self.parameters])
        self.carries = levelled | (np.diff(self.family, prepend=-1) != 0)
        self.groups = {
            (x.column, formula.selection.code(x.column, x.level)): np.array(
                [(other.column, other.level) == (x.column, x.level) for other in self.parameters]
            )
            for x in self.parameters
            if x.column and x.level is not None
        }

    def guess(self, random: np.random.Generator) -> Array:
        if not self.nonlinear.any():
            return super().guess(random)
        drawn = super().guess(random) if len(self.groups) <= FEW_GROUPS else np.empty((0, len(self.known)))
        pooled = self._pooled(np.arange(self.objective.cost), np.full(len(self.known), np.nan), random)
        apart, data = pooled[:2].copy(), self.objective.predictor.data
        for (column, code), own in self.groups.items():
            if (own & self.nonlinear).any() and len(rows := np.flatnonzero(data[column] == code)):
                shared = np.where(own | ~self.nonlinear | ~self.carries, np.nan, pooled[0])
                apart[:, own] = np.resize(self._pooled(rows, shared, random, own), apart.shape)[:, own]
        return np.vstack([self._completed(np.vstack([apart, pooled[: STARTS // 3]])), drawn[: STARTS // 3]])

    def vary(self, best: Array, random: np.random.Generator) -> Array:
        """A group that has gone astray is given the values of a typical one."""
        typical = np.array([np.median(best[0, self.family == family]) for family in self.family])
        owns = [own & self.free for own in self.groups.values() if (own & self.nonlinear).any()]
        if not owns:
            return super().vary(best, random)
        mended = np.array([np.where(own, typical, best[0]) for own in (*owns, np.any(owns, axis=0))])
        furthest = np.argsort(-np.nan_to_num(np.abs(np.log(np.abs(mended / best[0])))).max(axis=1))
        mended = self.objective.geometry.feasible(mended[furthest[: STARTS // 3]])
        return np.vstack([self._completed(mended), super().vary(best, random)])

    def _pooled(
        self, rows: Index, given: Array, random: np.random.Generator, own: Mask | None = None
    ) -> Array:
        """Guesses for those rows with one value for each family, as points of the whole curve."""
        curve, whole = self.objective, self.objective.predictor.expression

        def pooled(node: Node) -> Node:
            if node.kind != "sum" or not node.name:
                return node
            return replace(node, kind="parameter", operands=(), operators=())

        expression = replace(whole, tree=whole.tree.rewritten(pooled), parameters=self.families)
        data = {name: curve.predictor.data[name][rows] for name in expression.columns}
        if not data or set(expression.tree.names("parameter")) != set(self.families):
            return curve.geometry.feasible(np.where(self.free, 1.0, self.known)[None])
        # The member that stands for each family: this group's, or else the first.
        order = np.argsort(~own, kind="stable") if own is not None else np.arange(len(self.family))
        members = order[np.unique(self.family[order], return_index=True)[1]]
        sides = zip(self.families, curve.geometry.lower[members], curve.geometry.upper[members], strict=True)
        spec = replace(curve.spec, fix={}, bound={name: (low, high) for name, low, high in sides})
        kept = curve.likelihood.keep(rows)
        simple = Curve(spec, Typed(expression, data, len(rows)), least_squares(kept.response, kept.weights))
        guesses = CurveStarts(simple, np.where(self.free, given, self.known)[members]).guess(random)
        points = np.where(self.free, guesses[:, self.family] * self.carries, self.known)
        return curve.geometry.feasible(points)
