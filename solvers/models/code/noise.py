"""How much of a function's value is rounding, measured from the outside.

Along a very short line any smooth function is a parabola, and what a parabola leaves over is noise
(Moré and Wild, Estimating Computational Noise, 2011).
"""

import math
from collections import defaultdict
from collections.abc import Callable

import numpy as np

from ...numerics.arrays import EPS, Array, scattered

Function = Callable[[Array], Array]

STOPS = np.array([0.13, 0.27, 0.47, 0.61, 0.83, 1.0])  # Uneven, so as not to beat against the rounding.
LENGTHS = 1e-6 * 45.0 ** np.arange(4)  # Of the line, as shares of the parameters, tried until values differ.
COARSE = 1e4 * EPS  # Noise beyond this share of the value is more than double precision explains.
TINY = 1e-300
WIDE, NARROW = 2.0, 0.12  # Widths of regions, on a scale that is logarithmic in large parameters.
LINGERING = 6  # Points in one narrow region, after which it gets its own measurement.
UNEVEN = 30  # Once one is this many times what was expected, none is borrowed from a wide region again.
QUARTERINGS = 22  # Of a line, in the search for a jump.


def size(outputs: Array) -> float:
    return float(np.maximum.reduce(np.abs(outputs), None))  # Twice as quick as `max`, and called very often.


def _leftover(degree: int) -> Array:
    """The matrix that takes values at the stops to their residuals, scaled as a standard deviation."""
    basis = np.linalg.qr(np.vander(STOPS, degree + 1))[0]
    return np.asarray((np.eye(len(STOPS)) - basis @ basis.T) / np.sqrt(len(STOPS) - degree - 1))


PARABOLA, QUARTIC = _leftover(2), _leftover(4)


class Noise:
    """It is measured again where the value or a parameter is of another order, and where a run lingers."""

    def __init__(self, function: Function, lower: Array, upper: Array, sizes: Array) -> None:
        self.function, self.lower, self.upper, self.sizes = function, lower, upper, sizes
        self.reach = 1e4  # The factor by which a precise value may change before it is measured again.
        self._measured = defaultdict[object, list[tuple[float, float]]](list)  # Heights, with their noise.
        self._uneven = False
        self._visited = defaultdict[bytes, set[bytes]](set)

    def __call__(self, point: Array, local: bool = False) -> float:
        """A bound on the error of the outputs. If `local`, it is not borrowed from afar."""
        return self.given(point, size(self.function(point)), local)

    def given(self, point: Array, height: float, local: bool = False) -> float:
        if not math.isfinite(height):
            return np.nan
        place = np.log1p(np.abs(point) / self.sizes)
        wide, narrow = (WIDE, (place // WIDE).tobytes()), (place // NARROW).tobytes()
        if len(visited := self._visited[narrow]) < LINGERING:
            visited.add(point.tobytes())
        if known := self._recalled(narrow, height):
            return known
        borrowed = self._recalled(wide, height)
        if borrowed and not (local or self._uneven or len(visited) == LINGERING):
            return borrowed
        noise = max(self._measure(point, height), EPS * height, TINY)
        self._uneven = self._uneven or 0 < UNEVEN * self._recalled("anywhere", height) < noise
        for region in ("anywhere", wide, narrow):
            self._measured[region].append((height, noise))
        return noise

    def _recalled(self, region: object, height: float) -> float:
        for there, noise in self._measured[region]:
            ratio = max(height, noise) / max(there, noise)
            reach = 10 if 1e-9 * there < noise < 1e-2 * there else self.reach
            if 1 / reach < ratio < reach:
                return float(max(noise * max(ratio, ratio**0.5), EPS * height))
        return 0.0

    def _measure(self, point: Array, height: float) -> float:
        least = 0.0
        for length in LENGTHS:
            sizes = np.maximum(np.abs(point), self.sizes * ((point == 0) | (length > LENGTHS[0])))
            if (values := self._along(point, length * sizes)) is None:
                break
            if (gaps := np.abs(np.diff(values, axis=0)).max(axis=1)).all():
                noise = _spread(PARABOLA, values)
                # A sharp feature is no noise, and fades on a shorter line.
                sharp = noise > 30 * _spread(QUARTIC, values) or noise > 0.01 * gaps.sum()
                if sharp and noise > COARSE * height:
                    closer = self._along(point, 1e-3 * length * sizes)
                    if closer is not None and np.diff(closer, axis=0).any(axis=1).all():
                        return min(noise, 3 * _spread(PARABOLA, closer))
                return noise
            least = least or float(gaps.min(where=gaps > 0, initial=np.inf)) * bool(gaps.any())
        return least if least < 1e-4 * height else 0.0  # Anything larger is a step in its own right.

    def _along(self, point: Array, lengths: Array) -> Array | None:
        """The line lies to one side, so that a jump at the point itself does not count."""
        room = np.maximum(self.upper - point, point - self.lower)
        move = np.minimum(lengths * (1 + scattered(len(point))) / 2, room / 2)
        for way in (move, -move):
            way = np.where((self.lower <= point + way) & (point + way <= self.upper), way, -way)
            if np.isfinite(self.function(point + way)).all():
                values = np.array([self.function(point + stop * way) for stop in STOPS])
                return values if np.isfinite(values).all() else None
        return None


def _spread(leftover: Array, values: Array) -> float:
    """Two standard deviations, of the worst output."""
    return 2 * size(np.hypot.reduce(leftover @ (values - values[0]), axis=0))


def jump(function: Function, first: Array, last: Array) -> float:
    """The size of a jump between two points. With none, it is mere rounding.

    Each round keeps the quarter of the line whose change is most unlike the others'.
    """
    for _ in range(QUARTERINGS):
        points = first + np.linspace(0, 1, 5)[:, None] * (last - first)
        changes = np.diff([function(point) for point in points], axis=0)
        oddness = np.abs(changes - np.median(changes, axis=0)).max(axis=1)
        if not oddness.max() > 0:
            return 0.0
        first, last = points[(index := int(oddness.argmax())) : index + 2]
        if (np.abs(last - first) <= 1e-9 * np.abs(last)).all():
            break
    return float(oddness.max())
