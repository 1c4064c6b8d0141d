import numpy as np
import pandas as pd
import pytest

from datasets import EXAMPLES
from solvers import fit
from solvers.landscape.anatomy import Anatomy
from solvers.landscape.framing import best_axes, best_point, frame, positive_scales, slider_range
from solvers.landscape.maps.surfaces import objective_map
from solvers.landscape.narration import sentence
from solvers.landscape.plane import Window, axis_plane, path_plane


def view(result):
    run = result.run
    plane = axis_plane(run.problem, best_axes(run, result), best_point(run, result))
    return plane, frame(plane, run.trace.points, result)


def holds(window, coordinates):
    return all(low <= value <= high for (low, high), value in zip(window.corners.T, coordinates, strict=True))


@pytest.mark.parametrize("name", EXAMPLES)
def test_every_example_has_a_picture(fitted, name):
    result = fitted(name)
    run, (plane, window) = result.run, view(result)
    assert holds(window, plane.project(run.start)) and holds(window, plane.project(plane.anchor))
    values = objective_map(plane, window, 24)
    if result.cause == "data":
        assert np.isnan(values).all()
    else:
        assert np.isfinite(values).mean() > 0.2 and np.nanstd(values) > 0
    assert holds(window, Anatomy(run, 0, plane).here) and sentence(run, 0).endswith(".")
    corner = plane.start_at(window.corners[1])
    assert np.isfinite(corner).all() and run.problem.geometry.edited(walls=None).contains(corner[None])


def test_the_cycle_is_framed_with_the_optimum_it_misses(fitted):
    _, window = view(fitted("cycle"))
    assert -4 < window.x[0] < -1.77 and 1 < window.x[1] < 3


def test_a_wild_iterate_does_not_take_over(fitted):
    result = fitted("crabs")
    plane, window = view(result)
    path = np.insert(result.run.trace.points, 1, [[1e300, -1e300], [np.nan, np.inf], [1e4, 0]], axis=0)
    assert frame(plane, path, result) == window


def test_the_culprit_is_on_an_axis(fitted):
    assert "NV" in view(fitted("separation"))[0].labels


def test_variances_are_shown_with_any_that_is_on_its_boundary(fitted):
    assert view(fitted("mixed"))[0].labels == ("sd(Intercept|Subject)", "sd(Days|Subject)")
    first, second = view(fitted("singular-fit"))[0].labels
    assert first.startswith("sd(") and second == "cor(Intercept,age|Tree)"
    assert view(fitted("negative-binomial"))[0].labels[1] == "theta"


@pytest.mark.parametrize("scale", [1e-9, 1, 1e9])
def test_sliders_follow_the_scale(fitted, scale):
    low, high = slider_range(fitted("crabs").run.problem, 0, np.array([scale, 0]), np.array([3 * scale, 0]))
    assert -10 * scale <= low < scale and 3 * scale < high <= 10 * scale


def test_a_flat_path_lies_in_its_plane(fitted):
    problem = fitted("separation").run.problem
    random = np.random.default_rng(0)
    anchor = random.normal(size=len(problem.names))
    path = anchor + random.normal(size=(9, 2)) @ random.normal(size=(2, len(anchor)))
    plane = path_plane(problem, path, anchor)
    np.testing.assert_allclose(plane.lift(plane.project(path)), path, atol=1e-8)


def test_other_shares_give_way_on_the_simplex(fitted):
    run = fitted("multinomial").run
    plane = axis_plane(run.problem, (0, 1), run.end)
    point = plane.lift(np.array([0.5, 0.3]))
    np.testing.assert_allclose(point, [0.5, 0.3, *(0.2 * run.end[2:] / run.end[2:].sum())])
    assert np.isnan(plane.objective(np.array([0.7, 0.7])))
    (edge,) = plane.outline(Window((-0.1, 1.1), (-0.1, 1.1)))
    assert np.abs(np.column_stack([edge, 1 - edge.sum(axis=1)])).min(axis=1).max() < 1e-4


def test_the_sphere_is_seen_as_a_disc(fitted):
    plane, window = view(fitted("pca"))
    point = plane.lift(np.array([0.3, -0.4]))
    assert plane.project(point) == pytest.approx([0.3, -0.4]) and point @ point == pytest.approx(1)
    np.testing.assert_allclose(np.hypot(*plane.outline(window)[0].T), 1, atol=1e-4)


def test_a_click_beyond_a_bound_lands_on_it():
    run = fit(None, model="function", formula="(x - 2)^2 + y^2", bound={"x": (None, 1)}).run
    plane = axis_plane(run.problem, (0, 1), run.end)
    assert plane.start_at(np.array([3, 0.5])) == pytest.approx([1, 0.5])
    edge = np.vstack(plane.outline(Window((-1, 2), (-1, 1))))
    np.testing.assert_allclose(edge[:, 0], 1, atol=1e-4)


def test_a_curve_opens_on_its_nonlinear_parameters_with_the_whole_path():
    dose = np.geomspace(1e-11, 1e-5, 14)
    table = pd.DataFrame({"dose": dose, "y": 8 + 90 / (1 + 1e-8 / dose) + np.resize([2, -2], 14)})
    start = {"bottom": 0, "top": 100, "EC50": 1e-5, "hill": 1}
    result = fit(table, "nonlinear", "y ~ bottom + (top - bottom)/(1 + (EC50/dose)^hill)", start=start)
    plane, window = view(result)
    assert plane.labels == ("EC50", "hill")
    assert all(holds(window, place) for place in plane.project(result.run.trace.points))


def test_a_factor_that_climbs_through_decades_is_logarithmic_but_an_approach_to_zero_is_not():
    kelvin = np.linspace(290, 350, 10)
    table = pd.DataFrame({"T": kelvin, "k": 3e9 * np.exp(-7000 / kelvin) * np.resize([1.02, 0.98], 10)})
    run = fit(table, "nonlinear", "k ~ A*exp(-E/T)", start={"A": 1000, "E": 2000}).run
    assert positive_scales(run, run.end) == (0,)
    for formula in ("x^4", "exp(x) - x"):
        run = fit(None, "function", formula, method="newton", start={"x": 1}).run
        assert positive_scales(run, run.end) == ()


@pytest.mark.parametrize(
    ("model", "formula"),
    [("function", "x^2 + y^2"), ("function", "x*exp(-x^2 - y^2)"), ("equation", "x^3 = x")],
)
def test_a_plain_formula_travels_across_a_window_of_its_own_size(model, formula):
    result = fit(None, model, formula)
    widths = view(result)[1].widths
    assert result.verdict == "converged" and (widths > 0.5).all() and (widths < 20).all()
    assert (np.abs(result.run.start - result.run.end) > widths / 20).all()
