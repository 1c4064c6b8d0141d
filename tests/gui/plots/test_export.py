import base64
import io
from xml.etree import ElementTree

import pandas as pd
import pytest
from bs4 import BeautifulSoup
from PIL import Image
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QFileDialog

import solvers
from datasets import Table
from gui.export.report import report
from gui.panels.views.progress import ProgressPanel
from gui.state.document import Document

AWKWARD = "dose <LOD & <b>more"


def export(user, command, path):
    user.will_save_to(path)
    user.command(command)
    return path


def test_a_plot_is_saved_at_twice_the_size_or_copied(user, tmp_path):
    user.example("crabs")
    figure = user.tab("Surface").figure
    with Image.open(export(user, "Plot as PNG…", tmp_path / "plot.png")) as image:
        assert image.size == (2 * figure.width(), 2 * figure.height())
        assert len(image.getcolors(10**6)) > 500
    user.command("Plot to the Clipboard")
    assert QGuiApplication.clipboard().image().size() == 2 * figure.size()


def test_an_svg_has_vectors_and_the_users_own_words(user, tmp_path):
    frame = pd.DataFrame({AWKWARD: [1.0, 2, 3, 4], "y": [2.0, 4.1, 5.9, 8.2]})
    user.space.open(Document(Table(frame, "doses"), solvers.Spec("linear", f"y ~ `{AWKWARD}`")))
    user.tab("Fit")
    drawing = ElementTree.parse(export(user, "Plot as SVG…", tmp_path / "fit.svg"))
    assert AWKWARD in [text.text.strip() for text in drawing.findall(".//{*}text")]
    assert len(drawing.findall(".//{*}path")) > 8 and not drawing.findall(".//{*}image")
    assert all(each.get("font-family", "sans-serif").endswith("sans-serif") for each in drawing.iter())


def test_an_svg_does_not_clip_away_a_lower_plot(user, tmp_path):
    user.example("nonlinear")
    lower = user.tab("Fit").figure.plots[-1]
    drawing = ElementTree.parse(export(user, "Plot as SVG…", tmp_path / "fit.svg"))
    corners = [path.get("d").split()[0] for path in drawing.findall(".//{*}clipPath/{*}path")]
    assert max(float(corner.split(",")[1]) for corner in corners) >= lower.box.top() > 0


def test_every_tick_of_the_progress_plots_has_its_number(user, tmp_path):
    user.example("crabs")
    user.space.edit(start={"Intercept": -1.22, "weight": 0.646})
    user.wait()
    drawing = ElementTree.parse(export(user, "Progress Plots as SVG…", tmp_path / "progress.svg"))
    numbers = [
        text for plot in user.window.findChild(ProgressPanel).figure.plots for _, text in plot.ticks[1]
    ]
    assert "−500" in numbers and set(numbers) <= {text.text.strip() for text in drawing.findall(".//{*}text")}


def test_an_animation_has_a_frame_for_each_iterate(user, tmp_path):
    user.example("crabs")
    user.tab("Surface")
    with Image.open(export(user, "Animation as GIF…", tmp_path / "run.gif")) as animation:
        assert animation.n_frames == len(user.space.trace)


def test_with_no_plot_in_view_nothing_is_saved(user, tmp_path):
    user.example("crabs")
    user.tab("Data")
    with user.qtbot.waitSignal(user.space.warned):
        assert not export(user, "Plot as PNG…", tmp_path / "plot.png").exists()


def test_an_export_never_replaces_the_input(user, tmp_path):
    source, text = tmp_path / "table.html", "x,y\n1,2\n2,4.1\n3,5.8\n"
    source.write_text(text)
    user.open(source)
    with user.qtbot.waitSignal(user.space.warned, timeout=30_000):
        export(user, "Report as HTML…", source)
    assert source.read_text() == text


def test_a_report_tells_the_whole_story_in_one_file(user, tmp_path):
    user.example("separation")
    result = user.space.result
    page = BeautifulSoup(
        export(user, "Report as HTML…", tmp_path / "report.html").read_bytes(), "html.parser"
    )
    told = [result.title, result.message, result.inference.withheld, "Rows involved: 13"]
    for words in (*told, result.remedies[0].outcome, *(check.detail for check in result.checks)):
        assert words in page.text
    assert len(page("img")) == 3
    for picture in page("img"):
        data = base64.b64decode(picture["src"].removeprefix("data:image/png;base64,"))
        assert len(Image.open(io.BytesIO(data)).getcolors(10**6)) > 50


def test_a_report_keeps_names_as_text(qapp):
    frame = pd.DataFrame({AWKWARD: [1.0, 2, 3, 4, 5, 6], "y": [0, 0, 0, 1, 1, 1]})
    result = solvers.fit(frame, model="logistic", formula=f"y ~ `{AWKWARD}`")
    page = BeautifulSoup(report(result, Table(frame, "<i>doses")), "html.parser")
    assert AWKWARD in page.text and "<i>doses" in page.text and not page(["b", "i"])


@pytest.mark.parametrize("command", ["Animation as GIF…", "Report as HTML…"])
@pytest.mark.parametrize("folder", [".", "absent"])
def test_quitting_during_an_export_offers_to_finish_it(user, tmp_path, monkeypatch, command, folder):
    user.example("crabs")
    user.will_save_to(path := tmp_path / folder / f"out.{command.split()[-1][:-1].lower()}")
    with monkeypatch.context() as patch:
        patch.setattr(user, "wait", user.window.close)
        user.command(command)
    assert user.window.isVisible()
    user.answer("Save")
    assert path.exists() == (folder == ".") != user.window.isVisible()


def test_a_reload_that_ends_behind_the_file_dialog_cancels_the_animation(user, doses, monkeypatch):
    def reload_meanwhile(*_):
        doses.write_text("other,names\n1,2\n2,5\n")
        user.window.files.reread()
        user.wait()
        return str(doses.with_name("run.gif")), ""

    user.open(doses)
    user.tab("Surface")
    monkeypatch.setattr(QFileDialog, "getSaveFileName", reload_meanwhile)
    user.command("Animation as GIF…")
    assert "no plot" in user.window.banner.text.text() and not doses.with_name("run.gif").exists()
