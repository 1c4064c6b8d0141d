"""Cox's (1972) partial likelihood. Each event adds to the loss

log(sum of exp(eta) over the rows still at risk) - its own eta
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from ...core.errors import InputError
from ...core.findings import Finding, Idea
from ...core.phrases import agree, listed
from ...geometry import Geometry
from ...numerics.arrays import Array, Index, Mask, apply, diagonal
from ...numerics.derivatives import Curvature, Derivatives
from ...numerics.passes import summed
from ..linear.cone import CLEAR, Group, Margins
from ..linear.design import Part
from ..linear.predictor import Linear, weighted_gram
from ..linear.several import VectorLikelihood
from ..parts.model import Request
from ..parts.regression import Rows, Terms
from ..vector import VectorChecks, VectorGlm
from .lifetimes import Lifetimes
from .risk_sets import RiskSets, Totals

ONE = np.ones((1, 1, 1))
ROUNDING = 1e-13  # A column with this share of a relation among columns is no part of it.
NUDGE = 1e-4  # Of a standard error, for differences of the gradient.


class Partial(VectorLikelihood):
    """The response is each row's time, event and stratum. It is no sum over rows: see `Cox.sums`."""

    measure, convex, canonical = "partial log-likelihood", True, True

    @cached_property
    def sets(self) -> RiskSets:
        time, event, strata = self.response.T
        return RiskSets(time, event > 0, strata.astype(np.intp), self.weigh(np.ones(len(time))))

    @property
    def cancelled(self) -> float:
        return float(self.sets.counts.sum() * len(self.response) ** 0.25)

    def terms(self, eta: Array, rows: Rows, curvature: Curvature) -> Terms:
        raise NotImplementedError

    def recession(self) -> Array:
        """No row may gain on the last event at which it was at risk, and tied events must keep level."""
        sets, ways = self.sets, np.full((1, len(self.response)), np.nan)
        ways[0, sets.order] = -1.0
        ways[0, sets.order[sets.events[sets.events < sets.last]]] = 0.0
        ways[0, sets.order[~np.append(sets.continues[1:], False)]] = np.nan  # Each stratum's first event.
        return ways


class Cox(VectorGlm):
    likelihood: Partial

    def __init__(self, request: Request, data: Lifetimes) -> None:
        likelihood = Partial(np.column_stack([data.time, data.event, data.strata]), data.weights)
        if len(data.design.names) == 1:
            raise InputError("A Cox model has no intercept, so this leaves nothing to estimate. Add a term.")
        part, self.data = _differences(data, likelihood.sets.order), data
        super().__init__(request, part.design.names, [part], part.outputs, likelihood)

    def sample(self, rows: int) -> Cox:
        """With few events, a sample might have none."""
        return self if self.data.event.sum() * rows < 50 * self.cost else super().sample(rows)

    def total(self, points: Array) -> Array:
        def loss(coefficients: Array, _: slice) -> Array:
            return self._totals(coefficients, means=False).loss

        return summed(loss, self.coefficients(points), self.cost, block=self.cost)

    def sums(self, coefficients: Array, curvature: Curvature) -> Derivatives:
        return summed(lambda some, _: self._pass(some, curvature), coefficients, self.cost, block=self.cost)

    def score_scatter(self, point: Array) -> Array | None:
        """From each row's share of the score, as an event and as a row at risk (Lin and Wei, 1989)."""
        sets, columns = self.likelihood.sets, self._ordered.matrix.T
        _, means, shared = self._totals(self.coefficients(point[None]), means=True)
        scores = shared(means)[:, 0] - shared(ONE)[0] * columns
        centres = (np.add.reduceat(means[:, 0], sets.firsts, axis=1) / np.bincount(sets.tie))[:, sets.tie]
        scores[:, sets.events] += sets.weights[sets.events] * (columns[:, sets.events] - centres)
        count = self.likelihood.count
        return np.asarray(scores @ scores.T * count / max(count - self.geometry.dimension, 1))

    @cached_property
    def _ordered(self) -> Linear:
        return self.predictor.each[0].linear.keep(self.likelihood.sets.order)

    @cached_property
    def _observed(self) -> Array:
        sets = self.likelihood.sets
        return sets.weights[sets.events] @ self._ordered.matrix[sets.events]

    def _totals(self, coefficients: Array, means: bool) -> Totals:
        eta = self._ordered.outputs(coefficients, slice(None))
        return self.likelihood.sets.totals(eta, self._ordered.matrix.T[: None if means else 0])

    def _pass(self, coefficients: Array, curvature: Curvature) -> Derivatives:
        """The curvature is the sum of the columns' covariances over each event's rows at risk."""
        (loss, means, shared), matrix = self._totals(coefficients, curvature != "none"), self._ordered.matrix
        expected, means = shared(ONE)[0], means.swapaxes(0, 1)
        gradient = expected @ matrix - self._observed
        if curvature == "none":
            return Derivatives(loss, gradient)
        squares = means * self.likelihood.sets.counts @ means.mT
        return Derivatives(loss, gradient, weighted_gram(matrix, expected) - squares)


