"""Random tables that each of the non-convex models should fit without complaint."""

import numpy as np
import pandas as pd


def _table(random, columns, **others):
    """In arbitrary units and far from zero, neither of which should matter."""
    size = columns.shape[1]
    moved = (columns + random.normal(size=size) * 10 ** random.uniform(-1, 3, size)) * 10 ** random.uniform(
        -3, 3, size
    )
    return pd.DataFrame(moved, columns=[f"x{index + 1}" for index in range(size)]).assign(**others)


def mixture(random):
    count, rows = int(random.integers(1, 5)), int(random.integers(150, 800))
    means, sds = np.cumsum(random.uniform(3.5, 7, count)), random.uniform(0.6, 1.3, count)
    group = random.choice(count, rows, p=random.dirichlet(np.full(count, 10)))
    values = random.normal(means[group], sds[group]).round(random.choice([1, 2, 12]))
    return _table(random, values[:, None]), {"formula": "~ x1", "components": count}


def pca(random):
    size = int(random.integers(2, 9))
    frame = _table(
        random, random.normal(size=(int(random.integers(20, 300)), size)) @ random.normal(size=(size, size))
    )
    options = {"component": int(random.integers(1, size + 1)), "standardize": bool(random.integers(2))}
    return frame, {"formula": "~ .", **options}


def ica(random):
    size, rows = int(random.integers(2, 6)), int(random.integers(500, 2_000))
    kinds = random.laplace, random.uniform, random.exponential
    sources = np.column_stack([kinds[random.integers(3)](size=rows) for _ in range(size)])
    frame = _table(random, sources @ random.normal(size=(size, size)))
    return frame, {"formula": "~ .", "component": int(random.integers(1, size + 1))}


def sigmoid(random):
    size, rows = int(random.integers(1, 5)), int(random.integers(150, 600))
    x = random.normal(size=(rows, size))
    chance = 1 / (1 + np.exp(-x @ random.uniform(-1, 1, size) - random.uniform(-1, 1)))
    y = random.binomial(1, chance) if random.integers(2) else chance + 0.05 * random.normal(size=rows)
    return _table(random, x, y=y), {"formula": "y ~ ."}


def network(random):
    units = int(random.integers(1, 4))
    size, rows = units + int(random.integers(0, 3)), int(random.integers(150, 600))
    x = random.normal(size=(rows, size))
    weights = np.linalg.qr(random.normal(size=(size, units)))[0] * random.uniform(1, 2, units)
    y = np.tanh(x @ weights + random.uniform(-0.7, 0.7, units)) @ random.uniform(1, 2, units)
    y = (y + 0.1 * random.normal(size=rows) + random.normal(0, 10)) * 10 ** random.uniform(-3, 3)
    return _table(random, x, y=y), {"formula": "y ~ .", "hidden": str(units)}


HEALTHY = {make.__name__: make for make in (mixture, pca, ica, sigmoid, network)}
