"""Which models have a script. A model that is not listed here works as ever, and is told that it has none."""

from collections.abc import Callable

from ...core.errors import InputError
from ...models import model_named
from ...result import Result
from ..script import Script
from ..tables import Source
from . import kinked, packages, regression, typed, unsupervised

RECIPES: dict[str, Callable[[Script], None]] = {
    "function": typed.objective,
    "loss": typed.objective,
    "likelihood": typed.likelihood,
    "nonlinear": typed.nonlinear,
    **dict.fromkeys(("linear", "logistic", "poisson", "sigmoid", "glm"), regression.regression),
    "negative-binomial": packages.counts,
    "zero-inflated": packages.counts,
    "ordinal": packages.categories,
    "survival": packages.survival,
    "mixed": packages.mixed,
    "absolute": kinked.absolute,
    "lasso": kinked.lasso,
    "mixture": unsupervised.mixture,
    "multinomial": packages.categories,
    "pca": unsupervised.pca,
    "portfolio": unsupervised.portfolio,
}


def write(result: Result, source: Source, in_r: bool) -> str:
    if (model := model_named(result.run.spec.model).name) not in RECIPES:
        language = "R" if in_r else "Python"
        raise InputError(f"No {language} script exists for the {model} model. Copy the command instead.")
    script = Script(result, source, in_r)
    RECIPES[model](script)
    return str(script)
