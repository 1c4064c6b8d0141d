"""A named distribution's log-likelihood, from R's d and p functions or from scipy.stats."""

from ...formulas import Node
from ...models.likelihood.distributions import DISTRIBUTIONS, SIGNATURES
from ..script import Script
from .optimizers import minimize
from .typed import define, load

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


def likelihood(script: Script) -> None:
    formula = load(script, distributions=SIGNATURES)
    whole, (in_r, in_scipy) = DISTRIBUTIONS[formula.function].support.whole, CALLS[formula.function]

    def code(tree: Node) -> str:
        if tree.kind == "number" and abs(tree.value) == float("inf"):
            return "-" * (tree.value < 0) + script.either("Inf", "np.inf")
        return script.code(tree, bare=True, bracket=True)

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

    rows, choose = log_of("density", y), script.either("ifelse", "np.where")
    if formula.censoring == "Surv":
        seen = 1 + (set(formula.observed[1]) == {1, 2})
        rows = f"{choose}({rest[0]} == {seen}, {rows}, {log_of('above', y)})"
    elif formula.censoring:
        low, high = rest
        last = f"{script.either('ceiling', 'np.ceil')}({high}) - 1" if whole else high
        rows = f"{choose}({y} >= {high}, {log_of('above', last)}, {rows})"
        rows = f"{choose}({y} <= {low}, {log_of('below', low)}, {rows})"
    if script.weights:
        rows = f"{script.weighting(bare=True)} * {rows}"
    value = f"-{script.language.maths}sum({rows})"
    script.add(BEYOND_BASE_R.get(in_r.partition("(")[0], ""), "")
    script.add(f"objective <- function(parameters) with(c(data, parameters), suppressWarnings({value}))", "")
    define(script, "objective", value)
    minimize(script, smooth=script.problem.objective.smooth)
