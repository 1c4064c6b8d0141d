"""Maximum likelihood for a named distribution whose arguments are typed expressions.

distributions.py   densities and tails, as trees of typed formulas
objective.py       one typed formula for each row, which brings exact derivatives and an error bound with it
starts.py, checks.py (with limits.py) and report.py   the other parts of the problem
"""

from ...problem import Problem
from ..parts.model import WEIGHTS, Columns, Model, Question, Request
from ..parts.rows import on_rows, read_clauses, read_weights
lazy from ..typed.formula import slips
lazy from .checks import DensityChecks
lazy from .distributions import SIGNATURES
lazy from .objective import Density
lazy from .report import DensityReport
lazy from .starts import DensityStarts


def _build(request: Request) -> Problem:
    clauses = read_clauses(request, distributions=SIGNATURES)
    density = Density(request.spec, clauses, read_weights(request, clauses.selection))
    notices = slips(density.formula.expression, request.frame.columns, clauses.selection.columns)
    return on_rows(
        clauses.selection, notices, density, DensityStarts, DensityChecks(density), DensityReport(density)
    )


def _propose(columns: Columns) -> str | None:
    return f"{columns.measured[-1]} ~ normal(mu, sigma)" if columns.measured else None


LIKELIHOOD = Model(
    "likelihood",
    "Named distribution",
    "Fit normal, gamma, weibull, gev, beta, poisson and more. Their arguments are any expressions.",
    "y ~ weibull(shape, scale)",
    _build,
    _propose,
    (WEIGHTS,),
    typed=True,
    question=Question.DISTRIBUTION,
)
