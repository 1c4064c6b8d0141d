"""Working out specs, and runs that are ready to go. All of this is called on worker threads."""

from contextlib import suppress
from dataclasses import replace

lazy from pandas import DataFrame

import solvers
from solvers import Problem, Run, Spec

from .document import PastRun


def prepare(frame: DataFrame | None, spec: Spec, known: Problem | None, forgiving: bool = False) -> Run:
    """Reuses the known problem if it serves.

    `forgiving` drops the starts, fixed values and bounds of parameters that the formula no longer has.
    """
    if known is not None and known.spec.same_problem(spec):
        problem = known
    else:
        try:
            problem = solvers.build(frame, spec)
        except solvers.InputError:
            if not (forgiving and (spec.start or spec.fix or spec.bound)):
                raise
            problem = solvers.build(frame, solvers.pruned(spec, frame))
    return Run(problem, spec.only(problem.names) if forgiving else spec)


def completed(frame: DataFrame | None, spec: Spec, known: Problem | None = None) -> PastRun | None:
    """Run to the end and diagnosed. None if the spec cannot be run on this table."""
    try:
        return PastRun.of(solvers.diagnose(prepare(frame, spec, known).finish()))
    except solvers.InputError:
        return None


def with_each_method(run: Run) -> list[Spec]:
    """Ours and two of scipy's, as far as they suit the problem."""
    quasi_newton = "scipy:BFGS" if run.problem.geometry.constraints is None else "scipy:L-BFGS-B"
    names = (*solvers.METHODS, quasi_newton, "scipy:Nelder-Mead")
    suitable = (name for name in names if not solvers.unsuitable(name, run.problem.objective))
    return [run.spec if name == run.method.name else replace(run.spec, method=name) for name in suitable]


def with_model(frame: DataFrame | None, spec: Spec, name: str) -> Spec:
    """Another model: on the same formula if that suits it, and otherwise on one proposed for the table."""
    model, old = solvers.MODELS[name], solvers.MODELS.get(spec.model)
    if frame is None or not model.needs_data:
        return Spec(name, model.example)
    if old is not None and old.needs_data and old.typed == model.typed:
        shared = {option.name for option in model.options}
        options = {key: value for key, value in spec.options.items() if key in shared}
        kept = Spec(name, spec.formula, options, exclude=spec.exclude, where=spec.where)
        with suppress(solvers.InputError):
            solvers.build(frame, kept)
            return kept
    return replace(proposal(frame, name), exclude=spec.exclude, where=spec.where)


def proposal(frame: DataFrame, model: str | None = None) -> Spec:
    """If nothing suggests itself, the formula is left for the user to write."""
    try:
        return solvers.propose(frame, model)
    except solvers.InputError:
        return Spec(model or "linear", "")


def with_found_start(frame: DataFrame | None, spec: Spec, known: Problem | None) -> Spec:
    run = prepare(frame, replace(spec, start={}), known, forgiving=True)
    found = zip(run.problem.names, run.start, strict=True)
    return replace(run.spec, start={name: value for name, value in found if name not in spec.fix})
