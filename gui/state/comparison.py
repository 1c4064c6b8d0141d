"""Running every suitable method in the background, and pinning each run as it ends."""

from dataclasses import replace
from functools import reduce

import solvers

from .document import Document, PastRun
from .jobs import Job
from .preparation import completed
from .workspace import Workspace


def compare_methods(workspace: Workspace) -> None:
    """From the present start. It is one step to undo, unless the user makes a change meanwhile."""
    if (run := workspace.run) is None or not workspace.current:
        return
    theirs = (
        "scipy:BFGS" if run.problem.geometry.constraints is None else "scipy:L-BFGS-B",
        "scipy:Nelder-Mead",
    )
    names = [
        name for name in (*solvers.METHODS, *theirs) if not solvers.unsuitable(name, run.problem.objective)
    ]
    specs = [run.spec if name == run.method.name else replace(run.spec, method=name) for name in names]
    frame, problem = workspace.frame, run.problem
    pinned, last = 0, None

    def work(job: Job) -> list[PastRun]:
        runs: list[PastRun] = []
        for index, spec in enumerate(specs):
            job.progress = index / len(specs)
            if finished := completed(frame, spec, problem):
                runs = [*runs, finished]
                job.post(runs)
        return runs

    def pin(runs: list[PastRun]) -> None:
        nonlocal pinned, last
        document = reduce(Document.pinning, runs[pinned:], workspace.document)
        workspace.commit(document, amend=workspace.document is last)
        pinned, last = len(runs), workspace.document

    def done(runs: list[PastRun]) -> None:
        pin(runs)
        if lost := len(specs) - len(runs):
            workspace.warned.emit(f"{lost} of the {len(specs)} methods cannot be run from this start.")

    workspace.jobs.submit("compare", work, done, partial=pin, label="Comparing methods")
