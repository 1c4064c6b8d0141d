"""Turns the objective's values into tones and contour lines, and draws them with their colour bar."""

import math
from collections.abc import Callable
from functools import partial
from itertools import pairwise

import contourpy
import numpy as np
import pyqtgraph as pg
from numpy.typing import ArrayLike
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QFontMetricsF

from solvers.landscape.maps.surfaces import Post, objective_map
from solvers.landscape.plane import Plane, Window
from solvers.numerics.arrays import Array, Mask
from solvers.numerics.cancellation import checkpoint

from ...state.jobs import Job
from ...widgets.theme import Colours
from ..drawing.canvas import LEFT, Canvas, Style
from ..drawing.scales import LARGEST, typeset

# From best to worst. Lightness falls all the way, so the order survives grey print and colour blindness.
LIGHT_RAMP = ("#fffde9", "#d5e8d6", "#a2cfcb", "#7cadc3", "#5b87b4", "#41659f")
DARK_RAMP = ("#7fa596", "#4f827f", "#35626f", "#28455e", "#202e49", "#191e30")
TONES = 256
# The share of the picture inside each contour. Levels that follow the picture suit a bowl, a cliff or a pole.
SHARES = (0.004, 0.016, 0.04, 0.085, 0.15, 0.24, 0.36, 0.5, 0.65, 0.8, 0.92)
MOST_VERTICES = 18_000


def staged[Picture](job: Job, make: Callable[[Picture], object] = lambda picture: picture) -> Post[Picture]:
    """Posts what is made of each rough picture, and then lets a pending verdict come first."""

    def post(picture: Picture, progress: float) -> None:
        job.progress = progress
        job.post(make(picture))
        job.give_way()

    return post


def shade(job: Job, plane: Plane, window: Window, size: int) -> Shading:
    """The work of a job: it posts the rough pictures and returns the sharp one."""
    size = plane.resolution(size)
    make = partial(Shading, plane, window, allowed=plane.allowed(window.grid(size)))
    return make(objective_map(plane, window, size, staged(job, make)))


class Shading:
    """It takes some milliseconds, so make it on the worker that found the values."""

    def __init__(self, plane: Plane, window: Window, values: Array, allowed: Mask) -> None:
        self.plane, self.window, self.values, sign = plane, window, values, plane.problem.objective.sign
        self.allowed = allowed
        losses = np.clip(sign * values, -LARGEST, LARGEST)
        levels = choose_levels(losses)
        checkpoint()
        self.levels = sign * levels  # Best first. The outer two are the ends of the colour bar.
        self.tones = np.interp(losses, levels, np.linspace(0, 1, len(levels)))  # From 0 for the best to 1.
        self.lines = contour_lines(window, losses, levels[1:-1])
        self.residuals = _residuals(plane, window.grid(len(values)))  # As [equation, iy, ix].
        # A mere line of holes, such as the edge where a probability is zero, does not count as undefined.
        holes = np.isnan(values) & self.allowed
        self.undefined = holes & all((holes & np.roll(holes, 1, axis)).any() for axis in range(holes.ndim))
        self.curve: Array | None = None  # Along a line: the objective, or the one equation.
        if window.y is None:
            self.curve = np.column_stack([window.grid(len(values)), (*self.residuals, values)[0]])

    def draw(self, canvas: Canvas) -> None:
        """The map, or the curve. An equation holds where its curve meets the rule at zero."""
        colours = canvas.colours
        if self.curve is None:
            canvas.box(self.window.x, self.window.y or canvas.y, Style(colours.line))
            canvas.image(tinted(self.tones, colours), self.window.corners)
            canvas.line(self.lines, Style(colours.text, 1.0, opacity=0.22))
            self.fill(canvas, self.undefined, Style(colours.base))
            self.fill(canvas, ~self.allowed, Style(colours.base, opacity=0.62))
        else:
            self.fill(canvas, ~self.allowed, Style(colours.muted, opacity=0.15))
            canvas.line([(x, 0) for x in canvas.x if self.plane.equations], Style(colours.text, 1.0))
            canvas.line(self.curve, Style(colours.accent, 2.4))
        hatching = Style(colours.muted, 0, opacity=0.5, pattern=Qt.BrushStyle.BDiagPattern)
        self.fill(canvas, self.undefined, hatching, "undefined")

    def fill(self, canvas: Canvas, mask: Mask, style: Style, name: str = "") -> None:
        """Where the mask holds: a region of a map, or bands behind a curve."""
        if mask.ndim == 2:
            canvas.region(mask, self.window.corners, style)
        else:
            edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)
            for band in np.linspace(*self.window.x, len(mask) + 1)[edges]:
                canvas.box(band, canvas.y, style)
        if name and mask.any():
            canvas.key(name, style)

    def bar_width(self, metrics: QFontMetricsF) -> float:
        """In coarse steps, so that the plot does not shift each time that a label gains a digit."""
        lines = max(map(metrics.horizontalAdvance, level_names(self.levels)), default=0) / metrics.height()
        return metrics.height() * (3 + max(2.5, math.ceil(2 * lines) / 2))

    def draw_bar(self, canvas: Canvas) -> None:
        """High values are at the top, whether they are the best or the worst."""
        objective, muted = self.plane.problem.objective, canvas.colours.muted
        line, (width, height) = canvas.line_height, canvas.size
        left, right, way = 1.5 * line, 2.4 * line, int(objective.sign)
        ramp = tinted(np.linspace(0, 1, TONES)[::way, None].repeat(TONES, axis=1), canvas.colours)
        canvas.image(ramp, [(left, height), (right, 0)])
        canvas.painter.setPen(muted)
        canvas.painter.drawRect(QRectF(left, 0, right - left, height).toRect().toRectF().translated(0.5, 0.5))
        heights, names = np.linspace(height, 0, len(self.levels))[::way][1:-1], level_names(self.levels)
        if not names:  # The surface is level.
            heights, names = np.array([height / 2]), [typeset(self.levels[0])]
        stride = math.ceil(1.1 * line * len(self.levels) / height)
        for y, name in zip(heights[::stride], names[::stride], strict=True):
            canvas.rule(right - 3, y, 6, 0, muted)
            canvas.text(QRectF(right + 5, y - line / 2, width - right - 5, line), name, LEFT, muted)
        canvas.upright(QRectF(0.35 * line, 0, line, height), objective.name)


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


