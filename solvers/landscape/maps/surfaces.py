"""The objective over a window, rough at once and then exact."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from time import monotonic

import numpy as np

from ...numerics.arrays import Array, Mask
from ..plane import Plane, Window
from .tiles import Mosaic

# Budgets, in data rows times points.
OUTRIGHT = 30_000_000  # Below this, evaluating every pixel is quick, and certain.
INSTANT = 3_000_000  # Below this, nobody would see a rough stage.
CHUNK = 16_000_000
ROUGH_ROWS = 2_000
INTERVAL = 0.25  # Seconds between stages. Nobody could see more.
MARKS = 8  # True values that correct a picture made from a sample.


@dataclass(frozen=True)
class Surface:
    """Every stage has the full size, on `linspace` grids that include the window's edges."""

    x: Array
    y: Array | None  # None on a line.
    values: Array  # [iy, ix], or [ix] on a line; NaN where undefined.
    progress: float  # From 0 to 1. It is 1 only for the last stage, which is exact.


def surfaces(plane: Plane, window: Window, size: int = 256, rough: bool = True) -> Iterator[Surface]:
    """Ever better pictures of the objective, a few a second at most. Without `rough`, only the last."""
    x, y = window.ticks(size)
    shape = (size,) * len(plane.labels)
    if plane.work * math.prod(shape) > OUTRIGHT and not plane.profiled:
        corners = plane.lift(window.grid(2)).reshape(-1, len(plane.anchor))
        plane = replace(
            plane, problem=replace(plane.problem, objective=plane.problem.objective.within(corners))
        )
    problem, cost = plane.problem, plane.work * math.prod(shape)
    convex = problem.objective.convex and problem.objective.smooth
    mosaic = Mosaic(
        lambda pairs: problem.objective.sign * plane.objective(pairs[:, : len(shape)]),
        x,
        np.zeros(1) if y is None else y,
        chunk=int(np.clip(CHUNK // max(plane.work, len(problem.names)), 1, 16_384)),
        convex=convex,
        focus=np.append(plane.project(plane.anchor), 0.0),
    )
    work = mosaic.fill(outright=cost <= (INSTANT if convex else OUTRIGHT))
    if rough and cost > INSTANT:
        sketch = _enlarged(_sketch(plane, window), size)
        yield Surface(x, y, sketch, 0.0)
        for progress in paced(work):
            values = np.where(mosaic.done, problem.objective.sign * mosaic.values, sketch)
            yield Surface(x, y, values.reshape(shape), min(progress, 0.99))
    for _ in work:
        pass
    yield Surface(x, y, problem.objective.sign * mosaic.values.reshape(shape), 1.0)


def paced(progress: Iterator[float]) -> Iterator[float]:
    """Exhaust the work, passing on its progress at intervals."""
    shown = monotonic()
    for share in progress:
        if monotonic() - shown >= INTERVAL:
            yield share
            shown = monotonic()


def wrong_curvature(plane: Plane, window: Window, size: int = 64) -> Mask:
    """On the same kind of grid, where the objective bends the wrong way in some direction of the plane."""
    if plane.problem.objective.convex:
        return np.zeros((size,) * len(plane.labels), dtype=bool)
    light = replace(_lighter(plane), profiled=False, logs=())
    grid = plane.natural(window.grid(size))  # A method sees the parameters, and not their logarithms.
    sizes = np.where(plane.logarithmic, grid, np.diff(window.spans)[:, 0]) / 2000
    steps = [sizes * axis for axis in np.eye(len(plane.labels))]
    with np.errstate(all="ignore"):
        middle = light.objective(grid)
        rounding = 1e-13 * np.abs(middle)

        def bend(step: Array) -> Array:
            return plane.problem.objective.sign * (
                light.objective(grid + step) + light.objective(grid - step) - 2 * middle
            )

        lowest = across = bend(steps[0])
        if len(steps) == 2:
            up = bend(steps[1])
            twist = (bend(steps[0] + steps[1]) - bend(steps[0] - steps[1])) / 4
            lowest = (across + up) / 2 - np.hypot((across - up) / 2, twist)
            rounding += 1e-5 * (np.abs(across) + np.abs(up))  # The error of the differences themselves.
        return lowest < -rounding


def _lighter(plane: Plane) -> Plane:
    objective = plane.problem.objective.sample(ROUGH_ROWS)
    same = objective is plane.problem.objective
    return plane if same else replace(plane, problem=replace(plane.problem, objective=objective))


def _sketch(plane: Plane, window: Window) -> Array:
    """A small picture from a sample of the rows, put on the scale of the whole by a few true values."""
    light = _lighter(plane)
    grid = window.grid(int(np.clip((INSTANT / light.work) ** (1 / len(plane.labels)), 7, 64)))
    values = light.objective(grid)
    defined = np.flatnonzero(np.isfinite(values))
    if light.problem is plane.problem or not defined.size:
        return values
    # Sampling error is mostly a tilt, so the correction has a term for each axis as well as a scale.
    places = (grid.reshape(values.size, -1) - grid.flat[: grid.shape[-1]]) / np.diff(window.spans)[:, 0]
    ranked = defined[np.argsort(plane.problem.objective.sign * values.flat[defined])]
    marks = ranked[np.linspace(0, 0.7 * (len(ranked) - 1), MARKS).astype(int)]
    if plane.profiled:  # Refitting all the rows would take too long.
        best = light.objective(plane.project(plane.anchor)), plane.problem.objective.shown(plane.anchor)
        return np.nan_to_num(best[1] - best[0] * plane.work / light.work) + values * plane.work / light.work
    marked = grid.reshape(values.size, -1)[marks]
    true = plane.objective(marked[:1])
    if abs(true[0] - values.flat[marks[0]]) < 1e-3 * abs(true[0]):
        return values  # The rows were pooled, not drawn, so the scale is already right.
    true = np.append(true, plane.objective(marked[1:]))
    marks, true = marks[np.isfinite(true)], true[np.isfinite(true)]
    with np.errstate(all="ignore"):
        heights = (values.ravel() - values.flat[ranked[0]]) / np.ptp(
            values.flat[ranked[: 1 + len(ranked) // 2]]
        )
        terms = np.column_stack([heights, np.ones(values.size), places])
        if len(marks) < terms.shape[1] or not np.isfinite(terms[marks]).all():
            return values * plane.work / light.work
        corrected = (terms @ np.linalg.lstsq(terms[marks], true)[0]).reshape(values.shape)
    return np.where(np.isfinite(corrected), corrected, np.nan)


def _enlarged(values: Array, size: int) -> Array:
    """By linear interpolation along each axis in turn."""
    places = np.linspace(0, len(values) - 1, size)
    below, above = np.floor(places).astype(int), np.ceil(places).astype(int)
    for _ in range(values.ndim):
        values = (values[..., below] * (1 - places + below) + values[..., above] * (places - below)).T
    return values
