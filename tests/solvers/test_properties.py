"""Verdicts that hold across random problems. NEWTONSCOPE_SEEDS=200 makes a long run of it."""

import os

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linprog

from solvers import fit
from tests.solvers.random_problems import HEALTHY, faulty, in_other_units

SEEDS = range(int(os.environ.get("NEWTONSCOPE_SEEDS", 4)))


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", HEALTHY)
def test_healthy_fits_raise_no_alarm(kind, seed):
    frame, settings = HEALTHY[kind](np.random.default_rng(seed))
    result = fit(frame, remedies=False, **settings)
    assert (result.verdict, result.caution) == ("converged", ""), result.message
    if (
        settings["model"] == "nonlinear"
    ):  # The noise is 2% of the range, so anything worse is a local optimum.
        assert result.statistics["residual standard error"] < 0.03 * np.ptp(frame.y)


@pytest.mark.parametrize("seed", SEEDS)
def test_verdicts_and_culprits_survive_other_units_and_orders(seed):
    random = np.random.default_rng(seed)
    for frame, model, verdict, cause, culprits in faulty(random):
        formula = "y ~ " + " + ".join(random.permutation(list("abcg")))
        result = fit(in_other_units(frame, "abc", random), model, formula, remedies=False)
        assert (result.verdict, result.cause, set(result.culprits)) == (verdict, cause, culprits), (
            result.message
        )


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    ("formula", "start", "method", "verdict"),
    [
        ("0.25*X^4 - X^2 + 2*X", 0.05, "newton", "cycling"),
        ("0.25*X^4 - X^2 + 2*X", 0.05, "auto", "converged"),
        ("sqrt(1 + X^2)", 2, "newton", "diverging"),
        ("X^4 - X^2", 0.2, "newton", "wrong-extremum"),
        ("X - log(X)", 3, "newton", "undefined"),
        ("(X - 1)^4", 2, "newton", "converged"),
        ("1 + exp(-X)", 1, "auto", "no-optimum"),
        ("-log(X)", 1, "auto", "no-optimum"),
        ("sqrt(X) + X", 1, "auto", "converged"),
        ("X^4 - 2*X^2 + 0.3*X", 1, "auto", "local-optimum"),
    ],
)
def test_a_functions_verdict_does_not_depend_on_units(formula, start, method, verdict, seed):
    unit, height = 10 ** np.random.default_rng(seed).uniform(-12, 12, 2)
    scaled = f"{height}*({formula.replace('X', f'({unit}*x)')})"
    result = fit(None, "function", scaled, start={"x": start / unit}, method=method, remedies=False)
    assert result.verdict == verdict, result.message


@pytest.mark.parametrize("seed", SEEDS)
def test_separation_agrees_with_an_independent_linear_program(seed):
    random = np.random.default_rng(seed)
    for _ in range(12):
        rows = int(random.integers(5, 16))
        x = np.column_stack([np.ones(rows), random.normal(size=rows).round(1), random.integers(0, 3, rows)])
        y = random.integers(0, 2, rows)
        if np.linalg.matrix_rank(x) < 3:
            continue
        # Stiemke: an optimum exists just when positive weights balance the signed rows.
        balanced = linprog(
            np.zeros(rows), A_eq=(x * (2 * y - 1)[:, None]).T, b_eq=np.zeros(3), bounds=(1, None)
        )
        result = fit(
            pd.DataFrame({"a": x[:, 1], "b": x[:, 2], "y": y}), "logistic", "y ~ a + b", remedies=False
        )
        assert result.verdict == ("converged" if balanced.success else "no-optimum")


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", ["linear", "logistic", "probit", "poisson", "decay", "function"])
def test_no_start_however_wild_gives_a_false_success(kind, seed):
    random = np.random.default_rng(seed)
    frame, settings = HEALTHY[kind](random)
    best = fit(frame, **settings)
    for method in ("auto", "newton", "newton", "trust-region"):
        size = 10 ** random.uniform(0, random.choice([2, 30]))
        start = {name: value * size * random.normal() for name, value in best.estimates.items()}
        result = fit(frame, **settings | {"start": start, "method": method, "max_iter": 100}, remedies=False)
        if result.verdict == "converged":
            assert result.objective == pytest.approx(best.objective, rel=1e-7)
        else:
            assert result.cause in ("start", "method"), result.message
