"""The charts of a fit, as the user's `Look` asks for them. This is work for a worker, and loads no Qt."""

from dataclasses import replace

import numpy as np

from solvers import Result
from solvers.core.charts import MOST_POINTS, Band, Chart, Layer, Line, Points, on_page

from ..state.look import Look

Charts = tuple[Chart, ...]


def illustrate(result: Result, look: Look) -> Charts:
    """Those of a run that has ended."""
    with np.errstate(all="ignore"):
        return result.run.problem.report.charts(result.run.end)


def x_columns(result: Result) -> list[str]:
    return []


def dressed(charts: Charts, look: Look, rows: int | None) -> Charts:
    """The look is that of the first chart, and the strips under it share its x."""
    if not charts:
        return ()
    first, *others = charts
    layers = first.layers
    if look.points != "all" and (rows or 0) <= MOST_POINTS:  # The mean of a sample of the rows would mislead.
        layers = tuple(
            layer.averaged(look.points == "sem")
            if isinstance(layer, Points) and layer.rows is not None
            else layer
            for layer in layers
        )
    main = replace(
        first,
        layers=tuple(layer for layer in layers if look.band != "none" or not isinstance(layer, Band)),
        title=look.title or first.title,
        x_label=look.x_title or first.x_label,
        y_label=look.y_title or first.y_label,
        log_x=first.log_x if look.x_scale == "auto" else look.x_scale == "log",
        log_y=first.log_y if look.y_scale == "auto" else look.y_scale == "log",
        x_limits=(look.x_min, look.x_max),
        y_limits=(look.y_min, look.y_max),
    )
    return main, *(
        replace(chart, x_label=main.x_label, log_x=main.log_x, x_limits=main.x_limits)
        if chart.minor and (chart.x_label, chart.page) == (first.x_label, first.page)
        else chart
        for chart in others
    )


def finished(result: Result, look: Look) -> Charts:
    return on_page(dressed(illustrate(result, look), look, result.rows_used), look.page)


def for_paper(result: Result, look: Look) -> Charts:
    """A legend there names only what differs: a caption says what points, curves and bands are."""

    def plain(layer: Layer) -> Layer:
        if isinstance(layer, Band) or (isinstance(layer, Points | Line) and layer.label in ("data", "fit")):
            return replace(layer, label="")
        return layer

    charts = (chart for chart in finished(result, look) if look.residuals or not chart.minor)
    return tuple(replace(chart, layers=tuple(map(plain, chart.layers))) for chart in charts)


def omissions(charts: Charts, rows: int | None) -> str:
    """What the reader of these charts would not know to be missing."""
    hidden = sum(
        int(((layer.x < 0) & chart.log_x | (layer.y <= 0) & chart.log_y).sum())
        for chart in charts[:1]
        for layer in chart.layers
        if isinstance(layer, Points)
    )
    text = f"A logarithmic axis cannot show {hidden:,} of the points. " * bool(hidden)
    if charts and rows and rows > MOST_POINTS:
        text += f"Of {rows:,} rows, at most {MOST_POINTS:,} are drawn, and never as means."
    return text.strip()
