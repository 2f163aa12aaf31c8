import numpy as np
import pytest
import torch

import cochains as cc

BY_HAND = {
    "sum": lambda X: X.sum(axis=0),
    "mean": lambda X: X.sum(axis=0) / max(len(X), 1),
    "max": lambda X: X.max(axis=0) if len(X) else np.zeros(X.shape[1:]),
    "l1": lambda X: np.abs(X).sum(axis=0),
    "l2": lambda X: np.linalg.norm(X, axis=0),
    "squared_l2": lambda X: np.einsum("i...,i...->...", X, X),
    "gram": lambda X: np.tensordot(X, X, (0, 0)),
}
IGNORE_ORIENTATION = {"l1", "l2", "squared_l2", "gram"}
GRAPHS = [[[0, 1], [1, 2], [2, 0]], [[0]], [[0, 1]], [[0]]]
BATCH = cc.batch([cc.SimplicialComplex(graph) for graph in GRAPHS])


@pytest.mark.parametrize("kind", BY_HAND)
@pytest.mark.parametrize("channels", [(), (3,), (2, 3)])
def test_readouts_follow_their_formulas(backend, rng, kind, channels):
    X = rng.normal(size=(4, *channels)) - 1
    found = backend.numpy(cc.readout(cc.Cochain(BATCH, 1, backend.array(X)), kind))
    expected = [BY_HAND[kind](rows) for rows in np.split(X, [3, 3, 4])]
    np.testing.assert_allclose(found, expected, atol=1e-14, strict=True)
    single = cc.readout(cc.Cochain(GRAPHS[0], 1, backend.array(X[:3])), kind)
    np.testing.assert_allclose(backend.numpy(single), expected[0], atol=1e-14, strict=True)


def test_members_without_edges_keep_their_row(backend):
    meshes = cc.batch([cc.SimplicialComplex(graph) for graph in (GRAPHS[0], GRAPHS[2], [[0]])])
    ones = cc.Cochain(meshes, 1, backend.array(np.ones(4)))
    assert backend.numpy(cc.readout(ones, "sum")).tolist() == [3, 1, 0]


@pytest.mark.parametrize("kind", BY_HAND)
def test_which_readouts_ignore_orientation(kind):
    form = cc.Form(lambda p: np.stack([np.exp(p), p**2], axis=-2), 1, 2)

    def features(edges):
        mesh = cc.Mesh(edges, [[0, 0], [2, 1], [1, 2]])
        return cc.readout(cc.integrate(form, mesh, exact_to=5), kind)

    assert np.allclose(features([[1, 2], [0, 1]]), features([[0, 1], [1, 2]]))
    is_unchanged = np.allclose(features([[1, 0], [1, 2]]), features([[0, 1], [1, 2]]))
    assert is_unchanged == (kind in IGNORE_ORIENTATION)


def test_gradients_at_zero_and_at_ties():
    import jax

    def total(values, kind):
        return cc.readout(cc.Cochain(BATCH, 1, values), kind).sum()

    for kind, expected in (("l2", [0, 0, 0, 0]), ("max", [1 / 3, 1 / 3, 1 / 3, 1])):
        assert torch.func.grad(total)(torch.zeros(4), kind).tolist() == pytest.approx(expected)
        assert jax.grad(total)(jax.numpy.zeros(4), kind).tolist() == pytest.approx(expected)


def test_half_precision_is_added_up_in_single_precision():
    path = cc.SimplicialComplex([[i, i + 1] for i in range(1024)])
    assert cc.readout(cc.Cochain(path, 1, torch.ones(1024, dtype=torch.bfloat16)), "sum") == 1024


def test_an_unknown_readout_lists_the_known_ones():
    with pytest.raises(ValueError, match="squared_l2"):
        cc.readout(cc.Cochain(BATCH, 1, np.ones(4)), "median")
