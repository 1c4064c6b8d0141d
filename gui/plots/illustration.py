"""The charts of a fit, as the user's `Look` asks for them. This is work for a worker, and loads no Qt."""

from dataclasses import replace
from itertools import takewhile

import numpy as np

import solvers
from datasets import Table
from solvers import InputError, Problem, Result
from solvers.answers import Curves
from solvers.core.charts import MOST_POINTS, Band, Chart, Layer, Line, Points, on_page
from solvers.core.phrases import listed

from ..state.look import BANDS, Look

Charts = tuple[Chart, ...]
CURVE = "Curve"


def x_columns(result: Result) -> list[str]:
    forecast = result.run.problem.report.forecast
    return forecast.numbers if forecast else []


@np.errstate(all="ignore")
def illustrate(result: Result, look: Look) -> Charts:
    """Those of a run that has ended: the model's own, and its curves with their bands."""
    spec, x = result.run.spec, look.x if look.x in x_columns(result) else None
    own = () if result.groups else result.run.problem.report.charts(result.run.end)
    log_x = {"log": True, "linear": False}.get(look.x_scale)
    if (found := solvers.curves(result, x, log_x)) is None:
        return own
    found = _named(found, result)
    other = result.comparison.other if result.comparison and look.compared else None
    rivals: list[Layer] = []
    if other and found.x_label in x_columns(other):
        theirs = solvers.curves(other, found.x_label, found.log_x)
        series = _named(theirs, other).series if theirs else []
        rivals = [Line(one.grid, one.fit, "the other model", "guide", one.label) for one in series]
    main, strip = _curve_charts(found, look.band)
    same = bool(own) and own[0].x_label == main.x_label
    if x or result.groups or solvers.MODELS[spec.model.casefold()].typed:
        kept = [replace(chart, page=chart.page or "Observed and fitted") for chart in own]
        others = (chart for chart in kept if not (same and chart.page == kept[0].page))
        return replace(main, layers=(*main.layers, *rivals)), strip, *others
    if not same or own[0].y_label != main.y_label:
        return own
    # A regression's chart keeps its own points, which may be binned.
    bands = (layer for layer in main.layers if isinstance(layer, Band))
    bare = (layer for layer in own[0].layers if not isinstance(layer, Band))
    return replace(own[0], layers=(*bare, *bands, *rivals)), *own[1:]


def _named(found: Curves, result: Result) -> Curves:
    """In a legend, a group called 3 would mean nothing without the name of its column."""
    forecast = result.run.problem.report.forecast
    columns = [*filter(None, [result.run.spec.by]), *(forecast.categories if forecast else ())]
    if len(columns) != 1 or not all(one.label.replace(".", "").isdigit() for one in found.series):
        return found
    return replace(found, series=[replace(one, label=f"{columns[0]} {one.label}") for one in found.series])


