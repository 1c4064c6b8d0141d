"""Scripts for counts, categories, survival times and mixed models: each a call to its usual package in R."""

import numpy as np

from ...formulas import Design, split
from ...formulas.layout import Category
from ...models.categories.objective import CategoryModel, Ordinal
from ...models.counts.objective import CountModel
from ...models.mixed.bars import RandomTerm
from ...models.mixed.objective import Mixed
from ...models.survival.cox import Cox
from ...models.survival.parametric import Parametric
from ...numerics.arrays import Array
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
            script.assign(
                "start", script.named({x: script.numbers(end[at]) for x, at in parts.items()}, "list")
            )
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
    model = script.problem.objective
    assert isinstance(model, CategoryModel) and model.design.response
    (left, right), (names, _, members) = _sides(script, model.design), model.levels
    [response] = model.design.response.factors
    category = Category.of(response, model.design.selection)
    merged = {label: name for name, labels in zip(names, members, strict=True) for label in labels}
    if response.column in script.data.levels:
        values = script.texts(merged)
    else:
        values = script.numbers(category.values[[*map(category.labels.index, merged)]])
    formula = f"factor({left}, {values}, {script.texts(merged.values())}) ~ {right}"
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


def _load(script: Script, design: Design) -> Terms:
    if not script.in_r or script.problem.objective.name.startswith("penalised"):
        raise script.refuse(f"the {script.model.name} model" + " with a penalty" * script.in_r)
    script.refuse_limits()
    script.load(design.selection)
    return Terms(script, design)


def _sides(script: Script, design: Design) -> tuple[str, str]:
    terms = _load(script, design)
    return terms.response(bare=True), terms.r_right()


def mixed(script: Script) -> None:
    objective, family = script.problem.objective, script.options["family"]
    assert isinstance(objective, Mixed)
    fixed, start = _load(script, objective.glm.design), ""
    terms = sorted(objective.terms, key=lambda term: -term.count)  # As lme4 would reorder them.
    left, right = fixed.response(family == "binomial", bare=True), fixed.r_right(matrix=True)
    formula = " + ".join([f"{left} ~ {right}", *(_bar(fixed, term) for term in terms)])
    if script.route.end is not None:
        script.note("lme4 can stop short on unscaled columns, so it starts from Newtonscope's variances.")
        thetas = [_theta(objective, term, script.route.end) for term in terms]
        script.assign("theta", script.numbers(np.concatenate(thetas)))
        start = "start = list(theta = theta)"
    precise = '"bobyqa", optCtrl = list(rhoend = 1e-10)'
    if objective.gaussian:
        settings = f"REML = {str(objective.restricted).upper()}, control = lme4::lmerControl({precise})"
    else:
        settings = f"family = {family}, control = lme4::glmerControl({precise}, tolPwrss = 1e-12)"
    script.r_fit("lme4::lmer" if objective.gaussian else "lme4::glmer", formula, start, settings)
    order = ", ".join(str(terms.index(term) + 1) for term in objective.terms)
    script.assign("spread", 'function(v) c(attr(v, "stddev"), attr(v, "correlation")[lower.tri(v)])')
    script.assign("spreads", f"unlist(lapply(lme4::VarCorr(fit)[c({order})], spread))")
    script.finish(f"c(lme4::fixef(fit), spreads{', sigma(fit)' * objective.gaussian})")


def _theta(objective: Mixed, term: RandomTerm, point: Array) -> Array:
    """lme4's parameters: the Cholesky factor of the term's covariance, relative to the noise."""
    matrix = objective.terms[term]
    root = matrix.restore @ matrix.unpacked(matrix.root(point[None, matrix.at]))[0]
    upper = np.linalg.qr(root.T / objective.geometry.noise(point[None])[0]).R
    return np.asarray((upper * np.copysign(1, upper.diagonal())[:, None])[np.triu_indices(len(root))])


def _bar(fixed: Terms, term: RandomTerm) -> str:
    effects = Terms(fixed.script, fixed.design, term.bar.layout(fixed.design.selection))
    left = (effects.layout.names == term.names and effects.r_notation()) or effects.r_columns(term.names)
    return f"({left} | {':'.join(fixed.code(factor, bare=True) for factor in term.bar.grouping)})"
