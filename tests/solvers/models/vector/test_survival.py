"""Published values are from R's coxph and survreg."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import logsumexp

from solvers import InputError, Spec, build, fit
from solvers.models import propose


@pytest.mark.parametrize(
    ("terms", "family", "objective", "name", "wanted"),
    [
        ("age + sex + ph.ecog", "cox", -729.2301213749, "sex", (-0.55261239553, 0.16773905378)),
        ("age + ph.ecog + strata(sex)", "cox", -628.7709395012, "age", (0.010566254601, 0.0092413738931)),
        ("age + sex", "weibull", -1147.0544314319, "scale", (0.75405094766, 0.04666313999)),
    ],
)
def test_agrees_with_r(data, terms, family, objective, name, wanted):
    for event in ("status", "event = status + 1"):
        result = fit(data("survival"), "survival", f"Surv(time, {event}) ~ {terms}", family=family)
        assert result.objective == pytest.approx(objective)
        assert (result.estimates[name], result.std_errors[name]) == pytest.approx(wanted)


@pytest.mark.parametrize("slope", [0.5, -40, 3_000])
def test_the_partial_likelihood_is_exact_however_far_apart_the_risks(table, slope):
    wanted = 0.0
    for (g, time), tied in table[table.event == 1].groupby(["g", "time"]):
        rows = table[(table.g == g) & (table.time >= time)]
        for k in range(len(tied)):
            wanted += logsumexp(slope * rows.x, b=1 - rows.index.isin(tied.index) * k / len(tied))
        wanted -= slope * tied.x.sum()
    objective = build(table, Spec("survival", "Surv(time, event) ~ x + strata(g)")).objective
    assert objective.value(np.array([[slope]]))[0] == pytest.approx(wanted, rel=1e-12)


@pytest.mark.parametrize("family", ["cox", "weibull"])
def test_a_group_with_no_events(data, family):
    result = fit(data("no-events"), "survival", "Surv(time, status) ~ rx*sex", family=family)
    assert result.cause == "separation"
    assert result.message.startswith("All 50 rows with rx = 1 and sex = m have no event.")
    assert result.remedies[0].description == (
        "Use Firth's correction" if family == "cox" else "Add a ridge penalty"
    )


def test_a_column_that_orders_the_events_within_strata(table):
    frame = table.assign(rank=table.time + 100 * (table.g == "a"))
    result = fit(frame, "survival", "Surv(time, event) ~ x + rank + strata(g)")
    assert (result.culprits, "rank puts the events in perfect order" in result.message) == (["rank"], True)
    assert result.remedies[-1].spec.formula == "Surv(time, event) ~ x + strata(g)"
    assert fit(frame, "survival", "Surv(time, event) ~ x + rank").verdict == "converged"


def test_firths_correction_adds_half_an_event_to_each_side():
    """With one event and two rows at risk, the partial likelihood is that of one toss of a coin."""
    frame = pd.DataFrame({"time": [1, 2], "event": [1, 0], "x": [1, 0]})
    result = fit(frame, "survival", "Surv(time, event) ~ x", firth=True)
    assert (result.estimates["x"], result.std_errors["x"]) == pytest.approx((np.log(3), (3 / 16) ** -0.5))


def test_a_column_that_is_constant_in_each_stratum(table):
    result = fit(table.assign(dose=0.1 * table.w), "survival", "Surv(time, event) ~ x + dose + strata(w)")
    assert (result.cause, result.culprits, result.remedies[0].description) == (
        "collinear",
        ["dose"],
        "Drop dose",
    )


def test_events_with_no_other_row_at_risk(table):
    result = fit(table.assign(own=table.index), "survival", "Surv(time, event) ~ x + strata(own)")
    assert (result.verdict, result.culprits) == ("not-unique", ["x"])


def test_a_relation_among_columns_far_from_zero(table):
    frame = table.assign(born=1950.3 + table.x, age=60.1 + table.z).eval("year = born + age")
    result = fit(frame, "survival", "Surv(time, event) ~ born + age + year + strata(g) - 1")
    assert "year = born + age" in result.message


def test_events_that_can_be_fitted_exactly():
    frame = pd.DataFrame({"time": [5, 9, 2, 3], "event": [1, 1, 0, 0], "x": [0, 1, 0, 1]})
    result = fit(frame, "survival", "Surv(time, event) ~ x", family="weibull")
    assert (result.cause, result.culprits) == ("collapse", ["scale"])
    assert result.remedies[0].spec.options["family"] == "exponential"
    outlasting = frame.assign(time=[5, 9, 7, 3])
    assert fit(outlasting, "survival", "Surv(time, event) ~ x", family="weibull").verdict == "converged"


def test_the_observed_curve_is_kaplan_and_meiers():
    frame = pd.DataFrame({"time": [1, 2, 2, 3, 4], "event": [1, 1, 0, 1, 0]})
    run = fit(frame, "survival", "Surv(time, event) ~ 1", family="exponential").run
    curve, steps = run.problem.report.charts(run.end)[0].layers
    np.testing.assert_allclose(steps.y[::2], [1, 0.8, 0.6, 0.3, 0.3])
    np.testing.assert_allclose(curve.y, np.exp(-curve.x * 3 / 12))


@pytest.mark.parametrize(
    ("formula", "family", "words"),
    [
        ("time ~ x", "cox", r"must be Surv\(time, event\)"),
        ("Surv(w, time, event) ~ x", "cox", "Start times"),
        ("Surv(time, w) ~ x", "cox", "such as w == 3"),
        ("Surv(time, w > 5) ~ x", "cox", "Every row is censored"),
        ("Surv(time, event) ~ x*strata(g)", "cox", "a term of its own"),
        ("Surv(time, event) ~ strata(g)", "cox", "nothing to estimate"),
        ("Surv(time - 1, event) ~ x", "weibull", "must be above zero"),
    ],
)
def test_bad_input_is_explained(table, formula, family, words):
    with pytest.raises(InputError, match=words):
        fit(table, "survival", formula, family=family)


def test_a_table_of_lifetimes_proposes_its_formula(data):
    assert propose(data("survival"), "survival").formula == "Surv(time, status) ~ age + sex + ph.ecog"
    assert not propose(data("ordinal"), "survival").formula
