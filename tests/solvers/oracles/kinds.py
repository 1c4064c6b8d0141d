"""Kinds of random problem whose answer is known without asking the solver.

Each takes a random generator, and gives a table, the keywords of `fit`, and a judge that says what is wrong
with a result, if anything. To score them: python -m tests.solvers.oracles.kinds FIRST_SEED COUNT [KIND ...]
"""

import sys
import time
import warnings
from collections import Counter

import numpy as np
import pandas as pd
from scipy import optimize, special, stats

from solvers import fit

NAMES = {name: getattr(np, name) for name in ("exp", "log", "sin", "cos", "sqrt", "tanh", "pi", "abs")}
NAMES |= {"max": np.maximum, "min": np.minimum, "erf": special.erf}
KINDS = {}


def expect(wanted, result):
    if result.verdict in wanted.split():
        return None
    return "false success" if result.verdict == "converged" else f"{result.verdict}, not {wanted}"


def planted(name, formula, truth, grid="even", rows=(60, 200), shift=0):
    """A noisy curve in arbitrary units X and Y. With no start, the fit must equal one from the truth."""

    def make(random):
        units = dict(zip("XY", 10 ** random.uniform(-4, 4, 2), strict=True))
        count, origin = random.integers(*rows), shift * units["X"]
        spread = {
            "even": np.linspace(0, 1, count),
            "random": np.sort(random.uniform(0.01, 1, count)),
            "decades": np.logspace(-3, 2, count),
        }
        x = origin + units["X"] * spread[grid]
        true = eval(f"dict({truth})", units | {"u": random.uniform, "O": origin, "pi": np.pi})
        values = np.array(list(true.values()))
        scales = np.where(np.abs(values - origin) < 2 * units["X"] * bool(shift), units["X"], values)

        def curve(moves):
            point = dict(zip(true, values + moves * scales, strict=True))
            return eval(formula.replace("^", "**"), NAMES | {"x": x} | point)

        y = curve(0 * values)
        y = y + random.normal(0, random.uniform(0.004, 0.02) * np.ptp(y), count)
        best = optimize.least_squares(
            lambda p: (curve(p) - y) / np.ptp(y), 0 * values, xtol=1e-13, ftol=1e-13
        )
        rss = 2 * best.cost * np.ptp(y) ** 2

        def judge(result):
            if result.objective > rss * (1 + 1e-4):
                return "false success" if result.verdict == "converged" else "missed"
            regular = np.abs(best.x).max() < 0.5 and result.objective > rss * (1 - 1e-6)
            return expect("converged", result) if regular else None

        return pd.DataFrame({"x": x, "y": y}), {"model": "nonlinear", "formula": f"y ~ {formula}"}, judge

    KINDS[name] = make


def each(text, count, joint=" + "):
    return joint.join(text.replace("#", str(number + 1)) for number in range(count))


def peaks(count):
    return each(f"a#=u(.3,1)*Y, m#=O+(#+u(-.25,.25))/{count + 1}*X, s#=u(.07,.25)/{count + 1}*X", count, ",")


