"""The objective, the gradient norm and the step length, by iteration."""

from dataclasses import replace

import numpy as np
from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QFontMetricsF
from PySide6.QtWidgets import QApplication

from solvers.core.trace import MEASURES
from solvers.numerics.arrays import Array

from ..widgets.theme import Theme
from .drawing.canvas import Canvas, Style
from .drawing.figure import Figure
from .drawing.plot import Plot, line_up
from .drawing.scales import Logarithmic, Scale, padded, typeset
from .scene import Scene

BUCKETS = 300
MOST_MARKERS = 30
LONGEST = 4  # Times the typical run.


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


def _name_the_axis(canvas: Canvas) -> None:
    with canvas.small_print():
        canvas.text(canvas.area.adjusted(6, 3, 0, 0), "iteration", Qt.AlignmentFlag.AlignLeft)


class MeasurePlot(Plot):
    def __init__(self, theme: Theme, measure: str) -> None:
        self._column, self._name = MEASURES.index(measure), measure.replace("_", " ")
        super().__init__(theme, f"{self._name.capitalize()} by iteration", picking=True, grid=True)
        self.set_navigable(False, False)
        self.scene: Scene | None = None
        self._curves: list[Array] = []  # This run's, then each pinned one's.
        self.drawn: object = None
        self.side.draw, self.corner.draw = self._draw_reading, _name_the_axis
        self.set_compact(numbered=measure == MEASURES[-1])
        self.backdrop.draw = self._draw_runs
        self.marks.draw = self._draw_cursor
        self.describe = self._describe

    def show_scene(self, scene: Scene) -> None:
        self.scene, run = scene, scene.run
        if self.drawn != (drawn := (run.trace, len(run.trace), scene.pins)):
            self.drawn = drawn
            traces = [run.trace, *(pin.trace for pin in scene.pins)]
            curves = [envelope(trace.table[:, self._column]) for trace in traces]
            if self._name == "step length":  # Nelder-Mead's best vertex often stays put; the line skips that.
                curves = [curve[(curve[:, 1] != 0) | (curve[:, 0] == curve[-1, 0])] for curve in curves]
            x, y = np.concatenate(curves).T
            scale = Logarithmic.holding(y) if self._column else objective_scale(y)
            self._curves = [np.column_stack([curve[:, 0], scale.place(curve[:, 1])]) for curve in curves]
            self.set_axes("", "", (Scale(whole=True), scale))
            # One very long run among the pinned ones would squeeze the rest into the margin.
            last = max(len(run.trace) - 1, LONGEST * np.median([len(trace) for trace in traces]))
            self.show_spans(padded(np.append(np.minimum(x, last), 1.0), 0.05), padded(scale.place(y), 0.14))
            self.redraw()
        self.marks.update()
        self.side.update()

    def _draw_reading(self, canvas: Canvas) -> None:
        """The measure's name, and its value at the cursor."""
        if (scene := self.scene) is None:
            return
        value = scene.run.trace.table[scene.cursor, self._column]
        name = self._name if self._column else scene.run.problem.objective.name
        reading = "" if self._column and np.isnan(value) else typeset(value, 3 if self._column else 6)
        with canvas.small_print():
            line, left = canvas.metrics.height(), Qt.AlignmentFlag.AlignLeft
            place = QRectF(6, max(canvas.size[1] / 2 - line, 0), canvas.size[0] - 6, line)
            canvas.text(place, name, left)
            canvas.text(place.translated(0, line), reading, left, canvas.colours.muted)

    def _draw_curve(self, canvas: Canvas, curve: Array, style: Style) -> None:
        dense = canvas.x[1] > BUCKETS  # Qt strokes a line of one pixel many times faster than a wider one.
        style = replace(style, width=1 / canvas.unit if dense else 1.5, size=5, halo=False)
        canvas.line(curve, style)
        canvas.markers(curve if canvas.x[1] <= MOST_MARKERS else curve[-1:], style)

    def _draw_runs(self, canvas: Canvas) -> None:
        if self.scene is None:
            return
        own, *pinned = self.scene.keys(canvas.colours)
        for curve, key in zip(self._curves[1:], pinned, strict=True):
            self._draw_curve(canvas, curve, key.style)
        self._draw_curve(canvas, self._curves[0], replace(own.style, opacity=0.25))
        if not any(np.isfinite(curve[:, 1]).any() for curve in self._curves):
            canvas.text(canvas.area, "none", colour=canvas.colours.muted)

    def _draw_cursor(self, canvas: Canvas) -> None:
        if self.scene is None:
            return
        cursor, curve, style = self.scene.cursor, self._curves[0], self.scene.keys(canvas.colours)[0].style
        canvas.line([(cursor, y) for y in canvas.y], Style(canvas.colours.muted, 1, opacity=0.5))
        self._draw_curve(canvas, curve[curve[:, 0] <= cursor], style)
        height = self.scales[1].place(self.scene.run.trace.table[cursor, self._column, None])[0]
        canvas.markers((cursor, height), replace(style, size=9))

    def _describe(self, point: Array) -> str:
        if self.scene is None:
            return ""
        table = self.scene.run.trace.table
        iterate = int(np.clip(round(point[0]), 0, len(table) - 1))
        return f"{iterate:,}: {typeset(table[iterate, self._column], 6 - 3 * bool(self._column))}"


class ProgressFigure(Figure):
    sought = Signal(int)  # The user pointed at this iterate.

    def __init__(self, theme: Theme) -> None:
        super().__init__(theme)
        self.plots = [MeasurePlot(theme, measure) for measure in MEASURES]
        for plot in self.plots:
            self.body.addWidget(plot, 14 if plot is self.plots[-1] else 10)
            plot.pressed.connect(self._seek)
            plot.dragged.connect(self._seek)
        line_up(*self.plots)
        self._name = ""  # Of the objective.
        theme.changed.connect(self._arrange)
        self._arrange()

    def show_scene(self, scene: Scene) -> None:
        for plot in self.plots:
            plot.show_scene(scene)
        if self._name != (name := scene.run.problem.objective.name):
            self._name = name
            self._arrange()

    def _arrange(self) -> None:
        widths = map(QFontMetricsF(QApplication.font()).horizontalAdvance, ("gradient norm", self._name))
        width = 0.92 * max(widths) + 8  # In small print.
        for plot in self.plots:
            plot.set_side_width(width)

    def clear(self) -> None:
        for plot in self.plots:
            plot.scene = plot.drawn = None

    def _seek(self, point: Array) -> None:
        self.sought.emit(round(point[0]))
