"""The whole benchmark: python -m tests.benchmarks [PART ...]. It needs the `benchmark` extra."""

import json
import sys
import warnings

from tests.benchmarks import fits, landscape, models, processes, window

TABLES = {
    "fits": fits.measure,
    "scale": fits.scale,
    "landscape": landscape.measure,
    "processes": processes.measure,
}
PARTS = [*TABLES, "models", "window"]


def line(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def heading(*cells):
    print()
    line(*cells)
    print("|---" * len(cells) + "|")


def ratio(theirs, ours):
    return f"{theirs / ours:.{1 + (theirs < ours)}f}"


def peer(row):
    return row.peer + ("" if row.agree else " (ANSWERS DIFFER)")


def main(parts):
    if unknown := set(parts) - set(PARTS):
        sys.exit(f"No part is called {unknown.pop()}. Choose from {', '.join(PARTS)}.")
    warnings.simplefilter("ignore")  # The peers'.
    agreed = True
    for measure in (TABLES[part] for part in parts if part in TABLES):
        heading("Work", "Beside", "Ours (s)", "Theirs (s)", "Times as fast", "Our peak (MB)")
        for row in measure():
            memory = "" if row.memory is None else f"{row.memory / 1e6:,.0f}"
            times = f"{row.ours:.3g}", f"{row.theirs:.3g}", ratio(row.theirs, row.ours)
            line(row.work, peer(row), *times, memory)
            agreed &= row.agree
    if "models" in parts:
        heading("Model", "Beside", "Python", "Command line", "Window", "Theirs (ms)", *models.STAGES, "Refit")
        for entry in models.measure():
            row, launches = entry.python, (entry.command_line, entry.window)
            ratios = ratio(row.theirs, row.ours), *(ratio(entry.script, time) for time in launches)
            times = (
                f"{1000 * time:,.{int(time < 0.01)}f}" for time in (row.theirs, *entry.stages, entry.refit)
            )
            line(row.work, peer(row), *ratios, *times)
            agreed &= row.agree
    if "window" in parts:
        print(json.dumps(window.measure(), indent=2))
    return not agreed


sys.exit(main(sys.argv[1:] or PARTS))
