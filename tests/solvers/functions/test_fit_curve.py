"""The user's own curve, against scipy's `curve_fit`; and a result in pandas and in a notebook."""

import numpy as np
import pandas as pd
import pytest
from scipy.integrate import solve_ivp
from scipy.optimize import curve_fit

from datasets import EXAMPLES
from solvers import InputError, fit, fit_curve

X = np.linspace(0, 5, 30)
NOISE = np.random.default_rng(0).normal(0, 0.05, 30)
FEW = {"max_evaluations": 5_000}


def decay(x, level, height, rate):
    return level + height * np.exp(-rate * x)


Y = decay(X, 1, 3, 0.8) + NOISE


@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"sigma": 0.02 + X / 50},
        {"sigma": 0.02 + X / 50, "absolute_sigma": True},
        {"sigma": 0.01 * 0.5 ** np.abs(np.subtract.outer(X, X)), "absolute_sigma": True},
        {"bounds": (0, [5, 5, np.inf])},
        {"bounds": (0.1, 10)},
    ],
)
@pytest.mark.parametrize("p0", [None, [1, 1, 1]])
def test_it_agrees_with_scipy(arguments, p0):
    popt, pcov = fit_curve(decay, X, Y, p0, **arguments, **FEW)
    theirs = curve_fit(decay, X, Y, [1, 3, 0.8], **arguments, xtol=1e-14, ftol=1e-14)
    assert popt == pytest.approx(theirs[0], rel=1e-6)
    assert pcov == pytest.approx(theirs[1], rel=1e-4)


def test_two_waves_need_no_start():
    def waves(t, a, v, p, b, w, q):
        return a * np.sin(v * t + p) + b * np.sin(w * t + q)

    t = np.linspace(0, 900, 90)
    result = fit_curve(waves, t, waves(t, 4, 0.03, 1, 2, 0.11, 2) + np.tile(NOISE, 3))
    assert result.success and not result.caution
    assert (np.abs(result.x[[2, 5]]) <= np.pi).all()
    assert sorted(np.abs(result.x[[1, 4]])) == pytest.approx([0.03, 0.11], rel=0.01)


def test_several_columns_and_star_arguments():
    xy = np.array([X, np.cos(X)])
    result = fit_curve(
        lambda xy, *p: p[0] * xy[0] + np.exp(p[1] * xy[1]), xy, 2 * X + np.exp(xy[1]), [1, 0], **FEW
    )
    assert result.estimates == pytest.approx({"p0": 2, "p1": 1})


def test_a_jacobian_is_used_and_checked():
    def jacobian(x, level, height, rate, sign=-1):
        return np.column_stack([1 + 0 * x, np.exp(-rate * x), sign * height * x * np.exp(-rate * x)])

    right = fit_curve(decay, X, Y, [1, 1, 1], sigma=1 + X, jac=jacobian, **FEW)
    assert right.njev and right[0] == pytest.approx(curve_fit(decay, X, Y, [1, 1, 1], 1 + X)[0], rel=1e-5)
    wrong = fit_curve(decay, X, Y, [1, 1, 1], jac=lambda *given: jacobian(*given, 1), **FEW)
    assert (wrong.cause, wrong.culprits) == ("derivative", ["rate"])
    assert "wrong sign" in wrong.message and wrong.remedies


def test_a_solver_that_fails_at_our_own_trial_is_no_crash():
    def grown(t, rate, most):
        return solve_ivp(lambda _, n: rate * n * (1 - n / most), (0, 5), [1], t_eval=t).y[0]

    result = fit_curve(grown, X, 9 / (1 + 8 * np.exp(-2 * X)) + NOISE, [1, 5], max_evaluations=400)
    assert result[0] == pytest.approx([2, 9], rel=0.02)


def test_a_function_that_needs_a_series_gets_it():
    result = fit_curve(lambda x, a, b: a + b * (x - x.iloc[0]), pd.Series(X + 7), Y, **FEW)
    assert result.x == pytest.approx(np.polyfit(X, Y, 1)[::-1])


@pytest.mark.parametrize("p0", [None, [1, 1]])
def test_a_row_that_is_always_undefined_is_named(p0):
    result = fit_curve(lambda x, a, b: a + b * np.log(x), X, Y, p0, **FEW)
    assert result.cause == "data" and "row 1" in result.message
    line = np.polyfit(np.log(X[1:]), Y[1:], 1)[::-1]
    assert fit_curve(
        lambda x, a, b: a + b * np.log(x), X, Y, p0, **result.remedies[0].keywords
    ).x == pytest.approx(line)


def test_a_failure_cannot_be_unpacked_unseen():
    result = fit_curve(lambda x, a, b, k: a * b * np.exp(-k * x), X, Y, [1, 1, 1], **FEW)
    assert (result.verdict, result.culprits) == ("not-unique", ["a", "b"])
    with pytest.raises(RuntimeError, match="trade off"):
        _, _ = result


@pytest.mark.parametrize("name", ["lm", "trf"])
def test_scipys_least_squares_is_judged(name):
    assert fit_curve(decay, X, Y, [1, 1, 1], method=name, **FEW).success
    assert fit_curve(decay, X + 1, Y, [1, 1, 900], method=name, remedies=False).verdict == "stalled"


def test_scipys_least_squares_gets_its_tolerances():
    result = fit_curve(decay, X, Y, [1, 1, 5], method="trf", ftol=0.9, **FEW)
    assert result.x == pytest.approx(curve_fit(decay, X, Y, [1, 1, 5], method="trf", ftol=0.9)[0])
    assert not result.success


@pytest.mark.parametrize(
    ("arguments", "words"),
    [({"xdata": X[1:]}, "29 values"), ({"sigma": 0 * X}, "above zero"), ({"f": lambda x, *p: x}, "Give p0")],
)
def test_bad_arguments_are_refused(arguments, words):
    with pytest.raises(InputError, match=words):
        fit_curve(**{"f": decay, "xdata": X, "ydata": Y} | arguments)


def test_rows_keep_their_labels():
    y = pd.Series(Y, np.arange(30) * 10).mask(X == 0)
    result = fit_curve(decay, X, y, [1, 1, 1], **FEW)
    assert result.rows_dropped == 1
    pd.testing.assert_series_equal(result.fitted + result.residuals, y.dropna(), check_names=False)

    crabs = EXAMPLES["crabs"].load().frame.iloc[::-2]
    result = fit(crabs, "poisson", "satell ~ weight")
    means = np.exp(result.x[0] + result.x[1] * crabs["weight"])
    pd.testing.assert_series_equal(result.fitted, means, check_names=False, check_index_type=False)
    assert result.estimates_table["std_error"].to_dict() == result.std_errors


def test_a_notebook_gets_text_as_text():
    result = fit_curve(decay, X, Y, [1, 1, 1], names=["<b>", "height", "rate"], **FEW)
    assert len(repr(result)) < 120
    html = result._repr_html_()
    assert "<b>" not in html and "&lt;b&gt;" in html and "<svg" in html
