"""Mixed models: lme4's answers, the likelihood written out in full, and each failure named."""

import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.linalg import block_diag
from scipy.optimize import minimize

from datasets import EXAMPLES
from solvers import InputError, Spec, build, fit
from solvers.models import propose

FOLDER = Path(__file__).parent
LME4 = tomllib.loads((FOLDER / "lme4.toml").read_text())
SLOPES = "Reaction ~ Days + (Days | Subject)"


def table(name):
    example = next((each for each in EXAMPLES.values() if each.data == name), None)
    return example.load().frame if example else pd.read_csv(FOLDER / f"{name}.csv")


def simulated(seed=0, rows=120, groups=12):
    random = np.random.default_rng(seed)
    g, h, (x, z, noise) = (
        random.integers(groups, size=rows),
        random.integers(11, size=rows),
        random.normal(size=(3, rows)),
    )
    eta = 0.5 * x + random.normal(size=groups)[g] + 0.5 * random.normal(size=11)[h]
    frame = pd.DataFrame({"g": g, "h": h, "x": x, "z": z, "row": np.arange(rows), "y": eta + noise})
    return frame.assign(count=random.poisson(np.exp(eta)), yes=random.binomial(1, 1 / (1 + np.exp(-eta))))


@pytest.mark.parametrize("name", LME4)
def test_answers_are_those_of_lme4(name):
    case = LME4[name]
    result = fit(table(case["data"]), "mixed", case["formula"], **case["options"])
    assert (result.verdict, result.at_bound) == ("converged", case["singular"])
    assert result.objective == pytest.approx(case["objective"], abs=1e-5)
    fixed = list(result.estimates)[: len(case["coefficients"])]
    assert result.estimates == pytest.approx(
        dict(zip(fixed, case["coefficients"], strict=True)) | case["spreads"], rel=1e-4
    )
    assert [result.std_errors[name] for name in fixed] == pytest.approx(case["std_errors"], rel=1e-3)
    assert bool(result.caution) == case["singular"]


def written_out(frame, terms, point, family):
    """The log-likelihood from dense matrices. Each term is its columns and its grouping."""
    beta, rest, columns, blocks = point[:2], list(point[2:]), [], []
    for values, groups in terms:
        size, pairs = values.shape[1], np.triu_indices(values.shape[1], 1)
        deviations, upper = np.array([rest.pop(0) for _ in range(size)]), np.zeros((size, size))
        upper[pairs] = [rest.pop(0) for _ in pairs[0]]
        for level in np.unique(groups):
            columns.append(values * (groups == level)[:, None])
            blocks.append((upper + upper.T + np.eye(size)) * np.outer(deviations, deviations))
    design = np.column_stack([np.ones(len(frame)), frame.x])
    scaled = np.hstack(columns) @ np.linalg.cholesky(block_diag(*blocks))
    if family == "gaussian":
        covariance, residuals = scaled @ scaled.T + rest[0] ** 2 * np.eye(len(frame)), frame.y - design @ beta
        logs = sum(
            np.linalg.slogdet(x)[1] for x in (covariance, design.T @ np.linalg.solve(covariance, design))
        )
        return (
            -(
                logs
                + residuals @ np.linalg.solve(covariance, residuals)
                + (len(frame) - 2) * np.log(2 * np.pi)
            )
            / 2
        )
    modes = np.zeros(scaled.shape[1])
    for _ in range(20):
        mean = 1 / (1 + np.exp(-design @ beta - scaled @ modes))
        precision = scaled.T * (mean * (1 - mean)) @ scaled + np.eye(len(modes))
        modes += np.linalg.solve(precision, scaled.T @ (frame.yes - mean) - modes)
    return (
        np.log(np.where(frame.yes, mean, 1 - mean)).sum()
        - (modes @ modes + np.linalg.slogdet(precision)[1]) / 2
    )


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
@pytest.mark.parametrize(
    "right", ["(x + z | g)", "(x | g) + (z | h)", "(1 | g) + (x | g:h)", "(1 | h) + (0 + x | h) + (1 | g)"]
)
def test_the_likelihood_and_its_derivatives_are_those_of_the_dense_formula(right, family):
    frame = simulated(rows=90, groups=5)
    one, x, z, g, h = np.ones(90), *(frame[name].to_numpy() for name in "xzgh")
    terms = {
        "(x + z | g)": [((one, x, z), g)],
        "(x | g) + (z | h)": [((one, x), g), ((one, z), h)],
        "(1 | g) + (x | g:h)": [((one,), g), ((one, x), 100 * g + h)],
        "(1 | h) + (0 + x | h) + (1 | g)": [((one,), h), ((x,), h), ((one,), g)],
    }[right]
    terms = [(np.column_stack(values), groups) for values, groups in terms]
    formula = f"{'y' if family == 'gaussian' else 'yes'} ~ x + {right}"
    objective = build(frame, Spec("mixed", formula, {"family": family})).objective
    points = np.random.default_rng(1).uniform(0.2, 0.6, (3, len(objective.names)))
    assert -objective.value(points) == pytest.approx(
        [written_out(frame, terms, p, family) for p in points], rel=1e-10
    )
    geometry, point = objective.geometry, points[:1]
    step = 1e-3 * np.random.default_rng(2).normal(size=geometry.dimension)
    local = objective.local(point, "exact")
    ahead, behind = objective.value(point + geometry.displacement(point, np.array([step, -step])))
    assert (ahead - behind) / 2 == pytest.approx(local.gradient[0] @ step, rel=1e-3)
    assert ahead + behind - 2 * local.value[0] == pytest.approx(step @ local.curvature[0] @ step, rel=1e-3)


