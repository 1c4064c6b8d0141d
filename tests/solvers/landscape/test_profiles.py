import numpy as np
import pytest
import statsmodels.api as sm
from scipy.stats import chi2, f

from datasets import EXAMPLES
from solvers import fit
from solvers.landscape import confidence_levels, profile


@pytest.fixture(scope="module")
def crabs():
    return EXAMPLES["crabs"].load().frame


def test_interval_ends_are_where_the_likelihood_ratio_test_rejects(crabs):
    result = fit(crabs, model="poisson", formula="satell ~ weight")
    found = profile(result, 1)
    for end in found.interval:
        held = sm.GLM(
            crabs.satell, np.ones(len(crabs)), sm.families.Poisson(), offset=end * crabs.weight
        ).fit()
        assert 2 * (result.objective - held.llf) == pytest.approx(chi2.ppf(0.95, 1), rel=1e-4)
    assert found.objective.max() == pytest.approx(result.objective)
    assert found.objective[0] < found.cutoff > found.objective[-1]
    assert confidence_levels(result)[0.95] == pytest.approx(result.objective - chi2.ppf(0.95, 2) / 2)


def test_a_linear_model_gives_the_t_interval_and_the_f_region(crabs):
    result = fit(crabs, model="linear", formula="satell ~ weight + width")
    peer = sm.OLS(crabs.satell, sm.add_constant(crabs[["weight", "width"]])).fit()
    found = profile(result, 2)
    np.testing.assert_allclose(found.interval, peer.conf_int().iloc[2], rtol=1e-5)
    np.testing.assert_allclose(found.wald, found.objective, rtol=1e-8)
    edge = peer.ssr * (1 + 2 * f.ppf(0.95, 2, peer.df_resid) / peer.df_resid)
    assert confidence_levels(result)[0.95] == pytest.approx(edge)


def test_separation_leaves_one_side_open(fitted):
    result = fitted("separation")
    found = profile(result, result.run.problem.names.index("NV"))
    assert found.interval[0] == pytest.approx(1.284, abs=2e-3) and found.interval[1] is None
    assert "no upper end" in found.summary


def test_a_function_has_a_profile_but_no_interval(fitted):
    result = fitted("rosenbrock")
    found = profile(result, 0)
    np.testing.assert_allclose(found.objective, (1 - found.x) ** 2, atol=1e-9)
    assert found.cutoff is None and confidence_levels(result) == {}
