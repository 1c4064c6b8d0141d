import numpy as np
import pytest
import statsmodels.api as sm
from scipy.stats import chi2, f

from datasets import EXAMPLES
from solvers import fit
from solvers.landscape.plane import axis_plane
from solvers.landscape.profiles import interval, region_levels


def profile(result, index):
    found, run = interval(result, index), result.run
    return found, axis_plane(run.problem, [index], run.end, profiled=True).objective(found.x[:, None])


@pytest.fixture(scope="module")
def crabs():
    return EXAMPLES["crabs"].load().frame


def test_interval_ends_are_where_the_likelihood_ratio_test_rejects(crabs):
    result = fit(crabs, model="poisson", formula="satell ~ weight")
    found, heights = profile(result, 1)
    for end in found.ends:
        held = sm.GLM(
            crabs.satell, np.ones(len(crabs)), sm.families.Poisson(), offset=end * crabs.weight
        ).fit()
        assert 2 * (result.objective - held.llf) == pytest.approx(chi2.ppf(0.95, 1), rel=1e-4)
    assert heights.max() == pytest.approx(result.objective, abs=1e-2)
    assert heights[0] < found.cutoff > heights[-1]
    assert region_levels(result)[0.95] == pytest.approx(result.objective - chi2.ppf(0.95, 2) / 2)


def test_a_linear_model_gives_the_t_interval_and_the_f_region(crabs):
    result = fit(crabs, model="linear", formula="satell ~ weight + width")
    peer = sm.OLS(crabs.satell, sm.add_constant(crabs[["weight", "width"]])).fit()
    found, heights = profile(result, 2)
    np.testing.assert_allclose(found.ends, peer.conf_int().iloc[2], rtol=1e-5)
    np.testing.assert_allclose(found.wald, heights, rtol=1e-8)
    edge = peer.ssr * (1 + 2 * f.ppf(0.95, 2, peer.df_resid) / peer.df_resid)
    assert region_levels(result)[0.95] == pytest.approx(edge)


def test_separation_leaves_one_side_open(fitted):
    result = fitted("separation")
    found = interval(result, result.run.problem.names.index("NV"))
    assert found.ends[0] == pytest.approx(1.284, abs=2e-3) and not np.isfinite(found.ends[1])
    assert "no upper end" in found.summary


def test_a_function_has_a_profile_but_no_interval(fitted):
    result = fitted("rosenbrock")
    found, heights = profile(result, 0)
    np.testing.assert_allclose(heights, (1 - found.x) ** 2, atol=1e-9)
    assert np.isnan(found.cutoff) and region_levels(result) == {}
