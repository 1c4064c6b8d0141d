"""Standard errors, intervals and p-values at an optimum; score and information anywhere."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..numerics.arrays import Array
from ..numerics.spectrum import Spectrum, natural_scale
from ..problem import Curvature, Problem, Sampling

LEVEL = 0.95


@dataclass(frozen=True)
class Estimate:
    name: str
    value: float
    std_error: float | None = None
    statistic: float | None = None
    p_value: float | None = None
    interval: tuple[float, float] | None = None  # Wald, at `LEVEL`.
    note: str = ""  # Such as "fixed" or "at its bound".


@dataclass(frozen=True)
class Inference:
    estimates: list[Estimate]
    withheld: str = ""  # Why there are no standard errors, if there are none.
    statistic_name: str = "z"
    statistics: dict[str, float] = field(default_factory=dict)
    covariance: Array | None = None
    sampling: Sampling | None = None

    def column(self, part: str) -> dict[str, Any] | None:
        return None if self.withheld else {row.name: getattr(row, part) for row in self.estimates}


@dataclass(frozen=True)
class Information:
    """At any point, in the user's parameters. For a likelihood: the score and Fisher's information."""

    score: Array
    matrix: Array
    correlations: Array  # NaN where the information is singular.


def infer(problem: Problem, point: Array, withheld: str = "") -> Inference:
    """Inference at an optimum, or just the estimates if there is a reason to withhold it."""
    geometry = problem.geometry
    on_bound = (point <= geometry.lower) | (point >= geometry.upper)
    notes = np.where(geometry.held, "fixed", np.where(on_bound, "at its bound", ""))
    rows = [
        Estimate(n, float(v), note=str(note)) for n, v, note in zip(problem.names, point, notes, strict=True)
    ]
    with np.errstate(all="ignore"):
        sampling = problem.sampling(point)
        if isinstance(sampling, str):
            return Inference(rows, withheld or sampling)
        if not withheld and not math.isfinite(sampling.dispersion):
            withheld = "Standard errors are withheld: no rows are left over to measure the noise."
        covariance = None if withheld else sampling.dispersion * _inverse(problem, point, sampling.curvature)
        if covariance is None or not np.isfinite(covariance).all():
            withheld = withheld or "Standard errors are withheld: the objective is flat at this point."
            return Inference(rows, withheld, statistics=sampling.statistics)
        rows = _tested(rows, np.sqrt(covariance.diagonal()), sampling.degrees)
    for index in () if geometry.simplex is None else geometry.simplex:
        rows[index] = replace(rows[index], statistic=None, p_value=None)  # Zero is no hypothesis for a share.
    return Inference(rows, "", "t" if sampling.degrees else "z", sampling.statistics, covariance, sampling)


def information(problem: Problem, point: Array) -> Information:
    curvature: Curvature = "expected" if problem.has_expected_curvature else "exact"
    with np.errstate(all="ignore"):
        local = problem.derivatives(point[None], curvature)
        assert local.curvature is not None
        dual = problem.geometry.dual
        inverse = _inverse(problem, point, curvature)
        spread = np.sqrt(inverse.diagonal())
        score = problem.sign * local.gradient[0] @ dual
        return Information(score, dual.T @ local.curvature[0] @ dual, inverse / np.outer(spread, spread))


def _inverse(problem: Problem, point: Array, curvature: Curvature) -> Array:
    """The inverse curvature in the user's parameters; NaN unless it is positive in every direction."""
    local = problem.local_at(point, curvature)
    spectrum = Spectrum.of(local, natural_scale(local))
    values = np.where(spectrum.values[0] > 0, spectrum.values[0], np.nan)
    root = problem.geometry.frame_at(point) @ spectrum.axes[0] / np.sqrt(values)
    inverse: Array = root @ root.T
    return inverse


def _tested(rows: list[Estimate], errors: Array, degrees: int | None) -> list[Estimate]:
    statistics = np.array([row.value for row in rows]) / errors
    if degrees is None:
        from statistics import NormalDist

        tails = [math.erfc(abs(statistic) / math.sqrt(2)) for statistic in statistics]
        quantile = NormalDist().inv_cdf((1 + LEVEL) / 2)
    else:
        from scipy.special import stdtr, stdtrit

        tails = (2 * stdtr(degrees, -np.abs(statistics))).tolist()
        quantile = float(stdtrit(degrees, (1 + LEVEL) / 2))
    return [
        row
        if row.note
        else Estimate(
            row.name,
            row.value,
            error,
            statistic,
            tail,
            (row.value - quantile * error, row.value + quantile * error),
        )
        for row, error, statistic, tail in zip(rows, errors.tolist(), statistics.tolist(), tails, strict=True)
    ]