def _curve_charts(found: Curves, band: str) -> tuple[Chart, Chart]:
    above: list[Layer] = []
    below: list[Layer] = []
    stride = -(-sum(len(one.x) for one in found.series) // MOST_POINTS)
    for one in found.series:
        group, x, rows = one.label, one.x[::stride], one.rows[::stride]
        errors = None if one.errors is None else one.errors[::stride]
        above.append(Points(x, one.y[::stride], group or "data", rows=rows, errors=errors, group=group))
        for number, part in enumerate(one.parts, 1):
            above.append(Line(one.grid, part, "" if group else f"part {number}", "part", group))
        fit = np.where(np.isfinite(one.fit), one.fit, np.nan)
        above.append(Line(one.grid, fit, group or "fit", group=group))
        if (edges := {"confidence": one.confidence, "prediction": one.prediction}.get(band)) is not None:
            above.append(Band(one.grid, edges[0], edges[1], BANDS[band], group=group))
        below.append(Points(x, one.residuals[::stride], rows=rows, group=group))
    ends = np.concatenate([one.grid[[0, -1]] for one in found.series])
    below.append(Line(np.array([ends.min(), ends.max()]), np.zeros(2), role="guide"))
    title = f"At the median of {listed(found.held)}" if found.held else ""
    return (
        Chart(found.x_label, found.y_label, tuple(above), title, log_x=found.log_x, page=CURVE),
        Chart(found.x_label, "residual", tuple(below), log_x=found.log_x, minor=True, page=CURVE),
    )


def dressed(charts: Charts, look: Look, rows: int | None) -> Charts:
    """The look is that of the first chart, and the strips under it share its x."""
    if not charts:
        return ()
    first, *others = charts
    layers = first.layers
    if look.points != "all" and (rows or 0) <= MOST_POINTS:  # The mean of a sample of the rows would mislead.
        layers = tuple(_averaged(layer, look.points == "sem") for layer in layers)
    if not all(isinstance(layer, Points | Line | Band) for layer in layers):  # Bars have no logarithm.
        look = replace(look, x_scale="auto", y_scale="auto")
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


def _averaged(layer: Layer, of_mean: bool) -> Layer:
    fitted = isinstance(layer, Points) and layer.rows is not None and layer.role != "guide"
    return layer.averaged(of_mean) if isinstance(layer, Points) and fitted else layer


def finished(result: Result, look: Look) -> Charts:
    return on_page(dressed(illustrate(result, look), look, result.rows_used), look.page)


def leading(charts: Charts) -> Charts:
    """The first, with the strips under it."""
    return *charts[:1], *takewhile(lambda chart: chart.minor, charts[1:])


def uncaptioned(charts: Charts) -> Charts:
    """Their legends name only what differs, and not the points, the curve and its band."""

    def plain(layer: Layer) -> Layer:
        if isinstance(layer, Band) or (isinstance(layer, Points | Line) and layer.label in ("data", "fit")):
            return replace(layer, label="")
        return layer

    return tuple(replace(chart, layers=tuple(map(plain, chart.layers))) for chart in charts)


def beside_surface(charts: Charts, at_start: Charts) -> Charts:
    """There is room for one chart and few words. The start's curve stays, dashed, and follows a drag."""
    first, *strips = uncaptioned(leading(charts))
    curves = [
        replace(layer, role="guide", label="start")
        for chart in on_page(at_start, first.page)[:1]
        if chart.x_label == first.x_label
        for layer in chart.layers
        if isinstance(layer, Line) and layer.role == "fit" and not np.array_equal(layer.x, layer.y)
    ]
    return replace(first, layers=(*first.layers, *curves)), *strips


def with_all_rows(problem: Problem, table: Table | None) -> Problem | None:
    """The same problem with no row excluded, if it has the same parameters and is small enough to draw."""
    if not problem.spec.exclude or table is None or len(table.frame) > MOST_POINTS:
        return None
    try:
        whole = solvers.build(table.frame, replace(problem.spec, exclude=()))
    except InputError:  # The row may be excluded just because it cannot be fitted.
        return None
    return whole if whole.names == problem.names else None


def with_excluded(whole: Charts, excluded: tuple[int, ...], chart: Chart) -> Chart:
    """The rows that were left out are placed as in its twin among the charts of the `whole` table."""
    twins = [twin for twin in whole if (twin.x_label, twin.y_label) == (chart.x_label, chart.y_label)]
    parts = [
        np.column_stack([layer.x, layer.y, layer.rows])[np.isin(layer.rows + 1, excluded)]
        for layer in (twins[-1].layers if twins and not chart.minor else ())
        if isinstance(layer, Points) and layer.rows is not None
    ]
    x, y, rows = np.concatenate([np.empty((0, 3)), *parts]).T
    faint = Points(x, y, "excluded", "guide", rows.astype(np.intp))
    return replace(chart, layers=(*chart.layers, faint)) if len(rows) else chart


def for_paper(result: Result, look: Look) -> Charts:
    if look.x and look.x not in (columns := x_columns(result)):
        raise InputError(f"The model has no curve along {look.x}. Choose {listed(columns) or 'no x column'}.")
    if not (charts := leading(finished(result, look))):
        raise InputError("There is no figure: the model has no data to draw, or too many levels for one.")
    return uncaptioned(charts if look.residuals else charts[:1])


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
