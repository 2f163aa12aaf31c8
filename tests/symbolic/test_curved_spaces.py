"""Metrics, vector fields and matrix-valued forms: their laws, on every kind of form."""

import itertools
import math
import pickle

import numpy as np
import pytest
import sympy as sp
import torch

import cochains as cc
from cochains import symbolic
from cochains.backends import torch as cct

x, y, z, r, th, ph, a = sp.symbols("x y z r theta phi a")
dx, dy = symbolic.differentials(x, y)
SIGNATURES = [(n, negative) for n in range(1, 5) for negative in range(n + 1)]


def polynomial(n, k, rng, *channels, degree=2):
    exponents = cc.PolynomialForm.monomials(n, degree)
    return cc.PolynomialForm(
        exponents, rng.integers(-2, 3, (len(exponents), *channels, math.comb(n, k))), k
    )


def field(n, rng):
    return cc.VectorField(polynomial(n, 1, rng))


def curved(n, negative, rng):
    """A metric whose entries are polynomials, of this signature on the unit cube."""
    exponents = cc.PolynomialForm.monomials(n, 2)
    entries = rng.uniform(-1, 1, (len(exponents), n, n)) / (4 * n * len(exponents))
    entries[0] += np.diag(rng.permutation([-1] * negative + [1] * (n - negative)))
    return cc.Metric(cc.PolynomialForm(exponents, (entries + entries.mT)[..., None], 0))


def agree(first, second, points, backend=None):
    found = first(points) if backend is None else backend.numpy(first(backend.array(points)))
    np.testing.assert_allclose(found, second(points) if callable(second) else second, atol=1e-9)


@pytest.mark.parametrize(("n", "negative"), SIGNATURES)
def test_the_star_against_raised_indices(n, negative, rng):
    g, points = curved(n, negative, rng), rng.random((3, n))
    inverse, density = np.linalg.inv(g(points)), np.abs(np.linalg.det(g(points))) ** 0.5
    agree(g.volume_form, density[:, None], points)
    for k in range(n + 1):
        alpha, beta = polynomial(n, k, rng), polynomial(n, k, rng)
        sets = np.array(list(itertools.combinations(range(n), k)), int)
        raising = np.linalg.det(inverse[:, sets[:, None, :, None], sets[None, :, None, :]])
        products = np.einsum("pi,pij,pj->p", alpha(points), raising, beta(points))[:, None]
        agree(cc.inner(alpha, beta, g), products, points)
        star = cc.hodge_star(beta, metric=g)
        agree(cc.wedge(alpha, star), products * density[:, None], points)
        agree(cc.hodge_star(star, metric=g), (-1) ** (k * (n - k) + negative) * beta, points)
    one = polynomial(n, 1, rng)
    agree(cc.sharp(one, g), np.einsum("pij,pj->pi", inverse, one(points)), points)
    agree(cc.flat(cc.sharp(one, g), g), one, points)


@pytest.mark.parametrize(("n", "negative"), SIGNATURES)
def test_the_codifferential_is_the_adjoint_and_squares_to_zero(n, negative, rng):
    g, points = curved(n, negative, rng), rng.random((3, n))
    for k in range(1, n + 1):
        alpha, beta = polynomial(n, k - 1, rng), polynomial(n, k, rng)
        lower = cc.codifferential(beta, metric=g)
        # The two inner products differ by an exact form, which integrates to a boundary term.
        gap = (cc.inner(cc.d(alpha), beta, g) - cc.inner(alpha, lower, g)) * g.volume_form
        agree(gap, cc.d(cc.wedge(alpha, cc.hodge_star(beta, metric=g))), points)
        if k == 2:
            agree(cc.codifferential(lower, metric=g), 0, points)


