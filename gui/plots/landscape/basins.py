"""Where a method ends from each start: a map, or for one parameter a strip and the iterations it took."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QFontMetricsF
from PySide6.QtWidgets import QApplication

from solvers.core.phrases import counted
from solvers.landscape import Basin, Basins, Plane, Window
from solvers.numerics.arrays import Array, Mask

from ...widgets.theme import Colours, Theme
from ..drawing.canvas import SHAPES, Canvas, Style
from ..drawing.figure import Figure
from ..drawing.legend import Key, draw_key, draw_legend
from ..drawing.plot import Plot, line_up
from ..drawing.scales import padded
from ..scene import Scene
from .paths import Paths
from .shading import Shading, channels, nearest_cell
from .surface import coordinates_text, curve_heights, draw_curve, draw_outline

Pattern = Qt.BrushStyle
# After Paul Tol's colour-blind-safe sets. Optima are plain, and each has a marker; failures have a texture.
OPTIMA = ("#77aadd", "#5fc4a5", "#a58fe0", "#bbcc44", "#ee9f78", "#e58fc0", "#66d9ee", "#a89a4a", "#b4bcc8")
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


def basin_style(index: int, basin: Basin) -> Style:
    if basin.kind == "optimum":
        return Style(OPTIMA[index % len(OPTIMA)], 0)
    return Style(FAILURES[basin.kind][0], 0)


def basin_mark(index: int, basin: Basin) -> Style:
    """What tells it apart without colour: an optimum's marker, or a failure's texture."""
    if basin.kind == "optimum":
        return Style("#1b1f27", 0, shape=("star", *SHAPES[1:], "+", "x")[index % 9], size=12, fill="#ffffff")
    return Style("#000000", 0, opacity=0.26, pattern=FAILURES[basin.kind][1])


def share_text(share: float) -> str:
    return "<0.1%" if share < 0.001 else f"{share:.1%}" if share < 0.1 or 0.99 < share < 1 else f"{share:.0%}"


def arrivals(basins: Basins) -> Mask:
    """The starts that reach an optimum, or a ridge of them."""
    return np.isin(
        basins.outcome, [index for index, basin in enumerate(basins.legend) if basin.kind == "optimum"]
    )


def tints(basins: Basins, colours: Colours) -> Array:
    """Channels for each start: its basin's colour, darker the longer the way to an optimum."""
    table = [channels(basin_style(*entry).colour) for entry in enumerate(basins.legend)]
    rgba: Array = np.array([*table, np.zeros(4)])[basins.outcome]
    if (arrived := arrivals(basins)).any():
        effort = np.log1p(basins.iterations[arrived])
        low, high = np.quantile(effort, [0.01, 0.99])
        depth = np.clip(0.5 + (effort - (low + high) / 2) / max(high - low, 0.7), 0, 1)[:, None]
        plain = rgba[arrived, :3]
        rgba[arrived, :3] = (plain + (1 - plain) * 0.6 * (1 - depth) ** 2) * (1 - 0.34 * depth**2)
    rgba[..., :3] *= 0.78 if colours.dark else 1.0
    return rgba


