"""The block of heat flow: its formula, what it ignores, and the transforms of both backends."""

import equinox as eqx
import jax
import numpy as np
import pytest
import scipy.linalg
import torch
from scipy.spatial.transform import Rotation

import cochains as cc
from cochains._hodge.heat_modes import laplacian
from cochains._nn.blocks.heat import HeatBlock
from cochains.backends import jax as ccj
from cochains.backends import torch as cct

BLOCK = HeatBlock(3, pairs=2, wedges=1)
WEIGHTS = BLOCK.initial(np.random.default_rng(0))


def hills(rng, *sides):
    return cc.batch(cc.io.from_images(rng.random((1, n, 4)), spacing=0.3) for n in sides)


def with_heat(meshes):
    return meshes.with_attachments(heat=cc.HeatKernel(meshes, 8))


def applied(meshes, weights=WEIGHTS):
    return BLOCK(weights, meshes.points, meshes, meshes.attachments["heat"])


def torch_block():
    block = cct.HeatBlock(3, pairs=2, wedges=1)
    block.load_state_dict({name: torch.tensor(weight) for name, weight in WEIGHTS.items()})
    return block


def test_it_is_the_formula(rng):
    mesh, features = hills(rng, 3)[0], rng.normal(size=(12, 3))
    stiffness, mass = (matrix.toarray() for matrix in laplacian(mesh, 2))
    steps = [-t * np.linalg.solve(mass, stiffness) for t in np.exp(3 * WEIGHTS["times"])]
    smooth = np.array([scipy.linalg.expm(s) @ f for s, f in zip(steps, features.T, strict=True)]).T
    faces = mesh.complex.simplices(2)
    sides = mesh.points[faces[:, 1:]] - mesh.points[faces[:, :1]]
    mixed = smooth @ WEIGHTS["forms"].T
    slopes = np.linalg.pinv(sides) @ (mixed[faces[:, 1:]] - mixed[faces[:, :1]])
    normals = np.cross(sides[:, 0], sides[:, 1])
    areas = np.linalg.norm(normals, axis=1)
    wedge = np.vecdot(np.cross(slopes[..., 0], slopes[..., 2]), normals) / areas
    products = np.tanh(np.column_stack([np.sum(slopes[..., :2] * slopes[..., 2:], 1), wedge]))
    around = (faces == np.arange(12)[:, None, None]).any(axis=2) * areas
    hidden = features @ WEIGHTS["0/weight"].T + WEIGHTS["0/bias"] + smooth @ WEIGHTS["heat"].T
    hidden += around / around.sum(1, keepdims=True) @ products @ WEIGHTS["products"].T
    expected = features + hidden.clip(0) @ WEIGHTS["1/weight"].T + WEIGHTS["1/bias"]
    found = BLOCK(WEIGHTS, cc.Cochain(mesh, 0, features), mesh, cc.HeatKernel(mesh))
    np.testing.assert_allclose(found.values, expected, atol=1e-5)


def test_it_ignores_motion_numbering_and_the_rest_of_the_batch(rng):
    block = HeatBlock(3, degree=2, pairs=2, wedges=2, creases=True)
    weights, (mesh, other) = block.initial(rng), hills(rng, 3, 5)
    names, features = rng.permutation(12), rng.normal(size=(12 + 24, 3))
    points = Rotation.random(rng=rng).apply(mesh.points) + 7
    changed = cc.Mesh(np.roll(names[mesh.complex.simplices(2)], 1, 1), points[names.argsort()])

    def outputs(meshes):
        kernels = cc.HeatKernel(meshes, 8), cc.HeatKernel(meshes, 8, creases=True)
        return block(weights, features[: meshes.complex.count(2)], meshes, *kernels)[:12]

    np.testing.assert_allclose(outputs(cc.batch([changed, other])), outputs(mesh), atol=1e-6)


