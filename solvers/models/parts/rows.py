"""From a request to the rows, design and weights that it asks for."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from ...core.errors import InputError
from ...numerics.arrays import Array
from ...problem import Checks, Objective, Problem, Report, Starts
from .model import Request

if TYPE_CHECKING:
    from ...formulas import Design, Selection


def on_rows(
    selection: Selection,
    notices: Iterable[str],
    objective: Objective,
    starts: Callable[[Any, Array], Starts[Any]],
    checks: Checks[Any],
    report: Report[Any],
) -> Problem:
    """The problem of a model that uses those rows of a table."""
    told = dict.fromkeys([*selection.notices, *notices])
    return Problem(objective, starts, checks, report, selection.rows, selection.dropped, tuple(told))


def require_size(parameters: int, subject: str) -> None:
    from ...formulas import MAX_PARAMETERS

    if parameters > MAX_PARAMETERS:
        raise InputError(
            f"{subject} has {parameters:,} parameters; the limit is {MAX_PARAMETERS}. Make it smaller."
        )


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
