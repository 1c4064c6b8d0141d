"""Nonlinear least squares.

Best values are from SciPy's `least_squares`, started at the generating values and at many points round them.
Runaways are built so that the limiting curve, which no finite parameters give, fits best.
"""

import numpy as np
from scipy.special import expit

from tests.solvers.problems.catalogue import (
    LED_ASTRAY,
    Catalogue,
    healthy,
    no_optimum,
    not_unique,
    reachable,
    rescued,
    unfinished,
)

CASES = Catalogue()
TWO_DECAYS = "y ~ a*exp(-j*x) + b*exp(-k*x)"
FOUR_PARAMETER = "y ~ bottom + (top - bottom)/(1 + (x/ic50)^hill)"
GROWTH = "y ~ cap/(1 + exp(-r*(x - mid)))"


def fit(*arguments, **settings):
    return CASES.fit("nonlinear", *arguments, **settings)


def noisy(random, x, curve, sd):
    return {"x": x, "y": curve + random.normal(0, sd, len(x))}


@fit(TWO_DECAYS, healthy(0.072787408419))
@fit(TWO_DECAYS, reachable(0.072787408419), "from twin starts", start={"a": 1, "j": 1, "b": 1, "k": 1})
@fit(
    TWO_DECAYS,
    unfinished(0.072787408419),
    "cut short",
    start={"a": 4, "j": 1, "b": 4, "k": 0.3},
    method="levenberg-marquardt",
    max_iter=2,
)
def two_exponentials(random):
    x = np.linspace(0, 20, 50)
    return noisy(random, x, 7 * np.exp(-1.5 * x) + 3 * np.exp(-0.15 * x), 0.04)


@fit(FOUR_PARAMETER, healthy(177.71983961))
@fit(
    FOUR_PARAMETER,
    reachable(177.71983961),
    "in the wrong units",
    start={"bottom": 0, "top": 100, "ic50": 30, "hill": 1},
)
@fit(
    FOUR_PARAMETER,
    rescued("undefined", 177.71983961),
    "from a logged ic50",
    start={"bottom": 0, "top": 100, "ic50": -7.5, "hill": 1.2},
)
def molar_doses_with_controls(random):
    x = np.repeat(np.r_[0, np.logspace(-10, -5, 9)], 3)
    return noisy(random, x, 8 + 90 / (1 + (x / 3e-8) ** 1.2), 3)


@fit("y ~ a + b*x + c*max(x - knot, 0)", healthy(4.3910950533))
@fit(
    "y ~ a + b*x + c*max(x - knot, 0)",
    reachable(4.3910950533),
    "knot past the data",
    start={"a": 0, "b": 1, "c": 1, "knot": 50},
)
def segmented_line(random):
    x = np.linspace(0, 20, 41)
    return noisy(random, x, 2 + 0.3 * x + 1.5 * np.maximum(x - 12.2, 0), 0.3)


# Lifting the corner reading puts the best knot exactly on it, where the objective has a kink.
@fit("y ~ a + b*min(x, knot)", healthy(1.870335753, estimates={"knot": 6}))
def plateau_begins_on_a_reading(random):
    x = np.arange(13)
    return noisy(random, x, 1 + 2 * np.minimum(x, 6) + 1.5 * (x == 6), 0.05)


@fit("y ~ a*exp(-energy/(8.314*x))", healthy(9.3227615427e-05))
def arrhenius(random):
    x = np.linspace(300, 340, 12)
    return {"x": x, "y": 2e13 * np.exp(-9e4 / (8.314 * x)) * random.lognormal(0, 0.02, 12)}


@fit("y ~ leak*(exp(x/thermal) - 1)", healthy(4.3123528193e-12))
@fit(
    "y ~ leak*(exp(x/thermal) - 1)",
    rescued("undefined", 4.3123528193e-12),
    "overflow",
    start={"leak": 1e-12, "thermal": 0.0005},
)
def diode(random):
    x = np.linspace(0.4, 0.65, 20)
    return {"x": x, "y": 1e-13 * np.expm1(x / 0.03) * random.lognormal(0, 0.02, 20)}


@fit("y ~ base + height/(1 + ((x - centre)/width)^2)", healthy(0.0096325357947))
def gigahertz_resonance(random):
    x = 5.2e9 + np.linspace(-2e6, 2e6, 81)
    return noisy(random, x, 1 - 0.6 / (1 + ((x - 5.2003e9) / 1.5e5) ** 2), 0.01)


@fit("y ~ top*exp(-lag*exp(-r*x))", healthy(0, within=1e-16, estimates={"top": 40, "lag": 5, "r": 0.4}))
def exact_gompertz(random):
    x = np.arange(16)
    return {"x": x, "y": 40 * np.exp(-5 * np.exp(-0.4 * x))}


@fit("y ~ a*x^b + c", healthy(0, within=1e-16, estimates={"a": 3, "b": 2, "c": 1}))
def as_many_rows_as_parameters(random):
    return {"x": [1, 2, 4], "y": [4, 13, 49]}


@fit("y ~ vmax*x/(km + x)", healthy(0.077981941702))
def barely_bending_rates(random):
    x = np.linspace(1, 10, 12)
    return noisy(random, x, 400 * x / (200 + x), 0.08)


@fit("y ~ a*exp(-k*x) + floor", healthy(0.81103602903, at_bound=True), bound={"floor": (0, None)})
def floor_held_at_zero(random):
    x = np.linspace(0, 10, 25)
    return noisy(random, x, 5 * np.exp(-0.5 * x) - 0.3, 0.05)


