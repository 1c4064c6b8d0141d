"""EM and MM: minimise, again and again, a simpler function that the problem supplies."""

import numpy as np

from ...numerics.arrays import Array, each
from .state import State, Status, Stepper, status_of


class Surrogate(Stepper):
    def begin(self, starts: Array) -> State:
        return self._arrive(starts, starts + np.inf, starts)

    def step(self, state: State) -> State:
        return self._arrive(self.objective.minimize_surrogate(state.point), state.point, state.memory)

    def _arrive(self, points: Array, before: Array, origin: Array) -> State:
        value = self.value(points)
        settled = each(
            np.abs(points - before) <= self.tol * (np.abs(points - origin) + 1e-4 * np.abs(points))
        )
        status = status_of((~np.isfinite(value), Status.UNDEFINED), (settled, Status.SETTLED))
        return State(points, value, status, np.ones(len(points), bool), points, origin)
