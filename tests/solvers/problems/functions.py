"""Typed functions. Optima are exact, or from the roots of the derivative by `numpy.roots`.

The quartics' coefficients were solved for, so that plain Newton steps from 0 return to 0.
"""

from tests.solvers.problems.catalogue import (
    THROWN_OFF,
    Catalogue,
    Expected,
    healthy,
    no_optimum,
    not_unique,
    reachable,
    rescued,
    unfinished,
)

CASES = Catalogue()
add = CASES.function
ROSENBROCK = "100*(y - x^2)^2 + (1 - x)^2"


def quartic(period, x="x"):
    """Newton's method from 0 is drawn into a cycle of this period."""
    coefficient = {2: 1.25992105, 3: 0.7659552, 4: 0.48141394, 5: 0.30965392}[period]
    return f"(({x})^4/4 - {coefficient}*({x})^2/2 + ({x}))"


def cycle(name, formula, period, best, start, **settings):
    add(name, formula, rescued("cycling", best, period=period), start, method="newton", **settings)


def newton(name, formula, expected, **start):
    add(name, formula, expected, start, method="newton")


cycle("period-3", quartic(3), 3, -1.2380533142, {"x": 0})
cycle("period-4", quartic(4), 4, -1.0312363074, {"x": 0})
cycle("period-5", quartic(5), 5, -0.92132952891, {"x": 0})
cycle("period-3-far-from-zero", quartic(3, "x - 1e6"), 3, -1.2380533142, {"x": 1e6})
cycle("period-3-in-nanometres", quartic(3, "1e9*x"), 3, -1.2380533142, {"x": 0})
cycle("period-4-tiny-objective", "1e-14*" + quartic(4), 4, -1.0312363074e-14, {"x": 0})
cycle("period-2-maximised-and-raised", "1e5 - " + quartic(2), 2, 1e5 + 1.67436533, {"x": 0}, maximize=True)
cycle(
    "period-3-beside-a-settled-variable", quartic(3) + " + cosh(y - 2)", 3, 1 - 1.2380533142, {"x": 0, "y": 0}
)
cycle(
    "period-6-in-a-rotated-plane",
    f"{quartic(2, 'x + y')} + {quartic(3, 'x - y')}",
    6,
    -1.67436533 - 1.2380533142,
    {"x": 0, "y": 0},
)
# The step is exactly -2(x - 4), so every start is on a cycle of its own.
cycle("neutral-cycle", "2 + abs(x - 4)^1.5", 2, 2, {"x": 5})

# Newton's method on x^2 + 1 is chaotic. There is also no minimum, which it is fair to say instead.
CHAOS = Expected("cycling no-optimum", "start method unbounded")
newton("chaos", "x^3/3 + x", CHAOS, x=0.3)
newton("chaos-shifted-in-a-plane", "(x - 50)^3/3 + 4*x + (y - x)^2", CHAOS, x=50.7, y=0)

newton("cubed-each-step", "sqrt(1 + (x - 7)^2)", rescued("diverging", 1), x=8.2)
newton("doubled-each-step", "1 + (x^2 + y^2)^(2/3)", rescued("diverging", 1), x=1, y=-2)
newton("log-cosh-overshoot", "3 + log(cosh(x)) + (y - 1)^2", rescued(THROWN_OFF, 3), x=1.2, y=0)
newton("downhill-is-the-other-way", "-1/(1 + x^2)", rescued("diverging stalled", -1), x=2)

newton("himmelblau-summit", "1 + (x^2 + y - 11)^2 + (x + y^2 - 7)^2", rescued("wrong-extremum", 1), x=0, y=-1)
newton("pass-between-two-wells", "(x^2 - 1)^2 + 3*(y - 5)^2 + 2", rescued("wrong-extremum", 2), x=0.2, y=1)
newton("shelf", "x^4/4 - x^3", rescued("wrong-extremum stalled", -6.75), x=-1)
add(
    "trough-when-maximising",
    "2*x^2 - x^4",
    rescued("wrong-extremum", 1),
    {"x": 0.2},
    method="newton",
    maximize=True,
)

