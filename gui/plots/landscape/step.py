"""Draws the anatomy of one step."""

from dataclasses import replace
from html import escape

import numpy as np

from solvers.landscape.anatomy import Anatomy, Quadratic
from solvers.numerics.arrays import Array

from ..drawing.canvas import DASHED, DOTTED, Canvas, Style
from ..drawing.scales import typeset
from .plot import Landscape
from .shading import contour_lines

GRID = 160
RINGS = (1, 2 / 3, 1 / 3)
SMALLEST_RING = 70  # Pixels across.


def equation_style(canvas: Canvas, index: int) -> Style:
    """Of the curve on which one of two equations holds."""
    return Style(canvas.colours.of_series((10, 2)[index]), 2.2, halo=True)


def draw_parabola(canvas: Canvas, step: Anatomy, curve: Array) -> None:
    """On a line: the model, and how its vertex gives the next iterate. An equation's model is its tangent."""
    if (model := step.tangents[0] if step.tangents else step.model) is None:
        return
    style, x = Style(canvas.colours.of_series(2), 1.8, DASHED), np.linspace(*canvas.x, GRID)
    canvas.key("this step's tangent" if step.tangents else "this step's parabola", style)
    canvas.line(np.column_stack([x, model(x[:, None])]), style)
    if step.full is not None:
        vertex = (step.full[0], model(step.full[None])[0])
        canvas.line([vertex, (vertex[0], np.interp(vertex[0], *curve.T))], replace(style, dash=DOTTED))
        canvas.markers(vertex, replace(style, shape="d", size=10, fill=canvas.colours.base))


def draw_tangents(canvas: Canvas, plot: Landscape, step: Anatomy) -> None:
    """On a plane: the line where each equation's tangent is zero. Newton's step goes to their crossing."""
    style = canvas.key("where their tangents are zero", Style(canvas.colours.muted, 1.5, DASHED))
    for index, tangent in enumerate(step.tangents):
        zeros = contour_lines(plot.window, tangent(plot.window.grid(GRID)), [0.0])
        canvas.line(zeros, replace(equation_style(canvas, index), width=style.width, dash=DASHED))


def draw_quadratic(canvas: Canvas, plot: Landscape, model: Quadratic) -> None:
    """A bowl is filled up to the level of this iterate, or higher if that is too small to see."""
    style = canvas.key("quadratic model", Style(canvas.colours.of_series(10), 1.8, halo=True))
    if ring := model.ring():
        middle, offsets = ring
        size = np.ptp(canvas.pixels(plot.plane.placed(middle + offsets)), axis=0).max()
        for share in RINGS:
            outline = plot.plane.placed(middle + share * max(SMALLEST_RING / size, 1) * offsets)
            canvas.polygon(outline, replace(style, opacity=0.2))
            canvas.line(outline, replace(style, width=1.8 if share == 1 else 1.0, halo=share == 1))
    elif np.isfinite(values := model(plot.window.grid(GRID))).all():
        levels = [model.value, *np.quantile(values, [0.1, 0.3, 0.5, 0.7, 0.9])]
        canvas.line(contour_lines(plot.window, values, levels), style)


def draw_simplex(canvas: Canvas, corners: Array) -> None:
    style = canvas.key("simplex", Style(canvas.colours.text, 1.3, shape="o", size=4.5, halo=True))
    if len(corners) == 3:
        canvas.polygon(corners, replace(style, opacity=0.16))
    for index, corner in enumerate(corners):
        canvas.line(np.stack(np.broadcast_arrays(corner, corners[:index]), axis=1), style)
    canvas.markers(corners, style)


def draw_step(canvas: Canvas, step: Anatomy, curve: Array | None) -> None:
    """`curve` is the objective along a line, and None on a plane."""
    colours = canvas.colours

    def placed(points: Array) -> Array:
        if curve is None:
            return points
        x = points.reshape(-1, 1)
        on_curve = np.interp(x, curve[:, 0], curve[:, 1], np.nan, np.nan)
        return np.column_stack([x, step.tangents[0](x) if step.tangents else on_curve]).squeeze()

    if step.region is not None and curve is not None:
        style = canvas.key("trust region", Style(colours.of_series(3), 0, opacity=0.2))
        canvas.box((step.region.min(), step.region.max()), canvas.y, style)
    elif step.region is not None:
        canvas.polygon(step.region, Style(colours.of_series(2), opacity=0.14))
        canvas.line(step.region, canvas.key("trust region", Style(colours.of_series(2), 2.0, halo=True)))
    if curve is None and step.full is not None and np.any(step.full != step.taken):
        style = canvas.key("full step", Style(colours.text, 1.4, DASHED, "d", 10, fill=colours.base))
        canvas.line([step.here, step.full], style)
        canvas.markers(step.full, style)
    if curve is None and step.wrong_way is not None:
        style = canvas.key("bends the wrong way", Style(colours.bad, 2.2, DOTTED, halo=True))
        along = 0.12 * step.wrong_way / np.abs(step.wrong_way / (np.ptp(canvas.x), np.ptp(canvas.y))).max()
        for end in (step.here + along, step.here - along):
            canvas.arrow(step.here, end, style)
    if len(step.rejected):
        style = canvas.key("rejected trial", Style(colours.bad, 0, shape="x", size=11, halo=True))
        canvas.markers(placed(step.rejected), style)
    if step.taken is not None:
        style = canvas.key("step taken", Style(colours.text, 2.2, halo=True))
        canvas.arrow(placed(step.here), placed(step.taken), style)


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
        cells += f"<td align=center style='{sides}'><table cellspacing=3><tr>{'<tr>'.join(rows)}</table></td>"
    return f"<table align=center cellspacing=4><tr>{names}</tr><tr>{cells}</tr></table>" if cells else ""
