"""How promptly the window answers. Run it under a display: xvfb-run python tests/benchmarks/window.py

A pause is the longest gap between the beats of a 2 ms timer. Beside each is the GUI thread's own processor
time in its worst gap, which other programs on the machine do not disturb.
"""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).parents[2]
ROWS = 1_000_000
PARTS = ("examples", "drag", "long_run", "large_table")
EXAMPLES = ("cycle", "rosenbrock", "nonlinear", "separation", "resampled-crabs", "mixture", "crabs")


def measure(*parts: str) -> dict:
    """In a fresh process, so that the first paint is a true one. With no display it runs offscreen."""
    headless = sys.platform == "linux" and not os.environ.get("DISPLAY")
    environment = os.environ | ({"QT_QPA_PLATFORM": "offscreen"} if headless else {})
    command = [sys.executable, __file__, "--json", *parts]
    return json.loads(subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True).stdout)


class Bench:
    def __init__(self, folder: Path) -> None:
        began = time.perf_counter()
        from PySide6.QtWidgets import QApplication

        from gui.request import Request
        from gui.session import begin
        from gui.window import Window

        self.application = QApplication([])
        self.application.setStyle("Fusion")
        self.folder, self.window = folder, Window(folder)
        self.space = self.window.workspace
        painted = []
        self.window.painted.connect(lambda: painted.append(time.perf_counter()))
        self.window.resize(1366, 768)
        self.window.show()
        self.until(lambda: painted)
        self.figures = {"first paint, ms": 1000 * (painted[0] - began)}
        with self.pauses("launch"):
            begin(self.window, Request(example="crabs"))

    def until(self, condition) -> float:
        from PySide6.QtCore import QEventLoop, QTimer

        began, loop, timer = time.perf_counter(), QEventLoop(), QTimer(interval=2)
        timer.timeout.connect(lambda: condition() and loop.quit())
        timer.start()
        loop.exec()
        timer.stop()
        return 1000 * (time.perf_counter() - began)

    def rest(self) -> None:
        for _ in range(3):
            self.until(lambda: self.space.jobs.idle)

    @contextmanager
    def pauses(self, what: str):
        from PySide6.QtCore import Qt, QTimer

        beats = [(time.perf_counter(), time.thread_time())]
        timer = QTimer(interval=2, timerType=Qt.TimerType.PreciseTimer)
        timer.timeout.connect(lambda: beats.append((time.perf_counter(), time.thread_time())))
        timer.start()
        yield
        self.rest()
        timer.stop()
        for clock, name in enumerate(("pause", "own work")):
            gap = max(after[clock] - before[clock] for before, after in pairwise(beats))
            self.figures[f"{what}: {name}, ms"] = 1000 * gap

    def frames(self, act, signal, seconds: float = 2.0) -> float:
        """Paints of the plot each second that show something new, while `act` is called as by a mouse."""
        from PySide6.QtCore import QEvent, QObject, Qt, QTimer
        from PySide6.QtWidgets import QGraphicsView

        news, painted = [], set()

        class Watcher(QObject):
            def eventFilter(self, target, event):
                if event.type() == QEvent.Type.Paint:
                    painted.add(len(news))
                return False

        watcher, mouse = Watcher(), QTimer(interval=8, timerType=Qt.TimerType.PreciseTimer)
        self.window.views.page().findChild(QGraphicsView).viewport().installEventFilter(watcher)
        connection = signal.connect(lambda: news.append(1))
        began = time.perf_counter()
        mouse.timeout.connect(lambda: act((time.perf_counter() - began) / seconds))
        mouse.start()
        self.until(lambda: time.perf_counter() > began + seconds)
        mouse.stop()
        QObject.disconnect(connection)
        return len(painted - {0}) / (time.perf_counter() - began)

    def examples(self) -> None:
        with self.pauses("examples"):
            for name in EXAMPLES:
                self.window.document.open_example(name)
                self.rest()
        with self.pauses("first visit to each tab"):
            for view in ("basins", "fit", "data", "surface"):
                self.window.show_view(view)
                self.rest()

    def drag(self) -> None:
        def move(share: float) -> None:
            self.space.drag_start({"Intercept": -share, "weight": 0.1 + 0.6 * share})

        with self.pauses("drag"):
            self.figures["drag, frames a second"] = self.frames(move, self.space.run_changed)
            self.space.end_drag()

    def long_run(self) -> None:
        from solvers import Spec

        valley, start = "x^4 + 100*y^2", {"x": 1, "y": 1}  # So flat that the run zigzags to its limit.
        spec = Spec("function", valley, method="gradient-descent", start=start, tol=0, max_iter=100_000)
        with self.pauses("computing a long run"):
            self.space.open(None, spec)
            took = self.until(lambda: not self.space.running)
            self.space.stop()  # Its remedies would run longer still.
        self.figures["long run, seconds"] = took / 1000
        playback = self.space.playback
        self.figures["long run, iterates"] = playback.count - 1
        with self.pauses("playing and scrubbing it"):
            playback.seek(playback.count // 2)
            playback.play()
            self.figures["play, frames a second"] = self.frames(lambda share: None, playback.moved)
            scrubbed = self.frames(lambda share: playback.seek(int(share * playback.count)), playback.moved)
            self.figures["scrub, frames a second"] = scrubbed

    def large_table(self) -> None:
        import numpy as np
        import pandas as pd

        from gui.request import Request
        from solvers import Spec

        random, space, path = np.random.default_rng(0), self.space, self.folder / "large.csv"
        frame = pd.DataFrame(random.normal(size=(ROWS, 9)).round(4), columns=list("abcdefghi"))
        frame["y"] = (random.random(ROWS) < 1 / (1 + np.exp(frame.b - frame.a))).astype(int)
        frame.to_csv(path, index=False)
        document, spec = self.window.document, Spec("logistic", "y ~ .")
        with self.pauses("1,000,000 rows, loading to surface"):
            document.confirm = lambda then: then()
            document.open_request(Request(file=path, edit=lambda *_: spec))
            self.until(lambda: space.current and space.spec == spec)
            figure = self.window.views.page().figure
            self.figures["1,000,000 rows, start to first surface, ms"] = self.until(lambda: figure.shading)
        with self.pauses("1,000,000 rows, Data tab"):
            self.window.show_view("data")
            self.rest()
            grid = self.window.views.page().grid
            grid.selectAll()
            grid.scrollToBottom()
        with self.pauses("1,000,000 rows, saving"):
            document.ask_where = lambda *_: self.folder / "large.nscope"
            document.save()
        self.window.show_view("surface")
        space.edit(method="nelder-mead")
        self.until(lambda: space.current and len(space.trace) > 3)
        space.stop()
        self.figures["1,000,000 rows, Stop, ms"] = self.until(lambda: not space.running)
        self.rest()
        with self.pauses("1,000,000 rows, basins"):
            space.undo()
            self.window.show_view("basins")
            deadline = time.perf_counter() + 5
            self.until(lambda: time.perf_counter() > deadline)
            space.stop()
            self.figures["1,000,000 rows, Stop basins, ms"] = self.until(lambda: space.jobs.idle)


def main(words: list[str]) -> None:
    sys.path.insert(0, str(ROOT))
    with TemporaryDirectory() as folder:
        bench = Bench(Path(folder))
        for part in [word for word in words if word != "--json"] or PARTS:
            getattr(bench, part)()
        bench.window.leave()
    figures = {name: round(value) for name, value in bench.figures.items()}
    print(json.dumps(figures, indent=None if "--json" in words else 1))


if __name__ == "__main__":
    main(sys.argv[1:])
