"""From the arguments of scipy's `minimize` and `curve_fit`, or the same names in a .py file, to a spec."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...core.errors import InputError
from ...core.parameters import named
from ...core.phrases import counted
from ...core.spec import Bound, Spec
from ...numerics.arrays import Array
from ..parts.rows import require_size
from .calls import Code, Entrusted


def function_spec(
    fun: Callable[..., Any],
    x0: Any,
    args: Any = (),
    jac: Any = None,
    hess: Any = None,
    bounds: Any = None,
    names: Sequence[str] | None = None,
) -> Spec:
    if names is None and isinstance(x0, dict):
        names, x0 = list(x0), list(x0.values())
    elif names is None and all(isinstance(label, str) for label in getattr(x0, "keys", lambda: [0])()):
        names = list(x0.keys())  # As of a pandas Series.
    start = _numbers(x0, "x0").ravel()
    labels = _names(names or [f"x{index}" for index in range(len(start))], start)
    if bounds is None or hasattr(bounds, "lb"):
        sides = _sides(labels, getattr(bounds, "lb", -np.inf), getattr(bounds, "ub", np.inf))
    elif any(np.size(pair) != 2 for pair in bounds):
        raise InputError("bounds must hold a pair (low, high) for each parameter, with None for no bound.")
    else:
        lows, highs = zip(*bounds, strict=True)
        sides = _sides(
            labels, [-np.inf if x is None else x for x in lows], [np.inf if x is None else x for x in highs]
        )
    # scipy's words for a scheme of differences, such as "3-point", all mean that there is no derivative.
    jac, hess = jac if callable(jac) else jac is True, hess if callable(hess) else None
    return _spec(Code(fun, labels, start, args if isinstance(args, tuple) else (args,), jac, hess), sides)


def curve_spec(
    f: Callable[..., Any],
    xdata: Any,
    ydata: Any,
    p0: Any = None,
    sigma: Any = None,
    absolute_sigma: bool = False,
    bounds: Any = (-np.inf, np.inf),
    names: Sequence[str] | None = None,
) -> Spec:
    observed = _numbers(ydata, "ydata").ravel()
    if isinstance(xdata, list | tuple | np.ndarray) or getattr(xdata, "ndim", 0) == 1:
        xdata = _numbers(xdata, "xdata")
        if xdata.ndim == 1 and len(observed) % max(len(xdata), 1):
            raise InputError(f"xdata has {counted(len(xdata), 'value')}, but ydata has {len(observed):,}.")
        if not np.isfinite(xdata).all():
            raise InputError("xdata has missing or infinite values. Leave those rows out.")
    start = None if p0 is None else _numbers(p0, "p0").ravel()
    names = names or _signature(f, start)
    labels = _names(names, start := np.full(len(names), np.nan) if start is None else start)
    if sigma is not None:
        sigma, count = _numbers(sigma, "sigma"), len(observed)
        sigma = np.full(count, sigma.item()) if sigma.size == 1 else sigma
        sigma = sigma.ravel() if sigma.size == count else sigma
        if sigma.shape not in ((count,), (count, count)):
            raise InputError(
                f"sigma must have {counted(count, 'value')}, like ydata, or be their covariance matrix."
            )
        spreads = (
            sigma[np.isfinite(observed)] if sigma.ndim == 1 else np.linalg.eigvalsh(np.nan_to_num(sigma))
        )
        if not (spreads > 0).all():
            raise InputError("sigma must be above zero in every row or, as a matrix, positive definite.")
    if not hasattr(bounds, "lb") and len(bounds) != 2:
        raise InputError("For a curve, bounds is a pair: the lower bounds, then the upper ones.")
    sides = _sides(labels, *((bounds.lb, bounds.ub) if hasattr(bounds, "lb") else bounds))
    spec = _spec(
        Code(
            f,
            labels,
            start,
            xdata=xdata,
            ydata=observed,
            sigma=sigma,
            series=ydata if hasattr(ydata, "to_frame") else None,
        ),
        sides,
    )
    return spec.with_options(absolute_sigma=True) if absolute_sigma else spec


def _spec(code: Code, sides: Array) -> Spec:
    """As in scipy, equal bounds fix a parameter, and a start outside its bounds is moved onto them."""
    if not callable(code.function):
        raise InputError(
            f"The first argument must be a function, not {code.function!r}. For a formula, use fit."
        )
    code.start[:] = code.start.clip(*sides)
    pairs: dict[str, Bound] = dict(zip(code.names, map(tuple, sides.T.tolist()), strict=True))
    fix = {name: low for name, (low, high) in pairs.items() if low == high and low is not None}
    return Spec(
        "python",
        Entrusted(getattr(code.function, "__name__", type(code.function).__name__), code),
        start={name: x for name, x in named(code.names, code.start).items() if x == x and name not in fix},
        fix=fix,
        bound={name: pair for name, pair in pairs.items() if pair != (-np.inf, np.inf) and name not in fix},
    )


def _numbers(values: Any, what: str) -> Array:
    try:
        return np.array(values, float, ndmin=1)
    except TypeError, ValueError:
        raise InputError(f"{what} must be numbers, not {repr(values)[:60]}.") from None


def _names(names: Sequence[str], start: Array) -> tuple[str, ...]:
    if not len(start):
        raise InputError("There is no parameter to fit.")
    if len(set(names)) != len(start) or len(names) != len(start):
        raise InputError(
            f"The start has {counted(len(start), 'value')}, which need as many different names: not "
            f"{list(names)}."
        )
    require_size(len(start), "The function")
    return tuple(map(str, names))


def _sides(names: tuple[str, ...], low: Any, high: Any) -> Array:
    try:
        return np.array([np.broadcast_to(np.array(side, float), len(names)) for side in (low, high)])
    except TypeError, ValueError:
        raise InputError(f"bounds must give numbers for {counted(len(names), 'parameter')}.") from None


def _signature(f: Callable[..., Any], start: Array | None) -> list[str]:
    """The arguments after x. As in scipy, a start says how many of them are fitted."""
    try:
        arguments = list(inspect.signature(f).parameters.values())
    except TypeError, ValueError:
        arguments = []
    names = [one.name for one in arguments if one.kind in (one.POSITIONAL_ONLY, one.POSITIONAL_OR_KEYWORD)][
        1:
    ]
    open_ended = not arguments or any(one.kind == one.VAR_POSITIONAL for one in arguments)
    if start is None and open_ended and callable(f):
        raise InputError("The function does not say how many parameters it has. Give p0 or names.")
    if start is None:
        return names or ["p0"] * (not callable(f))
    return (names + [f"p{index}" for index in range(len(names), len(start))] * open_ended)[: len(start)]
