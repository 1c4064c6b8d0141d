"""A sheet of plots in a pyqtgraph view, which draws their axes and takes the mouse and the keys."""

import math
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain, zip_longest
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, Qt, QTimer, Signal
from PySide6.QtGui import QFontMetricsF, QKeyEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QApplication

from solvers.numerics.arrays import Array

from ...widgets.theme import Theme
from .canvas import Canvas, Medium, scaled
from .plot import Plot
from .scales import LARGEST
from .sheet import Sheet, draw_moving, draw_still, lay_out

AXIS_STYLE = {"tickLength": 4, "tickAlpha": 255, "hideOverlappingLabels": False}
ZOOM, STRIDE = 0.7, 0.15  # Shares of the view, for a press of a key.
ZOOM_KEYS = {ord("+"): ZOOM, ord("="): ZOOM, ord("-"): 1 / ZOOM}
PAN_KEYS = {ord("A"): (-STRIDE, 0), ord("D"): (STRIDE, 0), ord("W"): (0, STRIDE), ord("S"): (0, -STRIDE)}


@contextmanager
def guarded() -> Iterator[None]:
    """For painting. An exception that escaped into Qt would crash the process, so it is reported later."""
    try:
        with np.errstate(all="ignore"):
            yield
    except Exception as error:
        QTimer.singleShot(0, partial(sys.excepthook, type(error), error, error.__traceback__))


class View(pg.GraphicsView):  # type: ignore[misc]
    """The backdrops are its background, which Qt keeps as pixels, and the marks are its foreground."""

    clicked = Signal(object, object)  # A plot, and a point of it.
    dragged = Signal(object, object, object, bool)  # A plot, from where and to where, and whether it is over.
    navigated = Signal(object)  # The user panned or zoomed this plot.
    reset_wanted = Signal()

    def __init__(self, theme: Theme) -> None:
        super().__init__()
        self.theme, self.live = theme, True
        self.sheet: Sheet = ()
        self._panes: list[Pane] = []  # Each takes milliseconds to make, so they serve again.
        self._size: object = None  # That for which the sheet was laid out.
        # Qt would repaint the window at once for each view that changes. This way they share one paint.
        self.setViewportUpdateMode(self.ViewportUpdateMode.NoViewportUpdate)
        self.scene().minDragTime = math.inf  # However slow, a click is no drag.
        theme.changed.connect(self.redraw)

    def redraw(self) -> None:
        """The backdrops too. An update of the viewport is enough for the marks."""
        self._size = None
        self.resetCachedContent()
        self.viewport().update()

    def arrange(self) -> None:
        if self._size != self.size():
            self._size, plots = self.size(), list(chain(*self.sheet))
            lay_out(self.sheet, self.width(), self.height(), QApplication.font())
            self._panes += [Pane(self) for _ in plots[len(self._panes) :]]
            for pane, plot in zip_longest(self._panes, plots):
                pane.hold(plot or Plot())

    def paintEvent(self, event: QPaintEvent) -> None:
        with guarded():
            self.arrange()
        super().paintEvent(event)

    def drawBackground(self, painter: QPainter, exposed: QRectF) -> None:
        with guarded():
            painter.fillRect(exposed, self.theme.colours.base)
            draw_still(self._page(painter), self.sheet)

    def drawForeground(self, painter: QPainter, exposed: QRectF) -> None:
        with guarded():
            draw_moving(self._page(painter), self.sheet)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if self.sheet and event.key() in ZOOM_KEYS | PAN_KEYS:
            self.arrange()
            pane = max(self._panes, key=lambda pane: pane.plot.pointer is not None)
            pane.scaleBy([ZOOM_KEYS.get(event.key(), 1.0)] * 2)
            pane.pan(np.ptp(pane.plot.spans, axis=1) * PAN_KEYS.get(event.key(), 0))
        elif event.key() == Qt.Key.Key_0:
            self.reset_wanted.emit()
        else:
            event.ignore()

    def _page(self, painter: QPainter) -> Canvas:
        painter.setFont(QApplication.font())
        medium = Medium(self.theme.colours, self.theme.text_scale, self.live)
        return Canvas(painter, (self.width(), self.height()), medium)


