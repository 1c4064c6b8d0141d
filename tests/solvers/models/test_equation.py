"""Newton's method for roots, and what counts as one."""

import numpy as np
import pytest

from solvers import InputError, fit

CUBE_ROOTS = "x^3 - 3*x*y^2 = 1; 3*x^2*y - y^3 = 0"


def solve(formula, method="auto", **start):
    return fit(None, "equation", formula, method=method, start=start)


def test_newtons_iterates_for_a_square_root_are_herons():
    result = solve("x^2 = 2", "newton", x=1)
    assert result.verdict == "converged"
    assert result.run.trace.points[:4, 0] == pytest.approx([1, 3 / 2, 17 / 12, 577 / 408], rel=1e-14)


def test_newtons_iterates_for_a_system_are_those_of_the_complex_cube_root():
    result, z = solve(CUBE_ROOTS, "newton", x=-1, y=0.3), -1 + 0.3j
    for point in result.run.trace.points:
        assert complex(*point) == pytest.approx(z, rel=1e-12)
        z -= (z**3 - 1) / (3 * z**2)
    assert (result.verdict, z**3) == ("converged", pytest.approx(1))


@pytest.mark.parametrize(
    ("formula", "root"),
    [
        ("cos(x) = x", [0.7390851332]),
        ("(x - 1)^3", [1]),
        ("sqrt(x) = 0", [0]),
        ("2^x = x^10 + 3", [58.770105938]),
        ("exp(x) = 1e-200", [-200 * np.log(10)]),
        ("a*b = 6e-20; sqrt(a)/sqrt(b) = sqrt(1.5)", [3e-10, 2e-10]),
        ("exp(x) + y = 1e-10; y = 0; z = x", [np.log(1e-10), 0, np.log(1e-10)]),
        ("x = 0.1; 3*x = 0.3", [0.1]),
        ("x*y = 1e-14; x - y = 1e-3; sqrt(x)^2 = x", [1.00000001e-3, 9.9999999e-12]),
        ("1e9*(x^3 - 2) = 0; y^3 = 8", [2 ** (1 / 3), 2]),
    ],
)
def test_a_root_is_found_with_no_start(formula, root):
    result = solve(formula)
    assert result.verdict == "converged"
    assert list(result.estimates.values()) == pytest.approx(root, rel=1e-6, abs=1e-20)


@pytest.mark.parametrize("method", ["auto", "newton", "bfgs", "nelder-mead"])
@pytest.mark.parametrize(
    "formula", ["x^2 + 1e-12", "abs(x) + 1", "sqrt(x) + 1", "exp(x)", "sin(x) = 2", "x = 1; x = 2"]
)
def test_a_least_squares_point_is_no_root(formula, method):
    assert solve(formula, method, x=0.7).verdict not in ("converged", "local-optimum")


def test_no_root_is_said_so():
    result = solve("x^2 + 1 = 0", x=3)
    assert (result.verdict, result.title) == ("no-optimum", "No root was found")
    assert "still differ by 1." in result.message


@pytest.mark.parametrize(
    "formula",
    [
        "x^2 + 1e-14 = 0; y = 1000",
        "x = 1; x = 2; y = 1e13",
        "cos(x) = 1.000001; y = 1e9",
        "x + y = 1; x + y = 1.000001",
        "1/(x - 1) = 1/(x - 2)",
        "atan(x) = pi/2",
    ],
)
def test_rounding_makes_no_root(formula):
    assert solve(formula).title == "No root was found"


@pytest.mark.parametrize(("formula", "loose"), [("sin(x)^2 + cos(x)^2 = 1", "x"), ("x*y = 2; z = 1", "xy")])
def test_an_identity_or_too_few_equations_have_no_one_root(formula, loose):
    result = solve(formula)
    assert (result.verdict, result.culprits) == ("not-unique", list(loose))


def test_only_a_repeated_root_has_its_digits_doubted():
    assert "x uncertain by up to" in solve("x^3 - 3*x^2 + 3*x = 1", x=2).caution
    simple = solve("sin(pi*x) = 0", x=0.9)
    assert (simple.message[:22], simple.caution) == ("A root was found after", "")


def test_a_valley_beside_a_root_is_the_starts_fault():
    result = solve("x^3 - 2*x + 2", x=1)
    assert (result.verdict, result.cause) == ("stalled", "start")
    assert result.remedies[0].estimates["x"] == pytest.approx(-1.769292354)


def test_an_equation_hidden_by_anothers_rounding_is_not_converged():
    result = solve("1e20*(x^2 - 2) = 0; y^2 = -4", x=1, y=1)
    assert result.verdict != "converged"


def test_an_equation_needs_an_unknown():
    with pytest.raises(InputError, match="no unknown"):
        solve("1 = 2")
