"""Symbolic forms: notation, equality, integrals, primitives and compilation."""

from fractions import Fraction

import numpy as np
import pytest
import scipy.special
import sympy as sp
import torch
from hypothesis import given, settings

import cochains as cc
from cochains import symbolic
from forms import oracle
from forms.samples import SQUARE, dimensions, floating, generators, polynomial

x, y, z, c, r, t = sp.symbols("x y z c r t")
dx, dy = symbolic.differentials(x, y)
area, omega = cc.wedge(dx, dy), x**2 * dy - y * dx
TRIANGLE = cc.Mesh([[0, 1, 2]], [[0, 0], [1, 0], [0, 1]])


def test_stokes_on_the_square_is_exact():
    cochain = cc.integrate(omega, SQUARE)
    assert all(isinstance(value, sp.Rational) for value in cochain.values)
    assert list(cc.d(cochain).values) == list(cc.integrate(cc.d(omega), SQUARE).values)
    assert list(cc.d(cochain).values) == [Fraction(7, 6), Fraction(5, 6)]


def test_irrational_and_symbolic_constants_stay_exact():
    assert cc.integrate(sp.sqrt(2) * x * area, TRIANGLE).values[0] == sp.sqrt(2) / 6
    assert cc.integrate(c * area, TRIANGLE).values[0] == c / 2
    assert cc.integrate(sp.I * sp.pi * x * area / c, TRIANGLE).values[0] == sp.I * sp.pi / 6 / c
    assert cc.integrate(c * area, floating(TRIANGLE)).values[0] == 0.5 * c


def test_signs_in_three_dimensions():
    dx, dy, dz = symbolic.differentials(x, y, z)
    assert cc.interior([0, 0, 1], cc.wedge(dx, dz)) == -dx
    assert cc.wedge(cc.wedge(dx, dz), dy) == -cc.wedge(dx, dy, dz)
    assert cc.hodge_star(dy) == cc.wedge(dz, dx)
    with pytest.raises(ValueError, match="2 vectors for a 2-form, got 3"):
        cc.wedge(dy, dz).evaluate([0, 0, 0], *np.eye(3))


def test_forms_print_as_they_are_written():
    assert str(omega) == "-y*dx + x**2*dy"
    assert str(dx - (x - y) * dy) == "dx + (-x + y)*dy"
    assert str(cc.d(omega)) == "(2*x + 1)*dx∧dy"
    assert str(omega - omega) == "0"
    assert str([1, -2] * dx) == "[dx, -2*dx]"
    assert sp.latex(-x / 2 * area) == r"-\frac{x}{2}\,\mathrm{d}x \wedge \mathrm{d}y"
    assert dx._repr_latex_() == r"$\mathrm{d}x$"


def test_equality_is_mathematical():
    assert (sp.sin(x) ** 2 + sp.cos(x) ** 2) * dx == dx
    assert (x**2 - 1) * dx / (x - 1) == (x + 1) * dx
    assert len({(x + 1) ** 2 * dx, (x**2 + 2 * x + 1) * dx}) == 1
    assert cc.wedge(dx, dx) == 0
    assert sum([dx, dy]) == dx + dy
    assert 1 - y / symbolic.function(x, x, y) == 1 - y / x
    for other in (dy, 0, 1, area, symbolic.differentials(y, x)[0], (1 + 1e-12) * dx):
        assert dx != other


def test_the_angle_form_is_closed_and_winds_once():
    angle = (x * dy - y * dx) / (x**2 + y**2)
    assert angle.is_closed()
    assert not omega.is_closed()
    loop = cc.Mesh([[0, 1], [1, 2], [2, 3], [3, 0]], [[1, -1], [1, 1], [-1, 1], [-1, -1]])
    assert sum(cc.integrate(angle, loop).values) == 2 * sp.pi


@settings(max_examples=12)
@given(rng=generators, n=dimensions)
def test_the_primitive_of_an_exact_form_has_it_as_derivative(rng, n):
    k = int(rng.integers(n))
    components = oracle.from_polynomial(polynomial(rng, n, k, terms=2)).values()
    closed = c * cc.d(symbolic.SymbolicForm(list(components), k, oracle.coordinates(n)))
    assert cc.d(closed.primitive()) == closed


