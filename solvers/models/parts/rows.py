"""From a request to the rows, design and weights that it asks for."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
lazy from pandas import DataFrame

from ...core.errors import InputError
from ...core.phrases import listed
from ...core.spec import Spec
from ...numerics.arrays import Array
from ...problem import Checks, Objective, Problem, Report, Starts
from .model import Request
lazy from ...formulas import (
    MAX_PARAMETERS,
    Design,
    Expression,
    Formula,
    Selection,
    design,
    quantity,
    read_formula,
    where,
)

SPREAD_NAME = re.compile(r"(\w+_)?(sd|se|sem|std|stdev|sigma|err|error|uncertainty)(_\w+)?", re.IGNORECASE)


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


def left_out(frame: DataFrame | None, spec: Spec) -> Iterable[int]:
    """The rows, counted from 1, that are excluded or that fail the condition."""
    if not spec.where.strip():
        return spec.exclude
    if frame is None:
        raise InputError("--where chooses rows of a table, but there is none. Leave it out.")
    with blamed_on("--where"):
        meets = where(spec.where, frame)
    if not meets.any():
        raise InputError(f"No row meets the condition {spec.where}. Change it.")
    return np.union1d(np.flatnonzero(~meets) + 1, np.array(spec.exclude, np.intp))


@contextmanager
def blamed_on(option: str) -> Iterator[None]:
    """An error's span would be taken for a place in the formula, so the option is named instead."""
    try:
        yield
    except InputError as error:
        raise InputError(f"In {option}: {error}") from error


def require_size(parameters: int, subject: str) -> None:
    if parameters > MAX_PARAMETERS:
        excess = f"{subject} has {parameters:,} parameters; the limit is {MAX_PARAMETERS}."
        raise InputError(f"{excess} Make it smaller.")


def read_design(request: Request, *, intercept: bool = True, response: bool = True) -> Design:
    formula, frame, exclude = request.spec.formula, request.frame, request.exclude
    also = [*weight_columns(request), *_pinned_columns(request)]
    return design(formula, frame, also=also, exclude=exclude, intercept=intercept, response=response)


def _pinned_columns(request: Request) -> list[str]:
    """Those that the row filter holds at one value, as for each level of `by`. A dot leaves them out."""
    frame, condition = request.frame, request.spec.where.strip()
    named = quantity(condition, frame.columns).columns if condition and "." in request.spec.formula else ()
    return [name for name in named if len(Selection(frame, [name], request.exclude).levels(name)[0]) == 1]


def read_clauses(request: Request, **how: Any) -> Formula:
    """A typed model, on its rows. `how` is for `read_formula`."""
    also, frame = weight_columns(request), request.frame
    formula = read_formula(request.spec.formula, frame, also=also, exclude=request.exclude, **how)
    if not formula.parameters:
        every = f" Every name in it is a column: {listed(formula.data)}." if formula.data else ""
        raise InputError(f"The formula has no parameter to fit.{every} Add one, as in a*x.")
    return formula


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


def weighting(options: Mapping[str, Any], columns: Iterable[str]) -> Expression | None:
    """Each row's weight as an expression of columns. A known error e is the weight 1/e^2."""
    weights, errors = options.get("weights"), options.get("errors")
    if weights and errors:
        raise InputError("Known errors already set the weights. Give --weights or --errors, not both.")
    with blamed_on("--errors" if errors else "--weights"):
        text = f"1/({quantity(str(errors), columns).text})^2" if errors else weights
        return quantity(str(text), columns) if text else None


def weight_columns(request: Request) -> list[str]:
    weights = weighting(request.options, request.frame.columns)
    return list(weights.columns) if weights else []


def read_errors(request: Request, selection: Selection) -> Array | None:
    if not (text := request.options.get("errors")):
        return None
    with blamed_on("--errors"):
        errors = quantity(text, request.frame.columns).numbers(selection)
    if (errors <= 0).any():
        row = int(np.argmax(errors <= 0))
        raise InputError(
            f"The errors in {text} must be above zero, but row {selection.rows[row] + 1} has "
            f"{errors[row]:g}. Correct or exclude that row."
        )
    return errors


def read_weights(request: Request, selection: Selection) -> Array | None:
    if not (expression := weighting(request.options, request.frame.columns)):
        return None
    with blamed_on("--weights"):
        weights, text = expression.numbers(selection), request.options["weights"]
    if (weights < 0).any():
        row = int(np.argmax(weights < 0))
        raise InputError(
            f"The weights in {text} must not be negative, but row {selection.rows[row] + 1} "
            f"has {weights[row]:g}."
        )
    if not weights.any():
        raise InputError(f"The weights in {text} are all zero, which leaves nothing to fit.")
    if SPREAD_NAME.fullmatch(text):
        selection.notices.append(
            f"Rows with a larger {text} count for more. If {text} is an error bar, that is the wrong way "
            f"round: use the weights 1/{text}^2, or for a curve --errors {text}."
        )
    return weights
