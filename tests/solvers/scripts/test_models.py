"""Each script, when run, gives the estimates that Newtonscope gave."""

import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from datasets import EXAMPLES
from solvers import MODELS, InputError, Spec, fit, fit_spec
from solvers.formulas import FUNCTIONS
from solvers.scripts import Source, python_script


def table():
    random, rows = np.random.default_rng(5), 61
    x, z, w = random.uniform(0.5, 3, (3, rows))
    odds = 1 / (1 + np.exp(2 - x))
    frame = pd.DataFrame({"x": x, "z": z, "w": w, "y": 2 * np.exp(0.4 * x) + random.normal(0, 0.2, rows)})
    frame["count"], frame["wins"] = random.poisson(x * z), random.binomial(8, odds)
    frame["answer"] = np.where(random.random(rows) < odds, "yes", "No")
    frame["coded"] = 1 + (frame.answer == "yes")
    frame["g"], frame["k"] = random.choice(["b", "C", "a"], rows), random.choice([10, 9], rows)
    frame.loc[4, "x"] = np.nan
    return frame


FRAME = table()
LINE = "log(s) + 0.5*((y - a - b*x)/s)^2"
FITS = [
    ("function", "(1 - x)^2 + 100*(y - x^2)^2", {"start": {"x": -1.2, "y": 1}}),
    ("function", "-(x - 2)^2 - (y - a)^2 + x", {"maximize": True, "fix": {"a": -3}, "bound": {"x": (0, 1)}}),
    ("function", "abs(x - 1) + max(y, 2 - y, -5)", {"start": {"x": 3, "y": 3}, "bound": {"x": (2, None)}}),
    ("loss", LINE, {"weights": "w", "start": {"s": 1, "a": 1, "b": 1}}),
    ("loss", LINE, {"bound": {"s": (0, None), "b": (None, 1)}, "start": {"s": 1, "a": 1, "b": 0}}),
    ("loss", "count*log(lambda*count) - lambda*x", {"maximize": True, "start": {"lambda": 1}}),
    ("linear", "log(y) ~ x*g + I(z^2) + I(z > 2) + C(k) + offset(w/9)", {"weights": "w", "exclude": [1, 9]}),
    ("linear", "y ~ g:C(k) + x:g - 1", {}),
    ("linear", "y ~ g + C(k) + C(k):g + C(x > 2):z", {}),
    ("linear", "y ~ 0 + g + C(k)", {}),
    ("linear", 'y ~ relevel(g, ref = "b")*x + z:I(x > 2) + I(answer == "yes" | k == "9")', {}),
    ("linear", "y ~ x %in% g + I(z > 2):w - 1", {}),
    ("logistic", 'relevel(answer, "yes") ~ x', {}),
    ("nonlinear", "y ~ a[g]*exp(b*x); double = log(2)/b", {"errors": "w", "where": 'z > 1 & g != "C"'}),
    ("linear", "y ~ x", {"weights": "1/y^2", "where": "z > 1", "exclude": [2]}),
    ("linear", "y ~ x", {"fix": {"x": -2}}),
    ("linear", "y ~ . - answer", {"ridge": 3}),
    ("linear", "y ~ I(x + 1e7)", {}),
    ("logistic", "answer ~ x + g", {"fix": {"g[T.a]": 0.5}}),
    ("logistic", "coded ~ x", {"firth": True}),
    ("logistic", "cbind(wins, 8 - wins) ~ x", {"weights": "k"}),
    ("logistic", "wins/8 ~ x", {"weights": "k", "ridge": 1}),
    ("poisson", "count ~ x + g + offset(log(z))", {"bound": {"x": (None, 0.3)}}),
    ("poisson", "count ~ x", {"start": {"Intercept": 0, "x": 90}, "method": "trust-region"}),
    ("glm", "y ~ x + offset(0.1)", {"family": "gamma", "weights": "w"}),
    ("glm", "y ~ x", {"link": "log"}),
    ("glm", "answer ~ x", {"family": "binomial", "link": "cloglog"}),
    ("glm", "answer ~ 1", {"family": "binomial", "link": "probit"}),
    ("glm", "count ~ x", {"cumulant": "exp(t)"}),
    ("glm", "count*(x > 1.5) ~ x", {"family": "poisson", "link": "identity"}),
    ("nonlinear", "log(y) ~ log(a) + b*x^c", {"weights": "w", "fix": {"c": 1}, "start": {"a": 1, "b": 1}}),
    ("nonlinear", "y ~ a*exp(b*x)", {"bound": {"b": (0, 0.3)}, "start": {"a": 1, "b": 0.1}}),
    ("sigmoid", "answer ~ x", {}),
    ("sigmoid", "cbind(wins, 8 - wins) ~ x", {}),
    ("absolute", "y ~ x + z", {"weights": "w", "fix": {"z": 0.1}}),
    ("lasso", "y ~ x + z + g", {"penalty": 0.02, "weights": "w"}),
    ("lasso", "y ~ x + z + w - 1", {"l1_bound": 1.5, "no_standardize": True}),
    ("pca", "~ x + y + z", {"component": 2, "standardize": True}),
    ("multinomial", "~ g", {"weights": "w"}),
    ("portfolio", "~ x + z + w", {"returns": True, "bound": {"w": (None, 0.2)}}),
]


