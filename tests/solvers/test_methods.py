"""Every method crossed with every model, and the lecture's own iterates."""

import gc
import weakref
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from datasets import EXAMPLES
from solvers import (
    METHODS,
    MODELS,
    Cancelled,
    InputError,
    Run,
    Spec,
    build,
    cancel_when,
    diagnose,
    fit,
    fit_spec,
    unsuitable,
)

CYCLE = "0.25*x^4 - x^2 + 2*x"


@cache
def solved(model):
    example = next(
        entry for entry in EXAMPLES.values() if (entry.spec["model"], entry.verdict) == (model, "converged")
    )
    table, spec = example.load(), replace(Spec.from_dict(example.spec), method="auto")
    return fit_spec(table and table.frame, spec)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("model", MODELS)
def test_each_pair_arrives_admits_failure_or_is_refused(model, method):
    best = solved(model)
    problem, spec = best.run.problem, replace(best.run.spec, method=method, max_iter=150)
    assert best.verdict == "converged"
    if reason := unsuitable(method, problem.objective):
        with pytest.raises(InputError, match="does not suit") as refusal:
            Run(problem, spec)
        assert reason in str(refusal.value)
        return
    result = diagnose(Run(problem, spec).finish())
    if result.verdict == "converged":
        assert result.objective == pytest.approx(best.objective, rel=1e-8, abs=1e-15)
    else:
        assert result.cause in ("start", "method")
        assert result.std_errors is None
        # In a narrow enough valley, what one zig or zag gains is lost in rounding.
        lost = (method, result.verdict, result.cause) == ("steepest-descent", "stalled", "method")
        assert lost or not METHODS[method].guarded or result.iterations == 150, result.message


@pytest.mark.parametrize("name", EXAMPLES)
def test_each_example_ends_as_it_says(name):
    example = EXAMPLES[name]
    table = example.load()
    result = fit_spec(table and table.frame, Spec.from_dict(example.spec))
    assert result.verdict == example.verdict
    assert example.cause in (None, result.cause)
    for remedy in result.remedies:
        again = fit_spec(table and table.frame, remedy.spec)
        assert (again.verdict, again.objective) == ("converged", remedy.objective)


def test_newton_takes_the_lectures_steps():
    result = fit(None, "function", "-x^2 + sin(x)", start={"x": 1}, method="newton", maximize=True)
    x = 1.0
    for iterate in result.run.trace.points[:, 0]:
        assert iterate == pytest.approx(x, rel=1e-12)
        x -= (-2 * x + np.cos(x)) / (-2 - np.sin(x))


def test_a_cycle_is_flagged_long_before_the_limit():
    result = fit(None, "function", CYCLE, start={"x": 0}, method="newton", max_iter=100_000)
    assert result.run.trace.points[:4, 0].tolist() == [0, 1, 0, 1]
    assert (result.title, result.iterations) == ("Cycling, period 2", 10)


def test_a_loose_tolerance_is_not_convergence():
    result = fit(None, "function", "9 + cosh(x - 1)", start={"x": 5}, tol=0.1)
    assert (result.verdict, result.remedies[0].description) == ("unfinished", "Use the default tolerance")


def test_a_stopped_run_is_unfinished_and_a_cancelled_one_raises():
    spec = Spec("function", CYCLE, start={"x": 5})
    run = Run(build(None, spec), spec)
    run.stop()
    assert diagnose(run.finish()).verdict == "unfinished"
    with pytest.raises(Cancelled), cancel_when(lambda: True):
        fit_spec(None, spec)


def test_a_plateau_names_the_term_that_vanished():
    frame = EXAMPLES["crabs"].load().frame
    result = fit(frame, "nonlinear", "weight ~ A*exp(-k*width)", start={"A": 1, "k": 50}, method="fisher")
    assert "exp(-k*width) is below" in result.message
    assert (result.verdict, result.culprits) == ("stalled", ["A", "k"])


def test_a_fit_frees_its_data_without_a_garbage_collection():
    gc.disable()
    try:
        problem = weakref.ref(fit(EXAMPLES["crabs"].load().frame, "poisson", "satell ~ weight").run.problem)
        assert problem() is None
    finally:
        gc.enable()


def test_stop_breaks_off_a_trial_and_keeps_the_iterates(monkeypatch):
    spec = Spec("function", "(1 - x)^2 + 100*(y - x^2)^2", start={"x": -1.2, "y": 1})
    run = Run(build(None, spec), spec)
    derivatives = run.problem.objective.derivatives

    def stopped_midway(points, curvature):
        if len(run.trace) == 3:
            run.stop()
        return derivatives(points, curvature)

    monkeypatch.setattr(run.problem.objective, "derivatives", stopped_midway)
    assert (run.finish().status.name, len(run.trace)) == ("STOPPED", 3)
    monkeypatch.undo()
    assert diagnose(run).verdict == "unfinished"
