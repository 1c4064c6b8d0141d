"""Published values are from R's glm.nb and zeroinfl, with standard errors from the observed information."""

from decimal import Decimal, localcontext

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from solvers import InputError, Spec, build, fit


def test_the_negative_binomial_agrees_with_r(data):
    result = fit(data("negative-binomial"), "negative-binomial", "Days ~ Eth + Sex + Age + Lrn")
    assert result.objective == pytest.approx(-546.575509145)
    assert (result.estimates["theta"], result.std_errors["theta"]) == pytest.approx(
        (1.2748926451, 0.16104633)
    )
    assert result.p_values["theta"] is None


def test_zero_inflation_agrees_with_r(data):
    formula = "art ~ fem + kid5 + ment | ment"
    result = fit(data("zero-inflated"), "zero-inflated", formula, family="negative-binomial")
    assert result.objective == pytest.approx(-1554.7525185849)
    assert (result.estimates["zero.ment"], result.std_errors["zero.ment"]) == pytest.approx(
        (-0.619388, 0.2490663)
    )


@pytest.mark.parametrize("theta", ["1e-12", "0.3", "17", "1e9", "1e18"])
@pytest.mark.parametrize("eta", [-40, 1, 25])
def test_the_density_and_its_slope_keep_their_digits(theta, eta):
    counts = [0, 1, 4, 60]

    def loss(size):
        mean = Decimal(eta).exp()
        ways = sum(((size + k) / (k + 1)).ln() for y in counts for k in range(y))
        return -ways - sum(
            size * (size / (size + mean)).ln() + y * (mean / (size + mean)).ln() for y in counts
        )

    with localcontext(prec=120):
        size, nudge = Decimal(theta), Decimal("1e-30")
        value, slope = loss(size), (loss(size * (1 + nudge)) - loss(size)) / (size * nudge)
    objective = build(pd.DataFrame({"y": counts}), Spec("negative-binomial", "y ~ 1")).objective
    local = objective.derivatives(np.array([[eta, float(theta)]]), "exact")
    assert local.value[0] == pytest.approx(float(value), rel=1e-13)
    assert local.gradient[0, 1] == pytest.approx(float(slope), rel=1e-10, abs=0)


def test_no_overdispersion_is_proved_from_any_start(data):
    formula, frame = "Claims ~ Group + Age + C(District) + offset(log(Holders))", data("no-overdispersion")
    for settings in ({}, {"start": {"theta": 0.01}, "max_iter": 1}):
        result = fit(frame, "negative-binomial", formula, **settings)
        assert (result.cause, result.culprits) == ("runaway", ["theta"])
        assert result.remedies[0].spec.model == "poisson"
    assert fit(frame, "negative-binomial", formula, fix={"theta": 5}).verdict == "converged"
    assert fit(frame, "negative-binomial", formula, bound={"theta": (None, 5)}).at_bound


def test_a_peak_beyond_the_poisson_limit_is_found():
    """One group of large, even counts makes the Poisson model a local optimum."""
    frame = pd.DataFrame({"y": [200, 201, 199, 0, 0, 0, 0, 0, 0, 1, 9, 14], "g": [1] * 3 + [0] * 9})
    result, poisson = fit(frame, "negative-binomial", "y ~ g"), fit(frame, "poisson", "y ~ g")
    assert ((frame.y - frame.groupby("g").y.transform("mean")) ** 2 - frame.y).sum() < 0
    assert (result.verdict, result.objective > poisson.objective + 1) == ("converged", True)


def test_overdispersed_poisson_counts_are_offered_this_model(table):
    [remedy] = fit(table, "poisson", "count ~ x", weights="w").remedies
    assert remedy.estimates == pytest.approx(
        fit(table, "negative-binomial", "count ~ x", weights="w").estimates
    )


def test_no_extra_zeros(data):
    result = fit(
        data("zero-inflated"), "zero-inflated", "art ~ fem + kid5 + ment | 1", family="negative-binomial"
    )
    assert (result.cause, result.culprits) == ("runaway", ["zero.Intercept"])
    assert "no extra zeros: the data have 275" in result.message
    assert result.remedies[0].spec.model == "negative-binomial"
    assert result.remedies[0].objective == pytest.approx(result.objective)


