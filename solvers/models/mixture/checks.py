"""Components that collapse, that are empty or repeated, or that fit a chance cluster."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...core.findings import Caution, Check, Evidence, Finding, Idea, barely_determined
from ...core.phrases import counted, figure, rows_named
from ...numerics.arrays import Array, Mask
from ...numerics.passes import pieces
from ...problem import Checks
from .objective import MANY, Mixture, interleaved

WIDE = "No component collapses"
NEEDED = "Every component is needed"
SPIKES = (
    "Like any mixture, this one could reach any likelihood by shrinking a component to a spike on one value. "
    "Such fits say nothing of the data, and are set aside."
)
REACH = 6.0  # Values more sds than this from a component have no hold on it.
NARROW = 0.25  # Of the widest sd.
EMPTY = 1e-6  # Rows.
SAME = 1e-4  # Sds.
FEW = 6  # Components, at most, in a remedy.
FEWEST_TIES = 5  # A spike on fewer rows is one of those that every mixture likelihood has.


def collapsed(mixture: Mixture, points: Array) -> Mask:
    """For each point and component: it covers one value alone, and nothing stops its sd from shrinking."""
    geometry, mean, sd = mixture.geometry, points[:, 1::3], points[:, 2::3]
    covered = np.searchsorted(mixture.values, mean + REACH * sd, "right")
    covered -= np.searchsorted(mixture.values, mean - REACH * sd)
    free = ~geometry.held[2::3] & (geometry.lower[2::3] <= mixture.least_sd)
    alone = (covered == 1) | ((covered > 1) & (sd <= mixture.least_sd))
    shrinking: Mask = alone & free & (points[:, ::3] * mixture.mass > 0.1 * mixture.counts.min())
    return shrinking


def chance(mixture: Mixture, points: Array) -> Mask:
    """For each point and component: it is small, narrow, and adds no more than a chance cluster would."""
    weight, sd = points[:, ::3], points[:, 2::3]
    narrow: Mask = (sd < NARROW * sd.max(axis=1, keepdims=True)) & (weight < max(0.1, 10 / mixture.size))
    if not narrow.any():
        return narrow
    worth = mixture.mass * np.log1p(-weight)  # What the log-likelihood would lose without the component.
    for batch, rows in pieces(len(points), mixture.cost):
        shares = mixture.densities(points[batch], rows)[2] * weight[batch, :, None]
        worth[batch] -= np.log(np.maximum(1 - shares, 1e-15)) @ mixture.counts[rows]
    narrow &= worth * mixture.size / mixture.mass < 2 * np.log(mixture.size) + 5
    return narrow


class MixtureChecks(Checks[Mixture]):
    def examine(self, point: Array) -> Finding | tuple[Check, ...]:
        mixture = self.objective
        weight, _, sd = point.reshape(-1, 3).T
        if len(shrinking := np.flatnonzero(collapsed(mixture, point[None])[0])):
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
        return SPIKES if collapsed(self.objective, better[None]).any() else ""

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
                yield Idea(
                    f"Keep every sd at {figure(floor)} or more", replace(spec, bound={**spec.bound, **floors})
                )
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
            fact = (
                f"Components {first} and {second} are the same, with mean {figure(mean[first - 1])} and sd "
                f"{figure(sd[first - 1])}"
            )
            return fact, "any split of their weight fits equally well", (f"weight{first}", f"weight{second}")
        return None

    def _warning(self, point: Array) -> str:
        mixture = self.objective
        for index in np.flatnonzero(chance(mixture, point[None])[0]):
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
