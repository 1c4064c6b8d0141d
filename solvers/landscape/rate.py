"""How fast a run is closing in."""

from dataclasses import dataclass
from typing import Literal

from ..trace import Trace


@dataclass(frozen=True)
class Rate:
    kind: Literal["exact", "quadratic", "superlinear", "linear", "sublinear"]
    sentence: str


def convergence_rate(trace: Trace, iterate: int | None = None) -> Rate | None:
    """As seen in the steps up to this iterate, or the last. None if they are too few or do not shrink."""
    raise NotImplementedError
