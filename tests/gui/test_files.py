"""Tables and projects in, results out, and nothing lost."""

import csv
import io
import threading
from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent, QKeySequence
from PySide6.QtWidgets import QApplication, QMessageBox

import datasets
from gui.panels.reading import ReadingDialog
from gui.state.opening import Request


def test_a_dropped_file_opens_and_is_remembered(user, doses):
    offer = QMimeData()
    offer.setUrls([QUrl.fromLocalFile(doses)])
    how = (Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier)
    user.window.dropEvent(QDropEvent(QPointF(), Qt.DropAction.CopyAction, offer, *how))
    user.wait()
    assert user.tab("Data").grid.cells.headers == [
        "dose\nnumber",
        "response\nnumber, 1 missing",
        "batch\ncategory",
    ]
    assert user.window.files.recent == [doses]


def test_pasted_cells_count_as_unsaved(user):
    QApplication.clipboard().setText("x\ty\n1,5\t2\n2,5\t3\n4,5\t7\n")
    user.command("Paste a Table")
    assert list(user.space.frame["x"]) == [1.5, 2.5, 4.5]
    assert user.window.isWindowModified()


def test_a_file_that_cannot_be_read_leaves_the_work(user, tmp_path):
    user.example("crabs")
    result = user.space.result
    user.open(tmp_path / "absent.csv")
    assert "absent.csv" in user.window.banner.text.text() and user.window.banner.isVisible()
    assert user.space.current_result is result


def test_a_refused_table_can_be_read_as_told(user, tmp_path):
    (path := tmp_path / "wide.csv").write_bytes("x,y\n1,2\n3,5\n4,9\n".encode("utf-16"))
    user.window.files.open(Request(file=path, reading=datasets.Reading(encoding="no-such")))
    user.wait()
    user.click("Show the reading…")
    dialog = user.window.findChild(ReadingDialog)
    user.choose(dialog.form.choices["encoding"], "utf-16")
    dialog.accept()
    user.wait()
    assert list(user.space.frame["y"]) == [2, 5, 9]


def test_overruling_a_columns_type(fitted):
    form = fitted.tab("Data").form
    form.column.display("dose")
    fitted.choose(form.kind, "category")
    assert fitted.space.table.summary["dose"].kind == "category"
    assert fitted.space.spec.formula == "response ~ dose - 1"
    assert len(fitted.space.problem.names) == 6


def test_excluding_a_row(fitted):
    fitted.tab("Data").grid.go_to(5)
    fitted.click("Exclude")
    x, y = np.arange(1, 6), np.array([2.1, 3.9, 6.2, 7.8, 10.1])
    assert fitted.space.current_result.estimates["dose"] == pytest.approx(x @ y / (x @ x))
    fitted.click("Include all")
    assert fitted.space.current_result.rows_used == 6


def test_reload_keeps_the_model_and_repeats_the_pins(fitted, doses):
    fitted.command("Pin This Run")
    doses.write_text("dose,response\n1,3.1\n2,5.9\n3,9\n")
    fitted.command("Reload Data")
    slope = (3.1 + 11.8 + 27) / 14
    assert fitted.space.current_result.estimates["dose"] == pytest.approx(slope)
    assert fitted.space.pins[0].trace.points[-1] == pytest.approx([slope])


def test_an_exclusion_never_passes_to_another_row(fitted, doses):
    fitted.space.set_excluded([0, 5], True)
    doses.write_text(doses.read_text().replace("1,2.1,a\n", ""))
    fitted.command("Reload Data")
    assert fitted.space.spec.exclude == (5,)
    assert "no longer excluded: 1 row" in fitted.window.banner.text.text()


def test_a_project_brings_back_data_spec_and_pins(fitted, new_user, tmp_path, doses):
    fitted.command("Pin This Run")
    fitted.choose(fitted.window.method.picker, "bfgs")
    fitted.will_save_to(tmp_path / "work")
    fitted.command("Save Project")
    assert not fitted.window.isWindowModified()
    doses.unlink()
    other = new_user()
    other.open(tmp_path / "work.nscope")
    assert other.space.current_result.estimates == fitted.space.current_result.estimates
    assert other.space.spec == fitted.space.spec and not other.window.isWindowModified()
    np.testing.assert_array_equal(other.space.overlays[0].trace.table, fitted.space.overlays[0].trace.table)


def test_a_damaged_pin_is_refused(user, tmp_path):
    project = datasets.Project(None, {"model": "function", "formula": "x^2"}, [{"trace": np.zeros(3)}])
    datasets.save_project(tmp_path / "bad.nscope", project)
    user.open(tmp_path / "bad.nscope")
    assert "damaged" in user.window.banner.text.text()


def test_unsaved_work_is_asked_about(fitted, tmp_path):
    spec = fitted.space.spec
    fitted.window.close()
    fitted.answer("Cancel")
    fitted.example("cycle")
    fitted.will_save_to(tmp_path / "no such folder" / "work.nscope")
    fitted.answer("Save")
    assert fitted.window.isVisible() and fitted.space.spec == spec
    fitted.will_save_to(tmp_path / "work.nscope")
    fitted.window.close()
    fitted.answer("Save")
    assert not fitted.window.isVisible()
    assert datasets.load_project(tmp_path / "work.nscope").spec["formula"] == spec.formula


def test_playing_with_an_example_asks_nothing(user):
    user.example("cycle")
    user.type(user.window.starts.rows[0].field, "2")
    user.example("crabs")
    assert user.space.spec.model == "poisson"


