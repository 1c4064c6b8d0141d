from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import nnls
from sklearn.linear_model import Lasso, lars_path

import datasets
from solvers import fit
from solvers.core.errors import InputError
from solvers.models import propose
from solvers.optimize.methods import METHODS, unsuitable

DIABETES = pd.read_csv(Path(datasets.__file__).parent / "examples/data/diabetes.csv")


def lasso(frame=DIABETES, formula="y ~ .", **settings):
    return fit(frame, "lasso", formula, **settings)


def slopes(result):
    return result.run.end[1:]


def reference(frame, penalty, standardize=True, **settings):
    x = frame.drop(columns="y")
    scale = x.std(ddof=0).to_numpy() if standardize else 1.0
    return Lasso(penalty, tol=1e-13, max_iter=10**6, **settings).fit(x / scale, frame.y).coef_ / scale


def random_frame(random, rows, columns):
    x = random.normal(size=(rows, columns)) + random.normal(size=(rows, 1))
    return pd.DataFrame(x).add_prefix("x").assign(y=x[:, 0] - x[:, -1] / 2 + random.normal(size=rows))


@pytest.mark.parametrize("standardize", [True, False])
@pytest.mark.parametrize("penalty", [0.1, 1, 10, 1e4])
def test_both_forms_agree_with_scikit_learn_and_zeros_are_exact(penalty, standardize):
    wanted = reference(DIABETES, penalty, standardize)
    priced = lasso(penalty=penalty, no_standardize=not standardize)
    spent = np.abs(wanted) @ (DIABETES.drop(columns="y").std(ddof=0) if standardize else np.ones(10))
    bounded = lasso(l1_bound=spent, no_standardize=not standardize)
    for result in (priced, bounded):
        assert result.verdict == "converged"
        assert result.std_errors is None
        np.testing.assert_allclose(slopes(result), wanted, rtol=1e-6)
    assert (priced.at_bound, bounded.at_bound) == (False, True)
    assert priced.objective == pytest.approx(bounded.objective / (2 * 442) + penalty * spent)


@pytest.mark.parametrize("option", [{"penalty": 0}, {"l1_bound": 1e6}])
def test_no_restraint_is_least_squares(option):
    result = lasso(**option)
    assert (result.verdict, result.at_bound) == ("converged", False)
    assert result.estimates == pytest.approx(fit(DIABETES, "linear", "y ~ .").estimates)


@pytest.mark.parametrize("option", [{"penalty": 1}, {"l1_bound": 50}])
def test_every_method_reaches_the_answer_or_is_refused(option):
    best = lasso(**option)
    for name in METHODS:
        if unsuitable(name, best.run.problem.objective):
            assert name not in ("newton", "trust-region", "bfgs", "gradient-descent")
            continue
        result = lasso(method=name, start={"age": 30, "s5": -20}, **option)
        assert result.verdict == "converged", name
        np.testing.assert_allclose(slopes(result), slopes(best), rtol=1e-5)


def test_derivatives_are_those_of_the_squares():
    problem = lasso(l1_bound=50).run.problem
    point, basis = np.arange(11.0), problem.geometry.basis
    local = problem.objective.derivatives(point[None], "exact")
    design = np.column_stack([np.ones(442), DIABETES.drop(columns="y")])
    residuals = DIABETES.y - design @ point
    assert local.value[0] == pytest.approx(residuals @ residuals)
    np.testing.assert_allclose(local.gradient[0], -2 * residuals @ design @ basis)
    np.testing.assert_allclose(local.curvature[0], 2 * basis.T @ design.T @ design @ basis, atol=1e-7)


def test_the_path_is_that_of_lars_and_the_chart_marks_the_iterate():
    x = DIABETES.drop(columns="y")
    wanted = lars_path(((x - x.mean()) / x.std(ddof=0)).to_numpy(), DIABETES.y.to_numpy(), method="lasso")[2]
    result = lasso(l1_bound=50)
    problem = result.run.problem
    np.testing.assert_allclose((problem.report.path * problem.geometry.weights)[:, 1:], wanted.T, atol=1e-7)
    chart = problem.report.charts(result.run.end)[0]
    assert chart.title == "4 of 10 are not zero"
    np.testing.assert_allclose(chart.layers[-1].x, 50)


def test_more_columns_than_rows():
    frame = random_frame(np.random.default_rng(0), 20, 60)
    result = lasso(frame, penalty=0.02)
    assert result.verdict == "converged"
    np.testing.assert_allclose(slopes(result), reference(frame, 0.02), rtol=1e-6)
    loose = lasso(frame, l1_bound=1e4)
    assert (loose.verdict, loose.cause) == ("not-unique", "collinear")
    assert 0 <= loose.objective < 1e-12


@pytest.mark.parametrize("option", [{"penalty": 10}, {"l1_bound": 50}])
def test_a_repeated_column_is_a_fault_only_if_it_is_chosen(option):
    assert lasso(DIABETES.assign(months=12 * DIABETES.age), **option).verdict == "converged"
    result = lasso(DIABETES.assign(again=3 * DIABETES.bmi + 1), **option)
    assert (result.verdict, result.cause, result.culprits) == ("not-unique", "collinear", ["bmi", "again"])
    assert "again = 1 + 3*bmi" in result.message
    assert result.remedies[0].objective == pytest.approx(lasso(**option).objective)


