"""What a model may know beyond its objective. Each default knows nothing."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..core.charts import Chart
from ..core.findings import Caution, Check, Fate, Finding, Idea
from ..core.spec import Spec
from ..geometry import Geometry
from ..numerics.arrays import Array, Index, Mask
from ..numerics.derivatives import Curvature
from .forecast import Forecast, Outputs
from .objective import Objective
lazy from ..formulas import Expression


class Starts[Own: Objective]:
    """Made for one multistart. Parameters that are not NaN in `known` keep those values."""

    informed = False  # The first guess is an estimate in itself, and so the natural place to begin.

    def __init__(self, objective: Own, known: Array) -> None:
        self.objective, self.known, self.free = objective, known, np.isnan(known)
        self.searched: Objective = objective  # What the starts are run on. It may be an easier equivalent.

    def guess(self, random: np.random.Generator) -> Array:
        """Starts to try, best first, as (count, parameters). A convex objective needs only one."""
        return np.where(self.free, 1.0, self.known)[None]

    def vary(self, best: Array, random: np.random.Generator) -> Array:
        """Further starts, given the best points found so far."""
        return best[:0]

    def canonical(self, points: Array) -> Array:
        """The plainest of the points that the model's symmetries make equal, as points of `objective`."""
        return points

    def handicap(self, points: Array) -> Array:
        """The share of its value by which each optimum must win: for artefacts, and to break ties."""
        return np.zeros(len(points))


class Checks[Own: Objective]:
    def __init__(self, objective: Own) -> None:
        self.objective = objective

    def examine(self, point: Array) -> Finding | tuple[Check, ...]:
        """A fault that the model can prove at a run's last point; or else the checks that it passed."""
        return ()

    def certifies(self, point: Array) -> bool:
        """Whether a point with no slope, which `examine` has passed, is sure to be the one optimum."""
        return False

    def interpret(self, point: Array, start: Array, level: bool) -> Fate | None:
        """What it means that a descent ended outside any bowl, if the model can tell without profiles."""
        return None

    def excuses(self, better: Array, unbounded: bool | None, optimum: Array) -> str:
        """A sentence, if a better point that is no optimum shows only a known degeneracy of the model.

        `unbounded` is None if the profiles could not tell.
        """
        return ""

    def alike(self, optimum: Array, better: Array) -> str:
        """A sentence, if the better point owes its lead only to the way the objective is computed."""
        return ""

    def explain_undefined(self, point: Array) -> Finding | None:
        """Which term and which rows are not finite here."""
        return None

    def explain_level(self, point: Array, idle: tuple[str, ...]) -> str:
        """A clause on why there is no slope at this point, where the `idle` parameters have no effect."""
        return ""

    def cautions(self, point: Array, covariance: Array | None) -> Iterator[Caution]:
        """Reasons not to lean on this optimum."""
        return iter(())

    def ideas(self, finding: Finding, point: Array) -> Iterator[Idea]:
        """Changes to the model that might cure the finding."""
        return iter(())


@dataclass(frozen=True)
class Sampling:
    """How the curvature at an optimum turns into a covariance, and into likelihood-ratio thresholds."""

    curvature: Curvature
    dispersion: float = 1.0  # The covariance is this times the inverse curvature,
    scatter: Array | None = None  # or else H^-1 S H^-1 with this S, in the basis: the sandwich.
    degrees: int | None = None  # Of Student's t; None for the normal distribution.
    statistics: dict[str, float] = field(default_factory=dict)  # Log-likelihood, deviance, AIC, ...
    notice: str = ""  # What users should know of how the standard errors were made.
    variance: float | None = None  # Of a new observation of weight 1, if the noise is the same everywhere.
    # Such as variances. They get no test, and may lie on a boundary without spoiling the others' errors.
    nuisance: tuple[int, ...] = ()
    given: frozenset[str] = frozenset()  # Coefficients that a restricted likelihood has integrated out.
    regular: bool = False  # The others' profiles are sure to rise on both sides, so none is followed.


class Report[Own: Objective]:
    profiled = False  # Intervals come from the profile, since the objective may be far from a parabola.
    derived: Mapping[str, Expression] = frozendict()  # Functions of the parameters, to report too.
    forecast: Forecast | None = None

    def __init__(self, objective: Own) -> None:
        self.objective = objective

    def prediction(self) -> Forecast | None:
        """What new rows are told. It need not be the response: it may be a hazard ratio, or a level."""
        return self.forecast

    def likeness(self, rows: Index) -> Outputs | None:
        """What another model must match in those rows, to contain this one. Usually the mean response."""
        if (forecast := self.forecast) is None or not forecast.complete:
            return None
        outputs = forecast.on(forecast.table(rows))[1]
        return lambda points: forecast.mean(outputs(points))

    def sampling(self, point: Array) -> Sampling | str:
        """What standard errors rest on, or why there are none."""
        return "This model has no standard errors."

    def charts(self, point: Array) -> tuple[Chart, ...]:
        """The Fit tab at this point."""
        return ()


class Plate(ABC):
    """Many small problems of one form, such as the curves of a plate, as a single objective.

    Each point ends in one more parameter, which is held: the number of the problem that it is for.
    So one batch of points can hold a point for every problem, and methods and probes need know nothing of it.
    """

    objective: Objective
    searched: Objective  # What starts are run on. It may be an easier equivalent.
    nonlinear: Mask  # The parameters whose profiles can be far from a parabola.

    @abstractmethod
    def guess(self, random: np.random.Generator) -> Array:
        """Starts that suit some of the problems; none if a few starts are not enough."""

    @abstractmethod
    def canonical(self, points: Array) -> Array:
        """The plainest of the equivalent points, as points of `objective`."""

    @abstractmethod
    def fits_well(self, points: Array) -> Mask:
        """Whether each leaves too little unexplained for any caution, or for a much better optimum."""

    @abstractmethod
    def sampling(self, number: int, value: float) -> Sampling: ...


@dataclass(frozen=True, eq=False)
class Problem:
    objective: Objective
    starts: Callable[[Any, Array], Starts[Any]]  # From the objective, or a sample of it, and known values.
    checks: Checks[Any]
    report: Report[Any]
    rows: Index | None = None  # Positions in the table of the rows used.
    rows_dropped: int = 0
    notices: tuple[str, ...] = ()
    plate: Callable[[Index], Plate] | None = None  # From sets of its rows, padded with -1.
    table: Any = None  # The pandas object that the rows came from.

    @property
    def spec(self) -> Spec:
        return self.objective.spec

    @property
    def names(self) -> tuple[str, ...]:
        return self.objective.names

    @property
    def geometry(self) -> Geometry:
        return self.objective.geometry
