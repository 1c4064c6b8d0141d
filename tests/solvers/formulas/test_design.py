import io
import random
import shutil
import subprocess

import formulaic
import numpy as np
import pandas as pd
import pytest

from datasets.table import labels
from solvers import fit
from solvers.core.errors import InputError
from solvers.formulas import Selection, design, parse, quantity, sole_category, where, without


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "y": rng.normal(size=40),
            "x": rng.uniform(1, 2, 40),
            "z": rng.normal(size=40),
            "k": rng.choice([2, 10, 3], 40),
            "g": rng.choice(["b", "a", "c"], 40),
            "h": rng.choice(["u", "v"], 40),
            "my x": rng.normal(size=40),
        }
    )


def assert_as_formulaic(formula, frame):
    expected, found = formulaic.model_matrix(formula, frame).rhs, design(formula, frame)
    assert found.names == tuple(expected.columns), formula
    np.testing.assert_allclose(found.matrix, expected.to_numpy(float), err_msg=formula)


@pytest.mark.parametrize(
    "right",
    [
        "x + g",
        "1",
        ".",
        ". - g",
        "g - 1",
        "0 + x + g + h",
        "x*g",
        "g:h",
        "g*h*x",
        "g/x",
        "C(k) + log(x)",
        "(x + g + h)**2",
        "`my x`:g + z",
        "x + g:h:x",
        "h:g + g - 1",
        "z:x + x + x",
        "C(k):x + C(g)",
        "x + z - (x + g) + h",
        "-1 + g + 1",
        "g - 0",
        "x - x + z + x",
        "x:z + h + g + 0",
    ],
)
def test_matrices_agree_with_formulaic(right, frame):
    assert_as_formulaic("y ~ " + right, frame)


def random_terms(rng, depth):
    if not depth:
        return rng.choice(["x", "z", "g", "h", "factor(k)", "I(z > 0)", "flag", "log(x)", 'I(g == "a")'])
    a, b = random_terms(rng, depth - 1), random_terms(rng, rng.randrange(depth))
    joined = f"{a} {rng.choice([*'+++-::**/', '%in%'])} {b}"
    return rng.choice(
        [joined] * 5 + [f"({joined})"] * 3 + [f"({a} + {b})^2", f"({joined} - 1)", f"(0 + {joined})"]
    )


@pytest.mark.skipif(not shutil.which("Rscript"), reason="Rscript is not on the PATH")
def test_random_formulas_mean_what_they_mean_in_r(tmp_path):
    rng, draw = random.Random(3), np.random.default_rng(1)
    frame = pd.DataFrame({"y": 1.0, "x": draw.uniform(1, 2, 300), "z": draw.normal(size=300)})
    for name, values in {"k": [2, 10, 3], "g": list("bac"), "h": list("uv"), "flag": [True, False]}.items():
        frame[name] = draw.choice(values, 300)
    rights = [random_terms(rng, rng.randint(1, 3)) for _ in range(200)]
    rights += ["x %in% g", "(x - 1)*z", "x + z + -z", "x - (z - 1)", "x:z + x:g", "x - -1", "g:h - 1"]
    rights += ['relevel(factor(g), ref = "b")*x', "factor(k, levels = c(10, 2, 3))", "I(x > 1.5 & z < 0):z"]
    rights += ["x*z + -x:z + -g*h"]
    designs = {}
    for right in rights:
        try:
            designs[right] = design(f"y ~ {right}", frame)
        except InputError as error:
            assert any(words in str(error) for words in ("itself", "no terms", "nothing")), right
    assert len(designs) > 160 and rights[-1] in designs
    frame.to_csv(tmp_path / "data.csv", index=False)
    (tmp_path / "formulas").write_text("".join(f"~ {right}\n" for right in designs))
    code = """d <- read.csv("data.csv"); d$flag <- d$flag == "True"
        for (f in readLines("formulas")) cat(sprintf("%.15g", model.matrix(as.formula(f), d)), "\\n")"""
    lines = subprocess.check_output(["Rscript", "-e", code], cwd=tmp_path, text=True).splitlines()
    for (right, found), line in zip(designs.items(), lines, strict=True):
        ours, theirs = found.matrix, np.loadtxt(io.StringIO(line)).reshape(-1, 300).T
        if found.layout.as_in_r:  # The same columns, though R orders an interaction's by its own rule.
            mix = draw.normal(size=300)
            np.testing.assert_allclose(np.sort(mix @ ours), np.sort(mix @ theirs), atol=1e-9, err_msg=right)
        else:
            assert ours.shape[1] < theirs.shape[1], right
            assert len({np.linalg.matrix_rank(x) for x in (ours, theirs, np.c_[ours, theirs])}) == 1, right


