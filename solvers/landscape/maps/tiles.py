"""A costly function on a grid of pixels, from Chebyshev interpolants that are checked against true values.

Each axis of a tile gets its own degree, up to evaluating every pixel along it. A tile that no interpolant
fits is cut up, and the smallest tiles are evaluated outright, so kinks, poles and holes cost time, not truth.
"""

from collections import deque
from collections.abc import Callable, Iterator
from functools import cache
from itertools import product

import numpy as np

from ...numerics.arrays import Array, Index
from ...numerics.cancellation import checkpoint

OF_RANGE = 2e-5  # The error allowed anywhere, as a share of the picture's range,
OF_GAP = 0.02  # and as a share of a pixel's height above the lowest, since colours follow its logarithm.
DEGREE = 128  # The highest; the nodes of every lower power of two are among its nodes.
JOINT_DEGREE = 32  # When both axes need more than this, the trouble is probably local: cut the tile.
SMALLEST = 16 * 16
CONVEX_CHECKS = 24
TAIL, CONVEX_TAIL = 1 / 4, 1 / 8  # The coefficients of a smooth, convex function fall fast and steadily.
TYPICAL_COST = 200  # Evaluations for one tile, to estimate progress within it.

Tile = tuple[Index, Index]  # Pixel rows and columns.


