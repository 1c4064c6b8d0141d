"""Commands that wait for a worker or for the user, written as straight lines on the GUI thread.

    @task
    async def save(self) -> None:
        await ask(window, "Replace it?", ...)
        await workspace.work("save", write)

A wait for a job that fails, or is cancelled or superseded, never returns. So the task ends there.
"""

from collections.abc import Callable, Coroutine, Generator
from contextlib import suppress
from functools import wraps
from types import coroutine
from typing import Any

from PySide6.QtCore import Qt, SignalInstance


class Declined(Exception):
    """Ends a task quietly, as when the user cancels a dialog."""


@coroutine
def reply(request: Callable[[Callable[[Any], None]], object]) -> Generator[object, Any, Any]:
    """Wait for a callback: `request` is given the function to call, and its argument is returned."""
    return (yield request)


async def emitted(signal: SignalInstance) -> Any:
    """Wait for its next emission, and return its argument."""
    once = Qt.ConnectionType.SingleShotConnection
    return await reply(lambda resume: signal.connect(lambda value=None: resume(value), once))


def task[**Given](command: Callable[Given, Coroutine[Any, Any, None]]) -> Callable[Given, None]:
    """A call runs the command as far as its first wait, and returns."""

    @wraps(command)
    def start(*given: Given.args, **named: Given.kwargs) -> None:
        _resume(command(*given, **named), None)

    return start


def _resume(steps: Coroutine[Any, Any, None], outcome: object) -> None:
    with suppress(StopIteration, Declined):
        request = steps.send(outcome)
        request(lambda outcome: _resume(steps, outcome))
