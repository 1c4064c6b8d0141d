"""scipy's `minimize` and `curve_fit`, with a verdict."""

import warnings
from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import replace
from types import SimpleNamespace
from typing import Any

import numpy as np

from .core.errors import InputError
from .core.findings import Remedy
from .core.spec import Spec
from .fitting import fit_spec
from .models.code.arguments import curve_spec, function_spec
from .optimize.methods import FOREIGN, METHODS
from .optimize.methods.scipy import PREFIX
from .result import Result

SETTINGS = ("start", "fix", "bound", "exclude", "max_iter", "tol", "seed")
SCIPY_WORDS = {"maxiter": "max_iter"} | dict.fromkeys(["maxfev", "maxfun", "max_nfev"], "max_evaluations")
NEEDLESS = {"hessp", "check_finite", "nan_policy", "ftol", "xtol", "gtol", "epsfcn", "x_scale"}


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
    if callback:  # As in scipy, the name of its argument says what it is given.
        whole = "intermediate_result" in getattr(getattr(callback, "__code__", None), "co_varnames", ())
        for x, value in zip(result.run.trace.points[1:].copy(), result.run.trace.objective[1:], strict=True):
            callback(SimpleNamespace(x=x, fun=value) if whole else x)
    return result


def fit_curve(
    f: Callable[..., Any],
    xdata: Any,
    ydata: Any,
    p0: Any = None,
    sigma: Any = None,
    absolute_sigma: bool = False,
    bounds: Any = (-np.inf, np.inf),
    method: str | None = "auto",
    jac: Any = None,
    *,
    names: Sequence[str] | None = None,
    **settings: Any,
) -> Result:
    """Fit `f(xdata, *parameters)` to `ydata` by least squares, as scipy's `curve_fit`. It needs no `p0`.

    Rows whose `ydata` is missing are dropped. Other keywords are as for `minimize`.
    """
    spec = curve_spec(f, xdata, ydata, p0, sigma, absolute_sigma, bounds, jac, names)
    return _fitted(spec, method, **settings)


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
    if not isinstance(method := method or "auto", str):
        raise InputError(f"method must be a name, such as 'scipy:BFGS', not {method!r}.")
    if method.casefold() not in METHODS and PREFIX + method.casefold() in FOREIGN:
        method = PREFIX + method  # Such as "L-BFGS-B", which only scipy has.
    if not method.casefold().startswith(PREFIX):
        general.pop("tol", None)  # Ours run to the function's own precision, which meets any tolerance.
    with warnings.catch_warnings(action="ignore"):  # The probes take the function to where it may grumble.
        result = fit_spec(None, replace(spec.with_options(**given), method=method, **general), remedies)
    offered = [replace(one, keywords=_keywords(one, result.run.spec)) for one in result.remedies]
    return replace(result, remedies=offered)


def _keywords(remedy: Remedy, old: Spec) -> dict[str, Any]:
    """What to add to the call. A remedy that searched for its start gets its own answer as one."""
    answer = {name: x for name, x in remedy.estimates.items() if name not in remedy.spec.fix}
    new = replace(remedy.spec, start=remedy.spec.start or answer)
    before, after = (
        {key: vars(one)[key] for key in ("method", *SETTINGS)} | {**one.options} for one in (old, new)
    )
    return {key: value for key, value in after.items() if before.get(key) != value}
