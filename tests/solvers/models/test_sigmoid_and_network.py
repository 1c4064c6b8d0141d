import numpy as np
import pandas as pd
import pytest
from scipy.optimize import curve_fit
from scipy.special import expit

from solvers import Spec, build, fit

RANDOM = np.random.default_rng(0)
TABLE = pd.DataFrame(RANDOM.normal(size=(120, 2)), columns=["a", "b"])
TABLE["p"] = expit(0.5 + TABLE.a) + 0.05 * RANDOM.normal(size=120)
TABLE["y"] = 3 + 2 * np.tanh(0.3 + TABLE.a - 0.8 * TABLE.b) + 0.05 * RANDOM.normal(size=120)


def test_sigmoid_agrees_with_scipy():
    values, covariance = curve_fit(lambda x, c, s: expit(c + s * x), TABLE.a, TABLE.p)
    result = fit(TABLE, "sigmoid", "p ~ a")
    assert list(result.estimates.values()) == pytest.approx(values, rel=1e-5)
    assert list(result.std_errors.values()) == pytest.approx(np.sqrt(covariance.diagonal()), rel=1e-4)


def test_sigmoid_runs_away_on_separable_data():
    result = fit(TABLE.assign(high=np.where(TABLE.a > 0, "yes", "no")), "sigmoid", "high ~ a + b")
    assert (result.verdict, result.cause, result.culprits) == ("no-optimum", "separation", ["a"])
    assert "Firth" in result.remedies[0].description


def test_sigmoid_runs_away_when_a_step_with_one_miss_is_best():
    x = np.arange(20.0)
    result = fit(pd.DataFrame({"x": x, "y": 1.0 * ((x > 9) | (x == 3))}), "sigmoid", "y ~ x", remedies=False)
    assert (result.verdict, result.cause) == ("no-optimum", "runaway")


@pytest.mark.parametrize(("model", "options"), [("sigmoid", {}), ("network", {"hidden": 1})])
def test_collinear_columns_are_named(model, options):
    result = fit(TABLE.assign(total=TABLE.a + TABLE.b), model, "p ~ a + b + total", **options)
    assert (result.verdict, result.cause, result.culprits) == ("not-unique", "collinear", ["a", "b", "total"])
    assert "total = a + b" in result.message
    assert result.remedies[0].description == "Drop total"


def test_a_network_agrees_with_scipy_in_the_users_units():
    def unit(x, bias, a, b, level, height):
        return level + height * np.tanh(bias + a * x[0] + b * x[1])

    frame = TABLE.assign(a=10 * TABLE.a + 5)
    values = curve_fit(unit, [frame.a, frame.b], frame.y, [0, 0.1, -1, 3, 2])[0]
    result = fit(frame, "network", "y ~ a + b", hidden=1)
    assert list(result.estimates) == ["h1.bias", "h1.a", "h1.b", "out.bias", "out.h1"]
    assert list(result.estimates.values()) == pytest.approx(values, rel=1e-4)
    assert result.std_errors is None


def test_a_network_keeps_to_fixed_values_and_bounds():
    result = fit(TABLE, "network", "y ~ a + b", hidden=1, fix={"h1.a": 1}, bound={"out.h1": (0, 1.8)})
    assert (result.verdict, result.estimates["h1.a"], result.estimates["out.h1"]) == ("converged", 1, 1.8)


def test_linear_units_give_the_linear_regression_despite_their_symmetry():
    result = fit(TABLE, "network", "y ~ a + b", activation="linear")
    assert result.verdict == "converged"
    assert result.objective == pytest.approx(fit(TABLE, "linear", "y ~ a + b").objective)


def test_a_unit_that_sharpens_into_a_step_runs_away_until_decay_holds_it():
    step = fit(TABLE.assign(y=np.sign(TABLE.a)), "network", "y ~ a", hidden=1)
    assert (step.verdict, step.cause, step.culprits) == ("no-optimum", "runaway", ["h1.a"])
    assert "weight decay" in step.remedies[0].description


@pytest.mark.parametrize(("steepness", "verdict"), [(100, "converged"), (np.inf, "no-optimum")])
def test_a_long_table_soon_tells_a_step_from_a_steep_rise(steepness, verdict):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(60_000, 2)), columns=["a", "b"])
    frame["y"] = np.tanh(steepness * (frame.a + frame.b)) + random.normal(0, 0.1, len(frame))
    result = fit(frame, "network", "y ~ a + b", hidden=1, remedies=False)
    assert (result.verdict, result.iterations <= 60) == (verdict, True)


def test_relu_units_reach_an_optimum_on_their_kinks():
    xor = pd.DataFrame({"a": [0, 0, 1, 1], "b": [0, 1, 0, 1], "y": [0, 1, 1, 0]})
    result = fit(xor, "network", "y ~ a + b", activation="relu", decay=0.01, remedies=False)
    # Units relu(w(a - b)) and relu(w(b - a)), each times v, give (1 - wv)^2 + 0.005 (w^2/2 + 4 v^2).
    penalty = 0.01 * np.sqrt(2)  # For each unit of wv, at the best balance of the two.
    assert result.verdict == "converged"
    assert result.objective == pytest.approx(penalty - penalty**2 / 4, rel=1e-8)


def test_a_far_better_fit_is_never_set_aside():
    x = np.linspace(-1, 1, 40)
    frame = pd.DataFrame({"x": x, "y": 1.0 * (x > 0)})
    checks = build(frame, Spec("network", "y ~ x", {"hidden": 1})).checks
    step, gentle, nearly = np.array([[0, 1e3, 0.5, 0.5], [0, 2, 0.5, 0.5], [0, 2.2, 0.5, 0.5]])
    assert not checks.excuses(step, False, gentle)
    assert checks.excuses(nearly, False, gentle)


@pytest.mark.parametrize("seed", range(3))
def test_sigmoid_finds_a_step_that_gives_up_on_some_rows(seed):
    x = np.linspace(-1, 1, 15)
    frame = pd.DataFrame({"x": x, "y": 1.0 * ((x > 0) ^ np.isin(np.arange(15), [1, 12]))})
    result = fit(frame, "sigmoid", "y ~ x", seed=seed, remedies=False)
    assert (result.cause, result.objective) == ("runaway", pytest.approx(2, rel=1e-2))
