"""The vocabulary of diagnosis, shared by the general rules and the checks that models bring."""

from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

from ..numerics.arrays import Array, Index
from .phrases import agree, listed
from .spec import Spec

Verdict = Literal[
    "converged",
    "cycling",
    "stalled",
    "diverging",
    "wrong-extremum",
    "undefined",
    "unfinished",
    "local-optimum",
    "not-unique",
    "no-optimum",
]
Cause = Literal[
    "start",
    "method",
    "data",
    "separation",
    "collinear",
    "not-identified",
    "runaway",
    "collapse",
    "unbounded",
    "derivative",
    "noise",
]


@dataclass(frozen=True)
class Evidence:
    """What the views light up to show a finding."""

    rows: Index | None = None  # Positions in the table, from 0.
    direction: Array | None = None  # Flat or runaway, in the parameters.
    points: Array | None = None  # (count, parameters): a cycle, a stall, a better optimum, a step too far.


@dataclass(frozen=True)
class Check:
    name: str
    passed: bool
    value: float | None
    threshold: float | None
    detail: str  # Value and threshold in a few words.
    evidence: Evidence | None = None
    meaning: str | None = None  # Of a pass, in ordinary words. None if the name says it; "" if it is trivial.


class Subject(str):
    """A notice that says what the model is about, and so belongs beside the verdict."""


@dataclass(frozen=True)
class Idea:
    """A remedy that has not been tried yet."""

    description: str
    spec: Spec
    group: str = ""  # Of the ideas in one group, only the first that works is offered.
    # The group "any" is tried only while nothing has worked.
    last_resort: bool = False  # It gives up part of the question, so other remedies come first.
    # Values for a second try, if the idea fails from the automatic start or with a worse fit than `at_most`.
    start: dict[str, float] = field(default_factory=dict)
    at_most: float | None = None  # Of the value that is minimised.
    as_is: bool = False  # Its spec keeps its own start and method, although the problem changes.
    keeps_model: bool = False  # It changes only how the objective is computed.
    reveals: str = ""  # A sentence for the verdict, if the idea works.


@dataclass(frozen=True)
class Remedy:
    """A change that has been run, and worked."""

    description: str
    changes_model: bool
    verdict: Verdict
    objective: float
    estimates: dict[str, float]
    arguments: list[str]
    outcome: str  # One sentence on where it led.
    spec: Spec = field(repr=False)  # Run this to apply it.
    keywords: dict[str, Any] = field(default_factory=dict)  # Or add these to `minimize` or `fit_curve`.


@dataclass(frozen=True)
class Caution:
    """A reason not to lean on an optimum. It leaves the verdict as it is."""

    text: str
    ideas: tuple[Idea, ...] = ()
    topic: str = ""  # An idea works if its own fit has no caution on this topic.


def barely_determined(names: tuple[str, ...]) -> Caution:
    return Caution(
        f"The data barely determine {listed(names)}: very different values fit almost as well, "
        f"so do not lean on {agree(names, 'its estimate', 'their estimates')}."
    )


@dataclass(frozen=True)
class Finding:
    """A verdict in words."""

    verdict: Verdict
    message: str
    cause: Cause | None = None
    culprits: tuple[str, ...] = ()
    evidence: Evidence | None = None
    checks: tuple[Check, ...] = ()
    period: int | None = None
    at_bound: bool = False
    ideas: tuple[Idea, ...] = ()
    title: str = ""  # In place of the verdict's usual one.


@dataclass(frozen=True)
class Optimum:
    verdict: ClassVar[Verdict] = "converged"
    probed: bool = False  # Derivatives could not show it, as at a kink or a flat bottom, but values did.
    edge: tuple[int, ...] = ()  # Parameters that lie where the objective's domain ends.


@dataclass(frozen=True)
class Ridge:
    """Many points are equally good."""

    verdict: ClassVar[Verdict] = "not-unique"
    culprits: tuple[int, ...]
    directions: Array  # As columns.
    switched_off: tuple[int, ...] = ()  # Parameters that are best at zero, which frees the culprits.


@dataclass(frozen=True)
class Runaway:
    """The objective keeps improving on the way to a limit that is never reached."""

    verdict: ClassVar[Verdict] = "no-optimum"
    limits: dict[int, float]  # For each culprit: plus or minus infinity, zero, or the edge of the domain.
    ahead: Array  # A point further along.
    unbounded: bool = False  # The objective itself has no limit.


Fate = Optimum | Ridge | Runaway | Finding  # Where a descent ends. A model's own proof comes worded.
