"""scipy's own optimisers, run as a user would run them, so that the diagnosis can judge their path."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
lazy from scipy.optimize import Bounds, least_squares, minimize

from ...geometry import Geometry
from ...numerics.arrays import Array
from ...numerics.cancellation import checkpoint
from ...problem import Objective
from .state import State, Status, Stepper

PREFIX = "scipy:"
LIMIT = 100_000  # Stands for scipy's own limit on iterations, which differs from method to method.


class Habits(NamedTuple):
    uses: int  # The order of derivatives that it takes,
    requires: int  # and of those without which it does not run.
    bounded: bool  # It keeps to bounds.


HABITS = {
    **dict.fromkeys(["BFGS", "CG", "lm"], Habits(1, 0, False)),
    **dict.fromkeys(["L-BFGS-B", "TNC", "SLSQP", "trf", "dogbox"], Habits(1, 0, True)),
    **dict.fromkeys(["Nelder-Mead", "Powell", "COBYLA", "COBYQA"], Habits(0, 0, True)),
    **dict.fromkeys(["dogleg", "trust-ncg", "trust-exact", "trust-krylov"], Habits(2, 2, False)),
    "Newton-CG": Habits(2, 1, False),
    "trust-constr": Habits(2, 0, True),
}
SQUARES = ("lm", "trf", "dogbox")  # curve_fit's.


def obstacle(name: str, objective: Objective) -> str | None:
    geometry = objective.geometry
    if not geometry.flat or geometry.simplex is not None or geometry.walls is not None:
        return "it is run only on problems with no constraints but bounds"
    if name in SQUARES and objective.weighted_residuals is None:
        return "it is for curves fitted by least squares"
    if geometry.constraints is not None and not HABITS[name].bounded:
        return "it ignores bounds, unlike scipy:L-BFGS-B or scipy:trf"
    if "derivatives" not in objective.offers and name not in ("Nelder-Mead", "Powell"):
        return "it expects no kinks"
    return None


class Scipy(Stepper):
    """scipy keeps the loop to itself, so one step is its whole run."""

    def __init__(self, objective: Objective, geometry: Geometry, tol: float | None, name: str) -> None:
        super().__init__(objective, geometry, tol)
        self.name, self.own_tol = name, tol

    def begin(self, starts: Array) -> State:
        values = self.value(starts)
        status = np.where(np.isfinite(values), Status.RUNNING, Status.UNDEFINED).astype(np.int8)
        return State(starts, values, status, np.ones(len(starts), bool), starts, None)

    def step(self, state: State) -> State:
        points, status = state.point.copy(), state.status.copy()
        for row, start in enumerate(state.point):
            status[row] = self.follow(start, LIMIT, partial(np.copyto, points[row]))[0]
        return State(points, self.value(points), status, state.moved, points, None)

    def follow(self, start: Array, limit: int, visit: Callable[..., None]) -> tuple[Status, str]:
        """Hands each iterate to `visit`. Gives why scipy stopped, and what it claims."""
        objective, geometry, habits = self.objective, self.geometry, HABITS[self.name]
        free, last = ~geometry.held, start

        def whole(x: Array) -> Array:
            checkpoint()
            point = start.copy()
            point[free] = x
            return point.clip(geometry.lower, geometry.upper)[None]  # COBYLA treats bounds as a wish.

        def value(x: Array) -> float:
            self.evaluations += 1
            return float(objective.value(whole(x))[0])

        def gradient(x: Array) -> Array:
            return np.asarray((objective.derivatives(whole(x), "none").gradient[0] @ geometry.dual)[free])

        def hessian(x: Array) -> Array:
            dual, local = geometry.dual[:, free], objective.derivatives(whole(x), "exact")
            return np.asarray(dual.T @ np.asarray(local.curvature)[0] @ dual)

        def residuals(x: Array) -> Array:
            assert objective.weighted_residuals
            self.evaluations += 1
            return objective.weighted_residuals(whole(x)[0])

        def callback(x: Array, *_: Any) -> None:
            nonlocal last
            if not np.array_equal(point := whole(x)[0], last) and np.isfinite(point).all():
                visit(last := point)

        given: dict[str, Any] = {"method": self.name, "callback": callback}
        if geometry.constraints is not None:
            given["bounds"] = Bounds(geometry.lower[free], geometry.upper[free])
        most = "max_nfev" if self.name in SQUARES else "maxfun" if self.name == "TNC" else "maxiter"
        options: Any = {most: max(limit, int(self.name in SQUARES))} if limit < LIMIT else {}
        options |= objective.tuning
        try:
            with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
                warnings.filterwarnings("always", "Unknown solver options")
                if self.name in SQUARES:
                    given |= {"ftol": self.own_tol, "xtol": self.own_tol} if self.own_tol else {}
                    found: Any = least_squares(residuals, start[free], **given | options)
                else:
                    order = min(habits.uses, max(habits.requires, objective.supplied))
                    given |= dict([("jac", gradient), ("hess", hessian)][:order])
                    found = minimize(value, start[free], tol=self.own_tol, options=options, **given)
        except (ValueError, np.linalg.LinAlgError) as error:
            if hasattr(error, "__notes__"):  # It comes from the user's function, and not from scipy.
                raise
            return Status.STUCK, f'fails with "{str(error).rstrip(".")}"'
        callback(found.x)
        message = str(found.message).strip().rstrip(".: ")
        tired = any(words in message.casefold() for words in ("maximum number", "limit", "max. number"))
        status = Status.SETTLED if found.success else Status.LIMIT if tired else Status.STUCK
        return status, f'reports {"success" if found.success else "failure"} ("{message}")'
