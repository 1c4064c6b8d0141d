import numpy as np
import pandas as pd
import pytest

from solvers import CURVES, InputError, fit, named_curve


def sample(curve, noise):
    """The thumbnail's curve, at its real x."""
    low, high = curve.span
    y = curve.thumbnail()[1]
    x = (np.geomspace if 0 < 1000 * low < high else np.linspace)(low, high, len(y))
    return pd.DataFrame({"x": x, "y": y + noise * np.ptp(y) * np.random.default_rng(0).normal(size=len(y))})


@pytest.mark.parametrize("name", CURVES)
def test_each_curve_recovers_its_example_with_no_start(name):
    curve = CURVES[name]
    frame = sample(curve, 1e-4)
    result = fit(frame, "nonlinear", named_curve(name, "y ~ x", frame, 1 + curve.repeats), remedies=False)
    assert result.verdict == "converged"
    assert sorted(result.estimates.values()) == pytest.approx(sorted(curve.example.values()), 0.02, 0.01)


def test_a_curve_takes_the_columns_of_the_formula_and_avoids_their_names():
    frame = pd.DataFrame({"t (s)": [1.0, 2, 3], "k": [2.0, 1, 5], "n": [3.0, 1, 2]})
    formula = named_curve("exponential-decay", "n ~ a*`t (s)`; a ~ k", frame)
    assert formula == "n ~ baseline + amplitude*exp(-k_fit*`t (s)`); half_life = log(2)/k_fit"
    with pytest.raises(InputError, match="Did you mean gompertz"):
        named_curve("gompers", "n ~ k", frame)
