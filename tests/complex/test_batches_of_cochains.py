"""Cochains and chains batch, index, pad and collate as their meshes do."""

import jax
import numpy as np
import pytest
import torch

import cochains as cc
from cochains.backends import jax as on_jax
from cochains.backends import torch as on_torch

# The second has a point that is no vertex, and the third has no triangle.
MESHES = [
    cc.Mesh([[0, 1, 2], [0, 2, 3]], np.eye(4, 3)),
    cc.Mesh([[3, 0, 2]], np.eye(4, 3)),
    cc.Mesh([[1, 0], [1, 2]], np.eye(3)),
]


def fields(k, rng, kind=cc.Cochain):
    return [kind(mesh, k, rng.normal(size=(mesh.complex.count(k), 2))) for mesh in MESHES]


@pytest.mark.parametrize("k", [0, 1, 2])
def test_d_of_a_batch_is_d_of_each_member(backend, k, rng):
    members = fields(k, rng)
    batch = cc.batch(map(backend.cochain, members))
    assert (len(batch), batch.complex) == (3, cc.batch(MESHES).complex)
    for found, member in zip(cc.d(batch), members, strict=True):
        np.testing.assert_allclose(backend.numpy(found.values), cc.d(member).values)
    for chosen in ([2, 0, 0], slice(1, None), np.array([True, False, True])):
        expected = cc.batch([members[i] for i in np.arange(3)[chosen]])
        assert batch[chosen] == expected


def test_chains_batch_too_and_batches_join(rng):
    chains, cochains = fields(1, rng, cc.Chain), fields(1, rng)
    joined = cc.batch([cc.batch(chains[:2]), chains[2]])
    expected = sum(map(cc.pair, cochains, chains))
    np.testing.assert_allclose(cc.pair(cc.batch(cochains), joined), expected)


def test_unlike_members_and_single_cochains_are_refused(rng):
    first = fields(1, rng)[0]
    for other in (fields(0, rng)[1], fields(1, rng, cc.Chain)[1], cc.Cochain([[0, 1]], 1, [2.0])):
        with pytest.raises(ValueError, match="same degree and channels"):
            cc.batch([first, other])
    with pytest.raises(TypeError, match="got a single Cochain"):
        first[0]
    assert first


def test_a_data_loader_collates_cochains_beside_their_meshes(rng):
    flows = fields(1, rng)
    labels = [cc.Cochain(mesh, 0, np.arange(mesh.complex.count(0))) for mesh in MESHES]
    samples = list(zip(MESHES, flows, labels, strict=True))
    ((meshes, flow, label),) = torch.utils.data.DataLoader(samples, 3, collate_fn=on_torch.collate)
    assert (flow.values.dtype, label.values.dtype) == (torch.float32, torch.int64)
    assert flow.complex == meshes.complex
    np.testing.assert_allclose(flow[2].values, flows[2].values, rtol=1e-6)


def test_padded_cochains_lie_on_the_padded_meshes_and_compile_once(rng):
    batch, meshes, traces = cc.batch(fields(0, rng)), cc.batch(MESHES), []
    buckets = on_jax.Buckets(meshes)

    @jax.jit
    def energies(cochain):
        traces.append(None)
        return cc.readout(cc.d(cochain))

    for chosen in ([0, 1], [2], [1, 2, 0]):
        padded, mask = buckets.pad(batch[chosen])
        assert padded.complex == buckets.pad(meshes[chosen])[0].complex
        found = energies(on_jax.as_mesh(padded))
        np.testing.assert_allclose(found[mask], cc.readout(cc.d(batch))[chosen])
    assert len(traces) == 1
    assert on_jax.Buckets(batch).pad(batch)[0] == buckets.pad(batch)[0]