def level_names(levels: Array) -> list[str]:
    """Of all but the outer two, with the digits that tell neighbours apart."""
    names = []
    for level, gap in zip(levels[1:-1], map(min, pairwise(np.abs(np.diff(levels)))), strict=True):
        digits = math.log10(max(abs(level), gap)) - math.log10(gap)
        names.append(typeset(level, min(int(digits) + 3, 15)))
    return names


def contour_lines(window: Window, values: Array, levels: ArrayLike) -> Array:
    """All in one polyline, with NaN between the pieces. A rippled surface gets fewer levels."""
    pieces = []
    if window.y is not None and np.size(levels):
        x, y = window.ticks(len(values))
        found = contourpy.contour_generator(x, y, values, line_type="ChunkCombinedNan").multi_lines(levels)
        lines = (each[0][0] for each in found)
        pieces = [np.vstack([piece, (np.nan, np.nan)]) for piece in lines if isinstance(piece, np.ndarray)]
    while sum(map(len, pieces)) > MOST_VERTICES:
        pieces = pieces[:-1:2]
    return np.concatenate([np.empty((0, 2)), *pieces])


def tinted(tones: Array, colours: Colours) -> Array:
    """Channels for each tone; clear where it is NaN."""
    ramp = pg.ColorMap(None, DARK_RAMP if colours.dark else LIGHT_RAMP)
    table: Array = np.vstack([ramp.map(np.linspace(0, 1, TONES), "float"), np.zeros(4)])
    return table.take(np.where(np.isnan(tones), TONES, (TONES - 1) * tones).astype(np.intp), axis=0)


@np.errstate(all="ignore")
def _residuals(plane: Plane, grid: Array) -> Array:
    """With a gap at each pole, where a change of sign would look like a root."""
    if plane.equations is None:
        return np.empty(0)
    values, slopes = plane.equations.tangents(plane.lift(grid).reshape(-1, len(plane.anchor)))
    values, poles = values.T.reshape(-1, *grid.shape[:-1]), False
    for axis, slope in enumerate(plane.linear.project(slopes).T, 1):
        following = np.roll(values, -1, -axis)
        against_slope = (following - values) * slope.reshape(values.shape) < 0
        np.moveaxis(against_slope, -axis, 0)[-1] = False
        poles |= against_slope & (values * following < 0)
    return np.where(np.isfinite(values) & ~poles, values, np.nan)
