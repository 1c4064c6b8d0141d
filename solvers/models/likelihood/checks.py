"""A distribution's failures, in terms of the data."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import compress

import numpy as np

from ...core.findings import Cause, Caution, Check, Evidence, Fate, Finding, Idea
from ...core.phrases import agree, figure, listed, rows_named, settings
from ...core.spec import Bound
from ...formulas import mentions, with_main
from ...numerics.arrays import Array, Index, Mask
from ..typed.checks import TypedChecks
from ..typed.function import LossChecks
from .distributions import POSITIVE, ZERO
from .limits import AT_TURN, TAME, WIDTHS, WITHOUT_SPIKE
from .objective import Density, Seen

HUGE = 100  # Beyond this an argument may be on its way to a limit; the likelihood there decides.
TOUCHING = 1e-6  # A row this many scales from the distribution's end is at it.
CERTAIN = 1e-9  # A row whose log-likelihood is this near zero has nothing left to gain.
MARGIN = 100  # Errors, by which two log-likelihoods must differ.


class DensityChecks(LossChecks):
    objective: Density
    rows: Index

    def __init__(self, density: Density) -> None:
        super().__init__(density, density.formula, density.clauses.selection.rows)
        self.function, self.response = density.clauses.function, density.clauses.response
        self.quantity, self.limit, self.end = density.quantity, density.limit, density.end

    def examine(self, point: Array) -> Finding | tuple[Check, ...]:
        density = self.objective
        if (impossible := density.seen(Seen.IMPOSSIBLE)).any():
            rows, values = self.rows[impossible], np.unique(density.y[impossible])
            message = (
                f"Under {self.function}(), {self.quantity} must be {density.support.words}, but it is "
                f"{listed(map(figure, values[:5]), 4)} in {rows_named(rows)}. No parameters can make "
                f"{agree(rows.tolist(), 'that row', 'those rows')} possible."
            )
            ideas = (*self._as_censored(values), self._without(rows))
            return Finding("undefined", message, "data", evidence=Evidence(rows), ideas=ideas)
        for checks in self._of_arguments:  # Not at zero, where a*log(0) would pass.
            if isinstance(found := checks.examine(np.where(point == 0, TOUCHING, point)), Finding):
                return found
        if isinstance(found := super().examine(point), Finding) and found.evidence:
            why = self._out_of_range(point, np.isin(self.rows, np.asarray(found.evidence.rows))).message
            return replace(found, message=f"{why} No other values of the parameters can help.")
        return found

    def interpret(self, point: Array, start: Array, level: bool) -> Fate | None:
        failures = self._all_zero, self._at_end, self._collapsed, self._at_limit, self._certain
        own = next(filter(None, (failure(point) for failure in failures)), None)
        return own or super().interpret(point, start, level)

    def excuses(self, better: Array, unbounded: bool | None, optimum: Array) -> str:
        if self._at_end(better) or self._collapsed(better):
            return (
                "Elsewhere the likelihood can be made as large as one likes, by a spike on one row. That is "
                "a known flaw of this distribution, and this regular optimum is the estimate to use."
            )
        return "" if self._at_limit(better) else super().excuses(better, unbounded, optimum)

    def explain_undefined(self, point: Array) -> Finding | None:
        own = next(filter(None, (checks.explain_undefined(point) for checks in self._of_arguments)), None)
        undefined = ~np.isfinite(self.formula.outputs(point[None], slice(None))[0])
        return own or (self._out_of_range(point, undefined) if undefined.any() else None)

    def explain_level(self, point: Array, idle: tuple[str, ...]) -> str:
        return next(filter(None, (checks.explain_level(point, idle) for checks in self._of_arguments)), "")

    def cautions(self, point: Array, covariance: Array | None) -> Iterator[Caution]:
        if self.end and covariance is not None:
            shape = self.objective.at(point)["shape"]
            if (irregular := shape <= self.end.regular).any() and self._movers(point, irregular):
                yield Caution(
                    f"With a shape of {figure(shape[irregular][0], 3)}, the distribution ends so abruptly "
                    "that the usual theory fails: take the standard errors and intervals as rough."
                )

    def ideas(self, finding: Finding, point: Array) -> Iterator[Idea]:
        density, limit, spiked = self.objective, self.limit, finding.cause == "unbounded"
        if limit and finding.cause == "runaway" and self._grown(point)[1]:
            yield from self._simpler(f"{limit.name} that it tends to", limit.formula)
        if self.end and self.function == "weibull" and spiked:
            yield from self._bounded(dict(self._short_of_the_rows(point)))
        if self.function in TAME and spiked:
            argument, bound = TAME[self.function]
            yield from self._bounded({density.names[index]: bound for index in density.direct(argument)})
        if (self.end and finding.cause == "runaway") or (
            spiked and (self.end or self.function == "student_t")
        ):
            yield from self._simpler(*WITHOUT_SPIKE[self.function])

    @cached_property
    def _of_arguments(self) -> list[TypedChecks]:
        return [TypedChecks(self.objective, typed, self.rows) for typed in self.objective.arguments.values()]

    def _at_work(self, point: Array, rows: Mask, *arguments: str) -> tuple[str, ...]:
        """The free parameters that move those arguments in those rows."""
        density, found = self.objective, list[str]()
        for argument in arguments if rows.any() else ():
            slopes = density.arguments[argument].keep(np.flatnonzero(rows)).jacobian(point[None], slice(None))
            found += compress(density.names, slopes.matrix[0].any(axis=1) & ~density.geometry.held)
        return tuple(dict.fromkeys(found))

    def _movers(self, point: Array, rows: Mask) -> tuple[str, ...]:
        """Those that set where the distribution ends."""
        arguments = self.objective.expressions
        return self._at_work(point, rows, *({"threshold", "trials"} & set(arguments) or arguments))

    def _out_of_range(self, point: Array, undefined: Mask) -> Finding:
        density = self.objective
        for argument, values in density.at(point).items():
            allowed = density.distribution.arguments[argument]
            if (wrong := undefined & ~allowed.holds(values)).any():
                culprits = self._at_work(point, wrong, argument)
                where = "" if wrong.all() else f" in {rows_named(self.rows[wrong])}"
                fault = (
                    f"the {argument} of {self.function}() is {figure(values[wrong][0])}{where}, but it must "
                    f"be {allowed.words}."
                )
                break
        else:
            wrong, first = undefined, undefined.argmax()
            culprits, arguments = self._movers(point, wrong), density.at(point)
            shown = ", ".join(figure(values[first]) for values in arguments.values())
            fault = (
                f"{self.function}({shown}) gives no chance to {self.quantity} = {figure(density.y[first])}"
                f"{' or its like' * bool(wrong.sum() > 1)}, in {rows_named(self.rows[wrong])}."
            )
        opening = f"With {settings(density.names, point, culprits)}, " if culprits else "Here "
        return Finding("undefined", opening + fault, culprits=culprits, evidence=Evidence(self.rows[wrong]))

    def _grown(self, point: Array) -> tuple[Mask, tuple[str, ...]]:
        """The rows in which the argument that has a limit is huge, and the parameters that make it so."""
        if not self.limit:
            return np.zeros(self.objective.cost, bool), ()
        huge = self.objective.at(point)[self.limit.argument] > HUGE
        return huge, self._at_work(point, huge, self.limit.argument)

    def _all_zero(self, point: Array) -> Finding | None:
        """A mean of zero makes such counts certain, so the argument that shapes their spread has no say."""
        density, limit = self.objective, self.limit
        if not (limit and density.support.whole) or density.y[density.weights > 0].any():
            return None
        means = density.typed(density.law(ZERO).mean).outputs(point[None], slice(None))
        idle = self._at_work(point, density.weights > 0, limit.argument)
        if not idle or not means.max() < CERTAIN:
            return None
        fact = f"{self.quantity} is 0 in every row, as a mean of 0 gives whatever {limit.argument} is."
        if density.geometry.touching(point[None]).any():
            message = f"{fact} So the data say nothing of {listed(idle)}."
            ideas = self._simpler(limit.name, limit.formula)
            return Finding("not-unique", message, "not-identified", idle, ideas=tuple(ideas))
        culprits = tuple(name for name in compress(density.names, ~density.geometry.held) if name not in idle)
        message = f"{fact} That mean is never reached, so no value of {listed(culprits or idle)} is best."
        return _no_optimum(message, "runaway", culprits or idle, Evidence())

    def _at_limit(self, point: Array) -> Finding | None:
        """An argument has grown huge, and the simpler distribution at its limit fits no worse."""
        density, limit = self.objective, self.limit
        huge, culprits = self._grown(point)
        if not (limit and culprits):
            return None
        if self.end:
            culprits = (*culprits, *self._at_work(point, huge, "scale"), *self._movers(point, huge))
        ours, theirs = (
            typed.outputs(point[None], slice(None))[0][huge] @ density.weights[huge]
            for typed in (self.formula, density.composed(limit.law))
        )
        error = density.error(point[None], density.value(point[None]))[0]
        if self._ceiling(culprits) < np.inf or not theirs >= ours - MARGIN * error:
            return None
        where = "" if huge.all() else f" in {rows_named(self.rows[huge])}"
        message = (
            f"{self.quantity} {limit.reason}{where}. So the log-likelihood keeps improving as "
            f"{limit.argument} goes to infinity, where {self.function}() becomes the {limit.name}, and no "
            f"{agree(culprits, 'value', 'values')} of {listed(culprits)} "
            f"{agree(culprits, 'is', 'are')} best."
        )
        held = float(figure(min(point[density.names.index(culprits[0])], 10 * HUGE), 1))
        spec = density.spec.fixing({culprits[0]: held})
        idea = Idea(f"Fix {culprits[0]} at {figure(held)}", spec, last_resort=True)
        # The limit is no remedy for only some rows, or if it would turn the censoring round.
        stays = not huge.all() or (self.end and density.clauses.censoring)
        evidence = Evidence(None if huge.all() else self.rows[huge], point * np.isin(density.names, culprits))
        return _no_optimum(message, "runaway", culprits, evidence, *[idea] * bool(stays))

    def _at_end(self, point: Array) -> Finding | None:
        """The distribution's end has closed in on a row, with a shape that makes the density infinite."""
        density, end = self.objective, self.end
        if not end:
            return None
        arguments = density.at(point)
        touching = (end.room(density.y, **arguments) < TOUCHING) & density.seen(Seen.EXACT)
        touching &= arguments["shape"] < end.turn + AT_TURN
        if not touching.any() or not (culprits := self._movers(point, touching)):
            return None
        first, threshold = touching.argmax(), "threshold" in arguments
        if threshold and self._ceiling(culprits) < density.y[first]:
            return None
        shape, touching = arguments["shape"][first], touching & (density.y == density.y[first])
        side, which = ("lower", "smallest") if shape > 0 else ("upper", "largest")
        message = (
            f"The {'threshold' if threshold else f'{side} end of the distribution'} closes in on the {which} "
            f"{self.quantity}, {figure(density.y[first], 6)} in {rows_named(self.rows[touching])}. At any "
            f"shape below {end.turn:g} the density is infinite there, so the log-likelihood has no maximum."
        )
        return _no_optimum(message, "unbounded", culprits, Evidence(self.rows[touching]))

    def _collapsed(self, point: Array) -> Finding | None:
        density = self.objective
        positive = [name for name, allowed in density.distribution.arguments.items() if allowed is POSITIVE]
        [spiked] = density.spikes(point[None])
        if not (culprits := self._at_work(point, spiked, *WIDTHS.get(self.function, positive))):
            return None
        rows = self.rows[spiked]
        message = (
            f"The distribution can match {self.quantity} exactly in {rows_named(rows)}, and shrinks onto "
            f"{agree(rows.tolist(), 'it', 'them')}. The narrower it gets, the higher the log-likelihood, so "
            "there is no maximum."
        )
        return _no_optimum(message, "unbounded", culprits, Evidence(rows))

    def _certain(self, point: Array) -> Finding | None:
        """Some parameters bear only on rows that they can make ever more nearly certain."""
        density = self.objective
        certain = np.abs(self.formula.outputs(point[None], slice(None))[0]) < CERTAIN
        certain &= (density.censored | density.support.whole) & ~density.seen(Seen.NOTHING)
        inside = (density.geometry.lower < point) & (point < density.geometry.upper)
        if self.end or certain.all() or not inside[~density.geometry.held].all():
            return None  # There, certainty can really be reached.
        theirs, others = (self._at_work(point, rows, *density.expressions) for rows in (certain, ~certain))
        if not (culprits := tuple(name for name in density.names if name in theirs and name not in others)):
            return None
        rows = self.rows[certain]
        state = "censored" if density.censored[certain].all() else "at the end of its range"
        message = (
            f"Only {rows_named(rows)} {agree(rows.tolist(), 'bears', 'bear')} on {listed(culprits)}, and "
            f"there {self.quantity} is always {state}. The fit makes that ever more nearly certain, so no "
            "value is best."
        )
        return _no_optimum(message, "runaway", culprits, Evidence(rows), self._without(rows))

    def _without(self, rows: Index) -> Idea:
        spec = self.objective.spec
        excluded = (*spec.exclude, *(rows + 1).tolist())
        return Idea(f"Leave out {rows_named(rows)}", replace(spec, exclude=excluded))

    def _ceiling(self, names: tuple[str, ...]) -> float:
        """The lowest of those parameters' upper bounds."""
        return float(self.objective.geometry.upper[np.isin(self.objective.names, names)].min())

    def _short_of_the_rows(self, point: Array) -> Iterator[tuple[str, Bound]]:
        """Each threshold stays as far below its smallest y as that is below the next."""
        density = self.objective
        for index in density.direct("threshold"):
            own = density.arguments["threshold"].slopes(point[None], [index])[0, 0] != 0
            if len(values := np.unique(density.y[own & density.seen(Seen.EXACT)])) > 1:
                gap = values[1] - values[0]
                yield density.names[index], (None, round(values[0] - gap, 1 - int(np.floor(np.log10(gap)))))

    def _bounded(self, bounds: dict[str, Bound]) -> Iterator[Idea]:
        spec, words = self.objective.spec, []
        for name, bound in bounds.items():
            sides = zip(("at least", "at most"), bound, strict=True)
            words.append(f"{name} {listed(f'{word} {x:.12g}' for word, x in sides if x is not None)}")
        if bounds:
            yield Idea(f"Keep {listed(words)}", replace(spec, bound={**spec.bound, **bounds}))

    def _as_censored(self, impossible: Array) -> Iterator[Idea]:
        """Zeros among positive values are often readings below a detection limit."""
        density = self.objective
        if impossible.tolist() == [0] and not density.clauses.censoring:
            left, least = self.response, repr(float(density.y[density.y > 0].min()))
            formula = density.spec.formula.replace(left, f"censored({left}, {least}, inf)", 1)
            yield Idea(f"Take the zeros to mean {least} or less", replace(density.spec, formula=formula))

    def _simpler(self, name: str, template: str) -> Iterator[Idea]:
        """The formula with another distribution, and without the clauses that it no longer needs."""
        density, clauses = self.objective, self.objective.clauses
        typed = map(clauses.expressions[0].typed, clauses.main.arguments)
        main = template.format(y=self.response, **dict(zip(density.expressions, typed, strict=True)))
        text = with_main(density.spec.formula, main)
        used = {text[start:end] for start, end, _ in mentions(text, ())}
        names = tuple(x for x, parameter in clauses.parameters.items() if parameter.family in used)
        yield Idea(f"Fit the {name}, {main}", replace(density.spec.only(names), formula=text))


def _no_optimum(
    message: str, cause: Cause, culprits: tuple[str, ...], evidence: Evidence, *ideas: Idea
) -> Finding:
    check = Check("The best fit is reached", False, None, None, f"not in {listed(culprits, 3)}", evidence)
    return Finding("no-optimum", message, cause, culprits, evidence, (check,), ideas=ideas)
