"""A start that is worth watching.

The search has already found where a run should end, but one that began there would show nothing. So the
automatic start is a guess in round numbers, as far off as the method can still find its way.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..core.findings import Fate, Optimum
from ..numerics.arrays import EPS, Array, Mask, scattered
from ..numerics.spectrum import natural_scale
from ..optimize.loop import Ends, Iteration, solve
from ..optimize.methods import Method, Status, own_curvature, safe_method
from ..problem import Objective
from .multistart import ROWS, extremity
from .probes import Probes
from .tolerances import DIGITS, LEVEL, NEAR_LIMIT, PLAINLY, REAL, affordable

SHARES = np.array([[0.3], [0.1], [0.01], [1e-4]])  # By which a start may differ from the optimum,
RISES = np.array([[10.0], [1.0], [0.1], [1e-3]])  # or how much worse its value may be, as shares of those.
FAR = np.array([[1.5], [-1.5], [0.6], [-0.6], [0.25]])  # The shares that a plain formula tries first.
STEPS = 40  # Within which a start must lead to an optimum.
ON_THE_WAY = 0.01  # A run that is still going, within this share of a limit, is taken to be heading there.


@dataclass
class Approach(ABC):
    """Runs from all the guesses go in one batch, with one from the goal itself last."""

    probes: Probes
    known: Array  # The user's values; NaN for the rest.
    goal: Array
    origin: Array  # From which the search got there.
    fate: Fate | None  # Of the goal, if that has been looked into.
    steps = STEPS

    @abstractmethod
    def guesses(self) -> Array:
        """The most instructive first."""

    @abstractmethod
    def enough(self, ends: Ends, iteration: Iteration) -> bool: ...

    @abstractmethod
    def arrived(self, guesses: Array, ends: Ends, lowest: float) -> Mask: ...

    @cached_property
    def objective(self) -> Objective:
        return self.probes.objective.sample(5 * ROWS)

    def start(self, method: Method) -> Array:
        """The first guess that leads there, by this method or else the safest; failing all, the goal."""
        objective, free = self.objective, np.isnan(self.known)
        if affordable(objective) < 5 * STEPS:
            return self.goal
        guesses = objective.geometry.feasible(np.where(free, self.guesses(), self.known))
        geometry = objective.geometry if self.fate else objective.geometry.holding(~free)
        handicap = self.probes.guesses(self.known)[0].handicap
        for runner in dict.fromkeys([method, safe_method(objective)]):
            starts, limit = np.vstack([guesses, self.goal]), 12 * STEPS if runner.many_steps else self.steps
            ends = solve(objective, runner, starts, limit=limit, geometry=geometry, enough=self.enough)
            good = self.arrived(guesses, ends, np.fmin(ends.value[-1], objective.value(self.goal[None])[0]))
            if np.isfinite(handicap(self.goal[None])[0]):  # An artefact may score as well as the goal.
                good &= np.isfinite(handicap(ends.point[:-1]))
            for row in np.flatnonzero(good)[:2]:
                if self._confirmed(ends.point[row], guesses[row]):
                    return np.asarray(guesses[row])
        return self.goal

    def _confirmed(self, end: Array, guess: Array) -> bool:
        """At a kink or an edge, a run can stick with the value right and the point not quite."""
        probes = self.probes
        doubt = isinstance(self.fate, Optimum) and self.fate.probed and self.objective is probes.objective
        return not doubt or probes.landing(probes.stationarity(end, guess), guess).attained


class ToOptimum(Approach):
    def guesses(self) -> Array:
        starts, drawn = self.probes.guesses(self.known)
        guesses = [_rounded(drawn[:1], drawn[:1] / 100)] if starts.informed else []
        if self.probes.problem.rows is None and not self.objective.tariff:
            guesses.append(self._far())
        return np.vstack([*guesses, self._near()])

    def enough(self, ends: Ends, iteration: Iteration) -> bool:
        """Once one has arrived, a guess that needs many more steps is a poor one."""
        arrived = np.isclose(ends.value[:-1], ends.value[-1], DIGITS, 0)
        return bool(arrived.any() and iteration.trials > min(REAL, ends.iterations[:-1][arrived].max() + 3))

    def arrived(self, guesses: Array, ends: Ends, lowest: float) -> Mask:
        # A value of zero has no digits to match, so nearly all of the way down must do.
        descent = self.objective.value(guesses) - lowest
        good = ends.value[:-1] <= lowest + DIGITS * abs(lowest) + LEVEL * ends.error[-1] + EPS**2 * descent
        if self.fate == Optimum():  # At that very point, and not at a mirror image.
            sizes = np.abs(self.goal) + np.abs(guesses - self.goal).max(axis=0, initial=0)
            good &= (np.abs(ends.point[:-1] - ends.point[-1]) <= PLAINLY * sizes).all(axis=1)
        return np.asarray(good)

    def _near(self) -> Array:
        """The search's own start, and points round the goal. The worst fit comes first."""
        objective, geometry, goal = self.objective, self.objective.geometry, self.goal
        local, signs = objective.local(goal[None], own_curvature(objective)), _signs(len(goal))
        uphill = geometry.frame_at(goal) @ (signs[: geometry.dimension] / natural_scale(local)[0])
        moves = np.sqrt(2 * RISES * abs(local.value[0]) / geometry.dimension) * uphill
        moves = np.where(goal == 0, moves, moves.clip(-SHARES[0] * np.abs(goal), SHARES[0] * np.abs(goal)))
        moves = np.vstack([self.origin - goal, SHARES * signs * goal, np.nan_to_num(moves)])
        guesses = geometry.feasible(np.where(geometry.held, goal, _rounded(goal + moves, moves)))
        values = objective.value(guesses)
        values[(guesses == goal).all(axis=1) | np.isinf(values)] = np.nan
        return guesses[np.argsort(-values)[: np.isfinite(values).sum()]]

    def _far(self) -> Array:
        """For a plain formula, whose path is the point. Where the goal is as good as zero, the unit is 1."""
        objective, goal = self.objective, self.goal
        value = objective.value(goal[None])
        zeroed = objective.value(np.where(np.eye(len(goal), dtype=bool), 0.0, goal))
        sizes = np.where(zeroed <= value + LEVEL * objective.error(goal[None], value), 1.0, np.abs(goal))
        moves = FAR * _signs(len(goal)) * (0.5 + scattered(len(goal))) * sizes
        guesses = objective.geometry.feasible(_rounded(goal + moves, moves))
        return guesses[np.isfinite(objective.value(guesses))]