def test_other_forms_are_integrated_by_sympy(backend):
    form = sp.exp(x + 2 * y) * area
    expected = (sp.E - 1) ** 2 / 2
    assert sp.expand(cc.integrate(form, TRIANGLE).values[0] - expected) == 0
    values = cc.integrate(form, backend.mesh(TRIANGLE)).values
    np.testing.assert_allclose(backend.numpy(values), [float(expected)], rtol=1e-15)


def test_integrals_that_sympy_cannot_give_are_refused():
    segment = cc.Mesh([[0, 1]], [[-1, 0], [2, 0]])
    with pytest.raises(ValueError, match=r"no closed form.*exact_to"):
        cc.integrate(sp.sin(sp.sin(x)) * dx, segment)
    with pytest.raises(ValueError, match="singularities"):
        cc.integrate(dx / x**2, segment)
    with pytest.raises(ValueError, match="does not confirm"):
        cc.integrate(area / (x - y), TRIANGLE.with_points([[0, 0], [2, 0], [0, 1]]))
    moving = segment.with_points(torch.rand(2, 2, requires_grad=True))
    with pytest.raises(ValueError, match=r"differentiated.*exact_to"):
        cc.integrate(sp.sin(x) * dx, moving)


@pytest.mark.parametrize(
    ("map", "options"),
    [
        ([r * sp.cos(t), r * sp.sin(t)], {"coordinates": [r, t]}),
        (sp.Matrix([r * sp.cos(t), r * sp.sin(t)]), {"coordinates": (r, t)}),
        ({y: r * sp.sin(t), x: r * sp.cos(t)}, {"coordinates": [r, t]}),
        (sp.Lambda((r, t), (r * sp.cos(t), r * sp.sin(t))), {}),
        (symbolic.function([r * sp.cos(t), r * sp.sin(t)], r, t), {}),
    ],
)
def test_polar_coordinates_however_they_are_written(map, options):
    assert str(cc.pullback(map, area, **options).simplify()) == "r*dr∧dt"


def test_coordinates_are_inferred_where_they_can_be():
    (dt,) = symbolic.differentials(t)
    assert cc.pullback([t, 1], omega) == -dt
    assert cc.pullback([y, x], omega) == y**2 * dx - x * dy
    assert cc.pullback(sp.Matrix([[0, 1], [1, 0]]), omega) == y**2 * dx - x * dy
    assert cc.pullback([[1], [2]], dy, coordinates=[t]) == 2 * dt
    assert cc.pullback([t, t**2], area) == 0


def test_a_rotation_field_preserves_area():
    assert cc.lie_derivative([-y, x], area) == 0
    assert cc.lie_derivative(sp.Matrix([x, y]), area) == 2 * area
    assert cc.interior(cc.AffineMap([[0, -1], [1, 0]]), area) == -x * dx - y * dy


def test_coordinates_are_real():
    assert cc.d(sp.Abs(x) * dy) == sp.sign(x) * area


def test_forms_compile_to_every_backend(backend, rng):
    components = [
        sp.sqrt(2) * sp.sin(x) ** 2 / (1 + y**2) + sp.pi,
        sp.Max(x, y, sp.S.Half) + sp.atan2(y, 1) * 2**x,
        sp.Piecewise((x, (x > y) & (y < 0.7)), (sp.sec(y), True)) + sp.Heaviside(x - y),
        sp.Integer(3),
    ]
    points = rng.uniform(size=(3, 2, 2))
    expected = [[[f.subs({x: a, y: b}) for f in components] for a, b in row] for row in points]
    values = symbolic.function(components, x, y)(backend.array(points))
    np.testing.assert_allclose(backend.numpy(values)[..., 0], np.array(expected, float), rtol=1e-14)


def test_special_functions_come_from_each_library():
    form = symbolic.function(sp.erf(2 * x), x)
    for points in (np.array([0.25]), torch.tensor([0.25], dtype=torch.float64)):
        assert float(form(points)[0]) == pytest.approx(scipy.special.erf(0.5), rel=1e-14)


