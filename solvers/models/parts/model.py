"""How a model declares itself. The window's form and the command line's flags are generated from this."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING, Any, Literal

from ...core.errors import InputError
from ...core.spec import Setting, Spec, flag, number, whole
lazy from ...problem import Problem

if TYPE_CHECKING:  # A lazy import would be loaded by the class that names it in a field.
    from pandas import DataFrame


@dataclass(frozen=True)
class Option:
    name: str  # The keyword in Python; with dashes, the flag.
    label: str
    help: str
    kind: Literal["switch", "choice", "whole", "number", "text", "column"]
    default: Setting | None = None
    choices: tuple[str, ...] = ()
    advanced: bool = False  # Folded away in the window.
    suggestions: tuple[str, ...] = ()  # For a menu, with {y} for the response.

    def read(self, value: Any) -> Setting:
        """The value as the model wants it, from a value or typed text."""
        what = f"{self.label} ({flag(self.name)})"
        match self.kind:
            case "switch":
                return bool(value)
            case "whole":
                return whole(value, what, 1)
            case "number":
                return number(value, what)
            case "choice":
                if str(value).casefold() not in self.choices:
                    raise InputError(f"{what} must be one of {', '.join(self.choices)}, not {value!r}.")
                return str(value).casefold()
        return ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)


@dataclass(frozen=True)
class Request:
    """What a model builds its problem from."""

    frame: DataFrame
    spec: Spec
    options: Mapping[str, Any]  # Every declared option, read, with defaults filled in.
    exclude: Iterable[int] = ()  # Rows, from 1: the spec's, and those that fail its condition.


@dataclass(frozen=True)
class Columns:
    """A table's usable columns by kind, from which a model proposes a formula. Names are quoted as needed."""

    usable: tuple[str, ...] = ()  # All of those below, in the table's order but the likeliest response last.
    numbers: tuple[str, ...] = ()
    binary: tuple[str, ...] = ()
    counts: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()
    groups: tuple[str, ...] = ()  # Such as the subject, who has several rows. These are not among the usable.

    @property
    def measured(self) -> tuple[str, ...]:
        """Numbers with more than two values."""
        return tuple(name for name in self.numbers if name not in self.binary)

    def regression(self, responses: tuple[str, ...], most: int = 4) -> str | None:
        """The last of `responses` on the first few other columns."""
        if not responses:
            return None
        predictors = [name for name in self.usable if name != responses[-1]]
        return f"{responses[-1]} ~ {' + '.join(predictors[:most]) or 1}"


class Question(StrEnum):
    """The headings of the model picker, in order."""

    MEASUREMENT = "Predict a measurement"
    OUTCOME = "Predict a category or a count"
    CURVE = "Fit a curve"
    DISTRIBUTION = "Fit a distribution or lifetimes"
    STRUCTURE = "Combine several columns"
    MATHEMATICS = "Optimise or solve"


@dataclass(frozen=True)
class Model:
    name: str
    label: str
    summary: str  # One line, for the picker.
    example: str  # A formula, shown in an empty field.
    build: Callable[[Request], Problem]
    propose: Callable[[Columns], str | None]
    options: tuple[Option, ...] = ()
    needs_data: bool = True
    typed: bool = False  # Names that are not columns are parameters.
    question: Question = Question.MEASUREMENT
    curves: bool = False  # A curve from the library could take the place of its formula, and lose nothing.


WEIGHTS = Option(
    "weights",
    "Weights",
    "a column or an expression such as 1/y^2, as in R's lm and glm",
    "text",
    advanced=True,
    suggestions=("1/{y}", "1/{y}^2"),
)
ERRORS = Option("errors", "Error bars", "each row's known standard deviation", "column", advanced=True)
MAXIMIZE = Option("maximize", "Maximise", "look for a maximum instead of a minimum", "switch", False)
