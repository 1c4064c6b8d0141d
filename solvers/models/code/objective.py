"""A user's function as an objective, with its starts and standard errors."""

from typing import Any

import numpy as np

from ...core.phrases import counted
from ...numerics.arrays import Array
from ...numerics.budget import Tariff
from ...numerics.derivatives import Curvature, Derivatives
from ...problem import Objective, Report, Sampling, Starts
from ..parts.model import Request
from ..typed.draws import ranked
from ..typed.starts import TIE_BREAK, spread
from .calls import Calls, Code
from .differences import Differences

MANY = 12  # With more parameters, a Hessian at every step costs more calls than it saves.
DRAWS = 1_000
ARITHMETIC = 1e10  # What the probes allow one experiment.
CANCELLED = 1e8  # Noise that has grown by this factor since the start has taken half of the digits.
AMPLE = 6  # Digits. No estimate is read to more.


class Called(Objective):
    """What a function and a curve have in common."""

    tariff: Tariff
    code: Code
    calls: Calls
    differences: Differences

    @property
    def cost(self) -> int:
        """The rows of a table on which an experiment could afford as many iterations as it can here."""
        iterations = max(1, self.tariff.calls / self.tariff.per_iteration)
        return max(self._rows, int(ARITHMETIC / iterations / (len(self.names) ** 2 + 100)))

    @cost.setter
    def cost(self, rows: int) -> None:
        self._rows = rows

    def spreads(self, point: Array, blur: float) -> Array:
        """For each free parameter, the furthest move in it that costs only `blur`. NaN outside a bowl."""
        local = self.local(point[None], "expected" if "expected curvature" in self.offers else "exact")
        matrix = np.asarray(local.curvature)[0]
        scale = np.sqrt(np.abs(matrix.diagonal()))
        values, axes = np.linalg.eigh(np.nan_to_num(matrix / scale / scale[:, None]))
        inverse = axes / np.where(values > 0, values, np.nan) @ axes.T / scale / scale[:, None]
        return np.asarray(
            np.sqrt(2 * blur / inverse.diagonal())[:, None] * inverse @ self.geometry.directions.T
        )

    def digits(self, point: Array, blur: float) -> float:
        """To how many the estimates are known, if values are uncertain by `blur`."""
        return float(
            -np.log10(
                np.abs(self.spreads(point, blur) / np.maximum(np.abs(point), self.differences.sizes)).max()
            )
        )

    def precision(self, point: Array, blur: float | None = None) -> str:
        """A sentence, if the function's own error limits the digits of the estimates."""
        value = self.value(point[None])
        blur = blur or float(self.error(point[None], value)[0])
        if not (digits := self.digits(point, blur)) < AMPLE or not blur > 1e-12 * abs(value[0]):
            return ""
        return (
            f"The {self.name} is computed only to about {blur:.0e}, so the estimates are good to about "
            f"{counted(max(1, round(digits)), 'digit')}."
        )


