import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QImage

from gui.panels.views import landscapes
from gui.plots.drawing.canvas import Canvas
from gui.plots.drawing.figure import Figure


class Viewer:
    """Points at plots and reads them, as a user would."""

    def __init__(self, user, monkeypatch):
        self.user, self.monkeypatch = user, monkeypatch

    def place(self, plot, *point):
        [figure] = [each for each in self.user.window.findChildren(Figure) if plot in each.plots]
        figure.view.arrange()
        return figure.view.viewport(), plot.position(np.array(point))

    def click(self, plot, *point):
        viewport, place = self.place(plot, *point)
        self.user.qtbot.mouseClick(viewport, Qt.MouseButton.LeftButton, pos=place)
        self.user.wait()

    def pick(self, menu, text):
        menu.setCurrentIndex(menu.findText(text))
        assert menu.currentText() == text
        menu.activated.emit(menu.currentIndex())
        self.user.wait()

    def words(self, figure):
        """The labels and legend entries that are painted, once any playback is over."""
        if (playback := self.user.space.playback).playing:
            playback.skip_to_end()
            self.user.wait()
        written, write = [], Canvas.text
        with self.monkeypatch.context() as patch:
            patch.setattr(
                Canvas, "text", lambda *given, **named: written.append(given[2]) or write(*given, **named)
            )
            figure.image(1)
        return written

    @staticmethod
    def pixels(figure):
        image = figure.image(1).convertToFormat(QImage.Format.Format_RGBX8888)
        return np.array(image.constBits()).reshape(image.height(), image.width(), 4)[..., :3]


@pytest.fixture
def user(new_user, monkeypatch):
    monkeypatch.setitem(landscapes.SIZES, "basins", (64, 8))
    return new_user(plots=True)


@pytest.fixture
def viewer(user, monkeypatch):
    return Viewer(user, monkeypatch)
