"""A user's function as a curve. What a formula's text would tell of its parameters is found by experiment."""

import sys
from functools import cached_property
from itertools import combinations
from types import SimpleNamespace
from typing import Any, Self, cast

import numpy as np

from ...core.charts import Chart, shown_rows
from ...geometry import Geometry, limited
from ...numerics.arrays import Array, Index, Mask, edited, scattered
from ...numerics.budget import QUICK, Tariff
from ...numerics.derivatives import Curvature, Derivatives
from ...problem import Report, Sampling
from ..families.exponential import Squares
from ..parts.charts import curve_grid, regression_charts
from ..parts.model import Request
from ..parts.regression import Jacobian, Rows
from ..typed.draws import Draws
from ..typed.separable import Curve
from ..typed.shape import Shape
from ..typed.starts import DRAWS, CurveStarts, spread
from .calls import Calls, Code
from .differences import Differences
from .noise import size
from .objective import Called, ScatteredStarts
from .patience import TooSlow

EXACT = 1e-11  # A relation between outputs holds if it does so to this share of them.
TERM_SEARCH = 50_000  # Calls, below which a sum is not searched a term at a time.


class CodedShape(Shape):
    block = sys.maxsize  # One call gives every row.
    expression = SimpleNamespace(tree=SimpleNamespace(walk=tuple))  # It has no text in which to find hints.

    def __init__(self, request: Request, code: Code, rows: Index) -> None:
        """Only those `rows` of the function's outputs are fitted, but it is always given all of xdata."""
        assert code.ydata is not None
        self.code, self.names, self.rows, self.size = code, code.names, rows, len(rows)
        options, count = request.options, code.ydata.size
        self.geometry = geometry = limited(Geometry(len(code.names)), code.names, request.spec)
        tariff = Tariff(2 * len(code.names) + 1, options["max_evaluations"], thorough=True)
        self.calls = Calls(
            code,
            lambda point: code.function(code.xdata, *point),
            count,
            geometry,
            tariff,
            options["same_draws"],
        )
        self.mix = None  # Makes correlated errors independent.
        if code.sigma is not None and code.sigma.ndim == 2:
            self.mix = np.linalg.inv(np.linalg.cholesky(code.sigma[np.ix_(rows, rows)]))
        self.differences = Differences(lambda point: self.mixed(self.calls(point)), geometry, code.start)
        x = code.xdata if isinstance(code.xdata, np.ndarray) else np.empty(0)
        columns = [
            part for part in (x, x.T) if part.size and part.size % count == 0 and part.shape[-1] == count
        ]
        self.data = {"row": rows.astype(float) + 1}
        if columns:
            table = columns[0].reshape(-1, count)[:, rows]
            self.data = {f"x[{i}]" if len(table) > 1 else "x": column for i, column in enumerate(table)}

    def mixed(self, values: Array) -> Array:
        values = values if len(values) == self.size else values[self.rows]
        return values if self.mix is None else self.mix @ values

    def keep(self, positions: Index) -> Self:
        return edited(self)  # The function may need all of its rows at once, so none can be spared.

    def outputs(self, coefficients: Array, rows: Rows) -> Array:
        outputs = [self.differences.function(point) for point in coefficients]
        return np.array(outputs).reshape(len(coefficients), self.size)[:, rows]

    def along(self, x: Array, points: Array) -> Array:
        """A function that cannot take other values of x gets straight lines between its rows."""
        (places, order), [(name, known)] = np.unique(x, return_inverse=True), self.data.items()
        lines, rising = [], np.argsort(known)
        for point in points:
            try:
                if name != "x" or self.code.xdata.ndim > 1 or not self.geometry.contains(point[None])[0]:
                    raise ValueError
                heights = self.calls.made(lambda point: self.code.function(places.copy(), *point), point)
                lines.append(np.asarray(heights, float).reshape(len(places))[order])
            except Exception, TooSlow:
                lines.append(np.interp(x, known[rising], self.calls(point)[self.rows][rising]))
        return np.array(lines).reshape(len(points), len(x))

    def jacobian(self, coefficients: Array, rows: slice, second: bool = False) -> Jacobian:
        differences = self.differences

        def bend(weights: Array) -> Array:
            whole = np.zeros((len(weights), self.size))
            whole[:, rows] = weights
            steps = np.array([differences.stencil(point).steps for point in coefficients])
            return np.asarray(
                list(map(differences.bends, coefficients, whole, strict=False))
                / steps[:, None]
                / steps[..., None]
            )

        matrix = np.array(list(map(differences.jacobian, coefficients))).reshape(
            *coefficients.shape, self.size
        )
        return Jacobian(self.outputs(coefficients, rows), matrix[:, :, rows], bend if second else None)

    def slopes(self, points: Array, indices: list[int]) -> Array:
        """In linear parameters, so one long step is exact."""
        slopes, function = np.empty((len(points), len(indices), self.size)), self.differences.function
        for point, slope in zip(points, slopes, strict=True):
            base = np.where(self.linear, 0.0, point)
            rest = 0.0 if self.homogeneous else function(base)
            for row, index in enumerate(indices):
                slope[row] = (function(_with(base, index, self._units[index])) - rest) / self._units[index]
        return slopes

    def bounded(self, points: Array) -> tuple[slice, Array, Array]:
        outputs = self.outputs(points, slice(None))
        heights = np.abs(outputs).max(axis=1, keepdims=True)
        noise = np.array(list(map(self.differences.noise, points, heights[:, 0], strict=False)))[:, None]
        # That is the noise of the worst row. The others' is smaller, and partly cancels in a sum.
        return slice(None), outputs, noise * (np.abs(outputs) / (heights + 1e-300) + 1) / (2 * self.size**0.5)

    @cached_property
    def linear(self) -> Mask:
        """Each may be zero, gives a straight line, and does not multiply another."""
        linear = (self.geometry.lower <= 0) & (self.geometry.upper >= 0) & ~self.geometry.held
        for index in np.flatnonzero(linear).tolist():
            other = -0.7 if np.isinf([self.geometry.lower[index], self.geometry.upper[index]]).all() else 0.4
            trials = [
                [(1, _with(at, index, other * at[index])), (-other, at), (other - 1, _with(at, index, 0))]
                for at in self._sites
            ]
            linear[index] = self._live(index) and all(map(self._cancels, trials))
        for i, j in combinations(np.flatnonzero(linear).tolist(), 2):
            linear[j] &= not (linear[i] and self._interact(i, j))
        return np.asarray(linear)

    @cached_property
    def homogeneous(self) -> bool:
        """Whether nothing is left once the linear parameters are zero."""
        return not any(self.differences.function(np.where(self.linear, 0.0, at)).any() for at in self._sites)

    @cached_property
    def coupled(self) -> Mask:
        """Only pairs with one linear parameter are tried. Any two that share an amplitude count as well."""
        coupled = np.zeros((len(self.names),) * 2, bool)
        for i in np.flatnonzero(self.linear).tolist():
            coupled[i] = [not self.linear[j] and self._interact(i, j) for j in range(len(self.names))]
        return np.asarray(coupled | coupled.T | (coupled.T @ coupled))

    @cached_property
    def phases(self) -> Mask:
        """Half a turn of one changes the sign of its term, so f(p) + f(p + pi) is the same for every p."""

        def turns(index: int, at: Array) -> bool:
            moves = ((1, 0), (1, np.pi), (-1, 1), (-1, 1 + np.pi))
            return self._cancels([(sign, _with(at, index, 0.3 + move)) for sign, move in moves])

        def matters(index: int, at: Array) -> bool:
            return not self._cancels([(1, _with(at, index, 0.3)), (-1, _with(at, index, 1.3))])

        return np.array(
            [
                not linear
                and all(turns(i, at) for at in self._sites)
                and any(matters(i, at) for at in self._sites)
                for i, linear in enumerate(self.linear)
            ]
        )

    @cached_property
    def frequencies(self) -> Mask:
        return np.asarray(self.coupled[self.phases].any(axis=0) & ~self.phases & ~self.linear)

    @cached_property
    def _units(self) -> Array:
        """For each parameter a value that is in range and not zero."""
        return np.where(
            self.geometry.upper > 0, np.minimum(self.geometry.upper, 1), self.geometry.lower.clip(-1)
        )

    @cached_property
    def _sites(self) -> list[Array]:
        """Points at which the relations are tried: near the user's start, or else on each scale of x."""
        x, count, geometry = next(iter(self.data.values())), len(self.names), self.geometry
        start, span = self.code.start, np.ptp(x) or 1.0
        scales = (np.median(x) or span / 4, 3 / span, 1.0, span / 3) if np.isnan(start).any() else (1.0,)
        sites = np.array([np.where(np.isnan(start) | (start == 0), scale, start) for scale in scales])
        sites *= 1 + np.where(np.isnan(start), min(0.5, span / np.abs(x).max(initial=span)), 1e-3) * (
            scattered(count) - 0.5
        )
        width = geometry.upper - geometry.lower
        inside = np.where(np.isfinite(width), geometry.lower + width * (1 + scattered(count)) / 3, np.nan)
        mirrored = np.where(
            sites < geometry.lower, geometry.lower + np.abs(sites), geometry.upper - np.abs(sites)
        )
        outside = (sites <= geometry.lower) | (sites >= geometry.upper)
        sites = np.where(outside, np.where(np.isnan(inside), mirrored, inside), sites)
        return [site for site in sites if np.isfinite(self.differences.function(site)).all()]

    def _moved(self, at: Array, index: int) -> Array:
        place, low, high = at[index], self.geometry.lower[index], self.geometry.upper[index]
        return _with(at, index, np.clip(0.93 * place, low, high))

    def _live(self, index: int) -> bool:
        return not all(self._cancels([(1, at), (-1, _with(at, index, 0))]) for at in self._sites)

    def _interact(self, linear: int, other: int) -> bool:
        def square(at: Array) -> list[tuple[float, Array]]:
            moved = self._moved(at, other)
            return [(1, at), (-1, moved), (-1, _with(at, linear, 0)), (1, _with(moved, linear, 0))]

        return not all(self._cancels(square(at)) for at in self._sites)

    def _cancels(self, terms: list[tuple[float, Array]]) -> bool:
        """Whether that weighted sum of the outputs at those points is zero."""
        parts = np.array([weight * self.differences.function(point) for weight, point in terms])
        return size(parts.sum(axis=0)) <= EXACT * size(parts)


