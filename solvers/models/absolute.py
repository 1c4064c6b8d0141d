"""Least absolute deviations: regression for the median. Its loss is piecewise linear.

The least sum of w |r| equals the greatest sum of d r, over multipliers d within plus or minus w for which
X'd = 0. So the multipliers at the lowest corner prove that it is the optimum.
"""

from functools import cached_property
from itertools import compress
from statistics import NormalDist
from typing import Any, NamedTuple, Self

import numpy as np

from ..core.charts import shown_rows
from ..core.findings import Check, Evidence, Finding, Idea
from ..core.phrases import apart, counted, figure, listed, settings
from ..core.spec import Spec
from ..geometry import Geometry, Walls
from ..geometry.vertex import lowest_corner
from ..numerics.arrays import EPS, Array, Mask, norm
from ..numerics.derivatives import Curvature, Derivatives
from ..numerics.passes import pieces, summed
from ..problem import Checks, Objective, Problem, Sampling
from .families.exponential import Squares
from .families.links import LINKS
from .linear import collinearity
from .linear.charts import LinearReport
from .linear.objective import Glm
from .linear.predictor import Linear
from .linear.starts import LinearStarts
from .parts.model import WEIGHTS, Model, Request
from .parts.regression import Rows
from .parts.rows import numeric_response, on_rows, read_design, read_weights
from .parts.ties import TIED, uniqueness, within_cone
lazy from ..formulas import Design

MANY_ROWS, MANY_POINTS = 5_000, 64
CREEPING = 1e-3  # A reweighted fit that gains less than this share of the loss is about to creep.
PASSES = 5  # Of the walk to the lowest corner.
JITTER = 1e-10  # Of a typical residual. It parts tied rows, among which the walk could circle for ever.


class Optimum(NamedTuple):
    point: Array
    multipliers: Array  # For each row.
    forces: Array  # For each bound: what the loss would gain per unit, were it eased.


class Deviations(Squares):
    """Its `terms` are still those of least squares, for the start and the charts."""

    measure = "sum of absolute residuals"

    def loss(self, eta: Array, rows: Rows) -> Array:
        return np.abs(eta - self.response[rows])

    def objective(self, total: Array) -> tuple[Array, Any]:
        return total, 1.0


