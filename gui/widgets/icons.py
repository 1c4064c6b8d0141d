"""Icons, drawn here so that they suit any theme, font and screen."""

from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QColor, QIcon, QPainter, QPen, QPixmap

SIZE = 128
Shape = tuple[tuple[int, int], ...]  # Corners on a 16 by 16 grid.


def _bar(left: int, width: int = 2) -> Shape:
    return (left, 3), (left + width, 3), (left + width, 13), (left, 13)


def _arrow(base: int, tip: int) -> Shape:
    return (base, 3), (tip, 8), (base, 13)


SHAPES: dict[str, tuple[Shape, ...]] = {
    "menu": (((4, 6), (12, 6), (8, 10)),),
    "first": (_bar(1), _arrow(9, 3), _arrow(15, 9)),
    "back": (_arrow(9, 2), _bar(11)),
    "play": (_arrow(4, 14),),
    "pause": (_bar(4, 3), _bar(9, 3)),
    "forward": (_bar(3), _arrow(7, 14)),
    "last": (_arrow(1, 7), _arrow(7, 13), _bar(13)),
}


def symbol(name: str, colour: str) -> QIcon:
    picture = _blank()
    with _painter(picture) as painter:
        painter.setBrush(QColor(colour))
        for shape in SHAPES[name]:
            painter.drawPolygon([QPointF(*corner) for corner in shape])
    return QIcon(picture)


def application_icon() -> QIcon:
    """Three iterates closing in on the centre of some contours."""
    picture = _blank()
    path = [QPointF(3.2, 3.4), QPointF(12.4, 5.4), QPointF(8, 9)]
    with _painter(picture) as painter:
        painter.setBrush(QColor("#24508f"))
        painter.drawRoundedRect(0, 0, 16, 16, 3, 3)
        for radius, colour in ((6.8, "#4f8db3"), (4.8, "#9ccccb"), (2.6, "#f7f7e4")):
            painter.setBrush(QColor(colour))
            painter.drawEllipse(path[-1], radius, radius * 0.75)
        painter.setPen(QPen(QColor("#ff7a1f"), 1.1))
        painter.setBrush(QColor("#ff7a1f"))
        painter.drawPolyline(path)
        for point in path:
            painter.drawEllipse(point, 0.8, 0.8)
    return QIcon(picture)


def _blank() -> QPixmap:
    picture = QPixmap(SIZE, SIZE)
    picture.fill(Qt.GlobalColor.transparent)
    return picture


def _painter(picture: QPixmap) -> QPainter:
    painter = QPainter(picture)
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.scale(SIZE / 16, SIZE / 16)
    painter.setPen(Qt.PenStyle.NoPen)
    return painter
