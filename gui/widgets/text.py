"""Labels and cards. `kind` and `tone` are styled in `style.py`."""

import re
from collections.abc import Callable
from html import escape

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QAction, QPainter, QPaintEvent
from PySide6.QtWidgets import QFrame, QLabel, QMessageBox, QSizePolicy, QWidget

LONG_WORD = re.compile(r"\S{15,}")
JOINT = re.compile(r".{4,14}(?:[-_:.,|](?=\D)|(?=[\[(]))|.{14}(?=.{4})")  # Where a long name may break.


class Text(QLabel):
    """Wrapped plain text that takes no room when empty."""

    def __init__(self, text: str = "", kind: str = "", tone: str = "") -> None:
        super().__init__(textFormat=Qt.TextFormat.PlainText, wordWrap=True)
        self.setProperty("kind", kind)
        self.setProperty("tone", tone)
        self.setMinimumWidth(1)
        self._said: str | None = None
        self.say(text)

    def say(self, text: str) -> None:
        if text == self._said:
            return
        self._said = text
        # A label breaks lines only between words, so very long names get invisible breaks.
        self.setText(LONG_WORD.sub(lambda word: JOINT.sub("\\g<0>\u200b", word[0]), text))
        if self.parent() or not text:  # Without a parent, showing it would open a window.
            self.setVisible(bool(text))

    def text(self) -> str:
        return self._said or ""


class Elided(QLabel):
    """One line of plain text, shortened in the middle to fit."""

    def __init__(self, text: str = "", kind: str = "", tone: str = "") -> None:
        super().__init__(textFormat=Qt.TextFormat.PlainText)
        self.setProperty("kind", kind)
        self.setProperty("tone", tone)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        self.say(text)

    def sizeHint(self) -> QSize:
        return QSize(min(super().sizeHint().width(), 120), super().sizeHint().height())

    def say(self, text: str) -> None:
        self.setText(" ".join(text.splitlines()))
        explain(self, text)

    def minimumSizeHint(self) -> QSize:
        return QSize(20, self.fontMetrics().height())

    def paintEvent(self, event: QPaintEvent) -> None:
        shown = self.fontMetrics().elidedText(self.text(), Qt.TextElideMode.ElideMiddle, self.width())
        with QPainter(self) as painter:
            painter.drawText(self.rect(), self.alignment(), shown)


class Card(QFrame):
    def __init__(self, tone: str = "") -> None:
        super().__init__()
        self.setProperty("tone", tone)


def heading(text: str) -> Text:
    return Text(text.upper(), "heading")


def message_box(parent: QWidget, text: str) -> QMessageBox:
    box = QMessageBox(parent)
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    box.setWindowTitle("Newtonscope")
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setText(text)
    return box


def ask(parent: QWidget, question: str, detail: str, *answers: tuple[str, str, Callable[[], object]]) -> None:
    """Each answer is the name of a standard button, its title and its effect. The first is the default."""
    box, buttons = message_box(parent, question), QMessageBox.StandardButton
    box.setInformativeText(detail)
    for name, title, _ in answers:
        box.addButton(buttons[name]).setText(title)
    box.addButton(buttons.Cancel)
    box.setDefaultButton(buttons[answers[0][0]])
    effects = {buttons[name].value: effect for name, _, effect in answers}
    box.finished.connect(lambda reply: effects.get(reply, lambda: None)())
    box.open()


def set_tone(widget: QWidget, tone: str) -> None:
    if widget.property("tone") != tone:
        widget.setProperty("tone", tone)
        widget.style().unpolish(widget)
        widget.style().polish(widget)
        widget.update()


def explain(target: QWidget | QAction, tip: str) -> None:
    """Set a tooltip that wraps, and in which `dose <LOD` is not taken for markup."""
    target.setToolTip(f"<p>{escape(tip)}</p>" if tip else "")
