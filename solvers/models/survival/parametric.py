"""Accelerated failure times: log(time) = eta + scale * z, where z has a standard distribution."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np
lazy from scipy.optimize import linprog

from ...core.errors import InputError
from ...core.findings import Check, Evidence, Finding, Idea
from ...core.phrases import counted, figure
from ...numerics.arrays import Array, Mask
from ...numerics.derivatives import Curvature, Derivatives
from ..families.links import LINKS, Jet
from ..linear.cone import Group, Margins
from ..linear.design import Part
from ..linear.predictor import Linear
from ..linear.several import Bends, Output, VectorLikelihood
from ..parts.model import Request
from ..parts.regression import Rows, Terms
from ..parts.rows import require_size
from ..vector import VectorChecks, VectorGlm
from .lifetimes import Lifetimes

EXACT = 1e-10  # A miss in log time that is only rounding.
# From z and the event to minus the logarithm of the density or, if censored, of the chance to last longer.
Standard = Callable[[Array, Array], Jet]


def _extreme(z: Array, event: Array) -> Jet:
    hazard = np.exp(z)
    return hazard - event * z, hazard - event, hazard


def _logistic(z: Array, event: Array) -> Jet:
    log, slope, bend = LINKS["logit"].log_mean(-z)
    return -(1 + event) * log - event * z, (1 + event) * slope - event, -(1 + event) * bend


def _normal(z: Array, event: Array) -> Jet:
    log, slope, bend = LINKS["probit"].log_mean(-z)
    seen = (z * z + np.log(2 * np.pi)) / 2
    return np.where(event, seen, -log), np.where(event, z, slope), np.where(event, 1.0, -bend)


STANDARDS: dict[str, Standard] = {
    "weibull": _extreme,
    "lognormal": _normal,
    "loglogistic": _logistic,
    "exponential": _extreme,
}


class Accelerated(VectorLikelihood):
    """The response is each row's log time and event. The scale is a second output, or else 1."""

    def __init__(self, response: Array, weights: Array | None, standard: Standard, scales: int) -> None:
        super().__init__(response, weights)
        # With one scale it is convex in eta/scale and 1/scale, and so has one optimum at most.
        self.standard, self.scaled, self.convex = standard, scales > 0, scales < 2
        self.constant = float(self.weigh(response.prod(axis=1)).sum())

    @property
    def cancelled(self) -> float:
        return float(self.weigh(1 + np.abs(self.response[:, 0])).sum())

    def terms(self, eta: Array, rows: Rows, curvature: Curvature) -> Terms:
        log_time, event = self.response[rows].T
        if not self.scaled:
            loss, slope, bend = self.standard(log_time - eta[0], event)
            return loss, -slope[None], iter([(0, 0, bend)])
        scale = np.where(eta[1] > 0, eta[1], np.nan)
        loss, slope, bend = self.standard(z := (log_time - eta[0]) / scale, event)

        def bends() -> Bends:
            yield 0, 0, bend / scale**2
            yield 0, 1, (slope + bend * z) / scale**2
            yield 1, 1, (z * (2 * slope + bend * z) - event) / scale**2

        return loss + event * np.log(scale), np.stack([-slope, event - slope * z]) / scale, bends()

    def recession(self) -> Array:
        censored = 1 - self.response[:, 1]
        return np.array([censored, *[np.nan * censored] * self.scaled])


