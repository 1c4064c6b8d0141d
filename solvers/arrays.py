"""Array types, and records of arrays that share a leading batch axis."""

from collections.abc import Iterator
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from .cancellation import checkpoint

Array = NDArray[np.float64]
Mask = NDArray[np.bool_]
Index = NDArray[np.intp]
Record = TypeVar("Record")

EPS = float(np.finfo(float).eps)
CELLS = 32_768  # Points times data rows in one piece of work: few enough to stay in the cache.
BLOCK = 16_384


def take(record: Record, rows: Any) -> Record:
    """Those rows of an array, or of every array in a named tuple."""
    if isinstance(record, tuple):
        return type(record)(*(take(field, rows) for field in record))
    if not isinstance(record, np.ndarray):
        return record
    if not isinstance(rows, np.ndarray) or rows.dtype != np.intp or rows.ndim != 1:
        return record[rows]  # type: ignore[no-any-return]
    # Several times faster than indexing, and it keeps the layout that `batch_fastest` chose.
    columnar = record.flags.f_contiguous
    return record.T.take(rows, axis=-1).T if columnar else record.take(rows, axis=0)  # type: ignore[return-value]


def batch_fastest(array: Array) -> Array:
    """Numpy loops over the axis that is adjacent in memory: with few parameters, that should be the batch."""
    return np.asfortranarray(array) if len(array) > 16 and array.shape[-1] <= 3 else array


def where(mask: Mask, chosen: Record, other: Record) -> Record:
    """Row by row, `chosen` where the mask holds and `other` elsewhere."""
    if mask.all():
        return chosen
    return _merge(mask, chosen, other) if mask.any() else other


def _merge(mask: Mask, chosen: Any, other: Any) -> Any:
    if isinstance(chosen, tuple):
        return type(chosen)(*(_merge(mask, a, b) for a, b in zip(chosen, other, strict=True)))
    if chosen is other:
        return chosen
    return np.where(mask.reshape(-1, *[1] * (chosen.ndim - 1)), chosen, other)


def pieces(batch: int, rows: int, block: int = BLOCK) -> Iterator[tuple[slice, slice]]:
    """Cut a points-by-data-rows computation into cache-sized pieces."""
    height = min(rows, block)
    width = max(1, CELLS // height)
    for first in range(0, batch, width):
        for top in range(0, rows, height):
            checkpoint()
            yield slice(first, first + width), slice(top, top + height)


def dot(a: Array, b: Array) -> Array:
    """Inner products along the last axis; for a short axis einsum is several times faster than sum."""
    product: Array = np.einsum("...i,...i->...", a, b)
    return product


def norm(a: Array) -> Array:
    return np.sqrt(dot(a, a))


def apply(matrices: Array, vectors: Array) -> Array:
    order: Any = "F" if vectors.flags.f_contiguous else "K"
    product: Array = np.einsum("...ij,...j->...i", matrices, vectors, order=order)
    return product


def each(holds: Mask) -> Mask:
    """For each row of a batch, whether the condition holds throughout it."""
    return np.asarray(holds.all(axis=tuple(range(1, holds.ndim))))


def diagonal(matrices: Array) -> Array:
    return np.diagonal(matrices, axis1=-2, axis2=-1)
