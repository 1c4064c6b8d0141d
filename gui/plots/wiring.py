"""Draws a network with its weights."""

import numpy as np
from PySide6.QtCore import QRectF

from solvers.core.charts import Wiring

from .drawing.canvas import DASHED, LEFT, RIGHT, SOLID, Canvas, Style
from .drawing.legend import draw_key
from .drawing.scales import typeset

MOST_LABELS = 16  # With more links than this in all, their widths alone tell the weights.


def draw_wiring(canvas: Canvas, wiring: Wiring) -> None:
    canvas = canvas.in_pixels()
    colours, line, (width, height) = canvas.colours, canvas.line_height, canvas.size
    left = min(canvas.width_of(*wiring.inputs), width / 5) + 1.3 * line
    right = min(canvas.width_of(wiring.output), width / 5) + 1.3 * line
    counts = [len(wiring.inputs), *(weights.shape[1] for weights in wiring.weights)]
    layers = [
        np.column_stack([np.full(count, x), (np.arange(count) + 0.5) / count * (height - 1.5 * line)])
        for x, count in zip(np.linspace(left, width - right, len(counts)), counts, strict=True)
    ]
    signs = {True: Style(colours.of_series(1), 2, SOLID), False: Style(colours.of_series(0), 2, DASHED)}
    sizes = np.abs(np.concatenate([weights.ravel() for weights in wiring.weights]))
    for tails, heads, weights in zip(layers, layers[1:], wiring.weights, strict=False):
        for (row, column), weight in np.ndenumerate(weights):
            sign, share = signs[bool(weight >= 0)], np.nan_to_num(abs(weight) / sizes.max())
            link = Style(sign.colour, 0.8 + 3.4 * share, sign.dash, opacity=0.45 + 0.55 * share)
            canvas.line([tails[row], heads[column]], link)
            if len(sizes) <= MOST_LABELS:
                canvas.note(0.72 * tails[row] + 0.28 * heads[column], typeset(weight, 3), gap=0)
    size = min(22.0, 0.6 * height / max(counts) / canvas.unit)
    canvas.markers(np.concatenate(layers), Style(colours.text, size=size, fill=colours.window))
    stride = int(counts[0] * line / height) + 1
    for name, y in zip(wiring.inputs[::stride], layers[0][::stride, 1], strict=True):
        canvas.text(QRectF(0, y - line / 2, left - line, line), name, RIGHT)
    beside = QRectF(width - right + line, layers[-1][0, 1] - line / 2, right - line, line)
    canvas.text(beside, wiring.output, LEFT)
    if wiring.biases and len(sizes) <= MOST_LABELS:
        for unit, bias in zip(np.concatenate(layers[1:]), np.concatenate(wiring.biases), strict=True):
            canvas.note(unit, f"bias {typeset(bias, 3)}", gap=size / 2 + 2)
    for column, key in enumerate((("positive", signs[True]), ("negative", signs[False]))):
        draw_key(canvas, QRectF(width / 2 + (column - 1) * 7 * line, height - line, 7 * line, line), *key)