class Parametric(VectorGlm):
    """As in R's survreg, each stratum has its own scale."""

    likelihood: Accelerated

    def __init__(self, request: Request, data: Lifetimes) -> None:
        design, family, self.data = data.design, request.options["family"], data
        assert design.response is not None
        if len(wrong := np.flatnonzero(data.time <= 0)):
            raise InputError(
                f"A {family} time must be above zero, but {design.response.name} has "
                f"{figure(data.time[wrong[0]])} in row {design.selection.rows[wrong[0]] + 1}. Correct or "
                "exclude that row, or choose the cox family."
            )
        if data.labels and family == "exponential":
            raise InputError("Strata have their own scales, but an exponential has none. Choose weibull.")
        scales = [f"scale[{label}]" for label in data.labels] or ["scale"] * (family != "exponential")
        require_size(len(design.names) + len(scales), "With a scale for each stratum, this model")
        log_time, size = np.log(data.time), len(design.names)
        self.target = log_time if design.offset is None else log_time - design.offset  # For the terms.
        part = Part(data.formula, design, data.weights)
        part.written = data.written
        indicators = Linear(1.0 * (data.strata[:, None] == np.arange(len(scales))))
        outputs = part.outputs + [Output(indicators, size + np.arange(len(scales)))] * bool(scales)
        response = np.column_stack([log_time, data.event])
        likelihood = Accelerated(response, data.weights, STANDARDS[family], len(scales))
        super().__init__(request, [*design.names, *scales], [part], outputs, likelihood)

    def guesses(self, known: Array, random: np.random.Generator) -> Array:
        """Least squares on the log times, as if none were censored."""
        part, point = self.parts[0], np.nan_to_num(known[~self.positive])
        face, matrix = part.geometry.holding(~np.isnan(known[~self.positive])), part.predictor.matrix
        misses, weigh = self.target - matrix @ (face.dual @ point), self.likelihood.weigh
        bowl = Derivatives(np.ones(1), -weigh(misses)[None] @ matrix, (weigh(matrix.T) @ matrix)[None])
        point = face.lowest(point[None], bowl)[0] if face.dimension else point
        misses = self.target - matrix @ (face.dual @ point)
        scale = max(misses.std(), np.abs(misses).max() / 5, self.target.std() / 10)
        return np.append(point, np.full(self.positive.sum(), scale or 1.0))[None]


class ParametricMargins(Margins):
    def groups(self, direction: Array, improved: Mask) -> list[Group]:
        return [("no event", self.owners(improved))]


class ParametricChecks(VectorChecks[Parametric]):
    margins = ParametricMargins

    def examine(self, point: Array) -> Finding | tuple[Check, ...]:
        return self._collapse or super().examine(point)

    @cached_property
    def _collapse(self) -> Finding | None:
        """If the terms can meet each event of a stratum exactly, and outlast its censored rows, then the
        density of those events grows without limit as the scale shrinks.
        """
        model, geometry, data = self.objective, self.objective.geometry, self.objective.data
        limited = geometry.held | np.isfinite(geometry.upper)
        if (limited | np.isfinite(geometry.lower))[~model.positive].any():
            return None
        used, matrix = model.likelihood.weigh(np.ones(model.cost)) > 0, model.parts[0].predictor.matrix
        for stratum, index in enumerate(np.flatnonzero(model.positive)):
            rows = used & (data.strata == stratum)
            free = not (geometry.held[index] or geometry.lower[index] > 0)
            if free and _met(matrix, model.target, rows & data.event, rows & ~data.event):
                name, events = model.names[index], rows & data.event
                where = f" in the stratum {data.labels[stratum]}" if data.labels else ""
                message = (
                    f"The terms can fit the {counted(int(events.sum()), 'event time')}{where} exactly. The "
                    f"likelihood then grows without limit as {name} shrinks to zero, so no estimate is best."
                )
                evidence = Evidence(data.design.selection.rows[events], -np.eye(len(model.names))[index])
                return Finding("no-optimum", message, "collapse", (name,), evidence)
        return None

    def ideas(self, finding: Finding, point: Array) -> Iterator[Idea]:
        yield from super().ideas(finding, point)
        model, data = self.objective, self.objective.data
        if set(finding.culprits) & set(np.array(model.names)[model.positive]):
            pooled = replace(model.spec, formula=data._replace(stratifying=()).written("", data.formula))
            if data.labels:
                yield Idea("Use one scale for all strata", pooled)
            yield Idea("Use the exponential family", pooled.with_options(family="exponential"))


def _met(matrix: Array, target: Array, exactly: Mask, at_least: Mask) -> bool:
    """Whether some coefficients give the target in the first rows, and no less than it in the others."""
    if not exactly.any():
        return False
    misses = matrix[exactly] @ np.linalg.lstsq(matrix[exactly], target[exactly])[0] - target[exactly]
    if np.abs(misses).max() > EXACT:
        return False
    sides = -matrix[at_least], -target[at_least], matrix[exactly], target[exactly]
    return bool(linprog(np.zeros(matrix.shape[1]), *sides, bounds=(None, None)).success)
