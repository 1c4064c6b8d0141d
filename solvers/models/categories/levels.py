"""A response's levels, in the order that `--levels Low,Medium+High` gives. A plus merges two."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from ...core.errors import InputError
from ...core.phrases import listed
from ...numerics.arrays import Index
from ..parts.model import Option

LEVELS = Option("levels", "Levels", "their order, such as Low,Medium,High; A+B merges two", "text")


class Levels(NamedTuple):
    names: tuple[str, ...]
    codes: Index  # Each row's level.
    members: tuple[tuple[str, ...], ...]  # The data's labels in each level.


def arranged(labels: tuple[str, ...], codes: Index, typed: str | None) -> Levels:
    """A level that is typed may be one that no row has."""
    names = labels
    members: tuple[tuple[str, ...], ...] = tuple((label,) for label in labels)
    if typed and typed.strip():
        known = {label.strip(): label for label in labels}
        names = tuple(_pieces(typed, ",", known))
        members = tuple(tuple(known[x] for x in _pieces(name, "+", known) if x in known) for name in names)
        places = {label: place for place, group in enumerate(members) for label in group}
        if missing := [label for label in labels if label not in places]:
            raise InputError(f"The levels (--levels) leave out {listed(map(repr, missing))}. List them all.")
        if len(set(names)) < len(names) or sum(map(len, members)) > len(labels):
            raise InputError("The levels (--levels) name one twice. List each once.")
        codes = np.array([places[label] for label in labels])[codes]
    if len(names) < 2:
        raise InputError(
            f"Every row used is '{names[0]}', which leaves nothing to estimate. Choose another column."
        )
    return Levels(names, codes, members)


def _pieces(text: str, mark: str, known: Collection[str]) -> list[str]:
    """Cut at each mark, but for those within a known label such as `3+`."""
    parts, pieces, most = text.split(mark), [], 1 + max(label.count(mark) for label in known)
    while parts:
        whole = [size for size in range(1, most + 1) if mark.join(parts[:size]).strip() in known]
        size = max(whole, default=1)
        pieces.append(mark.join(parts[:size]).strip())
        del parts[:size]
    return [piece for piece in pieces if piece]
