"""Labels, cards and questions. `kind` and `tone` are styled in `style.py`."""

import re
from html import escape

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QAction, QPainter, QPaintEvent
from PySide6.QtWidgets import QFrame, QLabel, QLayout, QMessageBox, QSizePolicy, QWidget

from ..tasks import Declined, emitted

LONG_WORD = re.compile(r"\S{15,}")
JOINT = re.compile(r".{4,14}(?:[-_:.,|](?=\D)|(?=[\[(]))|.{14}(?=.{4})")  # Where a long name may break.


class Label(QLabel):
    """Plain text. Each subclass has its way to fit a long one."""

    def __init__(self, text: str = "", kind: str = "", tone: str = "") -> None:
        super().__init__(textFormat=Qt.TextFormat.PlainText)
        self.setProperty("kind", kind)
        self.setProperty("tone", tone)
        self._said = text
        self._lay_out(text)

    def say(self, text: str, tone: str | None = None) -> None:
        if tone is not None:
            set_tone(self, tone)
        if text != self.text():
            self._said = text
            self._lay_out(text)

    def _lay_out(self, text: str) -> None:
        raise NotImplementedError


class Text(Label):
    """It wraps, and takes no room when empty."""

    def _lay_out(self, text: str) -> None:
        self.setWordWrap(True)
        self.setMinimumWidth(1)
        # A label breaks lines only between words, so very long names get invisible breaks.
        self.setText(LONG_WORD.sub(lambda word: JOINT.sub("\\g<0>\u200b", word[0]), text))
        if self.parent() or not text:  # Without a parent, showing it would open a window.
            self.setVisible(bool(text))

    def text(self) -> str:
        return self._said


class Elided(Label):
    """One line, shortened in the middle to fit."""

    def _lay_out(self, text: str) -> None:
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        self.setText(" ".join(text.splitlines()))
        explain(self, text)

    def sizeHint(self) -> QSize:
        return QSize(min(super().sizeHint().width(), 120), super().sizeHint().height())

    def minimumSizeHint(self) -> QSize:
        return QSize(20, self.fontMetrics().height())

    def paintEvent(self, event: QPaintEvent) -> None:
        shown = self.fontMetrics().elidedText(self.text(), Qt.TextElideMode.ElideMiddle, self.width())
        with QPainter(self) as painter:
            painter.drawText(self.rect(), self.alignment(), shown)


class Card(QFrame):
    def __init__(self, layout: QLayout, tone: str = "") -> None:
        super().__init__()
        self.setLayout(layout)
        self.setProperty("tone", tone)


def heading(text: str) -> Text:
    return Text(text.upper(), "heading")


async def ask(parent: QWidget, question: str, detail: str, **titles: str) -> str:
    """The keywords name Qt's standard buttons, of which the first is the default. One of them is returned."""
    box, buttons = QMessageBox(parent), QMessageBox.StandardButton
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    box.setWindowTitle("Newtonscope")
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setText(question)
    box.setInformativeText(detail)
    for name, title in titles.items():
        box.addButton(buttons[name]).setText(title)
    box.addButton(buttons.Cancel)
    box.setDefaultButton(buttons[next(iter(titles))])
    box.open()
    if (pressed := str(buttons(await emitted(box.finished)).name)) not in titles:
        raise Declined
    return pressed


def set_tone(widget: QWidget, tone: str) -> None:
    if (widget.property("tone") or "") != tone:
        widget.setProperty("tone", tone)
        widget.style().unpolish(widget)
        widget.style().polish(widget)
        widget.update()


def explain(target: QWidget | QAction, tip: str) -> None:
    """Set a tooltip that wraps, and in which `dose <LOD` is not taken for markup."""
    target.setToolTip(f"<p>{escape(tip)}</p>" if tip else "")
