"""The final table: profile intervals in place of Wald's, and a row for each derived quantity.

Everything here takes a batch of optima of one objective, so that it serves one fit or a whole plate.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from ..numerics.arrays import Array
from ..optimize.loop import solve
from ..optimize.methods import Status, safe_method
from ..probes import Profile, affordable
from ..problem import Objective, Sampling
from .derived import Substituted, differentiated
from .estimates import Estimate, Inference
from .intervals import CLOSE, FAR, crossing, quantile, ranges, threshold
lazy from ..formulas import Expression

ITERATIONS = 40  # About as many as the two ends of one interval take.
SECANTS = 7


def can_profile(objective: Objective, sampling: Sampling) -> bool:
    """A sandwich has no profile; and with too many rows or parameters, it would take minutes."""
    return sampling.scatter is None and affordable(objective) >= ITERATIONS * objective.geometry.dimension


@np.errstate(all="ignore")
def tables(
    objective: Objective, points: Array, fits: Sequence[Inference], derived: Mapping[str, Expression]
) -> list[list[Estimate]]:
    """For each fit. All or none of them have standard errors, and all or none are profiled."""
    rows, first = [list(fit.estimates) for fit in fits], fits[0]
    quantities = {name: expression.bind({}) for name, expression in derived.items()}
    if first.covariance is None:
        for name, quantity in quantities.items():
            for table, value in zip(rows, differentiated(quantity, points).value.tolist(), strict=True):
                table.append(Estimate(name, value, note="derived"))
        return rows
    samplings = [fit.sampling for fit in fits if fit.sampling]
    rises = np.array([threshold(sampling) for sampling in samplings])
    reach = np.array([quantile(sampling.degrees) for sampling in samplings])
    # A point may end in parameters that are not shown.
    covariances = np.zeros((*points.shape, points.shape[1]))
    covariances[:, : len(rows[0]), : len(rows[0])] = [fit.covariance for fit in fits]

    for index in [i for i, row in enumerate(rows[0]) if row.interval and first.profiled]:
        steps = covariances[:, index] * (reach / np.sqrt(covariances[:, index, index]))[:, None]
        for table, (low, high) in zip(
            rows, _ends(objective, index, points, steps, rises).tolist(), strict=True
        ):
            table[index] = replace(table[index], interval=(low, high))

    for name, quantity in quantities.items():
        values, gradients, *_ = differentiated(quantity, points)
        moves = (covariances @ gradients[:, :, None])[:, :, 0]
        errors = np.sqrt((moves * gradients).sum(axis=1))  # The delta method.
        ends = values[:, None] + np.outer(reach * errors, [-1, 1])
        usable = np.flatnonzero(np.isfinite(values + errors) & (errors > 0))
        if first.profiled and objective.geometry.plain and len(usable):
            # It replaces the parameter that sways it most.
            index = int(
                np.abs(gradients * np.sqrt(covariances.diagonal(0, 1, 2)))[usable].sum(axis=0).argmax()
            )
            inner = Substituted(objective, quantity, index, float(np.median(points[usable, index])))
            anchors, steps = points.copy(), moves * (reach / errors)[:, None]
            anchors[:, index], steps[:, index] = values, reach * errors
            ends[usable] = _ends(inner, index, anchors[usable], steps[usable], rises[usable])
        for table, value, error, (low, high) in zip(
            rows, values.tolist(), errors.tolist(), ends.tolist(), strict=True
        ):
            known = np.isfinite(value + error) and error > 0
            row = Estimate(name, value, note="derived")
            table.append(replace(row, std_error=error, interval=(low, high)) if known else row)
    return rows


def _ends(objective: Objective, index: int, points: Array, steps: Array, rises: Array) -> Array:
    """Both ends of one parameter's interval, for each point. `steps` lead to the upper ends of Wald's.

    The root of the profile's height is nearly straight, so the secant method finds most ends in a few
    refits, all in one batch. The others are left to `crossing`, which is slower and surer.
    """
    anchors, strides, goals = np.vstack([points, points]), np.vstack([-steps, steps]), np.tile(rises, 2)
    lowest, ends = objective.value(anchors), np.full(len(anchors), np.nan)
    perfect = goals <= objective.error(anchors, lowest) / CLOSE  # Rounding would hide the profile.
    ends[perfect] = (anchors + strides)[perfect, index]
    geometry, method = objective.geometry.holding(np.arange(points.shape[1]) == index), safe_method(objective)
    lower, upper = (side[index] for side in ranges(objective))
    rows = np.flatnonzero(~perfect & (method.needs not in ("em", "mm")))
    last, last_root, trial = anchors[rows], np.zeros(len(rows)), (anchors + strides / 2)[rows]
    for _ in range(SECANTS):
        inside = (lower < trial[:, index]) & (trial[:, index] < upper) & np.isfinite(trial).all(axis=1)
        rows, last, last_root, trial = rows[inside], last[inside], last_root[inside], trial[inside]
        if not len(rows):
            break
        found = solve(
            objective, method, geometry.feasible(trial), limit=ITERATIONS, tol=CLOSE, geometry=geometry
        )
        root = np.sqrt((found.value - lowest[rows]) / goals[rows])
        move = (found.point - last) * ((1 - root) / (root - last_root))[:, None]
        rising = (root - last_root) * (found.point - last)[:, index] * strides[rows, index] > 0
        sound = (
            (found.status == Status.SETTLED) & rising & (np.abs(move[:, index] / strides[rows, index]) < 2)
        )
        done = sound & (np.abs((1 - root) * (1 - last_root)) < CLOSE)  # The error after one more step.
        ends[rows[done]] = (found.point + move)[done, index]
        on = sound & ~done
        rows, last, last_root, trial = rows[on], found.point[on], root[on], (found.point + move)[on]
    for row in np.flatnonzero(np.isnan(ends)).tolist():
        profile, stride = Profile(objective, [index], anchors[row]), strides[row, index]
        ends[row] = end = crossing(profile, goals[row], stride / 2)
        # Far out, a profile that ends without having risen enough was ended by rounding.
        far = np.isfinite(end) and (end - anchors[row, index]) / stride > FAR
        if far and profile.at(end).value < lowest[row] + goals[row] * (1 - 1 / FAR):
            ends[row] = upper if stride > 0 else lower
    return ends.reshape(2, -1).T