def _with(point: Array, index: int, value: float) -> Array:
    point = point.copy()
    point[index] = value
    return point


class CodedCurve(Curve, Called):
    predictor: Any  # A CodedShape, which stands in for a typed one.

    def __init__(self, request: Request, shape: CodedShape, squares: Squares) -> None:
        super().__init__(request.spec, cast(Any, shape), squares)
        self.code, self.calls, self.differences = shape.code, shape.calls, shape.differences
        self.tariff, self.supplied = shape.calls.tariff, 0

    def total(self, points: Array) -> Array:
        return self._total(points, slice(None))

    def sums(self, coefficients: Array, curvature: Curvature) -> Derivatives:
        """In one piece, and with the root of J'J, since the product itself loses digits."""
        sums = self._sums(curvature, coefficients, slice(None))
        if curvature != "expected":
            return sums
        matrix = self.weighted(self.predictor.jacobian(coefficients, slice(None)).matrix).swapaxes(1, 2)
        padding = np.zeros((*coefficients.shape, len(self.names)))
        root = np.linalg.qr(np.concatenate([padding, matrix], axis=1), "r")
        return sums._replace(root=np.asarray(root))

    def sample(self, rows: int) -> Self:
        return self

    def fitted(self, point: Array) -> tuple[Array, Array]:
        assert self.code.ydata is not None
        return self.code.ydata[self.predictor.rows], self.calls(point)[self.predictor.rows]


