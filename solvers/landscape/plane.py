"""A line or plane through parameter space, and the part of it in view."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ..arrays import Array, Mask
from ..problem import Problem

Span = tuple[float, float]


class Window(NamedTuple):
    """Low and high along each axis. On a line, `y` is None."""

    x: Span
    y: Span | None = None


@dataclass(frozen=True, eq=False)
class Plane:
    """Make one with `axis_plane` or `path_plane`. All its methods but `objective` are instant."""

    problem: Problem
    anchor: Array  # The point it passes through.
    labels: tuple[str, ...]  # One for a line, two for a plane.
    axes: tuple[int, ...] | None  # The parameters along it; None if it is tilted to follow a path.
    profiled: bool = False  # The other parameters are re-optimised at every point.

    @property
    def caption(self) -> str:
        """What becomes of the other parameters, and that the path is a projection; empty if it is not."""
        raise NotImplementedError

    def project(self, points: Array) -> Array:
        """Coordinates of points."""
        raise NotImplementedError

    def lift(self, coordinates: Array) -> Array:
        """The points at these coordinates, without re-optimising; NaN off the simplex or sphere."""
        raise NotImplementedError

    def start_at(self, coordinates: Array, others: Array | None = None) -> Array:
        """The allowed start for a click. Parameters off the plane come from `others`, or the anchor."""
        raise NotImplementedError

    def objective(self, coordinates: Array) -> Array:
        """As users see it; NaN where undefined. Costs a pass over the data, or a fit if profiled."""
        raise NotImplementedError

    def allowed(self, coordinates: Array) -> Mask:
        """Whether each point obeys the bounds and constraints."""
        raise NotImplementedError

    def outline(self, window: Window) -> tuple[Array, ...]:
        """The edge of the allowed set, as polylines of coordinates. On a line each is one coordinate."""
        raise NotImplementedError


def axis_plane(problem: Problem, axes: Sequence[int], anchor: Array, profiled: bool = False) -> Plane:
    """Along one or two parameters, the others held at `anchor` or re-optimised."""
    raise NotImplementedError


def path_plane(problem: Problem, path: Array, anchor: Array) -> Plane:
    """The plane through `anchor` that best contains the path."""
    raise NotImplementedError
