"""NIST's reference problems, from both official starts and from none."""

import pytest

from tests.solvers.nist.accuracy import CERTIFIED, LINEAR, NONLINEAR, STARTS, digits, run


@pytest.mark.parametrize(("name", "start"), [*STARTS, *((name, {}) for name in LINEAR)])
def test_certified_estimates(name, start):
    result, certified = run(name, start), CERTIFIED[name]
    assert result.verdict == "converged"
    tolerance = 1e-5 if name == "Wampler5" else 1e-6  # Its residuals are so large that QR loses ten digits.
    assert result.estimates == pytest.approx(certified["estimates"], rel=tolerance, abs=0)
    if "std_errors" in certified:
        assert result.std_errors == pytest.approx(certified["std_errors"], rel=1e-4, abs=0)


@pytest.mark.parametrize("name", NONLINEAR)
def test_no_start(name):
    result = run(name, {})
    assert digits(name, result) >= 6
    if "rss" in CERTIFIED[name]:
        assert result.objective == pytest.approx(CERTIFIED[name]["rss"], rel=1e-6, abs=0)


def test_a_found_period_is_not_an_alias():
    estimates = run("ENSO", {}).estimates
    assert sorted([estimates["b4"], estimates["b7"]]) == pytest.approx([26.887614, 44.311089], rel=1e-6)
