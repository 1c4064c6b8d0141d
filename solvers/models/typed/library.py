"""The named curves of `curves.toml`, and their formulas on a table's own columns."""

import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
lazy from pandas import DataFrame

from ...core.errors import InputError, near_miss
from ...core.spec import Spec, whole
from ...numerics.arrays import Array
from ..parts.proposals import fill_template_for
lazy from ...formulas import parse

MOST_TERMS = 20


@dataclass(frozen=True)
class NamedCurve:
    name: str
    field: str
    label: str
    curve: str
    example: Mapping[str, float]  # For two terms, if it repeats.
    span: Sequence[float]
    term: str = ""
    derived: Sequence[str] = ()
    positive: Sequence[str] = ()

    @property
    def repeats(self) -> bool:
        return bool(self.term)

    @property
    def summary(self) -> str:
        return self.template().partition(";")[0].format(x="x", y="y")

    def template(self, count: int = 1) -> str:
        """With {y} and {x} for the columns. A lone term is not numbered."""
        numbers = [str(number) for number in range(1, count + 1)] if count > 1 else [""]
        terms = " + ".join(self.term.replace("{n}", number) for number in numbers)
        derived = (clause.replace("{n}", number) for clause in self.derived for number in numbers)
        return "; ".join(["{y} ~ " + self.curve.replace("{terms}", terms), *dict.fromkeys(derived)])

    def thumbnail(self) -> tuple[Array, Array]:
        """A typical curve, over x from 0 to 1. Doses that span decades are spaced by their logarithms."""
        low, high = self.span
        x = (np.geomspace if 0 < 1_000 * low < high else np.linspace)(low, high, 80)
        curve = parse(self.template(2).partition(";")[0].partition("~")[2].format(x="x"), ["x"])
        point = np.array([[self.example[name] for name in curve.parameters]], float)
        return np.linspace(0, 1, len(x)), curve.bind({"x": x})(point).value[0]


_ENTRIES = tomllib.loads(Path(__file__).with_name("curves.toml").read_text("utf-8"))
CURVES = {name: NamedCurve(name, **entry) for name, entry in _ENTRIES.items()}


def named_curve(name: str, formula: str, frame: DataFrame | None, count: int = 1) -> str:
    """That curve, on the response and the first column of numbers in `formula`. `y ~ x` will do.

    The count of terms may follow the name instead, as in "gaussian-peaks:3".
    """
    name, _, typed = name.partition(":")
    count = whole(typed or count, "The number of terms", 1)
    if name not in CURVES:
        hint = near_miss(name, CURVES)
        advice = f"Did you mean {hint}?" if hint else "`newtonscope curves` lists them."
        raise InputError(f"There is no curve called {name!r}. {advice}")
    if count > (most := MOST_TERMS if CURVES[name].repeats else 1):
        raise InputError(f"The curve {name} has {'one term' if most == 1 else f'from 1 to {most} terms'}.")
    main = re.match(r"(?:`[^`]*`|[^;\n])*", formula.strip())
    return fill_template_for(frame, main[0] if main else "", CURVES[name].template(count))


def with_curve(spec: Spec, name: str, frame: DataFrame | None, count: int = 1) -> Spec:
    """The spec with that curve and its bounds, in place of its own formula, starts and limits."""
    formula = named_curve(name, spec.formula, frame, count)
    renamed = () if frame is None else frame.columns
    bound = {x + "_fit" * (x in renamed): (0.0, None) for x in CURVES[name.partition(":")[0]].positive}
    return replace(spec, model="nonlinear", formula=formula, start={}, fix={}, bound=bound)
