"""A regression formula as code: in R's notation where R codes it the same way, or column by column."""

from collections.abc import Sequence

import numpy as np

from ...formulas import design
from ...formulas.layout import Category, is_category
from ...formulas.terms import Factor
from ..languages import R
from ..script import Script


class Terms:
    """Reading the formula also loads its columns into the script. With `numeric` there is no intercept.

    A model whose formula has more than terms gives their `formula`, and its other columns as `also`.
    """

    def __init__(
        self, script: Script, *, numeric: bool = False, formula: str = "", also: Sequence[str] = ()
    ) -> None:
        self.script = script
        self.design = design(
            formula or script.spec.formula,
            script.frame,
            also=[*script.also, *also],
            exclude=script.exclude,
            intercept=not numeric,
            response=not numeric,
        )
        self.layout = self.design.layout
        self.left = self.design.response.factors if self.design.response else ()
        script.load(self.design.selection)

    def code(self, factor: Factor, *, bare: bool = False) -> str:
        return self.script.code(factor.expression.tree, bare=bare, bracket=True)

    def outcome(self) -> str | None:
        """Code for 1 at the response's last level and 0 at the other, unless it is 0 and 1 already."""
        assert self.design.response
        [factor], values, selection = self.left, self.design.response.values, self.design.selection
        coded = len(np.unique(values)) == 2 and not 0 <= values.min() <= values.max() <= 1
        if coded or is_category(factor, selection):
            return indicators(self.script, Category.of(factor, selection))[-1]
        return None

    def columns(self) -> list[str]:
        """Code for each column of the design, in the order of the coefficients."""
        levels = {factor: indicators(self.script, x) for factor, x in self.layout.categories.items()}
        return [
            " * ".join(levels[x][place] if x in levels else self.code(x) for x, _, place in parts) or "1"
            for parts in self.layout.parts()
        ]

    def define(self, *, array: bool = False) -> None:
        """Defines `design`, with a column for each free coefficient: in Python a DataFrame, or an array."""
        script, language = self.script, self.script.language
        columns = zip(self.design.names, self.columns(), strict=True)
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
        parts = [script.code(offset.tree, bare=bare, bracket=True) for offset in self.layout.offsets]
        if script.fixed:
            columns = dict(zip(self.design.names, self.columns(), strict=True))
            parts += [f"{script.constant(value)} * {columns[name]}" for name, value in script.fixed.items()]
        code = " + ".join(parts)
        if code and not any(offset.columns for offset in self.layout.offsets):
            return script.either(f"rep_len({code}, {script.rows})", f"np.full({script.rows}, {code})")
        return code

    def r_formula(self) -> str | None:
        """The right side, unless R would make other columns of it or put them in another order."""
        layout = self.layout
        terms = [term for term in layout.products if term]
        words = {factor: self._r_factor(factor) for term in terms for factor in term}
        in_order = all(list(term) == sorted(term, key=list(words).index) for term in terms)
        distinct = len(set(words.values())) == len(words) and all(x.expression.columns for x in words)
        if self.script.fixed or not (in_order and distinct and layout.as_in_r):
            return None
        if any(x.order or x.baseline is not None for x in words):
            return None
        right = [":".join(words[factor] for factor in term) for term in terms]
        return " + ".join(right if () in layout.products else ["0", *right]) or "1"

    def _r_factor(self, factor: Factor) -> str:
        code = self.script.code(factor.expression.tree, bare=True)
        if factor in self.layout.categories and factor.column not in self.script.table.levels:
            return f"factor({code})"
        return code if factor.expression.tree.kind in ("column", "call") else f"I({code})"


def indicators(script: Script, category: Category) -> list[str]:
    """Code for 1 in the rows at each level and 0 in the others, the baseline first."""
    language, tree = script.language, category.key.tree
    code = script.code(tree, bracket=True)
    if tree.kind == "column" and tree.name in script.table.levels:
        levels = list(map(language.text, category.labels))
    elif tree.kind == "column" or category.logical:
        levels = list(map(language.number, category.values))
    else:  # Another library may round the expression differently, so its values go by rank.
        unique = script.either(f"sort(unique({code}))", f"np.unique({code})")
        levels = [f"{unique}[{rank + script.in_r}]" for rank in category.values.argsort().argsort()]
    return [language.indicator(f"{code} == {level}") for level in levels]