def test_columns_named_0_and_1(frame):
    frame = frame.rename(columns={"x": "0", "z": "1"})
    assert design("y ~ `0` + `1`", frame).names == ("Intercept", "0", "1")
    assert "write `1`" in design("y ~ `0` + 1", frame).notices[0]


def test_a_baseline_can_be_chosen(frame):
    found = design('y ~ relevel(g, ref = "c")', frame)
    assert found.names[1:] == ('relevel(g, ref = "c")[T.a]', 'relevel(g, ref = "c")[T.b]')
    np.testing.assert_array_equal(found.matrix[:, 1], frame.g == "a")
    ordered = frame.astype({"g": pd.CategoricalDtype(["c", "unused", "b", "a"])})
    assert design("y ~ g", ordered).names[1:] == ("g[T.b]", "g[T.a]")


@pytest.mark.parametrize(("left", "outcome", "sign"), [("h", "v", 1), ('relevel(h, "v")', "u", -1)])
def test_the_outcome_modelled_is_stated(left, outcome, sign, frame):
    result = fit(frame, "logistic", f"{left} ~ x")
    assert f"The model is for the probability that h is {outcome}." in result.notices
    assert result.estimates["x"] == pytest.approx(
        sign * fit(frame, "logistic", 'h == "v" ~ x').estimates["x"]
    )


def test_new_rows_get_the_fitted_columns(frame):
    found = design('y ~ g*log(x) + C(k) + I(h == "v") + offset(z)', frame)
    new = frame[(frame.g != "a") & (frame.k != 2) & (frame.h == "u")].drop(columns="y")
    np.testing.assert_array_equal(found.on(new).matrix, found.matrix[new.index])
    np.testing.assert_array_equal(found.on(new).offset, new.z)
    for change, words in [({"g": "d"}, "no level 'd'"), ({"k": 4}, "not fitted"), ({"x": "a"}, "categories")]:
        with pytest.raises(InputError, match=words):
            found.on(new.assign(**change))


def test_conditions_and_quantities_of_columns(frame):
    frame["day"] = pd.date_range("2024-01-01", periods=40)
    frame.loc[0, "z"], frame["flag"] = np.nan, frame.h == "u"
    for condition, expected in {
        'g != "a" & z < 1': (frame.g != "a") & (frame.z < 1),
        "g %in% c('a', 'c') | k == 10": frame.g.isin(["a", "c"]) | (frame.k == 10),
        "flag == TRUE & !(x > 1.5)": frame.flag & (frame.x <= 1.5),
        'day >= "2024-02-01"': frame.index >= 31,
    }.items():
        np.testing.assert_array_equal(where(condition, frame), expected)
    for condition, words in {
        'g == "A"': "Did you mean 'a'",
        "x": "not a condition",
        'g < "b"': "categories",
    }.items():
        with pytest.raises(InputError, match=words):
            where(condition, frame)
    for text, expected in {"1/x^2": frame.x**-2, "my x": frame["my x"]}.items():
        expression = quantity(text, frame.columns)
        np.testing.assert_allclose(expression.numbers(Selection(frame, expression.columns)), expected)


def test_long_ids_stay_apart_and_zoned_times_are_instants():
    moments = pd.to_datetime(["1970-01-02 09:00"] * 3).tz_localize("Asia/Tokyo")
    frame = pd.DataFrame({"y": [1.0, 2, 4], "id": 10**17 + np.array([2, 1, 2]), "at": moments})
    assert design("y ~ C(id)", frame[["y", "id"]]).names[1:] == ("C(id)[T.100000000000000002]",)
    with pytest.raises(InputError, match="holds categories"):  # Its levels' places are not its values.
        design("y ~ id + C(id)", frame)
    assert where("id == 100000000000000001", frame).tolist() == [False, True, False]
    assert Selection(frame, ["at"]).numbers("at").tolist() == [1, 1, 1]


@pytest.mark.parametrize(("size", "word"), [(1e300, "large"), (1e-300, "small")])
def test_numbers_that_cannot_be_squared_are_refused(size, word, frame):
    frame["w"] = frame.x * size
    for model, formula, weights in [
        ("linear", "y ~ w", None), ("lasso", "w ~ x", None), ("linear", "y ~ x", "w"),
        ("nonlinear", "y ~ a*w", None), ("pca", "~ x + w", None), ("linear", f"y ~ I(x*{size})", None),
    ]:  # fmt: skip
        with pytest.raises(InputError, match=f"too {word} .* Rescale"):
            fit(frame, model, formula, weights=weights)
    assert fit(frame, "linear", "y ~ log(w)").verdict == "converged"


