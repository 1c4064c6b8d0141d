"""Lines, markers and labels, given in a plot's own coordinates and drawn in pixels. Text is always plain."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
import pyqtgraph as pg
from numpy.typing import ArrayLike
from pyqtgraph.graphicsItems.ScatterPlotItem import Symbols
from PySide6.QtCore import QPointF, QRectF, Qt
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

from ...widgets.theme import Colours
from .clipping import Segments, beads, clip, distinct, drawn_in, spread
from .scales import Span

SOLID, DASHED, DOTTED = Qt.PenStyle.SolidLine, Qt.PenStyle.DashLine, Qt.PenStyle.DotLine
LEFT, CENTRE, RIGHT = Qt.AlignmentFlag.AlignLeft, Qt.AlignmentFlag.AlignHCenter, Qt.AlignmentFlag.AlignRight
SHAPES = ("o", "t1", "d", "s", "t", "p", "h")  # By pyqtgraph's names; one for each series in turn.
Spans = tuple[Span, Span] | None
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


class Medium(NamedTuple):
    colours: Colours
    unit: float = 1.0  # The size of marks, which follows that of the text.
    live: bool = False  # The screen, where hints belong.
    printed: bool = False  # All is drawn in full and as vectors, however long that takes.


class Clutter(NamedTuple):
    """What has been drawn, for the legend and the labels to name and to keep clear of. All is in pixels."""

    keys: list[tuple[str, Style]]
    notes: list[tuple[Array, str, float, str]]  # A point, its words, their distance from it, their colour.
    taken: list[QRectF]  # Labels never cover these,
    inked: list[Array]  # and cover as few of these points as they can.


class Canvas:
    """Without `spans`, x runs right and y down from the top left corner, in pixels."""

    def __init__(self, painter: QPainter, size: ArrayLike, medium: Medium, spans: Spans = None) -> None:
        self.painter, self.size, self.medium = painter, np.asarray(size, float), medium
        self.colours, self.unit, self.area = medium.colours, medium.unit, QRectF(0, 0, *self.size)
        width, height = map(float, self.size)
        x, y = spans or ((0.0, width), (height, 0.0))
        self.x: Span = x
        self.y: Span = y
        self._origin, self._zoom = np.array([x[0], y[1]]), self.size / (x[1] - x[0], y[0] - y[1])
        self.metrics = QFontMetricsF(painter.font())
        self.line_height = self.metrics.height()
        self.clutter = Clutter([], [], [], [np.empty((0, 2))])
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)

    def in_pixels(self, unit: float | None = None) -> Canvas:
        twin = Canvas(self.painter, self.size, self.medium._replace(unit=unit or self.unit))
        twin.clutter = self.clutter
        return twin

    @contextmanager
    def inset(self, place: QRectF, spans: Spans = None) -> Iterator[Canvas]:
        """A fresh canvas on part of this one. Only one with spans is cut off at its edges."""
        self.painter.save()
        try:
            self.painter.translate(place.topLeft())
            canvas = Canvas(self.painter, (place.width(), place.height()), self.medium, spans)
            if spans:
                self.painter.setClipRect(canvas.area, Qt.ClipOperation.IntersectClip)
            yield canvas
        finally:
            self.painter.restore()

    @contextmanager
    def lettered(self, share: float = 0.9) -> Iterator[Canvas]:
        """This one in pixels, with text of that share of the present size."""
        usual = QFont(self.painter.font())
        self.painter.setFont(scaled(usual, share))
        yield self.in_pixels()
        self.painter.setFont(usual)

    def key(self, text: str, style: Style) -> Style:
        """Name a style in the legend. One with neither line nor marker is shown as an area."""
        self.clutter.keys.append((text, style))
        return style

    def note(self, point: ArrayLike, text: str, gap: float = 9.0, colour: str = "") -> None:
        """Words beside a point (or with no gap, on it). They are placed once all else is drawn."""
        if self.sees(point).all():
            self.clutter.notes.append((self.pixels(point)[0], text, gap * self.unit, colour))

    def protect(self, points: ArrayLike, weight: int = 1, joined: bool = False) -> None:
        """Keep the legend and the labels off these points, or off the line that joins them."""
        self.clutter.inked.extend([beads(self.segments(points)) if joined else self.pixels(points)] * weight)

    def pixels(self, points: ArrayLike) -> Array:
        return drawn_in((np.asarray(points, float).reshape(-1, 2) - self._origin) * self._zoom)

    def sees(self, points: ArrayLike) -> Mask:
        seen: Mask = (np.abs(self.pixels(points) - self.size / 2) <= self.size / 2 + 1).all(axis=1)
        return seen

    def segments(self, points: ArrayLike) -> Segments:
        """The visible parts of a polyline, in pixels."""
        pixels = distinct(self.pixels(points))
        chosen = spread(len(pixels) - 1, MOST_SEGMENTS)
        return clip(pixels[:-1][chosen], pixels[1:][chosen], np.full(2, -2.0), self.size + 2)

    def line(self, points: ArrayLike, style: Style) -> Segments:
        tails, heads, _ = segments = self.segments(points)
        if not len(tails) or not style.width:
            return segments
        ink = 1.0 if self.medium.printed else float(np.abs(heads - tails).sum()) + 4 * len(tails)
        width = style.width * self.unit if ink < WIDE_INK else min(style.width, 1.0)
        chosen = spread(len(tails), max(1, int(len(tails) * THIN_INK / ink)))
        path = _joined(tails[chosen], heads[chosen])
        if style.halo and ink < WIDE_INK:
            self.clutter.inked.append(beads(segments))
            self.painter.strokePath(path, _pen(self.colours.base, 0.55, width + 2))
        pen = _pen(style.colour, style.opacity, width, style.dash)
        pen.setCosmetic(ink >= WIDE_INK)
        self.painter.strokePath(path, pen)
        return segments

    def rule(self, x: float, y: float, right: float, down: float, colour: str) -> None:
        """A thin line from a pixel, which may lie outside the area. On a screen it is crisp."""
        self.painter.setRenderHint(QPainter.RenderHint.Antialiasing, self.medium.printed)
        self.painter.setPen(QPen(QColor(colour), 1.4 * self.unit if self.medium.printed else 1))
        self.painter.drawLine(QPointF(x, y), QPointF(x + right, y + down))
        self.painter.setRenderHint(QPainter.RenderHint.Antialiasing)

    def markers(self, points: ArrayLike, style: Style) -> None:
        pixels, size, painter = self.pixels(points)[self.sees(points)], style.size * self.unit, self.painter
        if len(pixels) > MOST_SHAPES and not self.medium.printed:
            with self.offscreen(np.full(2, size + 4)) as (stamp, canvas):
                canvas.markers(canvas.size / 2, style)
            for x, y in (pixels - size / 2 - 2).tolist():
                painter.drawImage(QPointF(x, y), stamp)
            return
        edge = self.colours.base if style.halo and style.fill is None else style.colour
        painter.setPen(_pen(edge, style.opacity, (style.width if style.fill == "" else 1.0) * self.unit))
        painter.setBrush(_brush(style))
        for x, y in pixels.tolist():
            painter.drawPath(_marker(style.shape or "o", size).translated(x, y))
            if style.size >= 10:
                self.clutter.taken.append(QRectF(x - size / 2, y - size / 2, size, size))

    def polygon(self, points: ArrayLike, style: Style) -> None:
        pixels = np.clip(self.pixels(points), -20_000, 20_000)
        if len(pixels) and np.isfinite(pixels).all():
            self.painter.fillPath(pg.arrayToQPath(*pixels.T, finiteCheck=False), _brush(style))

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
        tails, heads, _ = self.line(np.array([tail, head]), style)
        if len(heads) and np.abs(heads[-1] - tails[0]).max() > 8:
            self.arrowhead(tails[-1], heads[-1], style.colour)

    def image(self, rgba: Array, corners: ArrayLike, smooth: bool = True) -> None:
        """Channels from 0 to 1, as [iy, ix, channel], on a grid from the low corner to the high one."""
        (left, bottom), (right, top) = self.pixels(corners)
        counts = np.array(rgba.shape[1::-1])
        cell = np.array([right - left, bottom - top]) / (counts - 1)
        origin = (left, top) - cell / 2
        low, high = np.maximum(origin, 0), np.minimum(origin + counts * cell, self.size)
        if (cell > 1e-3).all() and (high > low).all():
            data = np.ascontiguousarray(rgba[::-1] * 255, np.uint8)
            image = QImage(data.data, rgba.shape[1], rgba.shape[0], QImage.Format.Format_RGBA8888).copy()
            source = QRectF(*((low - origin) / cell), *((high - low) / cell))
            self.painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, smooth)
            self.painter.drawImage(QRectF(*low, *(high - low)), image, source)

    def region(self, mask: Mask, corners: ArrayLike, style: Style) -> None:
        """Fill wherever the mask holds. It is cut as a picture, since a fractal has too long an edge."""
        if mask.any():
            with self.offscreen(self.size, (self.x, self.y)) as (cut, canvas):
                canvas.image(mask[..., None] * np.ones(4), corners, style.pattern == Style.pattern)
                canvas.painter.setCompositionMode(QPainter.CompositionMode.CompositionMode_SourceIn)
                canvas.box(self.x, self.y, style)
            self.painter.drawImage(0, 0, cut)

    @contextmanager
    def offscreen(self, size: Array, spans: Spans = None) -> Iterator[tuple[QImage, Canvas]]:
        """A clear picture that is as sharp as this one, and a canvas on it."""
        with QPainter(picture := blank(size, self.painter.device().devicePixelRatioF())) as painter:
            yield picture, Canvas(painter, size, self.medium, spans)

    def plate(self, place: QRectF, opacity: float) -> None:
        """A backing that keeps text readable over a map."""
        self.painter.setPen(Qt.PenStyle.NoPen)
        self.painter.setBrush(_brush(Style(self.colours.base, opacity=opacity)))
        self.painter.drawRoundedRect(place, 3, 3)
        self.clutter.taken.append(place)

    def text(self, place: QRectF, text: str, align: Qt.AlignmentFlag = CENTRE, colour: str = "") -> None:
        """One line, shortened in the middle to fit."""
        self.painter.setPen(QColor(colour or self.colours.text))
        short = self.metrics.elidedText(text, Qt.TextElideMode.ElideMiddle, place.width() + 1)
        self.painter.drawText(place, align | Qt.AlignmentFlag.AlignVCenter, short)

    def upright(self, place: QRectF, text: str) -> None:
        """Reading upwards."""
        self.painter.rotate(-90)
        self.text(QRectF(-place.bottom(), place.left(), place.height(), place.width()), text)
        self.painter.rotate(90)

    def width_of(self, *texts: str) -> float:
        """That of the widest."""
        return max(map(self.metrics.horizontalAdvance, texts), default=0.0)


def blank(size: ArrayLike, ratio: float) -> QImage:
    """A clear picture, with that many pixels to each of a canvas's."""
    width, height = np.ceil(np.multiply(size, ratio)).astype(int).tolist()
    picture = QImage(width, height, QImage.Format.Format_ARGB32_Premultiplied)
    picture.setDevicePixelRatio(ratio)
    picture.fill(0)
    return picture


