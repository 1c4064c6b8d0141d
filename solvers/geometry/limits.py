"""A spec's fixed parameters and bounds, laid on a geometry."""

import numpy as np

from ..core.errors import InputError
from ..core.parameters import spread, vector
from ..core.spec import Spec
from .flat import Geometry


def limited(geometry: Geometry, names: tuple[str, ...], spec: Spec) -> Geometry:
    if not spec.fix and not spec.bound:
        return geometry
    if not geometry.adjustable:
        raise InputError(
            f"The {spec.model} model has its own constraint, so nothing can be fixed or bounded."
        )
    fixed = vector(names, spec.fix)
    lower, upper = geometry.lower.copy(), geometry.upper.copy()
    for index, (low, high) in spread(names, spec.bound).items():
        lower[index] = max(lower[index], -np.inf if low is None else low)
        upper[index] = min(upper[index], np.inf if high is None else high)
    for name, value, low, high in zip(names, fixed, lower, upper, strict=True):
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
