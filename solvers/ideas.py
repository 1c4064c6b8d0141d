"""What might cure a run, best first: changes that keep the model, and of these the smallest."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from .core.findings import Idea, Ridge, Runaway
from .core.parameters import extent, named
from .core.phrases import figure, listed, settings
from .core.spec import ITERATION_LIMIT, Spec
from .diagnosis import facts
from .numerics.arrays import Array
from .optimize.methods import METHODS, Status, safe_method, unsuitable
from .probes import Probes, Profile, find_start
from .probes.tolerances import MATTERS, OVERFLOWING, Sample
from .result import Result
from .run import Run

ALTERNATIVES = ("damped-newton", "trust-region", "levenberg-marquardt", "em", "mm")
SCALES = np.outer([1, -1], np.outer([1, 2, 5], 10.0 ** np.arange(-12, 13))).reshape(-1, 1)
NEGLIGIBLE = 0.05  # Of a log-likelihood. No test would notice a fit that is this much worse.


def ideas(result: Result) -> list[Idea]:
    run, spec, fact = result.run, result.run.spec, result.fact
    with np.errstate(all="ignore"):
        changes = [idea for caution in result.cautions for idea in caution.ideas]
        if result.verdict == "converged":
            return [idea if idea.spec.same_problem(spec) else _afresh(idea, spec) for idea in changes]
        changes += [*result.finding.ideas, *run.problem.checks.ideas(result.finding, run.end)]
        if isinstance(fact, facts.Arrived) and isinstance(fact.fate, Ridge):
            changes += _pinning(run, fact.landing.best, fact.fate)
        landing = fact.best.landing if isinstance(fact, facts.Beaten) else getattr(fact, "landing", None)
        if landing and isinstance(landing.fate, Runaway) and not landing.fate.unbounded:
            changes += _stopping(run, landing.best, landing.fate)
        knows_method = any(idea.group == "method" for idea in result.finding.ideas)
        keeps = _reruns(result) if result.cause in ("start", "method", None) and not knows_method else ()
        return [*keeps, *(_afresh(idea, spec) for idea in changes)]


def _afresh(idea: Idea, spec: Spec) -> Idea:
    """Starts that suited the old model may not even name the new one's parameters."""
    if idea.as_is:
        return idea
    return replace(
        idea, spec=replace(idea.spec, method="auto", start={}, max_iter=None, tol=None, seed=spec.seed)
    )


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
    if isinstance(result.fact, facts.Plateau):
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
        directions = directions[:, 1:] - np.outer(
            directions[:, 0] / directions[index, 0], directions[index, 1:]
        )
        directions[index] = 0
    at_most = best.value + MATTERS * abs(best.value) + best.margin(best) + np.finfo(float).eps ** 1.25
    for values in (0 * best.point, 0 * best.point + 1, best.point):
        fixed = {names[index]: float(figure(values[index], 3)) for index in chosen}
        description = "Fix " + listed(f"{name} at {figure(value)}" for name, value in fixed.items())
        yield Idea(
            description, run.spec.fixing(fixed), "fix", start=_free(run, best.point, fixed), at_most=at_most
        )


def _stopping(run: Run, best: Sample, runaway: Runaway) -> Iterator[Idea]:
    """Hold a runaway at the mildest round value that fits about as well as its limit."""
    objective, sampling = run.problem.objective, run.problem.report.sampling(best.point)
    if isinstance(sampling, str) or np.abs(best.point).max() > OVERFLOWING:  # The limit is out of reach.
        return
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
            if not objective.geometry.lower[index] <= stop <= objective.geometry.upper[index]:
                break
            if not profile.at(stop).value <= allowed:
                break
            mildest = profile.at(stop)
        sample = mildest or profile.at(float(figure(here, 1)))
        fixed = {name: float(sample.point[index])}
        description, start = f"Fix {name} at {figure(fixed[name])}", _free(run, sample.point, fixed)
        yield Idea(description, run.spec.fixing(fixed), "fix", start=start, at_most=allowed)


def _free(run: Run, point: Array, fixed: dict[str, float] | None = None) -> dict[str, float]:
    """The point as start values."""
    values = zip(named(run.problem.names, point).items(), run.problem.geometry.held, strict=True)
    return {
        name: value
        for (name, value), held in values
        if not held and name not in (fixed or {}) and np.isfinite(value)
    }