class Pane(pg.ViewBox):  # type: ignore[misc]
    """The box and the axes of one plot."""

    def __init__(self, view: View) -> None:
        super().__init__(enableMenu=False, defaultPadding=0)
        self.owner, self.plot = view, Plot()
        self.axes = [pg.AxisItem(side, linkView=self) for side in ("bottom", "left")]
        self._ticks: object = None
        self._look: object = None
        self.setLimits(xMin=-100 * LARGEST, xMax=100 * LARGEST, yMin=-100 * LARGEST, yMax=100 * LARGEST)
        self.sigRangeChangedManually.connect(self._moved)
        self.setZValue(1)  # Above the axes of its neighbours.
        for item in (self, *self.axes):
            view.addItem(item)

    def hold(self, plot: Plot) -> None:
        plot.pointer, plot.grip = self.plot.pointer, self.plot.grip
        self.plot, box, (bottom, left) = plot, plot.box, self.axes
        colour, font = self.owner.theme.colours.muted, scaled(QApplication.font(), plot.lettering)
        self.setMouseEnabled(plot.x.free, plot.y.free)
        self.setRange(xRange=plot.x.span, yRange=plot.y.span)
        if self._look != (look := (box, plot.edge, plot.picking, colour, font)):
            self._look, line = look, QFontMetricsF(font).height()
            # An axis leaves out any number that it has no room for, so each gets some to spare.
            below, beside = 2 * line, box.left() - plot.edge + line
            self.setGeometry(box)
            self.setCursor(Qt.CursorShape.CrossCursor if plot.picking else Qt.CursorShape.ArrowCursor)
            for axis, offset in ((bottom, 0), (left, 3)):
                axis.setPen(colour)
                axis.setTextPen(colour)
                axis.setStyle(tickFont=font, tickTextOffset=offset, **AXIS_STYLE)
                axis.setVisible(plot.ruled and bool(plot.edge))
            bottom.setHeight(below)
            left.setWidth(beside)
            bottom.setGeometry(box.left(), box.bottom(), box.width(), below)
            left.setGeometry(box.left() - beside, box.top(), beside, box.height())
        if self._ticks != plot.ticks:
            self._ticks = plot.ticks
            for axis, ticks in zip(self.axes, plot.ticks, strict=True):
                axis.setTicks([ticks, []])

    def pan(self, by: Array) -> None:
        self.translateBy(tuple(by))
        self._moved()

    def hoverEvent(self, event: Any) -> None:
        self.plot.pointer = None if event.isExit() else self._point(event.scenePos())
        self.owner.viewport().update()

    def mouseClickEvent(self, event: Any) -> None:
        if self._picks(event, event.scenePos()):
            self.owner.clicked.emit(self.plot, self._point(event.scenePos()))

    def mouseDragEvent(self, event: Any, axis: int | None = None) -> None:
        event.accept()
        if self._picks(event, event.buttonDownScenePos()) if event.isStart() else self.plot.grip is not None:
            grip, point = self._point(event.buttonDownScenePos()), self._point(event.scenePos())
            self.plot.grip, self.plot.pointer = None if event.isFinish() else grip, point
            self.owner.dragged.emit(self.plot, grip, point, event.isFinish())
            self.owner.viewport().update()
        else:
            right, down = (event.scenePos() - event.lastScenePos()).toTuple()
            self.plot.grip, self.plot.panning = None, not event.isFinish()
            self.pan(self.plot.pixel * (-right, down))

    def _picks(self, event: Any, position: QPointF) -> bool:
        """The axes pass their events on too, and those never pick."""
        shifted = event.modifiers() & Qt.KeyboardModifier.ShiftModifier
        plain = event.button() == Qt.MouseButton.LeftButton and not shifted
        return plain and self.plot.picking and self.plot.box.contains(position)

    def _point(self, position: QPointF) -> Array:
        """The nearest in view."""
        return np.asarray(np.clip(self.mapSceneToView(position).toTuple(), *np.transpose(self.plot.spans)))

    def _moved(self) -> None:
        self.plot.steer(*map(tuple, self.viewRange()))
        self.owner.redraw()
        self.owner.arrange()
        self.owner.navigated.emit(self.plot)
