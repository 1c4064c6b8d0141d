"""The usual Python tools. `python peers.py TABLE FILE` times each, and prints [tool, seconds, estimates].

With a tool's name as well, it is the script that a user of that tool would run: read, fit once, print.
It needs nothing of Newtonscope's, so another version of Python can run it.
"""

import json
import sys
import warnings
from functools import partial
from importlib.util import find_spec

import numpy as np
import pandas as pd
from timing import timed

# Imports are inside the functions, so that a script pays only for its own tool.
# Tolerances are those at which the coefficients agree with ours to six digits.


def coefficients(estimator, x, y):
    estimator.fit(x, y)
    return np.append(estimator.intercept_, estimator.coef_)


def scikit_learn(family, solver, tol, frame):
    from scipy.sparse import csr_array, hstack
    from sklearn.linear_model import LogisticRegression, PoissonRegressor

    kind = (
        partial(PoissonRegressor, alpha=0) if family == "poisson" else partial(LogisticRegression, C=np.inf)
    )
    x = frame.drop(columns="y")
    if "g" in x:  # Sparse indicators are its quickest way with many levels.
        levels = csr_array((np.ones(len(x)), (np.arange(len(x)), x.g.cat.codes)))
        x = hstack([csr_array(x.drop(columns="g").to_numpy()), levels[:, 1:]], format="csr")
    return coefficients(kind(solver=solver, tol=tol, max_iter=1_000), x, frame.y)


def glum(family, frame):
    from glum import GeneralizedLinearRegressor

    estimator = GeneralizedLinearRegressor(family=family, alpha=0, gradient_tol=1e-6, drop_first=True)
    return coefficients(estimator, frame.drop(columns="y"), frame.y)


def regression(family):
    tools = {
        "scikit-learn (lbfgs)": partial(scikit_learn, family, "lbfgs", 1e-8),
        "scikit-learn (newton-cholesky)": partial(scikit_learn, family, "newton-cholesky", 1e-6),
    }
    return tools | ({"glum": partial(glum, family)} if find_spec("glum") else {})


def plate(frame):
    from scipy.optimize import curve_fit

    def hill(dose, bottom, top, ic50, slope):
        return bottom + (top - bottom) / (1 + (dose / ic50) ** slope)

    wells = zip(frame.x0.to_numpy().reshape(-1, 20), frame.y.to_numpy().reshape(-1, 20), strict=True)
    return [curve_fit(hill, dose, y, [0, 100, 3e-7, 1])[0][2] for dose, y in wells]


def curve(frame):
    from scipy.optimize import curve_fit

    x, y = frame.to_numpy().T
    return curve_fit(lambda x, a, k, c: a * np.exp(-k * x) + c, x, y, [3, 0.3, 0])[0]


def peaks(frame):
    from scipy.optimize import curve_fit

    def model(x, a, k, b, m, s, c, n, t):
        return a * np.exp(-k * x) + b * np.exp(-(((x - m) / s) ** 2)) + c * np.exp(-(((x - n) / t) ** 2))

    return curve_fit(model, frame.x0.to_numpy(), frame.y.to_numpy(), [90, 0.008, 90, 62, 20, 80, 172, 15])[0]


def crabs(frame):
    import statsmodels.api as sm

    return sm.GLM(frame.satell, sm.add_constant(frame.weight), sm.families.Poisson()).fit().params


TOOLS = {
    "logistic": regression("binomial"),
    "poisson": regression("poisson"),
    "category": regression("poisson"),
    "plate": {"a loop of `curve_fit` from a good start": plate},
    "curve": {"`curve_fit`": curve},
    "peaks": {"`curve_fit`": peaks},
    "crabs": {"statsmodels": crabs},
}


def main(table, file, only=None):
    warnings.simplefilter("ignore")
    frame = pd.read_csv(file, dtype={"g": "category"})
    if only:
        print(json.dumps(list(TOOLS[table][only](frame))))
        return
    for name, tool in TOOLS[table].items():
        print(json.dumps([name, *timed(partial(tool, frame), calls=100 if table == "curve" else 1)]))


if __name__ == "__main__":
    main(*sys.argv[1:])
