"""Remakes the manual's pictures and the README's animation from the window: python docs/screenshots.py"""

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from newtonscope.gui.app.launch import start_qt
from newtonscope.gui.app.session import begin, wait_until_idle
from newtonscope.gui.app.window import MainWindow
from newtonscope.gui.state.opening import Request
from PIL import Image, ImageDraw, ImageQt
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

ROOT = Path(__file__).resolve().parents[1]
ENZYME = ["datasets/examples/data/puromycin_treated.csv", "--model", "nonlinear"]
DOSES = ["datasets/examples/data/synthetic_dose_response.csv", "--stack", "Dose (nM)", "--model", "nonlinear"]
DOSES += ["--formula", "response ~ bottom + (top - bottom)/(1 + (EC50[group]/`Dose (nM)`)^hill[group])"]
DOSES += ["--bound", "hill=0:"]
PICTURES = {
    "crabs": ["--example", "crabs"],
    "cycle": ["--example", "cycle"],
    "enzyme": [*ENZYME, "--formula", "rate ~ Vmax*conc/(Km + conc)", "--view", "fit"],
    "separation": ["--example", "separation"],
    "tangents": ["--example", "equation"],
}
POINTER = np.array([(0, 0), (0, 17), (4, 13), (7, 20), (10, 19), (7, 12), (12, 12)])
DRAG_FRAMES, DRAG_MS, STEP_MS, REST_MS = 44, 90, 550, 1200
STEPS_PLAYED = 6


def reduced(picture: Image.Image) -> Image.Image:
    """Median cut would spend the palette on the large grey areas, and lose the small coloured marks."""
    return picture.convert("RGB").quantize(255, Image.Quantize.MAXCOVERAGE, kmeans=1)


def photograph(arguments: list[str], path: Path) -> None:
    options = ["--theme", "light", "--size", "1366x768", "--screenshot", str(path)]
    subprocess.run([sys.executable, "main.py", *arguments, *options], cwd=ROOT, check=True)
    with Image.open(path) as picture:
        small = reduced(picture)
    small.save(path, optimize=True)


def demonstration(window: MainWindow) -> Iterator[tuple[Image.Image, int]]:
    """Frames and their milliseconds: the start is dragged round a loop, and then the run is played."""
    space, panel, left = window.workspace, window.views.page(), Qt.MouseButton.LeftButton
    plot, viewport = panel.plot, panel.figure.view.viewport()

    def frame() -> Image.Image:
        wait_until_idle(window)
        return ImageQt.fromqpixmap(window.grab()).convert("RGB")

    angles = np.linspace(0, 2 * np.pi, DRAG_FRAMES)
    loop = np.column_stack([1 - np.cos(angles), np.cos(angles) - 1 + np.sin(angles)]) * (55, 0.055)
    places = [plot.position(space.run.start + move) for move in loop]
    QTest.mousePress(viewport, left, pos=places[0])
    for place in places:
        QTest.mouseMove(viewport, place)
        picture, tip = frame(), viewport.mapTo(window, place).toTuple()
        ImageDraw.Draw(picture).polygon((POINTER + tip).ravel().tolist(), "black", "white")
        yield picture, DRAG_MS
    QTest.mouseRelease(viewport, left, pos=places[-1])
    for iterate in range(STEPS_PLAYED):
        space.playback.seek(iterate)
        yield frame(), STEP_MS
    space.playback.skip_to_end()
    yield frame(), REST_MS


def film(path: Path) -> None:
    start_qt(offscreen=True)
    with TemporaryDirectory() as settings:
        window = MainWindow(Path(settings))
        window.workspace.theme.set_mode("light")
        window.resize(1080, 540)
        window.show()
        window.presentation.setChecked(True)
        begin(window, Request(example="nonlinear"))
        wait_until_idle(window)
        window.workspace.playback.skip_to_end()
        wait_until_idle(window)
        frames, durations = zip(*demonstration(window), strict=True)
        window.leave()
    palette = reduced(frames[0])  # One for all, so that what stands still is stored once.
    first, *rest = (each.quantize(palette=palette, dither=Image.Dither.NONE) for each in frames)
    first.save(path, save_all=True, append_images=rest, duration=durations, loop=0, optimize=True)


if __name__ == "__main__":
    folder = ROOT / "docs" / "images"
    folder.mkdir(exist_ok=True)
    for name, arguments in PICTURES.items():
        photograph(arguments, folder / f"{name}.png")
    figure = ["--look", "points=sd", "--look", "dpi=170", "--figure", str(folder / "figure.png")]
    subprocess.run([sys.executable, "main.py", "fit", *DOSES, *figure], cwd=ROOT, check=True)
    film(folder / "drag.gif")
