"""The record of what can be said at an optimum."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any, NamedTuple
lazy from statistics import NormalDist

lazy from scipy.special import stdtrit

from ..numerics.arrays import Array
from ..problem import Sampling

LEVEL = 0.95


@cache
def quantile(degrees: int | None) -> float:
    """The standard errors from an estimate to the end of its Wald interval."""
    if degrees is None:
        return NormalDist().inv_cdf((1 + LEVEL) / 2)
    return float(stdtrit(degrees, (1 + LEVEL) / 2))


class Estimate(NamedTuple):
    name: str
    value: float
    std_error: float | None = None
    statistic: float | None = None
    p_value: float | None = None
    interval: tuple[float, float] | None = None  # At `LEVEL`. A side that is never reached is infinite.
    note: str = ""  # Such as "fixed", "at its bound" or "derived".


@dataclass(frozen=True)
class Inference:
    estimates: list[Estimate]  # With Wald's intervals, which cost nothing.
    withheld: str = ""  # Why there are no standard errors, if there are none.
    statistic_name: str = "z"
    statistics: dict[str, float] = field(default_factory=dict)
    covariance: Array | None = None
    sampling: Sampling | None = None
    profiled: bool = False  # The intervals in `table` come from the profile.
    refine: Callable[[], list[Estimate]] | None = field(default=None, repr=False, compare=False)

    @cached_property
    def table(self) -> list[Estimate]:
        """With the final intervals, and then the derived quantities. Profiles take many refits."""
        return self.refine() if self.refine else self.estimates

    @property
    def explanation(self) -> str:
        if self.withheld:
            return ""
        kind = "profile intervals" if self.profiled else "symmetric (Wald) intervals"
        tested = any(row.p_value is not None for row in self.estimates)
        return f"These are {LEVEL:.0%} {kind}." + " Each p tests whether that parameter is zero." * tested

    def column(self, part: str) -> dict[str, Any] | None:
        if self.withheld:
            return None
        rows = self.table[: len(self.estimates)] if part == "interval" else self.estimates
        return {row.name: getattr(row, part) for row in rows}
