"""Variances that no response could tell apart, because of how the rows are laid out.

The rows' covariance is a sum of patterns, one for each variance or covariance. If some patterns repeat
others, their sizes are not determined. The patterns are n by n, but their products with a random vector
are related in just the same way.
"""

import numpy as np

from ...core.findings import Check, Finding
from ...core.phrases import counted, listed
from ...numerics.arrays import Array, Mask, norm
from ..families.exponential import Binomial
from .bars import RandomTerm
from .effects import tally
from .objective import Mixed
from .simpler import without

NAME = "The variances can be told apart"
APART = Check(NAME, True, None, None, "each links the rows in its own way")
DEPENDENT = 1e-9  # A relative singular value below this is rounding.


def confounded(mixed: Mixed) -> Finding | None:
    held, family = mixed.geometry.held, mixed.columns.family
    terms = [term for term, matrix in mixed.terms.items() if not held[matrix.at].any()]
    # A single yes or no has no room for extra variance, which makes it like a free residual variance.
    single = isinstance(family, Binomial) and (family.weights is None or bool(family.weights.max() <= 1))
    involved = _dependent(mixed, terms, single or (mixed.gaussian and not held[-1])) if terms else ()
    owners = [term for term in terms for _ in term.parameters]
    guilty = list(dict.fromkeys(term for term, hit in zip(owners, involved, strict=False) if hit))
    if not guilty:
        return None
    noise = any(involved[len(owners) :])
    names = [name for term in guilty for name in term.parameters] + ["sd(residual)"] * (noise and not single)
    aim = f"tell apart {listed(names)}" if len(names) > 1 else f"determine {names[0]}"
    return Finding(
        "not-unique",
        f"{_reason(mixed, guilty, noise)}. So the data cannot {aim}.",
        "not-identified",
        tuple(names),
        checks=(Check(NAME, False, None, None, f"not so for {listed(names, 3)}"),),
        ideas=tuple(idea for term in reversed(guilty) for idea in without(mixed, term)),
    )


def _dependent(mixed: Mixed, terms: list[RandomTerm], noise: bool) -> Mask:
    """Which of the terms' patterns, and then the noise's, take part in a relation."""
    weights, count = mixed.columns.root_weights, len(mixed.columns.root_weights)
    fixed = mixed.columns.fixed[: None if mixed.restricted else 0] * weights / np.sqrt(count)

    def seen(vectors: Array) -> Array:  # REML sees only what the fixed terms leave.
        return np.asarray(vectors - vectors @ fixed.T @ fixed)

    shape = 1 + 10 * len(mixed.names) // count, count
    probes, patterns = seen(np.random.default_rng(0).normal(size=shape) * (weights > 0)), []
    for term in terms:
        matrix = mixed.terms[term]
        columns = mixed.columns.random[matrix.columns] * weights
        sums = tally(columns[:, None] * probes, term.codes, term.count).take(term.codes, -1)
        patterns += [
            columns[i] * sums[j] + columns[j] * sums[i] for i, j in zip(*matrix.entries, strict=True)
        ]
    stacked = seen(np.array(patterns + [probes] * noise)).reshape(len(patterns) + noise, -1)
    stacked /= np.maximum(norm(stacked), np.sqrt(probes.size))[:, None]
    _, values, axes = np.linalg.svd(np.linalg.qr(stacked.T, mode="r"))
    return np.asarray(np.abs(axes[values < DEPENDENT]).max(axis=0, initial=0.0) > np.sqrt(DEPENDENT))


def _reason(mixed: Mixed, guilty: list[RandomTerm], noise: bool) -> str:
    last, groups = guilty[-1], list(dict.fromkeys(term.bar.group for term in guilty))
    group, sizes = last.bar.group, np.bincount(last.codes)
    if len(groups) > 1 and all(term.codes is last.codes for term in guilty):
        return f"{listed(groups)} divide the rows into the same groups"
    if noise and sizes.max() == 1:
        return f"Each level of {group} has only one row, so its own effect looks just like that row's noise"
    if noise and len(groups) == 1:
        effects = counted(sum(len(term.names) for term in guilty), "effect")
        return f"No level of {group} has enough distinct rows for {effects} and noise as well"
    for name, source, values in zip(last.names, last.sources, last.values, strict=True):
        means = tally(values, last.codes, last.count) / sizes
        if source and np.ptp(values - means[last.codes]) <= DEPENDENT * np.abs(values).max():
            return f"{name} never changes within a level of {group}, so it has no slope there"
    if mixed.restricted and len(guilty) == len(last.names) == 1:
        return f"The fixed terms already account for every difference between the levels of {group}"
    bars = listed(dict.fromkeys(str(term.bar) for term in guilty))
    return f"There are too few levels of {listed(groups)}, or too few distinct rows in each, for {bars}"
