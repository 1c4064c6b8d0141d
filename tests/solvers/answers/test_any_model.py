import numpy as np
import pandas as pd
import pytest

from solvers import fit

X = np.linspace(-2, 2, 30)


@pytest.mark.parametrize("no_bias", [False, True])
def test_a_network_predicts(no_bias):
    frame = pd.DataFrame({"x": X, "y": 3 * np.tanh(2 * X) + 0.01 * np.sin(40 * X)})
    result = fit(frame, "network", "y ~ x", hidden="1", no_bias=no_bias, predict={"x": [0.25]})
    assert result.predictions[0].estimate == pytest.approx(3 * np.tanh(0.5), abs=0.02)


@pytest.mark.parametrize("levels", [["a", "b"], [1, 2]])
def test_a_dot_leaves_out_the_column_that_splits_the_rows(levels):
    frame = pd.DataFrame({"x": X, "g": levels * 15, "y": X * np.tile([2, 5], 15) + 0.01 * np.sin(40 * X)})
    slopes = [level.estimates["x"] for level in fit(frame, "linear", "y ~ .", by="g").groups.values()]
    assert slopes == pytest.approx([2, 5], abs=0.01)
    assert "g" in "".join(fit(frame, "linear", "y ~ .", where=f"g == {levels[0]!r} | x > 0").estimates)
