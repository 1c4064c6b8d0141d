"""Launching, looks, and getting about."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image
from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QAbstractButton, QApplication, QScrollArea

from gui.app.launch import advice
from gui.app.session import ErrorReport
from gui.state.document import Document
from gui.widgets import Grid
from solvers import Spec

ROOT = Path(__file__).parents[2]


def python(*arguments, **environment):
    kept = {k: v for k, v in os.environ.items() if k not in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")}
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(
        command, cwd=ROOT, env=kept | environment, capture_output=True, text=True, timeout=120
    )


def test_no_class_of_qt_is_left_for_a_worker_to_make():
    done = python(
        "-c", "import gui.app.window, PySide6.QtWidgets as widgets; print('QWizard' in vars(widgets))"
    )
    assert done.stdout.strip() == "True"


def test_a_screenshot_needs_no_display_and_leaves_no_settings(tmp_path):
    picture = tmp_path / "window.png"
    done = python("main.py", "--example", "cycle", "--screenshot", picture, XDG_CONFIG_HOME=str(tmp_path))
    assert (done.returncode, done.stderr) == (0, "")
    assert list(tmp_path.iterdir()) == [picture]
    with Image.open(picture) as image:
        assert image.width >= 1366


def test_a_screenshot_of_bad_input_is_an_error(tmp_path):
    done = python("main.py", "--example", "cycle", "--start", "z=1", "--screenshot", tmp_path / "window.png")
    assert done.returncode == 2 and done.stderr.startswith("newtonscope: error:")
    assert list(tmp_path.iterdir()) == []


def test_a_missing_platform_gets_advice():
    done = python("main.py", QT_QPA_PLATFORM="absent")
    assert done.returncode == 2 and "newtonscope fit" in done.stderr


@pytest.mark.parametrize(
    ("system", "release", "words"),
    [
        ("linux", {"ID": "ubuntu", "ID_LIKE": "debian"}, "apt install"),
        ("linux", {"ID": "rocky", "ID_LIKE": "rhel centos fedora"}, "dnf install"),
        ("linux", {"ID": "nixos"}, "your system's packages"),
        ("darwin", {"ID": ""}, "macOS 14"),
        ("win32", {"ID": ""}, "Visual C++"),
    ],
)
def test_advice_suits_the_system(monkeypatch, system, release, words):
    monkeypatch.setattr("sys.platform", system)
    monkeypatch.setattr("platform.freedesktop_os_release", lambda: release)
    assert words in advice()


@pytest.mark.skipif(sys.platform != "linux", reason="It hides the fonts from fontconfig.")
@pytest.mark.parametrize("words", [["--screenshot"], ["fit", "--report"]])
def test_with_no_font_nothing_is_drawn_as_boxes(tmp_path, words):
    (fonts := tmp_path / "fonts.conf").write_text("<fontconfig/>")
    done = python("main.py", *words, tmp_path / "out", "--example", "cycle", FONTCONFIG_FILE=str(fonts))
    assert done.returncode == 2 and "no font" in done.stderr and list(tmp_path.iterdir()) == [fonts]


def test_the_window_paints_without_the_heavy_libraries(tmp_path):
    script = (
        "import sys, pathlib; from PySide6.QtWidgets import QApplication; QApplication([]);"
        "from gui.app.session import MainWindow; window = MainWindow(pathlib.Path(sys.argv[1]));"
        "window.show(); window.grab();"
        "print(*{'pandas', 'scipy', 'formulaic', 'pyqtgraph'} & set(sys.modules))"
    )
    done = python("-c", script, tmp_path, QT_QPA_PLATFORM="offscreen")
    assert (done.returncode, done.stdout.strip()) == (0, "")


IMPORTS = """
import pathlib, sys, threading
import gui
from PySide6.QtWidgets import QApplication
from gui.app.session import MainWindow, Request, begin, wait_until_idle

