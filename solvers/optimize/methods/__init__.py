"""The catalogue of methods, and which suit a problem."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

from ...core.errors import InputError, near_miss
from ...geometry import Geometry
from ...problem import Problem
from .curvature import Bfgs, Identity, Source
from .guards import LineSearch, Projecting, TrustRegion
from .nelder_mead import NelderMead
from .newton import Newton
from .state import State, Status, Stepper
from .surrogate import Surrogate

__all__ = ["METHODS", "Method", "State", "Status", "Stepper", "choose", "unsuitable"]


@dataclass(frozen=True)
class Method:
    name: str
    label: str
    summary: str
    on: Callable[[Problem, Geometry, float | None], Stepper]
    needs: Literal["derivatives", "expected curvature", "values", "surrogate"]
    limit: int  # Iterations, by default.

    @property
    def guarded(self) -> bool:
        """Whether it only ever goes downhill."""
        stepper: Any = self.on.func if isinstance(self.on, partial) else self.on
        return bool(stepper.guarded)

    @property
    def plodding(self) -> bool:
        """Whether it takes many cheap steps, so that an experiment must allow it more of them."""
        return self.needs in ("values", "surrogate")

    @property
    def title(self) -> str:
        """For the middle of a sentence."""
        label = self.label.partition(" (")[0]
        return (
            label[0].lower() + label[1:]
            if self.name.startswith(("damped", "trust", "gradient", "variable"))
            else label
        )


EXACT, EXPECTED = Source("exact"), Source("expected")
METHODS = {
    method.name: method
    for method in (
        Method(
            "newton",
            "Newton-Raphson (full steps)",
            "Jumps to where the quadratic model is level, with no safeguard.",
            partial(Newton, source=EXACT),
            "derivatives",
            200,
        ),
        Method(
            "damped-newton",
            "Damped Newton",
            "Newton's direction, turned downhill and shortened until the objective improves.",
            partial(LineSearch, source=EXACT),
            "derivatives",
            1_000,
        ),
        Method(
            "trust-region",
            "Trust-region Newton",
            "The best step within a region where the quadratic model has proved reliable.",
            partial(TrustRegion, source=EXACT),
            "derivatives",
            1_000,
        ),
        Method(
            "fisher",
            "Fisher scoring (full steps)",
            "Newton with the expected curvature. For least squares this is Gauss-Newton.",
            partial(Newton, source=EXPECTED),
            "expected curvature",
            200,
        ),
        Method(
            "levenberg-marquardt",
            "Levenberg-Marquardt",
            "Gauss-Newton or Fisher scoring, damped to stay within a trust region.",
            partial(TrustRegion, source=EXPECTED),
            "expected curvature",
            2_000,
        ),
        Method(
            "variable-projection",
            "Variable projection",
            "Levenberg-Marquardt that solves exactly for the linear parameters after each step.",
            partial(Projecting, source=EXPECTED),
            "expected curvature",
            500,
        ),
        Method(
            "bfgs",
            "BFGS",
            "Learns the curvature from how the gradient changes along the path.",
            partial(LineSearch, source=Bfgs()),
            "derivatives",
            2_000,
        ),
        Method(
            "gradient-descent",
            "Gradient descent",
            "Straight down the slope, ignoring how the surface curves.",
            partial(LineSearch, source=Identity()),
            "derivatives",
            5_000,
        ),
        Method(
            "nelder-mead",
            "Nelder-Mead",
            "Tumbles a simplex downhill, using no derivatives.",
            NelderMead,
            "values",
            10_000,
        ),
        Method(
            "em",
            "EM",
            "Shares the rows among the components, then refits each component.",
            Surrogate,
            "surrogate",
            10_000,
        ),
        Method(
            "mm",
            "MM",
            "Minimises a simpler function that touches the objective and lies above it.",
            Surrogate,
            "surrogate",
            10_000,
        ),
    )
}


def unsuitable(name: str, problem: Problem) -> str | None:
    """Why the method cannot work on this problem; None if it can."""
    if name == "auto":
        return None
    geometry = problem.geometry
    match METHODS[name].needs:
        case "surrogate" if problem.surrogate != name:
            return "it is for mixtures" if name == "em" else "it is for absolute loss and logistic regression"
        case "derivatives" | "expected curvature" if not problem.differentiable:
            return "it follows derivatives, and this objective has kinks at its optimum"
        case "expected curvature" if not problem.has_expected_curvature:
            return "it needs an expected curvature, which only regression models have"
        case _ if name == "variable-projection" and not problem.separable:
            return "it needs a typed curve with both linear and nonlinear parameters"
        case "values" if not geometry.flat or geometry.simplex is not None:
            return "its simplex cannot follow this model's constraint"
    return problem.refuses(name)


def choose(name: str, problem: Problem) -> Method:
    name = name.casefold()
    if name == "auto":
        return METHODS[problem.preferred_method]
    if name not in METHODS:
        hint = near_miss(name, METHODS)
        advice = f"Did you mean {hint}?" if hint else f"Choose from auto, {', '.join(METHODS)}."
        raise InputError(f"There is no method called {name!r}. {advice}")
    if reason := unsuitable(name, problem):
        others = ", ".join(other for other in METHODS if not unsuitable(other, problem))
        raise InputError(f"The method {name} does not suit this model: {reason}. Choose from auto, {others}.")
    return METHODS[name]
