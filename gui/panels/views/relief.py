"""The 3-D tab: the surface and the path, to be turned by hand."""

from functools import cache

from PySide6.QtGui import QGuiApplication, QOpenGLContext

from ...plots.drawing.figure import Figure
from ...plots.landscape.shading import Shading, shade
from ...plots.scene import Scene
from ...state.workspace import Workspace
from ..landscape_panel import LandscapePanel
lazy from ...plots.landscape.relief import Relief

SIZE = 128
NO_OPENGL = (
    "The 3-D view needs OpenGL, which is not available here. The Surface tab shows the same landscape."
)
NO_GROUND = "The objective is undefined everywhere in view. The Surface tab shows where that is."
ONE_AXIS = "A relief needs two parameters as its axes. The Surface tab shows the curve along one."


@cache
def has_opengl() -> bool:
    context = QOpenGLContext()
    on_screen = QGuiApplication.platformName() not in ("offscreen", "minimal")
    return on_screen and context.create() and context.format().version() >= (2, 1)


def import_relief() -> type[Relief] | None:
    try:
        from ...plots.landscape.relief import Relief
    except ImportError, AttributeError:  # PyOpenGL raises either when the system lacks the library.
        return None
    return Relief


class ReliefPanel(LandscapePanel):
    def __init__(self, workspace: Workspace) -> None:
        self.figure = Figure(workspace.theme)
        super().__init__(workspace, self.figure)
        self.relief: Relief | None = None
        self._absence: str | None = None

    def clear(self) -> None:
        if self.relief is not None:
            self.relief.show_scene(None)
            self.relief.show_shading(None)

    def show_scene(self, scene: Scene) -> None:
        plane, window = self.viewpoint.look(scene)
        self.bar.show_plane(plane)
        if (relief := self.relief) is None and self._absence is None:
            self.workspace.jobs.soon(self._load)
        if window.y is None or relief is None:
            self.wants("relief", None)
            self.figure.say(ONE_AXIS if window.y is None else self._absence or "Loading…")
            return
        if relief.shading is not None and relief.shading.plane.problem is not plane.problem:
            relief.show_shading(None)
        relief.show_scene(scene)
        if self.wants("relief", (plane, window)):
            self.workspace.jobs.submit(
                "relief",
                lambda job: shade(job, plane, window, plane.resolution(SIZE)),
                self._shaded,
                partial=self._shaded,
                label="Drawing the relief",
            )
        self.figure.set_caption(f"Heights are compressed far from the best. Drag to turn. {plane.caption}")
        if relief.shading is not None and relief.shading.undefined.all():
            self.figure.say(NO_GROUND)

    def _shaded(self, shading: Shading) -> None:
        if self.relief is not None:
            self.relief.show_shading(shading)
            self.refresh_soon()

    def _load(self) -> None:
        """In a turn of its own, since the driver takes 40 ms. PyOpenGL takes half a second, on a worker."""
        if not has_opengl():
            self._absence = NO_OPENGL
            self.refresh_soon()
        elif self.relief is None and self.wants("opengl", True):
            self.workspace.jobs.submit(
                "opengl", lambda job: import_relief(), self._loaded, label="Loading OpenGL"
            )

    def _loaded(self, kind: type[Relief] | None) -> None:
        if kind is None:
            self._absence = NO_OPENGL
        else:
            self.relief = kind(self.workspace.theme)
            self.figure.body.addWidget(self.relief)
            self.bar.reset.clicked.connect(self.relief.reset_camera)
        self.refresh_soon()
