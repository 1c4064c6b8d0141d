"""A start inside the model's domain, where R's first step often is not."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ...core.charts import shown_rows
from ...geometry.nearest import nearest
from ...numerics.arrays import Array

if TYPE_CHECKING:
    from .problem import Glm

SCATTERED = 30


def guess(problem: Glm, known: Array, random: np.random.Generator) -> Array:
    """Every fitted mean as near the average response as the known values allow."""
    geometry, family = problem.geometry, problem.family
    target = family.eta_for(np.float64(family.typical_mean()))
    target = target if np.isfinite(target) and not family.outside(target) else 1.0
    point = geometry.feasible(np.nan_to_num(known)[None])[0]
    free = np.isnan(known) & (point == 0)
    rows = shown_rows(len(problem.rows))
    shortfall = target - problem.eta(point[None], rows)[0]
    if problem.design.has_intercept and free[0]:
        point[0] = shortfall.mean()
    elif free.any():
        point[free] = np.linalg.lstsq(problem.design_rows(rows)[:, free], shortfall)[0]
    point = geometry.feasible(point[None])[0]
    if problem.bounded and np.isnan(known).any() and not np.isfinite(problem.value(point[None])[0]):
        point = _inside(problem, point, known, target)
    if problem.convex:
        return np.asarray(point[None])
    spread = 0.2 * (abs(target) + 0.1) / np.sqrt(np.maximum(problem.gram.diagonal(), 1e-300))
    moves = (random.normal(size=(SCATTERED, len(point))) * spread) @ geometry.basis.T
    return geometry.feasible(np.vstack([point, point + moves * np.isnan(known)]))


def _inside(problem: Glm, point: Array, known: Array, target: float) -> Array:
    """The nearest point with every row some way inside the domain, if there is one."""
    family, free, geometry = problem.family, np.isnan(known), problem.geometry
    design, eta = problem.design_rows(slice(None))[:, free], problem.eta(point[None])[0]
    units, axes = 1 / (np.abs(design).max(axis=0) + 1e-300), np.eye(len(point))[:, free]
    normals = np.vstack([design, -design, axes, -axes]) * units
    for margin in min(target - family.low, family.high - target) * np.array([0.3, 1e-2, 1e-5]):
        room = np.concatenate(
            [
                family.high - margin - eta,
                eta - family.low - margin,
                geometry.upper - point,
                point - geometry.lower,
            ]
        )
        move = nearest(normals[np.isfinite(room)], room[np.isfinite(room)])[0]
        if np.isfinite(move).all():
            return np.asarray(point + axes @ (move * units))
    return point
