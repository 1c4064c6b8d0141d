"""Directions in which the coefficients can run off for ever while no row's fit gets worse."""

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any

import numpy as np
lazy from scipy.optimize import linprog

from ...core.phrases import agree, counted, listed
from ...numerics.arrays import Array, Index, Mask, norm
from ...numerics.cancellation import checkpoint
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
        outputs = np.append(self.model.change(direction[None]), 0.0)
        return np.asarray(outputs[:-1] - outputs[self.rivals])

    def pull(self, weights: Array) -> Array:
        """The weighted sum of all `rows`."""
        net = weights - np.bincount(self.rivals + 1, weights, len(weights) + 1)[1:]
        return np.asarray(
            self.model.predictor.score(net.reshape(self.shape), slice(None))[0] @ self.geometry.dual
        )

    @abstractmethod
    def groups(self, direction: Array, improved: Mask) -> list[Group]:
        """What becomes certain, far enough in a direction that improves those margins."""

    def summary(self, culprits: tuple[str, ...], groups: list[Group]) -> str:
        """A sentence on those groups, where no one column's values mark them out."""
        sets = listed((f"{counted(int(rows.sum()), 'row')} with {outcome}" for outcome, rows in groups), 4)
        return f"{listed(culprits)} {agree(culprits, 'sets', 'together set')} apart {sets}."

    def without(self, terms: list[Term]) -> str:
        """The model's formula, less those terms."""
        formula = self.model.spec.formula
        for part in self.model.parts:
            if names := [term.name.removeprefix(part.prefix) for term in terms if self.terms[term] is part]:
                formula = part.without(formula, names)
        return formula

    def owners(self, chosen: Mask) -> Mask:
        """The rows of the data that have any of those margins."""
        return np.asarray(chosen.reshape(-1, len(self.design.selection.rows)).any(axis=0))


class Cone:
    """The linear program of Konis (2007).

    Every margin is in its objective, but one becomes a constraint only once a solution has violated it.
    """

    def __init__(self, margins: Margins) -> None:
        self.margins, self.counted, self.ways = margins, margins.counted, margins.ways
        rows = np.flatnonzero(self.counted)
        self.batch = min(len(rows), max(FIRST_ROWS, ROWS_EACH * margins.geometry.size))
        self.working = rows[np.linspace(0, len(rows) - 1, self.batch).astype(np.intp)]
        self.pull = margins.pull(self.ways)

    def direction(self, columns: Mask, among: Mask | None = None) -> tuple[Array, Mask] | None:
        """One that uses only those coefficients and improves some margins (of `among`); and which."""
        margins, geometry = self.margins, self.margins.geometry
        columns = columns & ~geometry.held
        if not columns.any():
            return None
        pull = self.pull if among is None else margins.pull(self.ways * among)
        axes = np.eye(len(columns))
        limits = np.vstack([axes[np.isfinite(geometry.lower)], -axes[np.isfinite(geometry.upper)]])
        while True:
            checkpoint()
            design, ways = margins.rows(self.working), self.ways[self.working]
            staying = design[ways == 0][:, columns]
            if len(staying) and positive_definite(staying.T @ staying, WELL_SPREAD**2):
                return None  # Every direction would move a margin that must stay, as a count above zero must.
            basis = _robust_basis(design, columns, margins.centred)
            normals = np.vstack([design * np.where(ways < 0, -1, 1)[:, None], limits]) @ basis
            normals /= np.maximum(norm(normals), 1e-300)[:, None]
            pinned = np.concatenate([ways == 0, np.zeros(len(limits), bool)])
            goal = pull @ basis
            solution = linprog(
                -goal / (norm(goal) or 1.0),
                -normals[~pinned],
                np.zeros((~pinned).sum()),
                normals[pinned],
                np.zeros(pinned.sum()),
                bounds=(-1, 1),
                options={"primal_feasibility_tolerance": ROUNDING},
            )
            if solution.x is None or not solution.x.any():
                return None
            direction = basis @ solution.x
            change = margins.change(direction)
            slack = ROUNDING + 1e-14 * (np.abs(design) @ np.abs(direction)).max()
            harm = np.where(self.ways == 0, np.abs(change) * self.counted, -self.ways * change)
            harm[self.working] = 0
            harmed = np.flatnonzero(harm > 10 * slack)
            if not len(harmed):
                improved = self.ways * change > CLEAR + 100 * slack
                return (
                    (direction, improved) if (improved if among is None else improved & among).any() else None
                )
            if len(harmed) > (most := self.batch // 2):
                harmed = harmed[np.argpartition(-harm[harmed], most)[:most]]
            self.working = np.concatenate([self.working, harmed])


def _robust_basis(design: Array, columns: Mask, has_intercept: bool) -> Array:
    """Coordinates in which typical rows are well spread, whatever the units and however wild one row is."""
    basis = np.eye(len(columns))[:, columns]
    if has_intercept and columns[0]:
        basis[0, 1:] = -np.median(design[:, columns][:, 1:], axis=0)
    sizes = np.abs(design @ basis)
    real = sizes > 1e-12 * np.abs(design[:, columns]).max(axis=0)
    basis /= [np.median(size[use]) if use.any() else 1.0 for size, use in zip(sizes.T, real.T, strict=True)]
    rows = design @ basis
    rows /= np.maximum(norm(rows), 1e-300)[:, None]
    if positive_definite(rows.T @ rows, WELL_SPREAD**2):  # The usual case, which the SVD is slow to confirm.
        return basis
    padding = np.zeros((max(0, rows.shape[1] - len(rows)), rows.shape[1]))
    _, singular, axes = np.linalg.svd(np.vstack([rows, padding]) / np.sqrt(len(rows)), full_matrices=False)
    if ((singular > WELL_SPREAD) | (singular <= FLAT)).all():  # Whitening would make a sparse program dense.
        return basis
    whitened: Array = basis @ axes.T / np.where(singular > FLAT, singular, 1.0)
    return whitened
