"""Seeded random use of whichever controls are in sight, on a lab's tables.

For a long run, set NEWTONSCOPE_STRESS to a number of actions. It is also the seed.
"""

import os
import random
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QAbstractButton, QAbstractItemView, QDialog, QFileDialog, QMenu, QMessageBox

import solvers
from gui.app.manual import Manual
from gui.plots.drawing.view import View
from gui.state.bench import edits, sheets
from gui.state.document import Document
from gui.widgets import Choice, Field

ACTIONS = int(os.environ.get("NEWTONSCOPE_STRESS", 60))
SLIPS = ("", "", "0", "-1", "1e300", "x", "<b>", "1 2", "a*(")
TYPED = {  # By the first word of a field's name.
    "Row": ("dose > 0", "dose < 3", 'group == "a"', "response > 20 | dose > 1", "dose > 1e9", "plate != 2"),
    "Weights": ("1/response", "1/response^2", "sd", "1/sd^2"),
    "Type": ("50", "20 60 1000", "0.5, 2"),
    "Derive,": ("twice = 2*EC50", "span = top - bottom", "shift = EC50[b]/EC50[a]", "top ~ group"),
    "A": ("response ~ a + b*dose", "response ~ top*dose/(K + dose)", "response ~ dose", "response ~ 1"),
}
COMMANDS = ("Undo", "Redo", "Reload Data", "Pin This Run", "Figure for a Paper…", "Copy as a Command")


@pytest.fixture
def tables(tmp_path):
    """Long, with gaps, an unknown and a flat group; the same with many levels; and side by side."""
    noise = np.random.default_rng(0).normal
    grid = pd.MultiIndex.from_product([list("abc"), [1, 2], [0, 0.03, 0.1, 0.3, 1, 3, 10, 30]])
    long = grid.to_frame(index=False, name=["group", "plate", "dose"]).assign(sd=noise(3, 0.3, 48))
    half = long.group.map({"a": 0.3, "b": 2, "c": 1})
    long["response"] = 10 + 80 * long.dose / (long.dose + half) + noise(0, 3, 48)
    wide = long.pivot(index="dose", columns=["group", "plate"], values="response")
    wide.set_axis([f"{group} {plate}" for group, plate in wide], axis=1).to_csv(tmp_path / "wide.csv")
    long.loc[3, "dose"] = long.loc[20, "response"] = long.loc[30, "group"] = None
    long.to_csv(tmp_path / "long.csv", index=False)
    wells = (
        long[8:16].assign(group=f'w"{n}', response=long.response[8:16] + noise(0, 2, 8)) for n in range(13)
    )
    pd.concat([*wells, long[:2]]).drop(columns=["plate", "sd"]).to_csv(tmp_path / "plate.csv", index=False)
    return [tmp_path / f"{name}.csv" for name in ("long", "long", "wide", "plate")]


class Monkey:
    def __init__(self, user, tables):
        self.user, self.window, self.space, self.tables = user, user.window, user.space, tables
        self.chance = random.Random(ACTIONS)
        self.pick = self.chance.choice

    def one(self, kind):
        """A control that a user could reach: a modal dialog's, or else mostly one of the bench's."""
        window = self.window
        dialogs = [each for each in window.findChildren(QDialog) if each.isVisible()]
        parts = [window.groups, window.views.page(), window.tables.page(), window.banner] * 3
        parts = [each for each in dialogs if each.isModal()][-1:] or [
            *parts,
            *dialogs * 3,
            window.source,
            window.model,
            window,
        ]
        for part in self.chance.sample(parts, len(parts)):
            if found := [each for each in part.findChildren(kind) if each.isVisible() and each.isEnabled()]:
                return self.pick(found)
        return None

    def click(self):
        if button := self.one(QAbstractButton):
            button.click()
            print(button.accessibleName() or button.text())

    def choose(self):
        if (choice := self.one(Choice)) and choice.count():
            index = self.chance.randrange(choice.count())
            if choice.model().item(index).isEnabled():
                choice.setCurrentIndex(index)
                choice.activated.emit(index)
                print(choice.accessibleName(), choice.itemText(index))

    def type(self):
        if field := self.one(Field):
            usual = TYPED.get(field.accessibleName().split()[0], ("1", "40", "100"))
            name, text = field.accessibleName(), self.pick(usual if self.chance.random() < 0.8 else SLIPS)
            self.user.type(field, text, enter=False)
            self.user.qtbot.keyClick(field, Qt.Key.Key_Return)
            print(name, text)

    def spot(self, widget):
        return QPoint(*(self.chance.randrange(side + 1) for side in widget.size().toTuple()))

    def point(self):
        """At a row of a table, a level's plot, or a heading."""
        if view := self.one(QAbstractItemView):
            self.user.qtbot.mouseClick(view.viewport(), Qt.MouseButton.LeftButton, pos=self.spot(view) / 2)
            print(view.accessibleName())

    def drag(self):
        if view := self.one(View):
            qtbot, target, end = self.user.qtbot, view.viewport(), self.spot(view.viewport())
            qtbot.mousePress(target, Qt.MouseButton.LeftButton, pos=self.spot(target))
            qtbot.mouseMove(target, end)
            qtbot.mouseRelease(target, Qt.MouseButton.LeftButton, pos=end)

    def exclude(self):
        self.space.toggle_row(self.chance.randrange(len(self.space.frame)))

    def command(self):
        named = {action.text().replace("&", ""): action for action in self.window.findChildren(QAction)}
        name = self.pick([*COMMANDS, *(name for name in named if name.endswith(("CSV…", "HTML…")))])
        named[name].trigger()
        print(name)

    def undo(self):
        self.space.undo()

    def turn(self):
        self.space.show_tabs(self.pick(("Fit", "Fit", "Fit", "Estimates", "Estimates", "Data", "Runs")))

    def put_away(self):
        for box in self.window.findChildren(QMessageBox):
            box.button(QMessageBox.StandardButton.Discard).click()
        for each in (*self.window.findChildren(QDialog), *self.window.findChildren(QMenu)):
            each.close()

    def reopen(self):
        self.put_away()
        self.window.files.open_file(self.pick(self.tables))
        self.put_away()
        self.user.wait()

    def act(self):
        often = (self.click, self.click, self.choose, self.type)
        action = self.pick(
            (*often * 2, self.point, self.drag, self.exclude, self.command, self.undo, self.turn)
        )
        print(action.__name__, end=" ")  # All that is printed is shown if the test fails.
        action()
        self.user.qtbot.wait(self.pick((1, 10, 40, 100)))


