"""Keeps a long computation from showing more stages than anyone can see."""

from collections.abc import Iterator
from time import monotonic

INTERVAL = 0.25


def paced(progress: Iterator[float]) -> Iterator[float]:
    """Exhaust the work, passing on its progress at intervals."""
    shown = monotonic()
    for share in progress:
        if monotonic() - shown >= INTERVAL:
            yield share
            shown = monotonic()
