"""Where a method ends from each start: a map, or for one parameter a strip and the iterations it took."""

from dataclasses import replace

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QFontMetricsF

from solvers.core.phrases import counted
from solvers.landscape.maps.basin_maps import Basin, Basins
from solvers.numerics.arrays import Array, Index

from ...widgets.theme import Colours
from ..drawing.canvas import LEFT, SHAPES, Canvas, Style, channels
from ..drawing.legend import draw_key
from ..drawing.plot import Axis, Plot
from ..drawing.scales import padded
from ..drawing.sheet import Sheet
from .paths import draw_runs
from .plot import Landscape

Pattern = Qt.BrushStyle
# After Paul Tol's colour-blind-safe sets. Optima are plain, and each has a marker; failures have a texture.
OPTIMA = ("#77aadd", "#5fc4a5", "#a58fe0", "#bbcc44", "#ee9f78", "#e58fc0", "#66d9ee", "#a89a4a", "#b4bcc8")
MARKERS = ("star", *SHAPES[1:], "+", "x")
FAILURES = {
    "cycling": ("#f5d37a", Pattern.DiagCrossPattern),
    "diverging": ("#e59aa4", Pattern.FDiagPattern),
    "stalled": ("#c9b28f", Pattern.HorPattern),
    "wrong-extremum": ("#c9a3cf", Pattern.CrossPattern),
    "unfinished": ("#e8dfb0", Pattern.VerPattern),
    "undefined": ("#d0d0d0", Pattern.BDiagPattern),
}
STRIP = 0.09  # Of the plot's height.
KEY_WIDTH = 13  # In lines of text.


def styles(index: int, basin: Basin) -> tuple[Style, Style]:
    """Its colour, and what tells it apart without: an optimum's marker, or a failure's texture."""
    if basin.kind == "optimum":
        marker = Style("#1b1f27", 0, shape=MARKERS[index % len(MARKERS)], size=12, fill="#ffffff")
        return Style(OPTIMA[index % len(OPTIMA)], 0), marker
    colour, pattern = FAILURES[basin.kind]
    return Style(colour, 0), Style("#000000", 0, opacity=0.26, pattern=pattern)


def tints(basins: Basins, colours: Colours) -> Array:
    """Channels for each start: its basin's colour, darker the longer the way to an optimum."""
    rgba = _palette(basins).take(basins.outcome, axis=0)
    if (arrived := basins.arrived).any():
        effort = np.log1p(basins.iterations[arrived])
        low, high = np.quantile(effort, [0.01, 0.99])
        depth = np.clip(0.5 + (effort - (low + high) / 2) / max(high - low, 0.7), 0, 1)[:, None]
        plain = rgba[arrived, :3]
        rgba[arrived, :3] = (plain + (1 - plain) * 0.6 * (1 - depth) ** 2) * (1 - 0.34 * depth**2)
    rgba[..., :3] *= 0.78 if colours.dark else 1.0
    return rgba


