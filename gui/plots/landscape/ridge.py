"""A plane that contains a verdict's ridge. One that cut across it would show a peak where there is none."""

import numpy as np

from solvers.landscape import Plane
lazy from solvers import Result
lazy from solvers.numerics.arrays import Array

FAINT = 1e-3  # Of the largest move along the ridge, relative to each parameter's size.


class RidgePlane(Plane):
    @property
    def caption(self) -> str:
        return "The other parameters move along the ridge. The path is a projection."

    def lift(self, coordinates: Array, others: Array | None = None) -> Array:
        points = super().lift(coordinates, others)
        if others is not None:
            return points
        return points + (coordinates - self.project(self.anchor)) @ (self.directions - self.dual)


def along_ridge(plane: Plane, result: Result | None) -> Plane:
    """The same plane if there is no ridge, if it holds the ridge already, or if neither axis meets it."""
    if result is None or result.verdict not in ("no-optimum", "not-unique") or not result.evidence:
        return plane
    ridge, axes, geometry = result.evidence.direction, list(plane.axes or ()), plane.problem.geometry
    if ridge is None or not axes or not geometry.flat or geometry.simplex is not None:
        return plane
    moves = np.abs(ridge) / np.where(plane.anchor == 0, 1.0, np.abs(plane.anchor))
    moving = (moves > FAINT * moves.max()) | (np.abs(ridge) > FAINT * np.abs(ridge).max())
    if not moving[axes].any() or not np.delete(moving, axes).any():
        return plane
    leader = int(moves[axes].argmax())
    directions = plane.directions.copy()
    directions[leader] += (ridge - ridge[axes] @ plane.dual) / ridge[axes[leader]]
    return RidgePlane(plane.problem, plane.anchor, plane.labels, plane.axes, directions, plane.dual)
