"""What regressions on one linear predictor and on several have in common: their designs."""

from collections.abc import Callable, Iterable

import numpy as np

from ...core.spec import Spec
from ...geometry import Geometry, Walls
from ...numerics.arrays import Array, Index
from ...numerics.conditioning import condition
from ..parts.regression import Likelihood, Regression, Ridge, Rows
from .predictor import Linear, Tallied
from .several import Output, Several
lazy from ...formulas import Design, without

MANY_LEVELS = 16


class Part:
    """One design of a model. Its matrix may be overwritten with orthogonal columns; `dual` restores them."""

    places: Index  # (uses, columns): where each use of the design has its coefficients among the parameters.
    signs: Array | float = 1.0  # Of its coefficients, relative to the parameters.
    prefix = ""  # Of its terms' names.
    scope = "In every row"  # Where a relation among its columns holds.

    def __init__(self, formula: str, design: Design, weights: Array | None) -> None:
        self.formula, self.design, self.places = formula, design, np.arange(len(design.names))[None]
        # From the model's whole formula and a new one for this part, to the new whole.
        self.written: Callable[[str, str], str] = lambda _, own: own
        matrix, basis, dual, self.relations, self.gram = condition(
            design.matrix, design.has_intercept, weights
        )
        self.geometry = Geometry(len(design.names), basis, dual=dual)
        self.predictor = _predictor(design) if dual is None else Linear(matrix, design.offset)

    @property
    def outputs(self) -> list[Output]:
        return [Output(self.predictor, places) for places in self.places]

    @property
    def lengths(self) -> Array:
        """The root mean square of each of the user's columns; 1 for a column of zeros."""
        lengths = np.sqrt((self.geometry.dual * (self.gram @ self.geometry.dual)).sum(axis=0))
        return np.where(lengths > 0, lengths, 1.0)

    def rows(self, rows: Rows = slice(None)) -> Array:
        """In the user's own columns."""
        matrix = self.predictor.matrix[rows]
        return matrix if self.geometry.plain else matrix @ self.geometry.dual

    def without(self, whole: str, terms: Iterable[str]) -> str:
        """The model's formula, with those terms taken out of this part."""
        formula = self.formula
        for name in terms:
            formula = without(formula, name, self.design.selection.table_columns)
        return self.written(whole, formula)


class LinearModel[Kind: Linear | Several](Regression[Kind]):
    """Parameters that belong to no part, such as a scale, are positive."""

    method = "damped-newton"
    firth = False  # Firth's penalty keeps its estimates finite.
    outputs: list[Output]

    def __init__(
        self,
        spec: Spec,
        names: tuple[str, ...],
        parts: list[Part],
        predictor: Kind,
        likelihood: Likelihood,
        ridge: float = 0.0,
        walls: Walls | None = None,
    ) -> None:
        """`ridge` penalises the squared coefficients, each per standard deviation of its column."""
        size = len(names)
        self.parts, self.design, self.positive = parts, parts[0].design, np.ones(size, bool)
        basis, dual, self.units, self.stiffness = np.eye(size), np.eye(size), np.ones(size), np.zeros(size)
        for part in parts:
            own, at = part.geometry, part.places
            block = at[:, :, None], at[:, None, :]
            basis[block], dual[block] = (own.basis.T * part.signs).T, own.dual * part.signs
            self.units[at], self.positive[at] = np.sqrt(part.gram.diagonal()), False
            if ridge:
                self.stiffness[at] = [ridge * (column.var() or 1.0) for column in part.rows().T]
                self.stiffness[at[:, 0]] *= not part.design.has_intercept
        geometry = Geometry(size, None if (dual == np.eye(size)).all() else basis, dual=dual, walls=walls)
        geometry.lower[self.positive] = 0.0
        penalty = Ridge(self.stiffness, np.eye(size)) if ridge else None
        super().__init__(spec, names, predictor, likelihood, geometry, penalty)
        self.convex = likelihood.convex

    def change(self, moves: Array, rows: Rows = slice(None)) -> Array:
        """What those moves in the parameters add to each output."""
        return self.predictor.product(self.coefficients(moves), rows)


def _predictor(design: Design) -> Linear:
    main_effects = [
        term.indices
        for term in design.terms
        if term.categorical and len(term.columns) == 1 and ":" not in term.name
    ]
    widest = max(main_effects, key=len, default=())
    if len(widest) < MANY_LEVELS:
        return Linear(design.matrix, design.offset)
    return Tallied(design.matrix, design.offset, slice(widest[0], widest[-1] + 1))
