"""An optimum that exists, but that the data barely determine."""

import numpy as np

from ..core.phrases import agree, listed
from ..inference.wald import Inference
from ..numerics.arrays import Array
from ..optimize.loop import settle
from ..probes.multistart import safe_method
from ..problem import Problem

MOST = 8


def caution(problem: Problem, point: Array, inference: Inference) -> str:
    if inference.covariance is None or inference.sampling is None:
        return ""
    names = problem.caution(point, inference.covariance)
    if names is None:
        names = _one_sided(
            problem, point, np.sqrt(inference.covariance.diagonal()), inference.sampling.dispersion
        )
    if not names:
        return ""
    return (
        f"The data barely determine {listed(names)}: very different values fit almost as well, "
        f"so do not lean on {agree(names, 'its estimate', 'their estimates')}."
    )


def _one_sided(problem: Problem, point: Array, errors: Array, dispersion: float) -> tuple[str, ...]:
    """Parameters that can grow by four standard errors, on a log scale, and still fit the data."""
    names = []
    value = problem.value(point[None])[0]
    for index in np.flatnonzero((errors > 0.3 * np.abs(point)) & (point != 0))[:MOST]:
        geometry, there = problem.geometry.holding(np.arange(len(point)) == index), point
        for distance in (0.5, 1, 2, 4):
            there = there.copy()
            there[index] = point[index] * np.exp(
                min(distance * errors[index] / abs(point[index]), 10 * distance)
            )
            ends = settle(
                problem,
                safe_method(problem),
                geometry.feasible(there[None]),
                limit=30,
                tol=1e-4,
                geometry=geometry,
            )
            there = ends.point[0]
            if not (
                geometry.lower[index] <= there[index] <= geometry.upper[index]
                and ends.value[0] - value < 2 * dispersion
            ):
                break
        else:
            names.append(problem.names[index])
    return tuple(names)
