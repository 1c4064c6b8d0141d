import random
from concurrent.futures import ThreadPoolExecutor

import mpmath
import numpy as np
import pytest
import sympy

from solvers import Spec, build
from solvers.formulas import FUNCTIONS, parse

SYMPY = {
    "log2": lambda u: sympy.log(u, 2),
    "log10": lambda u: sympy.log(u, 10),
    "log1p": lambda u: sympy.log(1 + u),
    "expm1": lambda u: sympy.exp(u) - 1,
    "lgamma": sympy.loggamma,
    "sigmoid": lambda u: 1 / (1 + sympy.exp(-u)),
    "softplus": lambda u: sympy.log(1 + sympy.exp(u)),
    "pnorm": lambda u: sympy.erfc(-u / sympy.sqrt(2)) / 2,
    "dnorm": lambda u: sympy.exp(-(u**2) / 2) / sympy.sqrt(2 * sympy.pi),
}
SMOOTH = [name for name in FUNCTIONS if name not in ("abs", "min", "max")]


def ours(text, point, x):
    """The value, the gradient and the upper triangle of the Hessian, in one list."""
    expression = parse(text, ["x"])
    p = len(expression.parameters)
    points = np.array([[point[name] for name in expression.parameters]], float)
    jet = expression.bind({"x": np.array([x], float)})(points, 2)
    parts = [jet.value, *(jet.gradient.get(i, 0) for i in range(p))]
    parts += [jet.hessian.get((i, j), 0) for i in range(p) for j in range(i, p)]
    return np.array([np.asarray(part).item() for part in parts])


def exact(text, point, x, digits=40):
    names = parse(text, ["x"]).parameters
    f, symbols = sympy.sympify(text, SYMPY, rational=True), [sympy.Symbol(name) for name in names]
    gradient = [f.diff(s) for s in symbols]
    parts = [f, *gradient, *(g.diff(s) for i, g in enumerate(gradient) for s in symbols[i:])]
    with mpmath.workdps(digits):
        function = sympy.lambdify([sympy.Symbol("x"), *symbols], parts, "mpmath")
        return np.array(
            [complex(v).real for v in function(mpmath.mpf(x), *(mpmath.mpf(point[n]) for n in names))]
        )


def random_expression(rng, depth):
    if not depth:
        return rng.choice(["a", "b", "c", "x", "a", "b", "x", "1", "2.5"])
    u, v = random_expression(rng, depth - 1), random_expression(rng, rng.randrange(depth))
    return rng.choice(
        [f"({u} {rng.choice('+-*/')} {v})"] * 5
        + [f"{rng.choice(SMOOTH)}({u})"] * 2
        + [f"(-{u})", f"({u})^{rng.choice([2, 3, 5, -1, -2, 0.5, 1.5, v])}", f"(1 + exp({u}))", f"(1 - {u})"]
    )


def test_random_expressions_agree_with_sympy():
    rng, compared = random.Random(7), 0
    texts = [f"{name}(a*x + b^2/4)" for name in SMOOTH] + [random_expression(rng, 3) for _ in range(150)]
    for text in texts:
        point, x = {name: rng.uniform(0.2, 0.9) for name in "abc"}, rng.uniform(0.2, 0.7)
        found = ours(text, point, x)
        if np.isfinite(found).all() and "zoo" not in str(sympy.sympify(text, SYMPY)):
            np.testing.assert_allclose(found, exact(text, point, x), rtol=1e-9, atol=1e-11, err_msg=text)
            compared += 1
    assert compared > 140


@pytest.mark.parametrize(
    "text",
    [
        "log(1 + exp(a*x))",
        "log1p(exp(a*x))",
        "1/(1 + exp(a*x))",
        "b/(exp(-a*x) + 1)",
        "(1 + exp(a*x))^-2",
        "exp(a*x)/(1 + exp(a*x))",
        "b*exp(a*x)/(1 + exp(a*x))",
        "b/(1 + exp(a*x))^(1/b)",
        "(1 + exp(a*x))^(1/b)",
        "log(sigmoid(a*x))",
        "log(1 - sigmoid(a*x))",
        "log(1 - 1/(1 + exp(-a*x)))",
        "log1p(-sigmoid(a*x))",
        "exp(a*x)/(1 + exp(a*x))^2",
        "b*exp(a*x)/(1 + exp(a*x))^2",
        "tanh(a*x)",
        "b/(1 + b*exp(a*x))",
        "log(dnorm(a*x))",
    ],
)
def test_logistic_forms_hold_far_out(text):
    for a in (-800, -40, 0.3, 40, 800):
        point = {"a": a, "b": 2}
        expected = exact(text, point, 1, 800)
        # Parts that cancel are right to within rounding of the slope in a, which is tiny out here.
        rounding = 1e-14 * abs(expected[1 + parse(text, ["x"]).parameters.index("a")])
        np.testing.assert_allclose(ours(text, point, 1), expected, rtol=1e-11, atol=rounding)


