"""How R and Python spell text, numbers, names and lists. Users' text enters a script only through these."""

import keyword
import math
import re
import textwrap
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from typing import ClassVar

WIDTH = 96

# The scripts' own variables, wherever a user's name could hide one.
_OURS = "data design estimates fit np parameters pi response special start stats weights"
_R_WORDS = "if else repeat while function for next break in TRUE FALSE NULL Inf NaN NA"
_RESERVED = {*_OURS.split(), *_R_WORDS.split(), *keyword.kwlist}


class Language(ABC):
    name: ClassVar[str]
    gets: ClassVar[str]
    power: ClassVar[str]
    infinity: ClassVar[str]
    indent: ClassVar[str]
    maths: ClassVar[str]  # The prefix of pi and of the functions that keep their names.
    functions: ClassVar[Mapping[str, str]]  # The others.

    @abstractmethod
    def text(self, value: str) -> str: ...

    @abstractmethod
    def vector(self, items: Iterable[str]) -> str: ...

    @abstractmethod
    def named(self, items: Mapping[str, str]) -> str:
        """Values by name, in order."""

    @abstractmethod
    def indicator(self, condition: str) -> str:
        """1 or 0, in a form that needs no further brackets."""

    def number(self, value: float) -> str:
        if math.isinf(value):
            return "-" * int(value < 0) + self.infinity
        return repr(float(value)).removesuffix(".0")

    def numbers(self, values: Iterable[float]) -> str:
        return self.vector(map(self.number, values))

    def texts(self, values: Iterable[str]) -> str:
        return self.vector(map(self.text, values))

    def listing(self, opening: str, items: Iterable[str], closing: str, separator: str = ",") -> str:
        """On one line if it fits. Otherwise on short ones, as R's console cuts a line at 4,096 bytes."""
        lines: list[str] = []
        for item in items:
            if lines and len(lines[-1]) + len(item) < WIDTH - 20 and "\n" not in lines[-1] + item:
                lines[-1] += f"{separator} {item}"
            else:
                lines.append(item)
        body = f"{separator}\n".join(lines)
        if "\n" in body:
            body = f"\n{textwrap.indent(body, self.indent)}\n"
        return opening + body + closing


class R(Language):
    name, gets, power, infinity, indent, maths = "R", "<-", "^", "Inf", "  ", ""
    functions: ClassVar = {"min": "pmin", "max": "pmax", "sigmoid": "plogis"}

    def text(self, value: str) -> str:
        """In ASCII, which reads the same in every locale."""
        escaped = value.replace("\\", "\\\\").replace('"', '\\"').replace("\0", "\ufffd")
        return '"' + re.sub(r"[^ -~]", lambda match: f"\\U{{{ord(match[0]):04x}}}", escaped) + '"'

    def vector(self, items: Iterable[str]) -> str:
        return self.listing("c(", items, ")")

    def named(self, items: Mapping[str, str], maker: str = "c") -> str:
        pairs = (f"{key if is_identifier(key) else self.text(key)} = {item}" for key, item in items.items())
        return self.listing(f"{maker}(", pairs, ")")

    def indicator(self, condition: str) -> str:
        return f"as.numeric({condition})"


class Python(Language):
    name, gets, power, infinity, indent, maths = "Python", "=", "**", "np.inf", "    ", "np."
    functions: ClassVar = {
        **{name: f"np.arc{name[1:]}" for name in ("acos", "asin", "atan")},
        **{name: f"special.{name}" for name in ("erf", "erfc", "softplus", "xlogy")},
        "min": "np.minimum",
        "max": "np.maximum",
        "sigmoid": "special.expit",
        "lgamma": "special.gammaln",
        "pnorm": "stats.norm.cdf",
        "dnorm": "stats.norm.pdf",
    }

    def text(self, value: str) -> str:
        literal = ascii(value)
        return literal if '"' in value else f'"{literal[1:-1]}"'

    def vector(self, items: Iterable[str]) -> str:
        return self.listing("[", items, "]")

    def named(self, items: Mapping[str, str]) -> str:
        return self.listing("{", (f"{self.text(key)}: {item}" for key, item in items.items()), "}")

    def indicator(self, condition: str) -> str:
        return f"np.where({condition}, 1.0, 0.0)"


def is_identifier(name: str) -> bool:
    """Whether the name can be a variable in both languages."""
    return bool(re.fullmatch(r"(?!NA_)[A-Za-z]\w{0,99}", name, re.ASCII)) and name not in _RESERVED


def identifiers(names: Iterable[str]) -> dict[str, str]:
    """A distinct variable for each name: the name itself where that is safe."""
    wanted = dict.fromkeys(names)
    taken, chosen = set(filter(is_identifier, wanted)), {}
    for name in wanted:
        word = name
        if not is_identifier(name):
            letters = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
            stem = "_".join(re.findall("[A-Za-z0-9]+", letters))[:40]
            stem = stem if re.match("(?!NA(_|$))[A-Za-z]", stem) else f"v{stem}"
            spellings = (stem, f"{stem}_", *(f"{stem}_{count}" for count in range(2, len(taken) + 3)))
            word = next(word for word in spellings if is_identifier(word) and word not in taken)
            taken.add(word)
        chosen[name] = word
    return chosen


def comment(text: str) -> str:
    """Nothing that could end the line survives."""
    printable = "".join(letter if letter.isprintable() else " " for letter in text)
    return textwrap.fill(
        printable, WIDTH, initial_indent="# ", subsequent_indent="# ", break_on_hyphens=False
    )
