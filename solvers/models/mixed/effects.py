"""The linear algebra of random effects, at a batch of points.

The effects are b = L u with u standard normal (Bates and others, 2015). With Z their columns and W the rows'
weights, all that a likelihood needs comes from the precision of u given the data,

    H = I + L'Z'WZL = [D   C]
                      [C'  E]

D belongs to the main grouping, the one with the most effects. It has one small block for each group, so it
is inverted in time that follows the rows. That leaves the Schur complement S = E - C' D^-1 C for any other
groupings: one dense block if they are crossed, and many small ones if they are nested.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
lazy from scipy.linalg.lapack import dpotrf, dpotri
lazy from scipy.sparse import coo_array, csr_array
lazy from scipy.sparse.csgraph import connected_components

from ...core.errors import InputError
from ...numerics.arrays import Array, Index
from ...numerics.cancellation import checkpoint

MOST_CROSSED = 6_000  # Effects in one dense block, which then takes 288 MB.
CELLS = 500_000  # Numbers in one working array.
SWEPT = 8  # Matrices up to this size are inverted all at once, and larger ones by LAPACK in turn.


class Effects:
    """Z, as its columns' values in each row and each column's group there. All effects form one vector."""

    def __init__(self, values: Array, groups: Sequence[Index]) -> None:
        """Columns of one grouping share the same array of `groups`."""
        self.values, counts = values, [int(codes.max()) + 1 for codes in groups]
        self.codes = max(groups, key=lambda one: (one.max() + 1) * sum(codes is one for codes in groups))
        in_main = np.array([codes is self.codes for codes in groups])
        self.main, self.others = np.flatnonzero(in_main).tolist(), np.flatnonzero(~in_main).tolist()
        self.count = int(self.codes.max()) + 1
        self.split = len(self.main) * self.count  # The main grouping's effects come first.
        places = dict(zip(self.main, np.arange(self.split).reshape(-1, self.count), strict=True))
        self.blocks = self.width = 0
        if self.others:
            firsts = np.cumsum([0, *(counts[column] for column in self.others)])
            slots = self._arrange(np.array([groups[column] for column in self.others]) + firsts[:-1, None])
            places |= zip(self.others, np.split(self.split + slots, firsts[1:-1]), strict=True)
        self.places = [places[column] for column in range(len(groups))]  # Of each column's effects.
        self.index = np.array([place[codes] for place, codes in zip(self.places, groups, strict=True)])
        self.size = self.split + self.blocks * self.width
        self.cells = values.size + self.blocks * self.width**2  # The memory that one point takes.
        self.cost = self.blocks * self.width**3 // 1_000  # Of inverting S, in rows.
        if self.others:  # C has an entry for each link: a main group and an effect that share a row.
            self.slots = self.index[self.others] - self.split
            links, self.link = np.unique(self.codes * self.size + self.slots, return_inverse=True)
            self.link_group, self.link_slot = np.divmod(links, self.size)

    def _arrange(self, effects: Index) -> Index:
        """A slot in S for each of the other effects. Those that no rows connect go in separate blocks."""
        total = int(effects.max()) + 1
        ends = effects.ravel(), np.tile(total + self.codes, len(effects))
        graph = coo_array((np.ones(effects.size), ends), shape=(total + self.count,) * 2)
        block = connected_components(graph, directed=False)[1][:total]
        sizes = np.bincount(block)
        self.width = int(sizes.max())
        if self.width > MOST_CROSSED:
            raise InputError(
                f"Besides the largest grouping, the model has {self.width:,} crossed random effects; the "
                f"limit is {MOST_CROSSED:,}. Remove a random slope or a grouping."
            )
        firsts, end = np.zeros(len(sizes), np.intp), 0
        for label, size in enumerate(sizes.tolist()):  # Small sets share a block of the common width.
            end += -end % self.width if end % self.width + size > self.width else 0
            firsts[label], end = end, end + size
        self.blocks = -(-end // self.width)
        order, slots = np.argsort(block, kind="stable"), np.empty(total, np.intp)
        slots[order] = np.arange(total) + np.repeat(firsts - sizes.cumsum() + sizes, sizes)
        return slots

    def moments(self, left: Array, right: Array, columns: slice) -> Array:
        """The sum of left right' over one term's groups, and over the second axis."""
        places = np.array(self.places[columns])
        return np.asarray((left.take(places, -1) @ right.take(places, -1).swapaxes(-1, -2)).sum(axis=1))


class Precision:
    """H, factorised. Arrays have the batch first, and rows, groups, links or effects last."""

    def __init__(self, effects: Effects, scaled: Array, weights: Array | None = None) -> None:
        """`scaled` is ZL, as (batch, columns, rows)."""
        checkpoint()
        self.effects, self.scaled = effects, scaled
        self.weighted = scaled if weights is None else scaled * weights[:, None]
        main, others = effects.main, effects.others
        blocks = tally(self.weighted[:, main, None] * scaled[:, None, main], effects.codes, effects.count)
        inverse, logs = inverted(np.moveaxis(blocks, -1, 1) + np.eye(len(main)))
        self.inverse, self.log_determinant = np.moveaxis(inverse, 1, -1), logs.sum(axis=1)
        if not others:
            return
        width = effects.width
        products = self.weighted[:, main, None] * scaled[:, None, others]
        coupling = tally(products, effects.link, len(effects.link_slot))
        self.ratio = np.einsum("bijl,bjl->bil", self.inverse.take(effects.link_group, -1), coupling)  # D^-1 C
        products = self.weighted[:, others, None] * scaled[:, None, others]
        schur: Array = tally(products, self._pairs, effects.blocks * width**2).reshape(-1, width)
        schur -= (self._sparse(self.ratio, True).T @ self._sparse(coupling, False)).toarray()
        schur = schur.reshape(len(scaled), -1, width, width)
        np.einsum("...ii->...i", schur)[...] += 1
        self.schur_inverse, logs = inverted(schur)
        self.log_determinant += logs.sum(axis=1)

    def gather(self, rows: Array) -> Array:
        """L'Z' times each of (batch, any, rows)."""
        return tally(self.scaled[:, None] * rows[:, :, None], self.effects.index, self.effects.size)

    def spread(self, vectors: Array) -> Array:
        """ZL times each of (batch, any, effects)."""
        return np.asarray(np.einsum("bqn,bkqn->bkn", self.scaled, vectors.take(self.effects.index, -1)))

    def solve(self, vectors: Array) -> Array:
        """H^-1 times each of (batch, any, effects)."""
        effects, shape = self.effects, vectors.shape[:2]
        given = vectors[..., : effects.split].reshape(*shape, -1, effects.count)
        main, rest = np.einsum("bijg,bkjg->bkig", self.inverse, given), vectors[..., effects.split :]
        if effects.others:
            passed = np.einsum("bil,bkil->bkl", self.ratio, given.take(effects.link_group, -1))
            rest = rest - tally(passed, effects.link_slot, rest.shape[-1])
            rest = rest.reshape(*shape, -1, effects.width).swapaxes(1, 2) @ self.schur_inverse
            rest = rest.swapaxes(1, 2).reshape(*shape, -1)
            passed = self.ratio[:, None] * rest.take(effects.link_slot, -1)[:, :, None]
            main -= tally(passed, effects.link_group, effects.count)
        return np.concatenate([main.reshape(*shape, -1), rest], axis=-1)

    def influence(self) -> Array:
        """H^-1 times each row of ZL, at that row's own effects. It takes H^-1 only where H is not zero."""
        effects, inverse = self.effects, self.inverse
        main, others = self.scaled[:, effects.main], self.scaled[:, effects.others]
        result = np.zeros_like(self.scaled)
        if effects.others:
            across = -self._ratio_times_schur_inverse()
            products = across[:, :, None] * self.ratio[:, None]
            inverse = inverse - tally(products, effects.link_group, effects.count)
            across, within = across.take(effects.link, -1), self.schur_inverse.reshape(len(main), -1)
            result[:, effects.main] = np.einsum("bijn,bjn->bin", across, others)
            result[:, effects.others] = np.einsum("bijn,bin->bjn", across, main)
            result[:, effects.others] += np.einsum("bijn,bjn->bin", within.take(self._pairs, -1), others)
        result[:, effects.main] += np.einsum("bijn,bjn->bin", inverse.take(effects.codes, -1), main)
        return result

    @cached_property
    def _pairs(self) -> Index:
        """Where each row's pairs of effects lie in the flattened blocks of S."""
        slots, width = self.effects.slots, self.effects.width
        return np.asarray(slots[:, None] * width + slots % width)

    def _sparse(self, entries: Array, apart: bool) -> Any:
        """A row for each point and main effect. Points and blocks have columns `apart`, or all the same."""
        effects, (batch, size, links) = self.effects, entries.shape
        span = effects.blocks * effects.width
        columns = effects.link_slot + span * np.arange(batch).repeat(size)[:, None]
        firsts = np.searchsorted(effects.link_group, np.arange(effects.count))
        starts = np.append(firsts + links * np.arange(batch * size)[:, None], entries.size)
        shape = batch * effects.split, batch * span if apart else effects.width
        return csr_array((entries.ravel(), columns.ravel() % shape[1], starts), shape=shape)

    def _ratio_times_schur_inverse(self) -> Array:
        """At the links only. The whole product could be huge, so it is made a few rows at a time."""
        width, ratio, parts = self.effects.width, self._sparse(self.ratio, True), []
        for top in range(0, ratio.shape[0], step := CELLS // width):
            checkpoint()
            part = ratio[top : top + step]
            rows = np.arange(part.shape[0]).repeat(np.diff(part.indptr))
            parts.append((part @ self.schur_inverse.reshape(-1, width))[rows, part.indices % width])
        return np.concatenate(parts).reshape(self.ratio.shape)


def tally(values: Array, codes: Index, size: int) -> Array:
    """Sums by code, over the last axes of `values`, which have the shape of `codes`."""
    flat, leading = values.reshape(-1, codes.size), values.shape[: -codes.ndim]
    if len(flat) < codes.size // 100:
        sums = np.array([np.bincount(codes.ravel(), each, size) for each in flat])
    else:
        shifted = codes.ravel() + size * np.arange(len(flat))[:, None]
        sums = np.bincount(shifted.ravel(), flat.ravel(), len(flat) * size)
    return np.asarray(sums, float).reshape(*leading, size)


def inverted(matrices: Array) -> tuple[Array, Array]:
    """The inverses and log-determinants of positive definite matrices; NaN for any other."""
    size, logs = matrices.shape[-1], np.zeros(matrices.shape[:-2])
    if size > SWEPT:
        inverses = np.empty(matrices.shape)
        for at in np.ndindex(logs.shape):
            root, failed = dpotrf(matrices[at].T)
            logs[at] = np.nan if failed else 2 * np.log(root.diagonal()).sum()
            half = dpotri(root, overwrite_c=True)[0]
            np.add(half, half.T, out=inverses[at])
            np.fill_diagonal(inverses[at], half.diagonal())
        return inverses, logs
    swept = np.moveaxis(matrices, (-2, -1), (0, 1)).copy()
    for k in range(size):  # Gauss and Jordan's elimination, in place.
        column = swept[:, k].copy()
        logs += np.log(column[k])
        swept[:, k], swept[k, k] = 0, 1
        row = swept[k] / column[k]
        swept -= column[:, None] * row
        swept[k] = row
    return np.moveaxis(swept, (0, 1), (-2, -1)), logs