@pytest.mark.parametrize("n", [0.6, 1, 2.5, -0.7])
@pytest.mark.parametrize(
    "text",
    [
        "top*x^n/(k^n + x^n)",
        "top*(x/k)^n/(1 + (x/k)^n)",
        "top/(1 + (k/x)^n)",
        "k + (top - k)/(1 + (x/k)^n)",
        "top/(1 + exp(n*(log(x) - log(k))))",
        "top/(1 + 10^((k - log10(x))*n))",
        "top/(1 + (k/x)^n)^top",
        "top*sigmoid(k + n*log(x))",
        "top*pnorm(n*log(x/k))",
        "top*exp(-(x/k)^n)",
        "top*x^n/(k + x^n)",
        "top*exp(-exp(n*(log(x) - k)))",
        "top*sqrt(k*x) + n",
        "top*(1 - exp(-k*x))^(n^2)",
        "top*x^(n^2)",
    ],
)
def test_a_zero_dose_takes_the_limit(text, n):
    point = {"top": 3, "k": 1.7, "n": n}
    doubly_exponential = text.startswith("top*exp(") and n < 0  # A modest dose is already at the limit.
    near = exact(text, point, "1e-6" if doubly_exponential else "1e-90", 300)
    np.testing.assert_allclose(ours(text, point, 0), near, atol=1e-12)


def test_zero_data_times_the_logarithm_of_zero_is_zero():
    np.testing.assert_allclose(ours("x*log(p) + (1 - x)*log(1 - p)", {"p": 0}, 0), [0, -1, -1])
    np.testing.assert_allclose(ours("2*x*log(x/p) + p", {"p": 2}, 0), [2, 1, 0])
    np.testing.assert_allclose(ours("p*x*log(x)", {"p": 2}, 0), [0, 0, 0])
    assert np.isnan(ours("x*log(p)", {"p": -1}, 0)[0])
    assert not np.isfinite(ours("sqrt(p^2) + x", {"p": 0}, 0)[1])


def test_kinks_take_the_slope_of_the_active_side():
    np.testing.assert_allclose(ours("abs(a) + min(a^2, 9) + max(a, 0)", {"a": -2}, 0), [6, -5, 2])
    np.testing.assert_allclose(ours("max(x - a, 0)^b", {"a": 2, "b": 0.5}, 1), np.zeros(6))


def test_shapes_rows_and_threads():
    x, points = np.arange(1.0, 6), np.arange(9.0).reshape(3, 3) / 10
    evaluator = parse("a*x + b^2 + exp(c*x)", ["x"]).bind({"x": x})
    with ThreadPoolExecutor(4) as pool:
        jets = list(pool.map(lambda k: evaluator(points, k % 3), range(30)))
    expected = points[:, :1] * x + points[:, 1:2] ** 2 + np.exp(points[:, 2:] * x)
    for jet in jets:
        np.testing.assert_allclose(jet.value, expected)
    assert [part.shape for part in jets[2].gradient.values()] == [(1, 5), (3, 1), (3, 5)]
    assert set(jets[2].hessian) == {(1, 1), (2, 2)}
    for rows in (slice(1, 3), np.array([4, 0])):
        np.testing.assert_allclose(evaluator(points, 1, rows).value, expected[:, rows])
    np.testing.assert_array_equal(x, np.arange(1.0, 6))
    by_c, by_a = evaluator.slopes(points, [2, 0], slice(1, 3))
    np.testing.assert_allclose(by_c, (x * np.exp(points[:, 2:] * x))[:, 1:3])
    np.testing.assert_array_equal(by_a, [x[1:3]])