def test_the_units_and_origin_of_a_column_change_nothing():
    frame = table("sleepstudy")
    wild = frame.assign(Days=frame.Days * 86_400 + 1.7e9, Reaction=frame.Reaction / 1e6)
    plain, result = (fit(each, "mixed", SLOPES, ml=True) for each in (frame, wild))
    assert (result.verdict, result.at_bound, result.caution) == ("converged", False, "")
    assert result.objective == pytest.approx(plain.objective + 180 * np.log(1e6), abs=1e-5)
    assert result.std_errors["Days"] * 86_400e6 == pytest.approx(plain.std_errors["Days"], rel=1e-4)


@pytest.mark.parametrize("method", ["trust-region", "damped-newton", "bfgs"])
def test_a_start_on_the_wrong_side_of_the_boundary_arrives(method):
    start = {"sd(Intercept|Subject)": 1, "sd(Days|Subject)": 90, "cor(Intercept,Days|Subject)": -0.99}
    result = fit(table("sleepstudy"), "mixed", SLOPES, start=start, method=method)
    assert (result.verdict, result.objective) == ("converged", pytest.approx(LME4["slopes"]["objective"]))


def test_a_correlation_fixed_at_zero_is_the_double_bar():
    result = fit(table("sleepstudy"), "mixed", SLOPES, ml=True, fix={"cor(Intercept,Days|Subject)": 0})
    assert (result.verdict, result.objective) == (
        "converged",
        pytest.approx(LME4["uncorrelated"]["objective"]),
    )


def test_every_coefficient_may_be_fixed():
    frame = table("cbpp")
    result = fit(
        frame, "mixed", "cbind(incidence, well) ~ (1 | herd)", family="binomial", fix={"Intercept": -2}
    )
    assert (result.verdict, result.estimates["Intercept"]) == ("converged", -2)


def test_a_deviation_fixed_at_zero_cannot_keep_a_free_correlation():
    with pytest.raises(InputError, match="means nothing"):
        fit(table("sleepstudy"), "mixed", SLOPES, fix={"sd(Days|Subject)": 0})


