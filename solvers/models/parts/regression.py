"""Most models are a predictor and a likelihood. The predictor gives each row an output eta, the likelihood
turns that into a loss l, and the objective is their weighted sum. By the chain rule, with J = d eta / d b,

    gradient = J' l'(eta)        curvature = J' diag(l''(eta)) J + sum of l'(eta) d2 eta / d b2

The expected curvature replaces l'' by its expectation, and drops the last term.
A row may have several outputs, along a first axis: see `solvers.models.vector`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from ...core.spec import Spec
from ...geometry import Geometry
from ...numerics.arrays import BLOCK, Array, Index, edited, gram
from ...numerics.derivatives import Curvature, Derivatives
from ...numerics.passes import pieces, summed
from ...numerics.spectrum import positive_definite
from ...problem import LARGE, Objective, Sampling

Rows = slice | Index
Terms = tuple[Array, Any, Any]  # Each row's loss, its slope, and its exact or expected curvature.
Chain = Callable[[Array, Any], tuple[Array, Array | None]]  # From the last two to gradient and curvature.
CAREFUL_BATCH = 64  # Larger batches are searches and maps, which can do without the last digits.
ILL_CONDITIONED = 1e-9  # With an eigenvalue below this, J'J has lost digits that J still has.
NEIGHBOURS = 8  # A large sample takes rows in runs of this many, which memory delivers together.
UNDER_RIDGE = (
    "Standard errors are withheld: a ridge penalty shrinks the estimates, which they would not allow for."
)


class Predictor(ABC):
    """Outputs are (batch, rows). Coefficients are the points in the geometry's basis."""

    block = BLOCK  # Rows to take at a time.

    @abstractmethod
    def outputs(self, coefficients: Array, rows: Rows) -> Array: ...

    @abstractmethod
    def linearized(self, coefficients: Array, rows: slice, second: bool) -> tuple[Array, Chain]:
        """The outputs and the chain rule, which includes the predictor's own curvature if `second`."""

    @abstractmethod
    def keep(self, positions: Index) -> Self:
        """The same on those rows only."""


class Jacobian(NamedTuple):
    outputs: Array
    matrix: Array  # (batch, parameters, rows)
    bend: Callable[[Array], Array] | None = None  # Weights per row -> the weighted sum of the rows' Hessians.

    def chain(self, slopes: Array, weights: Any) -> tuple[Array, Array | None]:
        matrix, gradient = self.matrix, (self.matrix @ slopes[:, :, None])[:, :, 0]
        if weights is None:
            return gradient, None
        if not np.ndim(weights):
            curvature = weights * gram(matrix)
        else:
            curvature = (matrix * weights[..., None, :]) @ matrix.swapaxes(1, 2)
        return gradient, curvature if self.bend is None else curvature + self.bend(slopes)


class Nonlinear(Predictor):
    @abstractmethod
    def jacobian(self, coefficients: Array, rows: slice, second: bool = False) -> Jacobian: ...

    def linearized(self, coefficients: Array, rows: slice, second: bool) -> tuple[Array, Chain]:
        jacobian = self.jacobian(coefficients, rows, second)
        return jacobian.outputs, jacobian.chain


