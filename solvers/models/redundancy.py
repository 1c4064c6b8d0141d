"""Collinear columns in models that are not linear in them, told as a linear regression would tell it."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ..core.findings import Check, Finding
from ..numerics.arrays import Array
from .glm import collinearity
from .glm.families import Squares
from .glm.links import LINKS
from .glm.problem import Glm
from .parts.model import Request

if TYPE_CHECKING:
    from ..formulas import Design


def redundancy(request: Request, design: Design, weights: Array | None) -> Finding | tuple[Check, ...]:
    """It may overwrite the design's matrix."""
    family = Squares(LINKS["identity"], np.zeros(len(design.matrix)), weights)
    linear = Glm(design, family, tuple(map(str, request.frame.columns)))
    linear.spec = request.spec
    outcome = collinearity.examine(linear, np.zeros(len(design.names)))
    if not isinstance(outcome, Finding):
        return outcome
    # The evidence is a direction among coefficients that the real model does not have.
    return replace(outcome, evidence=None, checks=tuple(replace(c, evidence=None) for c in outcome.checks))


def with_intercept(design: Design) -> Design:
    """For a design that has none."""
    from ..formulas import Term

    terms = [replace(term, indices=tuple(index + 1 for index in term.indices)) for term in design.terms]
    return replace(
        design,
        names=("Intercept", *design.names),
        matrix=np.column_stack([np.ones(len(design.matrix)), design.matrix]),
        terms=(Term("Intercept", (), (0,), False), *terms),
        has_intercept=True,
    )