def scaled(font: QFont, share: float) -> QFont:
    (result := QFont(font)).setPointSizeF(share * font.pointSizeF())
    return result


def channels(colour: str) -> Array:
    """Red, green, blue and opacity, from 0 to 1."""
    return np.array(QColor(colour).getRgbF())


def _joined(tails: Array, heads: Array) -> QPainterPath:
    """One path through the segments, unbroken where one starts at the end of the last."""
    kept = np.ones((len(tails), 2), bool)
    kept[1:, 0] = np.abs(tails[1:] - heads[:-1]).max(axis=1) > 1e-3
    x, y = np.stack([tails, heads], axis=1)[kept].T
    onward = np.append(np.nonzero(kept)[1][1:], 0).astype(np.int32)  # Whether the next point is a head.
    return QPainterPath(pg.arrayToQPath(x, y, onward, finiteCheck=False))


@cache
def _marker(shape: str, size: float) -> QPainterPath:
    return QTransform.fromScale(size, size).map(QPainterPath(Symbols[shape]))


def _tint(colour: str, opacity: float) -> QColor:
    (tint := QColor(colour)).setAlphaF(opacity)
    return tint


def _pen(colour: str, opacity: float, width: float, dash: Qt.PenStyle = SOLID) -> QPen:
    return QPen(_tint(colour, opacity), width, dash, Qt.PenCapStyle.FlatCap, Qt.PenJoinStyle.BevelJoin)


def _brush(style: Style) -> QBrush:
    colour = _tint(style.fill or style.colour, style.opacity)
    return QBrush() if style.fill == "" else QBrush(colour, style.pattern)
