"""Finished surfaces and basin maps of a result, for scripts."""

import math
from typing import Any

from ...core.errors import InputError, near_miss
from ...core.spec import number, whole
from ...numerics.arrays import Array
from ...result import Result
from ..plane import Plane, Span, Window, axis_plane
from .basin_maps import Basins, basin_map
from .surfaces import objective_map

Axis = tuple[str, float, float]

PIXEL_LIMIT = 4096**2
END_LIMIT = 50_000_000  # Pixels times parameters in a basin map.


def surface(result: Result, x: Axis, y: Axis | None = None, size: int = 256) -> Array:
    """The objective[iy, ix] on `linspace` grids, other parameters at the estimates; NaN where undefined.

    Each axis is (name, low, high). Without `y`, the result is a curve, objective[ix].
    """
    return objective_map(*_view(result, x, y, size))


def basins(result: Result, x: Axis, y: Axis | None = None, size: int = 256) -> Basins:
    """The result's method from every grid point: `.converged[iy, ix]`, `.ends[iy, ix, parameter]`."""
    plane, window, size = _view(result, x, y, size)
    if (numbers := size ** len(plane.labels) * len(plane.anchor)) > END_LIMIT:
        raise InputError(
            f"This map has {numbers:,} numbers, past the limit of {END_LIMIT:,}. Lower the size."
        )
    return basin_map(plane, window, size, result.run.spec)


def _view(result: Result, x: Axis, y: Axis | None, size: int) -> tuple[Plane, Window, int]:
    problem = result.run.problem
    axes = [_axis(problem.names, "x", x), *([] if y is None else [_axis(problem.names, "y", y)])]
    indices, spans = zip(*axes, strict=True)
    if len(set(indices)) < len(indices):
        raise InputError(f"x and y are both {x[0]}. Choose two different parameters, or leave y out.")
    size = whole(size, "The size", 2)
    if size ** len(axes) > PIXEL_LIMIT:
        raise InputError(f"A size of {size:,} is past the limit of {PIXEL_LIMIT:,} points in all.")
    return axis_plane(problem, indices, result.run.end), Window(*spans), size


def _axis(names: tuple[str, ...], which: str, axis: Any) -> tuple[int, Span]:
    if not isinstance(axis, tuple | list) or len(axis) != 3:
        raise InputError(f"{which} must be (name, low, high), such as ({names[0]!r}, -1, 1), not {axis!r}.")
    name = axis[0]
    if name not in names:
        hint = near_miss(str(name), names)
        advice = f"Did you mean {hint}?" if hint else f"Choose from {', '.join(names)}."
        raise InputError(f"The {which} axis, {name!r}, is not a parameter. {advice}")
    low, high = number(axis[1], f"The low end of {name}"), number(axis[2], f"The high end of {name}")
    if low == high or not math.isfinite(high - low):
        raise InputError(f"The range of {name}, {low:g} to {high:g}, needs a finite width above zero.")
    return names.index(name), (low, high)
