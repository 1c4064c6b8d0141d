"""The objective, the gradient norm and the step length, by iteration."""

from dataclasses import replace

import numpy as np
from PySide6.QtCore import QRectF
from PySide6.QtGui import QFontMetricsF

from solvers.core.trace import MEASURES
from solvers.numerics.arrays import Array

from .drawing.canvas import LEFT, Canvas, Style
from .drawing.plot import Axis, Plot
from .drawing.scales import Logarithmic, Scale, padded, typeset
from .scene import Scene

BUCKETS = 300
MOST_MARKERS = 30
LONGEST = 4  # Times the typical run. One very long pinned run would squeeze the rest into the margin.


def progress_plots(scene: Scene) -> list[MeasurePlot]:
    lengths = np.array([len(trace) for trace in scene.traces])
    last = max(lengths[0] - 1, min(lengths.max() - 1, LONGEST * np.median(lengths)), 1)
    x = Axis("", Scale(whole=True), padded(np.array([0, last]), 0.05), free=False)
    return [MeasurePlot(scene, column, x) for column in range(len(MEASURES))]


def envelope(values: Array) -> Array:
    """Points (iteration, value). Of a long run only the lowest and highest in each stretch, and the ends."""
    chosen = np.arange(len(values))
    if (size := len(values) // BUCKETS) > 1:
        blocks = values[: len(values) // size * size].reshape(-1, size)
        firsts = np.arange(len(blocks)) * size
        extremes = [firsts + blocks.argmin(axis=1), firsts + blocks.argmax(axis=1)]
        chosen = np.unique(np.concatenate([[0, len(values) - 1], *extremes]))
    return np.column_stack([chosen, values[chosen]])


def objective_scale(values: Array) -> Scale:
    """Logarithmic if they keep one sign and span decades."""
    signed = values[np.isfinite(values) & (values != 0)]
    if signed.size and np.ptp(np.sign(signed)) == 0 and np.ptp(np.log10(np.abs(signed))) > 1.5:
        return Logarithmic.holding(values, float(np.sign(signed[0])))
    return Scale()


class MeasurePlot(Plot):
    grid, picking, lettering = True, True, 0.87

    def __init__(self, scene: Scene, column: int, x: Axis) -> None:
        self.scene, self.column = scene, column
        self.name = MEASURES[column].replace("_", " ") if column else scene.run.problem.objective.name
        curves = [envelope(trace.table[:, column]) for trace in scene.traces]
        if self.name == "step length":  # Nelder-Mead's best vertex often stays put; the line skips that.
            curves = [curve[(curve[:, 1] != 0) | (curve[:, 0] == curve[-1, 0])] for curve in curves]
        values = np.concatenate(curves)[:, 1]
        scale = Logarithmic.holding(values) if column else objective_scale(values)
        self.curves = [np.column_stack([curve[:, 0], scale.place(curve[:, 1])]) for curve in curves]
        super().__init__(x, Axis("", scale, padded(scale.place(values), 0.14), free=False))

    def draw_backdrop(self, canvas: Canvas) -> None:
        cursor, curve, muted = self.scene.cursor, self.curves[0], canvas.colours.muted
        own, *pinned = (style for _, style in self.scene.keys(canvas.colours))
        for other, style in zip(self.curves[1:], pinned, strict=True):
            _draw_curve(canvas, other, style)
        canvas.line([(cursor, y) for y in canvas.y], Style(muted, 1, opacity=0.5))
        ahead = curve[max(np.searchsorted(curve[:, 0], cursor) - 1, 0) :]
        _draw_curve(canvas, ahead, replace(own, opacity=0.25))
        _draw_curve(canvas, curve[curve[:, 0] <= cursor], own)
        height = self.y.scale.place(self.scene.run.trace.table[cursor, self.column, None])[0]
        canvas.markers((cursor, height), replace(own, size=9))
        if not np.isfinite(np.concatenate(self.curves)[:, 1]).any():
            canvas.text(canvas.area, "none", colour=muted)

    def side_width(self, metrics: QFontMetricsF, room: float) -> float:
        return metrics.horizontalAdvance(self.name) + 12

    def draw_side(self, canvas: Canvas) -> None:
        line, (width, height) = canvas.line_height, canvas.size
        place = QRectF(6, max(height / 2 - line, 0), width - 6, line)
        canvas.text(place, self.name, LEFT)
        canvas.text(place.translated(0, line), self._reading(self.scene.cursor), LEFT, canvas.colours.muted)
        if self.column == len(MEASURES) - 1:
            canvas.text(QRectF(6, height + 0.3 * line, width, line), "iteration", LEFT)

    def describe(self, point: Array) -> str:
        iterate = int(np.clip(round(point[0]), 0, len(self.scene.run.trace) - 1))
        return f"{iterate:,}: {self._reading(iterate) or 'none'}"

    def _reading(self, iterate: int) -> str:
        value = self.scene.run.trace.table[iterate, self.column]
        return "" if self.column and np.isnan(value) else typeset(value, 3 if self.column else 6)


def _draw_curve(canvas: Canvas, curve: Array, style: Style) -> None:
    dense = canvas.x[1] > BUCKETS  # Qt strokes a line of one pixel many times faster than a wider one.
    style = replace(style, width=1 / canvas.unit if dense else 1.5, size=5, halo=False)
    canvas.line(curve, style)
    canvas.markers(curve if canvas.x[1] <= MOST_MARKERS else curve[-1:], style)