@fit(GROWTH, healthy(261.849774))
@fit(GROWTH, reachable(261.849774), "from ones", start={"cap": 1, "r": 1, "mid": 1})
@fit(
    GROWTH,
    rescued(LED_ASTRAY, 261.849774),
    "by full steps",
    start={"cap": 100, "r": 0.5, "mid": 1900},
    method="fisher",
)
def census(random):
    x = np.arange(1900, 2021, 5)
    return noisy(random, x, 320 * expit(0.06 * (x - 1965)), 3)


@fit("y ~ h*exp(-((x - at)/w)^2)", rescued("local-optimum", 25.068972547), start={"h": 2, "at": 15, "w": 1})
def settles_on_the_smaller_peak(random):
    x = np.linspace(0, 20, 101)
    return noisy(random, x, 5 * np.exp(-((x - 5) ** 2)) + 2 * np.exp(-((x - 15) ** 2)), 0.05)


@fit("y ~ a*exp(-d*x)*cos(w*x)", healthy(0.72738881541))
@fit("y ~ a*exp(-d*x)*cos(w*x)", reachable(0.72738881541), "from hertz", start={"a": 2, "d": 0.1, "w": 1.1})
@fit("y ~ a*exp(-d*x)*cos(w*x)", reachable(0.72738881541), "from zeros", start={"a": 0, "d": 0, "w": 0})
def ringing(random):
    x = np.sort(random.uniform(0, 10, 150))
    return noisy(random, x, 2 * np.exp(-0.2 * x) * np.cos(7 * x), 0.08)


@fit("y ~ kcat*enzyme*x/(km + x)", not_unique("not-identified", "kcat enzyme", "km", best=0.62025781402))
@fit(
    "y ~ (a + b*x)/(c + d*x)",
    not_unique("not-identified", "b c d"),
    "unnormalised ratio",
    start={"a": 1, "b": 9, "c": 2, "d": 1},
)
def saturation(random):
    x = np.geomspace(0.2, 30, 14)
    return noisy(random, x, 12 * x / (3 + x), 0.2)


@fit(
    "y ~ a*exp(-(x - x0)/tau) + c",
    not_unique("not-identified", "a x0", "tau c", best=0.048804385393),
    start={"a": 3, "x0": 1, "tau": 2, "c": 0},
)
def onset_trades_with_amplitude(random):
    x = np.linspace(1, 12, 30)
    return noisy(random, x, 6 * np.exp(-x / 3) + 1, 0.05)


@fit("y ~ a*sin(w*x + p) + b*cos(w*x)", not_unique("not-identified", "a p b", "w"))
def a_phase_beside_a_cosine(random):
    x = np.linspace(0, 12, 40)
    return {"x": x, "y": np.sin(2 * x + 1) + random.normal(0, 0.05, 40)}


@fit("y ~ a + b*exp(-k*x)", not_unique("not-identified", "k"), start={"a": 1, "b": 5, "k": 0.3})
def only_two_distinct_times(random):
    x = np.repeat([1, 5], 8)
    return noisy(random, x, 2 + 6 * np.exp(-0.3 * x), 0.1)


@fit(
    "y ~ a*x^b + shift*treated",
    not_unique("not-identified collinear", innocents="a b"),
    start={"a": 1, "b": 1, "shift": 1},
)
def nobody_was_treated(random):
    x = np.linspace(1, 9, 20)
    return noisy(random, x, 2 * x**0.7, 0.1) | {"treated": np.zeros(20)}


@fit(GROWTH, no_optimum("runaway", "cap mid", "r"), start={"cap": 500, "r": 0.3, "mid": 15})
@fit(GROWTH, no_optimum("runaway", "cap mid", "r"), "with no start")
def epidemic_still_accelerating(random):
    x = np.arange(16)
    return noisy(random, x, 3 * np.exp(0.2 * x + 0.004 * x**2), 0.3)


# A negative rate would bend the curve upwards, so the data must be straight to the third order.
@fit("y ~ top*(1 - exp(-k*x))", no_optimum("runaway", "top"), start={"top": 30, "k": 0.1})
def association_never_bends(random):
    x, noise = np.arange(1.0, 16), random.normal(0, 0.2, 15)
    powers = np.vander(x, 4)
    return {"x": x, "y": 2 * x + noise - powers @ np.linalg.lstsq(powers, noise)[0]}


@fit("y ~ a*exp(-x/tau) + c", no_optimum("runaway", "tau", "a c"), start={"a": 8, "tau": 1, "c": 1})
@fit("y ~ a*exp(-k*x) + c", no_optimum("runaway", "k", "a c"), "as a rate", start={"a": 8, "k": 1, "c": 1})
def over_before_the_second_reading(random):
    return {"x": np.arange(8), "y": [10, 0.8, 1.0, 1.1, 0.95, 1.05, 1.1, 1.0]}


@CASES.fit("sigmoid", "y ~ u + v", no_optimum("separation runaway"))
def perceptron_learns_and(random):
    return {"u": [0, 0, 1, 1], "v": [0, 1, 0, 1], "y": [0, 0, 0, 1]}


@CASES.fit("sigmoid", "y ~ u + v", healthy(0.13019669626))
@CASES.fit(
    "sigmoid", "y ~ u + v", reachable(0.13019669626), "saturated", start={"Intercept": 60, "u": 1, "v": 1}
)
def proportions(random):
    u, v = random.normal(size=(2, 60))
    return {"u": u, "v": v, "y": expit(0.5 + u - 2 * v + random.normal(0, 0.3, 60))}
