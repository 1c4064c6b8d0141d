"""The mathematics behind the plots: planes, windows, surfaces, basins, profiles and single steps.

    anchor = best_point(run, result)
    plane = axis_plane(problem, best_axes(run, result), anchor)
    window = frame(plane, run.trace.points)
    for picture in surfaces(plane, window):   # rough first, exact last
        ...

Points are (..., parameters) in the user's own parameters; coordinates are (..., 1 or 2) in a plane.
Objectives carry the sign that users see. Long work stops at `cancellation.checkpoint`.
"""

from .framing import (
    along_ridge,
    best_axes,
    best_point,
    frame,
    known_optimum,
    positive_scales,
    search,
    slider_range,
    widened,
)
from .maps.basin_maps import Basin, Basins, basin_maps
from .maps.grids import basins, surface
from .maps.surfaces import Surface, surfaces, wrong_curvature
from .plane import Plane, Window, axis_plane, goal, path_plane
from .profiles import ProfileCurve, confidence_levels, profile
from .steps.anatomy import Anatomy, Quadratic, anatomy, derivatives
from .steps.narration import step_note
from .steps.rate import convergence_rate

__all__ = [
    "Anatomy",
    "Basin",
    "Basins",
    "Plane",
    "ProfileCurve",
    "Quadratic",
    "Surface",
    "Window",
    "along_ridge",
    "anatomy",
    "axis_plane",
    "basin_maps",
    "basins",
    "best_axes",
    "best_point",
    "confidence_levels",
    "convergence_rate",
    "derivatives",
    "frame",
    "goal",
    "known_optimum",
    "path_plane",
    "positive_scales",
    "profile",
    "search",
    "slider_range",
    "step_note",
    "surface",
    "surfaces",
    "widened",
    "wrong_curvature",
]
