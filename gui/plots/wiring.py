"""Draws a network with its weights."""

import numpy as np
from PySide6.QtCore import QRectF, Qt

from solvers.core.charts import Wiring
from solvers.numerics.arrays import Array

from .drawing.canvas import DASHED, SOLID, Canvas, Style
from .drawing.legend import Key, draw_key
from .drawing.scales import typeset

MOST_LABELS = 16  # With more links than this in all, their widths alone tell the weights.


def draw_wiring(canvas: Canvas, wiring: Wiring) -> None:
    canvas = canvas.in_pixels()
    colours, line, (width, height) = canvas.colours, canvas.metrics.height(), canvas.size
    left = min(max(map(canvas.metrics.horizontalAdvance, wiring.inputs)), width / 5) + 1.3 * line
    right = min(canvas.metrics.horizontalAdvance(wiring.output), width / 5) + 1.3 * line
    counts = [len(wiring.inputs), *(weights.shape[1] for weights in wiring.weights)]
    layers = [
        np.column_stack([np.full(count, x), (np.arange(count) + 0.5) / count * (height - 1.5 * line)])
        for x, count in zip(np.linspace(left, width - right, len(counts)), counts, strict=True)
    ]
    signs = {True: Style(colours.of_series(1), 2, SOLID), False: Style(colours.of_series(0), 2, DASHED)}
    sizes = np.abs(np.concatenate([weights.ravel() for weights in wiring.weights]))
    notes: list[tuple[Array, str]] = []
    for tails, heads, weights in zip(layers, layers[1:], wiring.weights, strict=False):
        for (row, column), weight in np.ndenumerate(weights):
            sign, share = signs[bool(weight >= 0)], np.nan_to_num(abs(weight) / sizes.max())
            link = Style(sign.colour, 0.8 + 3.4 * share, sign.dash, opacity=0.45 + 0.55 * share)
            canvas.line([tails[row], heads[column]], link)
            notes.append((0.72 * tails[row] + 0.28 * heads[column], typeset(weight, 3)))
    size = min(22.0, 0.6 * height / max(counts) / canvas.unit)
    canvas.markers(np.concatenate(layers), Style(colours.text, shape="o", size=size, fill=colours.window))
    for name, (_, y) in list(zip(wiring.inputs, layers[0], strict=True))[
        :: int(counts[0] * line / height) + 1
    ]:
        canvas.text(QRectF(0, y - line / 2, left - line, line), name, Qt.AlignmentFlag.AlignRight)
    place = QRectF(width - right + line, layers[-1][0, 1] - line / 2, right - line, line)
    canvas.text(place, wiring.output, Qt.AlignmentFlag.AlignLeft)
    if len(notes) <= MOST_LABELS:
        for point, text in notes:
            canvas.label(point, text, gap=0)
        for units, biases in zip(layers[1:], wiring.biases or (), strict=False):
            for unit, bias in zip(units, biases, strict=True):
                canvas.label(unit, f"bias {typeset(bias, 3)}", gap=size / 2 + 2)
    for column, key in enumerate((Key("positive", signs[True]), Key("negative", signs[False]))):
        draw_key(canvas, key, QRectF(width / 2 + (column - 1) * 7 * line, height - line, 7 * line, line))
