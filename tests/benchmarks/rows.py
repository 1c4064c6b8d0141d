"""The rows of the benchmark: each is one job, done by us and by the usual tool on the same file."""

import json
import os
import subprocess
import sys
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import pandas as pd

from solvers import Run, Spec, build, fit
from solvers.probes import Kind, Probes
from tests.benchmarks import failures, tables
from tests.benchmarks.landscape import PICTURES
from tests.benchmarks.timing import Timing, timed

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
CRABS = ROOT / "datasets/examples/data/crabs.csv"


def output(*command):
    # An installed program has its bytecode cached, as the peers do.
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    return subprocess.check_output(list(map(str, command)), cwd=ROOT, env=environment, text=True)


class Bench:
    """Writes each table once, and times the peers on it once. `python` is the one that runs the peers."""

    def __init__(self, folder, python):
        self.folder, self.python = folder, python
        self.file, self.peers = cache(self._file), cache(self._peers)

    def _file(self, table):
        path = CRABS if table == "crabs" else self.folder / f"{table}.csv"
        if table == "crossed":
            output("Rscript", "-e", "write.csv(lme4::InstEval, commandArgs(TRUE), row.names = FALSE)", path)
        elif table != "crabs":
            getattr(tables, table)(np.random.default_rng(1)).to_csv(path, index=False)
        return path

    def _peers(self, table):
        in_python = table in ("logistic", "poisson", "category", "plate", "curve", "peaks", "crabs")
        script = (self.python, HERE / "peers.py") if in_python else ("Rscript", HERE / "peers.R")
        lines = map(json.loads, output(*script, table, self.file(table)).splitlines())
        return {name: Timing(*timing) for name, *timing in lines}

    def script(self, table):
        """The quickest peer as a whole process."""
        name = min(peers := self.peers(table), key=peers.get)
        command = self.python, HERE / "peers.py", table, self.file(table), name
        return {f"a script with {name}": timed(lambda: json.loads(output(*command)))}


def converged(frame, model, formula, **settings):
    result = fit(frame, model, formula, **settings)
    assert result.verdict == "converged", result.message
    return result


def in_python(model, formula, file, **settings):
    frame = pd.read_csv(file)
    return timed(lambda: converged(frame, model, formula, **settings).estimates.values())


def category(file):
    frame = pd.read_csv(file, dtype={"g": "category"})  # As the peers have it.
    return timed(lambda: converged(frame, "poisson", "y ~ .").estimates.values())


def in_window(model, file):
    return Timing(*json.loads(output(sys.executable, "-m", "tests.benchmarks.window", "fit", file, model)))


def longest_pause(file):
    return float(output(sys.executable, "-m", "tests.benchmarks.window", "pause", file, "logistic"))


def in_terminal(model, formula, file):
    command = sys.executable, "main.py", "fit", file, "--model", model, "--formula", formula, "--json"
    return timed(lambda: json.loads(output(*command))["estimates"].values())


def launch(file):
    """A picture cannot be compared, so the estimates come from the same arguments in the terminal."""
    problem = file, "--model", "poisson", "--formula", "satell ~ weight"
    with TemporaryDirectory() as folder:
        command = sys.executable, "main.py", *problem, "--screenshot", Path(folder, "window.png")
        seconds = timed(lambda: output(*command).split()).seconds
    result = json.loads(output(sys.executable, "main.py", "fit", *problem, "--json"))
    return Timing(seconds, list(result["estimates"].values()))


def plate(file):
    def potencies():
        wells = converged(frame, "nonlinear", "y ~ x0", curve="inhibition", by="well").groups.values()
        assert all(well.verdict == "converged" and well.std_errors for well in wells)
        return [well.estimates["IC50"] for well in wells]

    frame = pd.read_csv(file)
    return timed(potencies)


def curve(formula, start, calls, file):
    def checked():
        run = Run(build(frame, spec), spec).finish()
        assert Probes(run.problem).stationarity(run.end, run.start).kind == Kind.OPTIMUM
        return run.end

    frame, spec = pd.read_csv(file), Spec("nonlinear", formula, start=start)
    return timed(checked, calls)


class Row(NamedTuple):
    work: str
    table: str
    ours: Callable[[Path], Timing]
    digits: int = 6  # To which the estimates must agree. Some peers stop early.
    theirs: Callable[[Bench, str], dict[str, Timing]] = lambda bench, table: bench.peers(table)


