"""Which of two fits to the same rows is better: by a test if one extends the other, and else by AICc."""

import math
from functools import partial
from itertools import product
from typing import Literal

import numpy as np
lazy from scipy.optimize import least_squares
lazy from scipy.special import chdtrc, fdtrc

from ..core.answers import Comparison
from ..core.errors import InputError
from ..core.phrases import counted, figure
from ..inference import LEVEL
from ..numerics.arrays import Array, Mask, scattered
from ..probes.tolerances import Sample
from ..problem import Sampling
from ..result import Result

SAME = 1e-7  # Two models that agree to this share are one.
MATCHED = 1e-5  # Likewise after a search, which may have to approach a limit.
CLEAR = 2.0  # A smaller difference in AICc favours neither model (Burnham and Anderson, 2002).
ROWS = 500  # At which one model's curve is matched by the other's.
TRIED = 6  # With up to so many extra parameters, every way to set them to 0 or 1 is tried.


@np.errstate(all="ignore")
def compare(result: Result, other: Result) -> Comparison:
    _require_same_data(result, other)
    ours, theirs = _sampling(result), _sampling(other)
    if ours.given != theirs.given:
        raise InputError("REML can compare only mixed models that have the same fixed terms. Use --ml.")
    if ("log-likelihood" in ours.statistics) != ("log-likelihood" in theirs.statistics):
        raise InputError("A partial likelihood can be compared only with another.")
    aic, other_aic = ours.statistics["AIC"], theirs.statistics["AIC"]
    aicc, other_aicc = _corrected(result, ours), _corrected(other, theirs)
    found = partial(Comparison, aic=aic, other_aic=other_aic, aicc=aicc, other_aicc=other_aicc, other=other)
    untested = partial(found, None, None, None, None)
    for fit, name in ((result, "This"), (other, "The other")):
        if fit.verdict != "converged":
            fault = f"{name} model has no sound fit ({fit.title.lower()})"
            return untested(conclusion=f"{fault}, so none is preferred.")

    extra = result.run.problem.geometry.dimension - other.run.problem.geometry.dimension
    small, less, large, more = (other, theirs, result, ours) if extra > 0 else (result, ours, other, theirs)
    squares = less.variance is not None and more.variance is not None
    if not (extra and _options(small) == _options(large) and _nested(small, large, squares)):
        gap = other_aicc - aicc if math.isfinite(other_aicc - aicc) else other_aic - aic
        better = f"{'This' if gap > 0 else 'The other'} model is better"
        ranking = better if abs(gap) >= CLEAR else "Neither is clearly better"
        ranking += f" (AICc {aicc:.1f} against {other_aicc:.1f})"
        return untested(conclusion=f"{ranking}; no test applies, as neither model extends the other.")

    larger, smaller = ("this", "the other") if extra > 0 else ("the other", "this")
    extra = abs(extra)
    test: Literal["F", "likelihood-ratio"]
    if more.degrees and "deviance" in more.statistics:  # The noise is estimated, as in R's anova.
        gain = less.statistics["deviance"] - more.statistics["deviance"]
        noise = more.variance or more.statistics.get("dispersion", 0.0)
        statistic = float(np.divide(gain / extra, noise)) if _lowest(large).beats(_lowest(small)) else 0.0
        test, shown, p = "F", f"F({extra}, {more.degrees})", fdtrc(extra, more.degrees, statistic)
    else:
        statistic = max(2 * (_log_likelihood(more) - _log_likelihood(less)), 0.0)
        test, shown, p = "likelihood-ratio", f"likelihood-ratio chi-square({extra})", chdtrc(extra, statistic)
    extras = f"{larger} model's {counted(extra, 'extra parameter')}"
    need = f"need {extras}" if p < 1 - LEVEL else f"show no need for {extras}, so {smaller} one will do"
    conclusion = f"The data {need}: {shown} = {figure(statistic, 3)}, p = {figure(p, 2)}."
    return found(test, statistic, float(p), extra, conclusion=conclusion)


def _require_same_data(first: Result, second: Result) -> None:
    ours, theirs = first.run.problem, second.run.problem
    if ours.rows is None or theirs.rows is None or first.groups or second.groups:
        raise InputError("Only two single fits to the rows of a table can be compared.")
    if not np.array_equal(ours.rows, theirs.rows):
        counts = f"{len(ours.rows):,} and {len(theirs.rows):,}"
        raise InputError(f"The two models use different rows ({counts}). Leave out the same rows from both.")
    if ours.report.forecast and theirs.report.forecast:
        same = np.array_equal(ours.report.forecast.observed, theirs.report.forecast.observed)
    else:
        lefts = [fit.run.spec.formula.partition(";")[0].rpartition("~")[0] for fit in (first, second)]
        same = len({left.replace(" ", "") for left in lefts} - {""}) < 2
    if not same:
        raise InputError("The two models have different responses, so cannot be compared. Use one left side.")