def test_uncorrelated_slopes_far_from_zero_reach_their_distant_optimum():
    frame = simulated(rows=300).eval("y = y + 3*sin(g)*x\nyear = x + 200")
    result = fit(frame, "mixed", "y ~ year + (year || g)")
    near = fit(frame, "mixed", "y ~ year + (1 | g)")
    assert result.verdict == "converged"
    assert result.objective > near.objective + 50


def test_more_effects_than_rows_are_named():
    result = fit(
        simulated(seed=1, rows=12, groups=4), "mixed", "y ~ x + (x | g) + (z | h)", ml=True, remedies=False
    )
    assert "12 rows are too few for" in " ".join(result.notices)


def test_groups_that_nearly_separate_get_a_caution():
    frame = simulated(rows=160, groups=40).eval("yes = (g % 2 == 1) != (row == 0)")
    result = fit(frame, "mixed", "yes ~ 1 + (1 | g)", family="binomial")
    assert "every outcome is the same" in result.caution


def test_a_perfect_correlation_that_matters_becomes_one_slope_about_the_crossing():
    frame = simulated(seed=5, rows=200).eval("y = 3*sin(g)*(x - 1.5) + 0.3*z")
    result = fit(frame, "mixed", "y ~ x + (x | g)")
    assert "lines cross at x = 1.5" in result.caution
    [remedy] = result.remedies
    assert remedy.spec.formula.startswith("y ~ x + (0 + I(x - 1.5")
    assert remedy.objective == pytest.approx(result.objective, abs=0.1)


def test_the_pictures_show_each_level():
    result = fit(table("orange"), "mixed", "circumference ~ age + (age | Tree)", remedies=False)
    report, end = result.run.problem.report, result.run.end
    lines, _, effects = report.charts(end)
    assert np.isnan(lines.layers[1].y).sum() == 4  # The gaps between five trees.
    assert np.corrcoef(effects.layers[0].x, effects.layers[0].y)[0, 1] == pytest.approx(-1)
    assert np.abs(effects.layers[0].y).max() == pytest.approx(9.937, rel=1e-3)  # From lme4's ranef.


def test_rows_of_no_weight_or_with_gaps_are_left_out():
    frame = simulated().assign(
        w=lambda f: (f.g != 11) * (f.row > 3) * 1.0, h=lambda f: f.h.where(f.row != 50)
    )
    result = fit(frame, "mixed", "y ~ x + (1 | g) + (1 | h)", weights="w")
    assert result.rows_dropped == 1
    assert result.estimates == pytest.approx(
        fit(frame[frame.w > 0].dropna(), "mixed", "y ~ x + (1|g) + (1|h)").estimates
    )


def test_random_effects_do_not_count_as_parameters():
    frame = simulated(rows=24_000, groups=8_000)
    result = fit(frame, "mixed", "y ~ x + (1 | g/h)")
    assert result.verdict == "converged"
    assert result.estimates["sd(Intercept|g)"] == pytest.approx(1, abs=0.05)


def test_predictions_and_comparisons_are_those_of_lme4():
    frame, rows = table("sleepstudy"), pd.DataFrame({"Days": [4]})
    result = fit(frame, "mixed", SLOPES, predict=rows, against="Reaction ~ Days + (1 | Subject)")
    [found] = result.predictions
    assert (found.estimate, found.std_error) == pytest.approx((293.274249, 8.555575), rel=1e-4)
    assert (result.comparison.statistic, result.comparison.degrees) == (pytest.approx(42.83681), 2)
    with pytest.raises(InputError, match="same fixed terms"):
        fit(frame, "mixed", SLOPES, against="Reaction ~ 1 + (Days | Subject)")


def test_a_remedy_keeps_a_grouping_that_varies():
    frame = simulated(seed=0, rows=48, groups=6).eval("y = y - 0.5*x")
    frame["y"] += (0.45 - 1) * frame.groupby("g").y.transform("mean")
    result = fit(frame, "mixed", "y ~ x + (z | g)")
    assert result.at_bound and result.estimates["sd(Intercept|g)"] > 0
    assert [remedy.spec.formula for remedy in result.remedies] == ["y ~ x + (1 | g)"]