class Likelihood(ABC):
    """Holds the response, and any weights."""

    measure, sign = "log-likelihood", -1.0  # The objective's name, and the sign that users see.
    convex = False  # In eta.
    bounded_below = False
    canonical = False  # The expected curvature is the exact one.
    constant = 0.0  # Added to the weighted sum of losses, it gives minus the log-likelihood.
    low, high = -np.inf, np.inf  # The domain of eta.

    def __init__(self, response: Array, weights: Array | None = None) -> None:
        self.response, self.weights = response, weights

    @abstractmethod
    def terms(self, eta: Array, rows: Rows, curvature: Curvature) -> Terms: ...

    def loss(self, eta: Array, rows: Rows) -> Array:
        return self.terms(eta, rows, "none")[0]

    def squares(self, slopes: Array) -> Any:
        """Each row's slope times itself, in the form that its curvature has."""
        return slopes**2

    def objective(self, total: Array) -> tuple[Array, Any]:
        """From the weighted sum of losses to the value, and the slope of that map."""
        return total + self.constant, 1.0

    def mean(self, eta: Array) -> Array:
        return eta

    def typical_eta(self) -> float:
        """One that suits the average row, for a start."""
        return 0.0

    def recession(self) -> Array | None:
        """For each row, the way (+1 or -1) that eta can run off with the loss ever falling; else 0."""
        return None

    def reachable_edges(self) -> list[tuple[Any, float, float]]:
        """Rows whose loss is finite at an edge of the domain: their mask, the edge, and its side."""
        return []

    def sampling(self, value: float, parameters: int, eta: Callable[[], Array]) -> Sampling:
        """At an optimum with that value. `eta` costs a pass over the rows."""
        return Sampling("exact", statistics={"log-likelihood": -value, "AIC": 2 * (parameters + value)})

    def keep(self, positions: Index) -> Self:
        weights = None if self.weights is None else self.weights[positions]
        return edited(self, response=self.response[positions], weights=weights)

    def weigh(self, values: Any, rows: Rows = slice(None)) -> Any:
        """A row of no weight gives 0, even where its own values overflow."""
        if self.weights is None or values is None:
            return values
        weights = self.weights[rows]
        return (values if weights.all() else np.where(weights > 0, values, 0.0)) * weights

    def outside(self, eta: Array) -> Any:
        slack = 1e-9  # Rounding may put a point this far beyond the edge.
        return (eta < self.low - slack) | (eta > self.high + slack)

    @property
    def bounded(self) -> bool:
        return self.low > -np.inf or self.high < np.inf

    @property
    def count(self) -> int:
        return len(self.response) if self.weights is None else int(np.count_nonzero(self.weights))

    @property
    def cancelled(self) -> float:
        """See `Objective.cancelled`."""
        return abs(self.constant)


class Ridge(NamedTuple):
    """The penalty sum(stiffness * (combinations @ point)^2) / 2."""

    stiffness: Array
    combinations: Array

    def value(self, points: Array) -> Array:
        return np.asarray((points @ self.combinations.T) ** 2 @ self.stiffness / 2)

    def added(self, local: Derivatives, points: Array, basis: Array) -> Derivatives:
        moves = self.combinations @ basis
        gradient = local.gradient + points @ self.combinations.T * self.stiffness @ moves
        matrix = None if local.curvature is None else local.curvature + moves.T * self.stiffness @ moves
        return Derivatives(local.value + self.value(points), gradient, matrix)


