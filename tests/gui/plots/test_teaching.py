"""What a lecturer relies on: the fit beside the surface, suitable axes, the step, and comparisons."""

import numpy as np
import pytest
from PySide6.QtCore import Qt

from gui.plots.landscape.shading import contour_lines
from gui.state.document import Document
from solvers import Spec
from solvers.core.charts import Line


@pytest.fixture
def binding(user, tmp_path):
    """Half of the effect comes at a dose of 1e-8."""
    doses = np.geomspace(1e-11, 1e-5, 14)
    readings = 5 + 95 * doses / (doses + 1e-8) + np.resize([1, -1], 14)
    path = tmp_path / "binding.csv"
    np.savetxt(path, np.column_stack([doses, readings]), delimiter=",", header="dose,y", comments="")
    user.open(path)
    user.space.edit(model="nonlinear", formula="y ~ low + rise*dose/(dose + K)")
    user.wait()
    return user.tab("Surface")


def test_an_automatic_start_travels_and_its_curve_moves_beside_it(user, binding):
    def misfit(cursor):
        user.space.playback.seek(cursor)
        user.wait()
        line = next(each for each in binding.fit.figure.plots[0].chart.layers if isinstance(each, Line))
        return np.abs(line.y - 5 - 95 * line.x / (line.x + 1e-8)).max()

    assert binding.fit.isVisible() and binding.figure.isVisible()
    assert misfit(0) > 10 and misfit(999) < 1
    start, *_, end = binding.plot.tracks[0]
    assert np.hypot(*((end - start) / binding.plot.pixel)) > 60
    assert binding.bar.others.currentText() == "re-optimised"
    user.space.open(Document(None, Spec("function", "x^2")))
    user.wait()
    assert not binding.fit.isVisible()


def test_the_curve_of_a_dragged_start_stays_beside_the_fit(user, binding):
    user.space.drag_start({"low": 10, "rise": 50, "K": 1e-7})
    user.wait()
    [line] = [each for each in binding.fit.figure.plots[0].chart.layers if each.label == "start"]
    assert user.space.cursor > 0 and line.y == pytest.approx(10 + 50 * line.x / (line.x + 1e-7))


def test_a_scale_that_starts_decades_off_gets_a_logarithmic_axis_and_slider(user, viewer, binding):
    user.space.edit(start={"K": 1e-5, "low": 0.01, "rise": 4000})
    user.wait()
    viewer.pick(binding.bar.across, "K")
    rows, plot = {row.name: row for row in user.window.starts.rows}, binding.plot
    assert [name for name, row in rows.items() if row.log.isChecked()] == ["K"]
    assert plot.spans[0][0] < -8 and -5 < plot.spans[0][1] < 0
    viewer.click(plot, -7, np.mean(plot.spans[1]))
    assert user.space.spec.start["K"] == pytest.approx(1e-7, rel=0.1)
    binding.bar.logs[0].trigger()
    user.wait()
    plot = binding.plot
    assert not rows["K"].log.isChecked() and 1e-7 < plot.spans[0][1] < 1e-6


def test_the_search_shows_where_other_starts_led(user, viewer):
    user.example("wrong-frequency")
    panel = user.tab("Surface")
    panel.search.trigger()
    user.wait()
    runs = panel.plot.search
    assert len(runs) > 5 and np.isclose(np.abs(runs[:, 1, 1]), 0.5085, atol=1e-3).any()
    (left, right), (low, high) = panel.plot.spans
    assert ((runs[:, 0] > (left, low)) & (runs[:, 0] < (right, high))).all()
    assert "other starts" in viewer.words(panel.figure)
    panel.search.trigger()
    user.wait()
    assert "other starts" not in viewer.words(panel.figure)


def test_a_compared_method_has_its_own_map_and_keeps_its_colour(user, viewer):
    def colours():
        keys = user.tab("Surface").plot.scene.keys(user.space.theme.colours)
        return {text.split(":")[0]: style.colour for text, style in keys}

    user.example("saddle")
    user.space.compare_methods()
    user.wait()
    before, figure = colours(), user.tab("Surface").figure
    assert len(set(before.values())) == len(before) > 5 and set(before) <= set(viewer.words(figure))
    cells, ink = user.tab("Runs").grid.cells, Qt.ItemDataRole.ForegroundRole
    listed = {cells.index(row, 1).data(): cells.index(row, 0).data(ink).name() for row in range(len(before))}
    assert listed == before
    plain = viewer.pixels(figure)
    user.qtbot.mouseMove(figure.view.viewport(), figure.plots[2].box.center().toPoint())
    assert (viewer.pixels(figure) != plain).any()
    user.space.edit(method="bfgs")
    user.wait()
    assert colours() == before


def solved(user, formula, **start):
    user.space.open(Document(None, Spec("equation", formula, method="newton", start=start)))
    user.wait()
    user.space.playback.seek(0)
    return user.tab("Surface").figure


def test_an_equation_is_drawn_itself_with_its_tangent(user, viewer):
    figure = solved(user, "x^2 = 2", x=4)
    x, height = figure.plots[0].shading.curve.T
    assert height == pytest.approx(x**2 - 2) and figure.plots[0].spans[1][0] < 0
    assert figure.plots[0].step.tangents[0](np.array([[4], [2.25]])) == pytest.approx([14, 0])
    assert {"root", "this step's tangent"} <= set(viewer.words(figure))
    first = user.read(user.tab("Iterates").grid)[0]
    assert (first["f"], first["f′"]) == ("14", "8")


def test_two_equations_have_their_zero_curves_and_a_pole_is_none(user, viewer):
    figure = solved(user, "x^2 + y^2 = 4; y = 1/x", x=-0.3, y=2.5)
    surface, residuals = figure.plots[0].shading.window, figure.plots[0].shading.residuals
    circle, hyperbola = (contour_lines(surface, each, np.zeros(1)) for each in residuals)
    assert surface.x[0] < 0 < surface.x[1]
    assert np.nanmax(np.abs(np.hypot(*circle.T) - 2)) < 1e-3
    assert np.nanmax(np.abs(hyperbola.prod(axis=1) - 1)) < 0.05
    assert [
        tangent(user.space.trace.points[1]) for tangent in figure.plots[0].step.tangents
    ] == pytest.approx([0, 0])
    assert {"x^2 + y^2 = 4", "y = 1/x"} <= set(viewer.words(figure))


def test_a_sphere_does_not_claim_to_be_reoptimised(user):
    user.example("pca")
    others = user.tab("Surface").bar.others
    assert others.currentText() == "held at best fit" and others.findText("re-optimised") < 0
