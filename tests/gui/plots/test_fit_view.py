import numpy as np
import pytest
from PySide6.QtCore import Qt

from solvers.core.charts import Line


def fitted_line(plot):
    return next(layer for layer in plot.chart.layers if isinstance(layer, Line) and layer.role == "fit")


def test_the_curve_follows_the_cursor(user):
    user.example("crabs")
    figure = user.tab("Fit").figure
    for cursor, (intercept, slope) in ((0, (0, 0)), (99, (-0.4284053, 0.5893041))):
        user.space.playback.seek(cursor)
        user.qtbot.waitUntil(lambda: user.space.jobs.idle)
        line = fitted_line(figure.plots[0])
        assert line.y == pytest.approx(np.exp(intercept + slope * line.x))


def test_a_click_excludes_a_row_and_another_takes_it_back(user, viewer, doses):
    user.open(doses)
    user.space.edit(model="linear", formula="response ~ dose")
    panel = user.tab("Fit")
    viewer.click(panel.figure.plots[0], 6, 30)
    assert user.space.spec.exclude == (6,)
    assert user.space.result.estimates["dose"] == pytest.approx(1.99)
    assert "Row 6 is excluded" in panel.status.text() and "excluded" in viewer.words(panel.figure)
    viewer.click(panel.figure.plots[0], 3, 25)
    assert user.space.spec.exclude == (6,)
    viewer.click(panel.figure.plots[0], 6, 30)
    assert user.space.spec.exclude == ()


def test_a_zoom_holds_while_the_run_plays_and_the_residuals_follow_it(user):
    user.example("crabs")
    figure = user.tab("Fit").figure
    whole = figure.plots[0].x.span
    user.qtbot.keyClick(figure.view, Qt.Key.Key_Plus)
    user.space.playback.seek(2)
    user.wait()
    assert [np.ptp(plot.x.span) for plot in figure.plots] == pytest.approx([0.7 * np.ptp(whole)] * 2)
    user.click("Reset view")
    assert figure.plots[0].x.span == pytest.approx(whole)


def test_the_rows_of_the_evidence_are_lit(user, viewer):
    user.example("separation")
    figure = user.tab("Fit").figure
    assert "evidence: 13 rows" in viewer.words(figure)
    user.space.select_evidence(None)
    user.wait()
    assert "evidence: 13 rows" not in viewer.words(figure)


def test_charts_keep_nothing_of_the_last_model(user, viewer):
    def picture(example):
        user.example(example)
        figure = user.tab("Fit").figure
        viewer.words(figure)
        return figure, viewer.pixels(figure)

    figure, first = picture("crabs")
    user.qtbot.keyClick(figure.view, Qt.Key.Key_Plus)
    assert not np.array_equal(viewer.pixels(figure), first)
    for other in ("network", "pca", "lasso"):
        picture(other)
        assert np.array_equal(picture("crabs")[1], first)