def groups(**counts):
    return pd.DataFrame([(name, y) for name, values in counts.items() for y in values], columns=["g", "y"])


EVEN, MANY = [0, *[1, 2, 2, 3] * 5], [*[0] * 12, 1, 2, 2, 3, 3, 4, 5, 3]


def test_no_extra_zeros_in_one_group():
    result = fit(groups(a=MANY, b=EVEN), "zero-inflated", "y ~ 1 | g")
    assert (result.cause, result.culprits) == ("runaway", ["zero.g[T.b]"])
    assert "no extra zeros in the 21 rows with g = b" in result.message
    assert result.remedies[0].spec.formula == "y ~ 1 | 1"


def test_zeros_that_are_extra_only_past_a_cliff():
    """A flat chance of an extra zero is a local optimum. The limit calls just the last three rows extra."""
    y = [0, 1, 2, 3, 0, 1, 2, 4, 0, 3, 2, 1, 0, 2, 3, 1, 5, 0, 2, 3, 0, 0, 0]
    result = fit(pd.DataFrame({"x": np.arange(23) ** 0.1, "y": y}), "zero-inflated", "y ~ 1 | x")
    assert result.objective == pytest.approx(stats.poisson.logpmf(y[:-3], np.mean(y[:-3])).sum(), abs=1e-4)
    assert "nothing but extra zeros in the 3 rows" in result.message


def test_extra_zeros_without_overdispersion():
    result = fit(groups(a=MANY), "zero-inflated", "y ~ 1", family="negative-binomial")
    assert (result.culprits, result.remedies[0].description) == (
        ["theta"],
        "Use the zero-inflated Poisson model",
    )


@pytest.mark.parametrize(
    ("model", "formula", "b", "story", "rest"),
    [
        ("negative-binomial", "y ~ g", [0] * 5, "All 5 rows with g = b have y = 0", "y ~ 1"),
        ("zero-inflated", "y ~ g | 1", [0] * 5, "All 5 rows with g = b have y = 0", "y ~ 1 | 1"),
        ("zero-inflated", "y ~ 1 | g", [2, 3, 4], "All 3 rows with g = b have y above 0", "y ~ 1 | 1"),
    ],
)
def test_separation_in_either_part(model, formula, b, story, rest):
    result = fit(groups(a=MANY, b=b), model, formula)
    assert (result.cause, result.culprits) == ("separation", ["g"])
    assert result.message.startswith(story)
    assert rest in [remedy.spec.formula for remedy in result.remedies]


def test_a_column_that_repeats_another_in_both_parts(table):
    result = fit(table.assign(twice=2 * table.x), "zero-inflated", "zeros ~ x + twice")
    assert result.remedies[0].spec.formula == "zeros ~ x | x"


def test_a_gap_in_one_part_drops_the_row_from_both(table):
    gappy = table.assign(x=table.x.mask(table.index < 3), z=table.z.mask(table.index > 235))
    result = fit(gappy, "zero-inflated", "zeros ~ x | z")
    assert (result.rows_dropped, len(result.notices)) == (7, 1)
    assert result.estimates == pytest.approx(fit(table[3:236], "zero-inflated", "zeros ~ x | z").estimates)


def test_a_fault_after_the_bar_is_pointed_at(table):
    with pytest.raises(InputError, match="no column named 'zz'") as error:
        fit(table, "zero-inflated", formula := "zeros ~ x | zz")
    assert formula[slice(*error.value.span)] == "zz"


def test_the_fitted_shares_and_means(table):
    result = fit(table, "zero-inflated", "zeros ~ 1 | 1")
    report, point = result.run.problem.report, result.run.end
    (_, fitted), chance = report.charts(point)[0].layers, 1 / (1 + np.exp(-point[1]))
    shares = (1 - chance) * stats.poisson.pmf(fitted.x, np.exp(point[0])) + chance * (fitted.x == 0)
    np.testing.assert_allclose(fitted.y, shares)
    outputs = report.forecast.on(table[:1])[1](point[None])
    assert report.forecast.mean(outputs)[0, 0] == pytest.approx(table.zeros.mean())
