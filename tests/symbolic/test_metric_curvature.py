"""Connections and curvature: known spaces, the laws, and formulas against differentiation."""

import itertools
import pickle

import numpy as np
import pytest
import sympy as sp
import torch

import cochains as cc
from cochains import symbolic
from cochains.backends import torch as cct

t, x, y, z, r, th, ph, M, a, Q, R = sp.symbols("t x y z r theta phi M a Q R")
dx, dy = symbolic.differentials(x, y)
dth, dph = symbolic.differentials(th, ph)
SPHERE = symbolic.metric(R**2 * sp.diag(1, sp.sin(th) ** 2), th, ph, assuming=sp.sin(th) > 0)
PARTS = "matrix", "connection", "curvature", "ricci", "scalar_curvature"


def kerr_newman(charge):
    rho, delta = r**2 + a**2 * sp.cos(th) ** 2, r**2 - 2 * M * r + a**2 + charge**2
    u, v = sp.Matrix([1, 0, 0, -a * sp.sin(th) ** 2]), sp.Matrix([-a, 0, 0, r**2 + a**2])
    matrix = (sp.sin(th) ** 2 * v * v.T - delta * u * u.T) / rho + sp.diag(0, rho / delta, rho, 0)
    potential = symbolic.SymbolicForm(charge * r / rho * u, 1, [t, r, th, ph])
    return symbolic.metric(matrix, t, r, th, ph), potential


def textbook(matrix, coordinates, point):
    """Γⁱ_jk and Rⁱ_jkl at a point, from the index formulas and SymPy's derivatives."""
    once = sp.derive_by_array(matrix, coordinates)
    arrays = sp.Array(matrix), once, sp.derive_by_array(once, coordinates)
    place = dict(zip(coordinates, point, strict=True))
    g, dg, ddg = (np.array(array.subs(place).tolist(), float) for array in arrays)

    def lowered(dg):
        return (np.einsum("...jik->...ijk", dg) + np.einsum("...kij->...ijk", dg) - dg) / 2

    up = np.linalg.inv(g)
    gamma = np.einsum("im,mjk->ijk", up, lowered(dg))
    slopes = np.einsum("im,kmlj->ijkl", up, lowered(ddg) - np.einsum("kmp,plj->kmlj", dg, gamma))
    half = slopes + np.einsum("ikm,mlj->ijkl", gamma, gamma)
    return gamma, half - half.swapaxes(2, 3)


def random_entries(n, rng):
    """A metric of any signature on the unit cube, as a function of coordinates and of `sin`."""
    waves, slopes = rng.integers(-1, 2, (2, n, n)).tolist()
    signs = rng.choice([-1, 1], n).tolist()

    def entry(i, j, p, sin):
        return (
            waves[i][j] * sin(p[0]) * int(i == j == n - 1)
            + (slopes[i][j] or 2) * p[(i + j + 1) % n]
        )

    def entries(p, sin):
        return [
            [entry(min(i, j), max(i, j), p, sin) + (i == j) * signs[i] * 4 * n for j in range(n)]
            for i in range(n)
        ]

    return entries


@pytest.mark.parametrize("n", [1, 2, 3, 4])
def test_curvature_agrees_with_the_index_formulas(n, rng):
    exponents, coordinates = cc.PolynomialForm.monomials(n, 2), sp.symbols(f"x:{n}")
    values = rng.uniform(-1, 1, (len(exponents), n, n)) / len(exponents) / n
    values[0] += np.diag(rng.choice([-1, 1], n))
    polynomial = cc.PolynomialForm(exponents, (values + values.mT)[..., None], 0)
    g, point = cc.Metric(polynomial), rng.random(n)
    matrix = sp.Matrix(polynomial(np.array(coordinates))[..., 0])
    gamma, riemann = textbook(matrix, coordinates, point)
    first, second = np.array(list(itertools.combinations(range(n), 2)), int).reshape(-1, 2).T
    ricci = np.einsum("ijil->jl", riemann)
    np.testing.assert_allclose(g.connection(point), gamma, atol=1e-12)
    np.testing.assert_allclose(g.curvature(point), riemann[..., first, second], atol=1e-12)
    np.testing.assert_allclose(g.ricci(point)[..., 0], ricci, atol=1e-12)
    scalar = np.trace(np.linalg.solve(g(point), ricci))
    np.testing.assert_allclose(g.scalar_curvature(point), scalar, atol=1e-12)


def test_formulas_agree_with_automatic_differentiation(backend, rng):
    if backend.name not in ("torch", "jax"):
        g = cc.Metric(lambda p: backend.xp.exp(p[:, :, None] * p[:, None, :]), 2)
        with pytest.raises(TypeError, match="no automatic differentiation"):
            g.ricci(backend.array([[1, 2]]))
        return
    xp = backend.xp
    for n, names in (
        {2: PARTS[1:], 3: ["ricci"]}.items() if backend.name == "torch" else [(2, PARTS[-1:])]
    ):
        entries, points = random_entries(n, rng), rng.random((2, n))
        exact = symbolic.metric(entries((x, y, z)[:n], sp.sin), (x, y, z)[:n])

        def function(p, entries=entries):
            return xp.stack([xp.stack(row, axis=-1) for row in entries(p.mT, xp.sin)], axis=-2)

        for name in names:
            found = getattr(cc.Metric(function, n), name)(backend.array(points))
            np.testing.assert_allclose(
                backend.numpy(found), getattr(exact, name)(points), atol=1e-12
            )


