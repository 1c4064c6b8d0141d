"""The whole way from a table to a result, in one call."""

from collections.abc import Callable, Sequence
from dataclasses import fields
from typing import Any

lazy from pandas import DataFrame

from .answers import fit_by, with_answers
from .core.spec import Spec
from .formulas import as_pandas
from .models import build, with_curve
from .numerics.budget import Budget
from .remedies import try_remedies
from .result import Result, diagnose
from .run import Run


def fit(
    frame: DataFrame | None, model: str, formula: str, *, remedies: bool = True, **settings: Any
) -> Result:
    """Fit a model, and say how it went. `frame` is None for a function.

    The keywords are the command line's options: method, start, fix, bound, exclude, max_iter, tol, seed,
    where, by, against, predict, invert, robust, curve, and the model's own, such as family or maximize.
    Bad input raises `InputError`.
    """
    given = {name: value for name, value in settings.items() if value is not None}
    if curve := given.pop("curve", None):
        named = with_curve(Spec(model, formula), curve, as_pandas(frame))
        formula, given["bound"] = named.formula, {**named.bound, **given.get("bound", {})}
    general = {entry.name: given.pop(entry.name) for entry in fields(Spec) if entry.name in given}
    options = general.pop("options", {}) | given
    return fit_spec(
        frame, Spec.from_dict({"model": model, "formula": formula, "options": options, **general}), remedies
    )


def fit_spec(
    frame: DataFrame | None,
    spec: Spec,
    remedies: bool = True,
    source: Sequence[str] = (),
    progress: Callable[[float], object] | None = None,
) -> Result:
    """`progress` is told what share of the levels of `by` has been fitted."""
    frame = as_pandas(frame)
    if spec.by:
        return fit_by(frame, spec, source if remedies else None, progress)
    with Budget().active():  # Building a problem from the user's code makes calls too.
        run = Run(build(frame, spec), spec)
    result = with_answers(diagnose(run.finish()), frame, spec)
    return try_remedies(result, frame, source) if remedies else result
