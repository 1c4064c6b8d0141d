"""Turns a surface into tones and contour lines, and draws them with their colour bar."""

import math
from dataclasses import dataclass
from itertools import pairwise

import contourpy
import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFontMetricsF
from PySide6.QtWidgets import QApplication

from solvers import landscape
from solvers.landscape import Plane, Surface, Window
from solvers.numerics.arrays import Array, Mask
from solvers.numerics.cancellation import checkpoint

from ...state.jobs import Job
from ...widgets.theme import Colours
from ..drawing.canvas import Canvas, Style
from ..drawing.scales import LARGEST, typeset

# From best to worst. Lightness falls all the way, so the order survives grey print and colour blindness.
LIGHT_RAMP = ("#fffde9", "#d5e8d6", "#a2cfcb", "#7cadc3", "#5b87b4", "#41659f")
DARK_RAMP = ("#7fa596", "#4f827f", "#35626f", "#28455e", "#202e49", "#191e30")
# The share of the picture inside each contour. Levels that follow the picture suit a bowl, a cliff or a pole.
SHARES = (0.004, 0.016, 0.04, 0.085, 0.15, 0.24, 0.36, 0.5, 0.65, 0.8, 0.92)
MOST_VERTICES = 18_000


@dataclass(frozen=True)
class Shading:
    """It takes some milliseconds, so make it on the worker that made the surface."""

    plane: Plane
    surface: Surface
    allowed: Mask
    levels: Array  # Of the objective, best first. The outer two are the ends of the colour bar.
    tones: Array  # From 0 for the best to 1; NaN where undefined.
    lines: Array
    residuals: Array | None  # Of the plane's equations, as [equation, iy, ix].

    @classmethod
    def of(cls, plane: Plane, surface: Surface, allowed: Mask | None = None) -> Shading:
        """`allowed` may come from an earlier stage of the same picture."""
        sign = plane.problem.objective.sign
        allowed = plane.allowed(grid_of(surface)) if allowed is None else allowed
        checkpoint()
        losses = np.clip(sign * surface.values, -LARGEST, LARGEST)
        levels = choose_levels(losses)
        checkpoint()
        tones = np.interp(losses, levels, np.linspace(0, 1, len(levels)))
        checkpoint()
        lines = contour_lines(surface, losses, levels[1:-1])
        return cls(plane, surface, allowed, sign * levels, tones, lines, _residuals(plane, surface))

    @property
    def curve(self) -> Array | None:
        """Along a line: the objective, or the one equation."""
        if self.surface.y is not None:
            return None
        return np.column_stack(
            [self.surface.x, self.surface.values if self.residuals is None else self.residuals[0]]
        )

    @property
    def undefined(self) -> Mask:
        """Nowhere, unless it is more than a line of points, such as the edge where a probability is zero."""
        holes: Mask = np.isnan(self.surface.values) & self.allowed
        return holes & all((holes & np.roll(holes, 1, axis)).any() for axis in range(holes.ndim))


def shade(job: Job, plane: Plane, window: Window, size: int) -> Shading:
    """The work of a job: it posts the rough pictures and returns the sharp one."""
    allowed = None
    for surface in landscape.surfaces(plane, window, size):
        shading = Shading.of(plane, surface, allowed)
        allowed, job.progress = shading.allowed, surface.progress
        if surface.progress < 1:
            job.post(shading)
            job.give_way()
    return shading


def grid_of(surface: Surface) -> Array:
    return surface.x[:, None] if surface.y is None else np.stack(np.meshgrid(surface.x, surface.y), axis=-1)


@np.errstate(all="ignore")
def _residuals(plane: Plane, surface: Surface) -> Array | None:
    """With a gap at each pole, where a change of sign would look like a root."""
    if plane.equations is None:
        return None
    values, slopes = plane.equations.tangents(plane.lift(grid_of(surface)).reshape(-1, len(plane.anchor)))
    values, poles = values.T.reshape(-1, *surface.values.shape), False
    for axis, slope in enumerate(plane.linear.project(slopes).T, 1):
        following = np.roll(values, -1, -axis)
        against_slope = (following - values) * slope.reshape(values.shape) < 0
        np.moveaxis(against_slope, -axis, 0)[-1] = False
        poles |= against_slope & (values * following < 0)
    return np.where(np.isfinite(values) & ~poles, values, np.nan)


def choose_levels(losses: Array) -> Array:
    """Rising, and round between the ends."""
    finite = losses[np.isfinite(losses)]
    if not finite.size:
        return np.array([0.0, 1.0])
    low, high = finite.min(), finite.max()
    if high - low <= 1e-13 * abs(high) + 1e-290:
        return np.array([low, low + max(abs(low), 1.0)])
    # A plateau would draw every level to itself, so heights that agree to four digits count as one.
    unit = max(min(abs(low), np.median(finite) - low), 1e-300)
    cells = np.unique(np.log(finite - low + unit).round(4), return_index=True)[1]
    rough = np.unique([low, *np.quantile(finite[cells], SHARES), high])
    gaps = np.diff(rough)
    steps = 10 ** np.floor(np.log10(np.maximum(np.minimum(gaps[:-1], gaps[1:]), 1e-300)))
    inner = np.round(rough[1:-1] / steps) * steps
    return np.unique([low, *inner[(inner > low) & (inner < high)], high])


