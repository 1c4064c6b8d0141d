"""What a rule can find. None of it is in words yet."""

from dataclasses import dataclass
from typing import Literal

from ..core.findings import Fate, Finding
from ..numerics.arrays import Array
from ..probes import Best, Landing


@dataclass(frozen=True)
class Arrived:
    """The run has got as far as any could: to an optimum, a ridge, or the road to a limit."""

    landing: Landing
    fate: Fate
    excuse: str = ""


@dataclass(frozen=True)
class Beaten:
    """It reached an optimum, but not the best."""

    best: Best


@dataclass(frozen=True)
class Adrift:
    """It follows a valley to some limit, although something better lies elsewhere."""

    fate: Fate
    best: Best


@dataclass(frozen=True)
class Swamped:
    """The error of the objective hides whatever there is to gain."""


@dataclass(frozen=True)
class Undefined:
    point: Array
    when: Literal["start", "step", "end"]


@dataclass(frozen=True)
class Cycle:
    period: int


@dataclass(frozen=True)
class Wandering:
    """It rises and falls with no period."""


@dataclass(frozen=True)
class Flight:
    """Ever longer steps gain nothing."""


@dataclass(frozen=True)
class Plateau:
    idle: tuple[str, ...]  # Parameters that have no effect here.


@dataclass(frozen=True)
class Level:
    """There is no slope, but this is no optimum."""

    on_ridge: bool = False


@dataclass(frozen=True)
class NoStep:
    """There is a slope but no curvature, so the full step is infinite."""


@dataclass(frozen=True)
class Unfinished:
    stopped_by: Literal["user", "tolerance", "limit"]


@dataclass(frozen=True)
class OffCourse:
    """It stopped at its limit, and with more iterations would cycle or break down."""

    cycles: bool


@dataclass(frozen=True)
class Crawl:
    needed: float  # Further iterations at this rate; infinite if that is not known.


@dataclass(frozen=True)
class Stuck:
    wall: Finding | None  # Why its trials were undefined, if they were.


Fact = (
    Arrived | Beaten | Adrift | Swamped | Undefined | Cycle | Wandering | Flight | Plateau | Level | NoStep
    | Unfinished | OffCourse | Crawl | Stuck | Finding
)  # fmt: skip
