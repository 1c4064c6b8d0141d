"""The usual tool for each model. Each takes the predictors and any response, and returns its objective.

As a script, `python peers.py MODEL [FILE]`, this is what a user of that tool would run.
"""

import sys

import numpy as np

LABELS = {}


def tool(label):
    def register(function):
        LABELS[function.__name__] = label
        return function

    return register


@tool("scipy minimize")
def function(x, y):
    from scipy.optimize import minimize, rosen, rosen_der

    return minimize(lambda point: rosen(point) + 1, x.iloc[0], jac=rosen_der).fun


@tool("statsmodels OLS")
def linear(x, y):
    import statsmodels.api as sm

    return sm.OLS(y, sm.add_constant(x)).fit().ssr


@tool("statsmodels Logit")
def logistic(x, y):
    import statsmodels.api as sm

    return sm.Logit(y, sm.add_constant(x)).fit(disp=False).llf


@tool("statsmodels Poisson")
def poisson(x, y):
    import statsmodels.api as sm

    return sm.Poisson(y, sm.add_constant(x)).fit(disp=False).llf


@tool("statsmodels Probit")
def glm(x, y):
    import statsmodels.api as sm

    return sm.Probit(y, sm.add_constant(x)).fit(disp=False).llf


def _squares(curve, x, y, start):
    from scipy.optimize import curve_fit

    return np.sum((y - curve(x, *curve_fit(curve, x, y, start)[0])) ** 2)


@tool("scipy curve_fit")
def nonlinear(x, y):
    return _squares(lambda t, a, k, c: a * np.exp(-k * t) + c, x.x0.to_numpy(), y, [3, 0.3, 0])


@tool("scipy curve_fit")
def sigmoid(x, y):
    from scipy.special import expit

    start = np.zeros(x.shape[1] + 1)
    return _squares(lambda matrix, level, *slopes: expit(level + matrix @ slopes), x.to_numpy(), y, start)


@tool("scipy minimize")
def loss(x, y):
    from scipy.optimize import minimize

    t = x.x0.to_numpy()

    def mean_loss(point):
        a, b, s = point
        return np.mean(s + 2 * np.log1p(((y - a - b * t) / np.exp(s)) ** 2 / 3))

    return len(t) * minimize(mean_loss, np.zeros(3)).fun


@tool("scikit-learn Lasso")
def lasso(x, y):
    from sklearn.linear_model import Lasso

    scaled = (x - x.mean()) / x.std(ddof=0)
    model = Lasso(0.05, tol=1e-8, max_iter=100_000).fit(scaled, y)
    return np.mean((y - model.predict(scaled)) ** 2) / 2 + 0.05 * np.abs(model.coef_).sum()


@tool("statsmodels QuantReg")
def absolute(x, y):
    import statsmodels.api as sm

    return np.abs(sm.QuantReg(y, sm.add_constant(x)).fit().resid).sum()


@tool("statsmodels MNLogit")
def multinomial(x, y):
    import statsmodels.api as sm

    return sm.MNLogit(x.x0, np.ones(len(x))).fit(disp=False).llf


@tool("Clarabel")
def portfolio(x, y):
    import clarabel
    from scipy import sparse

    count, settings = x.shape[1], clarabel.DefaultSettings()
    settings.verbose, settings.tol_gap_abs = False, 1e-12
    risk = sparse.triu(10 * np.cov(x.T), format="csc")
    constraints = sparse.vstack([np.ones((1, count)), -sparse.eye(count)], format="csc")
    cones = [clarabel.ZeroConeT(1), clarabel.NonnegativeConeT(count)]
    task = risk, -x.mean().to_numpy(), constraints, np.eye(count + 1)[0], cones, settings
    return -clarabel.DefaultSolver(*task).solve().obj_val


@tool("scikit-learn MLP")
def network(x, y):
    from sklearn.neural_network import MLPRegressor

    settings = {"activation": "tanh", "solver": "lbfgs", "alpha": 0, "tol": 1e-9, "max_iter": 5_000}
    model = MLPRegressor(hidden_layer_sizes=2, random_state=0, **settings)
    return np.sum((y - model.fit(x, y).predict(x)) ** 2)


@tool("scikit-learn GaussianMixture")
def mixture(x, y):
    from sklearn.mixture import GaussianMixture

    return len(x) * GaussianMixture(3, tol=1e-8, max_iter=5_000, random_state=0).fit(x).score(x)


@tool("scikit-learn PCA")
def pca(x, y):
    from sklearn.decomposition import PCA

    return PCA(1).fit(x).explained_variance_[0]


@tool("scikit-learn FastICA")
def ica(x, y):
    """Its sources, since it reports no objective."""
    from sklearn.decomposition import FastICA

    return FastICA(tol=1e-8, random_state=0).fit_transform(x)


def parts(frame):
    return (frame.drop(columns="y"), frame.y.to_numpy()) if "y" in frame else (frame, None)


if __name__ == "__main__":
    import pandas as pd

    print(globals()[sys.argv[1]](*parts(pd.read_csv(sys.argv[2]))))
