"""What comes with a verdict: remedies that fit, equal answers, signs of a poor fit, and honest numbers."""

import re

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

from datasets import EXAMPLES
from solvers import fit, fit_spec

X = np.linspace(1, 10, 60)
NOISE = np.random.default_rng(0).normal(size=len(X))
CRABS = EXAMPLES["crabs"].load().frame


def test_a_runaway_is_stopped_at_a_round_value_that_fits_and_its_limit_is_named():
    frame = pd.DataFrame({"x": X, "y": 2 * X + 0.004 * X**2 + 0.1 * NOISE})
    result = fit(frame, "nonlinear", "y ~ v*x/(k + x)", bound={"k": (0, None)})
    assert (result.verdict, result.culprits) == ("no-optimum", ["v", "k"])
    line, held = result.remedies
    assert "line through zero" in line.description
    assert line.estimates["b"] == pytest.approx(X @ frame.y / (X @ X))
    [value] = held.spec.fix.values()
    assert value == float(f"{value:.1g}") < 1e6
    assert held.objective < 1.01 * line.objective


def test_a_parameter_that_runs_to_minus_infinity_is_fixed_on_that_side():
    frame = pd.DataFrame({"z": X > 9, "y": (NOISE > 0) & (X <= 9)}).astype(float)
    result = fit(frame, "loss", "log(1 + exp(a + b*z)) - y*(a + b*z)")
    assert "b goes to minus infinity" in result.message
    assert -30 < result.remedies[0].spec.fix["b"] < 0


def test_both_answers_of_an_oral_dose_curve_are_one_step_apart():
    frame = pd.DataFrame({"t": X, "c": 5 * (np.exp(-0.2 * X) - np.exp(-1.5 * X)) + 0.02 * NOISE})
    first = fit(frame, "nonlinear", "c ~ ka/(V*(ka - ke))*(exp(-ke*t) - exp(-ka*t))")
    assert first.verdict == "converged"
    assert "exactly as good" in first.caution
    second = fit_spec(frame, first.remedies[0].spec)
    assert second.objective == pytest.approx(first.objective)
    assert second.estimates["ka"] == pytest.approx(first.estimates["ke"])
    assert second.remedies[0].estimates == pytest.approx(first.estimates)


@pytest.mark.parametrize("seed", range(3))
def test_of_equal_answers_the_plain_one_is_given(seed):
    y = 3 - 2 / (1 + (X / 4) ** -3) + np.exp(-((X - 8) ** 2)) + 0.02 * NOISE
    formula = "y ~ bottom + (top - bottom)/(1 + (x/e)^h) + a*exp(-((x - m)/s)^2)"
    result = fit(pd.DataFrame({"x": X, "y": y}), "nonlinear", formula, seed=seed)
    assert result.caution == ""
    assert [result.estimates[name] for name in ("top", "bottom", "s")] == pytest.approx([3, 1, 1], rel=0.1)
    wave = fit(
        pd.DataFrame({"x": X, "y": np.sin(2 * X) + 0.1 * NOISE}), "nonlinear", "y ~ a*sin(w*x + p)", seed=seed
    )
    assert [wave.estimates["a"], wave.estimates["w"]] == pytest.approx([1, 2], rel=0.05)


@pytest.mark.parametrize(("model", "formula"), [("linear", "y ~ x"), ("nonlinear", "y ~ a*exp(b*x)")])
def test_a_missed_pattern_is_told_with_a_remedy(model, formula):
    y = 30 + (X**2 if model == "linear" else np.exp(0.5 * X)) + 0.2 * NOISE
    frame = pd.DataFrame({"x": X, "y": y})
    result = fit(frame, model, formula)
    assert result.verdict == "converged"
    assert "misses a pattern" in result.caution
    assert fit_spec(frame, result.remedies[0].spec).caution == ""


