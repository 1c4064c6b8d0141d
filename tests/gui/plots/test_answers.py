"""From a table to the answer and the figure, by clicks. Expected values come from scipy, on the same rows."""

from threading import Event
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog
from scipy import stats
from scipy.optimize import curve_fit

from gui.export.figure_dialog import FigureDialog
from gui.panels.library import LibraryDialog
from solvers.answers import levels
from solvers.core.charts import Band, Line
from solvers.inference import table

WIDE = "datasets/examples/data/synthetic_dose_response.csv"
DOSES = np.repeat(np.geomspace(0.01, 100, 8), 2)


def hill(dose, bottom, top, log_ec50, slope):
    return bottom + (top - bottom) * dose**slope / (dose**slope + 10 ** (log_ec50 * slope))


def least_squares(curve, y, start):
    point = curve_fit(lambda _, *point: curve(*point), None, y, start)[0]
    return point, ((y - curve(*point)) ** 2).sum()


def exported(user, title, path):
    user.will_save_to(path)
    user.command(title)
    return (
        pd.read_csv(path) if path.suffix == ".csv" else BeautifulSoup(path.read_bytes(), "html.parser").text
    )


def open_table(user, tmp_path, **columns):
    pd.DataFrame(columns).to_csv(tmp_path / "table.csv", index=False)
    user.open(tmp_path / "table.csv")


@pytest.mark.parametrize(("path", "nanomolar"), [(WIDE, 1), ("tests/gui/plots/dr_wide.csv", 1e-9)])
def test_seven_actions_lead_from_replicates_to_two_ec50s_their_test_and_a_figure(
    user, new_user, tmp_path, path, nanomolar
):
    def click(control):
        user.qtbot.mouseClick(
            control, Qt.MouseButton.LeftButton, pos=control.rect().adjusted(6, 6, 0, 0).topLeft()
        )
        user.wait()

    groups = user.window.groups
    user.will_save_to(tmp_path / "figure.svg")
    user.open(path)
    user.click("Stack them")
    click(groups.rows["bottom"].shared)
    click(groups.rows["top"].shared)
    click(groups.rows["EC50"].differs)
    user.click("Figure…")
    user.click("Save SVG…", user.window.findChild(FigureDialog))

    wide = pd.read_csv(path)
    long = wide.melt(wide.columns[0]).dropna()
    dose, y, treated = long.iloc[:, 0] / nanomolar, long.value, long.variable.str.startswith("Treated")
    apart, rss = least_squares(
        lambda low, high, a, b, m, n: hill(dose, low, high, np.where(treated, b, a), np.where(treated, n, m)),
        y,
        [0, 100, 1.5, 2.5, 1, 1],
    )
    _, pooled = least_squares(
        lambda low, high, a, m, n: hill(dose, low, high, a, np.where(treated, n, m)),
        y,
        [0, 200, 3.5, 0.3, 0.4],
    )
    statistic = (pooled - rss) / rss * (len(y) - 6)
    sentence = f"EC50 differs between the groups: F(1, {len(y) - 6}) = {statistic:.3g}"
    assert user.window.views.page().conclusion.text().startswith(sentence)
    shown = {row["parameter"]: row for row in user.read(user.window.tables.page().grid)}
    found = [float(shown[f"EC50[{group}]"]["estimate"]) for group in ("Control", "Treated")]
    assert found == pytest.approx(nanomolar * 10 ** apart[2:4], rel=0.005) and {"bottom", "top"} <= set(shown)
    drawing = ElementTree.parse(tmp_path / "figure.svg")
    assert {"Control", "Treated"} <= {text.text.strip() for text in drawing.findall(".//{*}text")}
    bands = [g for g in drawing.findall(".//{*}g") if len(g) and 0 < float(g.get("fill-opacity", 1)) < 0.3]
    assert len({band.get("fill") for band in bands}) == 2

    report = exported(user, "Report as HTML…", tmp_path / "report.html")
    assert sentence in report and shown["EC50[Treated]"]["95% interval"] in report
    user.will_save_to(tmp_path / "work.nscope")
    user.command("Save Project")
    other = new_user(plots=True)
    other.open(tmp_path / "work.nscope")
    assert other.tab("Fit").conclusion.text().startswith(sentence)


