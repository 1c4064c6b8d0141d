"""A user's function as an objective, with its starts and standard errors."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ...core.phrases import counted
from ...core.spec import Spec
from ...geometry import Geometry
from ...numerics.arrays import Array
from ...numerics.budget import Tariff, active
from ...numerics.derivatives import Curvature, Derivatives
from ...numerics.spectrum import Spectrum, natural_scale, positive_definite
from ...problem import Objective, Report, Sampling, Starts
from ..parts.model import Request
from ..typed.search.draws import ranked
from ..typed.search.starts import TIE_BREAK, spread
from .arguments import Code
from .calls import Calls, generators
from .differences import Bowl, Differences
from .noise import size

MANY = 12  # With more parameters, a Hessian at every step costs more calls than it saves.
DRAWS = 1_000
SEARCH = 25  # Iterations. With fewer, nothing can be claimed of other starts.
ARITHMETIC = 1e10  # What the probes allow one experiment.
CANCELLED = 1e8  # Noise that has grown by this factor since the start has taken half of the digits.
RECORD = 1e-4  # The share by which a value must beat the best, before that is looked for
WAYPOINTS = 0.5 ** np.arange(5)  # at these shares of the way to it.
SOFT = 1e-10  # A bowl whose least curvature is below this share of the others may be a ridge.
AMPLE = 6  # Digits. No estimate is read to more.


def calls_to(code: Code, outputs: int, request: Request, geometry: Geometry) -> Calls:
    options = request.options
    tariff = Tariff(len(code.names), options["max_evaluations"], thorough=code.ydata is not None)
    return Calls(code, outputs, geometry, tariff, generators(code) if options["same_draws"] else [])


class Called(Objective):
    """What a function and a curve have in common."""

    tariff: Tariff
    code: Code
    calls: Calls
    differences: Differences
    jac: Callable[[Array], Array] | None = None  # The user's own, as (parameters, outputs),
    hess: Calls | None = None  # unless they are to be ignored.

    @property
    def cost(self) -> int:
        """The rows of a table on which an experiment could afford as many iterations as it can here."""
        iterations = max(1, self.tariff.calls / self.tariff.per_iteration)
        return max(self._rows, int(ARITHMETIC / iterations / (len(self.names) ** 2 + 100)))

    @cost.setter
    def cost(self, rows: int) -> None:
        self._rows = rows

    def at(self, point: Array) -> float:
        return float(self.value(point[None])[0])

    def blur(self, point: Array) -> float:
        return float(self.error(point[None], self.value(point[None]))[0])

    def bowl(self, point: Array) -> Spectrum:
        local = self.local(point[None], "exact" if self.code.ydata is None else "expected")
        return Spectrum.of(local, natural_scale(local))

    def retry(self, **options: bool) -> Spec:
        """For a remedy that changes how the function is called."""
        return replace(self.spec.with_options(**options), method="auto", max_iter=None)

    def spreads(self, point: Array, blur: float) -> Array:
        """For each free parameter, the furthest move in it that costs only `blur`. NaN outside a bowl."""
        [axes], [values], _ = self.bowl(point)
        inverse = axes / np.where(values > 0, values, np.nan) @ axes.T
        moves = np.sqrt(2 * blur / inverse.diagonal())[:, None] * inverse
        return np.asarray(moves @ self.geometry.directions.T)

    def digits(self, point: Array, blur: float) -> float:
        """To how many the estimates are known, if values are uncertain by `blur`."""
        return -float(np.log10(size(self.spreads(point, blur) / self.differences.units(point))))

    def stated_digits(self, point: Array, blur: float) -> str:
        """A sentence, if that limits the digits of the estimates."""
        if not (blur > 1e-12 * abs(self.at(point)) and (digits := self.digits(point, blur)) < AMPLE):
            return ""
        return (
            f"The {self.name} is computed only to about {blur:.0e}, so the estimates are good to about "
            f"{counted(max(1, round(digits)), 'digit')}."
        )

    def notice(self, point: Array) -> str:
        return f"{self.stated_digits(point, self.blur(point))} {self.calls.mishap}".strip()


class CodedFunction(Called):
    def __init__(self, request: Request, code: Code) -> None:
        super().__init__(request.spec, code.names)
        count, paired, trusted = len(code.names), code.jac is True, not request.options["numerical"]
        calls = calls_to(code, 1 + count * paired, request, self.geometry)
        self.code, self.calls, self.tariff = code, calls, calls.tariff
        self.tuning = code.tuning
        self.sign = -1.0 if request.options["maximize"] else 1.0
        self.differences = Differences(lambda point: calls(point)[:1], self.geometry, code.start)
        self.tariff.per_iteration = (count + 1) * (count + 4) // 2
        if code.jac and trusted:
            gradient = calls if paired else replace(calls, role="jac", size=count)
            self.jac, self.tariff.per_iteration = lambda point: gradient(point)[-count:, None], 4 * count
            self.differences.noise.reach = 1e7  # No differences rest on the noise, so a rough measure serves.
        if code.hess and trusted:
            self.hess = replace(calls, role="hess", size=count**2)
        elif self.jac or count > MANY:
            self.method = "bfgs"
        self.supplied = bool(self.jac) + bool(self.jac and self.hess)
        self._bowl: Bowl | None = None  # The last that a run has measured.
        self._record = code.start, np.inf  # The lowest that is believed: at first, where the run ends.

    def value(self, points: Array) -> Array:
        values: Array = self.sign * np.array([self.calls(point)[0] for point in points])
        if (budget := active()) and not budget.in_run:
            values[[not self._believed(*pair) for pair in zip(points, values, strict=True)]] = np.nan
        return values

    def error(self, points: Array, values: Array) -> Array:
        return np.array(list(map(self.differences.noise.given, points, np.abs(values), strict=True)))

    def _believed(self, point: Array, value: float) -> bool:
        """A record that a probe sets does not count if cancellation has set in, there or on the way.

        Beyond that a function may lose whole terms, and go on smoothly with values that mean nothing.
        """
        holder, record = self._record
        if value + RECORD * abs(value) < record:
            if record < np.inf and any(map(self._cancelled, holder + (point - holder) * WAYPOINTS[:, None])):
                return False
            self._record = point.copy(), value
        return True

    def _cancelled(self, point: Array) -> bool:
        noise, height = self.differences.noise, size(self.differences.function(point))
        return bool(noise(point, True) > np.maximum(CANCELLED * noise(self.code.start), height / CANCELLED))

    def derivatives(self, points: Array, curvature: Curvature) -> Derivatives:
        values, slopes = self.value(points), np.full(points.shape, np.nan)
        bends = np.full((*points.shape, len(self.names)), np.nan)
        for row in np.flatnonzero(np.isfinite(values)):
            point = points[row]
            if curvature != "none" and not (self.jac or self.hess):
                slopes[row], bends[row] = self._quadratic(point)
                continue
            slopes[row] = (self.jac(point) if self.jac else self.differences.stencil(point).slopes)[:, 0]
            if curvature != "none":
                matrix = self.hess(point).reshape(len(point), -1) if self.hess else self.curvature(point)
                bends[row] = (matrix + matrix.T) / 2
        return Derivatives(values, self.sign * slopes, None if curvature == "none" else self.sign * bends)

    def _quadratic(self, point: Array) -> tuple[Array, Array]:
        """The gradient and Hessian by differences. A run spares most of those for a plain quadratic."""
        if not ((budget := active()) and budget.in_run):
            return self.differences.quadratic(point)
        if self._bowl is not None and (foretold := self.differences.foretold(self._bowl, point)):
            return foretold
        slopes, bends = self.differences.quadratic(point)
        free = np.ix_(self.differences.free, self.differences.free)
        sound = positive_definite(self.sign * bends[free], SOFT)
        self._bowl = (self.differences.stencil(point), slopes, bends) if sound else None
        return slopes, bends

    def curvature(self, point: Array) -> Array:
        """The Hessian by differences: of the user's gradient, if there is one."""
        if not self.jac:
            return self.differences.quadratic(point)[1]
        moves, matrix = np.diag(self.differences.stencil(point).steps), np.zeros((len(point), len(point)))
        for index in self.differences.free:
            ahead, behind = self.jac(point + moves[index]), self.jac(point - moves[index])
            change = (ahead - behind) / 2 if np.isfinite(behind).all() else ahead - self.jac(point)
            matrix[index] = change[:, 0] / moves[index, index]
        return (matrix + matrix.T) / 2


