"""Changes that might cure a failed run. Each is really run, and only those that work are offered."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

lazy from pandas import DataFrame

from .core.errors import InputError
from .core.findings import Idea, Remedy
from .core.phrases import counted, figure
from .core.spec import Spec
from .ideas import ideas
from .models import build
from .numerics.budget import Spent
from .optimize.methods import Status
from .probes import affordable
from .result import Result, diagnose
from .run import Run

MOST_OFFERED = 4
BUDGET = 20_000_000  # Rows times candidates. The first candidate always runs, as do others until one works.


def try_remedies(result: Result, frame: DataFrame | None, source: Sequence[str] = ()) -> Result:
    """`source` is the arguments that name the table, with which each remedy's own begin."""
    if result.run.status == Status.STOPPED:
        return result
    result = replace(result, remedies=[], tried=[])
    with result.run.budget.active(), suppress(Spent):
        for idea, remedy in _working(result, frame, source):
            result.remedies.append(remedy)
            result = replace(result, message=f"{result.message} {idea.reveals}".strip())
    return result


def _working(result: Result, frame: DataFrame | None, source: Sequence[str]) -> Iterator[tuple[Idea, Remedy]]:
    """Those that fail are noted in `result.tried`."""
    remedies, tried, answered = result.remedies, result.tried, set()
    topics = {caution.topic for caution in result.cautions} - {""}
    for count, idea in enumerate(sorted(ideas(result), key=lambda idea: idea.last_resort)):
        if len(remedies) >= MOST_OFFERED or (
            remedies and count * 10 * result.run.problem.objective.cost > BUDGET
        ):
            break
        if idea.group in answered:
            continue
        try:
            trial = _trial(result, frame, idea.spec)
            if idea.start and _flaw(trial, idea, topics):
                trial = _trial(result, frame, replace(idea.spec, start=idea.start))
        except InputError:
            continue
        if flaw := _flaw(trial, idea, topics):
            tried.append(f"{idea.description}: {flaw}.")
            continue
        answered |= {idea.group, "any"} - {""}
        spec, objective = trial.run.spec, f"{trial.run.problem.objective.name} {figure(trial.objective, 7)}"
        yield (
            idea,
            Remedy(
                idea.description,
                not (idea.keeps_model or spec.same_problem(result.run.spec)),
                trial.verdict,
                trial.objective,
                trial.estimates,
                [*source, *spec.arguments()],
                f"Converges in {counted(trial.iterations, 'iteration')}, to {objective}.",
                spec,
            ),
        )


def _trial(result: Result, frame: DataFrame | None, spec: Spec) -> Result:
    run = Run(result.run.problem if spec.same_problem(result.run.spec) else build(frame, spec), spec)
    run.limit = min(run.limit, max(50, 3 * affordable(run.problem.objective)))
    return diagnose(run.finish())


def _flaw(trial: Result, idea: Idea, topics: set[str]) -> str:
    if trial.verdict != "converged":
        return trial.title.lower()
    if idea.at_most is not None and trial.run.problem.objective.sign * trial.objective > idea.at_most:
        return "fits worse"
    return (
        "the same trouble remains"
        if topics <= {caution.topic for caution in trial.cautions} and topics
        else ""
    )
