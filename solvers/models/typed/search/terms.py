"""A sum of peaks, waves or decays is searched a term at a time.

Drawing every parameter at once fails from about three terms. But one term can be drawn many times and scored
against what the others leave unexplained, as in matching pursuit (Mallat and Zhang, 1993).
"""

from typing import NamedTuple

import numpy as np

from ....numerics.arrays import Array, Mask, dot, norm
from ....numerics.passes import pieces
from ..separable import Curve, regress
from .draws import Draws

MOST_DRAWS = 1_000  # For each term,
ALL_DRAWS = 8_000  # and for all the terms together.
CONTENDERS = 150  # The best draws, among which different ones are looked for.
ALIKE = 0.7  # Terms whose shapes correlate more than this lead to the same optimum.


class Term(NamedTuple):
    amplitudes: Mask  # Its linear parameters.
    own: Mask  # The nonlinear ones that no other term has.


class TermSearch:
    def __init__(self, curve: Curve, free: Mask, draws: Draws) -> None:
        self.curve, self.draws, self.linear = curve, draws, curve.predictor.linear & free
        shapes = curve.predictor.coupled & self.linear[:, None] & free  # What each amplitude multiplies.
        distinct = np.unique(shapes, axis=0)[::-1]
        own = distinct & (distinct.sum(axis=0) == 1)
        pairs = zip(distinct, own, strict=True)
        self.terms = [Term((shapes == shape).all(axis=1), mine) for shape, mine in pairs if mine.any()]
        self.shared = distinct.sum(axis=0) > 1
        self.count = min(MOST_DRAWS, ALL_DRAWS // max(len(self.terms), 1))

    def rebuilt(self, point: Array, terms: list[Term], sign: int, shared: bool = False) -> Array:
        """With those terms taken out, then each put back where it gains most.

        Peaks mostly point one way, and with free signs two dips can pass for the peak between them. So unless
        `sign` is zero, the amplitudes must have it.
        """
        present = self.linear & ~np.any([term.amplitudes for term in terms], axis=0)
        for term in terms:
            free = term.own | (self.shared & (shared and term is terms[0]))
            point = self._settings(point, term, present, free, sign)[0][0]
            present = present | term.amplitudes
        return point

    def replaced(self, point: Array, term: Term, count: int) -> list[Array]:
        """The best few settings of one term that are unlike its present one, and unlike each other."""
        points, effects = self._settings(point, term, self.linear & ~term.amplitudes, term.own)
        effects /= norm(effects)[:, None]
        fresh, chosen = ~(np.abs(effects[:-1] @ effects[-1]) > ALIKE), list[Array]()
        while fresh.any() and len(chosen) < count:
            chosen.append(points[index := fresh.argmax()])
            fresh &= np.abs(effects[:-1] @ effects[index]) < ALIKE
        return chosen

    def _settings(
        self, point: Array, term: Term, others: Mask, free: Mask, sign: int = 0
    ) -> tuple[Array, Array]:
        """Draws, best first; and what each explains of the others' residuals, with the point's own last."""
        curve, indices = self.curve, np.flatnonzero(term.amplitudes).tolist()
        _, residuals, span = curve.completed(np.where(self.linear, 0.0, point)[None], others)

        def effects(points: Array) -> Array:
            columns = curve.weighted(curve.predictor.slopes(points, indices))
            columns /= np.abs(columns).max(axis=2, keepdims=True) + 1e-300
            columns -= columns @ span[0].T @ span[0]
            columns[norm(columns) < 1e-7] = 0  # The others already hold this term.
            amplitudes, left = regress(columns, residuals)
            return np.asarray((residuals - left) * (sign * amplitudes[:, :1] >= 0))

        def score(points: Array) -> Array:
            parts = (effects(points[batch]) for batch, _ in pieces(len(points), curve.cost, curve.cost))
            return -np.concatenate([dot(part, part) for part in parts])

        points = self.draws.best(score, point, free, self.count)[:CONTENDERS]
        return points, effects(np.vstack([points, point]))
