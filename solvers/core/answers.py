"""Answers that go beyond the estimates, as plain data. In an interval, a side never reached is infinite."""

from dataclasses import dataclass, field
from typing import Any, Literal


@dataclass(frozen=True)
class Prediction:
    estimate: float | None
    std_error: float | None
    interval: tuple[float, float] | None  # For the mean,
    prediction_interval: tuple[float, float] | None  # and for one new observation.
    level: str | None = None  # Of a category, the likeliest. The estimate is its chance.
    chances: dict[str, float] = field(default_factory=dict)  # Of every level.


def level_columns(predictions: list[Prediction]) -> dict[str, list[Any]]:
    """For a table of predictions of a category: each level's chance, then the likeliest. Otherwise none."""
    names = dict.fromkeys(name for row in predictions for name in row.chances)
    columns: dict[str, list[Any]] = {f"P({x})": [row.chances.get(x) for row in predictions] for x in names}
    return columns and columns | {"likeliest": [row.level for row in predictions]}


@dataclass(frozen=True)
class Inverted:
    response: float | None
    estimate: float | None  # None unless the curve gives the response just once, within the data's range.
    interval: tuple[float, float] | None


@dataclass(frozen=True)
class Comparison:
    test: Literal["F", "likelihood-ratio"] | None  # None if neither model is a special case of the other.
    statistic: float | None
    p: float | None
    degrees: int | None  # The extra parameters of the larger model.
    aic: float
    other_aic: float
    aicc: float
    other_aicc: float
    conclusion: str
    other: Any = field(repr=False)  # Its result.
