"""A separate fit for each level of a column, and one result that stands for them all."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np
lazy from pandas import DataFrame

from ..core.errors import InputError
from ..core.findings import Finding
from ..core.phrases import counted, listed
from ..core.spec import Cells, Spec
from ..formulas import Selection, quantity, quote
from ..formulas.selection import position
from ..formulas.tokens import Columns
from ..inference import Estimate, Inference
from ..models import build
from ..models.parts.rows import blamed_on, left_out
from ..numerics.arrays import Index, edited
from ..numerics.cancellation import checkpoint
from ..problem import Problem
from ..remedies import try_remedies
from ..result import Level, Result, diagnose
from ..run import Run
from .asked import with_answers
from .batch import Deferred, fit_together

MOST_LEVELS = 10_000
CURED = 3  # Failing levels for which remedies are tried. Any other gets its own when it is fitted alone.
Progress = Callable[[str], object]


def fit_by(frame: DataFrame | None, spec: Spec, source: Sequence[str] | None, progress: Progress) -> Result:
    """With no `source`, no remedies are tried."""
    problem = build(frame, spec)
    for levels, share in fitting_levels(frame, spec, problem):  # noqa: B007
        progress(f"{share:.0%} of the levels are fitted")
    failing = [label for label, level in levels.items() if level.result and level.verdict != "converged"]
    for label in failing[: CURED * (source is not None)]:
        if result := levels[label].result:
            levels[label] = replace(levels[label], result=try_remedies(result, frame, source or ()))
    return gathered(Deferred(lambda: problem, spec), levels)


def fitting_levels(
    frame: DataFrame | None, spec: Spec, problem: Problem, known: Mapping[str, Level] = {}
) -> Iterator[tuple[dict[str, Level], float]]:
    """The levels fitted so far, and their share of all: before each that needs a fit alone, and at the end.

    `problem` is that of all the rows together. The `known` levels are from an earlier fit to this table,
    and are not fitted again unless their rows or settings have changed.
    """
    if frame is None or problem.rows is None:
        raise InputError("--by splits the rows of a table, but there is none. Leave it out.")
    with blamed_on("--by"):
        if (tree := quantity(spec.by, frame.columns).tree).kind != "column":
            raise InputError(f"{spec.by} is not a column. Name one.")
        selection = Selection(frame, [tree.name], left_out(frame, spec))
    labels, codes = selection.levels(tree.name)
    if len(labels) > MOST_LEVELS:
        raise InputError(f"{tree.name} has {len(labels):,} levels; the limit is {MOST_LEVELS:,}.")
    specs = _alone(spec, selection, tree.name, labels, codes, len(frame))
    level_of = np.full(len(frame), -1)
    level_of[selection.rows] = codes
    wanted = dict(zip(labels, specs, strict=True))
    levels = {label: known[label] for label in known if known[label].spec == wanted.get(label)}
    if len(levels) < len(labels):
        sound = fit_together(frame, problem, spec, level_of[problem.rows], specs, np.bincount(codes))
        for code, result in sound.items():
            levels.setdefault(labels[code], Level(specs[code], with_answers(result, frame, specs[code])))
    for label in [label for label in labels if label not in levels]:
        checkpoint()
        yield {label: levels[label] for label in labels if label in levels}, len(levels) / len(labels)
        levels[label] = _fitted_alone(frame, wanted[label], known.get(label))
    if not any(level.result for level in levels.values()):
        refusal = levels[labels[0]].refusal
        raise InputError(f"No level of {tree.name} can be fitted. For {labels[0]}: {refusal}")
    yield {label: levels[label] for label in labels}, 1.0


def _fitted_alone(frame: DataFrame, spec: Spec, known: Level | None) -> Level:
    """The known fit still serves if all that changed is the rows left out of other levels."""
    try:
        problem = build(frame, spec)
        if known and known.result and edited(known.spec, exclude=spec.exclude) == spec:
            rows = known.result.run.problem.rows
            if np.array_equal(np.asarray(rows), np.asarray(problem.rows)):
                return replace(known, spec=spec)
        result = diagnose(Run(problem, spec).finish())
    except InputError as error:
        return Level(spec, None, str(error))
    return Level(spec, with_answers(result, frame, spec))


def _alone(
    spec: Spec, selection: Selection, column: str, labels: Sequence[str], codes: Index, size: int
) -> list[Spec]:
    """The spec for each level."""
    quoted = selection.has_labels(column) or selection.kind(column) == "M"
    predict, invert = (_dealt(cells, column, labels) for cells in (spec.predict, spec.invert))
    before, specs = f"({spec.where}) & " * bool(spec.where.strip()) + f"{quote(column)} == ", []
    for code, label in enumerate(labels):
        mark = ("'" if '"' in label else '"') * quoted
        rows: dict[str, Any] = {"where": f"{before}{mark}{label}{mark}"}
        if quoted and (mark in label or "\n" in label):  # No condition can name it.
            own = set(selection.rows[codes == code].tolist())
            rows = {"exclude": tuple(row + 1 for row in range(size) if row not in own)}
        specs.append(edited(spec, by="", predict=predict[code], invert=invert[code], **rows))
    return specs


def _dealt(cells: Cells, column: str, labels: Sequence[str]) -> list[Cells]:
    """Each level's new rows: those that name it, or all of them if they name none."""
    if (named := _named_levels(cells, column)) is None:
        return [cells] * len(labels)
    rows: dict[str, list[int]] = {label: [] for label in labels}
    for row, label in enumerate(named):
        if label is not None:
            if label not in rows:
                position(column, labels, label)  # Refuses it, and names the levels.
            rows[label].append(row)
    return [
        {name: tuple(values[row] for row in own) for name, values in cells.items() if own}
        for own in rows.values()
    ]


