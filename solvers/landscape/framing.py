"""Where to look. `result` is None while a run is in progress. All of this is quick, whatever the data."""

from dataclasses import replace

import numpy as np

from ..geometry import Sphere
from ..geometry.l1 import L1
from ..inference.intervals import ranges
from ..numerics.arrays import Array, Mask, norm
from ..optimize.methods import Status
from ..probes import Probes
from ..probes.multistart import ROWS, first_round
from ..problem import Problem
from ..result import Result
from ..run import Run
from .plane import DECADES, Plane, Span, Window

HUGE = 1e100  # Nothing beyond this is ever framed.
USUAL_REACH = 5.0  # An iterate is framed if it is within this many times the distance from start to anchor.
REACH = {"converged": 20.0, "no-optimum": 1.0}  # A path that comes back is worth seeing.
MARGIN = 0.2
SURROUNDINGS = 2.0  # Distances from an automatic start that are shown all round a plain function's optimum.
DECADES_APART = 1.3  # A start this far from the best value may call for a logarithmic axis.
PATH_SEEN = 500  # The iterates that decide it.
ERRORS = 3.0  # Standard errors to each side of the optimum.
FAINT = 1e-3  # A parameter with less than this share of the largest move is no part of a ridge.
SMALL_PROBLEM = 20_000  # Rows times parameters, up to which a failed run's optimum is looked for on the spot.


def best_point(run: Run, result: Result | None = None) -> Array:
    """Where to hold the parameters that are off the plane: the best sane point known. Always finite."""
    problem, verdict = run.problem, None if result is None else result.verdict
    if verdict in ("converged", "not-unique"):
        return run.end
    table = run.trace.table
    points, values = table[:, -len(problem.names) :], problem.objective.sign * table[:, 0]
    sane = np.isfinite(values) & _sane(points)
    points, values = points[sane], values[sane]
    unbounded = run.status == Status.ESCAPED or (result is not None and result.cause == "unbounded")
    if (unbounded or verdict == "no-optimum") and len(points):
        early: Array = points[_enough(points, values, unbounded)]
        return early
    if result is not None and (optimum := _missed_optimum(result)) is not None:
        return optimum
    return np.asarray(points[values.argmin()] if len(points) else np.nan_to_num(run.start))


def known_optimum(result: Result) -> Array | None:
    """The best checked optimum of this problem that the run, its diagnosis or a remedy has found."""
    run, evidence = result.run, result.evidence
    if result.verdict == "converged":
        return run.end
    if result.verdict == "local-optimum" and evidence and evidence.points is not None:
        return np.array(evidence.points[-1])
    for remedy in result.remedies:
        if remedy.verdict == "converged" and remedy.spec.same_problem(run.spec):
            return np.array([remedy.estimates[name] for name in run.problem.names])
    return None


