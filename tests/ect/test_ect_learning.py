"""Gradients, compilation, the layers and the model's encoder."""

import equinox as eqx
import jax
import numpy as np
import pytest
import torch

import cochains as cc
from cochains._complex.padding import Buckets
from cochains._nn.encoders.ect import EctEncoder
from cochains.backends import jax as ccj
from cochains.backends import torch as cct
from cochains.ect import ect, local_ect, spread_directions

DIRECTIONS, THRESHOLDS = spread_directions(5, 3), np.linspace(-2, 2, 6)


@pytest.fixture
def meshes(rng):
    members = [[[0, 1, 2], [0, 2, 3]], [[0]], [[0, 1], [2, 1], [3]], []]
    return cc.batch([cc.Mesh(simplices, rng.normal(size=(4, 3))) for simplices in members])


@pytest.mark.parametrize("weighted", [False, True])
def test_gradients_match_finite_differences(meshes, weighted):
    def transform(points, directions, thresholds, sharpness, *weights):
        mesh = meshes.with_points(points)
        return ect(mesh, directions, thresholds, sharpness, weights=weights or None)

    # Weights of one cancel at most vertices, and must get their gradient all the same.
    weights = [np.ones(count) for count in meshes.complex.counts] if weighted else []
    inputs = meshes.points, DIRECTIONS, THRESHOLDS, np.float64(3), *weights
    leaves = [torch.tensor(array, requires_grad=True) for array in inputs]
    assert torch.autograd.gradcheck(transform, leaves)


def test_local_gradients_match_finite_differences(meshes):
    def transform(points):
        return local_ect(meshes.with_points(points), DIRECTIONS, THRESHOLDS, 3, centred=True)

    assert torch.autograd.gradcheck(
        transform, torch.tensor(meshes.points, requires_grad=True), fast_mode=True
    )


def test_jitted_jax_has_torchs_gradients_even_at_ties(meshes):
    def loss(points, mesh):
        return (ect(mesh.with_points(points), np.eye(3), THRESHOLDS, 3) ** 2).sum()

    points = torch.tensor(np.round(meshes.points), requires_grad=True)
    loss(points, meshes).backward()
    traced = jax.jit(jax.grad(loss))(np.round(meshes.points), ccj.as_mesh(meshes))
    np.testing.assert_allclose(traced, points.grad, atol=1e-12, equal_nan=False)


@pytest.mark.parametrize("sharpness", [None, 3.0])
@pytest.mark.parametrize("compiler", ["jax", "torch"])
def test_compiles_with_the_mesh_as_an_argument(meshes, sharpness, compiler):
    def transform(mesh):
        return ect(mesh, DIRECTIONS, [-1, 0.5, 0, 2], sharpness)

    sparse = cc.Mesh([[1, 5, 3], [7, 3]], meshes.points)
    for mesh in (meshes, sparse):
        if compiler == "jax":
            result = jax.jit(transform)(ccj.as_mesh(mesh))
        else:
            compiled = torch.compile(transform, fullgraph=True, backend="eager", dynamic=False)
            result = compiled(cct.as_mesh(mesh, torch.float64))
        np.testing.assert_allclose(result, transform(mesh), atol=1e-12)


@pytest.mark.parametrize(
    ("vmap", "convert"), [(jax.vmap, jax.numpy.array), (torch.vmap, torch.tensor)]
)
def test_maps_over_points(meshes, vmap, convert):
    def transform(points):
        return ect(meshes.with_points(points), DIRECTIONS, THRESHOLDS, 3)

    poses = np.stack([meshes.points, -meshes.points])
    expected = [transform(pose) for pose in poses]
    np.testing.assert_allclose(vmap(transform)(convert(poses)), expected, atol=1e-12)


