"""The laws of exterior calculus in exact arithmetic, and agreement with the SymPy oracle."""

import math

import numpy as np
import pytest
import sympy as sp
from hypothesis import given, settings

import cochains as cc
from cochains import symbolic
from forms import oracle
from forms.samples import (
    DEGREES,
    dimensions,
    floating,
    fractions,
    generators,
    polynomial,
    polynomial_map,
    random_mesh,
    same,
)

every_degree = pytest.mark.parametrize(("n", "k"), DEGREES)
few = settings(max_examples=3)


def values(form, mesh, **options):
    return cc.integrate(form, mesh, **options).values


def degrees(rng, n, count):
    """Degrees that add up to at most n."""
    return rng.multinomial(n, np.ones(count + 1) / (count + 1))[:count].tolist()


@pytest.mark.parametrize(("n", "k"), [(n, k) for n, k in DEGREES if k < n])
@few
@given(rng=generators)
def test_stokes_holds_exactly(n, k, rng):
    form, mesh = polynomial(rng, n, k, channels=(2,)), random_mesh(rng, n, k + 1)
    assert np.array_equal(cc.d(cc.integrate(form, mesh)).values, values(cc.d(form), mesh))


@every_degree
@few
@given(rng=generators)
def test_floats_and_quadrature_give_the_exact_integrals_to_rounding(n, k, rng):
    form, mesh = polynomial(rng, n, k), random_mesh(rng, n, k + 1)
    exact = values(form, mesh).astype(float)
    # Terms reach 5 · 5³ · 10^k, and each carries a few roundings.
    tolerance = 16 * np.finfo(float).eps * 5**4 * 10**k
    for options in ({}, {"exact_to": 3}):
        cochain = cc.integrate(form, floating(mesh), **options)
        np.testing.assert_allclose(cochain.values, exact, rtol=0, atol=tolerance)
        inside = values(cc.d(form), floating(mesh), **options)
        np.testing.assert_allclose(cc.d(cochain).values, inside, rtol=0, atol=10 * tolerance)


@every_degree
def test_exact_integrals_equal_iterated_sympy_integrals(n, k, rng):
    form = polynomial(rng, n, k, up_to=3 if k < 4 else 2, terms=2)
    corners = fractions(rng, k + 1, n) + np.eye(k + 1, n, -1, dtype=int) * 11
    expected = oracle.integral(oracle.from_polynomial(form), corners)
    assert expected != 0
    assert values(form, cc.Mesh([list(range(k + 1))], corners))[0] == expected


@pytest.mark.parametrize("kind", ["polynomial", "symbolic"])
@every_degree
def test_operations_agree_with_their_definitions(kind, n, k, rng):
    x, form = oracle.coordinates(n), polynomial(rng, n, k, up_to=2, terms=2)
    other, field = polynomial(rng, n, min(2, n - k), terms=2), polynomial(rng, n, 1, terms=2)
    ours, theirs = oracle.from_polynomial(form), oracle.from_polynomial(other)
    vector = list(oracle.from_polynomial(field).values())
    if kind == "symbolic":
        form = symbolic.SymbolicForm(list(ours.values()), k, x)

    def agrees(result, expected):
        if kind == "polynomial":
            return oracle.equal(oracle.from_polynomial(result), expected)
        names = oracle.indices(result.ambient_dim, result.degree)
        return oracle.equal(dict(zip(names, result.components, strict=True)), expected)

    assert agrees(cc.d(form), oracle.d(ours, n, k))
    assert agrees(cc.wedge(form, other), oracle.wedge(ours, theirs, n))
    assert agrees(cc.wedge(other, form), oracle.wedge(theirs, ours, n))
    assert agrees(cc.hodge_star(form), oracle.star(ours, n))
    assert agrees(cc.lie_derivative(field, form), oracle.lie_derivative(vector, ours, n))
    assert k == 0 or agrees(cc.interior(field, form), oracle.interior(vector, ours, n, k))
    if k <= 2 or n == 3:
        source = oracle.coordinates(max(k, 2))
        phi = polynomial_map(rng, len(source), n)
        images = phi(np.array(source, object))[:, 0]
        pulled = cc.pullback(phi, form, **({"coordinates": source} if kind == "symbolic" else {}))
        assert agrees(pulled, oracle.pullback(images, source, ours, k))


