"""Components that collapse, that are empty or repeated, or that fit a chance cluster."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ...core.findings import Check, Evidence, Finding, Idea
from ...core.phrases import counted, figure, rows_named
from ...core.spec import Spec
from ...numerics.arrays import Array, Mask
from ...numerics.passes import pieces

if TYPE_CHECKING:
    from .problem import Mixture

WIDE = "No component collapses"
NEEDED = "Every component is needed"
REACH = 6.0  # Values more sds than this from a component have no hold on it.
NARROW = 0.25  # Of the widest sd.
EMPTY = 1e-6  # Rows.
SAME = 1e-4  # Sds.
FEWEST_TIES = 5  # A spike on fewer rows is one of those that every mixture likelihood has.


def collapsed(problem: Mixture, points: Array) -> Mask:
    """For each point and component: it covers one value alone, and nothing stops its sd from shrinking."""
    geometry, mean, sd = problem.geometry, points[:, 1::3], points[:, 2::3]
    covered = np.searchsorted(problem.values, mean + REACH * sd, "right")
    covered -= np.searchsorted(problem.values, mean - REACH * sd)
    free = ~geometry.held[2::3] & (geometry.lower[2::3] <= problem.least_sd)
    alone = (covered == 1) | ((covered > 1) & (sd <= problem.least_sd))
    shrinking: Mask = alone & free & (points[:, ::3] * problem.mass > 0.1 * problem.counts.min())
    return shrinking


def chance(problem: Mixture, points: Array) -> Mask:
    """For each point and component: it is small, narrow, and adds no more than a chance cluster would."""
    weight, sd = points[:, ::3], points[:, 2::3]
    narrow: Mask = (sd < NARROW * sd.max(axis=1, keepdims=True)) & (weight < max(0.1, 10 / problem.size))
    if not narrow.any():
        return narrow
    worth = problem.mass * np.log1p(-weight)  # What the log-likelihood would lose without the component.
    for batch, rows in pieces(len(points), problem.work):
        shares = problem.densities(points[batch], rows)[2] * weight[batch, :, None]
        worth[batch] -= np.log(np.maximum(1 - shares, 1e-15)) @ problem.counts[rows]
    narrow &= worth * problem.size / problem.mass < 2 * np.log(problem.size) + 5
    return narrow


def examine(problem: Mixture, point: Array) -> Finding | tuple[Check, ...]:
    weight, mean, sd = point.reshape(-1, 3).T
    if len(shrinking := np.flatnonzero(collapsed(problem, point[None])[0])):
        return _collapse(problem, point, int(shrinking[weight[shrinking].argmax()]))
    held = problem.geometry.held.reshape(-1, 3)
    for index in np.flatnonzero((weight * problem.size < EMPTY) & ~held[:, 1:].all(axis=1)) + 1:
        message = (
            f"Component {index} is empty: its weight has fallen to zero, so any mean{index} and sd{index} "
            "fit equally well."
        )
        return _needless(problem, message, (f"mean{index}", f"sd{index}"))
    same = np.hypot(mean - mean[:, None], sd - sd[:, None]) < SAME * sd
    for first, second in np.argwhere(np.triu(same, 1) & ~(held[:, :1] | held[:, 0])) + 1:
        message = (
            f"Components {first} and {second} are the same, with mean {figure(mean[first - 1])} and sd "
            f"{figure(sd[first - 1])}. Any split of their weight fits equally well."
        )
        return _needless(problem, message, (f"weight{first}", f"weight{second}"))
    count = problem.components
    return (
        Check(WIDE, True, float(sd.min()), None, f"the smallest sd is {figure(sd.min())}"),
        Check(NEEDED, True, count, count, f"{count} of {count} are distinct and in use"),
    )


def _collapse(problem: Mixture, point: Array, index: int) -> Finding:
    _, mean, sd = point.reshape(-1, 3)[index]
    tied = np.flatnonzero(np.abs(problem.column - mean) <= REACH * sd)
    name, rows = f"sd{index + 1}", problem.rows[tied]
    evidence = Evidence(rows, -1.0 * (np.array(problem.names) == name))
    value = figure(problem.column[tied[0]] if len(tied) else mean, 10)
    subject = f"the {len(rows):,} rows" if len(rows) > 1 else "the one row"
    message = (
        f"Component {index + 1} has collapsed onto {subject} with {problem.label} = {value} "
        f"({rows_named(rows)}). The log-likelihood grows without limit as {name} shrinks to zero, "
        "so it has no maximum."
    )
    check = Check(WIDE, False, float(sd), None, f"{name} = {figure(sd, 2)} covers one value", evidence)
    return Finding("no-optimum", message, "collapse", (name,), evidence, (check,))


def _needless(problem: Mixture, message: str, culprits: tuple[str, ...]) -> Finding:
    count = problem.components
    check = Check(NEEDED, False, count - 1, count, f"at most {count - 1} of {count} are distinct and in use")
    return Finding("not-unique", message, "not-identified", culprits, checks=(check,))


def warning(problem: Mixture, point: Array) -> str:
    for index in np.flatnonzero(chance(problem, point[None])[0]):
        rows = counted(max(1, round(point[3 * index] * problem.size)), "row")
        return (
            f"Component {index + 1} is narrow and rests on about {rows}, which may lie close by chance. "
            f"Do not lean on mean{index + 1} and sd{index + 1}, and try fewer components."
        )
    free = ~problem.geometry.held & (point > problem.geometry.lower)
    for index in np.flatnonzero((free & (point < 0.5 * problem.resolution))[2::3]):
        nearest = np.abs(problem.values - point[3 * index + 1]).argmin()
        tied = np.count_nonzero(problem.column == problem.values[nearest])
        if tied >= FEWEST_TIES:
            return (
                f"Component {index + 1} is narrower than the steps between the values. It mostly fits the "
                f"{tied:,} rows with {problem.label} = {figure(problem.values[nearest], 10)}, which may have "
                f"been clipped or rounded to that. Do not lean on sd{index + 1}."
            )
    return ""


def ideas(problem: Mixture, spec: Spec, finding: Finding) -> Iterator[Idea]:
    if finding.cause not in ("collapse", "not-identified"):
        return
    if spec.start or spec.method != "auto":
        yield Idea("Use the automatic start and method", spec)
    if finding.cause == "collapse":
        floor = float(figure(max(0.5 * problem.resolution, 0.05 * problem.spread), 1))
        floors = {name: (floor, spec.bound.get(name, (None, None))[1]) for name in problem.names[2::3]}
        if all(high is None or high > floor for _, high in floors.values()):
            yield Idea(
                f"Keep every sd at {figure(floor)} or more", replace(spec, bound={**spec.bound, **floors})
            )
        tied = finding.evidence.rows if finding.evidence else None
        if tied is not None and 0 < len(tied) <= 3:
            without = replace(spec, exclude=(*spec.exclude, *(tied + 1).tolist()))
            yield Idea(f"Leave out {rows_named(tied)}", without, last_resort=True)
    for count in range(problem.components - 1, 0, -1)[:3]:
        gone = problem.names[3 * count :]
        fewer = replace(
            spec.with_options(components=count),
            fix={name: value for name, value in spec.fix.items() if name not in gone},
            bound={name: sides for name, sides in spec.bound.items() if name not in gone},
        )
        yield Idea(f"Use fewer components: {count}", fewer, group="fewer")
