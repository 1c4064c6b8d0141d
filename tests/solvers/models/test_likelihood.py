"""Named distributions: their digits, their fits, and their failures in terms of the data."""

import mpmath as mp
import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

from datasets import EXAMPLES
from solvers import InputError, Spec, build, fit
from solvers.core.charts import Bars
from solvers.models.likelihood.distributions import DISTRIBUTIONS

lg, log = mp.loggamma, mp.log
TEXTBOOK = {
    "student_t": lambda y, df, m, s: (
        lg((df + 1) / 2)
        - lg(df / 2)
        - log(df * mp.pi * s**2) / 2
        - (df + 1) / 2 * log(1 + ((y - m) / s) ** 2 / df)
    ),
    "gamma": lambda y, a, r: a * log(r) + (a - 1) * log(y) - r * y - lg(a),
    "beta": lambda y, a, b: lg(a + b) - lg(a) - lg(b) + (a - 1) * log(y) + (b - 1) * log(1 - y),
    "poisson": lambda y, m: y * log(m) - m - lg(y + 1),
    "binomial": lambda y, n, p: lg(n + 1) - lg(y + 1) - lg(n - y + 1) + y * log(p) + (n - y) * log(1 - p),
    "negative_binomial": lambda y, m, t: (
        lg(y + t) - lg(t) - lg(y + 1) + t * log(t / (t + m)) + y * log(m / (t + m))
    ),
    "gev": lambda y, m, s, k: -log(s) - (1 + 1 / k) * log(u := 1 + k * (y - m) / s) - u ** (-1 / k),
    "gpd": lambda y, s, k: -log(s) - (1 + 1 / k) * log(1 + k * y / s),
    "weibull": lambda y, k, s: log(k / s) + (k - 1) * log(y / s) - (y / s) ** k,
    "logistic": lambda y, m, s: -(y - m) / s - log(s) - 2 * log(1 + mp.exp(-(y - m) / s)),
}
EXTREMES = [
    ("student_t", 1.5, (1e15, 0.2, 2)), ("student_t", 1e40, (1e-6, 0.2, 2)),
    ("gamma", 1.00001, (1e10, 1e10)), ("gamma", 1e-100, (1e-3, 5)),
    ("beta", 0.250002, (1e10, 3e10)), ("beta", 1e-100, (1e-4, 1e6)),
    ("poisson", 1e12, (1.000001e12,)), ("poisson", 3, (1e-100,)),
    ("binomial", 3e11, (1e12, 0.3000004)), ("binomial", 2, (1e14, 1e-14)),
    ("negative_binomial", 7, (5, 1e15)), ("negative_binomial", 0, (1e6, 1e-8)),
    ("negative_binomial", 1e9, (1.0001e9, 1e9)),
    ("gev", 3, (1, 2, 1e-14)), ("gev", 3, (1, 2, -0.99)), ("gpd", 3, (2, -1e-14)),
    ("weibull", 1.00001, (1e5, 1)), ("logistic", -5000, (1, 2)),
]  # fmt: skip
SCIPY = {
    "normal(a, b)": (lambda a, b: stats.norm(a, b), (-3e6, 2e4)),
    "lognormal(a, b)": (lambda a, b: stats.lognorm(b, scale=np.exp(a)), (-9, 1.5)),
    "student_t(a, b, c)": (lambda a, b, c: stats.t(a, b, c), (2.5, 40, 3)),
    "logistic(a, b)": (lambda a, b: stats.logistic(a, b), (5, 0.01)),
    "exponential(a)": (lambda a: stats.expon(scale=1 / a), (1e-5,)),
    "gamma(a, b)": (lambda a, b: stats.gamma(a, scale=1 / b), (3, 200)),
    "weibull(a, b, c)": (lambda a, b, c: stats.weibull_min(a, c, b), (2.5, 10, -40)),
    "beta(a, b)": (lambda a, b: stats.beta(a, b), (0.6, 30)),
    "gumbel(a, b)": (lambda a, b: stats.gumbel_r(a, b), (100, 7)),
    "gev(a, b, c)": (lambda a, b, c: stats.genextreme(-c, a, b), (100, 7, 0.3)),
    "gpd(a, b)": (lambda a, b: stats.genpareto(b, scale=a), (7, 0.4)),
    "poisson(a)": (stats.poisson, (6,)),
    "binomial(20, a)": (lambda a: stats.binom(20, a), (0.3,)),
    "negative_binomial(a, b)": (lambda a, b: stats.nbinom(b, b / (a + b)), (12, 2)),
}


