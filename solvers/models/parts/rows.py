"""What all models that sum over the rows of a table share."""

from __future__ import annotations

import copy
from typing import TYPE_CHECKING, Self

import numpy as np

from ...core.errors import InputError
from ...numerics.arrays import Array, Index, Mask
from ...problem import Problem
from .model import Request

if TYPE_CHECKING:
    from ...formulas import Design, Selection


class RowProblem(Problem):
    rows: Index

    def __init__(self, selection: Selection) -> None:
        super().__init__()
        self.selection = selection
        self.rows, self.rows_dropped, self.notices = (
            selection.rows,
            selection.dropped,
            tuple(selection.notices),
        )

    def keep(self, positions: Index) -> None:
        """On a fresh copy: cut every per-row attribute down to those positions."""
        self.rows = self.rows[positions]

    def sample(self, rows: int) -> Self:
        """The rows are drawn at random, since an even stride can beat against a periodic signal."""
        if len(self.rows) <= 2 * rows:
            return self
        twin = self.twin()
        twin.keep(np.sort(np.random.default_rng(0).choice(len(self.rows), rows, replace=False)))
        return twin

    def for_search(self, rows: int, held: Mask) -> Problem:
        """Held parameters break a symmetry, and `canonical` must know of them."""
        if not (self.symmetric and held.any()):
            return self.sample(rows)
        twin = self.sample(rows).twin()
        twin.geometry = self.geometry.holding(held)
        return twin

    def twin(self) -> Self:
        twin = copy.copy(self)
        Problem.__init__(twin)
        return twin


def read_design(request: Request, *, intercept: bool = True, response: bool = True) -> Design:
    from ...formulas import design

    spec, also = request.spec, weight_columns(request)
    return design(
        spec.formula, request.frame, also=also, exclude=spec.exclude, intercept=intercept, response=response
    )


def numeric_response(design: Design) -> Array:
    response = design.response
    assert response is not None
    if response.levels is not None or response.values.ndim > 1:
        raise InputError(
            f"The response {response.name} must be one column of numbers for this model. "
            "For two categories, or for successes and failures, choose the logistic model.",
            (0, len(response.name)),
        )
    return response.values


def weight_columns(request: Request) -> list[str]:
    return [request.options["weights"]] if request.options.get("weights") else []


def read_weights(request: Request, selection: Selection) -> Array | None:
    for column in weight_columns(request):
        weights = selection.numbers(column)
        if (weights < 0).any():
            row = int(np.argmax(weights < 0))
            raise InputError(
                f"The weights in {column} must not be negative, but row {selection.rows[row] + 1} "
                f"has {weights[row]:g}."
            )
        if not weights.any():
            raise InputError(f"The weights in {column} are all zero, which leaves nothing to fit.")
        return weights
    return None
