"""The heat kernel and pointwise products, against dense linear algebra and smooth answers."""

import jax
import numpy as np
import pytest
import scipy.linalg
import torch

import cochains as cc
from cochains._complex.padding import Buckets
from cochains.backends import jax as on_jax
from discrete.spaces import assert_close, cube, floats, refined, torus

TIMES = np.array([0.05, 0.3, 2.0])


def sphere(times):
    corners = np.vstack([np.eye(3), -np.eye(3)])
    faces = [[a, b, c] for a in (0, 3) for b in (1, 4) for c in (2, 5)]
    mesh = refined(cc.Mesh(faces, corners), times)
    return mesh.with_points(mesh.points / np.linalg.norm(mesh.points, axis=1, keepdims=True))


def joined(*meshes):
    both = cc.batch(meshes)
    return cc.Mesh(both.complex.simplices(2), both.points)


def weak_laplacian(mesh, k):
    """The mass and the stiffness, from the library's Whitney matrices."""
    mass, upper = cc.mass_matrix(mesh, k).toarray(), mesh.complex.boundary(k + 1).toarray()
    stiffness = upper @ cc.mass_matrix(mesh, k + 1).toarray() @ upper.T
    if k == 0:
        return (mass + np.diag(mass.sum(axis=1))) / 2, stiffness
    lower = mesh.complex.boundary(k) @ mass
    return mass, stiffness + lower.T @ np.linalg.solve(cc.mass_matrix(mesh, k - 1).toarray(), lower)


def compiled(backend, function):
    return jax.jit(function) if backend.name == "jax" else function


@pytest.mark.parametrize(
    ("mesh", "k"), [(torus(4), 1), (refined(cube(3), 1), 0), (joined(torus(3), sphere(0)), 0)]
)
def test_with_all_modes_the_flow_is_the_matrix_exponential(mesh, k, backend, rng):
    start = floats(mesh, k, rng, 3)
    mass, stiffness = weak_laplacian(mesh, k)
    flows = [scipy.linalg.expm(-t * np.linalg.solve(mass, stiffness)) for t in TIMES]
    kernel = cc.HeatKernel(backend.mesh(mesh), degree=k)
    found = compiled(backend, kernel.flow)(backend.cochain(start), backend.array(TIMES))
    expected = np.einsum("tij,jt->it", flows, start.values)
    assert_close(backend.numpy(found.values), expected, 1e-6)
    if k == 0:
        diagonals = np.einsum("tij,ji->it", flows, np.linalg.inv(mass))
        found = compiled(backend, kernel.signatures)(backend.array(TIMES))
        assert_close(backend.numpy(found), diagonals, 1e-6)


def test_the_sphere_has_its_smooth_spectrum_and_signatures():
    kernel, orders = cc.HeatKernel(sphere(4), 35), np.arange(30)
    smooth = np.repeat(orders * (orders + 1), 2 * orders + 1)[1:36]
    np.testing.assert_allclose(kernel.eigenvalues, smooth, rtol=0.01)
    expected = np.sum((2 * orders + 1) * np.exp(-orders * (orders + 1) * 0.3)) / (4 * np.pi)
    np.testing.assert_allclose(kernel.signatures([0.3]), expected, rtol=0.02)


@pytest.mark.parametrize("mesh", [sphere(2), sphere(4), joined(*[sphere(2)] * 12)])
def test_a_count_inside_a_repeated_eigenvalue_keeps_the_invariance(mesh, rng):
    names = rng.permutation(len(mesh.points))
    turn = np.linalg.qr(rng.normal(size=(3, 3)))[0]
    faces = rng.permuted(rng.permutation(names[mesh.complex.simplices(2)]), axis=1)
    other = cc.Mesh(faces, (mesh.points @ turn + 5)[names.argsort()])
    kernel = cc.HeatKernel(mesh, 43 if len(names) == 792 else 7)
    assert kernel.eigenvalues[-1] == pytest.approx(kernel.eigenvalues[-2])
    moved = cc.HeatKernel(other, len(kernel.eigenvalues))
    assert_close(moved.signatures(TIMES)[names], kernel.signatures(TIMES), 1e-7)


