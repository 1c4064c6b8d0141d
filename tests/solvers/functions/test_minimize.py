"""The user's own function: right answers without derivatives, the faults that only code has, the budget."""

import itertools
import math
import time

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special
from scipy.optimize import rosen, rosen_der, rosen_hess

from datasets import EXAMPLES
from solvers import Cancelled, InputError, Spec, cancel_when, fit, fit_spec, minimize

FEW = {"max_evaluations": 3_000}
SAMPLE = np.random.default_rng(0).normal(5, 2, 100)


def normal(p):
    return len(SAMPLE) * math.log(p[1]) + np.sum((SAMPLE - p[0]) ** 2) / (2 * p[1] ** 2)


def test_a_likelihood_has_its_textbook_estimates_and_errors():
    result = minimize(normal, {"mean": 0, "sd": 1}, **FEW)
    assert result.success
    assert result.x == pytest.approx([SAMPLE.mean(), SAMPLE.std()], rel=1e-7)
    assert np.diag(result.covariance) == pytest.approx(SAMPLE.var() / np.array([100, 200]), rel=1e-4)
    assert list(result.params.index) == ["mean", "sd"]


@pytest.mark.parametrize("seed", range(4))
def test_no_units_matter(seed):
    height, *units = 10 ** np.random.default_rng(seed).uniform(-9, 9, 3)
    result = minimize(lambda p: height * rosen(p / units), np.multiply([-1.2, 1], units), **FEW)
    assert result.success
    assert result.x / units == pytest.approx([1, 1], rel=1e-6)


def test_single_precision_states_its_digits():
    result = minimize(lambda p: np.float32(normal(p)), [1, 1], **FEW)
    assert result.success and "good to about" in result.notices[0]
    assert result.x == pytest.approx([SAMPLE.mean(), SAMPLE.std()], rel=2e-3)


def test_steps_that_hide_the_optimum_are_noise():
    result = minimize(lambda p: round(rosen(p) + 5), [-1.2, 1], **FEW)
    assert (result.success, result.cause) == (False, "noise")


def test_a_penalty_for_bad_values_is_no_trouble():
    result = minimize(lambda p: 1e10 if p[1] <= 0 else normal(p), [0, 20], **FEW)
    assert result.success and result.x[1] == pytest.approx(SAMPLE.std())


def test_values_beyond_an_undefined_zero_do_not_count():
    draws = np.random.default_rng(0).gamma(3, 2, 200)

    def gamma(p):
        return -np.sum(
            (p[0] - 1) * np.log(draws) - draws / p[1] - special.gammaln(p[0]) - p[0] * np.log(p[1])
        )

    assert minimize(gamma, [1, 1], max_evaluations=20_000).success


@pytest.mark.parametrize(
    ("slip", "words"),
    [
        (-1, "the wrong sign"),
        (2, "a factor of 2"),
        (0.5, "a factor of 0.5"),
        (0, "is zero"),
        (np.nan, "not a number"),
    ],
)
def test_a_wrong_gradient_is_described(slip, words):
    result = minimize(rosen, [0, 0, 0], jac=lambda p: rosen_der(p) * [1, 1, slip], **FEW)
    assert (result.cause, result.culprits) == ("derivative", ["x2"])
    assert words in result.message
    assert not result.remedies[0].changes_model
    assert minimize(rosen, [0, 0, 0], jac=lambda p: 1 / 0, **result.remedies[0].keywords, **FEW).success


def test_a_wrong_hessian_is_named_and_a_right_one_is_not():
    right = {"x0": [-1.2, 1], "jac": rosen_der, **FEW}
    assert minimize(rosen, hess=rosen_hess, **right).success
    assert minimize(lambda p: (rosen(p), rosen_der(p)), **right | {"jac": True}).success
    result = minimize(rosen, hess=lambda p: rosen_hess(p) * [[1, 1], [1, 2]], **right)
    assert (result.cause, result.culprits) == ("derivative", ["x1"])
    assert "Hessian" in result.message


def test_random_draws_are_cured_by_rewinding():
    random = np.random.default_rng(0)
    result = minimize(lambda p: np.mean((p[0] - random.normal(3, 1, 400)) ** 2), [0], **FEW)
    assert result.cause == "noise"
    assert result.remedies[0].estimates["x0"] == pytest.approx(3, abs=0.2)


@pytest.mark.parametrize("rounded", [int, round, math.ceil])
@pytest.mark.parametrize("start", [2, 2.5])
def test_a_rounded_parameter_is_fixed_at_its_best_step(rounded, start):
    result = minimize(lambda p: (rounded(p[0]) - 7) ** 2 + (p[1] - 1) ** 2, [start, 0], **FEW)
    assert (result.cause, result.culprits) == ("noise", ["x0"])
    assert result.remedies[0].objective == pytest.approx(0)


