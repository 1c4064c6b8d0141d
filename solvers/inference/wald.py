"""Standard errors, intervals and p-values at an optimum; score and information anywhere."""

import math
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

import numpy as np
lazy from scipy.special import stdtr

from ..core.errors import InputError
from ..numerics.arrays import TINY, Array, diagonal
from ..numerics.derivatives import Curvature
from ..probes import affordable
from ..problem import Objective, Problem
from .estimates import Estimate, Inference
from .table import Optima, inverses

PROBED = 12  # Parameters, of different names, for which it is checked that zero is a hypothesis.
SINGULAR = 1e-12
ITERATIONS = 40  # About as many as the two ends of one profile interval take.
WITHHELD = "Standard errors are withheld:"
ROBUST = "The standard errors are robust (HC1): they assume only that the rows are independent."


@np.errstate(all="ignore")
def infer(
    problem: Problem, point: Array, withheld: str = "", at_bound: bool = False, robust: bool = False
) -> Inference:
    """Inference at an optimum, or just the estimates if there is a reason to withhold it."""
    objective, sampling = problem.objective, problem.report.sampling(point)
    if at_bound and not withheld and (isinstance(sampling, str) or not sampling.nuisance):
        withheld = f"{WITHHELD} the optimum lies on a boundary, where the usual theory fails."
    if isinstance(sampling, str):
        return _bare(problem, point, withheld or sampling, {})
    if robust and sampling.scatter is None:
        sampling = replace(sampling, scatter=objective.score_scatter(point), notice=ROBUST)
        if sampling.scatter is None:
            message = f"The {problem.spec.model} model has no robust standard errors. Leave out --robust."
            raise InputError(message)
    if not withheld and not math.isfinite(sampling.dispersion):
        withheld = f"{WITHHELD} no rows are left over to measure the noise."
    if not withheld:
        optima = Optima(objective, point[None], [sampling])
        variances = optima.errors[0, problem.geometry.frame_at(point).any(axis=1)] ** 2
        if not np.isfinite(optima.covariances).all():
            withheld = f"{WITHHELD} the objective is flat at this point."
        elif sampling.dispersion and not at_bound and (variances < TINY).any():
            withheld = f"{WITHHELD} they are too small to compute. Rescale the columns."
        else:
            return inferences(problem, optima, silent=sampling.nuisance * at_bound)[0]
    return _bare(problem, point, withheld, sampling.statistics)


def inferences(problem: Problem, optima: Optima, silent: tuple[int, ...] = ()) -> list[Inference]:
    """For each optimum. Its point may end in parameters that are not the problem's, and are not shown."""
    objective, points, samplings = optima.objective, optima.points, optima.samplings
    first, size, simplex = samplings[0], len(problem.names), problem.geometry.simplex
    untested = {*first.nuisance, *(() if simplex is None else simplex.tolist())}
    untested.update(_untestable(objective, points[0]) if problem.report.profiled else ())
    # A sandwich has no profile; and with too many rows or parameters, it would take minutes.
    quick = affordable(objective) >= ITERATIONS * objective.geometry.dimension
    profiled = problem.report.profiled and first.scatter is None and quick

    statistics, widths = points / optima.errors, optima.reach[:, None] * optima.errors
    if first.degrees is None:
        tails = np.vectorize(math.erfc, [float])(np.abs(statistics) / math.sqrt(2))
    else:
        tails = 2 * stdtr(np.array([[own.degrees] for own in samplings], float), -np.abs(statistics))
    figures = np.stack([points, optima.errors, statistics, tails, points - widths, points + widths], axis=2)
    plain = _bare(problem, points[0, :size], "", {}).estimates

    def estimate(index: int, value: float, error: float, z: float, p: float, *ends: float) -> Estimate:
        if plain[index].note or index in silent:
            return plain[index]._replace(value=value)
        if index in untested:
            return Estimate(plain[index].name, value, error, interval=(ends[0], ends[1]))
        return Estimate(plain[index].name, value, error, z, p, (ends[0], ends[1]))

    walds = [[estimate(index, *row) for index, row in enumerate(fit)] for fit in figures[:, :size].tolist()]

    @cache
    @np.errstate(all="ignore")
    def tables() -> list[list[Estimate]]:
        tables = [list(rows) for rows in walds]
        if profiled:
            optima.profiled(tables)
        elif len(tables) == 1:
            optima.in_range(tables[0])
        for name, expression in problem.report.derived.items():
            for table, row in zip(tables, optima.derived(name, expression.bind({}), profiled), strict=True):
                table.append(row)
        return tables

    def table(place: int) -> list[Estimate]:
        return tables()[place]

    name, covariances = "t" if first.degrees else "z", optima.covariances[:, :size, :size]
    return [
        Inference(rows, "", name, own.statistics, covariances[place], own, profiled, partial(table, place))
        for place, (rows, own) in enumerate(zip(walds, samplings, strict=True))
    ]


def _bare(problem: Problem, point: Array, withheld: str, statistics: dict[str, float]) -> Inference:
    geometry = problem.geometry
    on_bound = (point <= geometry.lower) | (point >= geometry.upper)
    notes = np.where(geometry.held, "fixed", np.where(on_bound, "at its bound", "")).tolist()
    named = zip(problem.names, point.tolist(), notes, strict=True)
    rows = [Estimate(name, value, note=note) for name, value, note in named]

    @np.errstate(all="ignore")
    def table() -> list[Estimate]:
        values = {name: x.bind({})(point[None]).value.item() for name, x in problem.report.derived.items()}
        return rows + [Estimate(name, value, note="derived") for name, value in values.items()]

    return Inference(rows, withheld, statistics=statistics, refine=table)


def _untestable(objective: Objective, point: Array) -> list[int]:
    """Parameters that cannot be zero, or that at zero would leave some other one undetermined."""
    geometry, small = objective.geometry, objective.sample(500)
    families = np.array([name.partition("[")[0] for name in objective.names])
    firsts = np.sort(np.unique(families, return_index=True)[1])[:PROBED]
    zeroed = np.where(np.arange(len(point)) == firsts[:, None], 0.0, point)
    broken = ~np.isfinite(small.value(zeroed))
    if "expected curvature" in objective.offers and not objective.convex:
        matrices = np.asarray(small.local(np.vstack([zeroed, point]), "expected").curvature)
        sizes = np.sqrt(diagonal(matrices))
        scaled = np.nan_to_num(matrices / sizes[:, None] / sizes[:, :, None], posinf=0, neginf=0)
        ranks = (np.linalg.eigvalsh(scaled) > SINGULAR).sum(axis=1)
        broken |= ranks[:-1] < ranks[-1]
    outside = (geometry.lower >= 0) | (geometry.upper <= 0)
    found: list[int] = np.flatnonzero(outside | np.isin(families, families[firsts[broken]])).tolist()
    return found


class Information(NamedTuple):
    """At any point, in the user's parameters. For a likelihood: the score and Fisher's information."""

    score: Array
    matrix: Array
    correlations: Array  # NaN where the information is singular.


@np.errstate(all="ignore")
def information(problem: Problem, point: Array) -> Information:
    objective, dual = problem.objective, problem.geometry.dual
    curvature: Curvature = "expected" if "expected curvature" in objective.offers else "exact"
    local = objective.derivatives(point[None], curvature)
    score, matrix = objective.sign * local.gradient[0] @ dual, dual.T @ np.asarray(local.curvature)[0] @ dual
    [inverse] = inverses(objective, point[None], curvature)
    spread = np.sqrt(inverse.diagonal())
    return Information(score, matrix, inverse / np.outer(spread, spread))
