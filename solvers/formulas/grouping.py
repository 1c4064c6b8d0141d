"""Which parameters of a typed formula differ between groups, and the edit that changes that."""

import re
from collections.abc import Iterable, Iterator

from .tokens import Columns, mentions, quote

_INDEX = re.compile(r"\s*\[\s*(`(?:[^`]|``)*`|[^\]]*?)\s*\]")
_CLAUSE = re.compile(r"(?:`[^`]*`|\"[^\"]*\"|'[^']*'|[^;\n])+")
_DEFINED = re.compile(r"(?:^|[;\n])\s*([^\W\d][\w.]*)\s*(?:=(?!=)|~)")


def groupings(formula: str, columns: Iterable[str]) -> dict[str, str]:
    """Each parameter that has no clause of its own, and the column that it goes by; "" if it is shared."""
    known, defined = Columns(columns), _DEFINED.findall(formula)
    found: dict[str, str] = {}
    for name, _, _, index in _uses(formula, known):
        if name not in defined:
            found[name] = found.get(name) or known.find(index, any_case=False) or ""
    return found


def regrouped(formula: str, columns: Iterable[str], name: str, column: str) -> str:
    """With `name` written `name[column]`, or shared if `column` is "".

    A derived quantity that names one of its former levels goes with them.
    """
    known, new = Columns(columns), f"{name}[{quote(column)}]" if column else name
    if groupings(formula, known.names).get(name) == column:
        return formula
    kept = []
    for clause in _CLAUSE.findall(formula):
        uses = [use for use in _uses(clause, known) if use[0] == name]
        if all(not index or known.find(index, any_case=False) for *_, index in uses):
            for _, start, end, _ in reversed(uses):
                clause = clause[:start] + new + clause[end:]
            kept.append(clause.strip())
    return "; ".join(filter(None, kept))


def _uses(formula: str, known: Columns) -> Iterator[tuple[str, int, int, str]]:
    """Each mention of a parameter: its name, where it starts and ends, and what is in its brackets."""
    end = 0
    for start, stop, kind in mentions(formula, known.names):
        if kind == "parameter" and start >= end:
            index = _INDEX.match(formula, stop)
            end = index.end() if index else stop
            yield formula[start:stop], start, end, index[1].strip("`").replace("``", "`") if index else ""
