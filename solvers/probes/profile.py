"""The profile: the best that the other parameters can do while some are held."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ..numerics.arrays import Array
from ..numerics.spectrum import Spectrum, natural_scale
from ..optimize.loop import Ends, solve
from ..optimize.methods import METHODS, safe_method
from ..problem import Objective
from .tolerances import REAL, Sample

LEGS = 5  # Stages in which a goal may be approached, if the others must first make room.
TOLERANCE = 1e-7  # On the parameters, so about its square on the objective.
MATRIX_CELLS = 500_000  # In one batch of runs, which keeps a dozen such arrays.


def batch_size(objective: Objective) -> int:
    return int(np.clip(MATRIX_CELLS // len(objective.names) ** 2, 1, 65_536))


class Profile:
    def __init__(
        self,
        objective: Objective,
        held: Sequence[int],
        anchor: Array,
        iterations: int = 200,
        tol: float = TOLERANCE,
        blur: float = 0.0,
    ) -> None:
        """It passes through `anchor`. With no iterations it is a slice: the others stay as they are."""
        self.objective, self.held, self.anchor, self.iterations = objective, list(held), anchor, iterations
        self.geometry = objective.geometry.holding(np.isin(np.arange(len(anchor)), held) | (not iterations))
        self.tol, self.blur = tol, blur if iterations else 0.0  # What a refit may leave to gain.
        self.seen: dict[float, Sample] = {}  # By `at`.

    def at(self, place: float) -> Sample:
        """Of one parameter. The refit continues the valley from the two nearest places seen."""
        if place not in self.seen:
            defined = [
                self.anchor,
                *(sample.point for sample in self.seen.values() if np.isfinite(sample.value)),
            ]
            places = {float(point[self.held[0]]): point for point in defined}
            trail = [places[near] for near in sorted(places, key=lambda other: abs(other - place))[:2]]
            goal = trail[0].copy()
            goal[self.held] = place
            points, values, errors = self.refit(goal[None], trail)
            # Finite differences lose the slope some way above the floor, so such a refit stops short of it.
            short = REAL if self.iterations and not self.objective.supplied else 1
            self.seen[place] = Sample(points[0], float(values[0]), short * float(errors[0]) + self.blur)
        return self.seen[place]

    @np.errstate(all="ignore")
    def refit(self, goals: Array, trail: Sequence[Array] = ()) -> tuple[Array, Array, Array]:
        """The points with the others at their best; their values, or NaN; and the errors of those.

        `trail` has points seen in the valley, the nearest first: each for all goals, or one for each goal.
        """
        if not self.geometry.dimension:
            ends = self._solve(self.geometry.feasible(goals))
            return ends.point, np.where(ends.value == np.inf, np.nan, ends.value), ends.error
        points, (values, errors) = goals.copy(), np.full((2, len(goals)), np.nan)
        trail = [np.broadcast_to(seen, goals.shape) for seen in trail or [self.anchor]]
        usable = np.flatnonzero(np.isfinite(goals).all(axis=1))
        for first in range(0, len(usable), batch_size(self.objective)):
            rows = usable[first : first + batch_size(self.objective)]
            aims, bases = goals[rows], trail[0][rows]
            for _ in range(LEGS):
                starts, share = self._leg(aims, bases, [seen[rows] for seen in trail[1:]])
                ends, rows, whole = self._solve(starts[share > 0]), rows[share > 0], share[share > 0] == 1
                for result, part in zip((points, values, errors), ends, strict=False):
                    result[rows[whole]] = part[whole]
                rows, bases = rows[~whole], ends.point[~whole]
                if not len(rows):
                    break
                aims = np.where(self.geometry.held, goals[rows], bases)
        return points, np.where(values == np.inf, np.nan, values), errors

    def _solve(self, starts: Array) -> Ends:
        objective, method = self.objective, safe_method(self.objective)
        if method.needs in ("em", "mm"):  # Its steps move every parameter, so it cannot hold any.
            method = METHODS["trust-region" if "derivatives" in objective.offers else "nelder-mead"]
        elif "linear terms" in objective.offers:
            method = METHODS["variable-projection"]
        limit = self.iterations * (5 * self.geometry.size if method.many_steps else 1)
        return solve(
            objective, method, starts, limit=limit, trials=2 * limit, tol=self.tol, geometry=self.geometry
        )

    def _leg(self, goals: Array, bases: Array, earlier: Sequence[Array]) -> tuple[Array, Array]:
        """Starts as far from base to goal as the objective is defined, and the share of the way that is."""
        held, forecasts = self.held, [bases + (goals - bases)[:, self.held] @ self._valley, goals]
        if len(held) == 1:  # Far out, a valley is a ray from zero, or straight on linear or logarithmic axes.
            forecasts.append(bases * goals[:, held] / bases[:, held])
            for before in earlier:
                for strides in (
                    (goals - bases) / (bases - before),
                    np.log(goals / bases) / np.log(bases / before),
                ):
                    forecasts.append(bases + (bases - before) * strides[:, held])
                    forecasts.append(bases * (bases / before) ** strides[:, held])
        options = np.where(self.geometry.held | ~np.isfinite(forecasts), goals, forecasts)
        options = self.geometry.feasible(options.reshape(-1, goals.shape[1])).reshape(options.shape)
        values = self.objective.value(options.reshape(-1, goals.shape[1])).reshape(options.shape[:2])
        values[np.isnan(values)] = np.inf
        starts = options[values.argmin(axis=0), np.arange(len(goals))]
        share = (values.min(axis=0) < np.inf).astype(float)
        for part in (0.5, 0.25, 0.1):
            if len(rows := np.flatnonzero(share == 0)):
                starts[rows] = bases[rows] + part * (options[0, rows] - bases[rows])
                share[rows] = part * np.isfinite(self.objective.value(starts[rows]))
        return starts, share

    @cached_property
    def _valley(self) -> Array:
        """How the best values of all parameters move with each held one, on the anchor's quadratic model."""
        objective, level = self.objective, np.zeros((len(self.held), len(self.anchor)))
        local = objective.local(self.anchor[None], "exact")
        model = Spectrum.of(local, natural_scale(local))
        root = objective.geometry.frame_at(self.anchor) @ model.axes[0] / np.sqrt(model.values[0])
        lengths = np.hypot.reduce(root[self.held], axis=1)[:, None]
        if not (np.isfinite(root).all() and (lengths > 0).all()):
            return level
        valley: Array = (root @ np.linalg.pinv(root[self.held] / lengths)).T / lengths
        return valley
