"""The Surface, Basins and 3-D tabs and the progress plots, in the real window."""

import threading

import numpy as np
import pytest
from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QApplication

from datasets import EXAMPLES
from gui.panels.views.landscapes import SIZES
from gui.panels.views.progress import ProgressPanel
from gui.plots.drawing.canvas import Canvas
from gui.plots.landscape.shading import shade
from gui.state.document import Document
from solvers import Spec
from solvers.landscape.narration import sentence
from solvers.landscape.plane import Window

LEFT, NO_BUTTON = Qt.MouseButton.LeftButton, Qt.MouseButton.NoButton
PLAIN, SHIFT = Qt.KeyboardModifier.NoModifier, Qt.KeyboardModifier.ShiftModifier
MARKS = {
    "crabs": "maximum",
    "cycle": "cycle of 2",
    "zero-gradient": "stalled here",
    "overshoot": "is out of view",
    "runaway": "is out of view",
    "outside-domain": "next step is undefined",
    "wrong-frequency": "better minimum",
    "collinear": "flat direction",
    "separation": "runaway direction",
    "lasso": "boundary",
}


def typed(user, formula, **settings):
    user.space.open(Document(None, Spec("function", formula, **settings)))
    user.wait()
    return user.tab("Surface")


def holds(plot, point):
    return all(low < value < high for (low, high), value in zip(plot.spans, point, strict=False))


@pytest.mark.parametrize("group", dict.fromkeys(example.group for example in EXAMPLES.values()))
def test_every_example_shows_something_in_every_view(user, viewer, group, monkeypatch):
    monkeypatch.setitem(SIZES, "surface", (768, 32))
    for name in (name for name, example in EXAMPLES.items() if example.group == group):
        user.example(name)
        user.space.playback.skip_to_end()
        for title in ("Basins", "Fit", "3-D", "Surface"):
            figure = user.tab(title).figure
            solid = len(user.space.run.start) > 1 and name != "impossible-rows"
            flat, run = title == "3-D" and not solid, user.space.run
            if flat or (title == "Fit" and not run.problem.report.charts(run.start)):
                assert "Surface tab" in figure.message.text(), name
            else:
                red, _, blue = viewer.pixels(figure).astype(int).T
                assert not figure.empty and (abs(red - blue) > 15).mean() > 0.001, (name, title)
        assert holds(figure.plots[0], figure.plots[0].plane.project(user.space.run.start)), name
        if name in MARKS:
            assert any(MARKS[name] in text for text in viewer.words(figure)), name


def test_the_relief_turns_and_turns_back(user, viewer):
    user.example("rosenbrock")
    user.space.playback.skip_to_end()
    panel = user.tab("3-D")
    user.click("Reset view")
    before = viewer.pixels(panel.figure)
    user.qtbot.keyClick(panel.figure.view, Qt.Key.Key_A)
    assert (viewer.pixels(panel.figure) != before).mean() > 0.05
    user.click("Reset view")
    assert (viewer.pixels(panel.figure) == before).all()


def test_the_map_is_the_objective_and_follows_a_zoom(user):
    figure = typed(user, "(x-1)^2 + 3*y^2 + x*y", start={"x": 4, "y": 2}).figure
    before = figure.plots[0].spans
    user.qtbot.keyClick(figure.view, Qt.Key.Key_Plus)
    user.wait()
    shading = figure.plots[0].shading
    assert shading.window.widths[0] == pytest.approx(0.7 * np.ptp(before[0]))
    x, y = np.moveaxis(shading.window.grid(len(shading.values)), -1, 0)
    np.testing.assert_allclose(shading.values, (x - 1) ** 2 + 3 * y**2 + x * y, atol=1e-4)
    assert figure.plots[0].describe(np.array([2.0, 1.0])).endswith("objective = 6")
    user.click("Reset view")
    assert np.array(figure.plots[0].spans) == pytest.approx(np.array(before))


def test_the_picture_is_lightest_at_the_optimum(user, viewer):
    figure = typed(user, "(x-1)^2 + (y-2)^2", start={"x": 5, "y": 7}).figure
    pixels = viewer.pixels(figure).astype(int).sum(axis=2)
    near, *far = (figure.plots[0].position(np.array(point)) for point in [(0.8, 1.5), (0.8, 6), (5, 1.5)])
    assert all(pixels[near.y(), near.x()] > pixels[place.y(), place.x()] + 100 for place in far)


