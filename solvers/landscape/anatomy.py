"""What one step of a run saw and did."""

from dataclasses import dataclass

from ..arrays import Array
from ..run import Run
from .plane import Plane, Window


@dataclass(frozen=True)
class Quadratic:
    """The method's model of the objective, in a plane's coordinates and with the sign that users see."""

    centre: Array
    value: float
    gradient: Array
    curvature: Array

    def __call__(self, coordinates: Array) -> Array:
        raise NotImplementedError

    def over(self, window: Window, size: int = 128) -> Array:
        """On the same kind of grid as a surface."""
        raise NotImplementedError


@dataclass(frozen=True)
class Anatomy:
    """Everything is in the plane's coordinates, and None where this method or iterate has no such thing."""

    here: Array
    taken: Array | None  # The next iterate, or where the last step left the objective's domain.
    full: Array | None  # Where the model's own stationary point is.
    rejected: Array  # (count, coordinates)
    model: Quadratic | None
    region: Array | None  # The trust region's edge: a closed polyline, or on a line its two ends.
    simplex: Array | None  # Nelder-Mead's vertices.
    wrong_way: Array | None  # A direction from `here` in which the curvature has the wrong sign.
    sentence: str


def anatomy(run: Run, iterate: int, plane: Plane) -> Anatomy:
    """Of the step that leaves this iterate. It works from what the run kept, with no pass over the data."""
    raise NotImplementedError


def step_note(run: Run, iterate: int) -> str:
    """A few words on the step that led to this iterate, such as "full step"; quick enough for a table."""
    raise NotImplementedError
