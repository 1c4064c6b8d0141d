"""The script for a mixed model: a call to lme4."""

import numpy as np

from ...models.mixed.bars import RandomTerm, read_bars
from ...models.mixed.objective import Mixed
from ...numerics.arrays import edited
from ..script import Script
from .terms import Terms


def mixed(script: Script) -> None:
    if not script.in_r:
        raise script.refuse("the mixed model")
    script.refuse_limits()
    objective, family = script.problem.objective, script.options["family"]
    assert isinstance(objective, Mixed)
    formula, bars = read_bars(script.spec.formula, script.frame.columns)
    fixed = Terms(script, formula=formula, also=[column for bar in bars for column in bar.columns])
    if (right := fixed.r_formula()) is None:
        fixed.define()
        right = "0 + design"
    left = [script.code(factor.expression.tree, bare=True) for factor in fixed.left]
    response = f"cbind({', '.join(left)})" if len(left) == 2 else family == "binomial" and fixed.outcome()
    offset = [f"offset({code})" for code in [fixed.offset(bare=True)] if code]
    terms = sorted(objective.terms, key=lambda term: -term.count)  # As lme4 would reorder them.
    model = " + ".join([f"{response or left[0]} ~ {right}", *offset, *(_bar(fixed, term) for term in terms)])

    arguments = [f"weights = {script.weighting(bare=True)}"] if script.weights else []
    if script.route.end is not None:
        script.note(
            "lme4 can stop short, most of all on unscaled columns, so it starts from Newtonscope's variances."
        )
        noise, factors = objective.geometry.noise(script.route.end[None])[0], []
        for matrix in map(objective.terms.__getitem__, terms):
            root = matrix.restore @ matrix.unpacked(matrix.root(script.route.end[None, matrix.at]))[0]
            upper = np.linalg.qr(root.T / noise).R
            factors += (upper * np.copysign(1, upper.diagonal())[:, None])[
                np.triu_indices(len(root))
            ].tolist()
        script.assign("theta", script.language.numbers(factors))
        arguments.append("start = list(theta = theta)")
    precise = '"bobyqa", optCtrl = list(rhoend = 1e-10)'
    if objective.gaussian:
        call = f"lmer({model}, data, REML = {str(objective.restricted).upper()}"
        arguments.append(f"control = lme4::lmerControl({precise})")
    else:
        call = f"glmer({model}, data, {family}"
        arguments.append(f"control = lme4::glmerControl({precise}, tolPwrss = 1e-12)")
    script.assign("fit", ",\n  ".join([f"lme4::{call}", *arguments]) + ")")
    script.lines.append("print(summary(fit))")
    order = ", ".join(str(terms.index(term) + 1) for term in objective.terms)
    script.assign("spread", 'function(v) c(attr(v, "stddev"), attr(v, "correlation")[lower.tri(v)])')
    script.assign("spreads", f"unlist(lapply(lme4::VarCorr(fit)[c({order})], spread))")
    script.finish(f"c(lme4::fixef(fit), spreads{', sigma(fit)' * objective.gaussian})")


def _bar(fixed: Terms, term: RandomTerm) -> str:
    """In R's own notation where that makes the same columns, and otherwise column by column."""
    effects = edited(fixed, layout=term.bar.layout(fixed.design.selection))
    left = effects.r_formula() if effects.layout.names == term.names else None
    if left is None:
        codes = dict(zip(effects.layout.names, effects.columns(), strict=True))
        slopes = [
            f"I({codes[name]})" for name, source in zip(term.names, term.sources, strict=True) if source
        ]
        left = " + ".join(["1" if () in term.sources else "0", *slopes])
    return f"({left} | {':'.join(fixed.code(factor, bare=True) for factor in term.bar.grouping)})"
