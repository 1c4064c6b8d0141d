"""The objective as a map or a curve, with runs drawn on it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel, QSizePolicy

from solvers import landscape
from solvers.landscape import Anatomy, Plane, ProfileCurve, Window
from solvers.numerics.arrays import Array, Mask

from ...widgets import row
from ...widgets.theme import Colours, Theme
from ..drawing.canvas import DASHED, DOTTED, SOLID, Canvas, Style
from ..drawing.figure import Figure
from ..drawing.legend import Key, draw_legend
from ..drawing.plot import Plot
from ..drawing.scales import Scale, padded, tamed, typeset, typeset_within
from ..scene import Scene
from .multiples import Multiples
from .paths import Paths
from .shading import (
    Shading,
    channels,
    colour_bar_width,
    contour_lines,
    draw_colour_bar,
    draw_mask,
    nearest_cell,
    tinted,
)
from .step import (
    draw_model,
    draw_parabola,
    draw_simplex,
    draw_step,
    draw_tangents,
    equation_style,
    update_markup,
)

EXACT_READOUT = 20_000  # Rows. With more, the read-out comes from the picture and not from the data.


@dataclass(frozen=True)
class Extras:
    """What the user has asked to see besides the surface."""

    curvature: Mask | None = None  # Where it has the wrong sign.
    confidence: dict[float, float] | None = None
    profile: ProfileCurve | None = None
    search: Array | None = None  # As `landscape.search` gives it.


def undefined_style(colours: Colours) -> Style:
    return Style(colours.muted, 0, opacity=0.5, pattern=Qt.BrushStyle.BDiagPattern)


def draw_outline(canvas: Canvas, plane: Plane) -> list[Key]:
    """The edge of what the bounds and constraints allow."""
    on_line = len(plane.labels) == 1
    style, seen = Style(canvas.colours.text, 1.6, halo=True), False
    for edge in plane.outline(Window(canvas.x, None if on_line else canvas.y)):
        segments = canvas.segments([(edge.flat[0], y) for y in canvas.y] if on_line else edge)
        canvas.stroke(segments, style)
        seen |= len(segments.tails) > 0
    return [Key("boundary", style)] if seen else []


def draw_curve(canvas: Canvas, shading: Shading) -> None:
    """Along a line. An equation holds where its curve meets the rule at zero."""
    if shading.plane.equations:
        canvas.line([(x, 0) for x in canvas.x], Style(canvas.colours.text, 1.0))
    if (curve := shading.curve) is not None:
        canvas.line(curve, Style(canvas.colours.accent, 2.4))


def curve_heights(paths: Paths, curve: Array, scene: Scene | None) -> Array:
    """What a view of a curve should hold: its middle, some of its ends, no pole, and the iterates on it."""
    middle = tamed(curve[len(curve) // 5 : -len(curve) // 5, 1], reach=1.0)
    heights = tamed(curve[:, 1], reach=1.0)
    heights = np.clip(heights, *padded(middle, 0.5)) if middle.size and np.ptp(middle) else heights
    if scene and heights.size and not paths.plane.profiled:
        x, y = paths.track(scene.run.trace).T
        near = y[(x >= curve[0, 0]) & (x <= curve[-1, 0])]
        heights = np.append(heights, np.clip(near, np.nanmin(curve[:, 1]), np.nanmax(curve[:, 1])))
    return np.append(heights, [0.0] if paths.plane.equations else [])


def same_axes(one: Plane, other: Plane) -> bool:
    alike = one.problem is other.problem and (one.axes, one.logs) == (other.axes, other.logs)
    return one is other or (alike and one.axes is not None)


def coordinates_text(plot: Plot, plane: Plane, point: Array) -> str:
    point, pixel = point[: len(plane.labels)], plot.pixel[: len(plane.labels)]
    steps = np.where(plane.logarithmic, plane.natural(point + pixel) - plane.natural(point), pixel)
    parts = zip(plane.labels, plane.natural(point), np.maximum(steps, 1e-300), strict=True)
    return ",  ".join(f"{name} = {typeset_within(value, step)}" for name, value, step in parts)


class SurfaceFigure(Figure):
    def __init__(self, theme: Theme) -> None:
        super().__init__(theme)
        self.plot = Plot(theme, "Objective surface", picking=True)
        self.multiples = Multiples(theme, self.plot, self._draw_ground)
        self.formula = QLabel(textFormat=Qt.TextFormat.RichText)
        self.formula.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        maps = row(self.plot, self.multiples, spacing=0)
        maps.setStretch(0, 11)
        maps.setStretch(1, 10)
        self.body.addLayout(maps, 1)
        self.body.addWidget(self.formula)
        self.multiples.chosen.connect(self._light)
        self._lit: int | None = None
        self.paths: Paths | None = None
        self.scene: Scene | None = None
        self.shading: Shading | None = None
        self.extras = Extras()
        self.step: Anatomy | None = None
        self._dissected = False
        self._backdrop_keys: list[Key] = []
        self._backdrop_ink: list[Array] = []  # Its bold lines, which the legend and labels avoid.
        self.plot.backdrop.draw = self._draw_backdrop
        self.plot.marks.draw = self._draw_marks
        self.plot.side.draw = self._draw_side
        self.plot.describe = self._describe
        theme.changed.connect(self._fit_side)

    def show_plane(self, plane: Plane, window: Window) -> bool:
        """Says whether it cleared the picture. That of the same axes stays until a new one comes."""
        cleared = self.paths is not None and not same_axes(self.paths.plane, plane)
        if cleared:
            self.shading, self.extras = None, Extras()
        if self.paths is None or self.paths.plane is not plane:
            self.paths = Paths(plane)
            self.plot.set_axes(*plane.titles, self.paths.scales)
            self.plot.set_navigable(True, window.y is not None)
            self.plot.grid = window.y is None
            self.plot.redraw()
        self.plot.show_spans(*window)
        return cleared

    def show_shading(self, shading: Shading) -> None:
        self.shading = shading
        self._fit_side()
        self._fit_height()
        self.plot.redraw()
        self.multiples.redraw()

    def show_extra(self, name: str, extra: Any) -> None:
        """Set one field of `extras`; None takes it away."""
        if extra is not getattr(self.extras, name):
            self.extras = replace(self.extras, **{name: extra})
            self._fit_height()
            self.plot.redraw()

    def show_scene(self, scene: Scene, dissected: bool = False) -> None:
        """`dissected` adds the anatomy of the step that leaves the cursor."""
        assert self.paths is not None
        self.scene, self._dissected = scene, dissected
        modelled = (self.paths.on_line or self.paths.plane.equations) and not scene.arrived
        wanted = dissected or modelled or scene.run.method.name == "nelder-mead"
        self.step = landscape.anatomy(scene.run, scene.cursor, self.paths.plane) if wanted else None
        self.plot.marks.update()
        self.formula.setText(
            update_markup(self.step, self.theme.colours.muted) if self.step and dissected else ""
        )
        self.formula.setVisible(dissected)
        self.formula.setFixedHeight(self.fontMetrics().height() * (3 if self.paths.on_line else 5))
        tracks = [track if scene.at_end else track[: scene.cursor + 1] for track in self.paths.tracks(scene)]
        self.multiples.show_tracks(scene, tracks)
        self.multiples.setVisible(len(scene.pins) > 1)

    def _light(self, place: int | None) -> None:
        if place != self._lit:
            self._lit = place
            self.plot.marks.update()

    def clear(self) -> None:
        self.multiples.show_tracks(None, [])
        self.paths = self.scene = self.shading = self.step = None
        self.extras = Extras()

    @property
    def _curve(self) -> Array | None:
        return self.shading.curve if self.shading else None

    def _fit_side(self) -> None:
        shading = self.shading
        coloured = shading is not None and self._curve is None and not shading.undefined.all()
        self.plot.set_side_width(colour_bar_width(shading) if shading and coloured else 0)

    def _fit_height(self) -> None:
        if (curve := self._curve) is not None and self.paths is not None:
            cutoff = self.extras.profile.cutoff if self.extras.profile else None
            heights = curve_heights(self.paths, curve, self.scene if cutoff is None else None)
            self.plot.show_spans(y=padded(np.append(heights, np.nan if cutoff is None else cutoff), 0.15))

    def _draw_side(self, canvas: Canvas) -> None:
        if self.shading is not None:
            draw_colour_bar(canvas, self.shading)

    def _draw_ground(self, canvas: Canvas) -> None:
        if (shading := self.shading) is None:
            return
        if shading.surface.y is None:
            draw_curve(canvas, shading)
        else:
            rgba = tinted(shading.tones, canvas.colours)
            rgba[~shading.undefined & np.isnan(shading.tones)] = channels(canvas.colours.line)
            canvas.image(rgba, shading.surface.x, shading.surface.y)

    def _draw_backdrop(self, canvas: Canvas) -> None:
        shading, colours = self.shading, canvas.colours
        keys = self._backdrop_keys = []
        if shading is None or self.paths is None:
            return
        surface, hatching = shading.surface, undefined_style(colours)
        if shading.undefined.any():
            keys.append(Key("undefined", hatching))
            if surface.y is None:
                draw_mask(canvas, shading.undefined, surface, hatching)
            else:
                canvas.box((surface.x[0], surface.x[-1]), (surface.y[0], surface.y[-1]), hatching)
        self._draw_ground(canvas)
        canvas.line(shading.lines, Style(colours.text, 1.0, opacity=0.22))
        veil = Style(colours.muted, opacity=0.15) if surface.y is None else Style(colours.base, opacity=0.62)
        draw_mask(canvas, ~shading.allowed, surface, veil)
        keys += draw_outline(canvas, self.paths.plane) + _draw_zero_curves(canvas, shading)
        if (wrong := self.extras.curvature) is not None and wrong.any():
            keys.append(self._draw_wrong_curvature(canvas, shading, wrong))
        if self.extras.profile is not None:
            keys += _draw_profile(canvas, self.extras.profile, self.plot.scales[0])
        elif surface.y is not None:
            keys += self._draw_confidence(canvas, shading)
        self._backdrop_ink = canvas.inked

    def _draw_wrong_curvature(self, canvas: Canvas, shading: Shading, wrong: Mask) -> Key:
        style = Style(canvas.colours.bad, 0, opacity=0.55, pattern=Qt.BrushStyle.Dense7Pattern)
        draw_mask(canvas, wrong, shading.surface, style)
        return Key("curvature of the wrong sign", style)

    def _draw_confidence(self, canvas: Canvas, shading: Shading) -> list[Key]:
        keys, plane = [], shading.plane
        whole = plane.profiled or np.count_nonzero(~plane.problem.geometry.held) <= 2
        levels = self.extras.confidence or {}
        for (level, value), dash in zip(levels.items(), (DOTTED, SOLID, DASHED), strict=False):
            style = Style(canvas.colours.text, 1.4, dash)
            canvas.line(contour_lines(shading.surface, shading.surface.values, np.array([value])), style)
            keys.append(Key(f"{level:.0%} region" + ("" if whole else " (a slice)"), style))
        return keys

    def _draw_marks(self, canvas: Canvas) -> None:
        scene, paths, step, curve = self.scene, self.paths, self.step, self._curve
        if scene is None or paths is None:
            return
        canvas.inked += self._backdrop_ink
        step_keys = self._draw_model(canvas, paths, step) if step else []
        if self.extras.search is not None:
            step_keys += _draw_search(canvas, paths, self.extras.search)
        several = len(scene.pins) > 1  # Then the small maps name the runs.
        keys = paths.draw(canvas, scene, curve, lit=(self._lit or 0) if several else None)
        if several or (self.plot.live and not scene.pins):  # The card says how a lone run ended.
            keys = keys[1 + len(scene.pins) :]
        if step is not None:
            step_keys += draw_simplex(canvas, step)
            if self._dissected and (curve is not None or not paths.on_line):
                step_keys += draw_step(canvas, step, curve)
        draw_legend(canvas, keys + self._backdrop_keys + step_keys)
        paths.annotate(canvas, self.plot.live)

    def _draw_model(self, canvas: Canvas, paths: Paths, step: Anatomy) -> list[Key]:
        """What the method takes the landscape to be, as seen from the cursor's iterate."""
        if paths.on_line:
            true = canvas.x[0] <= step.here[0] <= canvas.x[1] and not (
                self.extras.profile or paths.plane.profiled
            )
            return draw_parabola(canvas, step, curve) if true and (curve := self._curve) is not None else []
        if step.tangents:
            return draw_tangents(canvas, step)
        return [draw_model(canvas, paths.plane, step.model)] if self._dissected and step.model else []

    def _describe(self, point: Array) -> str:
        if self.paths is None:
            return ""
        plane, shading = self.paths.plane, self.shading
        text, point = coordinates_text(self.plot, plane, point), point[: len(plane.labels)]
        if plane.equations and self.paths.on_line:
            with np.errstate(all="ignore"):
                residual = plane.equations.tangents(plane.lift(point[None]))[0].item()
            return f"{text},  {plane.titles[1]} = {typeset(residual, 6)}"
        name = plane.problem.objective.name
        if plane.work <= EXACT_READOUT and not plane.profiled:
            return f"{text},  {name} = {typeset(plane.objective(point[None])[0], 6)}"
        if shading is None:
            return text
        cell = nearest_cell(shading.surface.x, shading.surface.y, point)
        return f"{text},  {name} ≈ {typeset(shading.surface.values[cell], 5)}"


