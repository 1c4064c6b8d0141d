"""Whole processes, from launch to exit; and reading a large file."""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from datasets import read_table
from tests.benchmarks.fits import table
from tests.benchmarks.timing import Row, fastest, race

ROOT = Path(__file__).parents[2]
STATSMODELS = """
import pandas as pd, statsmodels.api as sm
crabs = pd.read_csv("datasets/examples/data/crabs.csv")
print(sm.GLM(crabs.satell, sm.add_constant(crabs.weight), sm.families.Poisson()).fit().params)
"""


def launch(*arguments, repeats=5):
    # An installed program has its bytecode cached, as the peer does.
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    command = [sys.executable, *map(str, arguments)]
    return fastest(
        lambda: (
            subprocess.run(
                command, cwd=ROOT, env=environment, capture_output=True, text=True, check=True
            ).stdout
        ),
        repeats,
    )


def measure():
    theirs, printed = launch("-c", STATSMODELS)
    ours, text = launch("main.py", "fit", "--example", "crabs")
    with TemporaryDirectory() as folder:
        picture, file = Path(folder, "crabs.png"), Path(folder, "large.csv")
        drawn = launch("main.py", "--screenshot", picture)[0]
        table("logistic", 1_000_000, 9).round(6).to_csv(file, index=False)
        peer = {"pandas.read_csv": lambda: pd.read_csv(file)}
        return [
            Row(
                "fit --example crabs, whole process",
                "a statsmodels script",
                ours,
                theirs,
                "0.589304" in text and "0.589304" in printed,
            ),
            Row("Launch to the finished crabs picture", "the same script", drawn, theirs, picture.exists()),
            race("Reading a 1,000,000 x 10 file", lambda: read_table(file), peer, np.allclose, 5),
        ]
