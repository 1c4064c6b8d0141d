"""From parameter names, as users type them, to positions."""

from collections.abc import Mapping

import numpy as np

from ..numerics.arrays import Array
from .errors import InputError, near_miss
from .phrases import listed


def position(names: tuple[str, ...], name: str) -> int:
    """Spaces, backticks and letter case are forgiven where that leaves one match."""
    if name in names:
        return names.index(name)
    matches = [index for index, known in enumerate(names) if _loose(known) == _loose(str(name))]
    if len(matches) != 1:
        hint = near_miss(str(name), names)
        advice = f"Did you mean {hint}?" if hint else f"The parameters are {listed(names, 12)}."
        raise InputError(f"The model has no parameter called {name}. {advice}")
    return matches[0]


def members(names: tuple[str, ...], name: str) -> list[int]:
    """Whom a start, fixed value or bound is for: that parameter, or for K every K[level]."""
    for same in (str, _loose) if name not in names else ():
        if levels := [i for i, known in enumerate(names) if same(known).startswith(f"{same(str(name))}[")]:
            return levels
    return [position(names, name)]


def spread[Value](names: tuple[str, ...], values: Mapping[str, Value]) -> dict[int, Value]:
    """By position. What is said of one level overrules what is said of them all."""
    settings = sorted(
        ((members(names, name), value) for name, value in values.items()), key=lambda x: -len(x[0])
    )
    return {index: value for indices, value in settings for index in indices}


def among[Value](names: tuple[str, ...], values: Mapping[str, Value]) -> dict[str, Value]:
    """Those that are for one of these parameters."""
    known = {*names, *(name.partition("[")[0] for name in names)}
    return {name: value for name, value in values.items() if name in known}


def vector(names: tuple[str, ...], values: Mapping[str, float]) -> Array:
    """The values in the order of `names`, with NaN for those left out."""
    point = np.full(len(names), np.nan)
    for index, value in spread(names, values).items():
        point[index] = value
    return point


def named(names: tuple[str, ...], point: Array) -> dict[str, float]:
    return dict(zip(names, point.tolist(), strict=True))


def extent(start: Array) -> Array:
    """A size for each parameter, borrowed from the others where it starts at zero."""
    return np.where(start == 0, np.abs(start).max() or 1.0, np.abs(start))


def _loose(name: str) -> str:
    loose = name.casefold().replace(" ", "").replace("`", "").replace("**", "^")
    return "intercept" if loose == "(intercept)" else loose
