"""Equality is True by a proof, False by a point, and otherwise undecided."""

import numpy as np
import pytest
import sympy as sp
from hypothesis import given
from hypothesis import strategies as st
from sympy import Abs, I, Piecewise, cos, exp, log, pi, sign, sin, sqrt

import cochains as cc
from cochains import symbolic

x, y, a = sp.symbols("x y a")
p, w, f = sp.Symbol("p", positive=True), sp.Symbol("w", complex=True), sp.Function("f")
dx, dy = symbolic.differentials(x, y)
TRUE_BUT_UNPROVED = sp.LambertW(x) * exp(sp.LambertW(x)) - x


@pytest.mark.parametrize(
    ("left", "right"),
    [
        (sp.tan(x / 2), sin(x) / (1 + cos(x))),
        (exp(I * (x + y)), cos(x + y) + I * (sin(x) * cos(y) + cos(x) * sin(y))),
        (sp.tanh(x), (exp(2 * x) - 1) / (exp(2 * x) + 1)),
        (1 / (sqrt(x**2 + 1) - x), sqrt(x**2 + 1) + x),
        (sqrt(1 - cos(x) ** 2), Abs(sin(x))),
        (log(4 * p**2), 2 * log(p) + 2 * log(2)),
        (
            (x + y + 1) ** 6 * ((x - y + 2) ** 5 + 1 / x),
            ((x + y + 1) ** 6 * ((x - y + 2) ** 5 + 1 / x)).expand(),
        ),
        (x**a * x**y, x ** (a + y)),
        (sp.Max(x, y) + sp.Min(x, y), x + y),
        (x * sign(x), Abs(x)),
        (Abs(x + I * y) ** 2, x**2 + y**2),
        (cos(pi / 7) - cos(2 * pi / 7) + cos(3 * pi / 7), sp.S.Half),
        (sp.asinh(x), log(x + sqrt(x**2 + 1))),
    ],
)
def test_identities_are_proved(left, right):
    assert left * dx == right * dx


@pytest.mark.parametrize(
    ("left", "right"),
    [
        (sqrt(x**2), x),
        (sqrt(x * y), sqrt(x) * sqrt(y)),
        (log(x**2), 2 * log(x)),
        (sp.asin(sin(x)), x),
        (sp.Max(x, -(10**6)), x),
        (sin(x) + sp.Rational(1, 10**60), sin(x)),
        (exp(pi * sqrt(163)), 262537412640768744),
        (Piecewise((1, (x - 5) ** 2 + (y - 7) ** 2 < sp.Rational(1, 100)), (0, True)), 0),
        (sp.conjugate(a), a),
        (Abs(w) ** 2, w**2),
        (sign(a) ** 2, 1),
        (Abs(f(x)), f(x)),
        (f(x, y).diff(x), f(x, y).diff(y)),
    ],
)
def test_a_difference_comes_with_a_point(left, right):
    report = cc.verify(left * dx, reference=right * dx)
    assert left * dx != right * dx
    assert not report
    assert "The difference has the term" in str(report)
    functions = {key: value for key, value in report.witness.items() if key is f}
    assert abs((left - right).subs(functions).doit().subs(report.witness).evalf(80)) > 1e-70


LEAVES = [x, y, p, sp.S(2), sin(x), cos(2 * x), exp(x - y), sqrt(1 + x**2), sqrt(y), Abs(x), I]
FORMULAS = st.recursive(
    st.sampled_from(LEAVES),
    lambda parts: st.builds(
        lambda u, v, k: [u + v, u - v, u * v, u / (v + sp.pi)][k], parts, parts, st.integers(0, 3)
    ),
    max_leaves=5,
)


@given(FORMULAS, FORMULAS)
def test_the_normal_form_keeps_values_and_sees_through_rewriting(u, v):
    normal = cc.VectorField([u * v, 0], [x, y]).simplify().components[0]
    point = {x: -0.7, y: -1.9, p: 0.4}
    assert complex(normal.subs(point)) == pytest.approx(complex((u * v).subs(point)), abs=1e-10)
    assert (u + v) ** 2 * dx == (u * u + 2 * u * v + v * v).rewrite(sin, exp) * dx


def test_what_cannot_be_shown_is_undecided_and_never_false():
    form = TRUE_BUT_UNPROVED * dx
    report = cc.verify(form, reference=0, timeout=0.2)
    assert "undecided" in str(report)
    assert report.checks[0].passed is None
    with pytest.raises(cc.UndecidedError):
        bool(report)
    cubic = cc.PolynomialForm([[3, 0], [0, 1]], np.eye(2, dtype=int)[..., None], 0)
    with pytest.raises(cc.UndecidedError, match="only by its values"):
        assert cc.pullback(cubic, cc.Metric(np.eye(2, dtype=int))).curvature == 0


def test_a_failure_on_a_mesh_shows_values_of_the_constants():
    triangle = cc.Mesh([[0, 1, 2]], [[0, 0], [1, 0], [0, 1]])
    assert cc.verify(sin(2 * a) * x * dy, triangle, reference=2 * sin(a) * cos(a) * x * dy)
    report = cc.verify(sqrt(a**2) * x * dy, triangle, reference=a * x * dy)
    assert not report
    assert report.witness[a] < 0
    with pytest.raises(TypeError, match="`mesh`"):
        cc.verify(cc.Form(np.sin, 1, 2), reference=dx)


@pytest.mark.parametrize(
    "step",
    [
        Piecewise((1, x > 0), (0, True)),
        Piecewise((y, x**2 + y**2 < 1), (0, True)),
        Piecewise((1, x**5 + x > 1), (0, True)),
        sp.Heaviside(x - a),
        sign(sin(x)),
        sp.floor(x + y),
    ],
)
def test_a_form_that_jumps_is_not_closed(step):
    assert not (step * dy).is_closed()
    assert (step.subs(x, 2) * dy).is_closed()


@pytest.mark.parametrize("step", [Piecewise((3 * x * y, 2 * x > 1), (y, True)), sign(3 * x - 1)])
def test_stokes_holds_across_a_jump(step):
    square = symbolic.Patch([x, y], (x, 0, 1), (y, 0, 1))
    assert (
        cc.integrate(cc.d(step * dy), square) == cc.integrate(step * dy, cc.boundary(square)) != 0
    )


def test_putting_in_a_function_takes_its_derivatives():
    form = cc.d(symbolic.function(f(x, y) + f(y, 2 * x), x, y))
    found = form.subs(f, sp.Lambda((x, y), x**2 * y))
    assert found.components.tolist() == [2 * x * y + 2 * y**2, x**2 + 4 * x * y]
