"""Experiments on a problem. The diagnosis, the remedies, the intervals and the pictures all use these.

    stationarity   Is there any slope left at a point, and is it the bottom of a bowl?
    Profile        How well can the other parameters do while some are held?
    multistart     What do runs from many starts find?

From those three, `landing` tells where a descent has ended, and `Probes` keeps the results for one problem.
"""

from .fate import Landing
from .probes import Best, Probes
from .profile import Profile, batch_size
from .start import find_start
from .stationarity import Kind, Stationarity, stationarity
from .tolerances import affordable

__all__ = [
    "Best",
    "Kind",
    "Landing",
    "Probes",
    "Profile",
    "Stationarity",
    "affordable",
    "batch_size",
    "find_start",
    "stationarity",
]
