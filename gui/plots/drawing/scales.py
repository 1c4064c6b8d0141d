"""Where values go along an axis, and the ticks that say so."""

import math
from dataclasses import dataclass

import numpy as np

from solvers.numerics.arrays import Array

Span = tuple[float, float]
Ticks = list[tuple[float, str]]

SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
LARGEST = 1e300


def typeset(value: float, digits: int = 4) -> str:
    """A number as a plot prints it."""
    if math.isnan(value):
        return "undefined"
    plain = 1e-4 <= abs(value) < 1e6
    text = f"{float(f'{value:.{digits}g}'):.15g}" if plain else f"{value + 0.0:.{digits}g}"
    return text.replace("e+0", "e").replace("e+", "e").replace("e-0", "e-").replace("-", "−")


def typeset_within(value: float, step: float) -> str:
    """With just the digits that tell it from a value one step away."""
    if abs(value) < step / 2:
        return "0"
    digits = math.floor(math.log10(abs(value))) - math.floor(math.log10(step)) + 1
    return typeset(value, min(max(digits, 1), 16))


def padded(values: Array, margin: float = 0.06) -> Span:
    """A span with room round the finite values; never empty."""
    values = np.clip(values[np.isfinite(values)], -LARGEST, LARGEST)
    if not values.size:
        return 0.0, 1.0
    low, high = float(values.min()), float(values.max())
    room = margin * (high - low) if high - low > 1e-12 * abs(high) + 1e-290 else 0.1 * abs(high)
    room = room if room > 1e-292 else 1.0
    return low - room, high + room


def round_step(least: float) -> float:
    """The smallest of 1, 2, 5, 10, ... times a power of ten that is no less than this."""
    power = 10.0 ** math.floor(math.log10(least))
    return next(factor * power for factor in (1, 2, 5, 10) if factor * power >= least * (1 - 1e-9))


def apart(ticks: Ticks, gap: float) -> Ticks:
    """Without those whose labels would touch the one before."""
    kept: Ticks = []
    for tick in sorted(ticks):
        if not kept or tick[0] - kept[-1][0] >= gap:
            kept.append(tick)
    return kept


def multiples(step: float, span: Span) -> list[float]:
    return [count * step for count in range(math.ceil(span[0] / step), math.floor(span[1] / step) + 1)]


@dataclass(frozen=True)
class Scale:
    """Linear. `whole` keeps the ticks to integers."""

    whole: bool = False

    def place(self, values: Array) -> Array:
        return values

    def ticks(self, span: Span, most: float) -> Ticks:
        least = 1.0 if self.whole else 1e-300
        step = round_step(max((span[1] - span[0]) / most, least))
        if len(multiples(step, span)) < 2:  # One tick alone gives no scale.
            step = round_step(max(step / 2.5, least))
        return [(value, typeset_within(value, step)) for value in multiples(step, span)]


@dataclass(frozen=True)
class Named(Scale):
    """Names at 0, 1, 2, ..."""

    names: tuple[str, ...] = ()

    def ticks(self, span: Span, most: float) -> Ticks:
        seen = [(float(place), name) for place, name in enumerate(self.names) if span[0] <= place <= span[1]]
        return seen[:: max(1, math.ceil(len(seen) / most))]


@dataclass(frozen=True)
class Logarithmic(Scale):
    """Of values that all have one sign. Zeros get a place of their own, just short of the rest."""

    sign: float = 1.0
    zero: float | None = None

    @classmethod
    def holding(cls, values: Array, sign: float = 1.0) -> Logarithmic:
        sizes = sign * values[np.isfinite(values)]
        if not (sizes == 0).any():
            return cls(sign=sign)
        decades = np.log10(sizes[sizes > 0]) if (sizes > 0).any() else np.zeros(1)
        return cls(sign=sign, zero=float(decades.min() - max(0.5, 0.15 * np.ptp(decades))))

    def place(self, values: Array) -> Array:
        with np.errstate(all="ignore"):
            decades = np.log10(self.sign * values)
        return self.sign * (decades if self.zero is None else np.maximum(decades, self.zero))

    def ticks(self, span: Span, most: float) -> Ticks:
        low, high = sorted(self.sign * end for end in span)
        ticks: Ticks = []
        if self.zero is not None and self.zero >= low:
            ticks, low = [(self.zero, "0")], self.zero + (high - low) / max(most, 3) * 0.8
        low, high = max(low, -320.0), min(high, 308.0)
        if high - low >= 1:
            powers = low <= -5 or high >= 5
            places = self._places(low, high, min(most, 1.9 * (high - low)) if high - low > 2.5 else most)
            ticks += [(place, self._name(place, powers)) for place in places]
        elif high > low:
            values = Scale().ticks((10**low, 10**high), most)
            ticks += [(math.log10(value), "−" * (self.sign < 0) + text) for value, text in values]
        return [(self.sign * place, text) for place, text in ticks]

    @staticmethod
    def _places(low: float, high: float, most: float) -> list[float]:
        if 2 * (high - low) > most:
            return [place for place, _ in Scale(whole=True).ticks((low, high), most)]
        places = [decade + part for decade in multiples(1, (low - 1, high)) for part in (0, math.log10(3))]
        return [place for place in places if low <= place <= high]

    def _name(self, place: float, powers: bool) -> str:
        if place == 0 or place != round(place) or not powers:
            return typeset(self.sign * 10**place, 1)
        return "−" * (self.sign < 0) + "10" + str(round(place)).translate(SUPERSCRIPTS)
