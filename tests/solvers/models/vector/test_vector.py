"""What count, category and survival regressions have in common."""

import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

from datasets import EXAMPLES
from solvers import InputError, Spec, build, fit, fit_spec
from solvers.optimize.methods import METHODS, unsuitable
from solvers.scripts import Source, r_script

SPECS = [
    Spec("negative-binomial", "count ~ x + g + offset(z/9)", {"weights": "w"}),
    Spec("zero-inflated", "zeros ~ x + g | z", {"weights": "w"}),
    Spec("zero-inflated", "zeros ~ x | z:I(w > 1) + offset(x/9)", {"family": "negative-binomial"}),
    Spec("ordinal", "grade ~ x + g + offset(z/9)", {"weights": "w"}),
    Spec("ordinal", "grade ~ x", {"link": "probit", "levels": "very,top+mid,low"}),
    Spec("multinomial", 'grade ~ x + relevel(g, ref = "b")', {"weights": "w"}),
    Spec("multinomial", "w ~ x - 1", {"levels": "3,1,2"}),
    Spec("survival", "Surv(time, event) ~ x + g + offset(z/9)", {"weights": "w"}),
    Spec("survival", "Surv(time, event == 1) ~ strata(g, w) + x*z"),
    Spec("survival", "Surv(time, event) ~ x + strata(g)", {"family": "weibull", "weights": "w"}),
    Spec("survival", "Surv(time, event) ~ x + g", {"family": "lognormal"}),
    Spec("survival", "Surv(time/7) ~ x", {"family": "loglogistic"}),
    Spec("survival", "Surv(time, event) ~ x + offset(z/9)", {"family": "exponential"}),
]
PENALISED = [
    Spec("survival", "Surv(time, event) ~ x + z + strata(g)", {"firth": True, "weights": "w"}),
    Spec("ordinal", "grade ~ x + g", {"ridge": 2}),
]
PLAIN = {
    "negative-binomial": "count ~ {}",
    "zero-inflated": "zeros ~ {} | 1",
    "ordinal": "grade ~ {}",
    "multinomial": "grade ~ {}",
    "survival": "Surv(time, event) ~ {}",
}


def name(spec):
    return f"{spec.model} {spec.formula}"


