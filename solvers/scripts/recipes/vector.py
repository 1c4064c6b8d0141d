"""Scripts for counts, categories and survival times: each a call to its usual package in R."""

import numpy as np

from ...formulas import Design, split
from ...formulas.layout import Category
from ...models.categories.objective import CategoryModel, Ordinal
from ...models.counts.objective import CountModel
from ...models.survival.cox import Cox
from ...models.survival.parametric import Parametric
from ..languages import R
from ..script import Script
from . import unsupervised
from .terms import Terms


def counts(script: Script) -> None:
    model, start = script.problem.objective, ""
    assert isinstance(model, CountModel)
    left, right = _sides(script, model.design)
    if not model.inflated:
        script.r_fit("MASS::glm.nb", f"{left} ~ {right}", "control = glm.control(1e-12, 100)")
    else:
        if (end := script.route.end) is not None:
            script.note("There may be several optima, so zeroinfl starts from Newtonscope's estimates.")
            parts = {"count": model.parts[0].places[0], "zero": model.parts[1].places[0]}
            parts |= {"theta": np.flatnonzero(model.positive)} if model.dispersed else {}
            script.assign("start", R().named({x: R().numbers(end[at]) for x, at in parts.items()}, "list"))
            start = "start = start"
        formula = f"{left} ~ {right} | {Terms(script, model.parts[1].design).r_right()}"
        family = f'dist = "{"negbin" if model.dispersed else "poisson"}", reltol = 1e-14'
        script.r_fit("pscl::zeroinfl", formula, family, start)
    script.finish("c(coef(fit), fit$theta)" if model.dispersed else "coef(fit)")


def categories(script: Script) -> None:
    if not split(script.spec.formula)[0]:
        if script.options["levels"]:
            raise script.refuse("the shares of rearranged levels")
        return unsupervised.multinomial(script)
    model, language = script.problem.objective, script.language
    assert isinstance(model, CategoryModel) and model.design.response
    (left, right), (names, _, members) = _sides(script, model.design), model.levels
    [response] = model.design.response.factors
    category = Category.of(response, model.design.selection)
    merged = {label: name for name, labels in zip(names, members, strict=True) for label in labels}
    if response.column in script.table.levels:
        values = language.texts(merged)
    else:
        values = language.numbers(category.values[[*map(category.labels.index, merged)]])
    formula = f"factor({left}, {values}, {language.texts(merged.values())}) ~ {right}"
    if not isinstance(model, Ordinal):
        script.r_fit("nnet::multinom", formula, "reltol = 1e-15, maxit = 1e4, MaxNWts = 2000, trace = FALSE")
        return script.finish("c(t(coef(fit)))")
    if len(names) < 3:
        raise script.refuse("an ordinal model of two levels")
    method = f'method = "{"logistic" if model.link.name == "logit" else "probit"}", Hess = TRUE'
    script.r_fit("MASS::polr", formula, method, "control = list(reltol = 1e-15, maxit = 10000)")
    return script.finish("c(fit$zeta, coef(fit))")


def survival(script: Script) -> None:
    model, family = script.problem.objective, script.options["family"]
    assert isinstance(model, Cox | Parametric)
    (left, right), data = _sides(script, model.data.design), model.data
    if data.outcome:
        left += f", {script.code(data.outcome.tree, bare=True)}"
    if data.stratifying:
        right += f" + strata({', '.join(script.variables[name] for name in data.stratifying)})"
    script.lines.append("library(survival)")
    if isinstance(model, Cox):
        script.r_fit("coxph", f"Surv({left}) ~ {right}", "robust = FALSE, iter.max = 100")
    else:
        settings = f'dist = "{family}", maxiter = 200, rel.tolerance = 1e-12'
        script.r_fit("survreg", f"Surv({left}) ~ {right}", settings)
    script.finish("c(coef(fit), fit$scale)" if model.positive.any() else "coef(fit)")


def _sides(script: Script, design: Design) -> tuple[str, str]:
    """Loads the data, and gives the two sides of the design's formula."""
    if not script.in_r or script.problem.objective.name.startswith("penalised"):
        raise script.refuse(f"the {script.model.name} model" + " with a penalty" * script.in_r)
    script.refuse_limits()
    script.load(design.selection)
    terms = Terms(script, design)
    return terms.response(bare=True), terms.r_right()
