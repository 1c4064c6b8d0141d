"""Minus the log-likelihood with the random effects integrated out, and its gradient.

Both likelihoods take the coefficients and L, a block-diagonal factor of the effects' covariance. They give
the gradient in L as the stretch L' df/dL, which keeps its digits however large or small a variance is.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...numerics.arrays import Array, Index, dot, norm
from ..families.exponential import Binomial
from .columns import INDEPENDENT, Standardised
from .effects import Effects, Precision, inverted, tally

SETTLED = 1e-10  # A change in every row's predictor, below which the effects are at their mode.
USUAL_STEPS, MOST_STEPS = 6, 100
UNSHRUNK = 1e4  # Effects this many times the noise are as good as fixed.
EXACT = 1e-11  # A smaller share of a column is rounding.
REACH = 5.0  # How far one step may carry a predictor of zero.


class Evaluation(NamedTuple):
    value: Array
    modes: Array  # The likeliest u.
    slopes: Array | None = None  # In the coefficients.
    stretch: Array | None = None  # Only its diagonal blocks mean anything.
    information: Array | None = None  # The curvature in the coefficients, where it has a closed form.
    eta: Array | None = None  # Each row's predictor, from which a neighbouring point's modes are soon found.


class Normal:
    """Exact, with V = ZLL'Z' + sigma^2 I and r = y - X beta. L has sigma as its last entry.

        2 f = log |V| + r' V^-1 r + n log 2 pi

    REML adds log |X' V^-1 X| - p log 2 pi, so that at the best coefficients f is the restricted likelihood.
    """

    def __init__(self, columns: Standardised, restricted: bool) -> None:
        self.terms, self.restricted = [each.columns for each in columns.covariances.values()], restricted
        roots, size = columns.root_weights, len(columns.random)
        rows = np.vstack([columns.random, columns.fixed, columns.family.response - columns.offset])
        rows, groups = _condensed(np.multiply(rows, roots, out=rows), columns.groups)
        self.effects, self.data = Effects(rows[:size], groups), rows[size:]  # X', and y as a last row.
        self.degrees = columns.count - restricted * len(columns.fixed)
        scaling = np.log(np.abs(columns.basis.diagonal()[columns.kept])).sum()  # REML depends on X's units.
        self.constant = -float(np.log(roots[roots > 0]).sum() + restricted * scaling)
        self.cancelled, self.cells = float(columns.count), self.effects.cells + size * rows.size
        self.cost = self.cells + self.effects.cost

    def __call__(self, beta: Array, factor: Array, slopes: bool, near: Array | None = None) -> Evaluation:
        variance, data = factor[:, -1, -1] ** 2, np.tile(self.data, (len(beta), 1, 1))
        data[:, -1] -= beta @ self.data[:-1]
        relative = factor[:, :-1, :-1] / factor[:, -1:, -1:]
        precision = Precision(self.effects, relative.swapaxes(1, 2) @ self.effects.values)
        modes = precision.solve(precision.gather(data))
        data -= precision.spread(modes)
        squares = data @ data.swapaxes(1, 2) + modes @ modes.swapaxes(1, 2)  # sigma^2 [X r]' V^-1 [X r]
        misfit, twice = squares[:, -1, -1] / variance, precision.log_determinant
        weights = np.zeros_like(squares)
        weights[:, -1, -1] = 1 / variance
        if self.restricted:
            weights[:, :-1, :-1], log_determinant = inverted(squares[:, :-1, :-1])
            twice = twice + log_determinant
        value = (twice + misfit + self.degrees * np.log(2 * np.pi * variance)) / 2 + self.constant
        own = modes[:, -1] / factor[:, -1:, -1]
        if not slopes:
            return Evaluation(value, own)
        stretch, weighed = np.zeros_like(factor), weights @ modes
        stretch[:, :-1, :-1] = precision.scaled @ precision.influence().swapaxes(1, 2)
        for term in self.terms:
            stretch[:, term, term] -= self.effects.moments(weighed, modes, term)
        stretch[:, -1, -1] = self.degrees - misfit - np.trace(stretch, axis1=1, axis2=2)
        squares /= variance[:, None, None]
        return Evaluation(value, own, -squares[:, :-1, -1], stretch, squares[:, :-1, :-1])

    @cached_property
    def saturated(self) -> bool:
        """Whether some effects and coefficients reproduce y exactly, so that nothing is sure to be noise."""
        precision, rest = Precision(self.effects, UNSHRUNK * self.effects.values[None]), self.data[None]
        for _ in range(USUAL_STEPS):  # Each pass removes nearly all that Z can still explain.
            rest = rest - precision.spread(precision.solve(precision.gather(rest)))
        _, lengths, axes = np.linalg.svd(rest[0, :-1], full_matrices=False)
        axes = axes[lengths > EXACT * norm(self.data[0])]
        return bool(norm(rest[0, -1] - axes @ rest[0, -1] @ axes) <= EXACT * norm(self.data[-1]))


class Laplace:
    """Laplace's approximation: f = loss + u'u / 2 + log |H| / 2, at the u that minimises the first two."""

    def __init__(self, columns: Standardised) -> None:
        self.columns, self.family = columns, columns.family
        self.effects = Effects(columns.random, columns.groups)
        self.terms = [each.columns for each in columns.covariances.values()]
        self.constant, self.cancelled = self.family.constant, abs(self.family.saturated) + columns.count
        self.cells = self.effects.cells + len(columns.random) * columns.random.size
        self.cost = USUAL_STEPS * (self.cells + self.effects.cost)
        mass = self.family.weigh(np.ones(len(columns.offset)))
        total = mass + isinstance(self.family, Binomial) + (mass == 0)
        self.first_eta = self.family.link.of((mass * self.family.response + 0.5) / total)  # As in R's glm.

    def __call__(self, beta: Array, factor: Array, slopes: bool, near: Array | None = None) -> Evaluation:
        fixed = beta @ self.columns.fixed + self.columns.offset
        scaled = factor.swapaxes(1, 2) @ self.effects.values
        modes, eta, penalised, precision = self._modes(fixed, scaled, near)
        value = penalised + precision.log_determinant / 2 + self.constant
        if not slopes:
            return Evaluation(value, modes[:, 0], eta=eta)
        # The weights in H move with eta, both directly and through the modes. `shift` is the second part.
        _, miss, weights = self._terms(eta)
        influence = precision.influence()
        skew = 1 - 2 * self.family.mean(eta) if isinstance(self.family, Binomial) else 1.0
        pull = weights * skew * np.einsum("bqn,bqn->bn", scaled, influence) / 2
        shift = precision.solve(precision.gather(pull[:, None]))
        miss += pull - weights * precision.spread(shift)[:, 0]
        stretch = precision.weighted @ influence.swapaxes(1, 2)
        for term in self.terms:
            stretch[:, term, term] += self.effects.moments(shift - modes, modes, term)
            stretch[:, term, term] += self.effects.moments(modes, shift, term)
        return Evaluation(value, modes[:, 0], miss @ self.columns.fixed.T, stretch, eta=eta)

    def _terms(self, eta: Array) -> tuple[Array, Array, Array]:
        loss, miss, weights = map(self.family.weigh, self.family.terms(eta, slice(None), "exact"))
        return loss.sum(axis=1), miss, weights

    def _modes(
        self, fixed: Array, scaled: Array, near: Array | None
    ) -> tuple[Array, Array, Array, Precision]:
        """Newton's method, from a guess at eta. The problem is convex, so shortened steps always arrive."""
        eta = np.broadcast_to(self.first_eta, fixed.shape) if near is None else near
        _, miss, weights = self._terms(eta)
        precision = Precision(self.effects, scaled, weights)
        modes = precision.solve(precision.gather((weights * (eta - fixed) - miss)[:, None]))
        eta = fixed + precision.spread(modes)[:, 0]
        loss, miss, weights = self._terms(eta)
        value, last = loss + dot(modes, modes)[:, 0] / 2, np.full(len(loss), np.inf)
        for _ in range(MOST_STEPS):
            precision = Precision(self.effects, scaled, weights)
            step = -precision.solve(precision.gather(miss[:, None]) + modes)
            change = precision.spread(step)[:, 0]
            longest = np.abs(change).max(axis=1)
            # A short step that is no shorter than the one before is only rounding.
            going = (longest > SETTLED) & ((longest > np.sqrt(SETTLED)) | (longest < last / 2))
            if not going.any():
                break
            reach = REACH + np.abs(eta).max(axis=1)
            share, last = going * np.minimum(1, reach / longest.clip(1)), np.where(going, longest, 0.0)
            while True:
                trial, moved = modes + share[:, None, None] * step, eta + share[:, None] * change
                loss, miss, weights = self._terms(moved)
                reached = loss + dot(trial, trial)[:, 0] / 2
                # No weight changes by more than exp(change), so a step below 1 is sure to gain.
                if not (worse := ~(reached <= value) & (share * longest > 1)).any():
                    break
                share[worse] /= 2
            modes, eta, value = trial, moved, reached
        return modes, eta, np.where(going, np.nan, value), precision


