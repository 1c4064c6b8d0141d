"""Mixed models: regressions in which some effects differ at random between groups of rows.

bars          the formula's random terms
effects       the linear algebra of the random effects, which are integrated out and are not parameters
likelihoods   exact for a Gaussian response, and by Laplace's approximation for the others
covariance    standard deviations and correlations, and the coordinates in which methods move them
objective     all of those together; checks, simpler and parts make it a whole problem
"""

from dataclasses import replace

from ...core.errors import InputError
from ...problem import Problem
from ..families.exponential import FAMILIES, default_link
from ..families.response import observe
from ..linear.objective import Glm
from ..parts.model import WEIGHTS, Columns, Model, Option, Request
from ..parts.proposals import LAYOUT_NAME
from ..parts.rows import on_rows, read_weights, require_size, weight_columns
from .bars import random_terms, read_bars
from .checks import MixedChecks
from .objective import Mixed
from .parts import MixedReport, MixedStarts
from .simpler import REGRESSIONS
lazy from ...formulas import design

FAMILY = Option("family", "Family", "the response's distribution", "choice", "gaussian", tuple(REGRESSIONS))
ML = Option("ml", "Maximum likelihood", "instead of REML, to compare fixed terms", "switch", False)


def _build(request: Request) -> Problem:
    spec, kind = request.spec, FAMILIES[request.options["family"]]
    formula, bars = read_bars(spec.formula, request.frame.columns)
    also = [*weight_columns(request), *(column for bar in bars for column in bar.columns)]
    fixed = design(formula, request.frame, also=also, exclude=request.exclude)
    assert fixed.response is not None
    outcome = {factor.column for factor in fixed.response.factors}
    for bar in bars:
        if repeated := outcome.intersection(bar.columns):
            raise InputError(f"{repeated.pop()} is the response, so it cannot also be in {bar}.", bar.span)
    terms = random_terms(bars, fixed.selection)
    count = len(fixed.names) + sum(len(term.parameters) for term in terms) + (kind.name == "gaussian")
    require_size(count, "This mixed model")
    family = observe(kind, default_link(kind), fixed, read_weights(request, fixed.selection))
    glm = Glm(replace(spec, formula=formula, fix={}, bound={}), fixed, family)
    mixed = Mixed(spec, glm, terms, not request.options["ml"])
    return on_rows(fixed.selection, fixed.notices, mixed, MixedStarts, MixedChecks(mixed), MixedReport(mixed))


def _propose(columns: Columns) -> str | None:
    blocks = [name for name in columns.usable if LAYOUT_NAME.fullmatch(name)]
    several = [name for name in columns.categories if name not in columns.binary]
    groups = columns.groups or blocks or several or columns.categories
    if not groups:
        return None
    others = replace(columns, usable=tuple(name for name in columns.usable if name != groups[-1]))
    fixed = others.regression(columns.numbers)
    return fixed and f"{fixed} + (1 | {groups[-1]})"


MIXED = Model(
    "mixed",
    "Mixed model",
    "A regression for rows that come in groups, whose baselines or slopes differ at random.",
    "y ~ x + (x | group)",
    _build,
    _propose,
    (FAMILY, ML, WEIGHTS),
)
