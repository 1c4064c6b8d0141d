"""Scripts for the models that have no response."""

import numpy as np

from ...formulas.design import sole_category
from ..script import Script
from .terms import indicators, read_terms


def pca(script: Script) -> None:
    read_terms(script, numeric=True).define(array=True)
    component, standardize = int(script.options["component"] or 1), bool(script.options["standardize"])
    if script.in_r:
        script.lines += [f"fit <- prcomp(design{', scale. = TRUE' * standardize})", "print(summary(fit))"]
        script.assign("loadings", f"fit$rotation[, {component}]")
    else:
        script.assign("centred", "(design - design.mean(axis=0))" + " / design.std(axis=0)" * standardize)
        script.assign("loadings", f"np.linalg.svd(centred, full_matrices=False).Vh[{component - 1}]")
    if (end := script.route.end) is not None:
        script.note("A component's sign is arbitrary. This gives it the one it has in Newtonscope.")
        largest = int(np.abs(end).argmax())
        sign = script.call("sign", f"loadings[{largest + script.in_r}]")
        script.assign("loadings", f"{'-' if end[largest] < 0 else ''}{sign} * loadings")
    script.finish("loadings", "loadings")


def multinomial(script: Script) -> None:
    script.refuse_limits()
    category, selection = sole_category(script.spec.formula, script.frame, script.also, script.exclude)
    script.load(selection)
    weighted = f"{script.weighting()} * " if script.weights else ""
    counts = (script.call("sum", weighted + rows) for rows in indicators(script, category))
    script.assign("counts", script.vector(counts))
    script.finish("counts / sum(counts)", "counts / np.sum(counts)")


def mixture(script: Script) -> None:
    script.refuse_limits()
    terms = read_terms(script, numeric=True)
    script.assign("x", terms.columns()[0])
    script.define_weights()
    script.start(at_optimum=not script.reaches("em", limit=5_000))
    script.note("The EM algorithm. The fit has a column for each component: its weight, mean and sd.")
    script.add(
        """
        fit <- matrix(start, 3)
        for (step in 1:20000) {
          before <- fit
          logs <- apply(fit, 2, function(part) log(part[1]) + dnorm(x, part[2], part[3], log = TRUE))
          shares <- exp(logs - apply(logs, 1, max))
          shares <- weights * shares / rowSums(shares)
          sizes <- colSums(shares)
          means <- colSums(shares * x) / sizes
          fit <- rbind(sizes / sum(sizes), means, sqrt(colSums(shares * outer(x, means, "-")^2) / sizes))
          if (!isTRUE(any(abs(fit - before) > 1e-11 * abs(fit)))) break
        }
        """,
        """
        fit = np.reshape(list(start.values()), (-1, 3)).T
        for step in range(20000):
            before = fit
            logs = np.log(fit[0]) + stats.norm.logpdf(x[:, None], fit[1], fit[2])
            shares = weights[:, None] * special.softmax(logs, axis=1)
            sizes = shares.sum(axis=0)
            means = x @ shares / sizes
            variances = (shares * (x[:, None] - means)**2).sum(axis=0) / sizes
            fit = np.array([sizes / sizes.sum(), means, np.sqrt(variances)])
            if not np.any(np.abs(fit - before) > 1e-11 * np.abs(fit)):
                break
        """,
    )
    script.finish("c(fit)", "fit.T.ravel()")


def portfolio(script: Script) -> None:
    if script.fixed:
        raise script.refuse("a portfolio with fixed weights")
    read_terms(script, numeric=True).define(array=True)
    changes = script.either("diff(design) / head(design, -1)", "np.diff(design, axis=0) / design[:-1]")
    script.assign("returns", "design" if script.options["returns"] else changes)
    script.assign("aversion", script.number(float(script.options["risk_aversion"] or 0)))
    script.start()
    script.add(
        """

        # Base R has no quadratic programming, so the worst asset is traded for the best until none gains.
        means <- colMeans(returns)
        risk <- 2 * aversion * cov(returns)
        shares <- start
        for (step in 1:100000) {
          slope <- means - drop(risk %*% shares)
          buy <- which.max(ifelse(shares < upper, slope, -Inf))
          sell <- which.min(ifelse(shares > lower, slope, Inf))
          gain <- slope[buy] - slope[sell]
          if (gain <= 1e-14 * max(abs(means), risk)) break
          bend <- risk[buy, buy] + risk[sell, sell] - 2 * risk[buy, sell]
          amount <- min(gain / bend, upper[buy] - shares[buy], shares[sell] - lower[sell])
          shares[c(buy, sell)] <- shares[c(buy, sell)] + c(amount, -amount)
        }
        """,
        """
        means, risk = returns.mean(axis=0), 2 * aversion * np.cov(returns.T)
        unit = max(np.abs(means).max(), risk.max())
        fit = optimize.minimize(lambda shares: (shares @ risk / 2 - means) @ shares / unit,
            list(start.values()), jac=lambda shares: (risk @ shares - means) / unit, method="SLSQP",
            bounds=optimize.Bounds(lower, upper), options={"ftol": 1e-16, "maxiter": 1000},
            constraints=optimize.LinearConstraint(np.ones(len(means)), 1, 1))
        """,
    )
    script.finish("shares", "fit.x")
