"""A user's function as a curve. What a formula's text would tell of its parameters is found by experiment."""

import sys
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from itertools import combinations, product
from typing import Any, Self, cast

import numpy as np

from ...core.charts import Chart, shown_rows
from ...geometry import Geometry, limited
from ...numerics.arrays import EPS, Array, Index, Mask, edited, scattered
from ...numerics.budget import QUICK
from ...numerics.derivatives import Curvature, Derivatives
from ...problem import Report, Sampling
from ..families.exponential import least_squares
from ..families.links import LINKS
from ..parts.charts import curve_grid, regression_charts
from ..parts.model import Request
from ..parts.regression import Jacobian, Rows
from ..typed.curve import KnownErrors
from ..typed.search.draws import Draws
from ..typed.search.starts import DRAWS, CurveStarts, spread
from ..typed.separable import Curve
from ..typed.shape import Shape
from .arguments import Code
from .calls import TooSlow
from .differences import Differences, moved
from .noise import size
from .objective import Called, ScatteredStarts, calls_to

EXACT = 1e-11  # A relation between outputs holds if it does so to this share of them.
PERIODIC = 1e-6  # A large angle loses digits, so for a phase this share of its effect must do.
TERM_SEARCH = 50_000  # Calls, below which a sum is not searched a term at a time.


