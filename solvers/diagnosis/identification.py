"""Parameters that the model cannot tell apart."""

from dataclasses import replace

import numpy as np

from ..core.findings import Check, Evidence, Finding, Idea
from ..core.phrases import counted, figure, listed, settings
from ..numerics.arrays import Array
from ..numerics.spectrum import Spectrum, natural_scale
from ..probes.stationarity import Place, extent, own_curvature
from ..problem import Problem

NAME = "Parameters are identified"
LOOKED_AT = 48


def flat_directions(problem: Problem, points: Array, least: float) -> list[tuple[Array, Array] | None]:
    """For each point, its flat directions and each parameter's share in them; None where it is undefined."""
    local = problem.local(points, own_curvature(problem))
    scale = natural_scale(local)
    model = Spectrum.of(local, scale)
    found: list[tuple[Array, Array] | None] = []
    for point, values, axes, units in zip(points, np.abs(model.values), model.axes, scale, strict=True):
        flat = values <= least * values.max()
        frame = problem.geometry.frame_at(point)
        shares = np.abs(frame) @ (np.abs(axes[:, flat] * units[:, None]).max(axis=1, initial=0) > 1e-6)
        found.append((frame @ axes[:, flat], shares) if np.isfinite(values).all() else None)
    return found


def structural(problem: Problem, place: Place, start: Array) -> Finding | None:
    """A regression whose curvature is singular wherever one looks, so that the fault is the formula's."""
    if own_curvature(problem) != "expected" or problem.symmetric:
        return None
    random, geometry = np.random.default_rng(0), problem.geometry
    shape = (LOOKED_AT, len(start))
    factors = 10 ** (random.uniform(-1, 0.3, shape) * random.choice([0.05, 0.3, 3, 10], shape))
    around = np.where(np.arange(LOOKED_AT)[:, None] % 3 == 0, start, place.point)
    points = np.vstack(
        [place.point, np.where(geometry.held, place.point, np.where(around == 0, 1.0, around) * factors)]
    )
    here, *others = flat_directions(problem.sample(2_000), geometry.feasible(points), 1e-24)
    fewest = min(
        (found for found in (here, *others) if found), key=lambda found: found[0].shape[1], default=None
    )
    if fewest is not None and fewest[0].size:
        return ridge(problem, place, *fewest)
    return _switched_off(problem, place, start)


def _switched_off(problem: Problem, place: Place, start: Array) -> Finding | None:
    """A term whose amplitude is zero, which leaves the parameters inside it free."""
    zero = (np.abs(place.point) <= 1e-9 * extent(start)) & ~problem.geometry.held
    if not zero.any():
        return None
    points = np.array([np.where(zero, 0.0, place.point), np.where(zero, extent(start), place.point)])
    off, on = flat_directions(problem, points, 1e-24)
    if not off or not off[0].size or (on and on[0].shape[1] >= off[0].shape[1]):
        return None
    if not problem.value(points[:1])[0] <= place.value + place.tolerance:
        return None
    finding = ridge(problem, place, *off)
    reason = f"The best fit has {settings(problem.names, points[0], np.array(problem.names)[zero].tolist())}."
    return replace(finding, message=f"{reason} Then {finding.message}")


def ridge(problem: Problem, place: Place, directions: Array, shares: Array) -> Finding:
    culprits = tuple(name for name, share in zip(problem.names, shares, strict=True) if share)
    size, spare = problem.geometry.dimension, directions.shape[1]
    evidence = Evidence(direction=directions[:, 0])
    check = Check(NAME, False, size - spare, size, f"rank {size - spare} of {size}", evidence)
    if problem.rows is not None and len(problem.rows) < size:
        message = (
            f"{counted(len(problem.rows), 'row')} cannot determine {size} parameters, so many settings of "
            f"{listed(culprits)} fit equally well."
        )
    elif len(culprits) == 1:
        message = (
            f"{culprits[0]} can change without any effect on the {problem.objective_name}, so no one value "
            "of it is best."
        )
    else:
        message = (
            f"{listed(culprits)} trade off exactly: a change in one can be undone by the "
            f"{'other' if len(culprits) == 2 else 'others'}, so many settings give the same "
            f"{problem.objective_name}."
        )
    return Finding(
        "not-unique",
        message,
        "not-identified",
        culprits,
        evidence,
        (check,),
        ideas=_fixing(problem, place, directions, shares),
    )


def _fixing(problem: Problem, place: Place, directions: Array, shares: Array) -> tuple[Idea, ...]:
    """One parameter for each flat direction: at 0 or 1, as if left out of the formula, or where it is."""
    directions, chosen = directions * (shares > 0)[:, None], []
    while directions.shape[1] and directions[:, 0].any():
        chosen.append(index := int(np.flatnonzero(directions[:, 0])[-1]))
        directions = directions[:, 1:] - np.outer(
            directions[:, 0] / directions[index, 0], directions[index, 1:]
        )
        directions[index] = 0
    ideas = []
    for values in (
        [0.0] * len(chosen),
        [1.0] * len(chosen),
        [float(figure(place.point[i], 3)) for i in chosen],
    ):
        fixed = {problem.names[index]: value for index, value in zip(chosen, values, strict=True)}
        description = "Fix " + listed(f"{name} at {figure(value)}" for name, value in fixed.items())
        ideas.append(Idea(description, problem.spec.fixing(fixed), group="fix"))
    return tuple(ideas)
