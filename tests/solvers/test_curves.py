"""Typed curves at the limits of what rounding allows."""

import numpy as np
import pandas as pd
import pytest

from datasets import EXAMPLES
from solvers import fit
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


def test_a_squared_parameter_whose_best_value_is_zero():
    frame = pd.DataFrame({"x": X, "y": NOISE - X})
    result = fit(frame, "nonlinear", "y ~ c + a^2*x")
    assert result.verdict == "converged"
    assert result.estimates == pytest.approx({"c": frame.y.mean(), "a": 0}, abs=1e-6)
