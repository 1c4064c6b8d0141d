"""Pictures, and the figure for a paper, as the bytes of a PDF, SVG or PNG file. No display is needed."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

from PySide6.QtCore import QBuffer, QByteArray, QIODevice, QMarginsF, QRect, QSize, QSizeF
from PySide6.QtGui import QImage, QImageWriter, QPageSize, QPainter, QPdfWriter
from PySide6.QtSvg import QSvgGenerator

from solvers import InputError, Result
from solvers.core.charts import Chart

from ..plots.illustration import for_paper
from ..plots.paper import draw_page
from ..state.look import MM_PER_INCH, Look

DOTS_PER_MM = 100  # Of a vector file, whose size Qt keeps in whole dots.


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


def image(charts: Sequence[Chart], look: Look) -> QImage:
    picture = QImage(*look.pixels, QImage.Format.Format_RGB32)
    with QPainter(picture) as painter:
        draw_page(painter, charts, look)
    picture.setDotsPerMeterX(dots := round(1000 * look.dpi / MM_PER_INCH))
    picture.setDotsPerMeterY(dots)
    return picture


def _pdf(charts: Sequence[Chart], look: Look) -> bytes:
    buffer = QBuffer()
    buffer.open(QIODevice.OpenModeFlag.WriteOnly)
    writer, size = QPdfWriter(buffer), QSizeF(look.width, look.height)
    writer.setPageSize(QPageSize(size, QPageSize.Unit.Millimeter, "", QPageSize.SizeMatchPolicy.ExactMatch))
    writer.setPageMargins(QMarginsF())
    writer.setCreator("Newtonscope")
    with QPainter(writer) as painter:
        draw_page(painter, charts, look)
    return bytes(buffer.data().data())


def _svg(charts: Sequence[Chart], look: Look) -> bytes:
    size = QSize(round(DOTS_PER_MM * look.width), round(DOTS_PER_MM * look.height))
    dpi = round(DOTS_PER_MM * MM_PER_INCH)
    return svg(size, dpi, look.title, lambda painter: draw_page(painter, charts, look))


FORMATS: dict[str, Callable[[Sequence[Chart], Look], bytes]] = {
    "pdf": _pdf,
    "svg": _svg,
    "png": lambda charts, look: png(image(charts, look)),
}


def writer_for(path: Path) -> Callable[[Result, Look], bytes]:
    if (suffix := path.suffix[1:].lower()) not in FORMATS:
        raise InputError(f"The name of a figure must end in .pdf, .svg or .png, and {path.name} does not.")
    return lambda result, look: FORMATS[suffix](for_paper(result, look), look)