@pytest.mark.parametrize("adapter", [cct, ccj])
def test_layers_compute_the_transform_in_unit_directions(meshes, adapter):
    mesh = adapter.as_mesh(meshes)
    with torch.no_grad():
        counted = adapter.EctLayer(3, 5, 6, 3.0, radius=2)(mesh)
    given = adapter.EctLayer(3, 7 * DIRECTIONS, THRESHOLDS, None, learn_directions=False)(mesh)
    np.testing.assert_allclose(counted, ect(meshes, DIRECTIONS, THRESHOLDS, 3), atol=1e-5)
    assert np.array_equal(given, ect(meshes, DIRECTIONS, THRESHOLDS))


def test_torch_layer_learns_every_direction_and_keeps_it_unit(meshes):
    layer = cct.EctLayer(3, 5, 6, 3.0)
    compiled = torch.compile(layer, fullgraph=True, backend="eager")
    compiled(cct.as_mesh(meshes)).square().sum().backward()
    (parameter,) = layer.parameters()
    assert (parameter.grad.norm(dim=1) > 1e-3).all()
    torch.optim.SGD([parameter], lr=1).step()
    np.testing.assert_allclose(layer.directions.detach().norm(dim=1), 1, atol=1e-6)
    assert not list(cct.EctLayer(3, learn_directions=False).parameters())


def test_jax_layer_learns_every_direction_and_keeps_it_unit(meshes):
    layer = ccj.EctLayer(3, 5, 6, 3.0)
    step = eqx.filter_jit(eqx.filter_grad(lambda layer, mesh: (layer(mesh) ** 2).sum()))
    gradient = step(layer, ccj.as_mesh(meshes))
    (leaf,) = jax.tree.leaves(gradient)
    assert (np.linalg.norm(leaf, axis=1) > 1e-3).all()
    moved = eqx.apply_updates(layer, gradient).directions
    np.testing.assert_allclose(np.linalg.norm(moved, axis=1), 1)
    assert not jax.tree.leaves(ccj.EctLayer(3, learn_directions=False))


@pytest.mark.parametrize("adapter", [cct, ccj])
def test_layers_name_their_misuse(meshes, adapter):
    with pytest.raises(ValueError, match="no gradient"):
        adapter.EctLayer(3, sharpness=None)
    with pytest.raises(ValueError, match="at least 1"):
        adapter.EctLayer(3, directions=0)
    with pytest.raises(ValueError, match="ambient_dim=3"):
        adapter.EctLayer(2)(adapter.as_mesh(meshes))
    with pytest.raises(TypeError, match="as_mesh"):
        adapter.EctLayer(3)(meshes)


@pytest.mark.parametrize("learn", [True, False])
def test_encoder_fits_each_member_into_the_unit_ball(meshes, rng, learn):
    encoder = EctEncoder(3, 5, 6, 3.0, learn_directions=learn)
    weights = encoder.initial(rng)
    features = encoder(weights, meshes)
    assert features.shape == (4, encoder.width)
    assert bool(weights) == learn
    centred = meshes[0].points - meshes[0].points.mean(axis=0)
    first = meshes[0].with_points(centred / np.linalg.norm(centred, axis=1).max())
    expected = ect(first, DIRECTIONS, np.linspace(-1, 1, 6), 3).ravel()
    np.testing.assert_allclose(features[0], expected, atol=1e-6)
    tensors = {name: torch.tensor(array) for name, array in weights.items()}
    elsewhere = cct.as_mesh(meshes.with_points(7 * meshes.points + 2))
    np.testing.assert_allclose(encoder(tensors, elsewhere), features, atol=1e-5)


def test_encoder_ignores_padding_in_values_and_gradients(meshes, rng):
    encoder = EctEncoder(3, 5, 6, 3.0)
    weights = encoder.initial(rng)
    padded, _ = Buckets(meshes, batch_size=6).pad(meshes)

    @jax.jit
    @jax.value_and_grad
    def loss(weights, batch):
        return (encoder(weights, batch)[: len(meshes)] ** 2).sum()

    results = [jax.tree.leaves(loss(weights, ccj.as_mesh(batch))) for batch in (meshes, padded)]
    for plain, filled in zip(*results, strict=True):
        np.testing.assert_allclose(filled, plain, atol=1e-6, equal_nan=False)
