"""Says what each line, marker and tint means."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QRectF, Qt

from solvers.arrays import Array

from .canvas import Canvas, Style

SAMPLE = 24  # Pixels across.


class Key(NamedTuple):
    """A style with neither line nor marker is shown as an area."""

    text: str
    style: Style


def draw_legend(canvas: Canvas, keys: Sequence[Key], avoid: Array) -> None:
    """At the edge, where it hides the fewest of these points."""
    with canvas.small_print():
        _draw_legend(canvas, keys, avoid)


def _draw_legend(canvas: Canvas, keys: Sequence[Key], avoid: Array) -> None:
    pitch, margin = canvas.metrics.height() + 1, 6
    room = int((0.7 * canvas.size[1] - 2 * margin) // pitch)
    if not keys or room < 1:
        return
    if len(keys) > room:
        keys = [*keys[: room - 1], Key(f"and {len(keys) - room + 1} more", Style("", 0, fill=""))]
    words = max(canvas.metrics.horizontalAdvance(key.text) for key in keys)
    width = min(words + SAMPLE * canvas.unit + 3 * margin, 0.75 * canvas.size[0])
    height = len(keys) * pitch + margin
    right, bottom = canvas.size - (width + margin, height + margin)
    x, y = canvas.pixels(avoid).T

    def hidden(corner: tuple[float, float]) -> int:
        across, down = np.abs(x - corner[0] - width / 2), np.abs(y - corner[1] - height / 2)
        return int(((across < width / 2 + 12) & (down < height / 2 + 12)).sum())

    corners = [(left, top) for top in (margin, bottom, bottom / 2) for left in (right, margin)]
    left, top = min(corners, key=hidden)
    canvas.plate(QRectF(left, top, width, height), 0.82)
    for index, key in enumerate(keys):
        draw_key(
            canvas, key, QRectF(left + margin, top + margin / 2 + index * pitch, width - 2 * margin, pitch)
        )


def draw_key(canvas: Canvas, key: Key, place: QRectF) -> None:
    canvas, style = canvas.in_pixels(), key.style
    left, right, middle = place.left(), place.left() + SAMPLE * canvas.unit, place.center().y()
    if style.width and style.fill != "":
        canvas.line([(left, middle), (right, middle)], style)
    if style.shape:
        canvas.markers(((left + right) / 2, middle), style)
    elif not style.width:
        canvas.box((left, right), (middle - 6 * canvas.unit, middle + 6 * canvas.unit), style)
    canvas.text(place.adjusted(right - left + 6, 0, 0, 0), key.text, Qt.AlignmentFlag.AlignLeft)


def draw_readout(canvas: Canvas, text: str, pointer: Array) -> None:
    """Along the bottom edge, or the top when the pointer is down there."""
    height = canvas.metrics.height() + 4
    width = min(canvas.metrics.horizontalAdvance(text) + 12, canvas.size[0] - 8)
    low = canvas.pixels(pointer)[0, 1] > canvas.size[1] - 3 * height
    place = QRectF(4, 4 if low else canvas.size[1] - height - 4, width, height)
    canvas.plate(place, 0.94)
    canvas.text(place, text)
