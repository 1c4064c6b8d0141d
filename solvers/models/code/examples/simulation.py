"""The cost of keeping a stock, estimated from demand that is simulated afresh in every call."""

from collections.abc import Sequence

import numpy as np

random = np.random.default_rng(0)


def cost(x: Sequence[float]) -> float:
    demand = random.gamma(4, 25, 50)
    return float(np.mean(0.01 * (demand - x[0]) ** 2) + 0.2 * x[0])


x0 = {"stock": 40.0}
