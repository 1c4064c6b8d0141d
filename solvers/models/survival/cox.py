"""Cox's (1972) partial likelihood, with Efron's (1977) allowance for ties.

Each event adds log(sum of exp(eta) over the rows still at risk) - its own eta to the loss. With a stratum's
rows in order of falling time, those sums are running totals, so one pass gives them all.
"""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from ...core.errors import InputError
from ...numerics.arrays import Array, Index, Mask
from ...numerics.derivatives import Curvature, Derivatives
from ...numerics.passes import summed
from ..families.exponential import least_squares
from ..linear.predictor import Linear, weighted_gram
from ..parts.model import Request
from ..parts.regression import Rows, Terms
from ..vector import Part, VectorGlm, VectorLikelihood
from .lifetimes import Lifetimes

TIED = 1e-11  # Times this close, as a share of the typical one, differ only by rounding.
LARGEST = 1e12  # Beyond this, eta has too few digits after the point to compare rows by.


class RiskSets:
    """Rows by stratum, then latest first. At one time the censored come first, being still at risk."""

    def __init__(self, time: Array, event: Mask, strata: Index, weights: Array) -> None:
        distinct, ranks = np.unique(time, return_inverse=True)
        ranks = np.cumsum(np.diff(distinct, prepend=-np.inf) > TIED * np.median(np.abs(distinct)))[ranks]
        # A row that leaves before its stratum's first event is never compared with any.
        event = event & (weights > 0)
        earliest = np.full(strata.max() + 1, np.iinfo(np.intp).max)
        np.minimum.at(earliest, strata[event], ranks[event])
        rows = np.flatnonzero((weights > 0) & (ranks >= earliest[strata]))
        keys = 2 * (strata * (len(distinct) + 1) - ranks) + event
        self.order: Index = rows[np.argsort(keys[rows], kind="stable")]
        self.strata, self.weights = strata[self.order], weights[self.order]
        self.continues = np.diff(self.strata, prepend=-1) == 0  # Its stratum has a row before it.
        self.events = events = np.flatnonzero(event[self.order])
        opens = np.diff(keys[self.order[events]], prepend=np.iinfo(np.int32).min) != 0
        self.firsts, tie = np.flatnonzero(opens), np.cumsum(opens) - 1  # Of each set of tied events.
        sizes = np.bincount(tie)
        self.before, self.last = events[self.firsts][tie] - 1, (events[self.firsts] + sizes - 1)[tie]
        # The k-th of d tied events has at risk the rows before them all, and k/d of each of them.
        self.share = (events - self.before) / sizes[tie]
        self.counts = (np.bincount(tie, self.weights[events]) / sizes)[tie]

    def totals(self, eta: Array, columns: Array) -> tuple[Array, Array, Any]:
        """For eta in this order: the loss; each event's mean of the columns over its rows at risk; and a
        function that gives each row's expected number of events.

        Each running total is kept relative to its largest term so far, so that none overflows or vanishes.
        """
        usable = np.abs(eta).max(axis=1, keepdims=True) < LARGEST
        eta = np.where(usable, eta, 0.0)
        lift = np.ptp(eta, axis=1, keepdims=True) * np.cumsum(~self.continues)
        top = np.maximum.accumulate(eta + lift, axis=1) - lift
        risk = np.exp(eta - top) * self.weights
        kept = np.exp(np.minimum(-np.diff(top, prepend=top[:, :1]), 1.0)) * self.continues
        running = _running(kept, np.concatenate([risk[None], risk * columns[:, None]]))
        scale, before = top.take(self.last, -1), self.before
        carried = np.exp(np.minimum(top.take(before, -1) - scale, 1.0))
        carried *= (1 - self.share) * self.continues[before + 1]
        sums = running.take(self.last, -1) * self.share + running.take(before, -1) * carried
        loss = np.log(sums[0]) @ self.counts + (scale - eta[:, self.events]) @ self.weights[self.events]

        def expected() -> Array:
            hazards, steps = self.counts / sums[0], np.zeros_like(eta)
            for places, shares in ((self.last, self.share), (before, carried)):
                steps[:, places[self.firsts]] += np.add.reduceat(hazards * shares, self.firsts, axis=1)
            return np.asarray(risk * _running(kept, steps[None], backwards=True)[0])

        return np.where(usable[:, 0], loss, np.nan), sums[1:] / sums[0], expected