@pytest.mark.parametrize(("n", "negative"), [(2, 1), (3, 0), (3, 2), (4, 1)])
def test_the_star_commutes_with_isometries(n, negative, rng):
    g, points, omega = curved(n, negative, rng), rng.random((3, n)), polynomial(n, n // 2, rng)
    identity = cc.PolynomialForm(np.eye(n, dtype=int), np.eye(n)[..., None], 0)
    bent = identity + polynomial(n, 0, rng, n) / 100
    for map, sign in ((bent, 1), (bent * [-1, *[1] * (n - 1)], -1)):
        there = cc.pullback(map, cc.hodge_star(omega, metric=g))
        agree(
            cc.hodge_star(cc.pullback(map, omega), metric=cc.pullback(map, g)), sign * there, points
        )


def test_every_backend_gives_the_same(backend, rng):
    g, omega, points = curved(2, 1, rng), polynomial(2, 1, rng, 2, 2), rng.random((3, 2))
    for form in (cc.codifferential(omega, metric=g), cc.trace(omega @ cc.inner(omega, omega, g))):
        agree(form, form, points, backend)


def test_a_network_as_metric_has_the_symbolic_laplacian_and_gradients():
    scale = torch.tensor(0.5, dtype=torch.float64, requires_grad=True)
    g = cc.Metric(lambda p: torch.exp(scale * p[:, :1, None]) * torch.eye(2), 2)
    f, points = symbolic.function(x**2 * y, x, y), torch.tensor([[0.3, 2.0]], dtype=torch.float64)
    found = cc.hodge_laplacian(f, metric=g)(points)
    exact = cc.hodge_laplacian(f, metric=symbolic.metric(sp.exp(a * x) * sp.eye(2), x, y))
    assert exact == -2 * y * sp.exp(-a * x)
    np.testing.assert_allclose(found.item(), -4 * np.exp(-0.15))
    np.testing.assert_allclose(torch.autograd.grad(found, scale)[0], 1.2 * np.exp(-0.15))


def test_signs_under_roots_are_stated_and_never_guessed():
    g = symbolic.metric(sp.diag(1, r**2, r**2 * sp.sin(th) ** 2), r, th, ph)
    assert g.volume_form.components[0] == r**2 * sp.Abs(sp.sin(th))
    assert g.assuming(sp.sin(th) > 0).volume_form.components[0] == r**2 * sp.sin(th)
    assert g.assuming(sp.sin(th) < 0).volume_form.components[0] == -(r**2) * sp.sin(th)
    assert symbolic.metric([[x]], x).volume_form.components[0] == sp.sqrt(sp.Abs(x))
    assert symbolic.metric([[x - 2]], x, assuming=x < 2).volume_form.components[0] == sp.sqrt(2 - x)
    f = sp.Function("f")(r)
    radial = cc.hodge_laplacian(symbolic.function(f, r, th, ph), metric=g)
    assert radial == -f.diff(r, 2) - 2 * f.diff(r) / r
    assert not radial.components[0].has(sp.Abs, sp.sign)


@pytest.mark.parametrize("wave", [sp.sin(x), sp.cos(x)])
def test_a_square_of_waves_leaves_the_root(wave):
    p, q = sp.symbols("p q", positive=True)
    (density,) = symbolic.metric([[(p + q + p * wave) ** 2]], x).volume_form.components
    assert density == p + q + p * wave


def test_an_induced_metric_measures_the_sphere():
    sphere = [sp.sin(th) * sp.cos(ph), sp.sin(th) * sp.sin(ph), sp.cos(th)]
    g = cc.pullback(sphere, cc.Metric(np.eye(3, dtype=int)), coordinates=[th, ph])
    assert g(np.array([th, ph])).tolist() == [[1, 0], [0, sp.sin(th) ** 2]]
    chart = cc.Mesh([[0, 1, 2], [0, 3, 2]], np.pi * np.array([[0, 0], [1, 0], [1, 2], [0, 2]]))
    np.testing.assert_allclose(
        cc.integrate_volume(1, chart, metric=g, exact_to=20).sum(), 4 * np.pi
    )
    moving = cc.Mesh([[0, 1]], [[0, 0], [5, 3]])
    np.testing.assert_allclose(
        cc.integrate_volume(1, moving, metric=cc.Metric(np.diag([-1, 1])), exact_to=0), 4
    )
    assert pickle.loads(pickle.dumps(g)).volume_form == g.volume_form


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: cc.Metric([[1, 2], [0, 1]]), "symmetric"),
        (lambda: cc.Metric([[1.0, 2], [2, 4]]), "degenerate"),
        (lambda: cc.Metric([[1, 0, 0], [0, 1, 0]]), "shape"),
        (lambda: symbolic.metric([[1, x], [y, 1]], x, y), "symmetric"),
        (
            lambda: symbolic.metric(
                [
                    [sp.sin(x) ** 2, 1 - sp.cos(x)],
                    [1 - sp.cos(x), (1 - sp.cos(x)) / (1 + sp.cos(x))],
                ],
                x,
                y,
            ),
            "degenerate",
        ),
        (
            lambda: cc.Metric(lambda p: p[:, :, None] + np.eye(2), 2).volume_form([1, 2]),
            "symmetric",
        ),
        (
            lambda: cc.Metric(lambda p: p[:, :, None] * np.eye(2), 2).volume_form([1, 0]),
            "degenerate",
        ),
        (lambda: cc.hodge_star(dx, metric=cc.Metric(np.eye(3))), r"metric on R\^2"),
        (lambda: cc.trace(dx * [1, 2]), "2 channel axes"),
        (lambda: cc.trace(cc.Form(np.sin, 1, 2))(np.ones((2, 2, 2))), "2 channel axes"),
        (lambda: np.eye(3) @ (np.eye(2) * dx), "as matrices"),
    ],
)
def test_wrong_input_says_why(make, cause):
    with pytest.raises(ValueError, match=cause):
        make()