def test_the_proposed_grouping_is_the_subject():
    assert propose(table("sleepstudy"), "mixed").formula.endswith(" + (1 | Subject)")


def test_the_automatic_start_is_an_estimate():
    run = fit(table("sleepstudy"), "mixed", SLOPES).run
    assert run.start[:2] == pytest.approx(run.end[:2], rel=0.01)  # Balanced groups: least squares is exact.
    assert run.trace.points[:, 2].max() < 2 * run.end[2]


def test_a_zero_variance_is_named_and_dropped():
    result = fit(table("dyestuff2"), "mixed", "Yield ~ 1 + (1 | Batch)")
    assert "sd(Intercept|Batch) is 0" in result.caution
    assert [(each.spec.model, each.spec.formula) for each in result.remedies] == [("linear", "Yield ~ 1")]


def test_a_perfect_correlation_is_named_and_the_remedy_keeps_what_matters():
    result = fit(table("orange"), "mixed", "circumference ~ age + (age | Tree)")
    assert "cor(Intercept,age|Tree) is -1" in result.caution
    assert [each.spec.formula for each in result.remedies] == ["circumference ~ age + (0 + age | Tree)"]


def test_three_effects_reach_a_boundary_that_no_single_correlation_shows():
    frame = simulated(seed=3)
    frame["y"] += np.random.default_rng(0).normal(size=12)[frame.g] * frame.x
    result = fit(frame, "mixed", "y ~ x + (x + z | g)")
    assert (result.verdict, result.at_bound) == ("converged", True)
    assert "only 2 independent ways" in result.caution
    objective = result.run.problem.objective

    def by_cholesky(values):
        factor = np.zeros((3, 3))
        factor[np.tril_indices(3)] = values[2:8]
        deviations = np.linalg.norm(factor, axis=1)
        correlations = (factor @ factor.T / np.outer(deviations, deviations))[np.triu_indices(3, 1)]
        return objective.value(np.r_[values[:2], deviations, correlations, abs(values[8])][None])[0]

    assert result.objective == pytest.approx(-minimize(by_cholesky, np.full(9, 0.5)).fun, abs=1e-5)
    assert [each.spec.formula for each in result.remedies] == ["y ~ x + (1 + x || g)"]


@pytest.mark.parametrize(
    ("formula", "family", "words", "remedy"),
    [
        ("y ~ x + (1 | g) + (1 | row)", "gaussian", "row has only one row", "y ~ x + (1 | g)"),
        ("yes ~ x + (1 | row)", "binomial", "row has only one row", "yes ~ x"),
        ("y ~ C(g) + (1 | g)", "gaussian", "fixed terms already account", "y ~ C(g)"),
        ("y ~ (1 | g) + (1 | twin)", "gaussian", "g and twin divide the rows", "y ~ 1 + (1 | g)"),
        ("y ~ x + (odd | g)", "gaussian", "odd never changes within", "y ~ x + (1 | g)"),
        ("y ~ x + (visit | pair)", "gaussian", "enough distinct rows", None),
        ("y ~ x + I(2*x) + (1 | g)", "gaussian", "I(2*x) = 2*x", "y ~ x + (1 | g)"),
    ],
)
def test_what_the_data_cannot_tell_apart_is_named(formula, family, words, remedy):
    frame = simulated().eval("twin = -g\nodd = g % 2\npair = row // 2\nvisit = row % 2")
    result = fit(frame, "mixed", formula, family=family)
    assert result.verdict == "not-unique"
    assert words in result.message
    assert remedy is None or result.remedies[0].spec.formula == remedy


