"""What the mixture, component, sigmoid and network models all owe: derivatives, calm, and honest methods."""

import numpy as np
import pandas as pd
import pytest

from solvers import METHODS, InputError, Spec, build, find_start, fit, propose, unsuitable
from solvers.models.network.layers import ACTIVATIONS

from .healthy_data import HEALTHY

RANDOM = np.random.default_rng(3)
TABLE = pd.DataFrame(
    RANDOM.laplace(size=(60, 3)) * [1, 20, 0.1] + [0, 100, 1], columns=["a", "b", "c"]
).assign(y=RANDOM.random(60), w=RANDOM.integers(0, 4, 60))
PROBLEMS = [
    Spec("mixture", "~ b", {"components": 3, "weights": "w"}),
    Spec("pca", "~ a + b + c", {"standardize": True}),
    Spec("pca", "~ a + b + c + y", {"component": 2}),
    Spec("ica", "~ a + b + c"),
    Spec("ica", "~ a + b + c + y", {"component": 2}),
    Spec("sigmoid", "y ~ a + b", {"weights": "w"}),
    Spec("network", "y ~ a + b", {"hidden": "3,2,2", "output_activation": "sigmoid", "weights": "w"}),
    Spec("network", "y ~ a + b", {"hidden": "2,3", "no_bias": True, "decay": 0.5}),
    *(Spec("network", "y ~ a + b", {"hidden": "3,2", "activation": name}) for name in ACTIVATIONS),
]


@pytest.mark.parametrize("spec", PROBLEMS, ids=lambda spec: f"{spec.model}{spec.options}")
def test_derivatives_match_differences(spec):
    problem, random = build(TABLE, spec), np.random.default_rng(0)
    geometry = problem.geometry
    with np.errstate(all="ignore"):
        point = problem.starts(problem.objective, np.full(geometry.size, np.nan)).guess(random)[0]
        point = geometry.retract(
            point + 0.01 * random.normal(size=(1, geometry.dimension)) @ geometry.frame_at(point).T
        )[0]
        local = problem.objective.local(np.array([point, point]), "exact")
        for step in (
            1e-4 * random.normal(size=(4, geometry.dimension)) / (100 if spec.model == "sigmoid" else 1)
        ):
            move = geometry.frame_at(point) @ step
            before, here, after = problem.objective.value(
                geometry.retract(point + np.outer([-1, 0, 1], move))
            )
            assert local.value[1] == pytest.approx(here)
            assert local.gradient[1] @ step == pytest.approx((after - before) / 2, rel=1e-3)
            assert step @ local.curvature[1] @ step == pytest.approx(
                after - 2 * here + before, rel=1e-3, abs=0
            )


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("model", HEALTHY)
def test_healthy_fits_raise_no_alarm(model, seed):
    frame, settings = HEALTHY[model](np.random.default_rng(seed))
    result = fit(frame, model, **settings)
    assert (result.verdict, result.caution) == ("converged", "")
    assert result.iterations >= 2 or not result.run.problem.geometry.dimension
    assert result.run.problem.report.charts(result.run.start)


@pytest.mark.parametrize("model", HEALTHY)
def test_every_method_arrives_or_says_why_not(model):
    frame, settings = HEALTHY[model](np.random.default_rng(11))
    best = fit(frame, model, **settings)
    for method in METHODS:
        if unsuitable(method, best.run.problem.objective):
            with pytest.raises(InputError, match="does not suit"):
                fit(frame, model, method=method, **settings)
            continue
        result = fit(frame, model, method=method, max_iter=100, remedies=False, **settings)
        if (
            method in ("gradient-descent", "steepest-descent", "nelder-mead")
            and result.verdict != "converged"
        ):
            assert result.verdict in ("unfinished", "stalled")
        else:
            assert (method, result.verdict) == (method, "converged")
            assert result.objective == pytest.approx(best.objective, rel=1e-8)


@pytest.mark.parametrize("model", HEALTHY)
def test_the_proposed_formula_can_be_started(model):
    frame = TABLE.drop(columns="w")
    spec = propose(frame, model)
    problem = build(frame, spec)
    assert np.isfinite(problem.objective.shown(find_start(problem, spec)))


@pytest.mark.parametrize(
    ("model", "formula", "options", "words"),
    [
        ("mixture", "~ a + b", {}, "exactly one column"),
        ("mixture", "~ w", {"components": 5}, "4 distinct values"),
        ("mixture", "~ a", {"components": 200}, "limit"),
        ("pca", "~ a", {}, "two columns"),
        ("pca", "~ a + b", {"component": 3}, "no component 3"),
        ("pca", "~ a + same", {"standardize": True}, "same has the same value"),
        ("pca", "~ a + b", {"fix": {"a": 0}}, "nothing can be fixed"),
        ("ica", "~ a + same", {}, "same has the same value"),
        ("ica", "~ a + I(2*a)", {"component": 2}, "no component 2"),
        ("sigmoid", "b ~ a", {}, "between 0 and 1"),
        ("network", "y ~ a", {"hidden": "2;x"}, "whole number|must be a number"),
        ("network", "y ~ a", {"hidden": "30,30"}, "limit"),
        ("network", "y ~ 1", {}, "at least one input"),
        ("network", "y ~ a - 1", {}, "--no-bias"),
    ],
)
def test_bad_input_is_refused(model, formula, options, words):
    with pytest.raises(InputError, match=words):
        fit(TABLE.assign(same=0.1), model, formula, **options)
