"""Finished surfaces and basin maps of a result, for scripts."""

from ..arrays import Array
from ..result import Result
from .basin_maps import Basins

Axis = tuple[str, float, float]


def surface(result: Result, x: Axis, y: Axis | None = None, size: int = 256) -> Array:
    """The objective[iy, ix] on `linspace` grids, other parameters at the estimates; NaN where undefined."""
    raise NotImplementedError


def basins(result: Result, x: Axis, y: Axis | None = None, size: int = 256) -> Basins:
    """The result's method from every grid point: `.converged[iy, ix]`, `.ends[iy, ix, parameter]`."""
    raise NotImplementedError
