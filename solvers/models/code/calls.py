"""The one door through which a user's function is called."""

import ctypes
import gc
import random
import re
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from threading import Thread, get_ident
from time import perf_counter, process_time, sleep
from types import ModuleType
from typing import Any, Literal

import numpy as np

from ...core.errors import InputError
from ...core.phrases import counted, settings
from ...geometry import Geometry
from ...numerics.arrays import Array, every
from ...numerics.budget import Tariff, active
from ...numerics.cancellation import checkpoint
from .arguments import Code

REMEMBERED = 2_000  # Calls, as long as their outputs
CELLS = 2_000_000  # fill no more than this many numbers.
PATIENCE = 100  # Times the usual, for a call far from the last; but at least
LEAST_PATIENCE = 0.1  # these seconds.
LOOK = 0.02  # Seconds between looks at the clock,
IDLE_LOOKS = 25  # and the looks with no call under way after which the watching thread ends.
DEPTH = 5  # References that are followed from the function, in the search for its random generators.
CALLED_WITH = "Newtonscope called it with"
ABOUT_VALUES = re.compile(  # The last words are those of the math module.
    r"domain|positive|negative|nonzero|\bnans?\b|\binfs?\b|finite|must be [<>]|expected a( number|rgument)",
    re.I,
)


def generators(code: Code) -> list[Any]:
    """Python's and numpy's own, and those among the function's globals, closure, object and arguments."""
    found: dict[int, Any] = {}
    layer: list[Any] = [code.function, code.args, random.random, np.random.rand]
    for _ in range(DEPTH):
        fresh = {id(one): one for one in gc.get_referents(*layer) if id(one) not in found}
        found |= fresh
        layer = [one for one in fresh.values() if not issubclass(type(one), (type, ModuleType))]
    kinds = random.Random, np.random.RandomState, np.random.BitGenerator
    return [one for one in found.values() if type(one) in kinds or type(one).__base__ is kinds[-1]]


