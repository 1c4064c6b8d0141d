"""A pair of themed axes that pan and zoom, with layers for a figure to draw on."""

import html
from collections.abc import Callable, Sequence

import numpy as np
from PySide6.QtCore import QEvent, QObject, QPointF, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QFont, QFontMetricsF, QKeyEvent, QMouseEvent, QPainter
from PySide6.QtWidgets import (
    QApplication,
    QGraphicsView,
    QGraphicsWidget,
    QStyleOptionGraphicsItem,
    QVBoxLayout,
    QWidget,
)

from solvers.numerics.arrays import Array

from ...widgets.theme import Theme
from .axes import Axes
from .canvas import Canvas, guarded, translucent
from .legend import draw_readout
from .scales import Named, Scale, Span, apart

Drawing = Callable[[Canvas], None]
Button = Qt.MouseButton
ZOOM_KEYS: dict[int, float] = {Qt.Key.Key_Plus: 0.7, Qt.Key.Key_Equal: 0.7, Qt.Key.Key_Minus: 1 / 0.7}
PAN_KEYS: dict[int, tuple[int, int]] = {
    Qt.Key.Key_A: (-1, 0),
    Qt.Key.Key_D: (1, 0),
    Qt.Key.Key_W: (0, 1),
    Qt.Key.Key_S: (0, -1),
}


class Layer(QGraphicsWidget):
    """Calls `draw` whenever it must be painted; `update` asks for that."""

    def __init__(self, plot: Plot) -> None:
        super().__init__()
        self.draw: Drawing | None = None
        self._plot = plot
        self.setAcceptedMouseButtons(Button.NoButton)

    def paint(
        self, painter: QPainter, option: QStyleOptionGraphicsItem, widget: QWidget | None = None
    ) -> None:
        if self.draw and min(self.rect().width(), self.rect().height()) > 4:
            painter.save()
            painter.setFont(QApplication.font())
            painter.setClipRect(self.rect(), Qt.ClipOperation.IntersectClip)
            with guarded():
                self.draw(Canvas(painter, self.rect(), *self._plot.spans, self._plot.theme))
            painter.restore()