def large(model):
    work = f"{model.title()}, 1,000,000 x 20"
    return {
        model: Row(work, model, partial(in_python, model, "y ~ .")),
        f"{model}-window": Row(f"{work}, in the window", model, partial(in_window, model)),
        f"{model}-process": Row(
            f"{work}, `fit` on a CSV file", model, partial(in_terminal, model, "y ~ ."), theirs=Bench.script
        ),
    }


DECAY = "y ~ a*exp(-k*x0) + c", {"a": 3, "k": 0.3, "c": 0}
PEAKS = "y ~ a*exp(-k*x0) + b*exp(-((x0 - m)/s)^2) + c*exp(-((x0 - n)/t)^2)"
NEAR_PEAKS = {"a": 90, "k": 0.008, "b": 90, "m": 62, "s": 20, "c": 80, "n": 172, "t": 15}


def picture(work, case, ours, theirs, digits):
    """These make their own data, so the table is not used."""
    return Row(work, "crabs", lambda file: ours(case), digits, lambda bench, table: theirs(case))


SLOPE = "y ~ x0 + (x0 | g)"
ROWS = {
    **large("logistic"),
    **large("poisson"),
    "category": Row("Poisson, 200,000 x 5 and a category of 100 levels", "category", category),
    "plate": Row("1,000 dose-response curves of 20 rows, with `by` and no start", "plate", plate, 4),
    "mixed": Row(
        "Mixed, 200,000 rows, 5,000 groups, a random slope", "mixed", partial(in_python, "mixed", SLOPE), 4
    ),
    "mixed-logistic": Row(
        "Mixed logistic, 50,000 rows, 1,250 groups, a random slope",
        "mixed_logistic",
        partial(in_python, "mixed", SLOPE, family="binomial"),
        4,
    ),
    "crossed": Row(
        "Crossed: lme4's InstEval",
        "crossed",
        partial(in_python, "mixed", "y ~ service + (1 | s) + (1 | d)"),
        4,
    ),
    "cox": Row("Cox, 200,000 x 5", "cox", partial(in_python, "survival", "Surv(time, y) ~ .")),
    "negative-binomial": Row(
        "Negative binomial, 200,000 x 5",
        "negative_binomial",
        partial(in_python, "negative-binomial", "y ~ ."),
    ),
    "curve": Row(
        "A curve of 100 rows, from a start to a checked optimum, with no search",
        "curve",
        partial(curve, *DECAY, 100),
        5,
    ),
    "peaks": Row(
        "The same with 100,000 rows and 8 parameters", "peaks", partial(curve, PEAKS, NEAR_PEAKS, 1), 5
    ),
    "peaks-search": Row(
        "The same, with the search for a better optimum",
        "peaks",
        partial(in_python, "nonlinear", PEAKS, start=NEAR_PEAKS),
        5,
    ),
    **{name: picture(*entry) for name, entry in PICTURES.items()},
    "launch": Row("Launch to the finished picture of the crabs", "crabs", launch, theirs=Bench.script),
    "process": Row(
        "`fit` on the crabs", "crabs", partial(in_terminal, "poisson", "satell ~ weight"), theirs=Bench.script
    ),
}


class Failure(NamedTuple):
    work: str
    tables: Callable
    model: str
    formula: str
    cause: str

    def seconds(self):
        """To the verdict of the failing fit, and of the healthy one."""

        def verdict(frame, cause):
            result = fit(frame, self.model, self.formula, remedies=False)
            assert result.cause == cause, result.message
            return []

        failing, healthy = self.tables(np.random.default_rng(1))
        return [timed(partial(verdict, *each)).seconds for each in ((failing, self.cause), (healthy, None))]


HILL = "y ~ bottom + (top - bottom)/(1 + (EC50/x)^hill)"
SEPARATED = "logistic", "y ~ .", "separation"
FAILURES = {
    "separation": Failure("Separation by one column, 1,000,000 x 20", failures.one_column, *SEPARATED),
    "separation-pair": Failure("Separation by two columns, 1,000,000 x 20", failures.two_columns, *SEPARATED),
    "separation-levels": Failure("Separation among 400 levels, 4,000 rows", failures.many_levels, *SEPARATED),
    "runaway": Failure("A network that runs away, 300,000 x 2", failures.step, "network", "y ~ .", "runaway"),
    "runaway-curve": Failure(
        "A dose-response curve with no plateau, 24 rows", failures.no_plateau, "nonlinear", HILL, "runaway"
    ),
    "collapse": Failure(
        "A mixture that collapses, 5,000 rows", failures.clipped, "mixture", "~ x", "collapse"
    ),
}
