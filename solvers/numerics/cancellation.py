"""Lets a caller break off any long computation, without a parameter threaded through all of them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_wanted: ContextVar[Callable[[], bool]] = ContextVar("wanted", default=lambda: False)


class Cancelled(BaseException):
    """Raised at the next checkpoint once the caller has lost interest."""


def checkpoint() -> None:
    if _wanted.get()():
        raise Cancelled


@contextmanager
def cancel_when(wanted: Callable[[], bool]) -> Iterator[None]:
    """Within the block, this thread's computations raise `Cancelled` soon after `wanted()` turns true."""
    outer = _wanted.get()
    token = _wanted.set(lambda: wanted() or outer())
    try:
        yield
    finally:
        _wanted.reset(token)
