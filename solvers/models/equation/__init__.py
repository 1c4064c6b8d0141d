"""Newton's method for equations: one or several, in as many unknowns."""

import numpy as np

from ...core.charts import Bars, Chart
from ...core.errors import InputError
from ...numerics.arrays import Array
from ...problem import Problem, Report, Sampling
from ..parts.model import Model, Question, Request
from .checks import RootChecks
from .objective import System
from .starts import RootStarts
lazy from ...formulas import read_equations


class RootReport(Report[System]):
    def sampling(self, point: Array) -> Sampling | str:
        return "A root has no standard errors."

    @np.errstate(all="ignore")
    def charts(self, point: Array) -> tuple[Chart, ...]:
        """How far each equation is from holding, unless the landscape can draw the tangents instead."""
        system = self.objective
        if len(system.labels) == system.geometry.dimension <= 2:
            return ()
        bars = Bars(np.arange(len(system.labels), dtype=float), system.residuals(point[None])[0], 0.8)
        return (Chart("", "left side − right side", (bars,), x_names=tuple(system.labels)),)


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
