"""Inputs. Each has a name for screen readers, and calls its `act` only when the user changes it."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from PySide6 import QtGui, QtWidgets
from PySide6.QtCore import QEvent, Qt, Signal
from PySide6.QtWidgets import QCheckBox, QComboBox, QLayout, QLineEdit, QPushButton, QSlider, QStyle, QWidget

from solvers import InputError

from .layout import column, holder
from .text import Label, explain, set_tone

Act = Callable[[Any], object]


def _ignore(value: object) -> None:
    """The `act` of a control that is only read."""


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


def checkbox(text: str = "", act: Act = _ignore, tip: str = "", name: str = "") -> QCheckBox:
    made = QCheckBox(text)
    made.setAccessibleName(name)
    made.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    made.clicked.connect(lambda: act(made.isChecked()))
    explain(made, tip)
    return made


def yields_undo(event: QEvent) -> bool:
    """Whether this asks a text field if it wants the Undo or Redo key. An untouched field should decline."""
    keys = (QtGui.QKeySequence.StandardKey.Undo, QtGui.QKeySequence.StandardKey.Redo)
    asking = event.type() == QEvent.Type.ShortcutOverride
    return asking and isinstance(event, QtGui.QKeyEvent) and any(event.matches(key) for key in keys)


class Field(QLineEdit):
    """Text rather than a spin box, which would turn a typed 1e-5 into 15.

    If `act` refuses what was typed, the label `fault` says why until the field is next changed.
    """

    entered = Signal(str)

    def __init__(self, name: str, hint: str, act: Act, tip: str = "", fault: Label | None = None) -> None:
        super().__init__(placeholderText=hint)
        self._act, self._fault = act, fault
        self.setAccessibleName(name)
        self.setAcceptDrops(False)  # A dropped file is for the window.
        explain(self, tip)
        self.editingFinished.connect(self._finish)
        self.entered.connect(self._try)

    def display(self, value: object) -> None:
        """Show a value, unless the user is in the middle of typing another."""
        text = "" if value is None else str(value).removesuffix(".0" * isinstance(value, float))
        self._complain("")
        if text != self.text() and not (self.hasFocus() and self.isModified()):
            self.setText(text)
            self.setCursorPosition(0)

    def event(self, event: QEvent) -> bool:
        return False if yields_undo(event) and not self.isModified() else super().event(event)

    def _finish(self) -> None:
        if self.isModified():
            self.setModified(False)
            self.entered.emit(self.text().strip())

    def _try(self, text: str) -> None:
        self._complain("")
        try:
            self._act(text)
        except InputError as error:
            if self._fault is None:
                raise
            self._complain(str(error))

    def _complain(self, reason: str) -> None:
        if self._fault and (reason or self.property("tone")):
            self._fault.say(reason, "bad")
            set_tone(self, "bad" if reason else "")


class Item(NamedTuple):
    label: str
    value: Any
    tip: str = ""
    unsuitable: str | None = None  # Why it cannot be chosen. It stays in the list, with this reason.
    heading: bool = False


class Choice(QComboBox):
    chosen = Signal(object)

    def __init__(
        self, name: str, items: Iterable[Any] = (), act: Act = _ignore, tip: str = "", snug: bool = False
    ) -> None:
        """A `snug` one is as wide as its items, where others take the room that they are given."""
        super().__init__(maxVisibleItems=30, minimumContentsLength=6)
        self._items: list[Item] = []
        self._rows = QtGui.QStandardItemModel(self)
        self.setModel(self._rows)
        self.setAccessibleName(name)
        sizes = QComboBox.SizeAdjustPolicy
        self.setSizeAdjustPolicy(
            sizes.AdjustToContents if snug else sizes.AdjustToMinimumContentsLengthWithIcon
        )
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        explain(self, tip)
        self.offer(items)
        self.activated.connect(lambda index: self.chosen.emit(self.itemData(index)))
        self.chosen.connect(lambda value: act(value))

    def offer(self, items: Iterable[tuple[Any, ...]]) -> None:
        """Each is an `Item`, or its first fields. If they are those on offer, nothing changes."""
        if (listed := [Item(*item) for item in items]) == self._items:
            return
        self._items = listed
        self.clear()
        for place, item in enumerate(listed):
            self.addItem(f"{item.label}: {item.unsuitable}" if item.unsuitable else item.label, item.value)
            entry = self._rows.item(place)
            entry.setToolTip(item.tip)
            entry.setEnabled(not (item.unsuitable or item.heading))
            if item.heading:
                (font := entry.font()).setBold(True)
                entry.setFont(font)

    def display(self, value: object) -> None:
        self.setCurrentIndex(next((i for i in range(self.count()) if self.itemData(i) == value), -1))

    def paintEvent(self, event: QtGui.QPaintEvent) -> None:
        """Qt would cut a long choice off in mid-letter, and `dose:group[T.a]` differs only at its end."""
        look = QtWidgets.QStyleOptionComboBox()
        self.initStyleOption(look)
        box, field = QStyle.ComplexControl.CC_ComboBox, QStyle.SubControl.SC_ComboBoxEditField
        room = self.style().subControlRect(box, look, field, self).width() - 1
        look.currentText = self.fontMetrics().elidedText(look.currentText, Qt.TextElideMode.ElideMiddle, room)
        with (painter := QtWidgets.QStylePainter(self)):
            painter.drawComplexControl(box, look)
            painter.drawControl(QStyle.ControlElement.CE_ComboBoxLabel, look)

    def showPopup(self) -> None:
        self.view().setMinimumWidth(min(self.view().sizeHintForColumn(0) + 30, 700))
        super().showPopup()

    def wheelEvent(self, event: QtGui.QWheelEvent) -> None:
        event.ignore()  # The wheel scrolls the column instead.


Control = QCheckBox | Choice | Field


def display(control: Control, value: object) -> None:
    control.setChecked(bool(value)) if isinstance(control, QCheckBox) else control.display(value)


class Slider(QSlider):
    moved = Signal(int)

    def __init__(self, name: str, act: Act) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self.setAccessibleName(name)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.actionTriggered.connect(lambda: self.moved.emit(self.sliderPosition()))
        self.moved.connect(act)

    def mousePressEvent(self, event: QtGui.QMouseEvent) -> None:
        """A press away from the handle brings the handle there, ready to drag."""
        ends, grip = (self.minimum(), self.maximum()), 7
        x, span = round(event.position().x()) - grip, self.width() - 2 * grip
        jump = abs(x - QStyle.sliderPositionFromValue(*ends, self.value(), span)) > grip
        if jump:
            self.setValue(QStyle.sliderValueFromPosition(*ends, x, span))
        super().mousePressEvent(event)
        if jump:
            self.moved.emit(self.value())

    def wheelEvent(self, event: QtGui.QWheelEvent) -> None:
        event.ignore()


class Fold(QWidget):
    """Settings that most people never need, behind a line that opens them."""

    def __init__(self, title: str, layout: QLayout) -> None:
        super().__init__()
        self.title, self.body = title, holder(layout)
        self.handle = button("", lambda: self.set_open(self.body.isHidden()), kind="link")
        self.handle.setAccessibleName(title)
        self.setLayout(column(self.handle, self.body, spacing=3))
        self.set_open(False)

    def set_open(self, opened: bool) -> None:
        self.body.setVisible(opened)
        self.handle.setText(("▾ " if opened else "▸ ") + self.title)
