"""The checks that every run gets at its last iterate."""

import numpy as np

from ..core.findings import Check, Evidence
from ..core.phrases import figure
from ..probes.stationarity import Place
from ..problem import Problem


def general_checks(problem: Problem, place: Place) -> list[Check]:
    finite = bool(np.isfinite(place.value))
    objective = problem.sign * place.value
    checks = [
        Check("Objective is finite", finite, objective, None, figure(objective, 7) if finite else "undefined")
    ]
    if not np.isnan(place.gain):
        detail = f"{figure(place.gain, 2)} still to gain; rounding is {figure(place.tolerance, 2)}"
        name = "No slope is left" if not place.at_bound else "No slope is left, bounds apart"
        checks.append(
            Check(
                name,
                place.kind != "slope",
                place.gain,
                place.tolerance,
                detail,
                Evidence(points=place.point[None]),
            )
        )
    if place.curving is not None and place.dimension:
        name = f"Curves {'upward' if problem.sign > 0 else 'downward'}"
        detail = f"{place.curving} of {place.dimension} directions"
        evidence = None if place.kind == "optimum" else Evidence(direction=place.direction)
        checks.append(
            Check(name, place.curving == place.dimension, place.curving, place.dimension, detail, evidence)
        )
    return checks
