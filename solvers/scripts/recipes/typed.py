"""Scripts for the models whose expression the user types."""

from functools import partial
from typing import Any

from ...formulas import Formula, parse, read_formula
from ...models.likelihood.distributions import DISTRIBUTIONS, SIGNATURES
from ..code import identifiers
from ..script import Script
from .optimizers import least_squares, minimize

# R's function without its d or p, and scipy's distribution. {0}, {1} and {2} are the arguments.
CALLS = {
    "normal": ("norm({y}, {0}, {1}", "norm({0}, {1})"),
    "lognormal": ("lnorm({y}, {0}, {1}", "lognorm({1}, scale=np.exp({0}))"),
    "student_t": ("student({y}, {0}, {1}, {2}", "t({0}, {1}, {2})"),
    "logistic": ("logis({y}, {0}, {1}", "logistic({0}, {1})"),
    "exponential": ("exp({y}, {0}", "expon(scale=1 / {0})"),
    "gamma": ("gamma({y}, {0}, {1}", "gamma({0}, scale=1 / {1})"),
    "weibull": ("weibull({y} - {2}, {0}, {1}", "weibull_min({0}, {2}, {1})"),
    "beta": ("beta({y}, {0}, {1}", "beta({0}, {1})"),
    "gumbel": ("gev({y}, {0}, {1}, 0", "gumbel_r({0}, {1})"),
    "gev": ("gev({y}, {0}, {1}, {2}", "genextreme(-{2}, {0}, {1})"),
    "gpd": ("gpd({y}, {0}, {1}", "genpareto({1}, scale={0})"),
    "poisson": ("pois({y}, {0}", "poisson({0})"),
    "binomial": ("binom({y}, {0}, {1}", "binom({0}, {1})"),
    "negative_binomial": ("nbinom({y}, mu = {0}, size = {1}", "nbinom({1}, {1} / ({1} + {0}))"),
}
_REDUCED = "reduced <- function(z, shape) if (all(shape == 0)) z else log1p(pmax(shape * z, -1)) / shape"
BEYOND_BASE_R = {  # Always on the log scale.
    "student": """
        dstudent <- function(y, df, mu, s, log) dt((y - mu) / s, df, log = TRUE) - base::log(s)
        pstudent <- function(y, df, mu, s, ...) pt((y - mu) / s, df, ...)""",
    "gev": f"""
        {_REDUCED}
        dgev <- function(y, mu, s, shape, log) {{
          w <- reduced((y - mu) / s, shape)
          ifelse(is.finite(w), -base::log(s) - (1 + shape) * w - exp(-w), -Inf)
        }}
        pgev <- function(y, mu, s, shape, lower.tail, log.p)
          pexp(exp(-reduced((y - mu) / s, shape)), lower.tail = !lower.tail, log.p = TRUE)""",
    "gpd": f"""
        {_REDUCED}
        dgpd <- function(y, s, shape, log) {{
          w <- reduced(y / s, shape)
          ifelse(is.finite(w), -base::log(s) - (1 + shape) * w, -Inf)
        }}
        pgpd <- function(y, s, shape, ...) pexp(reduced(y / s, shape), ...)""",
}


def objective(script: Script) -> None:
    """A function, or a loss summed over the rows."""
    has_data = script.model.needs_data
    if has_data:
        [expression] = _load(script, response=False).expressions
    else:
        expression = parse(script.spec.formula)
        script.variables = identifiers(expression.parameters)
    maximize = script.options["maximize"]
    value = script.code(
        expression.tree, bare=True, bracket=bool(script.weights or (maximize and not has_data))
    )
    if maximize:
        script.note("The optimiser minimises, so the sign is changed.")
    _minimize(script, "-" if maximize else "", value)


def nonlinear(script: Script) -> None:
    formula = _load(script, response=True)
    [curve], response = formula.expressions, parse(formula.response, script.frame.columns, data_only=True)
    height = script.code(curve.tree, bare=True)
    _define(script, "curve", height)
    linear = len(curve.linear) == len(curve.parameters)
    least_squares(script, script.code(response.tree, bare=True), height, linear=linear)


def likelihood(script: Script) -> None:
    formula = _load(script, distributions=SIGNATURES)
    whole, (in_r, in_scipy) = DISTRIBUTIONS[formula.function].support.whole, CALLS[formula.function]
    code = partial(script.code, bare=True, bracket=True)
    arguments = [*(code(expression.tree) for expression in formula.expressions), "0"]
    y, *rest = map(code, formula.main.left)

    def log_of(what: str, at: str) -> str:
        """The density, or the chance "below" or "above"."""
        if not script.in_r:
            method = {"below": "logcdf", "above": "logsf"}.get(what, "logpmf" if whole else "logpdf")
            return f"stats.{in_scipy.format(*arguments)}.{method}({at})"
        call = in_r.format(*arguments, y=at)
        if what == "density":
            return f"d{call}, log = TRUE)"
        return f"p{call}, lower.tail = {str(what == 'below').upper()}, log.p = TRUE)"

    rows = log_of("density", y)
    if formula.censoring == "Surv":
        seen = 1 + (set(formula.observed[1]) == {1, 2})
        rows = script.call("where", f"{rest[0]} == {seen}", rows, log_of("above", y))
    elif formula.censoring:
        low, high = rest
        last = f"{script.call('ceil', high)} - 1" if whole else high
        rows = script.call("where", f"{y} >= {high}", log_of("above", last), rows)
        rows = script.call("where", f"{y} <= {low}", log_of("below", low), rows)
    script.add(BEYOND_BASE_R.get(in_r.partition("(")[0], ""))
    _minimize(script, "-", script.either(f"suppressWarnings({rows})", rows))


def _minimize(script: Script, sign: str, value: str) -> None:
    """With data, `value` is code for each row's share."""
    if script.weights:
        value = f"{script.weighting(bare=True)} * {value}"
    value = sign + (script.call("sum", value) if script.model.needs_data else value)
    scope = "c(data, parameters)" if script.model.needs_data else "as.list(parameters)"
    script.add(f"objective <- function(parameters) with({scope}, {value})")
    _define(script, "objective", value)
    minimize(script, smooth=script.problem.objective.smooth)


def _load(script: Script, **how: Any) -> Formula:
    spec, frame = script.spec, script.frame
    formula = read_formula(spec.formula, frame, also=script.also, exclude=script.exclude, **how)
    script.load(formula.selection, formula.parameters)
    return formula


def _define(script: Script, function: str, value: str) -> None:
    """A Python function of the free parameters."""
    free = [script.variables[name] for name in script.by_name(script.route.start)]
    targets = ", ".join(free) if len(free) > 1 else f"[{free[0]}]"
    if not script.in_r:
        script.lines += [f"def {function}(parameters):", f"    {targets} = parameters", f"    return {value}"]
    script.lines.append("")
