"""The catalogue of methods, and which suit a objective."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from ...core.errors import InputError, near_miss
from ...geometry import Geometry
from ...numerics.derivatives import Curvature
from ...problem import Need, Objective
from .curvature import AlongGradient, Bfgs, CurvatureSource, Identity
from .guards import LineSearch, Projecting, TrustRegion
from .nelder_mead import NelderMead
from .newton import Newton
from .scipy import HABITS, LIMIT, PREFIX, Scipy, obstacle
from .state import State, Status, Step, Stepper
from .surrogate import Surrogate

__all__ = [
    "FOREIGN",
    "FOR_ROOTS",
    "METHODS",
    "Method",
    "State",
    "Status",
    "Step",
    "Stepper",
    "choose",
    "own_curvature",
    "safe_method",
    "unsuitable",
]


@dataclass(frozen=True)
class Method:
    name: str
    label: str
    summary: str
    on: Callable[[Objective, Geometry, float | None], Stepper]
    needs: Need
    limit: int  # Iterations, by default.

    @property
    def guarded(self) -> bool:
        """Whether it only ever goes downhill."""
        stepper: Any = self.on.func if isinstance(self.on, partial) else self.on
        return bool(stepper.guarded)

    @property
    def many_steps(self) -> bool:
        """Whether it takes many cheap steps, so that an experiment must allow it more of them."""
        return self.needs in ("values", "em", "mm")

    @property
    def title(self) -> str:
        """For the middle of a sentence."""
        label = self.label.partition(" (")[0]
        return (
            label[0].lower() + label[1:]
            if self.name.startswith(("damped", "trust", "gradient", "steepest", "variable"))
            else label
        )


EXACT, EXPECTED = CurvatureSource("exact"), CurvatureSource("expected")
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
            "linear terms",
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
            "Secant gradient descent",
            "Straight down the slope, by a length learnt from the last step (Barzilai-Borwein).",
            partial(LineSearch, source=Identity()),
            "derivatives",
            5_000,
        ),
        Method(
            "steepest-descent",
            "Steepest descent (textbook)",
            "Straight down the slope, to about the lowest point on that line. In a valley it zigzags.",
            partial(LineSearch, source=AlongGradient()),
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
            "em",
            10_000,
        ),
        Method(
            "mm",
            "MM",
            "Minimises a simpler function that touches the objective and lies above it.",
            Surrogate,
            "mm",
            10_000,
        ),
    )
}

# For equations, Newton's method follows their tangents. That is Gauss-Newton on the sum of their squares.
FOR_ROOTS = {
    "newton": replace(
        METHODS["newton"],
        summary="Jumps to where the tangent is zero, with no safeguard.",
        on=partial(Newton, source=EXPECTED),
    ),
    "damped-newton": replace(METHODS["damped-newton"], on=partial(LineSearch, source=EXPECTED)),
}
FOREIGN = {  # Other people's, which are only run and judged.
    PREFIX + name.casefold(): Method(
        PREFIX + name,
        f"scipy's {name}",
        "scipy's own optimiser, with its claim set beside our verdict.",
        partial(Scipy, name=name),
        "derivatives",
        LIMIT,
    )
    for name in HABITS
}

LACKING: dict[Need, str] = {
    "values": "its simplex cannot follow this model's constraint or land on its exact zeros",
    "derivatives": "it follows derivatives, and this objective has kinks at its optimum",
    "expected curvature": "it needs an expected curvature, which only smooth regression models have",
    "linear terms": "it needs a typed curve with both linear and nonlinear parameters",
    "em": "it is for mixtures whose weights have no bounds",
    "mm": "it is for absolute loss and logistic regression",
}


def unsuitable(name: str, objective: Objective) -> str | None:
    """Why the method cannot work on this objective; None if it can."""
    if foreign := FOREIGN.get(name.casefold()):
        return obstacle(foreign.name.removeprefix(PREFIX), objective)
    return None if name == "auto" or METHODS[name].needs in objective.offers else LACKING[METHODS[name].needs]


def safe_method(objective: Objective) -> Method:
    """The model's most reliable method, with a safeguard even where it needs none."""
    return METHODS[
        {"newton": "damped-newton", "bfgs": "trust-region"}.get(objective.method, objective.method)
    ]


def own_curvature(objective: Objective) -> Curvature:
    """The one that the model's own method uses, and so the cheapest to trust."""
    return (
        "expected" if METHODS[objective.method].needs in ("expected curvature", "linear terms") else "exact"
    )


def choose(name: str, objective: Objective) -> Method:
    name = name.casefold()
    if name == "auto":
        return METHODS[objective.method]
    if name not in (known := METHODS | FOREIGN):
        hint = near_miss(name, (method.name for method in known.values()))
        advice = f"Did you mean {hint}?" if hint else f"Choose from auto, {', '.join(METHODS)}, scipy:NAME."
        raise InputError(f"There is no method called {name!r}. {advice}")
    if reason := unsuitable(name, objective):
        others = ", ".join(other for other in METHODS if not unsuitable(other, objective))
        raise InputError(f"The method {name} does not suit this model: {reason}. Choose from auto, {others}.")
    return FOR_ROOTS.get(name, known[name]) if "roots" in objective.offers else known[name]
