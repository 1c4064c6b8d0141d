"""The checks that every run gets at its last iterate, as users are shown them."""

import numpy as np

from ..core.findings import Check, Evidence
from ..core.phrases import figure
from ..probes import Kind
from ..probes.tolerances import LEVEL
from .case import Case


def general_checks(case: Case) -> list[Check]:
    here, shown = case.here, case.objective.sign * float(case.here.value)
    finite = bool(np.isfinite(shown))
    detail = figure(shown, 7) if finite else "undefined"
    checks = [Check("Objective is finite", finite, shown, None, detail, meaning="")]
    if not np.isnan(here.gain):
        level, evidence = bool(here.kind != Kind.SLOPE), Evidence(points=here.point[None])
        gain, allowed = float(here.gain), float(max(LEVEL * here.error, here.gain * level))
        name = "No slope is left" + ", bounds apart" * bool(here.at_bound)
        detail = f"{figure(gain, 2)} still to gain; rounding is {figure(allowed, 2)}"
        checks.append(Check(name, level, gain, allowed, detail, evidence, "another step would gain nothing"))
    if here.curving >= 0 and here.dimension:
        curving, dimension = int(here.curving), int(here.dimension)
        name = f"Curves {'upward' if case.objective.sign > 0 else 'downward'}"
        detail, meaning = f"{curving} of {dimension} directions", "every nearby point is worse"
        way = None if here.kind == Kind.OPTIMUM else Evidence(direction=here.direction)
        checks.append(Check(name, curving == dimension, curving, dimension, detail, way, meaning))
    return checks
