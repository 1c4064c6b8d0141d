"""What to fit and how, as plain data. Window, command line, examples, projects and remedies speak it."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from numbers import Integral
from typing import Any

from .errors import InputError
from .parameters import among

Setting = bool | int | float | str
Bound = tuple[float | None, float | None]
Cells = Mapping[str, tuple[Setting | None, ...]]  # A small table, by column.

ITERATION_LIMIT = 1_000_000
NEW_CELLS = 500_000
TEXTS = ("where", "by", "against")


@dataclass(frozen=True)
class Spec:
    """Edit one with `dataclasses.replace`. Values are checked and normalised on the way in."""

    model: str
    formula: str
    options: Mapping[str, Setting] = field(default_factory=dict)  # The model's own; see `Model.options`.
    method: str = "auto"
    start: Mapping[str, float] = field(default_factory=dict)  # Parameters left out start automatically.
    fix: Mapping[str, float] = field(default_factory=dict)
    bound: Mapping[str, Bound] = field(default_factory=dict)
    exclude: tuple[int, ...] = ()  # Rows of the table, counted from 1.
    max_iter: int | None = None
    tol: float | None = None
    seed: int = 0
    where: str = ""  # A condition that the rows must meet.
    by: str = ""  # A column, for a separate fit to each of its levels.
    against: str = ""  # The formula of a model to compare with.
    robust: bool = False  # Sandwich standard errors.
    predict: Cells = field(default_factory=dict)  # New rows, at which to predict the response.
    invert: Cells = field(default_factory=dict)  # Responses, to read off the curve.

    def __post_init__(self) -> None:
        for name in ("model", "formula", "method", *TEXTS):
            if not isinstance(getattr(self, name), str):
                raise InputError(f"The {name} must be text, not {getattr(self, name)!r}.")
        clean = {
            "options": dict(self.options),
            "start": {name: number(value, f"The start of {name}") for name, value in self.start.items()},
            "fix": {name: number(value, f"The fixed value of {name}") for name, value in self.fix.items()},
            "bound": {name: _bound(name, *sides) for name, sides in self.bound.items()},
            "exclude": tuple(sorted({whole(row, "An excluded row", 1) for row in self.exclude})),
            "seed": whole(self.seed, "The seed", 0),
            "robust": bool(self.robust),
            "predict": _cells(self.predict, "predict at"),
            "invert": _cells(self.invert, "invert"),
        }
        if self.max_iter is not None:
            clean["max_iter"] = limit = whole(self.max_iter, "The iteration limit", 0)
            if limit > ITERATION_LIMIT:
                raise InputError(f"{limit:,} iterations is past the limit of {ITERATION_LIMIT:,}.")
        if self.tol is not None:
            clean["tol"] = tol = number(self.tol, "The tolerance")
            if not 0 <= tol < 1:
                raise InputError(f"The tolerance must be between 0 and 1, such as 1e-8, not {tol:g}.")
        for name, value in clean.items():
            object.__setattr__(self, name, value)

    @classmethod
    def from_dict(cls, settings: Mapping[str, Any]) -> Spec:
        """Read what `to_dict` wrote, which may come from someone else's file."""
        try:
            return cls(**settings)
        except InputError:
            raise
        except (TypeError, AttributeError, ValueError) as error:
            known = ", ".join(entry.name for entry in fields(cls))
            raise InputError(f"These settings are damaged: they should give {known}.") from error

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def with_options(self, **options: Setting) -> Spec:
        return replace(self, options={**self.options, **options})

    def fixing(self, values: Mapping[str, float]) -> Spec:
        return replace(self, fix={**self.fix, **values})

    def only(self, names: tuple[str, ...]) -> Spec:
        """Without the starts and limits of parameters other than these."""
        start, fix, bound = among(names, self.start), among(names, self.fix), among(names, self.bound)
        return replace(self, start=start, fix=fix, bound=bound)

    def same_problem(self, other: Spec) -> bool:
        """Whether a problem built for one serves the other: they differ at most in how it is run."""
        parts = ("model", "formula", "options", "fix", "bound", "exclude", "where")
        return all(getattr(self, part) == getattr(other, part) for part in parts)

    def arguments(self) -> list[str]:
        """The command-line flags that repeat this spec, but for its tables of new rows."""
        flags = ["--model", self.model, f"--formula={self.formula}"]
        for name, value in self.options.items():
            if value is not False:
                flags.append(flag(name) if value is True else f"{flag(name)}={value}")
        flags += ["--method", self.method] if self.method != "auto" else []
        flags += [f"--start={name}={value!r}" for name, value in self.start.items()]
        flags += [f"--fix={name}={value!r}" for name, value in self.fix.items()]
        for name, sides in self.bound.items():
            flags.append(f"--bound={name}=" + ":".join("" if side is None else repr(side) for side in sides))
        flags += ["--exclude", ",".join(map(str, self.exclude))] if self.exclude else []
        for name, default in (("max_iter", None), ("tol", None), ("seed", 0)):
            flags += [flag(name), str(getattr(self, name))] if getattr(self, name) != default else []
        flags += [f"{flag(name)}={getattr(self, name)}" for name in TEXTS if getattr(self, name)]
        return flags + ["--robust"] * self.robust


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def number(value: Any, what: str) -> float:
    """A finite number from a number or from typed text."""
    try:
        result = float(value.replace("−", "-") if isinstance(value, str) else value)
    except TypeError, ValueError, OverflowError:
        result = math.nan
    if not math.isfinite(result):
        raise InputError(f"{what} must be a number such as 0.5 or 1e-5, not {value!r}.")
    return result


def whole(value: Any, what: str, least: int) -> int:
    result = int(value) if isinstance(value, Integral) else number(value, what)
    if result != int(result) or result < least:
        raise InputError(f"{what} must be a whole number, {least} or more, not {value!r}.")
    return int(result)


def _cells(table: Any, verb: str) -> Cells:
    """From a DataFrame or a mapping of columns. A missing cell is None, and a date is in ISO 8601."""

    def plain(cell: Any) -> Setting | None:
        cell = cell.item() if hasattr(cell, "item") else cell
        if isinstance(cell, Setting):
            return None if isinstance(cell, float) and not math.isfinite(cell) else cell
        return None if str(cell) in ("None", "NaT", "<NA>") else str(cell)

    if not hasattr(table, "items") or not all(hasattr(cells, "__len__") for _, cells in table.items()):
        raise InputError(f"The rows to {verb} must be a table, such as {{'x': [1, 2]}}.")
    sizes = [len(cells) for _, cells in table.items()]
    if len(set(sizes)) > 1 or 0 in sizes:
        raise InputError(f"The table to {verb} needs at least one row, and as many in every column.")
    if sum(sizes) > NEW_CELLS:
        raise InputError(f"The table to {verb} has {sum(sizes):,} cells; the limit is {NEW_CELLS:,}.")
    return {str(name): tuple(map(plain, cells)) for name, cells in table.items()}


def _bound(name: str, low: Any, high: Any) -> Bound:
    low = None if low in (None, "", -math.inf) else number(low, f"The lower bound of {name}")
    high = None if high in (None, "", math.inf) else number(high, f"The upper bound of {name}")
    if low is not None and high is not None and low >= high:
        raise InputError(f"The lower bound of {name}, {low:g}, must be below its upper bound, {high:g}.")
    return low, high
