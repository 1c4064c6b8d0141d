"""A mixture of normal distributions for one column."""

from dataclasses import replace

import numpy as np

from ...core.errors import InputError
from ...core.phrases import counted
from ...problem import Problem
from ..parts.model import WEIGHTS, Columns, Model, Option, Question, Request
from ..parts.rows import on_rows, read_design, read_weights, require_size
from .checks import MixtureChecks
from .objective import Mixture
from .report import MixtureReport
from .starts import MixtureStarts


def _build(request: Request) -> Problem:
    components = request.options["components"]
    require_size(3 * components, f"A mixture of {components:,} components")
    design = read_design(request, intercept=False, response=False)
    if len(design.names) != 1:
        raise InputError(
            f"A mixture takes exactly one column, as in ~ {design.names[0]}.", (0, len(request.spec.formula))
        )
    weights = read_weights(request, design.selection)
    mixture = Mixture(request.spec, design, weights, components)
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


def _propose(columns: Columns) -> str | None:
    graded = [name for name in columns.numbers if name not in columns.binary] or columns.numbers
    return f"~ {graded[-1]}" if graded else None


MIXTURE = Model(
    "mixture",
    "Gaussian mixture",
    "Splits one column into overlapping normal groups, by maximum likelihood.",
    "~ waiting",
    _build,
    _propose,
    (
        Option("components", "Components", "how many normal distributions to mix", "whole", 2),
        replace(WEIGHTS, help="a column that says how many times each row counts"),
    ),
    question=Question.DISTRIBUTION,
)
