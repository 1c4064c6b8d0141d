"""The mathematics behind the plots. Objectives carry the sign that users see.

    plane       a line or plane through parameter space, and the window on it
    framing     which plane and window show a run best
    maps/       the objective over a window, and where a method ends from each start in it
    profiles    likelihood intervals and regions
    anatomy     what one step saw and did, which `narration` puts into words

Points are (..., parameters) in the user's own parameters; coordinates are (..., 1 or 2) in a plane.
"""

from .maps.grids import basins, surface

__all__ = ["basins", "surface"]
