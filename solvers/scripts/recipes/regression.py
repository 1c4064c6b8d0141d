"""Scripts for linear and generalized linear models."""

import math
from dataclasses import dataclass

import numpy as np

from ...formulas import parse
from ..printing import printed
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
# Each family's canonical link; and the range of eta, for the links that do not allow every value.
CANONICAL = {"gaussian": "identity", "binomial": "logit", "poisson": "log", "gamma": "inverse"}
RANGES = {
    ("gaussian", "sqrt"): (0, math.inf),
    ("binomial", "log"): (-math.inf, 0),
    ("binomial", "identity"): (0, 1),
    **{(x, link): (0, math.inf) for x in ("poisson", "gamma") for link in ("identity", "sqrt", "inverse")},
}
EDGE = 1e-9  # Rounding may put eta this far beyond its range.


@dataclass(frozen=True)
class Family:
    name: str
    link: str

    @property
    def linear(self) -> bool:
        return (self.name, self.link) == ("gaussian", "identity")

    @property
    def range(self) -> tuple[float, float]:
        return RANGES.get((self.name, self.link), (-math.inf, math.inf))


def regression(script: Script, name: str = "", link: str = "") -> None:
    """The family and the link come from the options, unless the model fixes them."""
    name, link = name or str(script.options["family"]), link or str(script.options.get("link"))
    terms, family = Terms(script), Family(name, link if link in LINKS else CANONICAL[name])
    on_edge = _ends_on_edge(script, terms, family)
    unusual = any(script.options.get(option) for option in ("ridge", "firth", "cumulant"))
    unusual |= script.bounded or on_edge or (len(terms.left) == 2 and name != "binomial")
    if not (unusual or family.linear or script.reaches("fisher")):
        if family.link == CANONICAL[name]:
            script.start_at_optimum()
        else:  # Scoring can be repelled by the optimum itself.
            unusual = True
    if unusual:
        _by_optimizer(script, terms, family, on_edge)
    elif script.in_r:
        _by_r(script, terms, family)
    else:
        _by_statsmodels(script, terms, family)


def _ends_on_edge(script: Script, terms: Terms, family: Family) -> bool:
    """Whether some row's linear predictor ends on the edge of its range, as judged by its largest size."""
    if script.route.end is None:
        return False
    offset, (low, high) = terms.design.offset, family.range
    eta = terms.design.matrix @ script.route.end + (0 if offset is None else offset)
    near = 10 * EDGE * np.abs(eta).max()
    return bool(eta.min() < low + near or eta.max() > high - near)


def _response(terms: Terms, family: Family, *, bare: bool = False) -> str:
    """Code for a response of one column. Two outcomes become 0 and 1."""
    outcome = terms.outcome() if family.name == "binomial" or family.link == "logit" else None
    return outcome or terms.script.code(terms.left[0].expression.tree, bare=bare)


def _define(script: Script, terms: Terms, family: Family) -> tuple[bool, bool]:
    """Defines `design` and `response`, and says whether also `weights` and `offset`."""
    terms.define()
    weights = [script.weighting()] if script.weights else []
    if len(terms.left) == 2:
        successes, failures = map(terms.code, terms.left)
        script.assign("trials", f"{successes} + {failures}")
        script.assign("response", f"{successes} / {script.language.functions['max']}(trials, 1e-300)")
        weights.append("trials")
    else:
        script.assign("response", _response(terms, family))
    if weights:
        script.assign("weights", " * ".join(weights))
    if offset := terms.offset():
        script.assign("offset", offset)
    return bool(weights), bool(offset)


def _by_r(script: Script, terms: Terms, family: Family) -> None:
    exists = script.route.end is not None  # Otherwise R's own tolerances are better at spotting why not.
    if (right := terms.r_formula()) is None:
        terms.define()
        right = "0 + design"
    if offset := terms.offset(bare=True):
        right += f" + offset({offset})"
    if len(terms.left) == 2:
        left = f"cbind({', '.join(script.code(x.expression.tree, bare=True) for x in terms.left)})"
    else:
        left = _response(terms, family, bare=True)
    weights = f", weights = {script.weighting(bare=True)}" if script.weights else ""
    if family.linear:
        script.assign("fit", f"lm({left} ~ {right}, data{weights}{', tol = 1e-12' * exists})")
    else:
        script.start()
        kind = "Gamma" if family.name == "gamma" else family.name
        # glm stops when the deviance changes by epsilon*(deviance + 0.1), and a Gaussian one has units.
        shrink = (
            f" * min(1, with(data, var({left})))"
            if family.name == "gaussian" and family.link != "logit"
            else ""
        )
        control = f", control = list(epsilon = 1e-13{shrink}, maxit = 500)" * exists
        script.assign(
            "fit",
            f'glm({left} ~ {right}, {kind}(link = "{family.link}"), data{weights},\n'
            f"  start = start{control})",
        )
    script.lines.append("print(summary(fit))")
    script.finish("coef(fit)")