planted("lorentzians", "c + " + each("a#/(1 + ((x - m#)/s#)^2)", 4), "c=Y," + peaks(4), rows=(200, 500))
planted("far-peaks", "c + " + each("a#*exp(-((x - m#)/s#)^2)", 3), "c=Y," + peaks(3), shift=1e3)
planted("dips", "c + d*x - " + each("a#*exp(-(x - m#)^2/(2*s#^2))", 3, " - "), "c=3*Y, d=Y/X," + peaks(3))
planted("steps", "c + " + each("a#/(1 + exp(-4*(x - m#)/s#))", 3), "c=Y," + peaks(3))
planted(
    "periods",
    "c + " + each("a#*cos(2*pi*x/P# + p#)", 3),
    "c=Y," + each("a#=u(.3,1)*Y, P#=X/(7*#+u(-5,0)), p#=u(1,5)", 3, ","),
    "random",
)
planted("chirp", "a*sin(w*x + v*x^2 + p)", "a=Y, w=u(8,30)/X, v=u(5,25)/X**2, p=u(1,5)")
planted(
    "three-decays", each("a#*exp(-x/t#)", 3), each("a#=u(1,2)*Y, t#=u(1,2)*X*20.**(#-2.7)", 3, ","), "decades"
)
planted(
    "biphasic",
    "c + a/(1 + (e/x)^h) + b/(1 + (f/x)^g)",
    "c=.2*Y, a=Y, e=u(.005,.02)*X, h=u(1,2), b=u(.5,1)*Y, f=u(2,8)*X, g=u(1,2)",
    "decades",
    (30, 60),
)
planted(
    "five-parameter",
    "d + (a - d)/(1 + (x/c)^b)^g",
    "d=.1*Y, a=Y, c=u(.05,1)*X, b=u(1,2), g=u(.4,2)",
    "decades",
    (30, 60),
)
planted(
    "oral-dose",
    "ka/(V*(ka - ke))*(exp(-ke*x) - exp(-ka*x))",
    "V=1/Y, ka=u(10,30)/X, ke=u(1,4)/X",
    "random",
    (12, 30),
)
planted(
    "gompertz", "top*exp(-exp(-r*(x - m)))", "top=Y, r=u(6,15)/X, m=O+u(.3,.6)*X", shift=100, rows=(15, 40)
)
planted("delayed-rise", "c + (x > d)*a*(1 - exp(-(x - d)/t))", "c=.3*Y, d=u(.1,.4)*X, a=Y, t=u(.05,.2)*X")
planted("stretched", "c + a*exp(-(x/t)^b)", "c=.2*Y, a=Y, t=u(.1,2)*X, b=u(.4,1.5)", "decades", (25, 60))
planted(
    "pseudo-voigt",
    "c + " + each("a#*(f/(1 + ((x - m#)/s#)^2) + (1 - f)*exp(-0.693*((x - m#)/s#)^2))", 2),
    "c=.2*Y, f=u(.3,.7)," + peaks(2),
    rows=(150, 400),
)
planted(
    "two-ringdowns",
    each("a#*exp(-k#*x)*sin(w#*x + p#)", 2),
    each("a#=u(.5,1)*Y, k#=u(1,4)/X, w#=(50*#-u(0,30))/X, p#=u(1,5)", 2, ","),
    rows=(150, 400),
)
planted("inhibition", "v*x/(k + x + x^2/i)", "v=Y, k=u(.01,.1)*X, i=u(1,10)*X", "decades", (12, 30))
planted(
    "fano",
    "c + a*(q + (x - m)/g)^2/(1 + ((x - m)/g)^2)",
    "c=Y, a=Y, q=u(.5,3), m=O+u(.3,.7)*X, g=u(.02,.08)*X",
    shift=50,
)
planted(
    "three-breaks",
    "a + b*x + " + each("c#*max(x - k#, 0)", 3),
    "a=Y, b=Y/X," + each("c#=(-1)**#*u(3,5)*Y/X, k#=(#+u(-.3,.3))/4*X", 3, ","),
    "random",
)


def twin(name, model, loss, respond, **options):
    """A built-in regression typed as a loss must give the same verdict, estimates and standard errors."""

    def make(random):
        count = random.integers(15, 60)
        x, z = random.normal(size=count), 1.0 * (np.arange(count) < random.integers(2, 8))
        y = respond(random, random.choice([0.5, 3]) * x + random.normal(0, 1.5) * z)
        frame = pd.DataFrame({"x": x * 10 ** random.uniform(-3, 3), "z": z, "y": 1.0 * y})
        built_in = fit(frame, model, "y ~ x + z", remedies=False, **options)

        def judge(result):
            ours, theirs = list(result.estimates.values()), list(built_in.estimates.values())
            same = built_in.verdict != "converged" or np.allclose(ours[:3], theirs, rtol=1e-5)
            return expect(built_in.verdict, result) or (None if same else "other estimates")

        return frame, {"model": "loss", "formula": loss.replace("ETA", "(a + b*x + c*z)")}, judge

    KINDS[name] = make


