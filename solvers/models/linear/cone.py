"""Directions in which the coefficients can run off for ever while no row's fit gets worse."""

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any

import numpy as np
lazy from scipy.optimize import linprog

from ...core.phrases import agree, counted, listed
from ...core.spec import Spec
from ...numerics.arrays import TINY, Array, Index, Mask, norm
from ...numerics.cancellation import checkpoint
from ...numerics.passes import triangular_root
from ...numerics.spectrum import positive_definite
from .design import LinearModel
lazy from ...formulas import Term

FIRST_ROWS = 400  # Constraints in the first program: at least so many,
ROWS_EACH = 10  # and so many for each parameter. Each later one adds up to half as many again.
CLEAR = 1e-7  # A margin above this is real,
ROUNDING = 1e-10  # and a violation below this is not.
WELL_SPREAD, FLAT = 1e-3, 1e-11  # Only directions with singular values between these need stretching.
Group = tuple[str, Mask]  # An outcome in words, and the rows of the data that are sure to have it.


class Margins(ABC):
    """The linear functions of the parameters on which a fit depends. In a GLM each row has one: its eta.

    A margin's way is +1 or -1 if the fit improves for ever as it runs off that way, and 0 if it must stay.
    With several outputs, the margins are those or their differences, listed one output after another.
    """

    centred = False  # The first parameter adds to every margin, as an intercept does.

    def __init__(self, model: LinearModel[Any], ways: Array) -> None:
        self.model, self.design, self.shape = model, model.design, (*ways.shape[:-1], 1, model.cost)
        self.geometry = model.geometry.holding((model.stiffness > 0) | model.positive)
        self.counted: Mask = model.likelihood.weigh(np.isfinite(ways)).ravel() > 0
        self.ways = np.where(self.counted, ways.ravel(), 0.0)
        self.terms = {  # Named and numbered as in the whole model, each with its part.
            replace(term, name=part.prefix + term.name, indices=(*part.places[:, term.indices].flat,)): part
            for part in model.parts
            for term in part.design.terms
        }
        self.rivals = np.full(ways.size, -1)  # For each margin, the output that is taken from it, if any.

    def rows(self, positions: Index) -> Array:
        """Those margins' coefficients, on the user's parameters."""
        rows = np.zeros((len(positions), self.geometry.size))
        for sign, flat in ((1, positions), (-1, self.rivals[positions])):
            output, row = np.divmod(flat, self.model.cost)
            for index, (linear, at) in enumerate(self.model.outputs):
                rows[np.ix_(output == index, at)] += sign * linear.matrix[row[output == index]]
        return rows if self.geometry.plain else rows @ self.geometry.dual

    def change(self, direction: Array) -> Array:
        """What that move adds to each margin."""
        outputs = self.model.change(direction[None]).ravel()
        return outputs if self.rivals.max() < 0 else outputs - np.append(outputs, 0.0)[self.rivals]

    def pull(self, weights: Array) -> Array:
        """The weighted sum of all `rows`."""
        net = weights - np.bincount(self.rivals + 1, weights, len(weights) + 1)[1:]
        score = self.model.predictor.score(net.reshape(self.shape), slice(None))
        return np.asarray(score[0] @ self.geometry.dual)

    @abstractmethod
    def groups(self, direction: Array, improved: Mask) -> list[Group]:
        """What becomes certain, far enough in a direction that improves those margins."""

    def summary(self, culprits: tuple[str, ...], groups: list[Group]) -> str:
        """A sentence on those groups, where no one column's values mark them out."""
        sets = listed((f"{counted(int(rows.sum()), 'row')} with {outcome}" for outcome, rows in groups), 4)
        return f"{listed(culprits)} {agree(culprits, 'sets', 'together set')} apart {sets}."

    def without(self, terms: list[Term]) -> Spec:
        """The model, less those terms."""
        formula = self.model.spec.formula
        for part in self.model.parts:
            if names := [term.name.removeprefix(part.prefix) for term in terms if self.terms[term] is part]:
                formula = part.without(formula, names)
        return replace(self.model.spec, formula=formula)

    def owners(self, chosen: Mask) -> Mask:
        """The rows of the data that have any of those margins."""
        return np.asarray(chosen.reshape(-1, len(self.design.selection.rows)).any(axis=0))


