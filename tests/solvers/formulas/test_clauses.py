import random

import numpy as np
import pandas as pd
import pytest

from solvers import InputError
from solvers.formulas import Parameter, groupings, parse, read_equations, read_formula, regrouped

DISTRIBUTIONS = {"normal": ("mean", "sd"), "weibull": ("shape", "scale", "threshold?")}


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.uniform(1, 2, (30, 3)), columns=["y", "x", "age"])
    return frame.assign(g=rng.choice(["b", "a", "my c"], 30), sex=rng.choice([1, 2], 30), b=0.0)


def dense(evaluator, points, size):
    jet, p = evaluator(points, 2), points.shape[1]
    parts = [jet.value, *(jet.gradient.get(i, 0) for i in range(p))]
    parts += [jet.hessian.get((i, j), 0) for i in range(p) for j in range(i, p)]
    return np.array([np.broadcast_to(part, (len(points), size)) for part in parts])


@pytest.mark.parametrize(
    ("text", "written_out"),
    [
        ("V[g]*x/(K + x)", "(`V[a]`*A + `V[b]`*B + `V[my c]`*C)*x/(K + x)"),
        ("exp(V[g]*V[b])", "exp((`V[a]`*A + `V[b]`*B + `V[my c]`*C)*`V[b]`)"),
        ("V[sex]^K[g]", "(`V[1]`*(sex == 1) + `V[2]`*(sex == 2))^(`K[a]`*A + `K[b]`*B + `K[my c]`*C)"),
        (
            "m*x^K\nm = sigmoid(e)\ne ~ sex:log(age) + I(g == 'b') + offset(x); K ~ 1",
            "sigmoid(e.Intercept + `e.I(g == 'b')`*B + `e.sex:log(age)`*sex*log(age) + x)*x^K.Intercept",
        ),
        ("V*x\n + K*(g != 'a' & x > 1.5)", "V*x + K*(1 - A)*(x > 1.5)"),
    ],
)
def test_clauses_mean_what_they_would_written_out(text, written_out, frame):
    formula = read_formula(f"y ~ {text}", frame)
    data = {name: frame[name].to_numpy(float) for name in ("x", "age", "sex")}
    data |= {
        name: (frame.g == level).to_numpy(float)
        for name, level in zip("ABC", ("a", "b", "my c"), strict=True)
    }
    [found], expected = formula.expressions, parse(written_out, data)
    assert found.parameters == expected.parameters == tuple(formula.parameters)
    assert (found.linear, found.smooth) == (expected.linear, expected.smooth)
    points = np.random.default_rng(1).uniform(0.5, 1, (2, len(found.parameters)))
    ours, theirs = found.bind(formula.data), expected.bind(data)
    np.testing.assert_allclose(dense(ours, points, 30), dense(theirs, points, 30), atol=1e-13)
    value, error = ours.bounded(points, slice(3, 9))
    np.testing.assert_allclose(value, theirs(points).value[:, 3:9])
    assert error.max() < 1e-14


def test_families_and_derived_quantities(frame):
    text = "two = 2; y ~ A*exp(-k[g]*x); A ~ g; half = log(two)/k; ratio = k['my c']/k[b]; gap = A.g[T.b]"
    formula = read_formula(text, frame)
    assert formula.parameters["k[b]"] == Parameter("k", "g", "b")
    assert formula.parameters["A.g[T.b]"] == Parameter("A")
    point = np.arange(1.0, 7)[None]
    assert {name: x.bind({})(point).value.item() for name, x in formula.derived.items()} == pytest.approx(
        {
            "half[a]": np.log(2) / 4,
            "half[b]": np.log(2) / 5,
            "half[my c]": np.log(2) / 6,
            "ratio": 1.2,
            "gap": 2,
        }
    )


def test_new_rows_keep_the_fitted_levels(frame):
    formula = read_formula("y ~ V[g]*x", frame, exclude=np.flatnonzero(frame.g == "a") + 1)
    data, rows = formula.on(pd.DataFrame({"x": [1, None, 2], "g": "my c"}))
    assert rows.tolist() == [0, 2]
    assert formula.expressions[0].bind(data)(np.array([[5.0, 7]])).value.tolist() == [[7, 14]]
    with pytest.raises(InputError, match="not fitted"):
        formula.on(pd.DataFrame({"x": [1], "g": "a"}))


def test_a_fault_is_blamed_on_its_level(frame):
    formula = read_formula("y ~ log(K[g]*x)", frame)
    fault = formula.expressions[0].bind(formula.data).fault(np.array([1.0, -1, 1]))
    assert (fault.term, fault.parameters) == ("log(K[g]*x)", ("K[b]",))
    np.testing.assert_array_equal(fault.rows, np.flatnonzero(frame.g == "b"))


