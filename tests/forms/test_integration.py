import itertools
import math

import numpy as np
import pytest
import scipy.integrate
import torch

import cochains as cc
from cochains._base.arrays import ops
from cochains._forms import integration


def constant(components, degree, ambient_dim):
    def function(points):
        library = ops(points)
        shape = (*points.shape[:-1], *np.shape(components))
        return library.xp.broadcast_to(library.cast(np.array(components), points), shape)

    return cc.Form(function, degree, ambient_dim)


@pytest.mark.parametrize("exact_to", range(8))
def test_dx_along_the_unit_segment_is_one_with_every_rule(backend, exact_to):
    segment = backend.mesh(cc.Mesh([[0, 1]], [[0, 0], [1, 0]]))
    values = cc.integrate(constant([1, 0], 1, 2), segment, exact_to=exact_to).values
    assert backend.numpy(values) == pytest.approx([1], abs=1e-15)


@pytest.mark.parametrize(("triangle", "area"), [([0, 1, 2], 3), ([0, 2, 1], -3)])
def test_area_has_the_sign_of_the_orientation(backend, triangle, area):
    mesh = backend.mesh(cc.Mesh([triangle], [[0, 0], [2, 0], [0, 3]]))
    assert backend.numpy(cc.integrate(constant([1], 2, 2), mesh, exact_to=0).values) == [area]


@pytest.mark.parametrize(("n", "k"), [(n, k) for n in range(1, 6) for k in range(n + 1)])
def test_basis_forms_integrate_to_minors(backend, rng, n, k):
    points, simplex = rng.normal(size=(k + 1, n)), rng.permutation(k + 1)
    basis = constant(np.eye(math.comb(n, k)), k, n)
    values = cc.integrate(basis, backend.mesh(cc.Mesh([simplex], points)), exact_to=2).values
    edges = points[simplex[1:]] - points[simplex[0]]
    minors = [np.linalg.det(edges[:, list(I)]) for I in itertools.combinations(range(n), k)]  # noqa: E741
    np.testing.assert_allclose(backend.numpy(values)[0] * math.factorial(k), minors, atol=1e-13)


def test_a_smooth_flux_agrees_with_scipy(backend, rng):
    a, b, c = points = rng.normal(size=(3, 3))

    def flux(t, s):
        yz, xz, xy = np.sin(a + s * (b - a) + t * (c - a))[::-1]
        return np.dot([yz, -xz, xy], np.cross(b - a, c - a))

    expected = scipy.integrate.dblquad(flux, 0, 1, 0, lambda s: 1 - s, epsabs=1e-13)[0]
    mesh = backend.mesh(cc.Mesh([[0, 1, 2]], points))
    values = cc.integrate(cc.Form(backend.xp.sin, 2, 3), mesh, exact_to=15).values
    assert backend.numpy(values)[0] == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_results_keep_dtype_and_channel_axes(backend, dtype):
    mesh = backend.mesh(cc.Mesh([[0, 1, 2]], [[0, 0], [1, 0], [0, 1]]), dtype)
    values = cc.integrate(constant(np.ones((4, 5, 2)), 1, 2), mesh, exact_to=3).values
    assert (backend.numpy(values).shape, backend.numpy(values).dtype) == ((3, 4, 5), dtype)


def test_results_stay_on_the_points_device():
    import array_api_strict as strict

    device = strict.Device("device1")
    points = strict.asarray([[0.0, 0], [1, 0], [0, 1]], device=device)
    matrix = cc.integrate(constant([1], 2, 2), cc.Mesh([[0, 1, 2]], points), exact_to=3)
    assert cc.readout(matrix, "mean").device == matrix.values.device == device


def test_a_mesh_without_such_simplices_gives_no_rows(backend):
    atom = backend.mesh(cc.Mesh([[0]], [[1, 2]]))
    values = cc.integrate(constant(np.ones((3, 2)), 1, 2), atom, exact_to=3).values
    assert values.shape == (0, 3)


