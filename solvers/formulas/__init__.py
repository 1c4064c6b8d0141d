"""Typed formulas: expressions with exact derivatives, and R-style regression designs. No text is ever run.

tokens -> syntax -> expression     text to a tree, which calculus/ evaluates on the rows of a `selection`
terms -> layout -> design          `y ~ a*b` to a matrix
statements -> clauses              `y ~ a[g]*x + b; b ~ z` to ordinary expressions
"""

from .calculus.evaluator import Evaluator, Jet
from .calculus.faults import Fault
from .clauses import Formula, Parameter, read_formula
from .design import Design, Response, design, levels, without
from .expression import Expression, parse, quantity, where
from .grouping import groupings, regrouped
from .layout import Term
from .selection import Selection, as_pandas, fault_of, select
from .statements import read_equations
from .syntax import FUNCTIONS, Node
from .tokens import MAX_PARAMETERS, mentions, quote, split

__all__ = [
    "FUNCTIONS",
    "MAX_PARAMETERS",
    "Design",
    "Evaluator",
    "Expression",
    "Fault",
    "Formula",
    "Jet",
    "Node",
    "Parameter",
    "Response",
    "Selection",
    "Term",
    "as_pandas",
    "design",
    "fault_of",
    "groupings",
    "levels",
    "mentions",
    "parse",
    "quantity",
    "quote",
    "read_equations",
    "read_formula",
    "regrouped",
    "select",
    "split",
    "where",
    "without",
]