def _running(kept: Array, terms: Array, backwards: bool = False) -> Array:
    """total[i] = terms[i] + kept[i] * total[i - 1], which is a triangular system with one band."""
    from scipy.linalg.lapack import dtbtrs

    bands = np.ones((kept.size, 2))
    bands[:-1, 1] = -kept.ravel()[1:]
    sides = terms.reshape(len(terms), -1).T
    totals = dtbtrs(bands.T, sides, uplo="L", trans="T" if backwards else "N", diag="U", overwrite_b=True)[0]
    return np.asarray(totals.T.reshape(terms.shape))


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

    def rivals(self) -> Index:
        sets, rivals = self.sets, np.full(len(self.response), -1)
        following = np.searchsorted(sets.events, np.arange(len(sets.order)), side="right")
        rivals[sets.order] = sets.order[sets.events[following.clip(max=len(sets.events) - 1)]]
        return rivals


class Cox(VectorGlm):
    likelihood: Partial

    def __init__(self, request: Request, data: Lifetimes) -> None:
        likelihood = Partial(np.column_stack([data.time, data.event, data.strata]), data.weights)
        design, skipped, order = data.design, int(data.design.has_intercept), likelihood.sets.order
        if len(design.names) == skipped:
            raise InputError("A Cox model has no intercept, so this leaves nothing to estimate. Add a term.")
        # Only differences within a stratum matter. Taken from a middling row, those of a constant are exact.
        matrix, compared = design.matrix[:, skipped:], np.zeros(len(data.time))
        compared[order] = 1.0
        for column in matrix.T:
            column -= _middling(column[order], data.strata[order], data.strata.max() + 1)[data.strata]
        terms = [replace(x, indices=tuple(i - skipped for i in x.indices)) for x in design.terms[skipped:]]
        design = replace(
            design, names=design.names[skipped:], matrix=matrix, terms=tuple(terms), has_intercept=False
        )
        plain = Part.plain(data.formula, design, least_squares(0 * compared, compared))
        plain.predictor = Linear(plain.predictor.matrix, design.offset)  # Its indicators are 0 and 1 no more.
        part, self.data = Part(plain, np.arange(len(design.names))[None], data.written), data
        super().__init__(request, design.names, [part], part.outputs, likelihood)

    def sample(self, rows: int) -> Cox:
        """With few events, a sample might have none."""
        return self if self.data.event.sum() * rows < 50 * self.cost else super().sample(rows)

    def total(self, points: Array) -> Array:
        return summed(
            lambda some, _: self._pass(some, "none", False).value, self.coefficients(points), *self._whole
        )

    def sums(self, coefficients: Array, curvature: Curvature) -> Derivatives:
        return summed(lambda some, _: self._pass(some, curvature, True), coefficients, *self._whole)

    @property
    def _whole(self) -> tuple[int, int]:
        """For `summed`: all the rows as one block."""
        return self.cost, self.cost

    @cached_property
    def _ordered(self) -> Linear:
        return self.predictor.each[0].linear.keep(self.likelihood.sets.order)

    def _pass(self, coefficients: Array, curvature: Curvature, slopes: bool) -> Derivatives:
        sets, matrix = self.likelihood.sets, self._ordered.matrix
        eta = self._ordered.outputs(coefficients, slice(None))
        loss, means, expectation = sets.totals(eta, matrix.T[: 0 if curvature == "none" else None])
        if not slopes:
            return Derivatives(loss, coefficients)
        expected = expectation()
        gradient = expected @ matrix - self._observed
        if curvature == "none":
            return Derivatives(loss, gradient)
        means = means.swapaxes(0, 1)
        return Derivatives(loss, gradient, weighted_gram(matrix, expected) - means * sets.counts @ means.mT)

    @cached_property
    def _observed(self) -> Array:
        sets = self.likelihood.sets
        return sets.weights[sets.events] @ self._ordered.matrix[sets.events]


def _middling(values: Array, strata: Index, count: int) -> Array:
    """For each stratum, the one of its values that is nearest their mean."""
    means = np.bincount(strata, values, count) / np.maximum(np.bincount(strata, minlength=count), 1)
    gaps, least = np.abs(values - means[strata]), np.full(count, np.inf)
    np.minimum.at(least, strata, gaps)
    nearest = gaps == least[strata]
    means[strata[nearest]] = values[nearest]
    return np.asarray(means)
