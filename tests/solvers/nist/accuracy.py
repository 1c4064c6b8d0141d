"""Prints the table of accuracy in docs/performance.md: python -m tests.solvers.nist.accuracy [SEEDS]"""

import sys
import tomllib
from pathlib import Path

import numpy as np

from datasets import read_table
from solvers import fit

FOLDER = Path(__file__).parent
CERTIFIED = tomllib.loads((FOLDER / "certified.toml").read_text(encoding="utf-8"))
NONLINEAR = [name for name, problem in CERTIFIED.items() if problem["model"] == "nonlinear"]
LINEAR = [name for name in CERTIFIED if name not in NONLINEAR]
STARTS = [(name, start) for name in NONLINEAR for start in CERTIFIED[name]["starts"]]
MOST_DIGITS = 11  # That NIST certifies.
RIGHT = 5  # Digits, from which a run has found the certified answer.


def run(name, start, seed=None):
    problem, frame = CERTIFIED[name], read_table(FOLDER / f"{name}.csv")
    return fit(frame, problem["model"], problem["formula"], start=start, seed=seed, remedies=False)


def digits(name, result):
    """Those of the worst estimate. Like terms may come in any order, and a squared width with either sign."""
    ours, certified = (
        np.sort(np.abs([*each.values()])) for each in (result.estimates, CERTIFIED[name]["estimates"])
    )
    error = max(np.abs(ours / certified - 1).max(), 10.0**-MOST_DIGITS)
    return -np.log10(error) if result.verdict == "converged" else 0.0


def main(seeds="1"):
    seeded = [(name, {}, seed) for name in NONLINEAR for seed in range(int(seeds))]
    rows = {
        "27 nonlinear, from both official starts": STARTS,
        f"27 nonlinear, with no start and {seeds} seeds": seeded,
        "11 linear": [(name, {}) for name in LINEAR],
    }
    print("| Problems | Reached the certified answer | Fewest digits | Median digits | Missed |")
    print("|---" * 5 + "|")
    for title, runs in rows.items():
        scores = [(name, digits(name, run(name, *settings))) for name, *settings in runs]
        right = [score for _, score in scores if score >= RIGHT]
        missed = ", ".join(dict.fromkeys(name for name, score in scores if score < RIGHT))
        figures = f"{len(right)} of {len(runs)} | {min(right):.1f} | {np.median(right):.1f}"
        print(f"| {title} | {figures} | {missed} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
