"""Linear, logistic, Poisson and other generalized linear models."""

from functools import partial

from ...core.errors import InputError
from ...core.phrases import listed
from ...problem import Problem
from ..families.cumulant import Cumulant
from ..families.exponential import FAMILIES, Binomial, Family, Poisson, Squares, default_link
from ..families.links import LINKS
from ..families.response import observe
from ..parts.model import WEIGHTS, Model, Option, Question, Request
from ..parts.rows import numeric_response, read_design, read_weights
from .firth import Firth
from .objective import Glm
from .parts import linear_problem, takes_ridge

FIRTH = Option(
    "firth", "Firth's correction", "keep the estimates finite under separation", "switch", advanced=True
)
RIDGE = Option(
    "ridge", "Ridge penalty", "shrink the standardised coefficients; 1 is mild", "number", advanced=True
)
FAMILY = Option("family", "Family", "the distribution of the response", "choice", "gaussian", tuple(FAMILIES))
LINK = Option("link", "Link", "how the mean follows the terms", "choice", "canonical", ("canonical", *LINKS))
CUMULANT = Option("cumulant", "Cumulant g2(t)", "a family of your own, such as exp(t)", "text", advanced=True)


def _build(kind: type[Family] | None, request: Request) -> Problem:
    options = request.options
    kind = kind or FAMILIES[options["family"]]
    link = LINKS[options["link"]] if options.get("link") in LINKS else default_link(kind)
    if options.get("cumulant") and (options["link"] in LINKS or options["family"] != "gaussian"):
        raise InputError("A typed cumulant replaces the family and the link. Give one or the other.")
    if link.name not in kind.links:
        raise InputError(f"The {kind.name} family has no {link.name} link. It has {listed(kind.links)}.")
    design = read_design(request)
    weights = read_weights(request, design.selection)
    if options.get("cumulant"):
        family: Family = Cumulant(options["cumulant"], numeric_response(design), weights)
    else:
        family = observe(kind, link, design, weights)
    ridge, firth = options["ridge"] or 0.0, options.get("firth")
    if ridge < 0 or (ridge and firth):
        raise InputError("A ridge penalty must be positive, and cannot be combined with Firth's correction.")
    if ridge and not takes_ridge(family):
        raise InputError(f"The {family.name} family takes no ridge penalty. The linear model does.")
    if not firth:
        return linear_problem(Glm(request.spec, design, family, ridge))
    if isinstance(family, Binomial | Poisson) and family.canonical:
        return linear_problem(Firth(request.spec, design, family))
    raise InputError("Firth's correction needs the logit link, or Poisson's log link. Try a ridge penalty.")


LINEAR = Model(
    "linear",
    "Linear regression",
    "Least squares for a straight line or plane. Newton's method solves it in one step.",
    "y ~ x + group",
    partial(_build, Squares),
    lambda columns: columns.regression(columns.numbers),
    (WEIGHTS, RIDGE),
    curves=True,
)
LOGISTIC = Model(
    "logistic",
    "Logistic regression",
    "The probability of one of two outcomes, by maximum likelihood.",
    "outcome ~ x + group",
    partial(_build, Binomial),
    lambda columns: columns.regression(columns.binary),
    (WEIGHTS, FIRTH, RIDGE),
    question=Question.OUTCOME,
)
POISSON = Model(
    "poisson",
    "Poisson regression",
    "Counts whose mean changes by a factor with each predictor, by maximum likelihood.",
    "count ~ x + group",
    partial(_build, Poisson),
    lambda columns: columns.regression(columns.counts),
    (WEIGHTS, FIRTH, RIDGE),
    question=Question.OUTCOME,
)
GLM = Model(
    "glm",
    "Generalized linear model",
    "Any of four families with a choice of link, or a family typed as its cumulant function.",
    "y ~ x + offset(log(exposure))",
    partial(_build, None),
    lambda columns: columns.regression(columns.numbers),
    (FAMILY, LINK, CUMULANT, WEIGHTS, FIRTH, RIDGE),
)