class CodedFunction(Called):
    def __init__(self, request: Request, code: Code) -> None:
        super().__init__(request.spec, code.names)
        options, count = request.options, len(code.names)
        self.code, self.tariff = code, Tariff(most=options["max_evaluations"])
        self.sign = -1.0 if options["maximize"] else 1.0
        paired = code.jac is True

        def calls(function: Any, size: int, derivative: str = "") -> Calls:
            def ask(point: Array) -> Any:
                returned = function(point, *code.args)
                return np.append(*returned) if paired and not derivative else returned

            return Calls(code, ask, size, self.geometry, self.tariff, options["same_draws"], derivative)

        self.calls = calls(code.function, 1 + count * paired)
        self.differences = Differences(lambda point: self.calls(point)[:1], self.geometry, code.start)
        self.jac = self.hess = None
        if code.jac and not options["numerical"]:
            self.jac = (lambda point: self.calls(point)[1:]) if paired else calls(code.jac, count, "jac")
        if code.hess and not options["numerical"]:
            self.hess = calls(code.hess, count**2, "hess")
        self.supplied = bool(self.jac) + bool(self.jac and self.hess)
        self.tariff.per_iteration = 4 * count if self.jac else (count + 1) * (count + 4) // 2
        if not self.hess and (self.jac or count > MANY):
            self.method = "bfgs"
        if self.jac:  # No differences rest on the noise, so a rougher measure of it serves.
            self.differences.noise.reach = 1e7

    def value(self, points: Array) -> Array:
        return self.sign * self.calls.batch(points)[:, 0]

    def error(self, points: Array, values: Array) -> Array:
        return np.array(list(map(self.differences.noise, points, np.abs(values), strict=False)))

    def derivatives(self, points: Array, curvature: Curvature) -> Derivatives:
        count, size = points.shape
        values, slopes, bends = (
            self.value(points),
            np.full((count, size), np.nan),
            np.full((count, size, size), np.nan),
        )
        for row in np.flatnonzero(np.isfinite(values)):
            slopes[row], bends[row] = self._derivatives(points[row], curvature != "none")
        return Derivatives(values, self.sign * slopes, None if curvature == "none" else self.sign * bends)

    def gradient_changes(self, point: Array) -> Array:
        """The Hessian from differences of the user's gradient."""
        assert self.jac
        steps, matrix = self.differences.stencil(point).steps, np.zeros((len(point), len(point)))
        for index in self.differences.free:
            move = steps[index] * (np.arange(len(point)) == index)
            ahead, behind = self.jac(point + move), self.jac(point - move)
            change = (ahead - behind) / 2 if np.isfinite(behind).all() else ahead - self.jac(point)
            matrix[index] = change / steps[index]
        return (matrix + matrix.T) / 2

    def _derivatives(self, point: Array, second: bool) -> tuple[Array, Any]:
        if second and not (self.jac or self.hess):
            return self.differences.quadratic(point)
        if self.jac:
            slopes = self.jac(point)
        else:
            stencil = self.differences.stencil(point)
            slopes = stencil.first[:, 0] / stencil.steps
        if not second:
            return slopes, np.nan
        matrix = self.hess(point).reshape(len(point), -1) if self.hess else self.gradient_changes(point)
        return slopes, (matrix + matrix.T) / 2


class ScatteredStarts(Starts[Called]):
    """Nothing is known of the parameters but the user's start, so points are scattered round that."""

    def guess(self, random: np.random.Generator) -> Array:
        given = np.where(self.free, np.nan_to_num(self.objective.code.start, nan=1.0), self.known)[None]
        return np.vstack([self.objective.geometry.feasible(given), self.vary(given, random)])

    def vary(self, best: Array, random: np.random.Generator) -> Array:
        objective, geometry = self.objective, self.objective.geometry
        points = random.choice(best, int(np.clip(objective.tariff.calls / 10, 1, DRAWS)))
        shape, column = points.shape, (len(points), 1)
        sizes = np.where(random.random(column) < 0.7, objective.differences.sizes, 1.0)
        shifted = points + sizes * random.normal(size=shape) * 10 ** random.uniform(-1, 1.2, column)
        scaled = points * 10 ** (random.normal(size=shape) * random.uniform(0, 1.5, column))
        drawn = np.where(random.random(column) < 0.5, shifted, scaled)
        anywhere = geometry.lower + (geometry.upper - geometry.lower) * random.random(shape)
        drawn = np.where(np.isfinite(anywhere), anywhere, drawn)
        changed = self.free & (random.random(shape) < random.choice([0.5, 1.0], column))
        points = geometry.feasible(np.where(changed, drawn, points))
        points = ranked(points, objective.value(points))
        return points[spread(len(points), random)]

    def handicap(self, points: Array) -> Array:
        """Among equals, the one most like the user's start. None counts where cancellation has set in.

        There a function may lose whole terms, and go on smoothly with values that mean nothing.
        """
        objective = self.objective
        start, sizes, values = objective.code.start, objective.differences.sizes, objective.value(points)
        unlike = (np.log1p(np.abs(points) / sizes).round() + 2 * (points * start < 0)).sum(axis=1)
        usual = (
            objective.error(start[None], objective.value(start[None])) if np.isfinite(start).all() else np.inf
        )
        cancelled = objective.error(points, values) > np.maximum(
            CANCELLED * usual, np.abs(values) / CANCELLED
        )
        return np.asarray(TIE_BREAK * unlike + CANCELLED * cancelled)


class FunctionReport(Report[CodedFunction]):
    def sampling(self, point: Array) -> Sampling | str:
        objective = self.objective
        meaning = "a log-likelihood" if objective.sign < 0 else "a negative log-likelihood"
        notice = f"{objective.precision(point)} Standard errors take the function to be {meaning}."
        return Sampling("exact", notice=notice.strip())
