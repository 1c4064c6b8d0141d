"""The function that a method minimises."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Literal, Self

import numpy as np

from ..core.parameters import vector
from ..core.spec import Spec
from ..geometry import Geometry, limited
from ..numerics.arrays import EPS, Array, Mask, edited
from ..numerics.budget import Tariff
from ..numerics.derivatives import Curvature, Derivatives

Need = Literal["values", "derivatives", "expected curvature", "linear terms", "em", "mm", "roots"]
LARGE = 50_000  # The cost beyond which evaluations are worth sparing.
REMEMBERED = 16  # Single points. The checks and the inference ask again about a run's iterates.


class Objective(ABC):
    """Always minimised. Points are (batch, parameters), in the user's own parameters.

    Nothing here raises on a bad point: it gets NaN. Callers silence numpy's warnings.
    """

    name = "objective"
    sign = 1.0  # Users see sign * value.
    method = "trust-region"  # What `auto` chooses.
    offers: frozenset[Need] = frozenset({"values", "derivatives"})  # Each method needs one of these.
    convex = False  # Any optimum is the best, so there is no need to search for another.
    smooth = True  # It has no kinks or jumps.
    bounded_below = False  # As a sum of squares is.
    cancelled = 0.0  # The size of terms that cancel within the value, and so add to its error.
    tariff: Tariff | None = None  # If each value is a call to the user's code, and so to be spared.
    supplied = 2  # The order up to which its derivatives are exact, and another optimiser would get them.
    tuning: Mapping[str, object] = frozendict()  # The options that the user would give that optimiser.
    weighted_residuals: Callable[[Array], Array] | None = None  # Of a curve, at one point.

    def __init__(
        self, spec: Spec, names: tuple[str, ...], geometry: Geometry | None = None, cost: int = 1
    ) -> None:
        """`cost` is that of one value, in data rows. Budgets count it, not time, so that results repeat."""
        self.spec, self.names, self.cost = spec, names, cost
        self.geometry = limited(geometry or Geometry(len(names)), names, spec)
        self.fixed = vector(names, spec.fix)  # NaN for each parameter that is free.
        self._recent: dict[tuple[bytes, Curvature], Derivatives] = {}

    @abstractmethod
    def value(self, points: Array) -> Array: ...

    @abstractmethod
    def derivatives(self, points: Array, curvature: Curvature) -> Derivatives:
        """With respect to the coordinates of `geometry.basis`, which by default are the parameters."""

    def error(self, points: Array, values: Array) -> Array:
        """How far the computed values may be from the true ones. No smaller difference means anything."""
        return EPS * (np.abs(values) + self.cancelled)

    def fitted(self, point: Array) -> tuple[Array, Array] | None:
        """The response and its fitted values, if it predicts one number for each row."""
        return None

    def sample(self, rows: int) -> Self:
        """A cheaper likeness on about that many rows. It may be the objective itself."""
        return self

    def within(self, points: Array) -> Self:
        """One with the same values throughout the box that holds these points, and perhaps cheaper."""
        return self

    def score_scatter(self, point: Array) -> Array | None:
        """For robust standard errors: the sum of g g' over the rows' own gradients g, in the basis."""
        return None

    def minimize_surrogate(self, points: Array) -> Array:
        """For "em" or "mm": the minimum of a function that touches the objective here, and lies above it."""
        raise NotImplementedError

    def solvable(self, held: Mask) -> Mask:
        """For "linear terms": the parameters, of those not held, that `solve_linear` finds."""
        return np.zeros_like(held)

    def solve_linear(self, points: Array, held: Mask) -> Array:
        """For "linear terms": the points with the best values of the parameters that enter linearly."""
        raise NotImplementedError

    def vetoes(self, points: Array, trials: Array) -> Mask | None:
        """Steps that a safeguarded method should shorten even if they gain."""
        return None

    def degenerate(self, points: Array) -> Mask:
        """Points at which the model has broken down, so that a run gains nothing by going further."""
        return np.zeros(len(points), bool)

    def local(self, points: Array, curvature: Curvature, geometry: Geometry | None = None) -> Derivatives:
        """The derivatives along the directions in which the geometry lets a point move."""
        if len(points) > 1:
            return (geometry or self.geometry).restrict(points, self.derivatives(points, curvature))
        key, recent = (points.tobytes(), curvature), self._recent
        if key not in recent:  # A new dictionary, since another thread may be reading the old one.
            kept = dict(list(recent.items())[1 - REMEMBERED :])
            self._recent = recent = kept | {key: self.derivatives(points, curvature)}
        return (geometry or self.geometry).restrict(points, recent[key])

    def shown(self, points: Array) -> Array:
        """As users see it, for points of any leading shape; NaN where undefined."""
        with np.errstate(all="ignore"):
            values = self.sign * self.value(points.reshape(-1, len(self.names)))
        return np.where(np.isfinite(values), values, np.nan).reshape(points.shape[:-1])

    def edited(self, **changes: object) -> Self:
        return edited(self, _recent={}, **changes)