def coin(random, eta):
    return random.random(len(eta)) < special.expit(eta)


twin("typed-linear", "linear", "(y - ETA)^2", lambda random, eta: random.normal(eta))
twin("typed-logit", "logistic", "-y*log(sigmoid(ETA)) - (1 - y)*log(1 - sigmoid(ETA))", coin)
twin("typed-probit", "glm", "-log(pnorm((2*y - 1)*ETA))", coin, family="binomial", link="probit")
twin(
    "typed-poisson",
    "poisson",
    "exp(ETA) - y*ETA + lgamma(y + 1)",
    lambda r, eta: r.poisson(np.exp(eta.clip(-9, 3))),
)
twin(
    "typed-gamma",
    "glm",
    "ETA + y*exp(-ETA)",
    lambda r, eta: r.gamma(3, np.exp(eta)),
    family="gamma",
    link="log",
)
twin(
    "typed-cloglog",
    "glm",
    "(1 - y)*exp(ETA) - y*log(1 - exp(-exp(ETA)))",
    coin,
    family="binomial",
    link="cloglog",
)


def respelt(name, model, formula, sample):
    """K is positive, and best either at some value or in a limit, however it is spelt.

    `sample` gives a table, the value in the limit, and the least value over a wide range of K.
    """

    def make(random):
        frame, limit, least = sample(random)
        while 1e-9 < (limit - least) / abs(limit) < 1e-4:  # Too close to call.
            frame, limit, least = sample(random)
        spelling = random.choice(["k", "exp(k)", "(1/k)", "exp(-k)"])
        settings = (
            {"bound": {"k": (0, None)}} if name in ("lomax", "saturation") and "exp" not in spelling else {}
        )

        def judge(result):
            if result.objective < min(limit, least) - 1e-5 * abs(limit):
                return "impossible value"
            if least < limit - 1e-9 * abs(limit):
                return expect("converged", result)
            if result.verdict == "converged" and result.at_bound:  # The limit itself can be written.
                return None
            return expect("no-optimum", result) or (None if "k" in result.culprits else "wrong culprit")

        return frame, {"model": model, "formula": formula.replace("K", spelling), **settings}, judge

    KINDS[name] = make


def _least(profile):
    grid = np.linspace(-3, 9, 25)
    best = int(np.argmin([profile(np.exp(place)) for place in grid]))
    sides = grid[max(best - 1, 0)], grid[min(best + 1, len(grid) - 1)]
    return optimize.minimize_scalar(lambda place: profile(np.exp(place)), bounds=sides, method="bounded").fun


def _counts(random):
    y = random.poisson(random.uniform(1, 20) * random.gamma(30, 1 / 30, random.integers(20, 100)))
    mean = y.mean()
    least = _least(lambda k: -stats.nbinom.logpmf(y, k, k / (k + mean)).sum())
    return pd.DataFrame({"y": y}), -stats.poisson.logpmf(y, mean).sum(), least


def _tails(random):
    y = random.standard_t(15, random.integers(30, 100)) * 10 ** random.uniform(-3, 3)

    def profile(k):
        centre, variance = y.mean(), y.var()
        for _ in range(200):
            weights = (k + 1) / (k + (y - centre) ** 2 / variance)
            centre = np.average(y, weights=weights)
            variance = np.average((y - centre) ** 2, weights=weights)
        return -stats.t.logpdf(y, k, centre, np.sqrt(variance)).sum()

    return pd.DataFrame({"y": y}), -stats.norm.logpdf(y, y.mean(), y.std()).sum(), _least(profile)


