"""An epidemic among 800 people, by the SIR differential equations. The daily counts are made up."""

from typing import Any

from scipy.integrate import solve_ivp


def infected(days: Any, beta: float, gamma: float) -> Any:
    def rates(_: float, state: Any) -> list[float]:
        caught = beta * state[0] * state[1] / 800
        return [-caught, caught - gamma * state[1]]

    return solve_ivp(rates, (0, 14), [799, 1], t_eval=days).y[1]


xdata = list(range(1, 15))
ydata = [4, 9, 43, 106, 243, 301, 279, 205, 158, 97, 73, 41, 33, 17]
p0 = [1.0, 0.2]