class Side:
    """One axis of a tile. Its places are the Chebyshev nodes, followed by the pixels."""

    def __init__(self, pixels: Array) -> None:
        self.count = len(pixels)
        nodes = (1 - np.cos(np.linspace(0, np.pi, DEGREE + 1))) / 2
        self.places = np.concatenate([pixels[0] + nodes * (pixels[-1] - pixels[0]), pixels])
        self.degree = 4

    @property
    def direct(self) -> bool:
        return self.degree > min(DEGREE, self.count // 4)

    @property
    def chosen(self) -> Index:
        if self.direct:
            return DEGREE + 1 + np.arange(self.count)
        return np.arange(0, DEGREE + 1, DEGREE // self.degree)

    def spread(self, values: Array) -> Array:
        """From the chosen places to the pixels, along the first axis."""
        return values if self.direct else _interpolation(self.degree, self.count) @ values

    def tail(self, values: Array, share: float) -> float:
        """The error along the first axis, estimated by the size of that share of the highest coefficients."""
        if self.direct or self.degree == 2:
            return 0.0
        highest = _coefficients(self.degree)[-max(2, int(share * self.degree)) :] @ values
        return float(np.abs(highest).sum(axis=0).max())


@cache
def _coefficients(degree: int) -> Array:
    """The matrix that turns values at the nodes into Chebyshev coefficients."""
    nodes = -np.cos(np.linspace(0, np.pi, degree + 1))
    return np.linalg.inv(np.polynomial.chebyshev.chebvander(nodes, degree)).astype(float)


def _interpolation(degree: int, count: int) -> Array:
    polynomials = np.polynomial.chebyshev.chebvander(np.linspace(-1, 1, count), degree)
    matrix: Array = polynomials @ _coefficients(degree)
    return matrix


class Mosaic:
    """Fills `values[iy, ix]`, marking `done`. The function takes (count, 2) pairs of x and y."""

    def __init__(
        self, function: Callable[[Array], Array], x: Array, y: Array, chunk: int, convex: bool, focus: Array
    ) -> None:
        self.function, self.x, self.y = function, x, y
        self.chunk = chunk  # Evaluations between checkpoints.
        self.convex = convex  # Then nothing narrow can hide between nodes, and a few checks will do.
        self.focus = np.abs(y - focus[1]).argmin(), np.abs(x - focus[0]).argmin()  # Always checked.
        self.values = np.full((len(y), len(x)), np.nan)
        self.done, self._true = np.zeros((2, len(y), len(x)), bool)
        self._lowest, self._highest, self._nodes = np.inf, -np.inf, 0

    @property
    def progress(self) -> float:
        """Work on a tile's nodes counts for up to half of what is left."""
        return 1 - (1 - float(self.done.mean())) * (1 - self._nodes / (self._nodes + TYPICAL_COST) / 2)

    def fill(self, outright: bool = False) -> Array:
        waiting = deque([(np.arange(len(self.y)), np.arange(len(self.x)))])
        while waiting:
            rows, columns = tile = waiting.popleft()
            if outright or len(rows) * len(columns) <= SMALLEST:
                self._measure(np.repeat(rows, len(columns)), np.tile(columns, len(rows)))
            elif not self._interpolate(tile):
                waiting.extend(product(_halves(rows), _halves(columns)))
        return self.values

    def _interpolate(self, tile: Tile) -> bool:
        """Finish the tile if some interpolant fits it."""
        (rows, columns), block = tile, np.ix_(*tile)
        sides = up, across = Side(self.y[rows]), Side(self.x[columns])
        store = np.full((len(up.places), len(across.places)), np.inf)  # Infinite until it is evaluated.
        values = self._at_nodes(sides, store)
        if np.isnan(values).any():
            return bool(np.isnan(values).all()) and self._confirm_undefined(tile)
        checks, share = self._checks(tile, everywhere=not self.convex), CONVEX_TAIL if self.convex else TAIL
        truth = self._measure(rows[checks[0]], columns[checks[1]])
        while not (np.isnan(values).any() or np.isnan(truth).any()):
            with np.errstate(all="ignore"):
                picture = up.spread(across.spread(values.T).T)
                tails = up.tail(values, share), across.tail(values.T, share)
                missed = float(np.abs(picture[checks] - truth).max())
                doubtful = ~(max(sum(tails), 2 * missed) <= self._allowance(picture, truth))
            iy, ix = np.nonzero(doubtful & (not (up.direct and across.direct)))
            if len(iy) <= values.size // 2:
                self.values[block] = np.where(self._true[block], self.values[block], picture)
                self._measure(rows[iy], columns[ix])
                self.done[block] = True
                return True
            if not _sharpen(sides, tails, missed):
                break
            values = self._at_nodes(sides, store)
        return False

    def _allowance(self, picture: Array, truth: Array) -> Array:
        gap = picture - min(self._lowest, picture.min())
        floor = 1e-7 * (np.median(truth) - self._lowest)  # No colour scale tells finer differences apart.
        allowed = np.minimum(OF_RANGE * (self._highest - self._lowest), OF_GAP * gap + floor)
        allowance: Array = allowed + 1e-13 * abs(self._lowest)
        return allowance

    def _checks(self, tile: Tile, everywhere: bool) -> tuple[Index, Index]:
        """Places within a tile: its corners, the focus, and a scatter that meets every row and column."""
        height, width = map(len, tile)
        count = max(height, width) if everywhere else CONVEX_CHECKS
        order = np.arange(count)
        shuffled = np.argsort(order * 0.6180339887 % 1)
        focus = [np.abs(pixels - pixel).argmin() for pixels, pixel in zip(tile, self.focus, strict=True)]
        return (
            np.r_[order * height // count, 0, 0, height - 1, height - 1, focus[0]],
            np.r_[shuffled * width // count, 0, width - 1, 0, width - 1, focus[1]],
        )

    def _confirm_undefined(self, tile: Tile) -> bool:
        """A defined region that reaches into the tile has to cross its border."""
        wanted = np.ones((len(tile[0]), len(tile[1])), dtype=bool)
        wanted[1:-1, 1:-1] = False
        wanted[self._checks(tile, everywhere=True)] = True
        iy, ix = np.nonzero(wanted)
        undefined = bool(np.isnan(self._measure(tile[0][iy], tile[1][ix])).all())
        self.done[np.ix_(*tile)] |= undefined
        return undefined

    def _at_nodes(self, sides: tuple[Side, Side], store: Array) -> Array:
        up, across = sides
        block = np.ix_(up.chosen, across.chosen)
        iy, ix = np.nonzero(np.isinf(store[block]))
        for rows, columns in self._chunks(up.chosen[iy], across.chosen[ix]):
            store[rows, columns] = self.function(np.column_stack([across.places[columns], up.places[rows]]))
            self._nodes += len(rows)
        return store[block]

    def _measure(self, rows: Index, columns: Index) -> Array:
        """True values at pixels. Only these set the range: a node may lie nearer a pole than any pixel."""
        new = ~self._true[rows, columns]
        for iy, ix in self._chunks(rows[new], columns[new]):
            values = self.values[iy, ix] = self.function(np.column_stack([self.x[ix], self.y[iy]]))
            self._true[iy, ix] = self.done[iy, ix] = True
            self._lowest = float(np.fmin.reduce(values, initial=self._lowest))
            self._highest = float(np.fmax.reduce(values, initial=self._highest))
        return self.values[rows, columns]

    def _chunks(self, rows: Index, columns: Index) -> Iterator[tuple[Index, Index]]:
        for first in range(0, len(rows), self.chunk):
            checkpoint()
            yield rows[first : first + self.chunk], columns[first : first + self.chunk]


def _sharpen(sides: tuple[Side, Side], tails: tuple[float, float], missed: float) -> bool:
    """Double the degree of the axes at fault, and say whether that is worth a try."""
    worst = max(tails)
    if not np.isfinite(worst + missed):
        return False
    unexplained = missed > 100 * worst
    for side, tail in zip(sides, tails, strict=True):
        if side.degree <= 4 and tail < 1e-10 * worst:
            side.degree = 2  # Least squares is exactly quadratic in a parameter that enters linearly.
        elif unexplained or tail >= worst / 10:
            side.degree *= 2
    up, across = sides
    thrifty = len(up.chosen) * len(across.chosen) <= up.count * across.count / 12
    lower = min(up.degree, across.degree)
    return up.count == 1 or lower <= 4 or (thrifty and lower <= JOINT_DEGREE)


def _halves(pixels: Index) -> list[Index]:
    return np.array_split(pixels, 2) if len(pixels) > 1 else [pixels]
