"""The layer for points in space: its symmetries, and neighbours that follow the points."""

import itertools

import equinox as eqx
import jax
import numpy as np
import pytest
import torch
from scipy.spatial.transform import Rotation

import cochains as cc
from cochains.backends import jax as ccj
from cochains.backends import torch as cct

SETTINGS = {"channels": 4, "reach": 2.0, "arm": 1.5, "handed": True}


def clouds(each):
    return cc.batch([cc.Mesh(np.arange(len(points))[:, None], points) for points in each])


@pytest.fixture
def block():
    torch.manual_seed(0)
    return cct.SpaceBlock(**SETTINGS).double().requires_grad_(False)


@pytest.fixture
def twin(block):
    return ccj.with_weights(ccj.SpaceBlock(**SETTINGS, key=jax.random.key(0)), block)


@pytest.fixture
def h(rng):
    return torch.tensor(rng.normal(size=(9, 4)))


@pytest.fixture
def frames(rng):
    """One cloud as it shrinks, so that every frame has other neighbours."""
    return torch.tensor(rng.normal(size=(9, 3)) * np.array([20, 1.2, 0.5])[:, None, None])


def test_neighbours_are_those_of_a_search_through_all_pairs(backend, rng):
    meshes = clouds([rng.normal(size=(n, 2)) for n in (7, 1, 9)])
    x, owners = meshes.points, meshes.complex.owners(0)
    is_near = (np.linalg.norm(x[:, None] - x, axis=2) <= 1) & (owners[:, None] == owners)
    pairs, angles = (cc.neighbours(backend.mesh(meshes), 1, arms=arms) for arms in (1, 2))
    assert backend.numpy(pairs.rows).tolist() == np.argwhere(np.triu(is_near, 1)).tolist()
    np.fill_diagonal(is_near, False)
    expected = [
        (centre, *ends)
        for centre, row in enumerate(is_near)
        for ends in itertools.combinations(np.flatnonzero(row), 2)
    ]
    rows = backend.numpy(angles.rows)
    assert sorted((centre, *sorted(ends)) for centre, *ends in rows) == expected
    np.testing.assert_array_equal(backend.numpy(angles.owners), owners[rows[:, 0]])


@pytest.mark.parametrize("k", [1, 2, 3])
def test_tuples_span_determinants(backend, rng, k):
    g, rows = rng.normal(size=(6, k, 2)), np.array([[5, 0, 2, 3], [1, 4, 3, 0]])
    edges = g[rows[:, -k:]] - g[rows[:, -k - 1 : -k or None]]
    found = backend.numpy(cc.Marks(rows).spanned(backend.array(g)))
    np.testing.assert_allclose(found, np.linalg.det(edges.transpose(0, 3, 1, 2)))


def test_motions_order_and_units_change_nothing_and_mirrors_do(block, h, frames, rng):
    x, order = frames[2], rng.permutation(9)
    expected = block(h, x)
    moved = Rotation.random(rng=rng).apply(x.numpy()) + 7
    torch.testing.assert_close(block(h[order], moved[order]), expected[order])
    assert (block(h, -x) - expected).abs().max() > 1e-5
    in_other_unit = cct.SpaceBlock(4, 2e-9, 1.5e-9, handed=True).double()
    torch.testing.assert_close(cct.with_weights(in_other_unit, block)(h, x * 1e-9), expected)


def test_a_cochain_comes_back_as_a_cochain(block, h, frames):
    meshes = clouds([frames[2].numpy()])
    torch.testing.assert_close(block(cc.Cochain(meshes, 0, h), meshes).values, block(h, meshes))


def test_far_positions_keep_their_digits_in_a_float32_layer(block, h, frames):
    expected = block(h, frames[2]).float()
    torch.testing.assert_close(block.float()(h.float(), frames[2].numpy() + 1e7), expected)


def test_members_of_a_batch_do_not_hear_each_other_or_padding(block, twin, h, frames):
    x = frames[2].numpy()
    expected, meshes = torch.cat([block(h[:5], x[:5]), block(h[5:], x[5:])]), clouds([x[:5], x[5:]])
    torch.testing.assert_close(block(h, cct.as_mesh(meshes, torch.float64)), expected)
    padded = ccj.Buckets(meshes, batch_size=3).pad(meshes)[0]
    features = np.resize(h.numpy(), (len(padded.points), 4))
    found = eqx.filter_jit(twin)(features, ccj.as_mesh(padded))
    np.testing.assert_allclose(found[:9], expected, atol=1e-10)


def test_forces_are_derivatives_of_the_energy(block, h, frames):
    x = frames[1].clone().requires_grad_()
    assert torch.autograd.gradgradcheck(lambda x: block(h, x), x, fast_mode=True)
    assert torch.autograd.gradcheck(lambda x: block(h, x), x, fast_mode=True)


def test_every_torch_transform_finds_the_neighbours_of_moved_points(block, h, frames):
    def energy(x):
        return block(h, x).square().sum()

    expected = torch.stack([block(h, x) for x in frames])
    compiled = torch.compile(block, fullgraph=True, backend="aot_eager")
    exported = torch.export.export(block, (h, frames[1])).module()
    for layer in (compiled, exported):
        torch.testing.assert_close(torch.stack([layer(h, x) for x in frames]), expected)
    forces = [torch.autograd.functional.jacobian(energy, x) for x in frames]
    torch.testing.assert_close(torch.vmap(torch.func.grad(energy))(frames), torch.stack(forces))
    scaled = torch.vmap(block, (0, None))(torch.stack([2 * h, h]), frames[1])
    torch.testing.assert_close(scaled[1], expected[1])


def test_every_jax_transform_finds_the_neighbours_of_moved_points(block, twin, h, frames):
    def energy(x):
        return (twin(jax.numpy.asarray(h.numpy()), x) ** 2).sum()

    expected = torch.vmap(torch.func.grad(lambda x: block(h, x).square().sum()))(frames)
    found = jax.jit(jax.vmap(jax.grad(energy)))(frames.numpy())
    np.testing.assert_allclose(found, expected, atol=1e-9)


def test_neighbours_that_have_no_room_under_jit_are_not_dropped():
    search = jax.jit(lambda x: cc.neighbours(x, 1.0, most=2).values.sum())
    assert search(np.arange(300.0)[:, None]) == 299
    with pytest.raises(Exception, match="raise `most`"):
        search(np.zeros((300, 1))).block_until_ready()


def test_many_points_may_share_a_coordinate_of_zero_under_jit():
    x = np.column_stack([np.r_[np.zeros(37), 5, 9, 13], np.arange(40) / 100])
    assert jax.jit(lambda x: cc.neighbours(x, 1.0).values.sum())(x) == 37 * 36 / 2


@pytest.mark.parametrize(
    ("features", "positions", "message"),
    [
        (torch.ones(3, 5), np.eye(3), r"shape \(3, 4\)"),
        (torch.ones(3, 4), np.eye(3, 2), "R\\^3 with `handed`"),
        (torch.ones(3, 4), np.full((3, 3), np.nan), "finite positions"),
        (np.ones((3, 4)), np.eye(3), "one array library"),
    ],
)
def test_what_does_not_fit_is_named(features, positions, message):
    with pytest.raises((TypeError, ValueError), match=message):
        cct.SpaceBlock(**SETTINGS)(features, positions)