class ToLimit(Approach):
    """Where there is no optimum, no run can arrive. It is enough to come about as near as any."""

    steps = 5 * STEPS

    def guesses(self) -> Array:
        """The goal is far out, so these are the search's own, the mildest first."""
        starts, drawn = self.probes.guesses(self.known)
        drawn = np.vstack([starts.canonical(drawn), self.origin])
        return _rounded(drawn, drawn / 10)[np.argsort(extremity(drawn))]

    def enough(self, ends: Ends, iteration: Iteration) -> bool:
        values = ends.value.copy()
        values[iteration.rows] = iteration.state.value
        return iteration.trials > 2 * STEPS and bool(np.isclose(values[:-1], values[-1], NEAR_LIMIT, 0).any())

    def arrived(self, guesses: Array, ends: Ends, lowest: float) -> Mask:
        values, status, size = ends.value[:-1], ends.status[:-1], abs(lowest)
        slack = NEAR_LIMIT * size + np.clip(np.fmin.reduce(values) - lowest, 0, 3 * PLAINLY * size)
        slack = np.where(status == Status.LIMIT, max(slack, ON_THE_WAY * size), slack)
        return np.asarray((values <= lowest + slack) | (status == Status.ESCAPED))


def _signs(count: int) -> Array:
    return np.sign(scattered(count) - 0.4)


def _rounded(points: Array, moves: Array) -> Array:
    """To two digits, or as many more as keep most of each move."""
    digits = np.nan_to_num(np.ceil(np.log10(np.abs(points / moves))) + 1, nan=2).clip(2, 15).astype(int)
    rounded = [float(f"{value:.{count}g}") for value, count in zip(points.flat, digits.flat, strict=True)]
    return np.reshape(rounded, points.shape)
