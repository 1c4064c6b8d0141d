"""A bench scientist's work. Expected values come from scipy's curve_fit, on the same rows."""

import numpy as np
import pandas as pd
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMenu
from scipy.optimize import curve_fit

from gui.panels.library import LibraryDialog
from gui.plots.illustration import for_paper
from gui.state.bench import edits
from gui.state.document import Document
from gui.state.look import Look
from solvers import MODELS, Spec
from solvers.core.charts import Points

PUROMYCIN = {
    "treated": [76, 47, 97, 107, 123, 139, 159, 152, 191, 201, 207, 200],
    "untreated": [67, 51, 84, 86, 98, 115, 131, 124, 144, 158, 160, None],
}  # Treloar (1974), in Bates and Watts (1988).
CURVE = "rate ~ Vmax*conc/(Km + conc)"


def michaelis_menten(rows, **how):
    return curve_fit(lambda x, top, half: top * x / (half + x), rows.conc, rows.rate, (200, 0.1), **how)[0]


@pytest.fixture
def enzyme(user, tmp_path):
    concs = np.repeat([0.02, 0.06, 0.11, 0.22, 0.56, 1.1], 2)
    parts = (
        pd.DataFrame({"conc": concs, "state": state, "rate": rates}) for state, rates in PUROMYCIN.items()
    )
    frame = pd.concat(parts).dropna().assign(sd=lambda rows: 3 + rows.rate / 20)
    frame.to_csv(tmp_path / "enzyme.csv", index=False)
    user.open(tmp_path / "enzyme.csv")
    user.space.edit(model="nonlinear", formula=CURVE)
    user.tab("Fit")
    return frame


def test_a_grouping_column_separates_the_parameters_and_a_click_shares_one(user, viewer, enzyme):
    groups = user.window.groups
    user.choose(groups.column, "state")
    for state, rows in enzyme.groupby("state"):
        found = [user.space.result.estimates[f"{name}[{state}]"] for name in ("Vmax", "Km")]
        assert found == pytest.approx(michaelis_menten(rows), rel=1e-4)
    assert {"treated", "untreated"} <= set(viewer.words(user.tab("Fit").figure))
    groups.rows["Km"].shared.click()
    user.wait()
    assert user.space.spec.formula == "rate ~ Vmax[state]*conc/(Km + conc)"
    groups.rows["Vmax"].shared.click()
    user.wait()
    assert user.space.spec.formula == CURVE and groups.column.currentData() == "state"
    for _ in range(3):
        user.command("Undo")
    assert groups.column.currentData() == "" and not groups.rows


def test_a_dragged_range_joins_the_filter_and_replaces_the_last(user, viewer, enzyme):
    user.click("▸ Filter the rows")
    user.type(user.window.source.where, 'state == "treated"')
    for low, high, rows in ((0.04, 0.8, "0.04 < conc < 0.8"), (0.4, 0.05, "0.05 < conc < 0.4")):
        plot = user.tab("Fit").figure.plots[0]
        viewport, start = viewer.place(plot, plot.x.scale.place(low), 150)
        _, end = viewer.place(plot, plot.x.scale.place(high), 150)
        user.qtbot.mousePress(viewport, Qt.MouseButton.LeftButton, pos=start)
        user.qtbot.mouseMove(viewport, end)
        user.qtbot.mouseRelease(viewport, Qt.MouseButton.LeftButton, pos=end)
        user.wait()
        plot = user.tab("Fit").figure.plots[0]
        kept = enzyme.query(f"state == 'treated' and {rows}")
        assert list(user.space.result.estimates.values()) == pytest.approx(michaelis_menten(kept), rel=1e-4)
        assert len(plot.chart.layers[0].x) == len(kept) and user.space.spec.where.count("conc") == 2
    user.click("Take all rows back")
    assert (
        user.space.spec.where == 'state == "treated"' and "11 filtered out" in user.window.source.rows.text()
    )


def test_a_range_holds_for_both_sides_of_an_either_or_filter(user, enzyme):
    user.space.edit(where='state == "treated" | rate > 150')
    for top in (0.1, 0.3, 0.6):
        user.space.commit(edits.ranged(user.space.document, f"conc < {top}"))
    user.wait()
    assert user.space.spec.where == '(state == "treated" | rate > 150) & conc < 0.6'
    assert user.space.result.rows_used == 11


def test_weights_come_from_a_menu_and_known_errors_are_drawn(user, enzyme):
    controls = user.window.model.controls
    user.click("▸ Weights and other options")
    controls["weights"].actions()[0].trigger()
    menu = controls["weights"].findChild(QMenu)
    next(action for action in menu.actions() if action.text() == "1/rate^2").trigger()
    menu.close()
    user.wait()
    expected = michaelis_menten(enzyme, sigma=enzyme.rate)
    assert list(user.space.result.estimates.values()) == pytest.approx(expected, rel=1e-4)
    user.command("Undo")
    user.choose(controls["errors"], "sd")
    [points] = [x for x in user.tab("Fit").figure.plots[0].chart.layers if isinstance(x, Points)]
    assert points.errors == pytest.approx(enzyme.sd.to_numpy())


def test_any_table_with_two_columns_of_numbers_can_have_a_curve_and_numbered_groups_are_named(user, tmp_path):
    x = np.tile([1.0, 2, 3, 4], 2)
    rows = {"run": np.repeat([1, 2], 4), "x": x, "y": 2 * x + np.sin(np.arange(8)), "sex": list("FMMFMFFM")}
    pd.DataFrame(rows).to_csv(tmp_path / "table.csv", index=False)
    user.open(tmp_path / "table.csv")
    user.space.open(Document(user.space.table, Spec("logistic", "sex ~ x")))
    user.wait()
    user.click("Choose a curve…")
    user.window.findChild(LibraryDialog).buttons["line"].click()
    user.wait()
    assert user.space.spec.formula.startswith("y ~ ") and user.verdict == "Converged"
    user.space.edit(formula="y ~ slope[run]*x")
    user.wait()
    [chart] = for_paper(user.space.result, Look())
    assert {layer.group for layer in chart.layers} == {"run 1", "run 2"}


def test_a_refusal_names_the_control_and_not_the_flag(user, enzyme):
    user.space.edit(options={"weights": "1/rate", "errors": "sd"})
    user.wait()
    assert "“Weights” or “Error bars”" in user.window.verdict.message.text()


def test_every_option_of_every_model_has_a_control(user, enzyme):
    for model in MODELS.values():
        user.space.apply(Spec(model.name, ""))
        user.wait()
        assert list(user.window.model.controls) == [option.name for option in model.options]


@pytest.mark.parametrize(
    ("name", "offered"), [("linear", True), ("nonlinear", True), ("singular-fit", False)]
)
def test_curves_are_offered_only_for_least_squares(user, name, offered):
    user.example(name)
    assert user.window.model.curves.isVisible() == offered
