"""A start inside the model's domain, where R's first step often is not."""

import numpy as np

from ...core.charts import shown_rows
from ...geometry.nearest import nearest
from ...numerics.arrays import Array
from ...problem import Starts
from .objective import Glm

SCATTERED = 30


class LinearStarts(Starts[Glm]):
    def guess(self, random: np.random.Generator) -> Array:
        glm, level = self.objective, self.level()
        if glm.convex:
            return level[None]
        spread = 0.2 * (abs(glm.likelihood.typical_eta()) + 0.1) / np.sqrt(glm.gram.diagonal() + 1e-300)
        moves = (random.normal(size=(SCATTERED, len(level))) * spread) @ glm.geometry.basis.T
        return np.asarray(glm.geometry.feasible(np.vstack([level, level + moves * self.free])))

    def level(self) -> Array:
        """Every fitted mean as near the average response as the known values allow."""
        glm = self.objective
        geometry, target = glm.geometry, glm.likelihood.typical_eta()
        point: Array = geometry.feasible(np.nan_to_num(self.known)[None])[0]
        free, rows = self.free & (point == 0), shown_rows(glm.cost)
        shortfall = target - glm.eta(point[None], rows)[0]
        if glm.design.has_intercept and free[0]:
            point[0] = shortfall.mean()
        elif free.any():
            point[free] = np.linalg.lstsq(glm.design_rows(rows)[:, free], shortfall)[0]
        point = geometry.feasible(point[None])[0]
        if glm.likelihood.bounded and self.free.any() and not np.isfinite(glm.value(point[None])[0]):
            return _inside(glm, point, self.known, target)
        return np.asarray(point)


def _inside(glm: Glm, point: Array, known: Array, target: float) -> Array:
    """The nearest point with every row some way inside the domain, if there is one."""
    family, free, geometry = glm.likelihood, np.isnan(known), glm.geometry
    design, eta = glm.design_rows(slice(None))[:, free], glm.eta(point[None])[0]
    units, axes = 1 / (np.abs(design).max(axis=0) + 1e-300), np.eye(len(point))[:, free]
    normals = np.vstack([design, -design, axes, -axes]) * units
    for margin in min(target - family.low, family.high - target) * np.array([0.3, 1e-2, 1e-5]):
        to_edges = family.high - margin - eta, eta - family.low - margin
        room = np.concatenate([*to_edges, geometry.upper - point, point - geometry.lower])
        move = nearest(normals[np.isfinite(room)], room[np.isfinite(room)])[0]
        if np.isfinite(move).all():
            return np.asarray(point + axes @ (move * units))
    return point