def _draw_zero_curves(canvas: Canvas, shading: Shading) -> list[Key]:
    """Where each of two equations holds. The roots are where the curves cross."""
    equations, surface, keys = shading.plane.equations, shading.surface, []
    if equations and shading.residuals is not None and surface.y is not None:
        for index, residuals in enumerate(shading.residuals):
            keys.append(Key(equations.labels[index], equation_style(canvas, index)))
            canvas.line(contour_lines(surface, residuals, np.zeros(1)), keys[-1].style)
    return keys


def _draw_search(canvas: Canvas, paths: Paths, runs: Array) -> list[Key]:
    origins, ends = paths.place(runs[:, 0]), paths.place(runs[:, 1])
    begun = Style(canvas.colours.text, 1.2, shape="o", size=7, fill="")
    ended = Style(canvas.colours.of_series(8), 0, shape="d", size=8, halo=True)
    canvas.line(np.stack([origins, ends, ends * np.nan], axis=1), replace(begun, opacity=0.35))
    canvas.markers(origins, begun)
    canvas.markers(ends, ended)
    canvas.inked.append(canvas.pixels(np.vstack([origins, ends])))
    return [Key("other starts", begun), Key("where they led", ended)]


def _draw_profile(canvas: Canvas, profile: ProfileCurve, scale: Scale) -> list[Key]:
    colours = canvas.colours
    keys = [Key("profile", Style(colours.accent, 2.4))]
    if profile.wald is not None:
        style = Style(colours.muted, 1.4, DASHED)
        canvas.line(np.column_stack([scale.place(profile.x), profile.wald]), style)
        keys.append(Key("what the standard error assumes", style))
    if profile.cutoff is not None:
        style = Style(colours.good, 1.4, DOTTED)
        ends = scale.place(np.array(profile.interval, float))
        low, high = np.where(np.isfinite(ends), ends, canvas.x)
        band = replace(style, width=0, opacity=0.13)
        canvas.box((low, high), canvas.y, band)
        canvas.line([(x, profile.cutoff) for x in canvas.x], style)
        for place, end in zip(ends, profile.interval, strict=True):
            if end is not None:
                canvas.markers((place, profile.cutoff), Style(colours.good, shape="d", size=10))
                canvas.label((place, profile.cutoff), typeset(end))
        keys.append(Key("95% likelihood interval", band))
    return keys
