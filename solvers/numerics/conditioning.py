"""A design matrix made fit to compute with, and any exact relations among its columns."""

from typing import NamedTuple

import numpy as np
lazy from scipy.linalg import solve_triangular

from .arrays import Array, Mask, norm
from .passes import cross_product, pieces, triangular_root
from .spectrum import positive_definite

WELL_CONDITIONED = 1e-7  # The least eigenvalue of the columns' correlations about zero.
EXACT_RELATION = 1e-14  # What rounding can leave of a relation, relative to the size of its terms.
FIRST_LOOK = 8_192


class Conditioned(NamedTuple):
    """The design is `matrix @ dual`, and `basis` inverts `dual`. Both are None if it is untouched."""

    matrix: Array
    basis: Array | None
    dual: Array | None
    relations: Array  # Columns c with design @ c = 0; each has 1 at the column that repeats earlier ones.
    gram: Array  # Of the matrix, per row; perhaps from a sample.


def condition(matrix: Array, has_intercept: bool, weights: Array | None) -> Conditioned:
    """Most designs can be used as they are. Any other is overwritten with orthogonal columns."""
    count, size = matrix.shape
    counted = np.broadcast_to(True, count) if weights is None else weights > 0
    for stride in sorted({max(1, count // FIRST_LOOK), 1}, reverse=True):
        sample = np.asfortranarray(matrix[::stride] if counted.all() else matrix[::stride][counted[::stride]])
        gram = cross_product(sample) / len(sample)
        if positive_definite(gram, WELL_CONDITIONED):
            return Conditioned(matrix, None, None, np.empty((size, 0)), gram)
    return _orthogonalize(matrix, has_intercept, counted)


def _orthogonalize(matrix: Array, has_intercept: bool, counted: Mask) -> Conditioned:
    count, size = matrix.shape
    centring = np.eye(size)
    if has_intercept:  # Subtracting the mean is nearly exact, however far from zero a column lies.
        centring[0, 1:] = matrix[:, 1:].mean(axis=0, where=counted.all() or counted[:, None])
        matrix[:, 1:] -= centring[0, 1:]
    triangle = triangular_root(matrix if counted.all() else matrix[counted]) / np.sqrt(count)

    lengths = np.hypot.reduce(triangle @ centring, axis=0)
    # Gram and Schmidt's process, in which a column that repeats the earlier ones is left out.
    spanning, mixing, kept = np.zeros(triangle.shape), np.eye(size), np.zeros(size, bool)
    for index, column in enumerate(triangle.T):
        shares = spanning.T @ column
        shares += spanning.T @ (column - spanning @ shares)
        rest = column - spanning @ shares
        mixing[:index, index] = shares[:index]
        relation = solve_triangular(mixing[:index, :index], shares[:index])
        if norm(rest) > EXACT_RELATION * (lengths[index] + np.abs(relation) @ lengths[:index]):
            kept[index], mixing[index, index], spanning[:, index] = True, norm(rest), rest / norm(rest)
    for _, rows in pieces(1, count):
        matrix[rows] = solve_triangular(mixing, matrix[rows].T, trans="T", check_finite=False).T * kept
    dual = mixing @ centring
    basis = solve_triangular(dual, np.eye(size))
    return Conditioned(matrix, basis, dual, basis[:, ~kept], np.diag(kept.astype(float)))
