"""The vocabulary of diagnosis, shared by the general checks and those that models bring."""

from dataclasses import dataclass
from typing import Literal

from ..numerics.arrays import Array, Index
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
    "start", "method", "separation", "collinear", "not-identified", "runaway", "collapse", "unbounded"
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


@dataclass(frozen=True)
class Finding:
    verdict: Verdict
    message: str
    cause: Cause | None = None
    culprits: tuple[str, ...] = ()
    evidence: Evidence | None = None
    checks: tuple[Check, ...] = ()
    period: int | None = None
    at_bound: bool = False
    caution: str = ""  # Shown prominently beside `converged`.
    ideas: tuple["Idea", ...] = ()


@dataclass(frozen=True)
class Idea:
    """A remedy that has not been tried yet."""

    description: str
    spec: Spec
    group: str = ""  # Of the ideas in one group, only the first that works is offered.
    # The group "any" is tried only while nothing has worked.
    last_resort: bool = False  # It gives up part of the question, so other remedies come first.