class ScatteredStarts(Starts[Called]):
    """Nothing is known of the parameters but the user's start, so points are scattered round that."""

    def __init__(self, objective: Called, known: Array) -> None:
        super().__init__(objective, known)
        self.spent = objective.tariff.search()

    def guess(self, random: np.random.Generator) -> Array:
        tariff, budget = self.objective.tariff, active()
        if budget and tariff.calls < SEARCH * tariff.per_iteration:
            budget.cut_short = True
        given = np.where(self.free, np.nan_to_num(self.objective.code.start, nan=1.0), self.known)[None]
        drawn = self.vary(given, random)  # One leads, since the budget may pay for no second run.
        return np.vstack([drawn[:1], self.objective.geometry.feasible(given), drawn[1:]])

    def vary(self, best: Array, random: np.random.Generator) -> Array:
        objective, geometry = self.objective, self.objective.geometry
        if self.spent():
            return best[:0]
        points = random.choice(best, int(np.clip(objective.tariff.calls / 10, 1, DRAWS)))
        shape, column = points.shape, (len(points), 1)
        sizes = np.where(random.random(column) < 0.7, objective.differences.sizes, 1.0)
        shifted = points + sizes * random.normal(size=shape) * 10 ** random.uniform(-1, 1.2, column)
        scaled = points * 10 ** (random.normal(size=shape) * random.uniform(0, 1.5, column))
        drawn = np.where(random.random(column) < 0.5, shifted, scaled)
        anywhere = geometry.lower + (geometry.upper - geometry.lower) * random.random(shape)
        drawn = np.where(np.isfinite(anywhere), anywhere, drawn)
        changed = self.free & (random.random(shape) < random.choice([0.5, 1.0], column))
        points = geometry.feasible(np.where(changed, drawn, points)[changed.any(axis=1)])
        points = ranked(points, objective.value(points))
        return points[spread(len(points), random)]

    def handicap(self, points: Array) -> Array:
        """Among equals, the one most like the user's start."""
        start, sizes = self.objective.code.start, self.objective.differences.sizes
        unlike = np.log1p(np.abs(points) / sizes).round() + 2 * (points * start < 0)
        return np.asarray(TIE_BREAK * unlike.sum(axis=1))


class FunctionReport(Report[CodedFunction]):
    def sampling(self, point: Array) -> Sampling | str:
        objective = self.objective
        meaning = "a log-likelihood" if objective.sign < 0 else "a negative log-likelihood"
        notice = f"{objective.notice(point)} Standard errors take the function to be {meaning}."
        return Sampling("exact", notice=notice.strip())
