"""A start for parameters that sum to one."""

import numpy as np

from ...numerics.arrays import Array


def even_shares(known: Array) -> Array:
    """What the known values leave, split evenly. If they leave nothing, the whole is normalised later."""
    left = 1 - np.nansum(known)
    share = left / max(np.isnan(known).sum(), 1) if left > 0 else np.nanmean(known) / len(known)
    return np.where(np.isnan(known), share, known)[None]
