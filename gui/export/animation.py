"""A run as an animated GIF of whichever figure is in view."""

from collections.abc import Callable
from io import BytesIO

import numpy as np
from PySide6.QtGui import QImage
lazy from PIL import Image

from solvers.numerics.cancellation import checkpoint

from ..plots.drawing.figure import Figure
from ..state.workspace import Workspace

MOST_FRAMES = 60
WIDTH = 1100  # Pixels.
SECONDS = 8  # That a long run takes to play.
SLOWEST_MS, PAUSE_MS = 600, 2000
DRAWING = ("framing", "surface", "curvature", "basins", "relief", "fit")  # The jobs that a frame waits for.


def chosen_iterates(count: int) -> list[int]:
    """All of a short run. Of a long one, more from the start, where most happens."""
    if count <= MOST_FRAMES:
        return list(range(count))
    frames = np.arange(MOST_FRAMES)
    skipped = np.geomspace(1, count - MOST_FRAMES + 1, MOST_FRAMES) - 1
    chosen: list[int] = (frames + np.round(skipped).astype(int)).tolist()
    return chosen


def gif(frames: list[QImage]) -> bytes:
    """All frames share one palette, so that the background does not shimmer."""
    images = []
    for frame in frames:
        rgb = frame.convertToFormat(QImage.Format.Format_RGBX8888)
        image = Image.frombytes("RGBX", (rgb.width(), rgb.height()), bytes(rgb.constBits())).convert("RGB")
        images.append(image.resize((frames[0].width(), frames[0].height())))
    samples = np.vstack([np.asarray(images[index]) for index in (0, len(images) // 2, -1)])
    palette = Image.fromarray(samples).quantize(255, Image.Quantize.MAXCOVERAGE, kmeans=1)
    for index, image in enumerate(images):
        checkpoint()
        images[index] = image.quantize(palette=palette, dither=Image.Dither.NONE)
    durations = [min(SLOWEST_MS, 1000 * SECONDS // len(images))] * (len(images) - 1) + [PAUSE_MS]
    file = BytesIO()
    images[0].save(file, "GIF", save_all=True, append_images=images[1:], duration=durations, loop=0)
    return file.getvalue()


class Recording:
    """Steps the cursor through the run and takes a frame at each stop, while the window stays alive."""

    def __init__(self, workspace: Workspace, figure: Figure, done: Callable[[list[QImage]], None]) -> None:
        self._workspace, self._figure, self._done = workspace, figure, done
        self._run, self._cursor = workspace.run, workspace.cursor
        self._iterates = chosen_iterates(workspace.playback.count)
        self._frames: list[QImage] = []

    def advance(self) -> None:
        """A job that does nothing paces it, so that it shows in the status bar and Stop ends it."""
        self._workspace.playback.seek(self._iterates[len(self._frames)])
        share = len(self._frames) / len(self._iterates)
        self._workspace.jobs.submit(
            "export animation", lambda job: setattr(job, "progress", share), self._take, label="Recording"
        )

    def _take(self, _: None) -> None:
        workspace = self._workspace
        if workspace.run is not self._run or not self._figure.isVisible():
            workspace.warned.emit(
                "The animation was not saved, because the run or the view changed meanwhile."
            )
            return
        ready = not (workspace.jobs.redrawing or any(map(workspace.jobs.busy, DRAWING)))
        if ready and workspace.cursor == self._iterates[len(self._frames)]:
            self._frames.append(self._figure.image(WIDTH / self._figure.width()))
        if len(self._frames) < len(self._iterates):
            self.advance()
        else:
            workspace.playback.seek(self._cursor)
            self._done(self._frames)