def test_work_comes_back_after_a_crash_and_only_then(fitted, new_user, tmp_path):
    fitted.window.recovery.keep()
    fitted.wait()
    [copy] = (tmp_path / "settings" / "recovery").glob("*.nscope")
    other, kept, spec = new_user(), copy.read_bytes(), fitted.space.spec
    assert other.window.recovery.orphan() is None
    fitted.window.leave()
    assert not copy.exists()
    copy.write_bytes(kept)
    other.window.offer_recovery()
    other.click("Recover")
    assert other.space.spec == spec and other.verdict == "Converged"
    assert other.window.isWindowModified() and other.window.recovery.orphan() is None


def test_exports_hold_the_numbers_and_spare_the_input(fitted, tmp_path, doses):
    for what, column in (("Iterates", "dose"), ("Estimates", "estimate")):
        fitted.will_save_to(path := tmp_path / f"{what}.csv")
        fitted.command(f"{what} as CSV…")
        last = list(csv.DictReader(path.read_text().splitlines()))[-1]
        assert float(last[column]) == fitted.space.result.estimates["dose"]
    before = doses.read_bytes()
    fitted.will_save_to(doses)
    fitted.command("Estimates as CSV…")
    assert doses.read_bytes() == before and "overwrite" in fitted.window.banner.text.text()


@pytest.mark.parametrize(("language", "word"), [("a Command", "newtonscope fit"), ("R Code", "lm(")])
def test_copying_the_fit(fitted, language, word):
    fitted.command(f"Copy as {language}")
    assert word in QApplication.clipboard().text() and "doses.csv" in QApplication.clipboard().text()


def copied(user, grid):
    user.qtbot.keySequence(grid, QKeySequence.StandardKey.Copy)
    user.wait()
    return list(csv.reader(io.StringIO(QApplication.clipboard().text(), newline=""), delimiter="\t"))


def test_a_copied_table_is_whole_quoted_and_defused(user, tmp_path):
    notes = ["=2+2", "a\tb", "two\nlines", "w" * 300]
    rows = [[str(row), repr(-0.1 * row - 0.2), notes[row % 4]] for row in range(20_000)]
    with (tmp_path / "long.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["n", "x", "note"], *rows])
    user.open(tmp_path / "long.csv")
    header, *cells = copied(user, user.tab("Data").grid)
    assert header == ["n", "x", "note"]
    assert cells == [[n, x, note.replace("=", "'=")] for n, x, note in rows]


def test_copied_estimates_keep_their_minus_signs(user):
    user.example("crabs")
    name, estimate, error = copied(user, user.tab("Estimates").grid)[1][:3]
    assert (name, estimate[:10], error[:6]) == ("Intercept", "-0.4284053", "0.1789")


def test_a_copy_past_the_limit_is_refused_aloud(fitted, monkeypatch):
    monkeypatch.setattr("gui.panels.clipboard.MOST_CELLS", 5)
    QApplication.clipboard().setText("before")
    assert copied(fitted, fitted.tab("Data").grid) == [["before"]]
    assert "limit" in fitted.window.banner.text.text()


@pytest.fixture
def slow_disk(monkeypatch):
    """Every save and export waits until this is set."""
    ready = threading.Event()
    for name in ("save_project", "write_file"):
        write = getattr(datasets, name)
        monkeypatch.setattr(datasets, name, lambda *given, write=write: ready.wait(30) and write(*given))
    yield ready
    ready.set()


def questions(user):
    return [box for box in user.window.findChildren(QMessageBox) if box.isVisible()]


def answer_at_once(user, reply):
    [box] = questions(user)
    box.button(QMessageBox.StandardButton[reply]).click()


@pytest.mark.parametrize("quitting", [True, False])
def test_work_done_during_a_parting_save_is_asked_about(fitted, tmp_path, slow_disk, quitting):
    fitted.will_save_to(path := tmp_path / "work.nscope")
    fitted.window.close() if quitting else fitted.window.files.open_example("cycle")
    answer_at_once(fitted, "Save")
    fitted.space.toggle_row(5)
    slow_disk.set()
    fitted.wait()
    fitted.answer("Save")
    assert list(datasets.load_project(path).spec["exclude"]) == [6]


def test_an_export_that_fails_behind_the_question_keeps_the_window_open(user, tmp_path, slow_disk):
    user.example("crabs")
    user.will_save_to(tmp_path / "no such folder" / "out.csv")
    user.window.files.export("table", ".csv", "table")(bytes)
    user.window.close()
    slow_disk.set()
    user.wait()
    user.answer("Save")
    assert user.window.isVisible() and user.window.banner.isVisible()


@pytest.mark.parametrize(("reply", "asked"), [("Save", 1), ("Cancel", 0)])
def test_a_second_request_to_quit_replaces_the_first(fitted, tmp_path, slow_disk, reply, asked):
    fitted.will_save_to(path := tmp_path / "out.csv")
    fitted.window.files.export("table", ".csv", "table")(bytes)
    for each in ("Save", reply):
        fitted.window.close()
        answer_at_once(fitted, each)
    slow_disk.set()
    fitted.wait()
    assert path.exists() and len(questions(fitted)) == asked


def test_the_card_stops_saying_opening_when_a_reload_changes_nothing(user, doses, monkeypatch):
    user.open(doses)
    user.space.open(replace(user.space.document, spec=replace(user.space.spec, formula="response ~")))
    user.wait()
    ready, load = threading.Event(), datasets.load_table
    monkeypatch.setattr(datasets, "load_table", lambda *given: ready.wait(30) and load(*given))
    user.window.files.reread()
    user.qtbot.waitUntil(lambda: user.window.verdict.title.text() == "Opening…")
    ready.set()
    user.wait()
    assert user.verdict == "Cannot run this"
