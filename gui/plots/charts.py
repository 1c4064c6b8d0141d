"""Draws what a model shows of its fit."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QHBoxLayout, QVBoxLayout

from solvers.core.charts import Band, Bars, Chart, Line, Points, Wiring
from solvers.core.phrases import counted
from solvers.numerics.arrays import Array, Index

from ..widgets.theme import Colours, Theme
from .drawing.canvas import DASHED, SHAPES, SOLID, Canvas, Style
from .drawing.clipping import spread
from .drawing.figure import Figure
from .drawing.legend import Key, draw_legend
from .drawing.plot import Plot, line_up
from .drawing.scales import Logarithmic, Named, Scale, padded, typeset
from .wiring import draw_wiring

Drawn = Points | Line | Bars
NO_ROWS: Index = np.empty(0, np.intp)
NO_CHART = Chart("", "", ())
REACH = 9  # Pixels within which a click finds a row.
MOST_KEYS = 12


def styled(chart: Chart, colours: Colours) -> Iterator[tuple[Drawn, Style]]:
    """Parts take colours in turn, and those with the same label share one."""
    parts: dict[object, int] = {}
    for position, layer in enumerate(chart.layers):
        if isinstance(layer, Wiring | Band):
            continue
        part = 1 + parts.setdefault(layer.label or position, len(parts)) if layer.role == "part" else 0
        colour = colours.of_series(part) if layer.role in ("fit", "part") else colours.muted
        if isinstance(layer, Line):
            dashed = layer.role == "guide" or part > 7
            width = {"guide": 1.0, "fit": 2.4}.get(layer.role, 1.7)
            yield layer, Style(colour, width, DASHED if dashed else SOLID)
        elif isinstance(layer, Bars):
            yield layer, Style(colour, 0, opacity=0.4 if layer.role == "data" else 0.85)
        elif layer.role == "fit":
            yield layer, Style(colour, 0, shape="d", size=11 if len(layer.x) < 60 else 5, halo=True)
        else:
            size, opacity = (
                (8, 0.85) if len(layer.x) < 60 else (6, 0.6) if len(layer.x) < 600 else (3.5, 0.45)
            )
            yield layer, Style(colour, 0, shape=SHAPES[part % len(SHAPES)], size=size, opacity=opacity)


class ChartPlot(Plot):
    row_clicked = Signal(int)

    def __init__(self, theme: Theme) -> None:
        super().__init__(theme, "The fit", picking=True, grid=True)
        self.chart = NO_CHART
        self._excluded: Points | None = None
        self._lit = NO_ROWS
        self.framed = True  # By the data, and not by the user.
        self.marks.draw, self.describe = self._draw, self._describe
        self.pressed.connect(self._click)
        self.navigated.connect(self._unframe)

    def show_chart(self, chart: Chart, excluded: Points | None, lit: Index) -> None:
        self.chart, self._excluded, self._lit = chart, excluded, lit
        layers = [layer for layer in chart.layers if not isinstance(layer, Wiring | Band)]
        self.grid = bool(layers)
        self.show_axes(self.grid)
        self.set_navigable(self.grid, self.grid)
        if not layers:
            self.set_axes("", "", title=chart.title)
        else:
            framing = [layer for layer in layers if layer.role == "data"] or layers
            if chart.x_names:
                framing = layers
            framing += [excluded] if excluded else []
            self.set_axes(*_labels(chart), (_x_scale(chart, framing), Scale()), chart.title)
            self.set_square(chart.square)
            if self.framed:
                self._frame(framing)
        self.marks.update()

    def reframe(self) -> None:
        self.framed = True
        self.show_chart(self.chart, self._excluded, self._lit)

    def _unframe(self) -> None:
        self.framed = False

    def _frame(self, layers: Sequence[Drawn]) -> None:
        parts = [np.empty((0, 2))]
        for layer in layers:
            points = self._placed(layer)
            if isinstance(layer, Bars):
                parts += [points + np.array([layer.width / 2, 0]), points * (1, 0) - (layer.width / 2, 0)]
            else:
                parts.append(points)
        x, y = np.concatenate(parts).T
        if self.chart.minor and np.isfinite(y).any():
            y = np.append(y, 0.0)
        left, right = padded(x, 0.04)
        right += 0.2 * (right - left) * bool(_named_lines(self.chart))
        self.show_spans((left, right), padded(y, 0.14 if self.chart.minor else 0.07))

    def _placed(self, layer: Drawn) -> Array:
        return np.column_stack([self.scales[0].place(np.asarray(layer.x, float)), layer.y])

    def _draw(self, canvas: Canvas) -> None:
        colours = canvas.colours
        keys: dict[str, Style] = {}
        named, notes = _named_lines(self.chart), []
        crowd, lit = [np.empty((0, 2))], [np.empty((0, 2))]
        for layer in self.chart.layers:
            if isinstance(layer, Wiring):
                draw_wiring(canvas, layer)
        for layer, style in styled(self.chart, colours):
            points = self._placed(layer)
            if isinstance(layer, Line):
                canvas.line(points, style)
            elif isinstance(layer, Bars):
                for x, y in points:
                    canvas.box((x - 0.48 * layer.width, x + 0.48 * layer.width), (0, y), style)
            else:
                canvas.markers(points, style)
                lit += [] if layer.rows is None else [points[np.isin(layer.rows, self._lit)]]
            if any(layer is other for other in named):
                notes.append((points[-1], layer.label, style.colour))
            elif label := layer.label:
                seen = len(canvas.segments(points).tails) or canvas.sees(points).any()
                label += " (out of view)" * (layer.role == "fit" and not seen)
                keys[label] = replace(style, width=max(style.width, keys.get(label, style).width))
            if layer.role != "guide" and len(points):  # A lone point counts as much as a stretch of curve.
                crowd.append(np.resize(points[spread(len(points), 300)], (300, 2)))
        with canvas.small_print():
            for point, text, colour in notes:
                canvas.label(point, text, 2, colour)
        if len(rows := np.concatenate(lit)):
            ring = Style(colours.highlight, 2, shape="o", size=12 if len(rows) < 300 else 7, fill="")
            canvas.markers(rows, keys.setdefault(f"evidence: {counted(len(self._lit), 'row')}", ring))
        if self._excluded is not None:
            cross = keys["excluded"] = Style(colours.bad, 0, shape="x", size=11)
            canvas.markers(self._placed(self._excluded), cross)
            crowd.append(self._placed(self._excluded))
        if not self.chart.minor:
            draw_legend(canvas, [Key(*entry) for entry in keys.items()][-MOST_KEYS:], np.concatenate(crowd))

    def _nearest(self, point: Array) -> tuple[Points, int] | None:
        found, least = None, REACH * self.theme.text_scale
        for layer in (*self.chart.layers, self._excluded):
            if isinstance(layer, Points) and layer.rows is not None and len(layer.rows):
                with np.errstate(all="ignore"):
                    gaps = np.nan_to_num(
                        np.hypot(*((self._placed(layer) - point) / self.pixel).T), nan=np.inf
                    )
                if gaps.min() < least:
                    found, least = (layer, int(gaps.argmin())), gaps.min()
        return found

    def _click(self, point: Array) -> None:
        if (found := self._nearest(point)) and found[0].rows is not None:
            self.row_clicked.emit(int(found[0].rows[found[1]]))

    def _describe(self, point: Array) -> str:
        if (found := self._nearest(point)) is None or found[0].rows is None:
            names, place = self.chart.x_names, round(point[0])
            bars = [layer for layer in self.chart.layers if isinstance(layer, Bars)]
            heights = [typeset(height) for layer in bars for height in layer.y[np.round(layer.x) == place]]
            return f"{names[place]}: {', '.join(heights)}" if heights and 0 <= place < len(names) else ""
        layer, index = found
        action = "take it back" if layer is self._excluded else "exclude it"
        where = f"({typeset(layer.x[index])}, {typeset(layer.y[index])})"
        return f"Row {found[0].rows[index] + 1:,} {where}. Click to {action}."


def _labels(chart: Chart) -> tuple[str, str]:
    """Backticks are for formulas, not for figures."""
    return chart.x_label.replace("`", ""), chart.y_label.replace("`", "")


def _named_lines(chart: Chart) -> list[Line]:
    """Those too many to tell apart in a legend, which have their names at their ends instead."""
    lines = [layer for layer in chart.layers if isinstance(layer, Line) and layer.role == "part"]
    has_data = any(isinstance(layer, Points | Bars) and layer.role == "data" for layer in chart.layers)
    return [line for line in lines if line.label and len(line.x)] if len(lines) > 3 and not has_data else []


def _x_scale(chart: Chart, layers: Sequence[Drawn]) -> Scale:
    if chart.x_names:
        return Named(names=chart.x_names)
    return Logarithmic.holding(np.concatenate([layer.x for layer in layers])) if chart.log_x else Scale()


class ChartsFigure(Figure):
    """Charts side by side, each with its minor ones underneath."""

    row_clicked = Signal(int)

    def __init__(self, theme: Theme) -> None:
        super().__init__(theme)
        self.plots: list[ChartPlot] = []
        self._made: list[ChartPlot] = []  # Each takes milliseconds to make, so they serve again.
        self._plan: object = None
        self._row = QHBoxLayout()
        self.body.addLayout(self._row)

    def show_charts(
        self, charts: Sequence[Chart], excluded: Sequence[Points | None] = (), lit: Index | None = None
    ) -> None:
        """`excluded` has, for each chart, where the rows that were left out would be."""
        plan = [(chart.x_label, chart.y_label, chart.minor) for chart in charts]
        if plan != self._plan:
            self._plan = plan
            self._lay_out(charts)
        for index, (plot, chart) in enumerate(zip(self.plots, charts, strict=True)):
            if any(below.minor and below.x_label == chart.x_label for below in charts[index + 1 : index + 2]):
                chart = replace(chart, x_label="")
            plot.show_chart(chart, excluded[index] if excluded else None, NO_ROWS if lit is None else lit)
        self._align()

    def make_room(self, count: int) -> bool:
        """Make one more plot, if that many charts need it. Says whether it did."""
        if len(self._made) >= count:
            return False
        self._made.append(plot := ChartPlot(self.theme))
        plot.setParent(self._page)
        plot.hide()
        plot.row_clicked.connect(self.row_clicked)
        plot.navigated.connect(self._align)
        plot.reset_wanted.connect(self.reframe)
        return True

    def reframe(self) -> None:
        for plot in self.plots:
            plot.reframe()
        self._align()

    def _align(self) -> None:
        """A minor chart with the same x as the one above it follows that one."""
        for upper, lower in pairwise(self.plots):
            if lower.chart.minor and not upper.chart.x_label:
                leader, follower = (lower, upper) if self.sender() is lower else (upper, lower)
                lower.set_axes(*_labels(lower.chart), upper.scales, lower.chart.title)
                follower.show_spans(x=leader.spans[0])
                follower.framed &= leader.framed

    def _lay_out(self, charts: Sequence[Chart]) -> None:
        while self.make_room(len(charts)):
            pass
        for plot in self._made[len(charts) :]:
            plot.hide()
            plot.chart = NO_CHART
        while self._row.takeAt(0):
            pass
        self.plots = self._made[: len(charts)]
        column: list[Plot] = []
        for plot, chart in zip(self.plots, charts, strict=True):
            plot.framed = True
            if not (chart.minor and column):
                stack, column = QVBoxLayout(), []
                self._row.addLayout(stack, 1)
            stack.addWidget(plot, 2 if chart.minor else 5)
            plot.show()  # At once, and not when the event loop gets to it: a report has none.
            column.append(plot)
            line_up(*column)
