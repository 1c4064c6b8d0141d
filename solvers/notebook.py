"""A result as HTML for a notebook. The pictures are plain SVG, so that a kernel needs no Qt."""

from collections.abc import Iterator
from html import escape

import numpy as np
lazy from contourpy import contour_generator

from .core.charts import Chart, Line, Points
from .core.phrases import figure
from .numerics.arrays import Array
from .record import Record
from .run import Run
from .summary import how

WIDTH, HEIGHT, LEFT, BELOW = 380, 250, 64, 36
GRID = 36
AFFORDABLE = 100_000  # The cost of a value, up to which contours are drawn.
COLOURS = {"data": "#888", "fit": "#2f7fd8", "part": "#d9822b", "guide": "#8886"}


@np.errstate(all="ignore")
def card(fit: Record) -> str:
    paragraphs = [f"{fit.message} {fit.blame} {fit.outlook}", *fit.notices, fit.inference.withheld]
    text = "".join(f"<p>{escape(paragraph)}</p>" for paragraph in paragraphs if paragraph)
    if remedies := [f"{x.description}. {x.outcome} {how(x) * bool(x.keywords)}" for x in fit.remedies]:
        text += f"<b>Remedies, already tried</b><ol>{''.join(f'<li>{escape(x)}</li>' for x in remedies)}</ol>"
    edge = f"border-left:4px solid {'#2e9e5b' if fit.success else '#d1495b'};padding-left:1em;max-width:50em"
    verdict = f'<div style="{edge}"><h3>{escape(fit.title)}</h3>{text}</div>'
    estimates = fit.estimates_table.dropna(axis=1, how="all")
    table = estimates.to_html(float_format=lambda x: figure(x, 6), na_rep="", max_rows=40)
    pictures = "".join(map(_svg, _charts(fit.run)))
    return f'<div class="tex2jax_ignore mathjax_ignore">{verdict}{table}{pictures}</div>'


def _charts(run: Run) -> Iterator[Chart]:
    objective, trace = run.problem.objective, run.trace
    yield from [chart for chart in run.problem.report.charts(run.end) if chart.x_label][:1]
    free = np.flatnonzero(~objective.geometry.held)[:2]
    plane = len(free) == 2 and objective.geometry.flat and np.isfinite(trace.points).all()
    if plane and objective.cost <= AFFORDABLE:
        (x, y), (across, up) = trace.points[:, free].T, (objective.names[index] for index in free)
        yield Chart(across, up, (*_contours(run, free.tolist()), Line(x, y), Points(x, y, role="fit")))
    else:
        x, y = np.arange(len(trace), dtype=float), trace.objective
        yield Chart("iteration", objective.name, (Line(x, y), Points(x, y, role="fit")))


def _contours(run: Run, pair: list[int]) -> Iterator[Line]:
    """Round the path, with the other parameters at their last values."""
    path, points = run.trace.points[:, pair], np.tile(run.end, (GRID, GRID, 1))
    margin = np.where(np.ptp(path, axis=0) > 0, np.ptp(path, axis=0), np.abs(path[0]) + 1) / 3
    x, y = np.linspace(path.min(axis=0) - margin, path.max(axis=0) + margin, GRID).T
    points[..., pair] = np.stack(np.meshgrid(x, y), axis=-1)
    values = run.problem.objective.sign * run.problem.objective.shown(points)
    if np.isfinite(values).any():
        contours = contour_generator(x, y, np.ma.masked_invalid(values))
        for level in np.nanquantile(values, np.linspace(0.1, 0.9, 8) ** 2):
            for line in map(np.asarray, contours.lines(level)):
                yield Line(line[:, 0], line[:, 1], role="guide")


def _svg(chart: Chart) -> str:
    def spots(layer: Line | Points) -> Array:
        pairs = np.column_stack([np.log10(layer.x) if chart.log_x else layer.x, layer.y])
        return np.asarray(pairs[np.isfinite(pairs).all(axis=1)])

    layers = [layer for layer in chart.layers if isinstance(layer, Line | Points) and len(spots(layer))]
    if not layers:
        return ""
    framed = np.vstack([spots(layer) for layer in [one for one in layers if one.role == "data"] or layers])
    low, high, marks = framed.min(axis=0), framed.max(axis=0), []
    size = np.array([WIDTH - LEFT - 8, HEIGHT - BELOW - 8])
    for layer in layers:
        shares = 0.03 + 0.94 * (spots(layer) - low) / np.where(high > low, high - low, 1)
        places = [f"{x:.1f} {size[1] - y:.1f}" for x, y in np.clip(shares * size, -1e4, 1e4)]
        way, width = ("L".join(places), 1.5) if isinstance(layer, Line) else ("h0M".join(places) + "h0", 5)
        marks.append(f'<path d="M{way}" stroke="{COLOURS[layer.role]}" stroke-width="{width}"/>')
    left, right = (figure(10**x if chart.log_x else x, 3) for x in (low[0], high[0]))
    foot, middle = size[1] + 20, LEFT + size[0] / 2
    words = [
        (left, f'x="{LEFT}" y="{foot}"'),
        (right, f'x="{WIDTH - 8}" y="{foot}" text-anchor="end"'),
        (chart.x_label, f'x="{middle}" y="{foot + 8}" text-anchor="middle"'),
        (figure(high[1], 3), f'x="{LEFT - 4}" y="18" text-anchor="end"'),
        (figure(low[1], 3), f'x="{LEFT - 4}" y="{size[1]}" text-anchor="end"'),
        (chart.y_label, f'transform="translate({LEFT - 20} {size[1] / 2}) rotate(-90)" text-anchor="middle"'),
    ]
    box = f'x="{LEFT}" y="4" width="{size[0]}" height="{size[1]}" fill="none"'
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{HEIGHT}" font-size="12">'
        f'<svg {box} stroke-linecap="round">{"".join(marks)}</svg><rect {box} stroke="#888"/>'
        + "".join(f'<text {place} fill="currentColor">{escape(text)}</text>' for text, place in words)
        + "</svg>"
    )
