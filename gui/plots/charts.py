"""What a model shows of its fit, on the screen, where its points can be clicked."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QHBoxLayout, QVBoxLayout

from solvers.core.charts import Bars, Chart, Points
from solvers.numerics.arrays import Array, Index

from ..widgets.theme import Theme
from .drawing.canvas import Canvas, Style
from .drawing.figure import Figure
from .drawing.plot import Plot, line_up
from .drawing.scales import Logarithmic, Span, typeset
from .marks import Marks, placed

NO_ROWS: Index = np.empty(0, np.intp)
NO_MARKS = Marks(Chart("", "", ()))
REACH = 9  # Pixels within which a click finds a row, and past which it becomes a drag.


class ChartPlot(Plot):
    row_clicked = Signal(int)
    range_dragged = Signal(float, float)  # Of x, in the data's units.

    def __init__(self, theme: Theme) -> None:
        super().__init__(theme, "The fit", picking=True, grid=True)
        self.shown = NO_MARKS
        self.framed = True  # By the data, and not by the user.
        self.takes_ranges = False
        self._pressed = np.zeros(2)
        self._range: Span | None = None
        self.marks.draw, self.describe = self._draw, self._describe
        self.pressed.connect(self._press)
        self.dragged.connect(self._drag)
        self.released.connect(self._release)
        self.navigated.connect(self._unframe)

    @property
    def chart(self) -> Chart:
        return self.shown.chart

    def show_marks(self, marks: Marks) -> None:
        self.shown, self.grid = marks, bool(marks.layers)
        self.show_axes(self.grid)
        self.set_navigable(self.grid, self.grid)
        if not self.grid:
            self.set_axes("", "", title=marks.chart.title)
        else:
            self.set_axes(*marks.labels, marks.scales, marks.chart.title)
            self.set_square(marks.chart.square)
            if self.framed:
                self.show_spans(*marks.spans(self.scales))
        self.marks.update()

    def reframe(self) -> None:
        self.framed = True
        self.show_marks(self.shown)

    def _unframe(self) -> None:
        self.framed = False

    def _draw(self, canvas: Canvas) -> None:
        if self._range:
            canvas.box(self._range, canvas.y, Style(canvas.colours.accent, opacity=0.15))
        self.shown.draw(canvas, self.scales)

    def _nearest(self, point: Array) -> tuple[Points, int] | None:
        found, least = None, REACH * self.theme.text_scale
        for layer in (*self.chart.layers, self.shown.excluded):
            if isinstance(layer, Points) and layer.rows is not None and len(layer.rows):
                with np.errstate(all="ignore"):
                    apart = (placed(layer, self.scales) - point) / self.pixel
                    gaps = np.nan_to_num(np.hypot(*apart.T), nan=np.inf)
                if gaps.min() < least:
                    found, least = (layer, int(gaps.argmin())), gaps.min()
        return found

    def _press(self, point: Array) -> None:
        self._pressed = point

    def _drag(self, point: Array) -> None:
        low, high = sorted((self._pressed[0], point[0]))
        self._range = (low, high) if self.takes_ranges and high - low > REACH * self.pixel[0] else None
        self.marks.update()

    def _release(self) -> None:
        span, self._range = self._range, None
        self.marks.update()
        if span:
            low, high = (float(self.rounded(np.array([end, 0.0]))[0]) for end in span)
            if isinstance(scale := self.scales[0], Logarithmic):
                holds_zero = scale.zero is not None and low <= scale.zero
                low, high = 0.0 if holds_zero else float(f"{10**low:.3g}"), float(f"{10**high:.3g}")
            self.range_dragged.emit(low, high)
        elif (found := self._nearest(self._pressed)) and found[0].rows is not None:
            self.row_clicked.emit(int(found[0].rows[found[1]]))

    def _describe(self, point: Array) -> str:
        if (found := self._nearest(point)) is None or found[0].rows is None:
            names, place = self.chart.x_names, round(point[0])
            bars = [layer for layer in self.chart.layers if isinstance(layer, Bars)]
            heights = [typeset(height) for layer in bars for height in layer.y[np.round(layer.x) == place]]
            return f"{names[place]}: {', '.join(heights)}" if heights and 0 <= place < len(names) else ""
        layer, index = found
        action = "take it back" if layer is self.shown.excluded else "exclude it"
        where = f"({typeset(layer.x[index])}, {typeset(layer.y[index])})"
        return f"Row {found[0].rows[index] + 1:,} {where}. Click to {action}."


class ChartsFigure(Figure):
    """Charts side by side, each with its minor ones underneath."""

    row_clicked = Signal(int)
    range_dragged = Signal(float, float)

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
        plan = [(chart.x_label, chart.y_label, chart.minor, chart.log_x, chart.log_y) for chart in charts]
        if plan != self._plan:
            self._plan = plan
            self._lay_out(charts)
        for index, (plot, chart) in enumerate(zip(self.plots, charts, strict=True)):
            if any(below.minor and below.x_label == chart.x_label for below in charts[index + 1 : index + 2]):
                chart = replace(chart, x_label="")
            left_out = excluded[index] if excluded else None
            plot.show_marks(Marks(chart, left_out, NO_ROWS if lit is None else lit))
        self._align()

    def make_room(self, count: int) -> bool:
        """Make one more plot, if that many charts need it. Says whether it did."""
        if len(self._made) >= count:
            return False
        self._made.append(plot := ChartPlot(self.theme))
        plot.setParent(self._page)
        plot.hide()
        plot.row_clicked.connect(self.row_clicked)
        plot.range_dragged.connect(self.range_dragged)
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
                lower.set_axes(*lower.shown.labels, (upper.scales[0], lower.scales[1]), lower.chart.title)
                follower.show_spans(x=leader.spans[0])
                follower.framed &= leader.framed

    def _lay_out(self, charts: Sequence[Chart]) -> None:
        while self.make_room(len(charts)):
            pass
        for plot in self._made[len(charts) :]:
            plot.hide()
            plot.shown = NO_MARKS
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
