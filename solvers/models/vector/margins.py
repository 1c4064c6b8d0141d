"""A vector GLM's margins, for the proof of separation: its outputs, or differences between them."""

from dataclasses import replace

import numpy as np

from ...core.phrases import agree, counted, listed
from ...numerics.arrays import Array, Index
from ..linear.cone import Group, Margins
from ..linear.separation import formula_without
from .objective import VectorGlm
lazy from ...formulas import Term


class VectorMargins(Margins):
    def __init__(self, model: VectorGlm) -> None:
        ways, rivals = np.asarray(model.likelihood.recession()), model.likelihood.rivals()
        used = model.likelihood.weigh(np.isfinite(ways)) > 0
        super().__init__(model, model.design, ways.ravel(), used.ravel())
        self.model, self.geometry = model, model.geometry.holding((model.stiffness > 0) | model.positive)
        self.rivals = np.full(ways.size, -1) if rivals is None else rivals.ravel()
        self.sources = {
            replace(term, name=part.prefix + term.name, indices=(*part.places[:, term.indices].flat,)): part
            for part in model.parts
            for term in part.glm.design.terms
        }
        self.terms = tuple(self.sources)

    def rows(self, positions: Index) -> Array:
        rows = np.zeros((len(positions), self.geometry.size))
        for sign, flat in ((1, positions), (-1, self.rivals[positions])):
            output, row = np.divmod(flat, self.model.cost)
            for index, (linear, at) in enumerate(self.model.predictor.each):
                rows[np.ix_(output == index, at)] += sign * linear.matrix[row[output == index]]
        return np.asarray(rows @ self.geometry.dual)

    def change(self, direction: Array) -> Array:
        outputs = np.append(self.model.change(direction[None]), 0.0)
        return np.asarray(outputs[:-1] - outputs[self.rivals])

    def pull(self, weights: Array) -> Array:
        net = weights - np.bincount(self.rivals + 1, weights, len(weights) + 1)[1:]
        score = self.model.predictor.score(net.reshape(-1, 1, self.model.cost), slice(None))
        return np.asarray(score[0] @ self.geometry.dual)

    def summary(self, culprits: tuple[str, ...], groups: list[Group]) -> str:
        sets = listed((f"{counted(int(rows.sum()), 'row')} with {outcome}" for outcome, rows in groups), 4)
        return f"{listed(culprits)} {agree(culprits, 'sets', 'together set')} apart {sets}."

    def without(self, terms: list[Term]) -> str:
        formula = self.model.spec.formula
        for part in self.model.parts:
            if names := [term.name.removeprefix(part.prefix) for term in terms if self.sources[term] is part]:
                formula = part.written(formula, formula_without(part.glm, names))
        return formula
