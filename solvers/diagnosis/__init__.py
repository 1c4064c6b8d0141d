"""Stopping is not a verdict. The diagnosis judges a history of iterates, whichever optimiser made it.

case.py      the history, with the experiments that may be made on it
rules.py     an ordered list of rules, of which the first that applies gives a fact
facts.py     what a rule can find
wording.py   the sentences, and the checks that users are shown
"""

from .case import Case
from .rules import judge, symptom

__all__ = ["Case", "judge", "symptom"]
