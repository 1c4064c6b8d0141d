"""Separation: columns that predict some rows perfectly, so that no finite coefficients are best."""

from __future__ import annotations

from dataclasses import replace
from itertools import combinations
from math import comb
from typing import TYPE_CHECKING

import numpy as np

from ...core.findings import Check, Evidence, Finding, Idea
from ...core.phrases import agree, counted, figure, listed
from ...numerics.arrays import Array, Mask, apply
from ...numerics.passes import pieces
from ...numerics.spectrum import Spectrum
from ...problem import LARGE
from .cone import Cone
from .objective import Glm

if TYPE_CHECKING:
    from ...formulas import Term

NAME = "Outcomes overlap"
OVERLAP = Check(NAME, True, 0, 0, "no row is separated")
MOST_SUBSETS = 60


def find(glm: Glm, point: Array) -> Finding | None:
    """The answer is the same from any point, but near an optimum it takes no linear program."""
    ways = glm.likelihood.recession()
    return None if ways is None or not ways.any() or _fit_proves_overlap(glm, point) else _proof(glm, ways)


def _fit_proves_overlap(glm: Glm, point: Array) -> bool:
    """If the Newton step barely moves any row, the residuals after it are a certificate (Stiemke's lemma).

    A small gradient proves nothing: on separated data it vanishes while the step stays near 1.
    """
    if glm.geometry.freedom is not None or glm.geometry.constraints is not None:
        return False
    model = Spectrum.of(glm.local(point[None], "exact"), np.sqrt(glm.gram.diagonal())[None])
    if not model.values[0, 0] > 1e-11 * model.values[0, -1]:
        return False
    step = apply(model.axes, model.slopes / model.values) @ glm.geometry.basis.T
    blocks = pieces(1, glm.cost)
    return all(np.abs(glm.change(step, rows)).max() < 1e-4 for _, rows in blocks)


def _proof(glm: Glm, ways: Array) -> Finding | None:
    cone, size = Cone(glm, ways), len(glm.names)
    terms = [term for term in glm.design.terms if term.columns]

    def coefficients(chosen: list[Term]) -> Mask:
        left_out = [index for term in terms if term not in chosen for index in term.indices]
        return ~np.isin(np.arange(size), left_out)

    def separates(chosen: list[Term]) -> bool:
        return cone.direction(coefficients(chosen)) is not None

    if (found := cone.direction(coefficients(terms))) is None:
        return None
    shares = np.abs(found[0]) * glm.design_rows(cone.working).std(axis=0)
    by_share = sorted(terms, key=lambda term: shares[list(term.indices)].max())
    guilty: list[Term] = []
    if not separates(guilty):
        involved = [term for term in by_share if shares[list(term.indices)].max() > 0]
        guilty = [term for term in (terms if glm.cost < LARGE else involved[-3:]) if separates([term])]
        if not guilty:
            guilty = by_share
            for term in by_share:
                if len(guilty) > 2 and separates(fewer := [other for other in guilty if other != term]):
                    guilty = fewer
            sizes = [count for count in range(2, len(guilty)) if comb(len(terms), count) <= MOST_SUBSETS]
            smaller = (list(subset) for count in sizes for subset in combinations(terms, count))
            guilty = next(filter(separates, smaller), guilty) if glm.cost < LARGE else guilty
    guilty = [term for term in terms if term in guilty]

    direction, improved = np.zeros(size), np.zeros(len(ways), bool)
    for _ in range(len(direction) + 8):  # One solution need not improve every row that some solution does.
        if (cone.ways != 0).sum() == improved.sum() or not (
            more := cone.direction(coefficients(guilty), ~improved)
        ):
            break
        direction, improved = direction + more[0], improved | more[1]
    culprits = tuple(dict.fromkeys(column for term in guilty for column in term.columns))
    evidence = Evidence(glm.design.selection.rows[improved], direction)
    check = Check(
        NAME, False, int(improved.sum()), 0, f"{counted(int(improved.sum()), 'row')} separated", evidence
    )
    message = (
        f"{_story(glm, guilty, culprits, improved, cone.ways)} The fit keeps improving as the "
        f"effect of {listed(term.name for term in guilty) or 'the Intercept'} grows, so no finite "
        "estimate is best."
    )
    return Finding(
        "no-optimum",
        message,
        "separation",
        culprits or ("Intercept",),
        evidence,
        (check,),
        ideas=_dropping(glm, guilty),
    )


def _story(glm: Glm, guilty: list[Term], culprits: tuple[str, ...], improved: Mask, ways: Array) -> str:
    response = glm.design.response
    assert response is not None

    def outcome(way: float) -> str:
        if response.values.ndim > 1:
            return "only successes" if way > 0 else "only failures"
        value = response.values[np.argmax(ways == way)]
        return f"{response.name} = {response.levels[int(value)] if response.levels else figure(value)}"

    groups = [(way, rows) for way in (1.0, -1.0) if (rows := improved & (ways == way)).any()]
    if not culprits:
        return f"Every row has {outcome(groups[0][0])}."
    if len(culprits) == 1 and all(
        places := [_place(glm, guilty[0], culprits[0], rows) for _, rows in groups]
    ):
        clauses = [
            f"{'the one row' if rows.sum() == 1 else f'all {rows.sum():,} rows'} with {place} "
            f"{'has' if rows.sum() == 1 else 'have'} {outcome(way)}"
            for (way, rows), place in zip(groups, places, strict=True)
        ]
        sentence = ", and ".join(clauses)
        return f"{sentence[0].upper()}{sentence[1:]}."
    share = "every row" if improved.all() else f"{improved.sum():,} of the {len(improved):,} rows"
    for term in glm.design.terms:
        if term.categorical and len(term.columns) == 1 and term.columns[0] in culprits:
            names, codes = glm.design.selection.levels(term.columns[0])
            if len(present := np.unique(codes[improved])) < min(len(names), 5):
                share += f", all with {term.columns[0]} = {' or '.join(names[code] for code in present)}"
    verb = agree(culprits, "predicts", "predict")
    return f"{listed(culprits)} {verb} {response.name} perfectly in {share}."


def _place(glm: Glm, term: Term, column: str, rows: Mask) -> str | None:
    """What sets those rows apart, if a threshold or a few levels do."""
    if not term.categorical:
        values = glm.design.selection.numbers(column)
        inside, outside = values[rows], values[~rows]
        if inside.min() == inside.max() and inside[0] not in outside:
            return f"{column} = {figure(inside[0], 6)}"
        if inside.min() > outside.max():
            return f"{column} of {figure(inside.min(), 6)} or more"
        return f"{column} of {figure(inside.max(), 6)} or less" if inside.max() < outside.min() else None
    names, codes = glm.design.selection.levels(column)
    present = np.flatnonzero(np.bincount(codes[rows]))
    if np.isin(codes[~rows], present).any() or len(present) > 6:
        return None
    return f"{column} = {' or '.join(names[code] for code in present)}"


def _dropping(glm: Glm, guilty: list[Term]) -> tuple[Idea, ...]:
    from ...formulas import without

    spec = glm.spec
    if not guilty or len(guilty) == len(glm.design.terms):
        return ()
    ideas = []
    for terms in [[term] for term in guilty[:3]] + [guilty] * (len(guilty) > 1):
        formula = spec.formula
        for term in terms:
            formula = without(formula, term.name, glm.design.selection.table_columns)
        ideas.append(
            Idea(
                f"Drop {listed(term.name for term in terms)}",
                replace(spec, formula=formula),
                last_resort=True,
            )
        )
    return tuple(ideas)
