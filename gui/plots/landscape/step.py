"""Draws the anatomy of one step."""

from dataclasses import replace

import numpy as np

from solvers.landscape import Anatomy, Quadratic, Surface, Window
from solvers.numerics.arrays import Array

from ..drawing.canvas import DASHED, DOTTED, Canvas, Style
from ..drawing.legend import Key
from .shading import contour_lines

GRID = 80


def draw_simplex(canvas: Canvas, step: Anatomy) -> list[Key]:
    if step.simplex is None or step.simplex.shape[1] == 1:
        return []
    corners = step.simplex[:12]
    style = Style(canvas.colours.text, 1.3, shape="o", size=4.5, halo=True)
    if len(corners) == 3:
        canvas.polygon(corners, replace(style, opacity=0.16))
    for index, corner in enumerate(corners):
        canvas.line(np.stack(np.broadcast_arrays(corner, corners[:index]), axis=1), style)
    canvas.markers(corners, style)
    return [Key("simplex", style)]


def draw_parabola(canvas: Canvas, step: Anatomy, curve: Array) -> list[Key]:
    """On a line: the model, and how its vertex gives the next iterate."""
    if (model := step.model) is None:
        return []
    style = Style(canvas.colours.of_series(2), 1.8, DASHED)
    x = np.linspace(*canvas.x, 200)
    canvas.line(np.column_stack([x, model(x[:, None])]), style)
    if step.full is not None:
        vertex = (step.full[0], model(step.full[None])[0])
        canvas.line([vertex, (vertex[0], np.interp(vertex[0], *curve.T))], replace(style, dash=DOTTED))
        canvas.markers(vertex, replace(style, shape="d", size=10, fill=canvas.colours.base))
    return [Key("this step's parabola", style)]


def draw_step(canvas: Canvas, step: Anatomy, curve: Array | None) -> list[Key]:
    """`curve` is the objective along a line, and None on a plane."""
    colours, keys = canvas.colours, []

    def placed(points: Array) -> Array:
        if curve is None:
            return points
        x = points.reshape(-1)
        return np.column_stack([x, np.interp(x, curve[:, 0], curve[:, 1], np.nan, np.nan)]).squeeze()

    if curve is None and step.model is not None:
        keys.append(_draw_model(canvas, step, step.model))
    if step.region is not None:
        style = Style(colours.of_series(3), 2.0, halo=True)
        if curve is None:
            canvas.polygon(step.region, replace(style, opacity=0.14))
            canvas.line(step.region, style)
        else:
            style = replace(style, width=0, opacity=0.2)
            canvas.box((step.region.min(), step.region.max()), canvas.y, style)
        keys.append(Key("trust region", style))
    if curve is None and step.full is not None:
        style = Style(colours.text, 1.4, DASHED, "d", 10, fill=colours.base)
        canvas.line([step.here, step.full], style)
        canvas.markers(step.full, style)
        keys.append(Key("full step", style))
    if curve is None and step.wrong_way is not None:
        style = Style(colours.bad, 2.2, DOTTED, halo=True)
        along = 0.12 * step.wrong_way / np.abs(step.wrong_way / (np.ptp(canvas.x), np.ptp(canvas.y))).max()
        canvas.arrow(step.here, step.here + along, style)
        canvas.arrow(step.here, step.here - along, style)
        keys.append(Key("bends the wrong way", style))
    if len(step.rejected):
        style = Style(colours.bad, 0, shape="x", size=11, halo=True)
        canvas.markers(placed(step.rejected), style)
        keys.append(Key("rejected trial", style))
    if step.taken is not None:
        style = Style(colours.text, 2.2, halo=True)
        canvas.arrow(placed(step.here), placed(step.taken), style)
        keys.append(Key("step taken", style))
    return keys


def _draw_model(canvas: Canvas, step: Anatomy, model: Quadratic) -> Key:
    """Contours from the level of this iterate to that of the model's own stationary point."""
    values = model.over(Window(canvas.x, canvas.y), GRID)
    style = Style(canvas.colours.text, 1.0, DASHED, opacity=0.65)
    if np.isfinite(values).all():
        drop = 0.0 if step.full is None else model(step.full[None])[0] - model.value
        levels = model.value + drop * (1 - np.array([0.25, 0.5, 0.75, 1]) ** 2)
        if not abs(drop) > 1e-4 * np.ptp(values):
            levels = np.array([model.value, *np.quantile(values, [0.1, 0.3, 0.5, 0.7, 0.9])])
        grid = Surface(np.linspace(*canvas.x, GRID), np.linspace(*canvas.y, GRID), values, 1.0)
        canvas.line(contour_lines(grid, values, levels), style)
    return Key("quadratic model", style)
