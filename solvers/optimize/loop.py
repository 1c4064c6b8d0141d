"""The one loop that every run goes through, alone or in a batch of thousands."""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..geometry import Geometry
from ..numerics.arrays import EPS, Array, Index, Mask, each, every, some, take
from ..numerics.cancellation import checkpoint
from ..numerics.passes import threads, together
from ..problem import Problem
from .methods import Method, State, Status, Stepper

__all__ = ["Ends", "Status", "Turn", "settle", "turns"]

RETURN = 1e-6  # Back within this share of its swing, a coordinate has returned.
FIRST_LOOKOUT = 8
ESCAPE = 1e40
CROWD = 16_000  # Starts from which numpy, and not Python, takes the time.


class Turn(NamedTuple):
    rows: Index  # Which of the starts are still here.
    state: State
    status: Any
    iterations: Index


class Ends(NamedTuple):
    point: Array
    value: Array
    status: Any
    iterations: Index


class Lookout(NamedTuple):
    """Brent's cycle finder: remember one iterate, and replace it at doubling intervals."""

    anchor: Array
    swing: Array

    def returned(self, points: Array) -> tuple["Lookout", Mask]:
        gap = np.abs(points - self.anchor)
        swing = np.maximum(self.swing, gap)
        slack = RETURN * swing + 4 * EPS * np.abs(points)
        return Lookout(self.anchor, swing), each(gap <= slack)


def turns(stepper: Stepper, starts: Array, limit: int) -> Iterator[Turn]:
    """The starts, then the outcome of each trial. A row appears last with the status that stopped it."""
    with np.errstate(all="ignore"):
        state = stepper.begin(starts)
    rows, iterations = np.arange(len(starts)), np.zeros(len(starts), np.intp)
    floor, lookout, count = None, None, 0
    while True:
        with np.errstate(all="ignore"):
            stops = [(iterations >= limit, Status.LIMIT)] if count >= limit else []
            if floor is not None:
                stops.append((state.value < floor, Status.ESCAPED))
            if lookout is not None:
                lookout, returned = lookout.returned(state.point)
                stops.append((returned, Status.CYCLED))
            status = state.status
            for holds, code in stops:
                if some(holds):
                    status = np.where(holds & (state.status == Status.RUNNING), np.int8(code), status)
            if count == FIRST_LOOKOUT:
                floor = np.where(state.value < 0, ESCAPE * state.value, -np.inf)
            if not stepper.guarded and count >= FIRST_LOOKOUT and count.bit_count() == 1:
                lookout = Lookout(state.point, np.zeros_like(state.point))
        yield Turn(rows, state, status, iterations)

        if some(status):
            if every(status):
                return
            going = np.flatnonzero(np.logical_not(status))
            rows, state, iterations = rows[going], take(state, going), iterations[going]
            floor, lookout = take(floor, going), take(lookout, going)
        checkpoint()
        with np.errstate(all="ignore"):
            state = stepper.step(state)
        iterations, count = iterations + state.moved, count + 1


def settle(
    problem: Problem,
    method: Method,
    starts: Array,
    *,
    limit: int | None = None,
    tol: float | None = None,
    geometry: Geometry | None = None,
) -> Ends:
    """Run from every start, and keep only where each stopped."""
    geometry, count = geometry or problem.geometry, len(starts)
    ends = Ends(starts.copy(), np.empty(count), np.full(count, Status.SETTLED), np.zeros(count, np.intp))
    if not count or not geometry.dimension:
        return ends._replace(value=problem.sign * problem.objective(starts))
    if count >= CROWD and (shares := threads()) > 1:  # Alike starts lie together, so they are dealt out.
        run = partial(settle, problem, method, limit=limit, tol=tol, geometry=geometry)
        hands = [slice(first, None, shares) for first in range(shares)]
        for hand, dealt in zip(hands, together(run, [starts[hand] for hand in hands]), strict=True):
            for end, part in zip(ends, dealt, strict=True):
                end[hand] = part
        return ends
    stepper = method.on(problem, geometry, tol)
    for rows, state, status, iterations in turns(stepper, starts, method.limit if limit is None else limit):
        if some(status):
            done = np.flatnonzero(status)
            for end, part in zip(ends, (state.point, state.value, status, iterations), strict=True):
                end[rows[done]] = part[done]
    return ends