def test_columns_too_alike_for_the_arithmetic_are_no_false_success():
    years = pd.DataFrame({"t": np.arange(1990.0, 2021), "y": np.sin(np.arange(31) / 5)})
    formula = "y ~ t + I(t^2) + I(t^3) + I(t^4)"
    assert lasso(years, formula, penalty=0).verdict != "converged"
    assert lasso(years, formula, penalty=1e-4).verdict == "converged"


def test_a_constant_column_gets_zero_and_a_notice():
    result = lasso(DIABETES.assign(site=0.1), penalty=1)
    assert (result.verdict, result.estimates["site"]) == ("converged", 0)
    assert "site is the same in every row" in result.notices[0]


def test_bounds_fixed_values_weights_and_no_intercept():
    x = DIABETES.drop(columns="y")
    positive = lasso(penalty=1, bound=dict.fromkeys(x, (0, None)))
    np.testing.assert_allclose(slopes(positive), reference(DIABETES, 1, positive=True), rtol=1e-6)
    through_zero = reference(DIABETES, 1, fit_intercept=False)
    np.testing.assert_allclose(lasso(formula="y ~ . - 1", penalty=1).run.end, through_zero, rtol=1e-6)
    for limit in ({"fix": {"Intercept": 0}}, {"bound": {"Intercept": (0, None)}}):
        result = lasso(penalty=1, **limit)
        assert (result.verdict, result.estimates["Intercept"]) == ("converged", 0)
        np.testing.assert_allclose(slopes(result), through_zero, rtol=1e-6)
    fixed = lasso(penalty=1, fix={"bmi": 2})
    rest = reference(DIABETES.assign(y=DIABETES.y - 2 * DIABETES.bmi).drop(columns="bmi"), 1)
    np.testing.assert_allclose(np.delete(slopes(fixed), 2), rest, rtol=1e-6)
    counts = np.arange(442) % 3
    weighted = lasso(DIABETES.assign(w=counts), penalty=1, weights="w")
    assert weighted.estimates == pytest.approx(
        lasso(DIABETES.loc[x.index.repeat(counts)], penalty=1).estimates
    )
    loose = lasso(formula="y ~ . - 1", l1_bound=1e6, bound=dict.fromkeys(x, (0, None)))
    np.testing.assert_allclose(loose.run.end, nnls(x, DIABETES.y)[0], rtol=1e-6)


def test_a_run_cut_short_is_not_converged():
    assert lasso(penalty=1, max_iter=0).verdict == "unfinished"


def test_the_proposal_runs_with_no_option_and_says_what_it_chose():
    result = lasso(formula=propose(DIABETES, "lasso").formula)
    assert result.verdict == "converged"
    assert "the penalty is 4.5" in result.notices[0]


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"penalty": 1, "l1_bound": 1}, "not both"),
        ({"penalty": -1}, "zero or more"),
        ({"l1_bound": -1}, "zero or more"),
        ({"formula": "y ~ 1"}, "at least one predictor"),
        ({"l1_bound": 1, "fix": {"bmi": 5}}, "exceed the L1 bound"),
    ],
)
def test_bad_input_is_explained(settings, words):
    with pytest.raises(InputError, match=words):
        lasso(**settings)


@pytest.mark.parametrize("seed", range(25))
def test_healthy_fits_raise_no_alarm_in_any_units(seed):
    random = np.random.default_rng(seed)
    frame = random_frame(random, random.integers(8, 80), random.integers(2, 25))
    units, penalty = 10.0 ** random.integers(-8, 9, frame.shape[1]), 10 ** random.uniform(-2, 0)
    result = lasso((frame + 100) * units, penalty=penalty * units[-1])
    assert (result.verdict, result.notices) == ("converged", [])
    np.testing.assert_allclose(slopes(result) * units[:-1] / units[-1], reference(frame, penalty), rtol=1e-5)


@pytest.mark.parametrize("rule", ["min", "1se"])
def test_cross_validation_chooses_as_scikit_learn_does_on_the_same_folds(rule):
    from sklearn.linear_model import LassoCV

    random = np.random.default_rng(4)
    x = random.normal(size=(60, 12))
    frame = pd.DataFrame(x).add_prefix("x").assign(y=x[:, 0] - 0.5 * x[:, 1] + random.normal(size=60))
    result = fit(frame, "lasso", "y ~ .", cross_validate=rule, no_standardize=True)
    ours, folds = result.run.problem.report.validation, np.split(np.random.default_rng(0).permutation(60), 10)
    splits = [(np.setdiff1d(np.arange(60), fold), fold) for fold in folds]
    errors = LassoCV(alphas=ours.penalties, cv=splits, tol=1e-12).fit(x, frame.y).mse_path_
    mean, spread = errors.mean(axis=1), errors.std(axis=1, ddof=1) / np.sqrt(10)
    assert ours.errors == pytest.approx(mean, rel=1e-6)
    penalty = ours.penalties[mean <= mean.min() + spread[mean.argmin()] * (rule == "1se")].max()
    assert result.estimates == fit(frame, "lasso", "y ~ .", penalty=penalty, no_standardize=True).estimates


def test_cross_validation_and_a_penalty_are_refused_together():
    with pytest.raises(InputError, match="chooses the penalty itself"):
        fit(pd.DataFrame({"x": range(9), "y": range(9)}), "lasso", "y ~ x", cross_validate="min", penalty=1)


def test_the_lasso_predicts():
    result = fit(
        pd.DataFrame({"x": range(9), "y": range(9)}), "lasso", "y ~ x", penalty=0, predict={"x": [20]}
    )
    assert result.to_dict()["predictions"][0]["estimate"] == pytest.approx(20)
