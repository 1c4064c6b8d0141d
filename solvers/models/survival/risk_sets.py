"""Sums over the rows still at risk at each event, with Efron's (1977) allowance for ties.

With a stratum's rows in order of falling time those sums are running totals, so one pass gives them all.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
lazy from scipy.linalg.lapack import dtbtrs

from ...numerics.arrays import Array, Index, Mask

TIED = 1e-11  # Times this close, as a share of the typical one, differ only by rounding.
LARGEST = 1e12  # Beyond this, eta has too few digits after the point to compare rows by.


class Totals(NamedTuple):
    loss: Array
    means: Array  # (columns, batch, events): over the rows at risk, weighted by their risk.
    # Shares out an amount for each event among its rows at risk. With 1, that is a row's expected events.
    shared: Callable[[Array], Array]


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
        self.firsts = np.flatnonzero(opens)  # Of each set of tied events,
        self.tie = tie = np.cumsum(opens) - 1  # and each event's set.
        sizes = np.bincount(tie)
        self.before, self.last = events[self.firsts][tie] - 1, (events[self.firsts] + sizes - 1)[tie]
        # The k-th of d tied events has at risk the rows before them all, and k/d of each of them.
        self.share = (events - self.before) / sizes[tie]
        self.counts = (np.bincount(tie, self.weights[events]) / sizes)[tie]

    def totals(self, eta: Array, columns: Array) -> Totals:
        """eta is (batch, rows), and the columns are (columns, rows), both in this order.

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

        def shared(amounts: Array) -> Array:
            hazards, steps = amounts * self.counts / sums[0], np.zeros((len(amounts), *eta.shape))
            for places, shares in ((self.last, self.share), (before, carried)):
                steps[..., places[self.firsts]] += np.add.reduceat(hazards * shares, self.firsts, axis=-1)
            return np.asarray(risk * _running(kept, steps, backwards=True))

        return Totals(np.where(usable[:, 0], loss, np.nan), sums[1:] / sums[0], shared)


def _running(kept: Array, terms: Array, backwards: bool = False) -> Array:
    """total[i] = terms[i] + kept[i] * total[i - 1], which is a triangular system with one band."""
    bands = np.ones((kept.size, 2))
    bands[:-1, 1] = -kept.ravel()[1:]
    sides = terms.reshape(len(terms), -1).T
    totals = dtbtrs(bands.T, sides, uplo="L", trans="T" if backwards else "N", diag="U", overwrite_b=True)[0]
    return np.asarray(totals.T.reshape(terms.shape))
