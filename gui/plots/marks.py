"""A chart's points, lines and bands on any canvas: the screen's, a page's or a thumbnail's."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from solvers.core.charts import Band, Bars, Chart, Line, Points, Wiring
from solvers.core.phrases import counted
from solvers.numerics.arrays import Array, Index

from ..widgets.theme import Colours
from .drawing.canvas import DASHED, SHAPES, SOLID, Canvas, Style
from .drawing.clipping import beads, spread
from .drawing.legend import Key, draw_legend
from .drawing.scales import Logarithmic, Named, Scale, Span, padded
from .wiring import draw_wiring

Drawn = Points | Line | Band | Bars
Scales = tuple[Scale, Scale]
MOST_KEYS = 12
CAP = 3  # Pixels that an error bar's cap reaches to each side.


def group_of(layer: Drawn) -> str:
    return "" if isinstance(layer, Bars) else layer.group


def placed(layer: Drawn, scales: Scales) -> Array:
    """Its points on the axes. A band's go out along the top and back along the bottom."""
    if isinstance(layer, Band):
        known = np.isfinite(layer.low + layer.high)
        x = np.concatenate([layer.x[known], layer.x[known][::-1]])
        return _outline(x, np.concatenate([layer.high[known], layer.low[known][::-1]]), scales)
    return np.column_stack([scales[0].place(np.asarray(layer.x, float)), scales[1].place(layer.y)])


def _outline(x: Array, y: Array, scales: Scales) -> Array:
    """What dips below zero runs off the bottom of a logarithmic axis."""
    y = np.maximum(y, 1e-300) if isinstance(scales[1], Logarithmic) else y
    points = np.column_stack([scales[0].place(x), scales[1].place(y)])
    return points[np.isfinite(points[:, 0])]