def test_the_winding_form_over_a_loop_ignores_its_pole(backend):
    def angle(p):
        xp, radius2 = backend.xp, backend.xp.sum(p**2, axis=-1, keepdims=True)
        return xp.stack([-p[..., 1], p[..., 0]], axis=-1) / radius2

    square = cc.Mesh([[0, 1, 2], [0, 2, 3]], [[-1, -1], [1, -1], [1, 1], [-1, 1]])
    loop = cc.Chain.from_simplices(square, [[0, 1], [1, 2], [2, 3], [3, 0]])
    total = cc.integrate(cc.Form(angle, 1, 2), backend.mesh(square), exact_to=41, over=loop)
    assert backend.numpy(total) == pytest.approx(2 * np.pi, abs=1e-13)


def test_a_rule_of_ones_own():
    trapezoid = cc.QuadratureRule([[1, 0], [0, 1]], [0.5, 0.5])
    form, segment = cc.Form(lambda p: p**2, 1, 1), cc.Mesh([[0, 1]], [[0], [2]])
    assert cc.integrate(form, segment, rule=trapezoid).values.tolist() == [4]


def test_chunks_bound_the_points_seen_at_once_and_change_nothing(backend, rng, monkeypatch):
    seen = []
    form = cc.Form(lambda p: seen.append(math.prod(p.shape[:-1])) or p**3, 1, 2)
    mesh = backend.mesh(cc.Mesh([[i, i + 1] for i in range(50)], rng.normal(size=(51, 2))))
    whole = backend.numpy(cc.integrate(form, mesh, exact_to=3).values)
    monkeypatch.setattr(integration, "_CHUNK_NUMBERS", 128 * 30)
    pieces = backend.numpy(cc.integrate(form, mesh, exact_to=3).values)
    assert seen == [100, 30, 30, 30, 10]
    np.testing.assert_allclose(pieces, whole, rtol=1e-14)


def test_gradient_of_area_at_a_flat_triangle_is_half_the_cofactors():
    points = torch.tensor([[0.0, 0], [1, 2], [2, 4]], requires_grad=True)
    cc.integrate(constant([1], 2, 2), cc.Mesh([[0, 1, 2]], points), exact_to=0).values.backward()
    assert points.grad.tolist() == [[-1, 0.5], [2, -1], [-1, 0.5]]


SEGMENT = cc.Mesh([[0, 1]], [[0.0, 0], [1, 1]])
FIELD = cc.Form(lambda p: p, 1, 2)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: cc.integrate(FIELD, SEGMENT), ValueError, "exact_to"),
        (lambda: cc.Form(lambda p: p, 3, 2), ValueError, "degree of at most"),
        (lambda: cc.integrate(cc.Form(abs, 1, 3), SEGMENT, exact_to=1), ValueError, r"R\^3"),
        (
            lambda: cc.integrate(cc.Form(lambda p: p[..., :1], 1, 2), SEGMENT, exact_to=1),
            ValueError,
            r"C\(2, 1\)",
        ),
        (
            lambda: cc.integrate(cc.Form(torch.tensor, 1, 2), SEGMENT, exact_to=1),
            TypeError,
            "NumPy and Torch",
        ),
        (lambda: cc.integrate(abs, SEGMENT), TypeError, "Expected a form"),
        (lambda: cc.integrate(FIELD, SEGMENT.complex, exact_to=1), TypeError, "Mesh"),
        (
            lambda: cc.integrate(FIELD, SEGMENT, rule=cc.quadrature_rule(2, 1)),
            ValueError,
            "dimension 1",
        ),
        (
            lambda: cc.integrate(FIELD, SEGMENT, exact_to=1, over=cc.Chain(SEGMENT, 0, [1, 1])),
            ValueError,
            "degree 1",
        ),
        (lambda: cc.Cochain(SEGMENT, 1, [1, 2]), ValueError, r"shape \(1, \*channels\)"),
        (
            lambda: cc.batch([SEGMENT, SEGMENT.with_points(torch.eye(2))]),
            TypeError,
            "one array library",
        ),
    ],
)
def test_mistakes_are_named(call, error, message):
    with pytest.raises(error, match=message):
        call()
