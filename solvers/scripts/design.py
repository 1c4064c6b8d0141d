"""A regression formula as code: in R's notation where R codes it the same way, or column by column."""

from itertools import combinations, product

import numpy as np

from ..formulas import split
from ..formulas.selection import is_numeric
from ..formulas.terms import Factor, Product, TermReader, coding
from ..numerics.arrays import Array
from .languages import R
from .script import Script


class Terms:
    """Reading the formula also loads its columns into the script. With `numeric` there is no intercept."""

    def __init__(self, script: Script, *, numeric: bool = False) -> None:
        self.script, frame = script, script.source.frame
        left, right, _ = split(script.spec.formula)
        self.left = TermReader(left, 0, script.known).response() if left else []
        taken = [*_columns(self.left), script.weights]

        def dot() -> list[str]:
            columns = () if frame is None else frame.items()
            usable = (str(name) for name, column in columns if not numeric or is_numeric(column))
            return [name for name in usable if name not in taken]

        terms = TermReader(right, 0, script.known, dot).terms()
        self.offsets = [term[0] for term in terms if term and term[0].role == "offset"]
        self.terms = [term for term in terms if (term[0].role != "offset" if term else not numeric)]
        self.factors = list(dict.fromkeys(factor for term in self.terms for factor in term))
        script.load(_columns([*self.left, *self.factors, *self.offsets]))
        self.categories = set(filter(self.is_category, self.factors))

    def is_category(self, factor: Factor) -> bool:
        return factor.role == "category" or factor.column in self.script.table.levels

    def values(self, factor: Factor) -> Array:
        with np.errstate(all="ignore"):
            values: Array = factor.expression.bind(self.script.table.values)(np.empty((1, 0))).value[0]
        return values

    def code(self, factor: Factor, *, bare: bool = False) -> str:
        return self.script.code(factor.expression.tree, bare=bare, bracket=True)

    def indicators(self, factor: Factor) -> list[str]:
        """Code for 1 in the rows at each level and 0 in the others, the baseline first."""
        script, language, code = self.script, self.script.language, self.code(factor)
        if factor.column in script.table.levels:
            levels = [language.text(level) for level in script.table.levels[factor.column]]
        elif factor.column is not None:
            levels = [language.number(level) for level in np.unique(self.values(factor))]
        else:  # Another library may round the expression differently, so its values go by rank.
            unique = script.either(f"sort(unique({code}))", f"np.unique({code})")
            levels = [
                f"{unique}[{rank + script.in_r}]" for rank in range(len(np.unique(self.values(factor))))
            ]
        return [language.indicator(f"{code} == {level}") for level in levels]

    def columns(self) -> list[str]:
        """Code for each column of the design, in the order of the coefficients."""
        levels = {factor: self.indicators(factor) for factor in self.categories}
        columns = []
        for blocks in coding(self.terms, self.categories):
            for block in blocks:
                parts = [levels[x][reduced:] if x in levels else [self.code(x)] for x, reduced in block]
                columns += [" * ".join(reversed(choice)) or "1" for choice in product(*reversed(parts))]
        return columns

    def define(self, *, array: bool = False) -> None:
        """Defines `design`, with a column for each free coefficient: in Python a DataFrame, or an array."""
        script, language = self.script, self.script.language
        columns = zip(script.problem.names, self.columns(), strict=True)
        free = {name: code for name, code in columns if name not in script.fixed}
        if isinstance(language, R):
            script.assign("design", language.named(free, "cbind"))
            if not any("data$" in code for code in free.values()):
                script.assign("design", "design[rep(1, nrow(data)), , drop = FALSE]")
        else:
            frame = f"pd.DataFrame({language.named(free)}, index=range({script.rows}), dtype=float)"
            script.assign("design", f"{frame}.to_numpy()" if array else frame)

    def offset(self, *, bare: bool = False) -> str:
        """Code for the offsets and the terms with fixed coefficients; empty if there are none."""
        script = self.script
        parts = [self.code(factor, bare=bare) for factor in self.offsets]
        if script.fixed:
            columns = dict(zip(script.problem.names, self.columns(), strict=True))
            parts += [f"{script.constant(value)} * {columns[name]}" for name, value in script.fixed.items()]
        code = " + ".join(parts)
        if code and not any(factor.expression.columns for factor in self.offsets):
            return script.either(f"rep_len({code}, {script.rows})", f"np.full({script.rows}, {code})")
        return code

    def r_formula(self) -> str | None:
        """The right side, unless R would choose other columns for it or put them in another order."""
        words = {factor: self._r_factor(factor) for factor in self.factors}
        alike = all(map(self._coded_alike, self.terms)) and len(set(words.values())) == len(words)
        if self.script.fixed or not alike or not all(x.expression.columns for x in self.factors):
            return None
        terms = [":".join(words[factor] for factor in term) for term in self.terms if term]
        return " + ".join(terms if () in self.terms else ["0", *terms]) or "1"

    def _r_factor(self, factor: Factor) -> str:
        code = self.script.code(factor.expression.tree, bare=True)
        if factor.role == "category":
            return f"factor({code})"
        return code if factor.expression.tree.kind in ("column", "call") else f"I({code})"

    def _coded_alike(self, term: Product) -> bool:
        if len(term) < 2 or self.categories.isdisjoint(term):
            return True
        present = set(map(frozenset, self.terms))
        margins = (frozenset(margin) for size in range(len(term)) for margin in combinations(term, size))
        return present.issuperset(margins) and list(term) == sorted(term, key=self.factors.index)


def _columns(factors: list[Factor]) -> list[str]:
    return list(dict.fromkeys(column for factor in factors for column in factor.expression.columns))