def _named_levels(cells: Cells, column: str) -> list[str | None] | None:
    def label(cell: object) -> str:
        whole = isinstance(cell, bool | float) and float(cell).is_integer()
        return str(int(cast(float, cell)) if whole else cell).removesuffix(" 00:00:00")

    name = Columns(cells).find(column.strip("`"), any_case=True)
    return None if name is None else [None if cell is None else label(cell) for cell in cells[name]]


def gathered(run: Run, levels: dict[str, Level]) -> Result:
    """It has the first failure's verdict, and every level's estimates, as `K[level]`."""
    fits = {label: level.result for label, level in levels.items() if level.result}
    failed = [label for label, level in levels.items() if level.verdict != "converged"]
    doubtful = [label for label, fit in fits.items() if fit.cautions]
    first = next((fits[label] for label in failed if label in fits), next(iter(fits.values())))
    total = f"{counted(len(levels), 'level')} of {run.spec.by}"
    message = f"Each of the {total} has its own fit, and all converged."
    if failed:
        first_words = f"For {failed[0]}: {levels[failed[0]].message}"
        message = f"Of the {total}, {listed(failed)} did not converge. {first_words}"
    refused = bool(failed) and first.verdict == "converged"
    finding = Finding("undefined", message, "data") if refused else replace(first.finding, message=message)

    def merged(part: Callable[[Result], list[Estimate]]) -> list[Estimate]:
        return [Estimate(f"{x.name}[{label}]", *x[1:]) for label, fit in fits.items() for x in part(fit)]

    def named(part: str) -> dict[str, Any]:
        return {f"{name}[{at}]": x for at, fit in fits.items() for name, x in getattr(fit, part).items()}

    def in_order(part: str, cells: Cells) -> list[Any] | None:
        """For new rows that each name their level."""
        answers = {label: iter(getattr(fit, part) or ()) for label, fit in fits.items()}
        named = _named_levels(cells, run.spec.by)
        return named and [next(answers.get(label or "", iter(())), None) for label in named]

    tested = next((fit for fit in fits.values() if not fit.inference.withheld), first).inference
    inference = Inference(
        merged(lambda fit: fit.inference.estimates),
        tested.withheld,
        tested.statistic_name,
        profiled=tested.profiled,
        refine=lambda: sorted(merged(lambda fit: fit.table), key=lambda row: row.note == "derived"),
    )
    used = sum(fit.rows_used or 0 for fit in fits.values())
    dropped = run.problem.rows_dropped + len(np.asarray(run.problem.rows)) - used
    notices = [f"The fits of {listed(doubtful)} need care: see their own notes."] * bool(doubtful)
    culprits = [f"{name}[{label}]" for label in failed if label in fits for name in fits[label].culprits]
    return replace(
        first, verdict=finding.verdict, cause=finding.cause, culprits=culprits, message=message, checks=[],
        iterations=max(fit.iterations for fit in fits.values()),
        objective=sum(fit.objective for fit in fits.values()), estimates=named("estimates"),
        start=named("start"), rows_used=used, rows_dropped=dropped,
        at_bound=any(fit.at_bound for fit in fits.values()), notices=[*notices, *run.problem.notices],
        cautions=[], evidence=None, inference=inference, run=run, finding=finding, remedies=[], tried=[],
        predictions=in_order("predictions", run.spec.predict), inverted=in_order("inverted", run.spec.invert),
        comparison=None, groups=levels,
    )  # fmt: skip
