"""The point of a polyhedron nearest the origin: every constrained step comes down to this."""

import numpy as np
lazy from scipy.optimize import nnls

from ..numerics.arrays import Array, Index, norm

ADDED_AT_ONCE = 64


def nearest(normals: Array, room: Array) -> tuple[Array, Index]:
    """The shortest w with `normals @ w <= room`, and the constraints that bind. NaN if there is none.

    Lawson and Hanson's least-distance programming. There may be a constraint per data row, so only those
    found violated enter the solve.
    """
    lengths = norm(normals)
    lengths[lengths == 0] = np.inf  # No step can change such a constraint.
    normals, room = normals / lengths[:, None], room / lengths
    point, working = np.zeros(normals.shape[1]), np.empty(0, np.intp)
    binding, unit = working, -room.min()
    if not np.isfinite(normals).all() or np.isnan(unit) or unit == np.inf:
        return point + np.nan, binding
    while True:
        excess = normals @ point - room
        excess[working] = 0
        violated = np.flatnonzero(excess > 1e-14 * max(unit, 0))
        if not len(violated):
            return point, binding
        working = np.concatenate([working, violated[np.argsort(-excess[violated])[:ADDED_AT_ONCE]]])
        system = -np.vstack([normals[working].T, room[working] / unit])
        multipliers, residual = nnls(system, np.eye(len(system))[-1], maxiter=50 * len(working) + 100)
        if residual < 1e-13:
            return point + np.nan, binding
        binding = working[multipliers > 0]
        point[:] = np.linalg.lstsq(normals[binding], room[binding])[0]
