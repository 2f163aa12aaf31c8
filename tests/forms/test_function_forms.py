"""Forms given by array functions, mixed with the other kinds and under every transform."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest
import sympy as sp
import torch
from hypothesis import given, settings

import cochains as cc
from cochains import symbolic
from cochains.backends import jax as ccj
from cochains.backends import torch as cct
from forms.samples import (
    DEGREES,
    SQUARE,
    floating,
    generators,
    opaque,
    polynomial,
    polynomial_map,
    random_mesh,
)

x, y = sp.symbols("x y")
dx, dy = symbolic.differentials(x, y)


def with_jacobian(form):
    """A polynomial form as a bare function, with derivatives from the product rule."""
    axes = np.eye(form.ambient_dim, dtype=int)
    lowered = [
        cc.PolynomialForm(
            np.maximum(form.exponents - axis, 0),
            (form.coefficients.T * (form.exponents @ axis)).T,
            form.degree,
        )
        for axis in axes
    ]

    def jacobian(points):
        return points.__array_namespace__().stack([f(points) for f in lowered], axis=-1)

    return cc.Form(form, form.degree, form.ambient_dim, jacobian=jacobian)


def operations(a, f, field, phi):
    """Every operation that needs at most one derivative of its operands."""
    yield cc.d(a)
    yield cc.d(cc.wedge(a, field))
    yield cc.d(cc.wedge(field, cc.d(f)))
    yield cc.d(cc.hodge_star(f * a - a / 2 + [1, 3] * a))
    yield cc.d(cc.d(a))
    yield cc.lie_derivative(field, a)
    yield cc.pullback(phi, a)
    yield cc.d(cc.pullback(phi, a))
    yield cc.d(cc.hodge_star(cc.pullback(np.triu(np.ones((a.ambient_dim,) * 2, int)), a)))


def assert_operations_agree(rng, n, k, disguise, array):
    operands = polynomial(rng, n, k, (2,), 2), polynomial(rng, n, 0), polynomial(rng, n, 1, up_to=2)
    operands += (polynomial_map(rng, n, n),)
    points = rng.uniform(-1, 1, (2, 3, n))
    lazy = operations(*map(disguise, operands))
    for result, exact in zip(lazy, operations(*operands), strict=True):
        values, expected = np.from_dlpack(result(array(points))), exact(points)
        assert (result.degree, values.shape) == (exact.degree, expected.shape)
        np.testing.assert_allclose(values, expected, atol=1e-12 * abs(expected).max(initial=1))


@pytest.mark.parametrize(("n", "k"), [(n, k) for n, k in DEGREES if n < 5])
def test_supplied_jacobians_give_the_polynomial_result(n, k, rng):
    assert_operations_agree(rng, n, k, with_jacobian, np.asarray)


@pytest.mark.parametrize(("n", "k"), [(1, 1), (2, 0), (3, 1), (3, 2)])
def test_automatic_differentiation_gives_the_polynomial_result(n, k, rng):
    assert_operations_agree(rng, n, k, opaque, torch.asarray)


def test_mixed_forms_work_on_every_backend(backend):
    def compute(points):
        bare = with_jacobian(cc.PolynomialForm([[1, 1]], [[1, 2]], 1))
        height = with_jacobian(cc.PolynomialForm([[0, 0], [0, 1]], [[2], [1]], 0))
        if backend.name == "torch":
            bare, height = opaque(bare), opaque(height)
        form = cc.wedge(sp.sin(x) * dy, bare) + cc.d(cc.hodge_star(bare / height + dx))
        form = cc.pullback([[1, 1], [0, 2]], form * (lambda p: p[..., 0]))
        return form.evaluate(points, [1, 0], points)

    bare = x * y * (dx + 2 * dy)
    form = cc.wedge(sp.sin(x) * dy, bare) + cc.d(cc.hodge_star(bare / (2 + y) + dx))
    points = np.array([[0.3, 0.5], [-1, 2]])
    expected = cc.pullback([x + y, 2 * y], x * form)(points)[:, 0] * points[:, 1]
    values = (jax.jit(compute) if backend.name == "jax" else compute)(backend.array(points))
    np.testing.assert_allclose(backend.numpy(values), expected, rtol=1e-13)


@settings(max_examples=8)
@given(rng=generators)
def test_laws_hold_for_networks_when_no_rule_is_applied(rng):
    torch.manual_seed(int(rng.integers(2**31)))
    n = int(rng.integers(2, 5))
    k = int(rng.integers(n - 1))
    a, b = (cct.NeuralForm(n, degree, 2, (5,), "tanh").double() for degree in (k, 1))
    phi = torch.nn.Sequential(torch.nn.Linear(n, n), torch.nn.Tanh()).double()
    points = torch.asarray(rng.normal(size=(3, n)))
    for left, right in [
        (cc.d(opaque(cc.d(a))), cc.d(cc.d(a))),
        (cc.d(opaque(cc.wedge(a, b))), cc.d(cc.wedge(a, b))),
        (cc.d(opaque(cc.pullback(phi, a))), cc.pullback(phi, cc.d(a))),
    ]:
        torch.testing.assert_close(left(points), right(points), rtol=0, atol=1e-14)


def test_second_derivatives_give_the_laplacian():
    f = cc.Form(lambda p: torch.sin(p[..., :1]) * p[..., 1:] ** 3, 0, 2)
    points = torch.tensor([[0.3, 0.7]], dtype=torch.float64)
    product = cc.hodge_star(cc.d(cc.hodge_star(cc.d(f * f))))
    g = (sp.sin(x) * y**3) ** 2
    expected = (g.diff(x, 2) + g.diff(y, 2)).subs({x: 0.3, y: 0.7})
    assert product(points).item() == pytest.approx(float(expected), rel=1e-13)


def test_numpy_refuses_to_differentiate_without_a_jacobian():
    field = cc.Form(lambda p: p**3, 1, 2)
    for form in (cc.d(field), cc.pullback(lambda p: p**2, cc.wedge(dx, dy))):
        with pytest.raises(TypeError, match="jacobian="):
            cc.integrate(form, SQUARE, exact_to=3)


def test_a_curved_simplex_on_numpy():
    arc = cc.pullback(
        lambda t: np.concatenate([np.cos(t), np.sin(t)], axis=-1),
        x * dy,
        source_dim=1,
        jacobian=lambda t: np.stack([-np.sin(t), np.cos(t)], axis=-2),
    )
    quarter = cc.Mesh([[0, 1]], [[0], [np.pi / 2]])
    assert cc.integrate(arc, quarter, exact_to=21).values[0] == pytest.approx(np.pi / 4, rel=1e-14)


def test_affine_pullbacks_integrate_over_the_image(rng):
    form, mesh = polynomial(rng, 3, 2), floating(random_mesh(rng, 2, 2))
    phi = cc.AffineMap(rng.normal(size=(3, 2)), rng.normal(size=3))
    expected = cc.integrate(form, mesh.with_points(phi(mesh.points))).values
    for points in (mesh.points, np.pad(mesh.points, ((0, 50), (0, 0)))):
        spacious = cc.Mesh(mesh.complex, points)
        values = cc.integrate(cc.pullback(phi, opaque(form)), spacious, exact_to=3).values
        np.testing.assert_allclose(values, expected, rtol=1e-12)


def mixed_integrals(network, phi, mesh):
    form = cc.wedge(sp.cos(x) * dy, network) + 2 * cc.d(network)
    return cc.integrate(cc.pullback(phi, form), mesh, exact_to=2).values


def test_every_torch_parameter_trains_through_mixed_operations():
    torch.manual_seed(0)
    network = cct.NeuralForm(2, 1, 2, (4,), "tanh").double()
    phi = torch.nn.Sequential(torch.nn.Linear(3, 2), torch.nn.Tanh()).double()
    points = torch.randn(4, 3, dtype=torch.float64, requires_grad=True)
    parameters = [*network.parameters(), *phi.parameters()]

    def integrals(points, *_):
        return mixed_integrals(network, phi, SQUARE.with_points(points))

    assert torch.autograd.gradcheck(integrals, [points, *parameters], fast_mode=True)
    assert torch.autograd.gradgradcheck(integrals, [points, *parameters], fast_mode=True)
    gradients = torch.autograd.grad(integrals(points).square().sum(), parameters)
    assert all(gradient.any() for gradient in gradients)
    batch = torch.stack([points, 2 * points]).detach()
    torch.testing.assert_close(torch.vmap(integrals)(batch)[1], integrals(2 * points))


def test_jax_transforms_pass_through_mixed_operations():
    keys = jax.random.split(jax.random.key(0), 3)
    network = ccj.NeuralForm(2, 1, 2, (4,), "tanh", key=keys[0])
    phi = eqx.nn.MLP(3, 2, 3, 1, jnp.tanh, key=keys[1])
    mesh = ccj.as_mesh(SQUARE.with_points(jax.random.normal(keys[2], (4, 3))))

    def loss(scale, mesh):
        return mixed_integrals(network, phi, mesh.with_points(scale * mesh.points)).sum()

    def with_derivatives(scale, mesh):
        return jax.jvp(lambda s: jax.value_and_grad(loss)(s, mesh), [scale], [1.0])

    step = 1e-4
    scales = 1 + step * jnp.arange(-1.0, 2)
    run = jax.jit(jax.vmap(with_derivatives, (0, None)))
    (values, slopes), (_, curvatures) = jax.tree.map(np.asarray, run(scales, mesh))
    assert slopes[1] == pytest.approx((values[2] - values[0]) / (2 * step), rel=1e-6)
    assert curvatures[1] == pytest.approx((slopes[2] - slopes[0]) / (2 * step), rel=1e-6)


def test_torch_compiles_the_verbs_into_one_graph():
    torch.manual_seed(0)
    network, mesh = cct.NeuralForm(2, 1, 2, (4,)), cct.as_mesh(SQUARE)
    coefficients, fixed = torch.randn(2, 2), cc.PolynomialForm([[1, 1]], [[3]], 2)
    fixed = cc.wedge(sp.sin(x) * dy, network) + fixed

    def integrals(mesh, coefficients):
        polynomial = cc.PolynomialForm(((1, 0), (0, 2)), coefficients, 1)
        exact = cc.integrate(cc.d(network / 2 - polynomial), mesh).values
        product = cc.wedge(cc.hodge_star(network), polynomial) + cc.d(network) + fixed
        return exact + cc.integrate(product, mesh, exact_to=2).values

    expected = integrals(mesh, coefficients)
    torch.compiler.reset()
    compiled = torch.compile(integrals, fullgraph=True, backend="eager")
    torch.testing.assert_close(compiled(mesh, coefficients), expected)


def test_the_verbs_serve_cochains():
    f, c = cc.Cochain(SQUARE, 0, [0.0, 1, 3, 2]), cc.integrate(dx, floating(SQUARE))
    assert cc.d(f).values.tolist() == (SQUARE.complex.boundary(1).T @ f.values).tolist()
    area = cc.wedge(c, cc.integrate(dy, floating(SQUARE)))
    np.testing.assert_allclose(area.values, [0.5, 0.5])
    assert cc.pair(area, cc.hodge_star(area, SQUARE)) == pytest.approx(1)


FIELD = cc.Form(lambda p: p, 1, 2)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: cc.d(lambda p: p), "Wrap a function"),
        (lambda: cc.wedge(FIELD, cc.integrate(dx, SQUARE)), "only forms or only cochains"),
        (lambda: cc.hodge_star(cc.integrate(dx, SQUARE), metric="whitney"), "Expected a Mesh"),
        (lambda: cc.hodge_star(FIELD, SQUARE), "only with a cochain"),
        (lambda: cc.Form(lambda p: p, 1, 2, jacobian=np.eye(2)), "function of points"),
        (lambda: cc.d(cc.Form(np.sin, 1, 2, jacobian=np.cos))([1, 2]), r"shape \(2, 2\)"),
        (lambda: cc.pullback(lambda p: p[:, :1], FIELD)([1, 2]), r"map into R\^2"),
        (lambda: cc.pullback(FIELD, FIELD), "map comes first"),
        (lambda: cc.pullback("x", FIELD), "as the map"),
        (lambda: cc.pullback(np.eye(2), FIELD, source_dim=3), r"from R\^3"),
        (lambda: ([1, 2] * FIELD + [1, 2, 3] * FIELD)([0, 0]), "broadcast"),
        (lambda: (FIELD * (lambda p: p[0]))(np.ones((3, 2))), r"p\[..., 0\]"),
        (lambda: cc.interior([x, y], FIELD), "1-form"),
        (lambda: FIELD.evaluate([0, 0], [1, 2, 3]), "vectors of shape"),
        (lambda: FIELD * "2", "sequence|unsupported"),
        (lambda: cc.integrate(2 * FIELD + dx, SQUARE), "exact_to"),
    ],
)
def test_bad_input_is_named(attempt, message):
    with pytest.raises((ValueError, TypeError), match=message):
        attempt()
