"""Finite differences whose steps follow the function's noise and each parameter's scale.

A step is right when the second difference f(x + h) - 2 f(x) + f(x - h) stands a set factor above the noise
(Gill, Murray, Saunders and Wright, 1983). That does not depend on units. What is still within the noise is
returned as exactly zero, so that a ridge is as flat here as it is for a typed formula.
"""

import math
from collections import deque
from itertools import combinations
from typing import NamedTuple

import numpy as np

from ...core.parameters import extent
from ...geometry import Geometry
from ...numerics.arrays import EPS, Array
from .noise import Function, Noise, size

CLEAR = 1e3, 1e6  # The factor, for the noisiest of functions and for double precision.
FIRST = 1e-5  # These three are shares of a parameter: the step that is tried first,
SHORTEST = 1e-9
LONGEST = 0.05  # and, if the parameter is above 1, the longest.
TRIES = 7
BAND = 10  # A step within this factor of the right one will do.
SOFT = 0.03  # A direction barely curves if it does so by less than this share of the stiffest,
FAINT = 300, 3e4  # and than so many times the noise: along the way, and at the bottom.
STRETCH = 100  # It is then measured again, on a step up to this many times as long.
QUADRATIC = 1e-5  # A function that follows its Hessian to this share is a quadratic.
STEEP = 1e-3  # A foretold slope below this share of the one before is too near the bottom to be trusted.


class Stencil(NamedTuple):
    """For each parameter, differences that are not yet divided by its step."""

    point: Array
    centre: Array
    steps: Array  # With a sign, which leads to where the function is defined.
    ahead: Array  # (parameters, outputs), as are the next two.
    first: Array
    second: Array
    noise: float

    @property
    def slopes(self) -> Array:
        """(parameters, outputs)"""
        return self.first / self.steps[:, None]


Bowl = tuple[Stencil, Array, Array]  # With the gradient and Hessian there.


