"""Stopping is not a verdict. The diagnosis judges a history of iterates, whichever optimiser made it.

case.py      the history, with the experiments that may be made on it
rules.py     an ordered list of rules, of which the first that applies gives a fact
facts.py     what a rule can find
opinion.py   another optimiser's claim, and whether its gap to the optimum matters
wording.py   the sentences
checks.py    the list of checks that users are shown
"""

from . import facts
from .case import Case
from .checks import general_checks
from .opinion import judge
from .rules import symptom

__all__ = ["Case", "facts", "general_checks", "judge", "symptom"]
