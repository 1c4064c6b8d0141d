import math
import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from solvers.core.errors import InputError
from solvers.formulas import FUNCTIONS, mentions, parse, quote, split


def value(text, **point):
    expression = parse(text)
    return expression.bind({})(
        np.array([[point[name] for name in expression.parameters]], float)
    ).value.item()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("-x^2", -9),
        ("2^x^2", 512),
        ("2**-x", 0.125),
        ("x - 1 - 1", 1),
        ("x/3/2", 0.5),
        ("−x × 2", -6),
        ("1e-1*x + .5", 0.8),
        ("Ln(x)", math.log(3)),
        ("pow(x, 2)", 9),
        ("log(x, 9)", 0.5),
        ("I(x > 2)", 1),
        ("x <= 2", 0),
        ("max(1, x, 2)", 3),
        ("cos(pi*x)", -1),
        ("(x + 1)*(x > 1)", 4),
        ("x--x", 6),
        ("x > 2 | x > 5 & x > 6", 1),
        ("(x > 2 | x > 5) & x > 6", 0),
        ("1 + 2*x %in% c(3, 4)", 3),
        ("!x > 2 | x %in% c(1, -3)", 0),
    ],
)
def test_arithmetic(text, expected):
    assert value(text, x=3) == pytest.approx(expected)


def test_columns_are_data_and_other_names_are_parameters():
    columns = ["Sepal.Length", "durée (µs)", "pi", "X", "µ"]
    expression = parse("lambda*Sepal.Length + E*`durée (µs)` + I*pi + x + gamma*μ + lambda", columns)
    assert expression.parameters == ("lambda", "E", "I", "x", "gamma")
    assert expression.columns == ("Sepal.Length", "durée (µs)", "pi", "µ")
    assert parse("log(x)", columns, data_only=True).columns == ("X",)


@pytest.mark.parametrize(
    ("text", "words", "marked"),
    [
        ("2x^2", "2*x", "2x"),
        ("1 + expo(x)", "Did you mean exp?", "expo"),
        ("a*(x + 1", "never closed", "("),
        ("x + 1)", "never opened", ")"),
        ("x +", "ends after", "+"),
        ("k(x - 1)", "k*(...)", "k"),
        ("0,5*x", "point", ","),
        ("a*ns(x, 3)", "Splines are not supported", "ns"),
        ("x & 2", "conditions", "x"),
        ("x² + 1", "x^2", "x²"),
        ("sin(x, 2)", "one argument", "sin(x, 2)"),
        ("np.exp(x)", "Did you mean exp?", "np.exp"),
        ("`a + 1", "backtick", "`"),
        ("1e999*x", "limit", "1e999"),
    ],
)
def test_errors_say_what_and_where(text, words, marked):
    with pytest.raises(InputError) as caught:
        parse(text, offset=4)
    assert words in str(caught.value)
    assert ("y ~ " + text)[slice(*caught.value.span)] == marked


@pytest.mark.parametrize(
    "text",
    [
        "(" * 101 + "x" + ")" * 101,
        "-" * 5000 + "x",
        "x^" * 2000 + "x",
        "(x > 0 | x > 0 & x < 1 + 2*x %in% x:-" * 100 + "x" + ")" * 100,
        "x+" * 5000 + "x",
        "+".join(f"b{k}" for k in range(501)),
    ],
    ids=["brackets", "signs", "powers", "operators", "length", "parameters"],
)
def test_limits(text):
    with pytest.raises(InputError, match="limit"):
        parse(text)


@pytest.mark.parametrize(
    ("text", "slope"),
    [
        ("x+" * 4999 + "x", 5000),
        ("x*" * 4999 + "x", 5000),
        ("-abs(" * 100 + "x" + ")*1+0" * 100, -1),
        ("2*" * 900 + "x" + "/2" * 900, 1),
    ],
    ids=["sum", "product", "nested", "constants"],
)
def test_formulas_at_the_limits_work(text, slope):
    assert parse(text).bind({})(np.ones((1, 1)), 2).gradient[0].item() == slope


@pytest.mark.parametrize(
    ("text", "linear"),
    [
        ("a*exp(b*x) + c", "ac"),
        ("low + (high - low)/(1 + x^n)", ("low", "high")),
        ("a*(b + c*x)", "bc"),
        ("a*a + b", "b"),
        ("x/a", ""),
        ("(a + b*x)/(1 + c*x)", "ab"),
        ("a*x + exp(a)", ""),
        ("a*(x > b)", "a"),
    ],
)
def test_linear_parameters(text, linear):
    expression = parse(text, ["x"])
    assert [expression.parameters[k] for k in expression.linear] == list(linear)


def test_smoothness():
    assert parse("a*abs(x) + b*(x > 1)", ["x"]).smooth
    assert not any(parse(text, ["x"]).smooth for text in ("abs(x - a)", "max(x, a)", "x > a"))


def test_helpers_for_the_formula_field():
    text = "Y ~ a*exp(`my x` + ("
    assert [(text[i:j], role) for i, j, role in mentions(text, ["y", "my x"])] == [
        ("Y", "data"), ("a", "parameter"), ("exp", "function"), ("`my x`", "data"),
    ]  # fmt: skip
    assert split("`a~b` ~  x") == ("`a~b`", "x", 9)
    assert split("x^2") == ("", "x^2", 0)
    for name in ("x", "my x", "2020", "a`b", "a.b", "%", "pi", "x\ny", "m²"):
        assert parse(quote(name), [name]).columns == (name,)


def test_any_text_gives_a_result_or_an_input_error():
    rng = random.Random(1)
    words = [
        *"abx012+-*/^(),.`~<' _",
        "1e308",
        "**",
        "==",
        "\0",
        "é",
        "²",
        *(name + "(" for name in FUNCTIONS[::3]),
    ]
    accepted = 0
    for _ in range(6000):
        text = "".join(rng.choices(words, k=rng.randint(0, 6)))
        text += ")" * (text.count("(") - text.count(")"))
        mentions(text, ["x"])
        try:
            expression = parse(text, ["x"])
            evaluator = expression.bind({"x": np.array([0, -1.0])})
        except InputError:
            continue
        point = np.zeros(len(expression.parameters))
        jet = evaluator(point[None], 2)
        finite = all(np.isfinite(x).all() for x in (jet.value, *jet.gradient.values(), *jet.hessian.values()))
        assert (evaluator.fault(point) is None) == finite
        accepted += 1
    assert accepted > 200


def test_a_typed_function_does_not_load_pandas():
    code = "import sys, solvers; solvers.fit(None, model='function', formula='x^2'); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=Path(__file__).parents[3], text=True)
    assert "pandas" not in loaded.split()
