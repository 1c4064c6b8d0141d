"""A gradient or Hessian that the user supplied, set against finite differences."""

from dataclasses import replace

import numpy as np

from ...core.findings import Check, Finding, Idea
from ...core.phrases import figure, listed, settings
from ...numerics.arrays import Array, Mask, scattered
from .objective import Called, CodedFunction

CLEAR = 30  # A disagreement counts once it is this many times the error of the differences,
SHARE = 1e-4  # and this share of the derivative.
NAMED = 3


def wrong_derivative(objective: Called, end: Array) -> Finding | None:
    """Tried where the run ended and beside its start, since at a start of 0 or 1 many a slip vanishes."""
    if not isinstance(objective, CodedFunction) or not (objective.jac or objective.hess):
        return None
    start = np.where(objective.geometry.held | np.isnan(objective.code.start), end, objective.code.start)
    beside = (
        start + 0.03 * objective.differences.sizes * (0.5 + scattered(len(end))) * ~objective.geometry.held
    )
    points = objective.geometry.feasible(np.array([beside, end]))
    points = points[np.isfinite(objective.value(points))]
    for what, supplied, compare in (
        ("gradient", objective.jac, _slopes),
        ("Hessian", objective.hess, _bends),
    ):
        if supplied:
            given, measured, errors = np.array([compare(objective, point) for point in points]).swapaxes(0, 1)
            wrong = np.abs(given - measured) > CLEAR * errors + SHARE * np.abs(measured)
            if wrong.any():
                return _worded(
                    objective, what, points, given, np.where(np.abs(measured) > errors, measured, 0), wrong
                )
    return None


def _slopes(objective: CodedFunction, point: Array) -> tuple[Array, Array, Array]:
    """Those given, those measured, and the errors of these. At a kink the last are large."""
    assert objective.jac
    _, steps, _, first, second, noise = objective.differences.stencil(point)
    errors = (noise + np.abs(second[:, 0]) / CLEAR) / np.abs(steps)
    return objective.jac(point), first[:, 0] / steps, np.where(objective.geometry.held, np.inf, errors)


def _bends(objective: CodedFunction, point: Array) -> tuple[Array, Array, Array]:
    assert objective.hess
    differences, held = objective.differences, objective.geometry.held
    measured = objective.gradient_changes(point) if objective.jac else differences.quadratic(point)[1]
    stencil, scale = differences.stencil(point), np.sqrt(np.abs(measured.diagonal()))
    errors = 4 * stencil.noise / np.abs(np.outer(stencil.steps, stencil.steps)) + SHARE * np.outer(
        scale, scale
    )
    return (
        objective.hess(point).reshape(measured.shape),
        measured,
        np.where(held | held[:, None], np.inf, errors),
    )


def _worded(
    objective: Called, what: str, points: Array, given: Array, measured: Array, wrong: Mask
) -> Finding:
    names, sentences = objective.names, list[str]()
    entries = sorted(
        {tuple(sorted(entry)): tuple(entry) for entry in np.argwhere(wrong.any(axis=0))}.values()
    )
    for entry in entries[:NAMED]:
        theirs, ours, seen = given[:, *entry], measured[:, *entry], wrong[:, *entry]
        ratios, at = (theirs / ours)[seen], int(seen.argmax())
        if not theirs[seen].any():
            fault = "is zero"
        elif (
            not np.isfinite(ratios).all()
            or np.ptp(ratios) > 0.01 * np.abs(ratios).max()
            or not _plain(ratios)
        ):
            fault = "is wrong"
        elif abs(ratios[0] + 1) < 0.01:
            fault = "has the wrong sign"
        else:
            fault = f"is off by a factor of {figure(ratios[0], 3)}"
        part = " and ".join(dict.fromkeys(names[index] for index in entry))
        sentences.append(
            f"Its {'component' if len(entry) == 1 else 'entry'} for {part} {fault}: it gives "
            f"{figure(theirs[at])} "
            f"where the function's values give {figure(ours[at])}"
            + f", at {settings(names, points[at])}" * (not sentences)
            + "."
        )
    culprits = tuple(names[index] for index in sorted({index for entry in entries for index in entry}))
    more = f" In all, it is wrong for {listed(culprits)}." * (len(entries) > NAMED)
    message = f"The {what} that you supplied disagrees with your function. {' '.join(sentences)}{more}"
    spec = replace(objective.spec.with_options(numerical=True), method="auto", max_iter=None)
    idea = Idea(f"Use finite differences in place of your {what}", spec, as_is=True, keeps_model=True)
    check = Check(
        "Derivatives are right", False, len(entries), 0, f"not the {what}, for {listed(culprits, 3)}"
    )
    return Finding("stalled", message, "derivative", culprits, checks=(check,), ideas=(idea,))


def _plain(ratios: Array) -> bool:
    """A single ratio shows a factor only if it is a round one."""
    return len(ratios) > 1 or any(abs(x - round(x)) < 1e-3 < abs(x) for x in (ratios[0], 1 / ratios[0]))
