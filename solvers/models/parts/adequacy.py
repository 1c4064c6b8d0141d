"""Converged is not the same as fits: signs that a model does not suit its data."""

import math
from collections.abc import Iterator

import numpy as np

from ...core.findings import Caution, Idea
from ...core.phrases import figure
from ...numerics.arrays import Array

SURE = 4.5  # Standard normal deviates, so that chance raises an alarm about three times in a million.
GROSS = 0.5  # The share of the residuals' variance that neighbouring rows have in common.
INFLATED = 1.5  # A variance this many times the model's makes standard errors a fifth too small.
ROUNDING = 1e-9  # Residuals below this share of the response's size are not the data's.


def patterned(x: Array, label: str, observed: Array, residuals: Array, *ideas: Idea) -> Iterator[Caution]:
    """Von Neumann's (1941) test: where a feature is missed, rows with like x have like residuals."""
    shuffled = np.random.default_rng(0).permutation(len(x))  # So that tied rows come in no particular order.
    ordered = residuals[shuffled[np.argsort(x[shuffled], kind="stable")]]
    if len(x) < 3 or not np.abs(ordered).max() > ROUNDING * np.abs(observed).max():
        return
    ordered /= np.abs(ordered).max()
    shared = float(1 - np.sum(np.diff(ordered) ** 2) / (2 * ordered @ ordered))
    if shared > GROSS and math.atanh(min(shared, 1 - ROUNDING)) * math.sqrt(len(x)) > SURE:
        yield Caution(
            f"The fit converged, but it misses a pattern: along {label} the data lie in long runs above and "
            "below it. So the standard errors are too small. Look at the residuals in the Fit tab, and "
            "add the missing feature to the model.",
            ideas,
            "pattern",
        )


def overdispersed(pearson: float, variance: float, degrees: int, *ideas: Idea) -> Iterator[Caution]:
    """Pearson's statistic has a mean of about `degrees`, and this variance, if the model holds."""
    if degrees > 0 and pearson > max(INFLATED * degrees, degrees + SURE * math.sqrt(variance)):
        yield Caution(
            f"The counts are overdispersed: their variance is {figure(pearson / degrees, 2)} times what the "
            f"model allows, so the standard errors are about {figure(math.sqrt(pearson / degrees), 2)} times "
            "too small. Use a model with extra variation, such as the negative binomial or a mixed model.",
            ideas,
            "dispersion",
        )
