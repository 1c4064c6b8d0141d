"""What the surface, the basins and the relief have in common: a plane, and the runs that cross it."""

import numpy as np

from solvers.core.trace import Trace
from solvers.landscape.plane import Plane, Window
from solvers.numerics.arrays import Array

from ..drawing.canvas import Canvas, Style
from ..drawing.plot import Axis, Plot
from ..drawing.scales import LARGEST, Logarithmic, Scale, padded, typeset_within
from ..drawing.sheet import Sheet
from ..scene import Scene
from .shading import Shading


class Landscape(Plot):
    """On a plane, a point is drawn at its coordinates. On a line, its height is that of the curve."""

    picking = True
    shading: Shading | None = None
    outline: tuple[Array, ...] = ()  # The edge of what the bounds and constraints allow.

    def __init__(self, plane: Plane, window: Window, scene: Scene) -> None:
        self.on_line = window.y is None
        height = "left side − right side" if plane.equations else plane.problem.objective.name
        scales = (Logarithmic() if log else Scale() for log in plane.logarithmic)
        across, up, *_ = *map(Axis, plane.labels, scales, strict=True), Axis(height, free=False)
        super().__init__(across, up)
        self.follow(plane, window, scene)

    def suits(self, plane: Plane) -> bool:
        """Whether it has that plane's axes, so that its picture can stay until a new one comes."""
        own = self.plane
        alike = own.problem is plane.problem and (own.axes, own.logs) == (plane.axes, plane.logs)
        return own is plane or (alike and plane.axes is not None)

    @np.errstate(all="ignore")
    def follow(self, plane: Plane, window: Window, scene: Scene) -> None:
        self.plane, self.window, self.scene = plane, window, scene
        self.x.span, self.y.span = window.x, window.y or self.y.span
        self.tracks = [self._track(trace) for trace in scene.traces]

    def _track(self, trace: Trace) -> Array:
        points, equations = trace.points, self.plane.equations
        if not self.on_line:
            return self.plane.project(points)
        heights = equations.tangents(points)[0] if equations else trace.objective[: len(points)]
        return np.column_stack([self.plane.project(points), heights])

    def receive(self) -> None:
        """Take in what a job has just delivered, such as a new `shading`."""

    def window_on(self, part: str) -> Window | None:
        """If the view should move to show that attribute."""
        return None

    def sheet(self) -> Sheet:
        """This plot, and any that go with it."""
        return [[self]]

    @property
    def curve(self) -> Array | None:
        return self.shading.curve if self.shading else None

    def place(self, points: Array) -> Array:
        coordinates = self.plane.project(np.atleast_2d(points))
        if not self.on_line:
            return coordinates
        x = coordinates[:, 0]
        return np.column_stack([x, x * np.nan if self.curve is None else np.interp(x, *self.curve.T)])

    def heights(self, curve: Array, iterates: bool = True) -> Array:
        """What a view of a curve should hold: its middle, some of its ends, no pole, and the iterates."""
        middle, heights = _tamed(curve[len(curve) // 5 : -len(curve) // 5, 1]), _tamed(curve[:, 1])
        heights = np.clip(heights, *padded(middle, 0.5)) if middle.size and np.ptp(middle) else heights
        if iterates and heights.size and not self.plane.profiled:
            x, y = self.tracks[0].T
            near = y[(x >= curve[0, 0]) & (x <= curve[-1, 0])]
            heights = np.append(heights, np.clip(near, np.nanmin(curve[:, 1]), np.nanmax(curve[:, 1])))
        return np.append(heights, [0.0] if self.plane.equations else [])

    def draw_boundary(self, canvas: Canvas) -> None:
        style = Style(canvas.colours.text, 1.6, halo=True)
        edges = ([(edge.flat[0], y) for y in canvas.y] if self.on_line else edge for edge in self.outline)
        if sum(len(canvas.line(edge, style).tails) for edge in edges):
            canvas.key("boundary", style)

    def describe(self, point: Array) -> str:
        plane, count = self.plane, len(self.plane.labels)
        values, pixel = plane.natural(point[:count]), self.pixel[:count]
        steps = np.where(plane.logarithmic, values * (10**pixel - 1), pixel)
        parts = zip(plane.labels, values, np.maximum(steps, 1e-300), strict=True)
        return ",  ".join(f"{name} = {typeset_within(value, step)}" for name, value, step in parts)


def _tamed(values: Array) -> Array:
    """The finite values, with poles and overflows pulled in to within the spread of the rest."""
    values = np.clip(values[np.isfinite(values)], -LARGEST, LARGEST)
    low, high = np.quantile(values, [0.1, 0.75]) if values.size else (0, 0)
    return np.clip(values, 2 * low - high, 2 * high - low) if high > low else values