class CodedShape(Shape):
    block = sys.maxsize  # One call gives every row.

    def __init__(self, request: Request, code: Code, rows: Index) -> None:
        """Only those `rows` of the function's outputs are fitted, but it is always given all of xdata."""
        assert code.ydata is not None
        self.code, self.names, self.rows, self.size = code, code.names, rows, len(rows)
        self.geometry, count = limited(Geometry(len(code.names)), code.names, request.spec), len(code.ydata)
        self.calls, self.jac = calls_to(code, count, request, self.geometry), None
        self.mix = None  # Makes correlated errors independent.
        if code.sigma is not None and code.sigma.ndim == 2:
            self.mix = np.linalg.inv(np.linalg.cholesky(code.sigma[np.ix_(rows, rows)]))
        self.differences = Differences(self.function, self.geometry, code.start)
        if code.jac and not request.options["numerical"]:
            jac = replace(self.calls, role="jac", size=count * len(code.names))
            self.jac = lambda point: self.mixed(jac(point).reshape(count, -1)).T
        x = np.asarray(code.xdata if hasattr(code.xdata, "dtype") else ())
        self.data = {"row": rows.astype(float) + 1}
        if count in (x.shape[0], x.shape[-1]):
            table = (x if x.shape[-1] == count else x.T).reshape(-1, count)[:, rows]
            self.data = {f"x[{i}]" if len(table) > 1 else "x": column for i, column in enumerate(table)}

    def function(self, point: Array) -> Array:
        return self.mixed(self.calls(point))

    def mixed(self, values: Array) -> Array:
        values = values if len(values) == self.size else values[self.rows]
        return values if self.mix is None else self.mix @ values

    def keep(self, positions: Index) -> Self:
        return edited(self)  # The function may need all of its rows at once, so none can be spared.

    def outputs(self, coefficients: Array, rows: Rows) -> Array:
        return np.array(list(map(self.function, coefficients))).reshape(-1, self.size)[:, rows]

    def along(self, x: Array, points: Array) -> Array:
        """A function that cannot take other values of x gets straight lines between its rows."""
        (places, order), [(name, known)] = np.unique(x, return_inverse=True), self.data.items()
        lines, rising = np.full((len(points), len(x)), np.nan), np.argsort(known)
        movable = name == "x" and self.code.xdata.ndim == 1
        for line, point, inside in zip(lines, points, self.geometry.contains(points), strict=True):
            with suppress(Exception, TooSlow):
                if movable and inside:
                    line[:] = np.reshape(self.calls.made(point, places.copy()), len(places))[order]
                    continue
            line[:] = np.interp(x, known[rising], self.calls(point)[self.rows][rising])
        return lines

    def jacobian(self, coefficients: Array, rows: slice, second: bool = False) -> Jacobian:
        def bend(weights: Array) -> Array:
            whole = np.zeros((len(weights), self.size))
            whole[:, rows] = weights
            bends = np.array(list(map(self.differences.bends, coefficients, whole, strict=True)))
            steps = np.array([self.differences.stencil(point).steps for point in coefficients])
            return np.asarray(bends / steps[:, None] / steps[..., None])

        matrix = np.array(list(map(self.jac or self.differences.jacobian, coefficients)))
        matrix = matrix.reshape(*coefficients.shape, self.size)[:, :, rows]
        return Jacobian(self.outputs(coefficients, rows), matrix, bend if second else None)

    def slopes(self, points: Array, indices: list[int]) -> Array:
        """In linear parameters, so one long step is exact."""
        slopes, geometry = np.empty((len(points), len(indices), self.size)), self.geometry
        units = np.where(geometry.upper > 0, np.minimum(geometry.upper, 1), geometry.lower.clip(-1))
        for base, slope in zip(np.where(self.linear, 0.0, points), slopes, strict=True):
            rest = 0.0 if self.homogeneous else self.function(base)
            for row, index in enumerate(indices):
                slope[row] = (self.function(moved(base, index, units[index])) - rest) / units[index]
        return slopes

    def bounded(self, points: Array) -> tuple[slice, Array, Array]:
        outputs = self.outputs(points, slice(None))
        heights = np.abs(outputs).max(axis=1, keepdims=True)
        noise = np.array(list(map(self.differences.noise.given, points, heights[:, 0], strict=True)))[:, None]
        # That is the noise of the worst row. The others' is smaller, and partly cancels in a sum.
        return slice(None), outputs, noise * (np.abs(outputs) / (heights + 1e-300) + 1) / (2 * self.size**0.5)

    @cached_property
    def linear(self) -> Mask:
        """Each may be zero, gives a straight line, and does not multiply another."""
        lower, upper = self.geometry.lower, self.geometry.upper
        linear = (lower <= 0) & (upper >= 0) & ~self.geometry.held
        for index in np.flatnonzero(linear).tolist():
            share = -0.7 if np.isinf([lower[index], upper[index]]).all() else 0.4
            straight = self._cancels(index, [1, -share, share - 1], factors=[share, 1, 0])
            linear[index] = straight and not self._cancels(index, [1, -1], factors=[1, 0])
        for i, j in combinations(np.flatnonzero(linear).tolist(), 2):
            linear[j] &= not (linear[i] and self._interact(i, j))
        return np.asarray(linear)

    @cached_property
    def homogeneous(self) -> bool:
        """Whether nothing is left once the linear parameters are zero."""
        return not any(self.function(np.where(self.linear, 0.0, at)).any() for at in self._sites)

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
        phases, angles = np.zeros(len(self.names), bool), [0.3, 0.3 + np.pi, 1.3, 1.3 + np.pi]
        for index, site in product(np.flatnonzero(~self.linear).tolist(), self._sites):
            first, turned, second, back = (self.function(moved(site, index, angle)) for angle in angles)
            left = size(first + turned - second - back) + EPS * size(first)
            phases[index] |= left < PERIODIC * size(first - second) < np.inf
        return phases

    @cached_property
    def frequencies(self) -> Mask:
        return np.asarray(self.coupled[self.phases].any(axis=0) & ~self.phases & ~self.linear)

    @cached_property
    def _sites(self) -> list[Array]:
        """Points at which the relations are tried: near the user's start, or else on each scale of x."""
        x, start, geometry = next(iter(self.data.values())), self.code.start, self.geometry
        lower, upper, span, odd = geometry.lower, geometry.upper, np.ptp(x) or 1.0, scattered(len(start))
        # A start such as a rate of 900 switches a term off, and so can tell nothing about it.
        if np.isfinite(start).all() and start.all():
            live = self.differences.stencil(start).first.any(axis=1) | geometry.held
            start = start if live.all() else np.where(geometry.held, start, np.nan)
        scales = (np.median(x) or span / 4, 3 / span, 1.0, span / 3) if np.isnan(start).any() else (1.0,)
        sites = np.array([np.where(np.isnan(start) | (start == 0), scale, start) for scale in scales])
        sites *= 1 + (odd - 0.5) * np.where(np.isnan(start), min(0.5, span / max(size(x), span)), 1e-3)
        # One beyond a bound is measured from that bound, or falls between the two.
        inside = np.where(sites < lower, lower + np.abs(sites), upper - np.abs(sites))
        inside = np.where(np.isfinite(upper - lower), lower + (upper - lower) * (1 + odd) / 3, inside)
        sites = np.where((lower < sites) & (sites < upper), sites, inside)
        return [site for site in sites if np.isfinite(self.function(site)).all()]

    def _interact(self, linear: int, other: int) -> bool:
        """Whether a change in the other parameter alters the effect of the linear one."""
        low, high = self.geometry.lower[other], self.geometry.upper[other]
        pairs = ([at, moved(at, other, np.clip(0.93 * at[other], low, high))] for at in self._sites)
        squares = ([*pair, *(moved(at, linear, 0) for at in pair)] for pair in pairs)
        return not all(self._sums_to_zero([1, -1, -1, 1], square) for square in squares)

    def _cancels(self, index: int, weights: list[float], factors: list[float]) -> bool:
        """Whether that sum of outputs is zero at every site, with one parameter rescaled."""
        lines = ([moved(at, index, at[index] * factor) for factor in factors] for at in self._sites)
        return all(self._sums_to_zero(weights, line) for line in lines)

    def _sums_to_zero(self, weights: list[float], points: list[Array]) -> bool:
        parts = np.array(weights)[:, None] * self.outputs(np.array(points), slice(None))
        return size(parts.sum(axis=0)) <= EXACT * size(parts) < np.inf


