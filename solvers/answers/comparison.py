"""Which of two fits to the same rows is better: by a test if one extends the other, and else by AICc."""

import math
from dataclasses import replace
from itertools import product

import numpy as np
lazy from scipy.optimize import least_squares
lazy from scipy.special import chdtrc, fdtrc

from ..core.answers import Comparison
from ..core.errors import InputError
from ..core.phrases import counted, figure
from ..inference import LEVEL
from ..numerics.arrays import Array, scattered
from ..probes.tolerances import Sample
from ..problem import Sampling
from ..result import Result

SAME = 1e-7  # Two models that agree to this share are one.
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
    (aic, aicc), (other_aic, other_aicc) = _criteria(result), _criteria(other)
    untested = Comparison(None, None, None, None, aic, other_aic, aicc, other_aicc, "", other)
    for fit, name in ((result, "This"), (other, "The other")):
        if fit.verdict != "converged":
            return replace(
                untested,
                conclusion=f"{name} model has no sound fit ({fit.title.lower()}), so none is preferred.",
            )
    small, large = sorted((result, other), key=lambda fit: fit.run.problem.geometry.dimension)
    extra = large.run.problem.geometry.dimension - small.run.problem.geometry.dimension
    if not (extra and _alike(small, large) and (_embeds(small, large) or _mimics(small, large))):
        gap = other_aicc - aicc if math.isfinite(other_aicc - aicc) else other_aic - aic
        better = (
            f"{'This' if gap > 0 else 'The other'} model is better"
            if abs(gap) >= CLEAR
            else "Neither is clearly better"
        )
        scores = f"AICc {aicc:.1f} against {other_aicc:.1f}"
        return replace(
            untested, conclusion=f"{better} ({scores}); no test applies, as neither model extends the other."
        )

    less, more = _sampling(small), _sampling(large)
    if more.degrees and "deviance" in more.statistics:  # The noise is estimated, as in R's anova.
        gain = less.statistics["deviance"] - more.statistics["deviance"]
        noise = more.variance or more.statistics.get("dispersion", 0.0)
        statistic = float(np.divide(gain / extra, noise)) if _lowest(large).beats(_lowest(small)) else 0.0
        found = replace(
            untested, test="F", statistic=statistic, p=float(fdtrc(extra, more.degrees, statistic))
        )
        shown = f"F({extra}, {more.degrees})"
    else:
        statistic = max(2 * (_log_likelihood(more) - _log_likelihood(less)), 0.0)
        found = replace(
            untested, test="likelihood-ratio", statistic=statistic, p=float(chdtrc(extra, statistic))
        )
        shown = f"likelihood-ratio chi-square({extra})"
    assert found.p is not None
    larger, smaller = ("this", "the other") if large is result else ("the other", "this")
    extras = counted(extra, "extra parameter")
    verdict = (
        f"The data need {larger} model's {extras}"
        if found.p < 1 - LEVEL
        else f"The data show no need for {larger} model's {extras}, so {smaller} one will do"
    )
    return replace(
        found,
        degrees=extra,
        conclusion=f"{verdict}: {shown} = {figure(statistic, 3)}, p = {figure(found.p, 2)}.",
    )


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
        raise InputError(
            "The two models have different responses, so they cannot be compared. Use one left side."
        )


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


def _criteria(result: Result) -> tuple[float, float]:
    """AIC, and the same corrected for few rows (Hurvich and Tsai, 1989)."""
    sampling = _sampling(result)
    aic = sampling.statistics["AIC"]
    count = float(np.round(aic / 2 + _log_likelihood(sampling)))
    spare = (result.rows_used or 0) - count - 1
    return aic, aic + 2 * count * (count + 1) / spare if spare > 0 else math.inf


def _alike(first: Result, second: Result) -> bool:
    """Whether they treat the noise in the same way."""
    specs = first.run.spec, second.run.spec
    options = [{name: value for name, value in spec.options.items() if value} for spec in specs]
    squares = _sampling(first).variance is not None and _sampling(second).variance is not None
    return options[0] == options[1] and (squares or specs[0].model == specs[1].model)


def _embeds(small: Result, large: Result) -> bool:
    """Whether the larger model becomes the smaller when its levels are made equal and its extras 0 or 1."""
    ours, theirs, own = small.run.problem, large.run.problem, small.run.end
    nudged = np.where(ours.geometry.held, own, own * (1 - scattered(len(own)) / 100))
    points = np.array([own, nudged if ours.geometry.simplex is None else own])
    places = {name: place for place, name in enumerate(ours.names)}
    sources = np.array([
        places.get(name, places.get(name.partition("[")[0], places.get(name.removesuffix(".Intercept"), -1)))
        for name in theirs.names
    ])  # fmt: skip
    count = int((extras := sources < 0).sum())
    wanted = ours.objective.value(points)
    for values in product((0.0, 1.0), repeat=count) if count <= TRIED else [(0.0,) * count]:
        images = points[:, sources]
        images[:, extras] = values
        images = np.where(
            theirs.geometry.held, large.run.end, images.clip(theirs.geometry.lower, theirs.geometry.upper)
        )
        if np.allclose(theirs.objective.value(images), wanted, SAME, 0):
            return True
    return False


def _mimics(small: Result, large: Result) -> bool:
    """Whether the larger model can match the smaller one's curve exactly, however it names its parameters."""
    ours, theirs = small.run.problem.report.forecast, large.run.problem.report.forecast
    if ours is None or theirs is None or not (ours.complete and theirs.complete):
        return False
    geometry, point = large.run.problem.geometry, large.run.end
    count, free = len(ours.observed), ~geometry.held
    rows = np.sort(np.random.default_rng(0).permutation(count)[: ROWS + 10 * len(point)])
    goal = ours.mean(ours.on(ours.table(rows))[1](small.run.end[None])[0])
    outputs, sizes = theirs.on(theirs.table(rows))[1], np.abs(point[free]) + 1e-300
    size = np.ptp(goal) or np.abs(goal).max() or 1.0

    def misses(shares: Array) -> Array:
        trial = point.copy()
        trial[free] = shares * sizes
        return np.asarray(
            np.nan_to_num((theirs.mean(outputs(trial[None])[0]) - goal) / size, nan=1e9).clip(-1e9, 1e9)
        )

    bounds = geometry.lower[free] / sizes, geometry.upper[free] / sizes
    best = least_squares(misses, point[free] / sizes, bounds=bounds, x_scale="jac", gtol=1e-14, max_nfev=200)
    return bool(np.abs(best.fun).max() < 10 * SAME)
