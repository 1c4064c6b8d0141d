"""The surface as a solid model, seen from afar. Its floor runs from -1 to 1 each way."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike
from PySide6.QtCore import QRectF
from PySide6.QtGui import QColor, QImage, QPainter

from solvers.numerics.arrays import Array

from ...widgets.theme import Colours
from ..drawing.canvas import RIGHT, Canvas, Medium, blank
from ..drawing.clipping import Segments, clip, drawn_in, spread
from ..drawing.scales import Span, apart
from .paths import draw_optimum, draw_runs
from .plot import Landscape
from .shading import Shading, level_names

HEIGHT = 1.1
LIGHT = np.array([-0.35, -0.45, 0.82])
AZIMUTHS = [angle for angle in range(-170, 180, 10) if 10 < angle % 90 < 80]  # From these, both axes show.
INTO_VALLEY, AT_HILL = 40, 20  # Degrees above the horizon. From higher, a far slope would seem the top.
TURN = (140, 70)  # Degrees, for a drag across the whole view and up it.
SIGHT_LINE = 0.05  # Its half-width.
SKIN = 640  # Pixels to a side of the map that is laid over the ground.
FINEST = 1.5  # Pixels drawn to a point, at least, so that edges are smooth. While it turns, one will do.
MOST_STEPS = 400
DRAPE = 24  # Points along each step, so that it follows the ground.


@np.errstate(all="ignore")
def heights_of(shading: Shading, values: Array) -> Array:
    """From 0 to `HEIGHT`. Values far from the best are compressed, or one steep corner would flatten all."""
    sign = shading.plane.problem.objective.sign
    rises = sign * (shading.levels - shading.levels[0])
    knee, top = rises[max(len(rises) // 4, 1)], min(8 * rises[max(len(rises) - 2, 1)], rises[-1])
    heights = np.arcsinh(np.clip(sign * (values - shading.levels[0]), 0, top) / knee) / np.arcsinh(top / knee)
    return np.asarray(HEIGHT * (heights if sign > 0 else 1 - heights))


def _widened(heights: Array, cells: int) -> Array:
    """The greatest within that many cells of each."""
    around = sliding_window_view(np.pad(np.nan_to_num(heights), cells), (2 * cells + 1,) * 2)
    return np.asarray(around.max(axis=(2, 3)))


class Relief(Landscape):
    """The paths and words go over the ground, so that no hill hides them. A drag turns it."""

    ruled = picking = False
    azimuth, elevation, magnification = 0.0, 0.0, 1.0
    steered = False  # The user has turned it. Until then, each new picture is seen from its own best side.
    ground = np.zeros((2, 2))
    _skin: tuple[Colours, QImage] | None = None

    def receive(self) -> None:
        if self.shading is not None:
            # A hole's edge is raised to its neighbours, so that a mark on a boundary has somewhere to stand.
            heights = heights_of(self.shading, self.shading.values)
            self.ground, self._skin = np.where(np.isnan(heights), _widened(heights, 2), heights), None
            if not self.steered:
                self._face(heights)

    def _face(self, heights: Array) -> None:
        """From where the floor of a valley is least hidden, or nothing seems higher than a hill's top."""
        valley, ground = self.plane.problem.objective.sign > 0, self.ground
        best = np.nan_to_num(heights if valley else -heights, nan=np.inf).argmin()
        x, y = (side - side.flat[best] for side in np.meshgrid(*[np.linspace(-1, 1, len(ground))] * 2))

        def flaw(azimuth: int) -> float:
            """How far the ground rises above the best point on the screen: in a valley, in front of it."""
            way = np.array([np.cos(np.radians(azimuth)), np.sin(np.radians(azimuth))])
            nearness, aside = x * way[0] + y * way[1], np.abs(x * way[1] - y * way[0])
            seen = ground - ground.flat[best] - nearness * np.tan(np.radians(self.elevation))
            counts = (nearness >= 0) & (aside < SIGHT_LINE) if valley else True
            foreground = ground.mean(where=nearness > nearness.mean())  # Else the most open, from a corner.
            return float(seen.max(where=counts, initial=0) + 0.1 * foreground + 0.01 * np.abs(way).max())

        self.elevation, self.magnification = INTO_VALLEY if valley else AT_HILL, 1.0
        self.azimuth = min(AZIMUTHS, key=flaw)

    def steer(self, x: Span, y: Span) -> None:
        """A pan turns it."""
        zoom, middles = np.ptp(x) / np.ptp(self.x.span), np.mean(np.subtract((x, y), self.spans), axis=1)
        right, up = TURN * middles / np.ptp(self.spans, axis=1) if np.isclose(zoom, 1) else (0, 0)
        self.azimuth, self.elevation = self.azimuth + right, float(np.clip(self.elevation + up, 5, 89))
        self.magnification, self.steered = float(np.clip(self.magnification / zoom**0.5, 0.3, 5)), True

    def describe(self, point: Array) -> str:
        return ""

    def on_screen(self, points: Array) -> Array:
        """The pixels of points (x, y, height)."""
        turn, tilt = np.radians([self.azimuth, self.elevation])
        right = (-np.sin(turn), np.cos(turn), 0)
        down = (np.cos(turn) * np.sin(tilt), np.sin(turn) * np.sin(tilt), -np.cos(tilt))
        size = np.array([self.box.width(), self.box.height()])
        extent = (4.2, 3 * np.sin(tilt) + HEIGHT * np.cos(tilt) + 0.3)  # With room for the axes' words.
        scale = self.magnification * (size / extent).min()
        return np.asarray(size / 2 + scale * (points - (0, 0, 0.45 * HEIGHT)) @ np.transpose([right, down]))

    def height_at(self, x: Array, y: Array) -> Array:
        """Interpolated between the four nearest points of the ground; NaN off the floor."""
        size, inside = len(self.ground), (np.abs(x) <= 1) & (np.abs(y) <= 1)
        cells = np.where(inside, np.array([x, y]) + 1, 0) * (size - 1.001) / 2
        (right, up), (column, row) = np.modf(cells)
        corner, ground = (row * size + column).astype(np.intp), self.ground.ravel()
        low, high = (ground[at] * (1 - right) + ground[at + 1] * right for at in (corner, corner + size))
        return np.where(inside, low + up * (high - low), np.nan)

    def draw_backdrop(self, canvas: Canvas) -> None:
        if (shading := self.shading) is not None:
            if self._skin is None or self._skin[0] != canvas.colours:
                self._skin = canvas.colours, self._lit_map(shading, canvas.colours)
            self._draw_ground(canvas, self._skin[1])
            self._draw_floor_axes(canvas, shading)
            self._draw_height_axis(canvas, shading)

    def draw(self, canvas: Canvas) -> None:
        if self.shading is not None:
            draw_runs(terrain := Terrain(canvas, self, self.shading), self)
            draw_optimum(terrain, self)

    def _lit_map(self, shading: Shading, colours: Colours) -> QImage:
        """The Surface tab's map, lighter where the ground faces the light."""
        heights = heights_of(shading, shading.values)
        slope_y, slope_x = np.nan_to_num(np.gradient(heights, 2 / len(heights)))
        normals = np.stack([-slope_x, -slope_y, np.ones_like(slope_x)], axis=-1)
        lit = np.clip(normals @ LIGHT / np.linalg.norm(normals, axis=-1), 0, 1)
        lit[np.isnan(shading.values) & (_widened(self.ground, 1) > 0)] = 0.4  # The cliff round a hole.
        glaze = np.full((*lit.shape, 4), float(colours.dark))  # White on a dark map, black on a light one.
        glaze[..., 3] = 0.2 * (lit if colours.dark else 1 - lit)
        with QPainter(skin := blank((SKIN, SKIN), 1)) as painter:
            x, y = shading.window.corners.T
            shading.draw(canvas := Canvas(painter, (SKIN, SKIN), Medium(colours, 1.5), (x, y)))
            canvas.image(glaze, shading.window.corners)
        return skin

    def _draw_ground(self, canvas: Canvas, skin: QImage) -> None:
        """Each column of pixels follows a line over the floor, and sees what rises above all before it."""
        fine = 1.0 if self.panning else max(canvas.painter.device().devicePixelRatioF(), FINEST)
        origin, *units = fine * self.on_screen(np.vstack([np.zeros(3), np.eye(3)]))
        (right, down), rise = (np.array(units[:2]) - origin).T, units[2][1] - origin[1]
        first, last = np.clip(origin[0] + np.abs(right).sum() * np.array([-1, 1]), 0, fine * canvas.size[0])
        middles = np.outer(np.arange(int(first) + 1, int(last)) - origin[0], right) / (right @ right)
        reach, floor = 2 * down / np.hypot(*down), np.ones(2)
        fars, nears, _ = clip(middles - reach, middles + reach, -floor, floor)
        x, y = np.linspace(fars, nears, len(self.ground), dtype=np.float32).clip(-1, 1).T
        rows = origin[1] + x * down[0] + y * down[1] + self.height_at(x, y) * rise
        horizons = np.minimum.accumulate(rows[:, ::-1], axis=1)[:, ::-1]
        texels, wall = np.frombuffer(skin.constBits(), np.uint32), QColor(canvas.colours.line).rgb()
        pixels = np.zeros((int(fine * canvas.size[1]), len(nears)), np.uint32)
        places = (SKIN - 1) / 2 * (1 + x + 1j * (1 - y))  # On the skin, as column and row in one number.
        ends = np.column_stack([horizons[:, [0, -1]], origin[1] + nears @ down]).clip(0, len(pixels))
        for column, horizon, line, stops in zip(pixels.T, horizons, places, ends, strict=True):
            top, edge, foot = map(int, stops)  # The ground is seen as far down as its edge, and then a wall.
            seen = np.interp(np.arange(top, edge), horizon, line).view(float).astype(np.intp)
            column[top:edge], column[edge:foot] = texels[seen[::2] + SKIN * seen[1::2]], wall
        image = QImage(pixels.data, len(nears), len(pixels), skin.format()).copy()
        canvas.painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        canvas.painter.drawImage(QRectF(first / fine, 0, len(nears) / fine, canvas.size[1]), image)

    def _draw_floor_axes(self, canvas: Canvas, shading: Shading) -> None:
        """Along the two edges that face the viewer."""
        turn, line = np.radians(self.azimuth), canvas.line_height
        near = np.where([np.sin(turn) < 0, np.cos(turn) < 0], -1, 1)
        for index, (axis, span) in enumerate(zip((self.x, self.y), shading.window.corners.T, strict=True)):
            ticks = axis.scale.ticks(span, 5)
            along = [np.interp(at, span, (-1, 1)) for at, _ in ticks]
            places = np.array([*((at, 1.12 * near[index]) for at in along), (0, 1.35 * near[index])])
            *spots, (x, y) = self.on_screen(np.insert(places[:, :: 1 - 2 * index], 2, 0, axis=1))
            for spot, (_, text) in zip(spots, ticks, strict=True):
                place = QRectF(spot[0] - 3 * line, spot[1] - 0.3 * line, 6 * line, line)
                canvas.text(place, text, colour=canvas.colours.muted)
            width = canvas.width_of(axis.label)
            left = x + line if x > canvas.size[0] / 2 else x - line - width  # Outwards, clear of the numbers.
            if not 0 <= left <= canvas.size[0] - width:  # With no room beside them, it goes below.
                left, y = max(0, min(left, canvas.size[0] - width)), y + 1.5 * line
            canvas.text(QRectF(left, min(y, canvas.size[1] - line), width, line), axis.label)

    def _draw_height_axis(self, canvas: Canvas, shading: Shading) -> None:
        """Upright on the corner of the floor that is furthest left, with the values of the contours."""
        corners, line = np.array([(x, y, 0.0) for x in (-1, 1) for y in (-1, 1)]), canvas.line_height
        foot, muted = corners[self.on_screen(corners)[:, 0].argmin()], canvas.colours.muted
        heights = np.append([0, HEIGHT], heights_of(shading, shading.levels[1:-1]))
        (x, bottom), (_, top), *ticks = self.on_screen(foot + np.outer(heights, (0, 0, 1)))
        canvas.rule(x, top, 0, bottom - top, muted)
        canvas.in_pixels().note((x, top - line), shading.plane.problem.objective.name, gap=0)
        levels = zip([y for _, y in ticks], level_names(shading.levels), strict=True)
        for y, name in apart(list(levels), line):
            canvas.rule(x, y, -4, 0, muted)
            canvas.text(QRectF(x - 7 * line - 6, y - line / 2, 7 * line, line), name, RIGHT, muted)
            canvas.in_pixels().protect([(x - 6 - canvas.width_of(name), y), (x, y)], joined=True)


