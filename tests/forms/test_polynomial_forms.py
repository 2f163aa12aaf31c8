"""Polynomial forms as users meet them: exact input, every backend, and bad input."""

import subprocess
import sys
from fractions import Fraction

import numpy as np
import pytest
import sympy as sp
import torch

import cochains as cc
from forms import oracle
from forms.samples import SQUARE, floating, fractions, polynomial, polynomial_map, random_mesh

AREA = cc.PolynomialForm([[0, 0]], [[1]], 2)


def test_the_area_of_a_triangle_changes_sign_with_its_orientation():
    points = [[0, 0], [2, 0], [0, 3]]
    assert cc.integrate(AREA, cc.Mesh([[0, 1, 2]], points)).values.tolist() == [3]
    assert cc.integrate(AREA, cc.Mesh([[0, 2, 1]], points)).values.tolist() == [-3]


def test_large_integers_do_not_wrap():
    form = cc.PolynomialForm([[30]], np.array([[2**62]]), 1)
    value = cc.integrate(form + form, cc.Mesh([[0, 1]], np.array([[0], [100]], np.int8))).values[0]
    assert value == Fraction(2**63 * 100**31, 31)


def test_symbolic_points_give_expressions(rng):
    a, b = sp.symbols("a b")
    form, corners = polynomial(rng, 2, 2), [[0, sp.sqrt(2)], [a, 1], [Fraction(1, 2), 1 / b]]
    value = cc.integrate(form, cc.Mesh([[0, 1, 2]], corners)).values[0]
    assert sp.expand(value - oracle.integral(oracle.from_polynomial(form), corners)) == 0


