"""Scripts for linear and generalized linear models."""

import math

import numpy as np

from ...formulas import parse
from ...models.families.exponential import Family
from ...models.linear.objective import Glm
from ..script import Script
from .optimizers import minimize
from .terms import Terms

# Each link's class in statsmodels, and the mean.
LINKS = {
    "identity": ("Identity", "eta"),
    "log": ("Log", "exp(eta)"),
    "logit": ("Logit", "sigmoid(eta)"),
    "probit": ("Probit", "pnorm(eta)"),
    "cloglog": ("CLogLog", "-expm1(-exp(eta))"),
    "inverse": ("InversePower", "1/eta"),
    "sqrt": ("Sqrt", "eta^2"),
}
# Each row's share of what is minimised.
LOSSES = {
    "gaussian": "(response - mu)^2",
    "binomial": "(response - 1)*log(1 - mu) - response*log(mu)",
    "poisson": "mu - response*log(mu)",
    "gamma": "response/mu + log(mu)",
}
EDGE = 1e-9  # Rounding may put eta this far beyond its range.


def regression(script: Script) -> None:
    glm = script.problem.objective
    assert isinstance(glm, Glm) and isinstance(glm.likelihood, Family)
    script.load(glm.design.selection)
    terms, family, on_edge = Terms(script, glm.design), glm.likelihood, False
    if script.route.end is not None:  # Some row's eta may end on the edge of its range.
        eta = glm.eta(script.route.end[None])
        near = 10 * EDGE * np.abs(eta).max()
        on_edge = bool(eta.min() < family.low + near or eta.max() > family.high - near)
    unusual = any(script.options.get(option) for option in ("ridge", "firth", "cumulant"))
    unusual |= script.bounded or on_edge or (len(terms.left) == 2 and family.name != "binomial")
    is_reached = unusual or _is_linear(family) or script.reaches("fisher")
    if unusual or not (is_reached or family.canonical):  # Scoring can be repelled by the optimum itself.
        _by_optimizer(script, terms, glm, family, on_edge)
    else:
        (_by_r if script.in_r else _by_statsmodels)(script, terms, family, not is_reached)


def _is_linear(family: Family) -> bool:
    return (family.name, family.link.name) == ("gaussian", "identity")


def _is_binary(family: Family) -> bool:
    return family.name == "binomial" or family.link.name == "logit"


def _define(script: Script, terms: Terms, family: Family) -> tuple[bool, bool]:
    """Defines `design` and `response`, and says whether also `weights` and `offset`."""
    terms.define()
    weights = [script.weighting()] if script.weights else []
    if len(terms.left) == 2:
        successes, failures = map(terms.code, terms.left)
        script.assign("trials", f"{successes} + {failures}")
        script.assign("response", f"{successes} / {script.call('max', 'trials', '1e-300')}")
        weights.append("trials")
    else:
        script.assign("response", terms.response(_is_binary(family)))
    if weights:
        script.assign("weights", " * ".join(weights))
    if offset := terms.offset():
        script.assign("offset", offset)
    return bool(weights), bool(offset)


def _by_r(script: Script, terms: Terms, family: Family, at_optimum: bool) -> None:
    exists = script.route.end is not None  # Otherwise R's own tolerances are better at spotting why not.
    left, right = terms.response(_is_binary(family), bare=True), terms.r_right(matrix=True)
    if _is_linear(family):
        script.r_fit("lm", f"{left} ~ {right}", "tol = 1e-12" * exists)
    else:
        script.start(at_optimum=at_optimum)
        kind = f'{family.name.replace("gamma", "Gamma")}(link = "{family.link.name}")'
        # glm stops when the deviance changes by epsilon*(deviance + 0.1), and a Gaussian one has units.
        has_units = family.name == "gaussian" and not _is_binary(family)
        shrink = f" * min(1, with(data, var({left})))" * has_units
        control = f"control = list(epsilon = 1e-13{shrink}, maxit = 500)" * exists
        script.r_fit("glm", f"{left} ~ {right}", f"family = {kind}, start = start", control)
    script.finish("coef(fit)")


