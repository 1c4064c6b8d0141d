"""Every catalogued problem gets the verdict, culprits and optimum that were worked out independently."""

from typing import get_args

import pytest

import solvers
from solvers.core.findings import Cause, Verdict
from tests.solvers.problems import code, curves, functions, likelihoods, regressions

CASES = [*functions.CASES, *regressions.CASES, *curves.CASES, *likelihoods.CASES, *code.CASES]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_problem(case):
    expected = case.expected
    needs_remedy = expected.best is not None and expected.verdicts != "not-unique"
    if callable(case.formula):
        result = solvers.minimize(case.formula, [4.0, 3.0], **case.settings)
    else:
        result = solvers.fit(case.frame(), case.model, case.formula, remedies=needs_remedy, **case.settings)

    assert result.verdict in expected.verdicts.split(), result.message
    if result.verdict == "converged":
        assert (result.cause, result.culprits) == (None, [])
    elif expected.causes and result.verdict != "unfinished":
        assert result.cause in expected.causes.split(), result.message
    assert result.period == (expected.period if result.verdict == "cycling" else None), result.message
    if expected.at_bound is not None:
        assert result.at_bound == expected.at_bound, result.message
    if result.verdict not in ("converged", "not-unique"):
        assert not any((result.std_errors or {}).values())

    check_blame(result, expected)
    if expected.best is not None:
        check_optimum(result, expected)


def check_blame(result, expected):
    # Blaming the term `g[T.b]:x` blames the columns g and x.
    blamed = {part.split("[")[0] for name in result.culprits for part in name.split(":")}
    assert blamed >= set(expected.culprits.split()), result.message
    assert not blamed & set(expected.innocents.split()), result.message


def check_optimum(result, expected):
    answer = result
    if result.verdict not in ("converged", "not-unique"):
        answer = next((remedy for remedy in result.remedies if not remedy.changes_model), None)
        assert answer is not None, f"No remedy keeps the model. Tried: {result.tried}"
        assert answer.verdict == "converged"
    assert answer.objective == pytest.approx(expected.best, rel=1e-7, abs=expected.within)
    for name, value in expected.estimates.items():
        assert answer.estimates[name] == pytest.approx(value, rel=1e-5, abs=0)


@pytest.mark.parametrize("verdict", get_args(Verdict))
def test_every_verdict_is_demanded_several_times(verdict):
    assert sum(case.expected.verdicts == verdict for case in CASES) >= 2


@pytest.mark.parametrize("cause", get_args(Cause))
def test_every_cause_is_covered_several_times(cause):
    assert sum(cause in case.expected.causes.split() for case in CASES) >= 2