class BasinsPlot(Landscape):
    """With one parameter, the curve of its `shading` stands over the strip."""

    weights = (1, 3)
    basins: Basins | None = None
    effort: EffortPlot | None = None

    @property
    def shades(self) -> str:
        """What they mean."""
        if self.basins is None or not (counts := self.basins.iterations[self.basins.arrived]).size:
            return ""
        if np.ptp(counts) == 0:
            return f"Each that arrives takes {counted(counts[0], 'iteration')}."
        return f"Darker starts take more iterations, from {counts.min():,} to {counts.max():,}."

    def receive(self) -> None:
        if self.curve is not None:
            low, high = padded(self.heights(self.curve), 0.1)
            self.y.span = low - (high - low) * STRIP, high

    def sheet(self) -> Sheet:
        if not self.on_line:
            return [[self]]
        if self.effort is None or self.effort.basins is not self.basins:
            self.effort, self.x.label = EffortPlot(self.x, self.basins), f"start for {self.plane.labels[0]}"
        return [[self, self.effort]]

    def draw_backdrop(self, canvas: Canvas) -> None:
        if self.shading is not None:
            self.shading.draw(canvas)
        if (basins := self.basins) is None:
            return
        rgba, outcome, corners = tints(basins, canvas.colours), basins.outcome, basins.window.corners
        if self.on_line:  # A strip of two rows along the bottom.
            rgba, outcome = np.stack([rgba, rgba]), np.stack([outcome, outcome])
            rows = canvas.y[0] + np.ptp(canvas.y) * STRIP * np.array([0.25, 0.75])
            corners = np.column_stack([corners, rows])
        _draw_outcomes(canvas, basins, rgba, outcome, corners)
        self.draw_boundary(canvas)

    def draw(self, canvas: Canvas) -> None:
        draw_runs(canvas, self)
        for index, basin in enumerate(self.basins.legend if self.basins else ()):
            if basin.point is not None:
                canvas.markers(self.place(basin.point), replace(styles(index, basin)[1], size=15))

    def side_width(self, metrics: QFontMetricsF, room: float) -> float:
        return min(KEY_WIDTH * metrics.height(), 0.32 * room)

    def draw_side(self, side: Canvas) -> None:
        """The key, with each outcome's share of the view."""
        legend = self.basins.legend if self.basins else ()
        with side.lettered() as canvas:
            line, (width, height) = canvas.line_height, canvas.size
            place = QRectF(10, 0, width - 10, line)
            canvas.text(place, "Where each start ends" if self.basins else "No map yet", LEFT)
            lines = int(np.clip((height / line - 1.4) / max(len(legend), 1) - 0.3, 1, 4))
            place.moveTop(1.4 * line)
            for index, basin in enumerate(legend):
                for style in styles(index, basin)[: 1 + (basin.kind != "optimum" or basin.point is not None)]:
                    draw_key(canvas, place, "", style)
                label = basin.label.replace(" -", " −").replace(" = ", "\xa0=\xa0")
                words = place.adjusted(30 * canvas.unit, 0, 0, (lines - 1) * line)
                place.translate(0, _paragraph(canvas, words, f"{_share(basin.share)} · {label}") + 0.3 * line)

    def describe(self, point: Array) -> str:
        return super().describe(point) + (f": {_fate(self.basins, point)}" if self.basins else "")


class EffortPlot(Plot):
    """Iterations against start. A band of full height never converges."""

    weights, grid, picking = (1, 2), True, True

    def __init__(self, x: Axis, basins: Basins | None) -> None:
        self.basins, most = basins, 0.0
        if basins is not None:
            most = float(np.quantile(basins.iterations[basins.arrived | ~basins.arrived.any()], 0.99))
        super().__init__(x, Axis("iterations", span=(0, 1.25 * most + 1), free=False))

    def draw_backdrop(self, canvas: Canvas) -> None:
        if (basins := self.basins) is None:
            return
        levels = np.linspace(*canvas.y, int(canvas.size[1]) + 2)[:, None]
        outcome = np.where(basins.arrived & (levels > basins.iterations), -1, basins.outcome)
        corners = np.column_stack([basins.window.corners, canvas.y])
        _draw_outcomes(canvas, basins, _palette(basins).take(outcome, axis=0), outcome, corners)

    def describe(self, point: Array) -> str:
        return _fate(self.basins, point) if self.basins else ""


def _palette(basins: Basins) -> Array:
    """Channels for each outcome; the last, for -1, is clear."""
    return np.array(
        [*(channels(styles(*entry)[0].colour) for entry in enumerate(basins.legend)), np.zeros(4)]
    )


def _draw_outcomes(canvas: Canvas, basins: Basins, rgba: Array, outcome: Index, corners: Array) -> None:
    canvas.image(rgba, corners, smooth=False)
    for index, basin in enumerate(basins.legend):
        if basin.kind != "optimum":
            canvas.region(outcome == index, corners, styles(index, basin)[1])


def _fate(basins: Basins, point: Array) -> str:
    cell = basins.window.cell(point[: basins.outcome.ndim], len(basins.outcome))
    if (index := int(basins.outcome[cell])) < 0:
        return "not an allowed start"
    return f"{basins.legend[index].label}; {basins.iterations[cell]:,} iterations"


def _share(share: float) -> str:
    return "<0.1%" if share < 0.001 else f"{share:.1%}" if share < 0.1 or 0.99 < share < 1 else f"{share:.0%}"


def _paragraph(canvas: Canvas, place: QRectF, text: str) -> float:
    """Wrapped, and cut short to fit. Returns its height."""
    flags, room = Qt.TextFlag.TextWordWrap, place.width() * round(place.height() / canvas.line_height)
    while text and canvas.metrics.boundingRect(place, flags, text).height() > place.height() + 2:
        text, room = canvas.metrics.elidedText(text, Qt.TextElideMode.ElideRight, room), 0.9 * room
    canvas.painter.setPen(canvas.colours.text)
    canvas.painter.drawText(place, flags, text)
    return canvas.metrics.boundingRect(place, flags, text).height()
