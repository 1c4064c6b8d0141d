"""The likelihood of a GARCH(1, 1) model, whose variance needs a loop. The returns are simulated."""

import math
from collections.abc import Sequence

import numpy as np

returns, variance = [], 1.0
for shock in np.random.default_rng(1).normal(size=600).tolist():
    returns.append(math.sqrt(variance) * shock)
    variance = 0.1 + 0.15 * returns[-1] ** 2 + 0.75 * variance


def garch(x: Sequence[float]) -> float:
    omega, alpha, beta = map(float, x)
    total, variance = 0.0, 1.0
    for change in returns:
        total += (math.log(2 * math.pi * variance) + change**2 / variance) / 2
        variance = omega + alpha * change**2 + beta * variance
    return total


x0 = {"omega": 0.3, "alpha": 0.1, "beta": 0.5}
bounds = [(0, None), (0, 1), (0, 1)]
