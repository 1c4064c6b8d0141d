"""Calls to general optimisers, for a script that has defined its `objective` or `residuals`."""

import numpy as np

from ..script import Script


def minimize(script: Script, *, smooth: bool) -> None:
    if not script.reaches("bfgs" if smooth else "nelder-mead", limit=200 if smooth else 2_000):
        script.start_at_optimum()
    script.add("", 'np.seterr(all="ignore")  # Trial points may lie where the objective is undefined.')
    script.start()
    _define_size(script)
    script.add(
        "",
        """
        unit = abs(objective(np.array(list(start.values())))) or 1  # scipy's tolerances suit values near 1.

        def scaled_objective(scaled):
            value = objective(scaled * size) / min(unit, 1)
            return np.inf if np.isnan(value) else value
        """,
    )
    (_gradient if smooth else _simplex)(script)
    script.finish(script.either("fit$par", "fit.x * size"))


def _define_size(script: Script) -> None:
    """Steps and finite differences must suit each parameter's size."""
    start, end = np.abs(script.route.start), script.route.end
    sizes = start if end is None else np.where(np.abs(end) > 1e-6 * start, np.abs(end), start)
    rounded = script.language.numbers(float(f"{x:.1g}") or 1 for x in sizes[script.free])
    script.assign("size", script.either(rounded, f"np.array({rounded})"))


def _gradient(script: Script) -> None:
    if script.bounded:
        script.add(
            """
            fit <- nlminb(start, objective, scale = 1 / size, lower = lower, upper = upper,
              control = list(rel.tol = 1e-14, iter.max = 1000, eval.max = 5000))
            """,
            """
            fit = optimize.minimize(scaled_objective, list(start.values()) / size,
                method="SLSQP", jac="3-point", bounds=optimize.Bounds(lower / size, upper / size),
                options={"ftol": 1e-14, "maxiter": 1000})
            """,
        )
    else:
        script.add(
            """
            fit <- optim(start, objective, method = "BFGS",
              control = list(parscale = size, ndeps = rep(1e-6, length(start)), reltol = 0, maxit = 5000))
            """,
            """
            fit = optimize.minimize(scaled_objective, list(start.values()) / size,
                method="BFGS", jac="3-point", options={"gtol": 1e-12})
            """,
        )


def _simplex(script: Script) -> None:
    script.note("Nelder-Mead needs no derivatives. It can stall, so it is restarted where it stops.")
    inside = "function(p) if (all(lower <= p & p <= upper)) objective(p) else Inf"
    bounds = "bounds=optimize.Bounds(lower / size, upper / size), " if script.bounded else ""
    script.add(
        f"""
        fit <- list(par = start)
        for (attempt in 1:10) {{
          fit <- optim(fit$par, {inside if script.bounded else "objective"},
            control = list(parscale = size, reltol = 1e-15, maxit = 5000, warn.1d.NelderMead = FALSE))
        }}
        """,
        f"""
        point = list(start.values()) / size
        for attempt in range(10):
            fit = optimize.minimize(scaled_objective, point, method="Nelder-Mead", {bounds}tol=1e-14)
            point = fit.x
        """,
    )


def least_squares(script: Script, response: str, curve: str, *, linear: bool) -> None:
    """R takes code for the two sides of a formula, and Python the script's own function `curve`."""
    if not (linear or script.reaches("fisher")):
        script.start_at_optimum()
    script.start()
    if not script.in_r:
        _define_size(script)
    residuals = f"{response} - curve(scaled * size)"
    r_weights = ""
    if script.weights:
        residuals = f"np.sqrt({script.weighting()}) * ({residuals})"
        r_weights = f", weights = {script.weighting(bare=True)}"
    port = ', algorithm = "port", lower = lower, upper = upper' if script.bounded else ""
    bounds = ", bounds=(lower / size, upper / size)" if script.bounded else ""
    script.add(
        f"""
        fit <- nls({response} ~ {curve}, data, start{r_weights}{port},
          control = list(maxiter = 500, tol = 1e-7, nDcentral = TRUE, warnOnly = TRUE))
        print(summary(fit))
        """,
        f"""
        fit = optimize.least_squares(lambda scaled: {residuals},
            list(start.values()) / size{bounds},
            jac="3-point", x_scale="jac", ftol=1e-15, xtol=1e-15, gtol=None, max_nfev=5000)
        """,
    )
    script.finish(script.either("coef(fit)", "fit.x * size"))
