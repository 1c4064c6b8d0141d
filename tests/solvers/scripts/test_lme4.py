"""A mixed model's script, when R runs it, gives the estimates that Newtonscope gave."""

import subprocess

import numpy as np
import pandas as pd
import pytest

from solvers import InputError, fit
from solvers.scripts import Source, python_script


def table():
    random, rows = np.random.default_rng(2), 400
    g, h, k = random.integers(20, size=rows), random.integers(25, size=rows), random.integers(2, size=rows)
    x, noise = random.normal(size=(2, rows))
    first, second, third = random.normal(0, 0.6, (3, 20))[:, g]
    eta = first + second * x + 2 * third * k + random.normal(0, 0.6, 25)[h]
    frame = pd.DataFrame({"my site": g, "h": h, "k": np.array(["a", "b"])[k], "x": x, "y": eta + noise})
    frame["wins"], frame["w"] = random.binomial(6, 1 / (1 + np.exp(-eta))), random.uniform(1, 2, rows)
    return frame.assign(answer=np.where(frame.wins > 3, "yes", "no"), count=random.poisson(np.exp(eta)))


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ x + (x + k | `my site`) + (1 | h)", {"weights": "w", "exclude": [3]}),
        ("y ~ x + (k + x || `my site`)", {"ml": True}),
        ("y ~ 0 + k + (1 | `my site`/k)", {}),
        ("answer ~ x + (1 | C(`my site`))", {"family": "binomial"}),
        ("cbind(wins, 6 - wins) ~ x + (0 + x | `my site`)", {"family": "binomial"}),
        ("count ~ offset(log(w)) + (1 | h)", {"family": "poisson"}),
    ],
)
def test_lme4_agrees(formula, options, write, run):
    frame = table()
    result = fit(frame, "mixed", formula, **options)
    if write is python_script:
        with pytest.raises(InputError, match="No Python script"):
            write(result, Source(frame))
    elif subprocess.run(["Rscript", "-e", "library(lme4)"], capture_output=True, check=False).returncode:
        pytest.skip("lme4 is not installed")
    else:
        assert run(result, Source(frame)) == pytest.approx(result.estimates, rel=1e-4, abs=1e-5)
