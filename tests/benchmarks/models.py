"""Every other model, from DataFrame to verdict, beside its usual tool, on a small and a large table."""

import numpy as np
import pandas as pd

from solvers import fit
from tests.benchmarks.timing import race


def predictors(rows, columns):
    random = np.random.default_rng(rows)
    x = random.normal(size=(rows, columns)) + 0.5 * random.normal(size=(rows, 1))
    signal = x @ (random.normal(size=columns) * (random.random(columns) < 0.6))
    return random, pd.DataFrame(x).add_prefix("x"), signal


def contest(model, frame, formula, name, peer, slack=1e-6, **options):
    """The peer returns its objective, and agrees if that is as good as ours."""

    def agree(result, theirs):
        loss = result.run.problem.sign * (result.objective - theirs)
        return result.verdict == "converged" and abs(loss) <= slack * abs(theirs)

    work = f"{model}, {frame.shape[0]:,} x {frame.shape[1] - ('y' in frame)}"
    return race(work, lambda: fit(frame, model, formula, **options), {name: peer}, agree)


def linear(rows, columns):
    import statsmodels.api as sm

    random, x, signal = predictors(rows, columns)
    y = signal + random.normal(size=rows)
    return contest(
        "linear", x.assign(y=y), "y ~ .", "statsmodels OLS", lambda: sm.OLS(y, sm.add_constant(x)).fit().ssr
    )


def lasso(rows, columns):
    from sklearn.linear_model import Lasso

    random, x, signal = predictors(rows, columns)
    y = signal + random.normal(size=rows)

    def peer():
        scaled = (x - x.mean()) / x.std(ddof=0)
        model = Lasso(0.05, tol=1e-8, max_iter=100_000).fit(scaled, y)
        return np.mean((y - model.predict(scaled)) ** 2) / 2 + 0.05 * np.abs(model.coef_).sum()

    return contest("lasso", x.assign(y=y), "y ~ .", "scikit-learn Lasso", peer, penalty=0.05)


def absolute(rows, columns):
    import statsmodels.api as sm

    random, x, signal = predictors(rows, columns)
    y = signal + random.standard_t(2, rows)

    def peer():
        return np.abs(sm.QuantReg(y, sm.add_constant(x)).fit().resid).sum()

    return contest("absolute", x.assign(y=y), "y ~ .", "statsmodels QuantReg", peer, 1e-5)


def mixture(rows, _):
    from sklearn.mixture import GaussianMixture

    random = np.random.default_rng(rows)
    frame = pd.DataFrame({"x": random.normal(random.choice([0, 3, 8], rows))})

    def peer():
        return rows * GaussianMixture(3, tol=1e-8, max_iter=5_000, random_state=0).fit(frame).score(frame)

    return contest("mixture", frame, "~ x", "scikit-learn GaussianMixture", peer, 1e-5, components=3)


def pca(rows, columns):
    from sklearn.decomposition import PCA

    x = predictors(rows, columns)[1]
    return contest("pca", x, "~ .", "scikit-learn PCA", lambda: PCA(1).fit(x).explained_variance_[0])


def ica(rows, columns):
    from sklearn.decomposition import FastICA

    random = np.random.default_rng(rows)
    x = pd.DataFrame(
        random.laplace(size=(rows, columns)) @ random.normal(size=(columns, columns))
    ).add_prefix("x")

    def agree(result, sources):
        ours = x.to_numpy() @ list(result.estimates.values())
        return np.abs(np.corrcoef(ours, sources.T)[0, 1:]).max() > 0.99

    peer = {"scikit-learn FastICA": lambda: FastICA(tol=1e-8, random_state=0).fit_transform(x)}
    return race(f"ica, {rows:,} x {columns}", lambda: fit(x, "ica", "~ ."), peer, agree)


def sigmoid(rows, columns):
    from scipy.optimize import curve_fit
    from scipy.special import expit

    random, x, signal = predictors(rows, columns)
    y = expit(0.4 * signal) + random.normal(0, 0.1, rows)

    def peer():
        def curve(matrix, intercept, *slopes):
            return expit(intercept + matrix @ slopes)

        best = curve_fit(curve, x.to_numpy(), y, np.zeros(columns + 1))[0]
        return np.sum((y - curve(x.to_numpy(), *best)) ** 2)

    return contest("sigmoid", x.assign(y=y), "y ~ .", "scipy curve_fit", peer)


def network(rows, columns):
    from sklearn.neural_network import MLPRegressor

    random, x, _ = predictors(rows, columns)
    y = np.tanh(x.to_numpy() @ random.normal(size=(columns, 2))) @ [2, -1] + random.normal(0, 0.1, rows)

    def peer():
        model = MLPRegressor(
            hidden_layer_sizes=2,
            activation="tanh",
            solver="lbfgs",
            alpha=0,
            tol=1e-9,
            max_iter=5_000,
            random_state=0,
        )
        return np.sum((y - model.fit(x, y).predict(x)) ** 2)

    return contest("network", x.assign(y=y), "y ~ .", "scikit-learn MLP, one start", peer, 1e-3, hidden=2)


def portfolio(rows, columns):
    import clarabel
    from scipy import sparse

    random, x, _ = predictors(rows, columns)
    returns = 0.01 * x + random.normal(5e-4, 3e-4, columns)

    def peer():
        settings = clarabel.DefaultSettings()
        settings.verbose, settings.tol_gap_abs = False, 1e-12
        risk, constraints = (
            sparse.triu(10 * np.cov(returns.T), format="csc"),
            sparse.vstack([np.ones((1, columns)), -sparse.eye(columns)], format="csc"),
        )
        cones = [clarabel.ZeroConeT(1), clarabel.NonnegativeConeT(columns)]
        return (
            -clarabel.DefaultSolver(
                risk, -returns.mean().to_numpy(), constraints, np.eye(columns + 1)[0], cones, settings
            )
            .solve()
            .obj_val
        )

    return contest("portfolio", returns, "~ .", "Clarabel", peer, 1e-4, risk_aversion=5, returns=True)


SIZES = {
    linear: [(200, 4), (1_000_000, 20)],
    lasso: [(400, 10), (200_000, 100)],
    absolute: [(200, 4), (100_000, 10)],
    mixture: [(300, 1), (200_000, 1)],
    pca: [(200, 5), (500_000, 30)],
    ica: [(2_000, 3), (200_000, 8)],
    sigmoid: [(200, 3), (200_000, 10)],
    network: [(300, 3), (50_000, 6)],
    portfolio: [(1_000, 10), (2_000, 300)],
}


def measure():
    return [contender(*size) for contender, sizes in SIZES.items() for size in sizes]
