"""The search for a root. Descending the squared residual can end in a valley that holds none."""

import numpy as np

from ...numerics.arrays import Array, Mask, norm
from ..typed.function import TotalStarts
from .objective import System

SCATTERED = 400  # Starts for Newton's method, shared among the unknowns.
DECADES = 4  # They lie within this many on either side of 1.
KEPT = 4


class RootStarts(TotalStarts):
    objective: System
    leapt = False

    def vary(self, best: Array, random: np.random.Generator) -> Array:
        """Full Newton steps leap out of such valleys, and do not mind how each equation is scaled."""
        if self._are_roots(best).any():
            return best[:0]
        if self.leapt:
            return super().vary(best, random)
        self.leapt = True
        system, shape = self.objective, (SCATTERED // len(self.known) + 1, len(self.known))
        drawn = random.choice([-1, 1], shape) * 10 ** random.uniform(-DECADES, DECADES, shape)
        ends = system.newton(np.vstack([best, np.where(self.free, drawn, self.known)]))
        ends = ends[(self.free | (ends == self.known)).all(axis=1)]
        roots = ends[self._are_roots(ends)]
        return roots[np.argsort(norm(roots))[:KEPT]] if len(roots) else super().vary(best, random)

    def canonical(self, points: Array) -> Array:
        zeroed = np.where(self.free, self.objective.zeroed(points), points)
        return np.where(self.objective.balanced(zeroed)[:, None], zeroed, points)

    def handicap(self, points: Array) -> Array:
        """A root beats any other point, even one whose squared residual is smaller."""
        return np.where(self._are_roots(points), super().handicap(points), np.inf)

    def _are_roots(self, points: Array) -> Mask:
        """Not those so far out that only rounding makes the sides equal, there and beyond."""
        system = self.objective
        far_out = system.balanced(np.e * points) & (norm(points) > 1)
        return np.asarray(system.are_roots(points) & ~far_out)
