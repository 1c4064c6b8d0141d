"""Charts as a journal prints them. No widget is involved, so a worker may draw them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QFont, QFontDatabase, QFontInfo, QGuiApplication, QPainter

from solvers import InputError
from solvers.core.charts import Chart

from ..state.look import MM_PER_INCH, Look
from ..widgets.theme import LIGHT
from .drawing.canvas import Canvas, Print, Style
from .drawing.scales import Logarithmic, Scale, Span, Ticks, apart
from .marks import Marks, Scales

# All is laid out in units of which the text is EM high, and then scaled to the page.
EM = 26
PAPER = Print(replace(LIGHT, text="#000000", muted="#222222"), text_scale=1.45)
RULE = Style(PAPER.colours.text, 1.4)
TICK, GAP = 10, 6
TYPEFACES = ("Arial", "Helvetica", "Liberation Sans")  # What journals ask for.


def draw_page(painter: QPainter, charts: Sequence[Chart], look: Look) -> None:
    """Over the whole device: a chart, with its minor ones underneath."""
    device, units = painter.device(), EM / look.text_size * 72 / MM_PER_INCH
    width, height = look.width * units, look.height * units
    painter.scale(device.width() / width, device.height() / height)
    painter.fillRect(QRectF(0, 0, width, height), Qt.GlobalColor.white)
    font = QFont(next(filter(QFontDatabase.hasFamily, TYPEFACES), QFontInfo(QGuiApplication.font()).family()))
    font.setPointSizeF(EM * 72 / device.logicalDpiY())
    font.setHintingPreference(QFont.HintingPreference.PreferNoHinting)
    painter.setFont(font)
    page = Canvas(painter, QRectF(0, 0, width, height), (0, width), (height, 0), PAPER)
    with np.errstate(all="ignore"):
        _draw_stack(page, [Marks(chart) for chart in charts], look)


def _draw_stack(page: Canvas, stack: list[Marks], look: Look) -> None:
    """A minor chart with the x of the one above it shares that axis, which is then numbered only once."""
    line, top, place = page.metrics.height(), stack[0], page.area
    follows = [marks.chart.x_label == top.chart.x_label for marks in stack]
    scales = [
        ((top if same else marks).scales[0], marks.scales[1])
        for marks, same in zip(stack, follows, strict=True)
    ]
    spans = [marks.spans(pair) for marks, pair in zip(stack, scales, strict=True)]
    spans = [(spans[0][0] if same else x, y) for (x, y), same in zip(spans, follows, strict=True)]
    numbered = [not same for same in follows[1:]] + [True]
    feet = [TICK + (2 * line + 2 * GAP if numbers else 0.7 * line) for numbers in numbered]
    y = 1.5 * line if top.chart.title else 0.6 * line
    shares = np.array([2.0 if marks.chart.minor else 7.0 for marks in stack])
    heights = shares / shares.sum() * (place.height() - y - sum(feet))
    if heights.min() < line or place.width() < 8 * line:
        raise InputError("The figure is too small for its text. Make it larger, or the text smaller.")
    ups = [
        apart(pair[1].ticks(up, max(rows / 1.9, 3)), 0.9 * (up[1] - up[0]) / rows)
        for pair, (_, up), rows in zip(scales, spans, heights / line, strict=True)
    ]
    widest = max((page.metrics.horizontalAdvance(text) for ticks in ups for _, text in ticks), default=0)
    left, right = line + widest + TICK + 3 * GAP, place.right() - line
    page.text(QRectF(left, GAP, right - left, line), top.chart.title)
    for index, marks in enumerate(stack):
        box = QRectF(left, y, right - left, heights[index])
        page.painter.save()
        page.painter.translate(box.topLeft())
        plot = Canvas(page.painter, QRectF(0, 0, box.width(), box.height()), *spans[index], PAPER)
        if marks.layers:
            _draw_axes(plot, marks, scales[index], ups[index], numbered[index], -left)
        page.painter.setClipRect(plot.area)
        marks.draw(plot, scales[index], look.legend)
        page.painter.restore()
        y += box.height() + feet[index]


def _draw_axes(plot: Canvas, marks: Marks, scales: Scales, ups: Ticks, numbered: bool, edge: float) -> None:
    """With the ticks outside. `edge` is where the page begins, to the left of the plot."""
    line, (width, height) = plot.metrics.height(), plot.size
    widest = max((plot.metrics.horizontalAdvance(text) for _, text in scales[0].ticks(plot.x, 6)), default=0)
    across = scales[0].ticks(plot.x, max(width / (max(widest, line) + 0.5 * line), 2))

    def rule(x: float, y: float, right: float, down: float) -> None:
        plot.rule((x, y), (x + right, y + down), RULE)

    rule(0, 0, 0, height)
    rule(-RULE.width * plot.unit / 2, height, width, 0)
    for at, text in across:
        rule(x := plot.pixels((at, 0))[0, 0], height, 0, TICK)
        plot.text(QRectF(x - width / 2, height + TICK + GAP / 2, width, line), text * numbered)
    for at, text in ups:
        rule(0, y := plot.pixels((0, at))[0, 1], -TICK, 0)
        plot.text(QRectF(edge, y - line / 2, -edge - TICK - GAP, line), text, Qt.AlignmentFlag.AlignRight)
    for at in _minor_ticks(scales[0], plot.x):
        rule(plot.pixels((at, 0))[0, 0], height, 0, TICK / 2)
    for at in _minor_ticks(scales[1], plot.y):
        rule(0, plot.pixels((0, at))[0, 1], -TICK / 2, 0)
    if isinstance(scale := scales[0], Logarithmic) and scale.zero is not None and scale.zero >= plot.x[0]:
        x = plot.pixels((scale.zero + 0.25, 0))[0, 0]  # A break in the axis says that zero is off the scale.
        plot.in_pixels().box((x - 4, x + 4), (height - 4, height + 4), Style(PAPER.colours.base))
        for side in (-4, 4):
            rule(x + side - 3, height + 8, 6, -16)
    plot.text(QRectF(0, height + TICK + line + GAP, width, line), marks.labels[0] * numbered)
    plot.painter.save()
    plot.painter.rotate(-90)
    plot.text(QRectF(-height - 2 * line, edge + GAP / 2, height + 4 * line, line), marks.labels[1])
    plot.painter.restore()


def _minor_ticks(scale: Scale, span: Span) -> list[float]:
    """At 1 to 9 times each power of ten, if the axis is logarithmic and has room for them."""
    if not isinstance(scale, Logarithmic) or not 1 <= span[1] - span[0] <= 9:
        return []
    low = span[0] if scale.zero is None else max(span[0], scale.zero + 0.45)
    places = np.add.outer(np.arange(np.floor(low), span[1]), np.log10(np.arange(1, 10))).ravel()
    return [place for place in places.tolist() if low <= place <= span[1]]
