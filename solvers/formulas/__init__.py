"""Typed formulas: expressions with exact derivatives, and R-style regression designs. No text is ever run."""

from .calculus.evaluator import Evaluator, Jet
from .calculus.faults import Fault
from .design import Design, Response, Term, design, levels, without
from .expression import Expression, parse
from .selection import Selection, select
from .syntax import FUNCTIONS, Node
from .tokens import mentions, quote, split

__all__ = [
    "FUNCTIONS",
    "Design",
    "Evaluator",
    "Expression",
    "Fault",
    "Jet",
    "Node",
    "Response",
    "Selection",
    "Term",
    "design",
    "levels",
    "mentions",
    "parse",
    "quote",
    "select",
    "split",
    "without",
]
