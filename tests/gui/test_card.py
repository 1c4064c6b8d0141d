"""What the verdict card and the form say, beyond the verdict itself."""

import numpy as np
import pandas as pd
import pytest

from gui.panels.form.source import LessonPanel
from gui.widgets import Text


def visible_words(widget):
    return " ".join(each.text() for each in widget.findChildren(Text) if each.isVisible())


def opened(user, tmp_path, columns, **spec):
    pd.DataFrame(columns).to_csv(tmp_path / "table.csv", index=False)
    user.open(tmp_path / "table.csv")
    user.space.edit(**spec)
    user.wait()
    return user.window.verdict


def test_a_converged_card_is_plain_and_its_caution_stands_apart(user):
    user.example("crabs")
    panel = user.window.verdict
    assert "every nearby point is worse" in visible_words(panel.card)
    assert "overdispersed" in visible_words(panel.cautions) and "dispersed" not in visible_words(panel.card)
    assert "rounding" not in visible_words(panel) + str(user.space.result)
    panel.details.handle.click()
    assert "rounding" in visible_words(panel)
    user.click("Apply", panel.cautions)
    assert user.space.spec.model == "negative-binomial" and user.verdict == "Converged"


def test_one_click_goes_between_two_equally_good_answers(user, tmp_path):
    time = np.array([0.25, 0.5, 1, 2, 3, 5, 8, 12, 24])
    conc = 10 * (np.exp(-0.1 * time) - np.exp(-1.5 * time)) + np.resize([0.05, -0.05], 9)
    formula = "conc ~ ka/(V*(ka-ke))*(exp(-ke*time)-exp(-ka*time))"
    panel = opened(user, tmp_path, {"time": time, "conc": conc}, model="nonlinear", formula=formula)
    first = user.space.result.estimates
    user.click("Apply", panel.cautions)
    assert user.space.result.estimates["ka"] == pytest.approx(first["ke"])
    user.click("Apply", panel.cautions)
    assert user.space.result.estimates == pytest.approx(first)


def test_the_card_names_the_outcome_that_is_modelled(user, tmp_path):
    columns = {"x": range(8), "fate": ["dead", "alive", "alive", "dead"] * 2}
    panel = opened(user, tmp_path, columns, model="logistic", formula="fate ~ x")
    assert "the probability that fate is dead" in visible_words(panel.card)


def test_the_cycle_is_told_truly_and_its_derivatives_are_signed(user):
    user.example("cycle")
    assert "from 0 goes the wrong way; that from 1 falls short" in user.space.result.message
    rows = user.read(user.tab("Iterates").grid)
    assert [(row["f′"], row["f″"]) for row in rows[:2]] == [("2", "-2"), ("1", "1")]
    user.space.edit(formula="sqrt(1 + x^2)", start={"x": 1})
    user.wait()
    assert "Each step overshoots" in user.space.result.message


def test_an_examples_title_and_lesson_go_with_its_formula(user):
    user.example("cycle")
    lesson = user.window.findChild(LessonPanel)
    user.type(user.window.model.formula, "x^2")
    assert "cycle" not in user.window.windowTitle() and not visible_words(lesson)
    user.command("Undo")
    assert "cycle" in user.window.windowTitle() and "lands on 1" in visible_words(lesson)


def test_a_setting_for_every_level_shows_on_each(user, doses):
    user.open(doses)
    user.space.edit(
        model="nonlinear", formula="response ~ a[batch] + b*dose", fix={"a": 1}, bound={"b": (0, 9)}
    )
    user.wait()
    rows = {row.name: row for row in user.window.starts.rows}
    assert [(row.fixed.isChecked(), row.bounds.isVisible()) for row in rows.values()] == [
        (name != "b", name == "b") for name in rows
    ]
    rows["a[a]"].fixed.click()
    user.wait()
    assert user.space.spec.fix == {"a[b]": 1} and user.verdict == "Converged"
