import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm
from sklearn.mixture import GaussianMixture

from solvers import fit

RANDOM = np.random.default_rng(0)
TWO = pd.DataFrame({"x": np.append(RANDOM.normal(55, 6, 100), RANDOM.normal(80, 5, 200))})
EVEN = {"weight1": 0.5, "weight2": 0.5, "mean1": 70, "mean2": 70, "sd1": 10, "sd2": 10}


def test_agrees_with_scikit_learn_in_order_of_mean():
    peer = GaussianMixture(
        2, tol=1e-14, reg_covar=0, max_iter=999, means_init=[[50], [80]], random_state=0
    ).fit(TWO)
    wanted = np.column_stack([peer.weights_, peer.means_, np.sqrt(peer.covariances_[:, 0])]).ravel()
    result = fit(TWO, "mixture", "~ x")
    assert list(result.estimates.values()) == pytest.approx(wanted, rel=1e-5)
    assert result.objective == pytest.approx(peer.score(TWO) * len(TWO))


def test_one_component_has_the_textbook_standard_errors():
    errors, sd = fit(TWO, "mixture", "~ x", components=1).std_errors, TWO.x.std(ddof=0)
    assert (errors["mean1"], errors["sd1"]) == pytest.approx((sd / 300**0.5, sd / 600**0.5))


def test_weights_count_as_repeats():
    counts = np.arange(300) % 3
    weighted = fit(TWO.assign(n=counts), "mixture", "~ x", weights="n")
    repeated = fit(TWO.loc[TWO.index.repeat(counts)], "mixture", "~ x")
    assert weighted.estimates == pytest.approx(repeated.estimates)
    assert weighted.std_errors == pytest.approx(repeated.std_errors)


def test_em_keeps_to_fixed_values_and_bounds_and_never_loses_ground():
    limits = {"fix": {"mean1": 80, "weight1": 0.5}, "bound": {"sd2": (9, None)}}
    em, newton = (fit(TWO, "mixture", "~ x", method=method, **limits) for method in ("em", "auto"))
    assert (em.verdict, em.at_bound, em.estimates["sd2"]) == ("converged", True, 9)
    assert em.estimates == pytest.approx(newton.estimates)
    assert np.diff(em.run.trace.objective).min() > -1e-9


@pytest.mark.parametrize("method", ["auto", "em"])
@pytest.mark.parametrize(
    ("rows", "scale", "shift"), [(200, 1, 0), (200, 1e-6, 0), (200, 1, 1e8), (6_000, 1, 0)]
)
def test_clipped_readings_collapse(method, rows, scale, shift):
    values = np.minimum(np.random.default_rng(1).normal(size=rows), 1.2)
    result = fit(pd.DataFrame({"x": values * scale + shift}), "mixture", "~ x", method=method)
    assert (result.verdict, result.cause, result.culprits) == ("no-optimum", "collapse", ["sd2"])
    assert list(result.evidence.rows) == list(np.flatnonzero(values == 1.2))
    assert [remedy.description[:9] for remedy in result.remedies] == ["Keep ever", "Use fewer"]


def test_a_finite_component_on_clipped_and_rounded_values_gets_a_caution():
    values = np.minimum(np.random.default_rng(31).normal(np.repeat([0, 4], 200)), 4.7).round(1)
    result = fit(pd.DataFrame({"x": values}), "mixture", "~ x")
    assert f"the {(values == 4.7).sum()} rows with x = 4.7" in result.caution


def test_a_start_on_a_lone_row_is_cured_by_the_automatic_one():
    result = fit(TWO, "mixture", "~ x", method="em", start=EVEN | {"mean2": TWO.x.max(), "sd2": 0.01})
    assert result.cause == "collapse"
    assert not result.remedies[0].changes_model


def test_a_wild_row_is_named_and_can_be_left_out():
    result = fit(pd.DataFrame({"x": [*TWO.x, 1e4]}), "mixture", "~ x")
    assert (result.cause, list(result.evidence.rows)) == ("collapse", [300])
    assert result.remedies[-1].description == "Leave out row 301"
    assert result.remedies[-1].objective == pytest.approx(fit(TWO, "mixture", "~ x").objective)


@pytest.mark.parametrize("means", [(45, 50), (60, 95)])
def test_a_poor_start_does_not_lose_a_component(means):
    result = fit(TWO, "mixture", "~ x", start=EVEN | {"mean1": means[0], "mean2": means[1]})
    assert result.verdict == "converged"


def test_a_start_that_loses_a_component_is_admitted_and_cured():
    result = fit(TWO, "mixture", "~ x", start=EVEN | {"mean1": 85, "mean2": 95})
    assert (result.verdict, result.cause) == ("stalled", "start")
    assert result.remedies[0].objective == pytest.approx(fit(TWO, "mixture", "~ x").objective)


def test_a_chance_cluster_does_not_spoil_a_healthy_fit():
    frame = pd.DataFrame(
        {
            "x": np.concatenate(
                [
                    norm.ppf(np.linspace(0.01, 0.99, 60)) * 1.0,
                    norm.ppf(np.linspace(0.01, 0.99, 60)) + 3,
                    1.5 + 1e-7 * np.arange(3),
                ]
            )
        }
    )
    result = fit(frame, "mixture", "~ x")
    assert result.verdict == "converged"
    assert min(result.estimates["sd1"], result.estimates["sd2"]) > 0.8


def test_a_real_narrow_component_is_found():
    random = np.random.default_rng(2)
    result = fit(
        pd.DataFrame({"x": np.append(random.normal(0, 5, 300), random.normal(2, 0.01, 60))}), "mixture", "~ x"
    )
    assert (result.verdict, result.caution) == ("converged", "")
    assert result.estimates["sd2"] == pytest.approx(0.01, rel=0.3)


@pytest.mark.parametrize(("start", "words"), [(EVEN, "are the same"), (EVEN | {"mean2": 700}, "2 is empty")])
def test_repeated_and_empty_components_are_named(start, words):
    result = fit(TWO, "mixture", "~ x", method="em", start=start)
    assert (result.verdict, result.cause) == ("stalled", "start")
    assert words in result.message
    assert result.remedies[0].objective == pytest.approx(fit(TWO, "mixture", "~ x").objective)


def test_many_components_stop_at_the_first_collapse():
    result = fit(TWO, "mixture", "~ x", components=166, remedies=False)
    assert result.cause == "collapse"
    assert result.iterations <= 60


def test_many_real_components_are_all_found():
    x = np.repeat(12.0 * np.arange(40), 25) + np.tile(norm.ppf(np.linspace(0.02, 0.98, 25)), 40)
    result = fit(pd.DataFrame({"x": x}), "mixture", "~ x", components=40)
    assert result.verdict == "converged"
    assert list(result.estimates.values())[1::3] == pytest.approx(12.0 * np.arange(40), abs=1e-6)
