"""Separation: columns that predict some rows perfectly, so that no finite coefficients are best."""

from dataclasses import replace
from itertools import combinations
from math import comb
from typing import Any

import numpy as np

from ...core.findings import Check, Evidence, Finding, Idea
from ...core.phrases import agree, counted, figure, listed
from ...numerics.arrays import Array, Mask, apply
from ...numerics.passes import summed
from ...numerics.spectrum import Spectrum
from ...problem import LARGE
from .cone import Cone, Group, Margins
from .design import LinearModel
lazy from ...formulas import Selection, Term

NAME = "Outcomes overlap"
OVERLAP = Check(NAME, True, 0, 0, "no row is separated")
BARELY = 1e-4  # A move in eta.
MOST_SUBSETS = 60
MOST_GROUPS, MOST_LEVELS = 4, 6  # That one sentence names.


class GlmMargins(Margins):
    def __init__(self, model: LinearModel[Any], ways: Array) -> None:
        super().__init__(model, ways)
        self.centred = model.design.has_intercept

    def groups(self, direction: Array, improved: Mask) -> list[Group]:
        response = self.design.response
        assert response is not None

        def outcome(way: float) -> str:
            if response.values.ndim > 1:
                return "only successes" if way > 0 else "only failures"
            value = response.values[np.argmax(self.ways == way)]
            return f"{response.name} = {response.levels[int(value)] if response.levels else figure(value)}"

        return [(outcome(way), rows) for way in (1.0, -1.0) if (rows := improved & (self.ways == way)).any()]

    def summary(self, culprits: tuple[str, ...], groups: list[Group]) -> str:
        design, improved = self.design, np.any([rows for _, rows in groups], axis=0)
        assert design.response is not None
        share = "every row" if improved.all() else f"{improved.sum():,} of the {len(improved):,} rows"
        for term in design.terms:
            if term.categorical and len(term.columns) == 1 and term.columns[0] in culprits:
                names, codes = design.selection.levels(term.columns[0])
                if len(present := np.unique(codes[improved])) < min(len(names), 5):
                    share += f", all with {term.columns[0]} = {' or '.join(names[code] for code in present)}"
        verb = agree(culprits, "predicts", "predict")
        return f"{listed(culprits)} {verb} {design.response.name} perfectly in {share}."


def examine(model: LinearModel[Any], point: Array, margins: type[Margins]) -> Finding | tuple[Check, ...]:
    """The answer is the same from any point, but near an optimum it takes no linear program."""
    if model.firth or (ways := model.likelihood.recession()) is None:
        return ()
    if ways.any() and not _fit_proves_overlap(model, point) and (finding := prove(margins(model, ways))):
        return finding
    return () if model.ridge else (OVERLAP,)


def _fit_proves_overlap(objective: LinearModel[Any], point: Array) -> bool:
    """If the Newton step barely moves any row, the residuals after it are a certificate (Stiemke's lemma).

    A small gradient proves nothing: on separated data it vanishes while the step stays near 1.
    """
    if objective.geometry.freedom is not None:
        return False
    model = Spectrum.of(objective.local(point[None], "exact"), objective.units[None])
    if not model.values[0, 0] > 1e-11 * model.values[0, -1]:
        return False
    step = apply(model.axes, model.slopes / model.values) @ objective.geometry.basis.T

    def moved(step: Array, rows: slice) -> Array:
        return np.array([not np.abs(objective.change(step, rows)).max() < BARELY])

    return not summed(moved, step, objective.cost, objective.predictor.block)[0]


