"""Generalized linear models against statsmodels, published values and their own differences."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.stats import norm

from datasets import EXAMPLES
from solvers import InputError, Spec, build, find_start, fit
from solvers.models.families.exponential import FAMILIES

RANDOM = np.random.default_rng(5)
TABLE = pd.DataFrame({"x": RANDOM.random(200), "z": RANDOM.random(200), "w": RANDOM.integers(1, 4, 200)})
MEAN = 0.3 + 0.2 * TABLE.x + 0.1 * TABLE.z
TABLE = TABLE.assign(
    gaussian=MEAN + 0.03 * RANDOM.normal(size=200),
    binomial=RANDOM.binomial(1, MEAN),
    poisson=RANDOM.poisson(20 * MEAN),
    gamma=RANDOM.gamma(8, MEAN),
)
PAIRS = [(name, link) for name, family in FAMILIES.items() for link in family.links]
LINKS = {"identity": "Identity", "log": "Log", "logit": "Logit", "probit": "Probit", "cloglog": "CLogLog"}
LINKS |= {"inverse": "InversePower", "sqrt": "Sqrt"}


@pytest.mark.filterwarnings("ignore::statsmodels.tools.sm_exceptions.DomainWarning")
@pytest.mark.parametrize(("family", "link"), PAIRS)
def test_agrees_with_statsmodels(family, link):
    result = fit(TABLE, "glm", f"{family} ~ x + z", family=family, link=link, weights="w")
    theirs = getattr(sm.families, family.title())(getattr(sm.families.links, LINKS[link])(), check_link=False)
    peer = sm.GLM(TABLE[family], sm.add_constant(TABLE[["x", "z"]]), theirs, var_weights=TABLE.w).fit(
        tol=1e-14
    )
    assert result.verdict == "converged"
    assert list(result.estimates.values()) == pytest.approx(peer.params.to_numpy(), rel=1e-5)
    assert list(result.std_errors.values()) == pytest.approx(peer.bse.to_numpy(), rel=1e-5)
    assert result.statistics["deviance"] == pytest.approx(peer.deviance)


@pytest.mark.parametrize(
    "spec",
    [
        *(Spec("glm", f"{family} ~ x + z", {"family": family, "link": link}) for family, link in PAIRS),
        Spec("linear", "gaussian ~ x + I(z + 1e6)", {"weights": "w", "ridge": 2}),
        Spec("logistic", "binomial ~ x + z", {"firth": True, "weights": "w"}),
        Spec("poisson", "poisson ~ x + offset(z)", {"firth": True}),
        Spec("glm", "poisson ~ x", {"cumulant": "exp(t) + t^2"}),
        Spec("nonlinear", "gamma ~ a*exp(b*x) + z^c", {"weights": "w"}),
        Spec("loss", "log(s) + ((gaussian - a*x)/s)^2", {"weights": "w"}),
        Spec("function", "cosh(x - 1)*exp(y^2) + x*y^2", {"maximize": False}),
    ],
    ids=lambda spec: f"{spec.model}{spec.options}",
)
def test_derivatives_match_differences(spec):
    problem, random = build(TABLE, spec), np.random.default_rng(0)
    best = np.array(list(fit(TABLE, spec.model, spec.formula, **spec.options).estimates.values()))
    frame = problem.geometry.frame_at(best)
    with np.errstate(all="ignore"):
        # An estimated dispersion is held still in the curvature, so that is exact only at the optimum.
        for point, order in ((best + frame @ random.normal(0, 0.01, len(best)), 1), (best, 2)):
            local, step = problem.objective.local(point[None], "exact"), random.normal(0, 1e-4, len(best))
            before, here, after = problem.objective.value(point + np.outer([-1, 0, 1], frame @ step))
            if order == 1:
                assert local.gradient[0] @ step == pytest.approx((after - before) / 2, rel=1e-3)
            else:
                assert step @ local.curvature[0] @ step == pytest.approx(after - 2 * here + before, rel=1e-3)


def test_firth_gives_heinze_and_schempers_estimates():
    frame = EXAMPLES["separation"].load().frame
    result = fit(frame, "logistic", "HG ~ NV + PI + EH", firth=True)
    assert result.estimates == pytest.approx(
        {"Intercept": 3.775, "NV": 2.929, "PI": -0.035, "EH": -2.604}, abs=1e-3
    )


def test_firth_adds_a_half_to_each_cell_of_a_table():
    frame = pd.DataFrame({"s": [0, 7], "f": [9, 2], "g": ["a", "b"]})
    result = fit(frame, "logistic", "cbind(s, f) ~ g - 1", firth=True)
    assert list(result.estimates.values()) == pytest.approx(np.log([0.5 / 9.5, 7.5 / 2.5]))


def test_collinear_relation_is_written_out_and_cured():
    frame = TABLE.assign(total=TABLE.x + TABLE.z)
    result = fit(frame, "linear", "gaussian ~ x + z + total + w")
    assert "total = x + z" in result.message
    assert result.culprits == ["x", "z", "total"]
    assert result.remedies[0].objective == pytest.approx(result.objective)
    assert fit(frame, "linear", "gaussian ~ x + z + total", fix={"x": 0}).verdict == "converged"


def test_a_bound_that_stops_separation_is_an_optimum():
    frame = pd.DataFrame({"x": range(8), "y": [0] * 4 + [1] * 4})
    result = fit(frame, "logistic", "y ~ x", bound={"x": (None, 3)})
    assert (result.verdict, result.at_bound) == ("converged", True)
    assert result.estimates == pytest.approx({"Intercept": -10.5, "x": 3})


def test_rows_without_weight_do_not_count():
    frame = TABLE.assign(w=TABLE.index % 2)
    weighted, cut = (
        fit(frame, "linear", "gaussian ~ x", weights="w"),
        fit(frame[1::2], "linear", "gaussian ~ x"),
    )
    assert weighted.std_errors == pytest.approx(cut.std_errors)


def test_the_start_is_inside_the_domain_without_an_intercept():
    spec = Spec("glm", "binomial ~ I(x + 0.1) + I(z - 0.9) - 1", {"family": "binomial", "link": "log"})
    problem = build(TABLE, spec)
    assert np.isfinite(problem.objective.shown(find_start(problem, spec)))


@pytest.mark.parametrize(
    ("model", "formula", "options", "words"),
    [
        ("poisson", "I(x - 1) ~ z", {}, "negative"),
        ("logistic", "w ~ x", {}, "two values"),
        ("glm", "binomial ~ x", {"family": "gamma"}, "positive"),
        ("glm", "poisson ~ x", {"family": "poisson", "link": "logit"}, "no logit link"),
        ("glm", "poisson ~ x", {"cumulant": "a*t"}, "one variable"),
        ("linear", "x ~ z", {"family": "poisson"}, "no option --family"),
        ("linear", "x ~ z", {"fix": {"z": 1, "Intercept": 0}}, "nothing to fit"),
        ("linear", "x ~ z", {"bound": {"z": (0, 1)}, "start": {"z": 2}}, "outside its range"),
    ],
)
def test_bad_input_says_what_to_change(model, formula, options, words):
    with pytest.raises(InputError, match=words):
        fit(TABLE, model, formula, **options)


def test_many_levels_and_merged_rows_give_the_plain_sums():
    frame = TABLE.assign(g=TABLE.index % 20, x=TABLE.x.round())
    result = fit(frame, "poisson", "poisson ~ C(g) + x", weights="w")
    dummies = sm.add_constant(pd.get_dummies(frame.g, drop_first=True, dtype=float).assign(x=frame.x))
    peer = sm.GLM(frame.poisson, dummies, sm.families.Poisson(), freq_weights=frame.w).fit(tol=1e-12)
    assert list(result.std_errors.values()) == pytest.approx(peer.bse.to_numpy())
    assert result.run.problem.objective.shown(np.tile(peer.params, (300, 1))) == pytest.approx(peer.llf)


@pytest.mark.parametrize(
    ("model", "formula"), [("poisson", "poisson ~ x + offset(o)"), ("logistic", "y ~ x")]
)
def test_a_large_batch_has_the_derivatives_of_its_points_one_by_one(model, formula):
    frame = TABLE.assign(x=TABLE.x.round(), o=TABLE.index % 2, y=TABLE.poisson > 1)
    problem = fit(frame, model, formula, weights="w").run.problem
    points = np.random.default_rng(0).normal(size=(600, 2))
    together = problem.objective.derivatives(points, "exact")
    for row in (0, 599):
        alone = problem.objective.derivatives(points[[row]], "exact")
        for whole, part in zip(together[:3], alone[:3], strict=True):
            assert whole[row] == pytest.approx(part[0], rel=1e-11)


def test_the_probit_likelihood_keeps_its_digits_in_both_tails():
    frame = pd.DataFrame({"x": [1.0, 2.0, -1.0], "y": [1, 1, 0]})
    problem = fit(frame, "glm", "y ~ x - 1", family="binomial", link="probit", remedies=False).run.problem
    slopes = np.array([[-300.0], [-8], [-0.3], [0], [2], [9], [30]])
    expected = norm.logcdf(slopes * [1, 2, 1]).sum(axis=1)
    assert problem.objective.shown(slopes) == pytest.approx(expected, rel=1e-11, abs=1e-30)


def test_a_typed_cumulant_for_measurements_estimates_their_dispersion():
    typed, linear = fit(TABLE, "glm", "poisson ~ x", cumulant="t^2/2"), fit(TABLE, "linear", "poisson ~ x")
    assert typed.std_errors == pytest.approx(linear.std_errors)
    counts = fit(TABLE, "glm", "poisson ~ x", cumulant="exp(t)")
    assert counts.std_errors == pytest.approx(fit(TABLE, "poisson", "poisson ~ x").std_errors)


@pytest.mark.parametrize(
    ("family", "link"), [("binomial", "logit"), ("binomial", "probit"), ("poisson", "log"), ("gamma", "log")]
)
def test_the_short_cuts_for_long_tables_cost_no_digits(family, link):
    settings = {"model": "glm", "formula": f"{family} ~ x + z", "family": family, "link": link}
    short, long = fit(TABLE, **settings), fit(pd.concat([TABLE] * 625), **settings)
    assert long.verdict == "converged"
    assert long.estimates == pytest.approx(short.estimates, rel=1e-7)
    if family != "gamma":  # Its dispersion has other degrees of freedom.
        assert [25 * error for error in long.std_errors.values()] == pytest.approx(
            list(short.std_errors.values())
        )


def test_a_perfect_fit_is_no_fault_where_the_objective_is_not_convex():
    result = fit(TABLE.assign(y=2 * TABLE.x + 1), "glm", "y ~ x", family="gamma", link="identity")
    assert result.verdict == "converged"
    assert result.estimates == pytest.approx({"Intercept": 1, "x": 2})
