"""A finished run as plain data, whoever made it."""

from dataclasses import dataclass

from ..core.trace import Trace
from ..numerics.arrays import Array
from .methods import Method, Status


@dataclass(frozen=True)
class History:
    trace: Trace
    status: Status  # Why it stopped.
    method: Method | None = None  # If it is one of ours, which the diagnosis can then run further.
    guarded: bool = True  # It only ever went downhill.
    tol: float | None = None  # The user's own tolerance.
    automatic: bool = False  # The user gave no start.
    escape: Array | None = None  # Where a last step landed on an undefined objective.
    refused: tuple[Array, ...] = ()  # Points that it tried or aimed for after the last iterate.
    foreign: bool = False  # The end is someone else's answer: another optimiser's, or just given.
    claim: str = ""  # What that optimiser says of its own run.

    @property
    def start(self) -> Array:
        point: Array = self.trace.points[0]
        return point

    @property
    def end(self) -> Array:
        point: Array = self.trace.points[-1]
        return point

    @property
    def iterations(self) -> int:
        return len(self.trace) - 1