newton("starts-on-a-saddle", "x^4 + y^4 - 4*x*y", Expected("stalled", "start", best=-2), x=0, y=0)
newton("no-curvature-at-the-start", "x^4 - 32*x", rescued("stalled", -48), x=0)
add("well-out-of-sight", "-exp(-(x - 3)^2 - (y + 2)^2)", reachable(-1), {"x": -30, "y": 25})
add(
    "zigzag-crawl",
    "1 + 1e6*(y - x^2)^2 + (1 - x)^2",
    rescued("stalled unfinished", 1),
    {"x": -1.2, "y": 1},
    method="gradient-descent",
    max_iter=300,
)
add("cut-short", "1 + " + ROSENBROCK, unfinished(1), {"x": -1.2, "y": 1}, method="damped-newton", max_iter=8)
add(
    "simplex-cut-short",
    "5 + (x - 3)^2 + 2*(y + 1)^2",
    unfinished(5),
    {"x": 1, "y": 1},
    method="nelder-mead",
    max_iter=10,
)

newton("steps-out-of-the-logarithm", "x - log(x)", rescued("undefined", 1), x=3)
newton("overflows-at-the-start", "cosh(x) + y^2", rescued("undefined", 1), x=800, y=1)
newton("starts-outside-the-root", "x - 4*sqrt(x - 10)", rescued("undefined", 6), x=1)

newton("shallower-well", "3*x^4 - 4*x^3 - 12*x^2", rescued("local-optimum", -32), x=-1.2)
newton(
    "shallower-well-raised",
    "1000 + 3*x^4 - 4*x^3 - 12*x^2 + (y - x)^2",
    rescued("local-optimum", 968),
    x=-1.1,
    y=0,
)
newton("egg-box", "21 + x^2 + y^2 - 10*cos(2*pi*x) - 10*cos(2*pi*y)", rescued("local-optimum", 1), x=2, y=-1)

add("ring", "(x^2 + y^2 - 4)^2", not_unique("not-identified", "x y"), {"x": 1, "y": 0.5})
add(
    "hyperbola", "(p*q - 6)^2 + (r - 1)^2", not_unique("not-identified", "p q", "r"), {"p": 1, "q": 2, "r": 0}
)
add("slides-down-a-tail", "1/(1 + x^2) + (y - 2)^2", no_optimum("runaway", "x", "y"), {"x": 1, "y": 0})
add("valley-to-infinity", "x^2 + (x*y - 1)^2", no_optimum("runaway", "y"), {"x": 1, "y": 2})
add(
    "climbs-a-logarithm",
    "log(x) - (y - 1)^2",
    no_optimum("unbounded", "x", "y"),
    {"x": 2, "y": 0},
    maximize=True,
)
add("tilted-gutter", "(x - y)^2 + 0.001*(x + y)", no_optimum("unbounded"), {"x": 1, "y": 0})

add("sixth-power", "(x - 2)^6", healthy(0, within=1e-14), {"x": 5})
add(
    "powell-singular",
    "(a + 10*b)^2 + 5*(c - d)^2 + (b - 2*c)^4 + 10*(a - d)^4",
    healthy(0, within=1e-12),
    {"a": 3, "b": -1, "c": 0, "d": 1},
)
add(
    "brown-badly-scaled",
    "(x - 1e6)^2 + (y - 2e-6)^2 + (x*y - 2)^2",
    healthy(0, within=1e-10, estimates={"x": 1e6, "y": 2e-6}),
    {"x": 1, "y": 1},
)
add(
    "tiny-banana",
    f"1e-20*({ROSENBROCK})",
    healthy(0, within=1e-30, estimates={"x": 1, "y": 1}),
    {"x": -1.2, "y": 1},
)
add(
    "banana-on-a-pedestal",
    "1e8 + " + ROSENBROCK,
    healthy(1e8, estimates={"x": 1, "y": 1}),
    {"x": -1.2, "y": 1},
)
add("kink", "1 + abs(x - 3) + (y - x)^2", healthy(1, estimates={"x": 3}), {"x": 0, "y": 1})
add("equal-troughs", "sin(x) + cos(y)", healthy(-2), {"x": 4, "y": 3})
add("starts-at-the-answer", "7 + x^4 + y^2", healthy(7), {"x": 0, "y": 0})
add(
    "lennard-jones",
    "4*((3.4e-10/r)^12 - (3.4e-10/r)^6)",
    healthy(-1, estimates={"r": 3.4e-10 * 2 ** (1 / 6)}),
    {"r": 3.6e-10},
)
add("fenced-in-slope", "(y - 1)^2 - x", healthy(-5, at_bound=True), {"x": 0, "y": 0}, bound={"x": (None, 5)})
add("underflows-to-zero", "exp(-1/x^2)", not_unique("not-identified", "x"), {"x": 0.8})
