"""The coefficients of one or more designs, and any positive parameters, as one regression."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from ...core.errors import InputError
from ...core.spec import Spec
from ...geometry import Geometry, Walls
from ...numerics.arrays import Array, Index, where
from ...problem import Objective
from ..linear.objective import Glm
from ..parts.model import Request
from ..parts.regression import Likelihood, Regression, Ridge, Rows
from ..parts.rows import require_size, weight_columns
from .predictors import Output, Several, VectorLikelihood
lazy from ...formulas import Design, design

SETTLED = 1e-13  # The share of the value that a refit may leave.


def read_part(request: Request, formula: str, also: Iterable[str] = ()) -> Design:
    """The design of one part of the formula, on the rows that also have those columns."""
    columns = [*weight_columns(request), *also]
    return design(formula, request.frame, also=columns, exclude=request.exclude)


@dataclass(frozen=True, eq=False)
class Part:
    """A design. Its plain regression conditions its columns, checks them, and gives a first guess."""

    glm: Glm
    places: Index  # (uses, columns): where each use of the design has its coefficients among the parameters.
    written: Callable[[str, str], str] = lambda _, own: own  # The whole formula, with this part's replaced.
    prefix: str = ""  # Of its terms' names.
    signs: Array | float = 1.0  # Of its coefficients, relative to the parameters.

    @staticmethod
    def plain(formula: str, design: Design, likelihood: Likelihood) -> Glm:
        return Glm(Spec("glm", formula), design, likelihood)

    @property
    def outputs(self) -> list[Output]:
        return [Output(self.glm.predictor, places) for places in self.places]


class VectorGlm(Regression[Several]):
    """Parameters that belong to no part, such as a scale, are positive."""

    method = "damped-newton"
    likelihood: VectorLikelihood

    def __init__(
        self,
        request: Request,
        names: Sequence[str],
        parts: list[Part],
        outputs: list[Output],
        likelihood: VectorLikelihood,
        walls: Walls | None = None,
    ) -> None:
        require_size(size := len(names), "This model")
        if repeated := [name for name in names if names.count(name) > 1]:
            raise InputError(f"Two parameters would be named {repeated[0]}. Wrap that column in I().")
        if (ridge := request.options["ridge"] or 0.0) < 0:
            raise InputError("A ridge penalty must be positive.")
        self.parts, self.design, self.positive = parts, parts[0].glm.design, np.ones(size, bool)
        basis, dual, self.units, self.stiffness = np.eye(size), np.eye(size), np.ones(size), np.zeros(size)
        for part in parts:
            glm, at = part.glm, part.places
            block = at[:, :, None], at[:, None, :]
            basis[block], dual[block] = (glm.geometry.basis.T * part.signs).T, glm.geometry.dual * part.signs
            self.units[at], self.positive[at] = np.sqrt(glm.gram.diagonal()), False
            if ridge:  # Per standard deviation of each column, as in a GLM.
                variances = glm.design_rows(slice(None)).var(axis=0)
                self.stiffness[at] = ridge * np.where(variances > 0, variances, 1.0)
                self.stiffness[at[:, 0]] *= not glm.design.has_intercept
        plain = np.array_equal(dual, np.eye(size))
        geometry = Geometry(size, None if plain else basis, dual=dual, walls=walls)
        geometry.lower[self.positive] = 0.0
        penalty = Ridge(self.stiffness, np.eye(size)) if ridge else None
        super().__init__(request.spec, tuple(names), Several(outputs, size), likelihood, geometry, penalty)
        self.convex = likelihood.convex
        if not likelihood.canonical:
            self.offers = Objective.offers

    def change(self, moves: Array, rows: Rows = slice(None)) -> Array:
        """What those moves in the parameters add to each output."""
        return self.predictor.product(self.coefficients(moves), rows)


def refitted(objective: Objective, points: Array, geometry: Geometry, limit: int = 60) -> tuple[Array, Array]:
    """The best points that the geometry allows, where that is a convex problem; and their values.

    By Newton's method with halved steps, for the proofs and starts that a model needs before any run.
    """
    local, reach = objective.derivatives(points, "exact"), np.ones((len(points), 1))
    for _ in range(limit):
        steps = reach * (geometry.lowest(points, local) - points)
        gains = -np.sum(local.gradient * (steps @ geometry.dual.T), axis=1)
        if not (gains > SETTLED * np.abs(local.value)).any():
            break
        trial = objective.derivatives(points + steps, "exact")
        better = trial.value <= local.value
        points, local = where(better, points + steps, points), where(better, trial, local)
        reach = np.where(better[:, None], np.minimum(4 * reach, 1.0), reach / 4)
    return points, local.value