def _sampling(result: Result) -> Sampling:
    sampling = result.run.problem.report.sampling(result.run.end)
    if isinstance(sampling, str) or math.isnan(_log_likelihood(sampling)):
        raise InputError(f"This {result.run.spec.model} fit has no likelihood by which to compare it.")
    return sampling


def _log_likelihood(sampling: Sampling) -> float:
    """A partial or a restricted one will do, but not a penalised one."""
    names = (f"{kind}log-likelihood" for kind in ("", "partial ", "REML "))
    return next((sampling.statistics[name] for name in names if name in sampling.statistics), math.nan)


def _lowest(result: Result) -> Sample:
    objective, point = result.run.problem.objective, result.run.end[None]
    value = objective.value(point)
    return Sample(point[0], float(value[0]), float(objective.error(point, value)[0]))


def _corrected(result: Result, sampling: Sampling) -> float:
    """AIC corrected for few rows (Hurvich and Tsai, 1989)."""
    aic = sampling.statistics["AIC"]
    count = float(np.round(aic / 2 + _log_likelihood(sampling)))
    spare = (result.rows_used or 0) - count - 1
    return aic + 2 * count * (count + 1) / spare if spare > 0 else math.inf


def _options(result: Result) -> dict[str, object]:
    return {name: value for name, value in result.run.spec.options.items() if value}


def _nested(small: Result, large: Result, squares: bool) -> bool:
    """Whether the larger model can be the smaller one. With `squares`, both are least squares."""
    ours, theirs, own = small.run.problem, large.run.problem, small.run.end
    nudged = np.where(ours.geometry.held, own, own * (1 - scattered(len(own)) / 100))
    points = np.array([own, nudged if ours.geometry.simplex is None else own])
    wanted, geometry = ours.objective.value(points), theirs.geometry
    places = {name: place for place, name in enumerate(ours.names)}
    sources = np.array([
        places.get(name, places.get(name.partition("[")[0], places.get(name.removesuffix(".Intercept"), -1)))
        for name in theirs.names
    ])  # fmt: skip

    def images(extras: tuple[float, ...] | float) -> Array:
        """Those points in the larger model, with its levels made equal and those values for the rest."""
        found = points[:, sources]
        found[:, sources < 0] = extras
        return np.where(geometry.held, large.run.end, found.clip(geometry.lower, geometry.upper))

    count = int((sources < 0).sum())
    for extras in product((0.0, 1.0), repeat=count) if count <= TRIED else [0.0]:
        if np.allclose(theirs.objective.value(images(extras)), wanted, SAME, 0):
            return True
    if (match := _mimic(small, large)) is None:
        return False
    # The same means must also give the same objective, or else the two differ in their kind of noise.
    point = np.where(match[1], images(0.0)[0], match[0])
    return squares or bool(np.isclose(theirs.objective.value(point[None])[0], wanted[0], MATCHED, 0))


def _mimic(small: Result, large: Result) -> tuple[Array, Mask] | None:
    """Where the larger model matches the smaller however it is written, and the parameters that were idle."""
    point, geometry = large.run.end, large.run.problem.geometry
    rows = np.sort(np.random.default_rng(0).permutation(small.rows_used or 0)[: ROWS + 10 * len(point)])
    ours, theirs = (fit.run.problem.report.likeness(rows) for fit in (small, large))
    if ours is None or theirs is None:
        return None
    goal, free, sizes = ours(small.run.end[None])[0], ~geometry.held, np.abs(point) + 1e-300
    size, trial, idle = np.ptp(goal) or np.abs(goal).max() or 1.0, point.copy(), geometry.held.copy()

    def misses(shares: Array) -> Array:
        trial[free] = shares * sizes[free]
        return np.asarray(np.nan_to_num((theirs(trial[None])[0] - goal) / size, nan=1e9).clip(-1e9, 1e9))

    start, lower, upper = (np.array([point, geometry.lower, geometry.upper]) / sizes)[:, free]
    best = least_squares(misses, start, bounds=(lower, upper), x_scale="jac", gtol=1e-15, max_nfev=200)
    trial[free], idle[free] = best.x * sizes[free], ~np.asarray(best.jac).any(axis=0)
    return (trial, idle) if np.abs(best.fun).max() < MATCHED else None
