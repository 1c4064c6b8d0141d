import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

from datasets import EXAMPLES
from main import main
from solvers import InputError, Spec, build, compare, fit, fit_spec, named_curve
from solvers.answers.batch import Deferred

CURVE, SEPARATE = "rate ~ Vm*conc/(K + conc)", "rate ~ Vm[state]*conc/(K[state] + conc)"


@pytest.mark.parametrize(
    "other", ["rate ~ Vm[state]*conc/(K + conc)", "rate ~ conc/(a*(1 + b*conc)); a ~ state"]
)
def test_nested_curves_get_the_f_test_however_they_are_written(puromycin, other):
    found = fit(puromycin, "nonlinear", SEPARATE, against=other).comparison
    assert (found.test, found.statistic, found.p) == (
        "F",
        pytest.approx(1.7181689),
        pytest.approx(0.20555227),
    )
    assert "no need for this model's 1 extra parameter" in found.conclusion


def test_a_smaller_model_that_is_no_special_case_gets_no_test(puromycin):
    found = compare(fit(puromycin, "nonlinear", SEPARATE), fit(puromycin, "linear", "rate ~ conc"))
    assert found.test is None and found.other_aic == pytest.approx(
        smf.ols("rate ~ conc", puromycin).fit().aic + 2
    )
    assert found.other_aicc - found.other_aic == pytest.approx(24 / 19)


def test_likelihoods_get_the_likelihood_ratio_test_on_the_same_rows():
    crabs = EXAMPLES["crabs"].load().frame.astype({"width": float})
    crabs.loc[3, "width"] = np.nan
    large, small = (
        smf.poisson(f"satell ~ {x}", crabs.dropna()).fit(disp=0) for x in ("weight + width", "weight")
    )
    found = fit(crabs, "poisson", "satell ~ weight + width", against="satell ~ weight").comparison
    assert (found.test, found.statistic) == ("likelihood-ratio", pytest.approx(2 * (large.llf - small.llf)))
    with pytest.raises(InputError, match="different rows"):
        fit(crabs, "poisson", "satell ~ weight", against="satell ~ weight + width")
    with pytest.raises(InputError, match="different responses"):
        fit(crabs, "linear", "weight ~ color", against="log(weight) ~ color")


@pytest.mark.parametrize(
    ("small", "large", "nested"),
    [
        ("exponential(rate)", "weibull(shape, scale)", True),
        ("normal(m, s)", "student_t(df, m, scale)", True),
        ("gamma(shape, rate)", "normal(a + b*conc, s)", False),
        ("normal(m, s)", "gev(m, s, k)", False),
    ],
)
def test_distributions_with_one_mean_need_not_be_nested(small, large, nested):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"y": 9 + random.standard_t(4, 80), "conc": random.random(80)})
    found = fit(frame, "likelihood", f"y ~ {large}", against=f"y ~ {small}").comparison
    assert found.test == ("likelihood-ratio" if nested else None)


def test_nesting_needs_the_same_noise_but_not_the_same_terms():
    crabs = EXAMPLES["crabs"].load().frame
    large = fit(crabs, "negative-binomial", "satell ~ weight + width")
    assert compare(large, fit(crabs, "negative-binomial", "satell ~ I(weight + width)")).degrees == 1
    assert compare(fit(crabs, "poisson", "satell ~ weight"), fit(crabs, "linear", "satell ~ 1")).test is None


def test_each_level_has_its_own_fit_and_its_own_new_rows(puromycin):
    result = fit(
        puromycin,
        "nonlinear",
        CURVE,
        by="state",
        predict={"conc": [9e9, 9e9], "state": ["untreated", "treated"]},
    )
    assert result.groups["untreated"].std_errors == pytest.approx({"Vm": 6.4802455, "K": 0.0077818752})
    assert result.estimates["Vm[treated]"] == pytest.approx(212.68374)
    assert [row.estimate for row in result.predictions] == pytest.approx([160.28005, 212.68374])


