from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize

import datasets
from solvers import fit
from solvers.core.errors import InputError
from solvers.models import propose
from solvers.optimize.methods import METHODS, unsuitable

PRICES = pd.read_csv(Path(datasets.__file__).parent / "examples/data/eustockmarkets.csv")
RETURNS = PRICES.pct_change().dropna()


def portfolio(frame=PRICES, formula="~ .", **settings):
    return fit(frame, "portfolio", formula, **settings)


def reference(aversion, bounds=((0, 1),) * 4):
    means, covariance = RETURNS.mean().to_numpy(), RETURNS.cov().to_numpy()
    return minimize(
        lambda x: 1e3 * (aversion * x @ covariance @ x - means @ x),
        np.full(4, 0.25),
        method="SLSQP",
        bounds=bounds,
        constraints={"type": "eq", "fun": lambda x: x.sum() - 1},
        tol=1e-15,
    )


@pytest.mark.parametrize("aversion", [0, 1e-9, 1, 5, 50])
def test_weights_agree_with_scipy_and_zeros_are_exact(aversion):
    result, wanted = portfolio(risk_aversion=aversion), reference(aversion)
    assert (result.verdict, result.at_bound, result.std_errors) == ("converged", True, None)
    assert result.objective == pytest.approx(-wanted.fun / 1e3, rel=1e-9)
    np.testing.assert_allclose(result.run.end, wanted.x, atol=1e-5)
    assert ((result.run.end == 0) == (wanted.x < 1e-8)).all()
    assert portfolio(RETURNS, returns=True, risk_aversion=aversion).estimates == pytest.approx(
        result.estimates
    )


def test_derivatives_match_differences():
    problem, point, steps = portfolio().run.problem, np.array([0.1, 0.2, 0.3, 0.4]), 1e-3 * np.eye(4)
    here, ahead, behind = (
        problem.objective.derivatives(x, "exact") for x in (point[None], point + steps, point - steps)
    )
    np.testing.assert_allclose(here.gradient[0], (ahead.value - behind.value) / 2e-3)
    np.testing.assert_allclose(here.curvature[0], (ahead.gradient - behind.gradient) / 2e-3)


def test_every_method_reaches_the_answer_or_is_refused():
    best = portfolio()
    for name in (name for name in METHODS if not unsuitable(name, best.run.problem.objective)):
        result = portfolio(method=name, start={"DAX": 0, "SMI": 0, "CAC": 3, "FTSE": 1})
        assert result.verdict == "converged", name
        np.testing.assert_allclose(result.run.end, best.run.end, rtol=1e-5)
    assert portfolio(max_iter=0).verdict == "unfinished"


def test_fixed_values_and_bounds():
    result = portfolio(fix={"CAC": 0.1}, bound={"SMI": (None, 0.5)})
    np.testing.assert_allclose(
        result.run.end, reference(5, [(0, 1), (0, 0.5), (0.1, 0.1), (0, 1)]).x, atol=1e-5
    )


def test_a_repeated_asset_is_a_fault_only_if_it_is_held():
    assert portfolio(PRICES.assign(again=2 * PRICES.CAC)).verdict == "converged"
    result = portfolio(PRICES.assign(again=3 * PRICES.SMI))
    assert (result.verdict, result.cause, result.culprits) == ("not-unique", "collinear", ["SMI", "again"])
    assert result.remedies[0].objective == pytest.approx(portfolio().objective)


def test_the_timid_hold_cash():
    result = portfolio(PRICES.assign(cash=1.0), risk_aversion=1e6)
    assert result.verdict == "converged"
    assert 0.999 < result.estimates["cash"] < 1


def test_the_optimum_lies_on_the_frontier():
    result = portfolio(formula=propose(PRICES, "portfolio").formula)
    bars, chart = result.run.problem.report.charts(result.run.end)
    _, frontier, here = chart.layers
    assert bars.x_names == tuple(PRICES)
    assert np.interp(here.x, frontier.x[::-1], frontier.y[::-1]) == pytest.approx(here.y)
    assert frontier.y[0] == pytest.approx(RETURNS.mean().max())


def test_gaps_and_row_numbers_are_pointed_out():
    notices = " ".join(portfolio(PRICES.assign(day=PRICES.index + 1), exclude=[50]).notices)
    assert "longer period lies behind 1 return" in notices
    assert "day rises in equal steps" in notices


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"frame": PRICES.assign(CAC=PRICES.CAC * (PRICES.index != 6))}, "CAC has 0 in row 7"),
        ({"frame": RETURNS}, "--returns"),
        ({"frame": PRICES[:2]}, "three prices"),
        ({"frame": PRICES.assign(day=pd.date_range("1991", periods=len(PRICES))[::-1])}, "oldest first"),
        ({"formula": "~ DAX"}, "two assets"),
        ({"risk_aversion": -1}, "zero or more"),
    ],
)
def test_bad_input_is_explained(settings, words):
    with pytest.raises(InputError, match=words):
        portfolio(**settings)


@pytest.mark.parametrize("seed", range(40))
def test_healthy_fits_raise_no_alarm_even_with_more_assets_than_periods(seed):
    random = np.random.default_rng(seed)
    unit, aversion = 10.0 ** random.integers(-6, 3), 10 ** random.uniform(-6, 4)
    returns = pd.DataFrame(
        random.normal(0, 0.01, (random.integers(4, 60), random.integers(2, 40)))
    ).add_prefix("x")
    result = portfolio(returns * unit, returns=True, risk_aversion=aversion / unit)
    assert (result.verdict, result.notices) == ("converged", [])
    weights = result.run.end
    gains = (returns.mean() - 2 * aversion * returns.cov() @ weights).to_numpy()
    assert (weights.sum(), weights.min() >= 0) == (pytest.approx(1, abs=1e-12), True)
    assert gains[weights > 0] == pytest.approx(gains.max(), abs=1e-10)