def test_a_symbolic_curvature_runs_on_every_backend(backend):
    found = SPHERE.curvature.subs(R, 2)(backend.array([0.5, 1]))
    np.testing.assert_allclose(backend.numpy(found)[..., 0], [[0, np.sin(0.5) ** 2], [-1, 0]])


def test_the_scalar_curvature_of_a_network_has_gradients():
    torch.manual_seed(0)
    u, points = cct.NeuralForm(2, 0, 1, (4,), "tanh").double(), torch.rand(3, 2).double()
    g = cc.Metric(lambda p: torch.exp(2 * u(p)) * torch.eye(2), 2)
    expected = 2 * torch.exp(-2 * u(points)[:, 0]) * cc.hodge_laplacian(u)(points)[:, 0]
    losses = (values.square().sum() for values in (g.scalar_curvature(points), expected))
    gradients = [torch.autograd.grad(loss, list(u.parameters())) for loss in losses]
    torch.testing.assert_close(*gradients)
    assert all(gradient.any() for gradient in gradients[0])


def test_signs_on_the_sphere_and_the_hyperbolic_plane():
    assert SPHERE.scalar_curvature == 2 / R**2
    assert SPHERE.ricci == SPHERE.matrix / R**2
    assert symbolic.metric(sp.eye(2) / y**2, x, y).scalar_curvature == -2
    assert cc.Metric(np.diag([-1.0, 2])).curvature == 0
    g = SPHERE.in_coframe([R * dth, R * sp.sin(th) * dph])
    assert g.matrix == sp.eye(2)
    assert g.ricci == sp.eye(2) / R**2
    assert g.connection == [[0, -1], [1, 0]] * (sp.cos(th) * dph)
    assert pickle.loads(pickle.dumps(g)).connection == g.connection == g.assuming(R > 0).connection


def test_a_sphere_of_many_dimensions():
    angles = sp.symbols("t:6")
    matrix = sp.diag(*(sp.prod(sp.sin(u) ** 2 for u in angles[:i]) for i in range(6)))
    assert symbolic.metric(matrix, angles).scalar_curvature == 30


def test_gauss_bonnet_with_symbolic_radii():
    ring = R + r * sp.cos(th)
    torus = [ring * sp.cos(ph), ring * sp.sin(ph), r * sp.sin(th)]
    g = cc.pullback(torus, cc.Metric(np.eye(3, dtype=int)), coordinates=[th, ph])
    g = g.assuming(r > 0, r < R)
    assert g.scalar_curvature == 2 * sp.cos(th) / (r * ring)
    for metric, end, euler in ((SPHERE, sp.pi, 2), (g, 2 * sp.pi, 0)):
        chart = symbolic.Patch([th, ph], (th, 0, end), (ph, 0, 2 * sp.pi))
        assert (
            cc.integrate(metric.scalar_curvature * metric.volume_form, chart) == 4 * sp.pi * euler
        )


def test_kerr_is_ricci_flat_and_has_two_killing_fields():
    g, _ = kerr_newman(0)
    assert g.ricci == 0
    assert g.curvature != 0
    assert cc.lie_derivative([1, 0, 0, a], g) == 0 != cc.lie_derivative([0, 1, 0, 0], g)


def test_kerr_newman_obeys_einstein_and_maxwell():
    g, potential = kerr_newman(Q)
    F = cc.d(potential)
    rows = [cc.interior(axis, F) for axis in np.eye(4, dtype=int)]
    products = cc.stack([[cc.inner(u, v, g) for v in rows] for u in rows])
    assert g.ricci == 2 * products - cc.inner(F, F, g) * g.matrix
    assert cc.d(cc.hodge_star(F, metric=g)) == 0
    report = cc.verify(g.ricci, reference=0)
    assert not report
    assert g.ricci.components[0, 0, 0].subs(report.witness) != 0


@pytest.mark.parametrize("seed", range(2))
def test_the_structure_equations_and_bianchi_in_any_coframe(seed):
    rng, differentials = np.random.default_rng(seed), cc.stack(symbolic.differentials(x, y, z))
    half = np.triu(rng.integers(-2, 3, (3, 3)) * rng.choice([x, y, z], (3, 3)))
    g = symbolic.metric(half + half.T + np.eye(3, dtype=int), x, y, z)
    e = sp.Matrix([[1, z, 0], [0, x, 0], [2, 0, 1]]) @ differentials if seed else differentials
    g = g.in_coframe(e) if seed else g
    omega, curvature = g.connection, g.curvature
    assert cc.d(e, connection=omega) == 0 != curvature
    lowered = g.matrix @ omega
    assert cc.d(g.matrix)[0, 1] == lowered[0, 1] + lowered[1, 0]
    assert curvature == cc.d(omega) + cc.wedge(omega, omega, product="matmul")
    assert cc.wedge(curvature, e, product="matmul") == 0
    assert cc.d(curvature, connection=omega) == 0 != cc.d(curvature, connection=-omega)


