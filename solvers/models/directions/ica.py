"""An independent component: the unit-variance blend of the columns that is furthest from normal."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Self

import numpy as np

from ...core.charts import Bars, Chart, Line, shown_rows
from ...core.errors import InputError
from ...core.findings import Caution, Check, Finding, Idea
from ...geometry import Sphere
from ...numerics.arrays import Array, dot, norm
from ...numerics.derivatives import Curvature, Derivatives
from ...numerics.passes import summed
from ...problem import Checks, Objective, Problem, Report, Sampling
from ..linear.collinearity import examine_design
from ..parts.model import Request
from ..parts.regression import drawn_rows
from ..parts.rows import on_rows
from .cloud import Cloud, CloudStarts
lazy from ...formulas import Design, Term

NORMAL_MEAN = 0.3745672074914380  # Of log cosh, for a standard normal variable;
NORMAL_SPREAD = 0.0795  # and its sd, less the part that fixing the variance removes.
NOTHING = 1e-11  # A direction with so small an sd, in standardised columns, is an exact relation.
SURVEYED = 4_000  # Rows on which the peaks are first looked for.

ROUGH, NEAR, EXACT = 1e-2, 3e-3, 1e-8  # Angles within which a peak is found: on those, on all, and at last.


class Ica(Cloud):
    """The contrast is (mean log cosh of the source - that of a normal variable)^2 (Hyvärinen, 1999).

    `white` holds uncorrelated unit-variance blends, one a row, that are uncorrelated with earlier components.
    """

    name = "contrast"

    def __init__(self, request: Request) -> None:
        super().__init__(request)
        self.require_variation("so there is nothing to unmix")
        _, sds, axes = np.linalg.svd(self.root / self.sds, full_matrices=False)
        real = sds > NOTHING
        self.independence: Finding | tuple[Check, ...] = ()
        if sds[-1] < 1e-4:
            self.independence = examine_design(request.spec, _with_intercept(self.design, self.centre), None)
        if self.component > real.sum():
            raise InputError(
                f"These columns vary in only {real.sum()} independent ways, so there is no component "
                f"{self.component}. Choose an earlier one."
            )
        axes, sds = axes[real], sds[real, None]
        sphere = Sphere((axes / sds / self.sds).T, axes * sds * self.sds)
        Objective.__init__(self, request.spec, self.names, sphere, len(self.rows))
        self.white = self.geometry.basis.T @ self.centred.T
        for _ in range(self.component - 1):
            self._turn(self._climb(self._highest_peak(), EXACT)[0], dropping=1)
        self._turn(self._highest_peak(), dropping=0)
        self.cancelled = 2 * np.sqrt(-self.value(self.geometry.basis.T[:1])[0])

    def sample(self, rows: int) -> Self:
        """Whitened afresh, since the contrast would take a variance other than 1 for a sign of a source."""
        if self.cost <= 2 * rows:
            return self
        white = self.white[:, drawn_rows(self.cost, rows)]
        white -= white.mean(axis=1, keepdims=True)
        values, vectors = np.linalg.eigh(white @ white.T / (rows - 1))
        return self.edited(white=vectors / np.sqrt(np.maximum(values, 0.01)) @ vectors.T @ white, cost=rows)

    def _moments(self, units: Array, order: int) -> tuple[Any, ...]:
        """The excess of mean log cosh, its gradient, the mean of its second derivative, and its Hessian."""

        def terms(units: Array, rows: slice) -> tuple[Any, ...]:
            """cosh(s) is exp(|s|) (1 + exp(-2|s|)) / 2, so one exponential gives tanh as well."""
            white = self.white[:, rows]
            source = units @ white
            size = np.abs(source)
            factor = 1 + np.exp(-2 * size)
            total = (size + np.log(factor)).sum(axis=1)
            if not order:
                return total, None, None, None
            tanh = np.copysign(2 / factor - 1, source)
            matrix = (white * (1 - tanh * tanh)[:, None]) @ white.T if order == 2 else None
            return total, tanh @ white.T, tanh.shape[1] - dot(tanh, tanh), matrix

        total, *rest = summed(terms, units, self.cost)
        excess = total / self.cost - np.log(2) - NORMAL_MEAN
        return excess, *(None if part is None else part / self.cost for part in rest)

    def value(self, points: Array) -> Array:
        excess: Array = self._moments(points @ self.geometry.dual.T, 0)[0]
        return -(excess**2)

    def derivatives(self, points: Array, curvature: Curvature) -> Derivatives:
        excess, slope, _, bend = self._moments(points @ self.geometry.dual.T, 1 if curvature == "none" else 2)
        matrix = None if bend is None else -2 * (slope[:, :, None] * slope[:, None] + (excess * bend.T).T)
        return Derivatives(-(excess**2), -2 * excess[:, None] * slope, matrix)

    def _climb(self, units: Array, tolerance: float) -> tuple[Array, Array]:
        """The peaks above those directions, highest first, and their heights.

        By Hyvärinen's fixed-point step, halved whenever it fails to gain.
        """
        units, steps = units.copy(), np.zeros_like(units)
        heights, going = np.full(len(units), -1.0), np.arange(len(units))
        for _ in range(200):
            trials = units[going] + steps[going]
            trials /= norm(trials)[:, None]
            excess, slope, bend, _ = self._moments(trials, 1)
            radial, gained = dot(trials, slope), np.abs(excess) > heights[going]
            onward = (slope - radial[:, None] * trials) / np.copysign(radial - bend, excess)[:, None]
            onward /= np.maximum(norm(onward), 1)[:, None]
            steps[going] = np.where(gained[:, None], onward, steps[going] / 2)
            units[going[gained]], heights[going[gained]] = trials[gained], np.abs(excess[gained])
            if not len(going := going[norm(steps[going]) > tolerance]):
                break
        order = np.argsort(-heights)
        repeats = np.tril(np.abs(units[order] @ units[order].T) > 0.99, -1).any(axis=1)
        return units[order[~repeats]], heights[order[~repeats]]

    def _highest_peak(self) -> Array:
        """Sources are often nearly tied, so all that a sample leaves in doubt are compared on every row."""
        size, survey = len(self.white), self.sample(SURVEYED)
        draws = np.random.default_rng(0).normal(size=(min(6 + 4 * size, 60), size))
        peaks, heights = survey._climb(draws, ROUGH)
        doubt = 0.02 * heights[0] + (survey is not self) * 0.6 / np.sqrt(SURVEYED)
        return self._climb(peaks[heights >= heights[0] - doubt], NEAR)[0][:1]

    def _turn(self, peak: Array, dropping: int) -> None:
        """Makes the peak the first blend, which may then be left out."""
        turn = np.linalg.qr(peak.T, "complete")[0][:, dropping:]
        self.geometry = Sphere(self.geometry.basis @ turn, turn.T @ self.geometry.dual)
        self.white = turn.T @ self.white


class IcaStarts(CloudStarts[Ica]):
    def guess(self, random: np.random.Generator) -> Array:
        ica = self.objective
        return ica.geometry.retract(np.where(self.free, ica.geometry.basis.T[:1], self.known))


class IcaChecks(Checks[Ica]):
    def examine(self, point: Array) -> Finding | tuple[Check, ...]:
        return self.objective.independence

    def cautions(self, point: Array, covariance: Array | None) -> Iterator[Caution]:
        """The best of many directions stands out even in normal data, the more so with more columns."""
        ica = self.objective
        score = np.sqrt(-ica.local(point[None], "exact").value[0] * ica.cost) / NORMAL_SPREAD
        if score <= 2 + np.sqrt(2 * ica.geometry.dimension):
            yield Caution(
                f"Component {ica.component} is no further from normal than chance would make it, so it may "
                "be no real source. Normal sources cannot be unmixed."
            )

    def ideas(self, finding: Finding, point: Array) -> Iterator[Idea]:
        ica = self.objective
        if finding.verdict == "local-optimum":
            later = ica.spec.with_options(component=ica.component + 1)
            yield Idea(f"Find component {ica.component + 1}", later, last_resort=True)


class IcaReport(Report[Ica]):
    def sampling(self, point: Array) -> Sampling | str:
        return "Unmixing weights have no standard errors here: the contrast is not a likelihood."

    def charts(self, point: Array) -> tuple[Chart, ...]:
        ica = self.objective
        source = ica.centred[shown_rows(len(ica.rows))] @ point
        counts, edges = np.histogram(source, 40, (-5, 5))
        grid, width = np.linspace(-5, 5, 200), float(edges[1] - edges[0])
        layers = (
            Bars(edges[1:] - width / 2, counts / (len(source) * width), width, "source"),
            Line(grid, np.exp(-(grid**2) / 2) / np.sqrt(2 * np.pi), "normal", "guide"),
        )
        return ica.scatter(ica.root.T @ (ica.root @ point)), Chart("source", "density", layers, minor=True)


def build(request: Request) -> Problem:
    ica = Ica(request)
    design, parts = ica.design, (IcaChecks(ica), IcaReport(ica))
    # The peak was found on all the rows, and a sample would lose it.
    return on_rows(design.selection, design.notices, ica, lambda _, known: IcaStarts(ica, known), *parts)


def _with_intercept(design: Design, centre: Array) -> Design:
    moved = [replace(term, indices=tuple(index + 1 for index in term.indices)) for term in design.terms]
    terms, names = (Term("Intercept", (), (0,), False), *moved), ("Intercept", *design.names)
    matrix = np.insert(design.matrix + centre, 0, 1.0, axis=1)
    return replace(design, names=names, matrix=matrix, terms=terms, has_intercept=True)
