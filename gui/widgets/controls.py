"""Inputs. Each has a name for screen readers, and speaks only when the user changes it."""

from collections.abc import Callable, Iterable
from typing import Any

from PySide6.QtCore import QEvent, Qt, Signal
from PySide6.QtGui import QKeyEvent, QKeySequence, QMouseEvent, QPaintEvent, QStandardItemModel, QWheelEvent
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QLineEdit,
    QPushButton,
    QSlider,
    QStyle,
    QStyleOptionComboBox,
    QStylePainter,
    QWidget,
)

from .layout import column
from .text import explain


def button(text: str, act: Callable[[], object], tip: str = "", kind: str = "") -> QPushButton:
    """A click leaves the focus where it was, so that the playback keys go on working."""
    made = QPushButton(text)
    made.setProperty("kind", kind)
    made.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    made.clicked.connect(lambda: act())
    explain(made, tip)
    if kind == "link":
        made.setCursor(Qt.CursorShape.PointingHandCursor)
    return made


def checkbox(text: str = "") -> QCheckBox:
    made = QCheckBox(text)
    made.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    return made


def yields_undo(event: QEvent) -> bool:
    """Whether this asks a text field if it wants the Undo or Redo key. An untouched field should decline."""
    keys = (QKeySequence.StandardKey.Undo, QKeySequence.StandardKey.Redo)
    asking = event.type() == QEvent.Type.ShortcutOverride
    return asking and isinstance(event, QKeyEvent) and any(event.matches(key) for key in keys)


class Field(QLineEdit):
    """Text rather than a spin box, which would turn a typed 1e-5 into 15."""

    entered = Signal(str)

    def __init__(self, name: str, placeholder: str = "") -> None:
        super().__init__(placeholderText=placeholder)
        self.setAccessibleName(name)
        self.setAcceptDrops(False)  # A dropped file is for the window.
        self.editingFinished.connect(self._finish)

    def display(self, text: str) -> None:
        """Show a value, unless the user is in the middle of typing another."""
        if text != self.text() and not (self.hasFocus() and self.isModified()):
            self.setText(text)
            self.setCursorPosition(0)

    def event(self, event: QEvent) -> bool:
        return False if yields_undo(event) and not self.isModified() else super().event(event)

    def _finish(self) -> None:
        if self.isModified():
            self.setModified(False)
            self.entered.emit(self.text().strip())


class Choice(QComboBox):
    chosen = Signal(object)

    def __init__(self, name: str, items: Iterable[tuple[str, Any]] = ()) -> None:
        super().__init__(maxVisibleItems=20, minimumContentsLength=6)
        self.setAccessibleName(name)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.offer(items)
        self.activated.connect(lambda index: self.chosen.emit(self.itemData(index)))

    def offer(self, items: Iterable[tuple[str, Any]]) -> None:
        self.clear()
        for label, value in items:
            self.addItem(label, value)

    def describe(self, index: int, label: str, summary: str, unsuitable: str | None = None) -> None:
        """An item that cannot be chosen stays in the list, with the reason."""
        items = self.model()
        assert isinstance(items, QStandardItemModel)
        item = items.item(index)
        item.setText(f"{label}: {unsuitable}" if unsuitable else label)
        item.setToolTip(summary)
        item.setEnabled(not unsuitable)

    def display(self, value: object) -> None:
        self.setCurrentIndex(next((i for i in range(self.count()) if self.itemData(i) == value), -1))

    def paintEvent(self, event: QPaintEvent) -> None:
        """Qt would cut a long choice off in mid-letter, and `dose:group[T.a]` differs only at its end."""
        look = QStyleOptionComboBox()
        self.initStyleOption(look)
        box, field = QStyle.ComplexControl.CC_ComboBox, QStyle.SubControl.SC_ComboBoxEditField
        room = self.style().subControlRect(box, look, field, self).width() - 2
        if self.fontMetrics().horizontalAdvance(look.currentText) <= room:
            super().paintEvent(event)
            return
        look.currentText = self.fontMetrics().elidedText(look.currentText, Qt.TextElideMode.ElideMiddle, room)
        painter = QStylePainter(self)
        with painter:
            painter.drawComplexControl(box, look)
            painter.drawControl(QStyle.ControlElement.CE_ComboBoxLabel, look)

    def showPopup(self) -> None:
        self.view().setMinimumWidth(min(self.view().sizeHintForColumn(0) + 30, 700))
        super().showPopup()

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()  # The wheel scrolls the column instead.


class Slider(QSlider):
    moved = Signal(int)

    def __init__(self, name: str) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self.setAccessibleName(name)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.actionTriggered.connect(lambda: self.moved.emit(self.sliderPosition()))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        """A press away from the handle brings the handle there, ready to drag."""
        ends, grip = (self.minimum(), self.maximum()), 7
        x, span = round(event.position().x()) - grip, self.width() - 2 * grip
        jump = abs(x - QStyle.sliderPositionFromValue(*ends, self.value(), span)) > grip
        if jump:
            self.setValue(QStyle.sliderValueFromPosition(*ends, x, span))
        super().mousePressEvent(event)
        if jump:
            self.moved.emit(self.value())

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()


class Fold(QWidget):
    """Settings that most people never need, behind a line that opens them."""

    def __init__(self, title: str) -> None:
        super().__init__()
        self.title = title
        self.body = QWidget()
        self.handle = button("", lambda: self.set_open(self.body.isHidden()), kind="link")
        self.handle.setAccessibleName(title)
        self.setLayout(column(self.handle, self.body, spacing=3))
        self.set_open(False)

    def set_open(self, opened: bool) -> None:
        self.body.setVisible(opened)
        self.handle.setText(("▾ " if opened else "▸ ") + self.title)
