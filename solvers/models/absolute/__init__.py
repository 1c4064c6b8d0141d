"""Least absolute deviations: regression for the median."""

import numpy as np

from ...core.findings import Check, Evidence, Finding, Idea
from ...core.phrases import apart, counted, figure, listed, settings
from ...numerics.arrays import Array
from ...numerics.derivatives import Derivatives
from ...numerics.passes import pieces
from ...problem import Checks, Problem, Sampling
from ..linear import collinearity
from ..linear.charts import LinearReport
from ..linear.objective import Glm
from ..linear.starts import LinearStarts
from ..parts.model import WEIGHTS, Model, Request
from ..parts.rows import on_rows, read_design, read_weights
from ..parts.ties import uniqueness
from .loss import MANY_ROWS, AbsoluteLoss
from .optimum import Optimum, gap, optimum_near

CREEPING = 1e-3  # A reweighted fit that gains less than this share of the loss is about to creep.


class Absolute(AbsoluteLoss):
    _optimum: Optimum | None = None  # The last one found.

    def minimize_surrogate(self, points: Array) -> Array:
        """|r| lies below (r^2 / c + c) / 2 and touches it at |r| = c, so weighted least squares improves.

        Such steps only ever creep up on a corner. Once they slow, the last one follows the edges down to it.
        """
        known = self._optimum
        if known is not None and (points == known.point).all():
            return points
        value, gradient = self.value(points), np.zeros(points.shape)
        matrix, least = np.zeros((*points.shape, points.shape[1])), 1e-6 * value[:, None] / self.weights.sum()
        for batch, rows in pieces(len(points), self.cost):
            residuals = self.residuals(points[batch], rows)
            weights = self.weights[rows] / np.maximum(np.abs(residuals), least[batch])
            gradient[batch] -= self.predictor.score(weights * residuals, rows)
            matrix[batch] += self.predictor.information(weights, rows)
        targets = self.geometry.lowest(points, Derivatives(value, gradient, matrix))
        slow = ~(self.value(targets) < (1 - CREEPING) * value)
        if slow.any():
            if len(points) == 1:  # On a level face, where a run ends must not depend on earlier runs.
                self._optimum = None
            found = self.optimum(points[slow.argmax()])
            targets[slow] = points[slow] if found is None else found.point
        return targets

    def optimum(self, near: Array) -> Optimum | None:
        self._optimum = found = self._optimum or optimum_near(self, near)
        return found


class AbsoluteStarts(LinearStarts):
    def guess(self, random: np.random.Generator) -> Array:
        """Where a pass over the rows takes time, least squares saves several."""
        absolute, start = self.objective, super().guess(random)
        if absolute.cost < MANY_ROWS:
            return start
        return absolute.geometry.holding(~self.free).lowest(start, Glm.derivatives(absolute, start, "exact"))


class AbsoluteChecks(Checks[Absolute]):
    def certifies(self, point: Array) -> bool:
        absolute = self.objective
        optimum = absolute.optimum(point)
        return optimum is not None and self._certificate(point, optimum).passed

    def _certificate(self, point: Array, optimum: Optimum) -> Check:
        absolute = self.objective
        excess, allowed = gap(absolute, point, optimum)
        detail = f"{figure(excess, 2)} to gain; limit {figure(allowed, 2)}"
        return Check(
            "Zero is a subgradient", excess <= allowed, excess, allowed, detail, Evidence(points=point[None])
        )

    def examine(self, point: Array) -> Finding | tuple[Check, ...]:
        absolute = self.objective
        independent = collinearity.examine(
            absolute.spec, absolute.names, absolute.geometry.held, absolute.parts
        )
        if isinstance(independent, Finding):
            return independent
        defined = np.isfinite(absolute.local(point[None], "exact").value[0])
        optimum = absolute.optimum(point) if defined else None
        checks = independent if optimum is None else (*independent, self._certificate(point, optimum))
        if optimum is None or not checks[-1].passed:
            return Finding("stalled", "This point is not the minimum.", checks=checks)
        checks = (*checks, uniqueness(optimum.level.shape[1]))
        return self._face(optimum.point, optimum.level, checks) if optimum.level.size else checks

    def _face(self, point: Array, moves: Array, checks: tuple[Check, ...]) -> Finding:
        """The level stretch ends where another residual changes sign, or at a bound."""
        absolute = self.objective
        geometry, direction = absolute.geometry, moves.sum(axis=1)
        to_rows = absolute.residuals(point[None])[0] / absolute.change(direction[None])[0]
        to_bounds = (np.where(direction > 0, geometry.upper, geometry.lower) - point) / direction
        reach = np.append(to_rows[~absolute.fitted_exactly(point) & (absolute.weights > 0)], to_bounds)
        end = point + reach[reach > 0].min(initial=np.inf) * direction
        moving = np.flatnonzero(direction)
        culprits, last = tuple(absolute.names[index] for index in moving), moving[-1]
        low, high = apart(*sorted([point[last], end[last]]))
        others = f", with {listed(culprits[:-1])} moving too" if len(moving) > 1 else ""
        message = (
            f"The {absolute.name} is at its minimum, but it is just as low for any {culprits[-1]} "
            f"from {low} to {high}{others}. Like the median of an even number of values, "
            "the fit can lie anywhere in between."
        )
        middle, ideas = (point + end) / 2, []
        if np.isfinite(middle).all():
            pins = {absolute.names[index]: float(middle[index]) for index in moving[-moves.shape[1] :]}
            spec = absolute.spec.fixing(pins)
            ideas.append(Idea(f"Fix {settings(absolute.names, middle, pins)}, halfway", spec))
        evidence = Evidence(direction=direction, points=np.array([point, end]))
        return Finding(
            "not-unique", message, "not-identified", culprits, evidence, checks, ideas=tuple(ideas)
        )


class AbsoluteReport(LinearReport):
    objective: Absolute

    def sampling(self, point: Array) -> Sampling | str:
        absolute = self.objective
        count, size = absolute.likelihood.count, absolute.geometry.dimension
        exact = int(absolute.fitted_exactly(point).sum())
        if exact > size + 0.25 * (count - size) or count < size + 8:
            return (
                f"Standard errors are withheld: with {exact:,} of {counted(count, 'row')} fitted exactly, "
                "the residuals cannot show how densely the errors lie near zero."
            )
        return Sampling(
            "expected", degrees=count - size, statistics={"degrees of freedom": float(count - size)}
        )


def _build(request: Request) -> Problem:
    design = read_design(request)
    absolute = Absolute(request.spec, design, read_weights(request, design.selection))
    checks, report = AbsoluteChecks(absolute), AbsoluteReport(absolute)
    return on_rows(design.selection, design.notices, absolute, AbsoluteStarts, checks, report)


ABSOLUTE = Model(
    "absolute",
    "Least absolute deviations",
    "A line or plane for the median, which outliers in the response barely move.",
    "y ~ x + group",
    _build,
    lambda columns: columns.regression(columns.numbers),
    (WEIGHTS,),
)