class CodedStarts(CurveStarts):
    """A typed curve's search, with the user's start among its own; a smaller one if calls are dear."""

    objective: CodedCurve

    def guess(self, random: np.random.Generator) -> Array:
        curve, calls = self.objective, self.objective.tariff.calls
        near = (
            ScatteredStarts(curve, self.known).guess(random) if np.isfinite(curve.code.start).all() else None
        )
        if calls >= TERM_SEARCH or not self.nonlinear.any():
            drawn = super().guess(random)
        elif near is not None and curve.tariff.seconds > QUICK:
            return near
        else:
            draws = Draws(curve.predictor, curve.geometry, random, curve.likelihood.response)
            count = int(np.clip(calls / 10 / (1 + curve.predictor.linear.sum()), 4, DRAWS))
            drawn = draws.best(self._score, np.where(self.free, 1.0, self.known), self.nonlinear, count)
            drawn = self._completed(drawn[spread(len(drawn), random)])
        return drawn if near is None else np.vstack([near[:3], drawn, near[3::2]])


class CodedCurveReport(Report[CodedCurve]):
    def sampling(self, point: Array) -> Sampling | str:
        curve = self.objective
        value = float(curve.value(point[None])[0])
        sampling = curve.likelihood.sampling(
            value, curve.geometry.dimension, lambda: curve.eta(point[None])[0]
        )
        return edited(sampling, notice=f"{curve.precision(point)} {sampling.notice}".strip())

    @np.errstate(all="ignore")
    def charts(self, point: Array) -> tuple[Chart, ...]:
        shape, (observed, fitted) = self.objective.predictor, self.objective.fitted(point)
        shown, line = shown_rows(shape.size), None
        if len(shape.data) == 1:
            [(name, x)] = shape.data.items()
            grid, log_x = curve_grid(x[shown])
            line = (name, x[shown], grid, shape.along(grid, point[None])[0], log_x)
        return regression_charts("y", observed[shown], fitted[shown], shape.rows[shown], line)