class Regression[Kind: Predictor](Objective):
    """Where the dispersion is estimated, the curvature is that at the current estimate of it."""

    offers = Objective.offers | {"expected curvature"}
    precision: Any = np.float64  # Of the outputs in `sums`. In float32, exp takes a quarter of the time.

    def __init__(
        self,
        spec: Spec,
        names: tuple[str, ...],
        predictor: Kind,
        likelihood: Likelihood,
        geometry: Geometry | None = None,
        ridge: Ridge | None = None,
    ) -> None:
        super().__init__(spec, names, geometry, len(likelihood.response))
        self.predictor, self.likelihood, self.ridge = predictor, likelihood, ridge
        self.name = "penalised " * bool(ridge) + likelihood.measure
        self.bounded_below = likelihood.bounded_below
        self.sign, self.cancelled = likelihood.sign, likelihood.cancelled

    def coefficients(self, points: Array) -> Array:
        return points if self.geometry.plain else points @ self.geometry.dual.T

    def eta(self, points: Array, rows: Rows = slice(None)) -> Array:
        return self.predictor.outputs(self.coefficients(points), rows)

    def value(self, points: Array) -> Array:
        value = self.likelihood.objective(self.total(points))[0]
        return value + self.ridge.value(points) if self.ridge else value

    def derivatives(self, points: Array, curvature: Curvature) -> Derivatives:
        total, gradient, matrix, root = self.sums(self.coefficients(points), curvature)
        value, slope = self.likelihood.objective(total)
        slope = np.asarray(slope)[..., None]
        local = Derivatives(
            value,
            slope * gradient,
            None if matrix is None else slope[..., None] * matrix,
            None if root is None else np.sqrt(slope)[..., None] * root,
        )
        return self.ridge.added(local, points, self.geometry.basis) if self.ridge else local

    def fitted(self, point: Array) -> tuple[Array, Array] | None:
        return self.likelihood.response, self.likelihood.mean(self.eta(point[None])[0])

    def total(self, points: Array) -> Array:
        """The weighted sum of losses."""
        return summed(self._total, self.coefficients(points), self.cost, self.predictor.block)

    def sums(self, coefficients: Array, curvature: Curvature) -> Derivatives:
        """The same with its derivatives, in one pass over the rows."""
        predictor = self.predictor
        sums = summed(partial(self._sums, curvature), coefficients, self.cost, predictor.block)
        careful = curvature == "expected" and len(coefficients) <= CAREFUL_BATCH
        if not (careful and isinstance(predictor, Nonlinear)):
            return sums
        if not positive_definite(np.asarray(sums.curvature), ILL_CONDITIONED):
            return sums._replace(root=self._root(predictor, coefficients))
        return sums

    def score_scatter(self, point: Array) -> Array | None:
        """Enlarged by n/(n - p) for the parameters fitted: MacKinnon and White's (1985) HC1."""
        likelihood, coefficients = self.likelihood, self.coefficients(point[None])

        def squares(coefficients: Array, rows: slice) -> Array:
            eta, chain = self.predictor.linearized(coefficients, rows, False)
            slopes = likelihood.weigh(likelihood.terms(eta, rows, "none")[1], rows)
            return np.asarray(chain(slopes, likelihood.squares(slopes))[1])

        slope, count = likelihood.objective(self.total(point[None]))[1], likelihood.count
        total = summed(squares, coefficients, self.cost, self.predictor.block)[0]
        return np.asarray(total * slope**2 * count / max(count - self.geometry.dimension, 1))

    def sample(self, rows: int) -> Self:
        return self if self.cost <= 2 * rows else self.keep(drawn_rows(self.cost, rows))

    def keep(self, positions: Index) -> Self:
        share = len(positions) / self.cost
        return self.edited(
            predictor=self.predictor.keep(positions),
            likelihood=self.likelihood.keep(positions),
            ridge=self.ridge and self.ridge._replace(stiffness=share * self.ridge.stiffness),
            cost=len(positions),
        )

    def _total(self, coefficients: Array, rows: slice) -> Array:
        eta = self.predictor.outputs(coefficients, rows)
        return self._added(self.likelihood.loss(eta, rows), eta, rows)

    def _sums(self, curvature: Curvature, coefficients: Array, rows: slice) -> Derivatives:
        eta, chain = self.predictor.linearized(coefficients, rows, curvature == "exact")
        loss, slope, weight = self.likelihood.terms(eta.astype(self.precision, copy=False), rows, curvature)
        weigh, weight = self.likelihood.weigh, None if curvature == "none" else weight
        return Derivatives(self._added(loss, eta, rows), *chain(weigh(slope, rows), weigh(weight, rows)))

    def _added(self, loss: Array, eta: Array, rows: slice) -> Array:
        likelihood = self.likelihood
        total: Array = likelihood.weigh(loss, rows).sum(axis=1, dtype=float)
        return np.where(likelihood.outside(eta).any(axis=1), np.nan, total) if likelihood.bounded else total

    def _root(self, predictor: Nonlinear, coefficients: Array) -> Array:
        """By QR of the Jacobian itself, a block of rows at a time."""
        root = np.zeros((*coefficients.shape, coefficients.shape[1]))
        for batch, rows in pieces(len(coefficients), self.cost):
            eta, matrix, _ = predictor.jacobian(coefficients[batch], rows)
            weights = self.likelihood.weigh(self.likelihood.terms(eta, rows, "expected")[2], rows)
            matrix = matrix * np.sqrt(np.atleast_1d(weights))[..., None, :]
            root[batch] = np.linalg.qr(np.concatenate([root[batch], matrix.swapaxes(1, 2)], axis=1), "r")
        return root


def drawn_rows(count: int, wanted: int) -> Index:
    """At random, since an even stride can beat against a periodic signal."""
    run = NEIGHBOURS if wanted >= LARGE else 1
    firsts = np.sort(np.random.default_rng(0).choice(count // run, wanted // run, replace=False))
    return np.add.outer(run * firsts, np.arange(run)).ravel()
