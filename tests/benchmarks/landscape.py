"""Surfaces beside direct evaluation in numpy, and basin maps beside Optimistix."""

from functools import partial

import numpy as np
import pandas as pd

from datasets import EXAMPLES
from solvers import fit
from solvers.landscape import basins, surface
from tests.benchmarks.timing import Row, fastest, peak_memory

SIZE = 256
ROWS = 20_000
LIMIT = 100  # Newton steps, for both sides.


def grid(window):
    return np.stack(np.meshgrid(*(np.linspace(*window[axis][1:], SIZE) for axis in "xy")), axis=-1)


def surface_row(work, result, window, objective):
    """The peer takes one pixel at a time, which keeps its arrays in the cache."""
    draw = partial(surface, result, size=SIZE, **window)
    ours, picture = fastest(draw, 5)
    theirs, truth = fastest(lambda: np.array([[objective(*pair) for pair in row] for row in grid(window)]), 1)
    agree = bool(np.abs(picture - truth).max() <= 1e-4 * np.ptp(truth))
    return Row(work, "numpy", ours, theirs, agree, peak_memory(draw))


def smooth_surface():
    random = np.random.default_rng(0)
    x = random.normal(size=ROWS)
    y = (random.random(ROWS) < 1 / (1 + np.exp(0.5 - x))).astype(float)
    result = fit(pd.DataFrame({"x": x, "y": y}), model="logistic", formula="y ~ x")

    def log_likelihood(a, b):
        eta = a + b * x
        return y @ eta - np.log1p(np.exp(eta)).sum()

    window = {"x": ("Intercept", -3, 3), "y": ("x", -2, 4)}
    return surface_row("256x256 surface, logistic, 20,000 rows", result, window, log_likelihood)


def sinusoid_surface():
    random = np.random.default_rng(0)
    t = random.uniform(0, 100, ROWS)
    y = 2 * np.sin(3 * t) + random.normal(size=ROWS)
    frame, start = pd.DataFrame({"t": t, "y": y}), {"A": 2, "w": 3}
    result = fit(frame, model="nonlinear", formula="y ~ A*sin(w*t)", start=start)

    def squares(w, amplitude):
        residuals = y - amplitude * np.sin(w * t)
        return residuals @ residuals

    window = {"x": ("w", 0.5, 6), "y": ("A", -1, 4)}
    return surface_row("256x256 surface, frequency against amplitude, 20,000 rows", result, window, squares)


def basin_row(work, result, window, objective):
    """Optimistix finds the gradient's root by Newton's method. Its compile time is left out."""
    import jax
    import optimistix

    gradient, solver = jax.grad(objective), optimistix.Newton(rtol=1e-8, atol=1e-8)

    def solve(start):
        solution = optimistix.root_find(lambda p, _: gradient(p), solver, start, max_steps=LIMIT, throw=False)
        return solution.value, solution.result == optimistix.RESULTS.successful

    starts = jax.numpy.asarray(grid(window).reshape(-1, 2))
    compiled = jax.jit(jax.vmap(solve)).lower(starts).compile()
    theirs, (ends, found) = fastest(lambda: jax.block_until_ready(compiled(starts)), 2)
    draw = partial(basins, result, size=SIZE, **window)
    ours, picture = fastest(draw, 3)
    same = np.isclose(picture.ends.reshape(-1, 2), ends, rtol=0, atol=1e-5).all(axis=1)
    either = np.asarray(found) | picture.converged.ravel()
    # On a basin's edge, rounding decides.
    agree = bool(either.any() and same[either].mean() > 0.99)
    return Row(work, "Optimistix", ours, theirs, agree, peak_memory(draw))


def function_basins():
    formula = "(x^2 + y - 11)^2 + (x + y^2 - 7)^2"
    result = fit(None, model="function", formula=formula, method="newton", max_iter=LIMIT)

    def himmelblau(p):
        return (p[0] ** 2 + p[1] - 11) ** 2 + (p[0] + p[1] ** 2 - 7) ** 2

    window = {"x": ("x", -5, 5), "y": ("y", -5, 5)}
    return basin_row("256x256 basin map, Himmelblau's function", result, window, himmelblau)


def crab_basins():
    import jax.numpy as jnp

    crabs = EXAMPLES["crabs"].load().frame
    result = fit(crabs, model="poisson", formula="satell ~ weight", method="newton", max_iter=LIMIT)
    weight, satellites = (jnp.asarray(crabs[name].to_numpy(float)) for name in ("weight", "satell"))

    def deviance(p):
        eta = p[0] + p[1] * weight
        return jnp.sum(jnp.exp(eta) - satellites * eta)

    window = {"x": ("Intercept", -3, 3), "y": ("weight", -1, 2)}
    return basin_row("256x256 basin map, crabs", result, window, deviance)


def measure():
    import jax

    jax.config.update("jax_enable_x64", True)
    return [smooth_surface(), sinusoid_surface(), function_basins(), crab_basins()]
