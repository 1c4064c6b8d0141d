"""Calls to general optimisers, for a script that has defined its `objective` or `curve`."""

import numpy as np

from ..script import Script


def minimize(script: Script, *, smooth: bool, at_optimum: bool = False) -> None:
    script.add(python='np.seterr(all="ignore")  # Trial points may lie where the objective is undefined.')
    match = ("bfgs", 200) if smooth else ("nelder-mead", 2_000)
    script.start(at_optimum=at_optimum or not script.reaches(*match))
    _define_size(script)
    script.add(
        python="""
        point = list(start.values()) / size
        unit = abs(objective(point * size)) or 1  # scipy's tolerances suit values near 1.

        def scaled_objective(scaled):
            value = objective(scaled * size) / min(unit, 1)
            return np.inf if np.isnan(value) else value
        """
    )
    bounds = "bounds=optimize.Bounds(lower / size, upper / size), " * script.bounded
    if not smooth:
        script.note("Nelder-Mead needs no derivatives. It can stall, so it is restarted where it stops.")
        inside = "function(p) if (all(lower <= p & p <= upper)) objective(p) else Inf"
        r = f"""
            fit <- list(par = start)
            for (attempt in 1:10) {{
              fit <- optim(fit$par, {inside if script.bounded else "objective"},
                control = list(parscale = size, reltol = 1e-15, maxit = 5000, warn.1d.NelderMead = FALSE))
            }}"""
        python = f"""
            for attempt in range(10):
                fit = optimize.minimize(scaled_objective, point, method="Nelder-Mead", {bounds}tol=1e-14)
                point = fit.x"""
    elif script.bounded:
        r = """
            fit <- nlminb(start, objective, scale = 1 / size, lower = lower, upper = upper,
              control = list(rel.tol = 1e-14, iter.max = 1000, eval.max = 5000))"""
        python = f"""
            fit = optimize.minimize(scaled_objective, point, method="SLSQP", jac="3-point",
                {bounds}tol=1e-14, options={{"maxiter": 1000}})"""
    else:
        r = """
            fit <- optim(start, objective, method = "BFGS",
              control = list(parscale = size, ndeps = rep(1e-6, length(start)), reltol = 0, maxit = 5000))"""
        python = 'fit = optimize.minimize(scaled_objective, point, method="BFGS", jac="3-point", tol=1e-12)'
    script.add(r, python)
    script.finish("fit$par", "fit.x * size")


def least_squares(script: Script, response: str, curve: str, *, linear: bool) -> None:
    """R takes code for the two sides of a formula, and Python the script's own function `curve`."""
    script.start(at_optimum=not (linear or script.reaches("fisher")))
    weights, residuals = script.weighting(bare=True), f"{response} - curve(scaled * size)"
    if script.in_r:
        port = ', algorithm = "port", lower = lower, upper = upper' * script.bounded
        control = "control = list(maxiter = 500, tol = 1e-7, nDcentral = TRUE, warnOnly = TRUE)"
        script.r_fit("nls", f"{response} ~ {curve}", f"start = start{port}", control)
    else:
        _define_size(script)
        residuals = f"np.sqrt({weights}) * ({residuals})" if weights else residuals
        script.lines += [
            f"fit = optimize.least_squares(lambda scaled: {residuals},",
            f"    list(start.values()) / size{', bounds=(lower / size, upper / size)' * script.bounded},",
            '    jac="3-point", x_scale="jac", ftol=1e-15, xtol=1e-15, gtol=None, max_nfev=5000)',
        ]
    script.finish("coef(fit)", "fit.x * size")


def _define_size(script: Script) -> None:
    """Steps and finite differences must suit each parameter's size."""
    start, end = np.abs(script.route.start), script.route.end
    sizes = start if end is None else np.where(np.abs(end) > 1e-6 * start, np.abs(end), start)
    script.assign("size", script.numbers((float(f"{x:.1g}") or 1 for x in sizes[script.free]), array=True))
