"""When a Newton-like run has nothing left to do.

The next step promises to gain g'H^-1 g / 2, half the squared Newton decrement (Boyd and Vandenberghe, Convex
Optimization, 9.5). Unlike the size of the gradient, that does not depend on units. A run stops when

    the step would change no digit of any parameter; or
    it would gain less than the parameters' last bits are worth; or
    it would gain less than tol^2 of the value; or
    step after step gains only rounding.
"""

from typing import NamedTuple

import numpy as np

from ...numerics.arrays import EPS, Array, Mask, each, some

LAST_BITS = 4  # A move of this many units in the last place changes no digit.
SLIGHT = 1e-3  # Of the point, for a step; and its square, of the first gain, for a gain.
SHRINKING = 0.98  # Below the error, a step is still progress if the gain shrinks by this factor,
GROWING = 1.2  # and the error does not grow by this one.


class Progress(NamedTuple):
    gain: Array
    error: Array  # Of the value;
    sound: Array  # and that error when the gain last stood clear of it.
    opening: Array  # The gain promised at the start,
    least: Array  # the smallest yet promised,
    idle: Array  # and the steps since then that gained only rounding.
    origin: Array  # A step this small is nothing, even on the way to a parameter of zero.
    fresh: Mask  # No step has been taken yet.

    @classmethod
    def at_start(cls, points: Array, gain: Array, error: Array, tol: float) -> Progress:
        origin, count = tol**2 * np.minimum(np.abs(points), 1), len(points)
        return cls(gain, error, error, gain, gain, np.zeros(count), origin, np.ones(count, bool))

    def next(self, gain: Array, error: Array) -> Progress:
        sound, idle = error, np.zeros(len(gain))
        if some(lost := ~(gain > error)):
            futile = (gain >= SHRINKING * self.least) | (error > GROWING * self.error)
            sound, idle = np.where(lost, self.sound, error), np.where(lost & futile, self.idle + 1, 0)
        least, fresh = np.minimum(gain, self.least), np.zeros(len(gain), bool)
        return Progress(gain, error, sound, self.opening, least, idle, self.origin, fresh)

    def settled(self, points: Array, target: Array, value: Array, grain: Array, tol: float) -> Mask:
        """By the first three rules. `grain` is what one unit in the last place is worth at the bottom."""
        moves, sizes = np.abs(target - points), np.abs(points)
        settled = each(moves <= LAST_BITS * EPS * sizes + self.origin) | (self.gain <= LAST_BITS**2 * grain)
        if some(small := self.gain <= tol**2 * np.abs(value)):  # A large constant makes any gain seem so.
            settled |= small & ((self.gain <= SLIGHT**2 * self.opening) | each(moves <= SLIGHT * sizes))
        return settled
