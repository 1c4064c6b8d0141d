"""The harder NIST problems, from both official starts and from none."""

import tomllib
from pathlib import Path

import pytest

from datasets import read_table
from solvers import fit

FOLDER = Path(__file__).parent
CERTIFIED = tomllib.loads((FOLDER / "certified.toml").read_text(encoding="utf-8"))


def run(name, start):
    problem = CERTIFIED[name]
    return fit(read_table(FOLDER / f"{name}.csv"), problem["model"], problem["formula"], start=start)


@pytest.mark.parametrize(
    ("name", "start"),
    [(name, start) for name, problem in CERTIFIED.items() for start in problem["starts"] or [{}]],
)
def test_certified_estimates(name, start):
    result = run(name, start)
    assert result.verdict == "converged"
    assert result.estimates == pytest.approx(CERTIFIED[name]["estimates"], rel=1e-6, abs=0)
    if "std_errors" in CERTIFIED[name]:
        assert result.std_errors == pytest.approx(CERTIFIED[name]["std_errors"], rel=1e-4, abs=0)


@pytest.mark.parametrize("name", [name for name, problem in CERTIFIED.items() if "rss" in problem])
def test_no_start(name):
    result = run(name, {})
    assert result.verdict == "converged"
    assert result.objective == pytest.approx(CERTIFIED[name]["rss"], rel=1e-6, abs=0)


def test_a_found_period_is_not_an_alias():
    estimates = run("ENSO", {}).estimates
    assert sorted([estimates["b4"], estimates["b7"]]) == pytest.approx([26.887614, 44.311089], rel=1e-6)
