"""Changes that might cure a failed run. Each is really run, and only those that work are offered."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from .core.errors import InputError
from .core.findings import Idea
from .core.parameters import named
from .core.phrases import counted, figure, settings
from .core.spec import ITERATION_LIMIT, Spec
from .diagnosis import diagnose
from .models import build
from .optimize.methods import METHODS, Status, unsuitable
from .probes.multistart import affordable, safe_method
from .probes.start import find_start
from .result import Remedy, Result
from .run import Run

if TYPE_CHECKING:
    from pandas import DataFrame

MOST_OFFERED = 4
BUDGET = 20_000_000  # Rows times candidates. The first candidate always runs, as do others until one works.
ALTERNATIVES = ("damped-newton", "trust-region", "levenberg-marquardt", "em", "mm")


def try_remedies(result: Result, frame: DataFrame | None, source: Sequence[str] = ()) -> Result:
    """`source` is the arguments that name the table, with which each remedy's own begin."""
    if result.verdict == "converged" or result.run.status == Status.STOPPED:
        return result
    problem = result.run.problem
    remedies: list[Remedy] = []
    tried, answered = [], set()
    for count, idea in enumerate(sorted(_ideas(result), key=lambda idea: idea.last_resort)):
        if len(remedies) >= MOST_OFFERED or (remedies and count * 10 * problem.work > BUDGET):
            break
        if idea.group in answered:
            continue
        changes_model = not idea.spec.same_problem(result.run.spec)
        try:
            run = Run(build(frame, idea.spec) if changes_model else problem, idea.spec)
            run.limit = min(run.limit, max(50, 3 * affordable(run.problem)))
            trial = diagnose(run.finish())
        except InputError:
            continue
        if trial.verdict != "converged":
            tried.append(f"{idea.description}: {trial.title.lower()}.")
            continue
        if result.cause == "not-identified" and idea.group == "fix" and _fits_worse(trial, result):
            tried.append(f"{idea.description}: fits worse.")
            continue
        answered |= {idea.group, "any"} - {""}
        objective = f"{trial.run.problem.objective_name} {figure(trial.objective, 7)}"
        outcome = f"Converges in {counted(trial.iterations, 'iteration')}, to {objective}."
        arguments = [*source, *idea.spec.arguments()]
        remedies.append(
            Remedy(
                idea.description,
                changes_model,
                trial.verdict,
                trial.objective,
                trial.estimates,
                arguments,
                outcome,
                idea.spec,
            )
        )
    return replace(result, remedies=remedies, tried=tried)


def _fits_worse(trial: Result, result: Result) -> bool:
    values = trial.run.problem.sign * trial.run.trace.objective
    loss = values[-1] - trial.run.problem.sign * result.objective
    return bool(loss > 1e-6 * abs(result.objective) + 1e-9 * (values[0] - values[-1]) + 1e-20)


def _ideas(result: Result) -> Iterator[Idea]:
    """Best first: those that keep the model, and of these the smallest change."""
    run, problem, spec = result.run, result.run.problem, result.run.spec
    if result.cause in ("start", "method", None) or result.verdict == "local-optimum":
        if result.verdict == "unfinished":
            limit = min(ITERATION_LIMIT, run.method.limit * (1 if run.limit < run.method.limit else 4))
            if run.status == Status.SETTLED:
                yield Idea("Use the default tolerance", replace(spec, tol=None))
            elif limit > run.limit:
                yield Idea(f"Allow up to {limit:,} iterations", replace(spec, max_iter=limit))
        spec = replace(spec, max_iter=None, tol=None)
        if result.verdict != "local-optimum" and np.isfinite(result.objective):
            kinked = () if problem.smooth else ("nelder-mead",)
            for name in dict.fromkeys((safe_method(problem).name, *kinked, *ALTERNATIVES)):
                if name != run.method.name and not unsuitable(name, problem):
                    yield Idea(f"Use {METHODS[name].title}", replace(spec, method=name), group="method")
        yield from _new_starts(run, spec)
    for idea in result.ideas:
        # Starts that suited the old model may not even name the new one's parameters.
        start = idea.spec.start if idea.group == "any" else {}
        yield replace(
            idea, spec=replace(idea.spec, method="auto", start=start, max_iter=None, tol=None, seed=spec.seed)
        )


def _new_starts(run: Run, spec: Spec) -> Iterator[Idea]:
    problem = run.problem
    start = find_start(problem, replace(spec, start={}))
    if (start == run.start).all():
        return
    free = [name for name, held in zip(problem.names, problem.geometry.held, strict=True) if not held]
    spec = replace(
        spec, start={name: value for name, value in named(problem.names, start).items() if name in free}
    )
    description = (
        f"Start from {settings(problem.names, start, free)}"
        if len(free) <= 4
        else "Use the start found from the data"
    )
    yield Idea(description, spec, group="start")
    if (safe := safe_method(problem)) is not run.method:
        yield Idea(f"{description}, with {safe.title}", replace(spec, method=safe.name), group="any")