@pytest.mark.parametrize(
    ("model", "formula"),
    [("poisson", "satell ~ weight"), ("loss", "exp(a + b*weight) - satell*(a + b*weight)")],
)
def test_overdispersion_is_told_and_changes_no_number(model, formula):
    result = fit(CRABS, model, formula, remedies=False)
    assert "overdispersed" in " ".join(result.notices)
    assert list(result.std_errors.values()) == pytest.approx(
        smf.poisson("satell ~ weight", CRABS).fit(disp=0).bse, 1e-5
    )


def test_a_loss_that_is_no_likelihood_gets_sandwich_errors():
    frame = pd.DataFrame({"x": X, "y": X + 8 * NOISE})
    result = fit(frame, "loss", "(y - a - b*x)^2")
    assert "sandwich" in " ".join(result.notices)
    assert list(result.std_errors.values()) == pytest.approx(smf.ols("y ~ x", frame).fit(cov_type="HC1").bse)


@pytest.mark.parametrize(
    ("column", "model", "formula", "name"),
    [
        (np.append(NOISE, [6, 6.5, 7.3]), "mixture", "~ y", "weight2"),
        (["a"] * 30 + ["b"], "multinomial", "~ y", "b"),
        ([0.3], "loss", "log(s) + y/s", "s"),
    ],
)
def test_no_interval_leaves_its_range(column, model, formula, name):
    result = fit(pd.DataFrame({"y": column}), model, formula)
    assert result.estimates[name] < 2 * result.std_errors[name]
    assert 0 < result.intervals[name][0] < result.estimates[name]


def test_a_spike_elsewhere_does_not_count_against_a_regular_fit_and_the_card_says_so():
    frame = pd.DataFrame({"t": 10 + 5 * np.random.default_rng(2).weibull(1.6, 15)})
    result = fit(frame, "loss", "-log(k/s) - (k - 1)*log((t - m)/s) + ((t - m)/s)^k")
    assert result.verdict == "converged"
    assert result.estimates["k"] > 1
    assert "spike" in result.message


def test_a_better_limit_counts_against_a_typed_loss():
    frame = pd.DataFrame({"y": [1.0, 1.1, 0.9]})
    result = fit(frame, "loss", "-exp(-(y - m)^2) - 2*sigmoid(m - 10)", start={"m": 1})
    assert (result.verdict, result.cause) == ("local-optimum", "runaway")


def test_an_automatic_start_is_not_blamed_on_the_user():
    result = fit(None, "function", "100*(y - x^2)^2 + (1 - x)^2", max_iter=1, method="gradient-descent")
    assert result.verdict != "converged"
    assert result.cause == "method"


def test_rows_that_are_never_defined_can_be_left_out():
    frame = pd.DataFrame({"y": np.append(np.exp(NOISE), 0)})
    result = fit(frame, "loss", "log(s) + (log(y) - m)^2/(2*s^2)")
    assert (result.verdict, result.cause) == ("undefined", "data")
    assert result.remedies[0].spec.exclude == (61,)
    assert result.remedies[0].estimates["m"] == pytest.approx(NOISE.mean())


def test_rates_that_swap_are_shown_where_the_amplitude_is_linear_too():
    t = np.array([0.25, 0.5, 1, 2, 3, 4, 6, 8, 12, 24])
    frame = pd.DataFrame({"t": t, "c": 10 * (np.exp(-0.1 * t) - np.exp(-1.2 * t)) + 0.05 * np.sin(7 * t)})
    result = fit(frame, "nonlinear", "c ~ A*ka/(ka - ke)*(exp(-ke*t) - exp(-ka*t))")
    [other] = result.remedies
    assert other.objective == pytest.approx(result.objective)
    assert other.estimates["ka"] == pytest.approx(result.estimates["ke"])


DOSES = np.repeat(np.geomspace(1e-9, 1e-5, 8), 2)
HILL = "y ~ bottom + (top - bottom)/(1 + (ec50/x)^hill)"


