"""Separation: columns that predict some rows perfectly, so that no finite coefficients are best."""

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
SINGULAR = 1e-11  # With an eigenvalue below this share of the largest, the Newton step is only rounding.
BARELY = 1e-4  # A move in eta.
FEW = 3  # Terms that are tried alone on a long table, or dropped in turn.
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
    overlap = () if model.ridge else (OVERLAP,)
    if not ways.any() or _fit_proves_overlap(model, point):
        return overlap
    cone = Cone(margins(model, ways))
    return overlap if (guilty := _guilty(cone)) is None else _finding(cone, guilty)


def _fit_proves_overlap(objective: LinearModel[Any], point: Array) -> bool:
    """If the Newton step barely moves any row, the residuals after it are a certificate (Stiemke's lemma).

    A small gradient proves nothing: on separated data it vanishes while the step stays near 1.
    """
    if objective.geometry.freedom is not None:
        return False
    model = Spectrum.of(objective.local(point[None], "exact"), objective.units[None])
    if not model.values[0, 0] > SINGULAR * model.values[0, -1]:
        return False
    step = apply(model.axes, model.slopes / model.values) @ objective.geometry.basis.T

    def moved(step: Array, rows: slice) -> Array:
        return np.array([not np.abs(objective.change(step, rows)).max() < BARELY])

    return not summed(moved, step, objective.cost, objective.predictor.block)[0]


def _guilty(cone: Cone) -> list[Term] | None:
    """Each term that separates alone, or else the fewest that do so together. None if nothing separates."""
    terms, long = cone.terms, cone.margins.model.cost >= LARGE
    if (found := cone.direction(terms)) is None:
        return None
    if cone.direction([]):
        return []
    sizes = np.abs(found[0]) * cone.margins.rows(cone.working).std(axis=0)
    shares = {term: sizes[list(term.indices)].max() for term in terms}
    guilty = sorted(terms, key=shares.__getitem__)
    suspects = [term for term in guilty[-FEW:] if shares[term] > 0] if long else terms
    if alone := [term for term in terms if term in suspects and cone.direction([term])]:
        return alone
    for term in list(guilty):
        if len(guilty) > 2 and cone.direction(fewer := [other for other in guilty if other != term]):
            guilty = fewer
    counts = [count for count in range(2, len(guilty)) if comb(len(terms), count) <= MOST_SUBSETS]
    smaller = (list(subset) for count in counts if not long for subset in combinations(terms, count))
    return next(filter(cone.direction, smaller), [term for term in terms if term in guilty])


def _finding(cone: Cone, guilty: list[Term]) -> Finding:
    margins, (direction, improved) = cone.margins, cone.widest(guilty)
    columns = tuple(dict.fromkeys(column for term in guilty for column in term.columns))
    culprits = columns or tuple(margins.model.names[index] for index in np.flatnonzero(direction))
    groups = margins.groups(direction, improved)
    separated = np.any([rows for _, rows in groups], axis=0) if groups else margins.owners(improved)
    evidence = Evidence(rows := margins.design.selection.rows[separated], direction)
    check = Check(NAME, False, len(rows), 0, f"{counted(len(rows), 'row')} separated", evidence)
    if guilty:
        story, trend = _story(margins, guilty, columns, groups), f"the effect of {_named(guilty)} grows"
    else:
        story = f"Every row has {groups[0][0]}."
        trend = f"{listed(culprits)} {agree(culprits, 'runs', 'run')} off"
    message = f"{story} The fit keeps improving as {trend}, so no finite estimate is best."
    dropped = [[term] for term in guilty[:FEW]] + [guilty] * (len(guilty) > 1)
    ideas = tuple(
        Idea(f"Drop {_named(terms)}", margins.without(terms), last_resort=True)
        for terms in dropped
        if len(guilty) < len(margins.terms)
    )
    return Finding("no-optimum", message, "separation", culprits, evidence, (check,), ideas=ideas)


def _named(terms: list[Term]) -> str:
    return listed(term.name for term in terms)


def _story(margins: Margins, guilty: list[Term], culprits: tuple[str, ...], groups: list[Group]) -> str:
    selection, used, clauses = margins.design.selection, margins.owners(margins.counted), list[str]()
    for outcome, rows in groups:
        if len(groups) <= MOST_GROUPS and (where := place(selection, guilty, rows, used & ~rows)):
            count = int(rows.sum())
            subject = {1: "the one row", 2: "both rows"}.get(count, f"all {count:,} rows")
            clauses.append(f"{subject} with {where} {'has' if count == 1 else 'have'} {outcome}")
    if not clauses or len(clauses) < len(groups):
        return margins.summary(culprits, groups)
    sentence = ", and ".join(filter(None, [", ".join(clauses[:-1]), clauses[-1]]))
    return f"{sentence[0].upper()}{sentence[1:]}."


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
