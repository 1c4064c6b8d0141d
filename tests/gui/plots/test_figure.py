import os
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import solvers
from datasets import EXAMPLES
from gui.export.figure import FORMATS
from gui.export.figure_dialog import FigureDialog
from gui.plots.illustration import for_paper, omissions
from gui.state.document import Document
from gui.state.look import Look
from main import main

ENZYME = ["fit", "datasets/examples/data/puromycin_treated.csv", "--model", "nonlinear"]
ENZYME += ["--formula", "rate ~ Vmax*conc/(Km + conc)"]


def line_through(x, y):
    return solvers.fit(pd.DataFrame({"x": x, "y": y}), "nonlinear", "y ~ a + b*x")


def texts(svg):
    return [text.text.strip() for text in ElementTree.fromstring(svg).findall(".//{*}text")]


def test_each_format_has_the_size_asked_for(qapp, tmp_path):
    looks = ["--look", "width=127", "--look", "height=50.8", "--look", "dpi=200"]
    for kind in FORMATS:
        assert main([*ENZYME, *looks, "--figure", str(tmp_path / f"out.{kind}")]) == 0
    with Image.open(tmp_path / "out.png") as image:
        assert image.size == (1000, 400) and image.info["dpi"] == pytest.approx((200, 200), abs=0.1)
    drawing = ElementTree.parse(tmp_path / "out.svg").getroot()
    assert (drawing.get("width"), drawing.get("height")) == ("127mm", "50.8mm")
    box = re.search(rb"/MediaBox \[(.*?)\]", (tmp_path / "out.pdf").read_bytes())[1]
    assert [float(side) for side in box.split()] == [0, 0, 5 * 72, 2 * 72]


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["--look", "width=wide"], "width must be a number"),
        (["--look", "colour=red"], "no setting 'colour'"),
        (["--look", "band=wide"], "confidence, prediction, none"),
        (["--look", "legend=perhaps"], "yes or no"),
        (["--look", "width=500", "--look", "height=500", "--look", "dpi=2400"], "past the limit"),
        (["--look", "height=30", "--look", "text_size=36"], "too small for its text"),
        (["--figure", "out.jpg"], "must end in .pdf"),
    ],
)
def test_a_faulty_setting_is_named_and_nothing_is_written(qapp, tmp_path, capsys, words, complaint):
    assert main([*ENZYME, "--figure", str(tmp_path / "out.png"), *words]) == 2
    assert complaint in capsys.readouterr().err and not list(tmp_path.iterdir())


@pytest.mark.parametrize(("points", "spread"), [("sd", "std"), ("sem", "sem")])
def test_replicates_become_means_with_their_spread(points, spread):
    x, y = [1, 1, 1, 2, 2, 3], [1.0, 2, 4, 5, 7, 9]
    [chart] = for_paper(line_through(x, y), Look(points=points))
    [means] = [layer for layer in chart.layers if layer.role == "data"]
    expected = pd.Series(y).groupby(x).agg(["mean", spread])
    np.testing.assert_allclose(np.column_stack([means.y, means.errors]), expected)


def test_many_points_stay_vectors_and_titles_stay_text(qapp):
    x = np.linspace(0, 1, 900)
    look = Look(title="<b>A & B", x_title="Time (µs)", residuals=True)
    svg = FORMATS["svg"](for_paper(line_through(x, x + np.sin(x * 1e4)), look), look)
    assert b"<image" not in svg and {"<b>A & B", "residual"} <= set(texts(svg))
    assert texts(svg).count("Time (µs)") == 1


def test_points_that_a_logarithmic_axis_hides_are_counted():
    result = line_through([1, 2, 3, 4], [-1.0, 0, 2, 3])
    assert "cannot show 2 of" in omissions(for_paper(result, Look(y_scale="log")), 4)


def test_settings_reach_the_fit_tab_the_file_and_the_project_and_can_be_undone(user, doses, tmp_path):
    user.open(doses)
    figure = user.tab("Fit").figure
    user.click("Figure…")
    dialog = user.window.findChild(FigureDialog)
    user.type(dialog.controls["y_title"], "Signal")
    user.type(dialog.controls["width"], "1")
    assert "from 30 to 500" in dialog.note.text()
    user.choose(dialog.controls["x_scale"], "log")
    assert (figure.plots[0].chart.y_label, figure.plots[0].chart.log_x) == ("Signal", True)
    user.will_save_to(tmp_path / "figure.svg")
    user.click("Save SVG…", dialog)
    assert "Signal" in texts((tmp_path / "figure.svg").read_bytes())
    user.will_save_to(tmp_path / "work.nscope")
    user.command("Save Project")
    assert Document.load(tmp_path / "work.nscope").look == Look(y_title="Signal", x_scale="log")
    user.command("Undo")
    assert (figure.plots[0].chart.y_label, figure.plots[0].chart.log_x) == ("Signal", False)


@pytest.mark.parametrize("name", ["network", "mixture", "survival"])
def test_any_model_has_a_figure_on_any_scale_with_its_groups_named(qapp, name):
    example = EXAMPLES[name]
    result = solvers.fit(example.load().frame, **example.spec, remedies=False)
    look = Look(x_scale="log", y_scale="log", points="sd", residuals=True, title="All of it")
    charts = for_paper(result, look)
    groups = {getattr(layer, "group", "") for layer in charts[0].layers} - {""}
    assert {"All of it", *groups} <= set(texts(FORMATS["svg"](charts, look)))


def test_a_script_saves_figures_and_is_left_free_to_start_qt_itself(tmp_path):
    script = """
import pandas as pd
from newtonscope.gui import save_figure
from newtonscope.solvers import fit
from PySide6.QtWidgets import QApplication

result = fit(pd.DataFrame({"x": [1, 2, 3, 4], "y": [2, 4.1, 5.9, 8.2]}), "linear", "y ~ x")
for name in ("line.png", "line.pdf"):
    save_figure(result, name, width=50.8, height=50.8, dpi=100)
assert QApplication.instance() is None
"""
    path = {"PYTHONPATH": str(Path("tests/editable").resolve())}
    subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, env=os.environ | path, check=True, timeout=120
    )
    with Image.open(tmp_path / "line.png") as image:
        assert image.size == (200, 200) and len(image.getcolors(10**6)) > 50
    assert (tmp_path / "line.pdf").read_bytes().startswith(b"%PDF")