def test_levels_that_share_no_row_have_no_second_derivative():
    frame = pd.DataFrame({"y": 1.0, "x": np.arange(200.0), "g": np.arange(200) % 50})
    formula = read_formula("y ~ top[g]/(1 + (k[g]/x)^n[g])", frame)
    jet = formula.expressions[0].bind(formula.data)(np.ones((1, 150)), 2)
    assert (len(jet.gradient), len(jet.hessian)) == (150, 50 * 5)
    assert all(np.isfinite(part).all() for part in jet.hessian.values())


def test_a_likelihood_shares_its_parameters(frame):
    text = "Surv(y, g == 'a') ~ weibull(scale = s[sex]*k, shape = k)"
    formula = read_formula(text, frame, distributions=DISTRIBUTIONS)
    assert (formula.function, formula.censoring) == ("weibull", "Surv")
    np.testing.assert_array_equal(formula.observed, [frame.y, frame.g == "a"])
    shape, scale = (x.bind(formula.data)(np.array([[2.0, 1, 2]])).value for x in formula.expressions)
    assert shape.item() == 2
    np.testing.assert_array_equal(scale[0], 2 * frame.sex)
    formula = read_formula("censored(y, -inf, 3) ~ normal(m, s); m ~ x", frame, distributions=DISTRIBUTIONS)
    assert [limit[0] for limit in formula.observed[1:]] == [-np.inf, 3]
    for right, words in [
        ("weibul(a, b)", "Did you mean weibull"),
        ("normal(a)", "sd"),
        ("normal(a, b, c)", "sd"),
    ]:
        with pytest.raises(InputError, match=words):
            read_formula(f"y ~ {right}", frame, distributions=DISTRIBUTIONS)


def test_regrouping_cuts_the_clauses_as_reading_does(frame):
    text = "y ~ V[g]*x\n + `my c`\nr = V[a]/V[b]; half = V/2"
    assert groupings(text, frame.columns) == {"V": "g", "my c": ""}
    assert regrouped(text, frame.columns, "V", "") == "y ~ V*x\n + `my c`; half = V/2"
    edited = regrouped(text, frame.columns, "my c", "sex")
    assert "my c[2]" in read_formula(edited, frame).parameters


def test_equations():
    equations = read_equations("x^2 = 2\ny = x + z; z - 1")
    assert equations[0].parameters == ("x", "y", "z")
    assert [x.bind({})(np.array([[3.0, 4, 5]])).value.item() for x in equations] == [7, -4, 4]
    with pytest.raises(InputError, match="one '='"):
        read_equations("x = y = 2")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("V*x; V = W; W = V", "circle"),
        ("V*x; V = 1; V = 2", "two clauses"),
        ("V*x; age = 2*V", "already a column"),
        ("Vmax*x; Vmx ~ g", "Did you mean Vmax"),
        ("rate*x; t = 1/rte", "Did you mean rate"),
        ("V*x; t = V*age", "row to row"),
        ("V[gg]*x", "no column named 'gg'"),
        ("V[g]*x; r = V[d]", "no level 'd'"),
        ("V[g]*x + V", r"V\[g\] elsewhere"),
        ("V[g]*x; V ~ age", "no brackets"),
        ("V[g*x", "never closed"),
        ("V*g", "holds categories"),
        ("V*x; log(V) ~ g", "logK"),
        ("V*(g == 'z')", "no level 'z'"),
        ("a0; " + "; ".join(f"a{k} = a{k + 1}*a{k + 1}" for k in range(60)), "limit"),
    ],
)
def test_bad_clauses(text, words, frame):
    with pytest.raises(InputError, match=words):
        read_formula(f"y ~ {text}", frame)


def test_any_text_gives_a_formula_or_an_input_error(frame):
    rng, accepted = random.Random(4), 0
    operands = [
        "V",
        "K",
        "V[g]",
        "K[sex]",
        "V[a]",
        "x",
        "g",
        "'a'",
        "1",
        "V[]",
        "V[",
        "exp(K)",
        "(g == 'a')",
        "",
    ]
    operators = [*"+*/^=~;&|\n,", "==", "; K = ", "; V ~ ", "; r = "]
    for _ in range(2500):
        text = "".join(rng.choice(operands) + rng.choice(operators) for _ in range(rng.randint(0, 3)))
        try:
            formula = read_formula(f"y ~ {text}{rng.choice(operands)}", frame)
        except InputError:
            continue
        for expression in (*formula.expressions, *formula.derived.values()):
            assert expression.bind(formula.data)(np.ones((1, len(formula.parameters))), 2).value.ndim == 2
        accepted += 1
    assert accepted > 300
