"""What the iterates themselves show: a flight, a wander, a crawl."""

import numpy as np

from ..numerics.arrays import Array
from ..probes.tolerances import DIGITS, MATTERS

LEAP = 100  # A flight that ends early has gone this many times as far as its first step.
RISING = 0.05  # In a run that wanders, at least this share of the steps go uphill.


def fleeing(points: Array, values: Array, ended_early: bool) -> bool:
    """Ever further from the start, with nothing gained. Before an overflow, a few huge steps say enough."""
    if len(points) < 3 or values[-1] < values.min() + DIGITS * abs(values.min()):
        return False
    distance = np.abs(points - points[0])
    if ended_early:
        return bool(
            (distance[-1] > LEAP * np.maximum(distance[1], np.abs(points[0]))).any()
            or (distance[-1] > LEAP**3 * np.abs(points[0]))[points[0] != 0].any()
        )
    quarters = [part.max(axis=0) for part in np.array_split(distance, min(4, len(points)))]
    return bool(
        (np.diff(quarters, axis=0) > 0).all(axis=0).any()
        and (distance[-2:].max(axis=0) >= quarters[-1]).any()
    )


def wandering(values: Array) -> bool:
    """Up and down, again and again, through the second half of the run."""
    changes = np.diff(values[len(values) // 2 :])
    halves = (
        [np.ptp(part) for part in np.array_split(values[len(values) // 2 :], 2)]
        if len(changes) >= 10
        else [1, 0]
    )
    return bool((changes > 0).sum() >= max(3, RISING * len(changes)) and halves[1] > MATTERS * halves[0])


def iterations_needed(values: Array, goal: float, tolerance: float) -> float:
    """At the recent rate of progress."""
    span = max(1, len(values) // 3)
    gaps = np.maximum(values[[-min(len(values), 1 + span), -1]] - goal, tolerance)
    rate = np.log(gaps[0] / gaps[1]) / span
    return float(np.log(gaps[1] / tolerance) / rate) if rate > 0 else np.inf
