"""A fit for each level: a grid of small plots and a table, failures first. A click opens one in full."""

import math
from collections import Counter
from html import escape
from itertools import batched

import numpy as np
from PySide6.QtCore import QModelIndex, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QPainter
from PySide6.QtWidgets import QListView, QStackedWidget, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from solvers.core.charts import Chart
from solvers.core.phrases import to_error
from solvers.numerics.cancellation import checkpoint
from solvers.result import Level

from ..plots.charts import ChartPlot
from ..plots.drawing.canvas import Canvas, Medium
from ..plots.drawing.view import guarded
from ..state.bench import edits
from ..state.jobs import Job
from ..state.workspace import Workspace
from ..widgets import Choice, Elided, Grid, column, format_number, row
from ..widgets.grid import TIP, Place
from .clipboard import enable_copying
from .panel import Panel

BATCH = 40  # Plots that are made between two paints.
MARKS = (("✗", "bad"), ("!", "warning"), ("✓", "good"))
STANDINGS = ("failed", "converged with a caution", "converged")


def standing(level: Level) -> int:
    """An index into MARKS and STANDINGS."""
    return 0 if level.verdict != "converged" else 1 if level.caution else 2


class Sketcher(QStyledItemDelegate):
    def __init__(self, panel: LevelsPanel) -> None:
        super().__init__(panel)
        self._panel = panel

    def sizeHint(self, option: QStyleOptionViewItem, index: Place) -> QSize:
        return QSize(9, 7) * self._panel.fontMetrics().height()

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Place) -> None:
        panel, theme = self._panel, self._panel.workspace.theme
        name, level = panel.listed[index.row()]
        (mark, tone), line = MARKS[standing(level)], panel.fontMetrics().height()
        colour = getattr(theme.colours, tone)
        frame = QRectF(0, 0, option.rect.width() - 5, option.rect.height() - 5)
        chosen = option.state & (QStyle.StateFlag.State_MouseOver | QStyle.StateFlag.State_HasFocus)
        small = Medium(theme.colours, 0.5 * theme.text_scale, printed=True)
        painter.save()
        painter.translate(option.rect.left() + 2.5, option.rect.top() + 2.5)
        with guarded():
            card = Canvas(painter, (frame.width(), frame.height()), small)
            edge = theme.colours.accent if chosen else theme.colours.line if tone == "good" else colour
            painter.setPen(QColor(edge))
            painter.drawRoundedRect(frame, 4, 4)
            title = f"{mark} {name}" + f": {level.title}" * (tone == "bad")
            heading = QRectF(5, 2, frame.width() - 10, line)
            title = card.metrics.elidedText(title, Qt.TextElideMode.ElideRight, heading.width())
            card.text(heading, title, Qt.AlignmentFlag.AlignLeft, "" if tone == "good" else colour)
            if chart := panel.sketches.get(name):
                plot = ChartPlot(chart)
                up = min(plot.y.span[0], panel.usual[0]), max(plot.y.span[1], panel.usual[1])
                with card.inset(frame.adjusted(4, line + 3, -4, -3), (plot.x.span, up)) as canvas:
                    plot.draw_backdrop(canvas)
        painter.restore()


