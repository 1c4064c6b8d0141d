"""The start of a run: the user's values, and automatic ones for the rest."""

import numpy as np

from ..core.errors import InputError
from ..core.findings import Finding
from ..core.parameters import vector
from ..core.spec import Spec
from ..numerics.arrays import Array
from ..optimize.methods import Method, choose
from ..problem import LARGE, Problem
from .approach import ToLimit, ToOptimum
from .multistart import contenders
from .probes import Probes, remembered


def find_start(problem: Problem, spec: Spec) -> Array:
    geometry, probes = problem.geometry, Probes(problem, spec.seed)
    known = np.where(geometry.held, problem.objective.fixed, vector(problem.names, spec.start))
    for index, (name, value) in enumerate(zip(problem.names, known, strict=True)):
        low, high = geometry.lower[index], geometry.upper[index]
        normalised = geometry.simplex is not None and index in geometry.simplex and value >= 0
        if (value < low or value > high) and not normalised:
            raise InputError(
                f"The start {name} = {value:g} is outside its range, {low:g} to {high:g}. Move it inside."
            )
    with np.errstate(all="ignore"):
        if np.isnan(known).any():
            method, convex = choose(spec.method, problem.objective), problem.objective.convex
            known = _first_guess(probes, known) if convex else _searched(probes, (known, method))
        start: Array = geometry.feasible(known[None])[0]
    if not np.isfinite(start).all():
        raise InputError(
            "This start cannot be scaled to meet the model's constraint. Give other values, not all zero."
        )
    return start


@remembered
def _first_guess(probes: Probes, known: Array) -> Array:
    guess: Array = probes.problem.starts(probes.objective, known).guess(np.random.default_rng(probes.seed))[0]
    return guess


@remembered
def _searched(probes: Probes, asked: tuple[Array, Method]) -> Array:
    objective, (known, method) = probes.objective, asked
    starts, drawn = probes.guesses(known)
    if starts.objective is objective and len(drawn) and not _worth_searching(probes, drawn):
        return np.asarray(drawn[0])
    found = probes.on_sample(known)[1]
    if objective.cost >= LARGE and len(contenders(found).value) == 1:
        return np.asarray(found.point[0])  # With no rival, the run itself can do the work on all the rows.
    if not len((found := probes.multistart(known)).value):
        return _first_guess(probes, known)
    goal, origin, fate = found.point[0], found.origin[0], None
    if np.array_equal(known, objective.fixed, equal_nan=True) and (best := probes.best()):
        goal, origin, fate = best.landing.best.point, best.origin, best.landing.fate
    approach = ToLimit if fate and fate.verdict == "no-optimum" else ToOptimum
    return approach(probes, known, goal, origin, fate).start(method)


def _worth_searching(probes: Probes, guesses: Array) -> bool:
    """A long search from one guess would only do the run's work, and past a proved fault it must fail."""
    if len(guesses) == 1 and probes.objective.cost >= LARGE:
        return False
    own = probes.examine(guesses[0])
    final = ("separation", "collapse") if len(guesses) == 1 else ("separation",)
    return not (isinstance(own, Finding) and own.cause in final)
