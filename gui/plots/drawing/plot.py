"""A pair of axes, and what is drawn between them. It is no widget, so a worker may draw one."""

from dataclasses import dataclass, field

import numpy as np
from PySide6.QtCore import QPoint, QRectF
from PySide6.QtGui import QFontMetricsF

from solvers.numerics.arrays import Array

from .canvas import Canvas, Clutter
from .scales import Scale, Span, Ticks


@dataclass(eq=False)
class Axis:
    """Plots that share one pan and zoom together."""

    label: str = ""
    scale: Scale = field(default_factory=Scale)
    span: Span = (0.0, 1.0)
    free: bool = True  # The user may pan and zoom it.


class Plot:
    """What changes often goes in `draw`, over a `draw_backdrop` that a figure keeps as pixels."""

    weights = (1.0, 1.0)  # Its shares of the sheet's width and of its column's height.
    lettering = 1.0  # The size of its text.
    ruled = True  # It has its axes drawn,
    grid = False  # and a level line at each tick.
    square = False
    legend = True
    title = ""
    picking = False  # The left button gives points of it, instead of panning.

    # Where the sheet has put it.
    box = QRectF(-1, -1, 1, 1)
    edge = side = 0.0  # The left of its margin, and the room to its right.
    ticks: tuple[Ticks, Ticks] = ([], [])
    numbered = False  # Along the bottom.
    clutter = Clutter([], [], [], [])  # That of its backdrop.

    pointer: Array | None = None  # The point under the mouse,
    grip: Array | None = None  # and where a drag to there began.
    panning = False

    def __init__(self, x: Axis | None = None, y: Axis | None = None) -> None:
        self.x, self.y = x or Axis(free=False), y or Axis(free=False)

    def draw_backdrop(self, canvas: Canvas) -> None: ...

    def draw(self, canvas: Canvas) -> None: ...

    def side_width(self, metrics: QFontMetricsF, room: float) -> float:
        """The room that `draw_side` needs, to the right of the plot."""
        return 0.0

    def draw_side(self, canvas: Canvas) -> None: ...

    def describe(self, point: Array) -> str:
        """The read-out under the pointer."""
        return ""

    def steer(self, x: Span, y: Span) -> None:
        """The user has panned or zoomed to these spans."""
        for axis, span in ((self.x, x), (self.y, y)):
            if axis.free:
                axis.span = span

    @property
    def spans(self) -> tuple[Span, Span]:
        return self.x.span, self.y.span

    @property
    def pixel(self) -> Array:
        """The size of one, along each axis."""
        size: Array = np.ptp(self.spans, axis=1) / (self.box.width(), self.box.height())
        return size

    def position(self, point: Array) -> QPoint:
        """On the sheet."""
        right, up = (point - np.transpose(self.spans)[0]) / self.pixel
        return QPoint(round(self.box.left() + right), round(self.box.bottom() - up))

    def rounded(self, point: Array) -> Array:
        """Without the digits that are finer than a pixel."""
        places = -np.floor(np.log10(self.pixel)).astype(int)
        return np.array([round(*pair) for pair in zip(point.tolist(), places.tolist(), strict=True)])
