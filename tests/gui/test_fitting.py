"""From load to verdict, through the real widgets."""

import threading

import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QApplication, QLabel

from gui.panels.library import LibraryDialog
from gui.panels.results.verdict import CheckRow
from solvers.core.trace import Trace
from solvers.numerics.cancellation import checkpoint

Key, LEFT = Qt.Key, Qt.MouseButton.LeftButton


@pytest.fixture
def gate(monkeypatch):
    """Holds every run after its third iterate, until it is set."""
    opened, append = threading.Event(), Trace.append

    def held(trace, *iterate):
        while len(trace) == 3 and not opened.wait(0.002):
            checkpoint()
        append(trace, *iterate)

    monkeypatch.setattr(Trace, "append", held)
    return opened


def hold_crabs(user):
    user.window.files.open_example("crabs")
    user.qtbot.waitUntil(lambda: user.space.playback.count == 3, timeout=20_000)


def test_the_crabs_reach_the_published_estimates(new_user):
    user = new_user(plots=True)
    user.example("crabs")
    assert user.verdict == "Converged"
    rows = user.read(user.tab("Estimates").grid)
    assert [(row["estimate"], row["std. error"]) for row in rows[:2]] == [
        ("-0.43", "0.18"),
        ("0.589", "0.065"),
    ]
    assert user.space.spec.start == {"Intercept": 0, "weight": 0}


def test_the_cycle_hops_and_its_remedy_can_be_undone(user):
    user.example("cycle")
    assert user.verdict == "Cycling, period 2"
    assert [row["x"] for row in user.read(user.tab("Iterates").grid)[:4]] == ["0", "1", "0", "1"]
    user.click("Apply")
    assert user.verdict == "Converged"
    user.click("Undo this remedy")
    assert user.verdict == "Cycling, period 2"
    user.command("Redo")
    assert user.verdict == "Converged"


def test_a_users_own_table(user, doses):
    user.open(doses)
    user.choose(user.window.model.picker, "linear")
    user.type(user.window.model.formula, "response ~ dose")
    user.choose(user.window.method.picker, "newton")
    user.type(user.window.starts.rows[1].field, "1e-5")
    assert user.space.trace.points[0, 1] == 1e-5
    expected = np.polyfit(range(1, 7), [2.1, 3.9, 6.2, 7.8, 10.1, 30], 1)[::-1]
    assert list(user.space.current_result.estimates.values()) == pytest.approx(expected)
    assert "6 rows used, 1 dropped" in [label.text() for label in user.window.findChildren(QLabel)]


def test_iterates_are_shown_and_played_before_the_run_ends(user, gate, qtbot):
    hold_crabs(user)
    qtbot.waitUntil(lambda: user.window.tables.page().grid.currentIndex().row() == 2)
    assert user.space.running and user.space.result is None
    assert user.window.run_button.text().startswith("Stop")
    gate.set()
    user.wait()
    assert user.verdict == "Converged"


def test_a_stopped_run_still_gets_a_verdict(user, gate):
    hold_crabs(user)
    user.window.run_button.click()
    gate.set()
    user.wait()
    assert user.verdict == "Unfinished"


def test_changing_the_model_in_mid_run_shows_only_the_new_result(user, gate):
    hold_crabs(user)
    seen = []
    user.space.result_changed.connect(lambda: seen.append(user.space.result.run.spec.formula))
    user.space.edit(formula="satell ~ width")
    gate.set()
    user.wait()
    assert set(seen) == {"satell ~ width"}
    assert user.space.spec.start == {"Intercept": 0}


def test_closing_in_mid_run_leaves_no_thread(user, gate):
    hold_crabs(user)
    assert user.window.close()
    assert "run" not in [thread.name for thread in threading.enumerate()]


def test_a_bad_formula_is_marked_while_the_picture_stays_and_the_verdict_goes(user):
    user.example("crabs")
    run, field = user.space.run, user.window.model.formula
    user.type(field, "satell ~ wieght")
    assert user.space.run is run
    assert field.extraSelections()[-1].cursor.selectedText() == "wieght"
    assert "weight" in user.window.model.fault.text()
    assert user.verdict == "Cannot run this"
    assert user.read(user.tab("Estimates").grid) == []
    user.click("Undo the last change")
    assert (user.verdict, field.toPlainText()) == ("Converged", "satell ~ weight")


