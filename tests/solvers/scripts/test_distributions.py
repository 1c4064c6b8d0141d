"""A named distribution's script, in which R or scipy supplies the density, gives Newtonscope's estimates."""

import numpy as np
import pandas as pd
import pytest

from solvers import fit
from solvers.scripts import Source


@pytest.mark.parametrize(
    "formula",
    [
        "Surv(y, seen) ~ weibull(k, scale[g])",
        "censored(y, 0.5, 4) ~ gev(mu, s, xi); mu ~ x",
        "censored(y, -inf, 4) ~ student_t(4, a - b*x, s)",
        "Surv(y, seen) ~ gpd(s, xi)",
        "censored(count, 0, 6) ~ negative_binomial(exp(a + b*x), theta)",
        "y/20 ~ beta(m*phi, (1 - m)*phi)",
    ],
)
def test_a_script_gives_the_same_estimates(formula, run):
    random = np.random.default_rng(2)
    frame = pd.DataFrame({"y": random.gamma(1.3, 1.5, 80), "x": random.random(80), "g": ["a", "b"] * 40})
    frame["seen"], frame["count"] = random.random(80) < 0.8, random.negative_binomial(2, 0.4, 80)
    result = fit(frame, "likelihood", formula)
    assert run(result, Source(frame)) == pytest.approx(result.estimates, rel=1e-4)
