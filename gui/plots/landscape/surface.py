"""The objective as a map or a curve, with runs drawn on it."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QFontMetricsF

from solvers.landscape.anatomy import Anatomy
from solvers.landscape.framing import widened
from solvers.landscape.plane import Plane, Window
from solvers.landscape.profiles import Interval
from solvers.numerics.arrays import Array, Mask

from ...widgets.theme import LIGHT
from ..drawing.canvas import DASHED, DOTTED, LEFT, SOLID, Canvas, Style
from ..drawing.clipping import spread
from ..drawing.plot import Plot
from ..drawing.scales import padded, typeset
from ..drawing.sheet import Sheet
from ..scene import Scene
from .paths import draw_optimum, draw_runs, start_style
from .plot import Landscape
from .shading import Shading, contour_lines
from .step import draw_parabola, draw_quadratic, draw_simplex, draw_step, draw_tangents, equation_style

EXACT_READOUT = 20_000  # Rows. With more, the read-out comes from the picture and not from the data.
MOST_CORNERS = 12  # Of a simplex.


class SurfacePlot(Landscape):
    # What the user has asked to see besides the surface.
    dissected = False  # The anatomy of the step that leaves the cursor.
    curvature: Mask | None = None  # Where it has the wrong sign.
    confidence: dict[float, float] | None = None
    interval: Interval | None = None
    search: Array | None = None
    maps: Sequence[SmallMap] = ()

    def follow(self, plane: Plane, window: Window, scene: Scene) -> None:
        super().follow(plane, window, scene)
        self.grid, self.step = self.on_line, Anatomy(scene.run, scene.cursor, plane)

    @cached_property
    def pictured(self) -> bool:
        """Whether the model has a chart of its own."""
        run = self.scene.run
        return run.problem.rows is not None or bool(run.problem.report.charts(run.start))

    def receive(self) -> None:
        if self.curve is not None:
            cutoff = self.interval.cutoff if self.interval else np.nan
            self.y.span = padded(np.append(self.heights(self.curve, math.isnan(cutoff)), cutoff), 0.15)

    def window_on(self, part: str) -> Window | None:
        if part == "interval" and self.interval is not None:
            places = self.x.scale.place(self.interval.x)
            return Window.around(places[np.isfinite(places), None])
        found = self.search if part == "search" else None
        return None if found is None else widened(self.plane, self.window, found[:, 0])

    def sheet(self) -> Sheet:
        """From three runs on, each gets a small map, since on one they would hide each other."""
        count = len(self.tracks) if len(self.tracks) > 2 else 0
        columns = round(count**0.5)
        places = range(count and columns * math.ceil(count / columns))
        names = [text.partition(": ")[0] for text, _ in self.scene.keys(LIGHT)][:count]
        if names != [small.title for small in self.maps if small.title]:
            self.maps = [SmallMap(self.x, self.y) for _ in places]
        for place, (small, name) in enumerate(zip(self.maps, names, strict=False)):
            small.title, small.run = name, (self.scene, place, self.tracks[place], self.shading)
        self.weights = (1.1 * max(columns, 1), 1)
        return [[self], *(self.maps[column::columns] for column in range(columns))]

    def side_width(self, metrics: QFontMetricsF, room: float) -> float:
        shading = self.shading
        coloured = shading is not None and not self.on_line and np.isfinite(shading.tones).any()
        return shading.bar_width(metrics) if shading and coloured else 0

    def draw_side(self, canvas: Canvas) -> None:
        if self.shading is not None:
            self.shading.draw_bar(canvas)

    def draw_backdrop(self, canvas: Canvas) -> None:
        if (shading := self.shading) is None:
            return
        shading.draw(canvas)
        self.draw_boundary(canvas)
        if self.plane.equations and not self.on_line:  # The roots are where their curves cross.
            for index, residuals in enumerate(shading.residuals):
                style = canvas.key(self.plane.equations.labels[index], equation_style(canvas, index))
                canvas.line(contour_lines(shading.window, residuals, [0.0]), style)
        if self.curvature is not None:
            style = Style(canvas.colours.bad, 0, opacity=0.55, pattern=Qt.BrushStyle.Dense7Pattern)
            shading.fill(canvas, self.curvature, style, "curvature of the wrong sign")
        if self.interval is not None:
            self._draw_interval(canvas, self.interval)
        elif self.confidence and not self.on_line:
            whole = self.plane.profiled or np.count_nonzero(~self.plane.problem.geometry.held) <= 2
            for (level, value), dash in zip(self.confidence.items(), (DOTTED, SOLID, DASHED), strict=True):
                name = f"{level:.0%} region" + ("" if whole else " (a slice)")
                style = canvas.key(name, Style(canvas.colours.text, 1.4, dash))
                canvas.line(contour_lines(shading.window, shading.values, [value]), style)

    def draw(self, canvas: Canvas) -> None:
        step, curve = self.step, self.curve
        under_way = self.dissected or self.scene.verdict != "converged"
        if under_way and curve is not None:
            if canvas.x[0] <= step.here[0] <= canvas.x[1] and not (self.interval or self.plane.profiled):
                draw_parabola(canvas, step, curve)
        elif under_way and step.tangents and not self.on_line:
            draw_tangents(canvas, self, step)
        elif self.dissected and step.model and not self.on_line:
            draw_quadratic(canvas, self, step.model)
        if self.search is not None:
            self._draw_search(canvas, self.search)
        pointed = (place for place, small in enumerate(self.maps) if small.pointer is not None)
        draw_runs(canvas, self, next(pointed, 0) if self.maps else None)
        draw_optimum(canvas, self)
        if step.simplex is not None and not self.on_line:
            draw_simplex(canvas, step.simplex[:MOST_CORNERS])
        if self.dissected and (curve is not None or not self.on_line):
            draw_step(canvas, step, curve)

    def describe(self, point: Array) -> str:
        plane, shading, name = self.plane, self.shading, self.plane.problem.objective.name
        text, point = super().describe(point), point[: len(plane.labels)]
        if plane.equations and self.on_line:
            residual = plane.equations.tangents(plane.lift(point[None]))[0].item()
            return f"{text},  {self.y.label} = {typeset(residual, 6)}"
        if plane.work <= EXACT_READOUT and not plane.profiled:
            return f"{text},  {name} = {typeset(plane.objective(point[None])[0], 6)}"
        if shading is None:
            return text
        value = shading.values[shading.window.cell(point, len(shading.values))]
        return f"{text},  {name} ≈ {typeset(float(value), 5)}"

    def _draw_search(self, canvas: Canvas, runs: Array) -> None:
        colours, origins, ends = canvas.colours, self.place(runs[:, 0]), self.place(runs[:, 1])
        begun = canvas.key("other starts", Style(colours.text, 1.2, shape="o", fill=""))
        ended = canvas.key("where they led", Style(colours.of_series(8), 0, shape="d", size=8, halo=True))
        canvas.line(np.stack([origins, ends, ends * np.nan], axis=1), replace(begun, opacity=0.35))
        canvas.markers(origins, begun)
        canvas.markers(ends, ended)
        canvas.protect(np.vstack([origins, ends]))

    def _draw_interval(self, canvas: Canvas, interval: Interval) -> None:
        colours, cutoff, ends = canvas.colours, interval.cutoff, self.x.scale.place(interval.ends)
        canvas.key("profile", Style(colours.accent, 2.4))
        if np.isfinite(interval.wald).any():
            style = canvas.key("what the standard error assumes", Style(colours.muted, 1.4, DASHED))
            canvas.line(np.column_stack([self.x.scale.place(interval.x), interval.wald]), style)
        if math.isfinite(cutoff):
            band = canvas.key("95% likelihood interval", Style(colours.good, 0, opacity=0.13))
            canvas.box(tuple(np.where(np.isfinite(ends), ends, canvas.x)), canvas.y, band)
            canvas.line([(x, cutoff) for x in canvas.x], Style(colours.good, 1.4, DOTTED))
            for place, end in zip(ends, interval.ends, strict=True):
                canvas.markers((place, cutoff), Style(colours.good, shape="d", size=10))
                canvas.note((place, cutoff), typeset(end))


class SmallMap(Plot):
    """One run on its own, in the view of the large map. One with no run fills a gap in their grid."""

    ruled, legend, lettering = False, False, 0.85
    run: tuple[Scene, int, Array, Shading | None] | None = None  # With its place in the scene, and its track.

    def draw_backdrop(self, canvas: Canvas) -> None:
        if self.run and (shading := self.run[3]):
            shading.draw(canvas)
            canvas.box(canvas.x, canvas.y, Style(canvas.colours.base, opacity=0.45))

    def draw(self, canvas: Canvas) -> None:
        if self.run:
            scene, place, track, _ = self.run
            (text, style), track = scene.keys(canvas.colours)[place], scene.so_far(track)
            style = replace(style, dash=SOLID, width=1.4, size=4, halo=False)
            canvas.line(track, style)
            canvas.markers(track[spread(len(track), 40)], style)
            canvas.markers(track[0], start_style(canvas, 7))
            canvas.text(QRectF(3, 1, canvas.size[0], canvas.line_height), text.partition(": ")[2], LEFT)
