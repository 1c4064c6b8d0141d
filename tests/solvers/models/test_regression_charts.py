"""The Fit tab of a regression, against statsmodels."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf

from datasets import EXAMPLES
from solvers import fit
from solvers.core.charts import Band, on_page

BIRTHS = EXAMPLES["logistic"].load().frame
CASES = {
    "logistic": ("low ~ age + lwt + C(race)", sm.families.Binomial()),
    "poisson": ("ftv ~ age + lwt + C(race)", sm.families.Poisson()),
    "linear": ("bwt ~ age + lwt + C(race)", sm.families.Gaussian()),
}


def both(model):
    formula, family = CASES[model]
    result = fit(BIRTHS, model, formula, remedies=False)
    theirs = smf.glm(formula, BIRTHS, family=family).fit(tol=1e-13, use_t=model == "linear")
    return result.run.problem.report.charts(result.run.end), theirs, result


@pytest.mark.parametrize("model", CASES)
def test_leverage_residuals_and_the_most_influential_rows(model):
    charts, theirs, _ = both(model)
    every, _, *named = on_page(charts, "Influential rows")[0].layers
    influence = theirs.get_influence(observed=False)
    np.testing.assert_allclose(every.x, influence.hat_matrix_diag, rtol=1e-5)
    np.testing.assert_allclose(every.y, influence.resid_studentized, rtol=1e-5)
    assert [each.rows[0] for each in named] == list(np.argsort(-influence.cooks_distance[0])[:3])


@pytest.mark.parametrize("model", CASES)
def test_an_effect_has_the_band_of_a_prediction_at_typical_values(model):
    charts, theirs, result = both(model)
    band, line = on_page(charts, "Effect of lwt")[0].layers
    rows = pd.DataFrame({"lwt": line.x, "age": BIRTHS.age.median(), "race": BIRTHS.race.mode()[0]})
    expected = theirs.get_prediction(rows)
    np.testing.assert_allclose(line.y, expected.predicted_mean, rtol=1e-6)
    # statsmodels takes the normal quantile even where the noise is estimated, and R takes Student's.
    np.testing.assert_allclose(np.c_[band.low, band.high], expected.conf_int(), rtol=2e-3)
    early = result.run.problem.report.charts(0.5 * result.run.end)
    assert not any(isinstance(layer, Band) for chart in early for layer in chart.layers)


def test_yes_or_no_outcomes_are_binned_by_their_fitted_chance():
    charts, theirs, _ = both("logistic")
    means = charts[0].layers[-1]
    bins = pd.qcut(theirs.fittedvalues, 10)
    np.testing.assert_allclose(means.y, BIRTHS.low.groupby(bins, observed=True).mean())
    np.testing.assert_allclose(means.x, theirs.fittedvalues.groupby(bins, observed=True).mean(), rtol=1e-6)
