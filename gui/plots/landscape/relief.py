"""The surface in three dimensions. Importing this loads OpenGL."""

import numpy as np
import pyqtgraph.opengl as gl
from numpy.typing import ArrayLike
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPainter, QResizeEvent, QVector3D
from scipy.ndimage import distance_transform_edt, map_coordinates

from solvers.landscape import Surface
from solvers.numerics.arrays import Array

from ...widgets.theme import Theme
from ..drawing.canvas import Canvas, Style
from ..drawing.clipping import Segments, clip, drawn_in, spread
from ..drawing.legend import draw_legend
from ..drawing.scales import LARGEST, apart
from ..scene import Scene
from .paths import Paths
from .shading import Shading, channels, level_names, tinted
from .turntable import FINEST, Turntable

HEIGHT = 1.1  # The floor is 2 by 2.
LIGHT = np.array([-0.35, -0.45, 0.82])
DISTANCE = 8.0
AZIMUTHS = [
    angle for angle in range(-170, 180, 10) if 10 < angle % 90 < 80
]  # From these, both axes can be read.
INTO_VALLEY, AT_HILL = 40, 17  # Degrees above the horizon. From higher, a far slope would seem the top.
SIGHT_LINE = 0.05  # Its half-width.
RADIUS = 1.48  # Of what must fit in the height of the view.
NEARER = 0.8  # The camera's distance from a hill, whose floor takes less room.
MOST_STEPS = 400
DRAPE = 24  # Points along each step, so that it follows the ground.


