"""The kernels behind the densities, against mpmath."""

import mpmath as mp
import numpy as np
import pytest

from solvers.formulas.calculus.kernels import kernel

SERIES = {
    "stirling": (
        lambda x: mp.loggamma(x) - (x - 0.5) * mp.log(x) + x - mp.log(2 * mp.pi) / 2,
        [1e-9, 0.3, 2, 9.99, 10, 500, 1e15],
    ),
    "log1p_ratio": (lambda u: mp.log1p(u) / u, [-0.999, -0.11, -0.09, -1e-20, 1e-9, 0.09, 0.11, 5, 1e12]),
    "exp_excess": (lambda u: mp.expm1(u) - u, [-70, -0.11, -1e-12, 1e-5, 0.09, 0.11, 30]),
}


def beta_tail(a, b, logit):
    return mp.log(mp.betainc(mp.exp(a), mp.exp(b), 0, 1 / (1 + mp.exp(-logit)), regularized=True))


def t_tail(log_df, t):
    half = mp.exp(beta_tail(log_df - mp.log(2), mp.log(0.5), log_df - mp.log(t**2))) / 2
    return mp.log(half if t < 0 else 1 - half)


TAILS = {
    "log_gamma_below": (
        lambda a, x: mp.log(mp.gammainc(mp.exp(a), 0, mp.exp(x), regularized=True)),
        [(0.5, 1), (-4, -3), (8, 8.01), (6, 2)],
    ),
    "log_gamma_above": (
        lambda a, x: mp.log(mp.gammainc(mp.exp(a), mp.exp(x), mp.inf, regularized=True)),
        [(0.5, 1), (-4, -3), (8, 8.01), (1, 8)],
    ),
    "log_beta_tail": (beta_tail, [(0.5, 1, 0.2), (-3, -2, 20), (6, 6, -0.1), (6, 1, -3)]),
    "log_t_tail": (t_tail, [(1, 0.3), (0, -1e4), (5, -3), (9, -50), (-1, 20)]),
}


@pytest.mark.parametrize("order", range(3))
@pytest.mark.parametrize("name", SERIES)
def test_a_series_and_its_derivatives_keep_their_digits(name, order):
    exact, places = SERIES[name]
    with mp.workdps(120), np.errstate(all="ignore"):
        wanted = [float(mp.diff(exact, mp.mpf(x), order)) for x in places]
        assert kernel(name + "'0" * order)(np.array(places, float)) == pytest.approx(wanted, rel=2e-12, abs=0)


@pytest.mark.parametrize("name", TAILS)
def test_a_tail_and_its_derivatives_hold_even_where_the_chance_underflows(name):
    exact, places = TAILS[name]
    for place in places:
        last = len(place) - 1
        for positions, digits in (
            ([], 12),
            ([0], 9),
            ([last], 9),
            ([0, 0], 5),
            ([0, last], 5),
            ([last, last], 5),
        ):
            with mp.workdps(30), np.errstate(all="ignore"):
                wanted = mp.diff(exact, place, [positions.count(k) for k in range(len(place))])
                found = kernel("'".join([name, *map(str, positions)]))(*np.array(place, float)[:, None])
            assert found[0] == pytest.approx(float(wanted), rel=10.0**-digits, abs=10.0**-digits / 10)
