"""Finding cycles: remember one iterate, and watch for a return to it (Brent, 1980)."""

from typing import NamedTuple

import numpy as np

from ..numerics.arrays import EPS, Array, Mask

RETURN = 1e-6  # Back within this share of its swing, a coordinate has returned.
LONGEST = 20_000  # Iterates that a period may span.


class CycleDetector(NamedTuple):
    anchor: Array
    swing: Array  # The furthest that each coordinate has been from the anchor.

    def advanced(self, points: Array) -> tuple[CycleDetector, Mask]:
        """The detector after one more iterate of each run, and which runs have returned."""
        detector = self._replace(swing=np.maximum(self.swing, np.abs(points - self.anchor)))
        return detector, detector.returned(points)

    def returned(self, points: Array, share: float = RETURN) -> Mask:
        slack = share * self.swing + 4 * EPS * np.abs(points)
        return np.asarray((np.abs(points - self.anchor) <= slack).all(axis=-1))


def period(points: Array) -> int | None:
    """The least number of steps in which a trace repeats, found by running the detector backwards."""
    last, earlier = points[-1], points[-2::-1][:LONGEST]
    swings = np.maximum.accumulate(np.abs(earlier - last), axis=0)
    # A parameter that has settled while others cycle still creeps towards its limit.
    travel = np.abs(last - points[0])
    cycling = (swings > np.sqrt(RETURN) * travel + np.sqrt(EPS) * RETURN * np.abs(last)).any(axis=1)
    swings = np.maximum(swings, 10 * RETURN * travel)
    for steps in np.flatnonzero(cycling & CycleDetector(last, swings).returned(earlier, 100 * RETURN)) + 1:
        # A chaotic run also passes close to an old point, but does not then retrace the whole lap.
        laps = points[-2 * steps - 1 :]
        stride = np.maximum(np.median(np.abs(np.diff(laps, axis=0)), axis=0), 10 * RETURN * travel)
        retraced = CycleDetector(laps[steps:], stride).returned(laps[:-steps], 10 * np.sqrt(RETURN))
        if retraced.all() and (len(laps) > 2 * steps or steps < 10):
            return int(steps)
    return None
