"""A .py file, run from the command line as a user would."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from solvers import InputError
from solvers.models.code import run_file

MAIN = Path(__file__).parents[3] / "main.py"


def test_a_file_gets_its_own_modules_and_not_ours(tmp_path, monkeypatch):
    (tmp_path / "solvers").mkdir()
    files = {
        "datasets.py": "CENTRE = 2",
        "gui.py": "DEPTH = 7",
        "solvers/__init__.py": "from solvers.shapes import bowl",
        "solvers/shapes.py": "import datasets\ndef bowl(x): return (x - datasets.CENTRE) ** 2",
        "helper.py": "import solvers.shapes\nbowl = solvers.shapes.bowl",
        "model.py": "import helper\nx0 = [0]\n"
        "def f(x):\n    from gui import DEPTH\n    return helper.bowl(x[0]) - DEPTH",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    words = [sys.executable, MAIN, "fit", "--python", tmp_path / "model.py", "--json"]
    result = json.loads(subprocess.run(words, capture_output=True, check=True, timeout=120).stdout)
    assert (result["estimates"]["x0"], result["objective"]) == pytest.approx((2, -7))

    monkeypatch.setenv("QT_QPA_PLATFORM", "offscreen")  # Qt brings an import statement of its own.
    words = [sys.executable, MAIN, "--python", tmp_path / "model.py", "--screenshot", tmp_path / "seen.png"]
    assert subprocess.run(words, capture_output=True, timeout=120).returncode == 0


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("def a(x): pass\ndef b(x): pass", "It has a and b"),
        ("def a(x): pass", "must set a start"),
        ("x0 = 1 / 0", "ZeroDivisionError"),
    ],
)
def test_a_file_that_gives_no_problem_says_why(tmp_path, text, words):
    (tmp_path / "model.py").write_text(text)
    with pytest.raises(InputError, match=words):
        run_file(str(tmp_path / "model.py"))
