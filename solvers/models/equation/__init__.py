"""Newton's method for equations: one or several, in as many unknowns."""

from ...core.errors import InputError
from ...problem import Problem
from ..parts.model import Model, Question, Request
from .checks import RootChecks
from .objective import System
from .report import RootReport
from .starts import RootStarts
lazy from ...formulas import read_equations


def _build(request: Request) -> Problem:
    equations = read_equations(request.spec.formula)
    if not equations[0].parameters:
        raise InputError("The equation has no unknown to solve for. Add one, as in x^2 = 2.")
    system = System(request.spec, equations)
    return Problem(system, RootStarts, RootChecks(system), RootReport(system))


EQUATION = Model(
    "equation",
    "Equations",
    "Solve an equation, or several with ';' between them, by Newton's method for roots. Needs no data.",
    "x^2 = 2",
    _build,
    lambda columns: "x^2 = 2",
    needs_data=False,
    typed=True,
    question=Question.MATHEMATICS,
)
