"""Running several specs in the background, and pinning each run as it ends."""

from collections.abc import Sequence
from dataclasses import replace

import solvers

from .history import PastRun
from .jobs import Job
from .preparation import prepare
from .workspace import Workspace


def compare_methods(workspace: Workspace) -> None:
    """Every suitable method, from the present start."""
    if (run := workspace.run) is None or not workspace.current:
        return
    names = [name for name in solvers.METHODS if not solvers.unsuitable(name, run.problem)]
    specs = [run.spec if name == run.method.name else replace(run.spec, method=name) for name in names]
    pin_runs(workspace, specs, "Comparing methods")


def pin_runs(workspace: Workspace, specs: Sequence[solvers.Spec], label: str) -> None:
    frame, problem = workspace.frame, workspace.problem
    pinned = 0

    def work(job: Job) -> list[PastRun]:
        records: list[PastRun] = []
        for index, spec in enumerate(specs):
            job.progress = index / len(specs)
            try:
                records.append(PastRun.of(solvers.diagnose(prepare(frame, spec, problem).finish())))
            except solvers.InputError:
                continue
            job.post(list(records))
        return records

    def pin(records: list[PastRun]) -> None:
        nonlocal pinned
        for record in records[pinned:]:
            workspace.history.add(record, pin=True)
        pinned = len(records)

    def done(records: list[PastRun]) -> None:
        pin(records)
        if lost := len(specs) - len(records):
            workspace.warned.emit(f"{lost} of the {len(specs)} runs to pin cannot be made on this table.")

    workspace.jobs.submit("compare", work, done, partial=pin, label=label)
