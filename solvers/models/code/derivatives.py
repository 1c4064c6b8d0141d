"""A gradient, Jacobian or Hessian that the user supplied, set against finite differences."""

import numpy as np

from ...core.findings import Check, Finding, Idea
from ...core.phrases import apart, figure, listed, settings
from ...numerics.arrays import Array, Mask, scattered
from .noise import size
from .objective import Called, CodedFunction

CLEAR = 30  # A disagreement counts once it is this many times the error of the differences,
SHARE = 1e-4  # and this share of the derivative.
EXACT = 1e-6  # Agreement to this share leaves no room for a slip.
STEADY = 0.01  # Ratios that differ by less are one factor.
NAMED = 3  # Kinds of fault that get a sentence.


def wrong_derivative(objective: Called, end: Array) -> Finding | None:
    """Tried where the run ended and beside its start, since at a start of 0 or 1 many a slip vanishes."""
    if not (objective.jac or objective.hess):
        return None
    first = "gradient" if objective.code.ydata is None else "Jacobian"
    held, start = objective.geometry.held, objective.code.start
    beside = start + 0.03 * objective.differences.sizes * (0.5 + scattered(len(end)))
    points = objective.geometry.feasible(np.array([np.where(held | np.isnan(start), end, beside), end]))
    points = points[np.isfinite(objective.value(points))]
    if not objective.hess and _agrees(objective, points[0], objective.differences.stencil(end).steps):
        points = points[-1:]
    for what, supplied, compare in ((first, objective.jac, _slopes), ("Hessian", objective.hess, _bends)):
        if supplied:
            given, measured, errors = np.concatenate([compare(objective, point) for point in points], axis=1)
            wrong = np.abs(given - measured) > CLEAR * errors + SHARE * np.abs(measured)
            wrong[0] |= np.isnan(given[0]) & np.isfinite(measured[0] + errors[0])
            if wrong.any():
                return _worded(objective, what, points, given, measured * (np.abs(measured) > errors), wrong)
    return None


def _agrees(objective: Called, point: Array, steps: Array) -> bool:
    """Along one odd direction, which takes two calls and not two for each parameter."""
    assert objective.jac
    move = steps * (0.5 + scattered(len(steps))) * ~objective.geometry.held
    ahead, behind = map(objective.differences.function, (point + move, point - move))
    parts, change = move[:, None] * objective.jac(point), (ahead - behind) / 2
    return size(parts.sum(axis=0) - change) < EXACT * size(parts)


def _slopes(objective: Called, point: Array) -> Array:
    """Those given, those measured, and the errors of these, for each output. At a kink the last are large."""
    assert objective.jac
    stencil = objective.differences.stencil(point)
    errors = (stencil.noise + np.abs(stencil.second).max(axis=1) / CLEAR) / np.abs(stencil.steps)
    errors[objective.geometry.held] = np.inf
    return np.array(np.broadcast_arrays(objective.jac(point).T, stencil.slopes.T, errors))


def _bends(objective: Called, point: Array) -> Array:
    assert isinstance(objective, CodedFunction) and objective.hess
    measured, stencil = objective.curvature(point), objective.differences.stencil(point)
    scale, steps = np.sqrt(np.abs(measured.diagonal())), np.abs(stencil.steps) * ~objective.geometry.held
    errors = 4 * stencil.noise / np.outer(steps, steps) + SHARE * np.outer(scale, scale)
    return np.array([objective.hess(point).reshape(measured.shape), measured, errors])[:, None]


def _worded(objective: Called, what: str, points: Array, given: Array, ours: Array, wrong: Mask) -> Finding:
    """The arrays have a row for each output at each point."""
    names, entries, faults = objective.names, np.argwhere(wrong.any(axis=0)), dict[str, list[Array]]()
    # A Hessian's entries come in pairs, of which one will do.
    for entry in {tuple(sorted(entry)): entry for entry in entries[::-1]}.values():
        rows = wrong[:, *entry]
        faults.setdefault(_fault(given[rows, *entry], ours[rows, *entry]), []).insert(0, entry)
    message = f"The {what} that you supplied disagrees with your function."
    for fault, alike in list(faults.items())[:NAMED]:
        labels = ["/".join(names[index] for index in entry) for entry in alike]
        row = int(wrong[:, *alike[0]].argmax())
        theirs, right = apart(given[row, *alike[0]], ours[row, *alike[0]])
        at = settings(names, points[row * len(points) // len(given)])
        message += f" For {listed(labels)} it {fault}: at {at} it gives {theirs}"
        message += f" for {labels[0]}" * (len(labels) > 1) + f", where the function's values give {right}."
    culprits = tuple(names[index] for index in np.unique(entries))
    spec = objective.retry(numerical=True)
    idea = Idea(f"Use finite differences in place of your {what}", spec, as_is=True, keeps_model=True)
    check = Check("Derivatives are right", False, len(entries), 0, f"not for {listed(culprits, 3)}")
    return Finding("stalled", message, "derivative", culprits, checks=(check,), ideas=(idea,))


def _fault(given: Array, measured: Array) -> str:
    if not given.any() or np.isnan(given).any():
        return "is not a number" if given.any() else "is zero"
    ratios = given / measured
    factor = float(np.median(ratios))
    # A single ratio shows a factor only if it is a round one.
    telling = len(ratios) > 1 or any(abs(x - np.round(x)) < 1e-3 < abs(x) for x in (factor, 1 / ratios[0]))
    if not (telling and np.ptp(ratios) < STEADY * min(abs(factor), abs(factor - 1))):
        return "is wrong"
    return "has the wrong sign" if abs(factor + 1) < STEADY else f"is off by a factor of {figure(factor, 3)}"
