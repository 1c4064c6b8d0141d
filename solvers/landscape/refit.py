"""The best that the other parameters can do while some are held."""

from collections.abc import Sequence

import numpy as np

from ..numerics.arrays import Array
from ..numerics.spectrum import Spectrum, natural_scale
from ..optimize.loop import Ends, settle
from ..optimize.methods import METHODS
from ..probes.multistart import safe_method
from ..problem import Problem

LIMIT = 200
LEGS = 5
TOLERANCE = 1e-7  # On the parameters, so about its square on the objective.
MATRIX_CELLS = 500_000  # In one batch of runs, which keeps a dozen such arrays.


def batch_size(problem: Problem) -> int:
    return int(np.clip(MATRIX_CELLS // len(problem.names) ** 2, 1, 65_536))


class Refitter:
    def __init__(self, problem: Problem, held: Sequence[int], anchor: Array) -> None:
        self.problem, self.held, self.anchor = problem, list(held), anchor
        self.geometry = problem.geometry.holding(np.isin(np.arange(len(anchor)), held))
        with np.errstate(all="ignore"):
            self.valley = self._valley()

    def refit(self, points: Array, near: Array | None = None) -> tuple[Array, Array]:
        """The refitted points, and their values or NaN. `near` is a point in the valley, to set out from."""
        near = self.anchor if near is None else near
        ends, values = points.copy(), np.full(len(points), np.nan)
        usable = np.flatnonzero(np.isfinite(points).all(axis=1))
        for first in range(0, len(usable), batch_size(self.problem)):
            rows = usable[first : first + batch_size(self.problem)]
            goals, bases = points[rows], np.tile(near, (len(rows), 1))
            for _ in range(LEGS):
                with np.errstate(all="ignore"):
                    starts, share = self._leg(goals, bases)
                going = share > 0
                done = self._settle(starts[going])
                rows, whole = rows[going], share[going] == 1
                ends[rows[whole]], values[rows[whole]] = done.point[whole], done.value[whole]
                rows, bases = rows[~whole], done.point[~whole]
                if not len(rows):
                    break
                goals = np.where(self.geometry.held, points[rows], bases)
        return ends, np.where(np.isfinite(values), values, np.nan)

    def _settle(self, starts: Array) -> Ends:
        method = safe_method(self.problem)
        if method.needs == "surrogate":  # Its steps move every parameter, so it cannot hold any.
            method = METHODS["trust-region" if self.problem.differentiable else "nelder-mead"]
        limit = LIMIT * (self.geometry.size if method.needs == "values" else 1)
        return settle(self.problem, method, starts, limit=limit, tol=TOLERANCE, geometry=self.geometry)

    def _leg(self, goals: Array, bases: Array) -> tuple[Array, Array]:
        """Starts as far from base to goal as the objective is defined, and the share of the way that is.

        A goal may be undefined only because the other parameters have yet to make room.
        """
        along = bases + (goals - bases)[:, self.held] @ self.valley
        along[:, self.held] = goals[:, self.held]
        plain, along = self.geometry.feasible(goals), self.geometry.feasible(along)
        values = np.array([self.problem.value(along), self.problem.value(plain)])
        values[np.isnan(values)] = np.inf
        starts = np.where((values[0] < values[1])[:, None], along, plain)
        share = (values.min(axis=0) < np.inf).astype(float)
        for part in (0.5, 0.25, 0.1):
            if len(rows := np.flatnonzero(share == 0)):
                starts[rows] = bases[rows] + part * (along[rows] - bases[rows])
                share[rows] = part * np.isfinite(self.problem.value(starts[rows]))
        return starts, share

    def _valley(self) -> Array:
        """How the best values of all parameters move with each held one, on the anchor's quadratic model."""
        level = np.zeros((len(self.held), len(self.anchor)))
        if not self.problem.differentiable:
            return level
        local = self.problem.local_at(self.anchor, "exact")
        model = Spectrum.of(local, natural_scale(local))
        if not (model.values[0] > 0).all():
            return level
        root = self.problem.geometry.frame_at(self.anchor) @ model.axes[0] / np.sqrt(model.values[0])
        lengths = np.hypot.reduce(root[self.held], axis=1)[:, None]
        if not (np.isfinite(root).all() and (lengths > 0).all()):
            return level
        valley: Array = (root @ np.linalg.pinv(root[self.held] / lengths)).T / lengths
        return valley
