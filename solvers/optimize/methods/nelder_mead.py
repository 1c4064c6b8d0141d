"""Nelder and Mead's simplex search (1965), which needs no derivatives."""

from typing import Any, NamedTuple

import numpy as np

from ...numerics.arrays import EPS, Array
from .state import State, Status, Step, Stepper, status_of

MOVES = ("reflect", "expand", "contract", "shrink", "restart")
REFLECT, EXPAND, CONTRACT, SHRINK, RESTART = range(5)


class Simplex(NamedTuple):
    vertices: Array  # (batch, vertex, parameter), best first.
    values: Array
    move: Any  # Index in MOVES of the move that made it.
    span: Array  # Of the first simplex.
    collapsed_at: Array  # The best value when the simplex last collapsed.


class NelderMead(Stepper):
    """A simplex can collapse short of an optimum, so it is opened out again until that gains nothing."""

    def begin(self, starts: Array) -> State:
        vertices = self._around(starts)
        values = self._values(vertices)
        move, never = np.full(len(starts), RESTART), np.full(len(starts), np.inf)
        memory = Simplex(*_ranked(vertices, values), move, np.ptp(vertices, axis=1), never)
        status = status_of((~np.isfinite(values[:, 0]), Status.UNDEFINED))
        return State(starts, values[:, 0], status, np.ones(len(starts), bool), starts, memory)

    def describe(self, state: State) -> Step:
        return Step(simplex=state.memory.vertices, move=MOVES[int(state.memory.move)])

    def step(self, state: State) -> State:
        vertices, values, _, span, collapsed_at = state.memory
        vertices, values = vertices.copy(), values.copy()
        size = max(vertices.shape[1] - 1, 2)  # Gao and Han's (2012) factors suit more than two dimensions.
        centre = vertices[:, :-1].mean(axis=1)
        away = centre - vertices[:, -1]
        trial = self.geometry.feasible(centre + away)
        value = self.value(trial)
        move = np.where(value < values[:, 0], EXPAND, np.where(value < values[:, -2], REFLECT, CONTRACT))

        rows = np.flatnonzero(move != REFLECT)
        contraction = np.where(value < values[:, -1], 1, -1) * (0.75 - 0.5 / size)
        factor = np.where(move == EXPAND, 1 + 2 / size, contraction)
        second = self.geometry.feasible((centre + factor[:, None] * away)[rows])
        second_value = self.value(second)
        better = second_value < np.minimum(value, values[:, -1])[rows]
        trial[rows[better]], value[rows[better]] = second[better], second_value[better]
        move[rows[~better]] = np.where(move[rows[~better]] == EXPAND, REFLECT, SHRINK)

        shrink = move == SHRINK
        vertices[~shrink, -1], values[~shrink, -1] = trial[~shrink], value[~shrink]
        if shrink.any():
            best = vertices[shrink, :1]
            vertices[shrink] = best + (1 - 1 / size) * (vertices[shrink] - best)
            values[shrink, 1:] = self._values(vertices[shrink, 1:])
        vertices, values = _ranked(vertices, values)

        noise = max(self.tol**2, 2 * EPS) * np.abs(values[:, 0])
        small = np.ptp(vertices, axis=1) <= 8 * EPS * np.abs(vertices[:, 0]) + 1e-3 * self.tol * span
        collapsed = (values[:, -1] - values[:, 0] <= noise) | small.all(axis=1)
        near = (np.abs(vertices[:, 0] - state.trial) <= self.tol * span).all(axis=1)
        settled = collapsed & (
            (values[:, 0] >= collapsed_at - 10 * noise) | (near & np.isfinite(collapsed_at))
        )
        restart = collapsed & ~settled
        if restart.any():
            reopened = self._around(vertices[restart, 0])
            vertices[restart], values[restart] = _ranked(reopened, self._values(reopened))
            move[restart] = RESTART
        memory = Simplex(vertices, values, move, span, np.where(restart, values[:, 0], collapsed_at))
        status = status_of((~np.isfinite(values[:, 0]), Status.UNDEFINED), (settled, Status.SETTLED))
        reopened_at = np.where(restart[:, None], vertices[:, 0], state.trial)
        return State(vertices[:, 0], values[:, 0], status, np.ones(len(move), bool), reopened_at, memory)

    def _around(self, points: Array) -> Array:
        """Each point, and one more along every free direction, turned back where a bound is in the way."""
        geometry = self.geometry
        sizes = geometry.magnitude(points)
        sizes = 0.1 * np.where(sizes > 0, sizes, 1.0) if geometry.plain else np.full_like(sizes, 0.3)
        edges = sizes[:, :, None] * geometry.directions.T
        inside = geometry.contains((points[:, None] + edges).reshape(-1, geometry.size)).reshape(sizes.shape)
        others = points[:, None] + np.where(inside[:, :, None], edges, -edges)
        others = geometry.feasible(others.reshape(-1, geometry.size)).reshape(others.shape)
        return np.concatenate([points[:, None], others], axis=1)

    def _values(self, vertices: Array) -> Array:
        return self.value(vertices.reshape(-1, vertices.shape[-1])).reshape(vertices.shape[:-1])


def _ranked(vertices: Array, values: Array) -> tuple[Array, Array]:
    order = np.argsort(values, axis=1, kind="stable")
    rows = np.arange(len(order))[:, None]
    return vertices[rows, order], values[rows, order]