@dataclass(frozen=True)
class Marks:
    chart: Chart
    excluded: Points | None = None  # Where the rows that were left out would be.
    lit: Index = field(default_factory=lambda: np.empty(0, np.intp))  # Rows to ring, as evidence.

    @property
    def layers(self) -> list[Drawn]:
        return [layer for layer in self.chart.layers if not isinstance(layer, Wiring)]

    @property
    def labels(self) -> tuple[str, str]:
        """Backticks are for formulas, not for figures."""
        return self.chart.x_label.replace("`", ""), self.chart.y_label.replace("`", "")

    @property
    def scales(self) -> Scales:
        chart, up = self.chart, Logarithmic() if self.chart.log_y else Scale()
        if chart.x_names:
            return Named(names=chart.x_names), up
        if chart.log_x:
            return Logarithmic.holding(np.concatenate([layer.x for layer in self._framing])), up
        return Scale(), up

    def spans(self, scales: Scales) -> tuple[Span, Span]:
        """The data decide them. A band widens them only so far, since it may be vast."""
        parts, reaches = [np.empty((0, 2))], [np.empty(0)]
        for layer in self._framing:
            points = placed(layer, scales)
            if isinstance(layer, Bars):
                parts += [points + np.array([layer.width / 2, 0]), points * (1, 0) - (layer.width / 2, 0)]
            else:
                parts.append(points)
            if isinstance(layer, Points) and layer.errors is not None:
                parts += [placed(replace(layer, y=layer.y + way * layer.errors), scales) for way in (-1, 1)]
        x, y = np.concatenate(parts).T
        if self.chart.minor and np.isfinite(y).any():
            y = np.append(y, -y if (y < 0).any() and (y > 0).any() else 0.0)  # Residuals centre on zero.
        reaches += [placed(layer, scales)[:, 1] for layer in self.layers if isinstance(layer, Band)]
        y = np.append(y, np.clip(np.concatenate(reaches), *padded(y, 0.2)))
        left, right = padded(x, 0.04)
        right += 0.2 * (right - left) * bool(self._named_lines)
        fitted = (left, right), padded(y, 0.14 if self.chart.minor else 0.07)
        across, up = map(_limited, fitted, (self.chart.x_limits, self.chart.y_limits), scales, strict=False)
        return across, up

    def draw(self, canvas: Canvas, scales: Scales, legend: bool = True) -> None:
        colours = canvas.colours
        keys: dict[str, Style] = {}
        named, notes = self._named_lines, []
        crowd, lit = [np.empty((0, 2))], [np.empty((0, 2))]
        for wiring in self.chart.layers:
            if isinstance(wiring, Wiring):
                draw_wiring(canvas, wiring)
        for layer, style in sorted(self._styled(colours), key=lambda pair: not isinstance(pair[0], Band)):
            points, group = _draw_layer(canvas, layer, style, scales), group_of(layer)
            if isinstance(layer, Points) and layer.rows is not None:
                lit.append(points[np.isin(layer.rows, self.lit)])
            if any(layer is other for other in named):
                notes.append((points[-1], layer.label, style.colour))
            elif group and isinstance(layer, Points):
                keys[group] = replace(style, width=2, size=max(style.size, 6), opacity=1)
            elif group and isinstance(layer, Line) and layer.role == "fit":
                keys.setdefault(group, style)
            elif label := layer.label:
                seen = len(canvas.segments(points).tails) or canvas.sees(points).any()
                label += " (out of view)" * (layer.role == "fit" and not seen)
                style = replace(style, colour=colours.muted) if group else style
                keys[label] = replace(style, width=max(style.width, keys.get(label, style).width))
            if isinstance(layer, Line):
                canvas.inked += [beads(canvas.segments(points))] * (1 if layer.role == "guide" else 5)
            elif len(points):  # A lone point counts as much as a stretch of curve.
                crowd.append(np.resize(points[spread(len(points), 300)], (300, 2)))
        with canvas.small_print():
            for point, text, colour in notes:
                canvas.label(point, text, 2, colour)
        if np.isfinite(rows := np.concatenate(lit)).all(axis=1).any():
            ring = Style(colours.highlight, 2, shape="o", size=12 if len(rows) < 300 else 7, fill="")
            canvas.markers(rows, keys.setdefault(f"evidence: {counted(len(self.lit), 'row')}", ring))
        if self.excluded is not None:
            faint = keys["excluded"] = Style(colours.muted, 1.2, shape="o", size=8, fill="", opacity=0.5)
            canvas.markers(placed(self.excluded, scales), faint)
            crowd.append(placed(self.excluded, scales))
        if legend and not self.chart.minor:
            entries = sorted(keys.items(), key=lambda entry: not (entry[1].width or entry[1].shape))
            if not any(map(group_of, self.layers)):  # The legend itself says how many groups it leaves out.
                entries = entries[-MOST_KEYS:]
            draw_legend(canvas, [Key(*entry) for entry in entries], np.concatenate(crowd))

    @property
    def _framing(self) -> list[Drawn]:
        data = [] if self.chart.x_names else [layer for layer in self.layers if layer.role == "data"]
        return [*(data or self.layers), *([self.excluded] if self.excluded else [])]

    @property
    def _named_lines(self) -> list[Line]:
        """Those too many to tell apart in a legend, which have their names at their ends instead."""
        lines = [layer for layer in self.layers if isinstance(layer, Line) and layer.role == "part"]
        if len(lines) <= 3 or any(isinstance(x, Points | Bars) and x.role == "data" for x in self.layers):
            return []
        return [line for line in lines if line.label and len(line.x)]

    def _styled(self, colours: Colours) -> Iterator[tuple[Drawn, Style]]:
        """Groups and parts take colours in turn, and parts with the same label share one."""
        groups = list(dict.fromkeys(filter(None, map(group_of, self.layers))))
        parts: dict[object, int] = {}
        points = sum(len(layer.x) for layer in self.layers if isinstance(layer, Points) and layer.group)
        for position, layer in enumerate(self.layers):
            series = 1 + parts.setdefault(layer.label or position, len(parts)) if layer.role == "part" else 0
            series = groups.index(group) if (group := group_of(layer)) else series
            colour = colours.of_series(series) if group or layer.role in ("fit", "part") else colours.muted
            if isinstance(layer, Line):
                dashed = layer.role == "guide" or series > 7
                width = {"guide": 1.4 if layer.label else 1.0, "fit": 2.4}.get(layer.role, 1.7)
                yield layer, Style(colour, width, DASHED if dashed else SOLID)
            elif isinstance(layer, Band):
                yield layer, Style(colour, 0, opacity=0.18)
            elif isinstance(layer, Bars):
                yield layer, Style(colour, 0, opacity=0.4 if layer.role == "data" else 0.85)
            elif layer.role == "fit":
                yield layer, Style(colour, 0, shape="d", size=11 if len(layer.x) < 60 else 5, halo=True)
            else:
                count = points if group else len(layer.x)
                size, opacity = (8, 0.85) if count < 60 else (6, 0.7) if count < 600 else (3.5, 0.45)
                yield layer, Style(colour, 0, shape=SHAPES[series % len(SHAPES)], size=size, opacity=opacity)


def _limited(span: Span, limits: tuple[float | None, float | None], scale: Scale) -> Span:
    """Limits that the scale cannot show, or that leave nothing between them, are passed over."""
    given = scale.place(np.array(limits, float))
    low, high = np.where(np.isfinite(given), given, span).tolist()
    return (low, high) if high - low > 1e-12 * abs(high) else span


def _draw_layer(canvas: Canvas, layer: Drawn, style: Style, scales: Scales) -> Array:
    points = placed(layer, scales)
    if isinstance(layer, Line):
        canvas.line(points, style)
    elif isinstance(layer, Band):
        canvas.polygon(points, style)
    elif isinstance(layer, Bars):
        for x, y in points:
            canvas.box((x - 0.48 * layer.width, x + 0.48 * layer.width), (0, y), style)
    else:
        if layer.errors is not None:
            ends = (_outline(layer.x, layer.y + way * layer.errors, scales) for way in (-1, 1))
            low, high = map(canvas.pixels, ends)
            cap, gap = np.array([CAP * canvas.unit, 0]), np.full_like(low, np.nan)
            bars = np.stack([low - cap, low + cap, gap, low, high, gap, high - cap, high + cap, gap], axis=1)
            canvas.in_pixels().line(bars, Style(style.colour, 1.2, opacity=style.opacity))
        canvas.markers(points, style)
    return points