@pytest.mark.parametrize("n", [1, 2, 3])
def test_the_laws_of_vector_fields(n, rng):
    X, Y, Z = (field(n, rng) for _ in range(3))
    L, omega, f = cc.lie_derivative, polynomial(n, min(n, 2), rng), polynomial(n, 0, rng)
    assert L(L(X, Y), f) == L(X, L(Y, f)) - L(Y, L(X, f))
    assert L(X, L(Y, Z)) + L(Y, L(Z, X)) + L(Z, L(X, Y)) == 0 != L(X, Y)
    assert L(X, cc.interior(Y, omega)) - cc.interior(Y, L(X, omega)) == cc.interior(L(X, Y), omega)


def test_pushforward_is_dual_to_pullback_and_keeps_brackets():
    X, Y = cc.VectorField([y, x**2], [x, y]), cc.VectorField([1, x * y], [x, y])
    map, inverse, omega = [x + y**3, 2 * y], [x - y**3 / 8, y / 2], x * dy + y**2 * dx
    pushed = [cc.pushforward(map, v, inverse=inverse) for v in (X, Y, cc.lie_derivative(X, Y))]
    assert cc.lie_derivative(*pushed[:2]) == pushed[2]
    assert cc.pullback(map, cc.interior(pushed[0], omega)) == cc.interior(
        X, cc.pullback(map, omega)
    )
    assert cc.pushforward([x, y, x * y], X) == symbolic.function([y, x**2, y**2 + x**3], x, y)
    assert (repr(X), (x * X - X / 2).components[0].expand()) == ("y*∂x + x**2*∂y", x * y - y / 2)


def curvature(A):
    return cc.d(A) + cc.wedge(A, A, product="matmul")


def test_a_connection_obeys_bianchi_and_its_curvature_is_covariant(rng):
    A = polynomial(3, 1, rng, 2, 2, degree=1) * symbolic.function(1 + sp.I, x, y, z)
    F = curvature(A)
    assert cc.d(F) + cc.wedge(A, F, product="commutator") == 0 != cc.d(F)
    assert cc.wedge(A, A, product="commutator") == 2 * cc.wedge(A, A, product="matmul")
    gauge = sp.Matrix([[1 + x * y, x], [y, 1]])
    changed = gauge.inv() * A * gauge + gauge.inv() @ cc.d(symbolic.function(gauge, x, y, z))
    assert curvature(changed) == gauge.inv() @ F @ gauge != F
    assert cc.trace(F) == cc.d(A[0, 0] + A[1, 1])


def test_a_neural_connection_obeys_bianchi_and_trains(rng):
    torch.manual_seed(0)
    network = cct.NeuralForm(3, 1, 3, (5,), "tanh").double()
    generators = 1j * np.array([[[0, 1], [1, 0]], [[0, -1j], [1j, 0]], [[1, 0], [0, -1]]]).T
    A, points = generators @ network, torch.tensor(rng.random((4, 3)))
    F = curvature(A)
    values = np.einsum("ija,pac->pijc", generators, network(points).detach().numpy())
    by_hand = values[..., 0] @ values[..., 1] - values[..., 1] @ values[..., 0]
    np.testing.assert_allclose((F - cc.d(A))(points)[..., 0].detach(), by_hand, atol=1e-12)
    assert (cc.d(F) + cc.wedge(A, F, product="commutator"))(points).abs().max() < 1e-12
    cc.trace(cc.wedge(F, cc.hodge_star(F), product="matmul"))(points).real.sum().backward()
    assert all(parameter.grad.any() for parameter in network.parameters())


def test_matrices_print_as_matrices():
    A = sp.Matrix([[0, x], [1, 0]]) * dx + sp.Matrix([[sp.I, 0], [0, -1]]) * dy
    assert repr(A) == "[[I*dy, x*dx],\n [  dx,  -dy]]"
    assert sp.latex(A).startswith(r"\left[\begin{matrix}i\,\mathrm{d}y & x\,\mathrm{d}x \\ ")


