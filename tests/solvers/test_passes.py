"""Work spread over cores gives what one core gives, and leaves nothing behind."""

import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.optimize import curve_fit
from threadpoolctl import threadpool_info

from solvers import Run, Spec, build, fit
from solvers.numerics.cancellation import Cancelled, cancel_when
from solvers.numerics.passes import cross_product, summed, together
from solvers.optimize.loop import CROWD, solve
from solvers.optimize.methods import METHODS
from solvers.run import finish_together


@pytest.fixture(autouse=True)
def three_threads(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "3")


@pytest.mark.parametrize(("count", "rows"), [(0, 5), (0, 50_000), (1, 7), (5_000, 30), (7, 133_001)])
def test_a_sum_in_pieces_is_the_whole_sum(count, rows):
    random = np.random.default_rng(rows)
    points, table = random.normal(size=(count, 3)), random.normal(size=(3, rows))

    def terms(some, block):
        products = some @ table[:, block]
        return (products**2).sum(axis=1), None, products @ table[:, block].T

    squares, nothing, slopes = summed(terms, points, rows)
    whole = terms(points, slice(None))
    assert nothing is None
    np.testing.assert_allclose(squares, whole[0], rtol=1e-12)
    np.testing.assert_allclose(slopes, whole[2], atol=1e-8)
    np.testing.assert_allclose(cross_product(table.T), table @ table.T, atol=1e-8)


@pytest.mark.parametrize("allowed", ["1", "2", "", "4,2", "0"])
def test_the_number_of_threads_changes_no_digit(allowed, monkeypatch):
    random = np.random.default_rng(0)
    x = random.normal(size=150_000)
    frame = pd.DataFrame({"x": x, "y": random.random(len(x)) < 1 / (1 + np.exp(-x))})
    expected = fit(frame, "logistic", "y ~ x").estimates
    monkeypatch.setenv("OMP_NUM_THREADS", allowed)
    assert fit(frame, "logistic", "y ~ x").estimates == expected


def test_every_thread_heeds_cancellation_and_the_error_state():
    meeting = threading.Barrier(3, timeout=30)

    def overflow(_):
        meeting.wait()
        return np.geterr()["over"]

    with np.errstate(over="ignore"):
        assert together(overflow, range(3)) == ["ignore"] * 3
    libraries, threads = threadpool_info(), threading.active_count()
    with cancel_when(lambda: True), pytest.raises(Cancelled):
        cross_product(np.ones((100_000, 2)))
    assert (threadpool_info(), threading.active_count()) == (libraries, threads)
    assert len(together(overflow, range(3))) == 3


def test_a_thread_may_fit_after_the_main_one_has_ended():
    script = (
        "import threading, numpy; from solvers.numerics.passes import cross_product\n"
        "def late(): threading.main_thread().join(); print(cross_product(numpy.ones((100_000, 1))))\n"
        "threading.Thread(target=late).start()"
    )
    done = subprocess.run([sys.executable, "-c", script], cwd=Path(__file__).parents[2], capture_output=True)
    assert done.stdout.strip() == b"[[100000.]]"


def test_work_inside_shared_work_stays_on_its_thread():
    def inner(_):
        return set(together(lambda _: threading.get_ident(), range(5))) == {threading.get_ident()}

    assert all(together(inner, range(4)))


def test_a_crowd_of_starts_comes_back_in_order():
    starts = np.random.default_rng(0).uniform(-20, 20, (CROWD + 1, 1))
    ends = solve(build(None, Spec("function", "(x^2 - 1)^2")).objective, METHODS["newton"], starts)
    outer = np.abs(starts) > 1
    np.testing.assert_allclose(ends.point[outer], np.sign(starts[outer]))


def test_runs_made_together_are_those_made_alone():
    specs = [Spec("function", "0.25*x^4 - x^2 + 2*x", method="newton", start={"x": x}) for x in (0, -3, 5)]
    problem = build(None, specs[0])
    runs = [Run(problem, spec) for spec in specs]
    finish_together(runs)
    assert len({run.status for run in runs}) > 1
    for run in runs:
        alone = Run(problem, run.spec).finish()
        assert run.status == alone.status
        np.testing.assert_allclose(run.trace.table, alone.trace.table)


@pytest.mark.parametrize("model", ["linear", "logistic", "poisson"])
def test_the_short_cuts_on_a_long_table_lose_no_digit(model):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(3, 2, (150_000, 3))).add_prefix("x")
    y = random.poisson(np.exp(0.2 * frame.x0 - 0.3 * frame.x1)).clip(max=1 if model == "logistic" else None)
    family = {
        "linear": sm.families.Gaussian,
        "logistic": sm.families.Binomial,
        "poisson": sm.families.Poisson,
    }
    peer = sm.GLM(y, sm.add_constant(frame), family[model]()).fit(tol=1e-12, tol_criterion="params")
    result = fit(frame.assign(y=y), model, "y ~ .")
    assert list(result.estimates.values()) == pytest.approx(peer.params.to_numpy(), rel=0, abs=1e-10)
    assert list(result.std_errors.values()) == pytest.approx(peer.bse.to_numpy(), rel=1e-6)


def test_a_long_table_decides_between_optima_that_a_sample_cannot():
    random = np.random.default_rng(3)
    x = random.uniform(0, 10, 60_000)
    y = np.exp(-((x - 3) ** 2)) + 0.97 * np.exp(-((x - 7) ** 2)) + random.normal(0, 0.2, len(x))
    for mirrored, peak in ((x, 3), (10 - x, 7)):
        result = fit(pd.DataFrame({"x": mirrored, "y": y}), "nonlinear", "y ~ a*exp(-(x - m)^2)")
        assert result.estimates["m"] == pytest.approx(peak, abs=0.05)


def test_projection_on_a_long_table_of_years():
    random = np.random.default_rng(0)
    year = random.uniform(1950, 2020, 60_000)
    y = 5 + 3 * np.exp(0.03 * (year - 2000)) + random.normal(0, 0.3, len(year))
    c, a, b = curve_fit(lambda t, c, a, b: c + a * np.exp(b * t), year - 2000, y, [5, 3, 0.03], xtol=1e-12)[0]
    start = {"c": 0, "a": 1e-8, "b": 0.01}
    result = fit(pd.DataFrame({"year": year, "y": y}), "nonlinear", "y ~ c + a*exp(b*year)", start=start)
    assert (result.verdict, result.method) == ("converged", "variable-projection")
    assert result.estimates == pytest.approx({"c": c, "a": a * np.exp(-2000 * b), "b": b}, rel=1e-4, abs=0)
