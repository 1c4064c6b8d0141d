"""Typed curves at the limits of what rounding allows."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import curve_fit

from datasets import EXAMPLES
from solvers import Run, Spec, build, fit
from solvers.optimize.methods import Status
from tests.solvers.random_problems import HEALTHY

X = np.linspace(1, 30, 24)
NOISE = np.random.default_rng(0).normal(0, 0.1, len(X))


def test_a_runaway_halted_by_cancellation():
    bends = np.column_stack([X, X**2])
    frame = pd.DataFrame({"x": X, "y": X + NOISE - bends @ np.linalg.lstsq(bends, NOISE)[0]})
    result = fit(frame, "nonlinear", "y ~ a*(1 - exp(-x/t))", start={"a": 30, "t": 15}, remedies=False)
    assert (result.cause, result.culprits) == ("runaway", ["a", "t"])


def test_a_runaway_halted_by_overflow():
    frame = pd.DataFrame({"x": X, "y": np.where(X > 15, 5 + np.abs(NOISE[::-1]) / X, -np.abs(NOISE))})
    result = fit(
        frame, "nonlinear", "y ~ top*x^h/(e^h + x^h)", start={"top": 4, "h": 1, "e": 12}, remedies=False
    )
    assert (result.cause, result.culprits) == ("runaway", ["h"])


def test_level_data_leave_the_rate_unidentified():
    result = fit(
        pd.DataFrame({"x": X / 3, "y": 3.0}),
        "nonlinear",
        "y ~ c + a*exp(-b*x)",
        start=dict.fromkeys("abc", 1),
    )
    assert result.verdict == "not-unique"


@pytest.mark.parametrize("seed", range(3))
def test_years_cubed_are_no_fault_in_a_typed_curve(seed):
    years, y = np.arange(1990.0, 2024), np.random.default_rng(seed).normal(size=34)
    result = fit(pd.DataFrame({"t": years, "y": y}), "nonlinear", "y ~ a + b*t + c*t^2 + d*t^3")
    assert result.verdict == "converged"
    assert result.objective == pytest.approx(
        np.sum((y - np.polynomial.Polynomial.fit(years, y, 3)(years)) ** 2)
    )


def test_a_sample_that_bends_the_other_way_does_not_hide_the_optimum():
    random = np.random.default_rng(4)
    x = random.uniform(0, 10, 5_000)
    y = 2 * x + random.normal(size=len(x))
    result = fit(pd.DataFrame({"x": x, "y": y}), "nonlinear", "y ~ c + a*exp(k*x)")
    assert result.verdict == "converged"
    assert "barely determine" in result.caution
    assert result.objective == pytest.approx(np.polyfit(x, y, 2, full=True)[1][0], rel=1e-5)


@pytest.mark.parametrize("seed", [99, 134, 145])
def test_a_phase_is_not_drawn_from_the_scale_of_the_data(seed):
    frame, settings = HEALTHY["wave"](np.random.default_rng(seed))
    result = fit(frame, **settings)
    assert result.verdict == "converged"
    assert abs(result.estimates["p"]) < 4


def test_a_found_start_reaches_a_ridge_at_the_end_of_a_long_valley():
    result = fit(EXAMPLES["crabs"].load().frame, "nonlinear", "satell ~ a*exp(b*weight) + c*d")
    assert (result.verdict, result.culprits) == ("not-unique", ["c", "d"])


@pytest.mark.parametrize("seed", range(12))
def test_a_squared_parameter_whose_best_value_is_zero(seed):
    frame = pd.DataFrame({"x": X, "y": NOISE - X})
    result = fit(frame, "nonlinear", "y ~ c + a^2*x", seed=seed)
    assert result.verdict == "converged"
    assert result.estimates == pytest.approx({"c": frame.y.mean(), "a": 0}, abs=1e-6)


@pytest.mark.parametrize(("centre", "verdict"), [(3, "converged"), (7, "local-optimum")])
def test_on_a_long_table_only_the_runs_own_bowl_is_passed_over(centre, verdict):
    random = np.random.default_rng(0)
    x = random.uniform(0, 10, 60_000)
    y = 3 * np.exp(-4 * (x - 3) ** 2) + 2.9 * np.exp(-4 * (x - 7) ** 2) + random.normal(0, 0.3, len(x))
    start = {"a": 2, "m": centre + 0.2, "s": 0.6}
    result = fit(pd.DataFrame({"x": x, "y": y}), "nonlinear", "y ~ a*exp(-((x - m)/s)^2)", start=start)
    assert result.verdict == verdict
    best = result.remedies[0] if result.remedies else result
    peer = curve_fit(lambda x, a, m, s: a * np.exp(-(((x - m) / s) ** 2)), x, y, [3, 3, 0.5], ftol=1e-14)[0]
    assert list(best.estimates.values()) == pytest.approx(peer, rel=1e-6)


def test_a_run_held_at_the_edge_of_a_square_root_is_not_running_away():
    frame = pd.DataFrame({"x": X, "y": 5 - 0.1 * X + NOISE})
    problem, start = (frame, "nonlinear", "y ~ c + sqrt(a)*x"), {"a": 1, "c": 1}
    automatic = fit(*problem, start=start)
    assert automatic.verdict == "converged"
    assert automatic.estimates == pytest.approx({"c": frame.y.mean(), "a": 0})
    result = fit(*problem, start=start, method="levenberg-marquardt")
    assert result.verdict == "stalled"
    assert "sqrt(a)" in result.message
    assert result.remedies[0].estimates["c"] == pytest.approx(frame.y.mean())


def test_a_valley_that_rounding_makes_level_is_no_saddle():
    start = {"x": 23467688621.8833, "y": 1}
    result = fit(None, "function", "(1 - x)^2 + 100*(y - x^2)^2", method="newton", start=start)
    assert (result.verdict, result.cause) == ("stalled", "start")
    assert "rounding" in result.message


def test_a_run_stops_once_both_its_value_and_its_slope_are_only_rounding():
    x = np.random.default_rng(0).normal(size=60_000)
    frame, start = pd.DataFrame({"x": x, "y": x > 0}), {"a": -61, "b": 620_000}
    spec = Spec("loss", "log(1 + exp(a + b*x)) - y*(a + b*x)", start=start, max_iter=300)
    run = Run(build(frame, spec), spec).finish()
    assert run.trace.objective[-1] < 1e-12 and run.status != Status.LIMIT