def test_terms_offsets_and_responses(frame):
    found = design("cbind(k, 10 - k) ~ X + factor(k) + I(k^2) + offset(log(x)) + offset(z)", frame)
    assert found.names == ("Intercept", "X", "factor(k)[T.3]", "factor(k)[T.10]", "I(k^2)")
    assert [(t.name, t.columns, t.indices, t.categorical) for t in found.terms[1:3]] == [
        ("X", ("x",), (1,), False), ("factor(k)", ("k",), (2, 3), True),
    ]  # fmt: skip
    np.testing.assert_array_equal(found.matrix[:, 4], frame.k**2)
    np.testing.assert_allclose(found.offset, np.log(frame.x) + frame.z)
    np.testing.assert_array_equal(found.response.values, np.c_[frame.k, 10 - frame.k])
    assert found.matrix.flags.f_contiguous and found.matrix.flags.owndata
    response = design("h ~ x", frame).response
    assert response.levels == ("u", "v")
    np.testing.assert_array_equal(response.values, frame.h == "v")
    np.testing.assert_allclose(design("log(x) - z ~ y", frame).response.values, np.log(frame.x) - frame.z)


def test_missing_and_excluded_rows(frame):
    frame = frame.set_axis(range(80, 0, -2)).astype({"k": "Int64"})
    frame.iloc[0, 1], frame.iloc[1, 4], frame.iloc[2, 3], frame.iloc[3, 2] = np.nan, None, pd.NA, np.nan
    found = design("y ~ . - z", frame, also=["k"], exclude=[1, 40])
    assert found.selection.rows.tolist() == list(range(3, 39))
    assert found.selection.dropped == 2
    assert "k" not in found.names
    assert design("y ~ C(k)", frame).names[1:] == ("C(k)[T.3]", "C(k)[T.10]")


def test_models_without_a_response(frame):
    found = design("~ .", frame, intercept=False, response=False)
    assert found.names == ("y", "x", "z", "k", "my x")
    assert "g, h" in found.notices[0]
    assert design("x + z", frame, intercept=False, response=False).names == ("x", "z")
    with pytest.raises(InputError, match="g holds categories"):
        design("~ x + g", frame, intercept=False, response=False)
    category, selection = sole_category("~ k", frame)
    names, codes = category.labels, category.codes(selection)
    assert np.array(names)[codes].tolist() == frame.k.astype(str).tolist()
    assert names == ("2", "3", "10")


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        ("y ~ zz", "no column named 'zz'"),
        ("y ~ my", "`my x`"),
        ("y ~ my x", "`my x`"),
        ("y ~ my (x)", "`my x`"),
        ("x + z", "response"),
        ("y ~ (x + z)^40", "limit"),
        ("y ~ log(k - 2)", r"log\(k - 2\) is not finite in row \d+"),
        ("y ~ ", "empty"),
        ("y ~ 2*x", r"I\(2\*x\)"),
        ("y ~ log(g)", "g holds categories"),
        ("y ~ C(x > 0)", "only one level"),
        ("y ~ C(x):C(z)", r"limit is 500. C\(x\) has 40 levels"),
        ("y ~ x:offset(z)", "offset"),
        ("y ~ 0", "nothing"),
        ("y ~ x + x^2", r"I\(x\^2\)"),
        ("y ~ x*x", r"I\(x\*x\)"),
        ("y ~ x + z > 2", r"inside I"),
        ("y ~ x - offset(z)", "offset"),
        ("y ~ ns(x, 3)", "Splines"),
        ("y ~ wiggle(x)", "'wiggle'. The functions are"),
        ('y ~ relevel(g, ref = "d")', "no level 'd'"),
        ("y ~ relevel(k, 2)", "in quotes"),
        ('y ~ factor(g, levels = c("b", "a"))', "does not list the level 'c'"),
        ('y ~ C(g, Treatment("b"))', "relevel"),
        ("y ~ y + x", "is the response"),
        ("y ~ " + "*".join(f"I(x + {k})" for k in range(40)), "limit"),
        ("y ~ x + (1 | g)", "[Rr]andom effects"),
        ("y ~ I(x*1e200):I(z*1e200)", "overflows"),
    ],
)
def test_bad_formulas(formula, words, frame):
    with pytest.raises(InputError, match=words):
        design(formula, frame)


def test_a_table_from_another_library_is_converted(frame):
    class Foreign:
        def to_pandas(self):
            return frame

    class Lazy:
        def collect(self):
            return Foreign()

    for table in (Foreign(), Lazy()):
        assert fit(table, "linear", "y ~ g").estimates == fit(frame, "linear", "y ~ g").estimates