@pytest.mark.parametrize(("button", "keys"), [(Qt.MouseButton.RightButton, PLAIN), (LEFT, SHIFT)])
def test_a_pan_moves_the_map_with_the_pointer_and_leaves_the_start(user, viewer, button, keys):
    plot = typed(user, "x^2 + y^2", start={"x": 4, "y": 2}).plot
    before, (viewport, grip), (_, drop) = plot.spans, viewer.place(plot, 1, 1), viewer.place(plot, 3, 0.5)
    user.qtbot.mousePress(viewport, button, keys, grip)
    user.qtbot.wait(20)  # pyqtgraph drops a move that comes sooner.
    move = QMouseEvent(QEvent.Type.MouseMove, drop, viewport.mapToGlobal(drop), NO_BUTTON, button, keys)
    QApplication.sendEvent(viewport, move)
    user.qtbot.mouseRelease(viewport, button, keys, drop)
    user.wait()
    assert np.subtract(plot.shading.window, before) == pytest.approx(
        np.array([[-2, -2], [0.5, 0.5]]), abs=0.05
    )
    assert user.space.spec.start == {"x": 4, "y": 2}


def test_a_click_or_a_drag_sets_the_start_and_the_frame_holds(user, viewer):
    user.example("crabs")
    plot = user.tab("Surface").figure.plots[0]
    spans = plot.spans
    viewer.click(plot, -2, 0.5)
    assert user.space.run.start == pytest.approx([-2, 0.5], abs=0.02)
    viewport, place = viewer.place(plot, -2, 0.5)
    user.qtbot.mousePress(viewport, LEFT, pos=place)
    for point in ((-1.5, 1.0), (-1.0, 1.5)):
        user.qtbot.mouseMove(*viewer.place(plot, *point))
        user.qtbot.waitUntil(lambda point=point: np.allclose(user.space.run.start, point, atol=0.02))
    user.qtbot.mouseRelease(viewport, LEFT, pos=place)
    user.wait()
    assert plot.spans == spans and user.verdict == "Converged"
    user.space.undo()
    assert user.space.spec.start["Intercept"] == pytest.approx(-2, abs=0.02)


def test_an_iterate_at_1e300_does_not_take_over_the_view(user, viewer):
    figure = typed(user, "sqrt(1+x^2) + sqrt(1+y^2)", method="newton", start={"x": 3, "y": 2}).figure
    assert np.abs(user.space.trace.points).max() > 1e10 and np.abs(figure.plots[0].spans).max() < 1e3
    assert any("out of view" in text for text in viewer.words(figure))


def test_other_parameters_are_held_followed_or_refitted(user, viewer):
    panel = typed(user, "x^2 + y^2 + (z-x)^2", start={"x": 3, "y": 2, "z": 1})
    viewer.pick(panel.bar.across, "x")
    viewer.pick(panel.bar.up, "y")
    user.space.playback.seek(0)
    for choice, z in (("held at best fit", 0), ("held at this iterate", 1), ("re-optimised", None)):
        viewer.pick(panel.bar.others, choice)
        surface = panel.plot.shading
        x, y = np.meshgrid(*surface.window)
        corners = surface.values[np.ix_([0, -1], [0, -1])]
        assert corners == pytest.approx(x**2 + y**2 + (0 if z is None else (z - x) ** 2), abs=1e-5)
        assert "projection" in panel.figure.caption.text()
    viewer.pick(panel.bar.others, "plane of the path")
    assert panel.plot.shading.plane.axes is None


def test_a_profile_gives_the_t_interval_of_a_linear_model(user, viewer):
    user.example("linear")
    panel = user.tab("Surface")
    panel.confidence.setChecked(True)
    user.wait()
    assert "95% region" in viewer.words(panel.figure)
    viewer.pick(panel.bar.up, "none (a profile)")
    low, high = user.space.result.intervals["Intercept"]
    assert panel.plot.interval.ends == pytest.approx((low, high), rel=1e-3)
    assert f"{low:.4g}" in panel.figure.caption.text()
    assert high - low < np.ptp(panel.plot.spans[0]) < 4 * (high - low)
    user.space.playback.seek(0)
    assert "95% likelihood interval" in viewer.words(panel.figure)
    viewer.pick(panel.bar.across, "Girth")
    assert "interval for Girth" in panel.figure.caption.text()


def test_anatomy_follows_the_cursor(user, viewer):
    panel = typed(user, "100*(y-x^2)^2 + (1-x)^2", method="trust-region", start={"x": -1.2, "y": 1})
    panel.anatomy.setChecked(True)
    user.wait()
    user.space.playback.seek(2)
    user.wait()
    assert panel.plot.step.taken == pytest.approx(panel.plot.tracks[0][3])
    assert sentence(user.space.run, 2) in panel.figure.caption.text()
    parts = {"quadratic model", "trust region", "step taken", "curvature of the wrong sign"}
    assert parts <= set(viewer.words(panel.figure))


def test_pinned_runs_and_the_simplex_are_in_the_legend(user, viewer):
    user.example("rosenbrock")
    user.space.pin(user.space.past_runs[-1])
    user.space.edit(method="nelder-mead")
    user.wait()
    words = viewer.words(user.tab("Surface").figure)
    newton, own = len(user.space.pins[0].trace) - 1, user.space.result.iterations
    assert {f"Newton-Raphson: {newton} steps", f"Nelder-Mead: {own} steps", "simplex"} <= set(words)


