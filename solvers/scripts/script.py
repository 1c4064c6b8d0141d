"""A script in the making, and the steps that most models share."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from inspect import cleandoc

import numpy as np
from pandas import DataFrame

from ..core.errors import InputError
from ..formulas import Node, Selection
from ..models import model_named
from ..models.parts.rows import left_out, weighting
from ..numerics.arrays import Array
from ..result import Result
from .languages import Language, R, comment, identifiers
from .printing import R_FUNCTIONS, printed
from .source import Source
from .starts import arrives, working_route
from .tables import Table

_IMPORTS = {
    "np": "import numpy as np",
    "pd": "import pandas as pd",
    "sm": "import statsmodels.api as sm",
    **{module: f"from scipy import {module}" for module in ("optimize", "sparse", "special", "stats")},
}


class Script:
    """Every script leaves its answer in `estimates`, under Newtonscope's names, and prints it."""

    def __init__(self, result: Result, source: Source, language: Language) -> None:
        self.result, self.source, self.language = result, source, language
        self.problem, self.spec = result.run.problem, result.run.spec
        self.in_r = isinstance(language, R)
        self.model = model_named(self.spec.model)
        given = self.spec.options
        self.options = {option.name: option.default for option in self.model.options}
        self.options |= {x.name: x.read(given[x.name]) for x in self.model.options if x.name in given}
        if self.spec.by:
            raise self.refuse("a fit to each level")
        frame = self.frame if self.model.needs_data else None
        self.weights = weighting(self.options, () if frame is None else frame.columns)
        self.exclude = list(map(int, left_out(frame, self.spec)))
        self.also = self.weights.columns if self.weights else ()
        self.route = working_route(result, source)
        self.free = ~self.problem.geometry.held
        self.fixed = self.by_name(self.route.start, free=False)
        self.variables: dict[str, str] = {}
        self.lines: list[str] = []

    @property
    def frame(self) -> DataFrame:
        if self.source.frame is None:
            raise InputError("A script needs the table that was fitted. Open it again.")
        return self.source.frame

    def by_name(self, point: Array, *, free: bool = True) -> dict[str, float]:
        entries = zip(self.problem.names, point.tolist(), self.free, strict=True)
        return {name: value for name, value, is_free in entries if is_free == free}

    def refuse(self, what: str) -> InputError:
        return InputError(f"No {self.language.name} script exists for {what}. Copy the command instead.")

    def refuse_limits(self) -> None:
        if self.spec.fix or self.spec.bound:
            raise self.refuse(f"the {self.model.name} model with fixed values or bounds")

    # Writing

    def either(self, r: str, python: str) -> str:
        return r if self.in_r else python

    def add(self, r: str, python: str) -> None:
        """An indented block of code in each language."""
        if block := cleandoc(self.either(r, python)):
            self.lines.append(block)

    def assign(self, name: str, code: str) -> None:
        self.lines.append(f"{name} {self.language.gets} {code}")

    def r_fit(self, function: str, formula: str, *settings: str) -> None:
        """A call to one of R's model functions, on the data and with any weights."""
        weights = f", weights = {self.weighting(bare=True)}" if self.weights else ""
        arguments = [f"{function}({formula}, data = data{weights}", *filter(None, settings)]
        self.lines += ["fit <- " + ",\n  ".join(arguments) + ")", "print(summary(fit))"]

    def note(self, text: str) -> None:
        self.lines += ["", comment(text)]

    # The data

    def load(self, selection: Selection, parameters: Iterable[str] = ()) -> None:
        used = selection.columns
        self.variables = identifiers([*used, *parameters])
        variables = {name: self.variables[name] for name in used}
        self.table = Table(self.source, selection, variables, self.exclude)
        self.lines += [*self.table.code(self.language), ""]

    def column(self, name: str) -> str:
        return self.either(f"data${self.variables[name]}", f"data[{self.language.text(name)}]")

    def code(self, tree: Node, *, bare: bool = False, bracket: bool = False) -> str:
        """With `bare`, R will look the columns up in `data` by itself. Fixed parameters become numbers."""
        names = {
            name: self.variables[name] if bare and self.in_r else self.column(name)
            for name in tree.names("column")
        }
        for name in tree.names("parameter"):
            names[name] = self.constant(self.fixed[name]) if name in self.fixed else self.variables[name]
        return printed(tree.rewritten(self._as_stored), self.language, names, bracket=bracket)

    def _as_stored(self, node: Node) -> Node:
        """Writes a level as the script's data hold it: as text, or as a number."""
        for column, level in (node.operands, node.operands[::-1]) if node.kind == "compare" else ():
            if column.kind == "column" and level.kind in ("text", "number"):
                if column.name in self.table.levels:
                    stored = replace(level, kind="text", name=level.name or self.language.number(level.value))
                elif level.kind == "text":
                    code = self.table.selection.code(column.name, level.name)
                    stored = Node("number", level.span, value=code)
                else:
                    break
                return replace(node, operands=tuple(x if x is column else stored for x in node.operands))
        return node

    @property
    def rows(self) -> str:
        """Code for the number of rows."""
        return self.either("nrow(data)", f"len({self.column(next(iter(self.table.values)))})")

    def weighting(self, *, bare: bool = False) -> str:
        """Code for the weights; empty if there are none."""
        return self.code(self.weights.tree, bare=bare, bracket=True) if self.weights else ""

    def define_weights(self) -> None:
        even = self.either(f"rep(1, {self.rows})", f"np.ones({self.rows})")
        self.assign("weights", self.weighting() or even)

    def constant(self, value: float) -> str:
        number = self.language.number(value)
        return f"({number})" if number.startswith("-") else number

    # Starts and bounds

    @property
    def bounded(self) -> bool:
        geometry = self.problem.geometry
        return bool(np.isfinite([geometry.lower[self.free], geometry.upper[self.free]]).any())

    def reaches(self, method: str, limit: int = 200) -> bool:
        return arrives(self.result, self.route, method, limit)

    def start_at_optimum(self) -> None:
        if self.route.end is not None and self.route.end is not self.route.start:
            self.note(
                f"Newtonscope got there from {_settings(self.by_name(self.route.start))}. The optimiser below"
                " lacks its safeguards and may not, so it starts from Newtonscope's estimates."
            )
            self.route = replace(self.route, start=self.route.end)

    def start(self) -> None:
        """Defines `start`, and with bounds `lower` and `upper`, for the free parameters."""
        language, values = self.language, self.by_name(self.route.start)
        if self.in_r and not set(values) <= set(self.variables):
            self.assign("start", language.numbers(values.values()))
        else:
            items = {self.variables[x] if self.in_r else x: language.number(values[x]) for x in values}
            self.assign("start", language.named(items))
        if self.bounded:
            self.assign("lower", language.numbers(self.problem.geometry.lower[self.free]))
            self.assign("upper", language.numbers(self.problem.geometry.upper[self.free]))

    # The ending

    def finish(self, values: str) -> None:
        """`values` is code for the free parameters' estimates, in order."""
        language, names = self.language, [*self.by_name(self.route.start), *self.fixed]
        if self.fixed:
            fixed = ", ".join(map(language.number, self.fixed.values()))
            values = self.either(f"c({values}, {fixed})", f"np.append({values}, [{fixed}])")
        self.lines.append("")
        if self.route.end is not None:
            self.lines.append(comment(f"Newtonscope found {_settings(self.by_name(self.route.end))}."))
        labels = language.texts(names)
        self.assign("estimates", f"{self.either('setNames', 'pd.Series')}({values}, {labels})")
        self.add("print(estimates, digits = 10)", 'print(estimates.to_string(float_format="{:.10g}".format))')

    def text(self) -> str:
        body = "\n".join(self.lines)
        if self.in_r:
            needs = [f"{name} <- {code}" for name, code in R_FUNCTIONS.items() if f"{name}(" in body]
        else:
            needs = [line for name, line in _IMPORTS.items() if re.search(rf"(?<![\w.]){name}\.\w", body)]
        fixed = self.fixed and f"Held fixed: {_settings(self.fixed)}."
        notes = [comment(note) for note in (self.spec.formula, fixed, self.route.story) if note]
        # Python would obey a "coding:" in either of the first two lines, so users' text comes later.
        heading = "\n".join([f"# {self.model.label}, from Newtonscope.", "#", *notes])
        text = "\n\n".join(part for part in (heading, "\n".join(needs), body) if part)
        return re.sub(r"\n{3,}", "\n\n", text) + "\n"


def _settings(values: Mapping[str, float]) -> str:
    return ", ".join(f"{name} = {value:.7g}" for name, value in values.items())