@pytest.mark.parametrize(
    ("text", "term", "rows", "reason"),
    [
        ("a*exp(b*x)", "exp(b*x)", [2], "overflows, since b*x is 2019"),
        ("1/(1 + exp(b*x)) + log(x - a)", "log(x - a)", [0, 1], "takes the logarithm of -0.5"),
        ("b + x/(x - a)", "x/(x - a)", [1], "divides by zero, since x - a is 0"),
        ("b*sqrt(a - 1)", "sqrt(a - 1)", [], "has no finite slope where a - 1 is 0"),
        (
            "(x - a)^(b/2)",
            "(x - a)^(b/2)",
            [0],
            "raises the negative number -0.5 to the fractional power 0.5",
        ),
    ],
)
def test_a_fault_names_its_term_and_rows(text, term, rows, reason):
    fault = parse(text, ["x"], offset=4).bind({"x": np.array([0.5, 1, 2019])}).fault(np.ones(2))
    assert (fault.term, fault.rows.tolist(), fault.reason) == (term, rows, reason)


def bound_and_error(text, point, x):
    expression = parse(text, ["x"])
    points = np.array([[point[name] for name in expression.parameters]], float)
    value, bound = (part.item() for part in expression.bind({"x": np.array([x], float)}).bounded(points))
    if not np.isfinite(value):
        return None
    f = sympy.sympify(text, SYMPY | {"min": sympy.Min, "max": sympy.Max}, rational=True)
    with mpmath.workdps(50):
        function = sympy.lambdify(sympy.symbols(["x", *point]), f, "mpmath")
        truth = function(*map(mpmath.mpf, (x, *point.values())))
        return bound, float(abs(truth - value))


def test_the_rounding_bound_holds_and_is_close_on_random_expressions():
    rng, slack = random.Random(3), []
    texts = [f"{name}(a*x + b^2/4)" for name in SMOOTH] + [random_expression(rng, 3) for _ in range(150)]
    texts += ["abs(a*x - b)", "min(exp(a), b/x)", "max(a*x - b, 0)^2", "max(a/x, b/x, c/x)"]
    for text in texts:
        point, x = {name: 10 ** rng.uniform(-3, 0.5) for name in "abc"}, rng.uniform(0.2, 0.7)
        if "zoo" not in str(sympy.sympify(text, SYMPY)) and (found := bound_and_error(text, point, x)):
            bound, error = found
            assert error <= bound + 1e-45, text
            slack += [bound / error] if error else []
    assert len(slack) > 120
    assert np.median(slack) < 20


@pytest.mark.parametrize(
    ("text", "k", "most"),
    [
        ("lgamma(x + k) - lgamma(k)", 1e15, 200),
        ("1 - exp(-k*x)", 1e-12, 1e-15),
        ("log(k/(k + x))*k", 1e15, 1),
        ("1/(k*x)", 1e-200, 1e185),
        ("sqrt(k*x - 1.5)", 0.5, 1e-7),
        ("acos(k*x - 0.5)", 0.5, 1e-7),
        ("(k*x - 1.5)^0.25", 0.5, 1e-3),
        ("sqrt(x - k)", 3, 0),
        ("1/(1 + 2*exp(k*x))", 1000, 0),
        ("min(exp(k*x), x)", 1000, 0),
    ],
)
def test_the_rounding_bound_where_digits_cancel_or_slopes_are_infinite(text, k, most):
    bound, error = bound_and_error(text, {"k": k}, 3)
    assert error <= bound <= most


def test_a_comparison_is_in_doubt_only_within_rounding_of_a_tie():
    x = np.array([0, 0.1, 3 * 0.1, 0.7])
    _, bound = parse("(x > 3*k) + (x > 0.1) + x^k", ["x"]).bind({"x": x}).bounded(np.array([[0.1]]))
    np.testing.assert_allclose(bound, [[0, 0, 1, 0]], atol=1e-14)


def test_the_dense_hessian_of_a_long_product():
    names = [f"x{index}" for index in range(61)]
    objective = build(None, Spec("function", f"({'*'.join(names)} - 1)^2 + 3*x0")).objective
    points = np.random.default_rng(0).uniform(0.8, 1.2, (2, len(names)))
    assert objective.formula.evaluator.is_dense
    for x, hessian in zip(points, objective.derivatives(points, "exact").curvature, strict=True):
        slopes = x.prod() / x
        mixed = np.outer(slopes, 1 / x) * (1 - np.eye(len(x)))
        assert hessian == pytest.approx(2 * np.outer(slopes, slopes) + 2 * (x.prod() - 1) * mixed, rel=1e-11)
