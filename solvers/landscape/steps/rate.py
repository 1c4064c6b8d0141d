"""How fast a run is closing in."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ...core.trace import Trace

RECENT = 200  # Steps looked at.


@dataclass(frozen=True)
class Rate:
    kind: Literal["exact", "quadratic", "superlinear", "linear", "sublinear"]
    sentence: str


def convergence_rate(trace: Trace, iterate: int | None = None) -> Rate | None:
    """As seen in the steps up to this iterate, or the last. None if they are too few or do not shrink."""
    last = len(trace) - 1 if iterate is None else iterate
    table = Trace(trace.names, trace.table[max(0, last - RECENT) : last + 1])
    if len(table) < 2:
        return None
    with np.errstate(all="ignore"):
        steps = table.step_length[1:]
        # Steps at the level of rounding say nothing about the method.
        steps = steps[steps > 1e-13 * max(np.abs(table.points[-1]).max(), 1e-3 * steps[0])]
        if len(steps) == 1 and table.gradient_norm[-1] <= 1e-9 * table.gradient_norm[0]:
            return Rate("exact", "One step reached the answer.")
        shrinkage = np.diff(np.log(steps))
    if len(shrinkage) < 2 or not np.isfinite(shrinkage).all():
        return None
    before, latest = shrinkage[-2:]
    if before < -0.5 and latest < min(1.6 * before, np.log(0.05)):
        return Rate(
            "quadratic", "Quadratic convergence: each step about doubles the number of correct digits."
        )
    # An even number of ratios, so that a zigzag's long and short steps cancel.
    span = max(2, len(shrinkage) // 4 * 2)
    recent, earlier = shrinkage[-span:].mean(), shrinkage[-2 * span : -span]
    if recent > -1e-4:
        return None
    if shrinkage[-2:].mean() < min(
        np.log(0.1), 1.3 * shrinkage[:-2].mean() if len(shrinkage) > 2 else -np.inf
    ):
        return Rate("superlinear", "Superlinear convergence: the steps shrink faster and faster.")
    if recent > np.log(0.9) and earlier.size and recent > 0.6 * earlier.mean():
        return Rate("sublinear", "Sublinear convergence: the steps shrink more and more slowly.")
    digit = np.log(0.1) / recent
    pace = f"one more correct digit every {digit:,.0f} steps" if digit >= 1.5 else "a digit or more a step"
    return Rate(
        "linear", f"Linear convergence: each step is about {np.exp(recent):.3g} times the last, {pace}."
    )
