"""Groups, row filters, weights and known errors. Reference values are from R's nls."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import curve_fit

from solvers import MODELS, InputError, build, fit, groupings, propose, regrouped
from solvers.core.charts import Line

CURVE = "rate ~ Vm*conc/(K + conc)"


def test_each_group_has_its_own_parameter_and_curve(puromycin):
    result = fit(puromycin, "nonlinear", "rate ~ Vm[state]*conc/(K + conc)")
    expected = {"Vm[treated]": 208.63007, "Vm[untreated]": 166.6041, "K": 0.05797183}
    assert result.estimates == pytest.approx(expected, rel=1e-6)
    lines = [x for x in result.run.problem.report.charts(result.run.end)[0].layers if isinstance(x, Line)]
    assert [line.group for line in lines] == ["treated", "untreated"]
    assert lines[1].y == pytest.approx(166.6041 * lines[1].x / (0.05797183 + lines[1].x), rel=1e-6)


def test_a_loss_takes_groups_and_a_regression_for_a_parameter(puromycin):
    result = fit(puromycin, "loss", "(rate - Vm*conc/(K + conc))^2; Vm ~ state")
    assert result.estimates["Vm.state[T.untreated]"] == pytest.approx(-42.025974, rel=1e-6)


def test_a_setting_for_all_levels_yields_to_one_for_a_level(puromycin):
    formula = "rate ~ Vm[state]*conc/(K[state] + conc)"
    result = fit(puromycin, "nonlinear", formula, fix={"K[treated]": 0.07, "K": 0.05}, start={"Vm": 100})
    assert (result.estimates["K[treated]"], result.estimates["K[untreated]"]) == (0.07, 0.05)
    assert result.start["Vm[treated]"] == result.start["Vm[untreated]"] == 100


def test_a_fault_is_blamed_on_its_group(puromycin):
    straight = pd.DataFrame({"conc": [0.1, 0.2, 0.4, 0.8, 1.0], "rate": [9, 20, 39, 82, 104], "state": "odd"})
    formula = "rate ~ Vm[state]*conc/(K[state] + conc)"
    result = fit(
        pd.concat([puromycin, straight]), "nonlinear", formula, bound={"K": (0, None)}, remedies=False
    )
    assert (result.cause, set(result.culprits)) == ("runaway", {"Vm[odd]", "K[odd]"})


def test_many_groups_need_no_start():
    random, doses = np.random.default_rng(0), np.tile(np.geomspace(1e-9, 1e-4, 10), 2)
    truth = 10 ** random.uniform(-8, -5.5, 8)
    frame = pd.DataFrame({"g": np.repeat(np.arange(8), 20), "d": np.tile(doses, 8)})
    frame["y"] = 100 / (1 + frame.d / truth[frame.g]) + random.normal(0, 2, 160)
    result = fit(frame, "nonlinear", "y ~ top[g]/(1 + (d/ec50[g])^hill[g])")
    assert [result.estimates[f"ec50[{g}]"] for g in range(8)] == pytest.approx(truth, rel=0.25)


@pytest.mark.parametrize("model", [name for name, model in MODELS.items() if model.needs_data])
def test_every_model_heeds_a_condition(model):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.uniform(1, 2, (60, 2)), columns=["a", "b"])
    frame = frame.assign(
        time=frame.b, g=list("pqrs") * 15, n=random.poisson(2, 60), event=random.integers(2, size=60)
    )
    spec = propose(frame, model)
    problem = build(frame, spec.from_dict(spec.to_dict() | {"where": "a > 1.3", "exclude": [1]}))
    assert problem.rows.tolist() == [row for row in np.flatnonzero(frame.a > 1.3) if row]


def test_weights_may_be_an_expression(puromycin):
    result = fit(puromycin, "nonlinear", CURVE, where='state == "treated"', weights="1/rate^2")
    assert result.std_errors == pytest.approx({"Vm": 12.183627, "K": 0.008783718}, rel=1e-5)


def test_known_errors_are_not_rescaled(puromycin):
    frame = puromycin.assign(sd=2 + puromycin.rate / 20)
    result = fit(frame, "nonlinear", CURVE, errors="sd")
    _, covariance = curve_fit(
        lambda x, v, k: v * x / (k + x), frame.conc, frame.rate, [200, 0.1], frame.sd, True
    )
    assert list(result.std_errors.values()) == pytest.approx(np.sqrt(covariance.diagonal()), rel=1e-4)
    assert "error bars allow" in " ".join(result.notices)
    assert "wrong way round" in " ".join(fit(frame, "nonlinear", CURVE, weights="sd").notices)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"where": "conc > 9"}, "No row meets"),
        ({"where": "dose > 1"}, "In --where: There is no column"),
        ({"errors": "conc - 0.02"}, "above zero, but row 1"),
        ({"errors": "conc", "weights": "conc"}, "not both"),
    ],
)
def test_bad_settings_are_named(puromycin, settings, words):
    with pytest.raises(InputError, match=words):
        fit(puromycin, "nonlinear", CURVE, **settings)


def test_a_parameter_is_made_separate_and_shared_again():
    columns, shared = ["y", "x", "cell line"], "y ~ top/(1 + K/x); half = 2*K"
    separate = regrouped(shared, columns, "K", "cell line")
    assert separate == "y ~ top/(1 + K[`cell line`]/x); half = 2*K[`cell line`]"
    assert groupings(separate + "; shift = K[b]/K[a]", columns) == {"top": "", "K": "cell line"}
    assert regrouped(separate + "; shift = K[b]/K[a]", columns, "K", "") == shared