class Spy:
    def find_spec(self, name, *_):
        if threading.current_thread() is threading.main_thread():
            print(name)

QApplication([])
window = MainWindow(pathlib.Path(sys.argv[1]))
window.show()
sys.meta_path.insert(0, Spy())
begin(window, Request(example="cycle"))
for example in ("cycle", "portfolio", "nonlinear"):
    wait_until_idle(window)
    window.files.open_example(example)
    for title in ("Data", "Fit", "Estimates", "Runs", "Surface"):
        wait_until_idle(window)
        window.workspace.show_tabs(title)
window.model.curves.click()
window.workspace.figure_wanted.emit()
wait_until_idle(window)
window.leave()
"""


def test_no_heavy_library_is_loaded_on_the_window_s_thread(tmp_path):
    done = python("-c", IMPORTS, tmp_path, QT_QPA_PLATFORM="offscreen")
    assert done.returncode == 0 and "Traceback" not in done.stderr
    assert not {
        "pandas",
        "scipy",
        "scipy.linalg",
        "scipy.special",
        "scipy.optimize",
        "formulaic",
        "pyqtgraph",
        "PIL",
    } & {*done.stdout.split()}


def test_theme_and_text_size_are_remembered(user, new_user):
    size = user.window.model.picker.font().pointSizeF()
    user.command("Dark")
    user.command("Larger Text")
    assert user.window.model.picker.font().pointSizeF() == pytest.approx(1.1 * size, abs=0.1)
    user.window.close()
    again = new_user().window
    assert again.palette().window().color().lightness() < 60
    assert again.workspace.theme.text_scale == 1.1


def test_fifty_long_names_fit_a_small_screen(user):
    names = [f"{'very_long_name_' * 6}{number}" for number in range(50)]
    user.space.open(
        Document(None, Spec("function", " + ".join(f"({name} - 1)^2" for name in names), method="newton"))
    )
    user.wait()
    user.qtbot.waitUntil(lambda: len(user.window.starts.rows) == 50)
    assert user.verdict == "Converged"
    assert user.window.minimumSizeHint().width() < 1366 and user.window.minimumSizeHint().height() < 700
    assert not any(area.horizontalScrollBar().isVisible() for area in user.window.findChildren(QScrollArea))


def test_tab_visits_named_controls_in_reading_order(user):
    user.example("crabs")
    window, visited = user.window, []
    window.model.picker.setFocus()
    while (focused := QApplication.focusWidget()) not in visited:
        visited.append(focused)
        user.qtbot.keyClick(focused, Qt.Key.Key_Tab)
    first, second = window.starts.rows
    order = [window.model.formula, window.method.picker, first.field, first.slider, second.field]
    order += [window.run_button, window.transport.scrubber, window.verdict.help, window.tables.page().grid]
    assert [widget for widget in visited if widget in order] == order
    for widget in visited:
        assert widget.accessibleName() or (isinstance(widget, QAbstractButton) and widget.text()), widget


def test_a_column_is_as_wide_as_its_widest_number_not_its_longest(qapp):
    widths = []
    for rows in ([["1.1e-1"], ["<2e-16"]], [["<2e-16"]]):
        (grid := Grid("")).fill_with(["p"], rows, ())
        widths.append(grid.columnWidth(0))
    assert widths[0] == widths[1]


def test_no_key_does_two_things(new_user):
    actions = new_user(plots=True).window.findChildren(QAction)
    keys = [key.toString() for action in actions for key in action.shortcuts()]
    assert len(keys) == len(set(keys)) > 30


def test_an_unexpected_error_gives_a_report_and_keeps_the_work(user):
    user.example("crabs")
    dialog = ErrorReport(user.window)
    dialog.catch(ZeroDivisionError, ZeroDivisionError("the cause"), None)
    user.click("Copy the report", dialog)
    assert "ZeroDivisionError: the cause" in QApplication.clipboard().text()
    assert user.verdict == "Converged"