def test_torch_compiles_a_ragged_loop_into_a_few_graphs(rng):
    graphs, block = [], torch_block()
    compiled = torch.compile(block, fullgraph=True, backend=lambda g, _: graphs.append(g) or g)
    for size in range(3, 7):
        meshes = with_heat(hills(rng, size, 9))
        on_torch = cct.collate(list(meshes))
        found = compiled(on_torch.points, on_torch, on_torch.attachments["heat"])
        np.testing.assert_allclose(found.detach(), applied(meshes), atol=1e-5)
    assert len(graphs) <= 2


def test_torch_exports_it_for_new_features(rng):
    meshes, block = cct.as_mesh(with_heat(hills(rng, 2, 3))), torch_block()

    class OnFixedSurfaces(torch.nn.Sequential):
        def forward(self, features):
            return self[0](features, meshes, meshes.attachments["heat"])

    model, (example, new) = OnFixedSurfaces(block), torch.randn(2, 20, 3)
    torch.testing.assert_close(torch.export.export(model, (example,)).module()(new), model(new))


def test_gradients_for_each_sample_agree_between_the_backends(rng):
    meshes, block = with_heat(hills(rng, 2, 3)), torch_block()
    features, on_torch = rng.normal(size=(2, 20, 3)), cct.as_mesh(meshes)

    def loss(weights, h):
        inputs = h, on_torch, on_torch.attachments["heat"]
        return (torch.func.functional_call(block, weights, inputs) ** 2).sum()

    gradients = torch.func.vmap(torch.func.grad(loss), (None, 0))
    found = gradients(dict(block.named_parameters()), torch.tensor(features).float())
    gradient = jax.grad(lambda w, h, m: (BLOCK(w, h, m, m.attachments["heat"]) ** 2).sum())
    expected = jax.jit(jax.vmap(gradient, (None, 0, None)))(WEIGHTS, features, meshes)
    for name in WEIGHTS:
        np.testing.assert_allclose(found[name].detach(), expected[name], atol=1e-4)


def test_torch_maps_over_features_and_points_as_a_loop_does(rng):
    meshes, block = cct.as_mesh(with_heat(hills(rng, 2, 3))), torch_block()

    def outputs(features, points):
        return block(features, meshes.with_points(points), meshes.attachments["heat"])

    features, points = torch.randn(2, 20, 3), torch.stack([meshes.points, 2 * meshes.points])
    looped = torch.stack(list(map(outputs, features, points)))
    torch.testing.assert_close(torch.func.vmap(outputs)(features, points), looped)


def test_jax_compiles_a_ragged_loop_a_few_times(rng):
    block, traces = ccj.HeatBlock(3, pairs=2, wedges=1, key=jax.random.key(0)), []
    weights, pool = jax.tree.map(np.asarray, block.weights), with_heat(hills(rng, 3, 4, 5, 6))

    @eqx.filter_jit
    def features(block, meshes):
        traces.append(meshes)
        return block(meshes.points, meshes, meshes.attachments["heat"])

    buckets = ccj.Buckets(pool)
    for _ in range(8):
        meshes = pool[rng.integers(4, size=4)]
        found = np.asarray(features(block, buckets.pad(meshes)[0]))
        assert np.isfinite(found).all()
        np.testing.assert_allclose(found[: len(meshes.points)], applied(meshes, weights), atol=1e-9)
    assert len(traces) <= 3


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda m, k: BLOCK(WEIGHTS, m.points[:, :2], m, k), r"features of shape \(20, 3\)"),
        (lambda m, k: BLOCK(WEIGHTS, m.points, m, k[[1, 0]]), "same complex"),
        (lambda m, k: BLOCK(WEIGHTS, m.points, m, k, k), "`creases`"),
        (lambda m, k: HeatBlock(3, degree=1), "degree of 0 or 2"),
        (lambda m, k: HeatBlock(3, pairs=2, wedges=3), "at most 2 wedges"),
    ],
)
def test_refusals_name_the_cause(call, cause, rng):
    meshes = hills(rng, 2, 3)
    with pytest.raises(ValueError, match=cause):
        call(meshes, cc.HeatKernel(meshes, 4))
