"""A small map for each of several runs, which on one map would hide each other."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace

import numpy as np
from PySide6.QtCore import QRectF, Qt, Signal

from solvers.numerics.arrays import Array

from ...widgets.theme import Theme
from ..drawing.canvas import Canvas, Style
from ..drawing.clipping import spread
from ..drawing.plot import Plot
from ..scene import Scene

GAP = 5  # Pixels.


class Multiples(Plot):
    chosen = Signal(object)  # The place in the scene of the run under the pointer, or None.

    def __init__(self, theme: Theme, leader: Plot, draw_ground: Callable[[Canvas], None]) -> None:
        """Each shows what the `leader` has in view."""
        super().__init__(theme, "Each run on its own")
        self._leader, self._draw_ground = leader, draw_ground
        self._scene: Scene | None = None
        self._tracks: list[Array] = []
        self.show_axes(False)
        self.set_navigable(False, False)
        self.show_spans((0, 1), (0, 1))
        self.marks.draw = self._draw
        self.hovered.connect(self._hover)

    def show_tracks(self, scene: Scene | None, tracks: list[Array]) -> None:
        self._scene, self._tracks = scene, tracks
        self.marks.update()

    @property
    def _shape(self) -> tuple[int, int]:
        """Columns and rows, for cells that are about square."""
        columns = max(round((len(self._tracks) * self.width() / max(self.height(), 1)) ** 0.5), 1)
        return columns, max(-(-len(self._tracks) // columns), 1)

    def _hover(self, point: Array | None) -> None:
        place, (columns, rows) = len(self._tracks), self._shape
        if point is not None:
            place = int((1 - point[1]) * rows) * columns + min(int(point[0] * columns), columns - 1)
        self.chosen.emit(place if place < len(self._tracks) else None)

    def _draw(self, canvas: Canvas) -> None:
        if self._scene is None:
            return
        painter, size = canvas.painter, canvas.size / self._shape
        with canvas.small_print(0.9):
            line = canvas.metrics.height()
            for place, (track, key) in enumerate(
                zip(self._tracks, self._scene.keys(canvas.colours), strict=True)
            ):
                left, top = size * divmod(place, self._shape[0])[::-1]
                for below, words in enumerate(key.text.rsplit(": ", 1)):
                    room = QRectF(left, top + below * line, size[0] - GAP, line)
                    long = canvas.metrics.horizontalAdvance(words) > room.width()
                    with canvas.small_print() if long else nullcontext():
                        canvas.text(room, words, Qt.AlignmentFlag.AlignLeft, canvas.colours.muted * below)
                area = QRectF(0, 0, size[0] - GAP, max(size[1] - 2 * line - GAP, 1))
                painter.save()
                painter.translate(left, top + 2 * line)
                painter.setClipRect(area, Qt.ClipOperation.IntersectClip)
                cell = Canvas(painter, area, *self._leader.spans, self.theme)
                self._draw_ground(cell)
                cell.box(cell.x, cell.y, Style(canvas.colours.base, opacity=0.45))
                cell.line(track, replace(key.style, dash=Qt.PenStyle.SolidLine, width=1.4, halo=False))
                cell.markers(track[spread(len(track), 40)], replace(key.style, size=4, halo=False))
                cell.markers(np.array(track[0]), Style(cell.colours.text, shape="s", fill=cell.colours.base))
                painter.restore()
