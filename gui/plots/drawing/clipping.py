"""Cuts a polyline down to what can be seen, so that a point at 1e300 or a million points cost nothing."""

from typing import NamedTuple

import numpy as np

from solvers.numerics.arrays import Array, Mask

FAR = 1e9  # In pixels. Beyond this only a point's direction matters.
BEAD, MOST_BEADS = 6, 1000  # Pixels from one to the next, and how many there may be.


class Segments(NamedTuple):
    tails: Array
    heads: Array
    left: Mask  # Whether it leaves the box, so that its head is on the edge.


def drawn_in(pixels: Array) -> Array:
    """Far points brought nearer along their own direction, so that arithmetic on them keeps its digits."""
    if np.abs(pixels).max(initial=0.0) < FAR:
        return pixels
    pixels = np.clip(pixels, -1e300, 1e300)
    reach = np.maximum(np.abs(pixels[:, 0]), np.abs(pixels[:, 1]))
    nearer: Array = pixels / np.maximum(reach / FAR, 1.0)[:, None]
    return nearer


def distinct(pixels: Array) -> Array:
    """Without the points that lie within a pixel of the one before."""
    cells = np.floor(pixels)
    keep = np.ones(len(pixels), bool)
    keep[1:-1] = (cells[1:-1, 0] != cells[:-2, 0]) | (cells[1:-1, 1] != cells[:-2, 1])
    return pixels[keep]


def clip(tails: Array, heads: Array, low: Array, high: Array) -> Segments:
    """The parts of the segments that lie in a box, by Liang and Barsky's rule. NaN leaves a gap."""
    if ((low <= tails) & (tails <= high) & (low <= heads) & (heads <= high)).all():
        return Segments(tails, heads, np.zeros(len(tails), bool))
    step = heads - tails
    with np.errstate(all="ignore"):
        first, second = (low - tails) / step, (high - tails) / step
    enter = np.maximum(np.minimum(first, second).max(axis=1), 0.0)
    leave = np.minimum(np.maximum(first, second).min(axis=1), 1.0)
    seen = enter < leave
    tails, step, enter, leave = tails[seen], step[seen], enter[seen], leave[seen]
    return Segments(tails + enter[:, None] * step, tails + leave[:, None] * step, leave < 1)


def beads(segments: Segments) -> Array:
    """Points at even distances along them, so that their number in a box measures the line that it hides."""
    moves = segments.heads - segments.tails
    ends = np.append(0, np.hypot(*moves.T).cumsum())
    places = np.interp(np.arange(0, ends[-1], max(BEAD, ends[-1] / MOST_BEADS)), ends, np.arange(len(ends)))
    index = np.minimum(places.astype(int), len(moves) - 1)
    points: Array = segments.tails[index] + (places - index)[:, None] * moves[index]
    return points


def spread(count: int, most: int) -> slice:
    """Evenly spaced items, the last among them. The stride is odd, so that a zigzag keeps both sides."""
    stride = max(-(-count // most), 1) | 1
    return slice((count - 1) % stride, None, stride)
