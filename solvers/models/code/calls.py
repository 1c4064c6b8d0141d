"""A user's Python function, and the one door through which it is called."""

import inspect
import random
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from threading import RLock
from time import perf_counter
from typing import Any, Self

import numpy as np

from ...core.errors import InputError
from ...core.phrases import counted, settings
from ...geometry import Geometry
from ...numerics import budget
from ...numerics.arrays import Array
from ...numerics.cancellation import checkpoint
from .patience import TooSlow, Watch

REMEMBERED = 2_000  # Calls, as long as their outputs
CELLS = 2_000_000  # fill no more than this many numbers.
PATIENCE = 100  # Times the usual, for a call far from the last; but at least
LEAST_PATIENCE = 0.1  # these seconds.
ABOUT_VALUES = re.compile(r"domain|positive|negative|nonzero|\bnans?\b|\binfs?\b|finite|must be [<>]", re.I)


@dataclass(frozen=True, eq=False)
class Code:
    """What `minimize` or `fit_curve` was given."""

    function: Callable[..., Any]
    names: tuple[str, ...]
    start: Array  # NaN where the user gave none.
    args: tuple[Any, ...] = ()
    jac: Callable[..., Any] | bool = False  # True if the function returns its gradient too.
    hess: Callable[..., Any] | None = None
    xdata: Any = None
    ydata: Array | None = None  # With this, the function is a curve.
    sigma: Array | None = None
    series: Any = None  # ydata as it was given, if that was a pandas Series.


class Entrusted(str):
    """A function's name as a spec's formula, carrying the function itself.

    Only `minimize`, `fit_curve` and the opening of a .py file make one. Saved or retyped it is plain text,
    so neither a project nor a formula can run anything.
    """

    code: Code

    def __new__(cls, name: str, code: Code | None = None) -> Self:
        text = super().__new__(cls, name)
        if code:
            text.code = code
        return text

    def __deepcopy__(self, memo: object) -> Self:
        return self


class Calls:
    """Gives `size` numbers for a point, or NaN. It keeps to the bounds and the budget, and heeds Stop."""

    def __init__(
        self,
        code: Code,
        ask: Callable[[Array], Any],
        size: int,
        geometry: Geometry,
        tariff: budget.Tariff,
        same_draws: bool = False,
        derivative: str = "",
    ) -> None:
        """`derivative` is "jac" or "hess", if `ask` calls one of those."""
        self.code, self.ask, self.size, self.same_draws, self.derivative = (
            code,
            ask,
            size,
            same_draws,
            derivative,
        )
        self.lower, self.upper, self.tariff = geometry.lower, geometry.upper, tariff
        self.undefined = np.full(size, np.nan)
        self.complaint = ""  # Why the last call gave no numbers.
        self._proven = False  # It has given numbers at least once.
        self._watch, self._last = Watch(), np.empty(0)
        self._known: dict[bytes, Array] = {}
        self._lock = RLock()  # Nobody promised that the function is safe in two threads.

    def __call__(self, point: Array) -> Array:
        with self._lock:
            if (outputs := self._known.get(key := point.tobytes())) is None:
                outputs = self._known[key] = self.afresh(point)
                if len(self._known) > min(REMEMBERED, 1 + CELLS // self.size):
                    del self._known[next(iter(self._known))]
            return outputs

    def batch(self, points: Array) -> Array:
        return np.array([self(point) for point in points]).reshape(len(points), self.size)

    def afresh(self, point: Array) -> Array:
        if not ((self.lower <= point) & (point <= self.upper) & np.isfinite(point)).all():
            return self.undefined
        try:
            return self._numbers(self.made(self.ask, point))
        except TooSlow:
            self.complaint = "takes a hundred times as long as elsewhere"
            return self.undefined
        except Exception as error:
            # A ValueError is as often a slip of the pen as a parameter out of range. So until the function
            # has worked once, its words must say which.
            harmless = isinstance(error, ArithmeticError | np.linalg.LinAlgError | Warning) or (
                isinstance(error, ValueError) and (self._proven or ABOUT_VALUES.search(str(error)))
            )
            if not harmless or (isinstance(error, InputError) and not self._proven):
                error.add_note(f"Newtonscope called the function with {settings(self.code.names, point)}.")
                raise
            self.complaint = f"raises {type(error).__name__}: {error}"
            return self.undefined

    def made(self, ask: Callable[[Array], Any], point: Array) -> Any:
        """One call, paid for and timed."""
        checkpoint()
        if allowance := budget.active():
            allowance.spend(self.tariff, bool(self.derivative))
        with self._lock, _rewound(self.code) if self.same_draws else nullcontext():
            began, self.complaint = perf_counter(), ""
            patience = max(PATIENCE * self.tariff.seconds, LEAST_PATIENCE)
            returned = self._watch.within(patience, lambda: self._familiar(point), lambda: ask(point.copy()))
            self.tariff.record(perf_counter() - began)
            self._last = point.copy()
            return returned

    def _familiar(self, point: Array) -> bool:
        """The first call is always waited for, and so is one close to the last that ended."""
        return not len(self._last) or np.allclose(point, self._last, 0.1, 1e-4 * np.abs(self._last).max())

    def _numbers(self, returned: Any) -> Array:
        outputs = np.asarray(returned.toarray() if hasattr(returned, "toarray") else returned)
        if outputs.dtype.kind == "c":  # As from a negative number to a fractional power.
            outputs = np.where(outputs.imag == 0, outputs.real, np.nan)
        constant = outputs.size == 1 and self.code.ydata is not None
        if returned is None or outputs.dtype.kind in "US" or not (outputs.size == self.size or constant):
            given = counted(outputs.size, "number") if outputs.dtype.kind in "fiub" else repr(returned)[:40]
            raise InputError(
                f"{self.derivative or 'The function'} must return {counted(self.size, 'number')}, "
                f"but it returned {given}."
            )
        self._proven = True
        outputs = outputs.astype(float).ravel()  # A copy, since the function may reuse its array.
        return outputs if outputs.size == self.size else np.full(self.size, outputs[0])


@contextmanager
def _rewound(code: Code) -> Iterator[None]:
    """Puts the generators that the function can see back as they were, so that each call draws alike."""
    seen = list(code.args)
    if inspect.isfunction(code.function):
        scope = inspect.getclosurevars(code.function)
        seen += [*scope.nonlocals.values(), *code.function.__globals__.values()]
    bits = [
        (one.bit_generator, one.bit_generator.state) for one in seen if isinstance(one, np.random.Generator)
    ]
    plain, legacy = random.getstate(), np.random.get_state()  # noqa: NPY002
    try:
        yield
    finally:
        random.setstate(plain)
        np.random.set_state(legacy)  # noqa: NPY002
        for generator, state in bits:
            generator.state = state
