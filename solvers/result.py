"""What a fit returns. The attributes named in `KEYS` are the JSON keys."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from .core.findings import Cause, Check, Evidence, Idea, Verdict
from .core.spec import Spec

if TYPE_CHECKING:
    from .inference.wald import Inference
    from .run import Run

TITLES: dict[Verdict, str] = {
    "converged": "Converged",
    "cycling": "Cycling",
    "stalled": "Stalled",
    "diverging": "Diverging",
    "wrong-extremum": "Wrong kind of extremum",
    "undefined": "Undefined",
    "unfinished": "Unfinished",
    "local-optimum": "Only a local optimum",
    "not-unique": "No unique answer",
    "no-optimum": "No optimum exists",
}
BLAME: dict[Cause, str] = {
    "start": "The start is at fault, not the data.",
    "method": "The method is at fault, not the data.",
    "separation": "The data are at fault, not the method.",
    "collinear": "The data are at fault, not the method.",
    "collapse": "The model asks too much of these data.",
    "not-identified": "The model is at fault, not the method.",
    "runaway": "The model is at fault, not the method.",
    "unbounded": "The model is at fault, not the method.",
}
KEYS = (
    *("verdict", "cause", "culprits", "message", "period", "checks", "method", "iterations", "objective"),
    *("estimates", "rows_used", "rows_dropped", "std_errors", "at_bound", "remedies", "notices"),
    *("more_iterations_help", "start", "intervals", "p_values", "statistics", "tried"),
)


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


@dataclass(frozen=True)
class Result:
    verdict: Verdict
    cause: Cause | None
    culprits: list[str]
    message: str
    period: int | None
    checks: list[Check]
    method: str
    iterations: int
    objective: float
    estimates: dict[str, float]
    start: dict[str, float]
    rows_used: int | None
    rows_dropped: int | None
    at_bound: bool
    notices: list[str]
    caution: str  # To be shown prominently; it is also the first notice.
    evidence: Evidence | None = field(repr=False)
    inference: Inference = field(repr=False)
    run: Run = field(repr=False)
    ideas: tuple[Idea, ...] = field(repr=False)  # Changes to the model for `try_remedies` to try.
    remedies: list[Remedy] = field(default_factory=list)
    tried: list[str] = field(default_factory=list)  # Remedies that did not work.

    @property
    def title(self) -> str:
        return TITLES[self.verdict] + (f", period {self.period}" if self.period else "")

    @property
    def blame(self) -> str:
        blame = BLAME[self.cause] if self.cause and not self.more_iterations_help else ""
        return blame.replace("not the data", "not the function") if self.rows_used is None else blame

    @property
    def more_iterations_help(self) -> bool:
        return self.verdict == "unfinished"

    @property
    def outlook(self) -> str:
        if self.verdict == "converged":
            return ""
        return "More iterations " + ("should help." if self.more_iterations_help else "will not help.")

    @property
    def std_errors(self) -> dict[str, float | None] | None:
        return self.inference.column("std_error")

    @property
    def intervals(self) -> dict[str, tuple[float, float] | None] | None:
        return self.inference.column("interval")

    @property
    def p_values(self) -> dict[str, float | None] | None:
        return self.inference.column("p_value")

    @property
    def statistics(self) -> dict[str, float]:
        return self.inference.statistics

    def to_dict(self) -> dict[str, Any]:
        """Ready for strict JSON: None for anything that is not finite."""
        return {key: _plain(getattr(self, key)) for key in KEYS}

    def __str__(self) -> str:
        from .summary import summarize

        return summarize(self)


def _plain(value: Any) -> Any:
    if isinstance(value, Check | Remedy):
        value = {key: item for key, item in vars(value).items() if key not in ("evidence", "spec")}
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    value = value.item() if hasattr(value, "item") else value
    return None if isinstance(value, float) and not math.isfinite(value) else value