def _by_statsmodels(script: Script, terms: Terms, family: Family, at_optimum: bool) -> None:
    weighted, shifted = _define(script, terms, family)
    if weighted:
        script.note("statsmodels would count rows of no weight in its degrees of freedom.")
        script.assign("used", "weights > 0")
        for name in ("design", "response", "weights", *["offset"] * shifted):
            script.assign(name, f"{name}[used]")
    solver = "pinv" if script.route.end is None else "qr"  # pinv takes badly scaled columns for collinear.
    if _is_linear(family):
        data = f"response{' - offset' * shifted}, design"
        model = f"sm.WLS({data}, weights)" if weighted else f"sm.OLS({data})"
        script.assign("fit", f'{model}.fit(method="{solver}")')
    else:
        script.start(at_optimum=at_optimum)
        link = f"sm.families.links.{LINKS[family.link.name][0]}()"
        script.assign("family", f"sm.families.{family.name.title()}({link}, check_link=False)")
        extras = ", offset=offset" * shifted + ", var_weights=weights" * weighted
        script.assign("model", f"sm.GLM(response, design, family{extras})")
        precision = 'maxiter=500,\n    tol_criterion="params", rtol=1e-10, atol=1e-100'
        script.assign("fit", f'model.fit(list(start.values()), wls_method="{solver}", {precision})')
    script.lines.append("print(fit.summary())")
    script.finish("", "np.asarray(fit.params)")


def _by_optimizer(script: Script, terms: Terms, glm: Glm, family: Family, on_edge: bool) -> None:
    firth, cumulant = script.options.get("firth"), script.options.get("cumulant")
    if firth and script.fixed:
        raise script.refuse("Firth's correction with fixed coefficients")
    weighted, shifted = _define(script, terms, family)
    script.add(python="design = design.to_numpy()")
    if glm.ridge:
        script.note("The ridge penalty times the variance of each column, but for the intercept.")
        script.assign("stiffness", script.numbers(glm.ridge.stiffness[script.free]))
    script.note(
        f"{script.either('glm', 'statsmodels')} is not suited to this fit, so its loss is minimised directly."
    )
    script.add("objective <- function(parameters) {", "def objective(parameters):")
    body = len(script.lines)
    script.assign(
        "eta", script.either("drop(design %*% parameters)", "design @ parameters") + " + offset" * shifted
    )
    for sign, edge in (("<", family.low - EDGE), (">", family.high + EDGE)):
        if math.isfinite(edge):
            script.add(
                f"if (any(eta {sign} {edge})) return(Inf)", f"if np.any(eta {sign} {edge}): return np.inf"
            )
    if cumulant:
        typed = parse(str(cumulant))
        script.assign("loss", script.printed(typed.tree, {typed.parameters[0]: "eta"}) + " - response * eta")
    else:
        for name, formula in (("mu", LINKS[family.link.name][1]), ("loss", LOSSES[family.name])):
            names = {x: x for x in ("response", "mu", "eta")}
            script.assign(name, script.printed(parse(formula, ["response"]).tree, names))
    value = script.call("sum", "weights * " * weighted + "loss")
    if glm.ridge:
        value += script.either(
            " + sum(stiffness * parameters^2) / 2", " + np.sum(stiffness * parameters**2) / 2"
        )
    if firth:
        variance = "weights * " * weighted + ("mu * (1 - mu)" if family.name == "binomial" else "mu")
        value += script.either(
            f" - c(determinant(crossprod(design, {variance} * design))$modulus) / 2",
            f" - np.linalg.slogdet(design.T * ({variance}) @ design)[1] / 2",
        )
    script.add(value, f"return {value}")
    script.lines[body:] = [*(script.indent + line for line in script.lines[body:]), script.either("}\n", "")]
    minimize(script, smooth=not on_edge, at_optimum=on_edge)
