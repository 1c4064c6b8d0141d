"""A costly function on a grid of pixels, from Chebyshev interpolants that are checked against true values.

Each axis of a tile gets its own degree, up to evaluating every pixel along it. A tile that no interpolant
fits is cut up, and the smallest tiles are evaluated outright, so kinks, poles and holes cost time, not truth.
"""

from collections import deque
from collections.abc import Callable, Generator, Iterator
from functools import cache

import numpy as np

from ...numerics.arrays import Array, Index, Mask
from ...numerics.cancellation import checkpoint

OF_RANGE = 2e-5  # The error allowed anywhere, as a share of the picture's range,
OF_GAP = 0.02  # and as a share of a pixel's height above the lowest, since colours follow its logarithm.
DEGREE = 128  # The highest; the nodes of every lower power of two are among its nodes.
JOINT_DEGREE = 32  # When both axes need more than this, the trouble is probably local: cut the tile.
SMALLEST = 16 * 16
CONVEX_CHECKS = 24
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

    def tail(self, values: Array) -> float:
        """The size of the highest coefficients, which estimates the error along the first axis."""
        if self.direct or self.degree == 2:
            return 0.0
        highest = _coefficients(self.degree)[-max(2, self.degree // 4) :] @ values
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
        self.chunk = chunk  # Evaluations between pauses.
        self.convex = convex  # Then nothing narrow can hide between nodes, and a few checks will do.
        self.focus = np.abs(y - focus[1]).argmin(), np.abs(x - focus[0]).argmin()  # Always checked.
        self.values = np.full((len(y), len(x)), np.nan)
        self.done = np.zeros(self.values.shape, dtype=bool)
        self._true = self.done.copy()
        self._lowest, self._highest = np.inf, -np.inf

    def fill(self, outright: bool = False) -> Iterator[float]:
        """Do the work, pausing now and then with the share that is finished."""
        waiting = deque([(np.arange(len(self.y)), np.arange(len(self.x)))])
        finished = progress = 0.0
        while waiting:
            rows, columns = tile = waiting.popleft()
            share = len(rows) * len(columns) / self.values.size
            small = outright or len(rows) * len(columns) <= SMALLEST
            spent = 0
            for count in self._outright(tile) if small else self._interpolated(tile):
                spent += count
                part = spent / (len(rows) * len(columns)) if small else 0.7 * spent / (spent + TYPICAL_COST)
                progress = max(progress, finished + share * part)
                yield progress
            if self.done[np.ix_(*tile)].all():
                finished += share
            else:
                waiting.extend((above, beside) for above in _halves(rows) for beside in _halves(columns))

    def _outright(self, tile: Tile) -> Iterator[int]:
        rows, columns = np.meshgrid(*tile, indexing="ij")
        yield from self._measure(rows.ravel(), columns.ravel())

    def _interpolated(self, tile: Tile) -> Iterator[int]:
        """Finish the tile if some interpolant fits it."""
        rows, columns = tile
        sides = up, across = Side(self.y[rows]), Side(self.x[columns])
        known = np.zeros((len(up.places), len(across.places)), dtype=bool)
        store = np.empty(known.shape)
        values = yield from self._at_nodes(sides, known, store)
        holes = np.isnan(values)
        if holes.any():
            if holes.all():
                yield from self._confirm_undefined(tile)
            return
        checks = self._checks(tile, everywhere=not self.convex)
        truth = yield from self._measure(rows[checks[0]], columns[checks[1]])
        if np.isnan(truth).any():
            return
        while not np.isnan(values).any():
            with np.errstate(all="ignore"):
                picture = up.spread(across.spread(values.T).T)
                tails = up.tail(values), across.tail(values.T)
                missed = float(np.abs(picture[checks] - truth).max())
                doubtful = ~(max(sum(tails), 2 * missed) <= self._allowance(picture, truth))
            if (up.direct and across.direct) or doubtful.sum() <= values.size // 2:
                block = np.ix_(*tile)
                self.values[block] = np.where(self._true[block], self.values[block], picture)
                iy, ix = np.nonzero(doubtful & (not (up.direct and across.direct)))
                yield from self._measure(rows[iy], columns[ix])
                self.done[block] = True
                return
            if not _sharpen(sides, tails, missed):
                return
            values = yield from self._at_nodes(sides, known, store)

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

    def _confirm_undefined(self, tile: Tile) -> Iterator[int]:
        """A defined region that reaches into the tile has to cross its border."""
        wanted: Mask = np.ones((len(tile[0]), len(tile[1])), dtype=bool)
        wanted[1:-1, 1:-1] = False
        wanted[self._checks(tile, everywhere=True)] = True
        iy, ix = np.nonzero(wanted)
        truth = yield from self._measure(tile[0][iy], tile[1][ix])
        self.done[np.ix_(*tile)] |= np.isnan(truth).all()

    def _at_nodes(self, sides: tuple[Side, Side], known: Mask, store: Array) -> Generator[int, None, Array]:
        up, across = sides
        block = np.ix_(up.chosen, across.chosen)
        iy, ix = np.nonzero(~known[block])
        iy, ix = up.chosen[iy], across.chosen[ix]
        for part in self._parts(len(iy)):
            pairs = np.column_stack([across.places[ix[part]], up.places[iy[part]]])
            store[iy[part], ix[part]] = self.function(pairs)
            yield len(pairs)
        known[block] = True
        return store[block]

    def _measure(self, rows: Index, columns: Index) -> Generator[int, None, Array]:
        """True values at pixels. Only these set the range: a node may lie nearer a pole than any pixel."""
        new = ~self._true[rows, columns]
        iy, ix = rows[new], columns[new]
        for part in self._parts(len(iy)):
            pixels = iy[part], ix[part]
            values = self.values[pixels] = self.function(
                np.column_stack([self.x[ix[part]], self.y[iy[part]]])
            )
            self._true[pixels] = self.done[pixels] = True
            self._lowest = float(np.fmin.reduce(values, initial=self._lowest))
            self._highest = float(np.fmax.reduce(values, initial=self._highest))
            yield len(values)
        return self.values[rows, columns]

    def _parts(self, count: int) -> Iterator[slice]:
        for first in range(0, count, self.chunk):
            checkpoint()
            yield slice(first, first + self.chunk)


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