def likelihood(formula, **columns):
    return fit(pd.DataFrame(columns), "likelihood", formula)


@pytest.mark.parametrize(("name", "y", "arguments"), EXTREMES)
def test_a_density_keeps_its_digits_and_bounds_its_error(name, y, arguments):
    spec = Spec("likelihood", f"y ~ {name}({', '.join('abc'[: len(arguments)])})")
    objective, point = build(pd.DataFrame({"y": [y]}), spec).objective, np.array([arguments], float)
    with mp.workdps(80), np.errstate(all="ignore"):
        exact = float(TEXTBOOK[name](mp.mpf(y), *map(mp.mpf, arguments)))
        value = objective.value(point)
        assert abs(value[0] + exact) <= objective.error(point, value)[0] <= 1e-8 * max(abs(exact), 1)


def test_every_distribution_is_compared_with_scipy():
    assert {call.partition("(")[0] for call in SCIPY} == set(DISTRIBUTIONS)


@pytest.mark.parametrize("censored", [False, True])
@pytest.mark.parametrize("call", SCIPY)
def test_the_fit_is_the_maximum_of_scipys_likelihood(call, censored):
    make, truth = SCIPY[call]
    y = make(*truth).rvs(150, random_state=3)
    low, high = np.sort(y)[[8, -15]].tolist() if censored else (-np.inf, np.inf)

    def total(point):
        law = make(*point)
        whole = hasattr(law.dist, "pmf")
        rows = np.where(y >= high, law.logsf(high - whole), (law.logpmf if whole else law.logpdf)(y))
        return np.nan_to_num(np.where(y <= low, law.logcdf(low), rows).sum(), nan=-np.inf)

    result = likelihood(f"censored(y, {low}, {high}) ~ {call}", y=y)
    found = np.array(list(result.estimates.values()))
    assert (result.verdict, result.caution) == ("converged", "")
    assert result.objective == pytest.approx(total(found), rel=1e-10)
    with np.errstate(all="ignore"):
        rival = optimize.minimize(lambda x: -total(x * truth), np.ones(len(truth)), method="Nelder-Mead")
        assert result.objective >= -rival.fun - 1e-9
        assert result.run.problem.report.charts(found)


def test_the_sea_levels_give_the_published_fit():
    result = fit(EXAMPLES["likelihood"].load().frame, **EXAMPLES["likelihood"].spec)
    assert result.estimates == pytest.approx({"mu": 3.87475, "sigma": 0.198044, "xi": -0.0501095}, rel=1e-5)
    assert result.std_errors == pytest.approx({"mu": 0.027932, "sigma": 0.020249, "xi": 0.098256}, rel=1e-4)
    assert isinstance(result.run.problem.report.charts(result.run.end)[0].layers[0], Bars)


def test_censored_groups_have_the_closed_form_and_a_curve_each():
    time, died, arm = [3, 5, 9, 2, 4, 0], [2, 1, 2, 2, 2, 1], list("aaabbb")
    result = likelihood("Surv(time, died) ~ exponential(rate[arm])", time=time, died=died, arm=arm)
    assert result.estimates == pytest.approx({"rate[a]": 2 / 17, "rate[b]": 2 / 6})
    [chart] = result.run.problem.report.charts(result.run.end)
    assert [layer.group for layer in chart.layers] == list("aabb")
    assert chart.layers[1].y.tolist() == pytest.approx([1, 2 / 3, 2 / 3, 2 / 3, 2 / 3, 0])


def test_a_regression_in_any_argument_equals_the_built_in_one():
    crabs = EXAMPLES["crabs"].load().frame
    typed = fit(crabs, "likelihood", "satell ~ poisson(exp(eta)); eta ~ weight")
    built_in = fit(crabs, "poisson", "satell ~ weight")
    assert list(typed.estimates.values()) == pytest.approx(list(built_in.estimates.values()))
    assert typed.objective == pytest.approx(built_in.objective)


def test_a_curve_starts_by_itself():
    random, x = np.random.default_rng(1), np.linspace(400, 700, 120)
    counts = random.poisson(3 + 80 * np.exp(-(((x - 610) / 9) ** 2)))
    result = likelihood("y ~ poisson(floor + A*exp(-((x - centre)/width)^2))", x=x, y=counts)
    assert result.verdict == "converged"
    assert result.estimates == pytest.approx({"floor": 3, "A": 80, "centre": 610, "width": 9}, rel=0.15)


