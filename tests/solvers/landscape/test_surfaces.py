import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize_scalar
from scipy.stats import poisson

from solvers import Cancelled, InputError, Spec, build, cancel_when, fit
from solvers.landscape import basins, surface
from solvers.landscape.maps.surfaces import objective_map, wrong_curvature
from solvers.landscape.plane import Window, axis_plane


def grid(x, y, size):
    return np.meshgrid(np.linspace(*x[1:], size), np.linspace(*y[1:], size))


def assert_true_picture(picture, truth):
    truth = np.where(np.isfinite(truth), truth, np.nan)
    np.testing.assert_allclose(picture, truth, rtol=0, atol=1e-4 * (np.nanmax(truth) - np.nanmin(truth)))


@pytest.fixture(scope="module")
def counts():
    random = np.random.default_rng(1)
    frame = pd.DataFrame({"u": random.normal(size=6000), "v": random.normal(size=6000)})
    frame["y"] = random.poisson(np.exp(0.2 + 0.5 * frame.u - 0.3 * frame.v))
    return frame, fit(frame, model="poisson", formula="y ~ u + v")


def test_likelihood_with_the_others_at_their_estimates(counts):
    frame, result = counts
    x, y = ("v", -1, 1), ("Intercept", -2, 2)
    rest, v = result.estimates["u"] * frame.u.to_numpy(), frame.v.to_numpy()
    b, a = (side[::9, ::7, None] for side in grid(x, y, 128))
    truth = poisson.logpmf(frame.y.to_numpy(), np.exp(a + b * v + rest)).sum(axis=-1)
    assert_true_picture(surface(result, x=x, y=y, size=128)[::9, ::7], truth)


@pytest.mark.parametrize(
    ("formula", "loss"),
    [
        ("(y - a*sin(b*t))^2", lambda a, b, t, y: (y - a * np.sin(b * t)) ** 2),
        ("abs(y - a - b*t)", lambda a, b, t, y: np.abs(y - a - b * t)),
        ("(y - log(a + b*t))^2", lambda a, b, t, y: (y - np.log(a + b * t)) ** 2),
    ],
)
def test_rippled_kinked_and_partly_undefined(formula, loss, monkeypatch):
    monkeypatch.setitem(objective_map.__globals__, "OUTRIGHT", 0)
    t = np.linspace(0.1, 30, 150)
    y = np.sin(1.3 * t)
    problem = build(pd.DataFrame({"t": t, "y": y}), Spec("loss", formula))
    window = Window((-2, 3), (-0.5, 2))
    a, b = np.moveaxis(window.grid(160), -1, 0)
    with np.errstate(all="ignore"):
        truth = loss(a[..., None], b[..., None], t, y).sum(axis=-1)
    values = objective_map(axis_plane(problem, (0, 1), np.ones(2)), window, 160)
    assert_true_picture(values, truth)


def test_one_parameter():
    result = fit(None, model="function", formula="x - log(x)", start={"x": 2})
    curve = surface(result, x=("x", -1, 3), size=5)
    np.testing.assert_allclose(curve, [np.nan, np.nan, 1, 2 - np.log(2), 3 - np.log(3)])


def test_rough_stage_comes_first_and_resembles_the_last(counts):
    run = counts[1].run
    plane, stages = axis_plane(run.problem, (0, 1), run.end), []
    last = objective_map(plane, Window((-1, 1), (0, 1)), 100, lambda *stage: stages.append(stage))
    assert stages[0][1] == 0 and {values.shape for values, _ in stages} == {(100, 100)}
    assert np.abs(stages[0][0] - last).max() < 0.1 * np.ptp(last)


def test_cancelling(counts):
    with cancel_when(lambda: True), pytest.raises(Cancelled):
        surface(counts[1], x=("u", 0, 1), y=("v", 0, 1))


def test_profiled_plane_reoptimises_the_rest():
    formula = "(x - 1)^2 + (y - z)^2 + exp(z - x) + z^2"
    run = fit(None, model="function", formula=formula).run
    plane = axis_plane(run.problem, (0, 1), run.end, profiled=True)
    values = objective_map(plane, Window((-1, 2), (-2, 2)), 5)
    x, y = -0.25, 2
    best = minimize_scalar(lambda z: (x - 1) ** 2 + (y - z) ** 2 + np.exp(z - x) + z**2)
    assert values[4, 1] == pytest.approx(best.fun)
    assert "re-optimised" in plane.caption and "projection" in plane.caption


