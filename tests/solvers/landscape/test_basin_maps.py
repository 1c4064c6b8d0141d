from dataclasses import replace

import numpy as np
import pytest

from solvers import Run, diagnose, fit
from solvers.landscape import basins
from solvers.landscape.maps.basin_maps import basin_map
from solvers.landscape.plane import Window, axis_plane

HIMMELBLAU = "(x^2 + y - 11)^2 + (x + y^2 - 7)^2"
MINIMA = [(-3.779310, -3.283186), (-2.805118, 3.131312), (3, 2), (3.584428, -1.848126)]
KINDS = {
    "converged": "optimum",
    "local-optimum": "optimum",
    "not-unique": "optimum",
    "no-optimum": "diverging",
}


def run_from(run, start):
    return Run(
        run.problem, replace(run.spec, start=dict(zip(run.problem.names, start, strict=True)))
    ).finish()


def shares(picture):
    return {basin.label: basin.share for basin in picture.legend}


def test_the_lecture_cycle_catches_a_fifth_of_starts(fitted):
    picture = basins(fitted("cycle"), x=("x", -3, 3), size=601)
    x = np.linspace(-3, 3, 601)
    for _ in range(200):
        x -= (x**3 - 2 * x + 2) / (3 * x**2 - 2)
    assert (picture.converged == np.isclose(x, -1.7692924)).mean() > 0.99
    assert 0.15 < shares(picture)["Cycling"] < 0.25
    assert picture.legend[0].label == "Minimum at x = -1.769"


def test_equally_good_optima_are_told_apart():
    result = fit(None, model="function", formula=HIMMELBLAU, method="newton")
    picture = basins(result, x=("x", -5, 5), y=("y", -5, 5), size=48)
    np.testing.assert_allclose([basin.point for basin in picture.legend[:4]], MINIMA, atol=1e-5)
    assert picture.legend[4].kind == "wrong-extremum"
    assert sum(shares(picture).values()) == pytest.approx(1)
    for rank, minimum in enumerate(MINIMA):
        assert np.abs(picture.ends[picture.outcome == rank] - minimum).max() < 1e-5


def test_many_optima_are_pooled():
    result = fit(None, model="function", formula="sin(x) + sin(y) + (x^2 + y^2)/1000", method="damped-newton")
    picture = basins(result, x=("x", -15, 15), y=("y", -15, 15), size=32)
    assert picture.converged.all()
    assert len(picture.legend) == 9 and picture.legend[-1].label == "Another minimum"


def test_symmetric_optima_are_one(fitted):
    result = fitted("pca")
    first, second = result.run.problem.names[:2]
    picture = basins(result, x=(first, -1, 1), y=(second, -1, 1), size=12)
    assert [basin.share for basin in picture.legend if basin.kind == "optimum"] == [1]
    assert picture.outcome[0, 0] == -1 and not picture.converged[0, 0]


@pytest.mark.parametrize(
    ("name", "method"),
    [
        ("crabs", "newton"),
        ("nonlinear", "levenberg-marquardt"),
        ("nonlinear", "fisher"),
        ("rosenbrock", "nelder-mead"),
        ("outside-domain", None),
        ("overshoot", None),
        ("saddle", None),
        ("separation", None),
    ],
)
def test_pixels_agree_with_single_runs(fitted, name, method):
    run = fitted(name, method).run
    problem, axes = run.problem, range(min(2, len(run.start)))
    plane = axis_plane(problem, axes, run.start)
    window = Window(*((run.start[i] - 2.1, run.start[i] + 3.2) for i in axes))
    picture = basin_map(plane, window, 16, run.spec, lambda picture, progress: None)
    starts, agreed = plane.lift(window.grid(16)), []
    for pixel in list(np.ndindex(picture.outcome.shape))[:: 27 if len(axes) == 2 else 1]:
        single, nudged = (run_from(run, starts[pixel] * factor) for factor in (1, 1 + 1e-12))
        if not np.allclose(single.end, nudged.end, rtol=1e-3, atol=1e-6):
            continue  # A chaotic start: it lies on the edge of a basin.
        single = diagnose(single)
        agreed.append(
            picture.legend[picture.outcome[pixel]].kind == KINDS.get(single.verdict, single.verdict)
        )
        if single.verdict == "converged":
            np.testing.assert_allclose(picture.ends[pixel], single.run.end, rtol=1e-5, atol=1e-6)
    assert len(agreed) >= 2 and np.mean(agreed) >= 0.9


def test_coarse_first_then_the_same_as_in_one_go():
    result = fit(None, model="function", formula=HIMMELBLAU, method="trust-region")
    plane = axis_plane(result.run.problem, (0, 1), result.run.end)
    stages = []
    last = basin_map(
        plane, Window((-5, 5), (-5, 5)), 50, result.run.spec, lambda *stage: stages.append(stage)
    )
    first, progress = stages[0]
    assert 0 < progress < 0.2
    assert (first.outcome == last.outcome).mean() > 0.8
    np.testing.assert_array_equal(
        last.outcome, basins(result, x=("x", -5, 5), y=("y", -5, 5), size=50).outcome
    )


def test_a_run_that_stops_near_overflow_is_no_optimum(fitted):
    x, y = ("Intercept", -1.4941176470588236, 0), ("weight", -0.9058823529411765, 0.5)
    picture = basins(fitted("crabs", "newton"), x=x, y=y, size=2)
    assert not picture.converged[0, 0] and picture.converged[1, 1]


def test_no_run_starts_beyond_a_bound():
    result = fit(None, model="function", formula="(x - 2)^2 + y^2", bound={"x": (None, 1)})
    picture = basins(result, x=("x", -1, 3), y=("y", -1, 1), size=5)
    np.testing.assert_array_equal(picture.converged, np.tile([True, True, True, False, False], (5, 1)))
    np.testing.assert_allclose(picture.legend[0].point, [1, 0], atol=1e-9)
