"""Scripts for the models whose expression the user types."""

from typing import Any

from ...formulas import Formula, parse, read_formula
from ..languages import identifiers
from ..script import Script
from .optimizers import least_squares, minimize


def objective(script: Script) -> None:
    """A function, or a loss summed over the rows."""
    has_data = script.model.needs_data
    if has_data:
        [expression] = load(script, response=False).expressions
    else:
        expression = parse(script.spec.formula)
        script.variables = identifiers(expression.parameters)
    maximize = script.options["maximize"]
    bracket = bool(script.weights or (maximize and not has_data))
    value = script.code(expression.tree, bare=True, bracket=bracket)
    if script.weights:
        value = f"{script.weighting()} * {value}"
    if has_data:
        value = f"{script.language.maths}sum({value})"
    if maximize:
        script.note("The optimiser minimises, so the sign is changed.")
        value = f"-{value}"
    scope = "c(data, parameters)" if has_data else "as.list(parameters)"
    script.add(f"objective <- function(parameters) with({scope}, {value})", "")
    define(script, "objective", value)
    minimize(script, smooth=expression.smooth)


def nonlinear(script: Script) -> None:
    formula = load(script, response=True)
    [curve], response = formula.expressions, parse(formula.response, script.frame.columns, data_only=True)
    height = script.code(curve.tree, bare=True)
    define(script, "curve", height)
    linear = len(curve.linear) == len(curve.parameters)
    least_squares(script, script.code(response.tree, bare=True), height, linear=linear)


def load(script: Script, **how: Any) -> Formula:
    spec, frame = script.spec, script.frame
    formula = read_formula(spec.formula, frame, also=script.also, exclude=script.exclude, **how)
    script.load(formula.selection, formula.parameters)
    return formula


def define(script: Script, function: str, value: str) -> None:
    """A Python function of the free parameters."""
    free = [script.variables[name] for name in script.by_name(script.route.start)]
    targets = ", ".join(free) if len(free) > 1 else f"[{free[0]}]"
    if not script.in_r:
        script.lines += [f"def {function}(parameters):", f"    {targets} = parameters", f"    return {value}"]
    script.lines.append("")