def test_a_run_stops_once_it_has_all_but_reached_a_limit():
    frame = pd.DataFrame({"x": DOSES, "y": 5 + 80 * (DOSES / 1e-5) ** 0.8 + np.tile([0.7, -0.7], 8)})
    frame.loc[14:, "y"] += 3
    result = fit(frame, "nonlinear", HILL, remedies=False)
    assert (result.cause, result.iterations < 1_000) == ("runaway", True)
    assert abs(result.start["top"]) < 100 * frame.y.max()  # A real guess, and not the limit rounded.


def test_a_flat_well_is_offered_a_constant():
    frame = pd.DataFrame({"x": DOSES, "y": np.tile([52.0, 48.0], 8) - 2 * (DOSES[0] == DOSES)})
    result = fit(frame, "nonlinear", HILL)
    assert result.verdict in ("no-optimum", "not-unique")  # The best curves are steps, and there are many.
    assert [remedy.estimates for remedy in result.remedies] == [{"a": pytest.approx(frame.y.mean())}]


@pytest.mark.parametrize(
    ("formula", "start", "verdict"),
    [
        ("(x*y*z - 1)^2", 0, "stalled"),  # A plateau. The minimum, 0, is reached wherever x*y*z = 1.
        ("(u*v*w*x*y*z - 1)^2", 1e-9, "stalled"),
        ("(x*y*z)^2 + 1", 1e-9, "not-unique"),
        ("x^4 + y^4 + z^4 + 1", 1e-9, "converged"),
        ("abs(x*y - 1) + abs(z)", 1, "not-unique"),
        ("max(x, y, -x - y) + abs(z)", 1, "converged"),
    ],
)
def test_level_places_and_kinks_of_a_plain_function_are_told_apart(formula, start, verdict):
    start = {name: start for name in "uvwxyz" if re.search(rf"\b{name}\b", formula)}
    assert fit(None, "function", formula, start=start, remedies=False).verdict == verdict


def test_no_sigmoid_is_called_converged_if_a_step_would_do_better():
    """The least number of rows that any line misses is found by trying every angle."""
    for seed in range(12):
        random = np.random.default_rng([9, seed])
        frame = pd.DataFrame(random.normal(size=(200, 2)), columns=["x", "z"])
        frame["y"] = 1 * (25 * (frame.x + frame.z / 2) > random.logistic(size=200))
        angles = np.linspace(0, 2 * np.pi, 4_000)[:, None]
        along = np.cos(angles) * frame.x.to_numpy() + np.sin(angles) * frame.z.to_numpy()
        ordered = frame.y.to_numpy()[along.argsort(axis=1)]
        misses = (ordered.cumsum(axis=1) + (1 - ordered[0]).sum() - (1 - ordered).cumsum(axis=1)).min()
        result = fit(frame, "sigmoid", "y ~ x + z", remedies=False)
        assert result.verdict != "converged" or result.objective < misses


@pytest.mark.parametrize(
    ("curve", "truth", "start"),
    [
        ("max(a*(x - m), 0)*b + 1", lambda x: 2 * np.maximum(x - 4.3, 0) + 1, 0),
        ("(a*x)^m*b", lambda x: 2 * np.sqrt(x), 0),
        ("a*b*abs(x - m)", lambda x: 2 * np.abs(x - 4.3), 30),
    ],
)
def test_a_ridge_seen_from_a_poor_start_is_no_runaway_and_no_worse_point_passes_for_it(curve, truth, start):
    x = np.linspace(0.2, 10, 40)
    noise = np.random.default_rng(1).normal(0, 0.2, len(x))
    frame = pd.DataFrame({"x": x, "y": truth(x) + noise})
    result = fit(frame, "nonlinear", f"y ~ {curve}", start=dict.fromkeys("abm", start), remedies=False)
    assert result.verdict not in ("no-optimum", "converged")
    assert result.verdict != "not-unique" or result.objective <= noise @ noise
