"""From the arguments of scipy's `minimize` and `curve_fit`, or the same names in a .py file, to a spec."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...core.errors import InputError
from ...core.parameters import named
from ...core.phrases import counted
from ...core.spec import Spec
from ...numerics.arrays import Array
from ..parts.rows import require_size
from .calls import Code, Entrusted

NO_DERIVATIVE = (None, False, "2-point", "3-point", "cs")  # The words are scipy's schemes of differences.


def function_spec(
    fun: Callable[..., Any],
    x0: Any,
    args: Any = (),
    jac: Any = None,
    hess: Any = None,
    bounds: Any = None,
    names: Sequence[str] | None = None,
) -> Spec:
    if hasattr(x0, "keys") and all(isinstance(label, str) for label in x0.keys()):  # noqa: SIM118
        names, x0 = list(x0.keys()) if names is None else names, [x for _, x in x0.items()]
    start = np.full(len(names), np.nan) if x0 is None and names is not None else _numbers(x0, "x0").ravel()
    if np.isnan(start).any() and (x0 is not None or names is None):
        raise InputError(f"x0 must be numbers, not {x0!r}.")
    labels = _names([f"x{index}" for index in range(len(start))] if names is None else names, start)
    if bounds is not None and not hasattr(bounds, "lb"):
        if not np.iterable(bounds) or any(np.size(pair) != 2 for pair in bounds):
            raise InputError(
                "bounds must hold a pair (low, high) for each parameter, with None for no bound."
            )
        bounds = list(zip(*bounds, strict=True))
    args, jac = args if isinstance(args, tuple) else (args,), jac is True or _derivative(jac)
    return _spec(Code(fun, labels, start, args, jac, hess if callable(hess) else None), bounds)


def curve_spec(
    f: Callable[..., Any],
    xdata: Any,
    ydata: Any,
    p0: Any = None,
    sigma: Any = None,
    absolute_sigma: bool = False,
    bounds: Any = None,
    jac: Any = None,
    names: Sequence[str] | None = None,
) -> Spec:
    observed = _numbers(ydata, "ydata").ravel()
    start = None if p0 is None else _numbers(p0, "p0").ravel()
    names = _signature(f, start) if names is None else names
    start = np.full(len(names), np.nan) if start is None else start
    code = Code(f, _names(names, start), start, jac=_derivative(jac), xdata=xdata, ydata=observed)
    code.sigma = None if sigma is None else _sigma(_numbers(sigma, "sigma"), observed)
    code.x_series, code.y_series = (data if hasattr(data, "to_frame") else None for data in (xdata, ydata))
    if isinstance(xdata, list | tuple | range | np.ndarray) or getattr(xdata, "ndim", 0) == 1:
        code.xdata = x = _numbers(xdata, "xdata")
        if x.ndim == 1 and len(observed) % max(len(x), 1):
            raise InputError(f"xdata has {counted(len(x), 'value')}, but ydata has {len(observed):,}.")
        if not np.isfinite(x).all():
            raise InputError("xdata has missing or infinite values. Leave those rows out.")
    spec = _spec(code, bounds)
    return spec.with_options(absolute_sigma=True) if absolute_sigma else spec


def _spec(code: Code, bounds: Any) -> Spec:
    """As in scipy, equal bounds fix a parameter, and a start outside its bounds is moved onto them."""
    if not callable(code.function):
        raise InputError(f"The first argument must be a function, not {code.function!r}. Give fit a formula.")
    try:
        sides = (
            (bounds.lb, bounds.ub) if hasattr(bounds, "lb") else (None, None) if bounds is None else bounds
        )
        lower, upper = (np.broadcast_to(np.array(side, float), len(code.names)) for side in sides)
    except TypeError, ValueError:
        count = counted(len(code.names), "parameter")
        shape = "" if code.ydata is None else ": for a curve, the lower ones and then the upper ones"
        raise InputError(f"bounds must give numbers for {count}{shape}.") from None
    lower, upper = np.fmax(lower, -np.inf), np.fmin(upper, np.inf)  # None has become NaN.
    code.start, fix, bound = code.start.clip(lower, upper), {}, {}
    for name, low, high in zip(code.names, lower.tolist(), upper.tolist(), strict=True):
        if low == high:
            fix[name] = low
        elif (low, high) != (-np.inf, np.inf):
            bound[name] = low, high
    start = {name: x for name, x in named(code.names, code.start).items() if not (np.isnan(x) or name in fix)}
    formula = Entrusted(getattr(code.function, "__name__", type(code.function).__name__), code)
    return Spec("python", formula, start=start, fix=fix, bound=bound)


def _numbers(values: Any, what: str) -> Array:
    try:
        if not np.iscomplexobj(values):  # Its imaginary part would be dropped.
            return np.array(values, float, ndmin=1)
    except TypeError, ValueError:
        pass
    raise InputError(f"{what} must be real numbers, not {repr(values)[:60]}.")


def _derivative(jac: Any) -> Any:
    if not (callable(jac) or (isinstance(jac, str | bool | None) and jac in NO_DERIVATIVE)):
        raise InputError(f"jac must be a function, not {jac!r}. To choose a method, write method=.")
    return callable(jac) and jac


def _names(names: Sequence[str], start: Array) -> tuple[str, ...]:
    if not len(start):
        raise InputError("There is no parameter to fit.")
    if not len(set(names)) == len(names) == len(start):
        values = counted(len(start), "value")
        raise InputError(f"The start has {values}, which need as many different names: not {list(names)}.")
    require_size(len(start), "The function")
    return tuple(map(str, names))


def _sigma(sigma: Array, observed: Array) -> Array:
    """One for each row, or a covariance matrix."""
    count = len(observed)
    sigma = np.resize(sigma, count) if sigma.size in (1, count) else sigma
    if sigma.shape not in ((count,), (count, count)):
        raise InputError(f"sigma must have {count:,} values, like ydata, or be their covariance matrix.")
    spreads = sigma[np.isfinite(observed)] if sigma.ndim == 1 else np.linalg.eigvalsh(np.nan_to_num(sigma))
    if not (spreads > 0).all():
        raise InputError("sigma must be above zero in every row or, as a matrix, positive definite.")
    return sigma


def _signature(f: Callable[..., Any], start: Array | None) -> list[str]:
    """The arguments after x. As in scipy, a start says how many of them are fitted."""
    try:
        arguments = inspect.signature(f).parameters.values()
        names = [one.name for one in arguments if one.kind < one.VAR_POSITIONAL][1:]
        open_ended = any(one.kind == one.VAR_POSITIONAL for one in arguments)
    except TypeError, ValueError:
        names, open_ended = [], True
    if start is None and (open_ended or not names):
        raise InputError("The function does not say how many parameters it has. Give p0 or names.")
    count = len(names if start is None else start)
    return (names + [f"p{index}" for index in range(len(names), count) if open_ended])[:count]
