"""The command line, as a user's script meets it."""

import csv
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from datasets import load_project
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


def test_the_crabs_fit_loads_neither_qt_nor_scipy():
    script = "import main, sys; main.main(['fit', '--example', 'crabs'])"
    script += "; assert not {'PySide6', 'scipy'} & set(sys.modules)"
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
    again = fit(tmp_path / "crabs.nscope")
    for remedy in again["remedies"]:  # Its command names the project, in place of the table.
        remedy["arguments"][:2] = [CRABS]
    assert again == first


def test_a_new_formula_drops_only_the_starts_that_no_longer_apply(fit):
    assert list(fit("--example", "crabs", "--formula", "satell ~ width")["estimates"]) == [
        "Intercept",
        "width",
    ]


def test_a_curve_takes_the_columns_and_exclusions_of_another_model(fit, tmp_path):
    line = ["--model", "linear", "--formula", "weight ~ width", "--ridge", "1", "--exclude", "3"]
    fit(CRABS, *line, "--save", tmp_path / "line.nscope")
    result = fit(tmp_path / "line.nscope", "--curve", "power-law")
    assert result == fit(CRABS, "--curve", "power-law", "--formula", "weight ~ width", "--exclude", "3") | {
        "remedies": result["remedies"]
    }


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
        ([*POISSON, "--trace", "out.csv", "--csv", "fitted=./out.csv"], "same file"),
        (["--example", "cycle", "--exclude", "3"], "there is none"),
        (["--example", "cycle", "--type", "x=number"], "there is none"),
        (["--example", "crabs", "--trace", CRABS], "input file"),
        ([*POISSON, "--trace", CRABS], "crabs.csv"),
    ],
)
def test_bad_input_exits_with_advice(capsys, arguments, words):
    assert main(["fit", *arguments]) == 2
    error = capsys.readouterr().err
    assert error.startswith("newtonscope: error: ")
    assert words in error


@pytest.fixture
def pinned(tmp_path):
    """Five rows, of which the last is excluded, and two pinned runs."""
    return Path(shutil.copy(ROOT / "tests" / "datasets" / "version-2.nscope", tmp_path))


def test_saving_over_a_project_keeps_its_pinned_runs(fit, pinned):
    before = load_project(pinned).runs
    assert fit(pinned, "--method", "bfgs", "--save", pinned)["estimates"]["x"] == pytest.approx(1.94)
    after = load_project(pinned)
    assert after.spec["method"] == "bfgs" and len(after.runs) == 2
    assert [run["trace"].tobytes() for run in after.runs] == [run["trace"].tobytes() for run in before]


def test_a_type_applies_to_the_rows_of_a_project_or_an_example(fit, pinned):
    result = fit(pinned, "--formula", "y ~ g", "--type", "g=category")
    assert result["estimates"] == pytest.approx({"Intercept": 4.15, "g[T.2]": 1.7})
    assert (
        len(fit("--example", "crabs", "--formula", "satell ~ spine", "--type", "spine=category")["estimates"])
        == 3
    )


def test_every_exclude_flag_counts(fit):
    assert fit(*POISSON, "--exclude", "3,5", "--exclude", "7")["rows_used"] == 170


@pytest.mark.parametrize("flag", ["--trace", "--save", "--report", "--screenshot"])
@pytest.mark.parametrize("moved", [False, True])
def test_no_output_replaces_a_projects_table(fit, tmp_path, flag, moved):
    (folder := tmp_path / "first").mkdir()
    fit(shutil.copy(CRABS, folder), *POISSON[1:], "--save", folder / "p.nscope")
    folder = folder.rename(tmp_path / "second") if moved else folder
    words = [*["fit"] * (flag != "--screenshot"), folder / "p.nscope", flag, folder / "crabs.csv"]
    done = subprocess.run([sys.executable, ROOT / "main.py", *words], capture_output=True, text=True)
    assert done.returncode == 2 and "input file" in done.stderr
    assert (folder / "crabs.csv").read_bytes() == Path(CRABS).read_bytes()


@pytest.mark.skipif(sys.platform != "linux", reason="It needs /dev/full.")
@pytest.mark.parametrize("words", [["examples"], ["fit", "--example", "cycle"]])
def test_printing_to_a_full_disk_is_an_error(words):
    with Path("/dev/full").open("w") as full:
        done = subprocess.run([sys.executable, ROOT / "main.py", *words], stdout=full, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr) == (
        2,
        b"newtonscope: error: Cannot write: No space left on device.\n",
    )


def test_a_terminal_is_told_how_the_fit_stands(capsys, monkeypatch):
    monkeypatch.setattr("solvers.fitting.NEWS_INTERVAL", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert main(["fit", *POISSON]) == 0
    *news, last, rest = (line.strip() for line in capsys.readouterr().err.split("\r"))
    assert any(line.startswith("Iteration 2: log-likelihood -4") for line in news)
    assert news[-1] == "Converged. Trying remedies"
    assert last == rest == ""
