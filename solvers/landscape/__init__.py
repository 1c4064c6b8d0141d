"""The mathematics behind the plots. Objectives carry the sign that users see.

    plane       a line or plane through parameter space, and the window on it
    framing     which plane and window show a run best
    maps/       the objective over a window, and where a method ends from each start in it
    profiles    likelihood intervals and regions
    anatomy     what one step saw and did, which `narration` puts into words

Points are (..., parameters) in the user's own parameters; coordinates are (..., 1 or 2) in a plane.
"""

from .anatomy import derivatives
from .framing import best_point, positive_scales, slider_range
from .maps.grids import basins, surface
from .narration import step_note
from .plane import axis_plane

__all__ = [
    "axis_plane",
    "basins",
    "best_point",
    "derivatives",
    "positive_scales",
    "slider_range",
    "step_note",
    "surface",
]
