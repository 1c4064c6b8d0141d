"""The benchmark's data, the same every time. Predictors are x0, x1, ..., and the response is y."""

import numpy as np
import pandas as pd
from scipy.special import expit


def predictors(random, rows, columns):
    """Correlated columns on unequal scales, and a linear predictor made from them."""
    standard = random.normal(size=(rows, columns)) + 0.5 * random.normal(size=(rows, 1))
    x = standard * random.uniform(0.5, 3, columns) + random.normal(size=columns)
    return pd.DataFrame(x.round(6)).add_prefix("x"), standard @ random.normal(0, 0.15, columns) - 0.3


def logistic(random):
    x, eta = predictors(random, 1_000_000, 20)
    return x.assign(y=random.binomial(1, expit(eta)))


def poisson(random):
    x, eta = predictors(random, 1_000_000, 20)
    return x.assign(y=random.poisson(np.exp(eta)))


def category(random):
    x, eta = predictors(random, 200_000, 5)
    g = random.integers(100, size=len(x))
    y = random.poisson(np.exp(eta + random.normal(0, 0.4, 100)[g]))
    return x.assign(g=[f"level{code:02}" for code in g], y=y)


def negative_binomial(random):
    x, eta = predictors(random, 200_000, 5)
    return x.assign(y=random.poisson(np.exp(eta + 1) * random.gamma(2, 0.5, len(x))))


def cox(random):
    x, eta = predictors(random, 200_000, 5)
    death, end = random.exponential(np.exp(-eta)), random.exponential(3, len(x))
    return x.assign(time=np.minimum(death, end).round(3) + 0.001, y=(death < end).astype(int))


def _grouped(random, groups):
    """Forty rows to a group, each with its own intercept and slope."""
    g = np.arange(groups).repeat(40)
    x, (level, slope) = random.normal(size=len(g)), random.normal(0, [1, 0.5], (groups, 2))[g].T
    return pd.DataFrame({"x0": x.round(6), "g": g}), 0.3 + level + (0.5 + slope + 0.2 * level) * x


def mixed(random):
    x, eta = _grouped(random, 5_000)
    return x.assign(y=random.normal(eta).round(6))


def mixed_logistic(random):
    x, eta = _grouped(random, 1_250)
    return x.assign(y=random.binomial(1, expit(eta)))


def plate(random, wells=1_000):
    """Ten doses in duplicate for each well."""
    dose = np.tile(np.geomspace(1e-9, 1e-4, 10), 2)
    limits = [0, 80, -7.5, 0.7], [10, 120, -5.5, 1.6]
    bottom, top, power, slope = random.uniform(*limits, (wells, 4)).T[..., None]
    y = bottom + (top - bottom) / (1 + (dose / 10**power) ** slope) + random.normal(0, 3, (wells, 20))
    return pd.DataFrame({"well": np.arange(wells).repeat(20), "x0": np.tile(dose, wells), "y": y.ravel()})


def curve(random):
    x = random.uniform(0, 10, 100)
    return pd.DataFrame({"x0": x, "y": random.normal(5 * np.exp(-0.6 * x) + 1, 0.2)})


def peaks(random):
    """Two peaks on a decay, as in NIST's Gauss problems."""
    x = np.linspace(1, 250, 100_000)
    bumps = 100 * np.exp(-(((x - 67) / 23) ** 2)) + 72 * np.exp(-(((x - 179) / 18) ** 2))
    return pd.DataFrame({"x0": x, "y": random.normal(99 * np.exp(-0.0105 * x) + bumps, 2.5)})