class FirthCox(Cox):
    """Adds half the log-determinant of the information to the log-likelihood (Heinze and Schemper, 2001)."""

    method = "levenberg-marquardt"  # The information is its expected curvature.
    firth = True

    def __init__(self, request: Request, data: Lifetimes) -> None:
        super().__init__(request, data)
        self.name = f"penalised {self.name}"

    def total(self, points: Array) -> Array:
        return self.sums(self.coefficients(points), "none").value

    def _pass(self, coefficients: Array, curvature: Curvature) -> Derivatives:
        local, size = self._penalised(coefficients), coefficients.shape[1]
        if curvature != "exact":
            return local if curvature == "expected" else local._replace(curvature=None)
        steps = NUDGE / np.sqrt(diagonal(np.asarray(local.curvature)) + (self.units == 0))
        changes = [
            self._penalised(coefficients + steps * axis).gradient
            - self._penalised(coefficients - steps * axis).gradient
            for axis in np.eye(size)
        ]
        bends = np.stack(changes, axis=1) / (2 * steps[:, :, None])
        return local._replace(curvature=(bends + bends.mT) / 2)

    def _penalised(self, coefficients: Array) -> Derivatives:
        """With A the inverse information, the penalty's slope is half the sum over the events of the
        covariance between x and (x - mean)'A(x - mean).
        """
        loss, gradient, information = super()._pass(coefficients, "exact")[:3]
        whole = np.nan_to_num(np.asarray(information)) + np.diag(self.units == 0)  # Repeated columns are 0.
        sign, size = np.linalg.slogdet(whole)
        inverse = np.linalg.inv(np.where(sign[:, None, None] > 0, whole, np.eye(len(self.units))))
        (_, means, shared), x = self._totals(coefficients, means=True), self._ordered.matrix.T
        expected, centres, means = shared(ONE)[0], shared(means).swapaxes(0, 1), means.swapaxes(0, 1)
        scaled = inverse @ x
        lengths, crossed = (scaled * x).sum(axis=1), (scaled * centres).sum(axis=1)
        own = (inverse @ means * means).sum(axis=1) * self.likelihood.sets.counts
        slope = (expected * lengths - 2 * crossed) @ x.T - apply(centres, lengths) + 2 * apply(means, own)
        size += 2 * np.log(np.abs(self.geometry.dual.diagonal())).sum()  # In the user's units.
        return Derivatives(np.where(sign > 0, loss - size / 2, np.nan), gradient - slope / 2, information)


def _differences(data: Lifetimes, compared: Index) -> Part:
    """Only differences within a stratum matter. So the strata are moved onto each other, where the intercept
    shows up any column that is constant in each; and then the intercept is left out.
    """
    design, used = data.design, np.bincount(compared, minlength=len(data.time)).astype(float)
    if data.labels:
        anchors = np.zeros(len(data.labels), np.intp)
        anchors[data.strata[compared]] = compared
        for column in design.matrix.T:
            column[:] = column - column[anchors][data.strata] + column[compared[0]]
    part = Part(data.formula, design, used)
    sizes, matrix = np.abs(part.relations) * part.lengths[:, None], part.predictor.matrix[:, 1:]
    matrix -= used @ matrix / len(compared)
    terms = tuple(replace(x, indices=tuple(index - 1 for index in x.indices)) for x in design.terms[1:])
    part.design = replace(design, names=design.names[1:], matrix=matrix, terms=terms, has_intercept=False)
    part.predictor, part.places, part.gram = (
        Linear(matrix, design.offset),
        part.places[:, :-1],
        part.gram[1:, 1:],
    )
    part.geometry = Geometry(len(matrix.T), part.geometry.basis[1:, 1:], dual=part.geometry.dual[1:, 1:])
    part.relations = (part.relations * (sizes > ROUNDING * sizes.max(axis=0)))[1:]
    part.written, part.scope = data.written, "Among rows at risk together, and up to a constant"
    return part


class CoxMargins(Margins):
    """Each row is compared with the last event at which it was at risk."""

    model: Cox

    def __init__(self, model: Cox, ways: Array) -> None:
        super().__init__(model, ways)
        sets = model.likelihood.sets
        following = np.searchsorted(sets.events, np.arange(len(sets.order)), side="right")
        self.rivals[sets.order] = sets.order[sets.events[following.clip(max=len(sets.events) - 1)]]

    def groups(self, direction: Array, improved: Mask) -> list[Group]:
        """If the events all keep level, the rows that fall behind them had none."""
        change, data = self.model.change(direction[None])[0, 0], self.model.data
        if (improved & data.event).any():
            return []
        lowest = np.full(data.strata.max() + 1, np.nan)
        np.fmin.at(lowest, data.strata[data.event], change[data.event])
        return [("no event", improved | (change < lowest[data.strata] - CLEAR))]

    def owners(self, chosen: Mask) -> Mask:
        """Both rows of each comparison."""
        return chosen | np.isin(np.arange(len(chosen)), self.rivals[chosen])

    def summary(self, culprits: tuple[str, ...], groups: list[Group]) -> str:
        if groups:
            return super().summary(culprits, groups)
        return (
            f"{listed(culprits)} {agree(culprits, 'puts', 'together put')} the events in perfect order: "
            "each happens to the row that ranks first among those still at risk."
        )


class CoxChecks(VectorChecks[Cox]):
    margins = CoxMargins

    def explain_undefined(self, point: Array) -> Finding | None:
        return Finding("undefined", "The rows' risks are too far apart to compare.")

    def ideas(self, finding: Finding, point: Array) -> Iterator[Idea]:
        if finding.cause == "separation":
            yield Idea("Use Firth's correction", self.objective.spec.with_options(firth=True))
        yield from super().ideas(finding, point)
