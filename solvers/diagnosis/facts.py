"""What a rule can find. None of it is in words yet."""

from enum import Enum, auto
from typing import Literal, NamedTuple

from ..core.findings import Fate, Finding
from ..numerics.arrays import Array
from ..probes import Best, Landing


class Arrived(NamedTuple):
    """The run has got as far as any could: to an optimum, a ridge, or the road to a limit."""

    landing: Landing
    fate: Fate
    excuse: str = ""


class Beaten(NamedTuple):
    best: Best  # It is better than the optimum that the run reached.


class Adrift(NamedTuple):
    fate: Fate  # The limit to which the run follows a valley,
    best: Best  # although this is better.


class Undefined(NamedTuple):
    point: Array
    when: Literal["start", "step", "end"]


class Cycle(NamedTuple):
    period: int


class Plateau(NamedTuple):
    idle: tuple[str, ...]  # Parameters that have no effect here.


class Crawl(NamedTuple):
    needed: float  # Further iterations at this rate; infinite if that is not known.


class Walled(NamedTuple):
    wall: Finding  # Why the trials were undefined.


class Symptom(Enum):
    """The facts that need no figures but the history's own."""

    STOPPED = auto()  # By the user,
    TOLERANCE = auto()  # by their tolerance,
    LIMIT = auto()  # or by the limit on iterations, while on course.
    WILL_CYCLE = auto()  # At that limit, and off course.
    WILL_BREAK = auto()
    FLIGHT = auto()  # Ever longer steps gain nothing.
    WANDERING = auto()  # It rises and falls with no period.
    LEVEL = auto()  # There is no slope, but this is no optimum,
    ON_RIDGE = auto()  # or only one of a ridge of poor ones.
    NO_STEP = auto()  # There is a slope but no curvature.
    SWAMPED = auto()  # The error of the objective hides whatever there is to gain.
    STUCK = auto()


Fact = Arrived | Beaten | Adrift | Undefined | Cycle | Plateau | Crawl | Walled | Symptom | Finding
