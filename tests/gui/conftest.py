import gc

import pytest
from PySide6.QtCore import QEvent, Qt
from PySide6.QtWidgets import QApplication, QFileDialog, QMessageBox, QPushButton

from gui.app.session import wait_until_idle
from gui.app.window import MainWindow

DOSES = "dose,response,batch\n1,2.1,a\n2,3.9,b\n3,6.2,a\n4,7.8,b\n5,10.1,a\n6,30,b\n7,,a\n"


class User:
    """Works the window through its widgets, and waits for what follows."""

    def __init__(self, window, qtbot, monkeypatch):
        self.window, self.qtbot, self.monkeypatch = window, qtbot, monkeypatch
        self.space = window.workspace

    def wait(self):
        wait_until_idle(self.window)

    def example(self, name):
        self.window.files.open_example(name)
        self.wait()

    def open(self, path):
        self.monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: (str(path), ""))
        self.command("Open…")

    def will_save_to(self, path):
        self.monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(path), ""))

    def command(self, title):
        menus = [action.menu() for action in self.window.menuBar().actions()]
        for menu in menus:
            menus += [action.menu() for action in menu.actions() if action.menu()]
        [action] = [a for menu in menus for a in menu.actions() if a.text().replace("&", "") == title]
        assert action.isEnabled()
        action.trigger()
        self.wait()

    def type(self, field, text, enter=True):
        field.setFocus()
        field.selectAll()
        self.qtbot.keyClick(field, Qt.Key.Key_Delete)
        self.qtbot.keyClicks(field, text)
        if enter:
            self.qtbot.keyClick(field, Qt.Key.Key_Return)
            self.wait()

    def choose(self, choice, value):
        choice.display(value)
        assert choice.currentIndex() >= 0
        choice.activated.emit(choice.currentIndex())
        self.wait()

    def click(self, title, within=None):
        buttons = (within or self.window).findChildren(QPushButton)
        button = next(each for each in buttons if each.text() == title and each.isVisible())
        self.qtbot.mouseClick(button, Qt.MouseButton.LeftButton)
        self.wait()

    def answer(self, reply):
        [box] = [box for box in self.window.findChildren(QMessageBox) if box.isVisible()]
        box.button(QMessageBox.StandardButton[reply]).click()
        self.wait()

    def tab(self, title):
        for tabs in (self.window.views, self.window.tables):
            for index in range(tabs.count()):
                if tabs.tabText(index) == title:
                    tabs.setCurrentIndex(index)
                    self.wait()
                    return tabs.page()
        raise KeyError(title)

    @staticmethod
    def read(grid):
        cells = grid.cells
        return [
            {header: cells.index(row, place).data() for place, header in enumerate(cells.headers)}
            for row in range(cells.rowCount())
        ]

    @property
    def verdict(self):
        return self.window.verdict.title.text()[2:]


@pytest.fixture
def new_user(qtbot, tmp_path, monkeypatch):
    """Opens windows that share one settings folder. As in the program, only the GUI thread collects."""
    windows = []

    def make(plots=False):
        windows.append(window := MainWindow(tmp_path / "settings"))
        window.resize(1366, 768)
        window.reset_layout()
        if not plots:
            window.show_view("data")
        with qtbot.waitActive(window):
            window.show()
            window.activateWindow()
        if plots:
            window.wake()
            wait_until_idle(window)
        else:
            window.views.wake()
            window.tables.wake()
        return User(window, qtbot, monkeypatch)

    gc.disable()
    yield make
    for window in windows:
        window.workspace.theme.set_text_scale(1.0)
        window.leave()
        window.deleteLater()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    gc.collect(0)
    gc.enable()


@pytest.fixture
def user(new_user):
    return new_user()


@pytest.fixture
def doses(tmp_path):
    path = tmp_path / "doses.csv"
    path.write_text(DOSES)
    return path


@pytest.fixture
def fitted(user, doses):
    user.open(doses)
    user.choose(user.window.model.picker, "linear")
    user.type(user.window.model.formula, "response ~ dose - 1")
    return user