def test_bending_changes_nothing():
    flat = refined(cube(2), 3)
    x, y = flat.points.T
    folded = flat.with_points(np.c_[np.minimum(x, 0.5), y, np.maximum(x - 0.5, 0)])
    assert_close(*(cc.HeatKernel(mesh, 20).signatures(TIMES) for mesh in (flat, folded)), 1e-9)


@pytest.mark.parametrize("times", [3, 4])
def test_defects_of_real_meshes_leave_the_rest_as_it_was(times, rng):
    clean = sphere(times)
    faces, n = clean.complex.simplices(2), len(clean.points)
    a, b = faces[0, :2]
    extra = [(clean.points[a] + clean.points[b]) / 2, clean.points[a], clean.points[a], [9, 9, 9]]
    # A flat fin on a non-manifold edge, a triangle that is a point, and far more pieces than modes.
    defects = [[a, b, n], [a, n + 1, n + 2]]
    dust = n + 4 + np.arange(90).reshape(30, 3)
    points = np.vstack([clean.points, extra, rng.normal(size=(90, 3)) / 50])
    mesh = cc.Mesh(cc.SimplicialComplex(faces, defects, dust, [[a, n + 3]]), points)
    kernel = cc.HeatKernel(mesh, 15)
    found = kernel.signatures(TIMES)
    assert np.isfinite(found).all()
    assert not found[n + 3].any()
    np.testing.assert_allclose(found[:n], cc.HeatKernel(clean, 15).signatures(TIMES), rtol=1e-3)
    flowed = kernel.flow(cc.Cochain(mesh, 0, mesh.points), 1.0).values
    assert_close(flowed[dust[:, 0]], points[dust].mean(axis=1), 1e-9)


def test_a_batch_flows_as_its_members_do_also_when_padded_and_compiled(rng):
    meshes = cc.batch([torus(4), sphere(2), cube(2).with_points(rng.normal(size=(4, 3)))])
    kernel = cc.HeatKernel(meshes, 12)

    def flowed(kernel, mesh):
        return kernel.flow(cc.Cochain(mesh, 0, mesh.points**2), TIMES).values

    alone = [flowed(cc.HeatKernel(mesh, 12), mesh) for mesh in meshes]
    assert_close(flowed(kernel, meshes), np.vstack(alone))
    assert_close(flowed(kernel[[2, 0]], meshes[[2, 0]]), np.vstack([alone[2], alone[0]]))
    assert_close(flowed(kernel[1], meshes[1]), alone[1])
    rejoined = cc.batch(cc.HeatKernel(mesh, 12) for mesh in meshes)
    assert_close(flowed(rejoined, meshes), np.vstack(alone))
    buckets = Buckets(meshes)
    longer = buckets.pad(meshes)[0]
    of_padded = flowed(cc.HeatKernel(longer, 12), longer)
    jitted = jax.jit(flowed)(on_jax.as_mesh(buckets.pad(kernel)[0]), on_jax.as_mesh(longer))
    for found in (of_padded, jitted):
        assert_close(found[: len(meshes.points)], np.vstack(alone))


def test_given_modes_flow_as_the_matrix_exponential(rng):
    mesh, masses = torus(3), rng.uniform(1, 2, 9)
    stiffness, start = weak_laplacian(mesh, 0)[1], floats(mesh, 0, rng)
    rates, modes = scipy.linalg.eigh(stiffness, np.diag(masses))
    kernel = cc.HeatKernel.from_modes(rates, cc.Cochain(mesh, 0, modes), masses)
    step = scipy.linalg.expm(-0.3 * stiffness / masses[:, None])
    assert_close(kernel.flow(start, 0.3), step @ start.values)
    assert_close(kernel.signatures([0.3])[:, 0], np.diag(step) / masses)