def test_one_count_for_each_level_is_no_fault():
    result = fit(simulated(), "mixed", "count ~ x + (1 | row)", family="poisson")
    assert (result.verdict, result.caution) == ("converged", "")


def test_separation_by_a_fixed_term_is_proved():
    frame = simulated().assign(arm=lambda f: np.where((f.yes == 1) & (f.z > 0), "new", "old"))
    result = fit(frame, "mixed", "yes ~ x + arm + (1 | g)", family="binomial")
    assert (result.verdict, result.cause, result.culprits) == ("no-optimum", "separation", ["arm"])
    assert result.remedies[0].spec.formula == "yes ~ x + (1 | g)"


def test_separation_by_the_groups_themselves_is_named():
    result = fit(simulated().eval("yes = g % 2"), "mixed", "yes ~ x + (1 | g)", family="binomial")
    assert (result.verdict, result.cause, result.culprits) == (
        "no-optimum",
        "separation",
        ["sd(Intercept|g)"],
    )


def test_effects_that_predict_every_row_end_the_run_and_are_named():
    """Each group has its own threshold in x. Laplace's approximation would peak at deviations of hundreds."""
    frame = simulated(rows=24, groups=4).eval("yes = (x > (g - 1.5) / 2) == (g % 2 == 1)")
    result = fit(frame, "mixed", "yes ~ x + (x | g) + (z | h)", family="binomial", remedies=False)
    assert (result.verdict, result.cause) == ("no-optimum", "separation")
    assert "predict yes perfectly in all 24 rows" in result.message
    assert np.abs(result.run.start).max() < 10 and result.iterations < 30


def test_a_start_among_vast_effects_is_not_blamed_on_the_data():
    start = {"sd(Intercept|g)": 1e4, "sd(x|g)": 1e4}
    result = fit(simulated(), "mixed", "yes ~ x + (x | g)", family="binomial", start=start, remedies=False)
    assert result.verdict == "converged"


def test_no_search_is_claimed_where_none_was_made():
    def searched(rows):
        checks = fit(simulated(rows=rows), "mixed", "yes ~ x + (1 | g)", family="binomial").checks
        return any("other starts" in check.detail for check in checks)

    assert searched(120) and not searched(10_000)


@pytest.mark.parametrize("response", ["x + sin(g)", "2*x"])
def test_a_fit_with_no_noise_left_has_no_optimum(response):
    result = fit(simulated().eval(f"y = {response}"), "mixed", "y ~ x + (1 | g)")
    assert (result.verdict, result.cause, result.culprits) == ("no-optimum", "collapse", ["sd(residual)"])


def test_very_little_noise_is_no_fault():
    result = fit(simulated().eval("y = x + sin(g) + 1e-5*z"), "mixed", "y ~ x + (1 | g)")
    assert (result.verdict, result.caution) == ("converged", "")
    assert result.estimates["sd(residual)"] == pytest.approx(1e-5, rel=0.2)


@pytest.mark.parametrize(
    ("formula", "words", "marked"),
    [
        ("y ~ x", "needs a random term", "y ~ x"),
        ("y ~ x | g", "brackets of its own", "|"),
        ("y ~ x*(1 | g)", "brackets of its own", "|"),
        ("y ~ (1 | gg) + x", "no column named 'gg'", "gg"),
        ("y ~ (1 | g) + xx", "no column named 'xx'", "xx"),
        ("y ~ (1 | g) + (x | g)", "in the model twice", "(x | g)"),
        ("y ~ (0 | g)", "needs effects", "(0 | g)"),
        ("y ~ (1 | I(0*g))", "only one level", "(1 | I(0*g))"),
        ("y ~ (y | g)", "y is the response", "(y | g)"),
    ],
)
def test_a_bad_formula_is_refused_at_its_fault(formula, words, marked):
    with pytest.raises(InputError, match=words) as refusal:
        fit(simulated(), "mixed", formula)
    assert formula[slice(*refusal.value.span)] == marked