@pytest.mark.skipif(not shutil.which("Rscript"), reason="Rscript is not on the PATH")
def test_r_gives_the_same_estimates(table, tmp_path):
    """One process runs every script whose package is installed."""
    results = [fit_spec(table, spec) for spec in SPECS]
    ending = 'cat("\\n@@", sprintf("%.17g", estimates), "\\n")\n'
    (tmp_path / "all.R").write_text(
        "".join(
            f"tryCatch({{\n{r_script(result, Source(table))}{ending}}}, "
            'packageNotFoundError = function(e) cat("\\n@@\\n"))\n'
            for result in results
        )
    )
    done = subprocess.run(["Rscript", "--vanilla", tmp_path / "all.R"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    lines = [line.split()[1:] for line in done.stdout.splitlines() if line.startswith("@@")]
    for result, words in zip(results, lines, strict=True):
        assert (result.verdict, result.cautions) == ("converged", [])
        assert not words or result.run.end == pytest.approx([*map(float, words)], rel=1e-5, abs=1e-6)


@pytest.mark.parametrize("spec", SPECS + PENALISED, ids=name)
def test_derivatives_match_differences(table, spec):
    run = fit_spec(table, spec).run
    objective, point = run.problem.objective, 0.9 * run.end
    steps = 1e-5 * objective.geometry.basis.T
    here, ahead, behind = (
        objective.derivatives(x, "exact") for x in (point[None], point + steps, point - steps)
    )
    np.testing.assert_allclose(ahead.value, objective.value(point + steps), rtol=1e-13)
    np.testing.assert_allclose(here.gradient[0], (ahead.value - behind.value) / 2e-5, atol=1e-5)
    np.testing.assert_allclose(here.curvature[0], (ahead.gradient - behind.gradient) / 2e-5, atol=1e-4)


@pytest.mark.parametrize("spec", SPECS + PENALISED, ids=name)
def test_a_wild_point_spoils_neither_its_batch_nor_the_charts(table, spec):
    run = fit_spec(table, spec).run
    points = run.end * np.array([[np.nan], [1e200], [-50], [1]])
    with np.errstate(all="ignore"):
        local = run.problem.objective.derivatives(points, "exact")
        assert all(run.problem.report.charts(point) for point in points[1:])
    assert -local.value[-1] == pytest.approx(run.trace.objective[-1])
    assert np.abs(local.gradient[-1]).max() < 1e-4


@pytest.mark.parametrize("model", PLAIN)
def test_every_guarded_method_arrives(table, model):
    best = fit(table, model, formula := PLAIN[model].format("x"))
    for method in METHODS.values():
        if method.guarded and not unsuitable(method.name, best.run.problem.objective):
            assert fit(table, model, formula, method=method.name).objective == pytest.approx(best.objective)


@pytest.mark.parametrize("model", PLAIN)
def test_neither_units_nor_origin_matter(table, model):
    near, far = (fit(table, model, PLAIN[model].format(x)) for x in ("x + z", "I(x/1e7) + far"))
    assert (far.verdict, far.cautions) == ("converged", [])
    assert far.objective == pytest.approx(near.objective, abs=1e-7)


@pytest.mark.parametrize("model", PLAIN)
def test_a_row_of_no_weight_is_left_out(table, model):
    formula, kept = PLAIN[model].format("x + g"), table.w > 1
    weighted, fewer = (
        fit(table.assign(w=1 * kept), model, formula, weights="w"),
        fit(table[kept], model, formula),
    )
    assert weighted.estimates == pytest.approx(fewer.estimates, rel=1e-6)
    assert fit(table, model, formula, where="w > 1").estimates == pytest.approx(fewer.estimates, rel=1e-6)


@pytest.mark.parametrize("model", PLAIN)
def test_collinear_columns_are_named_and_dropped(table, model):
    frame = table.assign(both=table.x + table.z, h=table.g)
    for terms, fewer, culprit in (("x + z + both", "x + z", "both"), ("g + h", "g", "h[T.b]")):
        result = fit(frame, model, PLAIN[model].format(terms))
        assert (result.cause, culprit in result.culprits) == ("collinear", True)
        assert result.remedies[0].objective == pytest.approx(
            fit(frame, model, PLAIN[model].format(fewer)).objective
        )


@pytest.mark.parametrize("model", PLAIN)
def test_a_level_whose_rows_have_no_weight_is_named_alone(table, model):
    result = fit(table.assign(w=1 * (table.g != "c")), model, PLAIN[model].format("x + g"), weights="w")
    assert (result.cause, result.culprits) == ("collinear", ["g[T.c]"])
    assert "g[T.c] = 0." in result.message


@pytest.mark.parametrize("model", PLAIN)
def test_fixed_values_and_bounds_hold(table, model):
    formula, slope = PLAIN[model].format("x + z"), "mid.x" if model == "multinomial" else "x"
    fixed, bounded = (
        fit(table, model, formula, fix={slope: -1}),
        fit(table, model, formula, bound={slope: (None, -1)}),
    )
    assert (fixed.verdict, bounded.verdict, bounded.at_bound) == ("converged", "converged", True)
    assert bounded.objective == pytest.approx(fixed.objective)


@pytest.mark.parametrize("model", ["negative-binomial", "zero-inflated"])
def test_a_wild_row_of_no_weight_changes_nothing(table, model):
    frame = table.assign(x=table.x.mask(table.index == 0, 1e4), w=1 * (table.index > 0))
    weighted = fit(frame, model, PLAIN[model].format("x"), weights="w")
    assert weighted.estimates == pytest.approx(fit(table[1:], model, PLAIN[model].format("x")).estimates)


@pytest.mark.parametrize("family", ["poisson", "negative-binomial"])
def test_a_zero_whose_mean_overflows_is_an_extra_one(table, family):
    def slope(far):
        frame = pd.concat([table, pd.DataFrame({"x": [far], "zeros": [0]})])
        return fit(frame, "zero-inflated", "zeros ~ x | 1", family=family).estimates["x"]

    assert slope(1e4) == pytest.approx(slope(100))


def test_two_parameters_cannot_share_a_name(table):
    with pytest.raises(InputError, match="named theta"):
        build(table.assign(theta=table.x), Spec("negative-binomial", "count ~ theta"))


@pytest.mark.parametrize("model", PLAIN)
def test_a_long_table_gives_the_same_answer(table, model):
    formula, family = PLAIN[model].format("x + g"), {"family": "weibull"} if model == "survival" else {}
    short, long = (fit(frame, model, formula, **family) for frame in (table, pd.concat([table] * 220)))
    assert long.verdict == "converged"
    assert long.estimates == pytest.approx(short.estimates, rel=1e-6)


@pytest.mark.parametrize(
    ("model", "formula", "other", "test"),
    [
        *(
            (model, text.format("x + g"), text.format("x"), "likelihood-ratio")
            for model, text in PLAIN.items()
        ),
        ("zero-inflated", "zeros ~ g + x | 1", "zeros ~ 1 | g", None),  # It can match the means, but no more.
    ],
)
def test_only_nested_models_get_a_test(table, model, formula, other, test):
    assert fit(table, model, formula, against=other).to_dict()["comparison"]["test"] == test


@pytest.mark.parametrize(
    ("example", "row", "chances"),
    [
        ("ordinal", {"temp": "warm", "contact": "no"}, [0.020888, 0.201416, 0.501576, 0.200494, 0.075627]),
        ("multinomial-regression", {"Sepal.Length": 6}, [0.035950, 0.598454, 0.365596]),
    ],
)
def test_each_levels_chance_is_predicted_as_in_r(data, example, row, chances):
    spec, rows = Spec.from_dict(EXAMPLES[example].spec), pd.DataFrame([row, {}])
    result = fit(data(example), spec.model, spec.formula, predict=rows)
    known, blank = result.predictions
    assert list(known.chances.values()) == pytest.approx(chances, abs=1e-6)
    assert known.interval[0] < known.estimate == known.chances[known.level] == max(known.chances.values())
    assert (blank.level, blank.estimate) == (None, None)
    assert f"P({known.level})" in str(result)


def test_a_hazard_ratio_is_predicted_as_in_r(data):
    rows = pd.DataFrame({"age": [70], "ph.ecog": [2]})
    result = fit(data("survival"), "survival", "Surv(time, status) ~ age + ph.ecog", predict=rows)
    [found] = result.predictions
    assert (np.log(found.estimate), found.std_error / found.estimate) == pytest.approx((0.5500572, 0.1256192))
    assert "hazard ratio" in " ".join(result.notices)


def test_robust_errors_are_those_of_r_times_a_factor_for_few_rows(data):
    for family, size, wanted in (("cox", 2, 0.160174167834), ("weibull", 4, 0.121409553927)):
        result = fit(
            data("survival"), "survival", "Surv(time, status) ~ age + sex", family=family, robust=True
        )
        assert result.std_errors["sex"] == pytest.approx(wanted * (228 / (228 - size)) ** 0.5)
