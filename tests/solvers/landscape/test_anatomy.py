import numpy as np
import pytest

from solvers import fit
from solvers.landscape.anatomy import Anatomy
from solvers.landscape.narration import convergence_rate, sentence, step_note
from solvers.landscape.plane import axis_plane


def dissect(run, iterate, axes=None):
    return Anatomy(run, iterate, axis_plane(run.problem, axes or range(len(run.start)), run.end))


def test_the_parabola_of_the_lecture_cycle(fitted):
    run = fitted("cycle").run
    step = dissect(run, 0)
    x = np.linspace(-1, 2, 7)
    np.testing.assert_allclose(step.model(x[:, None]), 2 * x - x**2, atol=1e-12)
    assert step.full == pytest.approx([1]) and step.taken == pytest.approx([1])
    assert step.wrong_way is not None and "a maximum" in sentence(run, 0) and "worse" in sentence(run, 0)
    assert [step_note(run, i) for i in range(3)] == [
        "start",
        "full step, wrong curvature, worse",
        "full step",
    ]


def test_the_model_carries_the_users_sign():
    run = fit(None, model="function", formula="5 - (x - 1)^2 - 3*(y + x)^2", maximize=True).run
    assert dissect(run, 0).model(np.array([2.0, 1.0])) == pytest.approx(5 - 1 - 27)


def test_parameters_off_the_plane_are_eliminated():
    start = {"x": 4, "y": 1, "z": -3}
    run = fit(None, model="function", formula="x^2 + 2*y^2 + (z - x)^2 + z^2 + 7", start=start).run
    assert dissect(run, 0, (0, 1)).model(np.array([2.0, 1.0])) == pytest.approx(4 + 2 + 2 + 7)


def test_a_shortened_step_lies_along_the_full_one(fitted):
    run = fitted("rosenbrock", "damped-newton").run
    iterate = next(i for i in range(len(run.trace)) if run.step(i).rejected)
    step = dissect(run, iterate)
    np.testing.assert_allclose(step.rejected[0], step.full)
    shares = (step.taken - step.here) / (step.full - step.here)
    assert shares[0] == pytest.approx(shares[1]) and f"took {shares[0]:.2g} of the full" in sentence(
        run, iterate
    )


def test_a_restrained_step_ends_on_the_edge_of_the_trust_region(fitted):
    run = fitted("rosenbrock", "trust-region").run
    iterate = next(i for i in range(len(run.trace) - 1) if "trust region" in step_note(run, i + 1))
    step = dissect(run, iterate)
    size = np.ptp(step.region, axis=0)
    assert np.hypot(*((step.region - step.taken) / size).T).min() < 0.02


def test_nelder_mead_shows_its_simplex(fitted):
    run = fitted("rosenbrock", "nelder-mead").run
    step = dissect(run, 9)
    assert step.simplex.shape == (3, 2) and step.model is None
    np.testing.assert_array_equal(step.simplex[0], step.here)
    assert "simplex" in sentence(run, 9)


@pytest.mark.parametrize(
    ("name", "method", "kind"),
    [
        ("crabs", "newton", "quadratic"),
        ("rosenbrock", "trust-region", "quadratic"),
        ("rosenbrock", "bfgs", "superlinear"),
        ("mixture", "em", "linear"),
        ("logistic", "mm", "linear"),
        ("cycle", None, ""),
    ],
)
def test_observed_rates(fitted, name, method, kind):
    trace = fitted(name, method).run.trace
    assert convergence_rate(trace, len(trace) - 1).partition(" ")[0].lower() == kind


def test_newton_is_only_linear_at_a_flat_minimum():
    run = fit(None, model="function", formula="x^4", method="newton", start={"x": 1}).run
    assert "0.667 times the last" in convergence_rate(run.trace, len(run.trace) - 1)


def test_the_update_is_newtons_formula_in_numbers(fitted):
    terms = dict(dissect(fitted("rosenbrock").run, 0).update)
    np.testing.assert_allclose(terms["curvature"], [[1330, 480], [480, 200]])
    np.testing.assert_allclose(terms["slope"], [-215.6, -88])
    np.testing.assert_allclose(terms["next"], [-1.1752809, 1.3806742])
    run = fitted("rosenbrock", "trust-region").run
    held = next(i for i in range(len(run.trace)) if run.step(i).shortened)
    assert "curvature" not in dict(dissect(run, held).update)


def test_the_model_is_the_same_on_logarithmic_axes(fitted):
    run = fitted("nonlinear").run
    plain, logged = dissect(run, 1), Anatomy(run, 1, axis_plane(run.problem, (0, 1), run.end, logs=(1,)))
    assert logged.model(np.array([200.0, -1.0])) == pytest.approx(plain.model(np.array([200.0, 0.1])))
    assert logged.taken[1] == pytest.approx(np.log10(plain.taken[1]))


def test_steepest_descent_zigzags_at_right_angles():
    start = {"x": 10, "y": 1}
    run = fit(None, model="function", formula="x^2 + 10*y^2", method="steepest-descent", start=start).run
    steps = np.arange(6)[:, None]  # The classic worst case, whose iterates are known in closed form.
    np.testing.assert_allclose(run.trace.points[:6], [10, 1] * np.array([9 / 11, -9 / 11]) ** steps)