def test_unknowns_predictions_and_a_derived_quantity(user, tmp_path, monkeypatch):
    x = np.arange(1.0, 13)
    y = 2 + 3 * x + np.random.default_rng(0).normal(0, 0.5, 12)
    open_table(user, tmp_path, x=x, y=y)
    user.click("Choose a curve…")
    user.window.findChild(LibraryDialog).buttons["line"].click()
    panel, line = user.tab("Estimates"), stats.linregress(x, y)
    user.type(panel.entry, "twice = 2*slope")
    twice = user.read(panel.grid)[-1]
    assert (twice["parameter"], twice["std. error"]) == ("twice", f"{2 * line.stderr:.2g}")

    assert user.window.model.names.text() == "Data: y, x. Parameters: intercept, slope."

    inference = user.space.result.inference
    user.choose(panel.view, "invert")
    user.type(panel.entry, "20,5")
    assert "'20,5'" in panel.note.text() and not user.space.spec.invert
    user.type(panel.entry, "20, 500")
    assert user.read(panel.grid)[1]["read off the curve"] == "out of range"
    assert user.space.result.inference is inference  # Nothing was fitted or profiled again.
    unknowns = exported(user, "Unknowns as CSV…", tmp_path / "unknowns.csv")
    assert unknowns.estimate[0] == pytest.approx((20 - line.intercept) / line.slope)

    (tmp_path / "new.csv").write_text("sample,x\nfirst,0\nsecond,4\n")
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: (str(tmp_path / "new.csv"), ""))
    user.choose(panel.view, "predict")
    user.click("From a file…")
    first = user.read(panel.grid)[0]
    assert (first["sample"], first["std. error"]) == ("first", f"{line.intercept_stderr:.2f}")
    fitted = exported(user, "Fitted Values as CSV…", tmp_path / "fitted.csv")
    assert fitted.residual.to_numpy() == pytest.approx(y - line.intercept - line.slope * x)


def test_numbered_predictors_are_not_taken_for_replicates(user, tmp_path):
    open_table(user, tmp_path, y=[3, 1, 4, 1, 5], x1=[1, 2, 3, 4, 5], x2=[2, 7, 1, 8, 2])
    assert not user.window.banner.isVisible()


def test_rows_with_no_x_are_read_off_the_curve(user, tmp_path):
    x, y = [1, 2, 3, 4, 5, None, None], [2.1, 3.9, 6.1, 7.9, 10, 5, None]
    open_table(user, tmp_path, sample=list("abcdefg"), x=x, y=y)
    panel = user.tab("Estimates")
    user.choose(panel.view, "invert")
    user.click("Rows with no x")
    [row], line = user.read(panel.grid), stats.linregress(x[:5], y[:5])
    assert row["sample"] == "f"
    assert float(row["read off the curve"]) == pytest.approx((5 - line.intercept) / line.slope, abs=0.005)


def test_an_earlier_run_is_compared_and_overlaid(user, tmp_path):
    y = hill(DOSES, 5, 95, 0, 1.6) + np.random.default_rng(1).normal(0, 3, len(DOSES))
    open_table(user, tmp_path, dose=DOSES, response=y)
    user.space.edit(fix={"hill": 1})
    runs = user.tab("Runs")
    runs.grid.go_to(1)
    user.click("Compare models")
    _, free = least_squares(lambda *point: hill(DOSES, *point), y, [5, 95, 0, 1])
    _, fixed = least_squares(lambda *point: hill(DOSES, *point, 1), y, [5, 95, 0])
    panel = user.tab("Fit")
    assert f"F(1, 12) = {(fixed - free) / free * 12:.3g}" in panel.conclusion.text()
    assert len([layer for layer in panel.figure.plots[0].chart.layers if isinstance(layer, Line)]) == 2
    user.click("Stop comparing")
    assert user.space.result.comparison is None and not panel.conclusion.isVisible()


