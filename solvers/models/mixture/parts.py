"""A mixture's checks, for components that collapse, are needless or fit a chance cluster; and its report."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from ...core.charts import Bars, Chart, Line, Points, shown_rows
from ...core.findings import Caution, Check, Evidence, Finding, Idea, barely_determined
from ...core.phrases import counted, figure, rows_named
from ...numerics.arrays import Array
from ...problem import Checks, Report, Sampling
from ..parts.charts import histogram
from .objective import FEWEST_TIES, MANY, REACH, Mixture, interleaved

WIDE = "No component collapses"
NEEDED = "Every component is needed"
SPIKES = (
    "Like any mixture, this one could reach any likelihood by shrinking a component to a spike on one value. "
    "Such fits say nothing of the data, and are set aside."
)
EMPTY = 1e-6  # Rows.
SAME = 1e-4  # Sds.
FEW = 6  # Components, at most, in a remedy.


class MixtureChecks(Checks[Mixture]):
    def examine(self, point: Array) -> Finding | tuple[Check, ...]:
        mixture = self.objective
        weight, _, sd = point.reshape(-1, 3).T
        if len(shrinking := np.flatnonzero(mixture.collapsed(point[None])[0])):
            return self._collapse(point, int(shrinking[weight[shrinking].argmax()]))
        count = mixture.components
        if needless := self._needless(point):
            fact, consequence, culprits = needless
            check = Check(NEEDED, False, count - 1, count, f"not all {count} are distinct and in use")
            message = f"{fact}, so {consequence}."
            return Finding("not-unique", message, "not-identified", culprits, checks=(check,))
        least = float(sd.min())
        return (
            Check(WIDE, True, least, None, f"the smallest sd is {figure(least)}; spikes are set aside"),
            Check(NEEDED, True, count, count, f"{count} of {count} are distinct and in use"),
        )

    def excuses(self, better: Array, unbounded: bool | None, optimum: Array) -> str:
        return SPIKES if self.objective.collapsed(better[None]).any() else ""

    def explain_level(self, point: Array, idle: tuple[str, ...]) -> str:
        return needless[0] if (needless := self._needless(point)) else ""

    def cautions(self, point: Array, covariance: Array | None) -> Iterator[Caution]:
        if warning := self._warning(point):
            yield Caution(warning)
        natural = interleaved(point[::3], point[2::3], point[2::3])
        if covariance is not None and (weak := np.sqrt(covariance.diagonal()) > natural).any():
            yield barely_determined(tuple(np.array(self.objective.names)[weak].tolist()))

    def ideas(self, finding: Finding, point: Array) -> Iterator[Idea]:
        mixture, spec = self.objective, self.objective.spec
        if finding.cause not in ("collapse", "not-identified"):
            return
        if spec.start or spec.method != "auto":
            yield Idea("Use the automatic start and method", spec)
        if finding.cause == "collapse" and mixture.components <= MANY:
            floor = float(figure(max(0.5 * mixture.resolution, 0.05 * mixture.spread), 1))
            floors = {name: (floor, spec.bound.get(name, (None, None))[1]) for name in mixture.names[2::3]}
            if all(high is None or high > floor for _, high in floors.values()):
                floored = replace(spec, bound={**spec.bound, **floors})
                yield Idea(f"Keep every sd at {figure(floor)} or more", floored)
            tied = finding.evidence.rows if finding.evidence else None
            if tied is not None and 0 < len(tied) <= 3:
                without = replace(spec, exclude=(*spec.exclude, *(tied + 1).tolist()))
                yield Idea(f"Leave out {rows_named(tied)}", without, last_resort=True)
        for count in range(min(mixture.components - 1, FEW), 0, -1)[:3]:
            fewer = spec.only(mixture.names[: 3 * count]).with_options(components=count)
            yield Idea(f"Use fewer components: {count}", fewer, group="fewer")

    def _collapse(self, point: Array, index: int) -> Finding:
        mixture = self.objective
        _, mean, sd = point.reshape(-1, 3)[index]
        tied = np.flatnonzero(np.abs(mixture.column - mean) <= REACH * sd)
        name, rows = f"sd{index + 1}", mixture.rows[tied]
        evidence = Evidence(rows, -1.0 * (np.array(mixture.names) == name))
        value = figure(mixture.column[tied[0]] if len(tied) else mean, 10)
        subject = f"the {len(rows):,} rows" if len(rows) > 1 else "the one row"
        message = (
            f"Component {index + 1} has collapsed onto {subject} with {mixture.label} = {value} "
            f"({rows_named(rows)}). The log-likelihood grows without limit as {name} shrinks to zero, "
            "so it has no maximum."
        )
        check = Check(WIDE, False, float(sd), None, f"{name} = {figure(sd, 2)} covers one value", evidence)
        return Finding("no-optimum", message, "collapse", (name,), evidence, (check,))

    def _needless(self, point: Array) -> tuple[str, str, tuple[str, ...]] | None:
        """An empty or repeated component: the fact, what follows from it, and the parameters left free."""
        mixture = self.objective
        (weight, mean, sd), held = point.reshape(-1, 3).T, mixture.geometry.held.reshape(-1, 3)
        for index in np.flatnonzero((weight * mixture.size < EMPTY) & ~held[:, 1:].all(axis=1)) + 1:
            free = f"mean{index}", f"sd{index}"
            return f"Component {index} is empty", f"any {free[0]} and {free[1]} fit equally well", free
        same = np.hypot(mean - mean[:, None], sd - sd[:, None]) < SAME * sd
        for first, second in np.argwhere(np.triu(same, 1) & ~(held[:, :1] | held[:, 0])) + 1:
            shape = f"mean {figure(mean[first - 1])} and sd {figure(sd[first - 1])}"
            fact = f"Components {first} and {second} are the same, with {shape}"
            return fact, "any split of their weight fits equally well", (f"weight{first}", f"weight{second}")
        return None

    def _warning(self, point: Array) -> str:
        mixture = self.objective
        for index in np.flatnonzero(mixture.by_chance(point[None])[0]):
            rows = counted(max(1, round(point[3 * index] * mixture.size)), "row")
            return (
                f"Component {index + 1} is narrow and rests on about {rows}, which may lie close by chance. "
                f"Do not lean on mean{index + 1} and sd{index + 1}, and try fewer components."
            )
        free = ~mixture.geometry.held & (point > mixture.geometry.lower)
        for index in np.flatnonzero((free & (point < 0.5 * mixture.resolution))[2::3]):
            nearest = np.abs(mixture.values - point[3 * index + 1]).argmin()
            tied = np.count_nonzero(mixture.column == mixture.values[nearest])
            if tied >= FEWEST_TIES:
                return (
                    f"Component {index + 1} is narrower than the steps between the values. It mostly fits "
                    f"the {tied:,} rows with {mixture.label} = {figure(mixture.values[nearest], 10)}, which "
                    f"may have been clipped or rounded to that. Do not lean on sd{index + 1}."
                )
        return ""


class MixtureReport(Report[Mixture]):
    profiled = True

    def sampling(self, point: Array) -> Sampling | str:
        mixture = self.objective
        value, free = float(mixture.local(point[None], "exact").value[0]), mixture.geometry.dimension
        criteria = {"AIC": 2 * (free + value), "BIC": free * float(np.log(mixture.size)) + 2 * value}
        return Sampling("exact", statistics={"log-likelihood": -value, **criteria})

    @cached_property
    def _bars(self) -> Bars:
        return histogram(self.objective.values, self.objective.counts)

    @np.errstate(all="ignore")
    def charts(self, point: Array) -> tuple[Chart, ...]:
        mixture = self.objective
        bars, shown = self._bars, shown_rows(len(mixture.rows))
        weight, mean, sd = (point[part::3, None] for part in range(3))
        low, high = bars.x[0] - bars.width, bars.x[-1] + bars.width
        peaks = (mean + sd * np.linspace(-4, 4, 33)).clip(low, high)
        grid = np.union1d(np.linspace(low, high, 300), peaks[np.isfinite(peaks)])
        curves = weight * np.exp(-0.5 * ((grid - mean) / sd) ** 2) / (sd * np.sqrt(2 * np.pi))
        parts = (Line(grid, curve, f"component {number + 1}", "part") for number, curve in enumerate(curves))
        rug = Points(mixture.column[shown], np.zeros(len(shown)), rows=mixture.rows[shown])
        whole = Line(grid, curves.sum(axis=0), "mixture")
        return (Chart(mixture.label, "density", (bars, rug, *parts, whole)),)
