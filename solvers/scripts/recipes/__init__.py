"""Which models have a script. A model that is not listed here works as ever, and is told that it has none."""

from collections.abc import Callable

from ...core.errors import InputError
from ...models import model_named
from ...result import Result
from ..languages import Language
from ..script import Script
from ..source import Source
from . import kinked, typed, unsupervised, vector
from .distributions import likelihood
from .mixed import mixed
from .regression import regression

RECIPES: dict[str, Callable[[Script], None]] = {
    "function": typed.objective,
    "loss": typed.objective,
    "likelihood": likelihood,
    "nonlinear": typed.nonlinear,
    **dict.fromkeys(("linear", "logistic", "poisson", "sigmoid", "glm"), regression),
    "negative-binomial": vector.counts,
    "zero-inflated": vector.counts,
    "ordinal": vector.categories,
    "survival": vector.survival,
    "mixed": mixed,
    "absolute": kinked.absolute,
    "lasso": kinked.lasso,
    "mixture": unsupervised.mixture,
    "multinomial": vector.categories,
    "pca": unsupervised.pca,
    "portfolio": unsupervised.portfolio,
}


def write(result: Result, source: Source, language: Language) -> str:
    model = model_named(result.run.spec.model).name
    if model not in RECIPES:
        raise InputError(f"No {language.name} script exists for the {model} model. Copy the command instead.")
    script = Script(result, source, language)
    RECIPES[model](script)
    return script.text()
