"""Every model beside its usual tool, on a small and a large table, through each way of using Newtonscope."""

from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import NamedTuple

import numpy as np

from solvers import Run, build, diagnose, fit_spec
from solvers.probes import Probes
from tests.benchmarks import peers
from tests.benchmarks.cases import CASES, case
from tests.benchmarks.processes import launch
from tests.benchmarks.timing import Row, race
from tests.benchmarks.window import fitting

STAGES = ("Setup", "Search", "Iterates", "Checks")


class Entry(NamedTuple):
    """In seconds."""

    python: Row  # From DataFrame to verdict, and
    stages: tuple[float, ...]  # where that time goes.
    script: float  # These three are whole processes, from a CSV file.
    command_line: float
    window: float
    refit: float  # In an open window, from applying the spec to a painted verdict.


def stages(frame, spec):
    """Setup reads the table. Search finds the start, and any other optimum."""
    marks = [perf_counter()]
    problem = build(frame, spec)
    marks.append(perf_counter())
    run = Run(problem, spec)
    marks.append(perf_counter())
    run.finish()
    marks.append(perf_counter())
    if not problem.objective.convex:
        Probes(problem, spec.seed).on_sample(problem.objective.fixed)
    marks.append(perf_counter())
    diagnose(run)
    setup, start, iterates, elsewhere, checks = np.diff([*marks, perf_counter()])
    return setup, start + elsewhere, iterates, checks


def contest(model, rows, columns, folder):
    frame, spec, slack = case(model, rows, columns)
    x, y = peers.parts(frame)

    def agree(result, theirs):
        if model == "ica":
            ours = x.to_numpy() @ list(result.estimates.values())
            close = np.abs(np.corrcoef(ours, theirs.T)[0, 1:]).max() > 0.99
        else:
            close = abs(result.objective - theirs) <= slack * abs(theirs)
        return result.verdict == "converged" and close

    table, repeats = None if model == "function" else frame, 20 if frame.size < 20_000 else 3
    work = f"{model}, {rows:,} x {columns}" if table is not None else f"{model} of {columns}"
    peer = {peers.LABELS[model]: lambda: getattr(peers, model)(x, y)}
    row = race(work, lambda: fit_spec(table, spec), peer, agree, repeats)
    profile = min((stages(table, spec) for _ in range(repeats)), key=sum)

    file = folder / "table.csv"
    frame.to_csv(file, index=False, float_format="%.7g")
    ours = [*[file] * (table is not None), *spec.arguments()]
    commands = (
        [peers.__file__, model, file],
        ["main.py", "fit", *ours],
        ["main.py", *ours, "--screenshot", folder / "window.png"],
    )
    launches = [launch(*command, repeats=2)[0] for command in commands]
    return Entry(row, profile, *launches, *fitting([(None if table is None else file, spec.to_dict())]))


def measure():
    with TemporaryDirectory() as folder:
        for model, (_, *sizes) in CASES.items():
            for size in sizes:
                yield contest(model, *size, Path(folder))