class Differences:
    def __init__(self, function: Function, geometry: Geometry, start: Array) -> None:
        self.function, self.lower, self.upper = function, geometry.lower, geometry.upper
        self.free = np.flatnonzero(~geometry.held).tolist()
        self.sizes = extent(np.nan_to_num(start, nan=1.0))
        self.noise = Noise(function, self.lower, self.upper, self.sizes)
        self._recent: deque[Stencil] = deque(maxlen=32)

    def units(self, point: Array) -> Array:
        """A size for each parameter there, which is never zero."""
        return np.maximum(np.abs(point), self.sizes)

    def stencil(self, point: Array, chosen: Array | None = None) -> Stencil:
        """On the `chosen` steps, or else on those that suit the point."""
        steps = FIRST * np.where(point == 0, self.sizes, np.abs(point))
        if recent := list(self._recent):  # The steps that suited the nearest point are the best first try.
            places, lengths = np.array([(old.point, old.steps) for old in recent]).swapaxes(0, 1)
            distances = np.abs((point - places) / lengths)
            if not distances[nearest := int(distances.max(axis=1).argmin())].any():
                return recent[nearest]
            steps = np.where(distances[nearest] < 1 / FIRST, np.abs(lengths[nearest]), steps)
        steps, tries = (steps, TRIES) if chosen is None else (np.abs(chosen), 1)
        centre = self.function(point)
        noise = self.noise.given(point, size(centre))
        ahead, first, second = np.zeros((3, len(point), len(centre))) + 0 * centre
        stencil = Stencil(point.copy(), centre, steps, ahead, first, second, noise)
        if math.isfinite(noise):
            for i in self.free:
                steps[i], ahead[i], first[i], second[i] = self._axis(stencil, i, tries)
            self._recent.append(stencil)
        return stencil

    def jacobian(self, point: Array) -> Array:
        """(parameters, outputs), with no rank that is only noise."""
        *_, steps, _, first, second, noise = self.stencil(point)
        if np.isfinite(first).all():
            slopes, bends = np.abs(first).max(axis=1), np.abs(second).max(axis=1)
            errors = (noise + np.where(slopes > bends, bends * (bends / slopes), 0))[:, None]
            scaled = np.where(slopes[:, None] > noise, first / errors, 0.0)
            _, sizes, rows = np.linalg.svd(scaled, full_matrices=False)
            lost = rows[sizes < min(np.sqrt(first.shape[1]), 1e-2 * sizes[0])]
            first = (scaled - scaled @ lost.T @ lost) * errors
        return np.asarray(first / steps[:, None])

    def bends(self, point: Array, weights: Array) -> Array:
        """The second differences of a weighted sum of the outputs, for each pair of parameters."""
        _, centre, steps, ahead, _, second, _ = self.stencil(point)
        matrix, moves = np.diag(second @ weights), np.diag(steps)
        for i, j in combinations(self.free, 2) if np.isfinite(matrix).all() else ():
            for way in (1, -1):  # The domain may end between the two axes.
                one, other = point + way * moves[i], point + way * moves[j]
                sides = (ahead[i], ahead[j]) if way > 0 else (self.function(one), self.function(other))
                twist = (self.function(one + way * moves[j]) - sides[0] - (sides[1] - centre)) @ weights
                if np.isfinite(twist):
                    break
            matrix[i, j] = matrix[j, i] = twist
        return matrix

    def quadratic(self, point: Array) -> tuple[Array, Array]:
        """The gradient and Hessian of a function with one output."""
        *_, steps, _, first, second, noise = self.stencil(point)
        slopes, bends = first[:, 0], self.bends(point, np.ones(1))
        live = np.flatnonzero(bends.any(axis=1))
        if np.isfinite(bends).all() and np.isfinite(slopes).all() and len(live):
            # The last bits of the parameters blur the differences too.
            noise += EPS * float((1 + np.abs(point / steps)) @ (np.abs(slopes) + np.abs(second[:, 0])))
            square, units, slopes = np.ix_(live, live), np.diag(steps)[live], slopes.copy()
            slopes[live], bends[square] = self._refined(point, units, slopes[live], bends[square], noise)
        return slopes / steps, bends / steps / steps[:, None]

    def foretold(self, bowl: Bowl, point: Array) -> tuple[Array, Array] | None:
        """The same from an earlier bowl, if the function has kept to it. Near the bottom it is checked."""
        earlier, slopes, bends = bowl
        move = point - earlier.point
        rise, curved = (self.function(point) - earlier.centre)[0], move @ bends @ move / 2
        if not abs(rise - slopes @ move - curved) < QUADRATIC * abs(curved):
            return None
        inside = ((self.lower < point) & (point < self.upper))[self.free].all()
        if inside and abs(slopes @ move + 2 * curved) > STEEP * abs(curved):
            return slopes + bends @ move, bends
        stencil = self.stencil(point, earlier.steps)
        if np.allclose(stencil.second[:, 0] / stencil.steps**2, bends.diagonal(), QUADRATIC, 0):
            return stencil.slopes[:, 0], bends
        self._recent.clear()  # Those steps may not suit the point.
        return None

    def _refined(
        self, point: Array, units: Array, slopes: Array, bends: Array, noise: float
    ) -> tuple[Array, Array]:
        """The differences along the moves `units`, with directions that barely curve measured on longer ones.

        If they are soft still, all are measured again: a valley whose floor is missed by a hair seems a bowl.
        """
        values, turn = np.linalg.eigh(bends)
        basis, slopes, bent = turn.T, slopes @ turn, np.zeros(len(values))
        arrived = (np.abs(slopes) < np.sqrt(np.abs(values) * size(values)) + noise).all()
        longest = np.minimum(LONGEST * np.maximum(np.abs(point), 1), (self.upper - self.lower) / 4)
        for again in range(3):
            soft = np.abs(values) < min(FAINT[bool(arrived and not again)] * noise, SOFT * size(values))
            stretch = np.sqrt(size(values) / (np.abs(values) + noise)).clip(max=STRETCH)
            room = (longest / np.abs(basis @ units)).min(axis=1)
            room = np.fmin(room, (STRETCH * noise / bent) ** 0.25)  # A long move leaves a valley that bends.
            stretch = np.where(soft, np.fmin(stretch, room).clip(1), 1)
            if not soft.any() or (again > 1 and stretch.max() < 2):
                break
            chosen = soft | bool(again)
            moves = (stretch[:, None] * basis)[chosen]
            finer, block, error = self._extrapolated(point, moves @ units)
            if not np.isfinite(block).all():
                break
            values[chosen], turn = np.linalg.eigh(block)
            basis[chosen], slopes[chosen] = turn.T @ moves, finer @ turn
            bent[chosen] = (np.abs(turn).T @ error @ np.abs(turn)).diagonal()
            if again and stretch.max() < 2:
                break
        errors = 6 * noise + bent
        values[flat := np.abs(values) < errors] = 0
        slopes[flat & (np.abs(slopes) < errors)] = 0
        back = np.linalg.inv(basis)
        return back @ slopes, back * values @ back.T

    def _extrapolated(self, point: Array, moves: Array) -> tuple[Array, Array, Array]:
        """First and second differences along the moves, by Richardson's rule; and the error of the second."""

        def rise(move: Array) -> float:
            return float(self.function(point + move)[0] - self.function(point)[0])

        def differences(moves: Array) -> tuple[Array, Array]:
            ahead, behind = np.array([(rise(move), rise(-move)) for move in moves]).T
            block = np.diag(ahead + behind)
            for i, j in combinations(range(len(moves)), 2):
                both = moves[i] + moves[j]
                block[i, j] = block[j, i] = (rise(both) + rise(-both) - block[i, i] - block[j, j]) / 2
            return (ahead - behind) / 2, block

        (slopes, bends), (wide_slopes, wide_bends) = differences(moves), differences(2 * moves)
        excess = (wide_bends / 4 - bends) / 3
        return slopes - (wide_slopes / 2 - slopes) / 3, bends - excess, 0.01 * np.abs(excess)

    def _axis(self, stencil: Stencil, index: int, tries: int) -> tuple[float, Array, Array, Array]:
        """Central differences; beside a bound, an undefined point or a jump, those from the other side."""
        point, centre, step = stencil.point, stencil.centre, stencil.steps[index]
        place, low, high = point[index], self.lower[index], self.upper[index]
        shortest = SHORTEST * (abs(place) or SHORTEST * self.sizes[index])
        longest = min(LONGEST * max(abs(place), 1), (high - low) / 4)
        unit = max(abs(place), self.sizes[index])
        too_long = None  # The last step that was, and its second difference.
        for _ in range(tries):
            length = min(max(step, shortest), longest)
            central = low <= place - length and place + length <= high
            step = (place + (length if place + 2 * length <= high or central else -length)) - place
            ahead = self.function(moved(point, index, place + step))
            other = self.function(moved(point, index, place + (-step if central else 2 * step)))
            rise = ahead - centre
            second = rise + (other - centre) if central else other - ahead - rise
            first = (ahead - other) / 2 if central else rise - second / 2
            found, slope, bend = (step, ahead, first, second), size(first), size(second)
            broken = not math.isfinite(bend) or (too_long is not None and bend > too_long[1] / 2)
            if central and broken and (np.isfinite(ahead) | np.isfinite(other)).all():
                forward, backward = np.nan_to_num([size(rise), size(other - centre)], nan=np.inf)
                low, high = (place, high) if forward < backward else (low, place)
                step, too_long = too_long[0] if too_long else length, None
                longest = max(longest, step)
                continue
            excess = _excess(stencil, slope, bend, length / unit)
            if not ((excess > BAND and length > shortest) or (excess < 1 / BAND and length < longest)):
                break
            if excess > 1:
                too_long, longest = (length, bend), length / 4
            step = length / min(max(excess, BAND**-4), BAND**3)
            if slope + bend <= stencil.noise:  # Beside zero, a parameter's own size may be far too short.
                step = max(step, min(SHORTEST * unit, BAND**12 * length))
        return found


def _excess(stencil: Stencil, slope: float, bend: float, share: float) -> float:
    """By what factor a step is too long, given its two differences. It is that share of its parameter."""
    blur = stencil.noise + EPS * slope
    clear = min(max((max(size(stencil.centre), slope / share) / blur) ** 0.4, CLEAR[0]), CLEAR[1])
    # Where the function is straight, the step stops growing once the first difference is precise.
    straight = min(slope / blur / clear**2, share / (BAND * FIRST))
    return max((bend / blur / clear) ** 0.5, straight) if math.isfinite(bend) else np.inf


def moved(point: Array, index: int, place: float) -> Array:
    point = point.copy()
    point[index] = place
    return point
