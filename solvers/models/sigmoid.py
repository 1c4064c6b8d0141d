"""Least squares through the logistic function: a Gaussian regression with the logit link."""

from collections.abc import Iterator
from dataclasses import replace
from typing import ClassVar

import numpy as np

from ..core.errors import InputError
from ..core.findings import Caution, Finding, Idea
from ..core.phrases import figure
from ..numerics.arrays import Array
from ..problem import Problem
from .families.exponential import ANY, Binomial, Squares
from .families.links import LINKS
from .families.response import observe
from .linear.objective import Glm
from .linear.parts import DesignChecks, LinearChecks, linear_problem
from .linear.starts import LinearStarts
from .parts.model import WEIGHTS, Model, Question, Request
from .parts.rows import read_design, read_weights

STEEPER = np.array([[4.0], [16.0]])
TILTS, KEPT = 200, 3  # Steep curves that are tried round the best, and those that runs then start from.
TILT = 0.005, 0.5  # The range of their turns, as shares of the spread of eta.
WON_BACK = 1.5  # Rows that such a turn may win back, for each parameter.


class SigmoidSquares(Squares):
    links: ClassVar = {"identity": ANY, "logit": ANY}

    def typical_mean(self) -> float:
        return float(np.clip(super().typical_mean(), 0.01, 0.99))

    def recession(self) -> Array:
        ways: Array = (self.response >= 1).astype(float) - (self.response <= 0)
        return ways


class SigmoidStarts(LinearStarts):
    scattered = 7

    def spread(self) -> float:
        return 2.0

    def vary(self, best: Array, random: np.random.Generator) -> Array:
        """A miss costs at most 1, so a steeper curve that gives up on some rows can be better."""
        glm = self.objective
        steeper = glm.geometry.feasible(np.where(self.free, STEEPER * best[0], self.known))
        smooth, step = glm.value(np.array([best[0], steeper[-1]]))
        if step - smooth > WON_BACK * self.free.sum():
            return steeper
        sizes = np.geomspace(*TILT, TILTS)[:, None] * glm.eta(steeper[-1:]).std()
        tilted = glm.geometry.feasible(steeper[-1] + sizes * self.tilts(TILTS, random))
        return np.vstack([steeper, tilted[np.argsort(glm.value(tilted))[:KEPT]]])


class SigmoidChecks(LinearChecks):
    def cautions(self, point: Array, covariance: Array | None) -> Iterator[Caution]:
        """Not those on the residuals, which for outcomes of 0 and 1 always lie in two bands."""
        return DesignChecks.cautions(self, point, covariance)

    def ideas(self, finding: Finding, point: Array) -> Iterator[Idea]:
        logistic = replace(self.objective.spec, model="logistic")
        if finding.cause == "runaway":
            yield Idea("Use logistic regression", logistic)
        if finding.cause == "separation":
            yield Idea("Use logistic regression with Firth's correction", logistic.with_options(firth=True))


def _build(request: Request) -> Problem:
    design, logit = read_design(request), LINKS["logit"]
    assert design.response is not None
    name, values = design.response.name, design.response.values
    weights = read_weights(request, design.selection)
    low, high = values.min(), values.max()
    coded = low < high and (low < 0 or high > 1) and ((values == low) | (values == high)).all()
    if design.response.levels or values.ndim > 1 or coded:
        outcomes = observe(Binomial, logit, design, weights)
        values, weights = outcomes.response, outcomes.weights
    elif low < 0 or high > 1:
        span = f"The sigmoid lies between 0 and 1, but {name} runs from {figure(low)} to {figure(high)}."
        if np.mean(np.abs(values - 0.5) > 1) > 0.25:
            raise InputError(f"{span} Rescale it, or choose the nonlinear model.", (0, len(name)))
        design.notices.append(span)
    glm = Glm(request.spec, design, SigmoidSquares(logit, values, weights))
    return replace(linear_problem(glm), starts=SigmoidStarts, checks=SigmoidChecks(glm))


SIGMOID = Model(
    "sigmoid",
    "Sigmoid least squares",
    "An S-shaped curve between 0 and 1, fitted by least squares instead of by likelihood.",
    "y ~ x1 + x2",
    _build,
    lambda columns: columns.regression(columns.binary or columns.numbers),
    (WEIGHTS,),
    question=Question.CURVE,
)