@pytest.mark.parametrize(("k", "onto"), [(0, 2), (3, 1)])
def test_readouts_onto_simplices_are_over_those_that_they_touch(k, onto, backend, rng):
    complex = cc.SimplicialComplex([[7, 1, 2, 4], [2, 1, 9], [9, 11]])
    sources, targets = (list(map(set, complex.simplices(j).tolist())) for j in (k, onto))
    touches = np.array([[a <= b or b <= a for a in sources] for b in targets])
    values, weights = rng.random((len(sources), 2)), rng.uniform(1, 2, len(sources))
    cochain = cc.Cochain(complex, k, backend.array(values))
    for own in (None, weights):
        shares = touches * (1 if own is None else own)
        expected = shares @ values / shares.sum(axis=1, keepdims=True).clip(1)
        assert_close(backend.numpy(cc.readout(cochain, "mean", weights=own, onto=onto)), expected)
    largest = backend.numpy(cc.readout(cochain, "max", onto=onto))
    assert_close(largest, (touches[..., None] * values).max(axis=1))


def test_gradients_reach_the_times_and_the_values(rng):
    mesh = torus(3)
    kernel = cc.HeatKernel(mesh)

    def energy(values, times):
        slopes = cc.d(kernel.flow(cc.Cochain(mesh, 0, values), times))
        return cc.pointwise_products(slopes, slopes, mesh)[0].sum() + kernel.signatures(times).sum()

    inputs = [torch.tensor(a, requires_grad=True) for a in (rng.normal(size=(9, 3)), TIMES)]
    assert torch.autograd.gradcheck(energy, inputs, fast_mode=True)


def test_products_are_those_of_the_whitney_forms(backend, rng):
    plane = refined(cube(2), 1)
    plane = plane.with_points(plane.points + rng.uniform(-0.1, 0.1, plane.points.shape))
    a, b = floats(plane, 1, rng, 3), floats(plane, 1, rng)
    corners = plane.points[plane.complex.simplices(2)]
    u, v = (cc.whitney_form(c, plane)(corners.mean(axis=1)) for c in (a, b))
    areas = np.abs(np.linalg.det(corners[:, 1:] - corners[:, :1])) / 2
    in_space = plane.with_points(plane.points @ np.linalg.qr(rng.normal(size=(4, 2)))[0].T)
    products = compiled(backend, cc.pointwise_products)
    found = products(backend.cochain(a), backend.cochain(b), backend.mesh(in_space))
    inner, wedge = map(backend.numpy, found)
    assert_close(inner, np.einsum("pci,pi->pc", u, v), 1e-6)
    # The wedge of two Whitney forms is affine, so its integral is the area times this value.
    assert_close(wedge * areas[:, None], cc.wedge(a, b), 1e-6)


def test_products_are_finite_on_flat_triangles(rng):
    points = np.array([[0, 0], [1, 0], [2, 0], [0, 0], [0, 0]], np.float32)
    mesh = cc.Mesh([[0, 1, 2], [0, 3, 4]], points)
    a, b = (cc.Cochain(mesh, 1, rng.normal(size=6).astype(np.float32)) for _ in "ab")
    assert np.isfinite(cc.pointwise_products(a, b, mesh)).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m, c: cc.HeatKernel(m).flow(c, -1), "at least 0"),
        (lambda m, c: cc.HeatKernel(m).flow(cc.d(c), 1), "degree=1"),
        (lambda m, c: cc.HeatKernel(torus(4)).flow(c, 1), "same complex"),
        (lambda m, c: cc.HeatKernel(m, 2, degree=1), "Betti number"),
        (lambda m, c: cc.HeatKernel(m, degree=3), "dimension 3"),
        (lambda m, c: cc.HeatKernel(m, 10**9), "limit"),
        (lambda m, c: cc.pointwise_products(c, c, m), "Take `d` first"),
    ],
)
def test_mistakes_are_named(call, message, rng):
    with pytest.raises(ValueError, match=message):
        call(torus(3), floats(torus(3), 0, rng))
