"""Where a function is not smooth: a rounded parameter, the jumps of coarse arithmetic, a kink."""

from dataclasses import replace
from typing import Any

import numpy as np
lazy from scipy.optimize import fmin

from ...core.findings import Evidence, Finding, Idea
from ...core.parameters import named
from ...core.phrases import agree, apart, figure, listed, settings
from ...numerics.arrays import Array, scattered
from .differences import moved
from .noise import jump, size
from .objective import Called

STRIDES = np.outer([0.01, 0.1, 0.5, 1.5, 5, 30], [1, -1]).ravel()  # Shares of a parameter.
SWAMPING = 1e-6  # With noise beyond this share of the value, only the function's own differences can judge.
NOISY = 1e-9  # Beyond this share at the start, the noise is the function's own and not that of a far place.
SMALL = 0.1  # A jump below this share of the value is an error of computing it, and above it a wall.
NEAR = 10  # Times the noise, for a gain that is hidden in it.
KINK = np.array([1e-4, 1e-5, 1e-6])  # Shares of the parameters, over which a kink is looked for.
GAIN = 1e-6  # The share of the value that must be left to gain beyond a kink.


def idle(objective: Called, point: Array) -> list[int]:
    """The parameters in which a small move, to one side at least, changes nothing at all."""
    stencil = objective.differences.stencil(point)
    ahead, behind = stencil.ahead == stencil.centre, stencil.second == 2 * stencil.first
    return [index for index in objective.differences.free if ahead[index].all() or behind[index].all()]


def first_change(objective: Called, point: Array, index: int, also: Any = ()) -> Array | None:
    """The nearest point found, along that parameter, with another value."""
    function, places = objective.differences.function, objective.differences.units(point)[index] * STRIDES
    others = _along(objective, point, index, [*(point[index] + places), *also])
    return next((other for other in others if size(function(other) - function(point)) > 0), None)


def _along(objective: Called, point: Array, index: int, places: list[float]) -> Array:
    return objective.geometry.feasible(np.array([moved(point, index, place) for place in places]))


def fixing(objective: Called, point: Array, names: tuple[str, ...], remark: str = "") -> Idea:
    """Hold those parameters at the point, and start the others from it."""
    values = named(objective.names, point)
    spec = objective.retry().fixing({name: values[name] for name in names})
    start = {name: x for name, x in values.items() if name not in spec.fix}
    words = listed(f"{name} at {figure(values[name])}" for name in names)
    return Idea(f"Fix {words}{remark}", replace(spec, start=start), "fix", as_is=True)


def rounded(objective: Called, point: Array) -> Finding | None:
    """A parameter that has no effect until, all at once, it has a large one."""
    function, edges, best = objective.differences.function, {}, point
    value = function(point)
    for index in idle(objective, point):
        if (changed := first_change(objective, point, index)) is None:
            continue
        same, past = point, changed
        for _ in range(24):
            middle = (same + past) / 2
            same, past = (middle, past) if (function(middle) == value).all() else (same, middle)
        large = max(1e3 * objective.differences.noise(point), SWAMPING * size(value))
        level_again = (function(past + 1e-3 * (changed - point)) == function(past)).all()
        if level_again and size(function(past) - value) > large:
            edges[objective.names[index]], best = past[index], _best_step(objective, best, index)
    if not (names := tuple(edges)):
        return None
    message = (
        f"The function changes with {listed(names)} only in steps, as if {agree(names, 'it', 'they')} were "
        f"rounded or only compared with something: there is no slope at all until {names[0]} reaches "
        f"{figure(edges[names[0]])}. Fit each value in turn, or make the function change smoothly."
    )
    idea = fixing(objective, best, names, ", the best step nearby")
    return Finding("stalled", message, "noise", names, Evidence(points=point[None]), ideas=(idea,))


def _best_step(objective: Called, point: Array, index: int) -> Array:
    """By ever finer scans. Of the places on that step, the one with the fewest digits."""
    for reach in max(objective.differences.units(point)[index], 1) * 30 / 4.0 ** np.arange(5):
        rounds = [float(figure(point[index], digits)) for digits in (1, 2, 3, 4, 17)]
        places = [*rounds, *(point[index] + reach * np.linspace(-1, 1, 24))]
        points = _along(objective, point, index, places)
        point = points[np.nan_to_num(objective.value(points), nan=np.inf).argmin()]
    return point


