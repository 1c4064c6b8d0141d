"""A history to be judged. Each experiment is made when a rule first asks for it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..core.findings import Runaway
from ..numerics.arrays import TINY, Array
from ..numerics.budget import Spent, optional
from ..optimize.history import History
from ..optimize.methods import Status
from ..probes import Best, Landing, Probes, Stationarity
from ..probes.tolerances import LEVEL, MATTERS, Sample
from ..problem import Objective, Problem

NEGLIGIBLE = 0.05  # Standard errors. Within this, someone else's answer is the optimum,
HARMLESS = 0.3  # and within this it leads to the same conclusions.


@dataclass(frozen=True)
class Case:
    problem: Problem
    history: History
    seed: int = 0
    known_goal: Sample | None = None  # If the caller knows the optimum, that spares the search for it.

    @property
    def objective(self) -> Objective:
        return self.problem.objective

    @cached_property
    def probes(self) -> Probes:
        return Probes(self.problem, self.seed)

    @cached_property
    def values(self) -> Array:
        """Those of the iterates, with the sign that is minimised."""
        return self.objective.sign * self.history.trace.objective

    @cached_property
    def here(self) -> Stationarity:
        return self.probes.stationarity(self.history.end, self.history.start)

    @property
    def on_course(self) -> bool:
        """Whether a safeguarded method would carry on from the end, and not begin again."""
        return self.history.guarded and self.history.iterations > 0

    @property
    def at_rest(self) -> bool:
        """Whether a safeguarded method stopped because it could do no better."""
        history = self.history
        return history.guarded and history.status not in (Status.LIMIT, Status.STOPPED) and not history.tol

    @cached_property
    def retried(self) -> Landing:
        """Where the model's safest method leads from the user's start."""
        history = self.history
        spent = self.on_course and self.at_rest and not history.foreign
        return self.probes.descend(history.end if self.on_course else history.start, history.start, spent)

    @cached_property
    def best(self) -> Best | None:
        return self.best_beside(self.retried)

    @property
    def goal(self) -> Sample | None:
        """The optimum that the run should have reached, if there is one."""
        if self.known_goal or not (self.best and self.best.landing.attained):
            return self.known_goal
        return self.best.landing.best

    def best_beside(self, own: Landing, here: Stationarity | None = None) -> Best | None:
        """That landing itself, unless another start leads to something better."""
        objective, probes = self.objective, self.probes
        known = Best(own, self.history.start) if own.fate else None
        if not objective.convex:
            with optional():
                return probes.best(known, here)
            if isinstance(own.fate, Runaway) and not own.fate.unbounded:
                raise Spent  # Without the search, it cannot be said that there is no optimum.
            return known
        # Only far-flung parameters, whose rounding swamps the objective, can pass for a second optimum.
        if known and not LEVEL * own.best.error > MATTERS * abs(own.best.value):
            return known
        guess = self.problem.starts(objective, objective.fixed).guess(np.random.default_rng(self.seed))[0]
        other = probes.descend(guess, guess)
        better = other.best.beats(own.best._replace(error=0.0), MATTERS) and other.best.error < own.best.error
        return Best(other, guess) if other.fate and (better or not known) else known

    def gap(self, goal: Sample) -> tuple[float, Array]:
        """The end's distance from the goal in standard errors, and those of each parameter; or NaN.

        A fit that is worse by d^2/2 in log-likelihood is d standard errors from the optimum.
        """
        objective, sampling = self.objective, self.problem.report.sampling(goal.point)
        if isinstance(sampling, str):
            return np.nan, np.full(len(goal.point), np.nan)
        matrix = np.nan_to_num(np.asarray(objective.local(goal.point[None], sampling.curvature).curvature)[0])
        scale = np.sqrt(np.abs(matrix.diagonal())) + TINY**0.25
        frame = objective.geometry.frame_at(goal.point) / scale
        variances = ((frame @ np.linalg.pinv(matrix / scale / scale[:, None])) * frame).sum(axis=1)
        loss = max(self.values[-1] - goal.value, 0.0)
        return float(np.sqrt(2 * loss / sampling.dispersion)), np.sqrt(sampling.dispersion * variances)
