"""The report: one self-contained HTML file. It needs Qt, but no display or widget, so a worker may make it.

Every string passes through `tag`, which escapes all that is not already markup.
"""

import shlex
from base64 import b64encode
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from html import escape

import numpy as np

import solvers
from datasets import Table
from solvers import Result, Spec
from solvers.core.findings import Evidence
from solvers.landscape.maps.surfaces import objective_map

from ..plots.charts import chart_sheet
from ..plots.drawing.scales import typeset
from ..plots.drawing.sheet import Sheet as Plots
from ..plots.illustration import finished
from ..plots.landscape.shading import Shading
from ..plots.landscape.surface import SurfacePlot
from ..plots.landscape.viewpoint import Advice
from ..plots.paper import picture
from ..plots.progress import progress_plots
from ..plots.scene import Scene
from ..state.bench import sheets
from ..state.bench.sheets import Sheet
from ..state.look import Look
from .figure import png

WIDTH, SHARPNESS, MAP_SIZE = 860, 1.5, 256  # Of the pictures.
MOST_ROWS, MOST_COLUMNS, MOST_POINTS = 20, 10, 8
STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1b1f27; background: #fff; max-width: 880px;
       margin: 2em auto; padding: 0 1em; overflow-wrap: anywhere }
h1 { font-size: 1.4em } h2 { font-size: 1.15em; margin: 1.6em 0 .4em }
section { border: 1px solid #e0a68c; background: #fdf3ee; border-radius: 8px; padding: .2em 1.1em }
section h2 { color: #b23a0a; margin-top: .7em; font-size: 1.3em }
section.converged { border-color: #8cc4b0; background: #eff8f4 } section.converged h2 { color: #00734f }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; margin: .6em 0 }
th, td { text-align: left; padding: .2em 1.4em .2em 0; border-bottom: 1px solid #e4e7ec; vertical-align: top }
th, figcaption { color: #5d667a; font-weight: normal }
figure { margin: 1.2em 0; break-inside: avoid } img { width: 100% }
pre { background: #f4f5f7; padding: .6em .8em; border-radius: 5px; white-space: pre-wrap; font-size: .88em }
"""
HEAD = """<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
"""


class Markup(str):
    """Text that is already HTML."""


def tag(name: str, *content: str, **attributes: str) -> Markup:
    inside = "".join(part if isinstance(part, Markup) else escape(part) for part in content)
    settings = "".join(f' {key.rstrip("_")}="{escape(value)}"' for key, value in attributes.items())
    return Markup(f"<{name}{settings}>" + ("" if name == "img" else f"{inside}</{name}>"))


def grid(header: Sequence[str], rows: Iterable[Sequence[str]]) -> Markup:
    lines = [tag("tr", *(tag("th", cell) for cell in header))] if header else []
    return tag("table", *lines, *(tag("tr", *(tag("td", cell) for cell in row)) for row in rows))


@np.errstate(all="ignore")
def report(result: Result, table: Table | None, look: Look | None = None) -> bytes:
    title = f"{result.run.spec.formula}: {result.title}"
    notices = dict.fromkeys([*result.notices, *(table.notices if table else ())])
    parts = {
        "Problem": _problem(result, table),
        "Remedies, already tried": _remedies(result, table),
        "Levels": _levels(result),
        "Estimates": _estimates(result),
        "Comparison": _sheet(sheets.comparison(result)),
        "Unknowns": _sheet(sheets.unknowns(result)),
        "Predictions": _sheet(sheets.predictions(result)),
        "Pictures": _pictures(result, look or Look()),
        "Checks at the last iterate": _checks(result),
        "Evidence": _evidence(result, table),
        "Notes on the data": (tag("p", notice) for notice in notices if notice != result.caution),
    }
    body = [tag("h1", "Newtonscope report: ", result.run.spec.formula), _verdict(result)]
    for heading, part in parts.items():
        body += [tag("h2", heading), *content] if (content := list(part)) else []
    head = f"{HEAD}{tag('title', title)}<style>{STYLE}</style></head><body>"
    return "\n".join([head, *body, "</body></html>\n"]).encode()


def _number(value: float | None, digits: int = 6) -> str:
    return "" if value is None else typeset(value, digits)


def _verdict(result: Result) -> Markup:
    lines = [tag("p", result.message)]
    if judgement := " ".join(filter(None, (result.blame, result.caution))):
        lines.append(tag("p", tag("strong", judgement)))
    if result.outlook and result.outlook not in result.message:
        lines.append(tag("p", result.outlook))
    if result.culprits:
        lines.append(tag("p", "Culprits: " + ", ".join(result.culprits)))
    return tag("section", tag("h2", result.title), *lines, class_=result.verdict)


def _problem(result: Result, table: Table | None) -> Iterator[Markup]:
    run, spec = result.run, result.run.spec
    used = table and result.rows_used is not None
    counts = f"{result.rows_used or 0:,} rows used, {result.rows_dropped or 0:,} dropped"
    rows = [
        ("Model", solvers.MODELS[spec.model].label),
        ("Formula", spec.formula),
        *((name.replace("_", " ").capitalize(), str(value)) for name, value in spec.options.items()),
        ("Data", f"{table.name}: {counts}" if table and used else ""),
        ("Only rows where", spec.where),
        ("A fit for each", spec.by),
        ("Excluded rows", ", ".join(map(str, spec.exclude))),
        *(
            (f"Bounds on {x}", f"{_number(a) or '−∞'} to {_number(b) or '∞'}")
            for x, (a, b) in spec.bound.items()
        ),
        ("Method", run.method.label),
        ("Iterations", f"{result.iterations:,}"),
        (f"Final {run.problem.objective.name}", _number(result.objective, 8)),
    ]
    yield grid((), (row for row in rows if row[1]))
    yield _command(spec, table if used else None)


def _command(spec: Spec, table: Table | None) -> Markup:
    """It names the file without its folder, which would mean nothing to the reader."""
    source = [] if table is None else [table.name, *table.reading.arguments()]
    return tag("pre", shlex.join(["newtonscope", "fit", *source, *spec.arguments()]))


def _sheet(sheet: Sheet) -> Iterator[Markup]:
    if sheet.rows:
        yield grid([x[:1].upper() + x[1:] if len(x) > 1 else x for x in sheet.headers], sheet.rows)
        yield tag("p", sheet.note)


def _levels(result: Result) -> Iterator[Markup]:
    if result.groups:
        levels = sorted(result.groups.items(), key=lambda entry: entry[1].verdict == "converged")
        rows = [(name, x.title, x.caution if x.verdict == "converged" else x.message) for name, x in levels]
        yield grid([result.run.spec.by, "Verdict", ""], rows)


def _estimates(result: Result) -> Iterator[Markup]:
    if result.verdict != "converged" and not result.groups:
        rows = [(name, _number(result.start[name]), _number(x, 7)) for name, x in result.estimates.items()]
        yield grid(["Parameter", "Start", "Last iterate"], rows)
        yield tag("p", result.inference.withheld)
    else:
        yield from _sheet(sheets.estimates(result))
    if statistics := result.statistics.items():
        yield tag("p", "; ".join(f"{name.replace('_', ' ')} {_number(value)}" for name, value in statistics))


def _pictures(result: Result, look: Look) -> Iterator[Markup]:
    scene, problem = Scene(result.run, result, len(result.run.trace) - 1, result.evidence), result.run.problem
    if problem.geometry.dimension:
        advice = Advice(scene)
        window, size = advice.window(plane := advice.plane(advice.axes)), plane.resolution(MAP_SIZE)
        plot, values = SurfacePlot(plane, window, scene), objective_map(plane, window, size)
        plot.shading = Shading(plane, window, values, plane.allowed(window.grid(size)))
        plot.outline = plane.outline(window)
        plot.receive()
        caption = f"The run on the {problem.objective.name}. {plane.caption}"
        yield _picture(caption, [[plot]], 500)
    if charts := finished(result, replace(look, compared=True)):
        sheet = chart_sheet(charts, result.evidence.rows if result.evidence else None)
        yield _picture("The fit at the last iterate.", sheet, 460)
    yield _picture("The run, iteration by iteration.", [progress_plots(scene)], 300)


def _picture(caption: str, plots: Plots, height: int) -> Markup:
    image = picture(plots, (WIDTH, height), SHARPNESS)
    source = "data:image/png;base64," + b64encode(png(image)).decode()
    return tag("figure", tag("img", src=source, alt=caption), tag("figcaption", caption))


def _checks(result: Result) -> Iterator[Markup]:
    if checks := result.checks:
        rows = [("✓ passed" if check.passed else "✗ failed", check.name, check.detail) for check in checks]
        yield grid((), rows)


def _evidence(result: Result, table: Table | None) -> Iterator[Markup]:
    evidence, names = result.evidence or Evidence(), result.run.problem.names
    if evidence.direction is not None:
        yield tag("p", "The direction involved, as a change in each parameter:")
        steps = zip(names, evidence.direction, strict=True)
        yield grid((), [(name, _number(step, 4)) for name, step in steps if step])
    if evidence.points is not None:
        yield tag("p", "The points involved, one to a column:")
        columns = zip(names, evidence.points[:MOST_POINTS].T, strict=True)
        yield grid((), [(name, *map(_number, values)) for name, values in columns])
    if evidence.rows is not None and len(evidence.rows) and table is not None:
        shown, formula = evidence.rows[:MOST_ROWS], result.run.spec.formula
        used = [name for name in table.frame.columns if str(name) in formula or name in result.culprits]
        frame = table.frame.iloc[shown][used[:MOST_COLUMNS]]
        more = f"; these are the first {len(shown)}" if len(evidence.rows) > len(shown) else ""
        yield tag("p", f"Rows involved: {len(evidence.rows):,}{more}.")
        cells = zip(shown, frame.to_numpy(object), strict=True)
        rows = [(str(row + 1), *map(str, line)) for row, line in cells]
        yield grid(["Row", *map(str, frame.columns)], rows)


def _remedies(result: Result, table: Table | None) -> Iterator[Markup]:
    for remedy in result.remedies:
        warning = " This changes the model." if remedy.changes_model else ""
        yield tag("p", tag("strong", remedy.description.rstrip(".") + ". "), remedy.outcome, warning)
        yield _command(remedy.spec, table)
    if result.tried:
        yield tag("p", "These did not work:")
        yield tag("ul", *(tag("li", attempt) for attempt in result.tried))
