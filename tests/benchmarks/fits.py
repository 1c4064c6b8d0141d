"""Large regressions, from DataFrame to verdict, beside the fastest peer at equal accuracy."""

import numpy as np
import pandas as pd

from solvers import Run, Spec, build, diagnose, fit
from solvers.probes import Kind, Probes
from tests.benchmarks.timing import Row, fastest, peak_memory, race

DIGITS = 1e-6  # Of the largest coefficient.


def table(model, rows, columns=20):
    """Correlated predictors on unequal scales."""
    random = np.random.default_rng(1)
    shared, eta, data = random.normal(size=rows), np.full(rows, -0.3), {}
    for index in range(columns):
        column = random.normal(size=rows) + 0.5 * shared
        eta += random.normal(0, 0.15) * column
        data[f"x{index}"] = column * random.uniform(0.5, 3) + random.normal()
    y = random.poisson(np.exp(eta)) if model == "poisson" else random.binomial(1, 1 / (1 + np.exp(-eta)))
    return pd.DataFrame(data | {"y": y})


def converged(*arguments, **settings):
    result = fit(*arguments, **settings)
    assert result.verdict == "converged", result.message
    return result


def same(ours, theirs):
    return bool(np.abs(ours - theirs).max() <= DIGITS * np.abs(ours).max())


def regression_peers(model, frame):
    import statsmodels.api as sm
    from glum import GeneralizedLinearRegressor
    from sklearn.linear_model import LogisticRegression, PoissonRegressor

    def dummies(sparse=False):
        from scipy.sparse import csr_array, hstack

        x = frame.drop(columns="y")
        if "g" not in x:
            return x
        if not sparse:
            return pd.get_dummies(x, drop_first=True, dtype=float)
        levels = csr_array((np.ones(len(x)), (np.arange(len(x)), x.g.cat.codes)))
        return hstack([csr_array(x.drop(columns="g").to_numpy()), levels[:, 1:]], format="csr")

    def coefficients(estimator, x):
        estimator.fit(x, frame.y)
        return np.append(estimator.intercept_, estimator.coef_)

    def scikit(solver, tol):
        settings = {"solver": solver, "tol": tol, "max_iter": 1000}
        estimator = (
            PoissonRegressor(alpha=0, **settings)
            if model == "poisson"
            else LogisticRegression(C=np.inf, **settings)
        )
        return lambda: coefficients(estimator, dummies(sparse=True))

    family = {"poisson": "poisson", "logistic": "binomial"}[model]
    glum = GeneralizedLinearRegressor(family=family, alpha=0, gradient_tol=1e-6, drop_first=True)
    likelihood = sm.Poisson if model == "poisson" else sm.Logit
    return {
        "scikit-learn lbfgs": scikit("lbfgs", 1e-8),
        "scikit-learn newton-cholesky": scikit("newton-cholesky", 1e-6),
        "glum": lambda: coefficients(glum, frame.drop(columns="y")),
        "statsmodels": lambda: (
            likelihood(frame.y, sm.add_constant(dummies())).fit(disp=False).params.to_numpy()
        ),
    }


def regression(work, model, frame):
    def ours():
        return np.array(list(converged(frame, model, "y ~ .").estimates.values()))

    return race(work, ours, regression_peers(model, frame), same)


def categories():
    frame, random = table("poisson", 200_000, 5), np.random.default_rng(2)
    codes = random.integers(100, size=len(frame))
    frame["y"] = random.poisson(np.exp(random.normal(0, 0.4, 100)[codes] + 0.1 * frame.x0))
    frame["g"] = pd.Categorical.from_codes(codes, [f"level{code:02}" for code in range(100)])
    return regression("Poisson, 200,000 rows, a 100-level category", "poisson", frame)


