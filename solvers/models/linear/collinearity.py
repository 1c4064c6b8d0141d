"""Columns that repeat others, exactly or nearly."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...core.findings import Check, Evidence, Finding, Idea
from ...core.phrases import counted, figure, listed
from ...core.spec import Spec
from ...numerics.arrays import EPS, Array, Index, Mask, norm
from .design import Part
lazy from ...formulas import Design

INFLATION = 1e4  # A variance this many times what it would be alone is worth a caution.
WIDE = 10.0  # So is a standard error this large on the scale of the link, per standard deviation.


def unresolved(part: Part, held: Mask) -> Array:
    """The relations among the part's columns that the model's `held` parameters leave open."""
    relations = part.relations
    for index in np.flatnonzero(held[part.places].all(axis=0)):
        sizes = np.abs(relations) * part.lengths[:, None]
        involved = np.flatnonzero(sizes[index] > 1e-9 * sizes.max(axis=0, initial=0))
        if len(involved):
            pivot = relations[:, involved[0]]
            relations = np.delete(
                relations - np.outer(pivot, relations[index] / pivot[index]), involved[0], axis=1
            )
    return relations


def examine(spec: Spec, names: tuple[str, ...], held: Mask, parts: list[Part]) -> Finding | tuple[Check, ...]:
    """For the model with those parameters. The idea cures every part, but only the first is told of."""
    size = rank = int((~held).sum())
    direction, messages, culprits, dropped = np.zeros(len(names)), [], list[str](), list[str]()
    for part in parts:
        if not (relations := unresolved(part, held)).size:
            continue
        members, own = [_members(part, relation) for relation in relations.T], part.design.names
        rank -= len(members) * len(part.places)
        direction[part.places] = part.signs * relations[:, 0]
        involved = [own[index] for index in np.unique(np.concatenate(members))]
        culprits += [part.prefix + name for name in involved if name != "Intercept"]
        equations = [written(own, *pair) for pair in zip(relations.T, members, strict=True)]
        messages.append(_message(part, int((~held[part.places[0]]).sum()), equations, involved))
        redundant = [int(indices[-1]) for indices in members]
        spec = _dropping(spec, names, part, redundant)
        dropped += [part.prefix + own[index] for index in redundant]
    evidence = Evidence(direction=direction) if messages else None
    check = Check("Columns are independent", rank == size, rank, size, f"rank {rank} of {size}", evidence)
    if check.passed:
        return (check,)
    ideas = (Idea(f"Drop {listed(dropped)}", spec),)
    return Finding("not-unique", messages[0], "collinear", tuple(culprits), evidence, (check,), ideas=ideas)


def _message(part: Part, free: int, equations: list[str], involved: list[str]) -> str:
    opening, rows = f"{part.scope}, {listed(equations, 3)}", len(part.design.matrix)
    if rows < free:
        opening = f"{counted(rows, 'row')} cannot determine {free} coefficients"
    loss = f"cannot tell apart the effects of {listed(involved)}"
    loss = loss if len(involved) > 1 else "say nothing about its effect"
    return f"{opening}. So the data {loss}: many sets of coefficients fit equally well."


def nearly_collinear(part: Part, held: Mask, covariance: Array | None) -> Iterator[int]:
    """Parameters nearly collinear with others; or, given a covariance, nearly separating.

    Powers of one column are neither.
    """
    terms, held = [term for term in part.design.terms if term.columns], held[part.places].all(axis=0)
    sample = part.rows(slice(None, None, max(1, len(part.design.matrix) // 2_000)))
    sample = sample - sample.sum(axis=0) / len(sample)
    deviation = norm(sample.T) / np.sqrt(len(sample))
    plain = [term for term in terms if len(term.columns) == 1 and not term.categorical]
    firsts = list({term.columns: term.indices[0] for term in reversed(plain)}.values())
    firsts = [index for index in firsts if deviation[index] > 0 and not held[index]]
    if len(firsts) > 1 and len(sample) > len(firsts) + 5:
        standard = sample[:, firsts] / deviation[firsts]
        values, vectors = np.linalg.eigh(standard.T @ standard / len(sample))
        inflation = vectors**2 @ (1 / np.maximum(values, EPS))
        yield from part.places[:, firsts][:, inflation > INFLATION].flat
    if covariance is not None:
        uses = Counter(column for term in terms for column in term.columns)
        lone = [
            index for term in terms if all(uses[name] == 1 for name in term.columns) for index in term.indices
        ]
        places = part.places[:, lone]
        yield from places[np.sqrt(covariance.diagonal()[places]) * deviation[lone] > WIDE]


def _members(part: Part, relation: Array) -> Index:
    """Terms too small to outweigh rounding are no part of the relation."""
    sizes = np.abs(relation) * part.lengths
    spread = np.abs(relation) * np.abs(part.geometry.dual[1:]).max(axis=0, initial=0)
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


def _dropping(spec: Spec, names: tuple[str, ...], part: Part, redundant: list[int]) -> Spec:
    """Whole terms leave the formula; single levels of a category are fixed at zero, as R leaves them out."""
    terms = [
        term for term in part.design.terms if set(redundant) >= set(term.indices) and not term.categorical
    ]
    levels = sorted(set(redundant).difference(*(term.indices for term in terms)))
    spec = spec.fixing({names[index]: 0.0 for index in part.places[:, levels].flat})
    return replace(spec, formula=part.without(spec.formula, [term.name for term in terms]))


def examine_design(spec: Spec, design: Design, weights: Array | None) -> Finding | tuple[Check, ...]:
    """For a model that is not linear in these columns. It may overwrite the design's matrix."""
    part = Part(spec.formula, design, weights)
    outcome = examine(spec, design.names, np.zeros(len(design.names), bool), [part])
    if not isinstance(outcome, Finding):
        return outcome
    # The evidence is a direction among coefficients that the real model does not have.
    return replace(outcome, evidence=None, checks=tuple(replace(c, evidence=None) for c in outcome.checks))