class Plot(QWidget):
    navigated = Signal()  # The user panned or zoomed.
    reset_wanted = Signal()
    hovered = Signal(object)  # The point under the pointer, or None.
    # While `picking`, the left button gives coordinates instead of panning.
    pressed = Signal(object)
    dragged = Signal(object)
    released = Signal()

    def __init__(self, theme: Theme, name: str, picking: bool = False, grid: bool = False) -> None:
        super().__init__()
        self.theme, self.picking, self.grid = theme, picking, grid
        self.describe: Callable[[Array], str] = lambda point: ""  # The read-out under the pointer.
        self.scales = (Scale(), Scale())
        self.stack: Sequence[Plot] = (self,)  # These share a left margin.
        self._margin = 0.0  # What this one needs.
        self._labels, self._title = ("", ""), ""
        self._font_scale, self._numbered = 1.0, True
        self._pointer: Array | None = None
        self._held, self._last = Button.NoButton, QPointF()
        self._ticks: list[list[tuple[float, str]]] = [[], []]

        self._parts = parts = Axes()
        self._view, self._box, self._axes = parts.view, parts.box, (parts.bottom, parts.left)
        # Qt would repaint the window at once for each plot that changes. This way they share one paint.
        self._view.setViewportUpdateMode(QGraphicsView.ViewportUpdateMode.NoViewportUpdate)
        self._view.scene().changed.connect(self._repaint, Qt.ConnectionType.QueuedConnection)
        self._parts.grid.setContentsMargins(2, 6, 10, 5)
        self._box.disableAutoRange()
        self._box.setLimits(xMin=-1e305, xMax=1e305, yMin=-1e305, yMax=1e305)
        self._grid, self.backdrop, self.marks, self._readout = (Layer(self) for _ in range(4))
        self.side, self.corner = Layer(self), Layer(self)  # Right of the plot, and under that.
        self._grid.draw, self._readout.draw = self._draw_grid, self._draw_readout
        self._layers = (self._grid, self.backdrop, self.marks, self._readout)
        for layer in self._layers:
            layer.setParentItem(self._box)
        parts.add_beside(self.side, self.corner)
        self.set_side_width(0)
        self._set_live(True)

        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self._view)
        self._view.setAccessibleName(name)
        self._view.setMinimumSize(60, 30)
        self._view.installEventFilter(self)
        self.viewport.installEventFilter(self)
        self.viewport.setCursor(Qt.CursorShape.CrossCursor if picking else Qt.CursorShape.ArrowCursor)
        self._box.sigRangeChanged.connect(self._moved)
        self._box.sigResized.connect(self._resized)
        self._box.sigRangeChangedManually.connect(self._navigated)
        theme.changed.connect(self._restyle)
        self._restyle()

    def sizeHint(self) -> QSize:
        return QSize(360, 60)

    @property
    def spans(self) -> tuple[Span, Span]:
        x, y = self._box.viewRange()
        return (float(x[0]), float(x[1])), (float(y[0]), float(y[1]))

    @property
    def viewport(self) -> QWidget:
        viewport: QWidget = self._view.viewport()
        return viewport

    @property
    def pixel(self) -> Array:
        """The size of one, along each axis."""
        size: Array = np.ptp(self.spans, axis=1) / np.maximum([self._box.width(), self._box.height()], 1)
        return size

    def rounded(self, point: Array) -> Array:
        """Without the digits that are finer than a pixel."""
        places = -np.floor(np.log10(self.pixel)).astype(int)
        return np.array([round(*pair) for pair in zip(point.tolist(), places.tolist(), strict=True)])

    def position(self, point: Array) -> QPointF:
        """Where a point is, in this widget."""
        return QPointF(self._view.mapFromScene(self._box.mapViewToScene(QPointF(*point))))

    def show_spans(self, x: Span | None = None, y: Span | None = None) -> None:
        wanted = (x or self.spans[0], y or self.spans[1])
        if wanted != self.spans:
            self._box.setRange(xRange=wanted[0], yRange=wanted[1], padding=0)
            self._settle()

    def _settle(self) -> None:
        """Left to themselves, the margins and the transform follow a paint, and call for a second one."""
        self._parts.grid.activate()
        self._box.prepareForPaint()

    def set_axes(self, x: str, y: str, scales: tuple[Scale, Scale] | None = None, title: str = "") -> None:
        scales = scales or (Scale(), Scale())
        if ((x, y), title) != (self._labels, self._title):
            self._labels, self._title = (x, y), title
            self._write_labels()
        if scales != self.scales:
            self.scales = scales
            self._moved()

    def set_navigable(self, x: bool, y: bool) -> None:
        self._box.setMouseEnabled(x, y)
        self._view.setFocusPolicy(Qt.FocusPolicy.StrongFocus if x or y else Qt.FocusPolicy.NoFocus)

    def set_square(self, square: bool) -> None:
        self._box.setAspectLocked(square)

    def show_axes(self, shown: bool) -> None:
        for axis in self._axes:
            if axis.isVisible() != shown:
                (axis.show if shown else axis.hide)()  # Unlike setVisible, these give up its room.

    def set_side_width(self, width: float) -> None:
        for layer in (self.side, self.corner):
            layer.setMinimumWidth(width)
            layer.setMaximumWidth(width)
        self._settle()

    def set_compact(self, numbered: bool) -> None:
        """For a low strip in a stack, of which only the last has numbers along the bottom."""
        self._font_scale, self._numbered = 0.85, numbered
        self._parts.grid.setContentsMargins(0, 6, 2, 1)
        self._axes[0].setStyle(showValues=numbered)
        self._restyle()

    def _set_live(self, live: bool) -> None:
        """On screen the backdrop is kept as pixels. An export is drawn afresh, without hints or read-out."""
        self.live = live
        modes = QGraphicsWidget.CacheMode
        for layer in (self.backdrop, self.side):
            layer.setCacheMode(modes.DeviceCoordinateCache if live else modes.NoCache)

    def paint_on(self, painter: QPainter) -> None:
        """At its place in its parent. Rendered as a widget, an SVG would clip it as if it were at the top."""
        self._set_live(False)
        self._view.render(painter, QRectF(self.geometry()), self.viewport.rect())
        self._set_live(True)

    def redraw(self) -> None:
        for layer in (*self._layers, self.side, self.corner):
            layer.update()

    def _repaint(self) -> None:
        self.viewport.update()

    def _restyle(self) -> None:
        colours = self.theme.colours
        self._view.setBackground(colours.base)
        for axis in self._axes:
            axis.enableAutoSIPrefix(False)
            axis.setPen(colours.muted)
            axis.setTextPen(colours.muted)
            axis.setStyle(tickFont=self._tick_font, tickLength=4, tickAlpha=255, hideOverlappingLabels=False)
        self._write_labels()
        self._resized()

    def _write_labels(self) -> None:
        metrics = QFontMetricsF(QApplication.font())

        def markup(text: str, room: float) -> str:
            return html.escape(metrics.elidedText(text, Qt.TextElideMode.ElideMiddle, max(room, 60)))

        for axis, text, room in zip(self._axes, self._labels, (self.width(), self.height()), strict=True):
            axis.label.setFont(QApplication.font())
            axis.setLabel(markup(text, room - 30), color=self.theme.colours.text)
            axis.resizeEvent()  # Only this centres the new label.
        height = (
            metrics.height() * (2.15 if self._labels[0] else self._font_scale) + 6 if self._numbered else 3
        )
        self._axes[0].setHeight(height)
        self.corner.setMinimumHeight(0)
        self.corner.setMaximumHeight(height)
        title = markup(self._title, self.width() - self._margin - 16)
        self._parts.set_title(title, self.theme.colours.text, metrics.height() + 6)

    def _resized(self) -> None:
        for layer in self._layers:
            layer.setGeometry(self._box.rect())
        self._moved()

    def resizeEvent(self, event: QEvent) -> None:
        self._write_labels()

    @property
    def _tick_font(self) -> QFont:
        font = QApplication.font()
        font.setPointSizeF(self._font_scale * font.pointSizeF())
        return font

    def _moved(self) -> None:
        metrics = QFontMetricsF(self._tick_font)
        line, width = metrics.height(), max(self.width() - 60.0 - self.side.maximumWidth(), 60.0)
        (across, up), (x, y) = self.scales, self.spans
        if isinstance(across, Named):
            ticks = across.ticks(x, width / (2.6 * line))
            room = width / max(len(ticks), 1) - 6
            ticks = [(at, metrics.elidedText(text, Qt.TextElideMode.ElideMiddle, room)) for at, text in ticks]
        else:
            widest = max((metrics.horizontalAdvance(text) for _, text in across.ticks(x, 8)), default=0)
            ticks = across.ticks(x, max(width / max(widest + line, min(3.6 * line, width / 5)), 2))
        rows = max(self._box.height() / line, 2.0)
        both = [ticks, apart(up.ticks(y, min(rows, max(rows / 2.1, 4))), 0.85 * (y[1] - y[0]) / rows)]
        for axis, new, old in zip(self._axes, both, self._ticks, strict=True):
            if new != old:
                axis.setTicks([new, []])
        self._ticks = both
        widest = max((metrics.horizontalAdvance(text) for _, text in both[1]), default=0)
        self._margin = max(widest, 1.8 * line) + 10 + 1.4 * line * bool(self._labels[1])
        margin = max(plot._margin for plot in self.stack)
        for axis in (plot._axes[1] for plot in self.stack):
            if axis.isVisible() and margin != axis.maximumWidth():
                axis.setWidth(margin)
        self.redraw()

    def _navigated(self) -> None:
        self.navigated.emit()

    def _draw_grid(self, canvas: Canvas) -> None:
        if self.grid:
            canvas.painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
            canvas.painter.setPen(translucent(canvas.colours.line, 0.5))
            for _, y in canvas.pixels([(0, y) for y, _ in self._ticks[1]]).tolist():
                canvas.painter.drawLine(QPointF(0, y), QPointF(canvas.area.width(), y))

    def _draw_readout(self, canvas: Canvas) -> None:
        if self.live and self._pointer is not None and (text := self.describe(self._pointer)):
            draw_readout(canvas, text, self._pointer)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if isinstance(event, QMouseEvent) and watched is not self._view:
            return self._mouse(event)
        if isinstance(event, QKeyEvent) and event.type() == QEvent.Type.KeyPress:
            return self._key(event.key())
        if event.type() == QEvent.Type.Leave:
            self._pointer = None
            self._readout.update()
            self.hovered.emit(None)
        return False

    def _mouse(self, event: QMouseEvent) -> bool:
        """Whether the event is used up. What is left, such as a drag with Shift, pyqtgraph takes to pan."""
        place = self._view.mapToScene(event.position().toPoint())
        inside = self._box.sceneBoundingRect().contains(place)
        point = np.clip(self._box.mapSceneToView(place).toTuple(), *np.transpose(self.spans))
        shift, self._last = event.position() - self._last, event.position()
        self._pointer = point if inside else None
        held = self._held
        if held == Button.NoButton:  # In a drag it is repainted with what moves.
            self._readout.update()
            self.hovered.emit(self._pointer)
        if event.type() == QEvent.Type.MouseMove:
            if held == Button.LeftButton:
                self.dragged.emit(point)
            elif held == Button.RightButton:
                self._pan(np.array([-shift.x(), shift.y()]) * self.pixel)
        elif event.type() == QEvent.Type.MouseButtonRelease:
            self._held = Button.NoButton
            if held == Button.LeftButton:
                self.released.emit()
        elif inside and held == Button.NoButton:
            picks = self.picking and not event.modifiers() & Qt.KeyboardModifier.ShiftModifier
            if event.button() == Button.RightButton or (picks and event.button() == Button.LeftButton):
                held = self._held = event.button()
            if held == Button.LeftButton:
                self.pressed.emit(point)
        return held != Button.NoButton

    def _pan(self, by: Array) -> None:
        if any(free := self._box.mouseEnabled()):
            self._box.translateBy(tuple(by * free))
            self.navigated.emit()

    def _key(self, key: int) -> bool:
        if key in ZOOM_KEYS:
            self._box.scaleBy([ZOOM_KEYS[key] if free else 1.0 for free in self._box.mouseEnabled()])
            self.navigated.emit()
        elif key in PAN_KEYS:
            self._pan(0.15 * np.ptp(self.spans, axis=1) * PAN_KEYS[key])
        elif key == Qt.Key.Key_0:
            self.reset_wanted.emit()
        else:
            return False
        return True


def line_up(*plots: Plot) -> None:
    """Give stacked plots the same left margin."""
    for plot in plots:
        plot.stack = plots
