"""Arranging widgets."""

from collections.abc import Callable, Iterator

from PySide6 import QtWidgets
from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtWidgets import QBoxLayout, QFormLayout, QLayout, QScrollArea, QSplitter, QTabWidget, QWidget

Part = QWidget | QLayout | tuple[QWidget | QLayout, int] | None  # With its stretch. None is a gap that grows.
Margin = int | tuple[int, int, int, int]  # Left, top, right, bottom.


def column(*parts: Part, margin: Margin = 0, spacing: int = 5) -> QBoxLayout:
    return _fill(QtWidgets.QVBoxLayout(), parts, margin, spacing)


def row(*parts: Part, margin: Margin = 0, spacing: int = 6) -> QBoxLayout:
    return _fill(QtWidgets.QHBoxLayout(), parts, margin, spacing)


def _fill(box: QBoxLayout, parts: tuple[Part, ...], margin: Margin, spacing: int) -> QBoxLayout:
    box.setContentsMargins(*(margin if isinstance(margin, tuple) else (margin,) * 4))
    box.setSpacing(spacing)
    for entry in parts:
        part, stretch = entry if isinstance(entry, tuple) else (entry, 0)
        if part is None:
            box.addStretch(1)
        elif isinstance(part, QLayout):
            box.addLayout(part, stretch)
        else:
            box.addWidget(part, stretch)
    return box


def form(*controls: QWidget) -> QFormLayout:
    """Each control beside its name, unless it is a checkbox that bears its own."""
    rows = QFormLayout(fieldGrowthPolicy=QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
    rows.setContentsMargins(0, 0, 0, 0)
    rows.setVerticalSpacing(4)
    for control in controls:
        rows.addRow(name, control) if (name := control.accessibleName()) else rows.addRow(control)
    return rows


def holder(layout: QLayout) -> QWidget:
    widget = QWidget()
    widget.setLayout(layout)
    return widget


def clear(layout: QLayout) -> None:
    while (item := layout.takeAt(0)) and (widget := item.widget()):
        widget.hide()
        widget.deleteLater()


def scrolling(layout: QLayout) -> QScrollArea:
    area = QScrollArea(widgetResizable=True)
    area.setFrameShape(QScrollArea.Shape.NoFrame)
    area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    area.setWidget(holder(layout))
    return area


def tab_stops(part: QObject | None) -> Iterator[QWidget]:
    """The controls in sight, in the order in which they are laid out."""
    inside: list[QObject | None] = []
    if isinstance(part, QLayout):
        inside = [item.widget() or item.layout() for item in map(part.itemAt, range(part.count())) if item]
    elif not isinstance(part, QWidget) or not part.isVisible():
        return
    elif isinstance(part, QTabWidget):
        inside = [part.tabBar(), part.currentWidget()]
    elif isinstance(part, QSplitter):
        inside = [part.widget(index) for index in range(part.count())]
    elif isinstance(part, QScrollArea):
        inside = [part.widget()]
    elif part.focusPolicy().value & Qt.FocusPolicy.TabFocus.value:
        yield part
    else:
        inside = [part.layout()]
    for each in inside:
        yield from tab_stops(each)


class LazyTabs(QTabWidget):
    """Makes each page when it is first chosen, and none before `wake`."""

    built = Signal()

    def __init__(self, name: str, makers: dict[str, Callable[[], QWidget]]) -> None:
        super().__init__()
        self.tabBar().setAccessibleName(name)
        self.makers, self._places = makers, {title: column() for title in makers}
        self._pages: dict[str, QWidget] = {}
        for title, place in self._places.items():
            self.addTab(holder(place), title)

    def wake(self) -> None:
        self.currentChanged.connect(self.page)
        self.page()

    def choose(self, title: str) -> None:
        if title in self.makers:
            self.setCurrentIndex(list(self.makers).index(title))

    def page(self) -> QWidget:
        """The one in front."""
        if (title := self.tabText(self.currentIndex())) not in self._pages:
            self._pages[title] = self.makers[title]()
            self._places[title].addWidget(self._pages[title])
            self.built.emit()
        return self._pages[title]