def test_a_group_of_zeros_has_its_mean_on_the_bound():
    result = likelihood("y ~ poisson(m[g])", y=[0, 0, 0, 2, 5, 2], g=list("aaabbb"))
    assert (result.verdict, result.at_bound) == ("converged", True)
    assert result.estimates == pytest.approx({"m[a]": 0, "m[b]": 3})


@pytest.mark.parametrize(
    ("formula", "y", "culprit", "simpler"),
    [
        ("y ~ student_t(nu, m, s)", np.arange(30), "nu", "y ~ normal(m, s)"),
        ("y ~ student_t(nu, m, s); nu = exp(k); m = 2*h", np.arange(30), "k", "y ~ normal(m, s); m = 2*h"),
        ("y ~ binomial(n, p)", [1, 18, 2, 25, 7], "n", "y ~ poisson(n)"),
        ("y ~ student_t(nu, m, s)", [1176.2, 978.1, 1117.3, 1159.2, 1050], "nu", "y ~ normal(m, s)"),
        ("y ~ negative_binomial(m, theta)", [3, 4, 5, 4] * 5, "theta", "y ~ poisson(m)"),
        (
            "y ~ weibull(k, s, t)",
            -stats.expon.ppf(np.arange(1, 40) / 40),
            "k",
            None,
        ),
    ],
)
def test_a_limit_is_named_and_fitted(formula, y, culprit, simpler):
    result = likelihood(formula, y=y)
    assert (result.verdict, result.cause, result.culprits[0]) == ("no-optimum", "runaway", culprit)
    assert "becomes the" in result.message
    assert result.remedies[0].spec.formula == (simpler or "-(y) ~ gumbel(t, s)")
    assert result.remedies[0].objective >= result.objective - 1e-9


@pytest.mark.parametrize(
    ("formula", "y"),
    [
        ("y ~ weibull(k, s, t)", 5 + stats.weibull_min.ppf(np.arange(1, 30) / 30, 0.5)),
        ("y ~ gev(m, s, k)", 9 - np.linspace(0.1, 2, 20) ** 4),
        ("y ~ gpd(s, k)", np.sqrt(np.arange(1, 20))),
    ],
)
def test_an_end_that_meets_a_row_is_unbounded_and_a_bound_cures_it(formula, y):
    result = likelihood(formula, y=y)
    assert (result.verdict, result.cause) == ("no-optimum", "unbounded")
    assert "closes in on" in result.message
    assert result.remedies[0].spec.bound


def test_a_censored_weibull_that_tends_to_gumbels_has_a_remedy():
    result = likelihood(
        "censored(y, -inf, -0.2) ~ weibull(k, s, t)", y=-stats.expon.ppf(np.arange(1, 40) / 40)
    )
    assert (result.cause, result.remedies[0].spec.fix) == ("runaway", {"k": 1000})


def test_a_regular_optimum_is_preferred_to_the_spike():
    y = stats.weibull_min.ppf(np.arange(1, 11) / 11, 2.5, 7)
    result = likelihood("y ~ weibull(k, s, t)", y=y)
    shape, threshold, scale = stats.weibull_min.fit(y, 2.5, loc=7, scale=1)
    assert result.estimates == pytest.approx({"k": shape, "s": scale, "t": threshold}, rel=1e-3)
    spiked = fit(
        pd.DataFrame({"y": y}), "likelihood", "y ~ weibull(k, s, t)", start={"k": 0.4, "t": y[0] - 1e-4}
    )
    assert (result.verdict, spiked.cause) == ("converged", "start")


def test_heavy_tails_collapse_onto_tied_rows():
    result = likelihood("y ~ student_t(nu, m, s)", y=[0] * 12 + list(range(-5, 7)))
    assert (result.verdict, result.cause, result.culprits) == ("no-optimum", "unbounded", ["s"])
    assert result.remedies[0].spec.bound == {"nu": (2, None)}


@pytest.mark.parametrize("call", ["gamma(a[g], b[g])", "lognormal(a[g], b[g])", "normal(a[g], b[g])"])
def test_any_distribution_collapses_onto_a_group_of_equal_rows(call):
    result = likelihood(f"y ~ {call}", y=[4.1, 7.3, 2.2, 5.9, 2, 2, 2], g=list("aaaabbb"))
    assert (result.verdict, result.cause) == ("no-optimum", "unbounded")
    assert "rows 5, 6 and 7" in result.message


@pytest.mark.parametrize(
    "formula",
    [
        "Surv(y + 1, y > 0) ~ exponential(m[g])",
        "censored(y, 1, inf) ~ lognormal(m[g], s)",
        "y ~ poisson(exp(m[g]))",
    ],
)
def test_a_group_that_tells_only_a_limit_is_named(formula):
    result = likelihood(formula, y=[4, 7, 2, 5, 0, 0, 0], g=list("aaaabbb"))
    assert (result.verdict, result.cause, result.culprits) == ("no-optimum", "runaway", ["m[b]"])
    assert result.remedies[0].spec.exclude == (5, 6, 7)


