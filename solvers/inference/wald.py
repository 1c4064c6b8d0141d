"""Standard errors, intervals and p-values at an optimum; score and information anywhere."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..numerics.arrays import Array
from ..numerics.derivatives import Curvature
from ..numerics.spectrum import Spectrum, natural_scale
from ..probes import Profile
from ..problem import Objective, Problem, Sampling
from .intervals import LEVEL, crossing, ranges, threshold


@dataclass(frozen=True)
class Estimate:
    name: str
    value: float
    std_error: float | None = None
    statistic: float | None = None
    p_value: float | None = None
    interval: tuple[float, float] | None = None  # At `LEVEL`. A side that is never reached is infinite.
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


def infer(problem: Problem, point: Array, withheld: str = "", at_bound: bool = False) -> Inference:
    """Inference at an optimum, or just the estimates if there is a reason to withhold it."""
    objective, geometry = problem.objective, problem.geometry
    on_bound = (point <= geometry.lower) | (point >= geometry.upper)
    notes = np.where(geometry.held, "fixed", np.where(on_bound, "at its bound", ""))
    rows = [
        Estimate(n, float(v), note=str(note)) for n, v, note in zip(problem.names, point, notes, strict=True)
    ]
    with np.errstate(all="ignore"):
        sampling = problem.report.sampling(point)
        if at_bound and not withheld and (isinstance(sampling, str) or not sampling.nuisance):
            withheld = (
                "Standard errors are withheld: the optimum lies on a boundary, where the usual theory fails."
            )
        if isinstance(sampling, str):
            return Inference(rows, withheld or sampling)
        if not withheld and not math.isfinite(sampling.dispersion):
            withheld = "Standard errors are withheld: no rows are left over to measure the noise."
        covariance = None if withheld else _covariance(objective, point, sampling)
        if covariance is None or not np.isfinite(covariance).all():
            withheld = withheld or "Standard errors are withheld: the objective is flat at this point."
            return Inference(rows, withheld, statistics=sampling.statistics)
        tested = _tested(rows, np.sqrt(covariance.diagonal()), sampling.degrees)
        for index in sampling.nuisance * at_bound:
            tested[index] = rows[index]
        rows = _in_range(objective, point, sampling, tested)
    for index in sampling.nuisance if geometry.simplex is None else geometry.simplex:
        rows[index] = replace(rows[index], statistic=None, p_value=None)  # Zero is no hypothesis for these.
    return Inference(rows, "", "t" if sampling.degrees else "z", sampling.statistics, covariance, sampling)


def information(problem: Problem, point: Array) -> Information:
    objective = problem.objective
    curvature: Curvature = "expected" if "expected curvature" in objective.offers else "exact"
    with np.errstate(all="ignore"):
        local = objective.derivatives(point[None], curvature)
        assert local.curvature is not None
        dual = problem.geometry.dual
        inverse = _inverse(objective, point, curvature)
        spread = np.sqrt(inverse.diagonal())
        score = objective.sign * local.gradient[0] @ dual
        return Information(score, dual.T @ local.curvature[0] @ dual, inverse / np.outer(spread, spread))


def _covariance(objective: Objective, point: Array, sampling: Sampling) -> Array:
    inverse = _inverse(objective, point, sampling.curvature)
    if sampling.scatter is None:
        return sampling.dispersion * inverse
    bread = inverse @ objective.geometry.dual.T
    return bread @ sampling.scatter @ bread.T


def _in_range(objective: Objective, point: Array, sampling: Sampling, rows: list[Estimate]) -> list[Estimate]:
    """An interval that leaves its parameter's range is replaced by the profile's."""
    ends = np.array([row.interval or (row.value, row.value) for row in rows]).T
    lower, upper = ranges(objective)
    outside = (ends[0] < lower) | (ends[1] > upper)
    if not objective.convex and objective.geometry.simplex is None:
        # A formula may imply a range too, as log(sigma) does.
        doubtful = np.flatnonzero(~outside & (ends[0] < 0) & (point > 0))
        tried = np.where(np.eye(len(point), dtype=bool)[doubtful], ends[0], point)
        outside[doubtful] = np.isnan(objective.sample(2_000).value(tried)) if len(doubtful) else False
    for index in np.flatnonzero(outside).tolist():
        error, profile = rows[index].std_error or 0.0, Profile(objective, [index], point)
        # A sandwich rescales the threshold as it does the variance.
        rise = threshold(sampling) * error**2 / _inverse(objective, point, sampling.curvature)[index, index]
        low, high = (crossing(profile, rise / sampling.dispersion, side * error) for side in (-1, 1))
        rows[index] = replace(rows[index], interval=(low, high))
    return rows


def _inverse(objective: Objective, point: Array, curvature: Curvature) -> Array:
    """The inverse curvature in the user's parameters; NaN unless it is positive in every direction."""
    local = objective.local(point[None], curvature)
    spectrum = Spectrum.of(local, natural_scale(local))
    values = np.where(spectrum.values[0] > 0, spectrum.values[0], np.nan)
    root = objective.geometry.frame_at(point) @ spectrum.axes[0] / np.sqrt(values)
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