@dataclass(eq=False)
class Calls:
    """Gives `size` numbers for a point, or NaN. It keeps to the bounds and the budget, and heeds Stop."""

    code: Code
    size: int
    geometry: Geometry
    tariff: Tariff
    rewound: list[Any]  # Generators that are put back after each call, so that every call draws alike.
    role: Literal["function", "jac", "hess"] = "function"

    def __post_init__(self) -> None:
        self.complaint = ""  # Why the last call gave no numbers.
        self.mishap = ""  # A sentence on the first error that may have been a bug, but was let pass.
        self._worked: Array | None = None  # The last point that gave numbers.
        self._known: dict[bytes, Array] = {}
        self._watch = Watch()
        self._low, self._high = np.nan_to_num([self.geometry.lower, self.geometry.upper])  # Finite.

    def __call__(self, point: Array) -> Array:
        with self.code.lock:
            if (outputs := self._known.get(key := point.tobytes())) is None:
                outputs = self._known[key] = self.afresh(point)
                if len(self._known) > min(REMEMBERED, 1 + CELLS // self.size):
                    del self._known[next(iter(self._known))]
            return outputs

    def afresh(self, point: Array) -> Array:
        code, self.complaint = self.code, ""
        try:
            if every((self._low <= point) & (point <= self._high)):
                outputs, self._worked = self._numbers(self.made(point, code.xdata)), point.copy()
                return outputs
        except TooSlow:
            self.complaint = "takes a hundred times as long as elsewhere"
        except Exception as error:
            if isinstance(error, AttributeError) and self._worked is None and code.x_series is not None:
                # A Series is ten times slower than an array, so only a function that needs it gets it.
                code.xdata, code.x_series = code.x_series, None
                return self.afresh(point)
            if not self._excused(error, point):
                error.add_note(f"{CALLED_WITH} {settings(code.names, point)}.")
                raise
            self.complaint = f"raises {type(error).__name__}: {error}"
        return np.full(self.size, np.nan)

    def made(self, point: Array, xdata: Any) -> Any:
        """One call, paid for and timed."""
        checkpoint()
        if budget := active():
            budget.spend(self.tariff, self.role != "function")
        code, function = self.code, getattr(self.code, self.role)
        arguments = (point.copy(), *code.args) if code.ydata is None else (xdata, *point)
        patience = max(PATIENCE * self.tariff.seconds, LEAST_PATIENCE)
        with code.lock:
            states, began = [one.__getstate__() for one in self.rewound], perf_counter()
            try:
                returned = self._watch.within(patience, lambda: self._familiar(point), function, *arguments)
            except SystemExit as error:  # It must not end the window, or a script at a mere trial point.
                raise RuntimeError(f"sys.exit({error.code!r})").with_traceback(error.__traceback__) from None
            finally:
                for generator, state in zip(self.rewound, states, strict=True):
                    generator.__setstate__(state)
            self.tariff.record(perf_counter() - began)
            return returned

    def _excused(self, error: Exception, point: Array) -> bool:
        """Whether the point is to blame, and so is merely undefined. Otherwise the function has a bug."""
        if isinstance(error, ArithmeticError | np.linalg.LinAlgError | Warning):
            return True
        if self._worked is None:  # A ValueError is as often a slip of the pen, so its words must say which.
            ours = isinstance(error, InputError)
            return isinstance(error, ValueError) and not ours and bool(ABOUT_VALUES.search(str(error)))
        if isinstance(error, ValueError):
            return True
        # Searches and pictures go where the user never asked, and where a failed solver raises anything.
        if isinstance(error, NameError | ImportError) or ((budget := active()) and budget.in_first_run):
            return False
        self.made(self._worked, self.code.xdata)  # If it now fails even there, that error is raised.
        mishap = f"A trial at {settings(self.code.names, point)} raised {error!r}, and counted as undefined."
        self.mishap = self.mishap or mishap
        return True

    def _familiar(self, point: Array) -> bool:
        """The first call is always waited for, and so is one close to the last that worked."""
        last = self._worked
        return last is None or np.allclose(point, last, 0.1, 1e-4 * np.abs(last).max())

    def _numbers(self, returned: Any) -> Array:
        if self.role == "function" and self.code.ydata is None:
            paired = isinstance(returned, tuple | list) and len(returned) == 2
            if paired != (self.code.jac is True):
                raise InputError("A function must return 1 number or, with jac=True, that and its gradient.")
            returned = np.append(*returned) if paired else returned
        outputs = np.asarray(returned.toarray() if hasattr(returned, "toarray") else returned)
        if outputs.dtype.kind == "c":  # As from a negative number to a fractional power.
            outputs = np.where(outputs.imag == 0, outputs.real, np.nan)
        constant = outputs.size == 1 and self.code.ydata is not None
        if returned is None or outputs.dtype.kind in "US" or not (outputs.size == self.size or constant):
            given = counted(outputs.size, "number") if outputs.dtype.kind in "fiub" else repr(returned)[:40]
            who = "The function" if self.role == "function" else self.role
            raise InputError(f"{who} must return {counted(self.size, 'number')}, but it returned {given}.")
        outputs = outputs.astype(float).ravel()  # A copy, since the function may reuse its array.
        return outputs if outputs.size == self.size else np.full(self.size, outputs[0])


class TooSlow(BaseException):
    """Not an Exception, which the user's own handlers might swallow."""


class _Call:
    def __init__(self, seconds: float, spare: Callable[[], bool]) -> None:
        self.thread, self.left, self.spare = ctypes.c_ulong(get_ident()), seconds, spare
        self.token = [None]  # Whoever takes it decides how the call ends. A lock could be left locked.
        self.sent = False

    def claim(self) -> bool:
        try:
            self.token.pop()
        except IndexError:
            return False
        return True


class Watch:
    """Breaks off a call that takes far longer than any other, as Ctrl+C would. It serves one call at a time.

    At a search's wild parameters, a differential equation can turn so stiff that one call would take hours.
    Processor time is what counts, so that a busy machine makes no difference.
    """

    _call: _Call | None = None
    _thread: Thread | None = None

    def within(self, seconds: float, spare: Callable[[], bool], work: Callable[..., Any], *args: Any) -> Any:
        """Raises `TooSlow` after that long, unless `spare()` then says to wait."""
        if not (self._thread and self._thread.is_alive()):
            self._thread = Thread(target=self._watch, daemon=True)
            self._thread.start()
        call = _Call(seconds, spare)
        try:
            self._call = call
            return work(*args)
        finally:
            if not call.claim():  # The interruption may still be on its way, and must not land later.
                while not call.sent:
                    sleep(LOOK / 10)
                ctypes.pythonapi.PyThreadState_SetAsyncExc(call.thread, None)
                raise TooSlow

    def _watch(self) -> None:
        idle = 0
        while idle < IDLE_LOOKS:
            call, before = self._call, process_time()
            sleep(LOOK)
            idle = idle + 1 if call is self._call and not (call and call.token) else 0
            if call and call.token:
                # A look that comes late was held up by something else, such as the collection of garbage.
                call.left -= min(process_time() - before, 1.5 * LOOK)
                if call.left < 0 and not call.spare() and call.claim():
                    ctypes.pythonapi.PyThreadState_SetAsyncExc(call.thread, ctypes.py_object(TooSlow))
                    call.sent = True


def their_bug(error: Exception) -> InputError | None:
    """If it comes from the user's function: what it is and where, for a reader who sees no traceback."""
    notes = [note for note in getattr(error, "__notes__", ()) if note.startswith(CALLED_WITH)]
    frames = traceback.extract_tb(error.__traceback__)
    door = max((place for place, frame in enumerate(frames) if frame.filename == __file__), default=0)
    if not (notes and (theirs := frames[door + 1 :])):
        return None
    last = [frame for frame in theirs if frame.filename == theirs[0].filename][-1]  # Not within a library.
    where = f"Line {last.lineno} of {Path(last.filename).name}"
    return InputError(f"{where} raises {type(error).__name__}: {str(error).rstrip('.')}. {notes[0]}")