class CodedCurve(Curve, Called):
    predictor: Any  # A CodedShape, which stands in for a typed one.

    def __init__(self, request: Request, code: Code, rows: Index) -> None:
        assert code.ydata is not None
        shape = CodedShape(request, code, rows)
        weights = None if code.sigma is None or code.sigma.ndim == 2 else code.sigma[rows] ** -2
        observed, known = shape.mixed(code.ydata), request.options["absolute_sigma"]
        squares = partial(KnownErrors, LINKS["identity"]) if known else least_squares
        super().__init__(request.spec, cast(Any, shape), squares(observed, weights))
        self.code, self.calls, self.differences, self.jac = code, shape.calls, shape.differences, shape.jac
        self.tariff, self.supplied, self.tuning = shape.calls.tariff, int(bool(shape.jac)), code.tuning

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
        given, self.spent = np.isfinite(curve.code.start).all(), curve.tariff.search()
        near = ScatteredStarts(curve, self.known).guess(random) if given else None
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

    def vary(self, best: Array, random: np.random.Generator) -> Array:
        return best[:0] if self.spent() else super().vary(best, random)


class CodedCurveReport(Report[CodedCurve]):
    def sampling(self, point: Array) -> Sampling | str:
        curve, free = self.objective, self.objective.geometry.dimension
        sampling = curve.likelihood.sampling(curve.at(point), free, lambda: curve.eta(point[None])[0])
        return edited(sampling, notice=f"{curve.notice(point)} {sampling.notice}".strip())

    @np.errstate(all="ignore")
    def charts(self, point: Array) -> tuple[Chart, ...]:
        shape, (observed, fitted) = self.objective.predictor, self.objective.fitted(point)
        shown, line = shown_rows(shape.size), None
        if len(shape.data) == 1:
            [(name, x)] = shape.data.items()
            grid, log_x = curve_grid(x[shown])
            line = (name, x[shown], grid, shape.along(grid, point[None])[0], log_x)
        return regression_charts("y", observed[shown], fitted[shown], shape.rows[shown], line)
