"""Standard errors, intervals and p-values at an optimum; score and information anywhere."""

import math
from collections.abc import Container, Sequence
from dataclasses import dataclass, replace
from itertools import repeat

import numpy as np
lazy from scipy.special import stdtr

from ..core.errors import InputError
from ..numerics.arrays import TINY, Array
from ..numerics.derivatives import Curvature
from ..numerics.spectrum import Spectrum, natural_scale
from ..probes import Profile
from ..problem import Objective, Problem, Sampling
from .estimates import Estimate, Inference
from .intervals import crossing, quantile, ranges, threshold
from .table import can_profile, tables

PROBED = 12  # Parameters, of different names, for which it is checked that zero is a hypothesis.
SINGULAR = 1e-12


@dataclass(frozen=True)
class Information:
    """At any point, in the user's parameters. For a likelihood: the score and Fisher's information."""

    score: Array
    matrix: Array
    correlations: Array  # NaN where the information is singular.


def infer(
    problem: Problem, point: Array, withheld: str = "", at_bound: bool = False, robust: bool = False
) -> Inference:
    """Inference at an optimum, or just the estimates if there is a reason to withhold it."""
    wald = _wald(problem, point, withheld, at_bound, robust)
    return replace(
        wald, refine=lambda: tables(problem.objective, point[None], [wald], problem.report.derived)[0]
    )


def _wald(problem: Problem, point: Array, withheld: str, at_bound: bool, robust: bool) -> Inference:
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
        if robust and sampling.scatter is None:
            sampling = _robust(objective, point, sampling)
        if not withheld and not math.isfinite(sampling.dispersion):
            withheld = "Standard errors are withheld: no rows are left over to measure the noise."
        covariance = None if withheld else _covariance(objective, point, sampling)
        if covariance is None or not np.isfinite(covariance).all():
            withheld = withheld or "Standard errors are withheld: the objective is flat at this point."
            return Inference(rows, withheld, statistics=sampling.statistics)
        movable = geometry.frame_at(point).any(axis=1)
        if sampling.dispersion and not at_bound and (covariance.diagonal()[movable] < TINY).any():
            withheld = "Standard errors are withheld: they are too small to compute. Rescale the columns."
            return Inference(rows, withheld, statistics=sampling.statistics)
        untested = {*sampling.nuisance, *(() if geometry.simplex is None else geometry.simplex.tolist())}
        untested.update(untestable(objective, point) if problem.report.profiled else ())
        errors = np.sqrt(covariance.diagonal())
        [tested] = wald_rows(problem.names, notes.tolist(), point[None], errors[None], [sampling], untested)
        for index in sampling.nuisance * at_bound:
            tested[index] = rows[index]
        profiled = problem.report.profiled and can_profile(objective, sampling)
        rows = tested if profiled else _in_range(objective, point, sampling, tested)
    return Inference(
        rows, "", "t" if sampling.degrees else "z", sampling.statistics, covariance, sampling, profiled
    )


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


def untestable(objective: Objective, point: Array) -> list[int]:
    """Parameters that cannot be zero, or that at zero would leave some other one undetermined."""
    geometry, small = objective.geometry, objective.sample(500)
    families = np.array([name.partition("[")[0] for name in objective.names])
    firsts = np.sort(np.unique(families, return_index=True)[1])[:PROBED]
    zeroed = np.where(np.arange(len(point)) == firsts[:, None], 0.0, point)
    broken = ~np.isfinite(small.value(zeroed))
    if "expected curvature" in objective.offers and not objective.convex:
        matrices = np.asarray(small.local(np.vstack([zeroed, point]), "expected").curvature)
        sizes = np.sqrt(matrices.diagonal(0, 1, 2))
        scaled = np.nan_to_num(matrices / sizes[:, None] / sizes[:, :, None], posinf=0, neginf=0)
        ranks = (np.linalg.eigvalsh(scaled) > SINGULAR).sum(axis=1)
        broken |= ranks[:-1] < ranks[-1]
    outside = (geometry.lower >= 0) | (geometry.upper <= 0)
    found: list[int] = np.flatnonzero(outside | np.isin(families, families[firsts[broken]])).tolist()
    return found


def _robust(objective: Objective, point: Array, sampling: Sampling) -> Sampling:
    if (scatter := objective.score_scatter(point)) is None:
        raise InputError(
            f"The {objective.spec.model} model has no robust standard errors. Leave out --robust."
        )
    notice = "The standard errors are robust (HC1): they assume only that the rows are independent."
    return replace(sampling, scatter=scatter, notice=notice)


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
        if index in sampling.nuisance:  # Its profile can meet a curved boundary, and take minutes.
            low, high = ends[:, index].clip(lower[index], upper[index]).tolist()
            rows[index] = replace(rows[index], interval=(low, high))
            continue
        error, profile = rows[index].std_error or 0.0, Profile(objective, [index], point)
        # A sandwich rescales the threshold as it does the variance.
        rise = threshold(sampling) * error**2 / _inverse(objective, point, sampling.curvature)[index, index]
        low, high = (crossing(profile, rise / sampling.dispersion, side * error) for side in (-1, 1))
        rows[index] = replace(rows[index], interval=(low, high))
    return rows


def inverses(objective: Objective, points: Array, curvature: Curvature) -> Array:
    """The inverse curvature in the user's parameters; NaN unless it is positive in every direction."""
    local = objective.local(points, curvature)
    spectrum = Spectrum.of(local, natural_scale(local))
    values = np.where(spectrum.values > 0, spectrum.values, np.nan)
    root = objective.geometry.frame(points) @ spectrum.axes / np.sqrt(values)[:, None]
    return np.asarray(root @ root.swapaxes(1, 2))


def _inverse(objective: Objective, point: Array, curvature: Curvature) -> Array:
    return np.asarray(inverses(objective, point[None], curvature)[0])


def wald_rows(
    names: Sequence[str],
    notes: Sequence[str],
    points: Array,
    errors: Array,
    samplings: Sequence[Sampling],
    untested: Container[int],
) -> list[list[Estimate]]:
    """For a batch of fits: Wald's intervals, and tests of zero. A parameter with a note gets neither."""
    statistics, degrees = points / errors, [sampling.degrees for sampling in samplings]
    if None in degrees:
        tails = np.vectorize(math.erfc, [float])(np.abs(statistics) / math.sqrt(2))
    else:
        tails = 2 * stdtr(np.array(degrees, float)[:, None], -np.abs(statistics))
    reach = errors * np.array(list(map(quantile, degrees)))[:, None]
    columns = []
    for index, (name, note) in enumerate(zip(names, notes, strict=True)):
        values, spreads, *tests, lows, highs = (
            part[:, index].tolist()
            for part in (points, errors, statistics, tails, points - reach, points + reach)
        )
        if index in untested:
            tests = [repeat(None)] * 2
        if note:
            columns.append([Estimate(name, value, note=note) for value in values])
        else:
            columns.append(
                list(map(Estimate, repeat(name), values, spreads, *tests, zip(lows, highs, strict=True)))
            )
    return list(map(list, zip(*columns, strict=True)))