def heights_of(shading: Shading, values: Array) -> Array:
    """From 0 to `HEIGHT`. Values far from the best are compressed, or one steep corner would flatten all."""
    sign = shading.plane.problem.objective.sign
    levels = sign * shading.levels
    knee, top = levels[max(len(levels) // 4, 1)] - levels[0], levels[max(len(levels) - 2, 1)] - levels[0]
    with np.errstate(all="ignore"):
        heights, ground = (
            np.arcsinh(np.minimum(np.clip(sign * each, -LARGEST, LARGEST) - levels[0], 8 * top) / knee)
            for each in (values, shading.surface.values)
        )
    heights /= max(np.nanmax(ground, initial=0.0), 1e-300)
    result: Array = HEIGHT * (heights if sign > 0 else 1 - heights)
    return result


class Relief(Turntable):
    """OpenGL draws the ground. The paths and words go over it, so that no hill hides them."""

    def __init__(self, theme: Theme) -> None:
        super().__init__()
        self.theme = theme
        self.setAccessibleName("The surface in three dimensions")
        self._ground = gl.GLMeshItem(computeNormals=False, glOptions="opaque")
        self._contours, self._floor = (
            gl.GLLinePlotItem(mode="lines", width=FINEST, antialias=True, glOptions="translucent")
            for _ in range(2)
        )
        for item in (self._ground, self._contours, self._floor):
            self.view.addItem(item)
            item.hide()
        self.shading: Shading | None = None
        self._scene: Scene | None = None
        self._heights = np.zeros((2, 2))
        self.reset_camera()
        theme.changed.connect(self._build)

    def reset_camera(self) -> None:
        """From where the floor of a valley is least hidden, or nothing seems higher than a hill's top."""
        heights = self._heights
        x, y = np.meshgrid(*[np.linspace(-1, 1, len(heights))] * 2)
        valley = self.shading is None or self.shading.plane.problem.objective.sign > 0
        elevation, best = (INTO_VALLEY, heights.argmin()) if valley else (AT_HILL, heights.argmax())
        x, y = x - x.flat[best], y - y.flat[best]

        def flaw(azimuth: int) -> float:
            """How far the ground rises above the best point on the screen: in a valley, in front of it."""
            way = np.array([np.cos(np.radians(azimuth)), np.sin(np.radians(azimuth))])
            nearness, aside = x * way[0] + y * way[1], np.abs(x * way[1] - y * way[0])
            seen = heights - heights.flat[best] - nearness * np.tan(np.radians(elevation))
            counts = (nearness >= 0) & (aside < SIGHT_LINE) if valley else True
            foreground = heights.mean(where=nearness > nearness.mean())  # Else the most open, from a corner.
            return float(seen.max(where=counts, initial=0) + 0.1 * foreground + 0.01 * np.abs(way).max())

        middle, azimuth = QVector3D(0, 0, 0.36 * HEIGHT), min(AZIMUTHS, key=flaw)
        self.steered = False
        distance = DISTANCE * (1 if valley else NEARER)
        self.view.setCameraPosition(pos=middle, distance=distance, elevation=elevation, azimuth=azimuth)

    def resizeEvent(self, event: QResizeEvent) -> None:
        """pyqtgraph's field of view is the horizontal one."""
        super().resizeEvent(event)
        reach = RADIUS * max(self.width() / max(self.height(), 1), 1.7)
        self.view.opts["fov"] = 2 * np.degrees(np.arctan(reach / DISTANCE))

    def show_shading(self, shading: Shading | None) -> None:
        """The camera follows the frame, which moves with the verdict, until the user takes it over."""
        before, self.shading = self.shading, shading
        self._build()
        if not (
            before and shading and (self.steered or (_ends(before.surface) == _ends(shading.surface)).all())
        ):
            self.reset_camera()

    def show_scene(self, scene: Scene | None) -> None:
        self._scene = scene
        self.update()

    def _build(self) -> None:
        colours, shading = self.theme.colours, self.shading
        self.view.setBackgroundColor(colours.base)
        for item in (self._ground, self._contours, self._floor):
            item.setVisible(shading is not None)
        if shading is None:
            return
        heights = heights_of(shading, shading.surface.values)
        # A hole takes the height of its edge, so that a mark on a boundary has somewhere to stand.
        nearest = distance_transform_edt(np.isnan(heights), return_distances=False, return_indices=True)
        self._heights = np.nan_to_num(heights[tuple(nearest)])
        size = len(heights)
        flat = np.nan_to_num(heights)
        x, y = np.meshgrid(*[np.linspace(-1, 1, size)] * 2)
        slope_y, slope_x = np.nan_to_num(np.gradient(heights, 2 / size))
        normals = np.stack([-slope_x, -slope_y, np.ones_like(x)], axis=-1)
        rgba = tinted(shading.tones, colours)
        lit = np.clip(normals @ LIGHT / np.linalg.norm(normals, axis=-1), 0, 1)
        rgba[..., :3] *= (0.78 + 0.25 * lit[..., None]) * (1.3 if colours.dark else 1)
        rgba[~shading.allowed] = (rgba[~shading.allowed] + channels(colours.base)) / 2
        corner = np.arange(size * size).reshape(size, size)[:-1, :-1].reshape(-1, 1)
        faces = np.concatenate([corner + np.array(shape) for shape in ((0, 1, size), (1, size + 1, size))])
        faces = faces[np.isfinite(heights.ravel()[faces]).all(axis=1)]
        self._ground.setVisible(len(faces) > 0)
        vertices = np.stack([x, y, flat], axis=-1).reshape(-1, 3)
        self._ground.setMeshData(vertexes=vertices, faces=faces, vertexColors=rgba.reshape(-1, 4).clip(0, 1))
        rings = self.on_ground(_unit(shading.surface, shading.lines)) + np.array([0, 0, 0.004])
        pairs = np.stack([rings[:-1], rings[1:]], axis=1)
        pairs = pairs[np.isfinite(pairs).all(axis=(1, 2))].reshape(-1, 3)
        self._contours.setVisible(len(pairs) > 0)
        self._contours.setData(pos=pairs, color=tuple(channels(colours.text) * (1, 1, 1, 0.3)))
        rules = [[(at, -1, 0), (at, 1, 0), (-1, at, 0), (1, at, 0)] for at in np.linspace(-1, 1, 5)]
        rules += [[(x[i, j], y[i, j], z) for j in (0, -1) for z in (0, flat[i, j])] for i in (0, -1)]
        self._floor.setData(
            pos=np.reshape(rules, (-1, 3)) - (0, 0, 0.01), color=tuple(channels(colours.line))
        )

    def on_ground(self, places: Array) -> Array:
        """Adds the height to places on the floor; NaN for those off it."""
        cells = (np.nan_to_num(places[:, ::-1], nan=-9).clip(-9, 9) + 1) / 2 * (len(self._heights) - 1)
        heights = map_coordinates(self._heights, cells.T, order=1, cval=np.nan)
        return np.column_stack([places, heights])

    def draw_over(self, painter: QPainter) -> None:
        if self.shading is None or self._scene is None:
            return
        canvas, paths = Terrain(painter, self, self.shading.surface), Paths(self.shading.plane)
        self._draw_axes(canvas.in_pixels(), self.shading)
        self._draw_height_axis(canvas.in_pixels(), self.shading)
        keys = paths.draw(canvas, self._scene)
        draw_legend(canvas, keys if self._scene.pins else keys[1:])
        paths.annotate(canvas, live=False)

    def _draw_axes(self, canvas: Canvas, shading: Shading) -> None:
        """Along the two edges of the floor that face the viewer."""
        camera, line = self.view.cameraPosition(), canvas.metrics.height()
        near = np.sign([camera.y() or 1, camera.x() or 1])
        for axis, span in enumerate(_ends(shading.surface).T.tolist()):
            ticks = Paths(shading.plane).scales[axis].ticks(span, 5)
            places = [(np.interp(at, span, (-1, 1)), 1.1 * near[axis]) for at, _ in ticks] + [
                (0, 1.3 * near[axis])
            ]
            *spots, (x, y) = self.on_screen(np.insert(np.array(places)[:, :: 1 - 2 * axis], 2, 0, axis=1))
            for spot, (_, text) in zip(spots, ticks, strict=True):
                place = QRectF(spot[0] - 3 * line, spot[1] - 0.3 * line, 6 * line, line)
                canvas.text(place, text, colour=canvas.colours.muted)
            name = shading.plane.labels[axis]  # It runs outwards, clear of the numbers.
            width, y = canvas.metrics.horizontalAdvance(name), min(y, self.height() - line)
            canvas.text(QRectF(x + line if x > self.width() / 2 else x - line - width, y, width, line), name)

    def _draw_height_axis(self, canvas: Canvas, shading: Shading) -> None:
        """Upright on the corner of the floor that is furthest left, with the values of the contours."""
        corners = np.array([(x, y, 0.0) for x in (-1, 1) for y in (-1, 1)])
        foot, line = corners[np.nan_to_num(self.on_screen(corners)[:, 0]).argmin()], canvas.metrics.height()
        heights = np.append([0, HEIGHT], heights_of(shading, shading.levels[1:-1]))
        low, high, *ticks = self.on_screen(foot + np.outer(heights, (0, 0, 1)))
        style, right = Style(canvas.colours.muted, 1), Qt.AlignmentFlag.AlignRight
        canvas.line([low, high], style)
        canvas.label(high - (0, line), shading.plane.problem.objective.name, gap=0)
        for y, name in apart(
            list(zip([y for _, y in ticks], level_names(shading.levels), strict=True)), line
        ):
            x = float(np.interp(y, (high[1], low[1]), (high[0], low[0])))
            canvas.line([(x - 4, y), (x, y)], style)
            canvas.text(QRectF(x - 7 * line - 6, y - line / 2, 7 * line, line), name, right, style.colour)


class Terrain(Canvas):
    """Lays whatever is drawn in the plane's coordinates on the ground of a relief."""

    def __init__(self, painter: QPainter, relief: Relief, surface: Surface) -> None:
        x, y = _ends(surface).T.tolist()
        super().__init__(painter, QRectF(relief.rect()), x, y, relief.theme)
        self._relief, self._surface = relief, surface

    def pixels(self, points: ArrayLike) -> Array:
        return self._seen(_unit(self._surface, np.reshape(points, (-1, 2))))

    def segments(self, points: ArrayLike) -> Segments:
        """The first steps of a long run, and a sample of the rest."""
        places = drawn_in(_unit(self._surface, np.reshape(points, (-1, 2))))
        places = np.concatenate([places[:MOST_STEPS], places[MOST_STEPS:][spread(len(places), MOST_STEPS)]])
        tails, heads, _ = clip(places[:-1], places[1:], -np.ones(2), np.ones(2))
        draped = np.linspace(tails, heads, DRAPE, axis=1).clip(-1, 1)
        draped = np.concatenate([draped, draped[:, :1] * np.nan], axis=1).reshape(-1, 2)
        return self.in_pixels().segments(self._seen(draped))

    def _seen(self, places: Array) -> Array:
        return self._relief.on_screen(self._relief.on_ground(places))


def _ends(surface: Surface) -> Array:
    """The low corner, and the high one."""
    assert surface.y is not None
    return np.column_stack([surface.x, surface.y])[[0, -1]]


def _unit(surface: Surface, coordinates: Array) -> Array:
    """On the floor, which runs from -1 to 1 each way."""
    low, high = _ends(surface)
    places: Array = 2 * (coordinates - low) / (high - low) - 1
    return places
