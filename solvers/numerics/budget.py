"""One allowance of calls to a user's function, which a run, its diagnosis and its remedies share.

Pictures are drawn outside any budget: they sharpen for as long as someone waits for them.
"""

import math
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from statistics import median_low
from time import monotonic

SECONDS = 3  # What one experiment may take, roughly,
EXPERIMENTS = 30  # and how many of them a fit may by default.
SHARES = 10  # Into which a budget that the user gave is split, if that makes experiments larger.
ITERATIONS = 200  # For each parameter, in one experiment. Any more would only follow a runaway further.
THOROUGH = 7  # Times the usual calls, for the search of a quick curve that may have no start at all.
QUICK = 1e-4  # Seconds. Shorter calls are not told apart.
TIMED = 64  # The first calls, whose median time stands for all.
QUIET = 1.0  # Seconds before progress is shown, and between its lines.


class Spent(BaseException):
    """Raised in place of a call that the budget cannot pay for."""


class Tariff:
    """What a function's calls cost. Their time is rounded to a power of ten, so that results repeat."""

    def __init__(self, parameters: int, most: int | None, thorough: bool) -> None:
        self.parameters, self.most, self.thorough = parameters, most, thorough
        self.per_iteration = 2 * parameters + 1
        self.seconds = QUICK  # Of one call.
        self._times: list[float] = []

    def record(self, seconds: float) -> None:
        if len(self._times) < TIMED:
            self._times.append(seconds)
            self.seconds = max(10.0 ** round(math.log10(median_low(self._times) + 1e-9)), QUICK)

    @property
    def calls(self) -> float:
        """For one experiment."""
        wanted = max(self._ample, (self.most or 0) / SHARES)
        return min(wanted, budget.left / 3) if (budget := active()) else wanted

    @property
    def iterations(self) -> int:
        """For one experiment, summed over its starts."""
        wanted = max(ITERATIONS * max(self.parameters, 3), (self.most or 0) / SHARES / self.per_iteration)
        return int(min(wanted, self.calls / self.per_iteration))

    @property
    def limit(self) -> float:
        """For a whole fit."""
        return self.most or round(max(EXPERIMENTS * self._ample, 300 * self.per_iteration))

    def search(self) -> Callable[[], bool]:
        """Tells whether a search that begins now has had its share, and should start no further round.

        Far out, rounding passes for gain and makes each iteration dear, so rounds alone would not end it.
        """
        budget, experiments = active() or Budget(), self.parameters if self.thorough else 1
        end = budget.used + experiments * self.iterations * self.per_iteration
        return lambda: budget.used > end

    @property
    def _ample(self) -> float:
        return SECONDS / self.seconds * (THOROUGH if self.thorough and self.seconds == QUICK else 1)


class Budget:
    def __init__(self, tariff: Tariff | None = None) -> None:
        self.tariff, self.ceiling = tariff, math.inf
        self.used = 0  # All calls,
        self.derivatives = 0  # and those of them that went to a gradient or Hessian.
        self.cut_short = False  # Whether some experiment had to be given up.
        self.in_run, self._runs = False, 0  # As against the searches and probes around a run.
        self._shown, self._line = monotonic(), ""

    @property
    def in_first_run(self) -> bool:
        """The user's own, and not a remedy's."""
        return self.in_run and self._runs == 1

    @property
    def limit(self) -> float:
        return self.tariff.limit if self.tariff else math.inf

    @property
    def left(self) -> float:
        return min(self.limit, self.ceiling) - self.used

    def spend(self, tariff: Tariff, derivative: bool) -> None:
        self.tariff = self.tariff or tariff
        if self.left < 1:
            self.cut_short = True
            raise Spent
        self.used += 1
        self.derivatives += derivative
        if monotonic() - self._shown > QUIET:
            self._show(f"Newtonscope: {self.used:,} calls of at most {self.limit:,.0f}. Ctrl+C stops.")

    @contextmanager
    def active(self, run: bool = False) -> Iterator[None]:
        token, self.in_run, self._runs = _active.set(self), run, self._runs + run
        try:
            yield
        finally:
            self.in_run = False
            _active.reset(token)
            if active() is not self and self._line:
                self._show("")

    def _show(self, line: str) -> None:
        """Over the last line, where a person is watching."""
        if sys.stderr and (sys.stderr.isatty() or type(sys.stderr).__module__.startswith("ipykernel")):
            print("\r" + line.ljust(len(self._line)), end="\r", file=sys.stderr, flush=True)
        self._shown, self._line = monotonic(), line


_active: ContextVar[Budget | None] = ContextVar("budget", default=None)


def active() -> Budget | None:
    return _active.get()


@contextmanager
def optional(share: float = 0.5) -> Iterator[None]:
    """The block may use that share of the calls left. If it needs more, it is given up."""
    budget = active() or Budget()
    ceiling, budget.ceiling = budget.ceiling, budget.used + share * budget.left
    try:
        yield
    except Spent:
        pass
    finally:
        budget.ceiling = ceiling
