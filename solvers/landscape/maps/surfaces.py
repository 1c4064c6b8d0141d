"""The objective over a window, rough at once and then exact."""

from collections.abc import Callable
from dataclasses import replace
from itertools import product
from time import monotonic

import numpy as np

from ...numerics.arrays import Array, Mask
from ..plane import Plane, Window
from .tiles import Mosaic

type Post[Picture] = Callable[[Picture, float], object]  # Takes a rough stage, and the share of work done.

# Budgets, in data rows times points.
OUTRIGHT = 30_000_000  # Below this, evaluating every pixel is quick, and certain.
INSTANT = 3_000_000  # Below this, nobody would see a rough stage.
CHUNK = 16_000_000
ROUGH_ROWS = 2_000
INTERVAL = 0.25  # Seconds between stages. Nobody could see more.
MARKS = 8  # True values that correct a picture made from a sample.
SEAM = 1e-4  # The least gain that mends a seam, as a share of the picture's range.


def objective_map(plane: Plane, window: Window, size: int, post: Post[Array] | None = None) -> Array:
    """On the window's grid; NaN where undefined. If that takes long, `post` gets a few stages a second."""
    shape = (size,) * len(plane.labels)
    if plane.work * size ** len(shape) > OUTRIGHT and not plane.profiled:
        plane = plane.of(plane.problem.objective.within(plane.lift(window.grid(2).reshape(-1, len(shape)))))
    objective, cost, sketch = plane.problem.objective, plane.work * size ** len(shape), None
    if post and cost > INSTANT:
        post(sketch := _enlarged(_sketch(plane, window), size), 0.0)
    refitted, due = np.full((*shape, len(plane.anchor) * plane.profiled), np.nan), monotonic() + INTERVAL

    def losses(pairs: Array) -> Array:
        nonlocal due
        if post and sketch is not None and monotonic() > due:
            stage = np.where(mosaic.done, objective.sign * mosaic.values, sketch)
            post(stage.reshape(shape), mosaic.progress)
            due = monotonic() + INTERVAL
        coordinates = pairs[:, : len(shape)]
        if not plane.profiled:
            return objective.sign * plane.objective(coordinates)
        refitted[window.cell(coordinates, size)], found = plane.refit(plane.lift(coordinates))
        return found

    x, y, *_ = *window.ticks(size), np.zeros(1)
    chunk = int(np.clip(CHUNK // max(plane.work, len(plane.anchor)), 1, 16_384))
    convex = objective.convex and objective.smooth
    mosaic = Mosaic(losses, x, y, chunk, convex, focus=np.append(plane.project(plane.anchor), 0.0))
    values = mosaic.fill(outright=cost <= (INSTANT if convex else OUTRIGHT)).reshape(shape)
    if plane.profiled and not objective.convex:
        _mend_seams(plane, window.grid(size), refitted, values)
    return objective.sign * values


@np.errstate(all="ignore")
def _mend_seams(plane: Plane, grid: Array, points: Array, losses: Array) -> None:
    """A refit may end in a worse valley than its neighbour's. Spread the better one as far as it leads."""
    objective, cells = plane.problem.objective, np.arange(losses.size).reshape(losses.shape)
    grid, points, losses = grid.reshape(losses.size, -1), points.reshape(losses.size, -1), losses.reshape(-1)
    fresh = np.isfinite(losses)  # The points that their neighbours have yet to try.
    least = SEAM * np.ptp(np.quantile(losses[fresh], [0, 0.9])) if fresh.any() else 0
    while fresh.any():
        sources, fresh = fresh, np.zeros_like(fresh)
        for axis, way in product(range(cells.ndim), (-1, 1)):
            beside = cells.take(np.arange(len(cells)) + way, axis, mode="clip").ravel()
            tried = np.flatnonzero(sources[beside])
            borrowed = plane.lift(grid[tried], points[beside[tried]])
            promising = objective.sign * objective.shown(borrowed) < losses[tried] - least
            tried, (ends, found) = tried[promising], plane.refit(borrowed[promising])
            mended = tried[better := found < losses[tried] - least]
            points[mended], losses[mended], fresh[mended] = ends[better], found[better], True


def wrong_curvature(plane: Plane, window: Window, size: int) -> Mask:
    """On the window's grid, where the objective bends the wrong way in some direction of the plane."""
    if plane.problem.objective.convex:
        return np.zeros((size,) * len(plane.labels), dtype=bool)
    light = replace(plane.of(plane.problem.objective.sample(ROUGH_ROWS)), profiled=False, logs=())
    grid = plane.natural(window.grid(size))  # A method sees the parameters, and not their logarithms.
    sizes = np.where(plane.logarithmic, grid, window.widths) / 2000
    steps = [sizes * axis for axis in np.eye(len(plane.labels))]
    with np.errstate(all="ignore"):
        middle = light.objective(grid)
        rounding = 1e-13 * np.abs(middle)

        def bend(step: Array) -> Array:
            sides = light.objective(grid + step) + light.objective(grid - step)
            return plane.problem.objective.sign * (sides - 2 * middle)

        lowest = across = bend(steps[0])
        if len(steps) == 2:
            up = bend(steps[1])
            twist = (bend(steps[0] + steps[1]) - bend(steps[0] - steps[1])) / 4
            lowest = (across + up) / 2 - np.hypot((across - up) / 2, twist)
            rounding += 1e-5 * (np.abs(across) + np.abs(up))  # The error of the differences themselves.
        return lowest < -rounding


@np.errstate(all="ignore")
def _sketch(plane: Plane, window: Window) -> Array:
    """A small picture from a sample of the rows, put on the scale of the whole by a few true values."""
    light = plane.of(plane.problem.objective.sample(ROUGH_ROWS))
    grid = window.grid(int(np.clip((INSTANT / light.work) ** (1 / len(plane.labels)), 7, 64)))
    values = light.objective(grid)
    if light is plane or not (count := np.isfinite(values).sum()):
        return values
    ranked = np.argsort(plane.problem.objective.sign * values, axis=None)
    marks = ranked[np.linspace(0, 0.7 * (count - 1), MARKS).astype(int)]
    places = grid.reshape(values.size, -1)
    true = plane.objective(places[marks])
    # Sampling error is mostly a tilt, so the correction has a term for each axis as well as a scale.
    heights = (values.ravel() - values.flat[marks[0]]) / np.ptp(values.flat[marks])
    terms = np.column_stack([heights, np.ones(values.size), (places - places[0]) / window.widths])
    if not np.isfinite(true.sum() + terms[marks].sum()):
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