def best_axes(run: Run, result: Result | None = None) -> tuple[int, ...]:
    """The two parameters that show the diagnosis best, or one if only one can move."""
    problem, geometry = run.problem, run.problem.geometry
    free = np.flatnonzero(~geometry.held)
    spreads, pressed = variances(result), (run.end <= geometry.lower) | (run.end >= geometry.upper)
    if result is not None and not result.culprits and (len(spreads) > 1 or pressed[spreads].any()):
        return tuple(sorted(sorted(spreads, key=lambda index: not pressed[index])[:2]))
    if len(free) == 2 and geometry.simplex is None:
        return tuple(free.tolist())
    points = np.vstack([run.start, run.trace.points, best_point(run, result)])
    points = np.clip(np.nan_to_num(points), -HUGE, HUGE)
    sizes = np.maximum(np.abs(points[0]), np.abs(points[-1])) + 1 / HUGE
    errors = _errors(result, np.eye(len(sizes)))
    travel = np.ptp(points, axis=0) / np.where(errors > 0, errors, sizes)
    if isinstance(geometry, L1):  # The largest coefficients have the most room.
        travel = np.where(geometry.weights > 0, geometry.weights * np.abs(points[-1]), -1.0)
    elif geometry.simplex is not None and len(geometry.simplex) == len(sizes):
        travel = points[-1]
    travel[spreads] = np.inf
    blamed, leaning = np.zeros((2, len(sizes)))
    if result is not None:
        blamed[np.isin(problem.names, result.culprits)] = 1
        if result.evidence is not None and result.evidence.direction is not None:
            leaning = np.abs(np.nan_to_num(result.evidence.direction)) / np.maximum(sizes, 1e-9 * sizes.max())
            leaning[leaning < 1e-6 * leaning.max()] = 0
    # With the linear parameters off the plot, re-optimising them is exact.
    linear = problem.objective.solvable(geometry.held)
    ranked = np.lexsort((-np.round(travel, 6), linear, -leaning, -blamed, geometry.held)).tolist()
    for second in ranked[1 : len(free)]:  # Two shares that must sum to one make only a line.
        pair = np.isin(np.arange(len(sizes)), (ranked[0], second))
        if not geometry.flat or geometry.holding(pair).dimension == geometry.dimension - 2:
            return tuple(sorted((ranked[0], second)))
    return (ranked[0],)


def variances(result: Result | None) -> list[int]:
    """The free ones, if the other parameters are sure to be regular. Then only these can hold a surprise."""
    if result is None or (sampling := result.inference.sampling) is None or not sampling.regular:
        return []
    return [index for index in sampling.nuisance if not result.run.problem.geometry.held[index]]


def along_ridge(plane: Plane, result: Result | None) -> Plane:
    """Tilted to contain the verdict's ridge, since a plane that cut across it would show a false peak.

    It is the same plane if there is no ridge, if it holds the ridge already, or if neither axis meets it.
    """
    if result is None or result.verdict not in ("no-optimum", "not-unique") or not result.evidence:
        return plane
    ridge, axes, geometry = result.evidence.direction, list(plane.axes or ()), plane.problem.geometry
    if ridge is None or not axes or not geometry.flat or geometry.simplex is not None:
        return plane
    moves = np.abs(ridge) / np.where(plane.anchor == 0, 1.0, np.abs(plane.anchor))
    moving = (moves > FAINT * moves.max()) | (np.abs(ridge) > FAINT * np.abs(ridge).max())
    if not moving[axes].any() or not np.delete(moving, axes).any():
        return plane
    leader = int(moves[axes].argmax())
    directions = plane.directions.copy()
    directions[leader] += (ridge - ridge[axes] @ plane.dual) / ridge[axes[leader]]
    return replace(plane, directions=directions, logs=(), ridge=True)


