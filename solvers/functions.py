"""scipy's `minimize` and `curve_fit`, with a verdict."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from types import SimpleNamespace
from typing import Any, cast

import numpy as np

from .core.errors import InputError
from .core.findings import Remedy
from .core.spec import Spec
from .fitting import fit_spec
from .models.code.arguments import Entrusted, curve_spec, function_spec
from .optimize.methods import FOREIGN, METHODS
from .optimize.methods.scipy import PREFIX
from .result import Result

SETTINGS = ("start", "fix", "bound", "exclude", "max_iter", "tol", "seed")
SCIPY_WORDS = {"maxiter": "max_iter"} | dict.fromkeys(["maxfev", "maxfun", "max_nfev"], "max_evaluations")
TUNING = {"ftol", "xtol", "gtol", "x_scale", "diff_step"}  # Keywords of curve_fit that only its methods heed,
NEEDLESS = {"hessp", "check_finite", "nan_policy", "epsfcn"}  # and others that change no answer here.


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
    spec = function_spec(
        fun, {"x0": x0, "args": args, "jac": jac, "hess": hess, "bounds": bounds, "names": names}
    )
    result = _fitted(spec, method, dict(options or {}), max_evaluations=max_evaluations, **settings)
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
    data = {"xdata": xdata, "ydata": ydata, "sigma": sigma, "absolute_sigma": absolute_sigma}
    spec = curve_spec(f, data | {"p0": p0, "bounds": bounds, "jac": jac, "names": names})
    return _fitted(spec, method, {}, **settings)


def _fitted(
    spec: Spec, method: str | None, options: dict[str, Any], remedies: bool = True, **settings: Any
) -> Result:
    """scipy's own methods get its `options`. Of those, ours heed only the limits."""
    method = _method(method or "auto")
    foreign = method.casefold().startswith(PREFIX)
    given = {name: value for name, value in (options | settings).items() if value is not None}
    theirs = TUNING | NEEDLESS | (options.keys() - (["maxiter"] if foreign else SCIPY_WORDS))
    tuning = {name: given.pop(name) for name in theirs & given.keys()}
    tuning.pop("disp", None)
    if ignored := tuning.keys() & (NEEDLESS if foreign else theirs):
        warnings.warn(f"Newtonscope ignores these options: {', '.join(sorted(ignored))}", stacklevel=3)
    cast(Entrusted, spec.formula).code.tuning = {name: tuning[name] for name in tuning.keys() - ignored}
    if not foreign:
        given.pop("tol", None)  # Ours run to the function's own precision, which meets any tolerance.
    given = {SCIPY_WORDS.get(name, name): value for name, value in given.items()}
    general = {name: given.pop(name) for name in SETTINGS if name in given}
    for name in general.keys() & {"start", "fix", "bound"}:
        general[name] = {**getattr(spec, name), **general[name]}
    with warnings.catch_warnings(action="ignore"):  # The probes take the function to where it may grumble.
        result = fit_spec(None, replace(spec.with_options(**given), method=method, **general), remedies)
    offered = [replace(one, keywords=_keywords(one, result.run.spec)) for one in result.remedies]
    return replace(result, remedies=offered)


def _method(name: str) -> str:
    """A name that only scipy has, such as L-BFGS-B, means scipy's."""
    if not isinstance(name, str):
        raise InputError(f"method must be a name, such as 'scipy:BFGS', not {name!r}.")
    return PREFIX + name if name.casefold() not in METHODS and PREFIX + name.casefold() in FOREIGN else name


def _keywords(remedy: Remedy, old: Spec) -> dict[str, Any]:
    """What to add to the call. A remedy that searched for its start gets its own answer as one."""
    answer = {name: x for name, x in remedy.estimates.items() if name not in remedy.spec.fix}
    new = replace(remedy.spec, start=remedy.spec.start or answer)
    before, after = (
        {key: vars(one)[key] for key in ("method", *SETTINGS)} | {**one.options} for one in (old, new)
    )
    return {key: value for key, value in after.items() if before.get(key) != value}