@pytest.mark.parametrize(("n", "k"), [(n, k) for n, k in DEGREES if k + 2 <= n])
@few
@given(rng=generators)
def test_d_of_d_is_zero(n, k, rng):
    # With every variable in a term, each pair of mixed derivatives must cancel.
    form = polynomial(rng, n, k) + cc.PolynomialForm(
        [[2] * n], fractions(rng, 1, math.comb(n, k)), k
    )
    twice = cc.d(cc.d(form))
    assert np.any(cc.d(form).coefficients)
    assert twice.coefficients.size
    assert not np.any(twice.coefficients)


@given(rng=generators, n=dimensions)
def test_leibniz_rule(rng, n):
    p, q = degrees(rng, n - 1, 2)
    a, b = polynomial(rng, n, p), polynomial(rng, n, q)
    assert same(cc.d(cc.wedge(a, b)), cc.wedge(cc.d(a), b) + (-1) ** p * cc.wedge(a, cc.d(b)))


@given(rng=generators, n=dimensions)
def test_wedge_is_graded_commutative_and_associative(rng, n):
    p, q, r = degrees(rng, n, 3)
    a, b, c = polynomial(rng, n, p, (2, 1)), polynomial(rng, n, q, (3,)), polynomial(rng, n, r)
    assert same(cc.wedge(a, b), (-1) ** (p * q) * cc.wedge(b, a))
    assert same(cc.wedge(a, b, c), cc.wedge(a, cc.wedge(b, c)))


@settings(max_examples=10)
@given(rng=generators, n=dimensions, m=dimensions)
def test_pullback_commutes_with_d_and_wedge(rng, n, m):
    p, q = degrees(rng, min(n, m), 2)
    a, b = polynomial(rng, n, p, (2,), up_to=2), polynomial(rng, n, q, up_to=1)
    phi, lower = polynomial_map(rng, m, n), polynomial(rng, n, min(p, n - 1, m - 1), up_to=2)
    assert same(cc.d(cc.pullback(phi, lower)), cc.pullback(phi, cc.d(lower)))
    assert same(
        cc.pullback(phi, cc.wedge(a, b)), cc.wedge(cc.pullback(phi, a), cc.pullback(phi, b))
    )


@settings(max_examples=10)
@given(rng=generators, n=dimensions, m=dimensions, first=dimensions)
def test_pullbacks_compose(rng, n, m, first):
    form = polynomial(rng, n, int(rng.integers(min(n, m, first, 3) + 1)), up_to=1)
    phi, psi = polynomial_map(rng, m, n), cc.AffineMap(fractions(rng, m, first), fractions(rng, m))
    composed = cc.pullback(psi, phi)
    assert same(cc.pullback(psi, cc.pullback(phi, form)), cc.pullback(composed, form))


@every_degree
@few
@given(rng=generators, m=dimensions)
def test_change_of_variables(n, k, rng, m):
    form, mesh = polynomial(rng, n, k, up_to=2), random_mesh(rng, m, k)
    matrix, offset = fractions(rng, n, m), fractions(rng, n)
    image = mesh.with_points(mesh.points @ matrix.T + offset)
    pulled = cc.pullback(cc.AffineMap(matrix, offset), form)
    assert np.array_equal(values(pulled, mesh), values(form, image))