def test_a_question_with_no_answer_leaves_the_verdict(user, doses):
    user.open(doses)
    panel = user.tab("Estimates")
    user.choose(panel.view, "comparison")
    user.type(panel.entry, "response ~ absent")
    assert user.verdict == "Converged" and "absent" in panel.note.text()


def test_a_second_column_leaves_the_curve_in_view_along_either(user, tmp_path):
    x, z = np.random.default_rng(2).uniform(1, 9, (2, 30))
    open_table(user, tmp_path, x=x, z=z, y=3 * x / z + np.sin(99 * x))
    user.space.edit(model="nonlinear", formula="y ~ a*x/z")
    user.space.restyle(x="z")
    user.wait()
    user.space.playback.skip_to_end()
    chart = user.tab("Fit").figure.plots[0].chart
    [line], [band] = ([layer for layer in chart.layers if isinstance(layer, kind)] for kind in (Line, Band))
    assert line.y == pytest.approx(user.space.result.estimates["a"] * np.median(x) / line.x)
    assert chart.title == "At the median of x" and (band.low < line.y).all()


def test_a_plate_lists_failures_first_sorts_and_opens_a_well(user, tmp_path):
    random, logs = np.random.default_rng(3), np.linspace(0.7, -0.7, 14)
    wells = {
        f"W{index:02}": hill(DOSES, 5, 95, log, 1) + random.normal(0, 2, 16) for index, log in enumerate(logs)
    }
    wells["W09"] = np.log(DOSES)
    open_table(
        user,
        tmp_path,
        well=np.repeat(list(wells), 16),
        dose=np.tile(DOSES, 14),
        response=np.ravel(list(wells.values())),
    )
    user.choose(user.window.groups.column, "well")
    levels = user.tab("Fit").levels
    assert levels.summary.text().startswith("1 failed, 13 converged") and user.verdict != "Converged"
    assert [user.read(levels.grid)[0][name] for name in ("well", "EC50")] == ["W09", ""]
    assert list(exported(user, "Levels as CSV…", tmp_path / "levels.csv").level) == list(wells)
    for title in ("Surface", "Basins", "Estimates", "Runs", "Fit"):
        user.tab(title)
    assert "W09" in exported(user, "Report as HTML…", tmp_path / "report.html")
    user.command("Figure for a Paper…")
    dialog = user.window.findChild(FigureDialog)
    assert dialog.note.text() == "No best fit was found for W09. "
    dialog.close()

    trace = user.space.result.groups["W09"].run.trace
    levels.grid.activated.emit(levels.grid.cells.index(0, 0))
    user.wait()
    assert user.space.trace is trace and user.verdict != "Converged"  # It was not fitted again.
    user.click("◂ All levels")

    levels.grid.horizontalHeader().setSortIndicator(
        levels.grid.cells.headers.index("EC50"), Qt.SortOrder.AscendingOrder
    )
    assert [row["well"] for row in user.read(levels.grid)][::13] == ["W13", "W09"]
    place = levels.plots.visualRect(levels.grid.cells.index(0, 0)).center()
    user.qtbot.mouseClick(levels.plots.viewport(), Qt.MouseButton.LeftButton, pos=place)
    user.wait()
    point, _ = least_squares(lambda *point: hill(DOSES, *point), wells["W13"], [5, 95, 0, 1])
    assert (
        user.space.result.estimates["EC50"] == pytest.approx(10 ** point[2], rel=1e-4)
        and not levels.isVisible()
    )
    user.space.toggle_row(13 * 16)
    user.space.edit(fix={"hill": 2})
    user.wait()
    user.click("◂ All levels")
    assert not user.space.spec.fix
    assert user.space.result.groups["W13"].rows_used == 15 and levels.isVisible()


