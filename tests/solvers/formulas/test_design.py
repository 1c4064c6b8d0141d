import random

import formulaic
import numpy as np
import pandas as pd
import pytest

from solvers.core.errors import InputError
from solvers.formulas import design, levels, parse, select, without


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
        "x %in% g",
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


def test_random_formulas_agree_with_formulaic(frame):
    rng = random.Random(3)
    for _ in range(40):
        names = rng.sample(["x", "z", "g", "h", "C(k)"], 4)
        right = "".join(name + rng.choice([" + ", ":", "*"]) for name in names) + rng.choice(["x", "g - 1"])
        assert_as_formulaic("y ~ " + right, frame)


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
    names, codes, _ = levels("~ k", frame)
    assert np.array(names)[codes].tolist() == frame.k.astype(str).tolist()
    assert names == ("2", "3", "10")


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        ("y ~ zz", "no column named 'zz'"),
        ("y ~ my", "`my x`"),
        ("y ~ my x", "`my x`"),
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
        ("y ~ y + x", "is the response"),
        ("y ~ " + "*".join(f"I(x + {k})" for k in range(40)), "limit"),
        ("y ~ x + (1 | g)", "[Rr]andom effects"),
        ("y ~ I(x*1e200):I(z*1e200)", "overflows"),
    ],
)
def test_bad_formulas(formula, words, frame):
    with pytest.raises(InputError, match=words):
        design(formula, frame)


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
    assert np.shares_memory(select(frame, ["0"]).numbers("0"), frame[0].to_numpy())
    assert select(frame, ["flag", "boxed"]).numbers("boxed").tolist() == [1, 2.5, 3]
    dates = select(frame, ["day"])
    assert dates.numbers("day").tolist() == [2, 365, 2]
    assert "1970-01-01" in dates.notices[-1]
    assert dates.labels("day").tolist() == ["1970-01-03", "1971-01-01", "1970-01-03"]
    found = design("`0` ~ g", frame)
    assert found.names == ("Intercept", "g[T.a]", "g[T.b]")
    assert "differ only in case" in found.notices[0]
    assert len(design("flag ~ C(stray)", frame).names) == 4
    with pytest.raises(InputError, match="row 3 holds '<5'"):
        design("flag ~ stray", frame)
    with pytest.raises(InputError, match="infinite in row 2"):
        design("flag ~ big", frame)
    with pytest.raises(InputError, match="2 columns are named 'g'"):
        select(pd.concat([frame, frame.g], axis=1), ["g"])
    with pytest.raises(InputError, match="No rows are left"):
        select(frame, ["day"], exclude=[1, 3, 4])
    frame.attrs["faults"] = {"g": "The reader's words."}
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