@pytest.mark.parametrize(
    ("form", "centre"),
    [
        (cc.d(symbolic.function(sp.exp(x) * sp.sin(a * y), x, y)), [1, 2]),
        (sp.exp(x) * sp.cos(y) * cc.wedge(dx, dy), None),
        ((x * dx + y * dy) / (x**2 + y**2), [1, 0]),
        (dx / (1 + x**2) + dy / y, [0, 1]),
        (y * dx + x * dy, [a, 3]),
    ],
)
def test_primitives(form, centre):
    found = form.primitive(centre)
    assert cc.d(found) == form
    assert not found(np.array(centre or [0, 0], object)).any()


@pytest.mark.parametrize("centre", [None, [1, 0], [-1, 2]])
def test_the_angle_form_has_no_primitive(centre):
    with pytest.raises(ValueError, match=r"singularity where x\*\*2 \+ y\*\*2 = 0"):
        ((x * dy - y * dx) / (x**2 + y**2)).primitive(centre)


@pytest.mark.parametrize("f", [1 / (2 + sp.cos(x)), 1 / (1 - sp.exp(-sp.I * x) / 2)])
def test_a_primitive_does_not_jump_at_a_branch_cut(f):
    segment = cc.Mesh([[0, 1]], [[3.0, 0], [3.3, 0]])
    change = np.diff((f * dx).primitive()(segment.points)[:, 0])
    np.testing.assert_allclose(change, cc.integrate(f * dx, segment, exact_to=20).values)


def test_patches_are_oriented_by_their_ranges():
    area, polar = cc.wedge(dx, dy), [r * sp.cos(th), r * sp.sin(th)]
    assert cc.integrate(area, symbolic.Patch(polar, (r, 0, a), (th, 0, sp.pi))) == sp.pi * a**2 / 2
    assert cc.integrate(area, symbolic.Patch(polar, (th, 0, sp.pi), (r, 0, 1))) == -sp.pi / 2
    under = symbolic.Patch([x, y], (x, 0, a), (y, x**2, a * x))
    assert cc.integrate(area, under) == cc.integrate(x * dy, cc.boundary(under)) == a**3 / 6
    assert cc.integrate(symbolic.function(x * y**2, x, y), cc.boundary(cc.boundary(under))) == 0
    plane = symbolic.Patch([x, y], (x, -sp.oo, sp.oo), (y, 0, sp.oo))
    assert cc.integrate(sp.exp(-(x**2) - y) * area, plane) == sp.sqrt(sp.pi)


@pytest.mark.parametrize(("m", "n"), list(itertools.product(range(4), repeat=2)))
def test_powers_of_sine_and_cosine(m, n):
    form = symbolic.SymbolicForm([sp.sin(x) ** m * sp.cos(x) ** n], 1, [x])
    line = symbolic.Patch([th], (th, 1, 3))
    assert float(cc.integrate(form, line)) == pytest.approx(cc.integrate(form, line, exact_to=31))


def test_stokes_on_a_hemisphere_for_symbolic_and_neural_forms():
    sphere = [sp.sin(th) * sp.cos(ph), sp.sin(th) * sp.sin(ph), sp.cos(th)]
    cap = symbolic.Patch(sphere, (th, 0, sp.pi / 2), (ph, 0, 2 * sp.pi))
    omega = symbolic.SymbolicForm([-(y**3), x * (1 + z), a * x * y], 1, [x, y, z])
    assert cc.integrate(cc.d(omega), cap) == 7 * sp.pi / 4
    assert cc.verify(omega, cap)
    assert not cc.verify(omega, cap, reference=2 * omega)
    torch.manual_seed(0)
    assert cc.verify(cct.NeuralForm(3, 1, 2, (6,), "tanh").double(), cap)
    angle = symbolic.SymbolicForm(np.array([-y, x, 0]) / (x**2 + y**2), 1, [x, y, z])
    assert not cc.verify(angle, cap)


def test_a_symbolic_integral_can_be_bounded_in_time():
    hard = sp.sin(x * y) ** 7 * sp.exp(x**2 * y) / (1 + x**4 + sp.cos(y)) * cc.wedge(dx, dy)
    triangle = cc.Mesh([[0, 1, 2]], [[0, 0], [1, 0], [0, 1]])
    with pytest.raises(TimeoutError, match="exact_to"):
        cc.integrate(hard, triangle, timeout=0.05)
    assert cc.integrate(cc.wedge(dx, dy), triangle, timeout=60).values[0] == sp.S.Half
