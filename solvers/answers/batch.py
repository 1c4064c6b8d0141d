"""The fits of many levels in one batch. Those that are plainly sound are kept; the rest need a diagnosis.

Plainly sound means that two different starts reached the same bowl and none did better, that the bowl is
inside the bounds and determines every parameter, and that the model has no doubt about the fit.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
lazy from pandas import DataFrame

from ..core.findings import Check, Finding, Optimum
from ..core.parameters import named
from ..core.phrases import counted, figure
from ..core.spec import Spec
from ..diagnosis import facts
from ..diagnosis.wording import NOTHING_BETTER
from ..inference import Estimate, Inference
from ..inference.intervals import threshold
from ..inference.table import tables
from ..inference.wald import inverses, untestable, wald_rows
from ..inference.weakness import ERRORS, LOOSE
from ..models import build
from ..numerics.arrays import Array, Index, Mask, take
from ..optimize.loop import Ends, solve
from ..optimize.methods import METHODS, Status
from ..probes import Landing
from ..probes.stationarity import Kind, stationarity
from ..probes.tolerances import MATTERS, Sample
from ..problem import Objective, Plate, Problem, Sampling
from ..result import Result
from ..run import Run

FEW_LEVELS = 8  # Up to so many, each may as well have the full search.
MOST_ROWS = 1_000  # In one level. Above this, numpy and not Python takes the time.
CELLS = 100_000  # Rows in one batch.
TRIES = (2, 6)  # Starts for each level; and more for those whose best optimum was reached only once.
BRIEF, ROUGH = 25, 1e-4  # The iterations and tolerance of those runs.
METHOD = "levenberg-marquardt"
TANGLED = 10  # A variance that the other parameters inflate this much owes its size to them.
CHECKS = (
    Check("No slope is left", True, None, None, "as with every level fitted in one batch"),
    Check(NOTHING_BETTER, True, None, None, "two starts agree, and the fit is close"),
)
_briefly = partial(solve, method=METHODS[METHOD], limit=BRIEF, tol=ROUGH)


class Sound(NamedTuple):
    point: Array
    start: Array
    inference: Inference
    number: int  # In the plate.
    value: float
    error: float
    iterations: int


class Deferred(Run):
    """A run that is made only when somebody looks at it. If its `end` is known, it starts there."""

    def __init__(self, make: Callable[[], Problem], spec: Spec, end: Array | None = None) -> None:
        self.spec, self._make, self._end = spec, make, end

    @property
    def end(self) -> Array:
        return super().end if self._end is None else self._end

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or "trace" in vars(self):
            raise AttributeError(name)
        if name == "problem":
            self.problem = self._make()
        else:
            start = self.spec.start if self._end is None else named(self.problem.names, self._end)
            run = Run(self.problem, replace(self.spec, start=start)).finish()
            vars(self).update(vars(run), spec=self.spec)
        return getattr(self, name)


@np.errstate(all="ignore")
def fit_together(
    frame: DataFrame, problem: Problem, spec: Spec, codes: Index, specs: list[Spec], given: Index
) -> dict[int, Result]:
    """`codes` has the level of each of the problem's rows, or -1. `given` counts each level's rows."""
    automatic = spec.method == "auto" and not spec.start and spec.max_iter is None and spec.tol is None
    if problem.plate is None or not automatic or spec.robust or len(specs) <= FEW_LEVELS:
        return {}
    order, sizes = np.argsort(codes, kind="stable"), np.bincount(codes + 1, minlength=len(specs) + 1)
    firsts, sizes = sizes.cumsum()[:-1], sizes[1:]
    usable = (sizes > problem.geometry.dimension + 1) & (sizes <= min(MOST_ROWS, 4 * np.median(sizes)))
    results, chosen = {}, np.flatnonzero(usable)
    if not len(chosen):
        return {}
    for levels in np.array_split(chosen, 1 + len(chosen) * sizes[usable].max() // CELLS):
        places = np.arange(sizes[levels].max())
        rows = order.take(firsts[levels, None] + places, mode="clip")
        sets = np.where(places < sizes[levels, None], rows, -1)
        for fit in _sound(problem, problem.plate(sets), len(sets), spec.seed):
            level = int(levels[fit.number])
            run = Deferred(partial(build, frame, specs[level]), specs[level], fit.point)
            results[level] = _result(problem, run, fit, int(sizes[level]), int(given[level] - sizes[level]))
    return results


def _search(
    searched: Objective, guesses: Array, count: int, random: np.random.Generator
) -> tuple[Ends, Array]:
    """For the levels where two starts agree on the best optimum: the run that reached it, and its start."""
    waiting, lowest, found = np.arange(count), np.full(count, np.inf), []
    for tries in TRIES:
        starts = np.tile(guesses, (len(waiting), 1, 1))
        starts[:, :, -1] = waiting[:, None]
        scores = searched.value(starts.reshape(-1, starts.shape[2])).reshape(starts.shape[:2])
        starts = np.take_along_axis(starts, scores.argsort(axis=1)[:, :tries, None], 1)
        flat = starts.reshape(-1, starts.shape[2])
        ends = _briefly(searched, starts=flat)
        values = np.nan_to_num(ends.value, nan=np.inf).reshape(starts.shape[:2])
        lowest[waiting] = np.fmin(lowest[waiting], values.min(axis=1))
        agreed = (values <= lowest[waiting, None] * (1 + 100 * MATTERS)).sum(axis=1) >= min(2, len(guesses))
        best = (np.arange(len(waiting)) * starts.shape[1] + values.argmin(axis=1))[agreed]
        found.append([field[best] for field in (*ends, flat)])
        if not len(waiting := waiting[~agreed]):
            break
        # The other levels' optima are the best guide to the rest.
        guesses = np.vstack([guesses, random.permutation(ends.point[best])[: 4 * len(guesses)]])
    *fields, origins = map(np.concatenate, zip(*found, strict=True))
    return Ends(*fields), origins


def _sound(problem: Problem, plate: Plate, count: int, seed: int) -> Iterator[Sound]:
    random = np.random.default_rng(seed)
    if not len(guesses := plate.guess(random)):
        return
    objective, (rough, origins) = plate.objective, _search(plate.searched, guesses, count, random)
    if not len(origins):
        return
    ends = solve(objective, METHODS["trust-region"], plate.canonical(rough.point), limit=BRIEF)
    here = stationarity(objective, ends.point)
    in_bowl = (here.kind == Kind.OPTIMUM) & ~here.at_bound & (ends.status == Status.SETTLED)
    kept = in_bowl & plate.fits_well(ends.point)
    if not kept.any():
        return
    ends, origins = take(ends._replace(iterations=ends.iterations + rough.iterations), kept), origins[kept]
    numbers = ends.point[:, -1].astype(int)
    samplings = list(map(plate.sampling, numbers.tolist(), ends.value.tolist(), strict=True))
    covariances = inverses(objective, ends.point, samplings[0].curvature)
    covariances *= np.array([sampling.dispersion for sampling in samplings])[:, None, None]
    errors = np.sqrt(covariances.diagonal(0, 1, 2))
    kept = np.flatnonzero(np.isfinite(errors).all(axis=1) & ~_weak(plate, ends, covariances, samplings))

    notes = ["fixed" * held for held in problem.geometry.held.tolist()]
    tested = [samplings[row] for row in kept]
    points, untested = ends.point[kept], untestable(objective, ends.point[0])
    rows = wald_rows(problem.names, notes, points[:, :-1], errors[kept, :-1], tested, untested)
    refined = cache(lambda: tables(objective, points, fits, problem.report.derived))

    def table(place: int) -> list[Estimate]:
        return refined()[place]

    name, profiled = "t" if samplings[0].degrees else "z", problem.report.profiled
    fits = [
        Inference(
            rows[place], "", name, sampling.statistics, covariance, sampling, profiled, partial(table, place)
        )
        for place, (sampling, covariance) in enumerate(zip(tested, covariances[kept, :-1, :-1], strict=True))
    ]
    starts = objective.solve_linear(origins, objective.geometry.held)[kept, :-1]
    figures = (part[kept].tolist() for part in (numbers, ends.value, ends.error, ends.iterations))
    yield from map(Sound, points[:, :-1], starts, fits, *figures, strict=True)


def _weak(plate: Plate, ends: Ends, covariances: Array, samplings: list[Sampling]) -> Mask:
    """Whether `one_sided` might find a parameter that the data barely determine."""
    objective, points = plate.objective, ends.point
    spreads, weak = np.sqrt(covariances.diagonal(0, 1, 2)) / np.abs(points), np.zeros(len(points), bool)
    curvatures = np.asarray(objective.derivatives(points, samplings[0].curvature).curvature).diagonal(0, 1, 2)
    inflation = covariances.diagonal(0, 1, 2) * curvatures / [[sampling.dispersion] for sampling in samplings]
    doubtful = (spreads > LOOSE) & (plate.nonlinear | (inflation > TANGLED))
    for index in np.flatnonzero(doubtful.any(axis=0)).tolist():
        rows = np.flatnonzero(doubtful[:, index])
        geometry = objective.geometry.holding(np.arange(points.shape[1]) == index)
        allowed = ends.value[rows] + [threshold(samplings[row]) for row in rows]
        trial = points[rows]
        for errors in ERRORS[1:]:
            trial[:, index] = points[rows, index] * np.exp(errors * spreads[rows, index].clip(max=10))
            found = _briefly(objective, starts=geometry.feasible(trial), geometry=geometry)
            within = ~((found.value > allowed) & (found.status == Status.SETTLED))
            rows, allowed, trial = rows[within], allowed[within], found.point[within]
        weak[rows] = True
    return weak


def _result(problem: Problem, run: Deferred, fit: Sound, used: int, dropped: int) -> Result:
    objective, (point, start, inference, _, value, error, iterations) = problem.objective, fit
    steps = counted(iterations, "iteration")
    message = f"The {objective.name} reached its minimum, {figure(value, 7)}, after {steps}."
    fact = facts.Arrived(Landing(Sample(point, value, error), Optimum()), Optimum())
    notice = inference.sampling.notice if inference.sampling else ""
    return Result(
        verdict="converged", cause=None, culprits=[], message=message, period=None, checks=list(CHECKS),
        method=METHOD, iterations=iterations, objective=value,
        estimates=named(problem.names, point), start=named(problem.names, start), rows_used=used,
        rows_dropped=dropped, at_bound=False, notices=[notice] * bool(notice), cautions=[], evidence=None,
        inference=inference, run=run, fact=fact, finding=Finding("converged", message),
    )  # fmt: skip