@pytest.fixture
def plate():
    random, doses = np.random.default_rng(0), np.tile(np.geomspace(1e-9, 1e-4, 8), 2)
    frame = pd.DataFrame({"well": np.arange(14).repeat(16), "dose": np.tile(doses, 14)})
    frame["y"] = 100 / (1 + frame.dose / 10 ** random.uniform(-7.5, -5.5, 14)[frame.well])
    frame.loc[frame.well == 3, "y"] = -np.log(frame.dose)  # It never levels off.
    frame["y"] += random.normal(0, 3, len(frame)) * (frame.well != 3)
    frame.loc[(frame.well == 5) | (frame.index % 37 == 0), "y"] = np.nan
    return frame.sample(frac=1, random_state=0)


def test_a_batch_gives_what_each_level_would_alone(plate):
    result = fit(
        plate,
        "nonlinear",
        "y ~ dose",
        curve="inhibition",
        by="well",
        weights="1 + (dose > 1e-7)",
        remedies=False,
    )
    batched = [level for level in result.groups.values() if level.result and isinstance(level.run, Deferred)]
    assert len(batched) >= 10
    for level in batched[:4]:
        alone = fit_spec(plate, level.spec)
        assert (alone.verdict, alone.rows_used, alone.rows_dropped) == (
            level.verdict,
            level.rows_used,
            level.rows_dropped,
        )
        for part in ("estimates", "std_errors", "statistics"):
            assert getattr(level, part) == pytest.approx(getattr(alone, part), rel=1e-5)
        assert np.array([row.interval for row in level.table]) == pytest.approx(
            np.array([row.interval for row in alone.table]), rel=1e-4, abs=0
        )
        assert level.sketch().y_label == "y"
    assert result.verdict == result.groups["3"].verdict != "converged"
    assert result.groups["5"].verdict == "refused" and "3 and 5 did not converge" in result.message
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["groups"].keys() == result.groups.keys()


def test_the_command_line_writes_tables_keeps_new_rows_and_protects_them(
    puromycin, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    puromycin.to_csv("p.csv", index=False)
    (tmp_path / "new.csv").write_text("conc\n0.04\n")
    words = [
        "fit",
        "p.csv",
        "--model",
        "nonlinear",
        "--formula",
        CURVE,
        "--by",
        "state",
        "--predict",
        "new.csv",
    ]
    assert main([*words, "--csv", "predictions=new.csv"]) == 2
    assert main([*words, "--save", "new.csv"]) == 2
    assert (tmp_path / "new.csv").read_text() == "conc\n0.04\n"
    assert main([*words, "--save", "p.nscope"]) == 0
    assert main(["fit", "p.nscope", "--csv", "predictions=out.csv"]) == 0
    assert pd.read_csv("out.csv").set_index("level").estimate["treated"] == pytest.approx(81.706156)


def test_rounding_is_no_evidence_for_a_larger_model():
    frame = pd.DataFrame({"x": np.arange(1.0, 9), "y": 3 * np.exp(-0.3 * np.arange(1.0, 9))})
    assert fit(frame, "nonlinear", "y ~ a*exp(-k*x)", against="y ~ a*exp(-k*x) + c").comparison.p == 1


@pytest.mark.parametrize(
    "levels", [["a\"b'c", "x\ny"], [True, False], [-0.1, 1e-7], pd.date_range("2024-01-01", periods=2)]
)
def test_any_kind_of_column_can_split_the_rows(puromycin, levels):
    frame = puromycin.assign(state=[levels[int(state != "treated")] for state in puromycin.state])
    result = fit(frame, "nonlinear", CURVE, by="state", predict={"conc": [9e9], "state": [levels[1]]})
    assert result.predictions[0].estimate == pytest.approx(160.28005)


@np.errstate(all="ignore")
def test_a_sum_of_peaks_is_never_settled_by_the_batch():
    x = np.tile(np.linspace(0, 10, 30), 9)
    frame = pd.DataFrame(
        {"g": np.arange(9).repeat(30), "x": x, "y": np.exp(-((x - 3) ** 2)) + np.exp(-((x - 7) ** 2))}
    )
    problem = build(frame, Spec("nonlinear", named_curve("gaussian-peaks:2", "y ~ x", frame)))
    assert not len(problem.plate(np.arange(270).reshape(9, 30)).guess(np.random.default_rng(0)))
