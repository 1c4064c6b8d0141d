"""Times the real window, in a process of its own, and prints JSON.

python -m tests.benchmarks.window fit FILE MODEL   from applying the model to its verdict
python -m tests.benchmarks.window pause FILE MODEL the longest pauses in the examples, and on that file
"""

import json
import sys
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
lazy from statistics import median

lazy from PySide6.QtCore import QEventLoop, Qt, QTimer

from main import spare_cores
from tests.benchmarks.timing import RUNS, Timing
lazy from datasets import EXAMPLES, load_table
lazy from gui.app.launch import has_display, start_qt
lazy from gui.app.session import begin, wait_until_idle
lazy from gui.app.window import MainWindow
lazy from gui.state.document import Document
lazy from gui.state.opening import Request
lazy from solvers import Spec

BEAT = 2  # Milliseconds. A pause is the longest gap between the beats of a timer.


def beating(act):
    timer = QTimer(interval=BEAT, timerType=Qt.TimerType.PreciseTimer)
    timer.timeout.connect(act)
    timer.start()
    return timer


def fit(window, file, spec):
    space, table, times = window.workspace, load_table(file), []
    for _ in range(RUNS):
        space.open(Document(table, Spec(spec.model, "")))  # So that nothing is left to reuse.
        wait_until_idle(window)
        began, loop = perf_counter(), QEventLoop()
        timer = beating(lambda loop=loop: (space.current_result or space.error) and loop.quit())
        space.apply(spec)
        loop.exec()
        times.append(perf_counter() - began)
        timer.stop()
    assert space.result.verdict == "converged", space.result.message
    return Timing(median(times), list(space.result.estimates.values()))


def pause(window, file, spec):
    def longest(request):
        beats = [perf_counter()]
        timer = beating(lambda: beats.append(perf_counter()))
        window.files.open(request)
        wait_until_idle(window)
        timer.stop()
        return max(later - earlier for earlier, later in pairwise([*beats, perf_counter()]))

    return max(
        map(longest, [*(Request(example=name) for name in EXAMPLES), Request(file, edit=lambda *_: spec)])
    )


def main(job, file, model):
    spare_cores()
    start_qt(offscreen=not has_display())
    with TemporaryDirectory() as folder:
        window = MainWindow(Path(folder))
        window.resize(1366, 768)
        window.show()
        begin(window, Request(example="crabs"))
        wait_until_idle(window)
        print(json.dumps({"fit": fit, "pause": pause}[job](window, Path(file), Spec(model, "y ~ ."))))
        window.leave()


if __name__ == "__main__":
    main(*sys.argv[1:])