def check_views(user):
    """What is on show is what a fresh fit of the document gives."""
    space, window = user.space, user.window
    spec, result, fit, estimates = space.spec, space.current_result, user.tab("Fit"), user.tab("Estimates")
    assert window.model.formula.toPlainText() == spec.formula and window.source.where.text() == spec.where
    assert window.groups.column.currentData() == edits.group(space.document)
    if result is None:
        assert not estimates.grid.cells.rows or space.current
        return
    assert user.verdict == result.title and fit.levels.isVisible() == bool(spec.by)
    if estimates.view.currentData() == "estimates" and not estimates.note.text().startswith("Stopped"):
        shown = [list(row.values()) for row in user.read(estimates.grid)]
        assert shown == sheets.estimates(result).rows
    if spec.by:
        assert {name: level.verdict for name, level in fit.levels.listed} == {
            name: level.verdict for name, level in result.groups.items()
        }
    elif result.comparison:
        assert fit.conclusion.text() == result.comparison.conclusion
    layers = [layer for plot in fit.figure.plots[:1] for layer in plot.layers if layer.label != "excluded"]
    drawn = [getattr(layer, "rows", None) for layer in layers]
    assert {row for rows in drawn if rows is not None for row in rows} <= set(
        np.ravel(result.run.problem.rows)
    )
    if result.verdict == "unfinished":  # It may have been stopped.
        return
    fresh = solvers.fit_spec(space.frame, replace(spec, against="", predict={}, invert={}), remedies=False)
    assert (result.verdict, result.rows_used) == (fresh.verdict, fresh.rows_used)
    assert result.verdict != "converged" or result.objective == pytest.approx(fresh.objective, nan_ok=True)


def check_kept(document, path):
    document.save(path)
    again = Document.load(path)
    assert (again.spec, again.look, again.frame.equals(document.frame)) == (
        document.spec,
        document.look,
        True,
    )
    for note in (edits.group, edits.plate, edits.rival, edits.tested):
        assert note(again) == note(document)


def test_random_bench_work_never_fails_goes_stale_or_is_lost(new_user, tables, tmp_path, monkeypatch):
    user = new_user(plots=True)
    monkey = Monkey(user, tables)
    monkeypatch.setattr(Manual, "open_page", lambda *_: None)
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: (str(monkey.pick(tables)), ""))
    monkeypatch.setattr(
        QFileDialog, "getSaveFileName", lambda *given: (str(tmp_path / Path(given[2]).name), "")
    )
    user.tab("Fit")
    for step in range(ACTIONS):
        if step % 30 == 0:
            monkey.reopen()
        monkey.act()
        if step % 15 == 14:
            monkey.put_away()
            if not user.space.jobs.idle:
                user.qtbot.wait(1000)
            if not user.space.jobs.idle:
                user.space.stop()  # Some of these fits take minutes.
            print("check", user.space.spec)
            user.wait()
            check_views(user)
            check_kept(user.space.document, tmp_path / "kept.nscope")
