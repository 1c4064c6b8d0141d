"""The report and its pictures. No widget is involved, so a worker may make it."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from datasets import Table
from solvers import Result
from solvers.landscape.maps.surfaces import objective_map

from ..plots.charts import chart_sheet
from ..plots.illustration import finished
from ..plots.landscape.shading import Shading
from ..plots.landscape.surface import SurfacePlot
from ..plots.landscape.viewpoint import Advice
from ..plots.paper import picture
from ..plots.progress import progress_plots
from ..plots.scene import Scene
from ..state.look import Look
from .page import Picture, page

WIDTH = 860
SHARPNESS = 1.5
MAP_SIZE = 256


def report(result: Result, table: Table | None, look: Look | None = None) -> bytes:
    """One self-contained HTML file. Qt must be running, but needs no display."""
    with np.errstate(all="ignore"):
        pictures = list(_pictures(result, look or Look()))
    return page(result, table, pictures).encode()


def _pictures(result: Result, look: Look) -> Iterator[Picture]:
    scene, problem = Scene(result.run, result, len(result.run.trace) - 1, result.evidence), result.run.problem
    if problem.geometry.dimension:
        advice = Advice(scene)
        window, size = advice.window(plane := advice.plane(advice.axes)), plane.resolution(MAP_SIZE)
        plot, values = SurfacePlot(plane, window, scene), objective_map(plane, window, size)
        plot.shading = Shading(plane, window, values, plane.allowed(window.grid(size)))
        plot.receive()
        caption = f"The run on the {problem.objective.name}. {plane.caption}"
        yield caption, picture([[plot]], (WIDTH, 500), SHARPNESS)
    if charts := finished(result, replace(look, compared=True)):
        sheet = chart_sheet(charts, result.evidence.rows if result.evidence else None)
        yield "The fit at the last iterate.", picture(sheet, (WIDTH, 460), SHARPNESS)
    yield "The run, iteration by iteration.", picture([progress_plots(scene)], (WIDTH, 300), SHARPNESS)
