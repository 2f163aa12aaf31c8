"""Every operation gives NumPy's answer on the other libraries, and under their transforms."""

import jax
import numpy as np
import pytest
import scipy.sparse
import torch

import cochains as cc
from cochains.backends import jax as ccj
from cochains.backends import torch as cct
from discrete.spaces import assert_close, floats, shuffled

POINTS = np.array([[0, 0, 0], [2, 0, 0.3], [1, 1.7, 0], [3, 1.8, 0.2], [4, 4, 4]])
MESH = cc.Mesh([[0, 2, 1], [1, 2, 3], [4, 3]], POINTS)
BACK = shuffled(MESH.complex, np.random.default_rng(0), relabel=True)[1]
CHAINS = np.arange(12).reshape(6, 2)

TRACEABLE = {
    "d": lambda c, mesh: cc.d(c).values,
    "top d": lambda c, mesh: cc.d(cc.d(c)).values,
    "cup": lambda c, mesh: cc.cup(c, c).values,
    "wedge": lambda c, mesh: cc.wedge(c, cc.codifferential(c)).values,
    "star": lambda c, mesh: cc.hodge_star(c, mesh).values,
    "inner": lambda c, mesh: cc.inner(c, c, mesh),
    "dual star": lambda c, mesh: cc.hodge_star(cc.hodge_star(c), mesh, dual="barycentric").values,
    "circumcentric": lambda c, mesh: cc.codifferential(c, mesh, metric="circumcentric").values,
}
OPERATIONS = TRACEABLE | {
    "empty cup": lambda c, mesh: cc.cup(c, cc.d(c)).values,
    "pullback": lambda c, mesh: cc.pullback(BACK, c).values,
    "pair": lambda c, mesh: cc.pair(c, cc.Chain(mesh, 1, CHAINS)),
    "sparse pair": lambda c, mesh: cc.pair(c, cc.Chain(mesh, 1, scipy.sparse.csr_array(CHAINS))),
    "boundary": lambda c, mesh: cc.boundary(cc.hodge_star(c, MESH)).values,
    "whitney": lambda c, mesh: cc.integrate(cc.whitney_form(c, mesh), cc.subdivide(mesh)).values,
    "whitney δ": lambda c, mesh: cc.codifferential(c, mesh).values,
    "decomposition": lambda c, mesh: cc.hodge_decomposition(c, mesh).coexact.values,
    "eigenvalues": lambda c, mesh: cc.hodge_eigenvectors(mesh, 1, 3)[0],
}


def test_each_library_gets_its_own_kind_of_array(backend, rng):
    # Single precision shows any silent promotion; the tests below are in double.
    cochain, dtype = floats(MESH, 1, rng, 2), "float32"
    for name, operation in OPERATIONS.items():
        if backend.name == "jax" and name in TRACEABLE:
            continue  # Compiled whole below, which is quicker than one primitive at a time.
        result = backend.numpy(
            operation(backend.cochain(cochain, dtype), backend.mesh(MESH, dtype))
        )
        assert result.dtype == dtype, name
        assert_close(result, operation(cochain, MESH), 100 * np.finfo(dtype).eps)


def everything(values, mesh):
    cochain = cc.Cochain(mesh, 1, values)
    return [operation(cochain, mesh) for operation in TRACEABLE.values()]


def test_jit_takes_the_mesh_as_an_argument(rng):
    values = floats(MESH, 1, rng, 2).values
    results = jax.jit(everything)(values, ccj.as_mesh(MESH))
    for result, expected in zip(results, everything(values, MESH), strict=True):
        assert_close(result, expected)


def test_torch_compiles_one_graph(rng):
    def algebra(values, mesh):
        cochain = cc.Cochain(mesh, 1, values)
        return (
            cc.d(cochain).values,
            cc.d(cc.d(cochain)).values,
            cc.cup(cochain, -cochain * 2 + cochain).values,
        )

    values = floats(MESH, 1, rng, 2).values
    compiled = torch.compile(algebra, fullgraph=True, backend="eager")
    results = compiled(torch.tensor(values), cct.as_mesh(MESH))
    for result, expected in zip(results, algebra(values, MESH), strict=True):
        assert_close(result.numpy(), expected)


@pytest.mark.parametrize("name", ["wedge", "star", "circumcentric", "pullback", "whitney"])
def test_gradients_equal_finite_differences(name, rng):
    def function(values, points):
        mesh = moved.with_points(points)
        return OPERATIONS[name](cc.Cochain(mesh, 1, values), mesh)

    moved = cct.as_mesh(MESH, torch.float64)
    inputs = [torch.tensor(a, requires_grad=True) for a in (floats(MESH, 1, rng).values, POINTS)]
    assert torch.autograd.gradcheck(function, inputs, fast_mode=True)


def test_torch_maps_the_pairing_over_chains():
    cochain, chains = cc.Cochain(MESH, 1, torch.arange(6.0)), torch.arange(36.0).reshape(3, 6, 2)
    paired = torch.vmap(lambda values: cc.pair(cochain, cc.Chain(MESH, 1, values)))(chains)
    assert_close(paired.numpy(), np.einsum("e,bec->bc", np.arange(6), chains.numpy()))
