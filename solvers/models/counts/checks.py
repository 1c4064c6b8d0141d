"""When counts need no theta, or no extra zeros; and the simpler models that they then call for."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from ...core.findings import Check, Evidence, Fate, Finding, Idea
from ...core.parameters import position
from ...core.phrases import agree, counted, figure, listed
from ...numerics.arrays import Array, Mask
from ...numerics.conditioning import condition
from ..linear.cone import Group, Margins
from ..linear.separation import place
from ..vector import VectorChecks
from .objective import CountModel

SPREAD = "Counts are overdispersed"
CERTAIN = 15.0  # Log odds beyond which a chance is as good as 0 or 1.
POISSON = 1e6  # With theta this many times every count, the variance is Poisson's to six digits.


class CountMargins(Margins):
    def groups(self, direction: Array, improved: Mask) -> list[Group]:
        assert self.design.response is not None
        name, zero, rows = self.design.response.name, self.design.response.values == 0, self.owners(improved)
        groups = [(f"{name} = 0", rows & zero), (f"{name} above 0", rows & ~zero)]
        return [group for group in groups if group[1].any()]


class CountChecks(VectorChecks[CountModel]):
    margins = CountMargins

    def examine(self, point: Array) -> Finding | tuple[Check, ...]:
        model, found = self.objective, super().examine(point)
        if isinstance(found, Finding) or model.inflated or not self._open[-1]:
            return found
        if model.limit.better is not None:
            return (*found, Check(SPREAD, True, None, None, "a finite theta beats the Poisson model"))
        y, weigh, mean = model.likelihood.response, model.likelihood.weigh, model.limit.mean
        ratio = float(weigh((y - mean) ** 2).sum() / weigh(y).sum())
        message = (
            f"The counts are not overdispersed: their variance about the fit is {figure(ratio, 2)} times "
            "their mean, and a Poisson model already allows 1. The fit keeps improving as theta grows "
            "towards that model, so no finite theta is best."
        )
        evidence = Evidence(direction=1.0 * model.positive)
        check = Check(SPREAD, False, ratio, 1, f"variance {figure(ratio, 2)} times the mean", evidence)
        return Finding("no-optimum", message, "runaway", ("theta",), evidence, (check,))

    def interpret(self, point: Array, start: Array, level: bool) -> Fate | None:
        """Extra zeros allow several optima, so a limit is named only once a descent has reached it."""
        model = self.objective
        if not (level and model.inflated):
            return None
        sentences, direction, rows = self._vanishing(point)
        if model.dispersed and self._open[-1] and point[-1] > POISSON * model.likelihood.response.max():
            sentences.append("The counts are not overdispersed: they vary no more than a Poisson's do.")
            direction[-1] = 1.0
        if not sentences:
            return None
        culprits = tuple(model.names[index] for index in np.flatnonzero(direction))
        message = (
            f"{' '.join(sentences)} The fit keeps improving as {listed(culprits)} "
            f"{agree(culprits, 'runs', 'run')} off, so no finite estimate is best."
        )
        return Finding("no-optimum", message, "runaway", culprits, Evidence(rows, direction))

    def ideas(self, finding: Finding, point: Array) -> Iterator[Idea]:
        yield from super().ideas(finding, point)
        model, spec, zero = self.objective, self.objective.spec, self.objective.parts[-1]
        if finding.verdict != "no-optimum":
            return
        names = [term.name for term in zero.design.terms if term.columns]
        blamed = set(finding.culprits)
        some_rows = finding.evidence is None or finding.evidence.rows is not None
        if model.inflated and blamed == {"theta"}:
            yield self._simpler("Use the zero-inflated Poisson model", "zero-inflated", spec.formula)
        elif model.inflated and names and some_rows:
            constant = replace(spec, formula=zero.without(spec.formula, names))
            yield Idea("Give every row the same chance of an extra zero", constant)
            if finding.cause == "runaway" and not model.ridge:
                yield Idea("Add a ridge penalty", spec.with_options(ridge=1.0))
        formula = model.parts[0].formula
        if model.inflated and model.dispersed:
            yield self._simpler("Use the negative binomial model", "negative-binomial", formula)
        yield self._simpler("Use the Poisson model", "poisson", formula)

    @cached_property
    def _open(self) -> Mask:
        """The parameters that are free to run off."""
        model, geometry = self.objective, self.objective.geometry
        unbounded = np.isinf(geometry.upper) & (np.isinf(geometry.lower) | model.positive)
        return np.asarray(unbounded & ~geometry.held & (model.stiffness == 0))

    def _vanishing(self, point: Array) -> tuple[list[str], Array, np.ndarray | None]:
        """Rows whose chance of an extra zero is still in doubt may be too few to pin the zero part down."""
        model, likelihood, part = self.objective, self.objective.likelihood, self.objective.parts[1]
        eta, at, direction = model.eta(point[None]), part.places[0], np.zeros(len(point))
        used, free = likelihood.weigh(np.ones(model.cost)) > 0, self._open[at]
        never, always = used & (eta[-1, 0] < -CERTAIN), used & (eta[-1, 0] > CERTAIN)
        if never[used].all() and part.design.has_intercept and free[0]:
            direction[at[0]] = -1.0
            expected = likelihood.weigh(model.chance(0, eta[:-1])).sum()
            seen = likelihood.weigh(likelihood.response == 0).sum()
            sentence = (
                f"There are no extra zeros: the data have {figure(seen, 6)}, and the counts alone would give "
                f"about {figure(expected, 3)}."
            )
            return [sentence], direction, None
        design = part.rows()[:, free]
        doubtful = np.vstack([design[used & ~never & ~always], 0 * design[:1]])
        if not free.any() or not (relations := condition(doubtful, False, None).relations).size:
            return [], direction, None
        moves = relations @ np.linalg.lstsq(design[used] @ relations, eta[-1, 0, used])[0]
        sizes = np.abs(moves) * np.abs(design).max(axis=0)
        direction[at[free]] = np.where(sizes > 1e-6 * sizes.max(), moves, 0.0)
        terms = [x for x in part.design.terms if x.columns and direction[at[list(x.indices)]].any()]
        moved = np.abs(design @ moves) > 1e-6 * sizes.max()

        def described(rows: Mask) -> str:
            lone = place(part.design.selection, terms, rows, used & ~rows)
            number = counted(int(rows.sum()), "row")
            return f"the {number} with {lone}" if lone else number

        claims = (("no extra zeros", never & moved), ("nothing but extra zeros", always & moved))
        found = [f"{claim} in {described(rows)}" for claim, rows in claims if rows.any()]
        rows = model.design.selection.rows[(always if (always & moved).any() else never) & moved]
        return [f"The best fit has {', and '.join(found)}."], direction, rows

    def _simpler(self, description: str, name: str, formula: str) -> Idea:
        """That model, with those of the user's settings that still apply."""
        model, spec = self.objective, self.objective.spec
        stays = np.isin(np.arange(len(model.names)), model.parts[0].places)
        stays |= {"zero-inflated": ~model.positive, "negative-binomial": model.positive}.get(name, False)
        simpler = replace(
            spec,
            model=name,
            formula=formula,
            options={key: value for key, value in spec.options.items() if key != "family"},
            fix={key: value for key, value in spec.fix.items() if stays[position(model.names, key)]},
            bound={key: sides for key, sides in spec.bound.items() if stays[position(model.names, key)]},
        )
        return Idea(description, simpler, "simpler")