def test_a_coframe_of_functions_gives_what_its_formula_gives(rng):
    g, points = SPHERE.matrix.subs(R, 2), torch.tensor(rng.random((3, 2)))
    e = cc.stack([th * dth + dph, sp.exp(ph) * dph])
    exact, found = (cc.Metric(g).in_coframe(rows) for rows in (e, cc.Form(e, 1, 2)))
    for name in PARTS:
        torch.testing.assert_close(getattr(found, name)(points), getattr(exact, name)(points))


@pytest.mark.parametrize("channels", [(), (2,), (2, 2)])
@pytest.mark.parametrize("k", [0, 1])
def test_the_covariant_derivative_squares_to_the_curvature(channels, k, rng):
    def polynomial(k, *channels):
        values = rng.integers(-2, 3, (4, *channels, 3 if k else 1))
        return cc.PolynomialForm(cc.PolynomialForm.monomials(3, 1), values, k)

    A, alpha = polynomial(1, *[2] * (2 if channels else 0)), polynomial(k, *channels)
    F = cc.d(A) + cc.wedge(A, A, product="matmul")
    expected = cc.wedge(F, alpha, product="commutator" if len(channels) == 2 else "matmul")
    assert cc.d(cc.d(alpha, connection=A), connection=A) == expected != 0
    unknown, points = cc.Form(alpha, k, 3), torch.tensor(rng.random((2, 3)))
    found = cc.d(cc.d(unknown, connection=A), connection=A)
    torch.testing.assert_close(found(points), expected(points))


def test_the_lie_derivative_of_a_metric_is_the_rate_of_its_pullback():
    g, field = symbolic.metric([[1 + x**2, y], [y, sp.exp(x)]], x, y), [x * y, sp.sin(x)]
    moved = cc.pullback([x + t * field[0], y + t * field[1]], g, coordinates=[x, y])
    assert cc.lie_derivative(field, g) == moved.matrix.diff(t).subs(t, 0) != 0
    rotation = [sp.sin(ph), sp.cos(ph) / sp.tan(th)]
    assert cc.lie_derivative(rotation, SPHERE) == 0
    point, numeric = torch.tensor([0.3, 0.4], dtype=torch.float64), cc.Metric(g, 2)
    torch.testing.assert_close(
        *(cc.lie_derivative(y * dx + x**2 * dy, h)(point) for h in (g, numeric))
    )


def test_stacking_conjugates_and_parameters():
    assert cc.stack([[0, dx], [y * dy, 0]]) == [[0, 1], [0, 0]] * dx + [[0, 0], [y, 0]] * dy
    assert cc.stack([[1, 2] * dx, [3, 4] * dy])[1, 0] == 3 * dy
    assert cc.stack([symbolic.function(x, x, y), y, 2]) == [x, y, 2]
    wave = a * sp.exp(sp.I * x * t) * dy
    assert wave.diff(t, 2) == -(x**2) * wave
    assert wave.subs(t, 2).conjugate() == a.conjugate() * sp.exp(-2 * sp.I * x) * dy


def test_metrics_are_equal_if_their_entries_are():
    polar = cc.pullback(
        [x * sp.cos(y), x * sp.sin(y)], cc.Metric(np.eye(2, dtype=int)), coordinates=[x, y]
    )
    assert polar == symbolic.metric(sp.diag(1, x**2), x, y) != symbolic.metric(sp.diag(1, x), x, y)
    assert len({cc.Metric(np.eye(2)), cc.Metric(np.eye(2)), cc.Metric(np.eye(3))}) == 2


@pytest.mark.parametrize(
    ("attempt", "cause"),
    [
        (lambda: SPHERE.in_coframe([dth, th * dth]), "coframe that is not degenerate"),
        (lambda: SPHERE.in_coframe([dth]), "coframe of shape"),
        (lambda: SPHERE.in_coframe([cc.wedge(dth, dph)] * 2), "1-forms on R"),
        (lambda: SPHERE.in_coframe([dx, dy]).ricci, "same coordinates"),
        (
            lambda: cc.Metric(np.eye(2)).in_coframe([dx, cc.Form(np.sin, 1, 2)]).ricci([1, 0]),
            "coframe that",
        ),
        (lambda: cc.d(dx, connection=np.eye(2) * dx), "channels"),
        (lambda: cc.d([1, 2] * dx, connection=[1, 2] * dx), "channels"),
        (lambda: cc.d(dx, connection=cc.wedge(dx, dy)), "1-form"),
        (lambda: cc.d(cc.Cochain([[0, 1]], 0, [1, 2]), connection=dx), "Cochain"),
        (lambda: cc.stack([[dx, dy], [dx]]), "one length"),
        (lambda: cc.stack([dx, [1, 2] * dx]), "same channels"),
        (lambda: cc.stack([dx, cc.wedge(dx, dy)]), "one degree"),
        (lambda: cc.stack([]), "forms in it"),
    ],
)
def test_wrong_input_says_why(attempt, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        attempt()
