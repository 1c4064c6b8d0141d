import numpy as np
import pandas as pd
import pytest

from solvers import fit
from solvers.core.errors import InputError
from solvers.models import propose
from solvers.optimize.methods import METHODS, unsuitable

COLOURS = pd.DataFrame({"colour": np.repeat(["blue", "green", "red"], [20, 30, 50])})


def multinomial(frame=COLOURS, **settings):
    return fit(frame, "multinomial", "~ colour", **settings)


def tallied(counts, **settings):
    return multinomial(pd.DataFrame({"colour": range(len(counts)), "n": counts}), weights="n", **settings)


def test_estimates_are_the_shares_with_their_binomial_errors():
    result, shares = multinomial(), np.array([0.2, 0.3, 0.5])
    assert result.estimates == pytest.approx({"blue": 0.2, "green": 0.3, "red": 0.5})
    assert result.objective == pytest.approx(100 * shares @ np.log(shares))
    assert list(result.std_errors.values()) == pytest.approx(np.sqrt(shares * (1 - shares) / 100))
    assert set(result.p_values.values()) == {None}  # A level that occurs cannot have probability zero.
    np.testing.assert_allclose(result.run.problem.report.charts(result.run.end)[0].layers[0].y, shares)
    assert propose(COLOURS, "multinomial").formula == "~ colour"


def test_derivatives_match_differences():
    problem, point, steps = multinomial().run.problem, np.array([0.5, 0.1, 0.4]), 1e-6 * np.eye(3)
    here, ahead, behind = (
        problem.objective.derivatives(x, "exact") for x in (point[None], point + steps, point - steps)
    )
    np.testing.assert_allclose(here.gradient[0], (ahead.value - behind.value) / 2e-6, rtol=1e-7)
    np.testing.assert_allclose(here.curvature[0], (ahead.gradient - behind.gradient) / 2e-6, rtol=1e-7)


def test_every_method_stays_on_the_simplex_and_arrives():
    problem = multinomial().run.problem
    for name in (name for name in METHODS if not unsuitable(name, problem.objective)):
        result = multinomial(method=name, start={"blue": 1, "green": 1, "red": 1})
        assert result.verdict == "converged", name
        np.testing.assert_allclose(result.run.trace.points.sum(axis=1), 1)
        np.testing.assert_allclose(result.run.end, [0.2, 0.3, 0.5], rtol=1e-6)


def test_a_level_that_never_occurs_is_exactly_zero():
    result = tallied([3, 0, 7, 0])
    assert (result.verdict, result.at_bound, result.std_errors) == ("converged", True, None)
    np.testing.assert_allclose(result.run.end, [0.3, 0, 0.7, 0])


def test_fixed_values_and_bounds():
    np.testing.assert_allclose(multinomial(fix={"red": 0.9}).run.end, [0.04, 0.06, 0.9])
    np.testing.assert_allclose(multinomial(bound={"red": (None, 0.25)}).run.end, [0.3, 0.45, 0.25])
    result = tallied([5, 0, 0], bound={"0": (None, 0.5)})
    assert (result.verdict, result.culprits) == ("not-unique", ["1", "2"])


def test_a_start_of_zero_is_named_and_remedied():
    result = multinomial(start={"blue": 0})
    assert (result.verdict, result.culprits) == ("undefined", ["blue"])
    assert result.remedies[0].estimates["blue"] == pytest.approx(0.2)


def test_one_level_is_refused():
    with pytest.raises(InputError, match="nothing to estimate"):
        multinomial(COLOURS[:5])


@pytest.mark.parametrize("seed", range(30))
def test_healthy_fits_raise_no_alarm_however_uneven(seed):
    random = np.random.default_rng(seed)
    counts = 10 ** (random.uniform(0, 1 + seed % 7, random.integers(3, 30)) + random.integers(-5, 6))
    fix = {"0": 0.3} if seed % 2 else {}
    result = tallied(counts, fix=fix)
    assert (result.verdict, result.notices) == ("converged", [])
    wanted = np.r_[0.3, 0.7 * counts[1:] / counts[1:].sum()] if fix else counts / counts.sum()
    np.testing.assert_allclose(result.run.end, wanted, rtol=1e-6)
