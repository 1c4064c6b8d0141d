"""Scripts for counts, categories and survival times: each a call to its usual package in R."""

from dataclasses import replace

import numpy as np

from ...formulas import split
from ...formulas.layout import Category
from ...models.categories.objective import CategoryModel, Ordinal
from ...models.counts.objective import CountModel
from ...models.survival.cox import Cox
from ...models.survival.parametric import Parametric
from ...models.vector import Part, VectorGlm
from ...numerics.arrays import edited
from ..languages import R
from ..script import Script
from . import unsupervised
from .terms import Terms


def counts(script: Script) -> None:
    model = script.problem.objective
    assert isinstance(model, CountModel)
    terms = _terms(script, model)
    right = " | ".join(_right(terms, part) for part in model.parts)
    formula = f"{script.code(terms.left[0].expression.tree, bare=True)} ~ {right}"
    if not model.inflated:
        _call(script, "MASS::glm.nb", formula, "control = glm.control(1e-12, 100)")
    else:
        settings = [f'dist = "{"negbin" if model.dispersed else "poisson"}"', "reltol = 1e-14"]
        if (end := script.route.end) is not None:
            script.note("There may be several optima, so zeroinfl starts from Newtonscope's estimates.")
            parts = {"count": model.parts[0].places[0], "zero": model.parts[1].places[0]}
            parts |= {"theta": np.flatnonzero(model.positive)} if model.dispersed else {}
            script.assign(
                "start", R().named({name: R().numbers(end[at]) for name, at in parts.items()}, "list")
            )
            settings.append("start = start")
        _call(script, "pscl::zeroinfl", formula, *settings)
    script.finish("c(coef(fit), fit$theta)" if model.dispersed else "coef(fit)")


def categories(script: Script) -> None:
    if not split(script.spec.formula)[0]:
        if script.options["levels"]:
            raise script.refuse("the shares of rearranged levels")
        return unsupervised.multinomial(script)
    model, language = script.problem.objective, script.language
    assert isinstance(model, CategoryModel)
    terms, (names, _, members) = _terms(script, model), model.levels
    [response] = terms.left
    category = Category.of(response, terms.design.selection)
    merged = {label: name for name, labels in zip(names, members, strict=True) for label in labels}
    if response.column in script.table.levels:
        values = language.texts(merged)
    else:
        values = language.numbers(category.values[[*map(category.labels.index, merged)]])
    column = script.code(response.expression.tree, bare=True)
    formula = (
        f"factor({column}, {values}, {language.texts(merged.values())}) ~ {_right(terms, model.parts[0])}"
    )
    if not isinstance(model, Ordinal):
        _call(
            script, "nnet::multinom", formula, "reltol = 1e-15, maxit = 10000, MaxNWts = 2000, trace = FALSE"
        )
        return script.finish("c(t(coef(fit)))")
    if len(names) < 3:
        raise script.refuse("an ordinal model of two levels")
    method = f'method = "{"logistic" if model.link.name == "logit" else "probit"}", Hess = TRUE'
    _call(script, "MASS::polr", formula, method, "control = list(reltol = 1e-15, maxit = 10000)")
    return script.finish("c(fit$zeta, coef(fit))")


def survival(script: Script) -> None:
    model, family = script.problem.objective, script.options["family"]
    assert isinstance(model, Cox | Parametric)
    terms, data = _terms(script, model), model.data
    trees = [terms.left[0].expression.tree, *([data.outcome.tree] if data.outcome else [])]
    left = ", ".join(script.code(tree, bare=True) for tree in trees)
    strata = ", ".join(script.variables[name] for name in data.stratifying)
    formula = f"Surv({left}) ~ {_right(terms, model.parts[0])}" + f" + strata({strata})" * bool(strata)
    script.lines.append("library(survival)")
    if isinstance(model, Cox):
        _call(script, "coxph", formula, "robust = FALSE, iter.max = 100")
    else:
        _call(script, "survreg", formula, f'dist = "{family}", maxiter = 200, rel.tolerance = 1e-12')
    script.finish("c(coef(fit), fit$scale)" if model.positive.any() else "coef(fit)")


def _terms(script: Script, model: VectorGlm) -> Terms:
    if not script.in_r or model.name.startswith("penalised"):
        raise script.refuse(f"the {script.model.name} model" + " with a penalty" * script.in_r)
    script.refuse_limits()
    others = [name for name in model.design.selection.columns if name not in model.design.layout.columns]
    return Terms(script, formula=model.parts[0].glm.spec.formula, also=others)


def _right(terms: Terms, part: Part) -> str:
    """In R's own notation where that makes the same columns, and otherwise column by column."""
    layout = part.glm.design.layout
    own = edited(terms, layout=layout, design=replace(terms.design, has_intercept=() in layout.products))
    columns = [f"I({code})" for code in own.columns() if code != "1"]
    right = own.r_formula() or " + ".join(["1" if own.design.has_intercept else "0", *columns])
    return right + "".join(f" + offset({code})" for code in [own.offset(bare=True)] if code)


def _call(script: Script, function: str, formula: str, *settings: str) -> None:
    weights = f", weights = {script.weighting(bare=True)}" if script.weights else ""
    script.assign("fit", ",\n  ".join([f"{function}({formula}, data{weights}", *settings]) + ")")
    script.lines.append("print(summary(fit))")
