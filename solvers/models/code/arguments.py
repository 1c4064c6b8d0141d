"""What the user gave: the arguments of scipy's `minimize` or `curve_fit`, or those names in a .py file."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from threading import RLock
from typing import Any, Self

import numpy as np

from ...core.errors import InputError
from ...core.parameters import named
from ...core.phrases import counted
from ...core.spec import Spec
from ...numerics.arrays import Array
from ..parts.rows import require_size

NO_DERIVATIVE = (None, False, "2-point", "3-point", "cs")  # The words are scipy's schemes of differences.


@dataclass(eq=False)
class Code:
    function: Callable[..., Any]
    names: tuple[str, ...]
    start: Array  # NaN where the user gave none.
    jac: Callable[..., Any] | bool  # True if the function returns its gradient too.
    hess: Callable[..., Any] | None = None
    args: tuple[Any, ...] = ()
    xdata: Any = None
    ydata: Array | None = None  # With this, the function is a curve.
    sigma: Array | None = None
    x_series: Any = None  # xdata and
    y_series: Any = None  # ydata as they were given, if they were pandas Series.
    tuning: dict[str, Any] = field(default_factory=dict)  # Options for scipy's own methods.
    lock: RLock = field(default_factory=RLock)  # Nobody promised that the function is safe in two threads.


class Entrusted(str):
    """A function's name as a spec's formula, carrying the function itself.

    Only `minimize`, `fit_curve` and the opening of a .py file make one. Saved or retyped it is plain text,
    so neither a project nor a formula can run anything.
    """

    code: Code

    def __deepcopy__(self, memo: object) -> Self:
        return self


def function_spec(fun: Any, given: Mapping[str, Any], label: str = "") -> Spec:
    x0, names, args, jac, hess, bounds = map(given.get, ("x0", "names", "args", "jac", "hess", "bounds"))
    if x0 is not None and hasattr(x0, "keys") and all(isinstance(key, str) for key in dict(x0)):
        names, x0 = list(dict(x0)) if names is None else names, list(dict(x0).values())
    start = np.full(len(names), np.nan) if x0 is None and names is not None else _numbers(x0, "x0").ravel()
    if np.isnan(start).any() and (x0 is not None or names is None):
        raise InputError(f"x0 must be numbers, not {x0!r}.")
    if bounds is not None and not hasattr(bounds, "lb"):
        if not np.iterable(bounds) or any(np.size(pair) != 2 for pair in bounds):
            raise InputError("bounds must give each parameter a pair (low, high), with None for no bound.")
        bounds = list(zip(*bounds, strict=True))
    names = _names([f"x{index}" for index in range(len(start))] if names is None else names, start)
    code = Code(fun, names, start, jac is True or _derivative(jac), hess if callable(hess) else None)
    code.args = args if isinstance(args, tuple) else (args,) * ("args" in given)
    return _spec(code, bounds, label)


def curve_spec(f: Any, given: Mapping[str, Any], label: str = "") -> Spec:
    xdata, ydata, p0, sigma, names = map(given.get, ("xdata", "ydata", "p0", "sigma", "names"))
    observed, start = _numbers(ydata, "ydata").ravel(), None if p0 is None else _numbers(p0, "p0").ravel()
    names = _signature(f, start) if names is None else names
    start = np.full(len(names), np.nan) if start is None else start
    code = Code(f, _names(names, start), start, _derivative(given.get("jac")), xdata=xdata, ydata=observed)
    code.sigma = None if sigma is None else _sigma(_numbers(sigma, "sigma"), observed)
    code.x_series, code.y_series = (data if hasattr(data, "to_frame") else None for data in (xdata, ydata))
    if isinstance(xdata, list | tuple | range | np.ndarray) or getattr(xdata, "ndim", 0) == 1:
        code.xdata = x = _numbers(xdata, "xdata")
        if x.ndim == 1 and len(observed) % max(len(x), 1):
            raise InputError(f"xdata has {counted(len(x), 'value')}, but ydata has {len(observed):,}.")
        if not np.isfinite(x).all():
            raise InputError("xdata has missing or infinite values. Leave those rows out.")
    spec = _spec(code, given.get("bounds"), label)
    return spec.with_options(absolute_sigma=True) if given.get("absolute_sigma") else spec


def _spec(code: Code, bounds: Any, label: str) -> Spec:
    """As in scipy, equal bounds fix a parameter, and a start outside its bounds is moved onto them."""
    if not callable(code.function):
        raise InputError(f"The first argument must be a function, not {code.function!r}. Give fit a formula.")
    sides = (bounds.lb, bounds.ub) if hasattr(bounds, "lb") else (None, None) if bounds is None else bounds
    try:
        lower, upper = (np.broadcast_to(np.array(side, float), len(code.names)) for side in sides)
    except TypeError, ValueError:
        shape = "" if code.ydata is None else ": for a curve, the lower ones and then the upper ones"
        count = counted(len(code.names), "parameter")
        raise InputError(f"bounds must give numbers for {count}{shape}.") from None
    lower, upper = np.fmax(lower, -np.inf), np.fmin(upper, np.inf)  # None has become NaN.
    code.start = code.start.clip(lower, upper)
    ranges = dict(zip(code.names, np.column_stack([lower, upper]).tolist(), strict=True))
    fix = {name: low for name, (low, high) in ranges.items() if low == high}
    bound = {name: pair for name, pair in ranges.items() if name not in fix and np.isfinite(pair).any()}
    start = {name: x for name, x in named(code.names, code.start).items() if not (np.isnan(x) or name in fix)}
    formula = Entrusted(label or getattr(code.function, "__name__", type(code.function).__name__))
    formula.code = code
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