def _condensed(rest: Array, groups: Sequence[Index]) -> tuple[Array, Sequence[Index]]:
    """Fewer rows with the same likelihood, so that an iteration's time follows the groups and not the rows.

    Rows that share all their groups are rotated, by Gram and Schmidt's method, into one for each distinct
    column of Z. What is left of them has no random effects, and is pooled into a few rows for the table.
    `rest` is [Z X y]', and is overwritten.
    """
    cell, columns = groups[0], rest[: len(groups)]
    for codes in {id(codes): codes for codes in groups if codes is not groups[0]}.values():
        cell = np.unique(cell * (codes.max() + 1) + codes, return_inverse=True)[1]
    count, labels = int(cell.max()) + 1, [column.tobytes() for column in columns]
    distinct = [place for place, label in enumerate(labels) if labels.index(label) == place]
    if count * len(distinct) + len(rest) > len(cell) / 2:
        return rest, groups
    parts, rounding = [], INDEPENDENT**2 * tally(columns**2, cell, count)
    for place in distinct:
        squares = tally(rest[place] ** 2, cell, count)
        unit = rest[place] * np.where(squares > rounding[place], squares**-0.5, 0.0)[cell]
        parts.append(np.array([np.bincount(cell, column * unit, count) for column in rest]))
        for column, part in zip(rest, parts[-1], strict=True):
            column -= part[cell] * unit
    pooled = np.asarray(np.linalg.qr(rest[len(columns) :].T, mode="r")).T
    rows = np.hstack([*parts, np.pad(pooled, ((len(columns), 0), (0, 0)))])
    members = np.empty(count, np.intp)
    members[cell] = np.arange(len(cell))
    members = np.append(np.tile(members, len(distinct)), np.zeros(pooled.shape[1], np.intp))
    kept = {id(codes): codes[members] for codes in groups}
    return rows, [kept[id(codes)] for codes in groups]
