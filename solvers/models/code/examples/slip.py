"""Rosenbrock's function, with a gradient that has lost a minus sign."""

from collections.abc import Sequence


def valley(point: Sequence[float]) -> float:
    x, y = point
    return (1 - x) ** 2 + 100 * (y - x**2) ** 2


def jac(point: Sequence[float]) -> list[float]:
    x, y = point
    return [-2 * (1 - x) - 400 * x * (y - x**2), 200 * (x**2 - y)]


x0 = {"x": -1.2, "y": 1.0}
