"""Prints the table of speeds in docs/performance.md. It fails if a peer's answer differs from ours."""

import argparse
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from tests.benchmarks.rows import FAILURES, ROWS, Bench, longest_pause

NAMES = [*ROWS, *FAILURES, "pause"]


def agree(ours, theirs, digits):
    """Relative to the largest estimate. Ours may end in more, such as variances."""
    return np.abs(np.subtract(ours[: len(theirs)], theirs)).max() <= 10.0**-digits * np.abs(theirs).max()


def line(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def duration(seconds):
    return f"{seconds:.2f} s" if seconds >= 0.1 else f"{1000 * seconds:.2g} ms"


def times(ours, theirs):
    return duration(ours), duration(theirs), f"{theirs / ours:.{1 + (theirs < ours)}f}"


def race(bench, name):
    """Against the quickest of the peers that agree with us. Returns whether any does."""
    row = ROWS[name]
    ours, peers = row.ours(bench.file(row.table)), row.theirs(bench, row.table)
    differs, seconds, peer = min(
        (not agree(ours.answer, answer, row.digits), seconds, peer)
        for peer, (seconds, answer) in peers.items()
    )
    line(f"`{name}`", row.work, peer + " (THE ANSWERS DIFFER)" * int(differs), *times(ours.seconds, seconds))
    return not differs


def main():
    parser = argparse.ArgumentParser("python -m tests.benchmarks", description=__doc__)
    parser.add_argument("rows", nargs="*", choices=NAMES, metavar="ROW", help=f"any of: {', '.join(NAMES)}")
    parser.add_argument(
        "--peers", default=sys.executable, metavar="PYTHON", help="the one that runs the peers"
    )
    flags, agreed = parser.parse_args(), True
    line("Row", "Work", "Beside", "Ours", "Theirs", "Times as fast")
    print("|---" * 6 + "|")
    with TemporaryDirectory() as folder:
        bench = Bench(Path(folder), flags.peers)
        for name in flags.rows or NAMES:
            if name in ROWS:
                agreed &= race(bench, name)
            elif name in FAILURES:
                line(f"`{name}`", FAILURES[name].work, "a healthy fit", *times(*FAILURES[name].seconds()))
            else:
                work = "The window's longest pause, opening every example and then 1,000,000 x 20"
                line(f"`{name}`", work, "", duration(longest_pause(bench.file("logistic"))), "", "")
    return not agreed


sys.exit(main())
