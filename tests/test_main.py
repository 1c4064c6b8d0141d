"""The command line, as a user's script meets it."""

import csv
import json
import subprocess
import sys
from pathlib import Path

import pytest

from main import main

ROOT = Path(__file__).parents[1]
CRABS = str(ROOT / "datasets" / "examples" / "data" / "crabs.csv")
POISSON = [CRABS, "--model", "poisson", "--formula", "satell ~ weight"]


@pytest.fixture
def fit(capsys):
    def run(*arguments):
        status = main(["fit", *map(str, arguments), "--json"])
        result = json.loads(capsys.readouterr().out, parse_constant=pytest.fail)
        assert status == (result["verdict"] != "converged")
        return result

    return run


def test_the_crabs_fit_loads_no_qt():
    script = "import main, sys; main.main(['fit', '--example', 'crabs']); assert 'PySide6' not in sys.modules"
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True, check=True
    )
    assert "-0.42840534" in done.stdout
    assert "0.58930414" in done.stdout
    assert not done.stderr


@pytest.mark.parametrize("name", ["cycle", "separation", "collinear"])
def test_a_remedys_arguments_repeat_it(fit, name):
    remedies = fit("--example", name)["remedies"]
    assert remedies
    for remedy in remedies:
        assert fit(*remedy["arguments"])["estimates"] == remedy["estimates"]


def test_trace_starts_with_the_start(fit, tmp_path):
    result = fit(
        *POISSON, "--start", "weight=0.1", "--start", "intercept=1", "--trace", tmp_path / "trace.csv"
    )
    rows = list(csv.DictReader((tmp_path / "trace.csv").read_text(encoding="utf-8-sig").splitlines()))
    assert len(rows) == result["iterations"] + 1
    assert (rows[0]["iteration"], float(rows[0]["Intercept"]), float(rows[0]["weight"])) == ("0", 1, 0.1)


def test_a_saved_project_gives_the_same_result(fit, tmp_path):
    first = fit(*POISSON, "--exclude", "3,5", "--bound", "weight=:0.5", "--save", tmp_path / "crabs.nscope")
    assert first["rows_used"] == 171
    assert fit(tmp_path / "crabs.nscope") == first


def test_a_new_formula_drops_only_the_starts_that_no_longer_apply(fit):
    assert list(fit("--example", "crabs", "--formula", "satell ~ width")["estimates"]) == [
        "Intercept",
        "width",
    ]


def test_a_formula_may_begin_with_a_minus(fit):
    assert fit("--formula", "-(x-2)^2", "--maximize")["estimates"] == pytest.approx({"x": 2})


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "nothing to fit"),
        (["--example", "crab"], "Did you mean crabs"),
        ([CRABS, "--formula", "satell ~ weight"], "--model"),
        ([*POISSON, "--method", "newtn"], "Did you mean newton"),
        ([*POISSON, "--start", "weight"], "NAME=VALUE"),
        ([*POISSON, "--start", "weight=nan"], "must be a number"),
        ([*POISSON, "--bound", "weight=1"], "':'"),
        ([*POISSON, "--max-iter", "2000000"], "limit"),
        ([*POISSON, "--trace", CRABS], "crabs.csv"),
    ],
)
def test_bad_input_exits_with_advice(capsys, arguments, words):
    assert main(["fit", *arguments]) == 2
    error = capsys.readouterr().err
    assert error.startswith("newtonscope: error: ")
    assert words in error
