import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA

from datasets import EXAMPLES
from solvers import fit

RANDOM = np.random.default_rng(0)
SOURCES = np.column_stack(
    [RANDOM.choice([-1.0, 1.0], 3_000), RANDOM.laplace(size=3_000), RANDOM.random(3_000)]
)
MIXED = pd.DataFrame(SOURCES @ RANDOM.normal(size=(3, 3)) + 50, columns=["a", "b", "c"])


def weights(result):
    return np.array(list(result.estimates.values()))


@pytest.mark.parametrize("component", [1, 2, 3])
def test_pca_agrees_with_scikit_learn(component):
    peer, result = PCA().fit(MIXED), fit(MIXED, "pca", "~ .", component=component)
    assert result.verdict == "converged"
    assert result.objective == pytest.approx(peer.explained_variance_[component - 1])
    assert weights(result) == pytest.approx(peer.components_[component - 1], abs=1e-8)
    assert result.std_errors is None


def test_pca_of_more_columns_than_rows():
    wide = pd.DataFrame(np.random.default_rng(1).normal(size=(6, 15))).add_prefix("x")
    for component in (1, 5):
        peer, result = PCA().fit(wide), fit(wide, "pca", "~ .", component=component)
        assert result.verdict == "converged"
        assert weights(result) == pytest.approx(peer.components_[component - 1], abs=1e-8)
    for component in (6, 15):  # Six rows vary in only five ways.
        assert fit(wide, "pca", "~ .", component=component).verdict == "not-unique"


def test_a_column_in_tiny_units_keeps_its_component():
    result = fit(MIXED * [1e-9, 1e6, 1], "pca", "~ .", component=3)
    unexplained = 1 / np.linalg.inv(MIXED.cov())[0, 0]
    assert result.objective == pytest.approx(1e-18 * unexplained, rel=1e-6, abs=0)


def test_plain_newton_can_land_on_the_wrong_component():
    start = dict(zip("abc", PCA().fit(MIXED).components_[1] + 0.02, strict=True))
    result = fit(MIXED, "pca", "~ .", method="newton", start=start)
    assert result.verdict == "wrong-extremum"
    assert "principal component 2" in result.message
    assert result.remedies[0].objective == pytest.approx(PCA().fit(MIXED).explained_variance_[0])


@pytest.mark.parametrize("component", [1, 2])
def test_tied_variances_are_not_unique(component):
    cross = pd.DataFrame(np.vstack([np.diag([2, 2, 1]), -np.diag([2, 2, 1])]), columns=["a", "b", "c"])
    result = fit(cross * 0.1 + 7, "pca", "~ .", component=component)
    assert (result.verdict, result.culprits) == ("not-unique", ["a", "b"])


def test_ica_recovers_each_source_once_with_unit_variance():
    found = np.array([MIXED.to_numpy() @ weights(fit(MIXED, "ica", "~ .", component=k)) for k in (1, 2, 3)])
    assert np.cov(found) == pytest.approx(np.eye(3), abs=1e-6)
    assert (np.abs(np.corrcoef(found, SOURCES.T)[:3, 3:]).max(axis=0) > 0.99).all()


def test_ica_finds_the_best_of_many_nearly_tied_sources():
    random = np.random.default_rng(8)
    sources = random.laplace(size=(5_000, 20))
    frame = pd.DataFrame(sources @ random.normal(size=(20, 20))).add_prefix("x")
    standard = (sources - sources.mean(axis=0)) / sources.std(axis=0, ddof=1)
    contrasts = (np.log(np.cosh(standard)).mean(axis=0) - 0.3745672) ** 2
    assert fit(frame, "ica", "~ .").objective >= contrasts.max()


def test_a_lesser_source_is_a_local_optimum():
    result = fit(MIXED, "ica", "~ .", start=fit(MIXED, "ica", "~ .", component=2).estimates)
    assert result.verdict == "local-optimum"


def test_normal_data_have_no_source_to_trust():
    result = fit(
        pd.DataFrame(np.random.default_rng(1).normal(size=(500, 3)), columns=["a", "b", "c"]), "ica", "~ ."
    )
    assert "no real source" in result.caution


def test_ica_names_collinear_columns():
    result = fit(MIXED.assign(total=MIXED.a + MIXED.b), "ica", "~ .")
    assert (result.verdict, result.cause, result.culprits) == ("not-unique", "collinear", ["a", "b", "total"])
    assert result.remedies[0].description == "Drop total"


def test_all_components_are_those_of_prcomp():
    frame = EXAMPLES["pca"].load().frame
    formula = "~ Murder + Assault + UrbanPop + Rape"
    result = fit(frame, "pca", formula, standardize=True, all_components=True)
    listed = {name: entry["estimate"] for name, entry in result.derived.items()}
    sds = [listed[f"PC{k} variance"] ** 0.5 for k in range(1, 5)]
    assert sds == pytest.approx([1.5748783, 0.9948694, 0.5971291, 0.4164494])
    assert (listed["PC2.UrbanPop"], listed["PC3.Rape"]) == pytest.approx((0.8728062, 0.8177779))
    scree = result.run.problem.report.charts(result.run.end)[2]
    assert scree.layers[0].y == pytest.approx([62.006, 24.744, 8.914, 4.336], abs=1e-3)
