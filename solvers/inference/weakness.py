"""An optimum that exists, but that the data barely determine."""

import numpy as np

from ..numerics.arrays import Array
from ..probes import Profile
from ..problem import Objective, Sampling
from .intervals import threshold

LOOSE = 0.3  # Only a parameter whose standard error is this share of itself is looked at,
MOST = 8  # and only so many.
ERRORS = np.array([0.5, 1, 2, 4])


def one_sided(objective: Objective, point: Array, covariance: Array, sampling: Sampling) -> tuple[str, ...]:
    """Parameters that can grow by four standard errors, on a log scale, and stay within their interval."""
    if objective.convex or sampling.regular or sampling.scatter is not None:
        return ()
    spreads, names = np.sqrt(covariance.diagonal()) / np.abs(point), []
    spreads[list(sampling.nuisance)] = 0
    for index in np.flatnonzero((spreads > LOOSE) & (point != 0))[:MOST].tolist():
        profile = Profile(objective, [index], point, 30)
        stops = point[index] * np.exp(ERRORS * min(spreads[index], 10))
        allowed = objective.local(point[None], sampling.curvature).value[0] + threshold(sampling)
        low, high = objective.geometry.lower[index], objective.geometry.upper[index]
        if all(low <= stop <= high and profile.at(stop).value < allowed for stop in stops):
            names.append(objective.names[index])
    return tuple(names)
