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
from importlib import import_module
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).parents[2]
ROWS = 1_000_000
PARTS = ("examples", "tabs", "relief", "drag", "long_run", "large_table", "untidy_table")
REPEATS = 3


def measure(*parts: str) -> dict:
    return _in_fresh_process("--json", *parts)


def fitting(cases: list[tuple[Path | str | None, dict]]) -> list[float]:
    """For each CSV file and spec, the seconds from applying the spec until its verdict is painted."""
    return _in_fresh_process("--fitting", given=json.dumps(cases, default=str))


def _in_fresh_process(*words: str, given: str = ""):
    """So that the first paint is a true one. With no display it runs offscreen."""
    headless = sys.platform == "linux" and not os.environ.get("DISPLAY")
    environment = os.environ | ({"QT_QPA_PLATFORM": "offscreen"} if headless else {})
    command = [sys.executable, __file__, *words]
    done = subprocess.run(command, env=environment, input=given.encode(), stdout=subprocess.PIPE, check=True)
    return json.loads(done.stdout)


@contextmanager
def on_paint(widget, note):
    from PySide6.QtCore import QEvent, QObject

    class Watcher(QObject):
        def eventFilter(self, target, event):
            if event.type() == QEvent.Type.Paint:
                note()
            return False

    widget.installEventFilter(watcher := Watcher())
    yield
    widget.removeEventFilter(watcher)


class Bench:
    def __init__(self, folder: Path) -> None:
        began = time.perf_counter()
        import_module("gui")  # Before Qt, as in the program.
        from PySide6.QtWidgets import QApplication

        from gui.app.session import begin
        from gui.app.window import MainWindow
        from gui.state.opening import Request

        self.application = QApplication([])
        self.application.setStyle("Fusion")
        self.folder, self.window = folder, MainWindow(folder)
        self.space = self.window.workspace
        painted = []
        self.window.painted.connect(lambda: painted.append(time.perf_counter()))
        self.window.resize(1366, 768)
        self.window.show()
        self.until(lambda: painted)
        self.figures = {"first paint, ms": 1000 * (painted[0] - began)}
        self.worst = {}  # The case behind each figure.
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

    def glance(self, seconds: float = 1.0) -> None:
        """Rest, but give up on work as slow as a network's basins."""
        deadline = time.perf_counter() + seconds
        self.until(lambda: self.space.jobs.idle or time.perf_counter() > deadline)
        self.space.jobs.cancel("basins")

    @contextmanager
    def pauses(self, what: str, case: str = ""):
        """Of several cases, the worst is kept."""
        from PySide6.QtCore import Qt, QTimer

        beats = [(time.perf_counter(), time.thread_time())]
        timer = QTimer(interval=2, timerType=Qt.TimerType.PreciseTimer)
        timer.timeout.connect(lambda: beats.append((time.perf_counter(), time.thread_time())))
        timer.start()
        yield
        self.rest()
        timer.stop()
        for clock, name in enumerate(("pause", "own work")):
            gap = 1000 * max(after[clock] - before[clock] for before, after in pairwise(beats))
            if gap > self.figures.get(key := f"{what}: {name}, ms", 0):
                self.figures[key], self.worst[key] = gap, case

    def frames(self, act, signal, seconds: float = 2.0) -> float:
        """Paints of the plot each second that show something new, while `act` is called as by a mouse."""
        from PySide6.QtCore import QObject, Qt, QTimer
        from PySide6.QtWidgets import QGraphicsView

        news, painted = [], set()
        mouse = QTimer(interval=8, timerType=Qt.TimerType.PreciseTimer)
        plot = self.window.views.page().findChild(QGraphicsView).viewport()
        connection = signal.connect(lambda: news.append(1))
        began = time.perf_counter()
        mouse.timeout.connect(lambda: act((time.perf_counter() - began) / seconds))
        mouse.start()
        with on_paint(plot, lambda: painted.add(len(news))):
            self.until(lambda: time.perf_counter() > began + seconds)
        mouse.stop()
        QObject.disconnect(connection)
        return len(painted - {0}) / (time.perf_counter() - began)

    def open_example(self, name: str) -> None:
        self.window.files.open_example(name)
        self.rest()

    def examples(self) -> None:
        from datasets import EXAMPLES

        for name in EXAMPLES:
            with self.pauses("opening each example", name):
                self.open_example(name)

    def tabs(self, titles=("Basins", "Fit", "Data", "Surface", "Estimates", "Runs", "Iterates")) -> None:
        from datasets import EXAMPLES

        groups = (self.window.views, self.window.tables)
        places = {tabs.tabText(index): (tabs, index) for tabs in groups for index in range(tabs.count())}
        for name in EXAMPLES:
            self.open_example(name)
            self.space.playback.skip_to_end()
            for title in titles:
                tabs, index = places[title]
                with self.pauses(f"each example's {title} tab", name):
                    tabs.setCurrentIndex(index)
                    self.glance()

    def relief(self) -> None:
        self.open_example("crabs")
        with self.pauses("starting OpenGL"):
            self.window.show_view("3d")
        self.tabs(["3-D"])
        self.window.show_view("surface")

    def fitting(self, path: str | None, settings: dict) -> float:
        from datasets import load_table
        from solvers import Spec

        table, spec = path and load_table(path), Spec.from_dict(settings)
        return min(self._verdict_time(table, spec) for _ in range(REPEATS))

    def _verdict_time(self, table, spec) -> float:
        from gui.state.document import Document

        space, title, shown = self.space, self.window.verdict.title, []

        def note() -> None:
            if space.current_result and space.result.title in title.text():
                shown.append(time.perf_counter())

        space.open(Document(table, type(spec)(spec.model, "")))  # No problem is left to reuse.
        self.rest()
        with on_paint(title, note):
            began = time.perf_counter()
            space.apply(spec)
            self.until(lambda: shown or space.error)
        if space.error:
            raise space.error
        return shown[0] - began

    def drag(self) -> None:
        def move(share: float) -> None:
            self.space.drag_start({"Intercept": -share, "weight": 0.1 + 0.6 * share})

        self.open_example("crabs")
        with self.pauses("drag"):
            self.figures["drag, frames a second"] = self.frames(move, self.space.run_changed)
            self.space.end_drag()

    def long_run(self) -> None:
        from gui.state.document import Document
        from solvers import Spec

        valley, start = "x^4 + 100*y^2", {"x": 1, "y": 1}  # So flat that the run zigzags to its limit.
        spec = Spec("function", valley, method="gradient-descent", start=start, tol=0, max_iter=100_000)
        with self.pauses("computing a long run"):
            self.space.open(Document(None, spec))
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
        self._large("1,000,000 rows", numbers(), "y ~ .")

    def untidy_table(self) -> None:
        self._large("1,000,000 untidy rows", untidy(), "y ~ a + b + c + site")

    def _large(self, what: str, frame, formula: str) -> None:
        from gui.state.opening import Request
        from solvers import Spec

        space, path = self.space, self.folder / "large.csv"
        frame.to_csv(path, index=False)
        del frame
        self.window.show_view("surface")
        files, spec = self.window.files, Spec("logistic", formula)
        files.confirm = lambda then: then()
        with self.pauses(f"{what}, loading to surface"):
            files.open(Request(file=path, edit=lambda *_: spec))
            self.until(lambda: space.spec == spec)
            figure = self.window.views.page().figure
            self.figures[f"{what}, start to first surface, ms"] = self.until(lambda: figure.shading)
        with self.pauses(f"{what}, Data tab"):
            self.window.show_view("data")
            self.rest()
            grid = self.window.views.page().grid
            grid.selectAll()
            grid.scrollToBottom()
        with self.pauses(f"{what}, saving"):
            files.ask_where = lambda *_: self.folder / "large.nscope"
            files.save()
        with self.pauses(f"{what}, opening the project"):
            files.open_file(self.folder / "large.nscope")
        self.window.show_view("surface")
        space.edit(method="nelder-mead")
        self.until(lambda: space.current and len(space.trace) > 3)
        space.stop()
        self.figures[f"{what}, Stop, ms"] = self.until(lambda: not space.running)
        self.rest()
        with self.pauses(f"{what}, basins"):
            space.undo()
            self.window.show_view("basins")
            deadline = time.perf_counter() + 5
            self.until(lambda: time.perf_counter() > deadline)
            space.stop()
            self.figures[f"{what}, Stop basins, ms"] = self.until(lambda: space.jobs.idle)
        with self.pauses(f"{what}, closing"):
            self.open_example("crabs")


