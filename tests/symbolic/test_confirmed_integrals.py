"""An exact integral is right across poles and branch cuts, for all its constants, or is refused."""

import numpy as np
import pytest
import sympy as sp
from scipy.integrate import quad
from sympy import I, cos, exp, oo, pi, sin, sqrt

import cochains as cc
from cochains import symbolic

x, y, t, r, a = sp.symbols("x y t r a")
p, s, n = sp.Symbol("p", positive=True), sp.Symbol("s", real=True), sp.Symbol("n", integer=True)
dx, dy = symbolic.differentials(x, y)
z, dz, area, half = x + I * y, dx + I * dy, cc.wedge(dx, dy), sp.S.Half
ANGLE = (x * dy - y * dx) / (x**2 + y**2)


def along(f, start, end):
    return cc.integrate(f * dx, symbolic.Patch([t, 0], (t, start, end)))


def circle(centre, radius=1):
    return symbolic.Patch([centre + radius * cos(t), radius * sin(t)], (t, 0, 2 * pi))


@pytest.mark.parametrize(
    ("f", "start", "end"),
    [
        (1 / (5 + 3 * sin(x)), -4, 9),
        (1 / (1 + sin(x) ** 2), 0, 10),
        (exp(I * x) / (exp(I * x) - half), 0, 5),
        (1 / (x - I), -1, 1),
        (abs(sin(x)), 0, 7),
        (1 / sqrt(x**2 - 1), -3, -2),
        (sin(x) ** 2 / (p + 1 + cos(x)), 0, 2 * pi),
        (1 / (1 - 2 * s * cos(x) + s**2), 0, 2 * pi),
        (sin(x) / (p**2 + cos(x) ** 2) ** 2, 1, pi),
        (x**s, 1, 2),
        (cos(n * x), 0, 2 * pi),
        (abs(x - s), 0, 1),
        (1 / (x**2 + p**2) ** 2, 0, oo),
    ],
)
def test_formulas_agree_with_quadrature_for_every_constant(f, start, end):
    formula = along(f, start, end)
    for place in [{p: 0.3, s: 0.6, n: 0}, {p: 2.5, s: -1.7, n: 2}, {p: 1, s: 0, n: -1}]:
        function = sp.lambdify(x, f.subs(place))
        expected = quad(function, float(start), float(end), complex_func=True, limit=200)[0]
        assert complex(formula.subs(place)) == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize(
    ("form", "loop", "expected"),
    [
        (dz / z, circle(half), 2 * pi * I),
        (dz / z, circle(2), 0),
        (exp(z) * dz / z**3, circle(0), pi * I),
        (ANGLE / 10**30, circle(sp.Rational(1, 10**9), sp.Rational(2, 10**9)), 2 * pi / 10**30),
        (ANGLE, circle(p), sp.Piecewise((2 * pi, p < 1), (0, p > 1))),
        (ANGLE, symbolic.Patch([p * cos(t), sin(t)], (t, 0, 2 * pi)), 2 * pi),
        (t * x * dy, circle(0), pi * t),
    ],
)
def test_loops(form, loop, expected):
    assert cc.integrate(form, loop) == expected


def test_a_small_term_is_not_hidden_by_a_large_one():
    assert (
        along(10**20 + 1 / (2 + cos(x)), 0, 2 * pi) - 2 * pi * 10**20
    ).expand() == 2 * pi / sqrt(3)


def test_special_values_of_a_constant_get_their_case():
    assert along(x**s, 1, 2).subs(s, -1) == sp.log(2)
    fading = along(exp(-s * x), 0, oo)
    assert [fading.subs(s, value) for value in (2, 0, -2)] == [half, sp.nan, sp.nan]


@pytest.mark.parametrize(
    ("f", "start", "end", "cause"),
    [
        (1 / x, -1, 2, "singularities"),
        (1 / cos(x) ** 2, 0, pi, "singularities"),
        (sqrt(exp(I * x)), 0, 2 * pi, "does not confirm"),
        (1 / (x - s) ** 2, 0, 1, "range of s"),
        (1 / (x - I * s), -1, 1, "s = 0"),
        (1 / (a + cos(x)), 0, 2 * pi, "range of a"),
    ],
)
def test_what_is_not_confirmed_is_refused(f, start, end, cause):
    with pytest.raises(cc.NoExactIntegralError, match=cause):
        along(f, start, end)


def test_an_integral_that_depends_on_the_order_of_its_steps_is_refused():
    square = symbolic.Patch([x, y], (x, 0, 1), (y, 0, 1))
    with pytest.raises(cc.NoExactIntegralError, match="absolutely"):
        cc.integrate((x**2 - y**2) / (x**2 + y**2) ** 2 * area, square)


def test_an_instanton_has_unit_charge():
    coordinates = sp.symbols("x:4")
    density = 6 * p**4 / pi**2 / (p**2 + sum(u**2 for u in coordinates)) ** 4
    space = symbolic.Patch(coordinates, *((u, -oo, oo) for u in coordinates))
    assert cc.integrate(symbolic.SymbolicForm([density], 4, coordinates), space) == 1


def test_roots_and_complex_parts_evaluate_on_every_backend(backend):
    parts = [sp.real_root(x, 3), sp.arg(x), sp.im(exp(I * x)), sp.re(x), sp.binomial(x, 2)]
    found = backend.numpy(symbolic.function(parts, x)(backend.array([-8.0])))
    np.testing.assert_allclose(found[:, 0], [-2, np.pi, np.sin(-8), -8, 36])


def test_special_functions_of_negative_numbers_are_right_or_nan():
    found = symbolic.function([sp.factorial(x), sp.loggamma(x), sp.Ci(x)], x)([-1.3])
    np.testing.assert_allclose(found[:, 0], [float(sp.gamma(-0.3)), np.nan, np.nan])
