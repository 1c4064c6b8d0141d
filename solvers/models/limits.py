"""A spec's fixed parameters and bounds, laid on a problem's geometry."""

import numpy as np

from ..core.errors import InputError
from ..core.parameters import position, vector
from ..core.spec import Spec
from ..geometry import Geometry
from ..problem import Problem


def require_size(parameters: int, subject: str) -> None:
    from ..formulas.tokens import MAX_PARAMETERS

    if parameters > MAX_PARAMETERS:
        raise InputError(
            f"{subject} has {parameters:,} parameters; the limit is {MAX_PARAMETERS}. Make it smaller."
        )


def limited(problem: Problem, spec: Spec) -> Geometry:
    geometry = problem.geometry
    if not spec.fix and not spec.bound:
        return geometry
    if not geometry.adjustable:
        raise InputError(
            f"The {spec.model} model has its own constraint, so nothing can be fixed or bounded."
        )
    fixed = vector(problem.names, spec.fix)
    lower, upper = geometry.lower.copy(), geometry.upper.copy()
    for name, (low, high) in spec.bound.items():
        index = position(problem.names, name)
        lower[index] = max(lower[index], -np.inf if low is None else low)
        upper[index] = min(upper[index], np.inf if high is None else high)
    for name, value, low, high in zip(problem.names, fixed, lower, upper, strict=True):
        if low > high:
            raise InputError(f"The bounds leave {name} no value that the model allows. Widen them.")
        if value < low or value > high:
            raise InputError(f"{name} is fixed at {value:g}, outside its range of {low:g} to {high:g}.")
    held = ~np.isnan(fixed)
    if (parts := geometry.simplex) is not None:
        least, most = np.where(held, fixed, lower)[parts].sum(), np.where(held, fixed, upper)[parts].sum()
        if least > 1 + 1e-12 or most < 1 - 1e-12:
            raise InputError("With these fixed values and bounds the shares cannot sum to 1. Loosen them.")
    geometry = geometry.edited(held=held, lower=lower, upper=upper)
    if not geometry.dimension:
        raise InputError("Every parameter is fixed, which leaves nothing to fit. Free at least one.")
    return geometry
