"""The model picker's groups, and what it suggests for a table."""

import pytest

from datasets import EXAMPLES
from gui.panels.form.model import SUGGESTED
from solvers import MODELS, build, suggest
from solvers.models.parts.model import Question


@pytest.mark.parametrize(
    ("example", "wanted"),
    [(name, name) for name in ("likelihood", "lasso", "pca", "survival", "mixed", "negative-binomial")],
)
def test_a_table_suggests_its_own_model_among_some_that_build(example, wanted):
    frame = EXAMPLES[example].load().frame
    specs = suggest(frame)
    assert wanted in [spec.model for spec in specs]
    assert all(build(frame, spec).names for spec in specs)


def test_every_model_is_under_a_heading_that_cannot_be_chosen(fitted):
    picker = fitted.window.model.picker
    items = [picker.model().item(index) for index in range(picker.count())]
    assert [item.text() for item in items if not item.isEnabled()] == [SUGGESTED, *Question]
    assert {picker.itemData(item.row()) for item in items if item.isEnabled()} == set(MODELS)
    assert picker.currentData() == "linear"


def test_a_suggestion_is_fitted_with_its_own_formula(user):
    user.open(EXAMPLES["mixed"].load().path)
    picker = user.window.model.picker
    user.choose(picker, picker.itemData(3))
    assert user.space.document.spec.formula == "Reaction ~ Days + (1 | Subject)"
    assert user.verdict == "Converged"


def test_the_estimates_list_every_principal_component(user):
    user.example("pca")
    user.space.apply(user.space.document.spec.with_options(all_components=True))
    user.wait()
    rows = user.read(user.tab("Estimates").grid)
    [last] = [row for row in rows if "PC4 variance" in row.values()]
    assert float(last["estimate"]) == pytest.approx(0.4164494**2, rel=1e-4)  # By R's prcomp.
