"""What a model shows of its fit, as plain data that any view can draw."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from ..numerics.arrays import Array, Index

# `data` is neutral, `fit` is the accent, `part` takes the next colour in turn, `guide` is thin and dashed.
Role = Literal["data", "fit", "part", "guide"]
MOST_POINTS = 4_000


@dataclass(frozen=True)
class Points:
    x: Array
    y: Array
    label: str = ""
    role: Role = "data"
    rows: Index | None = None  # Each point's position in the table, from 0.
    errors: Array | None = None  # How far each error bar reaches, above and below.
    group: str = ""  # The layers of one group share a colour, and one key in the legend.

    def averaged(self, of_mean: bool) -> Points:
        """The mean at each x, with the standard deviation there or, `of_mean`, its standard error."""
        x, places, counts = np.unique(self.x, return_inverse=True, return_counts=True)
        means = np.bincount(places, self.y) / counts
        with np.errstate(invalid="ignore"):  # A lone value has no spread, and so no bar.
            variances = np.bincount(places, (self.y - means[places]) ** 2) / (counts - 1)
        return replace(self, x=x, y=means, rows=None, errors=np.sqrt(variances / (counts if of_mean else 1)))


@dataclass(frozen=True)
class Line:
    x: Array
    y: Array  # NaN leaves a gap.
    label: str = ""
    role: Role = "fit"
    group: str = ""


@dataclass(frozen=True)
class Band:
    """The uncertainty round a line."""

    x: Array
    low: Array
    high: Array
    label: str = ""
    role: Role = "fit"
    group: str = ""


@dataclass(frozen=True)
class Bars:
    x: Array
    y: Array
    width: float
    label: str = ""
    role: Role = "data"


@dataclass(frozen=True)
class Wiring:
    """A network: for each layer its weights (inputs by units) and biases."""

    inputs: tuple[str, ...]
    output: str
    weights: tuple[Array, ...]
    biases: tuple[Array, ...] | None


Layer = Points | Line | Band | Bars | Wiring


@dataclass(frozen=True)
class Chart:
    """Views frame the `data` layers where there are any, so that a wild iterate cannot take over the axes."""

    x_label: str
    y_label: str
    layers: tuple[Layer, ...]
    title: str = ""
    x_names: tuple[str, ...] = ()  # Names for x = 0, 1, 2, ...
    log_x: bool = False  # x spans decades; a zero, if any, belongs at the left edge.
    square: bool = False  # Both axes have the same scale.
    minor: bool = False  # A short strip under the chart before it, such as residuals.
    log_y: bool = False
    x_limits: tuple[float | None, float | None] = (None, None)  # Where the user wants the axes to end.
    y_limits: tuple[float | None, float | None] = (None, None)
    page: str = ""  # Charts on different pages are alternatives, of which a view shows one.


def on_page(charts: tuple[Chart, ...], name: str = "") -> tuple[Chart, ...]:
    """Those on that page or, if there is no such page, on the first."""
    chosen = tuple(chart for chart in charts if chart.page == name)
    return chosen or tuple(chart for chart in charts if chart.page == charts[0].page)


def shown_rows(count: int) -> Index:
    """Evenly spread positions, few enough to redraw at every iterate."""
    return np.linspace(0, count - 1, min(count, MOST_POINTS)).astype(np.intp)
