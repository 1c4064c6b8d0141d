"""What goes wrong with mixed models, in terms of the data."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from ...core.findings import Caution, Check, Evidence, Finding
from ...core.phrases import agree, counted, listed
from ...numerics.arrays import Array
from ...numerics.spectrum import positive_definite
from ...problem import Checks
from ..families.exponential import Binomial
from ..linear import collinearity
from ..linear.parts import PERFECT, DesignChecks
from . import patterns
from .bars import RandomTerm
from .effects import tally
from .likelihoods import Normal
from .objective import Mixed
from .simpler import SINGULAR, crossing, simpler, without

FEW_LEVELS = 5  # For each effect. With fewer, a fit is often singular although the truth is not.
SURE = 3.0  # Log odds of twenty to one.
CURVED = 1e-4  # The least curvature, in natural units, that the error of its differences could not feign.


class MixedChecks(Checks[Mixed]):
    def examine(self, point: Array) -> Finding | tuple[Check, ...]:
        return self._faults

    def certifies(self, point: Array) -> bool:
        """`examine` rules out every way to infinity, so a level point that curves upward is an optimum."""
        curvature = np.asarray(self.objective.local(point[None], "exact").curvature)
        return not isinstance(self._faults, Finding) and positive_definite(curvature, CURVED)

    def interpret(self, point: Array, start: Array, level: bool) -> Finding | None:
        mixed = self.objective
        if not mixed.degenerate(point[None])[0]:
            return None
        terms = f"The fixed terms and {self._effects:,} random effects"
        ideas = tuple(idea for term in reversed(mixed.terms) for idea in without(mixed, term))
        if mixed.gaussian:
            return replace(self._collapse(terms), ideas=ideas)
        wide = zip(mixed.terms, mixed.log_odds(point[None])[0] > collinearity.WIDE, strict=True)
        names = [name for term, hit in wide if hit for name in term.parameters[: len(term.names)]]
        message = (
            f"{terms} predict {self._response} perfectly in all {mixed.columns.count:,} rows. The fit keeps "
            f"improving as {listed(names)} {agree(names, 'grows', 'grow')} past any size that the data could "
            "measure."
        )
        return Finding("no-optimum", message, "separation", tuple(names), ideas=ideas)

    def excuses(self, better: Array, unbounded: bool | None, optimum: Array) -> str:
        if self.objective.gaussian or not self.objective.degenerate(better[None])[0]:
            return ""
        return (
            "Laplace's approximation gives higher values where vast random effects predict every row. That "
            "is a known flaw of it, and this regular optimum is the estimate to use."
        )

    def cautions(self, point: Array, covariance: Array | None) -> Iterator[Caution]:
        mixed = self.objective
        ranks = {term: int(each.ranks(point[None, each.at])[0]) for term, each in mixed.terms.items()}
        free = [term for term, each in mixed.terms.items() if not mixed.geometry.held[each.at].any()]
        if singular := [term for term in free if ranks[term] < len(term.names)]:
            told = [x for term in singular for x in _singular(term, point[mixed.terms[term].at], ranks[term])]
            scarce = {x.bar.group: x.count for x in singular if x.count < FEW_LEVELS * len(x.names)}
            told += [f"With only {count} levels of {x}, that is often chance." for x, count in scarce.items()]
            ideas = tuple(simpler(mixed, point, singular))
            yield Caution(f"This is a singular fit. {' '.join(told)}", ideas, SINGULAR)
        normal, rows = mixed.likelihood, mixed.columns.count
        if self._effects + mixed.fixed_count >= rows and isinstance(normal, Normal) and normal.saturated:
            yield Caution(
                f"{rows:,} rows are too few for {self._effects:,} random effects, which could reproduce them "
                "all. Do not lean on how the variation is split between the effects and sd(residual)."
            )
        for term, size in zip(mixed.terms, mixed.log_odds(point[None])[0], strict=False):
            if size > collinearity.WIDE and (sure := self._foregone(term, point)):
                yield Caution(
                    f"{sure} That is too little to measure {term.parameters[0]} by, and Laplace's "
                    "approximation is then poor, so do not lean on the estimates."
                )

    def explain_undefined(self, point: Array) -> Finding | None:
        mixed = self.objective
        if mixed.gaussian and not point[-1]:
            return Finding("undefined", "With sd(residual) = 0, no row may miss.", culprits=mixed.names[-1:])
        return None

    @cached_property
    def _faults(self) -> Finding | tuple[Check, ...]:
        """Those that hold at every point. The fixed terms' are a regression's, and have its proofs."""
        mixed, glm = self.objective, self.objective.glm
        plain, noisy = mixed.columns.plain, mixed.gaussian and mixed.covariances[-1] in mixed.geometry.rooted
        if noisy and plain.variance * mixed.columns.count <= PERFECT * mixed.columns.family.floor:
            return self._collapse("The fixed terms")
        if isinstance(found := DesignChecks(glm).examine(plain.coefficients), Finding):
            return self._widened(found)
        return patterns.confounded(mixed) or self._separated_by_groups() or (*found, patterns.APART)

    def _widened(self, finding: Finding) -> Finding:
        """A finding about the fixed terms, as one about the whole model."""
        evidence, extra = finding.evidence, len(self.objective.names) - self.objective.fixed_count
        assert evidence and evidence.direction is not None
        evidence = replace(evidence, direction=np.pad(evidence.direction, (0, extra)))
        checks = tuple(replace(check, evidence=evidence) for check in finding.checks)
        return replace(finding, evidence=evidence, checks=checks)

    def _unanimous(self, term: RandomTerm) -> int:
        """The number of levels with only successes or only failures."""
        family = self.objective.columns.family
        outcomes = family.weigh(np.array([family.response, 1 - family.response]))
        return int((tally(outcomes, term.codes, term.count).prod(axis=0) == 0).sum())

    def _foregone(self, term: RandomTerm, point: Array) -> str:
        """A sentence, if most levels or most rows leave no doubt of their outcome."""
        mixed, group = self.objective, term.bar.group
        if (alike := self._unanimous(term)) > term.count / 2:
            return f"In {alike:,} of the {term.count:,} levels of {group} every outcome is the same."
        eta = np.abs(np.asarray(mixed.evaluate(point[None]).eta))
        if (sure := int((eta > SURE).sum())) > eta.size / 2:
            return f"The effects of {group} all but decide the outcome in {sure:,} of the {eta.size:,} rows."
        return ""

    def _separated_by_groups(self) -> Finding | None:
        """Laplace's approximation would hide this, since it fails at large variances."""
        mixed, family = self.objective, self.objective.columns.family
        for term, matrix in mixed.terms.items() if isinstance(family, Binomial) else ():
            repeated = family.weighted_sum(np.ones(len(term.codes))) >= 2 * term.count
            free = () in term.sources and matrix in mixed.geometry.rooted
            if repeated and free and self._unanimous(term) == term.count:
                group, name = term.bar.group, term.parameters[0]
                message = (
                    f"Within each of the {term.count:,} levels of {group}, every outcome is the same. So "
                    f"{group} predicts the outcome perfectly, and no finite {name} is best. Keep one row "
                    "for each level, and fit a logistic regression."
                )
                evidence = Evidence(mixed.glm.design.selection.rows)
                return Finding("no-optimum", message, "separation", (name,), evidence)
        return None

    @property
    def _effects(self) -> int:
        return sum(term.count * len(term.names) for term in self.objective.terms)

    @property
    def _response(self) -> str:
        assert self.objective.glm.design.response is not None
        return self.objective.glm.design.response.name

    def _collapse(self, terms: str) -> Finding:
        rows = counted(self.objective.columns.count, "row")
        message = (
            f"{terms} reproduce {self._response} exactly in all {rows}, which leaves nothing to measure the "
            "noise by. The fit keeps improving as sd(residual) shrinks to zero."
        )
        return Finding("no-optimum", message, "collapse", self.objective.names[-1:])


def _singular(term: RandomTerm, parameters: Array, rank: int) -> Iterator[str]:
    size, group, names = len(term.names), term.bar.group, term.parameters
    effects = ["baseline" if name == "Intercept" else f"effect of {name}" for name in term.names]
    if zero := np.flatnonzero(parameters[:size] == 0).tolist():
        yield (
            f"The levels of {group} differ in their {listed(effects[i] for i in zero)} no more than chance "
            f"allows, so {listed(names[i] for i in zero)} {agree(zero, 'is', 'are')} 0."
        )
    if rank == 1 < size - len(zero):
        perfect = [f"{names[i]} is {parameters[i]:+.0f}" for i in range(size, len(names)) if parameters[i]]
        yield (
            f"The data show only one way in which the levels of {group} differ, so their {listed(effects)} "
            f"move in step: {listed(perfect)}."
        )
        if place := crossing(term, parameters):
            yield f"All their lines cross at {term.names[1]} = {place}."
    elif rank < size - len(zero):
        yield (
            f"The data show only {rank} independent ways in which the levels of {group} differ, not {size}: "
            f"among their {listed(effects)}, some follow exactly from the others."
        )
