"""Verdicts on problems whose answers are known by construction."""

import mpmath
import numpy as np
import pytest

from tests.solvers.oracles.kinds import KINDS, NAMES, attempt


@pytest.mark.parametrize("kind", KINDS)
def test_the_verdict_is_right(kind):
    result, fault = attempt(kind, 0)
    assert fault is None, result.message


@pytest.mark.parametrize("kind", ["far-peaks", "periods", "oral-dose", "student", "saturation", "laplace"])
def test_the_seed_changes_nothing(kind):
    first, other = (attempt(kind, 1, seed=seed)[0] for seed in (0, 7))
    assert (other.verdict, other.cause) == (first.verdict, first.cause)
    assert other.objective == pytest.approx(first.objective, rel=1e-5)


@pytest.mark.parametrize("draw", range(5))
@pytest.mark.parametrize("kind", ["negative-binomial", "student"])
def test_the_reported_objective_is_that_of_fifty_digit_arithmetic(kind, draw):
    frame, settings, _ = KINDS[kind](np.random.default_rng([draw, *kind.encode()]))
    result, _ = attempt(kind, draw)
    names = {name: getattr(mpmath, name, None) for name in NAMES} | {"lgamma": mpmath.loggamma}
    loss = compile(settings["formula"].replace("^", "**"), kind, "eval")
    with mpmath.workdps(50):
        point = {name: mpmath.mpf(value) for name, value in result.estimates.items()}
        exact = sum(eval(loss, names | point | {"y": mpmath.mpf(float(y))}) for y in frame.y)
    assert result.objective == pytest.approx(float(exact), rel=1e-6)
