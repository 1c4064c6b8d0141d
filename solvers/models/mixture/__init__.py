"""A mixture of normal distributions for one column."""

from dataclasses import replace

import numpy as np

from ...core.errors import InputError
from ...core.phrases import counted
from ...problem import Problem
from ..parts.model import WEIGHTS, Model, Option, Question, Request
from ..parts.rows import on_rows, read_design, read_weights, require_size
from .objective import Mixture
from .parts import MixtureChecks, MixtureReport
from .starts import MixtureStarts


def _build(request: Request) -> Problem:
    components = request.options["components"]
    require_size(3 * components, f"A mixture of {components:,} components")
    design = read_design(request, intercept=False, response=False)
    if len(design.names) != 1:
        message = f"A mixture takes exactly one column, as in ~ {design.names[0]}."
        raise InputError(message, (0, len(request.spec.formula)))
    mixture = Mixture(request.spec, design, read_weights(request, design.selection), components)
    if (distinct := len(mixture.values)) < max(2, components):
        advice = "Choose another column." if distinct < 2 else "Ask for fewer."
        raise InputError(
            f"{design.names[0]} has only {counted(distinct, 'distinct value')}, "
            f"too few for {counted(components, 'component')}. {advice}"
        )
    if not np.isfinite(mixture.spread):
        raise InputError(f"The values of {design.names[0]} are too large to square. Rescale the column.")
    checks, report = MixtureChecks(mixture), MixtureReport(mixture)
    return on_rows(design.selection, design.notices, mixture, MixtureStarts, checks, report)


MIXTURE = Model(
    "mixture",
    "Gaussian mixture",
    "Splits one column into overlapping normal groups, by maximum likelihood.",
    "~ waiting",
    _build,
    lambda columns: next((f"~ {name}" for name in reversed(columns.measured or columns.numbers)), None),
    (
        Option("components", "Components", "how many normal distributions to mix", "whole", 2),
        replace(WEIGHTS, help="a column that says how many times each row counts"),
    ),
    question=Question.DISTRIBUTION,
)
