"""Directions in which the coefficients can run off for ever while no row's fit gets worse."""

from __future__ import annotations

import numpy as np

from ...numerics.arrays import Array, Mask, norm
from ...numerics.cancellation import checkpoint
from .objective import Glm

FIRST_ROWS = 400
ADDED_AT_ONCE = 200
CLEAR = 1e-7  # A margin above this is real,
ROUNDING = 1e-10  # and a violation below this is not.


class Cone:
    """The linear program of Konis (2007).

    Every row is in its objective, but a row becomes a constraint only once a solution has violated it.
    """

    def __init__(self, glm: Glm, ways: Array) -> None:
        self.glm, weights = glm, glm.likelihood.weights
        self.counted = np.ones(len(ways), bool) if weights is None else weights > 0
        self.ways = ways * self.counted
        rows = np.flatnonzero(self.counted)
        self.working = rows[np.linspace(0, len(rows) - 1, min(len(rows), FIRST_ROWS)).astype(np.intp)]
        self.pull = self._pull(self.ways)

    def direction(self, columns: Mask, among: Mask | None = None) -> tuple[Array, Mask] | None:
        """One that uses only those coefficients and improves some rows (of `among`); and which."""
        from scipy.optimize import linprog

        glm, geometry = self.glm, self.glm.geometry
        columns = columns & ~geometry.held
        if not columns.any():
            return None
        pull = self.pull if among is None else self._pull(self.ways * among)
        axes = np.eye(len(columns))
        limits = np.vstack([axes[np.isfinite(geometry.lower)], -axes[np.isfinite(geometry.upper)]])
        while True:
            checkpoint()
            design, ways = glm.design_rows(self.working), self.ways[self.working]
            basis = _robust_basis(design, columns, glm.design.has_intercept)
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
            change = glm.change(direction[None])[0]
            slack = ROUNDING + 1e-14 * (np.abs(design) @ np.abs(direction)).max()
            harm = np.where(self.ways == 0, np.abs(change) * self.counted, -self.ways * change)
            harm[self.working] = 0
            harmed = np.flatnonzero(harm > 10 * slack)
            if not len(harmed):
                improved = self.ways * change > CLEAR + 100 * slack
                return (
                    (direction, improved) if (improved if among is None else improved & among).any() else None
                )
            if len(harmed) > ADDED_AT_ONCE:
                harmed = harmed[np.argpartition(-harm[harmed], ADDED_AT_ONCE)[:ADDED_AT_ONCE]]
            self.working = np.concatenate([self.working, harmed])

    def _pull(self, ways: Array) -> Array:
        return ways @ self.glm.predictor.matrix @ self.glm.geometry.dual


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
    padding = np.zeros((max(0, rows.shape[1] - len(rows)), rows.shape[1]))
    _, singular, axes = np.linalg.svd(np.vstack([rows, padding]) / np.sqrt(len(rows)), full_matrices=False)
    if singular[-1] > 1e-3:
        return basis
    whitened: Array = basis @ axes.T / np.where(singular > 1e-11, singular, 1.0)
    return whitened
