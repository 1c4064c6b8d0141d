"""The best that the other parameters can do while some are held."""

from collections.abc import Sequence

import numpy as np

from ..arrays import Array
from ..loop import settle
from ..methods import METHODS, Method
from ..problem import Problem
from ..spectrum import Spectrum, natural_scale

LIMIT = 200
TOLERANCE = 1e-7  # On the parameters, so about its square on the objective.
MATRIX_CELLS = 500_000  # In one batch of runs, which keeps a dozen such arrays.


def batch_size(problem: Problem) -> int:
    return int(np.clip(MATRIX_CELLS // len(problem.names) ** 2, 1, 16_384))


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
            with np.errstate(all="ignore"):
                starts = self._starts(points[rows], near)
            done = settle(
                self.problem, self._method, starts, limit=LIMIT, tol=TOLERANCE, geometry=self.geometry
            )
            ends[rows], values[rows] = done.point, done.value
        return ends, np.where(np.isfinite(values), values, np.nan)

    @property
    def _method(self) -> Method:
        """A surrogate step moves every parameter, so it cannot hold any."""
        method = METHODS[self.problem.preferred_method]
        if method.needs != "surrogate":
            return method
        return METHODS["trust-region" if self.problem.differentiable else "nelder-mead"]

    def _starts(self, points: Array, near: Array) -> Array:
        """Each point, or where the valley's tangent puts it, whichever is better."""
        along = near + (points - near)[:, self.held] @ self.valley
        along[:, self.held] = points[:, self.held]
        plain, along = self.geometry.feasible(points), self.geometry.feasible(along)
        values = [np.nan_to_num(self.problem.value(each), nan=np.inf) for each in (along, plain)]
        return np.where((values[0] < values[1])[:, None], along, plain)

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