@pytest.mark.parametrize(("n", "k"), [(n, k) for n, k in DEGREES if n <= 3])
def test_the_lie_derivative_is_the_rate_of_the_pullback_along_the_flow(n, k, rng):
    x, t = np.array(oracle.coordinates(n)), sp.Symbol("t")
    form, field = polynomial(rng, n, k, up_to=2), polynomial(rng, n, 1, up_to=2)
    # To first order in t, the flow is x + t X(x).
    pulled = cc.pullback(
        list(x + t * field(x)), symbolic.SymbolicForm(form(x), k, x), coordinates=x
    )
    rates = [entry.diff(t).subs(t, 0) for entry in pulled.components]
    assert symbolic.SymbolicForm(rates, k, x) == cc.lie_derivative(field, form) != 0


@given(rng=generators, n=dimensions)
def test_cartan_calculus(rng, n):
    p, q = degrees(rng, n - 1, 2)
    a, b, field = polynomial(rng, n, p + 1), polynomial(rng, n, q), polynomial(rng, n, 1, up_to=2)
    lie = cc.lie_derivative(field, a)
    assert same(cc.d(cc.lie_derivative(field, b)), cc.lie_derivative(field, cc.d(b)))
    expected = cc.wedge(lie, b) + cc.wedge(a, cc.lie_derivative(field, b))
    assert same(cc.lie_derivative(field, cc.wedge(a, b)), expected)


@every_degree
@few
@given(rng=generators)
def test_hodge_star_squares_to_a_sign_and_gives_the_inner_product(n, k, rng):
    a, b, point = polynomial(rng, n, k), polynomial(rng, n, k), fractions(rng, n)
    assert same(cc.hodge_star(cc.hodge_star(a)), (-1) ** (k * (n - k)) * a)
    assert cc.wedge(a, cc.hodge_star(b))(point)[0] == a(point) @ b(point)


@every_degree
@few
@given(rng=generators)
def test_evaluation_is_repeated_contraction(n, k, rng):
    form, point, vectors = polynomial(rng, n, k, (2,)), fractions(rng, n), fractions(rng, k, n)
    contracted = form
    for vector in vectors:
        contracted = cc.interior(vector, contracted)
    assert np.array_equal(form.evaluate(point, *vectors), contracted(point)[:, 0])


@pytest.mark.parametrize("scheme", ["midpoint", "barycentric"])
@settings(max_examples=12)
@given(rng=generators, n=dimensions)
def test_integrals_are_invariant_under_subdivision(scheme, rng, n):
    k = int(rng.integers(min(n, 3) + 1))
    form, mesh = polynomial(rng, n, k), random_mesh(rng, n, k)
    fine = cc.integrate(form, cc.subdivide(mesh, scheme=scheme))
    assert np.array_equal(cc.coarsen(fine, mesh, scheme=scheme).values, values(form, mesh))


@given(rng=generators, n=dimensions)
def test_the_integration_matrix_is_linear(rng, n):
    k = int(rng.integers(n + 1))
    a, b, mesh = polynomial(rng, n, k, (3,)), polynomial(rng, n, k), random_mesh(rng, n, k)
    factors, divisor = fractions(rng, 3), int(rng.integers(2, 9))
    expected = values(a, mesh) * factors - values(b, mesh)[:, None] / divisor
    assert np.array_equal(values(factors * a - b / divisor, mesh), expected)


@given(rng=generators, n=dimensions)
def test_the_integration_matrix_follows_permutation_and_reorientation(rng, n):
    k = int(rng.integers(1, n + 1))
    form, mesh = polynomial(rng, n, k, (2,)), random_mesh(rng, n, k, simplices=4)
    rows = mesh.complex.simplices(k)
    order, labels = rng.permutation(len(rows)), rng.permutation(len(mesh.points))
    turns = np.array([rng.permutation(k + 1) for _ in rows])
    signs = np.linalg.det(np.eye(k + 1)[turns]).round().astype(int)
    new_rows = labels[np.take_along_axis(rows[order], turns, axis=1)]
    shuffled = cc.Mesh(new_rows, mesh.points[np.argsort(labels)])
    assert np.array_equal(values(form, shuffled), signs[:, None] * values(form, mesh)[order])
