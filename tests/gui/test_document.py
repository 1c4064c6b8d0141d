"""Data, exclusions and pins are one undoable document, and no step loses or moves any of them."""

import random
import shlex
import stat
import sys
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from PySide6.QtWidgets import QApplication, QMessageBox

from datasets import load_project
from gui.state.document import Document


class State(NamedTuple):
    """What the window should hold. Rows are known by their tags, never by their numbers."""

    rows: tuple  # Of (tag, x, y, g).
    response: str
    category: bool = False  # Whether g has been retyped.
    method: str = "auto"
    excluded: frozenset = frozenset()
    pins: tuple = ()  # Of (method, excluded).


class Model:
    """Makes each change both in the window and in a plain record of what must follow."""

    def __init__(self, user, folder, chance):
        self.user, self.space, self.files, self.chance = user, user.space, user.window.files, chance
        self.csv, self.project, self.made = folder / "data.csv", folder / "work.nscope", 0
        self.on_disk, self.response = [self.new_row() for _ in range(14)], "y"
        self.write()
        user.open(self.csv)
        self.space.open(replace(self.space.document, spec=type(self.space.spec)("linear", "y ~ x")))
        self.state, self.saved, self.past, self.future = State(tuple(self.on_disk), "y"), None, [], []
        user.will_save_to(self.project)

    def new_row(self):
        self.made += 1
        x, noise = round(self.chance.uniform(0, 9), 3), self.chance.gauss(0, 1)
        return f"tag{self.made}", x, round(2 * x + noise, 3), self.made % 3

    def write(self):
        lines = [("tag", "x", self.response, "g"), *self.on_disk]
        self.csv.write_text("".join(",".join(map(str, line)) + "\n" for line in lines))

    def step(self, **changes):
        if (state := self.state._replace(**changes)) != self.state:
            self.past, self.future, self.state = [*self.past, self.state], [], state

    def edit(self):
        self.space.edit(method=(method := self.chance.choice(["auto", "newton", "bfgs"])))
        self.step(method=method)

    def exclude(self):
        place = self.chance.randrange(len(self.state.rows))
        if len(self.state.excluded) < 5:
            self.space.toggle_row(place)
            self.step(excluded=self.state.excluded ^ {self.state.rows[place][0]})

    def pin(self):
        pin = (self.state.method, self.state.excluded)
        if self.state.response == "y" and pin not in self.state.pins:
            self.user.command("Pin This Run")
            self.step(pins=(*self.state.pins, pin))

    def unpin(self):
        if self.state.pins:
            self.space.unpin(self.space.pins[0])
            self.step(pins=self.state.pins[1:])

    def retype(self):
        types = {} if self.state.category else {"g": "category"}
        self.files.reread(replace(self.space.table.reading, types=types))
        self.step(category=not self.state.category)

    def change_the_file(self):
        rows, chance = self.on_disk, self.chance
        rows.insert(chance.choice([0, chance.randrange(len(rows))]), self.new_row())
        if chance.random() < 0.5:
            rows.pop(chance.randrange(len(rows)))
        if chance.random() < 0.3:
            chance.shuffle(rows)
        self.response = chance.choice(["y", "y", "y", "renamed"])
        self.write()

    def reload(self, meanwhile=lambda: None):
        self.change_the_file()
        self.files.reread()
        meanwhile()
        tags, state = {row[0] for row in self.on_disk}, self.state
        pins = tuple((method, excluded & tags) for method, excluded in state.pins)
        self.step(rows=tuple(self.on_disk), response=self.response, excluded=state.excluded & tags, pins=pins)

    def reload_and_save_at_once(self):
        self.reload(self.save)

    def reload_and_work_on(self):
        self.reload(self.chance.choice([self.exclude, self.edit, self.unpin, self.undo_an_edit]))

    def cancel_a_reload(self):
        self.change_the_file()
        self.files.reread()
        self.space.stop()

    def undo(self):
        self.space.undo()
        if self.past:
            self.future, self.state = [*self.future, self.state], self.past.pop()

    def undo_an_edit(self):
        if self.past and self.past[-1].category == self.state.category:
            self.undo()

    def redo(self):
        self.space.redo()
        if self.future:
            self.past, self.state = [*self.past, self.state], self.future.pop()

    def save(self):
        self.files.save()
        self.saved = self.state

    def reopen(self):
        if self.saved:
            self.files.open_file(self.project)
            if self.files.modified:
                self.user.answer("Discard")
            self.state, self.past, self.future = self.saved, [], []

    def check(self):
        self.user.wait()
        compare(self.space.document, self.state)
        if self.saved:
            compare(Document.load(self.project), self.saved)
        if self.state.response == "y":
            estimates = list(self.space.current_result.estimates.values())
            assert estimates == pytest.approx(line(self.state, self.state.excluded), abs=1e-5)


