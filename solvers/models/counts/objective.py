"""A regression for counts, and where to start it."""

from collections.abc import Iterator
from functools import cached_property, partial
from itertools import product
from typing import NamedTuple

import numpy as np

from ...core.errors import InputError
from ...core.spec import Spec
from ...numerics.arrays import EPS, Array, Mask
from ...optimize.loop import solve
from ...optimize.methods import safe_method
from ...problem import LARGE
from ..families.exponential import Binomial, Poisson
from ..families.links import LINKS
from ..families.response import observe
from ..linear.objective import Glm
from ..linear.predictor import Linear
from ..linear.several import Output
from ..linear.starts import LinearStarts
from ..parts.model import Request
from ..parts.rows import read_weights
from ..vector import VectorGlm, read_part
from .likelihoods import Counts, ZeroInflated
lazy from ...formulas import split
lazy from ...formulas.tokens import tokenize

ENDLESS = 1e30  # As theta, it gives the Poisson distribution to the last digit.
ROUGH = 3e-7  # The tolerance of a fit with theta held. It leaves 1e-13 of the value.
NOTICED = 1e4  # A gain of this many roundings is real.
SCATTERED = 8  # Random guesses at the extra zeros.
BRIEFLY = 4  # Newton steps, for a guess.
STEEP = 4.0  # The rise in log odds between neighbouring rows, at a cliff.


class Limit(NamedTuple):
    """The Poisson regression that a negative binomial one tends to as theta grows."""

    mean: Array
    better: Array | None  # A guess at a finite theta that does better; None if there is none.
    point: Array


