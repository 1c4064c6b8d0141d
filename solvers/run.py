"""One live run: the loop on a batch of one, with every iterate kept."""

from collections.abc import Callable, Sequence

import numpy as np

from .core.findings import Finding
from .core.spec import Spec
from .core.trace import Trace
from .numerics.arrays import Array, take
from .numerics.cancellation import Cancelled, cancel_when
from .optimize.history import History
from .optimize.loop import Iteration, iterate
from .optimize.methods import Method, State, Status, Step, Stepper, choose
from .probes import find_start
from .problem import LARGE, Problem

DETAIL_CELLS = 4_000_000  # Steps are kept in detail until their matrices fill this many numbers,
DETAIL_STEPS = 5_000  # or there are this many of them.


class Run:
    def __init__(self, problem: Problem, spec: Spec) -> None:
        self.problem = problem
        self.spec = spec
        self.method: Method = choose(spec.method, problem.objective)
        self.start: Array = find_start(problem, spec)
        self.limit = self.method.limit if spec.max_iter is None else spec.max_iter
        self.trace = Trace(problem.names)
        self.status = Status.RUNNING
        self.evaluations = 0
        self.state: State | None = None  # The method's, at the last iterate.
        self.escape: Array | None = None  # Where a step landed on an undefined objective.
        self._describe: Callable[[State], Step] = lambda state: Step()
        self._steps: list[tuple[State, tuple[Array, ...]]] = []  # With the trials that each rejected.
        self._rejected: list[Array] = []
        self._aim = np.empty((0, len(self.start)))
        self._stop_wanted = False

    @property
    def end(self) -> Array:
        point: Array = self.trace.points[-1]
        return point

    @property
    def history(self) -> History:
        refused = () if self.state is None else (self.state.trial[0], *self._aim)
        automatic = not self.spec.start
        return History(
            self.trace,
            self.status,
            self.method,
            self.method.guarded,
            self.spec.tol,
            automatic,
            self.escape,
            refused,
        )

    @np.errstate(all="ignore")
    def step(self, iterate: int) -> Step:
        """The one that leaves this iterate. Of a very long run, only the first and the last are kept."""
        state, rejected = self._steps[iterate] if iterate < len(self._steps) else (self.state, ())
        if state is None or not np.array_equal(state.point[0], self.trace.points[iterate]):
            return Step()
        return self._describe(take(state, 0))._replace(rejected=rejected)

    def stop(self) -> None:
        """Ask `finish` to return at the last iterate reached. Safe from any thread."""
        self._stop_wanted = True

    def finish(self) -> "Run":
        """Iterate until the method stops, appending to `trace` on the way."""
        try:
            with cancel_when(lambda: self._stop_wanted and self.state is not None):
                finish_together([self])
        except Cancelled:
            if not self._stop_wanted or self.state is None:
                raise
            self.status = Status.STOPPED
        return self

    def record(self, stepper: Stepper, iteration: Iteration) -> None:
        state, status = iteration.state, Status(iteration.status[0])
        if self.state is not None and status == Status.UNDEFINED:
            self.escape = state.point[0]
        elif state.moved[0]:
            detail = min(DETAIL_STEPS, DETAIL_CELLS // len(self.start) ** 2)
            if self.state is not None and len(self._steps) < detail:
                self._steps.append((self.state, tuple(self._rejected)))
            self._rejected.clear()
            self.state, self._describe = state, stepper.describe
            with np.errstate(all="ignore"):
                objective = self.problem.objective.sign * state.value[0]
                self.trace.append(state.point[0], objective, stepper.gradient_norm(state))
        else:
            self._rejected.append(state.trial[0])
            self.state = state
        self.evaluations, self._aim = stepper.evaluations, stepper.aim(self.state or state)
        suspicious = 20 if self.problem.objective.cost < LARGE else 6
        if status == Status.RUNNING and state.moved[0] and iteration.iterations[0] == suspicious:
            with np.errstate(all="ignore"):
                own = self.problem.checks.examine(state.point[0])
            if isinstance(own, Finding) and own.cause in ("separation", "runaway"):
                status = Status.POINTLESS
        self.status = status


def finish_together(runs: Sequence[Run]) -> None:
    """Runs that differ only in their starts. A few cost little more than one."""
    first = runs[0]
    stepper = first.method.on(first.problem.objective, first.problem.geometry, first.spec.tol)
    for iteration in iterate(stepper, np.array([run.start for run in runs]), first.limit):
        for place, row in enumerate(iteration.rows.tolist()):
            if runs[row].status == Status.RUNNING:
                runs[row].record(
                    stepper,
                    iteration if len(iteration.rows) == 1 else take(iteration, slice(place, place + 1)),
                )
        if all(run.status != Status.RUNNING for run in runs):
            return
