"""What a statistician, a lab scientist and a lecturer each come to do."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel

from gui.app.manual import ORDER
from gui.state.preparation import proposal
from solvers import Spec

ROOT = Path(__file__).parents[2]
DILUTIONS = np.repeat([0, 0.1, 0.3, 1, 3, 10, 30, 100], 2)
READINGS = 0.1 + 2 * DILUTIONS / (4 + DILUTIONS) + np.tile([0.02, -0.02], 8)


@pytest.fixture
def separated(new_user, tmp_path):
    """Within clinic c alone, age decides the outcome, so two coefficients run away together."""
    random = np.random.default_rng(1)
    age, clinic = random.integers(30, 70, 90), np.repeat(list("abc"), 30)
    cured = np.where(np.where(clinic == "c", age > 50, random.random(90) < 0.5), "yes", "no")
    pd.DataFrame({"cured": cured, "age": age, "clinic": clinic}).to_csv(tmp_path / "trial.csv", index=False)
    user = new_user(plots=True)
    user.open(tmp_path / "trial.csv")
    assert user.space.spec == Spec("logistic", "cured ~ age + clinic")
    user.type(user.window.model.formula, "cured ~ age*clinic")
    return user


def test_a_runaway_is_not_drawn_as_a_peak(separated):
    panel, run = separated.tab("Surface"), separated.space.run
    panel.viewpoint.choose(tuple(map(run.problem.names.index, ("age", "age:clinic[T.c]"))), "ridge")
    separated.wait()
    plane = panel.plot.plane
    heights = plane.objective(plane.project(plane.anchor) * [[1, 1], [1, 2], [1, 4]])
    assert plane.ridge and (np.diff(heights) > 0).all()
    assert panel.bar.others.currentText() == "along the ridge"


def test_a_remedy_shows_the_option_that_it_set(separated):
    separated.click("Apply")
    firth = separated.window.model.controls["firth"]
    assert separated.verdict == "Converged" and firth.isChecked() and firth.isVisible()
    assert separated.tab("Surface").bar.others.currentText() == "re-optimised"


def test_a_dilution_series_opens_on_its_curve(new_user, tmp_path):
    frame = pd.DataFrame({"Dose (µM)": DILUTIONS, "OD 450": READINGS, "Plate": list("AB") * 8})
    text = "Assay 12;;\n" + frame.to_csv(sep=";", decimal=",", index=False)
    (tmp_path / "assay.csv").write_text(text, encoding="utf-8")
    user = new_user(plots=True)
    user.open(tmp_path / "assay.csv")
    assert user.space.current_result.estimates["EC50"] == pytest.approx(4)
    assert user.window.views.page().fit.figure.plots[0].y.label == "OD 450"
    panel = user.tab("Estimates")
    assert [row["parameter"] for row in user.read(panel.grid)] == ["bottom", "top", "EC50", "hill", "EC90"]
    user.choose(panel.view, "statistics")
    assert {"measure": "degrees of freedom", "value": "12"} in user.read(panel.grid)


@pytest.mark.parametrize(
    ("columns", "model", "response"),
    [
        ({"time": DILUTIONS, "OD": READINGS, "plate": list("AB") * 8}, "linear", "OD"),
        ({"conc": DILUTIONS, "OD": READINGS, "replicate": [1, 2] * 8}, "nonlinear", "OD"),
        ({"dose": DILUTIONS, "died": [0, 1] * 8}, "logistic", "died"),
        ({"dose": np.arange(16), "OD": READINGS}, "linear", "OD"),
    ],
)
def test_the_first_proposal_suits_the_table(columns, model, response):
    spec = proposal(pd.DataFrame(columns))
    assert (spec.model, spec.formula.split()[0]) == (model, response)


def test_a_lecture_goes_by_keyboard(new_user, qtbot):
    user = new_user(plots=True)
    window, chord = user.window, Qt.KeyboardModifier.ControlModifier | Qt.KeyboardModifier.ShiftModifier
    user.example("rosenbrock")
    narrow = window.views.width()
    for key in (Qt.Key.Key_P, Qt.Key.Key_M, Qt.Key.Key_A):
        qtbot.keyClick(window, key, chord)
        user.wait()
    qtbot.waitUntil(window.views.page().anatomy.isChecked)
    assert window.views.width() > narrow + 200 and not window.model.isVisible()
    user.space.playback.skip_to_end()
    keys = user.tab("Surface").plot.scene.keys(user.space.theme.colours)
    assert keys[0][0] == f"Newton-Raphson: {user.space.result.iterations} steps" and len(keys) > 3
    user.example("crabs")  # With no question about saving the comparison.
    assert user.space.spec.model == "poisson"
    user.command("Edit the Formula")
    assert window.model.formula.hasFocus()


def test_the_end_of_a_table_has_a_whole_top_row(user):
    user.example("resampled-crabs")
    user.space.playback.skip_to_end()
    grid = user.tab("Iterates").grid
    assert grid.rowAt(0) > 0 and grid.rowViewportPosition(grid.rowAt(0)) == 0
    assert grid.visualRect(grid.currentIndex()).bottom() < grid.viewport().height()


def test_the_last_component_says_that_it_has_no_landscape(new_user):
    user = new_user(plots=True)
    user.example("pca")
    user.space.edit(options={"component": len(user.space.problem.names)})
    for title in ("Surface", "Basins"):
        labels = user.tab(title).findChildren(QLabel)
        assert any("no landscape" in label.text() and label.isVisible() for label in labels)
    assert user.verdict == "Converged" and user.tab("Fit").figure.plots


def test_the_manual_follows_the_readme_and_opens_on_the_tutorial(user):
    listed = re.findall(r"^\| \[.*\]\(docs/(.*)\.md\)", (ROOT / "README.md").read_text("utf-8"), re.MULTILINE)
    assert ORDER.split() == listed and set(listed) >= {page.stem for page in (ROOT / "docs").glob("*.md")}
    user.command("Manual")
    assert user.window.manual.text.toPlainText().startswith("Tutorial")
