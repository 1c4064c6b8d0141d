"""What a spec asks of one fit beyond its estimates."""

from dataclasses import replace

import numpy as np
lazy import pandas as pd
lazy from pandas import DataFrame

from ..core.errors import InputError
from ..core.spec import Cells, Spec
from ..models import build, pruned
from ..models.parts.rows import blamed_on
from ..result import Result, diagnose
from ..run import Run
from .comparison import compare
from .predictions import invert, predict


def with_answers(result: Result, frame: DataFrame | None, spec: Spec) -> Result:
    if spec.predict:
        result = replace(result, predictions=predict(result, _table(result, spec.predict)))
        if (asked := result.run.problem.report.prediction()) and asked.meaning:
            result = replace(result, notices=list(dict.fromkeys([*result.notices, asked.meaning])))
    if spec.invert:
        result = replace(result, inverted=invert(result, _table(result, spec.invert)))
    if spec.against.strip():
        with blamed_on("--against"):
            result = replace(result, comparison=compare(result, _rival(result, frame, spec)))
    return result


def _table(result: Result, cells: Cells) -> DataFrame:
    frame, forecast = pd.DataFrame(dict(cells)), result.run.problem.report.prediction()
    for name in frame.columns:
        if forecast and name in forecast.columns and forecast.selection.kind(name) == "M":
            try:
                frame[name] = pd.to_datetime(frame[name].astype("str"), format="ISO8601", utc=True)
            except ValueError:
                raise InputError(f"The new rows must hold dates in {name}, such as 2024-12-31.") from None
    return frame


def _rival(result: Result, frame: DataFrame | None, spec: Spec) -> Result:
    """The other formula, with the same options and limits, on the same rows."""
    other = pruned(replace(spec, formula=spec.against, against="", start={}, predict={}, invert={}), frame)
    problem, rows = build(frame, other), result.run.problem.rows
    if rows is not None and problem.rows is not None and len(extra := np.setdiff1d(problem.rows, rows)):
        other = replace(other, exclude=(*other.exclude, *(extra + 1).tolist()))
        problem = build(frame, other)
    return diagnose(Run(problem, other).finish())
