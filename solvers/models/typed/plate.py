"""One curve, fitted to each of many small sets of rows at once."""

from dataclasses import replace

import numpy as np

from ...numerics.arrays import Array, Index, Mask, dot
from ...problem import Plate, Sampling
from ..families.exponential import Squares, least_squares
from ..parts import adequacy
from ..parts.regression import Rows
from .formula import Typed
from .search.starts import CurveStarts
from .separable import Curve
lazy from ...formulas.syntax import column

NUMBER, RESPONSE, SCALE = "`number", "`response", "`scale"  # No formula can have these names.
EXAMPLES = 3  # Sets of rows from which starts are drawn,
EACH = 3  # and starts from each.
UNEXPLAINED = 0.1  # A curve that leaves more of the variance than this might have missed a feature.


class Residuals(Typed):
    """Each point's weighted residuals, on the rows of its own set. Short sets are padded with no weight."""

    def __init__(self, curve: Curve, sets: Index) -> None:
        formula, rows = curve.predictor, np.where(sets < 0, sets[:, :1], sets)
        self.response = curve.likelihood.response[rows]
        self.scale = (sets >= 0) * np.sqrt(curve.likelihood.weigh(1.0, rows))
        self.columns = {name: values[rows] for name, values in formula.data.items()}
        self.positions, tree = np.arange(sets.size).reshape(sets.shape), formula.expression.tree
        residual = (tree - column(RESPONSE)) * column(SCALE)
        data = self.columns | {RESPONSE: self.response, SCALE: self.scale}
        expression = replace(formula.expression, tree=residual, parameters=(*formula.names, NUMBER))
        super().__init__(expression, {name: values.ravel() for name, values in data.items()}, sets.shape[1])

    def at(self, points: Array, rows: Rows) -> Index:
        return self.positions[np.nan_to_num(points[:, -1]).astype(np.intp)][:, rows]


class CurvePlate(Plate):
    def __init__(self, whole: Curve, sets: Index) -> None:
        """`sets` has the positions of each set's rows, padded with -1."""
        self.whole, self.sets, self.residuals = whole, sets, Residuals(whole, sets)
        zeros = least_squares(np.zeros(sets.shape[1]), None)
        self.objective = curve = Curve(whole.spec.fixing({NUMBER: 0}), self.residuals, zeros)
        self.starts = CurveStarts(curve, curve.fixed)
        self.searched, self.nonlinear = self.starts.searched, self.starts.nonlinear

    def guess(self, random: np.random.Generator) -> Array:
        guesses = []
        for rows in random.permutation(self.sets)[:EXAMPLES]:
            own = CurveStarts(self.whole.keep(rows[rows >= 0]), self.whole.fixed)
            guesses.append(own.guess(random)[:EACH])
            if (own.search and len(own.search.terms) > 1) or self.residuals.frequencies.any():
                return np.empty(0)  # Waves, and sums of peaks or decays, have too many optima.
        return np.pad(np.vstack(guesses), ((0, 0), (0, 1)))

    def canonical(self, points: Array) -> Array:
        return self.starts.canonical(points)

    def fits_well(self, points: Array) -> Mask:
        own, data = points[:, -1].astype(np.intp), self.residuals.columns
        response, scale = self.residuals.response[own], self.residuals.scale[own]
        residuals = self.residuals.outputs(points, slice(None))
        centred = scale * (response - (dot(scale**2, response) / dot(scale, scale))[:, None])
        well = dot(residuals, residuals) < UNEXPLAINED * dot(centred, centred)
        x = next(iter(data.values()))[own] if len(data) == 1 else response + residuals / scale
        steps = np.diff(np.take_along_axis(residuals, np.where(scale > 0, x, np.inf).argsort(axis=1), 1))
        for row in np.flatnonzero(
            well & (dot(steps, steps) < 2.5 * (1 - adequacy.GROSS) * dot(residuals, residuals))
        ):
            used = scale[row] > 0
            well[row] = not any(
                adequacy.patterned(x[row, used], "", (scale[row] * response[row])[used], residuals[row, used])
            )
        return well

    def sampling(self, number: int, value: float) -> Sampling:
        whole, rows = self.whole.likelihood, self.sets[number][self.sets[number] >= 0]
        assert isinstance(whole, Squares)
        own = type(whole)(
            whole.link, whole.response[rows], None if whole.weights is None else whole.weights[rows]
        )
        return own.sampling(value, self.whole.geometry.dimension, lambda: own.response)