def test_a_bad_start_changes_nothing(user):
    user.example("crabs")
    spec, row = user.space.spec, user.window.starts.rows[0]
    user.type(row.field, "abc")
    assert user.space.spec == spec
    assert "must be a number" in row.fault.text()


def test_the_formula_completes_awkward_names_and_names_their_roles(user, tmp_path, qtbot):
    (path := tmp_path / "lab.csv").write_text("dose <LOD,y\n1,2\n2,4.1\n3,5.9\n4,8.2\n")
    user.open(path)
    user.choose(user.window.model.picker, "nonlinear")
    field = user.window.model.formula
    user.type(field, "y ~ a*do", enter=False)
    assert field.completer.popup().isVisible()
    qtbot.keyClick(field.completer.popup(), Key.Key_Tab)
    assert field.toPlainText() == "y ~ a*`dose <LOD`"
    user.command("Run")
    assert user.window.model.names.text() == "Data: y, `dose <LOD`. Parameters: a."
    assert user.verdict == "Converged"


def test_enter_does_not_turn_a_parameter_into_a_function(user, qtbot):
    user.command("New Function")
    field = user.window.model.formula
    user.type(field, "a^2 + a", enter=False)
    qtbot.keyClick(field.completer.popup(), Key.Key_Return)
    user.wait()
    assert user.space.current_result.estimates == pytest.approx({"a": -0.5})


def test_a_curve_from_the_library_needs_no_start(user):
    user.example("nonlinear")
    user.click("Choose a curve…")
    user.window.findChild(LibraryDialog).buttons["michaelis-menten"].click()
    user.wait()
    user.click("Find a start")
    assert len(user.space.spec.start) == 2
    assert max(user.space.current_result.estimates.values()) == pytest.approx(212.68, abs=0.01)


def test_options_are_generated_and_the_formula_is_kept(user):
    user.example("crabs")
    user.choose(user.window.model.picker, "glm")
    user.choose(user.window.model.controls["family"], "poisson")
    assert user.space.spec.formula == "satell ~ weight"
    assert user.space.current_result.estimates["weight"] == pytest.approx(0.5893041)


def test_an_unsuitable_method_is_disabled_with_its_reason(user):
    user.example("cycle")
    picker = user.window.method.picker
    item = picker.model().item(picker.findData("em"))
    assert not item.isEnabled() and "mixtures" in item.text()


def test_fixing_and_bounding(user):
    user.example("crabs")
    intercept, weight = user.window.starts.rows
    user.choose(user.window.method.picker, "auto")
    intercept.fixed.click()
    user.click("Bounds")
    user.type(weight.high, "0.25")
    assert user.space.current_result.estimates == pytest.approx({"Intercept": 0, "weight": 0.25})
    user.type(user.window.model.formula, "satell ~ 1")
    user.command("Undo")
    assert user.space.spec.bound == {"weight": (None, 0.25)}


def test_settings_of_a_vanished_parameter_go_with_it(user):
    user.example("crabs")
    user.space.edit(start={}, fix={"weight": 1})
    user.type(user.window.model.formula, "satell ~ width")
    assert (user.verdict, user.space.spec.fix) == ("Converged", {})


def test_a_slider_drag_is_one_undo_step_and_shows_whole_paths(user, qtbot):
    user.example("crabs")
    spec, slider = user.space.spec, user.window.starts.rows[1].slider
    qtbot.mousePress(slider, LEFT, pos=QPoint(150, 9))
    starts = set()
    for x in (160, 170, 180):
        qtbot.mouseMove(slider, QPoint(x, 9))
        user.wait()
        starts.add(user.space.trace.points[0, 1])
        assert user.space.cursor == len(user.space.trace) - 1
    qtbot.mouseRelease(slider, LEFT, pos=QPoint(180, 9))
    assert len(starts) == 3 and not user.space.dragging
    assert [step.spec for step in user.space.undo_stack] == [spec]


