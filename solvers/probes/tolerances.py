"""What counts as a difference, and how much an experiment may cost."""

from typing import NamedTuple

import numpy as np

from ..numerics.arrays import Array
from ..problem import Objective

REAL = 10  # Two values differ once they are this many times their errors apart.
LEVEL = 1_000  # No slope is left once a Newton step would gain less than this many errors.
MATTERS = 1e-6  # With data, a smaller share of the objective is far below any test's threshold.
PLAINLY = 1e-3  # A larger share is more than a run that stopped early could leave.
NEAR_LIMIT = 1e-4  # Within this share of a runaway's limit, going further shows nothing new.
DIGITS = 1e-9  # A step below this share of a parameter changes no digit that anyone reads.
VANISHING = 1e-6  # A parameter that has shrunk to this share of its start may be on its way to zero.
OVERFLOWING = 1e150  # Beyond this a parameter cannot even be squared.
BUDGET = 1e10  # Arithmetic for one experiment: a few seconds. Unlike time, it lets results repeat.


class Sample(NamedTuple):
    point: Array
    value: float
    error: float

    def margin(self, other: Sample) -> float:
        """By how much the two values must differ for one to be lower."""
        return float(REAL * (self.error + other.error) + LEVEL * np.spacing(abs(self.value)))

    def beats(self, other: Sample, share: float = 0.0) -> bool:
        """By more than both errors, and than that share of the other's value."""
        return bool(
            self.value == -np.inf or self.value < other.value - self.margin(other) - share * abs(other.value)
        )

    def swamped(self, depth: float) -> bool:
        """Whether the error is too large for any check to pass. `depth` is a difference that would matter."""
        return bool(self.error > MATTERS * np.fmax(abs(self.value), depth))

    @property
    def at_worst(self) -> float:
        """What rankings go by, so that lucky rounding never wins."""
        return float(np.nan_to_num(self.value + self.error, nan=np.inf))


def affordable(objective: Objective) -> int:
    """How many iterations one experiment may take, summed over its starts."""
    if objective.tariff:
        return objective.tariff.iterations
    size = len(objective.names)
    return int(BUDGET / ((objective.cost + 10 * size) * (size**2 + 100)))
