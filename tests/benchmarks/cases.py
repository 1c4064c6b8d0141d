"""For every model, tables of any size and what to fit to them."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr

from solvers import Spec


class Case(NamedTuple):
    frame: pd.DataFrame
    spec: Spec
    slack: float = 1e-6  # The share by which the peer's objective may differ from ours.


def predictors(random, rows, columns):
    x = random.normal(size=(rows, columns)) + 0.5 * random.normal(size=(rows, 1))
    signal = x @ (random.normal(size=columns) * (random.random(columns) < 0.6))
    return pd.DataFrame(x).add_prefix("x"), signal


def regression(model, response, slack=1e-6, **options):
    def case(random, rows, columns):
        x, signal = predictors(random, rows, columns)
        return Case(x.assign(y=response(random, signal)), Spec(model, "y ~ .", options), slack)

    return case


def noisy(random, signal, sd=1.0):
    return signal + random.normal(0, sd, len(signal))


def function(random, _, columns):
    """Rosenbrock's valley. The table is one row, with the start."""
    start = pd.DataFrame(random.uniform(0, 2, (1, columns))).add_prefix("x")
    terms = (f"100*(x{i + 1} - x{i}^2)^2 + (1 - x{i})^2" for i in range(columns - 1))
    return Case(start, Spec("function", " + ".join(["1", *terms]), start=start.iloc[0].to_dict()))


def nonlinear(random, rows, _):
    x = random.uniform(0, 10, rows)
    frame = pd.DataFrame({"x0": x, "y": noisy(random, 5 * np.exp(-0.6 * x) + 1, 0.2)})
    return Case(frame, Spec("nonlinear", "y ~ a*exp(-k*x0) + c", start={"a": 3, "k": 0.3, "c": 0}))


def loss(random, rows, _):
    """A line with Student's t for its errors."""
    x = random.normal(size=rows)
    frame = pd.DataFrame({"x0": x, "y": 1 + 2 * x + random.standard_t(3, rows)})
    formula = "s + 2*log1p(((y - a - b*x0)/exp(s))^2/3)"
    return Case(frame, Spec("loss", formula, start=dict.fromkeys("abs", 0)))


def multinomial(random, rows, _):
    levels = random.choice(list("abcde"), rows, p=[0.4, 0.3, 0.15, 0.1, 0.05])
    return Case(pd.DataFrame({"x0": levels}), Spec("multinomial", "~ x0"))


def portfolio(random, rows, columns):
    returns = 0.01 * predictors(random, rows, columns)[0] + random.normal(5e-4, 3e-4, columns)
    return Case(returns, Spec("portfolio", "~ .", {"risk_aversion": 5, "returns": True}), 1e-4)


def network(random, rows, columns):
    x = predictors(random, rows, columns)[0]
    y = noisy(random, np.tanh(x.to_numpy() @ random.normal(size=(columns, 2))) @ [2, -1], 0.1)
    return Case(x.assign(y=y), Spec("network", "y ~ .", {"hidden": 2}), 1e-3)


def mixture(random, rows, _):
    frame = pd.DataFrame({"x": random.normal(random.choice([0, 3, 8], rows))})
    return Case(frame, Spec("mixture", "~ x", {"components": 3}), 1e-5)


def pca(random, rows, columns):
    return Case(predictors(random, rows, columns)[0], Spec("pca", "~ ."))


def ica(random, rows, columns):
    x = random.laplace(size=(rows, columns)) @ random.normal(size=(columns, columns))
    return Case(pd.DataFrame(x).add_prefix("x"), Spec("ica", "~ ."))


def binary(probability):
    return lambda random, signal: random.binomial(1, probability(0.5 * signal))


# Each model's tables, then its sizes in rows and columns. A third is one on which we do badly.
CASES = {
    "function": (function, (1, 2), (1, 20)),
    "linear": (regression("linear", noisy), (200, 4), (1_000_000, 20)),
    "logistic": (regression("logistic", binary(expit)), (200, 4), (300_000, 12)),
    "poisson": (
        regression("poisson", lambda random, signal: random.poisson(np.exp(0.2 * signal))),
        (200, 4),
        (300_000, 12),
    ),
    "glm": (regression("glm", binary(ndtr), family="binomial", link="probit"), (200, 4), (300_000, 12)),
    "nonlinear": (nonlinear, (100, 1), (5_000, 1), (500_000, 1)),
    "sigmoid": (
        regression("sigmoid", lambda random, signal: noisy(random, expit(0.4 * signal), 0.1)),
        (200, 3),
        (5_000, 4),
        (200_000, 10),
    ),
    "loss": (loss, (200, 1), (5_000, 1), (300_000, 1)),
    "lasso": (regression("lasso", noisy, penalty=0.05), (400, 10), (100, 400), (200_000, 100)),
    "absolute": (
        regression("absolute", lambda random, signal: signal + random.standard_t(2, len(signal)), 1e-5),
        (200, 4),
        (100_000, 10),
    ),
    "multinomial": (multinomial, (200, 1), (500_000, 1)),
    "portfolio": (portfolio, (1_000, 10), (2_000, 300)),
    "network": (network, (300, 3), (10_000, 5), (50_000, 6)),
    "mixture": (mixture, (300, 1), (200_000, 1)),
    "pca": (pca, (200, 5), (300, 300), (500_000, 30)),
    "ica": (ica, (2_000, 3), (10_000, 4), (200_000, 8)),
}


def case(model, rows, columns):
    return CASES[model][0](np.random.default_rng(rows), rows, columns)