def line(state, excluded):
    x, y = zip(*((x, y) for tag, x, y, _ in state.rows if tag not in excluded), strict=True)
    return np.polyfit(x, y, 1)[::-1]


def compare(document, state):
    def tagged(spec):
        return spec.method, {document.frame["tag"].iloc[row - 1] for row in spec.exclude}

    assert list(document.frame) == ["tag", "x", state.response, "g"]
    assert tuple((tag, x, y, int(g)) for tag, x, y, g in document.frame.to_numpy(object)) == state.rows
    assert (document.table.summary["g"].kind == "category") == state.category
    assert [tagged(spec) for spec in document.specs] == [(state.method, state.excluded), *state.pins]
    for pin, (_, excluded) in zip(document.pins, state.pins, strict=True):
        assert pin.stale == (state.response != "y")
        assert pin.stale or pin.trace.points[-1] == pytest.approx(line(state, excluded), abs=1e-5)


@pytest.mark.parametrize("seed", range(4))
def test_no_sequence_of_steps_loses_or_moves_a_row_an_exclusion_or_a_pin(user, tmp_path, seed):
    model = Model(user, tmp_path, chance := random.Random(seed))
    steps = (
        "edit exclude exclude pin pin pin unpin retype retype change_the_file reload reload_and_save_at_once "
        "reload_and_work_on cancel_a_reload undo undo redo save reopen"
    )
    model.check()
    for name in chance.choices(steps.split(), k=70):
        print(name)
        getattr(model, name)()
        model.check()


@pytest.fixture
def saved(fitted, tmp_path):
    fitted.will_save_to(path := tmp_path / "work.nscope")
    fitted.command("Save Project")
    return path


def test_a_second_window_asks_before_it_replaces_the_first_ones_pins(fitted, saved, new_user):
    (other := new_user()).open(saved)
    fitted.command("Pin This Run")
    fitted.command("Save Project")
    other.space.toggle_row(0)
    other.command("Save Project")
    assert len(load_project(saved).runs) == 1 and other.window.isWindowModified()
    other.will_save_to(copy := saved.with_name("copy.nscope"))
    other.answer("Save")
    assert len(load_project(saved).runs) == 1 and load_project(copy).spec["exclude"] == [1]


def test_a_copied_command_names_a_file_only_while_it_holds_the_data(fitted, saved, doses):
    def named():
        QApplication.clipboard().setText("nothing was copied")
        fitted.command("Copy as a Command")
        return Path(shlex.split(QApplication.clipboard().text())[2]).name

    assert named() == saved.name
    doses.write_text(doses.read_text() + "8,16.5,a\n")
    fitted.command("Reload Data")
    assert named() == doses.name
    doses.write_text(doses.read_text() + "9,18.5,a\n")
    assert named() == "copied" and "Save the project" in fitted.window.banner.text.text()


def test_other_readings_of_a_changed_file_are_refused(fitted, doses):
    document = fitted.space.document
    doses.write_text("dose,response\n1,1\n2,2\n")
    fitted.choose(fitted.tab("Data").form.choices["header_row"], 2)
    assert fitted.space.document is document and "has changed" in fitted.window.banner.text.text()


def test_work_done_while_another_file_opens_is_asked_about(user, doses):
    user.open(doses)
    user.window.files.open_example("crabs")
    user.space.toggle_row(0)
    user.wait()
    assert user.window.findChild(QMessageBox).isVisible() and user.space.spec.exclude == (1,)


def test_comparing_methods_is_one_step_to_undo(fitted):
    fitted.command("Compare Methods")
    assert len(fitted.space.pins) > 2
    fitted.command("Undo")
    assert not fitted.space.pins and fitted.space.spec.formula == "response ~ dose - 1"


def test_undo_lets_go_of_large_tables_but_never_of_the_last(fitted, doses, monkeypatch):
    monkeypatch.setattr("gui.state.workspace.UNDO_CELLS", 10)
    for dose in (8, 9):
        doses.write_text(doses.read_text() + f"{dose},16,a\n")
        fitted.command("Reload Data")
    assert [len(step.frame) for step in fitted.space.undo_stack] == [8]


@pytest.mark.skipif(sys.platform == "win32", reason="There the user's own folder keeps it private.")
def test_the_recovery_copy_is_private(fitted, tmp_path):
    fitted.window.recovery.keep()
    fitted.wait()
    [copy] = (tmp_path / "settings" / "recovery").glob("*.nscope")
    assert [stat.S_IMODE(path.stat().st_mode) for path in (copy.parent, copy)] == [0o700, 0o600]
