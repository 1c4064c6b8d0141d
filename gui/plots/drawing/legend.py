"""A plot's legend, the labels of its points, and the read-out. Each hides as little as it can."""

from itertools import product

import numpy as np
from PySide6.QtCore import QRectF

from solvers.numerics.arrays import Array

from .canvas import LEFT, Canvas, Style

SAMPLE = 24  # Pixels across.
MARGIN = 6
CLEARANCE = 12  # Pixels round the legend in which it is still in the way.
LARGE = 0.45  # Of the plot, across or down.
# Shares of the way across and down: the corners, and then along the edges.
PLACES = [(1, 0), (0, 0), (1, 1), (0, 1), (0.5, 0), (0.5, 1), *product((1, 0), (0.15, 0.85, 0.3, 0.7, 0.5))]
SIDES = np.array([(0, 0), (1, 0), (-1, 0), (0, -1), (0, 1), (1, -1), (-1, -1), (1, 1), (-1, 1)])


def draw_legend(canvas: Canvas) -> None:
    """If enlarged text makes it a large thing in the way, it shrinks, but never below its usual size."""
    for share in np.linspace(1, 1 / canvas.unit, 3) if canvas.unit > 1 else (1.0,):
        with canvas.lettered(0.9 * share) as lettered:
            small, keys = lettered.in_pixels(share * canvas.unit), canvas.clutter.keys
            pitch = small.line_height + 1
            room = int((0.7 * canvas.size[1] - 2 * MARGIN) // pitch)
            if len(keys) > room > 0:
                keys = [*keys[: room - 1], (f"and {len(keys) - room + 1} more", Style("", 0, fill=""))]
            if not keys or room < 1:
                break
            width = small.width_of(*(text for text, _ in keys)) + SAMPLE * small.unit + 3 * MARGIN
            size = np.array([min(width, 0.75 * canvas.size[0]), len(keys) * pitch + MARGIN])
            corners = MARGIN + np.array(PLACES) * (canvas.size - size - 2 * MARGIN)
            hidden = _hidden(canvas, corners + size / 2, size / 2 + CLEARANCE)
            if small.unit < 1.01 or not (hidden.min() and (size > LARGE * canvas.size).any()):
                left, top = corners[hidden.argmin()]
                small.plate(QRectF(left, top, *size), 0.82)
                line = QRectF(left + MARGIN, top + MARGIN / 2, size[0] - 2 * MARGIN, pitch)
                for index, key in enumerate(keys):
                    draw_key(small, line.translated(0, index * pitch), *key)
                break


def draw_key(canvas: Canvas, place: QRectF, text: str, style: Style) -> None:
    """On a canvas in pixels."""
    left, right, middle = place.left(), place.left() + SAMPLE * canvas.unit, place.center().y()
    if style.width and style.fill != "":
        canvas.line([(left, middle), (right, middle)], style)
    if style.shape:
        canvas.markers(((left + right) / 2, middle), style)
    elif not style.width:
        canvas.box((left, right), (middle - 6 * canvas.unit, middle + 6 * canvas.unit), style)
    canvas.text(place.adjusted(right - left + MARGIN, 0, 0, 0), text, LEFT)


def draw_notes(canvas: Canvas) -> None:
    """One that has no free side is left out."""
    for spot, text, gap, colour in canvas.clutter.notes:
        half = np.array([min(canvas.width_of(text), 0.75 * canvas.size[0]) + 8, canvas.line_height + 1]) / 2
        sides = SIDES[1:] if gap else SIDES
        centres = spot + sides * (gap / np.maximum(np.hypot(*sides.T), 1)[:, None] + half)
        for centre in centres[_hidden(canvas, centres, half).argsort(stable=True)]:
            place = QRectF(*(centre - half), *(2 * half))
            if canvas.area.contains(place) and not any(map(place.intersects, canvas.clutter.taken)):
                canvas.plate(place, 0.72)
                canvas.text(place, text, colour=colour)
                break


def draw_readout(canvas: Canvas, text: str, pointer: Array) -> None:
    """Along the bottom edge, or the top when the pointer is down there. It may take two lines."""
    lines = [text] if canvas.width_of(text) + 20 <= canvas.size[0] else text.rsplit(",  ", 1)
    pitch, width = canvas.line_height + 2, min(canvas.width_of(*lines) + 12, canvas.size[0] - 8)
    height = len(lines) * pitch
    low = canvas.pixels(pointer)[0, 1] > canvas.size[1] - height - 2 * pitch
    top = 4 if low else canvas.size[1] - height - 4
    canvas.plate(QRectF(4, top, width, height), 0.94)
    for index, line in enumerate(lines):
        canvas.text(QRectF(4, top + index * pitch, width, pitch), line)


def _hidden(canvas: Canvas, centres: Array, half: Array) -> Array:
    """For a box round each centre, the number of protected points in it."""
    x, y = np.concatenate(canvas.clutter.inked).T
    inside = (np.abs(x - centres[:, :1]) < half[0]) & (np.abs(y - centres[:, 1:]) < half[1])
    return np.asarray(inside.sum(axis=1))
