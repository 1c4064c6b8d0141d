"""What a model shows of its fit: a chart's points, lines and bands, as a plot."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from solvers.core.charts import Band, Bars, Chart, Line, Points, Wiring
from solvers.core.phrases import counted
from solvers.numerics.arrays import Array, Index

from ..widgets.theme import Colours
from .drawing.canvas import DASHED, SHAPES, SOLID, Canvas, Style
from .drawing.clipping import spread
from .drawing.plot import Axis, Plot
from .drawing.scales import Logarithmic, Named, Scale, Span, padded, typeset
from .wiring import draw_wiring

Drawn = Points | Line | Band | Bars
MOST_KEYS = 12
CAP = 3  # Pixels that an error bar's cap reaches to each side.
REACH = 9  # Pixels within which a click finds a row, and a drag is no range.


def chart_sheet(charts: Sequence[Chart], lit: Index | None = None) -> list[list[ChartPlot]]:
    """Side by side, each with its minor ones underneath. Those share its x axis if they have the same."""
    sheet: list[list[ChartPlot]] = []
    for chart in charts:
        if not (chart.minor and sheet):
            sheet.append([])
        shared = (above.x for above in sheet[-1][-1:] if above.chart.x_label == chart.x_label)
        sheet[-1].append(ChartPlot(chart, lit, next(shared, None)))
    return sheet


class ChartPlot(Plot):
    """Points in the role of a guide are excluded rows. Those in `lit` are ringed, as evidence."""

    grid = picking = True
    takes_ranges = False

    @np.errstate(all="ignore")
    def __init__(self, chart: Chart, lit: Index | None = None, x: Axis | None = None) -> None:
        self.chart, self.lit = chart, np.empty(0, np.intp) if lit is None else lit
        self.layers = [layer for layer in chart.layers if not isinstance(layer, Wiring)]
        data = [] if chart.x_names else [layer for layer in self.layers if layer.role == "data"]
        framing = [*(data or self.layers), *filter(_is_excluded, self.layers)]
        scale = Named(names=chart.x_names) if chart.x_names else Scale()
        if chart.log_x and not chart.x_names:
            scale = Logarithmic.holding(np.concatenate([layer.x for layer in framing]))
        across, up = (label.replace("`", "") * bool(self.layers) for label in (chart.x_label, chart.y_label))
        super().__init__(x or Axis(across, scale), Axis(up, Logarithmic() if chart.log_y else Scale()))
        self.title, self.square, self.ruled = chart.title, chart.square, bool(self.layers)
        self.weights, self.legend = (1, 2 if chart.minor else 6), not chart.minor
        wide, high = self._spans(framing)
        self.x.span = x.span if x else _limited(wide, chart.x_limits, self.x.scale)
        self.y.span = _limited(high, chart.y_limits, self.y.scale)

    def placed(self, layer: Drawn) -> Array:
        """Its points on the axes. A band's go out along the top and back along the bottom."""
        if isinstance(layer, Band):
            x, low, high = np.array([layer.x, layer.low, layer.high])[:, np.isfinite(layer.low + layer.high)]
            return self._outline(np.append(x, x[::-1]), np.append(high, low[::-1]))
        return np.column_stack([self.x.scale.place(np.asarray(layer.x, float)), self.y.scale.place(layer.y)])

    def row_at(self, point: Array) -> tuple[int, Points, int] | None:
        """The nearest row within reach, its layer, and its place in that."""
        found, least = None, float(REACH)
        for layer in self.layers:
            if isinstance(layer, Points) and layer.rows is not None and len(layer.rows):
                with np.errstate(all="ignore"):
                    gaps = np.nan_to_num(np.hypot(*((self.placed(layer) - point) / self.pixel).T), nan=np.inf)
                if gaps.min() < least:
                    found, least = (int(layer.rows[gaps.argmin()]), layer, int(gaps.argmin())), gaps.min()
        return found

    def range_between(self, one: Array, other: Array) -> Span | None:
        """Of x, in the data's units; None if that is too narrow to have been meant."""
        if not self.takes_ranges or abs(one - other)[0] <= REACH * self.pixel[0]:
            return None
        low, high = sorted(float(self.rounded(point)[0]) for point in (one, other))
        if not isinstance(scale := self.x.scale, Logarithmic):
            return low, high
        holds_zero = scale.zero is not None and low <= scale.zero
        return 0.0 if holds_zero else float(f"{10**low:.3g}"), float(f"{10**high:.3g}")

    def describe(self, point: Array) -> str:
        if found := self.row_at(point):
            row, layer, index = found
            action = "take it back" if _is_excluded(layer) else "exclude it"
            x, y = typeset(layer.x[index]), typeset(layer.y[index])
            return f"Row {row + 1:,} ({x}, {y}). Click to {action}."
        names, place = self.chart.x_names, round(point[0])
        bars = [layer for layer in self.layers if isinstance(layer, Bars)]
        heights = [typeset(height) for layer in bars for height in layer.y[np.round(layer.x) == place]]
        return f"{names[place]}: {', '.join(heights)}" if heights and 0 <= place < len(names) else ""

    def draw(self, canvas: Canvas) -> None:
        if self.grip is not None and self.pointer is not None and self.range_between(self.grip, self.pointer):
            canvas.box((self.grip[0], self.pointer[0]), canvas.y, Style(canvas.colours.accent, opacity=0.15))

    def draw_backdrop(self, canvas: Canvas) -> None:
        colours, named = canvas.colours, self._named_lines
        keys: dict[str, Style] = {}
        lit = np.empty((0, 2))
        for wiring in self.chart.layers:
            if isinstance(wiring, Wiring):
                draw_wiring(canvas, wiring)
        for layer, style in sorted(self._styled(colours), key=lambda pair: not isinstance(pair[0], Band)):
            points, group = self._draw_layer(canvas, layer, style), _group(layer)
            if isinstance(layer, Points) and layer.rows is not None:
                lit = np.vstack([lit, points[np.isin(layer.rows, self.lit)]])
            if any(layer is other for other in named):
                canvas.note(points[-1], layer.label, 2, style.colour)
            elif group and isinstance(layer, Points):
                keys[group] = replace(style, width=2, size=max(style.size, 6), opacity=1)
            elif group and isinstance(layer, Line) and layer.role == "fit":
                keys.setdefault(group, style)
            elif label := layer.label:
                seen = len(canvas.segments(points).tails) or canvas.sees(points).any()
                label += " (out of view)" * (layer.role == "fit" and not seen)
                style = replace(style, colour=colours.muted) if group else style
                keys[label] = replace(style, width=max(style.width, keys.get(label, style).width))
        if np.isfinite(lit).all(axis=1).any():
            ring = Style(colours.highlight, 2, shape="o", size=12 if len(lit) < 300 else 7, fill="")
            canvas.markers(lit, keys.setdefault(f"evidence: {counted(len(self.lit), 'row')}", ring))
        entries = sorted(keys.items(), key=lambda entry: not (entry[1].width or entry[1].shape))
        # The legend itself says how many groups it leaves out.
        canvas.clutter.keys.extend(entries if any(map(_group, self.layers)) else entries[-MOST_KEYS:])

    def _draw_layer(self, canvas: Canvas, layer: Drawn, style: Style) -> Array:
        points = self.placed(layer)
        if isinstance(layer, Line):
            canvas.line(points, style)
            canvas.protect(points, 1 if layer.role == "guide" else 5, joined=True)
            return points
        if isinstance(layer, Band):
            canvas.polygon(points, style)
        elif isinstance(layer, Bars):
            for x, y in points:
                canvas.box((x - 0.48 * layer.width, x + 0.48 * layer.width), (0, y), style)
        else:
            if layer.errors is not None:
                ends = (self._outline(layer.x, layer.y + way * layer.errors) for way in (-1, 1))
                low, high = map(canvas.pixels, ends)
                cap, gap = np.array([CAP * canvas.unit, 0]), np.full_like(low, np.nan)
                bars = np.stack([low - cap, low + cap, gap, low, high, gap, high - cap, high + cap, gap], 1)
                canvas.in_pixels().line(bars, Style(style.colour, 1.2, opacity=style.opacity))
            canvas.markers(points, style)
        if len(points):  # A lone point counts as much as a stretch of curve.
            canvas.protect(np.resize(points[spread(len(points), 300)], (300, 2)))
        return points

    def _outline(self, x: Array, y: Array) -> Array:
        """What dips below zero runs off the bottom of a logarithmic axis."""
        points = self.placed(Line(x, np.maximum(y, 1e-300) if self.chart.log_y else y))
        return points[np.isfinite(points[:, 0])]

    def _spans(self, framing: list[Drawn]) -> tuple[Span, Span]:
        """The data decide them. A band widens them only so far, since it may be vast."""
        parts = [np.empty((0, 2))]
        for layer in framing:
            parts.append(points := self.placed(layer))
            if isinstance(layer, Bars):
                parts += [points * (1, 0) + (side * layer.width / 2, 0) for side in (-1, 1)]
            if isinstance(layer, Points) and layer.errors is not None:
                parts += [self.placed(replace(layer, y=layer.y + way * layer.errors)) for way in (-1, 1)]
        x, y = np.concatenate(parts).T
        if self.chart.minor and np.isfinite(y).any():
            y = np.append(y, -y if (y < 0).any() and (y > 0).any() else 0.0)  # Residuals centre on zero.
        bands = [self.placed(layer)[:, 1] for layer in self.layers if isinstance(layer, Band)]
        y = np.concatenate([y, *(np.clip(band, *padded(y, 0.2)) for band in bands)])
        (left, right), (low, high) = padded(x, 0.04), padded(y, 0.14 if self.chart.minor else 0.07)
        if self.square:
            wider, higher = (max(right - left, high - low) - np.array([right - left, high - low])) / 2
            return (left - wider, right + wider), (low - higher, high + higher)
        return (left, right + 0.2 * (right - left) * bool(self._named_lines)), (low, high)

    @property
    def _named_lines(self) -> list[Line]:
        """Those too many to tell apart in a legend, which have their names at their ends instead."""
        lines = [layer for layer in self.layers if isinstance(layer, Line) and layer.role == "part"]
        if len(lines) <= 3 or any(isinstance(x, Points | Bars) and x.role == "data" for x in self.layers):
            return []
        return [line for line in lines if line.label and len(line.x)]

    def _styled(self, colours: Colours) -> Iterator[tuple[Drawn, Style]]:
        """Groups and parts take colours in turn, and parts with the same label share one."""
        groups = list(dict.fromkeys(filter(None, map(_group, self.layers))))
        parts: dict[object, int] = {}
        points = sum(len(layer.x) for layer in self.layers if isinstance(layer, Points) and layer.group)
        for position, layer in enumerate(self.layers):
            series = 1 + parts.setdefault(layer.label or position, len(parts)) if layer.role == "part" else 0
            series = groups.index(group) if (group := _group(layer)) else series
            colour = colours.of_series(series) if group or layer.role in ("fit", "part") else colours.muted
            if isinstance(layer, Line):
                width = {"guide": 1.4 if layer.label else 1.0, "fit": 2.4}.get(layer.role, 1.7)
                yield layer, Style(colour, width, DASHED if layer.role == "guide" or series > 7 else SOLID)
            elif isinstance(layer, Band):
                yield layer, Style(colour, 0, opacity=0.18)
            elif isinstance(layer, Bars):
                yield layer, Style(colour, 0, opacity=0.4 if layer.role == "data" else 0.85)
            elif layer.role == "guide":
                yield layer, Style(colour, 1.2, shape="o", size=8, fill="", opacity=0.5)
            elif layer.role == "fit":
                yield layer, Style(colour, 0, shape="d", size=11 if len(layer.x) < 60 else 5, halo=True)
            else:
                count = points if group else len(layer.x)
                size, opacity = (8, 0.85) if count < 60 else (6, 0.7) if count < 600 else (3.5, 0.45)
                yield layer, Style(colour, 0, shape=SHAPES[series % len(SHAPES)], size=size, opacity=opacity)


def _group(layer: Drawn) -> str:
    return "" if isinstance(layer, Bars) else layer.group


def _is_excluded(layer: Drawn) -> bool:
    return isinstance(layer, Points) and layer.role == "guide"


def _limited(span: Span, limits: tuple[float | None, float | None], scale: Scale) -> Span:
    """Limits that the scale cannot show, or that leave nothing between them, are passed over."""
    given = scale.place(np.array(limits, float))
    low, high = np.where(np.isfinite(given), given, span).tolist()
    return (low, high) if high - low > 1e-12 * abs(high) else span
