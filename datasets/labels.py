"""Columns of labels, even a million distinct ones.

A call on them all would hold Python's lock for long enough to freeze the window, so these go by slices.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

SLICE = 20_000


def slices(count: int) -> Iterator[slice]:
    """At least one."""
    return (slice(start, start + SLICE) for start in range(0, max(count, 1), SLICE))


def factorize(labels: NDArray[np.object_]) -> tuple[NDArray[np.intp], NDArray[np.object_]]:
    """A code for each label, and the distinct labels as first met. pandas lets go of the lock for numbers."""
    hashes = np.concatenate([np.fromiter(map(hash, labels[some]), np.int64) for some in slices(len(labels))])
    codes = pd.factorize(hashes)[0]
    levels = labels[np.diff(np.maximum.accumulate(codes), prepend=-1) > 0]
    if all((levels[codes[some]] == labels[some]).all() for some in slices(len(labels))):
        return codes, levels
    return pd.factorize(labels)  # Two labels share a hash.


def categorical(codes: NDArray[Any], levels: NDArray[np.object_]) -> pd.Categorical:
    """The levels must be distinct. pandas' own check of that builds a table that is slow to make and free."""
    first, *rest = (pd.Index(levels[some], dtype="str") for some in slices(len(levels)))
    if not rest:
        return pd.Categorical.from_codes(codes, first)
    dtype = pd.CategoricalDtype._from_fastpath(first.append(rest), False)  # type: ignore[attr-defined]
    return pd.Categorical.from_codes(codes, dtype=dtype)