def test_an_unused_parameter_is_named():
    result = minimize(normal, [0, 1, 3], **FEW)
    assert (result.verdict, result.culprits) == ("not-unique", ["x2"])
    assert "not to use x2" in result.message and result.remedies
    assert "not to use x0" in minimize(lambda p: 3, [0], **FEW).message


def test_a_forgotten_minus_sign_is_found_out():
    result = minimize(lambda p: -normal(p), [0, 1], max_evaluations=20_000)
    assert result.verdict == "no-optimum" and "minus sign" in result.message
    assert result.remedies[0].estimates["x0"] == pytest.approx(SAMPLE.mean())
    assert "minus sign" not in minimize(lambda p: p[0], [0], **FEW).message


def test_a_domain_error_is_explained_and_a_bug_is_raised():
    assert "raises ValueError" in minimize(normal, [0, -1], **FEW).message
    with pytest.raises(ValueError, match="broadcast") as raised:
        minimize(lambda p: np.sum(SAMPLE - p), [0, 1])
    assert raised.traceback[-1].name == "<lambda>"


def test_no_probe_crosses_a_bound():
    seen = []
    result = minimize(lambda p: seen.append(p) or normal(p), [1, 1], bounds=[(0, 4), (0, 9)], **FEW)
    assert result.success and result.at_bound and result.x[0] == 4
    assert np.min(seen) >= 0 and (np.max(seen, axis=0) <= [4, 9]).all()


@pytest.mark.parametrize("budget", [1, 7, 40, 90, 200, 700])
def test_one_budget_holds_and_never_makes_a_false_verdict(budget):
    calls = []
    result = minimize(lambda p: calls.append(0) or normal(p), [0, 1], max_evaluations=budget)
    assert len(calls) == result.nfev <= budget
    assert result.verdict == "converged" if budget >= 200 else result.verdict in ("converged", "unfinished")
    assert str(result) and result.to_dict()


@pytest.mark.parametrize("x0", [[-1.2, 1], [1.3, 0.7, 0.8, 1.9, 1.2]])
def test_a_healthy_fit_takes_at_most_three_times_the_calls_of_bfgs(x0):
    assert minimize(rosen, x0, max_evaluations=3 * optimize.minimize(rosen, x0).nfev).success


@pytest.mark.parametrize("size", [2, 5, 10])
def test_a_quadratic_is_not_measured_afresh_at_every_step(size):
    design, y = SAMPLE.reshape(-1, 10)[:, :size].repeat(3, 0) + np.eye(30, size), SAMPLE[:30]
    calls = []

    def squares(p):
        calls.append(p)
        return np.sum((design @ p - y) ** 2)

    result = minimize(squares, np.ones(size), **FEW)
    exact = np.linalg.lstsq(design, y)[0]
    assert result.success and result.x == pytest.approx(exact, rel=1e-7)
    covariance = np.linalg.inv(2 * design.T @ design)
    assert result.hess_inv == pytest.approx(covariance, abs=1e-4 * covariance.max())
    arrival = next(count for count, p in enumerate(calls) if (p == result.x).all())
    assert arrival < optimize.minimize(squares, np.ones(size)).nfev


def test_a_function_that_is_quadratic_only_along_the_path_is_no_false_success():
    result = minimize(lambda p: (p[0] - 2) ** 2 + (1 - p[0]) * p[1] ** 2 + p[1] ** 4, [-3, 0], **FEW)
    assert result.success and np.abs(result.x) == pytest.approx([7 / 3, (2 / 3) ** 0.5])


def test_a_runaway_takes_about_ten_times_the_calls_of_a_healthy_fit():
    healthy = minimize(normal, [0, 1], remedies=False)
    for failing in (lambda p: -normal(p), lambda p: math.exp(-p[0]) + (p[1] - 1) ** 2):
        result = minimize(failing, [0, 1], remedies=False)
        assert result.verdict == "no-optimum" and result.nfev < 10 * healthy.nfev


def test_slow_calls_make_no_claim_of_a_search_unless_a_budget_pays_for_one(monkeypatch):
    monkeypatch.setattr("solvers.models.code.calls.perf_counter", itertools.count().__next__)

    def wavy(p):
        return p[0] ** 2 / 20 + math.sin(2 * p[0])

    hasty = minimize(wavy, [5])
    assert hasty.nfev < 200 and "Too few calls" in hasty.message and "other start" not in hasty.assurance
    assert minimize(wavy, [5], max_evaluations=10_000).verdict == "local-optimum"


