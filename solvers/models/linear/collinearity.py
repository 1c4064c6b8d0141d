"""Columns that repeat others, exactly or nearly."""

from collections import Counter
from dataclasses import replace

import numpy as np

from ...core.findings import Check, Evidence, Finding, Idea
from ...core.phrases import counted, figure, listed
from ...core.spec import Spec
from ...numerics.arrays import EPS, Array, Index, norm
from ..families.exponential import least_squares
from .objective import Glm
lazy from ...formulas import Design, without

INFLATION = 1e4  # A variance this many times what it would be alone is worth a caution.
WIDE = 10.0  # So is a standard error this large on the scale of the link, per standard deviation.


def unresolved(glm: Glm) -> Array:
    """The relations among the columns that fixed parameters and any penalty leave open."""
    relations = glm.relations
    for index in np.flatnonzero(glm.geometry.held):
        sizes = np.abs(relations) * column_lengths(glm)[:, None]
        involved = np.flatnonzero(sizes[index] > 1e-9 * sizes.max(axis=0, initial=0))
        if len(involved):
            pivot = relations[:, involved[0]]
            relations = np.delete(
                relations - np.outer(pivot, relations[index] / pivot[index]), involved[0], axis=1
            )
    return relations


def examine(glm: Glm) -> Finding | tuple[Check, ...]:
    relations, size = unresolved(glm), glm.geometry.dimension
    rank = size - relations.shape[1]
    evidence = Evidence(direction=relations[:, 0]) if rank < size else None
    check = Check("Columns are independent", rank == size, rank, size, f"rank {rank} of {size}", evidence)
    if check.passed:
        return (check,)
    members = [_members(glm, relation) for relation in relations.T]
    involved = np.unique(np.concatenate(members))
    culprits = tuple(glm.names[index] for index in involved if glm.names[index] != "Intercept")
    equations = listed((written(glm.names, *pair) for pair in zip(relations.T, members, strict=True)), 3)
    if glm.cost < size:
        opening = f"{counted(glm.cost, 'row')} cannot determine {size} coefficients"
    else:
        opening = f"In every row, {equations}"
    message = (
        f"{opening}. So the data cannot tell apart the effects of {listed(glm.names[i] for i in involved)}"
    )
    if len(involved) == 1:
        message = f"{opening}. So the data say nothing about its effect"
    message += ": many sets of coefficients fit equally well."
    ideas = (_dropping(glm, [int(indices[-1]) for indices in members]),)
    return Finding("not-unique", message, "collinear", culprits, evidence, (check,), ideas=ideas)


def nearly_collinear(glm: Glm, covariance: Array) -> tuple[str, ...]:
    """Nearly collinear with other columns, or nearly separating. Powers of one column are neither."""
    terms = [term for term in glm.design.terms if term.columns]
    sample = glm.design_rows(slice(None, None, max(1, glm.cost // 2_000)))
    sample = sample - sample.sum(axis=0) / len(sample)
    deviation = norm(sample.T) / np.sqrt(len(sample))
    plain = [term for term in terms if len(term.columns) == 1 and not term.categorical]
    firsts = list({term.columns: term.indices[0] for term in reversed(plain)}.values())
    firsts = [index for index in firsts if deviation[index] > 0 and not glm.geometry.held[index]]
    weak = set()
    if len(firsts) > 1 and len(sample) > len(firsts) + 5:
        standard = sample[:, firsts] / deviation[firsts]
        values, vectors = np.linalg.eigh(standard.T @ standard / len(sample))
        inflation = vectors**2 @ (1 / np.maximum(values, EPS))
        weak = {index for index, factor in zip(firsts, inflation, strict=True) if factor > INFLATION}
    if glm.likelihood.recession() is not None:
        uses = Counter(column for term in terms for column in term.columns)
        lone = [
            index for term in terms if all(uses[name] == 1 for name in term.columns) for index in term.indices
        ]
        weak |= {index for index in lone if np.sqrt(covariance[index, index]) * deviation[index] > WIDE}
    return tuple(glm.names[index] for index in sorted(weak))


def column_lengths(glm: Glm) -> Array:
    dual = glm.geometry.dual
    lengths = np.sqrt((dual * (glm.gram @ dual)).sum(axis=0))
    return np.where(lengths > 0, lengths, 1.0)


def _members(glm: Glm, relation: Array) -> Index:
    """Terms too small to outweigh rounding are no part of the relation."""
    sizes = np.abs(relation) * column_lengths(glm)
    spread = np.abs(relation) * np.abs(glm.geometry.dual[1:]).max(axis=0, initial=0)
    return np.flatnonzero(
        (sizes > 1e-9 * sizes.max()) | (spread > 1e-6 * spread.max()) & (sizes > 1e-13 * sizes.max())
    )


def written(names: tuple[str, ...], relation: Array, members: Index) -> str:
    """total = indoor + outdoor"""
    slopes = [index for index in members if names[index] != "Intercept"]
    signs = np.sign(relation[members])
    alone = [index for index, sign in zip(members, signs, strict=True) if (signs == sign).sum() == 1]
    subject = alone[-1] if alone else slopes[-1]
    factors = -relation / relation[subject]
    others = sorted(set(members) - {subject}, key=lambda index: (factors[index] < 0, index))

    def part(index: int) -> str:
        size, name = figure(abs(factors[index]), 6), names[index]
        text = size if name == "Intercept" else name if size == "1" else f"{size}*{name}"
        return f" {'-' if factors[index] < 0 else '+'} {text}"

    right = "".join(map(part, others)).removeprefix(" +").strip() or "0"
    return f"1 = {right}" if names[subject] == "Intercept" else f"{names[subject]} = {right}"


def _dropping(glm: Glm, redundant: list[int]) -> Idea:
    """Whole terms leave the formula; single levels of a category are fixed at zero, as R leaves them out."""
    spec, left = glm.spec, set(redundant)
    for term in glm.design.terms:
        if left >= set(term.indices) and not term.categorical:
            left -= set(term.indices)
            spec = replace(spec, formula=without(spec.formula, term.name, glm.design.selection.table_columns))
    spec = spec.fixing({glm.names[index]: 0.0 for index in left})
    return Idea(f"Drop {listed(glm.names[index] for index in redundant)}", spec)


def examine_design(spec: Spec, design: Design, weights: Array | None) -> Finding | tuple[Check, ...]:
    """For a model that is not linear in these columns. It may overwrite the design's matrix."""
    linear = Glm(Spec("linear", spec.formula), design, least_squares(np.zeros(len(design.matrix)), weights))
    outcome = examine(linear.edited(spec=spec))
    if not isinstance(outcome, Finding):
        return outcome
    # The evidence is a direction among coefficients that the real model does not have.
    return replace(outcome, evidence=None, checks=tuple(replace(c, evidence=None) for c in outcome.checks))
