"""Draws the anatomy of one step."""

from dataclasses import replace
from html import escape

import numpy as np

from solvers.landscape import Anatomy, Plane, Quadratic, Surface, Window
from solvers.numerics.arrays import Array

from ..drawing.canvas import DASHED, DOTTED, Canvas, Style
from ..drawing.legend import Key
from ..drawing.scales import typeset
from .shading import contour_lines

GRID = 160
RINGS = (1, 2 / 3, 1 / 3)
SMALLEST_RING = 70  # Pixels across.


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
    """On a line: the model, and how its vertex gives the next iterate. An equation's model is its tangent."""
    if (model := step.tangents[0] if step.tangents else step.model) is None:
        return []
    style = Style(canvas.colours.of_series(2), 1.8, DASHED)
    x = np.linspace(*canvas.x, 200)
    canvas.line(np.column_stack([x, model(x[:, None])]), style)
    if step.full is not None:
        vertex = (step.full[0], model(step.full[None])[0])
        canvas.line([vertex, (vertex[0], np.interp(vertex[0], *curve.T))], replace(style, dash=DOTTED))
        canvas.markers(vertex, replace(style, shape="d", size=10, fill=canvas.colours.base))
    return [Key("this step's tangent" if step.tangents else "this step's parabola", style)]


def equation_style(canvas: Canvas, index: int) -> Style:
    """Of the curve on which one of two equations holds."""
    return Style(canvas.colours.of_series((10, 2)[index]), 2.2, halo=True)


def draw_tangents(canvas: Canvas, step: Anatomy) -> list[Key]:
    """On a plane: the line where each equation's tangent is zero. Newton's step goes to their crossing."""
    for index, tangent in enumerate(step.tangents):
        values = tangent.over(Window(canvas.x, canvas.y), GRID)
        canvas.line(
            _contours(canvas, values, [0.0]), replace(equation_style(canvas, index), width=1.5, dash=DASHED)
        )
    return (
        [Key("where their tangents are zero", Style(canvas.colours.muted, 1.5, DASHED))]
        if step.tangents
        else []
    )


def _contours(canvas: Canvas, values: Array, levels: list[float]) -> Array:
    grid = Surface(np.linspace(*canvas.x, GRID), np.linspace(*canvas.y, GRID), values, 1.0)
    return contour_lines(grid, values, np.array(levels))


def draw_step(canvas: Canvas, step: Anatomy, curve: Array | None) -> list[Key]:
    """`curve` is the objective along a line, and None on a plane."""
    colours, keys = canvas.colours, []

    def placed(points: Array) -> Array:
        if curve is None:
            return points
        x = points.reshape(-1)
        heights = (
            step.tangents[0](x[:, None])
            if step.tangents
            else np.interp(x, curve[:, 0], curve[:, 1], np.nan, np.nan)
        )
        return np.column_stack([x, heights]).squeeze()

    if step.region is not None:
        style = Style(colours.of_series(2 if curve is None else 3), 2.0, halo=True)
        if curve is None:
            canvas.polygon(step.region, replace(style, opacity=0.14))
            canvas.line(step.region, style)
        else:
            style = replace(style, width=0, opacity=0.2)
            canvas.box((step.region.min(), step.region.max()), canvas.y, style)
        keys.append(Key("trust region", style))
    if curve is None and step.full is not None and np.any(step.full != step.taken):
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


def draw_model(canvas: Canvas, plane: Plane, model: Quadratic) -> Key:
    """A bowl is filled up to the level of this iterate, or higher if that is too small to see."""
    style = Style(canvas.colours.of_series(10), 1.8, halo=True)
    if ring := model.ring():
        middle, offsets = ring
        size = np.ptp(canvas.pixels(plane.placed(middle + offsets)), axis=0).max()
        for share in RINGS:
            outline = plane.placed(middle + share * max(SMALLEST_RING / size, 1) * offsets)
            canvas.polygon(outline, replace(style, opacity=0.2))
            canvas.line(outline, replace(style, width=1.8 if share == 1 else 1.0, halo=share == 1))
    elif np.isfinite(values := model.over(Window(canvas.x, canvas.y), GRID)).all():
        levels = [model.value, *np.quantile(values, [0.1, 0.3, 0.5, 0.7, 0.9])]
        canvas.line(_contours(canvas, values, levels), style)
    return Key("quadratic model", style)


def update_markup(step: Anatomy, muted: str) -> str:
    """The step's formula as a table, with each vector or matrix under its name."""
    names, cells = "", ""
    for symbol, numbers in step.update:
        names += f"<td align=center style='color: {muted}'>{'' if numbers is None else symbol}</td>"
        if numbers is None:
            cells += f"<td valign={'top' if symbol == '⁻¹' else 'middle'}>{escape(symbol)}</td>"
            continue
        rows = (
            "".join(f"<td align=right>&nbsp;{typeset(x, 5)}&nbsp;</td>" for x in np.atleast_1d(row))
            for row in numbers
        )
        sides = f"border-left: 1px solid {muted}; border-right: 1px solid {muted}" * (len(numbers) > 1)
        inner = f"<table cellspacing=3><tr>{'<tr>'.join(rows)}</table>"
        cells += f"<td align=center style='{sides}'>{inner}</td>"
    return f"<table align=center cellspacing=4><tr>{names}</tr><tr>{cells}</tr></table>" if cells else ""
