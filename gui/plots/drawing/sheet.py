"""Lays out columns of plots, and draws all but their axes. Distances are in lines of text."""

from collections.abc import Sequence
from copy import copy
from itertools import chain, pairwise

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QFont, QFontMetricsF

from ...widgets.style import blend
from .canvas import Canvas, Clutter, scaled
from .legend import draw_legend, draw_notes, draw_readout
from .plot import Plot
from .scales import Named, Span, Ticks, apart

Sheet = Sequence[Sequence[Plot]]  # Columns, each from the top down.
TICK, GAP = 0.3, 0.2
HEADROOM, TITLE = 0.45, 1.3


def lay_out(sheet: Sheet, width: float, height: float, font: QFont) -> None:
    """Give each plot its box and its ticks."""
    weights = np.cumsum([0, *(column[0].weights[0] for column in sheet)])
    for column, span in zip(sheet, pairwise(width * weights / max(weights[-1], 1)), strict=True):
        _lay_out_column(column, span, height, QFontMetricsF(scaled(font, column[0].lettering)))


@np.errstate(all="ignore")
def draw_still(page: Canvas, sheet: Sheet) -> None:
    """The backdrops, and the words round them."""
    for plot in chain(*sheet):
        with page.lettered(plot.lettering) as lettered:
            _draw_surroundings(lettered, plot)
            with lettered.inset(plot.box, plot.spans) as canvas:
                faint = blend(page.colours.line, page.colours.base, 0.5)
                if plot.grid and not page.medium.printed:
                    for _, y in canvas.pixels([(0, at) for at, _ in plot.ticks[1]]).tolist():
                        canvas.rule(0, y, plot.box.width(), 0, faint)
                plot.draw_backdrop(canvas)
                plot.clutter = canvas.clutter


@np.errstate(all="ignore")
def draw_moving(page: Canvas, sheet: Sheet) -> None:
    """The marks, and then the words that must keep clear of them."""
    for plot in chain(*sheet):
        with page.lettered(plot.lettering) as lettered, lettered.inset(plot.box, plot.spans) as canvas:
            canvas.clutter = Clutter._make(map(copy, plot.clutter))
            plot.draw(canvas)
            if plot.legend:
                draw_legend(canvas)
            draw_notes(canvas)
            if page.medium.live and plot.pointer is not None and (text := plot.describe(plot.pointer)):
                draw_readout(canvas, text, plot.pointer)


def _draw_surroundings(page: Canvas, plot: Plot) -> None:
    box, line = plot.box, page.line_height
    left, top, width, height = box.left(), box.top(), box.width(), box.height()
    if plot.title:
        with page.lettered(0.85 if page.width_of(plot.title) > width else 1) as canvas:
            canvas.text(QRectF(left, top - TITLE * line, width, TITLE * line), plot.title)
    if plot.numbered:
        page.text(QRectF(left - line, top + height + (TICK + 1) * line, width + 2 * line, line), plot.x.label)
    if plot.ruled:
        page.upright(QRectF(plot.edge, top - line, line, height + 2 * line), plot.y.label)
    if plot.side:
        with page.inset(QRectF(left + width, top, plot.side, height)) as canvas:
            plot.draw_side(canvas)


def _lay_out_column(plots: Sequence[Plot], span: Span, bottom: float, metrics: QFontMetricsF) -> None:
    """Its plots line up. An x axis that the plot below shares is numbered only there."""
    line, ruled = metrics.height(), [plot for plot in plots if plot.ruled]
    for plot, lower in pairwise([*plots, Plot()]):
        plot.numbered = plot.ruled and plot.x is not lower.x
    heads = [line * (TITLE if plot.title else HEADROOM) for plot in plots]
    feet = [line * (TICK + plot.numbered * (1 + (1 + GAP) * bool(plot.x.label))) for plot in plots]
    shares = np.array([plot.weights[1] for plot in plots])
    heights = np.maximum(shares / shares.sum() * (bottom - sum(heads) - sum(feet)), 1)
    ups = [_ticks_up(plot, height / line) for plot, height in zip(plots, heights, strict=True)]
    numbers = max([1.5 * line, *(metrics.horizontalAdvance(text) for _, text in chain(*ups))])
    labelled = any(plot.y.label for plot in ruled)
    margin = numbers + line * (TICK + 2 * GAP + (1 + GAP) * labelled) if ruled else 0
    side = max(plot.side_width(metrics, span[1] - span[0]) for plot in plots)
    width, top = max(span[1] - span[0] - margin - (side or line * (0.8 if ruled else TICK)), 1), 0.0
    for plot, head, height, foot, up in zip(plots, heads, heights, feet, ups, strict=True):
        size = np.full(2, min(width, height)) if plot.square else np.array([width, height])
        corner = (span[0] + margin, top + head) + ((width, height) - size) / 2
        plot.box = QRectF(*corner.round(), *np.ceil(size))
        plot.edge, plot.side = corner[0] - margin + GAP * line, side
        plot.ticks = _ticks_across(plot, metrics), up
        top += head + height + foot


def _ticks_up(plot: Plot, lines: float) -> Ticks:
    lines, span = max(lines, 2.0), plot.y.span
    ticks = plot.y.scale.ticks(span, min(lines, 3.5 + lines / 3.5)) if plot.ruled else []
    return apart(ticks, 0.85 * np.ptp(span) / lines)


def _ticks_across(plot: Plot, metrics: QFontMetricsF) -> Ticks:
    scale, span, width, line = plot.x.scale, plot.x.span, plot.box.width(), metrics.height()
    if isinstance(scale, Named):
        ticks = scale.ticks(span, width / (2.6 * line))
        room = width / max(len(ticks), 1) - GAP * line
        ticks = [(at, metrics.elidedText(text, Qt.TextElideMode.ElideMiddle, room)) for at, text in ticks]
    else:
        widest = max((metrics.horizontalAdvance(text) for _, text in scale.ticks(span, 8)), default=0)
        ticks = scale.ticks(span, max(width / max(widest + line / 2, min(3.6 * line, width / 8)), 2))
    return [(at, text * plot.numbered) for at, text in ticks]
