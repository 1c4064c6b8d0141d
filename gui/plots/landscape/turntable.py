"""OpenGL items that can be turned by hand, shown as a picture. Importing this loads OpenGL."""

import numpy as np
import pyqtgraph.opengl as gl
from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QImage, QKeyEvent, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QApplication, QWidget

from solvers.numerics.arrays import Array

from ..drawing.canvas import guarded
from ..drawing.plot import PAN_KEYS, ZOOM_KEYS

FINEST = 1.5  # Pixels drawn to a point, at least. Multisampling would take 60 ms to start in software.
TURN = 6  # Degrees for each press of a key.
STEERING = (QEvent.Type.MouseButtonPress, QEvent.Type.MouseMove, QEvent.Type.Wheel)


class Turntable(QWidget):
    """The view itself stays off the screen.

    Inside a window, it would make Qt close and reopen that window, and paint all of it through OpenGL.
    """

    def __init__(self) -> None:
        super().__init__()
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.steered = False  # The user has moved the camera.
        self._picture: QImage | None = None
        self.view = gl.GLViewWidget()
        self.view.update = self._outdate  # pyqtgraph calls it whenever the camera or an item changes.
        self.destroyed.connect(self.view.deleteLater)

    def on_screen(self, points: Array) -> Array:
        box = (0, 0, self.width(), self.height())
        matrix = self.view.projectionMatrix(box, box) * self.view.viewMatrix()
        seen = np.column_stack([points, np.ones(len(points))]) @ np.reshape(matrix.data(), (4, 4))
        pixels: Array = (
            (seen[:, :2] / np.where(seen[:, 3:] > 0, seen[:, 3:], np.nan) * (1, -1) + 1) / 2 * box[2:]
        )
        return pixels

    def draw_over(self, painter: QPainter) -> None:
        """Whatever no item should hide."""

    def event(self, event: QEvent) -> bool:
        if event.type() not in STEERING:
            return super().event(event)
        self.steered = True
        return bool(self.view.event(event))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """The keys of the flat plots, since the arrows step through the iterates."""
        self.steered |= event.key() in PAN_KEYS | ZOOM_KEYS
        if event.key() in PAN_KEYS:
            right, up = PAN_KEYS[event.key()]
            self.view.orbit(TURN * right, TURN * up)
        elif event.key() in ZOOM_KEYS:
            self.view.setCameraPosition(distance=self.view.opts["distance"] * ZOOM_KEYS[event.key()] ** 0.5)
        else:
            super().keyPressEvent(event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._picture = None

    def paintEvent(self, event: QPaintEvent) -> None:
        if self._picture is None:
            ratio, before = self.devicePixelRatio(), self.view.size()
            size = self.size() * (max(ratio, FINEST) / self.view.devicePixelRatio())
            if size != before:  # A hidden widget is not told.
                self.view.resize(size)
                QApplication.sendEvent(self.view, QResizeEvent(size, before))
            self._picture = self.view.grabFramebuffer().scaled(
                self.size() * ratio, mode=Qt.TransformationMode.SmoothTransformation
            )
        with QPainter(self) as painter, guarded():
            painter.drawImage(self.rect(), self._picture)
            self.draw_over(painter)

    def _outdate(self) -> None:
        self._picture = None
        self.update()