def test_a_click_in_a_basin_ends_as_its_colour_says(user, viewer):
    user.example("cycle")
    figure = user.tab("Basins").figure
    for start, kind, verdict in ((0.05, "cycling", "cycling"), (-1.2, "optimum", "converged")):
        basins = figure.plots[0].basins
        assert (
            basins.legend[basins.outcome[basins.window.cell(np.array([start]), len(basins.outcome))]].kind
            == kind
        )
        viewer.click(figure.plots[0].effort, start, 1)
        assert user.space.result.verdict == verdict and figure.plots[0].basins is basins
    user.space.edit(method="damped-newton")
    user.wait()
    assert "cycling" not in [basin.kind for basin in figure.plots[0].basins.legend]


def test_hidden_tabs_do_no_work_and_catch_up_when_shown(user, monkeypatch):
    user.example("cycle")
    basins = user.tab("Basins")
    user.tab("Data")
    kinds, submit = [], user.space.jobs.submit
    monkeypatch.setattr(
        user.space.jobs, "submit", lambda *job, **how: kinds.append(job[0]) or submit(*job, **how)
    )
    user.space.edit(formula="(x-3)^2")
    user.wait()
    assert user.space.result.estimates["x"] == pytest.approx(3)
    assert kinds and not {"framing", "shading", "basins"} & set(kinds)
    user.tab("Basins")
    assert basins.plot.basins.legend[0].point == pytest.approx([3])


def test_a_click_in_the_progress_plots_moves_the_cursor(user, viewer):
    user.example("cycle")
    figure = user.window.findChild(ProgressPanel).figure
    viewer.click(figure.plots[0], 3, 0.5)
    assert user.space.cursor == 3
    assert {"1.25", "gradient norm", "step length"} <= set(viewer.words(figure))


def test_plots_follow_the_theme(user, viewer):
    user.example("cycle")
    figure = user.tab("Surface").figure
    for mode, level in (("dark", 0x16), ("light", 0xFF)):
        user.space.theme.set_mode(mode)
        assert np.median(viewer.pixels(figure)[..., 0]) == level


def test_a_long_legend_in_large_text_keeps_off_the_path(user, viewer, monkeypatch):
    user.space.theme.set_text_scale(1.5)
    user.example("rosenbrock")
    user.space.compare_methods()
    user.wait()
    figure, plates, plate = user.tab("Surface").figure, [], Canvas.plate
    viewer.words(figure)
    monkeypatch.setattr(Canvas, "plate", lambda *given: plates.append(given) or plate(*given))
    assert any(word.startswith("Nelder-Mead") for word in viewer.words(figure))
    _, place, _ = max(plates, key=lambda given: given[1].height())
    place = place.translated(figure.plots[0].box.topLeft())
    corners = np.array([figure.plots[0].position(point).toTuple() for point in user.space.trace.points])
    path = np.linspace(corners[:-1], corners[1:], 50).reshape(-1, 2)
    assert not any(place.contains(x, y) for x, y in path)


def test_a_moving_frame_does_not_keep_the_first_surface_from_arriving(user, qtbot, monkeypatch):
    asked, go = [], threading.Event()

    def slow(job, plane, window, size):
        asked.append(window)
        go.wait(30)
        return shade(job, plane, window, 16)

    monkeypatch.setattr("gui.panels.views.landscapes.shade", slow)
    panel = user.tab("Surface")
    user.space.open(Document(None, Spec("function", "x^2 + y^2", start={"x": 1, "y": 1})))
    qtbot.waitUntil(lambda: bool(asked) and user.space.result is not None)
    shown = []
    monkeypatch.setattr(panel.plot, "receive", lambda: shown.append(panel.plot.shading))
    panel.viewpoint.navigate(Window((5.0, 6.0), (5.0, 6.0)))
    qtbot.waitUntil(lambda: not user.space.jobs.redrawing)
    go.set()
    user.wait()
    assert [shown[0].window.x[0], shown[-1].window.x[0]] == pytest.approx([asked[0].x[0], 5], abs=0.2)


def test_run_takes_up_a_map_that_was_stopped(user):
    user.example("rosenbrock")
    user.window.show_view("basins")
    while not user.space.jobs.busy("basins"):
        QApplication.processEvents()
    user.space.stop()
    user.wait()
    panel = user.window.views.page()
    assert panel.plot.basins is None
    user.command("Run")
    assert panel.plot.basins is not None


def test_the_relief_keeps_long_names_in_view(user, monkeypatch):
    names, inside, text = [f"a_parameter_with_a_very_long_name_{end}" for end in "xy"], {}, Canvas.text

    def watched(canvas, place, words, *more, **named):
        inside[words] = place.left() >= 0 and place.right() <= canvas.size[0] + 1
        text(canvas, place, words, *more, **named)

    typed(user, f"{names[0]}^2 + {names[1]}^2")
    monkeypatch.setattr(Canvas, "text", watched)
    user.tab("3-D").figure.image()
    assert all(inside[name] for name in names)