def curve():
    from lmfit import Model
    from scipy.optimize import curve_fit

    def peaks(x, a, k, b, m, s, c, n, t):
        return a * np.exp(-k * x) + b * np.exp(-(((x - m) / s) ** 2)) + c * np.exp(-(((x - n) / t) ** 2))

    formula = "y ~ a*exp(-k*x) + b*exp(-((x - m)/s)^2) + c*exp(-((x - n)/t)^2)"
    start = {"a": 90, "k": 0.008, "b": 90, "m": 62, "s": 20, "c": 80, "n": 172, "t": 15}
    x = np.linspace(1, 250, 100_000)
    y = peaks(x, 99, 0.0105, 100, 67, 23, 72, 179, 18) + np.random.default_rng(3).normal(0, 2.5, len(x))
    frame, spec = pd.DataFrame({"x": x, "y": y}), Spec("nonlinear", formula, start=start)

    def checked():
        run = Run(build(frame, spec), spec).finish()
        assert Probes(run.problem).stationarity(run.end, run.start).kind == Kind.OPTIMUM
        return run.end

    peers = {
        "scipy curve_fit": lambda: curve_fit(peaks, x, y, list(start.values()))[0],
        "lmfit": lambda: np.array(list(Model(peaks).fit(y, x=x, **start).best_values.values())),
    }
    row = race("Nonlinear, 100,000 rows, 8 parameters, to a checked optimum", checked, peers, same, 5)
    whole = fastest(lambda: diagnose(Run(build(frame, spec), spec).finish()), 3)[0]
    return [row, row._replace(work="The same, with the search for a better optimum", ours=whole, memory=None)]


def plate():
    from scipy.optimize import curve_fit

    def hill(dose, bottom, top, ic50, slope):
        return bottom + (top - bottom) / (1 + (dose / ic50) ** slope)

    random, doses = np.random.default_rng(4), np.tile(np.geomspace(1e-9, 1e-4, 10), 2)
    bottom, top, power, slope = random.uniform([0, 80, -7.5, 0.7], [10, 120, -5.5, 1.6], (1_000, 4)).T[
        ..., None
    ]
    y = hill(doses, bottom, top, 10**power, slope) + random.normal(0, 3, (1_000, 20))
    frame = pd.DataFrame({"well": np.arange(1_000).repeat(20), "dose": np.tile(doses, 1_000), "y": y.ravel()})

    def ours():
        levels = fit(frame, "nonlinear", "y ~ dose", curve="inhibition", by="well").groups.values()
        assert all(level.verdict == "converged" and level.std_errors for level in levels)
        return np.array([level.estimates["IC50"] for level in levels])

    @np.errstate(all="ignore")
    def theirs():
        return np.array([curve_fit(hill, doses, row, [0, 100, 3e-7, 1])[0][2] for row in y])

    work, peers = (
        "1,000 dose-response curves of 20 rows, no start",
        {"a loop of curve_fit from a good start": theirs},
    )
    return race(work, ours, peers, lambda a, b: np.allclose(a, b, 1e-4, 0), 5)


def measure():
    large = [
        regression(f"{model.title()}, 1,000,000 x 20", model, table(model, 1_000_000))
        for model in ("logistic", "poisson")
    ]
    return [*large, categories(), *curve(), plate()]


def scale():
    """Here the peer is ourselves, on the smaller or the healthy table."""
    frame = table("logistic", 1_000_000)
    healthy = fastest(lambda: converged(frame, "logistic", "y ~ ."), 3)[0]
    rows = []
    for kind, y, culprits in (
        ("one column", frame.x3 > 0.2, ["x3"]),
        ("two columns", frame.x3 > frame.x7, ["x3", "x7"]),
    ):
        split = frame.assign(y=y.astype(int))
        time, result = fastest(lambda split=split: fit(split, "logistic", "y ~ .", remedies=False), 2)
        rows.append(
            Row(
                f"Separation by {kind}, 1,000,000 x 20",
                "a healthy fit",
                time,
                healthy,
                result.culprits == culprits,
            )
        )
    frame = table("logistic", 10_000_000)
    time = fastest(lambda: converged(frame, "logistic", "y ~ ."), 3)[0]
    memory = peak_memory(lambda: converged(frame, "logistic", "y ~ ."))
    work = f"Logistic, 10,000,000 x 20 ({frame.memory_usage().sum() / 1e6:,.0f} MB of data)"
    return [*rows, Row(work, "1,000,000 x 20", time, healthy, True, memory)]
