"""What might cure a run, best first: changes that keep the model, and of these the smallest."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from .core.findings import Idea, Ridge, Runaway
from .core.parameters import extent, named
from .core.phrases import figure, listed, settings
from .core.spec import ITERATION_LIMIT
from .diagnosis.facts import Arrived, Beaten, Plateau
from .numerics.arrays import EPS, Array
from .optimize.methods import METHODS, Status, safe_method, unsuitable
from .probes import Landing, Probes, Profile, find_start
from .probes.tolerances import MATTERS, OVERFLOWING, Sample
from .result import Result
from .run import Run

ALTERNATIVES = ("damped-newton", "trust-region", "levenberg-marquardt", "em", "mm")
SCALES = np.outer([1, -1], np.outer([1, 2, 5], 10.0 ** np.arange(-12, 13))).reshape(-1, 1)
NEGLIGIBLE = 0.05  # Of a log-likelihood. No test would notice a fit that is this much worse.


@np.errstate(all="ignore")
def ideas(result: Result) -> list[Idea]:
    run, changes = result.run, [idea for caution in result.cautions for idea in caution.ideas]
    if result.success:
        return [idea if idea.spec.same_problem(run.spec) else _afresh(idea, run) for idea in changes]
    changes += [*result.finding.ideas, *run.problem.checks.ideas(result.finding, run.end)]
    match result.fact:
        case Arrived(Landing(best, Ridge() as ridge)):
            changes += _pinning(run, best, ridge)
        case Arrived(Landing(best, Runaway() as runaway)) | Beaten((Landing(best, Runaway() as runaway), *_)):
            changes += _stopping(run, best, runaway)
    knows_method = any(idea.group == "method" for idea in result.finding.ideas)
    keeps = _reruns(result) if result.cause in ("start", "method", None) and not knows_method else ()
    return [*keeps, *(_afresh(idea, run) for idea in changes)]


def _afresh(idea: Idea, run: Run) -> Idea:
    """Starts that suited the old model may not even name the new one's parameters."""
    if idea.as_is:
        return idea
    spec = replace(idea.spec, method="auto", start={}, max_iter=None, tol=None, seed=run.spec.seed)
    if run.problem.objective.tariff:  # Calls are too dear to search for a start, if one is known.
        return replace(idea, spec=replace(spec, start=idea.start), start={})
    return replace(idea, spec=spec)


def _reruns(result: Result) -> Iterator[Idea]:
    run, objective, spec = result.run, result.run.problem.objective, result.run.spec
    if result.verdict == "unfinished":
        limit = min(ITERATION_LIMIT, run.method.limit * (1 if run.limit < run.method.limit else 4))
        if run.status == Status.SETTLED:
            yield Idea("Use the default tolerance", replace(spec, tol=None))
        elif limit > run.limit:
            yield Idea(f"Allow up to {limit:,} iterations", replace(spec, max_iter=limit))
    spec, safe = replace(spec, max_iter=None, tol=None), safe_method(objective)
    if result.verdict != "local-optimum" and np.isfinite(result.objective):
        spec_here = replace(spec, start=spec.start or _free(run, run.start))
        for name in dict.fromkeys((safe.name, *["nelder-mead"] * (not objective.smooth), *ALTERNATIVES)):
            if name != run.method.name and not unsuitable(name, objective):
                yield Idea(f"Use {METHODS[name].title}", replace(spec_here, method=name), "method")
    for method in dict.fromkeys([run.method, safe]):
        tried = replace(spec, start={}, method=spec.method if method is run.method else method.name)
        if (start := _free(run, point := find_start(run.problem, tried))) != _free(run, run.start):
            where = settings(objective.names, point, start)
            description = f"Start from {where}" if len(start) <= 4 else "Use the start found from the data"
            if method is run.method:
                yield Idea(description, replace(tried, start=start), "start")
            else:
                yield Idea(f"{description}, with {safe.title}", replace(tried, start=start), "any")
    if isinstance(result.fact, Plateau):
        point = run.end
        for name in result.fact.idle:  # Each in turn is tried at every scale, to bring it off its plateau.
            scan = objective.geometry.feasible(np.where(np.array(objective.names) == name, SCALES, point))
            point = scan[np.nan_to_num(objective.value(scan), nan=np.inf).argmin()]
        description = f"Carry on with {settings(objective.names, point, result.fact.idle)}"
        yield Idea(description, replace(spec, start=_free(run, point)), "any")
    best = None if objective.convex else Probes(run.problem, spec.seed).best()
    if best and best.landing.attained:
        there = replace(spec, start=_free(run, best.landing.best.point), method="auto")
        yield Idea("Start at the better optimum that was found", there, "any")


