"""A regression formula as code: in R's notation where R codes it the same way, or column by column."""

import numpy as np

from ...formulas import Design, design
from ...formulas.layout import Category, Layout, is_category
from ...formulas.terms import Factor
from ..script import Script


def read_terms(script: Script, *, numeric: bool = False) -> Terms:
    """Those of the formula, whose columns the script then loads. With `numeric` there is no intercept."""
    how = {"intercept": not numeric, "response": not numeric}
    read = design(script.spec.formula, script.frame, also=script.also, exclude=script.exclude, **how)
    script.load(read.selection)
    return Terms(script, read)


class Terms:
    def __init__(self, script: Script, design: Design, layout: Layout | None = None) -> None:
        """Another `layout` gives other terms on the design's rows."""
        self.script, self.design, self.layout = script, design, layout or design.layout
        self.left = design.response.factors if design.response else ()

    def code(self, factor: Factor, *, bare: bool = False) -> str:
        return self.script.code(factor.expression.tree, bare=bare, bracket=True)

    def response(self, binary: bool = False, *, bare: bool = False) -> str:
        """Code for the left side. With `binary`, two outcomes that are not 0 and 1 become so."""
        assert self.design.response
        sides = [self.script.code(factor.expression.tree, bare=bare) for factor in self.left]
        values, selection = self.design.response.values, self.design.selection
        if len(sides) == 2:
            return f"cbind({', '.join(sides)})"
        coded = len(np.unique(values)) == 2 and not 0 <= values.min() <= values.max() <= 1
        if binary and (coded or is_category(self.left[0], selection)):
            return indicators(self.script, Category.of(self.left[0], selection))[-1]
        return sides[0]

    def columns(self) -> list[str]:
        """Code for each column of the design, in the order of the coefficients."""
        levels = {factor: indicators(self.script, x) for factor, x in self.layout.categories.items()}
        return [
            " * ".join(levels[x][place] if x in levels else self.code(x) for x, _, place in parts) or "1"
            for parts in self.layout.parts()
        ]

    def define(self, *, array: bool = False) -> None:
        """Defines `design`, with a column for each free coefficient: in Python a DataFrame, or an array."""
        script = self.script
        columns = zip(self.design.names, self.columns(), strict=True)
        free = {name: code for name, code in columns if name not in script.fixed}
        if script.in_r:
            script.assign("design", script.named(free, "cbind"))
            if not any("data$" in code for code in free.values()):
                script.assign("design", "design[rep(1, nrow(data)), , drop = FALSE]")
        else:
            frame = f"pd.DataFrame({script.named(free)}, index=range({script.rows}), dtype=float)"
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

    def r_right(self, *, matrix: bool = False) -> str:
        """The right side and its offset: in R's notation, or else as a `matrix` or column by column."""
        if (right := self.r_notation()) is None and matrix:
            self.define()
            right = "0 + design"
        offset = self.offset(bare=True)
        return (right or self.r_columns(self.layout.names)) + f" + offset({offset})" * bool(offset)

    def r_columns(self, names: tuple[str, ...]) -> str:
        codes = [code for name, code in zip(self.layout.names, self.columns(), strict=True) if name in names]
        return " + ".join(["1" if "1" in codes else "0", *(f"I({code})" for code in codes if code != "1")])

    def r_notation(self) -> str | None:
        """None if R would make other columns of the terms, or put them in another order."""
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
        if factor in self.layout.categories and factor.column not in self.script.data.levels:
            return f"factor({code})"
        return code if factor.expression.tree.kind in ("column", "call") else f"I({code})"


def indicators(script: Script, category: Category) -> list[str]:
    """Code for 1 in the rows at each level and 0 in the others, the baseline first."""
    tree = category.key.tree
    code = script.code(tree, bracket=True)
    if tree.kind == "column" and tree.name in script.data.levels:
        levels = list(map(script.text, category.labels))
    elif tree.kind == "column" or category.logical:
        levels = list(map(script.number, category.values))
    else:  # Another library may round the expression differently, so its values go by rank.
        unique = script.either(f"sort(unique({code}))", f"np.unique({code})")
        levels = [f"{unique}[{rank + script.in_r}]" for rank in category.values.argsort().argsort()]
    return [script.indicator(f"{code} == {level}") for level in levels]
