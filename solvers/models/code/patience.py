"""Giving up a call that takes far longer than any other.

A search tries wild parameters, at which a differential equation can turn so stiff that one call would take
hours. Such a call is broken off, as Ctrl+C would do it, and its point counts as undefined. Processor time is
what counts, so that a busy machine makes no difference.
"""

import ctypes
from collections.abc import Callable
from threading import Thread, get_ident
from time import process_time, sleep
from typing import Any

LOOK = 0.02  # Seconds between looks at the clock,
IDLE_LOOKS = 25  # and the looks with no call under way after which the watching thread ends.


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
    """For one call at a time."""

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
