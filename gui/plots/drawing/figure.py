"""The part of a panel that is the picture: what exports take, without the controls."""

from itertools import chain

from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QImage, QPainter, QPaintEvent
from PySide6.QtWidgets import QLabel, QSizePolicy, QWidget

from ...widgets import Text, column
from ...widgets.theme import Theme
from .canvas import blank
from .plot import Plot
from .sheet import Sheet
from .view import View


class Figure(QWidget):
    """A formula and a caption may go under the plots, and a message can stand in for them."""

    def __init__(self, theme: Theme, name: str) -> None:
        super().__init__()
        self.theme, self.view = theme, View(theme)
        self.message, self.caption = Text(tone="muted"), Text(tone="muted")
        self.formula = QLabel(textFormat=Qt.TextFormat.RichText)
        for label in (self.message, self.formula, self.caption):
            label.setContentsMargins(8, 0, 8, 3)
            label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.message.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.caption.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.formula.hide()
        self.view.setAccessibleName(name)
        self.setLayout(column(self.view, self.message, self.formula, self.caption, spacing=0))

    @property
    def plots(self) -> list[Plot]:
        return list(chain(*self.view.sheet))

    @property
    def empty(self) -> bool:
        return bool(self.message.text())

    def show_sheet(self, sheet: Sheet, changed: bool = False) -> None:
        """The same plots keep their backdrops, unless those have `changed`."""
        if changed or sheet != self.view.sheet:
            self.view.sheet = sheet
            self.view.redraw()
        self.view.viewport().update()

    def say(self, message: str) -> None:
        """Show this instead of the plots; "" brings them back."""
        self.message.say(message)
        self.view.setHidden(bool(message))
        if message:
            self.set_caption()
            self.formula.hide()

    def set_caption(self, *sentences: str, steady: bool = False) -> None:
        """A `steady` caption never shrinks, so that changing it at every iterate cannot shake the plot."""
        self.caption.say(" ".join(filter(None, sentences)))
        needed = min(self.caption.heightForWidth(self.width()), self.height() // 4)
        self.caption.setMinimumHeight(max(needed, self.caption.minimumHeight()) if steady else 0)

    def paint_on(self, painter: QPainter) -> None:
        """Afresh and without hints, so that a vector file gets vectors and a large image gets detail."""
        painter.fillRect(self.rect(), self.theme.colours.base)
        self.view.live = False
        self.view.arrange()
        self.view.render(painter, QRectF(self.view.geometry()), self.view.rect())
        self.view.live = True
        for label in filter(QWidget.isVisible, (self.formula, self.caption)):
            label.render(painter, label.pos(), renderFlags=QWidget.RenderFlag.DrawChildren)

    def image(self, scale: float = 2.0) -> QImage:
        with QPainter(image := blank((self.width(), self.height()), scale)) as painter:
            self.paint_on(painter)
        return image.convertToFormat(QImage.Format.Format_RGB32)

    def sizeHint(self) -> QSize:
        return QSize(360, 180)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), self.theme.colours.base)
