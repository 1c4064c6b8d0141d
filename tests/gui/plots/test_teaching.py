"""What a lecturer relies on: the fit beside the surface, suitable axes, the step, and comparisons."""

import numpy as np
import pytest

from gui.plots.scene import Scene
from gui.state.comparison import compare_methods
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
    start, *_, end = binding.figure.paths.track(user.space.trace)
    assert np.hypot(*((end - start) / binding.figure.plot.pixel)) > 60
    assert binding.bar.others.currentText() == "re-optimised"
    user.space.open(Document(None, Spec("function", "x^2")))
    user.wait()
    assert not binding.fit.isVisible()


def test_a_scale_that_starts_decades_off_gets_a_logarithmic_axis_and_slider(user, viewer, binding):
    user.space.edit(start={"K": 1e-5, "low": 0.01, "rise": 4000})
    user.wait()
    viewer.pick(binding.bar.across, "K")
    rows, plot = {row.name: row for row in user.window.starts.rows}, binding.figure.plot
    assert [name for name, row in rows.items() if row.log.isChecked()] == ["K"]
    assert plot.spans[0][0] < -8 and -5 < plot.spans[0][1] < 0
    viewer.click(plot, -7, np.mean(plot.spans[1]))
    assert user.space.spec.start["K"] == pytest.approx(1e-7, rel=0.1)
    binding.bar.logs[0].trigger()
    user.wait()
    assert not rows["K"].log.isChecked() and 1e-7 < plot.spans[0][1] < 1e-6


def test_the_search_shows_where_other_starts_led(user, viewer):
    user.example("wrong-frequency")
    panel = user.tab("Surface")
    panel.search.trigger()
    user.wait()
    runs = panel.figure.extras.search
    assert len(runs) > 5 and np.isclose(np.abs(runs[:, 1, 1]), 0.5085, atol=1e-3).any()
    assert "other starts" in viewer.words(panel.figure)
    panel.search.trigger()
    user.wait()
    assert "other starts" not in viewer.words(panel.figure)


def test_a_compared_method_has_its_own_map_and_keeps_its_colour(user, viewer):
    def colours():
        keys = Scene.of(user.space).keys(user.space.theme.colours)
        return {key.text.split(":")[0]: key.style.colour for key in keys}

    user.example("saddle")
    compare_methods(user.space)
    user.wait()
    before, figure = colours(), user.tab("Surface").figure
    assert len(set(before.values())) == len(before) > 5 and set(before) <= set(viewer.words(figure))
    plain = viewer.pixels(figure)
    figure.multiples.hovered.emit(np.array([0.9, 0.9]))
    assert (viewer.pixels(figure) != plain).any()
    user.space.edit(method="bfgs")
    user.wait()
    assert colours() == before