def test_no_code_runs(frame, tmp_path):
    code = f"open('{(tmp_path / 'ran').as_posix()}', 'w')"
    for text in (code, f"I({code})", f"{{{code}}}", f"C(g, {code})", "I(x.sum())", f"`{code}`"):
        with pytest.raises(InputError):
            design(f"y ~ g*{text}", frame)
    with pytest.raises(InputError):
        parse(code)
    assert f"{code}:g[T.b]" in design("y ~ (.)^2", frame[["y", "x", "g"]].rename(columns={"x": code})).names
    assert not list(tmp_path.iterdir())


def test_frames_from_python():
    frame = pd.DataFrame(
        {
            0: [1.5, 2, 3, 4],
            "flag": [True, False, True, True],
            "boxed": pd.Series([1, None, 2.5, 3], dtype=object),
            "stray": ["1", "2", "<5", "4"],
            "day": pd.to_datetime(["1970-01-03", None, "1971-01-01", "1970-01-03"]),
            "big": [1, np.inf, 2, 3],
            "g": pd.Categorical(["b", "B", "b", "a"], categories=["z", "b", "a", "B"]),
        }
    )
    assert np.shares_memory(Selection(frame, ["0"]).numbers("0"), frame[0].to_numpy())
    assert Selection(frame, ["flag", "boxed"]).numbers("boxed").tolist() == [1, 2.5, 3]
    dates = Selection(frame, ["day"])
    assert dates.numbers("day").tolist() == [2, 365, 2]
    assert "1970-01-01" in dates.notices[-1]
    assert dates.labels("day").tolist() == ["1970-01-03", "1971-01-01", "1970-01-03"]
    found = design("`0` ~ g", frame)
    assert found.names == ("Intercept", "g[T.a]", "g[T.B]")
    assert "differ only in case" in found.notices[0]
    assert len(design("flag ~ C(stray)", frame).names) == 4
    with pytest.raises(InputError, match="row 3 holds '<5'"):
        design("flag ~ stray", frame)
    with pytest.raises(InputError, match="infinite in row 2"):
        design("flag ~ big", frame)
    with pytest.raises(InputError, match="2 columns are named 'g'"):
        Selection(pd.concat([frame, frame.g], axis=1), ["g"])
    with pytest.raises(InputError, match="No rows are left"):
        Selection(frame, ["day"], exclude=[1, 3, 4])
    frame["g"] = labels(np.arange(len(frame)) % 2, ["a", "b"], "The reader's words.")
    assert design("`0` ~ flag", frame).names == ("Intercept", "flag")
    with pytest.raises(InputError, match="The reader's words"):
        design("flag ~ g", frame)


@pytest.mark.parametrize(
    ("formula", "term", "expected"),
    [
        ("y ~ x + `my x` + g", "my x", "y ~ x + g"),
        ("y ~ x", "x", "y ~ 1"),
        ("y ~ .", "my x", "y ~ . - `my x`"),
        ("y ~ x*g", "x:g", "y ~ x + g"),
        ("y ~ x + z + offset(k) - 1", "z", "y ~ x + offset(k) - 1"),
        ("~ x + z", "x", "~ z"),
        ("y ~ x", "Intercept", "y ~ x - 1"),
        ("y ~ .^2", "x:z", "y ~ .^2 - x:z"),
        ("y ~ x:.", "x:z", "y ~ x:. - x:z"),
        ("y ~ z:.", "z:x", "y ~ z:. - z:x"),
    ],
)
def test_a_term_can_be_removed(formula, term, expected, frame):
    assert without(formula, term, frame.columns) == expected


def test_any_text_gives_a_design_or_an_input_error(frame):
    rng, accepted = random.Random(2), 0
    operands = [
        "x",
        "g",
        "h",
        ".",
        "0",
        "1",
        "2",
        "C(k)",
        "log(z)",
        "(x - x)",
        "(g + 1)",
        "(0)",
        "(-x)",
        "offset(x)",
        "",
    ]
    operators = [*"+++-:*/^~(),", "%in%", " ", "+-"]
    for _ in range(1500):
        right = "".join(rng.choice(operands) + rng.choice(operators) for _ in range(rng.randint(0, 3)))
        left = rng.choice(["y"] * 9 + ["", "cbind(y)", "C()", "g", ".", "1", "f(", "log(x)(z)"])
        try:
            found = design(f"{left} ~ {right}{rng.choice(operands)}", frame)
        except InputError:
            continue
        assert found.matrix.shape == (40, len(found.names))
        accepted += 1
    assert accepted > 150
