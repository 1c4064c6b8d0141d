"""From a formula's left side to a family that holds it, refusing values that the family cannot have."""

import numpy as np

from ...core.errors import InputError
from ...core.findings import Subject
from ...core.phrases import figure, listed
from ...numerics.arrays import Array, Mask
from ..parts.rows import numeric_response
from .exponential import Binomial, Family, Gamma, Poisson, log_factorial
from .links import Link
lazy from ...formulas import Design


def observe(kind: type[Family], link: Link, design: Design, weights: Array | None) -> Family:
    if kind is Binomial:
        return _binomial(link, design, weights)
    values = numeric_response(design)
    if kind is Poisson:
        _refuse(design, values < 0, values, "A Poisson response counts things and cannot be negative")
        _note_fractions(design, values)
    if kind is Gamma:
        _refuse(design, values <= 0, values, "A gamma response must be positive, never zero or negative")
    return kind(link, values, weights)


def _binomial(link: Link, design: Design, weights: Array | None) -> Family:
    response = design.response
    assert response is not None
    values = response.values
    if values.ndim == 2:
        least, trials = values.min(axis=1), values.sum(axis=1)
        _refuse(design, least < 0, least, "Successes and failures cannot be negative")
        if not trials.any():
            raise InputError(f"{response.name} has no trials in any row.")
        return _grouped(link, design, values[:, 0] / np.maximum(trials, 1e-300), trials, weights)
    low, high = values.min(), values.max()
    two_valued = bool(((values == low) | (values == high)).all())
    if response.levels is None and low >= 0 and high <= 1 and weights is not None:
        return _grouped(link, design, values, weights, None)
    if not two_valued or (low == high and (response.levels or low not in (0, 1))):
        seen = response.levels or [figure(value) for value in np.unique(values)[:7]]
        raise InputError(
            f"A logistic response must have two values, but {response.name} has {listed(seen[:6], 7)}"
            f"{', and more' if len(seen) > 6 else ''}. For grouped data write cbind(successes, failures), "
            "or give shares between 0 and 1 with the numbers of trials as weights.",
            (0, len(response.name)),
        )
    if response.levels or not {low, high} <= {0, 1}:
        success = response.levels[int(high)] if response.levels else figure(high)
        design.notices.append(Subject(f"The model is for the probability that {response.name} is {success}."))
        values = (values == high).astype(float)
    return Binomial(link, values, weights)


def _grouped(link: Link, design: Design, shares: Array, trials: Array, weights: Array | None) -> Family:
    family = Binomial(link, shares, trials if weights is None else trials * weights)
    mixed = (shares > 0) & (shares < 1)
    if mixed.any():
        share, count = shares[mixed], trials[mixed]
        repeats = 1.0 if weights is None else weights[mixed]
        _note_fractions(design, share * count)
        successes, whole = np.round(share * count), np.round(count)
        ways = log_factorial(whole) - log_factorial(successes) - log_factorial((whole - successes).clip(0))
        entropy = -share * np.log(share) - (1 - share) * np.log1p(-share)
        family.constant = -float(np.sum(repeats * ways))
        family.saturated = float(np.sum(repeats * count * entropy))
    return family


def _refuse(design: Design, wrong: Mask, values: Array, rule: str) -> None:
    assert design.response is not None
    if wrong.any():
        first, name = int(wrong.argmax()), design.response.name
        raise InputError(
            f"{rule}, but {name} has {figure(values[first])} in row {design.selection.rows[first] + 1}. "
            "Correct that row, or choose another model.",
            (0, len(name)),
        )


def _note_fractions(design: Design, counts: Array) -> None:
    assert design.response is not None
    if (counts != (whole := np.rint(counts))).any() and np.abs(counts - whole).max() > 1e-3:
        fact = f"Some counts in {design.response.name} are not whole numbers"
        design.notices.append(f"{fact}, so the log-likelihood is only nominal.")