class BasinsFigure(Figure):
    def __init__(self, theme: Theme) -> None:
        super().__init__(theme)
        self.plot = Plot(theme, "Basins of attraction", picking=True)
        self.effort = Plot(theme, "Iterations against start", picking=True, grid=True)
        self.effort.set_navigable(True, False)
        self.body.addWidget(self.plot, 3)
        self.body.addWidget(self.effort, 2)
        line_up(self.plot, self.effort)
        self.paths: Paths | None = None
        self.scene: Scene | None = None
        self.basins: Basins | None = None
        self.line: Shading | None = None  # With one parameter, its curve stands over the strip.
        self.plot.backdrop.draw = self._draw_backdrop
        self.plot.marks.draw = self._draw_marks
        self.plot.side.draw = self._draw_key
        self.effort.backdrop.draw = self._draw_effort
        self.plot.describe = self.effort.describe = self._describe
        theme.changed.connect(self._arrange)

    def show_plane(self, plane: Plane, window: Window) -> None:
        if self.paths is None or self.paths.plane is not plane:
            self.paths, self.basins, self.line = Paths(plane), None, None
            on_line = window.y is None
            self.plot.set_axes("" if on_line else plane.titles[0], plane.titles[1], self.paths.scales)
            self.effort.set_axes(f"start for {plane.labels[0]}", "iterations", self.paths.scales)
            self.plot.set_navigable(True, not on_line)
            self.effort.setVisible(on_line)
            self._arrange()
        self.plot.show_spans(*window)
        self.effort.show_spans(window.x)

    def show_basins(self, basins: Basins | None, line: Shading | None = None) -> None:
        self.basins, self.line = basins, line
        if basins and line and self.paths and (curve := line.curve) is not None:
            low, high = padded(curve_heights(self.paths, curve, self.scene), 0.1)
            self.plot.show_spans(y=(low - (high - low) * STRIP, high))
            counts = basins.iterations[arrived] if (arrived := arrivals(basins)).any() else basins.iterations
            self.effort.show_spans(y=(0, 1.25 * float(np.quantile(counts, 0.99)) + 1))
        self._arrange()

    def show_scene(self, scene: Scene) -> None:
        self.scene = scene
        self.plot.marks.update()

    @property
    def effort_text(self) -> str:
        """What the shades of a basin mean."""
        if self.basins is None or not (counts := self.basins.iterations[arrivals(self.basins)]).size:
            return ""
        if np.ptp(counts) == 0:
            return f"Each that arrives takes {counted(counts[0], 'iteration')}."
        return f"Darker starts take more iterations, from {counts.min():,} to {counts.max():,}."

    def clear(self) -> None:
        self.paths = self.scene = self.basins = self.line = None

    def _arrange(self) -> None:
        line = QFontMetricsF(QApplication.font()).height()
        for plot in (self.plot, self.effort):
            plot.set_side_width(min(KEY_WIDTH * line, 0.32 * self.width()))
            plot.redraw()

    def resizeEvent(self, event: object) -> None:
        self._arrange()

    def _draw_backdrop(self, canvas: Canvas) -> None:
        if (basins := self.basins) is None or self.paths is None:
            return
        if self.line is not None:
            draw_curve(canvas, self.line)
        rgba, outcome, y = tints(basins, canvas.colours), basins.outcome, basins.y
        if y is None:  # A strip of two rows along the bottom.
            rgba, outcome = np.stack([rgba, rgba]), np.stack([outcome, outcome])
            y = canvas.y[0] + np.ptp(canvas.y) * STRIP * np.array([0.25, 0.75])
        canvas.image(rgba, basins.x, y, smooth=False)
        for index, basin in enumerate(basins.legend):
            if basin.kind != "optimum":
                canvas.texture(outcome == index, basins.x, y, basin_mark(index, basin))
        draw_outline(canvas, self.paths.plane)

    def _draw_effort(self, canvas: Canvas) -> None:
        if (basins := self.basins) is None or basins.y is not None:
            return
        half = (basins.x[1] - basins.x[0]) / 2
        heights = np.where(arrivals(basins), basins.iterations, canvas.y[1])
        cuts = np.flatnonzero(np.diff(basins.outcome, prepend=-2, append=-2))
        for first, last in pairwise(cuts):
            if (index := basins.outcome[first]) >= 0:
                basin, x = basins.legend[index], basins.x[first:last]
                top = np.column_stack(
                    [np.ravel([x - half, x + half], "F"), np.repeat(heights[first:last], 2)]
                )
                outline = [(x[0] - half, 0), *top, (x[-1] + half, 0)]
                canvas.polygon(outline, basin_style(index, basin))
                if basin.kind != "optimum":
                    canvas.polygon(outline, basin_mark(index, basin))

    def _draw_marks(self, canvas: Canvas) -> None:
        scene, paths = self.scene, self.paths
        if scene is None or paths is None:
            return
        keys = paths.draw(canvas, scene, self.line.curve if self.line else None, starred=False)
        for index, basin in enumerate(self.basins.legend if self.basins else ()):
            if basin.point is not None:
                place = (*paths.plane.project(basin.point[None])[0], basin.objective)[:2]
                canvas.markers(np.array(place, float), replace(basin_mark(index, basin), size=15))
        if scene.pins:
            draw_legend(canvas, keys)
        paths.annotate(canvas, self.plot.live)

    def _draw_key(self, canvas: Canvas) -> None:
        if self.basins is not None:
            with canvas.small_print():
                self._draw_shares(canvas, self.basins.legend)
        else:
            canvas.text(canvas.area, "No map yet", colour=canvas.colours.muted)

    def _draw_shares(self, canvas: Canvas, legend: tuple[Basin, ...]) -> None:
        line, width = canvas.metrics.height(), canvas.size[0] - 10
        canvas.text(QRectF(10, 0, width, line), "Where each start ends", Qt.AlignmentFlag.AlignLeft)
        lines = int(np.clip((canvas.size[1] / line - 1.4) / max(len(legend), 1) - 0.3, 1, 4))
        top = 1.4 * line
        for index, basin in enumerate(legend):
            place = QRectF(10, top, width, line)
            draw_key(canvas, Key("", basin_style(index, basin)), place)
            if basin.kind != "optimum" or basin.point is not None:
                draw_key(canvas, Key("", basin_mark(index, basin)), place)
            label = basin.label.replace(" -", " −").replace(" = ", "\N{NO-BREAK SPACE}=\N{NO-BREAK SPACE}")
            words = place.adjusted(30 * canvas.unit, 0, 0, (lines - 1) * line)
            top += canvas.paragraph(words, f"{share_text(basin.share)} · {label}") + 0.3 * line

    def _describe(self, point: Array) -> str:
        if self.paths is None:
            return ""
        text = coordinates_text(self.plot, self.paths.plane, point)
        if (basins := self.basins) is None:
            return text
        cell = nearest_cell(basins.x, basins.y, point)
        if basins.outcome[cell] < 0:
            return f"{text}: not an allowed start"
        return f"{text}: {basins.legend[basins.outcome[cell]].label}; {basins.iterations[cell]:,} iterations"
