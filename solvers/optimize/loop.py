"""The one loop that every run goes through, alone or in a batch of thousands."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..geometry import Geometry
from ..numerics.arrays import Array, Index, every, some, take
from ..numerics.cancellation import checkpoint
from ..numerics.passes import threads, together
from ..problem import Objective
from .cycles import CycleDetector
from .methods import Method, State, Status, Stepper

WARM_UP = 8  # Trials, after which a run is watched for cycles and for a plunge.
PLUNGE = 1e40  # A negative value that has grown by this factor is past any meaningful size.
CROWD = 16_000  # Starts from which numpy, and not Python, takes the time.


class Iteration(NamedTuple):
    rows: Index  # Which of the starts are still here.
    state: State
    status: Any
    iterations: Index
    trials: int  # That each has made, accepted or not.


class Ends(NamedTuple):
    point: Array
    value: Array
    error: Array
    status: Any
    iterations: Index


def iterate(stepper: Stepper, starts: Array, limit: int, trials: float = np.inf) -> Iterator[Iteration]:
    """The starts, then the outcome of each trial. A row appears last with the status that stopped it."""
    with np.errstate(all="ignore"):
        state = stepper.begin(starts)
    rows, iterations = np.arange(len(starts)), np.zeros(len(starts), np.intp)
    floor, detector, count = None, None, 0
    while True:
        with np.errstate(all="ignore"):
            stops = [((iterations >= limit) | (count >= trials), Status.LIMIT)] if count >= limit else []
            if floor is not None:
                escaped = (state.value < floor) | stepper.objective.degenerate(state.point)
                stops.append((escaped, Status.ESCAPED))
            if detector is not None:
                detector, returned = detector.advanced(state.point)
                stops.append((returned, Status.CYCLED))
            status = state.status
            for holds, code in stops:
                if some(holds):
                    status = np.where(holds & (state.status == Status.RUNNING), np.int8(code), status)
            if count == WARM_UP:
                floor = np.where(state.value < 0, PLUNGE * state.value, -np.inf)
            if not stepper.guarded and count >= WARM_UP and count.bit_count() == 1:
                detector = CycleDetector(state.point, np.zeros_like(state.point))
        yield Iteration(rows, state, status, iterations, count)

        if some(status):
            if every(status):
                return
            going = np.flatnonzero(np.logical_not(status))
            rows, state, iterations = rows[going], take(state, going), iterations[going]
            floor, detector = take(floor, going), take(detector, going)
        checkpoint()
        with np.errstate(all="ignore"):
            state = stepper.step(state)
        iterations, count = iterations + state.moved, count + 1


def solve(
    objective: Objective,
    method: Method,
    starts: Array,
    *,
    limit: int | None = None,
    trials: float = np.inf,
    tol: float | None = None,
    geometry: Geometry | None = None,
    enough: Callable[[Ends, Iteration], bool] | None = None,
) -> Ends:
    """Run from every start, and keep only where each stopped.

    `trials` limits rejected steps too. `enough` sees the runs that have ended and those still going, and may
    stop them all.
    """
    geometry, count = geometry or objective.geometry, len(starts)
    value, error = np.full((2, count), np.nan)
    ends = Ends(starts.copy(), value, error, np.full(count, Status.SETTLED), np.zeros(count, np.intp))
    if not count:
        return ends
    if not geometry.dimension:
        with np.errstate(all="ignore"):
            value = objective.value(starts)
            return ends._replace(value=value, error=objective.error(starts, value))
    if count >= CROWD and (shares := threads()) > 1:
        # Neighbouring starts take similar numbers of iterations, so interleave them to balance the threads.
        run = partial(solve, objective, method, limit=limit, trials=trials, tol=tol, geometry=geometry)
        parts = [slice(first, None, shares) for first in range(shares)]
        for part, solved in zip(parts, together(run, [starts[part] for part in parts]), strict=True):
            for end, field in zip(ends, solved, strict=True):
                end[part] = field
        return ends
    stepper = method.on(objective, geometry, tol)
    limit = method.limit if limit is None else limit
    for iteration in iterate(stepper, starts, limit, trials):
        rows, state, status, iterations, _ = iteration
        if cut_short := enough is not None and enough(ends, iteration):
            status = np.where(status, status, Status.LIMIT)
        if some(status):
            done = np.flatnonzero(status)
            with np.errstate(all="ignore"):
                fields = state.point, state.value, stepper.error(state), status, iterations
            for end, field in zip(ends, fields, strict=True):
                end[rows[done]] = field[done]
        if cut_short:
            break
    return ends
