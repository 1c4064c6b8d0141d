"""What a window holds, read from a file, an example or pasted text. This is called on worker threads."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

import datasets
from datasets import Example, FileError, Project, Reading, Table
from solvers.core.errors import InputError, near_miss
from solvers.core.spec import Spec
from solvers.core.trace import MEASURES, Trace
from solvers.numerics.cancellation import checkpoint

from .history import PastRun
from .jobs import Job
from .preparation import proposal

if TYPE_CHECKING:
    from pandas import DataFrame

Edit = Callable[[Spec | None, "DataFrame | None"], Spec]
PROJECT_SUFFIX = ".nscope"


@dataclass(frozen=True)
class Document:
    table: Table | None
    spec: Spec
    pins: tuple[PastRun, ...] = ()
    project: Path | None = None
    example: Example | None = None
    pasted: str | None = None


def as_found(spec: Spec | None, frame: DataFrame | None) -> Spec:
    return spec or (Spec("function", "") if frame is None else proposal(frame))


def from_file(job: Job, path: Path, reading: Reading, edit: Edit = as_found) -> Document:
    if path.suffix.lower() == PROJECT_SUFFIX:
        project = datasets.load_project(path)
        spec = edit(Spec.from_dict(project.spec), _frame(project.table))
        return Document(project.table, spec, tuple(_record(run, path) for run in project.runs), project=path)

    def report(fraction: float) -> None:
        checkpoint()
        job.progress = fraction

    table = datasets.load_table(path, reading, report)
    return Document(table, edit(None, table.frame))


def from_example(name: str, edit: Edit = as_found) -> Document:
    if name not in datasets.EXAMPLES:
        hint = near_miss(name, datasets.EXAMPLES)
        advice = f"Did you mean {hint}?" if hint else "The Examples menu lists them."
        raise InputError(f"There is no example called {name!r}. {advice}")
    example = datasets.EXAMPLES[name]
    table = example.load()
    return Document(table, edit(Spec.from_dict(example.spec), _frame(table)), example=example)


def from_text(text: str, reading: Reading) -> Document:
    table = datasets.parse_table(text, reading)
    return Document(table, proposal(table.frame), pasted=text)


def surviving_exclusions(rows: tuple[int, ...], old: DataFrame, new: DataFrame) -> tuple[int, ...]:
    """Rows are excluded by number, which holds only while that number still names the same values."""
    shared = [name for name in old.columns if name in new and old[name].dtype.kind == new[name].dtype.kind]
    places = np.array([row - 1 for row in rows if row <= min(len(old), len(new))], dtype=int)
    if not shared or not len(places):
        return ()
    before, after = (frame.iloc[places][shared].astype(object) for frame in (old, new))
    same = (before.eq(after) | (before.isna() & after.isna())).all(axis=1)
    return tuple((places[same.to_numpy()] + 1).tolist())


def as_project(contents: Document) -> Project:
    runs = [
        {
            "label": pin.label,
            "spec": pin.spec.to_dict(),
            "verdict": pin.verdict,
            "evaluations": pin.evaluations,
            "names": list(pin.trace.names),
            "trace": pin.trace.table,
        }
        for pin in contents.pins
    ]
    return Project(contents.table, contents.spec.to_dict(), runs)


def _record(run: dict[str, Any], path: Path) -> PastRun:
    match run:
        case {
            "label": str(label),
            "spec": dict(spec),
            "verdict": str(verdict),
            "evaluations": int() | None as evaluations,
            "names": list(names),
            "trace": np.ndarray() as table,
        } if table.dtype == float and table.shape[1:] == (len(MEASURES) + len(names),) and len(table):
            trace = Trace(tuple(map(str, names)), table)
            return PastRun(label, Spec.from_dict(spec), trace, verdict, evaluations)
    raise FileError(f"{path.name} has a damaged pinned run. Open a backup, or load the data again.")


def _frame(table: Table | None) -> DataFrame | None:
    return None if table is None else table.frame