def contour_lines(surface: Surface, values: Array, levels: Array) -> Array:
    """All in one polyline, with NaN between the pieces. A rippled surface gets fewer levels."""
    if surface.y is None or not len(levels):
        return np.empty((0, 2))
    generator = contourpy.contour_generator(surface.x, surface.y, values, line_type="ChunkCombinedNan")
    found = [lines[0][0] for lines in generator.multi_lines(levels)]
    pieces = [np.vstack([piece, (np.nan, np.nan)]) for piece in found if isinstance(piece, np.ndarray)]
    while sum(map(len, pieces)) > MOST_VERTICES:
        pieces = pieces[:-1:2]
    return np.concatenate([np.empty((0, 2)), *pieces])


def ramp(colours: Colours) -> pg.ColorMap:
    return pg.ColorMap(None, DARK_RAMP if colours.dark else LIGHT_RAMP)


def channels(colour: str) -> Array:
    """Red, green, blue and opacity, from 0 to 1."""
    return np.array(QColor(colour).getRgbF())


def tinted(tones: Array, colours: Colours) -> Array:
    """Channels for each tone; clear where it is NaN."""
    table = ramp(colours).map(np.linspace(0, 1, 256), "float")
    rows = np.where(np.isnan(tones), 256, 255 * tones).astype(np.intp)
    result: Array = np.vstack([table, np.zeros(4)])[rows]
    return result


def draw_mask(canvas: Canvas, mask: Mask, surface: Surface, style: Style) -> None:
    """Tint where the mask holds: a region of a map, or bands behind a curve."""
    if surface.y is None:
        edges = np.flatnonzero(np.diff(mask, prepend=False, append=False))
        x = np.linspace(surface.x[0], surface.x[-1], len(mask) + 1)
        for first, last in edges.reshape(-1, 2):
            canvas.box((x[first], x[last]), canvas.y, style)
    elif style.pattern != Qt.BrushStyle.SolidPattern:
        canvas.texture(mask, surface.x, surface.y, style)
    elif mask.any():
        rgba = mask[..., None] * channels(style.colour) * (1, 1, 1, style.opacity)
        canvas.image(rgba, surface.x, surface.y)


def nearest_cell(x: Array, y: Array | None, point: Array) -> tuple[int, ...]:
    """The index into a grid's values."""
    column = int(np.abs(x - point[0]).argmin())
    return (column,) if y is None else (int(np.abs(y - point[1]).argmin()), column)


def level_names(levels: Array) -> list[str]:
    """Of all but the outer two, with the digits that tell neighbours apart."""
    gaps = [abs(high - low) for low, high in pairwise(levels)]
    names = []
    for level, gap in zip(levels[1:-1], map(min, pairwise(gaps)), strict=True):
        digits = math.log10(max(abs(level), gap)) - math.log10(gap)
        names.append(typeset(level, min(int(digits) + 3, 15)))
    return names


def colour_bar_width(shading: Shading) -> float:
    metrics = QFontMetricsF(QApplication.font())
    widest = max(map(metrics.horizontalAdvance, level_names(shading.levels)), default=0)
    # In coarse steps, so that the plot does not shift each time that a label gains a digit.
    return metrics.height() * (2.9 + max(2.5, math.ceil(2 * widest / metrics.height()) / 2))


def draw_colour_bar(canvas: Canvas, shading: Shading) -> None:
    """High values are at the top, whether they are the best or the worst."""
    painter, colours, problem = canvas.painter, canvas.colours, shading.plane.problem
    line, height = canvas.metrics.height(), canvas.size[1]
    bar = QRectF(1.5 * line, 0.5, 0.9 * line, height - 1)
    best, worst = (bar.bottom(), bar.top()) if problem.objective.sign > 0 else (bar.top(), bar.bottom())
    painter.setPen(QColor(colours.muted))
    painter.setBrush(ramp(colours).getGradient(QPointF(0, best), QPointF(0, worst)))
    painter.drawRect(bar)
    heights = np.linspace(best, worst, len(shading.levels))[1:-1]
    stride = math.ceil(1.1 * line * len(shading.levels) / height)
    for y, name in list(zip(heights, level_names(shading.levels), strict=True))[::stride]:
        canvas.in_pixels().line([(bar.right() - 3, y), (bar.right() + 3, y)], Style(colours.muted, 1))
        place = QRectF(bar.right() + 5, y - line / 2, canvas.size[0] - bar.right() - 5, line)
        canvas.text(place, name, Qt.AlignmentFlag.AlignLeft, colours.muted)
    if len(shading.levels) == 2 and np.isfinite(shading.tones).any():  # The surface is level.
        place = QRectF(bar.right() + 5, min(best, height - line), canvas.size[0] - bar.right() - 5, line)
        canvas.text(place, typeset(shading.levels[0]), Qt.AlignmentFlag.AlignLeft, colours.muted)
    painter.rotate(-90)
    canvas.text(QRectF(-height, 0.35 * line, height, line), problem.objective.name)
