"""Surfaces and basin maps of 256 x 256 points, beside the same work written by hand in numpy."""

from time import perf_counter

import numpy as np
import pandas as pd

from datasets import EXAMPLES
from solvers import basins, fit, surface
from tests.benchmarks.timing import Timing, timed

SIZE = 256
ROWS = 20_000
LIMIT = 100  # Newton steps, for both sides.


def grid(window):
    return np.stack(np.meshgrid(*(np.linspace(*window[axis][1:], SIZE) for axis in "xy")), -1).reshape(-1, 2)


def once(job):
    """For a peer that is too slow to run five times."""
    began, answer = perf_counter(), job()
    return {"numpy": Timing(perf_counter() - began, list(answer))}


def logistic():
    random = np.random.default_rng(0)
    x = random.normal(size=ROWS)
    y = (random.random(ROWS) < 1 / (1 + np.exp(0.5 - x))).astype(float)
    result = fit(pd.DataFrame({"x": x, "y": y}), "logistic", "y ~ x")
    window = {"x": ("Intercept", -3, 3), "y": ("x", -2, 4)}
    return result, window, lambda a, b: y @ (eta := a + b * x) - np.log1p(np.exp(eta)).sum()


def wave():
    random = np.random.default_rng(0)
    t = random.uniform(0, 100, ROWS)
    y = 2 * np.sin(3 * t) + random.normal(size=ROWS)
    result = fit(pd.DataFrame({"t": t, "y": y}), "nonlinear", "y ~ A*sin(w*t)", start={"A": 2, "w": 3})
    return (
        result,
        {"x": ("w", 0.5, 6), "y": ("A", -1, 4)},
        lambda w, a: np.square(y - a * np.sin(w * t)).sum(),
    )


def our_surface(case):
    result, window, _ = case()
    return timed(lambda: surface(result, size=SIZE, **window).ravel())


def their_surface(case):
    """One pixel at a time, which keeps the arrays in the cache."""
    _, window, objective = case()
    return once(lambda: [objective(*pair) for pair in grid(window)])


def himmelblau():
    def derivatives(x, y):
        u, v = x**2 + y - 11, x + y**2 - 7
        return 4 * x * u + 2 * v, 2 * u + 4 * y * v, 4 * u + 8 * x**2 + 2, 4 * (x + y), 4 * v + 8 * y**2 + 2

    result = fit(None, "function", "(x^2 + y - 11)^2 + (x + y^2 - 7)^2", method="newton", max_iter=LIMIT)
    return result, {"x": ("x", -5, 5), "y": ("y", -5, 5)}, derivatives


def crabs():
    def derivatives(a, b):
        means = np.exp(a[:, None] + b[:, None] * weight)
        return *((means - counts) @ powers[:, :2]).T, *(means @ powers).T

    table = EXAMPLES["crabs"].load().frame
    weight, counts = table.weight.to_numpy(float), table.satell.to_numpy(float)
    powers = weight[:, None] ** np.arange(3)
    result = fit(table, "poisson", "satell ~ weight", method="newton", max_iter=LIMIT)
    return result, {"x": ("Intercept", -3, 3), "y": ("weight", -1, 2)}, derivatives


def our_basins(case):
    """The answer is the share of starts that reach an optimum. On a basin's edge, rounding decides."""
    result, window, _ = case()
    return timed(lambda: [basins(result, size=SIZE, **window).converged.mean()])


def their_basins(case):
    """Bare Newton steps on all the starts at once, with derivatives worked out by hand, and no diagnosis."""

    @np.errstate(all="ignore")
    def share():
        points, arrived = grid(window), 0
        for _ in range(LIMIT):
            gx, gy, xx, xy, yy = derivatives(*points.T)
            determinant = xx * yy - xy**2
            steps = np.column_stack([yy * gx - xy * gy, xx * gy - xy * gx]) / determinant[:, None]
            lengths = np.abs(steps).max(axis=1)
            arrived += ((lengths < 1e-8) & (determinant > 0) & (xx > 0)).sum()
            points = (points - steps)[lengths >= 1e-8]
        return [arrived / SIZE**2]

    _, window, derivatives = case()
    return {"numpy": timed(share)}


# Each row's work, its case, its two sides, and the digits to which they must agree.
PICTURES = {
    "surface": ("A 256 x 256 surface: logistic, 20,000 rows", logistic, our_surface, their_surface, 4),
    "surface-wave": ("A 256 x 256 surface: a sine wave, 20,000 rows", wave, our_surface, their_surface, 4),
    "basins": ("A 256 x 256 basin map: Himmelblau's function", himmelblau, our_basins, their_basins, 2),
    "basins-crabs": ("A 256 x 256 basin map: the crabs", crabs, our_basins, their_basins, 2),
}
