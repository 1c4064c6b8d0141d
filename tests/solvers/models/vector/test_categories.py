"""Published values are from R's polr."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

from solvers import InputError, Spec, build, fit


def test_the_ordinal_model_agrees_with_r(data):
    result = fit(data("ordinal"), "ordinal", "rating ~ temp + contact")
    assert list(result.estimates) == ["1|2", "2|3", "3|4", "4|5", "temp[T.warm]", "contact[T.yes]"]
    assert result.run.end == pytest.approx([-1.3443834, 1.2508088, 3.4668869, 5.0064042, 2.503102, 1.5277977])
    assert (result.objective, result.std_errors["4|5"]) == pytest.approx((-86.4919233656, 0.73090634))


def test_the_multinomial_model_agrees_with_statsmodels(table):
    result = fit(table, "multinomial", "grade ~ x + z")
    peer = sm.MNLogit(table.grade, sm.add_constant(table[["x", "z"]])).fit(disp=False)
    assert list(result.estimates)[:4] == ["mid.Intercept", "mid.x", "mid.z", "top.Intercept"]
    assert result.run.end == pytest.approx(peer.params.to_numpy().T.ravel())
    assert list(result.std_errors.values()) == pytest.approx(peer.bse.to_numpy().T.ravel())


@pytest.mark.parametrize("shift", [-900, 900])
def test_a_level_far_out_in_a_tail_keeps_its_digits(shift):
    objective = build(pd.DataFrame({"y": [0, 1, 2]}), Spec("ordinal", "y ~ 1")).objective
    with np.errstate(all="ignore"):
        value = objective.value(np.array([[shift - 0.5, shift + 0.5]]))[0]
    assert value == pytest.approx(1_800 - np.log(1 - np.exp(-1)), rel=1e-14)


def test_ordinal_separation_names_the_levels(data):
    result = fit(data("ordinal-separation"), "ordinal", "gear ~ am + wt")
    assert (result.cause, result.culprits) == ("separation", ["am"])
    assert result.message.startswith(
        "All 19 rows with am = 0 have gear = 3 or 4, and all 13 rows with am = 1"
    )


def test_an_empty_cell_is_cured_by_a_merger(table):
    result = fit(table[(table.g != "c") | (table.grade != "top")], "multinomial", "grade ~ x + g")
    assert (result.cause, result.culprits) == ("separation", ["g"])
    assert "with g = c have grade other than top" in result.message
    assert [remedy.description.split()[0] for remedy in result.remedies] == ["Add", "Merge", "Drop"]


def test_two_columns_that_separate_only_together(table):
    frame = table.assign(grade=table.grade.mask(table.x + table.z > 1.5, "apart"))
    result = fit(frame, "multinomial", "grade ~ x + z + g", remedies=False)
    assert (result.culprits, "rows with grade = apart" in result.message) == (["x", "z"], True)


@pytest.mark.parametrize("model", ["ordinal", "multinomial"])
@pytest.mark.parametrize("place", range(5))
def test_an_empty_level_is_named_and_left_out(table, model, place):
    levels = ["low", "mid", "top", "very"]
    result = fit(table, model, "grade ~ x", levels=[*levels[:place], "none", *levels[place:]])
    assert (result.verdict, result.message[:24]) == ("no-optimum", "No row has grade = none.")
    assert result.remedies[0].estimates == pytest.approx(fit(table, model, "grade ~ x").estimates)


@pytest.mark.parametrize("level", ["low", "top"])
def test_a_level_of_no_weight_is_empty_too(table, level):
    result = fit(table.assign(w=1 * (table.grade != level)), "ordinal", "grade ~ x", weights="w")
    fewer = fit(table[table.grade != level], "ordinal", "grade ~ x")
    assert result.remedies[0].objective == pytest.approx(fewer.objective)


def test_labels_may_hold_commas_and_pluses(table):
    frame = table.assign(grade=table.grade.replace({"low": "no, never", "very": "3+"}))
    result = fit(frame, "ordinal", "grade ~ x", levels="no, never, mid, top+3+")
    assert list(result.estimates) == ["no, never|mid", "mid|top+3+", "x"]
    assert not result.notices
    assert "3+ < mid < no, never < top" in fit(frame, "ordinal", "grade ~ x").notices[0]


@pytest.mark.parametrize(
    ("levels", "words"), [("low,mid,top", "leave out 'very'"), ("low,mid+low,top,very", "twice")]
)
def test_levels_must_list_each_once(table, levels, words):
    with pytest.raises(InputError, match=words):
        fit(table, "ordinal", "grade ~ x", levels=levels)


def test_a_measurement_is_no_multinomial_response(table):
    with pytest.raises(InputError, match="240 levels in 240 rows"):
        fit(table, "multinomial", "z ~ x")


@pytest.mark.parametrize("bound", [{"low|mid": (3, 4)}, {"top|very": (-4, -3), "low|mid": (-9, 9)}])
def test_a_bounded_threshold_carries_the_others_along(table, bound):
    result = fit(table, "ordinal", "grade ~ x", bound=bound)
    assert (result.verdict, result.at_bound) == ("converged", True)


def test_thresholds_start_in_order_or_the_fault_is_named(table):
    assert fit(table, "ordinal", "grade ~ x", start={"mid|top": 9}).verdict == "converged"
    result = fit(table, "ordinal", "grade ~ x", start={"low|mid": 1, "mid|top": 0})
    assert (result.verdict, result.culprits) == ("undefined", ["low|mid", "mid|top"])
