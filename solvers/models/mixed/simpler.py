"""Simpler random structures, to be tried as remedies."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
lazy from scipy.special import chdtri

from ...core.findings import Idea
from ...core.phrases import figure, listed
from ...numerics.arrays import Array
from .bars import Bar, RandomTerm, read_bars, written
from .objective import Mixed

SINGULAR = "singular fit"
LEVEL = 0.05  # A structure loses nothing if the likelihood-ratio test at this level sees no loss.
REGRESSIONS = {"gaussian": "linear", "binomial": "logistic", "poisson": "poisson"}

Structure = dict[Bar, list[Bar]]  # What takes the place of each bar that changes.


def simpler(mixed: Mixed, point: Array, singular: list[RandomTerm]) -> Iterator[Idea]:
    """Simplest first. The first that is not singular itself, and loses nothing, is the one offered.

    A grouping that does vary is part of the study's design, so to drop it altogether comes last.
    """
    value, ranked = float(mixed.value(point[None])[0]), dict[str, tuple[bool, int, Idea]]()
    varying = {term.bar for term, each in mixed.terms.items() if point[each.at][: each.size].any()}
    for structure in _structures(mixed, point, singular):
        saved = sum(_size(mixed, old) - sum(_size(mixed, x) for x in new) for old, new in structure.items())
        idea = replace(_idea(mixed, structure), group=SINGULAR, reveals="A simpler structure fits as well.")
        drastic = any(old in varying and not new for old, new in structure.items())
        ranked.setdefault(idea.description, (drastic, saved, idea))
    for _, saved, idea in sorted(ranked.values(), key=lambda each: (each[0], -each[1])):
        at_most = value + float(chdtri(saved, LEVEL)) / 2
        if saved > 0 and idea.spec.model == mixed.spec.model:
            yield replace(idea, at_most=at_most)
        elif saved > 0 and mixed.value(mixed.without_effects[None])[0] <= at_most:
            yield idea  # A regression's objective need not be comparable.


def without(mixed: Mixed, term: RandomTerm) -> Iterator[Idea]:
    """For a term that the data cannot support: drop one of its slopes, or all of them, or the whole term."""
    slopes = [source for source in dict.fromkeys(term.sources) if source]
    for cut in dict.fromkeys([*((slope,) for slope in slopes[::-1]), tuple(slopes), term.sources]):
        if cut:
            yield replace(_idea(mixed, {term.bar: _cut(term.bar, cut)}), group="random terms")


def crossing(term: RandomTerm, parameters: Array) -> str | None:
    """If a baseline and a slope move in step, all the levels' lines cross: at this value of the column."""
    if len(term.names) != 2 or term.sources[0] or len(term.sources[1]) != 1 or abs(parameters[2]) != 1:
        return None
    if term.names[1] != term.sources[1][0].name or len(np.unique(term.values[1])) < 3:
        return None
    place = -parameters[2] * parameters[0] / parameters[1]
    return figure(place, 3 + int(np.log10(1 + abs(place) / term.values[1].std())))


def _structures(mixed: Mixed, point: Array, singular: list[RandomTerm]) -> Iterator[Structure]:
    harms: dict[tuple[Bar, Any], float] = {}
    for term in singular:
        matrix = mixed.terms[term]  # An effect's variance, less that for which the others could stand in:
        own = point[matrix.at][: matrix.size] ** 2 / (matrix.restore**2).sum(axis=1)
        for source, harm in zip(term.sources, own, strict=True):
            harms[term.bar, source] = harms.get((term.bar, source), 0.0) + harm
    order = sorted(harms, key=lambda key: (harms[key], not key[1]))
    slopes = [key for key in order if key[1] or not harms[key]]  # Most people would keep the intercepts.
    for apart in (False, True):
        for cut in (slopes, *(order[:count] for count in range(len(order) + 1))):
            yield {bar: _cut(bar, [x for owner, x in cut if owner is bar], apart) for bar, _ in harms}

    # Some singular terms are plainer ones in disguise.
    columns, rest = mixed.glm.design.selection.columns, {}
    for bar in (bar for bar, _ in harms):
        rest[bar] = _cut(bar, [x for (owner, x), harm in harms.items() if owner is bar and not harm])
    shared, nested = dict(rest), dict(rest)
    for term in singular:
        bar, group = term.bar, ":".join(factor.source for factor in term.bar.grouping)
        if place := crossing(term, point[mixed.terms[term].at]):
            slope = f"{bar.factors[0].source} - {place}".replace("- -", "+ ")
            shared[bar] = nested[bar] = read_bars(f"~ (0 + I({slope}) | {group})", columns)[1]
        elif len(bar.factors) == 1 and term.names[-1].endswith("]"):  # One for each level of a category.
            bars = read_bars(f"~ (1 | {group}/{bar.factors[0].source})", columns)[1]
            shared[bar], nested[bar] = bars[:1], bars
    yield from (shared, nested)


def _cut(bar: Bar, effects: Collection[Any], apart: bool = False) -> list[Bar]:
    kept = tuple(effect for effect in bar.effects if effect not in effects)
    if () in effects and any(factor.role == "category" for effect in kept for factor in effect):
        kept = ((), *kept)  # Without the intercept, a category would only gain a column.
    return [replace(bar, effects=kept, correlated=bar.correlated and not apart)] if kept else []


def _size(mixed: Mixed, bar: Bar) -> int:
    """The number of its parameters."""
    count = len(bar.layout(mixed.glm.design.selection).names)
    return count * (count + 1) // 2 if bar.correlated else count


def _idea(mixed: Mixed, structure: Structure) -> Idea:
    bars = [new for bar in mixed.bars for new in structure.get(bar, [bar])]
    old, new, fixed = list(map(str, mixed.bars)), list(map(str, bars)), mixed.glm.part.formula
    if not bars:
        options = {name: value for name, value in mixed.spec.options.items() if name not in ("family", "ml")}
        model = REGRESSIONS[mixed.columns.family.name]
        plain = replace(mixed.spec, model=model, formula=fixed, options=options)
        return Idea(f"Drop {listed(old)} for a plain regression", plain)
    gone, come = listed(x for x in old if x not in new), listed(x for x in new if x not in old)
    description = f"Replace {gone} by {come}" if come else f"Drop {gone}"
    return Idea(description, replace(mixed.spec, formula=written(fixed, bars)))
