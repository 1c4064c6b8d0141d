"""A start inside the model's domain, where R's first step often is not; on a long table, a close one."""

from typing import Any

import numpy as np

from ...core.charts import shown_rows
from ...geometry import Geometry
from ...geometry.nearest import nearest
from ...numerics.arrays import Array, Mask, dot
from ...optimize.loop import solve
from ...optimize.methods import Status, own_curvature, safe_method
from ...optimize.methods.curvature import Bfgs, Secant
from ...problem import LARGE, Starts
from .design import LinearModel
from .objective import Glm

THINNED = 16  # A long table is first fitted on one row in this many.
CHEAP_STEPS = 5
CLOSE = 5e-10  # After a step that gains this share of the value, the run needs the curvature only once.
BLUR = 1e-7  # The share of the value that single precision may get wrong.


class LinearStarts(Starts[Glm]):
    scattered = 30  # Further starts, if the objective is not convex.

    def guess(self, random: np.random.Generator) -> Array:
        """A level fit, then fits that cross the data in random directions."""
        glm, level = self.objective, self.level()
        if glm.convex:
            return warmed(glm, level[None], self.free)
        tilted = level + self.spread() * self.tilts(self.scattered, random)
        return glm.geometry.feasible(np.vstack([level, tilted]))

    def tilts(self, count: int, random: np.random.Generator) -> Array:
        """Moves in random directions, each of which gives eta a standard deviation of 1."""
        glm, moves = self.objective, np.zeros((count, len(self.free)))
        design = glm.part.rows(shown_rows(glm.cost))[:, self.free] / glm.part.lengths[self.free]
        tilts = np.linalg.lstsq(design, random.normal(size=(len(design), count)))[0].T
        etas = tilts @ design.T  # They are level if only the intercept is free, and then their size counts.
        tilts /= np.maximum(etas.std(axis=1), np.abs(etas).mean(axis=1) / 100)[:, None]
        moves[:, self.free] = np.nan_to_num(tilts) / glm.part.lengths[self.free]
        return moves

    def spread(self) -> float:
        """The standard deviation of eta in those fits."""
        return float(0.2 * (abs(self.objective.likelihood.typical_eta()) + 0.1) * np.sqrt(self.free.sum()))

    def level(self) -> Array:
        """Every fitted mean as near the average response as the known values allow."""
        glm = self.objective
        geometry, target = glm.geometry, glm.likelihood.typical_eta()
        point: Array = geometry.feasible(np.nan_to_num(self.known)[None])[0]
        free, rows = self.free & (point == 0), shown_rows(glm.cost)
        shortfall = target - glm.eta(point[None], rows)[0]
        if glm.design.has_intercept and free[0]:
            point[0] = shortfall.mean()
        elif free.any():
            point[free] = np.linalg.lstsq(glm.part.rows(rows)[:, free], shortfall)[0]
        point = geometry.feasible(point[None])[0]
        if glm.likelihood.bounded and self.free.any() and not np.isfinite(glm.value(point[None])[0]):
            return _inside(glm, point, self.known, target)
        return np.asarray(point)


def warmed(model: LinearModel[Any], start: Array, free: Mask) -> Array:
    """From one start to one near the optimum, if the model is convex and its passes are worth sparing.

    A sample gives a first fit and measures the curvature well. The next steps then need only the gradient
    on all the rows, at a third of the cost, and only to single precision.
    """
    if not model.convex or model.cost < LARGE or model.method == "newton":
        return start
    sample, geometry = model.sample(model.cost // THINNED), model.geometry.holding(~free)
    if sample is model:
        return start
    ends = solve(sample, safe_method(model), start, limit=12, tol=1e-4, geometry=geometry)
    if ends.status[0] != Status.SETTLED:
        return start
    point, best, last = ends.point, np.inf, None
    rough = model.edited(precision=np.float32) if model.likelihood.canonical else model
    measured = sample.local(point, "exact", Geometry(geometry.size)).curvature
    curvature = np.asarray(measured) * model.cost / sample.cost
    for _ in range(CHEAP_STEPS if model.method == "damped-newton" else 0):
        local = rough.derivatives(point, "none")._replace(curvature=curvature)
        if not local.value[0] < best + BLUR * abs(best):
            return start
        local = local if last is None else Bfgs().complete(local, geometry, point, last)
        start, best, curvature = point, local.value[0], np.asarray(local.curvature)
        point = geometry.lowest(point, local)
        last = Secant((point - start) @ geometry.dual.T, local.gradient, curvature, np.zeros(1, bool))
        if -dot(last.step, last.gradient)[0] < 2 * CLOSE * abs(best):
            break
    return point if np.isfinite(model.local(point, own_curvature(model)).value[0]) else start


def _inside(glm: Glm, point: Array, known: Array, target: float) -> Array:
    """The nearest point with every row some way inside the domain, if there is one."""
    family, free, geometry = glm.likelihood, np.isnan(known), glm.geometry
    design, eta = glm.part.rows()[:, free], glm.eta(point[None])[0]
    units, axes = 1 / (np.abs(design).max(axis=0) + 1e-300), np.eye(len(point))[:, free]
    normals = np.vstack([design, -design, axes, -axes]) * units
    for margin in min(target - family.low, family.high - target) * np.array([0.3, 1e-2, 1e-5]):
        to_edges = family.high - margin - eta, eta - family.low - margin
        room = np.concatenate([*to_edges, geometry.upper - point, point - geometry.lower])
        move = nearest(normals[np.isfinite(room)], room[np.isfinite(room)])[0]
        if np.isfinite(move).all():
            return np.asarray(point + axes @ (move * units))
    return point
