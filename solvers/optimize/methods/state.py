"""What every method reports to the loop."""

from abc import ABC, abstractmethod
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from ...geometry import Geometry
from ...numerics.arrays import Array, Mask
from ...numerics.spectrum import Spectrum
from ...problem import Objective

TOLERANCE = 1e-10


class Status(IntEnum):
    """Why a run stopped. This is not a verdict: diagnosis judges that afresh."""

    RUNNING = 0
    SETTLED = 1  # The next step would be negligible.
    STUCK = 2  # No trial, however short, improves.
    NO_STEP = 3  # The objective slopes but does not curve, so the full step is infinite.
    UNDEFINED = 4
    CYCLED = 5
    ESCAPED = 6  # The objective or the parameters are past any meaningful size.
    LIMIT = 7
    STOPPED = 8
    POINTLESS = 9  # There is no optimum to find.


class State(NamedTuple):
    """One row per start."""

    point: Array
    value: Array
    status: Any  # An array of Status codes.
    moved: Mask  # Whether the last trial was accepted.
    trial: Array
    memory: Any  # The method's own record.


class Step(NamedTuple):
    """What anyone may know of the step from an iterate. A method leaves out what it does not have."""

    model: Spectrum | None = None  # The quadratic that it followed.
    target: Array | None = None  # Where the full step lands.
    share: float | None = None  # Of the full step, in a line search.
    radius: float | None = None  # Of a trust region, along the model's axes.
    shortened: bool = False
    simplex: Array | None = None
    move: str = ""  # That made the simplex.
    rejected: tuple[Array, ...] = ()  # Trial points, in order.


class Stepper(ABC):
    """A method at work on one objective. It makes one trial a step, on every row of a batch."""

    guarded = True  # It never goes uphill, so it cannot cycle.

    def __init__(self, objective: Objective, geometry: Geometry, tol: float | None) -> None:
        self.objective = objective
        self.geometry = geometry
        self.tol = TOLERANCE if tol is None else tol
        self.evaluations = 0

    @abstractmethod
    def begin(self, starts: Array) -> State: ...

    @abstractmethod
    def step(self, state: State) -> State: ...

    def value(self, points: Array) -> Array:
        """Infinite where undefined, so that comparisons come out right."""
        self.evaluations += len(points)
        values = self.objective.value(points)
        return np.where(np.isnan(values), np.inf, values)

    def describe(self, state: State) -> Step:
        """Of one row, taken out of its batch."""
        return Step()

    def aim(self, state: State) -> Array:
        """Where the next step would land if it had no safeguard."""
        return state.trial

    def error(self, state: State) -> Array:
        return self.objective.error(state.point, state.value)

    def gradient(self, state: State) -> Array:
        return self.objective.local(state.point, "none", self.geometry).gradient

    def gradient_norm(self, state: State) -> float:
        """In the user's parameters, for the first row."""
        gradient = self.geometry.user_gradient(state.point[0], self.gradient(state)[0])
        return float(np.hypot.reduce(gradient, initial=0.0))


def status_of(*cases: tuple[Mask, Status]) -> Any:
    """The first status whose condition holds; RUNNING if none does."""
    status = np.zeros(len(cases[0][0]), np.int8)
    for holds, code in reversed(cases):
        status[holds] = code
    return status
