"""Lines, markers and labels, given in a plot's own coordinates and drawn in pixels. Text is always plain."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
import pyqtgraph as pg
from numpy.typing import ArrayLike
from pyqtgraph.graphicsItems.ScatterPlotItem import Symbols, renderSymbol
from PySide6.QtCore import QPointF, QRectF, Qt, QTimer
from PySide6.QtGui import (
    QBrush,
    QColor,
    QFont,
    QFontMetricsF,
    QImage,
    QPainter,
    QPainterPath,
    QPen,
    QTransform,
)

from solvers.numerics.arrays import Array, Mask

from ...widgets.theme import Colours, Theme
from .clipping import Segments, beads, clip, distinct, drawn_in, spread
from .scales import Span

SOLID, DASHED, DOTTED = Qt.PenStyle.SolidLine, Qt.PenStyle.DashLine, Qt.PenStyle.DotLine
SHAPES = ("o", "t1", "d", "s", "t", "p", "h")  # By pyqtgraph's names; one for each series in turn.
SIDES = ((1, 0), (-1, 0), (0, -1), (0, 1), (1, -1), (-1, -1), (1, 1), (-1, 1))
MOST_SEGMENTS = 20_000
WIDE_INK = 12_000  # Pixels of line that can be stroked wide within a frame. Longer lines are drawn thin,
THIN_INK = 150_000  # and past this only a sample of their segments is.
MOST_SHAPES = 300  # More markers than this are stamped from one small picture, which is much quicker.


@dataclass(frozen=True)
class Style:
    """Sizes are in pixels at the usual size of text."""

    colour: str
    width: float = 1.5  # Of the line; 0 for none.
    dash: Qt.PenStyle = SOLID
    shape: str = ""  # Of the markers.
    size: float = 7.0
    fill: str | None = None  # Of markers and areas: by default `colour`, and "" for hollow.
    opacity: float = 1.0
    halo: bool = False  # Edged in the background colour, to stand out from a map.
    pattern: Qt.BrushStyle = Qt.BrushStyle.SolidPattern


@dataclass(frozen=True)
class Print:
    """Stands for the theme on a page, where all is drawn in full and as vectors, however long that takes."""

    colours: Colours
    text_scale: float = 1.0


def translucent(colour: str, opacity: float) -> QColor:
    result = QColor(colour)
    result.setAlphaF(opacity)
    return result


@contextmanager
def guarded() -> Iterator[None]:
    """For painting. An exception that escaped into Qt would crash the process, so it is reported later."""
    try:
        with np.errstate(all="ignore"):
            yield
    except Exception as error:
        QTimer.singleShot(0, partial(sys.excepthook, type(error), error, error.__traceback__))


class Canvas:
    def __init__(self, painter: QPainter, area: QRectF, x: Span, y: Span, theme: Theme | Print) -> None:
        self.painter, self.area, self.x, self.y = painter, area, x, y
        self.theme, self.colours, self.unit = theme, theme.colours, theme.text_scale
        self.metrics = QFontMetricsF(painter.font())
        self.size = np.array([area.width(), area.height()])
        self._origin, self._zoom = np.array([x[0], y[1]]), self.size / (x[1] - x[0], y[0] - y[1])
        self.taken: list[QRectF] = []  # Labels keep clear of these,
        self.inked: list[Array] = [np.empty((0, 2))]  # and if they can of these pixels along bold lines.
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)

    def in_pixels(self) -> Canvas:
        """The same surface, with x running right and y down from its top left corner."""
        twin = Canvas(self.painter, self.area, (0, self.size[0]), (self.size[1], 0), self.theme)
        twin.taken, twin.inked, twin.unit = self.taken, self.inked, self.unit
        return twin

    @contextmanager
    def small_print(self, share: float = 1.0) -> Iterator[None]:
        usual, small = QFont(self.painter.font()), QFont(self.painter.font())
        small.setPointSizeF(0.9 * share * usual.pointSizeF())
        self.painter.setFont(small)
        self.metrics = QFontMetricsF(small)
        unit, self.unit = self.unit, share * self.unit
        yield
        self.unit = unit
        self.painter.setFont(usual)
        self.metrics = QFontMetricsF(usual)

    def pixels(self, points: ArrayLike) -> Array:
        return drawn_in((np.asarray(points, float).reshape(-1, 2) - self._origin) * self._zoom)

    def sees(self, points: ArrayLike) -> Mask:
        return self._inside(self.pixels(points))

    def _inside(self, pixels: Array) -> Mask:
        x, y = pixels.T
        seen: Mask = (x >= -1) & (x <= self.size[0] + 1) & (y >= -1) & (y <= self.size[1] + 1)
        return seen

    def segments(self, points: ArrayLike) -> Segments:
        """The visible parts of a polyline, in pixels."""
        pixels = distinct(self.pixels(points))
        chosen = spread(len(pixels) - 1, MOST_SEGMENTS)
        return clip(pixels[:-1][chosen], pixels[1:][chosen], np.full(2, -2.0), self.size + 2)

    def line(self, points: ArrayLike, style: Style) -> None:
        self.stroke(self.segments(points), style)

    def rule(self, tail: Span, head: Span, style: Style) -> None:
        """One straight line, given in pixels, which may lie outside the area."""
        self.stroke(Segments(np.array([tail]), np.array([head]), np.zeros(1, bool)), style)

    def stroke(self, segments: Segments, style: Style) -> None:
        tails, heads = segments[:2]
        if not len(tails) or not style.width:
            return
        ink = 1.0 if isinstance(self.theme, Print) else float(np.abs(heads - tails).sum()) + 4 * len(tails)
        width = style.width * self.unit if ink < WIDE_INK else min(style.width, 1.0)
        chosen = spread(len(tails), max(1, int(len(tails) * THIN_INK / ink)))
        path = _joined(tails[chosen], heads[chosen])
        if style.halo and ink < WIDE_INK:
            self.inked.append(beads(segments))
            self.painter.strokePath(path, _pen(translucent(self.colours.base, 0.55), width + 2))
        pen = _pen(translucent(style.colour, style.opacity), width, style.dash)
        pen.setCosmetic(ink >= WIDE_INK)
        self.painter.strokePath(path, pen)

    def markers(self, points: ArrayLike, style: Style) -> None:
        pixels, size = self.pixels(points), style.size * self.unit
        pixels = pixels[self._inside(pixels)]
        painter, shape = self.painter, _shape(style.shape or "o", size)
        own_edge = style.fill is not None or not style.halo
        edge = translucent(style.colour if own_edge else self.colours.base, style.opacity)
        pen = _pen(edge, (style.width if style.fill == "" else 1.0) * self.unit)
        if len(pixels) > MOST_SHAPES and not isinstance(self.theme, Print):
            ratio = painter.device().devicePixelRatioF()
            stamp = renderSymbol(
                shape, 1, pen, self._brush(style), _sheet(np.full(2, size + 4), ratio), ratio
            )
            for x, y in (pixels - stamp.width() / ratio / 2).tolist():
                painter.drawImage(QPointF(x, y), stamp)
            return
        painter.setPen(pen)
        painter.setBrush(self._brush(style))
        for x, y in pixels.tolist():
            painter.drawPath(shape.translated(x, y))
            if style.size >= 10:
                self.taken.append(QRectF(x - size / 2, y - size / 2, size, size))

    def polygon(self, points: ArrayLike, style: Style) -> None:
        pixels = np.clip(self.pixels(points), -20_000, 20_000)
        if len(pixels) and np.isfinite(pixels).all():
            self.painter.fillPath(pg.arrayToQPath(*pixels.T, finiteCheck=False), self._brush(style))

    def texture(self, mask: Mask, x: Array, y: Array, style: Style) -> None:
        """Wherever the mask holds. It is cut as a picture, since a fractal has too long an edge."""
        sheet = _sheet(self.size, self.painter.device().devicePixelRatioF())
        with QPainter(sheet) as painter:
            cut = Canvas(painter, self.area, self.x, self.y, self.theme)
            cut.image(mask[..., None] * np.ones(4), x, y, smooth=False)
            painter.setCompositionMode(QPainter.CompositionMode.CompositionMode_SourceIn)
            cut.box(self.x, self.y, style)
        self.painter.drawImage(self.area, sheet)

    def box(self, x: Span, y: Span, style: Style) -> None:
        self.polygon([(x[0], y[0]), (x[1], y[0]), (x[1], y[1]), (x[0], y[1])], style)

    def arrowhead(self, tail: Array, head: Array, colour: str, size: float = 11.0) -> None:
        """At the head of a segment that is given in pixels."""
        if length := float(np.hypot(*(head - tail))):
            back = (tail - head) * size * self.unit / length
            side = 0.42 * np.array([-back[1], back[0]])
            corners = [head, head + back + side, head + 0.8 * back, head + back - side]
            self.in_pixels().polygon(corners, Style(colour))

    def arrow(self, tail: ArrayLike, head: ArrayLike, style: Style) -> None:
        segments = self.segments(np.array([tail, head]))
        self.stroke(segments, style)
        if len(segments.heads) and np.abs(segments.heads[-1] - segments.tails[0]).max() > 8:
            self.arrowhead(segments.tails[-1], segments.heads[-1], style.colour)

    def image(self, rgba: Array, x: Array, y: Array, smooth: bool = True) -> None:
        """Channels from 0 to 1, as [iy, ix, channel], with each pixel centred on its point of the grid."""
        corners = self.pixels([(x[0], y[-1]), (x[-1], y[0])])
        counts = np.array([len(x), len(y)])
        cell = (corners[1] - corners[0]) / (counts - 1)
        if not (cell > 1e-3).all():
            return
        origin = corners[0] - cell / 2
        low, high = np.maximum(origin, 0), np.minimum(origin + counts * cell, self.size)
        if (high > low).all():
            data = np.ascontiguousarray(rgba[::-1] * 255, np.uint8)
            image = pg.functions.ndarray_to_qimage(data, QImage.Format.Format_RGBA8888).copy()
            source = QRectF(*((low - origin) / cell), *((high - low) / cell))
            self.painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, smooth)
            self.painter.drawImage(QRectF(*low, *(high - low)), image, source)

    def label(self, point: ArrayLike, text: str, gap: float = 9.0, colour: str = "") -> None:
        """Beside a point (or with no gap, on it), where it hides least; nowhere if no side is free."""
        if not self.sees(point).all():
            return
        spot, gap = self.pixels(point)[0], gap * self.unit
        text = self.elided(text, 0.75 * self.size[0])
        half = np.array([self.metrics.horizontalAdvance(text) + 8, self.metrics.height() + 1]) / 2
        inked, free = np.concatenate(self.inked), []
        for side in SIDES if gap else ((0, 0), *SIDES):
            centre = spot + side * (gap / max(np.hypot(*side), 1) + half)
            place = QRectF(*(centre - half), *(2 * half))
            if self.area.contains(place) and not any(place.intersects(other) for other in self.taken):
                free.append(((np.abs(inked - centre) < half).all(axis=1).sum(), place))
        if free:
            place = min(free, key=lambda option: option[0])[1]
            self.plate(place, 0.72)
            self.text(place, text, colour=colour)

    def plate(self, place: QRectF, opacity: float) -> None:
        """A backing that keeps text readable over a map."""
        self.painter.setPen(Qt.PenStyle.NoPen)
        self.painter.setBrush(translucent(self.colours.base, opacity))
        self.painter.drawRoundedRect(place, 3, 3)
        self.taken.append(place)

    def text(
        self,
        place: QRectF,
        text: str,
        align: Qt.AlignmentFlag = Qt.AlignmentFlag.AlignHCenter,
        colour: str = "",
    ) -> None:
        self.painter.setPen(QColor(colour or self.colours.text))
        self.painter.drawText(place, align | Qt.AlignmentFlag.AlignVCenter, self.elided(text, place.width()))

    def paragraph(self, place: QRectF, text: str) -> float:
        """Wrapped, and cut short to fit. Returns its height."""
        flags, room = Qt.TextFlag.TextWordWrap, place.width() * round(place.height() / self.metrics.height())
        while True:
            short = self.metrics.elidedText(text, Qt.TextElideMode.ElideRight, room)
            needed = self.metrics.boundingRect(place, flags, short)
            if needed.height() <= place.height() + 2 or not short:
                self.painter.setPen(QColor(self.colours.text))
                self.painter.drawText(place, flags, short)
                return needed.height()
            room *= 0.9

    def elided(self, text: str, width: float) -> str:
        return self.metrics.elidedText(text, Qt.TextElideMode.ElideMiddle, width + 1)

    def _brush(self, style: Style) -> QBrush:
        if style.fill == "":
            return QBrush()
        return QBrush(translucent(style.fill or style.colour, style.opacity), style.pattern)


def _pen(colour: QColor, width: float, dash: Qt.PenStyle = SOLID) -> QPen:
    return QPen(colour, width, dash, Qt.PenCapStyle.FlatCap, Qt.PenJoinStyle.BevelJoin)


def _sheet(size: Array, ratio: float) -> QImage:
    """A clear picture, with that many pixels to each of the canvas's."""
    width, height = np.ceil(size * ratio).astype(int).tolist()
    sheet = QImage(width, height, QImage.Format.Format_ARGB32_Premultiplied)
    sheet.setDevicePixelRatio(ratio)
    sheet.fill(0)
    return sheet


def _joined(tails: Array, heads: Array) -> QPainterPath:
    """One path through the segments, unbroken where one starts at the end of the last."""
    breaks = np.abs(tails[1:] - heads[:-1]).max(axis=1) > 1e-3
    kept, onward = np.ones((2, len(tails), 2), bool)
    kept[1:, 0], onward[:-1, 1], onward[-1, 1] = breaks, ~breaks, False
    x, y = np.stack([tails, heads], axis=1)[kept].T
    path: QPainterPath = pg.arrayToQPath(x, y, onward[kept].astype(np.int32), finiteCheck=False)
    return path


@cache
def _shape(name: str, size: float) -> QPainterPath:
    return QTransform.fromScale(size, size).map(QPainterPath(Symbols[name]))
