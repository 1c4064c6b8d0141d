"""Lines of R or Python, each spelling beside the other. Users' text enters a script only through here."""

import keyword
import math
import re
import textwrap
import unicodedata
from collections.abc import Iterable, Mapping
from functools import partial, reduce
from inspect import cleandoc
from itertools import permutations

from ..formulas import Node

WIDTH = 96

# The scripts' own variables, wherever a user's name could hide one.
_OURS = "data design estimates fit np parameters pi response special start stats weights"
_R_WORDS = "if else repeat while function for next break in TRUE FALSE NULL Inf NaN NA"
_RESERVED = {*_OURS.split(), *_R_WORDS.split(), *keyword.kwlist}
_BINDING, _ATOM = {"sum": 1, "product": 2, "negate": 3, "power": 4}, 5
# The functions that have other names in R, and in numpy or scipy.
_R_NAMES = {"min": "pmin", "max": "pmax", "sigmoid": "plogis", "ceil": "ceiling", "where": "ifelse"}
_PYTHON_NAMES = {
    **{name: f"np.arc{name[1:]}" for name in ("acos", "asin", "atan")},
    **{name: f"special.{name}" for name in ("erf", "erfc", "softplus", "xlogy")},
    "min": "np.minimum",
    "max": "np.maximum",
    "sigmoid": "special.expit",
    "lgamma": "special.gammaln",
    "pnorm": "stats.norm.cdf",
    "dnorm": "stats.norm.pdf",
}


class Code:
    def __init__(self, in_r: bool) -> None:
        self.in_r = in_r
        self.gets, self.indent = self.either("<-", "="), self.either("  ", "    ")
        self.lines: list[str] = []

    def either(self, r: str, python: str) -> str:
        return r if self.in_r else python

    def add(self, r: str = "", python: str = "") -> None:
        """An indented block of code in each language."""
        if block := cleandoc(self.either(r, python)):
            self.lines.append(block)

    def assign(self, name: str, code: str) -> None:
        self.lines.append(f"{name} {self.gets} {code}")

    def note(self, text: str) -> None:
        self.lines += ["", comment(text)]

    def text(self, value: str) -> str:
        """In ASCII, which reads the same in every locale."""
        if not self.in_r:
            return ascii(value) if '"' in value else f'"{ascii(value)[1:-1]}"'
        escaped = value.replace("\\", "\\\\").replace('"', '\\"').replace("\0", "\ufffd")
        return '"' + re.sub(r"[^ -~]", lambda match: f"\\U{{{ord(match[0]):04x}}}", escaped) + '"'

    def number(self, value: float) -> str:
        if math.isinf(value):
            return "-" * int(value < 0) + self.either("Inf", "np.inf")
        return repr(float(value)).removesuffix(".0")

    def vector(self, items: Iterable[str]) -> str:
        return self._listing(self.either("c(", "["), items, self.either(")", "]"))

    def texts(self, values: Iterable[str]) -> str:
        return self.vector(map(self.text, values))

    def numbers(self, values: Iterable[float], *, array: bool = False) -> str:
        listed = self.vector(map(self.number, values))
        return f"np.array({listed})" if array and not self.in_r else listed

    def named(self, items: Mapping[str, str], r_maker: str = "c") -> str:
        """Values by name, in order."""
        if not self.in_r:
            return self._listing("{", (f"{self.text(key)}: {item}" for key, item in items.items()), "}")
        pairs = (f"{key if is_identifier(key) else self.text(key)} = {item}" for key, item in items.items())
        return self._listing(f"{r_maker}(", pairs, ")")

    def _listing(self, opening: str, items: Iterable[str], closing: str) -> str:
        """On one line if it fits. Otherwise on short ones, as R's console cuts a line at 4,096 bytes."""
        lines: list[str] = []
        for item in items:
            if lines and len(lines[-1]) + len(item) < WIDTH - 20 and "\n" not in lines[-1] + item:
                lines[-1] += f", {item}"
            else:
                lines.append(item)
        body = ",\n".join(lines)
        return opening + (f"\n{textwrap.indent(body, self.indent)}\n" if "\n" in body else body) + closing

    def call(self, name: str, *arguments: str) -> str:
        function = self.either(_R_NAMES.get(name, name), _PYTHON_NAMES.get(name, f"np.{name}"))
        return f"{function}({', '.join(arguments)})"

    def indicator(self, condition: str) -> str:
        """1 or 0, in a form that needs no further brackets."""
        return self.either(f"as.numeric({condition})", f"np.where({condition}, 1.0, 0.0)")

    def printed(self, tree: Node, names: Mapping[str, str], *, bracket: bool = False) -> str:
        """An expression, given the code for each name in it. With `bracket`, the result can be a factor."""

        def within(node: Node, binding: int) -> str:
            return f"({code(node)})" if _BINDING.get(node.kind, _ATOM) <= binding else code(node)

        def code(node: Node) -> str:
            first, *rest = node.operands or (node,)
            match node.kind:
                case "number":
                    return self.either("pi", "np.pi") if node.name == "pi" else self.number(node.value)
                case "text":
                    return self.text(node.name)
                case "column" | "parameter":
                    return names[node.name]
                case "negate":
                    return "-" + within(first, _BINDING["negate"])
                case "power":
                    return self.either("^", "**").join(within(x, _BINDING["power"]) for x in node.operands)
                case "compare":
                    return self.indicator(f"{code(first)} {node.operators[0]} {code(rest[0])}")
                case "call" if rest:
                    return reduce(partial(self.call, node.name), map(code, node.operands))
                case "call":
                    return self.call(node.name, code(first))
            for amount, factor in permutations(node.operands) if node.operators == ("*",) else ():
                is_data = amount.names("column") and not amount.names("parameter")
                if is_data and factor.kind == "call" and factor.name == "log" and factor.names("parameter"):
                    return self.call("xlogy", code(amount), code(factor.operands[0]))  # As 0*log(0) is 0.
            binding = _BINDING[node.kind]
            others = (f" {sign} {within(x, binding)}" for sign, x in zip(node.operators, rest, strict=True))
            return within(first, binding - 1) + "".join(others)

        return within(tree, _BINDING["sum"] if bracket else 0)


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
    return textwrap.indent(textwrap.fill(printable, WIDTH - 2, break_on_hyphens=False), "# ")
