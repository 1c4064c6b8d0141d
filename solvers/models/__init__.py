"""The catalogue of models. To add one, write its file and list it here."""

from dataclasses import replace
from typing import cast

import numpy as np
lazy from pandas import DataFrame

from ..core.errors import InputError, near_miss
from ..core.spec import Spec, flag
from ..problem import Problem
from .absolute import ABSOLUTE
from .categories import MULTINOMIAL, ORDINAL
from .code import PYTHON
from .counts import NEGATIVE_BINOMIAL, ZERO_INFLATED
from .directions import ICA, PCA
from .equation import EQUATION
from .lasso import LASSO
from .likelihood import LIKELIHOOD
from .linear import GLM, LINEAR, LOGISTIC, POISSON
from .mixed import MIXED
from .mixture import MIXTURE
from .network import NETWORK
from .parts.model import Model, Request
from .parts.proposals import dose_response, fitting_models, survey
from .parts.rows import left_out
from .portfolio import PORTFOLIO
from .sigmoid import SIGMOID
from .survival import SURVIVAL
from .typed import FUNCTION, LOSS, NONLINEAR, with_curve

SUGGESTED = 4
MODELS = {
    model.name: model
    for model in (
        FUNCTION,
        EQUATION,
        PYTHON,
        LINEAR,
        LOGISTIC,
        POISSON,
        NEGATIVE_BINOMIAL,
        ZERO_INFLATED,
        ORDINAL,
        GLM,
        MIXED,
        NONLINEAR,
        SIGMOID,
        LOSS,
        LASSO,
        ABSOLUTE,
        MULTINOMIAL,
        PORTFOLIO,
        NETWORK,
        SURVIVAL,
        LIKELIHOOD,
        MIXTURE,
        PCA,
        ICA,
    )
}


def model_named(name: str) -> Model:
    if name.casefold() not in MODELS:
        hint = near_miss(name, MODELS)
        advice = f"Did you mean {hint}?" if hint else f"Choose from {', '.join(MODELS)}."
        raise InputError(f"There is no model called {name!r}. {advice}")
    return MODELS[name.casefold()]


def build(frame: DataFrame | None, spec: Spec) -> Problem:
    model = model_named(spec.model)
    declared = {option.name: option for option in model.options}
    options = {name: option.default for name, option in declared.items()}
    for name, value in spec.options.items():
        if name in declared:
            options[name] = declared[name].read(value)
        elif value is not False:
            known = f"Its options are {', '.join(map(flag, declared))}." if declared else "It has none."
            raise InputError(f"The {model.name} model has no option {flag(name)}. {known}")
    if model.needs_data and not hasattr(frame, "columns"):
        raise InputError(
            f"The {model.name} model needs a table of data. Open one, or choose the function model."
        )
    if not spec.formula.strip():
        raise InputError(f"The formula is empty. Type one, such as {model.example}")
    with np.errstate(all="ignore"):
        exclude = left_out(frame if model.needs_data else None, spec)
        problem = model.build(Request(cast("DataFrame", frame), spec, options, exclude))
    if frame is None or not model.needs_data:
        return problem
    return replace(problem, table=frame, notices=(*frame.attrs.get("notices", ()), *problem.notices))


def pruned(spec: Spec, frame: DataFrame | None) -> Spec:
    """Without the starts and limits of parameters that a new formula no longer has."""
    return spec.only(build(frame, replace(spec, start={}, fix={}, bound={})).names)


def suggest(frame: DataFrame) -> list[Spec]:
    """The few models that suit the table, each with its formula."""
    return [spec for name in fitting_models(frame) if (spec := propose(frame, name)).formula][:SUGGESTED]


def propose(frame: DataFrame | None, model: str | None = None) -> Spec:
    """A sensible formula for that model; with no model given, a sensible model too."""
    if frame is not None and model in (None, "nonlinear") and (formula := dose_response(frame)):
        line = build(frame, Spec("linear", formula)).report.forecast
        assert line is not None
        order = np.array_split(line.observed[line.selection.coded(line.columns[0]).argsort()], 2)
        falls = order[0].mean() > order[1].mean()
        return with_curve(Spec("nonlinear", formula), "inhibition" if falls else "dose-response", frame)
    columns = survey(frame)
    if model is None:
        response = columns.numbers[-1:]
        fitting = "logistic" if columns.binary[-1:] == columns.usable[-1:] != () else "linear"
        model = fitting if len(columns.usable) > 1 and response else "mixture" if response else "multinomial"
        model = "function" if frame is None else model
    chosen = model_named(model)
    return Spec(chosen.name, chosen.propose(columns) or "")
