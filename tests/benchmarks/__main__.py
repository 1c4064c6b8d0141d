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
    "models": models.measure,
}


def main(parts):
    if unknown := set(parts) - {*TABLES, "window"}:
        sys.exit(f"No part is called {unknown.pop()}. Choose from {', '.join(TABLES)}, window.")
    warnings.simplefilter("ignore")  # The peers'.
    print(
        "| Work | Beside | Ours (s) | Theirs (s) | Times as fast | Our peak (MB) |\n|---|---|---|---|---|---|"
    )
    agreed = True
    for measure in (TABLES[part] for part in parts if part in TABLES):
        for row in measure():
            memory = "" if row.memory is None else f"{row.memory / 1e6:,.0f}"
            peer = row.peer + ("" if row.agree else " (ANSWERS DIFFER)")
            ratio = row.theirs / row.ours
            cells = (
                row.work,
                peer,
                f"{row.ours:.3g}",
                f"{row.theirs:.3g}",
                f"{ratio:.{1 + (ratio < 1)}f}",
                memory,
            )
            print("|", " | ".join(cells), "|", flush=True)
            agreed &= row.agree
    if "window" in parts:
        print(json.dumps(window.measure(), indent=2))
    return not agreed


sys.exit(main(sys.argv[1:] or [*TABLES, "window"]))