def test_keys_move_the_cursor_in_every_view(user, qtbot):
    user.example("crabs")
    user.tab("Iterates")
    for key in (Key.Key_End, Key.Key_Home, Key.Key_Right, Key.Key_Right, Key.Key_Right, Key.Key_Left):
        qtbot.keyClick(QApplication.focusWidget(), key)
    user.wait()
    assert user.space.cursor == user.window.tables.page().grid.currentIndex().row() == 2
    assert user.window.transport.position.text().startswith("iterate 2 of")
    qtbot.keyClick(QApplication.focusWidget(), Key.Key_Space)
    assert user.space.playback.playing


def test_score_and_information_follow_the_cursor(user):
    user.example("crabs")
    user.space.playback.seek(0)
    panel = user.tab("Estimates")
    user.choose(panel.view, "information")
    first = user.read(panel.grid)[0]  # Every mean is 1 at the start; the 173 crabs have 505 satellites.
    assert (first["score"], first["Intercept"]) == (str(505 - 173), "173")


def test_comparing_pinning_and_restoring(user):
    user.example("crabs")
    user.command("Compare Methods")
    panel = user.tab("Runs")
    methods = [row["method"] for row in user.read(panel.grid)]
    assert {"Newton-Raphson", "BFGS", "Nelder-Mead"} <= set(methods) and "EM" not in methods
    assert len(user.space.overlays) == len(methods) - 1
    panel.grid.go_to(methods.index("BFGS"))
    user.click("Restore")
    assert user.space.current_result.method == "bfgs"
    user.type(user.window.model.formula, "satell ~ width")
    assert user.space.overlays == [] and len(user.space.pins) == len(methods)


def test_a_check_selects_its_evidence(user):
    user.example("separation")
    data = user.tab("Data")
    user.space.select_evidence(None)
    user.wait()
    lines = user.window.verdict.findChildren(CheckRow)
    next(line for line in lines if line.check.evidence and line.check.evidence.rows is not None).click()
    user.wait()
    data.only_lit.click()
    rows = user.read(data.grid)
    assert len(rows) == 13 and {row["NV\nnumber"] for row in rows} == {"1"}


def test_the_card_opens_its_section_of_the_manual(user):
    user.example("cycle")
    user.click("What does this mean?")
    assert user.window.manual.text.textCursor().block().text() == "cycling"


def test_a_slider_takes_in_a_start_that_was_dragged_beyond_it(user):
    user.example("crabs")
    slider = user.window.starts.rows[1].slider
    user.space.drag_start({"weight": 30})
    user.wait()
    assert slider.value() == slider.maximum()
    user.space.end_drag()
    user.wait()
    assert float(slider.toolTip().split(" to ")[1].split(". ")[0]) >= 30


def test_a_faulty_limit_is_explained_until_it_is_corrected(user):
    user.example("cycle")
    user.click("▸ Tolerance and iteration limit")
    method = user.window.method
    user.type(method.fields["max_iter"], "many")
    assert "'many'" in method.fault.text() and user.space.spec.max_iter is None
    user.type(method.fields["max_iter"], "3")
    assert not method.fault.isVisible() and user.space.spec.max_iter == 3


@pytest.mark.parametrize(("example", "offered"), [("crabs", True), ("survival", True), ("mixed", False)])
def test_robust_errors_are_offered_only_where_they_can_be_had(user, example, offered):
    user.example(example)
    robust = user.tab("Estimates").robust
    assert robust.isVisible() == offered
    user.space.edit(robust=True)
    user.wait()
    assert (user.space.error is None) == offered


def test_a_fit_that_ends_in_good_time_is_not_drawn_before_its_verdict(user, monkeypatch):
    monkeypatch.setattr("gui.state.fitting.GLANCE_MS", 100_000)
    space, early = user.space, []
    space.jobs.ticked.connect(lambda: early.append(space.run is not None and space.result is None))
    user.example("crabs")
    assert not any(early) and user.verdict == "Converged"
