"""Faults that only a Python function can have."""

import numpy as np

from tests.solvers.problems.catalogue import Case, Expected

DRAWS = np.random.default_rng(0)


def bowl(p):
    return (p[0] - 1) ** 2 + 3 * (p[1] + 2) ** 2


def case(name, function, cause, culprits="", innocents="", **settings):
    return Case(name, "python", function, Expected("stalled", cause, culprits, innocents), settings)


CASES = [
    case("gradient-sign", bowl, "derivative", "x1", "x0", jac=lambda p: [2 * p[0] - 2, -6 * p[1] - 12]),
    case("gradient-factor", bowl, "derivative", "x0", "x1", jac=lambda p: [p[0] - 1, 6 * p[1] + 12]),
    case("fresh-draws", lambda p: bowl(p) + DRAWS.normal(0, 0.1), "noise"),
    case("rounded-parameter", lambda p: bowl([round(p[0]) + 0.3, p[1]]), "noise", "x0", "x1"),
]
