"""Gradients of solutions, eigenpairs and the decomposition, against finite differences."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import torch

import cochains as cc
from cochains._hodge import solvers
from discrete.spaces import grid, jittered, ring

MESH = jittered(ring(), np.random.default_rng(0))
EDGES, TRIANGLES = MESH.complex.counts[1:]
FIELD = cc.PolynomialForm([[0, 0], [1, 1], [2, 0]], [[1, 0], [2, -1], [0, 3]], 1)
PART = MESH.complex.simplices(1)[:1]
BEYOND = cc.SimplicialComplex([[3, 7], [7, 11]])


def probed(values):
    return sum((i % 3 - 0.7) * values[i] ** 2 for i in range(0, values.shape[0], 7)).sum()


def poisson(mesh, weight, values):
    trace = cc.Cochain(mesh, 0, values[:16])
    u = cc.solve(cc.inner(FIELD, FIELD), mesh, order=2, boundary=PART, trace=trace, weight=weight)
    return cc.norm(u, mesh)


def mixed(mesh, weight, values):
    source = cc.Cochain(mesh, 1, values)
    return probed(cc.solve(source, mesh, weight=weight, harmonic="remove").coefficients)


def traced(mesh, weight, values):
    settings = {"boundary": "relative", "trace": FIELD, "harmonic": "remove"}
    return probed(cc.solve(FIELD, mesh, order=2, weight=weight, **settings).coefficients)


def spectrum(mesh, weight, values):
    found, modes = cc.eigenforms(mesh, 1, 3, weight=weight)
    return found[1] * found[2] / 100 + probed(modes.coefficients)


def decomposition(mesh, weight, values):
    parts = cc.hodge_decomposition(cc.Cochain(mesh, 1, values), mesh, metric="whitney")
    return sum(probed(part.values) for part in (parts.coexact, parts.harmonic, *parts.potentials))


def diagonal(mesh, weight, values):
    cochain = cc.Cochain(mesh, 1, values)
    spectrum = cc.hodge_eigenvectors(mesh, 0, 2, metric="barycentric")[0]
    rest = (
        cc.hodge_decomposition(cochain, mesh).exact,
        cc.codifferential(cochain, mesh, metric="whitney") / 50,
    )
    return spectrum[1] + sum(probed(part.values) for part in rest)


def helmholtz(mesh, weight, values):
    data = {"mass": 1j * weight - 30 * values[:TRIANGLES], "robin": weight[0], "flux": FIELD}
    u = cc.solve(weight, mesh, order=2, weight=weight + 1j * values[0], **data)
    return probed(abs(u.coefficients))


def heated(mesh, weight, values):
    mesh = mesh.with_regions({"cold": PART, "core": np.arange(TRIANGLES) < 5})
    A = cc.Laplacian(mesh, 0, boundary="cold", mass={"core": weight[1]}, weight=weight)
    u = A.solve(values[0], trace={"cold": values[1]})
    return A.flux_through("cold", u, values[0]) + cc.norm(np.tanh(u), mesh, exact_to=2)


def anisotropic(mesh, weight, values):
    def matrices(p):
        rows = (p * weight[:2][None, :])[:, None, :] + values[:4].reshape(1, 2, 2)
        identity = np.eye(2)[None] if not torch.is_tensor(p) else torch.eye(2)
        return rows @ rows.mT + identity

    settings = {"metric": cc.Metric(matrices, 2), "boundary": "relative", "part": "coexact"}
    found, modes = cc.eigenforms(
        mesh.with_points(mesh.points + 0 * weight[0]), 1, 2, near=20, **settings
    )
    return found[0] * found[1] / 100 + probed(modes.coefficients)


def darcy(mesh, weight, values):
    data = {"trace": {BEYOND: cc.inner(FIELD, FIELD)}, "flux": values[0]}
    return probed(
        cc.Laplacian(mesh, 2, boundary=PART, weight=weight).solve(weight, **data).coefficients
    )


def curved(mesh, weight, values):
    mesh = cc.curve(MESH, lambda p: p + p[..., ::-1] ** 2 / 9, order=2)
    nodes = mesh.points[:, :1] * mesh.points
    moved = values[0] / 9 * (torch.tensor(nodes) if torch.is_tensor(values) else nodes)
    mesh = mesh.with_points(
        moved + (torch.tensor(mesh.points) if torch.is_tensor(values) else mesh.points)
    )
    return cc.norm(cc.solve(FIELD, mesh, mass=weight), mesh)


def network(mesh, weight, values):
    cells, is_given = cc.CellComplex(MESH.complex.boundary(1)), np.arange(EDGES) % 5 == 0
    flow = cc.Cochain(cells, 1, values)
    settings = {"metric": (weight, None), "mass": values**2, "boundary": is_given, "trace": flow}
    return probed(cc.solve(flow, cells, **settings).values)


def on_arrays(loss):
    return lambda points, *rest: loss(MESH.with_points(points), *rest)


def by_torch(function, arguments):
    tensors = [torch.tensor(argument, requires_grad=True) for argument in arguments]
    found = torch.autograd.grad(function(*tensors), tensors, materialize_grads=True)
    return [gradient.detach() for gradient in found]


def by_jax(function, arguments):
    return jax.jit(jax.grad(function, range(len(arguments))))(*arguments)


@pytest.fixture
def arguments(rng):
    return MESH.points, rng.uniform(1, 2, TRIANGLES), rng.normal(size=EDGES)


@pytest.mark.parametrize(
    ("loss", "gradients"),
    [
        *((loss, by_torch) for loss in (poisson, mixed, traced, spectrum, decomposition, diagonal)),
        *((loss, by_torch) for loss in (helmholtz, heated, anisotropic, darcy, curved, network)),
        *((loss, by_jax) for loss in (poisson, mixed, spectrum, network, heated)),
    ],
)
def test_gradients_agree_with_differences(loss, gradients, arguments, rng):
    function, step = on_arrays(loss), 1e-6
    for i, gradient in enumerate(gradients(function, arguments)):
        change = rng.normal(size=arguments[i].shape)
        ahead, behind = (
            function(*(a + h * change if j == i else a for j, a in enumerate(arguments)))
            for h in (step, -step)
        )
        expected = (ahead - behind) / (2 * step)
        np.testing.assert_allclose(np.vdot(np.asarray(gradient), change), expected, 1e-6, 1e-7)


@pytest.mark.parametrize("size", [3, 12])
def test_a_repeated_eigenvalue_has_the_gradient_of_its_cluster(size, rng):
    mesh = cc.subdivide(
        cc.Mesh(
            [[0, 1, 4], [1, 2, 4], [2, 3, 4], [3, 0, 4]],
            [[0, 0], [1, 0], [1, 1], [0, 1], [0.5, 0.5]],
        )
    )

    def loss(points):
        values, modes = cc.eigenforms(mesh.with_points(points), 0, 3, order=size // 3 + 2)
        return (values[1:] ** 2).sum() / 100 + probed(modes.coefficients[:, 1:])

    values = cc.eigenforms(mesh, 0, 3)[0]
    assert values[2] - values[1] < 1e-10
    change = rng.normal(size=mesh.points.shape)
    expected = (loss(mesh.points + 1e-5 * change) - loss(mesh.points - 1e-5 * change)) / 2e-5
    np.testing.assert_allclose(np.vdot(by_torch(loss, [mesh.points])[0], change), expected, 1e-6)


def test_forward_mode_and_transforms_agree_and_second_derivatives_are_refused(arguments):
    def function(points):
        return cc.eigenforms(MESH.with_points(points), 0, 2)[0][1]

    expected, points = by_torch(function, [MESH.points])[0], torch.tensor(MESH.points)
    torch.testing.assert_close(torch.func.jacrev(function)(points), expected)
    torch.testing.assert_close(
        torch.func.jvp(function, (points,), (points,))[1], -2 * function(points)
    )
    value, slope = jax.jvp(function, *[(jnp.asarray(MESH.points),)] * 2)
    np.testing.assert_allclose(slope, -2 * value)
    with pytest.raises(NotImplementedError, match="first derivatives only"):
        torch.autograd.functional.hvp(function, points, points)
    with pytest.raises(ValueError, match="first derivatives only"):
        jax.hessian(function)(jnp.asarray(MESH.points))


@pytest.mark.parametrize("gradients", [by_torch, by_jax])
def test_the_gradient_uses_the_same_factors(gradients, monkeypatch):
    made, banded, mesh = [], solvers.banded, grid(2, 3)
    monkeypatch.setattr(solvers, "banded", lambda m: made.append(m) or banded(m))

    def loss(weight):
        return cc.solve(1, mesh, boundary="relative", weight=weight).coefficients.sum()

    assert np.asarray(gradients(loss, [np.ones(18)])[0]).any()
    assert len(made) == 1


def test_a_traced_complex_is_refused():
    from cochains.backends import jax as ccj

    with pytest.raises(ValueError, match="with_points"):
        jax.jit(lambda mesh: cc.eigenforms(mesh, 0, 1)[0])(ccj.as_mesh(MESH))


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_solves_run_under_plain_torch_compile():
    mesh = grid(2, 2)

    def loss(weight):
        u = cc.solve(1, mesh, boundary="relative", weight=weight)
        return cc.norm(u, mesh) + cc.eigenforms(mesh, 0, 2, weight=weight)[0][1]

    weight = torch.linspace(1, 2, 8, requires_grad=True)
    found, expected = (
        torch.autograd.grad(own(weight), weight)
        for own in (torch.compile(loss, backend="eager"), loss)
    )
    torch.testing.assert_close(found, expected)


@pytest.mark.parametrize("k", [0, 1, 2])
def test_gradcheck_passes_in_the_weight_the_mass_the_metric_and_the_points(k):
    corners = [[0.0, 0], [1, 0], [1.2, 1], [0, 0.9], [0.4, 0.5]]
    kite = cc.Mesh([[0, 1, 4], [1, 2, 4], [2, 3, 4], [3, 0, 4]], corners)
    source = cc.Form(lambda p: p[..., : 2 if k == 1 else 1] + 1, k, 2)

    def solved(weight, mass, shear, points):
        metric = cc.Metric(shear @ shear.T)
        options = {"weight": weight, "mass": mass, "metric": metric, "boundary": "relative"}
        return cc.solve(source, kite.with_points(points), order=2, **options).coefficients

    given = [1.0, 2, 3, 1.5], [0.5, 1, 0.2, 2], [[1.0, 0.2], [0, 1.3]], corners
    inputs = [torch.tensor(own, dtype=torch.float64, requires_grad=True) for own in given]
    assert torch.autograd.gradcheck(solved, inputs, fast_mode=True)
