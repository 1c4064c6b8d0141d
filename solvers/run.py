"""One live run: the loop on a batch of one, with every iterate kept."""

from typing import NamedTuple

import numpy as np

from .arrays import Array
from .cancellation import Cancelled, cancel_when
from .loop import turns
from .methods import Method, State, Status, choose
from .problem import LARGE, Problem
from .spec import Spec
from .starts import find_start
from .trace import Trace

DETAIL_CELLS = 4_000_000  # Steps are kept in detail until their matrices fill this many numbers,
DETAIL_STEPS = 5_000  # or there are this many of them.


class Step(NamedTuple):
    """How one iterate led to the next."""

    before: State  # The method's state when it made the trial that was accepted.
    rejected: tuple[Array, ...]  # Trial points, in order.


class Run:
    def __init__(self, problem: Problem, spec: Spec) -> None:
        self.problem = problem
        self.spec = spec
        self.method: Method = choose(spec.method, problem)
        self.start: Array = find_start(problem, spec)
        self.limit = self.method.limit if spec.max_iter is None else spec.max_iter
        self.trace = Trace(problem.names)
        self.steps: list[Step] = []  # steps[i] leaves iterate i. Very long runs keep only the first.
        self.status = Status.RUNNING
        self.evaluations = 0
        self.state: State | None = None  # The method's, at the last iterate.
        self.escape: Array | None = None  # Where a step landed on an undefined objective.
        self._stop_wanted = False

    @property
    def end(self) -> Array:
        point: Array = self.trace.points[-1]
        return point

    def stop(self) -> None:
        """Ask `finish` to return at the last iterate reached. Safe from any thread."""
        self._stop_wanted = True

    def finish(self) -> "Run":
        """Iterate until the method stops, appending to `trace` on the way."""
        try:
            with cancel_when(lambda: self._stop_wanted and self.state is not None):
                self._iterate()
        except Cancelled:
            if not self._stop_wanted or self.state is None:
                raise
            self.status = Status.STOPPED
        return self

    def _iterate(self) -> None:
        stepper = self.method.on(self.problem, self.problem.geometry, self.spec.tol)
        detail = min(DETAIL_STEPS, DETAIL_CELLS // len(self.start) ** 2)
        suspicious = 20 if self.problem.work < LARGE else 6
        rejected: list[Array] = []
        for turn in turns(stepper, self.start[None], self.limit):
            state, status = turn.state, Status(turn.status[0])
            if self.state is not None and status == Status.UNDEFINED:
                self.escape = state.point[0]
            elif state.moved[0]:
                if self.state is not None and len(self.steps) < detail:
                    self.steps.append(Step(self.state, tuple(rejected)))
                rejected.clear()
                self.state = state
                with np.errstate(all="ignore"):
                    objective = self.problem.sign * state.value[0]
                    self.trace.append(state.point[0], objective, stepper.gradient_norm(state))
            else:
                rejected.append(state.trial[0])
                self.state = state
            self.evaluations = stepper.evaluations
            if status == Status.RUNNING and state.moved[0] and turn.iterations[0] == suspicious:
                with np.errstate(all="ignore"):
                    status = Status.POINTLESS if self.problem.lacks_optimum(state.point[0]) else status
            self.status = status
            if status != Status.RUNNING:
                return