def numbers():
    import numpy as np
    import pandas as pd

    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(ROWS, 9)).round(4), columns=list("abcdefghi"))
    return frame.assign(y=(random.random(ROWS) < 1 / (1 + np.exp(frame.b - frame.a))).astype(int))


def untidy():
    """With distinct IDs, dates in two spellings, a category, gaps, and a stray word among numbers."""
    import numpy as np
    import pandas as pd

    random, frame = np.random.default_rng(1), numbers()[["a", "b", "c", "y"]]
    days = pd.date_range("2015-01-01", periods=3000).strftime("%d/%m/%Y")
    stray = random.normal(size=ROWS).round(7).astype(object)
    stray[ROWS // 2] = "see note"
    return frame.assign(
        c=frame.c.mask(random.random(ROWS) < 0.05),
        id=[f"P{number:07}" for number in random.permutation(ROWS)],
        logged=pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(10**8, size=ROWS), "s"),
        born=random.choice(days, ROWS),
        site=random.choice(["north", "south", "east", "west", ""], ROWS),
        stray=stray,
    )


def main(words: list[str]) -> None:
    sys.path.insert(0, str(ROOT))
    from main import spare_cores

    spare_cores()
    with TemporaryDirectory() as folder:
        bench = Bench(Path(folder))
        if "--fitting" in words:
            figures = [bench.fitting(*case) for case in json.load(sys.stdin)]
        else:
            for part in [word for word in words if word != "--json"] or PARTS:
                getattr(bench, part)()
            figures = {name: round(value) for name, value in bench.figures.items()}
        bench.window.leave()
    if "--json" in words or "--fitting" in words:
        print(json.dumps(figures))
    else:
        print(
            *(f"{value:7} {name}  {bench.worst.get(name, '')}" for name, value in figures.items()), sep="\n"
        )


if __name__ == "__main__":
    main(sys.argv[1:])