def test_exact_points_give_exact_values():
    assert omega([Fraction(1, 2), c]).tolist() == [-c, sp.Rational(1, 4)]
    assert (c * area).evaluate([0, 0], [1, 2], [3, 4]) == -2 * c
    assert (c * omega).subs(c, 2) == 2 * omega


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: dx * dy, "wedge"),
        (lambda: dx / dy, "0-form to divide by"),
        (lambda: dx + area, "one degree"),
        (lambda: dx + x, "one degree"),
        (lambda: dx + symbolic.differentials(y, x)[0], "same coordinates"),
        (lambda: dx + symbolic.differentials(x, y, z)[0], "one space"),
        (lambda: symbolic.differentials(x, x), "distinct"),
        (lambda: symbolic.differentials("x", "y"), "sympy.symbols"),
        (lambda: symbolic.function("x + 1", x), "SymPy expression"),
        (lambda: symbolic.SymbolicForm([x], 1, [x, y]), r"channels, 2"),
        (lambda: cc.d(x * y), "symbolic.function"),
        (lambda: cc.pullback([r * t, r], area), "coordinates="),
        (lambda: cc.pullback([t], area), r"map into R\^2"),
        (lambda: cc.pullback([[1], [1]], sp.Symbol("u1") * dx), "coordinates="),
        (lambda: cc.pullback([t, t**2], t * dx), "constants of the form"),
        (lambda: cc.pullback(sp.Lambda(t, (t, 0)), t * dx), "constants of the form"),
        (lambda: cc.pullback([[x, 0], [0, 1]], area), "constants in a matrix"),
        (lambda: cc.pullback(lambda p: p, dx, coordinates=[r, t]), "source_dim"),
        (lambda: cc.pullback(symbolic.function([t, t], t), dx, coordinates=[r]), "own coordinates"),
        (lambda: sp.Symbol("x", real=True) * dy, "another symbol of that name"),
        (lambda: cc.interior([[0, -1], [1, 0]], area), "AffineMap"),
        (lambda: cc.interior({z: 1}, area), "as keys"),
        (lambda: cc.interior([1, 0, 0], dx), "2 components"),
        (lambda: cc.interior([1, 0], symbolic.function(x, x, y)), "at least 1"),
        (lambda: omega.primitive(), "closed"),
        (lambda: omega.subs(x, 1), "pullback"),
        (lambda: cc.integrate(c * area, TRIANGLE, exact_to=2), "symbols c"),
        (lambda: (sp.Function("f")(x) * dx)([1.0, 2.0]), "numerical values"),
    ],
)
def test_bad_input_is_named(attempt, message):
    with pytest.raises((ValueError, TypeError), match=message):
        attempt()


def test_stokes_is_an_equation_of_cochains():
    assert cc.d(cc.integrate(omega, SQUARE)) == cc.integrate(cc.d(omega), SQUARE)
    assert cc.d(cc.integrate(omega, SQUARE)) != cc.integrate(area, SQUARE)


def test_polynomial_and_symbolic_forms_compare_mathematically():
    twin = cc.PolynomialForm([[2, 0], [0, 1], [0, 1]], [[0, 1], [2, 0], [-3, 0]], degree=1)
    assert twin == omega == twin
    assert (
        twin == cc.PolynomialForm([[0, 1], [2, 0]], torch.tensor([[-1.0, 0], [0, 1]]), 1) == omega
    )
    assert twin not in [dx, 2 * twin, cc.d(twin), 0, 1, [1, 1] * twin, *symbolic.differentials(x)]
    assert cc.PolynomialForm([[1], [1]], [[1], [-1]], degree=1) == 0
    assert cc.PolynomialForm([[0]], [[3]], degree=0) == 3 != cc.PolynomialForm([[1]], [[3]], 0)
    assert omega - omega == Fraction(0)


@pytest.mark.parametrize("field", [sp.Lambda((x, y), (0, x)), {y: x}, sp.Matrix([[0, x]])])
def test_fields_are_written_as_maps_are(field):
    assert cc.interior(field, area) == -x * dx


def test_exact_vectors_stay_exact_at_integer_points():
    assert omega.evaluate([3, 2], [r, t]) == 9 * t - 2 * r
    assert omega.evaluate([3, 2], [Fraction(1, 3), 0]) == sp.Rational(-2, 3)


def test_substitutions_may_come_from_an_iterator():
    assert (c * dx + r * dy).subs(zip([c, r], [2, 3], strict=True)) == 2 * dx + 3 * dy


def test_forms_with_constants_are_verified_against_a_reference():
    assert cc.verify(c * omega, TRIANGLE, reference=c * omega)
    assert not cc.verify(c * omega, TRIANGLE, reference=r * omega)
