"""Levels that no row has, or that some columns set apart; and the mergers that might cure that."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from ...core.findings import Check, Finding, Idea
from ...core.phrases import agree, listed
from ...numerics.arrays import Array, Mask
from ..linear.cone import Group, Margins
from ..vector import VectorChecks
from .objective import CategoryModel, Nominal, Ordinal

OCCUPIED = "Every level occurs"
MOST_MERGERS = 6


class CategoryMargins(Margins):
    model: CategoryModel

    def __init__(self, model: CategoryModel, ways: Array) -> None:
        super().__init__(model, ways)
        if isinstance(model, Nominal):  # Each other level's log odds count against those of the row's own.
            codes, levels = model.levels.codes, np.arange(1, len(model.counts))[:, None]
            own = (codes - 1) * model.cost + np.arange(model.cost)
            self.rivals = np.where((levels == codes) | (codes == 0), -1, own).ravel()

    def groups(self, direction: Array, improved: Mask) -> list[Group]:
        """The rows, by which levels are left to them."""
        model, names = self.model, np.array(self.model.levels.names)
        possible, groups = model.possible(direction), []
        rows = self.owners(self.counted) & ~possible.all(axis=0)
        for left in sorted(np.unique(possible[:, rows], axis=1).T, key=lambda x: (x.sum(), x.argmax())):
            few = left.sum() <= max(2, (~left).sum())
            words = f"= {' or '.join(names[left])}" if few else f"other than {listed(names[~left])}"
            groups.append((f"{model.response} {words}", rows & (left == possible.T).all(axis=1)))
        return groups


class CategoryChecks(VectorChecks[CategoryModel]):
    margins = CategoryMargins

    def examine(self, point: Array) -> Finding | tuple[Check, ...]:
        if finding := self._empty():
            return finding
        found = super().examine(point)
        return found if isinstance(found, Finding) else (Check(OCCUPIED, True, 0, 0, "none is empty"), *found)

    def explain_undefined(self, point: Array) -> Finding | None:
        model = self.objective
        if isinstance(model, Ordinal) and (crossed := np.diff(point[: len(model.counts) - 1]) <= 0).any():
            low, high = culprits = model.names[crossed.argmax() :][:2]
            return Finding("undefined", f"The threshold {low} must be below {high}.", culprits=culprits)
        return super().explain_undefined(point)

    def ideas(self, finding: Finding, point: Array) -> Iterator[Idea]:
        model, names = self.objective, self.objective.levels.names
        if self._empty():
            return
        yield from super().ideas(finding, point)
        if finding.cause != "separation" or len(names) < 3:
            return
        assert finding.evidence and finding.evidence.direction is not None
        # A merger helps most where one level is ruled out in the rows to which the other is left.
        possible = 1.0 * model.possible(finding.evidence.direction)
        apart = possible @ (1 - possible.T)
        pairs = [(j, k) for j, k in combinations(range(len(names)), 2) if apart[j, k] + apart[k, j]]
        pairs = [(j, k) for j, k in pairs if k == j + 1 or not isinstance(model, Ordinal)]
        for j, k in sorted(pairs, key=lambda pair: model.counts[list(pair)].sum())[:MOST_MERGERS]:
            merged = [f"{name}+{names[k]}" if at == j else name for at, name in enumerate(names) if at != k]
            spec = model.spec.with_options(levels=",".join(merged))
            yield Idea(f"Merge the levels {names[j]} and {names[k]}", spec, "merge")

    def _empty(self) -> Finding | None:
        """Unless the user has held what would run off."""
        model, names = self.objective, self.objective.levels.names
        empty, constants = model.counts == 0, model.part.places[:, 0]
        if isinstance(model, Ordinal):
            involved = constants[empty[:-1] | empty[1:]]
        else:
            involved = constants if empty[0] else constants[empty[1:]]
        geometry = model.geometry
        limited = geometry.held | np.isfinite(geometry.lower) | np.isfinite(geometry.upper)
        if not empty.any() or not model.design.has_intercept or limited[involved].any():
            return None
        absent, culprits = np.array(names)[empty].tolist(), tuple(model.names[index] for index in involved)
        message = (
            f"No row has {model.response} = {' or '.join(absent)}. The fit keeps improving as the chance of "
            f"{agree(absent, 'that level', 'those levels')} shrinks to zero, so the data give no estimate of "
            f"{listed(culprits)}."
        )
        kept: list[str] = []  # A level whose rows have no weight must still be listed, so it joins another.
        for place in np.argsort(np.where(empty, len(names), 0), kind="stable").tolist():
            if not empty[place]:
                kept.append(names[place])
            elif model.levels.members[place]:
                kept[min(int((~empty[:place]).sum()), len(kept) - 1)] += f"+{names[place]}"
        idea = Idea(f"Leave out {listed(absent)}", model.spec.with_options(levels=",".join(kept)))
        check = Check(OCCUPIED, False, len(absent), 0, f"{listed(absent)} {agree(absent, 'is', 'are')} empty")
        return Finding("no-optimum", message, "separation", culprits, checks=(check,), ideas=(idea,))
