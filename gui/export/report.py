"""The report's pictures, and making a report with no window."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from PySide6.QtCore import QCoreApplication, QEvent, Qt
from PySide6.QtGui import QImage

from datasets import Table
from solvers import Result, landscape
from solvers.core.charts import Chart
from solvers.landscape import Window

from ..plots.charts import ChartsFigure
from ..plots.drawing.figure import Figure
from ..plots.illustration import finished
from ..plots.landscape.shading import Shading
from ..plots.landscape.surface import SurfaceFigure
from ..plots.landscape.viewpoint import Advice
from ..plots.progress import ProgressFigure
from ..plots.scene import Scene
from ..state.look import Look
from ..widgets.theme import Theme
from .page import Picture, page

WIDTH = 860
SHARPNESS = 1.5


@dataclass(frozen=True)
class Material:
    result: Result
    window: Window
    shading: Shading
    charts: tuple[Chart, ...]


def report(result: Result, table: Table | None, look: Look | None = None) -> bytes:
    """One self-contained HTML file. Qt must be running, but needs no display."""
    text = page(result, table, draw(gather(result, look or Look())))
    QCoreApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    return text.encode()


def gather(result: Result, look: Look) -> Material:
    """The slow part, which touches no widget."""
    advice = Advice.on(Scene.final(result))
    with np.errstate(all="ignore"):
        plane = advice.plane(advice.axes)
        window = advice.window(plane)
        *_, surface = landscape.surfaces(plane, window)
        return Material(
            result, window, Shading.of(plane, surface), finished(result, replace(look, compared=True))
        )


def draw(material: Material) -> Iterator[Picture]:
    """Each picture with its caption, in the light theme whatever the window's."""
    theme, scene, plane = Theme(), Scene.final(material.result), material.shading.plane
    theme.set_mode("light")
    if plane.problem.geometry.dimension:
        surface = _sized(SurfaceFigure(theme), 500)
        surface.show_plane(plane, material.window)
        surface.show_scene(scene)
        surface.show_shading(material.shading)
        yield f"The run on the {plane.problem.objective.name}. {plane.caption}", _taken(surface)
    if material.charts:
        charts = _sized(ChartsFigure(theme), 460)
        charts.show_charts(material.charts, lit=scene.evidence.rows if scene.evidence else None)
        yield "The fit at the last iterate.", _taken(charts)
    progress = _sized(ProgressFigure(theme), 300)
    progress.show_scene(scene)
    yield "The run, iteration by iteration.", _taken(progress)


def _taken(figure: Figure) -> QImage:
    for _ in range(3):  # Margins follow the ticks, and the ticks follow the room that the margins leave.
        QCoreApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)
    image = figure.image(SHARPNESS)
    figure.hide()
    figure.deleteLater()
    return image


def _sized[Kind: Figure](figure: Kind, height: int) -> Kind:
    figure.setAttribute(Qt.WidgetAttribute.WA_DontShowOnScreen)
    figure.setFixedSize(WIDTH, height)
    figure.show()
    return figure
