"""A picture as the bytes of a PNG or SVG file."""

import re
from collections.abc import Callable

from PySide6.QtCore import QBuffer, QByteArray, QRect, QSize
from PySide6.QtGui import QImage, QImageWriter, QPainter
from PySide6.QtSvg import QSvgGenerator


def png(image: QImage) -> bytes:
    buffer = QBuffer()
    writer = QImageWriter(buffer, QByteArray(b"png"))
    if not writer.write(image):
        raise RuntimeError(writer.errorString())
    return bytes(buffer.data().data())


def svg(size: QSize, dpi: int, title: str, draw: Callable[[QPainter], None]) -> bytes:
    buffer, generator = QBuffer(), QSvgGenerator(QSvgGenerator.SvgVersion.Svg11)
    generator.setOutputDevice(buffer)
    generator.setResolution(dpi)
    generator.setSize(size)
    generator.setViewBox(QRect(0, 0, size.width(), size.height()))
    generator.setTitle(title or "Newtonscope")
    with QPainter(generator) as painter:
        draw(painter)
    # Qt's name for the font may mean nothing to the reader's program, which would then choose a serif.
    return re.sub(rb'(\sfont-family="[^"<>]*)"', rb'\1, sans-serif"', buffer.data().data())