def near(estimates):
    return pytest.approx(estimates, rel=1e-5, abs=1e-7)


def example(name):
    loaded = EXAMPLES[name].load()
    frame = loaded and loaded.frame
    return fit_spec(frame, Spec.from_dict(EXAMPLES[name].spec), remedies=False), Source(frame)


@pytest.mark.parametrize(("model", "formula", "settings"), FITS, ids=[" ".join(case[:2]) for case in FITS])
def test_reproduces_the_fit(run, model, formula, settings):
    result = fit(FRAME, model, formula, **settings)
    assert result.verdict == "converged"
    assert run(result, Source(FRAME)) == near(result.estimates)


@pytest.mark.parametrize(
    ("model", "formula", "settings"),
    [
        ("absolute", "y ~ x + z", {}),
        ("glm", "y ~ x", {"link": "log"}),
        ("glm", "y ~ x", {"family": "gamma", "link": "identity"}),
        ("linear", "y ~ x + z", {"ridge": 3}),
        ("linear", "y ~ x + z", {"bound": {"z": (0, 0.01e-9)}}),
        ("nonlinear", "y ~ a*exp(b*x)", {}),
        ("loss", "abs(y - a*x)", {}),
    ],
)
def test_a_response_in_tiny_units(run, model, formula, settings):
    frame = FRAME.assign(y=FRAME.y * 1e-9)
    result = fit(frame, model, formula, **settings)
    assert run(result, Source(frame)) == pytest.approx(result.estimates, rel=1e-5, abs=1e-16)


@pytest.mark.parametrize(("model", "settings"), [("linear", {}), ("glm", {"family": "gamma"})])
def test_rows_of_no_weight_leave_the_standard_errors_alone(model, settings):
    frame, scope = FRAME.assign(w=FRAME.w * (FRAME.k == 9)), {}
    result = fit(frame, model, "y ~ x + offset(z/99)", weights="w", **settings)
    with warnings.catch_warnings(action="ignore"):
        exec(python_script(result, Source(frame)), scope)
    assert scope["fit"].bse.to_dict() == near(result.std_errors)


@pytest.mark.parametrize("name", ["mixture", "portfolio", "relative-risk"])
def test_reproduces_the_example(run, name):
    result, source = example(name)
    assert run(result, source) == near(result.estimates)


def test_a_failed_run_takes_the_start_of_its_remedy(run):
    result = fit(None, "function", "x^4 - 2*x^2 + x/4", start={"x": 1}, remedies=False)
    assert result.verdict == "local-optimum"
    assert run(result, Source()) == near({"x": min(np.roots([4, 0, -4, 0.25]))})


def test_a_converged_run_keeps_its_start(write):
    result = fit(FRAME, "nonlinear", "y ~ a*exp(b*x)", start={"a": 1.875, "b": 0.4375})
    [line] = [line for line in write(result, Source(FRAME)).splitlines() if line.startswith("start")]
    assert "1.875" in line and "0.4375" in line


def test_a_fit_with_no_optimum_says_so(write):
    assert "did not converge (no-optimum)" in write(*example("separation"))


def test_every_function_and_operator_means_the_same(run):
    calls = [f"{name}(x/4{', z/4, 0.4' * (name in ('min', 'max'))})" for name in FUNCTIONS]
    grouping = "-x^2 + (-z)^2 + 2^-x^z + (x^z)^0.5 - (x - z) + x/(z*w) - -(x > z) + (x < 2)*pi + log(x, 2)"
    result = fit(FRAME, "nonlinear", f"y ~ a + {' + '.join(calls)} + {grouping}")
    assert run(result, Source(FRAME)) == pytest.approx(result.estimates, rel=1e-7)


def test_a_model_without_a_script_is_told_so(write, monkeypatch):
    monkeypatch.setitem(MODELS, "novel", replace(MODELS["linear"], name="novel"))
    with pytest.raises(InputError, match="script exists for the novel model"):
        write(fit(FRAME, "novel", "y ~ x"), Source(FRAME))


def test_limits_are_never_dropped_in_silence(write):
    with pytest.raises(InputError, match="fixed values or bounds"):
        write(fit(FRAME, "lasso", "y ~ x + z", penalty=0.1, fix={"z": 1}), Source(FRAME))