def _waits(random):
    y = random.exponential(10 ** random.uniform(-3, 3), random.integers(30, 100))

    def profile(k):
        loss = lambda t: -stats.lomax.logpdf(y, k, scale=k * y.mean() * np.exp(t)).sum()  # noqa: E731
        return optimize.minimize_scalar(loss, bounds=(-8, 8), method="bounded", options={"xatol": 1e-9}).fun

    return pd.DataFrame({"y": y}), -stats.expon.logpdf(y, scale=y.mean()).sum(), _least(profile)


def _rates(random):
    x = np.linspace(1, 10, random.integers(8, 30))
    y = (x + random.normal(0, 0.2, len(x))) * 10 ** random.uniform(-3, 3)

    def rss(term):
        return y @ y - (term @ y) ** 2 / (term @ term)

    return pd.DataFrame({"x": x, "y": y}), rss(x), _least(lambda k: rss(x / (30 * k + x)))


respelt(
    "negative-binomial",
    "loss",
    "lgamma(K) + lgamma(y + 1) - lgamma(y + K) - K*log(K/(K + m)) - y*log(m/(K + m))",
    _counts,
)
respelt(
    "student",
    "loss",
    "lgamma(K/2) - lgamma((K + 1)/2) + log(K*pi)/2 + log(s) + (K + 1)/2*log(1 + ((y - m)/s)^2/K)",
    _tails,
)
respelt("lomax", "loss", "log(s) + (K + 1)*log(1 + y/(K*s))", _waits)
respelt("saturation", "nonlinear", "y ~ v*x/(K + x)", _rates)


def exact(name, loss, sample):
    """An optimum on a kink or an edge. `sample` gives a column and the estimates, in closed form."""

    def make(random):
        y, estimates = sample(random, 10 ** random.uniform(-3, 3), 2 * random.integers(6, 40) + 1)

        def judge(result):
            same = np.allclose(
                [result.estimates[name] for name in estimates], list(estimates.values()), rtol=1e-4
            )
            return expect("converged", result) or (None if same else "false success")

        return pd.DataFrame({"y": y}), {"model": "loss", "formula": loss}, judge

    KINDS[name] = make


def _laplace(random, unit, count):
    y = random.laplace(5, 1, count) * unit
    return y, {"m": np.median(y), "b": np.abs(y - np.median(y)).mean()}


def _shifted(random, unit, count):
    y = (3 + random.exponential(1, count)) * unit
    return y, {"m": y.min(), "s": y.mean() - y.min()}


def _power(random, unit, count):
    y = random.power(2, count) * unit
    return y, {"top": y.max(), "a": -1 / np.log(y / y.max()).mean()}


exact("laplace", "log(2*b) + abs(y - m)/b", _laplace)
exact("shifted-exponential", "log(s) + (y - m)/s - log(y >= m)", _shifted)
exact("power-law-top", "a*log(top) - log(a) - (a - 1)*log(y) - log(y <= top)", _power)


def attempt(kind, draw, **settings):
    """The result, and what is wrong with it."""
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
        frame, spec, judge = KINDS[kind](np.random.default_rng([draw, *kind.encode()]))
    result = fit(frame, **spec, remedies=False, **settings)
    return result, judge(result)


if __name__ == "__main__":
    seeds, faults = range(int(sys.argv[1]), int(sys.argv[1]) + int(sys.argv[2])), Counter()
    for kind in sys.argv[3:] or KINDS:
        began, wrong = time.process_time(), {seed: attempt(kind, seed)[1] for seed in seeds}
        faults.update(wrong.values())
        told = "; ".join(f"{seed} {fault}" for seed, fault in wrong.items() if fault)
        print(f"{kind:20} {(time.process_time() - began) / len(seeds):5.2f} s  {told}", flush=True)
    print(f"{faults[None]} of {faults.total()} right; {faults['false success']} false successes")