class Terrain(Canvas):
    """Lays whatever is drawn in the plane's coordinates on the ground of a relief."""

    def __init__(self, canvas: Canvas, relief: Relief, shading: Shading) -> None:
        super().__init__(canvas.painter, canvas.size, canvas.medium, (canvas.x, canvas.y))
        self.clutter, self._relief, self._window = canvas.clutter, relief, shading.window

    def pixels(self, points: ArrayLike) -> Array:
        return self._seen(self._on_floor(points))

    def segments(self, points: ArrayLike) -> Segments:
        """The first steps of a long run, and a sample of the rest."""
        places = drawn_in(self._on_floor(points))
        places = np.concatenate([places[:MOST_STEPS], places[MOST_STEPS:][spread(len(places), MOST_STEPS)]])
        tails, heads, _ = clip(places[:-1], places[1:], -np.ones(2), np.ones(2))
        draped = np.linspace(tails, heads, DRAPE, axis=1).clip(-1, 1)
        draped = np.concatenate([draped, draped[:, :1] * np.nan], axis=1).reshape(-1, 2)
        return self.in_pixels().segments(self._seen(draped))

    def _on_floor(self, points: ArrayLike) -> Array:
        places: Array = np.reshape(points, (-1, 2)) - self._window.corners[0]
        return 2 * places / self._window.widths - 1

    def _seen(self, places: Array) -> Array:
        return self._relief.on_screen(np.column_stack([places, self._relief.height_at(*places.T)]))