@pytest.mark.parametrize("outright", [0, 10**9])
@pytest.mark.parametrize(
    ("formula", "best"),
    [
        ("x^2 + y^2 + (z - x)^2", lambda x, y: x**2 + y**2),
        ("sin(9*x) + x^2 + y^2 + (z - x*y)^2", lambda x, y: np.sin(9 * x) + x**2 + y**2),
    ],
)
def test_a_reoptimised_surface_is_true_at_every_pixel(formula, best, outright, monkeypatch):
    monkeypatch.setitem(objective_map.__globals__, "OUTRIGHT", outright)
    problem, window = build(None, Spec("function", formula)), Window((-1, 4), (-1, 3))
    values = objective_map(axis_plane(problem, (0, 1), np.zeros(3), profiled=True), window, 256)
    assert_true_picture(values, best(*np.meshgrid(*window.ticks(256))))


def test_a_reoptimised_surface_has_no_seam_where_another_valley_becomes_the_best():
    """In z there are two valleys, and x tilts them. Refits from the anchor stay in the first too long."""
    problem = build(None, Spec("function", "x*0 + y^2 + (z^2 - 1)^2 + x*z"))
    window, z = Window((-1, 2.5), (-1, 1)), np.linspace(-2, 2, 40_001)
    values = objective_map(axis_plane(problem, (0, 1), np.array([-1, 0, 1.1]), profiled=True), window, 32)
    assert problem.names == ("x", "y", "z")
    x, y = window.ticks(32)
    assert_true_picture(values, ((z**2 - 1) ** 2 + np.outer(x, z)).min(axis=1) + y[:, None] ** 2)


def test_other_parameters_make_room_for_a_profile():
    formula = "x^2 + y^2 + z^2 - log(z - x^2 + 1)"
    run = fit(None, model="function", formula=formula, start={"x": 0.1, "y": 0.1, "z": 1}).run
    z = (0.69 + np.sqrt(0.69**2 + 2)) / 2
    plane = axis_plane(run.problem, (0, 1), run.end, profiled=True)
    assert plane.objective(np.array([1.3, 0.0])) == pytest.approx(1.69 + z**2 - np.log(z - 0.69))


def test_wrong_curvature_is_where_the_hessian_has_a_negative_eigenvalue():
    run = fit(None, model="function", formula="x^4 - x^2 + y^2 + x*y", start={"x": 1, "y": 1}).run
    window = Window((-2, 2), (-2, 2))
    wrong = wrong_curvature(axis_plane(run.problem, (0, 1), run.end), window, 40)
    np.testing.assert_array_equal(wrong, 2 * (12 * window.grid(40)[..., 0] ** 2 - 2) < 1)


@pytest.mark.parametrize("function", [surface, basins])
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"x": ("intercep", 0, 1)}, "Did you mean Intercept"),
        ({"x": "u"}, "name, low, high"),
        ({"x": ("u", 0, 1), "y": ("u", 0, 2)}, "two different"),
        ({"x": ("u", 1, 1)}, "width above zero"),
        ({"x": ("u", 0, np.inf)}, "must be a number"),
        ({"x": ("u", 0, 1), "size": 1}, "2 or more"),
        ({"x": ("u", 0, 1), "y": ("v", 0, 1), "size": 10**6}, "limit"),
    ],
)
def test_bad_windows(counts, function, arguments, message):
    with pytest.raises(InputError, match=message):
        function(counts[1], **arguments)


def test_absolute_loss_near_its_optimum_on_many_rows():
    random = np.random.default_rng(0)
    x, z, weights = random.normal(3, 1, 6_000), random.normal(size=6_000), random.integers(3, size=6_000)
    y = 1 + 2 * x - z + random.standard_t(3, len(x))
    frame = pd.DataFrame({"x": x, "z": z, "y": y, "w": weights})
    result = fit(frame, "absolute", "y ~ x + z", weights="w")
    level, slope, held = result.estimates.values()
    levels, slopes = np.linspace(level - 0.1, level + 0.05, 90), np.linspace(slope - 0.02, slope + 0.04, 90)
    picture = surface(result, x=("Intercept", *levels[[0, -1]]), y=("x", *slopes[[0, -1]]), size=90)
    truth = np.array([np.abs(y - levels[:, None] - b * x - held * z) @ weights for b in slopes])
    assert np.abs(picture - truth).max() <= 4e-5 * np.ptp(truth)


@pytest.mark.parametrize("window", [Window((-1.3, 1.3), (-1.3, 1.3)), Window((0.3, 1.4), (-0.2, 0.5))])
def test_a_costly_objective_up_to_the_rim_of_its_sphere(window):
    random = np.random.default_rng(0)
    blends = random.laplace(size=(900, 4)) @ (np.eye(4) + random.normal(0, 0.2, (4, 4)))
    run = fit(pd.DataFrame(blends).add_prefix("x"), "ica", "~ .").run
    plane = axis_plane(run.problem, (0, 2), run.end)
    values = objective_map(plane, window, 256)
    truth = plane.objective(window.grid(256)[::3, ::3])
    assert 0.1 < np.isnan(truth).mean() < 0.9
    np.testing.assert_allclose(values[::3, ::3], truth, rtol=0, atol=4e-5 * np.nanmax(truth))
