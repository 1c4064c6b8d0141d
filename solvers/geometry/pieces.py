"""A convex quadratic plus a weighted sum of absolute values, within a box.

On each piece, where it is known which coordinates rest on a kink or a bound, the minimum is one linear solve.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..numerics.arrays import Array, Mask, apply, dot
from ..numerics.cancellation import checkpoint
from ..numerics.spectrum import Spectrum

ROUNDING = 1e-13  # Relative to a curvature with unit diagonal.
GUESSES = 20


class Quadratic(NamedTuple):
    """A batch of models in the coordinates of a step, where the kinks and bounds are simple."""

    gradient: Array  # NaN where the model is not finite.
    curvature: Array
    inverse: Array  # Turns a step back into one along the model's axes.

    @classmethod
    def of(cls, model: Spectrum, values: Array) -> Quadratic:
        """Flat directions stay flat, since a kink or a bound ends any move along them."""
        values = np.where(model.values == 0, 0.0, np.abs(values))
        usable = np.isfinite(values + model.slopes).all(axis=1, keepdims=True)
        inverse = np.linalg.inv(np.where(usable.reshape(-1, 1, 1), model.axes, np.eye(values.shape[1])))
        root = np.sqrt(np.where(usable, values, 1.0))[:, :, None] * inverse
        gradient = apply(inverse.swapaxes(1, 2), np.where(usable, model.slopes, np.nan))
        return cls(gradient, root.swapaxes(1, 2) @ root, inverse)


class Kinked(NamedTuple):
    """The quadratic is given at `point`. Each field may have a leading batch axis."""

    point: Array
    gradient: Array
    curvature: Array
    weights: Array  # At most one is zero.
    lower: Array
    upper: Array

    def slopes(self, point: Array, gradient: Array, strength: Array | float) -> Array:
        """The slopes on raising each coordinate, then on lowering it. At the minimum none is negative."""
        push = strength * self.weights
        rising = np.where(point >= self.upper, np.inf, gradient + np.where(point >= 0, push, -push))
        falling = np.where(point <= self.lower, np.inf, np.where(point <= 0, push, -push) - gradient)
        return np.stack([rising, falling])

    def piece(self, signs: Array) -> tuple[Array, Array]:
        """How far each coordinate can go with its sign unchanged."""
        signs = signs * self.weights
        return (
            np.where(signs > 0, np.maximum(self.lower, 0), self.lower),
            np.where(signs < 0, np.minimum(self.upper, 0), self.upper),
        )


def guess_piece(task: Kinked, strength: float, budget: Array | None) -> tuple[Array, Mask]:
    """The minima of a batch, and which were found: guess the piece, solve, and correct the guess.

    This is block pivoting (Júdice and Pires, 1994). It is quick, but it can go round in circles.
    With a `budget` for the weighted sum, the strength is whatever keeps to it.
    """
    points, signs = task.point, np.sign(task.point)
    low, high = task.piece(signs)
    free = (points > low) & (points < high) & ((points != 0) | (task.weights == 0))
    for _ in range(GUESSES):
        checkpoint()
        points, pull = _on_piece(task, points, free, signs)
        force = np.full((len(points), 1), strength)
        if budget is not None:
            excess = dot(task.weights, np.where(free, signs * points, np.abs(points))) - budget
            give = dot(task.weights * signs, pull)
            force = np.where((excess > 0) & (give > 0), excess / give, 0.0)[:, None]
        points = points - force * pull
        gradient = task.gradient + apply(task.curvature, points - task.point)
        leaving = free & ((points < low) | (points > high))
        points = np.where(leaving, np.clip(points, low, high), points)
        rising, falling = task.slopes(points, gradient, force)
        urge = np.where(free, 0.0, -np.minimum(rising, falling))
        entering = urge > ROUNDING * (np.abs(gradient) + np.abs(points) * (task.weights > 0)).max(
            axis=1, keepdims=True
        )
        found = ~(leaving | entering).any(axis=1)
        if found.all():
            break
        # Freeing all at once could free more coordinates than the curvature has rank.
        rank = np.argsort(np.argsort(-urge, axis=1), axis=1)
        entering &= rank < np.maximum(12, free.sum(axis=1, keepdims=True))
        signs = np.where(entering, np.sign(np.where(points == 0, falling - rising, points)), signs)
        free, (low, high) = free & ~leaving | entering, task.piece(signs)
    if budget is not None:
        found &= dot(task.weights, np.abs(points)) <= budget * (1 + 1e-12)
    return points, found & np.isfinite(points).all(axis=1)


def _on_piece(task: Kinked, points: Array, free: Mask, signs: Array) -> tuple[Array, Array]:
    """The minimum over the free coordinates, and how far a unit of strength pulls it back."""
    points = np.where(free, task.point, points)
    gradient = task.gradient + apply(task.curvature, points - task.point)
    used = np.flatnonzero(free.any(axis=0))
    matrix = task.curvature[:, used[:, None], used] * (free[:, used, None] & free[:, None, used])
    matrix += np.where(free[:, used], ROUNDING, 1.0)[:, None] * np.eye(len(used))
    moves = np.stack([gradient, task.weights * signs], axis=2) * free[:, :, None]
    moves[:, used] = np.linalg.solve(matrix, moves[:, used])
    return points - moves[:, :, 0], moves[:, :, 1]


def homotopy(task: Kinked, strength: float = 0.0, budget: float = np.inf) -> Iterator[tuple[float, Array]]:
    """The strength and the minimum at each corner of its path, as the strength falls from infinity.

    The path (Osborne, Presnell and Turlach, 2000) ends at `strength`, or when the budget is spent.
    """
    point = np.clip(0.0, task.lower, task.upper)
    gradient = task.gradient + task.curvature @ (point - task.point)
    swept, free, signs = task.curvature.copy(), np.zeros(len(point), bool), np.zeros(len(point))
    for index in np.flatnonzero(task.weights == 0):
        best = point[index] - gradient[index] / swept[index, index]
        reached = np.clip(best, task.lower[index], task.upper[index])
        gradient += (reached - point[index]) * task.curvature[index]
        point[index] = reached
        if best == reached:
            _sweep(swept, free, index)
    penalised = task.weights > 0
    force = strength + 2 * (np.abs(gradient[penalised]) / task.weights[penalised]).max(initial=0.0)
    for _ in range(50 * len(point)):
        checkpoint()
        rates = swept @ (task.weights * signs * free)
        velocity, drift = -rates * free, np.where(free, task.weights * signs, rates)
        low, high = task.piece(signs)
        leave = np.where(velocity != 0, (np.where(velocity > 0, high, low) - point) / velocity, np.inf)
        slopes, closing = task.slopes(point, gradient, force), task.slopes(point, -drift, 1.0)
        # A column that only repeats the free ones has nothing to add.
        able = ~free & (swept.diagonal() > 10 * ROUNDING) & np.isfinite(slopes)
        enter = np.where(able & (closing > 1e-10 * np.abs(drift)), slopes / closing, np.inf)
        times = np.maximum(np.where(free, leave, enter.min(axis=0)), 0.0)
        index, spending = times.argmin(), task.weights * signs @ velocity
        left = max(budget - task.weights @ np.abs(point), 0.0)
        end = min(force - strength, left / spending if spending > 0 else np.inf)
        last = end <= times[index] + ROUNDING * force
        time = end if last else times[index]
        point = np.where(free, np.clip(point + time * velocity, low, high), point)
        gradient, force = gradient + time * drift, force - time
        if not last and free[index]:
            point[index] = high[index] if velocity[index] > 0 else low[index]
        yield force, point.copy()
        if last:
            return
        signs[index] = np.sign(point[index]) or 1 - 2 * enter[:, index].argmin()
        _sweep(swept, free, index)


def _sweep(swept: Array, free: Mask, index: int | np.intp) -> None:
    """Free a coordinate, or undo that. The free block holds minus its inverse; the rest, what it leaves."""
    pivot, row = swept[index, index], swept[index].copy()
    swept -= np.einsum("i,j->ij", row, row / pivot)  # Twice as fast as np.outer.
    swept[index] = swept[:, index] = row / abs(pivot)
    swept[index, index] = -1 / pivot
    free[index] = ~free[index]