class LevelsPanel(Panel):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.listed: list[tuple[str, Level]] = []
        self.sketches: dict[str, Chart | None] = {}
        self.usual = (0.0, 1.0)  # Every plot spans at least this, so that a flat response looks flat.
        self._levels: dict[str, Level] = {}
        self._names: list[str] = []
        self.summary, pages = Elided(), QStackedWidget()
        self.view = Choice("Show the levels as", (("Plots", 0), ("Table", 1)), pages.setCurrentIndex)
        self.grid, self.plots = Grid("Levels"), QListView(uniformItemSizes=True, isWrapping=True)
        self.grid.cells.extras[TIP] = self._tip
        self.plots.setAccessibleName("Plots of the levels")
        self.plots.setFlow(QListView.Flow.LeftToRight)
        self.plots.setResizeMode(QListView.ResizeMode.Adjust)
        self.plots.setFrameShape(QListView.Shape.NoFrame)
        self.plots.viewport().setAttribute(Qt.WidgetAttribute.WA_Hover)
        self.plots.setModel(self.grid.cells)
        self.plots.setItemDelegate(Sketcher(self))
        self._header = self.grid.horizontalHeader()
        self._header.setSortIndicatorShown(True)
        self._header.setSortIndicator(1, Qt.SortOrder.AscendingOrder)
        self._header.sortIndicatorChanged.connect(self._sort)
        for each in (self.plots, self.grid):
            pages.addWidget(each)
            each.clicked.connect(self._open)
            each.activated.connect(self._open)
        enable_copying(workspace, self.grid)
        self.setLayout(column(row(self.summary, self.view), pages, margin=4))

    def refresh(self) -> None:
        space = self.workspace
        levels, counts = space.levels, Counter(map(standing, space.levels.values()))
        told = [f"{counts[index]:,} {words}" for index, words in enumerate(STANDINGS) if counts[index]]
        if space.running or space.jobs.busy("diagnosis"):
            sequel = "Fitting the rest…" if levels else "Fitting each level…"
        else:
            sequel = "Click one to open it." if space.current_result else "Press Run to fit each level."
        self.summary.say(str(space.error or f"{', '.join(told)}. {sequel}".removeprefix(". ")))
        if levels is self._levels:
            return
        kept = (name for name in self.sketches if levels.get(name) is self._levels[name])
        self._levels, self.sketches = levels, {name: self.sketches[name] for name in kept}
        self._names = list(dict.fromkeys(name for level in levels.values() for name in level.estimates))
        self._sort()
        sketches = dict(self.sketches)
        lacking = [(name, level) for name, level in self.listed if name not in sketches]

        def work(job: Job) -> dict[str, Chart | None]:
            for batch in batched(lacking, BATCH, strict=False):
                job.post(dict(sketches))
                checkpoint()
                sketches.update((name, level.sketch()) for name, level in batch)
            return sketches

        space.jobs.submit("sketches", work, self._sketched, partial=self._sketched)

    def _sketched(self, sketches: dict[str, Chart | None]) -> None:
        self.sketches = sketches
        if some := [chart for chart in sketches.values() if chart][:BATCH]:
            self.usual = tuple(np.median([ChartPlot(chart).y.span for chart in some], axis=0))
        self.plots.viewport().update()

    def _sort(self) -> None:
        """A level that lacks the value goes last, whichever way the others run."""
        column, names = self._header.sortIndicatorSection(), self._names
        way = 1 if self._header.sortIndicatorOrder() == Qt.SortOrder.AscendingOrder else -1

        def key(entry: tuple[int, tuple[str, Level]]) -> float:
            place, (_, level) = entry
            numbers = (x for name in names for x in _numbers(level, name))
            values = [place, standing(level), *numbers, level.rows_used]
            value = values[column] if column < len(values) else place
            return math.inf if value is None or math.isnan(value) else way * value

        listed = self.listed = [entry for _, entry in sorted(enumerate(self._levels.items()), key=key)]
        headers = [self.workspace.spec.by, "verdict", *(x for name in names for x in (name, "±")), "rows"]
        self.grid.fill(headers, len(listed), lambda row, column: _text(*listed[row], names, column), {0, 1})
        self.plots.viewport().update()

    def _tip(self, row: int, column: int) -> str:
        level = self.listed[row][1]
        return f"<p>{escape(f'{level.message} {level.caution}')}</p>"

    def _open(self, index: QModelIndex) -> None:
        if self.workspace.spec.by:
            level = self.listed[index.row()][1]
            self.workspace.commit(edits.opening(self.workspace.document, level.spec), animate=False)


def _numbers(level: Level, name: str) -> tuple[float | None, float | None]:
    """The last iterate of a failed run is no estimate."""
    if level.verdict != "converged":
        return None, None
    return level.estimates.get(name), (level.std_errors or {}).get(name)


def _text(label: str, level: Level, names: list[str], column: int) -> str:
    if column < 2:
        return f"{MARKS[standing(level)][0]} {level.title}" if column else label
    index, is_error = divmod(column - 2, 2)
    if index == len(names):
        return format_number(level.rows_used, 12)
    value, error = _numbers(level, names[index])
    shown = error if is_error else value
    return "" if shown is None else to_error(shown, error)
