"""One live run: the loop on a batch of one, with every iterate kept."""

from collections.abc import Callable, Sequence

import numpy as np

from .core.errors import InputError
from .core.findings import Fate, Finding, Runaway
from .core.spec import Spec
from .core.trace import Trace
from .numerics.arrays import Array, take
from .numerics.budget import Budget, Spent, active
from .numerics.cancellation import Cancelled, cancel_when
from .optimize.history import History
from .optimize.loop import Iteration, iterate
from .optimize.methods import Method, State, Status, Step, Stepper, choose
from .optimize.methods.scipy import Scipy
from .probes import Probes, affordable, find_start
from .probes.tolerances import REAL
from .problem import LARGE, Problem

DETAIL_CELLS = 4_000_000  # Steps are kept in detail until their matrices fill this many numbers,
DETAIL_STEPS = 5_000  # or there are this many of them.
LONG = 50  # Steps. Few healthy runs take more.
LOOKS = 3 ** np.arange(6)  # The model examines a long run at these multiples of a first count of steps.


class Run:
    def __init__(self, problem: Problem, spec: Spec) -> None:
        self.problem = problem
        self.spec = spec
        self.method: Method = choose(spec.method, problem.objective)
        self.budget = active() or Budget(problem.objective.tariff)  # A remedy's run shares that of its cause.
        try:
            with self.budget.active():
                self.start: Array = find_start(problem, spec)
        except Spent:
            raise InputError("The budget of calls is too small to search for a start. Give one.") from None
        self.claim = ""  # What another optimiser says of its own run.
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
            None if self.claim else self.method,
            self.method.guarded,
            self.spec.tol,
            automatic,
            self.escape,
            refused,
            bool(self.claim) or not (self.limit or automatic),
            self.claim,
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

    def finish(self) -> Run:
        """Iterate until the method stops, appending to `trace` on the way."""
        try:
            with cancel_when(lambda: self._stop_wanted and len(self.trace) > 0), self.budget.active(run=True):
                stepper = self.method.on(self.problem.objective, self.problem.geometry, self.spec.tol)
                self._follow(stepper) if isinstance(stepper, Scipy) else finish_together([self])
        except Cancelled:
            if not self._stop_wanted or not len(self.trace):
                raise
            self.status = Status.STOPPED
        except Spent:
            self.status = Status.LIMIT
            if not len(self.trace):
                self.trace.append(self.start, np.nan, np.nan)
        return self

    @np.errstate(all="ignore")
    def _follow(self, stepper: Scipy) -> None:
        objective = self.problem.objective

        def visit(point: Array) -> None:
            state = stepper.begin(point[None])
            slope = (
                np.nan if objective.tariff else stepper.gradient_norm(state)
            )  # Calls are for scipy to spend.
            self.trace.append(point, objective.sign * objective.value(point[None])[0], slope)

        visit(self.start)
        self.status, claim = stepper.follow(self.start, self.limit, visit)
        self.claim, self.evaluations = f"{self.method.label} {claim}", stepper.evaluations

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
        if status == Status.RUNNING and state.moved[0] and self._pointless(state, iteration.iterations[0]):
            status = Status.POINTLESS
        self.status = status

    @np.errstate(all="ignore")
    def _pointless(self, state: State, steps: int) -> bool:
        """Of a long run: has the model proved a fault, or is the run bound for a limit?"""
        objective, checks, point = self.problem.objective, self.problem.checks, state.point[0]
        looking = steps in (20 if objective.cost < LARGE else 6) * LOOKS
        if looking and isinstance(own := checks.examine(point), Finding):
            return own.cause in ("separation", "runaway", "collapse", "derivative")
        if steps < LONG or not self.method.guarded or self.method.many_steps or objective.convex:
            return False
        way = np.array([self.trace.points[steps // 3], point])
        if not objective.tariff and objective.cost < LARGE and affordable(objective) > REAL * LONG:
            limit = Probes(self.problem, self.spec.seed).limit_near(float(state.value[0]))
            return _heading(limit and limit.fate, way, 1)
        # The search would cost more than it saved. But the model may see a runaway that keeps its pace.
        return looking and _heading(checks.interpret(point, self.start, False), way, 2)


def _heading(fate: Fate | None, way: Array, pace: float) -> bool:
    """Whether, from one point to the other, a runaway parameter has neared its limit by that factor."""
    limits = fate.limits.items() if isinstance(fate, Runaway) else ()
    gaps = (
        np.abs(1 / way[:, index] if np.isinf(limit) else way[:, index] - limit) for index, limit in limits
    )
    return any(before > pace * after for before, after in gaps)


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
