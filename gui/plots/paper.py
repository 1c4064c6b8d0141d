"""Plots on a page: a figure as a journal prints it, or a picture for the report. A worker may draw them."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

import numpy as np
from PySide6.QtCore import QRectF
from PySide6.QtGui import QFont, QFontDatabase, QFontInfo, QGuiApplication, QImage, QPainter

from solvers import InputError
from solvers.core.charts import Chart

from ..state.look import MM_PER_INCH, Look
from ..widgets.theme import LIGHT
from .charts import chart_sheet
from .drawing.canvas import RIGHT, Canvas, Medium, Style, blank
from .drawing.plot import Axis, Plot
from .drawing.scales import Logarithmic, Ticks
from .drawing.sheet import GAP, TICK, Sheet, draw_moving, draw_still, lay_out

EM = 26  # All is laid out in units of which the text is this high, and then scaled to the page.
PAPER = Medium(replace(LIGHT, text="#000000", muted="#111111"), unit=1.45, printed=True)
DECADE = 1.8  # Lines of text that a decade must span, to get minor ticks.
TYPEFACES = ("Arial", "Helvetica", "Liberation Sans")  # What journals ask for.


def draw_page(painter: QPainter, charts: Sequence[Chart], look: Look) -> None:
    """Over the whole device: a chart, with its minor ones underneath."""
    device, units = painter.device(), EM / look.text_size * 72 / MM_PER_INCH
    width, height = look.width * units, look.height * units
    painter.scale(device.width() / width, device.height() / height)
    font = QFont(next(filter(QFontDatabase.hasFamily, TYPEFACES), QFontInfo(QGuiApplication.font()).family()))
    font.setPointSizeF(EM * 72 / device.logicalDpiY())
    font.setHintingPreference(QFont.HintingPreference.PreferNoHinting)
    painter.setFont(font)
    page, [plots] = Canvas(painter, (width, height), PAPER), chart_sheet(charts)
    plots[0].legend = look.legend
    _draw_sheet(page, [plots])
    if width < 8 * page.line_height or any(plot.box.height() < page.line_height for plot in plots):
        raise InputError("The figure is too small for its text. Make it larger, or the text smaller.")


def picture(sheet: Sheet, size: tuple[int, int], sharpness: float) -> QImage:
    """In the screen's style, and the light theme."""
    with QPainter(image := blank(size, sharpness)) as painter:
        _draw_sheet(Canvas(painter, size, Medium(LIGHT)), sheet)
    return image


def _draw_sheet(page: Canvas, sheet: Sheet) -> None:
    page.painter.fillRect(page.area, page.colours.base)
    lay_out(sheet, page.size[0], page.size[1], page.painter.font())
    draw_still(page, sheet)
    for plot in filter(lambda plot: plot.ruled, chain(*sheet)):
        with page.lettered(plot.lettering) as lettered, lettered.inset(plot.box) as canvas:
            _draw_axes(canvas, plot)
    draw_moving(page, sheet)


def _draw_axes(canvas: Canvas, plot: Plot) -> None:
    """With the ticks outside."""
    line, (width, height), colour = canvas.line_height, canvas.size, canvas.colours.muted
    canvas.rule(0, 0, 0, height, colour)
    canvas.rule(0, height, width, 0, colour)
    for at, text, length in _ticks(plot.x, plot.ticks[0], width / line):
        canvas.rule(x := np.interp(at, plot.x.span, (0, width)), height, 0, length * line, colour)
        canvas.text(QRectF(x - width, height + TICK * line, 2 * width, line), text, colour=colour)
    for at, text, length in _ticks(plot.y, plot.ticks[1], height / line):
        canvas.rule(0, y := np.interp(at, plot.y.span, (height, 0)), -length * line, 0, colour)
        canvas.text(QRectF(-20 * line, y - line / 2, (20 - TICK - GAP) * line, line), text, RIGHT, colour)
    zero = plot.x.scale.zero if isinstance(plot.x.scale, Logarithmic) else None
    if zero is not None and zero >= plot.x.span[0]:  # A break in the axis says that zero is off the scale.
        x, half = np.interp(zero + 0.25, plot.x.span, (0, width)), line / 7
        canvas.box((x - half, x + half), (height - half, height + half), Style(canvas.colours.base))
        for middle in (x - half, x + half):
            canvas.rule(middle - 0.7 * half, height + 2 * half, 1.4 * half, -4 * half, colour)


def _ticks(axis: Axis, major: Ticks, lines: float) -> list[tuple[float, str, float]]:
    """With their lengths. A logarithmic axis with room also gets short ones, at 1 to 9 times each power."""
    ticks, (low, high), scale = [(at, text, TICK) for at, text in major], axis.span, axis.scale
    if isinstance(scale, Logarithmic) and scale.sign > 0 and 1 <= high - low <= lines / DECADE:
        low = low if scale.zero is None else max(low, scale.zero + 0.45)
        places = np.add.outer(np.arange(np.floor(low), high), np.log10(np.arange(1, 10))).ravel()
        ticks += [(at, "", TICK / 2) for at in places.tolist() if low <= at <= high]
    return ticks
