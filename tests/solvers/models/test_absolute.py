from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linprog

import datasets
from solvers import fit
from solvers.core.errors import InputError

STACKLOSS = pd.read_csv(Path(datasets.__file__).parent / "examples/data/stackloss.csv")
STACKLOSS = STACKLOSS.rename(columns={"stack_loss": "y"})
ANSWER = np.array([-13693, 287, 198, -21]) / 345  # The plane through rows 2, 8, 16 and 18.


def absolute(frame=STACKLOSS, formula="y ~ .", **settings):
    return fit(frame, "absolute", formula, **settings)


def program(frame, bounds=None):
    """The same fit as a linear program."""
    design = np.column_stack([np.ones(len(frame)), frame.drop(columns="y")])
    rows, size = design.shape
    return {
        "c": np.r_[np.zeros(size), np.ones(2 * rows)],
        "A_eq": np.hstack([design, np.eye(rows), -np.eye(rows)]),
        "b_eq": frame.y,
        "bounds": (bounds or [(None, None)] * size) + [(0, None)] * 2 * rows,
    }


@pytest.mark.parametrize("start", [{}, {"Intercept": 1e6, "air_flow": -50}])
def test_mm_descends_to_the_exact_corner(start):
    result = absolute(start=start)
    assert (result.verdict, result.method) == ("converged", "mm")
    np.testing.assert_allclose(result.run.end, ANSWER, rtol=1e-11)
    assert (np.diff(result.run.trace.objective) <= 0).all()
    assert "Zero is a subgradient" in [check.name for check in result.checks]


def test_standard_errors_estimate_the_spread_of_the_median():
    y = np.random.default_rng(0).normal(size=20_001)
    result = absolute(pd.DataFrame({"y": y}), "y ~ 1")
    assert result.estimates["Intercept"] == pytest.approx(np.median(y), abs=1e-15)
    assert result.std_errors["Intercept"] == pytest.approx(np.sqrt(np.pi / 2 / len(y)), rel=0.05)


def test_standard_errors_agree_with_r():
    """From summary(rq(stack.loss ~ ., data = stackloss), se = "ker"), with quantreg 5.94."""
    errors = [14.0597364302, 0.2435027476, 0.5789433050, 0.1814216984]
    assert list(absolute().std_errors.values()) == pytest.approx(errors, rel=1e-8)


def test_other_methods_arrive_or_are_refused():
    result = absolute(method="nelder-mead")
    assert result.objective == pytest.approx(absolute().objective) or result.verdict != "converged"
    with pytest.raises(InputError, match="kinks"):
        absolute(method="newton")


def test_a_run_cut_short_is_unfinished_and_has_no_standard_errors():
    result = absolute(max_iter=2)
    assert (result.verdict, result.std_errors) == ("unfinished", None)
    assert result.remedies[0].objective == pytest.approx(absolute().objective)


def test_the_median_of_an_even_number_is_a_whole_stretch():
    result = absolute(pd.DataFrame({"y": [1.0, 2, 5, 9]}), "y ~ 1")
    assert (result.verdict, result.culprits) == ("not-unique", ["Intercept"])
    assert "from 2 to 5" in result.message
    assert absolute(pd.DataFrame({"y": [1.0, 2, 2, 9]}), "y ~ 1").verdict == "converged"


def test_a_level_face_names_only_the_group_at_fault_and_offers_its_middle():
    result = absolute(pd.DataFrame({"g": list("aaabbbb"), "y": [1.0, 2, 3, 4, 6, 8, 9]}), "y ~ g")
    assert (result.verdict, result.culprits) == ("not-unique", ["g[T.b]"])
    assert result.remedies[0].estimates == pytest.approx({"Intercept": 2, "g[T.b]": 5})


def test_a_face_of_several_dimensions_is_named_whole_and_pinned():
    result = absolute(pd.DataFrame({"g": list("aabbbcc"), "y": [1.0, 3, 4, 5, 9, 6, 8]}), "y ~ g")
    assert result.culprits == ["Intercept", "g[T.b]", "g[T.c]"]
    assert (result.checks[-1].value, list(result.remedies[0].spec.fix)) == (2, ["g[T.b]", "g[T.c]"])


def test_collinear_columns_are_named():
    result = absolute(STACKLOSS.assign(total=STACKLOSS.air_flow + STACKLOSS.water_temp))
    assert (result.verdict, result.cause) == ("not-unique", "collinear")
    assert "total = air_flow + water_temp" in result.message
    assert result.objective == pytest.approx(absolute().objective)


def test_a_wild_outlier_does_not_move_the_fit():
    result = absolute(STACKLOSS.assign(y=STACKLOSS.y + 1e13 * (STACKLOSS.index == 3)))
    assert result.verdict == "converged"
    np.testing.assert_allclose(result.run.end, ANSWER, rtol=1e-9)


@pytest.mark.parametrize("slope", [0.0, 0.1])
def test_an_exact_fit_converges_without_standard_errors(slope):
    x = np.arange(30.0)
    result = absolute(pd.DataFrame({"x": x, "y": slope * x}))
    assert (result.verdict, result.std_errors) == ("converged", None)
    assert result.estimates == pytest.approx({"Intercept": 0, "x": slope}, abs=1e-15)


def test_bounds_fixed_values_and_weights():
    result = absolute(bound={"air_flow": (None, 0.5)}, fix={"acid_conc": 0.1})
    wanted = linprog(**program(STACKLOSS, [(None, None), (None, 0.5), (None, None), (0.1, 0.1)]))
    assert (result.estimates["air_flow"], result.at_bound) == (0.5, True)
    assert result.objective == pytest.approx(wanted.fun, rel=1e-10)
    counts = np.arange(21) % 3
    repeated = linprog(**program(STACKLOSS.loc[STACKLOSS.index.repeat(counts)]))
    assert absolute(STACKLOSS.assign(w=counts), weights="w").objective == pytest.approx(repeated.fun)


def test_many_rows_end_on_a_corner_whose_multipliers_prove_it():
    random = np.random.default_rng(0)
    design = np.column_stack([np.ones(40_000), random.normal(size=(40_000, 3))])
    y = design.sum(axis=1) + random.lognormal(size=40_000)
    result = absolute(pd.DataFrame(design[:, 1:]).add_prefix("x").assign(y=y))
    residuals = y - design @ result.run.end
    exact = np.abs(residuals) < 1e-12
    assert (result.verdict, exact.sum()) == ("converged", 4)
    assert np.abs(np.linalg.solve(design[exact].T, np.sign(residuals[~exact]) @ design[~exact])).max() < 1


@pytest.mark.parametrize("seed", range(40))
def test_verdicts_agree_with_a_linear_program_in_any_units(seed):
    """Odd seeds have whole numbers, and so many ties and level faces. Even seeds are healthy."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(random.integers(12, 60), random.integers(1, 4)))
    frame = pd.DataFrame(x).add_prefix("x").assign(y=x.sum(axis=1) + random.standard_t(2, len(x)))
    frame = frame.round() if seed % 2 else frame
    units = 10.0 ** random.integers(-8, 9, frame.shape[1])
    result, task = absolute(frame * units, remedies=False), program(frame)
    best = linprog(**task).fun
    aim = random.normal(size=len(task["c"])) * (task["c"] == 0)
    face = task | {"A_ub": [task["c"]], "b_ub": [best + 1e-10]}
    width = -sum(linprog(**face | {"c": sign * aim}).fun for sign in (1, -1))
    assert result.objective / units[-1] == pytest.approx(best, rel=1e-9)
    assert (result.verdict, result.notices) == ("not-unique" if width > 1e-5 else "converged", [])