def _by_statsmodels(script: Script, terms: Terms, family: Family) -> None:
    weighted, shifted = _define(script, terms, family)
    if weighted:
        script.note("statsmodels would count rows of no weight in its degrees of freedom.")
        script.assign("used", "weights > 0")
        for name in ("design", "response", "weights", *["offset"] * shifted):
            script.assign(name, f"{name}[used]")
    solver = "pinv" if script.route.end is None else "qr"  # pinv takes badly scaled columns for collinear.
    if family.linear:
        data = f"response{' - offset' * shifted}, design"
        model = f"sm.WLS({data}, weights)" if weighted else f"sm.OLS({data})"
        script.assign("fit", f'{model}.fit(method="{solver}")')
    else:
        script.start()
        link = f"sm.families.links.{LINKS[family.link][0]}()"
        script.assign("family", f"sm.families.{family.name.title()}({link}, check_link=False)")
        extras = ", offset=offset" * shifted + ", var_weights=weights" * weighted
        script.assign("model", f"sm.GLM(response, design, family{extras})")
        script.assign(
            "fit",
            f'model.fit(list(start.values()), wls_method="{solver}", maxiter=500,\n'
            '    tol_criterion="params", rtol=1e-10, atol=1e-100)',
        )
    script.lines.append("print(fit.summary())")
    script.finish("np.asarray(fit.params)")


def _by_optimizer(script: Script, terms: Terms, family: Family, on_edge: bool) -> None:
    language, options = script.language, script.options
    if options.get("firth") and script.fixed:
        raise script.refuse("Firth's correction with fixed coefficients")
    weighted, shifted = _define(script, terms, family)
    script.add("", "design = design.to_numpy()")

    def code(formula: str) -> str:
        names = {name: name for name in ("response", "mu", "eta")}
        return printed(parse(formula, ["response"]).tree, language, names)

    steps = {
        "eta": script.either("drop(design %*% parameters)", "design @ parameters") + " + offset" * shifted
    }
    if options.get("cumulant"):
        cumulant = parse(str(script.options["cumulant"]))
        steps["loss"] = (
            printed(cumulant.tree, language, {cumulant.parameters[0]: "eta"}) + " - response * eta"
        )
    else:
        steps |= {"mu": code(LINKS[family.link][1]), "loss": code(LOSSES[family.name])}
    value = f"{language.maths}sum({'weights * ' * weighted}loss)"
    if options.get("ridge"):
        script.note("The ridge penalty times the variance of each column, but for the intercept.")
        variances = np.array([column.var() or 1.0 for column in terms.design.matrix.T])
        variances[0] *= not terms.design.has_intercept
        script.assign("stiffness", language.numbers(float(options["ridge"] or 0) * variances[script.free]))
        value += f" + {language.maths}sum(stiffness * parameters{language.power}2) / 2"
    if options.get("firth"):
        variance = "weights * " * weighted + ("mu * (1 - mu)" if family.name == "binomial" else "mu")
        steps["information"] = script.either(
            f"crossprod(design, {variance} * design)", f"design.T * ({variance}) @ design"
        )
        value += script.either(
            " - c(determinant(information)$modulus) / 2", " - np.linalg.slogdet(information)[1] / 2"
        )
    script.note(
        f"{script.either('glm', 'statsmodels')} is not suited to this fit, so its loss is minimised directly."
    )
    body = [f"{name} {language.gets} {step}" for name, step in steps.items()]
    if np.isfinite(family.range).any():
        edges = (("<", family.range[0] - EDGE), (">", family.range[1] + EDGE))
        tests = [f"{language.maths}any(eta {sign} {edge!r})" for sign, edge in edges if math.isfinite(edge)]
        body.insert(
            1,
            script.either(
                f"if ({' || '.join(tests)}) return(Inf)", f"if {' or '.join(tests)}: return np.inf"
            ),
        )
    body.append(script.either(value, f"return {value}"))
    script.add("objective <- function(parameters) {", "def objective(parameters):")
    script.lines += [*(language.indent + line for line in body), script.either("}\n", "")]
    if on_edge:
        script.start_at_optimum()
    minimize(script, smooth=not on_edge)
