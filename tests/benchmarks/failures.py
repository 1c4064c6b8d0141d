"""Tables on which a fit fails. Each comes with a healthy table of the same size."""

import numpy as np
import pandas as pd
from scipy.special import expit

from tests.benchmarks import tables


def one_column(random):
    healthy = tables.logistic(random)
    return healthy.assign(y=1 * (healthy.x3 > 0.2)), healthy


def two_columns(random):
    healthy = tables.logistic(random)
    return healthy.assign(y=1 * (healthy.x3 > healthy.x7)), healthy


def many_levels(random):
    """In the healthy table, every level has both outcomes."""
    g, x = np.arange(4_000) % 400, random.normal(size=4_000)
    y = random.binomial(1, expit(x + random.normal(0, 1.5, 400)[g]))
    frame = pd.DataFrame({"x": x, "g": pd.Categorical(g), "y": y})
    return frame, frame.assign(y=np.append(np.repeat([0, 1], 400), y[800:]))


def step(random):
    x, noise = random.normal(size=(300_000, 2)), random.normal(0, 0.1, 300_000)
    frame = pd.DataFrame(x).add_prefix("x")
    smooth = np.tanh(x @ random.normal(size=(2, 2))) @ [2, -1]
    return frame.assign(y=(x.sum(axis=1) > 0) + noise), frame.assign(y=smooth + noise)


def clipped(random):
    x = random.normal(size=5_000)
    return pd.DataFrame({"x": x.clip(max=1.2)}), pd.DataFrame({"x": x + random.choice([0, 4], len(x))})


def no_plateau(random):
    """In the failing table, the response is still rising ever faster at the highest dose."""
    x, noise = np.repeat(np.logspace(-9, -5, 8), 3), random.normal(0, 1, 24)
    failing = 5 + 9e6 * x + 2e6 * x * (x > 5e-6)
    return (pd.DataFrame({"x": x, "y": y + noise}) for y in (failing, 5 + 90 / (1 + 1e-7 / x)))