class Cone:
    """The linear program of Konis (2007).

    Every margin is in its objective, but one becomes a constraint only once a solution has violated it.
    """

    def __init__(self, margins: Margins) -> None:
        self.margins, self.terms = margins, [term for term in margins.terms if term.columns]
        rows, self.pull = np.flatnonzero(margins.counted), margins.pull(margins.ways)
        self.batch = min(len(rows), max(FIRST_ROWS, ROWS_EACH * margins.geometry.size))
        self.working = rows[np.linspace(0, len(rows) - 1, self.batch).astype(np.intp)]

    def widest(self, terms: list[Term]) -> tuple[Array, Mask]:
        """A sum of directions, since one solution need not improve every margin that some solution does."""
        ways, total = self.margins.ways, np.zeros(len(self.pull))
        left = ways != 0
        for _ in range(len(total) + 8):
            if not (left.any() and (found := self.direction(terms, left))):
                break
            total, left = total + found[0], left & ~found[1]
        return total, (ways != 0) & ~left

    def direction(self, terms: list[Term], among: Mask | None = None) -> tuple[Array, Mask] | None:
        """One that uses no other terms and improves some margins (of `among`); and which."""
        margins, ways, columns = self.margins, self.margins.ways, ~self.margins.geometry.held
        columns[[index for term in self.terms if term not in terms for index in term.indices]] = False
        pull = self.pull if among is None else margins.pull(ways * among)
        while columns.any() and ways.any():
            checkpoint()
            design = margins.rows(self.working)
            if (direction := self._solution(design, columns, pull)) is None:
                break
            change = margins.change(direction)
            slack = ROUNDING + 1e-14 * (np.abs(design) @ np.abs(direction)).max()
            harm = np.where(ways == 0, np.abs(change) * margins.counted, -ways * change)
            harm[self.working] = 0
            if not len(harmed := np.flatnonzero(harm > 10 * slack)):
                improved = ways * change > CLEAR + 100 * slack
                return (direction, improved) if improved.any(where=True if among is None else among) else None
            if len(harmed) > (most := self.batch // 2):
                harmed = harmed[np.argpartition(-harm[harmed], most)[:most]]
            self.working = np.concatenate([self.working, harmed])
        return None

    def _solution(self, design: Array, columns: Mask, pull: Array) -> Array | None:
        """The direction that goes furthest along `pull`, while it harms no working margin and no bound."""
        geometry, ways, axes = self.margins.geometry, self.margins.ways[self.working], np.eye(len(columns))
        staying = design[ways == 0][:, columns]
        if len(staying) and positive_definite(staying.T @ staying, WELL_SPREAD**2):
            return None  # Every direction would move a margin that must stay, as a count above zero must.
        basis, rows = _robust_basis(design[:, columns], self.margins.centred and columns[0])
        basis = axes[:, columns] @ basis
        limits = np.vstack([basis[np.isfinite(geometry.lower)], -basis[np.isfinite(geometry.upper)]])
        rising, level = np.vstack([(rows * ways[:, None])[ways != 0], _unit(limits)]), rows[ways == 0]
        options: Any = {"primal_feasibility_tolerance": ROUNDING}
        constraints = -rising, np.zeros(len(rising)), level, np.zeros(len(level))
        best = linprog(-_unit(pull @ basis), *constraints, bounds=(-1, 1), options=options).x
        return None if best is None or not best.any() else np.asarray(basis @ best)


def _unit(rows: Array) -> Array:
    return np.asarray(rows / np.maximum(norm(rows), TINY)[..., None])


def _robust_basis(design: Array, has_intercept: bool) -> tuple[Array, Array]:
    """Coordinates in which typical rows are well spread, whatever the units and however wild one row is;
    and the rows in those coordinates, at unit length.
    """
    basis, shifted = np.eye(design.shape[1]), design.copy()
    if has_intercept:
        basis[0, 1:] = -np.median(design[:, 1:], axis=0)
        shifted[:, 1:] += design[:, :1] * basis[0, 1:]
    sizes = np.abs(shifted)
    real = sizes > 1e-12 * np.abs(design).max(axis=0)
    units = [np.median(size[use]) if use.any() else 1.0 for size, use in zip(sizes.T, real.T, strict=True)]
    basis, rows = basis / units, _unit(shifted / units)
    if positive_definite(rows.T @ rows, WELL_SPREAD**2):  # The usual case, which the SVD is slow to confirm.
        return basis, rows
    _, singular, axes = np.linalg.svd(triangular_root(rows) / np.sqrt(len(rows)))
    singular = np.pad(singular, (0, len(axes) - len(singular)))
    if ((singular > WELL_SPREAD) | (singular <= FLAT)).all():  # Whitening would make a sparse program dense.
        return basis, rows
    stretch = axes.T / np.where(singular > FLAT, singular, 1.0)
    return basis @ stretch, _unit(rows @ stretch)