@pytest.mark.parametrize("name", ["cycle", "maximum", "zero-gradient", "overshoot", "saddle", "runaway"])
def test_an_example_keeps_its_verdict_as_a_plain_function(name):
    typed = fit_spec(None, Spec.from_dict(EXAMPLES[name].spec), remedies=False)
    objective, settings = typed.run.problem.objective, {"method": typed.method, "remedies": False}
    plain = minimize(objective.shown, typed.start, maximize=objective.sign < 0, **settings)
    assert (plain.verdict, plain.period) == (EXAMPLES[name].verdict, typed.period)


def test_stop_acts_between_calls():
    calls = []
    with pytest.raises(Cancelled), cancel_when(lambda: len(calls) >= 10):
        minimize(lambda p: calls.append(0) or rosen(p), [0, 0])
    assert len(calls) == 10


def test_a_call_that_never_ends_is_an_undefined_point():
    def stiff(p):
        while p[0] > 20:
            time.process_time()
        return math.hypot(1, p[0] - 3)

    assert minimize(stiff, [-1], method="damped-newton", max_evaluations=100).x == pytest.approx([3])


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"fun": lambda p: p}, "must return 1 number"),
        ({"fun": lambda p: None}, "returned None"),
        ({"fun": "x^2"}, "must be a function"),
        ({"names": ["a"]}, "as many different names"),
        ({"bounds": [(0, 1)] * 3}, "2 parameters"),
        ({"jac": lambda p: 1.0}, "jac must return 2 numbers"),
        ({"jac": "BFGS"}, "write method="),
        ({"jac": True}, "that and its gradient"),
        ({"fun": lambda p: (rosen(p), rosen_der(p))}, "with jac=True"),
        ({"x0": None}, "x0 must be numbers"),
        ({"constraints": [{"type": "eq"}]}, "Constraints"),
        ({"method": "scipy:BFGS", "bounds": [(0, 1)] * 2}, "ignores bounds"),
    ],
)
def test_bad_arguments_are_refused(arguments, words):
    with pytest.raises(InputError, match=words):
        minimize(**{"fun": rosen, "x0": [0, 0]} | arguments)


def test_a_formula_that_names_a_file_runs_nothing(tmp_path):
    (file := tmp_path / "model.py").write_text("raise SystemError")
    with pytest.raises(InputError, match="has not been run"):
        fit(None, "python", f"{file}:f")


@pytest.mark.parametrize("name", ["BFGS", "L-BFGS-B", "Nelder-Mead", "Powell", "SLSQP", "CG"])
def test_scipys_run_is_its_own_and_its_success_is_no_false_alarm(name):
    def smooth(p):
        return normal([p[0], math.exp(p[1])])

    result, theirs = (
        minimize(smooth, [1, 1], method=name, **FEW),
        optimize.minimize(smooth, [1, 1], method=name),
    )
    if name != "BFGS":  # That name alone is our own method.
        assert result.method in (f"scipy:{name}", "nelder-mead")
    result = minimize(smooth, [1, 1], method=f"scipy:{name}", **FEW)
    assert result.x.tolist() == theirs.x.tolist()
    assert result.success and theirs.message.rstrip(".") in result.message


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("BFGS", {"gtol": 1.0}),
        ("L-BFGS-B", {"ftol": 1e-2, "maxcor": 2}),
        ("Nelder-Mead", {"maxfev": 30, "initial_simplex": [[0, 0], [1, 0], [0, 2]]}),
    ],
)
def test_scipys_methods_get_scipys_options(name, options):
    result = minimize(rosen, [-1.2, 1], method=f"scipy:{name}", options=options, remedies=False)
    theirs = optimize.minimize(rosen, [-1.2, 1], method=name, options=options)
    assert result.x.tolist() == theirs.x.tolist() and not result.success


def test_a_misspelt_option_gets_scipys_warning():
    with pytest.warns(optimize.OptimizeWarning, match="gtoll"):
        minimize(rosen, [0, 0], method="scipy:BFGS", options={"gtoll": 1}, **FEW)


def test_scipys_false_success_is_exposed_on_a_typed_formula_too():
    result = fit(None, "function", "-exp(-(x - 6)^2)", start={"x": 1}, method="scipy:BFGS")
    assert result.verdict == "stalled" and "reports success" in result.message
    assert fit_spec(None, result.remedies[0].spec).objective == pytest.approx(-1)