def rough(objective: Called, point: Array) -> Finding | None:
    """Where coarse rounding or a small jump stops a run, do they only limit the digits?"""
    differences, geometry, bowl = objective.differences, objective.geometry, objective.bowl(point)
    if not np.isfinite(bowl.values).all():
        return None
    bowl = bowl._replace(values=np.where(bowl.values > 0, bowl.values, 1.0))
    step, [target] = geometry.minimize(point[None], bowl, bowl.values)
    value, blur, [gain] = objective.at(point), objective.blur(point), bowl.decrease(step)
    [start] = geometry.feasible(np.where(np.isnan(objective.code.start), point, objective.code.start)[None])
    at_bound, height = bool(geometry.touching(point[None]).any()), size(differences.function(start))
    if differences.noise(start) > NOISY * height > 0 and blur > SWAMPING * abs(value):
        if abs(gain) <= NEAR * blur and blurred(objective, point, blur):
            return Finding("converged", "", at_bound=at_bound)  # A notice states the digits.
        message = (
            f"The {objective.name} moves in steps of about {blur:.0e}, which hide its optimum. Compute it "
            "more exactly: do not round it, or tighten the tolerance of any solver inside it."
        )
        hidden = Finding("stalled", message, "noise", evidence=Evidence(points=point[None]))
        return hidden if abs(gain) <= NEAR**2 * blur else None
    if 1e3 * blur < gain < SMALL * abs(value) and objective.at(target) > value:
        told = behind_jump(objective, point, target, gain)
        return Finding("converged", told, at_bound=at_bound) if told else None
    return None


def behind_jump(objective: Called, point: Array, other: Array, gain: float) -> str:
    """A sentence, if a small jump between the two points accounts for that gain.

    A solver with adaptive steps makes a function of smooth pieces, and each may have its own optimum.
    """
    if not gain < (small := SMALL * abs(objective.at(point))):
        return ""
    step = jump(lambda there: objective.value(there[None]), point, other)
    return blurred(objective, point, max(step, gain)) if gain / NEAR <= step < small else ""


def blurred(objective: Called, point: Array, blur: float) -> str:
    """A sentence, if an error of that size leaves a digit, and values beyond it confirm the bowl."""
    moves = objective.spreads(point, NEAR**2 * blur)
    for there in point + np.vstack([moves, -moves]):
        objective.differences.noise(there, local=True)  # On the way to a limit it swells, and mimics a rise.
        if objective.at(there) - objective.at(point) < NEAR * max(blur, objective.blur(there)):
            return ""
    return objective.stated_digits(point, blur) if objective.digits(point, blur) >= 1 else ""


def kink(objective: Called, point: Array) -> Finding | None:
    """An optimum may well lie on one. It is a fault only if a method without derivatives gets further."""
    units = objective.differences.units(point) * ~objective.geometry.held
    if not (np.abs(objective.differences.stencil(point).steps) < KINK[-1] * units).any():
        return None  # A kink would have driven some step of the differences down.
    # On a tenth of the step, a smooth function bends a hundredth as much, but one with a kink a tenth.
    value, moves = objective.at(point), KINK[:, None] * units * (0.5 + scattered(len(point)))
    bends = np.abs(objective.value(point + moves) + objective.value(point - moves) - 2 * value)
    shrinkage = bends[:-1] / bends[1:]
    if not (bends[-1] > NEAR**2 * objective.blur(point) and ((shrinkage > 3) & (shrinkage < 30)).all()):
        return None
    beyond = downhill(objective, point)[0]
    if not (better := objective.at(beyond)) < value - GAIN * abs(value):
        return None
    message = (
        f"The function has a kink at {settings(objective.names, point)}, as from abs, max or an if. The run "
        f"is caught on it, although the {objective.name} can improve from "
        f"{' to '.join(apart(objective.sign * value, objective.sign * better))}."
    )
    return Finding("stalled", message, "method", ideas=(simplex(objective, beyond),))


def downhill(objective: Called, start: Array, sign: int = 1) -> tuple[Array, bool]:
    """Where a search without derivatives ends, and whether it settled there."""
    geometry = objective.geometry

    def placed(x: Array) -> Array:
        return np.where(geometry.held, start, x.clip(geometry.lower, geometry.upper))

    def value(x: Array) -> float:
        return sign * objective.at(placed(x))

    end, *_, gave_up = fmin(value, start, full_output=True, disp=False)
    return placed(end), not gave_up


def simplex(objective: Called, point: Array) -> Idea:
    start = {name: x for name, x in named(objective.names, point).items() if name not in objective.spec.fix}
    spec = replace(objective.spec, method="nelder-mead", start=start, max_iter=None)
    return Idea("Go on with Nelder-Mead, which a kink does not stop", spec, "method", as_is=True)
