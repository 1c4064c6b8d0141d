"""What the iterates themselves show: a cycle, a flight, a crawl."""

import numpy as np

from ..numerics.arrays import EPS, Array

RETURN = 1e-4


def period(points: Array) -> int | None:
    """The least number of steps after which the last iterate recurs."""
    last = points[-1]
    back = points[-2 : -min(len(points), 20_000) - 1 : -1]
    gaps = np.abs(back - last)
    swing = np.maximum.accumulate(gaps, axis=0)
    # A parameter that has settled while others cycle still shrinks towards its limit.
    settled = (
        1e-9 * np.abs(last - points[0]) * (swing > 1e-3 * np.abs(last - points[0])).any(axis=1, keepdims=True)
    )
    returned = (gaps <= RETURN * swing + settled + 4 * EPS * np.abs(last)).all(axis=1)
    returned &= (swing > 1e3 * EPS * np.abs(last)).any(axis=1)
    for steps in np.flatnonzero(returned)[:20] + 1:
        # A chaotic run also passes close to old points, but not again and again.
        again = points[-2 * steps - 1 :]
        slack = (
            100 * RETURN * np.median(np.abs(np.diff(again, axis=0)), axis=0)
            + settled[steps - 1]
            + 4 * EPS * np.abs(last)
        )
        if (np.abs(again[steps:] - again[:-steps]) <= slack).all() and (len(again) > 2 * steps or steps < 10):
            return int(steps)
    return None


def fleeing(points: Array, values: Array, ended_early: bool) -> bool:
    """Ever further from the start, with nothing gained. Before an overflow, a few huge steps say enough."""
    if len(points) < 3 or values[-1] < values.min() + 1e-9 * abs(values.min()):
        return False
    distance = np.abs(points - points[0])
    if ended_early:
        return bool(
            (distance[-1] > 100 * np.maximum(distance[1], np.abs(points[0]))).any()
            or (distance[-1] > 1e6 * np.abs(points[0]))[points[0] != 0].any()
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
    return bool((changes > 0).sum() >= max(3, 0.05 * len(changes)) and halves[1] > 1e-6 * halves[0])


def iterations_needed(values: Array, goal: float, tolerance: float) -> float:
    """At the recent rate of progress."""
    span = max(1, len(values) // 3)
    gaps = np.maximum(values[[-min(len(values), 1 + span), -1]] - goal, tolerance)
    rate = np.log(gaps[0] / gaps[1]) / span
    return float(np.log(gaps[1] / tolerance) / rate) if rate > 0 else np.inf
