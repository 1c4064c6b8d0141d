"""Arranging widgets."""

from collections.abc import Callable, Iterator

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtWidgets import (
    QBoxLayout,
    QFormLayout,
    QFrame,
    QHBoxLayout,
    QLayout,
    QScrollArea,
    QSplitter,
    QTabWidget,
    QVBoxLayout,
    QWidget,
)

Part = QWidget | QLayout | None  # None stretches.


def column(*parts: Part, margin: int = 0, spacing: int = 5) -> QVBoxLayout:
    return _fill(QVBoxLayout(), parts, margin, spacing)


def row(*parts: Part, margin: int = 0, spacing: int = 6) -> QHBoxLayout:
    return _fill(QHBoxLayout(), parts, margin, spacing)


def form() -> QFormLayout:
    rows = QFormLayout(fieldGrowthPolicy=QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
    rows.setContentsMargins(0, 0, 0, 0)
    rows.setVerticalSpacing(4)
    return rows


def _fill[Box: QBoxLayout](box: Box, parts: tuple[Part, ...], margin: int, spacing: int) -> Box:
    box.setContentsMargins(margin, margin, margin, margin)
    box.setSpacing(spacing)
    for part in parts:
        if part is None:
            box.addStretch(1)
        elif isinstance(part, QLayout):
            box.addLayout(part)
        else:
            box.addWidget(part)
    return box


def clear(layout: QLayout) -> None:
    while isinstance(layout, QFormLayout) and layout.rowCount():
        layout.removeRow(0)
    while layout.count():
        item = layout.takeAt(0)
        if item and (widget := item.widget()):
            widget.hide()
            widget.deleteLater()


def scrolling(layout: QLayout) -> QScrollArea:
    content = QWidget()
    content.setLayout(layout)
    area = QScrollArea(widgetResizable=True)
    area.setFrameShape(QFrame.Shape.NoFrame)
    area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    area.setWidget(content)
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

    def __init__(self, name: str, pages: dict[str, Callable[[], QWidget]]) -> None:
        super().__init__()
        self.tabBar().setAccessibleName(name)
        self._makers = list(pages.values())
        self._pages: dict[int, QWidget] = {}
        for title in pages:
            holder = QWidget()
            holder.setLayout(column())
            self.addTab(holder, title)

    def wake(self) -> None:
        self.currentChanged.connect(self.page)
        self.page()

    def page(self) -> QWidget:
        """The one in front."""
        index = self.currentIndex()
        if index not in self._pages:
            layout = self.currentWidget().layout()
            assert layout is not None
            self._pages[index] = self._makers[index]()
            layout.addWidget(self._pages[index])
            self.built.emit()
        return self._pages[index]
