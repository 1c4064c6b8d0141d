"""Typed formulas: expressions with exact derivatives, and R-style regression designs. No text is ever run.

tokens -> grammar         text to phrases, which are then read in one of three ways:
syntax -> expression      as arithmetic, which calculus/ evaluates on the rows of a `selection`
terms -> layout -> design as a regression: `y ~ a*b` to a matrix
statements -> clauses     as a typed model: `y ~ a[g]*x + b; b ~ z` to ordinary expressions
"""

from .calculus.evaluator import Evaluator
from .clauses import Formula, Parameter, read_formula
from .design import Design, design, sole_category
from .editing import groupings, mentions, regrouped, with_main, without
from .expression import Expression, parse, quantity, where
from .layout import Term
from .selection import Selection, as_pandas, fault_of
from .statements import read_equations
from .syntax import FUNCTIONS, Node
from .tokens import MAX_PARAMETERS, quote, split

__all__ = [
    "FUNCTIONS",
    "MAX_PARAMETERS",
    "Design",
    "Evaluator",
    "Expression",
    "Formula",
    "Node",
    "Parameter",
    "Selection",
    "Term",
    "as_pandas",
    "design",
    "fault_of",
    "groupings",
    "mentions",
    "parse",
    "quantity",
    "quote",
    "read_equations",
    "read_formula",
    "regrouped",
    "sole_category",
    "split",
    "where",
    "with_main",
    "without",
]
