"""A start for parameters that sum to one."""

import numpy as np

from ...numerics.arrays import Array
from ...problem import Objective, Starts


class EvenShares(Starts[Objective]):
    def guess(self, random: np.random.Generator) -> Array:
        """What the known values leave, split evenly. If they leave nothing, the whole is normalised later."""
        left = 1 - np.nansum(self.known)
        share = left / max(self.free.sum(), 1) if left > 0 else np.nanmean(self.known) / len(self.known)
        return np.where(self.free, share, self.known)[None]
