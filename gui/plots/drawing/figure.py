"""The part of a panel that is the picture: what exports and the report take, without the controls."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPaintEvent
from PySide6.QtWidgets import QLabel, QSizePolicy, QStackedLayout, QVBoxLayout, QWidget

from ...widgets.theme import Theme
from .plot import Plot


class Figure(QWidget):
    """Put plots in `body`. A caption goes under them, and a message can stand in for them."""

    def __init__(self, theme: Theme) -> None:
        super().__init__()
        self.theme = theme
        self.caption, self.message = _plain_label(), _plain_label()
        self.message.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.caption.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.caption.hide()
        self._caption_lines = 0
        self._page = QWidget()
        self.body = QVBoxLayout()
        self.body.setSpacing(0)
        column = QVBoxLayout(self._page)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        column.addLayout(self.body, 1)
        column.addWidget(self.caption)
        self._pages = QStackedLayout(self)
        self._pages.addWidget(self._page)
        self._pages.addWidget(self.message)
        theme.changed.connect(self._restyle)
        self._restyle()

    @property
    def empty(self) -> bool:
        return bool(self.message.text())

    def say(self, message: str) -> None:
        """Show this instead of the plots; "" brings them back."""
        self.message.setText(message)
        self._pages.setCurrentIndex(bool(message))

    def set_caption(self, text: str, steady: bool = False) -> None:
        """A `steady` caption never shrinks, so that changing it at every iterate cannot shake the plot."""
        self.caption.setText(text)
        self.caption.setVisible(bool(text))
        self.caption.setMinimumHeight(0)
        lines = self.caption.heightForWidth(self.width()) if steady else 0
        self._caption_lines = max(lines, self._caption_lines) if steady else 0
        self.caption.setMinimumHeight(min(self._caption_lines, self.height() // 4))

    def paint_on(self, painter: QPainter) -> None:
        """Draw it afresh, so that a vector file gets vectors and a large image gets detail."""
        painter.fillRect(self.rect(), QColor(self.theme.colours.base))
        direct = Qt.FindChildOption.FindDirectChildrenOnly
        for part in self._page.findChildren(QWidget, options=direct):
            if isinstance(part, Plot) and not part.isHidden():
                part.paint_on(painter)
            elif not part.isHidden():
                part.render(painter, part.pos(), renderFlags=QWidget.RenderFlag.DrawChildren)

    def image(self, scale: float = 2.0) -> QImage:
        image = QImage(self.size() * scale, QImage.Format.Format_RGB32)
        image.setDevicePixelRatio(scale)
        image.fill(QColor(self.theme.colours.base))
        with QPainter(image) as painter:
            self.paint_on(painter)
        return image

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(self.theme.colours.base))

    def _restyle(self) -> None:
        for label in (self.caption, self.message):
            label.setStyleSheet(f"QLabel {{ color: {self.theme.colours.muted}; background: transparent }}")
        self.update()


def _plain_label() -> QLabel:
    label = QLabel(textFormat=Qt.TextFormat.PlainText, wordWrap=True)
    label.setContentsMargins(8, 0, 8, 3)
    label.setMinimumWidth(1)
    label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
    return label