class CountModel(VectorGlm):
    """The parameters are the counts' coefficients, then any for extra zeros, then any theta."""

    def __init__(self, request: Request, formulas: tuple[str, ...], dispersed: bool) -> None:
        """A second formula is for extra zeros."""
        self.dispersed, self.inflated = dispersed, len(formulas) > 1
        designs = [read_part(request, formula) for formula in formulas]
        columns = [set(design.selection.columns) for design in designs]
        if columns[0] != columns[-1]:  # A row that lacks a value for one part leaves both.
            others = (sorted(columns[1] - columns[0]), sorted(columns[0] - columns[1]))
            designs = [read_part(request, *pair) for pair in zip(formulas, others, strict=True)]
            del designs[1].notices[: len(designs[1].selection.notices)]  # The first part tells of those.
        weights = read_weights(request, designs[0].selection)
        poisson = observe(Poisson, LINKS["log"], designs[0], weights)
        # Each part's plain regression gives the first guess at its coefficients.
        self.plain = [Glm(Spec("glm", formulas[0]), designs[0], poisson)]
        if self.inflated:
            zeros = Binomial(LINKS["logit"], 1.0 * (poisson.response == 0), weights)
            self.plain.append(Glm(Spec("glm", formulas[1]), designs[1], zeros))
            first, second = (glm.part for glm in self.plain)
            first.written = lambda whole, own: f"{own} | {split(sides(whole)[1])[1]}"
            second.written = lambda whole, own: f"{sides(whole)[0]} | {split(own)[1]}"
            second.prefix, second.places = "zero.", second.places + len(first.design.names)
            self.method = "trust-region"
        parts, counts = [glm.part for glm in self.plain], Counts(poisson.response, weights, dispersed)
        names = [part.prefix + name for part in parts for name in part.design.names]
        theta = Output(Linear(np.ones((len(counts.response), 1))), np.array([len(names)]))
        outputs = parts[0].outputs + [theta] * dispersed + parts[-1].outputs * self.inflated
        likelihood = ZeroInflated(counts) if self.inflated else counts
        super().__init__(request, names + ["theta"] * dispersed, parts, outputs, likelihood)

    def chance(self, count: float, eta: Array) -> Array:
        """Of that count in each row, given one point's outputs. Without the last, no zero is extra."""
        alike = Counts(np.full(eta.shape[-1], count), None, self.dispersed)
        loss = (ZeroInflated(alike) if len(eta) > 1 + self.dispersed else alike).loss(eta, slice(None))
        return np.asarray(np.exp(-loss[0] - alike.constant / eta.shape[-1]))

    @cached_property
    def limit(self) -> Limit:
        """For a model without extra zeros.

        At the Poisson fit, the log-likelihood's slope in 1/theta is half the sum of (y - mean)^2 - y. If that
        is positive, a finite theta is better. If not, a second peak may still lie further in; but with theta
        held the problem is convex, so its profile can be computed outright.
        """
        held = self.geometry.holding(self.positive)
        start = np.where(self.positive, ENDLESS, self.geometry.feasible(self._level(self.fixed)[None]))
        refit = partial(solve, self, safe_method(self), limit=60, tol=ROUGH, geometry=held)
        (point,), (value,), *_ = refit(start)
        y, weigh, mean = self.likelihood.response, self.likelihood.weigh, np.exp(self.eta(point[None])[0, 0])
        if (excess := weigh((y - mean) ** 2 - y).sum()) > np.sqrt(EPS) * weigh(y).sum():
            return Limit(mean, np.append(point[:-1], weigh(mean**2).sum() / excess), point)
        ladder = 10 ** np.arange(-2, np.log10(1 + y.max()) + 2, 1 / 3 if self.cost < LARGE else 1)
        points, values, *_ = refit(np.where(self.positive, ladder[:, None], point))
        best = int(np.nan_to_num(values, nan=np.inf).argmin())
        gains = values[best] < value - NOTICED * self.error(point[None], value)
        return Limit(mean, points[best] if gains else None, point)

    def guesses(self, known: Array, random: np.random.Generator) -> Array:
        level = self._level(known)
        if self.inflated:
            return self._extra_zeros(level, random)
        best = np.append(self.limit.point[:-1], 10.0) if self.limit.better is None else self.limit.better
        return np.array([best, level][: 1 if self.cost >= LARGE else None])

    def _level(self, known: Array) -> Array:
        """Each part gives every row about the same output, and theta is 1."""
        levels = [LinearStarts(glm, known[glm.part.places[0]]).level() for glm in self.plain]
        return np.concatenate([*levels, np.ones(int(self.dispersed))])

    def _extra_zeros(self, level: Array, random: np.random.Generator) -> Array:
        """The optima differ in which zeros they take for extra ones, so the guesses do too."""

        def refit(point: Array, glm: Glm) -> Array:
            point = point.copy()
            point[glm.part.places] = solve(glm, safe_method(glm), level[glm.part.places], limit=BRIEFLY).point
            return point

        (counts, zero), above = self.plain, self.likelihood.response > 0
        fitted = refit(refit(level, counts), zero)
        if self.cost >= LARGE:
            return np.array([fitted, level])
        # If every zero is extra, only the other rows tell of the counts.
        apart = refit(fitted, counts.keep(np.flatnonzero(above))) if above.any() else fitted
        at, columns = zero.part.places[0], zero.part.rows()
        slopes = random.normal(size=(SCATTERED // 2, len(at))) * 2 / columns.std(axis=0)
        slopes = np.nan_to_num(np.vstack([slopes, -slopes]), posinf=0, neginf=0)
        if zero.design.has_intercept:
            slopes[:, 0] = -slopes[:, 1:] @ columns.mean(axis=0)[1:] - random.uniform(1, 4, SCATTERED)
        others = [*(level[at] + slopes), *(_cliffs(columns, above) if zero.design.has_intercept else ())]
        guesses = np.array([fitted, level, apart, *[fitted] * len(others)])
        guesses[3:, at] = others
        return guesses


def _cliffs(columns: Array, above: Mask) -> Iterator[Array]:
    """Coefficients by which the zeros at one end of a column are extra ones, and no others are."""
    for index, sign in product(range(1, min(columns.shape[1], SCATTERED)), (1, -1)):
        x = sign * columns[:, index]
        if above.any() and (beyond := x[x > (last := x[above].max())]).size:
            cliff, slope = np.zeros(columns.shape[1]), STEEP / (beyond.min() - last)
            cliff[[0, index]] = -slope * last - STEEP / 2, sign * slope
            yield cliff


def sides(formula: str) -> tuple[str, str]:
    """Those of the bar in `y ~ x | z`, which need not be there. Blanks keep each place where it was."""
    depth, (_, right, offset) = 0, split(formula)
    for token in tokenize(right, offset):
        depth += (token.kind == "(") - (token.kind == ")")
        if token.kind == "|" and not depth:
            if not formula[token.end :].strip():
                raise InputError("After '|' come the terms for extra zeros, or 1 for none.", token.span)
            return formula[: token.start].rstrip(), formula[:offset].ljust(token.end) + formula[token.end :]
    return formula, formula
