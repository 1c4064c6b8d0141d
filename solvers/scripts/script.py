"""A script in the making, and the steps that most models share."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ..core.errors import InputError
from ..formulas import Node, Selection
from ..models import model_named
from ..models.parts.rows import left_out, weighting
from ..numerics.arrays import Array
from ..result import Result
from .code import Code, comment, identifiers
from .starts import arrives, working_route
from .tables import Data, Source

_R_FUNCTIONS = {  # Those that base R lacks.
    "erf": "function(u) sign(u) * pchisq(2 * u^2, 1)",
    "erfc": "function(u) 2 * pnorm(-sqrt(2) * u)",
    "softplus": "function(u) pmax(u, 0) + log1p(exp(-abs(u)))",
    "xlogy": "function(x, y) x * log(ifelse(x == 0, 1, y))",
}
_IMPORTS = {
    "np": "import numpy as np",
    "pd": "import pandas as pd",
    "sm": "import statsmodels.api as sm",
    **{module: f"from scipy import {module}" for module in ("optimize", "sparse", "special", "stats")},
}


class Script(Code):
    """Every script leaves its answer in `estimates`, under Newtonscope's names, and prints it."""

    def __init__(self, result: Result, source: Source, in_r: bool) -> None:
        super().__init__(in_r)
        self.result, self.path = result, source.path
        self.problem, self.spec = result.run.problem, result.run.spec
        self.model, given = model_named(self.spec.model), self.spec.options
        self.options = {
            x.name: x.read(given[x.name]) if x.name in given else x.default for x in self.model.options
        }
        if self.spec.by:
            raise self.refuse("a fit to each level")
        if self.model.needs_data and source.frame is None:
            raise InputError("A script needs the table that was fitted. Open it again.")
        self.frame: Any = source.frame if self.model.needs_data else None
        self.weights = weighting(self.options, getattr(self.frame, "columns", ()))
        self.exclude = list(map(int, left_out(self.frame, self.spec)))
        self.also = self.weights.columns if self.weights else ()
        self.route = working_route(result, source.frame)
        self.free = ~self.problem.geometry.held
        self.fixed = self.by_name(self.route.start, free=False)
        self.variables: dict[str, str] = {}

    def by_name(self, point: Array, *, free: bool = True) -> dict[str, float]:
        entries = zip(self.problem.names, point.tolist(), self.free, strict=True)
        return {name: value for name, value, is_free in entries if is_free == free}

    def refuse(self, what: str) -> InputError:
        language = self.either("R", "Python")
        return InputError(f"No {language} script exists for {what}. Copy the command instead.")

    def refuse_limits(self) -> None:
        if self.spec.fix or self.spec.bound:
            raise self.refuse(f"the {self.model.name} model with fixed values or bounds")

    def r_fit(self, function: str, formula: str, *settings: str) -> None:
        """A call to one of R's model functions, on the data and with any weights."""
        weights = f", weights = {self.weighting(bare=True)}" if self.weights else ""
        arguments = [f"{function}({formula}, data = data{weights}", *filter(None, settings)]
        self.lines += ["fit <- " + ",\n  ".join(arguments) + ")", "print(summary(fit))"]

    # The data

    def load(self, selection: Selection, parameters: Iterable[str] = ()) -> None:
        self.variables = identifiers([*selection.columns, *parameters])
        self.data = Data(selection, self.variables, self.exclude)
        self.data.write(self, self.path)

    def column(self, name: str) -> str:
        return self.either(f"data${self.variables[name]}", f"data[{self.text(name)}]")

    def code(self, tree: Node, *, bare: bool = False, bracket: bool = False) -> str:
        """With `bare`, R will look the columns up in `data` by itself. Fixed parameters become numbers."""
        names = {
            name: self.variables[name] if bare and self.in_r else self.column(name)
            for name in tree.names("column")
        }
        for name in tree.names("parameter"):
            names[name] = self.constant(self.fixed[name]) if name in self.fixed else self.variables[name]
        return self.printed(tree.rewritten(self._as_stored), names, bracket=bracket)

    def _as_stored(self, node: Node) -> Node:
        """Writes a level as the script's data hold it: as text, or as a number."""
        for column, level in (node.operands, node.operands[::-1]) if node.kind == "compare" else ():
            if column.kind == "column" and level.kind in ("text", "number"):
                if column.name in self.data.levels:
                    stored = replace(level, kind="text", name=level.name or self.number(level.value))
                elif level.kind == "text":
                    code = self.data.selection.code(column.name, level.name)
                    stored = Node("number", level.span, value=code)
                else:
                    break
                return replace(node, operands=tuple(x if x is column else stored for x in node.operands))
        return node

    @property
    def rows(self) -> str:
        """Code for the number of rows."""
        return self.either("nrow(data)", f"len({self.column(next(iter(self.data.values)))})")

    def weighting(self, *, bare: bool = False) -> str:
        """Code for the weights; empty if there are none."""
        return self.code(self.weights.tree, bare=bare, bracket=True) if self.weights else ""

    def define_weights(self) -> None:
        even = self.either(f"rep(1, {self.rows})", f"np.ones({self.rows})")
        self.assign("weights", self.weighting() or even)

    def constant(self, value: float) -> str:
        number = self.number(value)
        return f"({number})" if number.startswith("-") else number

    # Starts and bounds

    @property
    def bounded(self) -> bool:
        geometry = self.problem.geometry
        return bool(np.isfinite([geometry.lower[self.free], geometry.upper[self.free]]).any())

    def reaches(self, method: str, limit: int = 200) -> bool:
        return arrives(self.result, self.route, method, limit)

    def start(self, *, at_optimum: bool = False) -> None:
        """Defines `start`, and with bounds `lower` and `upper`, for the free parameters."""
        if at_optimum and self.route.end is not None:
            self.note(
                f"Newtonscope got there from {_settings(self.by_name(self.route.start))}. The optimiser below"
                " lacks its safeguards and may not, so it starts from Newtonscope's estimates."
            )
            self.route = replace(self.route, start=self.route.end)
        values = {name: self.number(value) for name, value in self.by_name(self.route.start).items()}
        if self.in_r and not set(values) <= set(self.variables):
            self.assign("start", self.vector(values.values()))
        else:
            items = {self.variables[x] if self.in_r else x: values[x] for x in values}
            self.assign("start", self.named(items))
        if self.bounded:
            self.define_bounds()

    def define_bounds(self) -> None:
        self.assign("lower", self.numbers(self.problem.geometry.lower[self.free]))
        self.assign("upper", self.numbers(self.problem.geometry.upper[self.free]))

    # The ending

    def finish(self, r: str, python: str = "") -> None:
        """Given code for the free parameters' estimates, in order."""
        values, names = self.either(r, python), self.texts([*self.by_name(self.route.start), *self.fixed])
        if fixed := ", ".join(map(self.number, self.fixed.values())):
            values = self.either(f"c({values}, {fixed})", f"np.append({values}, [{fixed}])")
        self.lines.append("")
        if self.route.end is not None:
            self.note(f"Newtonscope found {_settings(self.by_name(self.route.end))}.")
        self.assign("estimates", f"{self.either('setNames', 'pd.Series')}({values}, {names})")
        self.add("print(estimates, digits = 10)", 'print(estimates.to_string(float_format="{:.10g}".format))')

    def __str__(self) -> str:
        body = "\n".join(self.lines)
        if self.in_r:
            needs = [f"{name} <- {code}" for name, code in _R_FUNCTIONS.items() if f"{name}(" in body]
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
