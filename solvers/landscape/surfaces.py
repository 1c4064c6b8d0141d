"""The objective over a window, rough at once and then exact."""

from collections.abc import Iterator
from dataclasses import dataclass

from ..arrays import Array, Mask
from .plane import Plane, Window


@dataclass(frozen=True)
class Surface:
    """Every stage has the full size, on `linspace` grids that include the window's edges."""

    x: Array
    y: Array | None  # None on a line.
    values: Array  # [iy, ix], or [ix] on a line; NaN where undefined.
    progress: float  # From 0 to 1. It is 1 only for the last stage, which is exact.


def surfaces(plane: Plane, window: Window, size: int = 256) -> Iterator[Surface]:
    """Ever better pictures of the objective, a few a second at most."""
    raise NotImplementedError


def wrong_curvature(plane: Plane, window: Window, size: int = 64) -> Mask:
    """On the same kind of grid, where the objective bends the wrong way along the plane."""
    raise NotImplementedError
