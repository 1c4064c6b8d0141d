"""The script for a mixed model: a call to lme4."""

import numpy as np

from ...models.mixed.bars import RandomTerm
from ...models.mixed.objective import Mixed
from ...numerics.arrays import Array
from ..script import Script
from .terms import Terms


def mixed(script: Script) -> None:
    if not script.in_r:
        raise script.refuse("the mixed model")
    script.refuse_limits()
    objective, family = script.problem.objective, script.options["family"]
    assert isinstance(objective, Mixed)
    script.load(objective.glm.design.selection)
    fixed, start = Terms(script, objective.glm.design), ""
    terms = sorted(objective.terms, key=lambda term: -term.count)  # As lme4 would reorder them.
    left, right = fixed.response(family == "binomial", bare=True), fixed.r_right(matrix=True)
    formula = " + ".join([f"{left} ~ {right}", *(_bar(fixed, term) for term in terms)])
    if script.route.end is not None:
        script.note("lme4 can stop short on unscaled columns, so it starts from Newtonscope's variances.")
        thetas = [_theta(objective, term, script.route.end) for term in terms]
        script.assign("theta", script.language.numbers(np.concatenate(thetas)))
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
