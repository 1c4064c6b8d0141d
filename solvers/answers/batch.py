"""The fits of many levels in one batch. Those that are plainly sound are kept; the rest need a diagnosis.

Plainly sound means that two different starts reached the same bowl and none did better, that the bowl is
inside the bounds and determines every parameter, and that the model has no doubt about the fit.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
lazy from pandas import DataFrame

from ..core.findings import Check, Finding, Optimum
from ..core.parameters import named
from ..core.phrases import counted, figure
from ..core.spec import Spec
from ..diagnosis import facts
from ..diagnosis.wording import NOTHING_BETTER
from ..inference import Inference, one_sided
from ..inference.table import Optima
from ..inference.wald import inferences
from ..models import build
from ..numerics.arrays import Array, Index, diagonal, take
from ..optimize.loop import Ends, solve
from ..optimize.methods import METHODS, Status
from ..probes import Landing
from ..probes.stationarity import Kind, stationarity
from ..probes.tolerances import MATTERS, Sample
from ..problem import Objective, Plate, Problem
from ..result import Result
from ..run import Run

FEW_LEVELS = 8  # Up to so many, each may as well have the full search.
MOST_ROWS = 1_000  # In one level. Above this, numpy and not Python takes the time.
CELLS = 100_000  # Rows in one batch.
TRIES = (2, 6)  # Starts for each level; and more for those whose best optimum was reached only once.
BRIEF, ROUGH = 25, 1e-3  # The iterations and tolerance of those runs. The best is then polished.
METHOD = "levenberg-marquardt"
TANGLED = 10  # A variance that the other parameters inflate this much owes its size to them.
CHECKS = (
    Check("No slope is left", True, None, None, "as with every level fitted in one batch"),
    Check(NOTHING_BETTER, True, None, None, "two starts agree, and the fit is close"),
)
_briefly = partial(solve, method=METHODS[METHOD], limit=BRIEF, tol=ROUGH)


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
    order, sizes = np.argsort(codes, kind="stable"), np.bincount(codes + 1, minlength=len(specs) + 1)
    firsts, sizes = sizes.cumsum()[:-1], sizes[1:]
    usable = (sizes > problem.geometry.dimension + 1) & (sizes <= min(MOST_ROWS, 4 * np.median(sizes)))
    if problem.plate is None or not automatic or spec.robust or len(specs) <= FEW_LEVELS or not usable.any():
        return {}
    results, chosen = {}, np.flatnonzero(usable)
    for levels in np.array_split(chosen, 1 + len(chosen) * sizes[usable].max() // CELLS):
        places = np.arange(sizes[levels].max())
        rows = order.take(firsts[levels, None] + places, mode="clip")
        plate = problem.plate(np.where(places < sizes[levels, None], rows, -1))
        for end, start, inference in _sound(problem, plate, len(levels), np.random.default_rng(spec.seed)):
            level = int(levels[int(end.point[-1])])
            run = Deferred(partial(build, frame, specs[level]), specs[level], end.point[:-1])
            counts = int(sizes[level]), int(given[level] - sizes[level])
            results[level] = _result(problem, run, end, start, inference, *counts)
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


def _sound(
    problem: Problem, plate: Plate, count: int, random: np.random.Generator
) -> list[tuple[Ends, Array, Inference]]:
    """Each sound level's run and start. The last parameter of a point is the level's number in the plate."""
    if not len(guesses := plate.guess(random)):
        return []
    objective, (rough, origins) = plate.objective, _search(plate.searched, guesses, count, random)
    if not len(origins):
        return []
    ends = solve(objective, METHODS["trust-region"], plate.canonical(rough.point), limit=BRIEF)
    here = stationarity(objective, ends.point)
    in_bowl = (here.kind == Kind.OPTIMUM) & ~here.at_bound & (ends.status == Status.SETTLED)
    if not (kept := in_bowl & plate.fits_well(ends.point)).any():
        return []
    ends, origins = take(ends._replace(iterations=ends.iterations + rough.iterations), kept), origins[kept]

    numbers = ends.point[:, -1].astype(int).tolist()
    samplings = list(map(plate.sampling, numbers, ends.value.tolist(), strict=True))
    optima = Optima(objective, ends.point, samplings)
    curvatures = diagonal(np.asarray(objective.derivatives(ends.point, samplings[0].curvature).curvature))
    tangled = optima.errors**2 * curvatures / [[sampling.dispersion] for sampling in samplings] > TANGLED
    weak = one_sided(objective, ends.point, optima.covariances, samplings, plate.nonlinear | tangled)
    if not len(sound := np.flatnonzero((np.isfinite(optima.errors) & ~weak).all(axis=1))):
        return []
    starts = objective.solve_linear(origins[sound], objective.geometry.held)[:, :-1]
    runs = map(Ends, ends.point[sound], *(field[sound].tolist() for field in ends[1:]), strict=True)
    return list(zip(runs, starts, inferences(problem, optima.keep(sound)), strict=True))


def _result(
    problem: Problem, run: Deferred, end: Ends, start: Array, inference: Inference, used: int, dropped: int
) -> Result:
    value, iterations = float(end.value), int(end.iterations)
    reached = f"reached its minimum, {figure(value, 7)}, after {counted(iterations, 'iteration')}"
    finding = Finding("converged", f"The {problem.objective.name} {reached}.")
    fact = facts.Arrived(Landing(Sample(run.end, value, float(end.error)), Optimum()), Optimum())
    notice = inference.sampling.notice if inference.sampling else ""
    return Result(
        run=run, fact=fact, finding=finding, inference=inference, verdict="converged", method=METHOD,
        message=finding.message, iterations=iterations, objective=value, checks=list(CHECKS),
        estimates=named(problem.names, run.end), start=named(problem.names, start), rows_used=used,
        rows_dropped=dropped, notices=[notice] * bool(notice),
    )  # fmt: skip
