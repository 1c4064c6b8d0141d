"""Where a method ends from every start in a window."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from ..arrays import Array, Index, Mask
from ..spec import Spec
from .plane import Plane, Window

Kind = Literal["optimum", "cycling", "diverging", "stalled", "undefined", "wrong-extremum", "unfinished"]


@dataclass(frozen=True)
class Basin:
    """One line of the legend."""

    kind: Kind
    label: str  # Such as "Minimum at x = -1.769" or "Cycling".
    share: float  # Of the allowed starts in the window.
    point: Array | None = None  # Of an optimum. None for the entry that pools those past the eighth.
    objective: float | None = None


@dataclass(frozen=True)
class Basins:
    """Every stage has the full size. Arrays are [iy, ix], or [ix] on a line."""

    x: Array
    y: Array | None
    outcome: Index  # Positions in `legend`; -1 where the constraints allow no start.
    iterations: Index
    ends: Array  # [iy, ix, parameter]
    converged: Mask
    legend: tuple[Basin, ...]  # Optima first, best first; then the failures that occur.
    progress: float  # From 0 to 1. It is 1 only for the last stage.


def basin_maps(plane: Plane, window: Window, spec: Spec, size: int = 256) -> Iterator[Basins]:
    """Ever sharper maps for the method, tolerance and iteration limit of `spec`."""
    raise NotImplementedError