class Absolute(Glm):
    smooth = False
    _optimum: Optimum | None = None  # The last one found.

    def __init__(self, spec: Spec, design: Design, weights: Array | None) -> None:
        super().__init__(spec, design, Deviations(LINKS["identity"], numeric_response(design), weights))
        self.method, self.offers = "mm", frozenset({"values", "mm"})
        self.weights = np.ones(self.cost) if weights is None else weights
        self.bounds = self.geometry.constraints or Walls(np.empty((0, len(self.names))), np.empty(0))
        shown = shown_rows(self.cost)
        sizes = np.abs(self.likelihood.response[shown])
        self.ordinary = float(np.median(sizes[sizes > 0])) if sizes.any() else 0.0  # The size of a response,
        self.reach = np.median(np.abs(self.predictor.matrix[shown]), axis=0)  # and of each column.

    def sample(self, rows: int) -> Self:
        """MM moves every parameter, so a first fit to a sample would not keep the user's starts."""
        return self

    def local(self, points: Array, curvature: Curvature, geometry: Geometry | None = None) -> Derivatives:
        """The expected curvature is not the exact one, which is zero."""
        return Objective.local(self, points, curvature, geometry)

    def residuals(self, points: Array, rows: Any = slice(None)) -> Array:
        residuals: Array = self.likelihood.response[rows] - self.eta(points, rows)
        return residuals

    def typical(self, point: Array) -> float:
        """The size of a residual, whatever the outliers and exact fits."""
        rows = slice(None, None, 1 + self.cost // 4_000)
        sizes, rounding = np.abs(self.residuals(point[None], rows)[0]), self.rounding(point, rows)
        sizes = np.sort(sizes[sizes > 100 * rounding])
        return float(sizes[len(sizes) // 2] if len(sizes) else rounding.max()) or 1e-100

    def value(self, points: Array) -> Array:
        return (self.within(points) if len(points) >= MANY_POINTS else self).total(points)

    def within(self, points: Array) -> Self:
        """Rows whose residuals keep their signs throughout the box add up to a single row."""
        low, high, matrix = points.min(axis=0), points.max(axis=0), self.predictor.matrix
        if self.cost < MANY_ROWS // 10 or not np.isfinite(high - low).all():
            return self
        centre, moves = (low + high)[None] / 2, np.diag((high - low) / 2)[high > low]
        residuals = self.residuals(centre)[0]
        turning = np.abs(residuals) <= np.abs(self.change(moves)).sum(axis=0)
        if turning.mean() > 0.5:
            return self
        signs = np.sign(residuals) * self.weights * ~turning
        matrix, weights = np.vstack([matrix[turning], signs @ matrix]), np.append(self.weights[turning], 1.0)
        response = np.append(residuals[turning], signs @ residuals) + matrix @ self.coefficients(centre)[0]
        likelihood = Deviations(LINKS["identity"], response, weights)
        return self.edited(
            predictor=Linear(matrix), likelihood=likelihood, weights=weights, cost=len(weights)
        )

    def derivatives(self, points: Array, curvature: Curvature) -> Derivatives:
        """On a facet. The expected curvature is what standard errors rest on."""

        def slopes(some: Array, rows: slice) -> Array:
            return self.predictor.score(-np.sign(self.residuals(some, rows)) * self.weights[rows], rows)

        local = Derivatives(self.total(points), summed(slopes, points, self.cost))
        if curvature == "expected":
            return local._replace(curvature=np.array([self._precision(point) for point in points]))
        flat = np.zeros((*points.shape, points.shape[1]))
        return local if curvature == "none" else local._replace(curvature=flat)

    def rounding(self, point: Array, rows: slice = slice(None)) -> Array:
        """Of each residual: from its own terms, and from the ordinary rows that decided the point."""
        sizes, matrix = np.abs(self.geometry.dual) @ np.abs(point), self.predictor.matrix[rows]
        rounding: Array = np.abs(self.likelihood.response[rows]) + self.ordinary + self.reach @ sizes
        for _, block in pieces(1, len(matrix)):
            rounding[block] += np.abs(matrix[block]) @ sizes
        return 16 * EPS * rounding

    def fitted_exactly(self, point: Array) -> Mask:
        residuals = self.residuals(point[None])[0]
        exact: Mask = np.abs(residuals) <= self.rounding(point) + 1e-9 * self.typical(point)
        return exact & (self.weights > 0)

    def minimize_surrogate(self, points: Array) -> Array:
        """|r| lies below (r^2 / c + c) / 2 and touches it at |r| = c, so weighted least squares improves.

        Such steps only ever creep up on a corner. Once they slow, the last one goes to the exact optimum.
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
            targets[slow] = self.optimum(points[slow.argmax()]).point
        return targets

    def optimum(self, near: Array) -> Optimum:
        """A pass from far away jitters too coarsely, and then another follows from where it ended."""
        for _ in range(0 if self._optimum else PASSES):
            self._optimum = found = self._walked(near)
            excess, allowed = self.gap(near := found.point, found)
            if not excess > allowed / 100:
                break
        assert self._optimum
        return self._optimum

    def gap(self, point: Array, optimum: Optimum) -> tuple[float, float]:
        """How far the loss is above the floor that the multipliers prove; and how much of that means nothing.

        It is summed row by row, so that no outlier can hide it.
        """
        residuals, room = self.residuals(point[None])[0], self.bounds.limits - self.bounds.normals @ point
        waste = self.weights - optimum.multipliers * np.sign(residuals)
        allowed = 1e-8 * self.typical(point) * self.weights.mean() + 100 * waste @ self.rounding(point)
        return float(np.abs(waste) @ np.abs(residuals) + optimum.forces @ room), float(allowed)

    def level(self, optimum: Optimum) -> Array:
        """As columns, a move along which the loss stays the same; then a basis of all such moves.

        A row that is fitted exactly may leave the fit only if its multiplier is at a limit, and to that side.
        """
        point, multipliers, forces = optimum
        walls, slight = self.bounds.normals @ self.moves, TIED * self.weights.mean()
        pinned = np.append(self.weights - np.abs(multipliers), forces * norm(walls)) > slight
        tight = pinned | np.append(self.fitted_exactly(point), self.geometry.touching(point[None]))
        exact, pinned = tight[: self.cost], pinned[tight]
        rows = np.copysign(1, multipliers[exact])[:, None] * self.predictor.matrix[exact] @ self.frame
        normals = np.vstack([rows, (walls / norm(walls)[:, None])[tight[self.cost :]]])
        face = _unmoved(normals[pinned])
        normals = np.where(norm(normals @ face)[:, None] > TIED * norm(normals)[:, None], normals @ face, 0.0)
        mix = within_cone(-normals) + _unmoved(normals).sum(axis=1)
        moves = self.moves @ face @ np.column_stack([mix, _unmoved(normals[normals @ mix > -TIED])])
        return np.where(np.abs(moves) > 1e-8 * norm(self.moves)[:, None], moves, 0.0)

    @cached_property
    def frame(self) -> Array:
        """Free directions in the basis, along which the fitted values change independently and by about 1."""
        free = np.eye(len(self.names)) if self.geometry.freedom is None else self.geometry.freedom
        free = free / norm(free.T * np.where(self.units > 0, self.units, 1.0))
        values, axes = np.linalg.eigh(free.T @ self.part.gram @ free)
        return np.asarray(free @ axes / np.sqrt(np.where(values > 1e-14, values, 1.0)))

    @cached_property
    def moves(self) -> Array:
        """The same in the parameters."""
        return np.asarray(self.geometry.basis @ self.frame * ~self.geometry.held[:, None])

    def _walked(self, point: Array) -> Optimum:
        """Only rows with small residuals take part: the rest keep their signs (Portnoy and Koenker, 1997)."""
        matrix, weights, residuals = self.predictor.matrix, self.weights, self.residuals(point[None])[0]
        shaken = residuals + JITTER * self.typical(point) * np.random.default_rng(0).uniform(-1, 1, self.cost)
        lengths = norm(walls := self.bounds.normals @ self.moves)
        room = np.maximum(self.bounds.limits - self.bounds.normals @ point, 0) / lengths
        distance = np.where(weights > 0, np.abs(shaken), np.inf)
        count = int(self.cost ** (2 / 3) * np.sqrt(len(point))) + 1_000
        while True:
            everything = count >= self.likelihood.count
            near = weights > 0 if everything else distance <= np.partition(distance, count)[count]
            multipliers = np.where(near, 0.0, np.copysign(weights, shaken))
            rows = np.vstack([matrix[near] @ self.frame, walls / lengths[:, None]])
            costs = np.hstack([np.outer([1, -1], weights[near]), np.outer([0, -np.inf], np.ones(len(room)))])
            misses, pull = np.append(shaken[near], room), multipliers @ matrix @ self.frame
            corner = lowest_corner(rows, misses, costs, pull, 1e-13 * weights.sum())
            if (
                corner
                and (multipliers * (shaken - matrix @ (self.frame @ corner.step(rows, misses))) >= 0).all()
            ):
                break
            if everything:  # These multipliers prove no more than that the loss is never negative.
                return Optimum(point, 0 * weights, 0 * lengths)
            count *= 3
        multipliers[near], forces = np.split(corner.multipliers, [near.sum()])
        step = corner.step(rows, np.append(residuals[near], room))
        rounding = 1e-14 * (np.abs(point) + np.abs(self.moves) @ np.abs(step))
        rounding += 1e-15 * self.ordinary / self.part.lengths
        point = point + self.moves @ step
        for bound in (self.geometry.lower, self.geometry.upper, 0.0):
            point = np.where(~self.geometry.held & (np.abs(point - bound) <= rounding), bound, point)
        return Optimum(self.geometry.feasible(point[None])[0], multipliers, -forces / lengths)

    def _precision(self, point: Array) -> Array:
        """The inverse of Powell's kernel sandwich, with Hall and Sheather's bandwidth."""
        normal, count = NormalDist(), self.likelihood.count
        residuals = self.weights * self.residuals(point[None])[0]
        used = residuals[self.weights > 0]
        share = min((1.5 * (normal.inv_cdf(0.975) * normal.pdf(0)) ** 2 / count) ** (1 / 3), 0.49)
        spread = min(used.std(ddof=1), np.ptp(np.quantile(used, [0.25, 0.75])) / 1.34)
        width = 2 * normal.inv_cdf(0.5 + share) * spread
        density = np.exp(-0.5 * (residuals / width) ** 2) * normal.pdf(0) / width
        bread, meat = np.zeros((2, len(point), len(point)))
        for _, rows in pieces(1, self.cost):
            squares = self.weights[None, rows] ** 2
            bread += self.predictor.information(squares * density[rows], rows)[0]
            meat += self.predictor.information(squares / 4, rows)[0]
        bread, meat = bread @ self.frame, self.frame.T @ meat @ self.frame
        return np.asarray(bread @ np.linalg.pinv(meat, hermitian=True) @ bread.T)


def _unmoved(normals: Array) -> Array:
    """The directions, as columns, in which a move changes none of those rows."""
    _, sizes, axes = np.linalg.svd(np.linalg.qr(normals, mode="r"))
    return axes[np.count_nonzero(sizes > TIED * sizes.max(initial=0.0)) :].T


class AbsoluteStarts(LinearStarts):
    def guess(self, random: np.random.Generator) -> Array:
        """Where a pass over the rows takes time, least squares saves several."""
        absolute, start = self.objective, super().guess(random)
        if absolute.cost < MANY_ROWS:
            return start
        return absolute.geometry.holding(~self.free).lowest(start, Glm.derivatives(absolute, start, "exact"))


class AbsoluteChecks(Checks[Absolute]):
    def certifies(self, point: Array) -> bool:
        return self._certificate(point).passed

    def examine(self, point: Array) -> Finding | tuple[Check, ...]:
        absolute = self.objective
        found = collinearity.examine(absolute.spec, absolute.names, absolute.geometry.held, absolute.parts)
        if isinstance(found, Finding):
            return found
        checks = (*found, self._certificate(point))
        if not checks[-1].passed:
            return Finding("stalled", "This point is not the minimum.", checks=checks)
        moves = absolute.level(optimum := absolute.optimum(point))
        checks = (*checks, uniqueness(moves.shape[1] - 1))
        return checks if checks[-1].passed else self._face(optimum, moves[:, 0], moves[:, 1:], checks)

    def _certificate(self, point: Array) -> Check:
        absolute, evidence = self.objective, Evidence(points=point[None])
        defined = np.isfinite(absolute.local(point[None], "exact").value[0])
        excess, allowed = absolute.gap(point, absolute.optimum(point)) if defined else (np.inf, 0.0)
        detail = f"{figure(excess, 2)} to gain; limit {figure(allowed, 2)}"
        return Check("Zero is a subgradient", excess <= allowed, excess, allowed, detail, evidence)

    def _face(self, optimum: Optimum, direction: Array, basis: Array, checks: tuple[Check, ...]) -> Finding:
        """At each end of the level stretch a residual would take the wrong sign, or there is a bound."""
        absolute, point, (normals, limits) = self.objective, optimum.point, self.objective.bounds
        signs = np.sign(optimum.multipliers)
        room = np.append(signs * absolute.residuals(point[None])[0], limits - normals @ point)
        rates = np.append(signs * absolute.change(direction[None])[0], normals @ direction)
        rates[: len(signs)] *= np.abs(rates[: len(signs)]) > TIED
        times = room / rates
        reach = times[rates < 0].max(initial=-np.inf), times[rates > 0].min(initial=np.inf)
        ends, last = point + np.outer(reach, direction), np.flatnonzero(direction)[-1]
        culprits, (low, high) = (
            tuple(compress(absolute.names, basis.any(axis=1))),
            apart(*sorted(ends[:, last])),
        )
        others = [name for name in culprits if name != absolute.names[last]]
        message = (
            f"The {absolute.name} is at its minimum, but it is just as low for any {absolute.names[last]} "
            f"from {low} to {high}{f', with {listed(others)} moving too' * bool(others)}. Like the median of "
            "an even number of values, the fit can lie anywhere in between."
        )
        middle, shares, ideas = ends.mean(axis=0), basis / np.maximum(norm(basis), 1e-300)[:, None], []
        if np.isfinite(middle).all():
            # The last parameters that can move independently: fixing them leaves no freedom.
            ranks = [np.linalg.matrix_rank(shares[index:], 1e-6) for index in range(len(point))]
            pins = {absolute.names[x]: float(middle[x]) for x in np.flatnonzero(np.diff(ranks, append=0))}
            spec = absolute.spec.fixing(pins)
            ideas.append(Idea(f"Fix {settings(absolute.names, middle, pins)}, halfway", spec))
        evidence = Evidence(direction=direction, points=ends)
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