@np.errstate(all="ignore")
def positive_scales(run: Run, best: Array) -> tuple[int, ...]:
    """The parameters that suit a logarithmic axis: they are positive, and the run takes them over decades."""
    problem, path = run.problem, run.trace.points[:PATH_SEEN]
    if not problem.geometry.adjustable:
        return ()
    objective, decades = problem.objective.sample(ROWS), np.log10(path / best)

    def change(index: int, by: float) -> float:
        """In the objective, when one parameter is raised by that many decades."""
        values = objective.value(best * 10 ** np.outer([0, by], np.arange(len(best)) == index))
        return abs(float(values[1] - values[0]))

    def saturates(index: int) -> bool:
        """It starts decades off, and half of them bring much of the change, unlike in a parabola."""
        far = abs(decades[0, index])
        return bool(DECADES_APART < far < np.inf and change(index, far / 2) > 0.25 * change(index, far))

    def climbs(index: int) -> bool:
        """The path stops in several decades, and not merely because it closes in on zero."""
        stops = decades[:, index]
        if not np.isfinite(stops).all() or np.ptp(stops) < 2 or len(np.unique(stops.round())) < 3:
            return False
        early, lowest = objective.value(np.array([path[len(path) // 4], best]))
        return bool(change(index, 1) > early - lowest)

    return tuple(index for index in np.flatnonzero(best > 0).tolist() if saturates(index) or climbs(index))


@np.errstate(all="ignore")
def search(problem: Problem, seed: int) -> Array:
    """The other starts that were tried, and where each led, as (count, 2, parameters)."""
    starts, found = Probes(problem, seed).on_sample(problem.objective.fixed)
    first = first_round(*Probes(problem, seed).guesses(problem.objective.fixed))
    origins, ends = (
        starts.canonical(points) if len(points) else points for points in (first.origin, first.point)
    )
    runs = np.stack([np.vstack([found.origin, origins]), np.vstack([found.point, ends])], axis=1)
    return runs[np.unique(runs[:, 0], axis=0, return_index=True)[1]]


def frame(plane: Plane, path: Array, result: Result | None = None) -> Window:
    """A finite window round the start, the anchor, the evidence, and the path until it flies off."""
    geometry, centre = plane.problem.geometry, np.clip(plane.project(plane.anchor), -HUGE, HUGE)
    if isinstance(geometry, Sphere) and plane.axes is not None:
        radii = 1.1 * norm(plane.project(geometry.basis.T).T)
        return Window.around(-radii, radii)
    trail = plane.project(path)
    shown = [centre[None], trail[:1]]
    verdict = "" if result is None else result.verdict
    if verdict in ("local-optimum", "wrong-extremum"):
        shown.append(trail[-1:])
    elif verdict == "no-optimum":  # Such a path would fill any window, so it counts only up to the anchor.
        shown.append(trail[: (path == plane.anchor).all(axis=1).argmax()])
    if result is not None and result.evidence is not None and result.evidence.points is not None:
        evidence = plane.project(result.evidence.points)
        trail = np.vstack([trail, evidence])
        shown += [evidence] if result.period else []  # A cycle is framed however wide it is.
    if result is not None and plane.problem.rows is None and not result.run.spec.start:
        shown += [centre + way * SURROUNDINGS * (trail[:1] - centre) for way in (-1, 1)]
    shown.append(_corners(plane))
    errors, logs = _errors(result, plane.dual) * plane.stretch(plane.anchor), plane.logarithmic
    errors, size = np.where(logs, np.minimum(errors, 0.5), errors), np.where(logs, 1.0, np.abs(centre))
    core = np.vstack([*shown, centre - ERRORS * errors, centre + ERRORS * errors])
    core, trail = (part[_sane(part) & (part[:, logs] > -DECADES).all(axis=1)] for part in (core, trail))
    reach = REACH.get(verdict, USUAL_REACH) * _or_one(np.maximum(np.ptp(core, axis=0), size * (errors == 0)))
    framed = np.vstack([core, trail[(np.abs(trail - centre) <= reach).all(axis=1)]])
    low, high = framed.min(axis=0), framed.max(axis=0)
    cramped = high - low <= np.where(errors > 0, 1e-9, 1e-4) * size + 1 / HUGE
    margin = np.where(cramped, _or_one(size) / 2, MARGIN * (high - low))
    low, high = np.minimum(low - margin, centre - 2 * margin), np.maximum(high + margin, centre + 2 * margin)
    if plane.axes is not None:  # Show a little of what lies beyond a bound, and no more.
        lower, upper = (plane.project(side) for side in _limits(plane.problem))
        inside = np.maximum(low, np.minimum(lower, centre)), np.minimum(high, np.maximum(upper, centre))
        beyond = 0.06 * (inside[1] - inside[0])
        low, high = np.maximum(low, inside[0] - beyond), np.minimum(high, inside[1] + beyond)
    return Window.around(low, high)


def widened(plane: Plane, window: Window, points: Array) -> Window:
    """So that it also holds those of these points that are within reach."""
    places, corners = plane.project(points), window.corners
    near = places[(np.abs(places - corners.mean(axis=0)) <= USUAL_REACH * window.widths).all(axis=1)]
    room = MARGIN / 4 * Window.around(near, corners).widths
    return Window.around(near - room, near + room, corners)


def slider_range(
    problem: Problem, index: int, start: Array, best: Array | None = None, log: bool = False
) -> Span:
    """Round ends that suit this parameter's scale, hold its start and best value, and obey its bounds."""
    lower, upper = (float(side[index]) for side in _limits(problem))
    marks = np.array([start[index], (start if best is None else best)[index]])
    marks = np.clip(np.nan_to_num(marks), -HUGE, HUGE)
    if log and (marks > 0).any():
        decades = np.log10(marks[marks > 0])
        return max(10 ** np.floor(decades.min() - 1), lower), min(10 ** np.ceil(decades.max() + 1), upper)
    if np.isfinite(upper - lower):
        return lower, upper
    margin = float(_or_one(np.maximum(np.abs(marks).max(), np.ptp(marks))))
    if problem.rows is None and margin < 1e-6 and not marks[0]:  # An optimum at zero, found to rounding.
        margin = 1.0
    unit = 10 ** np.floor(np.log10(margin))
    low, high = np.floor((marks.min() - margin) / unit) * unit, np.ceil((marks.max() + margin) / unit) * unit
    return max(float(f"{low:.3g}"), lower), min(float(f"{high:.3g}"), upper)


@np.errstate(all="ignore")
def _missed_optimum(result: Result) -> Array | None:
    """Until a remedy has found it, the safest method looks for it, if that is quick."""
    run, known = result.run, known_optimum(result)
    if known is not None or run.problem.objective.cost * len(run.start) > SMALL_PROBLEM:
        return known
    found = Probes(run.problem, run.spec.seed).descend(run.start, run.start)
    return found.best.point if found.attained else None


def _enough(points: Array, values: Array, unbounded: bool) -> int:
    """How far to follow a run that improves for ever: until little is left to gain, or it flies off."""
    gained = values[0] - values >= 0.999 * (values[0] - values.min())
    last = min(4 if unbounded else max(int(gained.argmax()), 3), len(points) - 1)
    near = np.abs(points[: last + 1]).max(axis=1) <= 1e4 * _or_one(np.abs(points[0]).max())
    return int(np.flatnonzero(near)[-1])


def _corners(plane: Plane) -> Array:
    """Those of the simplex or the L1 ball in this plane, which are best seen whole."""
    geometry, corners = plane.problem.geometry, np.eye(len(plane.labels))
    if plane.axes is None:
        return corners[:0]
    if geometry.simplex is not None and np.isin(plane.axes, geometry.simplex).all():
        return np.vstack([corners, 0 * corners])
    if isinstance(geometry, L1) and geometry.radius is not None:
        weights = plane.project(geometry.weights)
        room = geometry.radius - geometry.total(plane.anchor) + weights @ np.abs(plane.project(plane.anchor))
        if weights.all():
            return np.vstack([corners, -corners]) * float(room) / weights
    return corners[:0]


def _errors(result: Result | None, combinations: Array) -> Array:
    """Standard errors of combinations of the parameters; zero if there are none."""
    if result is None or result.inference.covariance is None:
        return np.zeros(len(combinations))
    errors: Array = np.sqrt(np.abs((combinations @ result.inference.covariance * combinations).sum(axis=1)))
    return errors


def _limits(problem: Problem) -> tuple[Array, Array]:
    geometry = problem.geometry
    if isinstance(geometry, Sphere):
        return -norm(geometry.basis), norm(geometry.basis)
    return ranges(problem.objective)


def _sane(points: Array) -> Mask:
    sane: Mask = np.abs(points).max(axis=1) <= HUGE
    return sane


def _or_one(sizes: Array) -> Array:
    return np.where(sizes > 0, sizes, 1.0)
