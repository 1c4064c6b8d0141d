"""Seeded problems in arbitrary units: healthy ones, and ones with a known fault."""

import numpy as np
import pandas as pd


def in_other_units(frame, columns, random, shift=True):
    """Those columns rescaled and shifted, and all rows and columns reordered."""
    moved = {
        name: (frame[name] + shift * random.normal() * 10 ** random.uniform(0, 4))
        * 10 ** random.uniform(-6, 6)
        for name in columns
    }
    return (
        frame.assign(**moved).sample(frac=1, random_state=random).sample(frac=1, axis=1, random_state=random)
    )


def _predictors(random):
    rows = int(random.integers(120, 500))
    frame = pd.DataFrame(random.normal(size=(rows, 3)), columns=["a", "b", "c"])
    return frame.assign(g=random.choice(list("pqr"), rows)), frame.to_numpy() @ random.uniform(-0.5, 0.5, 3)


def regression(model, respond, **options):
    def make(random):
        frame, eta = _predictors(random)
        frame = in_other_units(frame.assign(y=respond(random, eta)), "abc", random)
        return frame, {"model": model, "formula": "y ~ a + b + c + g", **options}

    return make


def curve(formula, shape):
    def make(random):
        x = np.sort(random.uniform(0, 10, int(random.integers(30, 120))))
        y = shape(x, *random.uniform(0.7, 1.4, 3))
        frame = pd.DataFrame({"x": x, "y": y + random.normal(0, 0.02 * np.ptp(y), len(x))})
        return in_other_units(frame, "xy", random, shift=False), {"model": "nonlinear", "formula": formula}

    return make


def _likelihood(random):
    frame = in_other_units(
        pd.DataFrame({"y": random.gamma(random.uniform(0.5, 9), size=80)}), "y", random, False
    )
    return frame, {
        "model": "loss",
        "formula": "k*log(r) - lgamma(k) + (k - 1)*log(y) - r*y",
        "maximize": True,
    }


def _function(random):
    (a, b, c), (x, y) = 10 ** random.uniform(-4, 4, 3), random.normal(0, 2, 2)
    formula = f"{c}*(cosh({a}*x - 1) + ({b}*y - {a}*x)^2 + ({b}*y)^4)"
    return None, {"model": "function", "formula": formula, "start": {"x": x / a, "y": y / b}}


def _coin(random, eta):
    return random.binomial(1, 1 / (1 + np.exp(-eta)))


HEALTHY = {
    "function": _function,
    "linear": regression("linear", lambda random, eta: eta + random.normal(size=len(eta))),
    "logistic": regression("logistic", _coin),
    "probit": regression("glm", _coin, family="binomial", link="probit"),
    "poisson": regression("poisson", lambda random, eta: random.poisson(np.exp(eta + random.uniform(0, 9)))),
    "gamma": regression("glm", lambda random, eta: random.gamma(5, np.exp(eta)), family="gamma", link="log"),
    "identity": regression(
        "glm", lambda random, eta: random.poisson(9 + eta), family="poisson", link="identity"
    ),
    "loss": _likelihood,
    "decay": curve("y ~ c + a*exp(-k*x)", lambda x, a, b, c: c + 3 * a * np.exp(-b * x / 2)),
    "saturation": curve("y ~ v*x/(k + x)", lambda x, a, b, c: a * x / (2 * b + x)),
    "hill": curve(
        "y ~ lo + (hi - lo)*x^n/(e^n + x^n)",
        lambda x, a, b, c: c + x ** (2 * a) / ((3 * b) ** (2 * a) + x ** (2 * a)),
    ),
    "growth": curve("y ~ top/(1 + exp(-r*(x - mid)))", lambda x, a, b, c: a / (1 + np.exp(-b * (x - 5 * c)))),
    "peak": curve(
        "y ~ c + h*exp(-(x - m)^2/(2*s^2))", lambda x, a, b, c: a + np.exp(-((x - 5 * b) ** 2) / (2 * c**2))
    ),
    "power": curve("y ~ a*x^p", lambda x, a, b, c: a * x ** (b**2)),
    "wave": curve("y ~ c + a*sin(w*x + p)", lambda x, a, b, c: a + np.sin(2 * b * x + 4 * c)),
}


def faulty(random):
    """Tables with the formula, verdict, cause and culprits that they must give."""
    frame, eta = _predictors(random)
    coin = frame.assign(y=_coin(random, eta))
    return [
        (frame.assign(y=(frame.b > 0.2) * 1), "logistic", "no-optimum", "separation", {"b"}),
        (frame.assign(y=(frame.a > frame.c) * 1), "logistic", "no-optimum", "separation", {"a", "c"}),
        (coin.assign(y=coin.y * (frame.g != "q")), "logistic", "no-optimum", "separation", {"g"}),
        (coin.assign(y=3 * coin.y * (frame.g != "p")), "poisson", "no-optimum", "separation", {"g"}),
        (coin.assign(c=3 * frame.a), "logistic", "not-unique", "collinear", {"a", "c"}),
        (coin.assign(c=frame.a - frame.b), "linear", "not-unique", "collinear", {"a", "b", "c"}),
    ]
