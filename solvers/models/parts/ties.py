"""Whether a constrained optimum is the only one: can a point move from it at no cost?"""

from collections.abc import Callable

import numpy as np
lazy from scipy.optimize import nnls

from ...core.findings import Check
from ...core.phrases import figure
from ...numerics.arrays import Array, Index, norm
from ...numerics.conditioning import condition
from ...numerics.spectrum import positive_definite

TIED = 1e-9  # A slope below this share of its natural size is level.
CLEARLY_INDEPENDENT = 1e-9


def within_cone(normals: Array) -> Array:
    """A direction u with `normals @ u >= 0`, which is above zero in every row where any such direction is.

    A sum of normals has a nonzero projection onto the cone exactly if one of them can be (Stiemke's lemma).
    """
    direction, lengths = np.zeros(normals.shape[1]), norm(normals)
    real = lengths > TIED * lengths.max(initial=0.0)
    normals = normals[real] / lengths[real, None]
    while (level := normals @ direction <= TIED).any():
        aim = normals[level].mean(axis=0)
        more = aim + nnls(normals.T, -aim, maxiter=50 * len(normals) + 100)[0] @ normals
        if not (norm(more) > TIED and (normals[level] @ more > 2 * TIED * norm(more)).any()):
            break
        direction += more / norm(more)
    return direction


def free_moves(slopes: Array, gram: Array, columns: Callable[[Index], Array]) -> tuple[Array, Index]:
    """Moves that cost nothing, as columns; and the parameters to pin to stop them.

    `slopes` has those on raising and on lowering each parameter at the optimum, in natural units.
    The curvature is `gram`, the cross product of the matrix whose chosen `columns` can be fetched.
    """
    rises, falls = slopes <= TIED
    tied = np.concatenate([np.flatnonzero(rises & falls), np.flatnonzero(rises ^ falls)])
    lengths = np.sqrt(gram.diagonal())
    lengths = np.where(lengths > 0, lengths, 1.0)
    if positive_definite(gram[tied[:, None], tied], CLEARLY_INDEPENDENT):
        return np.empty((len(gram), 0)), tied[:0]
    relations = condition(columns(tied), False, None).relations * lengths[tied, None]
    relations /= np.abs(relations).max(axis=0)
    relations[np.abs(relations) < 1e-8] = 0.0
    repeats = len(tied) - 1 - (relations[::-1] != 0).argmax(axis=0)
    ways = (rises.astype(float) - falls)[tied]
    relations *= np.where(ways[repeats] < 0, -1.0, 1.0)
    allowed = (ways[:, None] * relations >= 0).all(axis=0)
    found, pins = relations[:, allowed], repeats[allowed]
    if not allowed.all() and (mix := within_cone(ways[:, None] * relations[:, ~allowed])).any():
        move = relations[:, ~allowed] @ mix
        move[np.abs(move) < 1e-8 * np.abs(move).max()] = 0.0
        found, pins = np.column_stack([found, move]), np.append(pins, repeats[~allowed][mix > 1e-9])
    moves = np.zeros((len(gram), found.shape[1]))
    moves[tied] = found / lengths[tied, None]
    return moves, tied[pins]


def balance(name: str, slopes: Array) -> Check:
    """That no slope of `free_moves` leads downhill."""
    steepest, limit = max(0.0, -float(slopes.min())), 1e-6
    return Check(
        name, steepest <= limit, steepest, limit, f"slope {figure(steepest, 2)}; limit {figure(limit)}"
    )


def uniqueness(count: int) -> Check:
    detail = f"{count} level direction{'s' * (count != 1)}" if count else "every allowed move costs something"
    return Check("No other point is as good", not count, count, 0, detail)
