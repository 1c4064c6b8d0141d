"""Intervals, predictions and unknowns. Reference values are from R, or from statsmodels as the test runs."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy.stats import binom, chi2, f

from datasets import EXAMPLES
from solvers import InputError, Spec, curves, fit, invert, predict
from solvers.answers import TABLES
from solvers.core.phrases import to_error

CURVE, TREATED = "rate ~ Vm*conc/(K + conc)", 'state == "treated"'


def test_profile_intervals_are_those_of_confint(indometh):
    result = fit(indometh, "nonlinear", "conc ~ A*exp(-k*time) + floor; half_life = log(2)/k")
    assert "table" not in vars(result.inference)  # Nobody has asked yet.
    assert result.intervals["k"] == pytest.approx((1.3610659, 1.8498452), rel=1e-4)
    assert result.derived["half_life"]["std_error"] == pytest.approx(0.028124773)
    assert result.derived["half_life"]["interval"] == pytest.approx((0.3747055, 0.5092679), rel=1e-4)


def test_a_derived_ratio_has_the_interval_that_it_would_have_as_a_parameter(puromycin):
    derived = fit(
        puromycin, "nonlinear", "rate ~ Vm[state]*conc/(K[state] + conc); r = K[untreated]/K[treated]"
    )
    own = fit(puromycin, "nonlinear", 'rate ~ Vm[state]*conc/(K*r^(state == "untreated") + conc)')
    assert derived.derived["r"]["interval"] == pytest.approx(own.intervals["r"], rel=1e-5)


def test_a_side_that_is_never_reached_is_open():
    frame = pd.DataFrame({"x": [1, 2, 3, 4, 5, 6], "y": [1.2, 1.8, 3.1, 3.6, 4.9, 5.2]})
    result = fit(frame, "nonlinear", "y ~ V*x/(K + x); slope = V/K", remedies=False)
    assert result.to_dict()["intervals"]["K"][1] is None and "open" in str(result)
    assert np.isfinite(result.derived["slope"]["interval"]).all()


def test_rare_levels_get_the_binomial_profile():
    counts = np.repeat([1, 2, 60], [20, 20, 1])
    result = fit(pd.DataFrame({"g": np.arange(41).repeat(counts)}), "multinomial", "~ g")
    for name, count in [("0", 1), ("19", 1), ("39", 2)]:
        drops = binom.logpmf(count, 120, count / 120) - binom.logpmf(count, 120, result.intervals[name])
        assert 2 * drops == pytest.approx([chi2.ppf(0.95, 1)] * 2, rel=1e-4)


def test_an_interval_ends_where_the_curve_becomes_undefined():
    frame = pd.DataFrame({"x": [1, 2, 3, 4, 5, 6], "y": [1.3, 0.2, 1.1, 0.4, 1.6, 0.9]})
    assert fit(frame, "nonlinear", "y ~ a + sqrt(b)*x").intervals["b"][0] == pytest.approx(0, abs=1e-9)


def test_an_end_many_decades_away_is_where_the_f_test_turns():
    years = np.arange(1790, 1971, 10)
    size = 860 * np.exp(-3e6 * 0.99266**years) + np.random.default_rng(0).normal(0, 3, 19)
    frame, formula = pd.DataFrame({"x": years, "y": size}), "y ~ A*exp(-b*r^x)"
    result = fit(frame, "nonlinear", formula)
    for end in result.intervals["b"]:
        held = fit(frame, "nonlinear", formula, fix={"b": end}, remedies=False)
        assert 16 * (held.objective / result.objective - 1) == pytest.approx(f.ppf(0.95, 1, 16), rel=1e-3)


def least_rss(y, *columns):
    """By linear least squares, at the best of a grid along which the columns may vary."""
    design = np.stack(np.broadcast_arrays(*columns), axis=-1)
    return ((y - (design @ np.linalg.pinv(design)) @ y) ** 2).sum(axis=1).min()


def test_an_end_allows_for_a_breakpoint_that_would_do_better_elsewhere():
    x, breaks = np.linspace(0, 10, 16), np.linspace(0, 10, 6001)[:, None]
    y = 1 + x - 1.5 * np.maximum(x - 5, 0) + np.random.default_rng([2, 18]).normal(0, 0.4, 16)
    result = fit(pd.DataFrame({"x": x, "y": y}), "nonlinear", "y ~ a + b*x + c*max(x - m, 0)")
    for end in result.intervals["b"]:
        rss = least_rss(y - end * x, 1, np.maximum(x - breaks, 0))
        assert 12 * (rss / result.objective - 1) == pytest.approx(f.ppf(0.95, 1, 12), rel=1e-3)


def test_an_end_is_not_that_of_one_valley_where_another_lies_lower():
    x, others = np.repeat(np.geomspace(0.003, 300, 8), 2), np.geomspace(1e-3, 1e3, 3000)[:, None]
    y = 1 + 4 / (1 + x / 0.1) + 5 / (1 + x / 5) + np.random.default_rng(6).normal(0, 0.4, 16)
    result = fit(pd.DataFrame({"x": x, "y": y}), "nonlinear", "y ~ c + a/(1 + x/K) + b/(1 + x/L)")
    for end in (*result.intervals["K"], *result.intervals["L"]):
        rss = least_rss(y, 1, 1 / (1 + x / end), 1 / (1 + x / np.vstack([others, -1.001 * others])))
        assert 11 * (rss / result.objective - 1) == pytest.approx(f.ppf(0.95, 1, 11), rel=1e-2)


def test_intervals_cover_the_truth_as_often_as_they_claim():
    random, count, doses = np.random.default_rng(1), 1500, np.tile(np.geomspace(0.01, 100, 8), 2)
    frame = pd.DataFrame({"g": np.arange(count).repeat(16), "x": np.tile(doses, count)})
    frame["y"] = 10 + 90 / (1 + (2 / frame.x) ** 1.2) + random.normal(0, 3, len(frame))
    levels = fit(frame, "nonlinear", "y ~ x", curve="dose-response", by="g").groups.values()
    for place, truth in enumerate([10, 100, 2, 1.2, 2 * 9 ** (1 / 1.2)]):
        ends = np.array([level.table[place].interval for level in levels])
        assert 0.93 <= np.mean((ends[:, 0] <= truth) & (truth <= ends[:, 1])) <= 0.97


def test_no_p_value_where_zero_is_no_hypothesis(indometh):
    result = fit(indometh, "nonlinear", "conc ~ A*exp(-k*time) + floor")
    assert [name for name, p in result.p_values.items() if p is not None] == ["floor"]


def test_a_curve_predicts_and_reads_off_unknowns(puromycin):
    new = {"predict": {"conc": [0.04, None]}, "invert": {"rate": [100, 500, 200]}}
    result = fit(puromycin, "nonlinear", CURVE, where=TREATED, **new)
    first, missing = result.predictions
    assert first.interval == pytest.approx((71.064066, 92.348246))
    assert first.prediction_interval == pytest.approx((55.121444, 108.29087))
    inside, beyond, high = result.inverted
    assert inside.estimate == pytest.approx(0.056903755)
    low, up = predict(result, pd.DataFrame({"conc": inside.interval}))
    assert (low.prediction_interval[1], up.prediction_interval[0]) == pytest.approx((100, 100))
    assert (missing.estimate, beyond.estimate, high.interval[1]) == (None, None, np.inf)
    assert Spec.from_dict(result.run.spec.to_dict()) == result.run.spec


def test_each_unknown_is_read_from_its_own_group(puromycin):
    result = fit(puromycin, "nonlinear", "rate ~ Vm[state]*conc/(K + conc)")
    found = invert(result, pd.DataFrame({"rate": 100, "state": ["untreated", "treated"]}))
    assert [x.estimate for x in found] == pytest.approx(
        [5.797183 / (Vm - 100) for Vm in (166.6041, 208.63007)]
    )
    with pytest.raises(InputError, match="also needs state"):
        invert(result, pd.DataFrame({"rate": [100]}))
    with pytest.raises(InputError, match="that varies"):
        fit(puromycin, "nonlinear", "rate ~ a*conc", where="conc == 0.02", invert={"rate": [60]})


def test_regressions_predict_and_have_robust_errors():
    crabs = EXAMPLES["crabs"].load().frame
    theirs = smf.poisson("satell ~ weight + C(color)", crabs).fit(disp=0, cov_type="HC0")
    ours = fit(crabs, "poisson", "satell ~ weight + C(color)", robust=True, predict=crabs[:3])
    assert ours.std_errors["weight"] == pytest.approx(theirs.bse["weight"] * np.sqrt(173 / 168))
    assert [row.estimate for row in ours.predictions] == pytest.approx(theirs.predict(crabs[:3]).tolist())
    line = smf.ols("weight ~ width", crabs).fit()
    ours = fit(crabs, "linear", "weight ~ width", predict=crabs[:1])
    assert ours.predictions[0].prediction_interval == pytest.approx(
        line.get_prediction(crabs[:1]).conf_int(obs=True)[0]
    )
    assert fit(crabs, "linear", "weight ~ width", robust=True).std_errors["width"] == pytest.approx(
        line.HC1_se["width"]
    )


def test_curves_and_tables_agree_with_the_fit(puromycin):
    result = fit(puromycin, "nonlinear", "rate ~ Vm[state]*conc/(K + conc)", weights="1/rate")
    treated, _ = curves(result).series
    assert (treated.prediction[0] < treated.confidence[0]).all() and (
        treated.confidence[0] < treated.fit
    ).all()
    fitted, curve = (pd.DataFrame(TABLES[what](result)) for what in ("fitted", "curve"))
    assert (fitted.residual**2 / fitted.rate).sum() == pytest.approx(result.objective)
    assert curve[curve.state == "treated"].fitted.tolist() == pytest.approx(treated.fit)


@pytest.mark.parametrize(
    ("value", "error", "text"),
    [
        (1799.9512, 0.27, "1799.95"),
        (52345.6, 1234, "52300"),
        (2.8929e-8, 1.4e-9, "2.89e-8"),
        (0.00123, 5, "0.0012"),
    ],
)
def test_rounding_follows_the_standard_error(value, error, text):
    assert to_error(value, error) == text


def test_a_variance_that_underflows_is_not_given_as_zero():
    frame = pd.DataFrame({"x": np.arange(1, 6) * 1e140, "y": np.array([1, 3, 2, 5, 4]) * 1e-140})
    assert fit(frame, "linear", "y ~ x").std_errors is None


def test_a_ratio_whose_divisor_could_be_zero_has_an_open_interval(puromycin):
    assert fit(puromycin, "nonlinear", CURVE + "; s = 1/(Vm - 180)").derived["s"]["interval"][1] == np.inf
