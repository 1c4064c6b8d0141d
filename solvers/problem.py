"""What a model gives the rest of the program: a batched objective, and its own knowledge."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from .core.charts import Chart
from .core.findings import Check, Finding, Idea
from .core.spec import Spec
from .numerics.arrays import Array, Index, Mask

if TYPE_CHECKING:
    from .geometry import Geometry

Curvature = Literal["none", "exact", "expected"]
LARGE = 50_000  # Rows beyond which passes over them are worth sparing.


class Local(NamedTuple):
    """Value, gradient and curvature at each point of a batch."""

    value: Array
    gradient: Array
    curvature: Array | None = None
    root: Array | None = None  # R with R'R = curvature, given where forming the product loses digits.


@dataclass(frozen=True)
class Sampling:
    """How the curvature at an optimum turns into standard errors."""

    curvature: Curvature
    dispersion: float = 1.0  # The covariance is this times the inverse curvature.
    degrees: int | None = None  # Of Student's t; None for the normal distribution.
    statistics: dict[str, float] = field(default_factory=dict)  # Log-likelihood, deviance, AIC, ...


class Problem(ABC):
    """Always minimised. Points are (batch, parameters), in the user's own parameters.

    Nothing here raises on a bad point: it gets NaN. Callers silence numpy's warnings.
    """

    names: tuple[str, ...]
    geometry: Geometry
    spec: Spec  # The one it was built from; `build` sets it.
    objective_name = "objective"
    sign = 1.0  # The objective that users see is sign * value.
    rows: Index | None = None  # Positions of the rows used.
    rows_dropped = 0
    notices: tuple[str, ...] = ()
    cancelled = 0.0  # The size of terms that cancel within the value, and so add to its rounding.

    preferred_method = "trust-region"
    convex = False  # Any optimum is the best, so there is no need to search for another.
    smooth = True  # No kinks.
    differentiable = True  # Derivatives say enough for methods to follow them.
    has_expected_curvature = False
    expected_is_exact = False
    separable = False  # Some parameters enter linearly, and others do not.
    surrogate: Literal["em", "mm"] | None = None
    symmetric = False  # Its own symmetries give equivalent optima and flat directions, which are no fault.
    finite_optima_only = False  # Limits at infinity, however good, do not count as better optima.

    def __init__(self) -> None:
        """Also call this on a shallow copy, to part its caches from the original's."""
        self.memo: dict[Any, Any] = {}  # Results that hold for every run, such as the search for optima.
        self._recent: dict[tuple[bytes, Curvature], Local] = {}

    @property
    def work(self) -> int:
        """The rough cost of one value, in data rows. Budgets count this, not time, so that results repeat."""
        return 1 if self.rows is None else len(self.rows)

    @abstractmethod
    def value(self, points: Array) -> Array: ...

    @abstractmethod
    def derivatives(self, points: Array, curvature: Curvature) -> Local:
        """With respect to the coordinates of `geometry.basis`, which by default are the parameters."""

    @abstractmethod
    def guess(self, known: Array, random: np.random.Generator) -> Array:
        """Starts to try, best first, as (count, parameters). `known` has values to keep and NaN elsewhere.

        A convex problem needs one. Of several, the search polishes the most promising.
        """

    def vary(self, best: Array, known: Array, random: np.random.Generator) -> Array:
        """Further starts, best first, given the best points found so far."""
        return best[:0]

    def approaches(self, best: Array) -> Array:
        """Starts some way from the best point, furthest first, that would give a path worth watching."""
        return best[None][:0]

    def spurious(self, points: Array) -> Mask:
        """Optima that are artefacts of the model. The search passes them over if it has any other."""
        return np.zeros(len(points), bool)

    def wild(self, points: Array) -> Mask:
        """Fits that swing about between the rows, as aliases and poles do. They count only if far better."""
        return np.zeros(len(points), bool)

    def sample(self, rows: int) -> Problem:
        """A cheaper likeness on about that many rows. It may be the problem itself."""
        return self

    def within(self, points: Array) -> Problem:
        """One with the same `value` throughout the box that holds these points, and perhaps cheaper."""
        return self

    def for_search(self, rows: int, held: Mask) -> Problem:
        """What the search runs on while those are held. Its `canonical` gives points of this problem."""
        return self.sample(rows)

    def canonical(self, points: Array) -> Array:
        """One representative of the points that the model's symmetries make equal."""
        return points

    def surrogate_step(self, points: Array) -> Array:
        """The minimiser of a function that touches the objective here and lies above it elsewhere."""
        raise NotImplementedError

    def solve_linear(self, points: Array, held: Mask) -> Array:
        """If `separable`: the points with the best values of the parameters that enter linearly."""
        raise NotImplementedError

    def lacks_optimum(self, point: Array) -> bool:
        """Asked once, of a run that is taking long: whether there is provably nothing to find."""
        return False

    def too_bold(self, points: Array, trials: Array) -> Mask | None:
        """Steps that a safeguarded method should shorten even if they gain."""
        return None

    def refuses(self, method: str) -> str | None:
        """Any reason of the model's own why a method does not suit it."""
        return None

    def examine(self, point: Array) -> Finding | tuple[Check, ...]:
        """The model's own verdict on a run's last point; or the checks it passed, to leave that to others."""
        return ()

    def running_off(self, point: Array) -> Mask | None:
        """Where a safeguarded run has found no optimum: the parameters plainly bound for infinity."""
        return None

    def proves_optimum(self, point: Array) -> bool:
        """Whether a point where the gradient vanishes needs no probing to be known as the one optimum."""
        return False

    def explain_undefined(self, point: Array) -> Finding | None:
        """Which term and which rows are not finite here."""
        return None

    def explain_plateau(self, point: Array, idle: tuple[str, ...]) -> str | None:
        """Why those parameters have no effect here, as the opening of a sentence."""
        return None

    def explain_level(self, point: Array) -> str:
        """A sentence on what this level point, which is no optimum, means in the model's terms."""
        return ""

    def warning(self, point: Array) -> str:
        """Any reason of the model's own not to lean on this optimum."""
        return ""

    def caution(self, point: Array, covariance: Array) -> tuple[str, ...] | None:
        """Parameters that the data barely determine; None leaves the question to the profile of each."""
        return None

    def sampling(self, point: Array) -> Sampling | str:
        """What standard errors rest on, or why there are none."""
        return "This model has no standard errors."

    def ideas(self, spec: Spec, finding: Finding) -> Iterator[Idea]:
        """Changes to the model that might cure the finding."""
        return iter(())

    def charts(self, point: Array) -> tuple[Chart, ...]:
        """The Fit tab at this point."""
        return ()

    def examined(self, point: Array) -> Finding | tuple[Check, ...]:
        """`examine`, which several stages of a diagnosis ask of one point."""
        last = self.memo.get("examined")
        if last is None or last[0] != point.tobytes():
            last = self.memo["examined"] = point.tobytes(), self.examine(point)
        outcome: Finding | tuple[Check, ...] = last[1]
        return outcome

    def local(self, points: Array, curvature: Curvature, geometry: Geometry | None = None) -> Local:
        """The derivatives along the directions in which the geometry lets a point move."""
        if curvature == "expected" and self.expected_is_exact:
            curvature = "exact"
        raw = self._remembered(points, curvature) if len(points) == 1 else self.derivatives(points, curvature)
        return (geometry or self.geometry).restrict(points, raw)

    def local_at(self, point: Array, curvature: Curvature, geometry: Geometry | None = None) -> Local:
        return self.local(point[None], curvature, geometry)

    def _remembered(self, points: Array, curvature: Curvature) -> Local:
        """The run, the checks and the inference all ask about the last iterate.

        `lru_cache` on a bound method would make a cycle, and keep a large table alive until a collection.
        """
        key, recent = (points.tobytes(), curvature), self._recent
        if key not in recent:
            self._recent = recent = {
                **dict(list(recent.items())[-3:]),
                key: self.derivatives(points, curvature),
            }
        return recent[key]

    def objective(self, points: Array) -> Array:
        """As users see it, for points of any leading shape; NaN where undefined."""
        with np.errstate(all="ignore"):
            values = self.sign * self.value(points.reshape(-1, len(self.names)))
        return np.where(np.isfinite(values), values, np.nan).reshape(points.shape[:-1])