def prove(margins: Margins) -> Finding | None:
    """Finds a direction of recession, if there is one, and the fewest terms that it needs."""
    if not margins.ways.any():
        return None
    cone, names, cost = Cone(margins), margins.model.names, margins.model.cost
    terms, size = [term for term in margins.terms if term.columns], len(names)

    def coefficients(chosen: list[Term]) -> Mask:
        left_out = [index for term in terms if term not in chosen for index in term.indices]
        return ~np.isin(np.arange(size), left_out)

    def separates(chosen: list[Term]) -> bool:
        return cone.direction(coefficients(chosen)) is not None

    if (found := cone.direction(coefficients(terms))) is None:
        return None
    shares = np.abs(found[0]) * margins.rows(cone.working).std(axis=0)
    by_share = sorted(terms, key=lambda term: shares[list(term.indices)].max())
    guilty: list[Term] = []
    if not separates(guilty):
        involved = [term for term in by_share if shares[list(term.indices)].max() > 0]
        guilty = [term for term in (terms if cost < LARGE else involved[-3:]) if separates([term])]
        if not guilty:
            guilty = by_share
            for term in by_share:
                if len(guilty) > 2 and separates(fewer := [other for other in guilty if other != term]):
                    guilty = fewer
            sizes = [count for count in range(2, len(guilty)) if comb(len(terms), count) <= MOST_SUBSETS]
            smaller = (list(subset) for count in sizes for subset in combinations(terms, count))
            guilty = next(filter(separates, smaller), guilty) if cost < LARGE else guilty
    guilty = [term for term in terms if term in guilty]

    direction, improved = np.zeros(size), np.zeros(len(cone.ways), bool)
    for _ in range(len(direction) + 8):  # One solution need not improve every row that some solution does.
        if (cone.ways != 0).sum() == improved.sum() or not (
            more := cone.direction(coefficients(guilty), ~improved)
        ):
            break
        direction, improved = direction + more[0], improved | more[1]
    culprits = tuple(dict.fromkeys(column for term in guilty for column in term.columns))
    groups = margins.groups(direction, improved)
    rows = margins.design.selection.rows[
        np.any([rows for _, rows in groups], axis=0) if groups else margins.owners(improved)
    ]
    evidence = Evidence(rows, direction)
    check = Check(NAME, False, len(rows), 0, f"{counted(len(rows), 'row')} separated", evidence)
    constants = tuple(names[index] for index in np.flatnonzero(direction))  # If no column is to blame.
    trend = f"the effect of {listed(term.name for term in guilty)} grows"
    trend = trend if guilty else f"{listed(constants)} {agree(constants, 'runs', 'run')} off"
    story = _story(margins, guilty, culprits, groups)
    message = f"{story} The fit keeps improving as {trend}, so no finite estimate is best."
    ideas = _dropping(margins, guilty)
    return Finding(
        "no-optimum", message, "separation", culprits or constants, evidence, (check,), ideas=ideas
    )


def _story(margins: Margins, guilty: list[Term], culprits: tuple[str, ...], groups: list[Group]) -> str:
    if not culprits:
        return f"Every row has {groups[0][0]}."
    selection, used = margins.design.selection, margins.owners(margins.counted)
    if 0 < len(groups) <= MOST_GROUPS:
        places = [place(selection, guilty, rows, used & ~rows) for _, rows in groups]
        clauses = [
            f"the one row with {where} has {outcome}"
            if rows.sum() == 1
            else f"{'both' if rows.sum() == 2 else f'all {rows.sum():,}'} rows with {where} have {outcome}"
            for (outcome, rows), where in zip(groups, places, strict=True)
        ]
        if all(places):
            sentence = ", and ".join(filter(None, [", ".join(clauses[:-1]), clauses[-1]]))
            return f"{sentence[0].upper()}{sentence[1:]}."
    return margins.summary(culprits, groups)


def place(selection: Selection, terms: list[Term], rows: Mask, others: Mask) -> str | None:
    """What sets those rows apart from the others: a range of the terms' one column, or a few levels."""
    columns, clauses = {column: term for term in terms for column in term.columns}, list[str]()
    for column, term in columns.items():
        if selection.kind(column) == "O" or (term.categorical and len(term.columns) == 1):
            names, codes = selection.levels(column)
            present = np.flatnonzero(np.bincount(codes[rows]))
            alike = np.isin(codes, present) | (len(present) > MOST_LEVELS)
            words = f"= {' or '.join(names[code] for code in present)}"
        else:
            values = selection.numbers(column)
            low, high = values[rows].min(), values[rows].max()
            alike = ((values >= low) & (values <= high)) | (low < high and len(columns) > 1)
            if low == high:
                words = f"= {figure(low, 6)}"
            elif (values[others] > high).any() and (values[others] < low).any():
                words = f"from {figure(low, 6)} to {figure(high, 6)}"
            else:
                above = (values[others] < low).any()
                words = f"of {figure(low, 6)} or more" if above else f"of {figure(high, 6)} or less"
        if (others & ~alike).any():
            others, clauses = others & alike, [*clauses, f"{column} {words}"]
    return None if others.any() else listed(clauses)


def _dropping(margins: Margins, guilty: list[Term]) -> tuple[Idea, ...]:
    if not guilty or len(guilty) == len(margins.terms):
        return ()
    return tuple(
        Idea(
            f"Drop {listed(term.name for term in terms)}",
            replace(margins.model.spec, formula=margins.without(terms)),
            last_resort=True,
        )
        for terms in [[term] for term in guilty[:3]] + [guilty] * (len(guilty) > 1)
    )