def test_a_regression_offers_robust_standard_errors(user, tmp_path):
    x = np.arange(1.0, 21)
    y = 2 * x + (x - 10) ** 2 * np.random.default_rng(4).normal(0, 0.3, 20)
    open_table(user, tmp_path, x=x, y=y)
    panel, line = user.tab("Estimates"), stats.linregress(x, y)
    panel.robust.click()
    user.wait()
    centred, residuals = x - x.mean(), y - line.intercept - line.slope * x
    hc1 = np.sqrt(20 / 18 * (centred**2 * residuals**2).sum()) / (centred**2).sum()
    assert user.read(panel.grid)[1]["std. error"] == f"{hc1:#.2g}" != f"{line.stderr:#.2g}"


def test_a_level_is_shown_once_fitted_and_is_refitted_only_if_its_rows_change(user, tmp_path, monkeypatch):
    x = np.tile(np.arange(1.0, 7), 3)
    open_table(user, tmp_path, batch=np.repeat(list("abc"), 6), x=x, y=2 * x + np.sin(np.arange(18)))
    user.space.edit(model="linear", formula="y ~ x")
    panel, fitted, diagnose, release = user.tab("Fit").levels, [], levels.diagnose, Event()

    def watched(run):
        fitted.append(run.spec.where[-2])
        assert len(fitted) < 3 or release.wait(60)
        return diagnose(run)

    monkeypatch.setattr(levels, "diagnose", watched)
    user.space.edit(by="batch")
    user.qtbot.waitUntil(lambda: panel.summary.text() == "2 converged. Fitting the rest…", timeout=60_000)
    release.set()
    user.wait()
    user.space.toggle_row(7)
    user.wait()
    assert fitted == list("abcb") and [row["rows"] for row in user.read(panel.grid)] == ["6", "5", "6"]


def test_estimates_do_not_wait_for_their_profiles(user, tmp_path, monkeypatch):
    def slow(*given):
        assert release.wait(60)
        return ends(*given)

    release, ends = Event(), table.profile_ends
    open_table(user, tmp_path, x=[1, 2, 3, 4], y=[2.1, 3.9, 6.1, 7.9])
    panel = user.tab("Estimates")
    monkeypatch.setattr(table, "profile_ends", slow)
    user.space.edit(model="nonlinear", formula="y ~ a*x")
    user.qtbot.waitUntil(
        lambda: "Finding" in panel.note.text() and panel.grid.cells.rows == 1, timeout=60_000
    )
    assert [(row["estimate"], row["95% interval"]) for row in user.read(panel.grid)] == [("1.993", "…")]
    user.space.stop()
    release.set()
    user.wait()
    assert panel.note.text().startswith("Stopped before")
    user.command("Run")
    assert user.read(panel.grid)[0]["95% interval"] == "1.927 to 2.059"


def test_a_typed_prediction_holds_other_columns_at_their_medians_whatever_else_fails(user, tmp_path):
    x, z = np.random.default_rng(5).uniform(1, 9, (2, 21))
    open_table(user, tmp_path, x=x, z=z, y=(y := x + z + np.sin(99 * x)))
    user.space.edit(formula="y ~ x + z", against="y ~ absent")
    panel = user.tab("Estimates")
    user.choose(panel.view, "predict")
    user.type(panel.entry, "4")
    coefficients = np.linalg.lstsq(np.column_stack([x**0, x, z]), y)[0]
    assert user.space.result.predictions[0].estimate == pytest.approx(coefficients @ [1, 4, np.median(z)])
    assert "absent" in user.tab("Fit").conclusion.text()


def test_unknowns_that_name_their_level_show_it_once(user, tmp_path):
    x, y = [1, 2, 3, 4, None] * 2, [2.1, 3.9, 6.1, 7.9, 5, 1.1, 1.9, 3.1, 3.9, 2.5]
    open_table(user, tmp_path, batch=np.repeat(list("ab"), 5), x=x, y=y)
    user.space.edit(model="linear", formula="y ~ x", by="batch")
    panel = user.tab("Estimates")
    user.choose(panel.view, "invert")
    user.click("Rows with no x")
    assert panel.grid.cells.headers[:3] == ["batch", "y", "read off the curve"]
    assert [(row["batch"], row["y"]) for row in user.read(panel.grid)] == [("a", "5"), ("b", "2.5")]
