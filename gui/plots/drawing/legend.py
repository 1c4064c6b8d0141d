"""Says what each line, marker and tint means."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from PySide6.QtCore import QRectF, Qt

from solvers.numerics.arrays import Array

from .canvas import Canvas, Style

SAMPLE = 24  # Pixels across.
MARGIN = 6
LARGE = 0.45  # Of the plot, across or down.
# Shares of the way across and down: the corners, and then along the edges.
PLACES = [(1, 0), (0, 0), (1, 1), (0, 1), (0.5, 0), (0.5, 1), *product((1, 0), (0.15, 0.85, 0.3, 0.7, 0.5))]
SIZES = 3  # Of print, to try in turn.


class Key(NamedTuple):
    """A style with neither line nor marker is shown as an area."""

    text: str
    style: Style


def draw_legend(canvas: Canvas, keys: Sequence[Key], avoid: ArrayLike = ()) -> None:
    """At the edge, where it hides the least of these points and of the canvas's bold lines.

    If enlarged text makes it a large thing in their way, it shrinks, but never below its usual size.
    """
    for share in np.linspace(1, 1 / canvas.unit, SIZES) if canvas.unit > 1 else (1.0,):
        with canvas.small_print(share):
            shown = _fitting(canvas, keys)
            if not shown:
                return
            place, hidden = _best_place(canvas, shown, avoid)
            is_large = (LARGE * canvas.size < (place.width(), place.height())).any()
            if not (hidden and is_large) or canvas.unit < 1.01:
                canvas.plate(place, 0.82)
                line = place.adjusted(MARGIN, MARGIN / 2, -MARGIN, 0)
                line.setHeight(_pitch(canvas))
                for index, key in enumerate(shown):
                    draw_key(canvas, key, line.translated(0, index * line.height()))
                return


def _pitch(canvas: Canvas) -> float:
    return canvas.metrics.height() + 1


def _fitting(canvas: Canvas, keys: Sequence[Key]) -> Sequence[Key]:
    room = int((0.7 * canvas.size[1] - 2 * MARGIN) // _pitch(canvas))
    if len(keys) <= room:
        return keys
    more = Key(f"and {len(keys) - room + 1} more", Style("", 0, fill=""))
    return [*keys[: room - 1], more] if room > 0 else []


def _best_place(canvas: Canvas, keys: Sequence[Key], avoid: ArrayLike) -> tuple[QRectF, int]:
    """With the number of points that it hides."""
    words = max(canvas.metrics.horizontalAdvance(key.text) for key in keys)
    width = min(words + SAMPLE * canvas.unit + 3 * MARGIN, 0.75 * canvas.size[0])
    height = len(keys) * _pitch(canvas) + MARGIN
    right, bottom = canvas.size - (width + MARGIN, height + MARGIN)
    x, y = np.concatenate([canvas.pixels(avoid), *canvas.inked]).T

    def hidden(corner: tuple[float, float]) -> int:
        across, down = np.abs(x - corner[0] - width / 2), np.abs(y - corner[1] - height / 2)
        return int(((across < width / 2 + 12) & (down < height / 2 + 12)).sum())

    corner = min(
        (
            (right * across + MARGIN * (1 - across), bottom * down + MARGIN * (1 - down))
            for across, down in PLACES
        ),
        key=hidden,
    )
    return QRectF(*corner, width, height), hidden(corner)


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
    """Along the bottom edge, or the top when the pointer is down there. It may take two lines."""
    fits = canvas.metrics.horizontalAdvance(text) + 20 <= canvas.size[0]
    lines, pitch = [text] if fits else text.rsplit(",  ", 1), canvas.metrics.height() + 2
    width = min(max(map(canvas.metrics.horizontalAdvance, lines)) + 12, canvas.size[0] - 8)
    height = len(lines) * pitch
    low = canvas.pixels(pointer)[0, 1] > canvas.size[1] - height - 2 * pitch
    top = 4 if low else canvas.size[1] - height - 4
    canvas.plate(QRectF(4, top, width, height), 0.94)
    for index, line in enumerate(lines):
        canvas.text(QRectF(4, top + index * pitch, width, pitch), line)
