"""Array types, and records of arrays that share a leading batch axis."""

import copy
from functools import cache, cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Mask = NDArray[np.bool_]
Index = NDArray[np.intp]

EPS = float(np.finfo(float).eps)
TINY = float(np.finfo(float).tiny)  # Below this, numbers lose digits as they underflow.
BLOCK = 10_000  # Data rows. OpenBLAS gives a longer inner product to threads, which stall on a busy machine.
FEW = 16  # Rows up to which the number of numpy calls matters more than their arithmetic.


def take[Batched](record: Batched, rows: Any) -> Batched:
    """Those rows of an array, or of every array in a named tuple."""
    if not isinstance(record, np.ndarray):
        return type(record)(*[take(field, rows) for field in record]) if isinstance(record, tuple) else record
    if not isinstance(rows, np.ndarray) or rows.dtype != np.intp or rows.ndim != 1:
        return record[rows]  # type: ignore[no-any-return]
    # Several times faster than indexing, and it keeps the layout that `batch_fastest` chose.
    columnar = record.flags.f_contiguous
    return record.T.take(rows, axis=-1).T if columnar else record.take(rows, axis=0)  # type: ignore[return-value]


def edited[Thing](thing: Thing, **changes: object) -> Thing:
    """A shallow copy with those attributes replaced, and with its cached properties forgotten."""
    twin = copy.copy(thing)
    for name in [name for name in vars(twin) if isinstance(getattr(type(twin), name, None), cached_property)]:
        delattr(twin, name)
    vars(twin).update(changes)
    return twin


def batch_fastest(array: Array) -> Array:
    """Numpy loops over the axis that is adjacent in memory: with few parameters, that should be the batch."""
    return np.asfortranarray(array) if len(array) > FEW and array.shape[-1] <= 3 else array


def where[Batched](mask: Mask, chosen: Batched, other: Batched) -> Batched:
    """Row by row, `chosen` where the mask holds and `other` elsewhere."""
    return chosen if every(mask) else _merge(mask, chosen, other) if some(mask) else other


def _merge(mask: Mask, chosen: Any, other: Any) -> Any:
    if chosen is other:
        return chosen
    if isinstance(chosen, tuple):
        return type(chosen)(*[_merge(mask, a, b) for a, b in zip(chosen, other, strict=True)])
    return np.where(mask[(..., *[None] * (chosen.ndim - 1))], chosen, other)


def dot(a: Array, b: Array) -> Array:
    """Inner products along the last axis. Over many short ones, einsum is ten times faster than vecdot."""
    alike = a.shape[-1] == b.shape[-1] <= BLOCK
    product: Array = (
        np.vecdot(a, b)
        if alike and a.size + b.size <= 2 * FEW * a.shape[-1]
        else np.einsum("...i,...i->...", a, b)
    )
    return product


def norm(a: Array) -> Array:
    return np.sqrt(dot(a, a))


def apply(matrices: Array, vectors: Array) -> Array:
    if len(vectors) <= FEW:
        return dot(matrices, vectors[..., None, :])
    order: Any = "F" if vectors.flags.f_contiguous else "K"
    product: Array = np.einsum("...ij,...j->...i", matrices, vectors, order=order)
    return product


def gram(matrices: Array) -> Array:
    """Each matrix times its transpose."""
    if len(matrices) == 1 and matrices.shape[1] ** 2 <= 500:  # For so small a result, @ keeps Python's lock.
        matrix = np.ascontiguousarray(matrices[0])
        return np.asarray(np.dot(matrix, matrix.T))[None]
    return matrices @ matrices.swapaxes(1, 2)


def each(holds: Mask) -> Mask:
    """For each row of a batch, whether the condition holds throughout it."""
    whole: Mask = np.logical_and.reduce(holds, 1 if holds.ndim == 2 else tuple(range(1, holds.ndim)))
    return whole


@cache
def scattered(count: int) -> Array:
    """Numbers between 0 and 1 with no pattern, the same every time. Do not write to them."""
    return np.random.default_rng(0).random(count)


def some(holds: NDArray[Any]) -> bool:
    """`holds.any()` in a quarter of the time, which counts in the loop of a small fit."""
    return bool(np.count_nonzero(holds))


def every(holds: NDArray[Any]) -> bool:
    return bool(np.count_nonzero(holds) == holds.size)


def diagonal(matrices: Array) -> Array:
    return matrices.diagonal(0, -2, -1)