@pytest.mark.parametrize(
    ("errors", "words"), [(0.01, "reached its minimum"), (0.2, "not matter"), (2, "which matters")]
)
def test_given_estimates_are_judged_in_standard_errors(errors, words):
    given = [SAMPLE.mean() + errors * SAMPLE.std() / 10, SAMPLE.std()]
    result = minimize(normal, given, max_iter=0, **FEW)
    assert words in result.message and result.x.tolist() == given
    assert result.success or result.checks[-1].value == pytest.approx(errors, rel=1e-3)


def test_scipys_other_arguments_are_taken():
    path = []
    with pytest.warns(UserWarning, match="gtol"):
        result = minimize(
            rosen, [0, 0], tol=1e-3, callback=path.append, options={"maxiter": 90, "gtol": 1}, **FEW
        )
    assert result.success and len(path) == result.nit and path[-1].tolist() == result.x.tolist()


@pytest.mark.parametrize("seed", [0, 5, 8, 9])
def test_a_runaway_lost_in_rounding_is_no_optimum_and_gives_no_impossible_value(seed):
    counts = np.random.default_rng(seed).binomial(10, 0.5, 80)

    def negative_binomial(p):
        k, mean = np.exp(p)
        ways = special.gammaln(counts + k) - special.gammaln(k)
        return -np.sum(ways + k * np.log(k / (k + mean)) + counts * np.log(mean / (k + mean)))

    result = minimize(negative_binomial, [0, 1], remedies=False)
    assert (result.verdict, result.culprits) == ("no-optimum", ["x0"])
    poisson = counts.sum() * (1 - math.log(counts.mean()))
    assert result.fact.landing.best.value == pytest.approx(poisson, rel=1e-5)


def test_a_bent_ridge_is_not_unique():
    assert minimize(lambda p: normal([p[0] / p[1], 2]), [1, 3], remedies=False).verdict == "not-unique"


def test_a_kink_that_catches_the_run_is_named():
    x = np.linspace(0, 5, 21)
    y = 1 + 2 * x + SAMPLE[:21]
    result = minimize(lambda p: np.abs(y - p[0] - p[1] * x).sum(), [0, 0], method="scipy:BFGS")
    exact = fit(pd.DataFrame({"x": x, "y": y}), "absolute", "y ~ x")
    assert result.cause == "method" and "kink" in result.message
    assert result.remedies[0].objective == pytest.approx(exact.objective)


def test_a_forgotten_minus_sign_is_found_out_between_bounds():
    result = minimize(lambda p: np.sum(np.log(p) - p * SAMPLE), [1], bounds=[(1e-6, 100)], **FEW)
    assert "minus sign" in result.caution
    assert result.remedies[0].estimates["x0"] == pytest.approx(1 / SAMPLE.mean())


def test_an_underflowing_product_is_a_plateau():
    result = minimize(lambda p: -np.prod(np.exp(-((SAMPLE - p) ** 2))), [0], remedies=False, **FEW)
    assert result.verdict == "stalled" and "logarithms" in result.message


def test_an_error_far_from_the_run_is_told_but_not_raised():
    def table(p):
        return (p[0] - 2) ** 2 + [1][int(abs(p[0]) > 5)]

    result = minimize(table, [1], **FEW)
    assert result.success and "IndexError" in result.notices[0]
    with pytest.raises(IndexError):
        minimize(lambda p: table(p) - 20 * p[0], [1], **FEW)


def test_generators_are_found_in_objects():
    class Model:
        def __init__(self):
            self.random, self.legacy = np.random.default_rng(0), np.random.RandomState(0)

        def loss(self, p):
            return (p[0] - self.random.random() - self.legacy.rand()) ** 2 + 1

    assert minimize(Model().loss, [0], **FEW).remedies[0].keywords["same_draws"]


def test_a_start_of_zeros_with_a_large_covariate_costs_no_digits():
    income, bought = 1e4 * SAMPLE, SAMPLE + np.cos(np.arange(100)) * 3 > 5
    result = minimize(
        lambda p: np.sum(np.logaddexp(0, z := p[0] + p[1] * income) - bought * z), [0, 0], **FEW
    )
    exact = fit(pd.DataFrame({"x": income, "y": bought}), "logistic", "y ~ x")
    assert result.x == pytest.approx(exact.x, rel=1e-7) and "digits" not in result.notices[0]
    assert result["hess_inv"] == pytest.approx(exact.hess_inv, rel=1e-4)


def test_scipys_curve_fitters_refuse_equations():
    with pytest.raises(InputError, match="for curves fitted by least squares"):
        fit(None, "equation", "x^2 = 2", method="scipy:lm")