def test_nothing_needs_sympy():
    script = """
import sys; sys.modules["sympy"] = None
from fractions import Fraction
import cochains as cc
form = cc.pullback([[2, 0], [0, 1]], cc.PolynomialForm([[2, 0]], [[0, 1]], 1)) / 7
mesh = cc.Mesh([[0, 1, 2]], [[0, 0], [Fraction(1, 2), 0], [0, 1]])
assert cc.integrate(cc.d(form), mesh).values[0] == Fraction(1, 21)
assert cc.verify(cc.lie_derivative([1, 2], cc.hodge_star(form)), mesh)
try:
    from cochains import symbolic
except ImportError as error:
    print(error)
"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert "[symbolic]" in run.stdout


def test_operations_on_any_backend_give_the_exact_result(backend, rng):
    a, b = polynomial(rng, 3, 1, (2,), up_to=2), polynomial(rng, 3, 1, up_to=1, terms=2)
    phi, mesh = polynomial_map(rng, 2, 3), random_mesh(rng, 2, 2)

    def compute(a, mesh):
        form = cc.wedge(a, b) + cc.d(a) / 3 - cc.hodge_star(cc.lie_derivative([1, 0, 2], a))
        return cc.integrate(cc.pullback(phi, form), mesh).values

    moved = cc.PolynomialForm(a.exponents, backend.array(a.coefficients), 1)
    if backend.name == "jax":
        import jax

        result = jax.jit(
            lambda c, points: compute(
                cc.PolynomialForm(a.exponents, c, 1), mesh.with_points(points)
            )
        )(moved.coefficients, backend.array(mesh.points))
    else:
        result = compute(moved, backend.mesh(mesh))
    np.testing.assert_allclose(backend.numpy(result), compute(a, mesh).astype(float), rtol=1e-11)


def test_results_keep_the_precision_of_the_points(backend):
    form = cc.PolynomialForm([[1, 0]], [[Fraction(1, 3)]], 2)
    values = backend.numpy(cc.integrate(form, backend.mesh(SQUARE, "float32")).values)
    assert values.dtype == np.float32
    np.testing.assert_allclose(values, [1 / 9, 1 / 18], rtol=1e-6)


def test_complex_coefficients_stay_complex(backend):
    values = cc.integrate((2 + 1j) * AREA, backend.mesh(SQUARE)).values
    np.testing.assert_allclose(backend.numpy(values), [1 + 0.5j] * 2)


def test_exact_integrals_have_first_and_second_derivatives(rng):
    form, mesh = polynomial(rng, 3, 1), floating(random_mesh(rng, 3, 2, simplices=1))
    mesh.points[0] = 0

    def integrals(coefficients, points):
        moved = cc.PolynomialForm(form.exponents, coefficients, 1)
        return cc.integrate(cc.d(moved), mesh.with_points(points)).values

    inputs = [
        torch.tensor(array.astype(float), requires_grad=True)
        for array in (form.coefficients, mesh.points)
    ]
    assert torch.autograd.gradcheck(integrals, inputs)
    assert torch.autograd.gradgradcheck(integrals, inputs, fast_mode=True)


def test_the_gradient_of_area_at_a_flat_triangle_is_half_the_cofactors():
    points = torch.tensor([[0.0, 0], [1, 2], [2, 4]], requires_grad=True)
    cc.integrate(AREA, cc.Mesh([[0, 1, 2]], points)).values.sum().backward()
    assert points.grad.tolist() == [[-1, 0.5], [2, -1], [-1, 0.5]]


def test_a_mesh_without_simplices_of_the_degree_gives_no_rows(rng):
    form, path = polynomial(rng, 2, 2, (3,)), cc.Mesh([[0, 1]], [[0, 0], [1, 1]])
    assert cc.integrate(form, path).values.shape == (0, 3)
    assert cc.integrate(form, floating(path)).values.shape == (0, 3)


def test_an_integral_over_a_chain_is_exact(rng):
    form = polynomial(rng, 2, 1)
    loop = cc.Chain.from_simplices(SQUARE, [[0, 1], [1, 2], [2, 3], [3, 0]])
    assert cc.integrate(form, SQUARE, over=loop) == sum(cc.integrate(cc.d(form), SQUARE).values)


def test_an_affine_map_keeps_exact_points_exact(rng):
    matrix, offset = fractions(rng, 3, 2), fractions(rng, 3)
    phi = cc.AffineMap(matrix, offset)
    assert np.array_equal(phi(SQUARE.points), SQUARE.points @ matrix.T + offset)
    assert np.array_equal(phi.matrix, matrix)
    assert np.array_equal(phi.offset, offset)


def test_monomials_are_listed_by_degree():
    expected = [[0, 0], [1, 0], [0, 1], [2, 0], [1, 1], [0, 2]]
    assert cc.PolynomialForm.monomials(2, 2).tolist() == expected


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: cc.PolynomialForm([1, 0], [[1]], 0), "exponents of shape"),
        (lambda: cc.PolynomialForm([[-1, 0]], [[1]], 0), "at least 0"),
        (lambda: cc.PolynomialForm([[0.5, 0]], [[1]], 0), "an integer"),
        (lambda: cc.PolynomialForm([[1, 0]], [[1]], 1), r"\(1, \*channels, 2\)"),
        (lambda: cc.PolynomialForm([[1, 0]], [[None]], 0), "to be numbers"),
        (lambda: cc.PolynomialForm([[10**9]], [[1]], 0), "limit"),
        (lambda: cc.PolynomialForm.monomials(64, 12), "limit"),
        (
            lambda: cc.integrate(cc.PolynomialForm([[9] * 9], [[1]], 0), cc.Mesh([[0]], [[1] * 9])),
            "limit",
        ),
        (lambda: cc.AffineMap([1, 2]), "matrix of shape"),
        (lambda: cc.AffineMap([[1, 2]], [1, 2]), "offset of shape"),
        (lambda: cc.pullback([[1, 0]], AREA), r"map into R\^2"),
        (lambda: sp.Symbol("x") * AREA, "symbolic.function"),
        (
            lambda: cc.integrate(cc.PolynomialForm([[0, 0]], torch.ones(1, 1), 2), SQUARE),
            "one array library",
        ),
    ],
)
def test_bad_input_is_named(attempt, message):
    with pytest.raises((ValueError, TypeError), match=message):
        attempt()
