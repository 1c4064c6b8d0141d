"""scipy's `minimize` and `curve_fit`, with a verdict."""

import warnings
from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import replace
from typing import Any

import numpy as np

from .core.errors import InputError
from .core.spec import Spec
from .fitting import fit_spec
from .models.code.arguments import curve_spec, function_spec
from .optimize.methods import FOREIGN, METHODS
from .optimize.methods.scipy import PREFIX
from .result import Result

SETTINGS = ("start", "fix", "bound", "exclude", "max_iter", "tol", "seed")
SCIPY_WORDS = {
    "maxiter": "max_iter",
    "maxfev": "max_evaluations",
    "maxfun": "max_evaluations",
    "max_nfev": "max_evaluations",
}
NEEDLESS = {"hessp", "jac", "check_finite", "nan_policy", "ftol", "xtol", "gtol", "epsfcn", "x_scale"}


def minimize(
    fun: Callable[..., Any],
    x0: Any,
    args: Any = (),
    jac: Any = None,
    hess: Any = None,
    bounds: Any = None,
    method: str | None = "auto",
    names: Sequence[str] | None = None,
    max_evaluations: int | None = None,
    *,
    options: Mapping[str, Any] | None = None,
    constraints: Any = (),
    callback: Callable[[Any], object] | None = None,
    **settings: Any,
) -> Result:
    """Minimise `fun(x, *args)` from `x0`, and say how it went. Arguments mean what they mean in scipy.

    `method="scipy:BFGS"` judges scipy's own run, and `max_iter=0` judges `x0` as someone's final estimates.
    `max_evaluations` covers run, diagnosis and remedies. Other keywords are those of `fit`.
    """
    if constraints:
        raise InputError("Constraints other than bounds are not supported. Build them into the parameters.")
    given = {key: value for key, value in (options or {}).items() if key != "disp"}
    _ignore(given, given.keys() - SCIPY_WORDS.keys())
    settings = {"max_evaluations": max_evaluations} | given | settings
    spec = function_spec(fun, x0, args, jac, hess, bounds, names)
    result = _fitted(spec, method, **settings)
    if callback:
        for point in result.run.trace.points[1:]:
            callback(point.copy())
    return result


def fit_curve(
    f: Callable[..., Any],
    xdata: Any,
    ydata: Any,
    p0: Any = None,
    sigma: Any = None,
    absolute_sigma: bool = False,
    bounds: Any = (-np.inf, np.inf),
    *,
    method: str | None = "auto",
    names: Sequence[str] | None = None,
    **settings: Any,
) -> Result:
    """Fit `f(xdata, *parameters)` to `ydata` by least squares, as scipy's `curve_fit`. It needs no `p0`.

    Rows whose `ydata` is missing are dropped. Other keywords are as for `minimize`.
    """
    return _fitted(curve_spec(f, xdata, ydata, p0, sigma, absolute_sigma, bounds, names), method, **settings)


def _ignore(settings: dict[str, Any], names: Set[str]) -> None:
    """scipy's means of tuning a method, which change no answer here."""
    if names:
        warnings.warn(f"Newtonscope ignores these options: {', '.join(sorted(names))}", stacklevel=3)
    for name in names:
        del settings[name]


def _fitted(spec: Spec, method: str | None, remedies: bool = True, **settings: Any) -> Result:
    given = {SCIPY_WORDS.get(name, name): value for name, value in settings.items() if value is not None}
    _ignore(given, given.keys() & NEEDLESS)
    general = {name: given.pop(name) for name in SETTINGS if name in given}
    for name in general.keys() & {"start", "fix", "bound"}:
        general[name] = {**getattr(spec, name), **general[name]}
    method = method or "auto"
    if (
        isinstance(method, str)
        and method.casefold() not in ("auto", *METHODS)
        and PREFIX + method.casefold() in FOREIGN
    ):
        method = PREFIX + method  # Such as "L-BFGS-B", which only scipy has.
    if not str(method).casefold().startswith(PREFIX):
        general.pop("tol", None)  # Ours run to the function's own precision, which meets any tolerance.
    with warnings.catch_warnings(action="ignore"):  # The probes take the function to where it may grumble.
        result = fit_spec(None, replace(spec.with_options(**given), method=method, **general), remedies)
    offered = [
        replace(one, keywords=_keywords(one.spec, result.run.spec, one.estimates)) for one in result.remedies
    ]
    return replace(result, remedies=offered)


def _keywords(remedy: Spec, spec: Spec, estimates: dict[str, float]) -> dict[str, Any]:
    """What to add to the call. A remedy that searched for its start gets its own answer as one."""
    remedy = replace(
        remedy, start=remedy.start or {name: x for name, x in estimates.items() if name not in remedy.fix}
    )
    changed = {
        name: getattr(remedy, name)
        for name in ("method", *SETTINGS)
        if getattr(remedy, name) != getattr(spec, name)
    }
    return changed | {
        name: value for name, value in remedy.options.items() if spec.options.get(name) != value
    }
