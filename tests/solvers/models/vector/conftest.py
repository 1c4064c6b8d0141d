import numpy as np
import pandas as pd
import pytest

from datasets import EXAMPLES


@pytest.fixture(scope="session")
def table():
    """Every kind of response, on the same predictors."""
    random, rows = np.random.default_rng(3), 240
    x, z = random.normal(size=(2, rows))
    g = random.choice(["a", "b", "c"], rows)
    eta = 0.6 * x + 0.4 * (g == "b")
    counts = random.poisson(np.exp(1.3 + eta) * random.gamma(3, 1 / 3, rows))
    life, leaves = 10 * np.exp(-eta) * random.weibull(1.5, rows), random.exponential(25, rows)
    return pd.DataFrame(
        {
            "x": x,
            "z": z,
            "g": g,
            "far": 1e6 + z,
            "w": random.integers(1, 4, rows),
            "count": counts,
            "zeros": counts * (random.logistic(size=rows) + z < 1),
            "grade": np.array(["low", "mid", "top", "very"])[
                np.digitize(eta + random.logistic(size=rows), [-1, 0.2, 1.5])
            ],
            "time": np.ceil(np.minimum(life, leaves)),
            "event": 1 * (life < leaves),
        }
    )


@pytest.fixture(scope="session")
def data():
    return lambda example: EXAMPLES[example].load().frame
