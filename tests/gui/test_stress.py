"""Seeded random actions. Set NEWTONSCOPE_STRESS to a number of actions for a long run."""

import os
import random

from PySide6.QtWidgets import QMessageBox

from datasets import EXAMPLES

ACTIONS = int(os.environ.get("NEWTONSCOPE_STRESS", 80))
FORMULAS = (
    "",
    "x^2 + y^2",
    "satell ~ weight + color",
    "y ~",
    "log(x)",
    "a*(",
    "~ .",
    "<b>x</b>",
    "1/x + exp(x)",
)


def actions(user, chance):
    window, space, pick = user.window, user.space, chance.choice

    def example():
        window.files.open_example(pick(list(EXAMPLES)))
        for box in window.findChildren(QMessageBox):
            if box.isVisible():
                box.button(QMessageBox.StandardButton.Discard).click()

    def choose(choice):
        index = chance.randrange(choice.count())
        if choice.model().item(index).isEnabled():
            choice.setCurrentIndex(index)
            choice.activated.emit(index)

    def start(act):
        if window.starts.rows:
            act(pick(window.starts.rows))

    def drag():
        for _ in range(4):
            if space.problem:
                space.drag_start({pick(space.problem.names): chance.gauss(0, 2)})
            user.qtbot.wait(4)
        space.end_drag()

    def remedy():
        if (result := space.current_result) and result.remedies:
            space.apply(pick(result.remedies).spec)

    def pin():
        if space.past_runs:
            (space.pin if chance.random() < 0.7 else space.unpin)(pick(space.past_runs))

    def estimates():
        window.tables.setCurrentIndex(1)
        choose(window.tables.page().view)

    return (
        estimates,
        example,
        drag,
        remedy,
        pin,
        space.undo,
        space.undo,
        space.redo,
        space.stop,
        space.rerun,
        space.playback.toggle,
        window.starts.find_start,
        window.files.reread,
        lambda: choose(window.model.picker),
        lambda: choose(window.method.picker),
        lambda: window.model.formula.entered.emit(pick(FORMULAS)),
        lambda: start(lambda row: row.field.entered.emit(pick(("", "0", "-3", "1e300", "x")))),
        lambda: start(lambda row: row.fixed.isVisible() and row.fixed.click()),
        lambda: start(lambda row: row.slider.moved.emit(chance.randrange(200))),
        lambda: space.table and space.toggle_row(chance.randrange(len(space.frame))),
        lambda: space.playback.seek(chance.randrange(30)),
        lambda: window.views.setCurrentIndex(chance.randrange(window.views.count())),
        lambda: window.tables.setCurrentIndex(chance.randrange(window.tables.count())),
        lambda: chance.random() < 0.2 and space.theme.set_mode(pick(("light", "dark"))),
    )


def check_consistent(space):
    assert space.result is None or space.result.run is space.run
    assert space.run is None or 0 <= space.cursor < len(space.trace)


def check_fresh(user):
    for _ in range(20):
        user.qtbot.wait(1 if user.space.jobs.idle else 25)
    if not user.space.jobs.idle:
        user.space.stop()  # Some of these problems take minutes.
    user.wait()
    space, card = user.space, user.window.verdict
    if result := space.current_result:
        assert result.run.spec == space.spec and space.problem.spec.same_problem(space.spec)
        assert user.verdict == result.title
        assert [row.name for row in user.window.starts.rows] == list(result.estimates)[
            : len(user.window.starts.rows)
        ]
    else:
        assert card.title.text() in ("✗ Cannot run this", "Stopped", "Nothing to run yet")


def test_random_actions_never_crash_hang_or_show_a_stale_result(new_user):
    chance = random.Random(ACTIONS)
    user = new_user(plots=True)
    user.example("crabs")
    for signal in (user.space.run_changed, user.space.cursor_changed, user.space.result_changed):
        signal.connect(lambda: check_consistent(user.space))
    possible = actions(user, chance)
    for step in range(1, ACTIONS + 1):
        chance.choice(possible)()
        user.qtbot.wait(chance.choice((1, 1, 10, 40)))
        if step % 20 == 0:
            check_fresh(user)
    user.space.rerun()
    user.window.leave()
    assert user.space.jobs.idle
