"""Formulas as text, finished or not: what their names are, and the edits that buttons and remedies make."""

from collections.abc import Iterable, Iterator

from ..core.errors import InputError
from .grammar import read
from .syntax import indexed_by
from .terms import Product, Terms, name_of
from .tokens import MAX_LENGTH, PI, Columns, Span, Token, clauses, quote, scan, split


def mentions(text: str, columns: Iterable[str], *, data_only: bool = False) -> list[tuple[int, int, str]]:
    """The span of each name, and "data", "parameter" or "function"."""
    known, tokens = Columns(columns), list[Token]()
    for token in scan(text[:MAX_LENGTH]):
        tokens += scan(token.text, token.start + 1) if token.kind == "index" else [token]
    return [(*token.span, role) for token, role in _roles(tokens, known, data_only) if role]


def groupings(formula: str, columns: Iterable[str]) -> dict[str, str]:
    """Each parameter that has no clause of its own, and the column that it goes by; "" if it is shared."""
    known, found, defined = Columns(columns), dict[str, str](), set()
    for clause in clauses(formula, scan(formula)):
        defined.add(_defined(clause))
        for name, _, column in _uses(clause, known):
            found[name] = found.get(name) or column or ""
    return {name: column for name, column in found.items() if name not in defined}


def regrouped(formula: str, columns: Iterable[str], name: str, column: str) -> str:
    """With `name` written `name[column]`, or shared if `column` is "".

    A derived quantity that names one of its former levels goes with them.
    """
    known, new = Columns(columns), f"{quote(name)}[{quote(column)}]" if column else quote(name)
    if groupings(formula, known.names).get(name) == column:
        return formula
    kept = []
    for clause in clauses(formula, scan(formula)):
        text, uses = formula[: clause[-1].end], [use for use in _uses(clause, known) if use[0] == name]
        if all(by is not None for _, _, by in uses):
            for _, (start, end), _ in reversed(uses):
                text = text[:start] + new + text[end:]
            kept.append(text[clause[0].start :])
    return "; ".join(kept)


def with_main(formula: str, main: str) -> str:
    """Another clause for the model itself, followed by those of the formula's others that it needs."""
    others = {_defined(x): formula[x[0].start : x[-1].end] for x in clauses(formula, scan(formula))}
    kept = [main]
    for text in kept:  # The list grows, since a clause may need others in turn.
        names = [token.text for token in scan(text.partition("~")[2] or text) if token.kind == "name"]
        kept += [others.pop(name) for name in names if name in others]
    return "; ".join(kept)


def without(formula: str, term_name: str, columns: Iterable[str]) -> str:
    """A regression formula with one term removed."""

    def source(term: Product) -> str:
        return ":".join(factor.source for factor in term)

    (left, right, offset), known = split(formula), Columns(columns)
    terms = Terms(read(right, known, offset, terms=True), known, lambda: list(known.names)).products
    if not (gone := [term for term in terms if name_of(term) == term_name]):
        raise InputError(f"The formula has no term {term_name}.")
    if any(token.kind == "." for token in scan(right)):
        return f"{formula.rstrip()} - {source(gone[0]) or 1}"
    kept = [term for term in terms if term not in gone]
    right = " + ".join(source(term) for term in kept if term) or "1"
    return f"{left} ~ {right}{'' if () in kept else ' - 1'}".strip()


def _roles(tokens: list[Token], known: Columns, data_only: bool = False) -> Iterator[tuple[Token, str]]:
    tilde = next((token.start for token in tokens if token.kind == "~"), 0)
    for token in tokens:
        if token.kind != "name":
            yield token, "function" * (token.kind == "function")
        elif known.find(token.text, any_case=data_only or token.start < tilde) is not None:
            yield token, "data"
        else:
            yield token, "function" if token.text in PI else "parameter"


def _defined(clause: list[Token]) -> str:
    """The name in `name = ...` or `name ~ ...`."""
    return clause[0].text if len(clause) > 1 and clause[1].kind in ("=", "~") else ""


def _uses(clause: list[Token], known: Columns) -> Iterator[tuple[str, Span, str | None]]:
    """Each mention of a parameter: its name and span, and the column in its brackets; None for a level."""
    for (token, role), after in zip(_roles(clause, known), [*clause[1:], None], strict=True):
        if role == "parameter" and after and after.kind == "index":
            yield token.text, (token.start, after.end), indexed_by(after, known)[1]
        elif role == "parameter":
            yield token.text, token.span, ""