def test_counts_that_are_all_zero_say_nothing_of_their_spread():
    result = likelihood("y ~ negative_binomial(m, size)", y=[0] * 12)
    assert (result.verdict, result.culprits) == ("not-unique", ["size"])
    assert result.remedies[0].spec.formula == "y ~ poisson(m)"
    result = likelihood("y ~ negative_binomial(exp(m), size)", y=[0] * 12)
    assert (result.verdict, result.culprits) == ("no-optimum", ["m"])
    assert "0 in every row" in result.message


def test_a_heavy_tailed_spike_does_not_hide_the_regular_optimum():
    y = [-575.69, -633.87, -618.67, -608.57, -581.57, -549.08, -603.35, -596.13, -631.03, -637.78]
    x = [0.0023, -0.045, -0.0108, -0.0077, -0.0152, 0.0877, -0.0294, 0.0342, -0.0169, -0.0526]
    result = likelihood("censored(y, -inf, -596.13) ~ gev(a + b*x, s, k)", y=y, x=x)
    assert result.verdict == "converged"
    assert result.estimates["k"] == pytest.approx(0.131, abs=0.01)  # By R's optim.


@pytest.mark.parametrize(
    ("formula", "y", "point", "exact"),
    [
        ("censored(y, y, inf) ~ weibull(a, b)", 0.1, [400, 1], 400 * np.log(0.1)),
        ("censored(y, y, inf) ~ weibull(a, b)", 10, [400, 1], 0),
        ("censored(y, -inf, y) ~ gumbel(a, b)", 2000, [0, 1], -2000),
    ],
)
def test_a_far_tail_neither_underflows_nor_overflows(formula, y, point, exact):
    objective = build(pd.DataFrame({"y": [y]}), Spec("likelihood", formula)).objective
    with np.errstate(all="ignore"):
        local = objective.derivatives(np.array([point], float), "exact")
    assert -local.value[0] == pytest.approx(exact, rel=1e-14)
    assert np.isfinite(local.curvature).all()


def test_a_row_of_no_weight_may_lie_outside_the_support():
    frame = pd.DataFrame({"y": [1, 3, -5], "w": [1, 3, 0]})
    result = fit(frame, "likelihood", "y ~ exponential(r)", weights="w")
    assert result.estimates == pytest.approx({"r": 4 / 10})
    assert "censored rows" not in result.statistics


def test_a_coefficient_of_zero_does_not_hide_an_undefined_row():
    result = likelihood("y ~ normal(a*log(x), s)", y=[1, 2, 4, 3], x=[0, 2, 3, 4])
    assert (result.cause, result.remedies[0].spec.exclude) == ("data", (1,))


def test_rows_outside_the_support_are_named():
    result = likelihood("y ~ lognormal(m, s)", y=[1.5, 0, 3, 0.2, 0, 8])
    assert (result.verdict, result.cause) == ("undefined", "data")
    assert "must be above 0, but it is 0 in rows 2 and 5" in result.message
    censor, exclude = (remedy.spec for remedy in result.remedies)
    assert (censor.formula, exclude.exclude) == ("censored(y, 0.2, inf) ~ lognormal(m, s)", (2, 5))


def test_more_successes_than_trials_are_the_datas_fault():
    result = likelihood("y ~ binomial(n, p)", y=[1, 7, 3, 2], n=[5, 5, 6, 4])
    assert (result.cause, result.remedies[0].spec.exclude) == ("data", (2,))


def test_a_start_out_of_range_says_which_argument():
    result = fit(pd.DataFrame({"y": [1, 2, 4]}), "likelihood", "y ~ normal(m, s)", start={"m": 0, "s": -1})
    assert (result.verdict, result.cause, result.culprits) == ("undefined", "start", ["s"])
    assert "the sd of normal() is -1, but it must be above 0" in result.message


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        ("y ~ beta(a, b)", "above 0 and below 1"),
        ("Surv(y, y) ~ weibull(a, b)", "The event must be 1"),
        ("censored(y, 5, 2) ~ normal(a, b)", "below the high one"),
        ("y ~ normal(0, 1)", "no parameter"),
    ],
)
def test_bad_input_is_refused(formula, words):
    with pytest.raises(InputError, match=words):
        likelihood(formula, y=[1, 2, 3])
