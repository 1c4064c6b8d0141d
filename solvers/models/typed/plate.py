"""One curve, fitted to each of many small sets of rows at once."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ...numerics.arrays import EPS, Array, Index, Mask, dot
from ...problem import Plate, Sampling
from ..families.exponential import Squares, least_squares
from ..parts import adequacy
from ..parts.regression import Jacobian, Rows
from .formula import Typed, symmetric
from .search.starts import CurveStarts
from .separable import Curve

NUMBER = "#"  # The name of the last parameter, which no formula can have.
EXAMPLES = 3  # Sets of rows from which starts are drawn,
EACH = 3  # and starts from each.
UNEXPLAINED = 0.1  # A curve that leaves more of the variance than this might have missed a feature.


class Residuals(Typed):
    """Each point's weighted residuals, on the rows of its own set. Short sets are padded with no weight."""

    def __init__(self, curve: Curve, sets: Index) -> None:
        formula, likelihood = curve.predictor, curve.likelihood
        assert isinstance(formula, Typed)
        super().__init__(
            replace(formula.expression, parameters=(*formula.names, NUMBER)), formula.data, sets.shape[1]
        )
        self.sets = np.where(sets < 0, sets[:, :1], sets)
        self.response = likelihood.response[self.sets]
        self.scale = (sets >= 0) * np.sqrt(likelihood.weigh(1.0, self.sets))

    def outputs(self, coefficients: Array, rows: Rows) -> Array:
        own, response, scale = self.of(coefficients)
        return (scale * (_flat(self.evaluator(coefficients, 0, own).value) - response))[:, rows]

    def jacobian(self, coefficients: Array, rows: slice, second: bool = False) -> Jacobian:
        own, response, scale = self.of(coefficients)
        own, response, scale = own[:, rows], response[:, rows], scale[:, rows]
        jet = self.evaluator(coefficients, 2 if second else 1, own)
        matrix = np.zeros((*coefficients.shape, own.shape[1]))
        for index, slope in jet.gradient.items():
            np.multiply(scale, _flat(slope), out=matrix[:, index])

        def bend(weights: Array) -> Array:
            sums = {pair: dot(weights, scale * _flat(terms)) for pair, terms in jet.hessian.items()}
            return symmetric(sums, *coefficients.shape)

        return Jacobian(scale * (_flat(jet.value) - response), matrix, bend if second else None)

    def slopes(self, points: Array, indices: Sequence[int]) -> Array:
        own, _, scale = self.of(points)
        return np.stack(
            [scale * _flat(slope) for slope in self.evaluator.slopes(points, indices, own)], axis=1
        )

    def bounded(self, points: Array) -> tuple[slice, Array, Array]:
        own, response, scale = self.of(points)
        value, error = map(_flat, self.evaluator.bounded(points, own))
        return slice(None), scale * (value - response), scale * (error + EPS * np.abs(response))

    def of(self, points: Array) -> tuple[Any, Array, Array]:
        numbers = np.nan_to_num(points[:, -1]).astype(np.intp)
        return self.sets[numbers], self.response[numbers], self.scale[numbers]


def _flat(values: Array) -> Array:
    """Columns taken at a table of rows have one axis too many."""
    return values.reshape(values.shape[-2:])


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
        (own, response, scale), data = self.residuals.of(points), self.residuals.data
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
