"""A figure as the bytes of a PNG or SVG file."""

import re

from PySide6.QtCore import QBuffer, QByteArray
from PySide6.QtGui import QImage, QImageWriter, QPainter
from PySide6.QtSvg import QSvgGenerator

from ..plots.drawing.figure import Figure


def png(image: QImage) -> bytes:
    buffer = QBuffer()
    writer = QImageWriter(buffer, QByteArray(b"png"))
    if not writer.write(image):
        raise RuntimeError(writer.errorString())
    return bytes(buffer.data().data())


def svg(figure: Figure) -> bytes:
    buffer, generator = QBuffer(), QSvgGenerator(QSvgGenerator.SvgVersion.Svg11)
    generator.setOutputDevice(buffer)
    generator.setResolution(figure.logicalDpiX())
    generator.setSize(figure.size())
    generator.setViewBox(figure.rect())
    generator.setTitle("Newtonscope")
    with QPainter(generator) as painter:
        figure.paint_on(painter)
    return with_fallback_font(buffer)


def with_fallback_font(svg: QBuffer) -> bytes:
    """Qt's name for the font may mean nothing to the reader's program, which would then choose a serif."""
    return re.sub(rb'( |\n)font-family="([^"<>]*)"', rb'\1font-family="\2, sans-serif"', svg.data().data())
