"""Least squares through the logistic function: a Gaussian regression with the logit link."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import ClassVar

import numpy as np

from ..core.errors import InputError
from ..core.findings import Finding, Idea
from ..core.phrases import figure
from ..core.spec import Spec
from ..numerics.arrays import Array
from ..problem import Problem
from .glm import collinearity
from .glm.families import Binomial, Rows, Squares
from .glm.links import LINKS, sigmoid
from .glm.problem import Glm
from .glm.response import observe
from .parts.model import WEIGHTS, Model, Request
from .parts.rows import read_design, read_weights

SCATTERED = 7
STEEPER = np.array([[4.0], [16.0]])


class SigmoidSquares(Squares):
    links: ClassVar = dict.fromkeys(("identity", "logit"), (-np.inf, np.inf))

    def loss(self, eta: Array, rows: Rows) -> Array:
        return 0.5 * (sigmoid(eta) - self.response[rows]) ** 2

    def typical_mean(self) -> float:
        return float(np.clip(super().typical_mean(), 0.01, 0.99))

    def free_to_run(self) -> Array:
        ways: Array = (self.response >= 1).astype(float) - (self.response <= 0)
        return ways


class Sigmoid(Glm):
    def guess(self, known: Array, random: np.random.Generator) -> Array:
        """A level curve, then curves that cross the data in random directions."""
        level, free = super().guess(known, random)[:1], np.isnan(known)
        design = self.design_rows(slice(None, None, max(1, self.work // 1_000)))[:, free]
        lengths = np.hypot.reduce(design, axis=0) + 1e-300
        etas = np.linalg.lstsq(design / lengths, random.normal(size=(len(design), SCATTERED)))[0].T / lengths
        moves = np.zeros((SCATTERED, len(known)))
        moves[:, free] = 2 * etas / ((etas @ design.T).std(axis=1, keepdims=True) + 1e-300)
        starts = self.geometry.feasible(np.vstack([level, level + moves]))
        return starts[np.isfinite(starts).all(axis=1)]

    def vary(self, best: Array, known: Array, random: np.random.Generator) -> Array:
        """A miss costs at most 1, so a steeper curve that gives up on some rows can be better."""
        return self.geometry.feasible(np.where(np.isnan(known), STEEPER * best[0], known))

    def approaches(self, best: Array) -> Array:
        level = super().guess(np.full(len(best), np.nan), np.random.default_rng(0))[0]
        return np.array([level, (level + best) / 2])

    def caution(self, point: Array, covariance: Array) -> tuple[str, ...]:
        return collinearity.barely_determined(self, covariance)

    def ideas(self, spec: Spec, finding: Finding) -> Iterator[Idea]:
        if finding.cause == "runaway":
            yield Idea("Use logistic regression", replace(spec, model="logistic"))
        if finding.cause == "separation":
            logistic = replace(spec.with_options(firth=True), model="logistic")
            yield Idea("Use logistic regression with Firth's correction", logistic)


def _build(request: Request) -> Problem:
    design, logit = read_design(request), LINKS["logit"]
    assert design.response is not None
    name, values, weights = (
        design.response.name,
        design.response.values,
        read_weights(request, design.selection),
    )
    low, high = values.min(), values.max()
    coded = low < high and (low < 0 or high > 1) and ((values == low) | (values == high)).all()
    if design.response.levels or values.ndim > 1 or coded:
        outcomes = observe(Binomial, logit, design, weights)
        values, weights = outcomes.response, outcomes.weights
    elif low < 0 or high > 1:
        span = f"The sigmoid lies between 0 and 1, but {name} runs from {figure(low)} to {figure(high)}."
        if np.mean(np.abs(values - 0.5) > 1) > 0.25:
            raise InputError(
                f"{span} Rescale it, or choose the nonlinear model.",
                (0, len(name)),
            )
        design.notices.append(span)
    problem = Sigmoid(design, SigmoidSquares(logit, values, weights), tuple(map(str, request.frame.columns)))
    problem.preferred_method = "trust-region"
    return problem


SIGMOID = Model(
    "sigmoid",
    "Sigmoid least squares",
    "An S-shaped curve between 0 and 1, fitted by least squares instead of by likelihood.",
    "y ~ x1 + x2",
    _build,
    lambda columns: columns.regression(columns.binary or columns.numbers),
    (WEIGHTS,),
)