def _pinning(run: Run, best: Sample, ridge: Ridge) -> Iterator[Idea]:
    """One parameter for each flat direction: at 0 or 1, as if left out of the formula, or where it is."""
    names, directions, chosen = run.problem.names, ridge.directions, []
    directions = directions * np.isin(np.arange(len(names)), ridge.culprits)[:, None]
    while directions.shape[1] and directions[:, 0].any():
        chosen.append(index := int(np.flatnonzero(directions[:, 0])[-1]))
        pivot = directions[:, 0] / directions[index, 0]
        directions = directions[:, 1:] - np.outer(pivot, directions[index, 1:])
        directions[index] = 0
    at_most = best.value + MATTERS * abs(best.value) + best.margin(best) + EPS**1.25
    for values in (0 * best.point, 0 * best.point + 1, best.point):
        fixed = {names[index]: float(figure(values[index], 3)) for index in chosen}
        yield _fixing(run, fixed, best.point, at_most)


def _stopping(run: Run, best: Sample, runaway: Runaway) -> Iterator[Idea]:
    """Hold a runaway at the mildest round value that fits about as well as its limit."""
    objective, sampling = run.problem.objective, run.problem.report.sampling(best.point)
    if runaway.unbounded or isinstance(sampling, str) or np.abs(best.point).max() > OVERFLOWING:
        return  # The limit is out of reach.
    allowed = best.value + NEGLIGIBLE * np.nan_to_num(sampling.dispersion) + best.margin(best)
    for index in sorted(runaway.limits, key=lambda index: (np.isfinite(runaway.limits[index]), -index))[:3]:
        limit, here, name = runaway.limits[index], best.point[index], objective.names[index]
        if (np.isfinite(limit) and limit) or not np.isfinite(10 * here):
            continue
        profile, mildest = Profile(objective, [index], best.point, 60), None
        # Round values from here back towards the size of the start, in ever longer strides.
        decades = np.log10(np.abs(here) / extent(run.start)[index]) + (2 if limit else -2)
        for share in np.linspace(0, 1, int(np.clip(3 * abs(decades), 6, 30)) + 1)[1:]:
            stop = float(figure(here * 10 ** (-share * (max(decades, 2) if limit else min(decades, -2))), 1))
            inside = objective.geometry.lower[index] <= stop <= objective.geometry.upper[index]
            if not (inside and profile.at(stop).value <= allowed):
                break
            mildest = profile.at(stop)
        sample = mildest or profile.at(float(figure(here, 1)))
        yield _fixing(run, {name: float(sample.point[index])}, sample.point, allowed)


def _fixing(run: Run, fixed: dict[str, float], point: Array, at_most: float) -> Idea:
    description = "Fix " + listed(f"{name} at {figure(value)}" for name, value in fixed.items())
    start = {name: value for name, value in _free(run, point).items() if name not in fixed}
    return Idea(description, run.spec.fixing(fixed), "fix", start=start, at_most=at_most)


def _free(run: Run, point: Array) -> dict[str, float]:
    """The point as start values."""
    values = named(run.problem.names, np.where(run.problem.geometry.held, np.nan, point))
    return {name: value for name, value in values.items() if np.isfinite(value)}
