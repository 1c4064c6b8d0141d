"""A .py file runs only when asked; `show` and the notebook leave the user's own program as it was."""

import json
import os
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient
from PySide6.QtWidgets import QMessageBox

from gui.state.opening import Request
from main import main

EDITABLE = str(Path(__file__).parents[1] / "editable")
CODE = """
from pathlib import Path
Path(__file__).with_name("ran").touch()
def bowl(x):
    return (x[0] - 2) ** 2 + (x[1] - x[0]) ** 2 + 1
x0 = {"a": 0, "b": 1}
if __name__ == "__main__":
    raise SystemExit
"""


@pytest.fixture
def project(tmp_path, capsys):
    (tmp_path / "model.py").write_text(CODE)
    words = ["--python", str(tmp_path / "model.py"), "--max-evaluations=500", "--json"]
    assert main(["fit", *words, "--save", str(tmp_path / "saved.nscope")]) == 0
    assert json.loads(capsys.readouterr().out)["estimates"] == pytest.approx({"a": 2, "b": 2})
    (tmp_path / "ran").unlink()
    return tmp_path / "saved.nscope"


def test_the_command_line_runs_a_file_only_with_the_flag(project, capsys):
    code = project.with_name("model.py")
    for words in ([str(project)], [str(code)], ["--model=python", f"--formula={code}:bowl"]):
        assert main(["fit", *words]) == 2
    assert "The saved run ended as converged" in capsys.readouterr().err
    assert not project.with_name("ran").exists()
    assert main(["fit", str(project), "--python", str(code)]) == 0
    assert main(["fit", "--python", str(code), "--trace", str(code)]) == 2
    assert code.read_text() == CODE


def test_a_project_shows_its_run_and_asks_first(project, user):
    window = user.window
    user.open(project)
    [box] = (box for box in window.findChildren(QMessageBox) if box.isVisible())
    assert "a = 2 and b = 2" in box.informativeText()
    assert [pin.verdict for pin in window.workspace.pins] == ["converged"]
    assert window.workspace.run is None and not project.with_name("ran").exists()
    user.answer("Yes")
    assert window.workspace.result.x == pytest.approx([2, 2])


def test_a_dropped_file_is_asked_about_and_scipy_is_compared(project, user):
    user.open(project.with_name("model.py"))
    user.answer("No")
    assert not project.with_name("ran").exists()
    user.command("Run Python File…")
    assert user.verdict == "Converged"
    user.command("Compare Methods")
    assert {pin.label: pin.verdict for pin in user.window.workspace.pins}["scipy's BFGS"] == "converged"


def test_a_point_of_a_coded_curve_can_be_excluded(user):
    user.example("epidemic")
    user.window.workspace.toggle_row(3)
    user.wait()
    assert user.window.workspace.current_result.rows_used == 13


def test_show_spares_the_users_own_modules(tmp_path):
    for name in ("datasets", "gui", "solvers"):
        (tmp_path / f"{name}.py").write_text("MINE = True")
    script = """
import gc, inspect, sys, datasets
from newtonscope.gui import show
from newtonscope.solvers import minimize
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication

def look():
    for window in QApplication.topLevelWidgets():
        space = window.isVisible() and getattr(window, "workspace", None)
        if space and space.result and space.jobs.idle and (window is first or not first.isVisible()):
            print(window.workspace.result.verdict)
            window.close()

result = minimize(lambda x: (x[0] - 2) ** 2, [0], max_evaluations=300)
application, timer = QApplication([]), QTimer(interval=50, timeout=look)
timer.start()
first = show(result, block=False)
show(result)
assert inspect.signature(show) and not {"gui", "solvers"} & sys.modules.keys()
import gui, solvers
assert datasets.MINE and gui.MINE and solvers.MINE and gc.isenabled()
"""
    environment = os.environ | {"PYTHONPATH": EDITABLE}
    done = subprocess.run(
        [sys.executable, "-c", script],
        cwd=tmp_path,
        env=environment,
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, "converged\n" * 2, "")


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::ResourceWarning")
def test_a_real_notebook(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", EDITABLE)
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    cells = [
        "from newtonscope import datasets, solvers\n"
        "result = solvers.fit(datasets.EXAMPLES['crabs'].load().frame, 'poisson', 'satell ~ weight')\nresult",
        "from newtonscope.gui import show\nwindow = show(result)",
        "import asyncio\nwhile window.workspace.result is None: await asyncio.sleep(0.05)\n"
        "print(window.workspace.result.verdict, window.close())",
    ]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    NotebookClient(notebook, timeout=120, resources={"metadata": {"path": tmp_path}}).execute()
    shown = notebook.cells[0].outputs[-1].data
    assert all(part in shown["text/html"] for part in ("Converged", "0.589304", "<svg"))
    assert shown["text/plain"].startswith("<Result: converged")
    assert notebook.cells[2].outputs[-1].text == "converged True\n"


def test_recovered_work_on_a_function_can_be_run(project, user, tmp_path):
    (folder := tmp_path / "settings" / "recovery").mkdir(parents=True)
    project.move(folder / "lost.nscope")
    user.window.offer_recovery()
    user.click("Recover")
    user.answer("Yes")
    assert user.verdict == "Converged" and user.window.isWindowModified()


@pytest.mark.parametrize(
    ("slip", "told"),
    [
        ("x[5]", "IndexError: index 5"),
        ("json.loads(None)", "TypeError"),
        ("sys.exit('no')", "RuntimeError: sys.exit('no')"),
    ],
)
def test_a_bug_in_the_function_is_shown_with_its_line(user, tmp_path, slip, told):
    (path := tmp_path / "model.py").write_text(f"import json, sys\nx0 = [1]\ndef f(x):\n    return {slip}\n")
    user.window.files.open(Request(python=str(path)))
    user.wait()
    assert user.window.verdict.message.text().startswith(f"Line 4 of model.py raises {told}")
    user.command("Find a Start")
    assert told in user.window.banner.text.text()
