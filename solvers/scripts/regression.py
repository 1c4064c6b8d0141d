"""Scripts for linear and generalized linear models."""

import math

from ..formulas import parse
from ..models.glm.cumulant import Cumulant
from ..models.glm.families import EDGE, Squares
from ..models.glm.penalized import Firth, Penalized, Ridge
from ..models.glm.problem import Glm
from .design import Terms
from .optimizers import minimize
from .printing import printed
from .script import Script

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


def regression(script: Script) -> None:
    problem = script.problem
    assert isinstance(problem, Glm)
    terms, family = Terms(script), problem.family
    on_edge = _ends_on_edge(script, problem)
    unusual = isinstance(problem, Penalized) or isinstance(family, Cumulant)
    unusual |= script.bounded or on_edge or (len(terms.left) == 2 and family.name != "binomial")
    if not (unusual or _is_linear(problem) or script.reaches("fisher")):
        if family.canonical:
            script.start_at_optimum()
        else:  # Scoring can be repelled by the optimum itself.
            unusual = True
    if unusual:
        _by_optimizer(script, terms, problem, on_edge)
    elif script.in_r:
        _by_r(script, terms, problem)
    else:
        _by_statsmodels(script, terms, problem)


def _is_linear(problem: Glm) -> bool:
    return isinstance(problem.family, Squares) and problem.family.canonical


def _ends_on_edge(script: Script, problem: Glm) -> bool:
    """Whether some row's linear predictor ends on the edge of the link's domain."""
    if script.route.end is None or not problem.bounded:
        return False
    eta = problem.eta(script.route.end[None])
    return bool(eta.min() < problem.family.low + 1e-8 or eta.max() > problem.family.high - 1e-8)


def _response(terms: Terms, problem: Glm, *, bare: bool = False) -> str:
    """Code for a response of one column. Two outcomes become 0 and 1."""
    [factor] = terms.left
    if problem.family.name == "binomial" or problem.family.link.name == "logit":
        values = terms.values(factor)
        if terms.is_category(factor) or (values != problem.family.response).any():
            return terms.indicators(factor)[-1]
    return terms.script.code(factor.expression.tree, bare=bare)


def _define(script: Script, terms: Terms, problem: Glm) -> tuple[bool, bool]:
    """Defines `design` and `response`, and says whether also `weights` and `offset`."""
    terms.define()
    weights = [script.column(script.weights)] if script.weights else []
    if len(terms.left) == 2:
        successes, failures = map(terms.code, terms.left)
        script.assign("trials", f"{successes} + {failures}")
        script.assign("response", f"{successes} / {script.language.functions['max']}(trials, 1e-300)")
        weights.append("trials")
    else:
        script.assign("response", _response(terms, problem))
    if weights:
        script.assign("weights", " * ".join(weights))
    if offset := terms.offset():
        script.assign("offset", offset)
    return bool(weights), bool(offset)


def _by_r(script: Script, terms: Terms, problem: Glm) -> None:
    family = problem.family
    exists = script.route.end is not None  # Otherwise R's own tolerances are better at spotting why not.
    if (right := terms.r_formula()) is None:
        terms.define()
        right = "0 + design"
    if offset := terms.offset(bare=True):
        right += f" + offset({offset})"
    if len(terms.left) == 2:
        left = f"cbind({', '.join(script.code(x.expression.tree, bare=True) for x in terms.left)})"
    else:
        left = _response(terms, problem, bare=True)
    weights = f", weights = {script.variables[script.weights]}" if script.weights else ""
    if _is_linear(problem):
        script.assign("fit", f"lm({left} ~ {right}, data{weights}{', tol = 1e-12' * exists})")
    else:
        script.start()
        kind = "Gamma" if family.name == "gamma" else family.name
        script.assign(
            "fit",
            f'glm({left} ~ {right}, {kind}(link = "{family.link.name}"), data{weights},\n'
            f"  start = start{', control = list(epsilon = 1e-13, maxit = 500)' * exists})",
        )
    script.lines.append("print(summary(fit))")
    script.finish("coef(fit)")


def _by_statsmodels(script: Script, terms: Terms, problem: Glm) -> None:
    family = problem.family
    weighted, shifted = _define(script, terms, problem)
    solver = "pinv" if script.route.end is None else "qr"  # pinv takes badly scaled columns for collinear.
    if _is_linear(problem):
        data = f"response{' - offset' * shifted}, design"
        model = f"sm.WLS({data}, weights)" if weighted else f"sm.OLS({data})"
        script.assign("fit", f'{model}.fit(method="{solver}")')
    else:
        script.start()
        link = f"sm.families.links.{LINKS[family.link.name][0]}()"
        script.assign("family", f"sm.families.{family.name.title()}({link}, check_link=False)")
        extras = ", offset=offset" * shifted + ", var_weights=weights" * weighted
        script.assign("model", f"sm.GLM(response, design, family{extras})")
        script.assign(
            "fit",
            f'model.fit(list(start.values()), wls_method="{solver}", maxiter=500,\n'
            '    tol_criterion="params", rtol=1e-10, atol=1e-14)',
        )
    script.lines.append("print(fit.summary())")
    script.finish("np.asarray(fit.params)")


def _by_optimizer(script: Script, terms: Terms, problem: Glm, on_edge: bool) -> None:
    family, language = problem.family, script.language
    if isinstance(problem, Firth) and script.fixed:
        raise script.refuse("Firth's correction with fixed coefficients")
    weighted, shifted = _define(script, terms, problem)
    script.add("", "design = design.to_numpy()")

    def code(formula: str) -> str:
        names = {name: name for name in ("response", "mu", "eta")}
        return printed(parse(formula, ["response"]).tree, language, names)

    steps = {
        "eta": script.either("drop(design %*% parameters)", "design @ parameters") + " + offset" * shifted
    }
    if isinstance(family, Cumulant):
        cumulant = parse(str(script.options["cumulant"]))
        steps["loss"] = (
            printed(cumulant.tree, language, {cumulant.parameters[0]: "eta"}) + " - response * eta"
        )
    else:
        steps |= {"mu": code(LINKS[family.link.name][1]), "loss": code(LOSSES[family.name])}
    value = f"{language.maths}sum({'weights * ' * weighted}loss)"
    if isinstance(problem, Ridge):
        script.note("The ridge penalty times the variance of each column, but for the intercept.")
        script.assign("stiffness", language.numbers(problem.stiffness[script.free]))
        value += f" + {language.maths}sum(stiffness * parameters{language.power}2) / 2"
    if isinstance(problem, Firth):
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
    if problem.bounded:
        edges = (("<", family.low - EDGE), (">", family.high + EDGE))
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
