import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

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


@pytest.mark.parametrize("size", [3e38, np.inf])
def test_tied_maxima_do_not_overflow(size):
    import jax

    def largest(values):
        return cc.readout(cc.Cochain(GRAPHS[0], 1, values), "max")

    values = np.array([size, -size, size], "float32")
    leaf = torch.tensor(values, requires_grad=True)
    largest(leaf).backward()
    found = [largest(leaf), torch.func.grad_and_value(largest)(leaf)[1], largest(values)]
    assert [float(x) for x in (*found, jax.value_and_grad(largest)(values)[0])] == [values[0]] * 4
    if np.isfinite(size):
        assert leaf.grad.tolist() == jax.grad(largest)(values).tolist() == [0.5, 0, 0.5]


@pytest.mark.parametrize("kind", BY_HAND)
def test_a_whole_weight_repeats_its_simplex(backend, rng, kind):
    X, weights = rng.normal(size=(4, 3)), np.array([3, 0, 2, 0])
    X[1] = 9
    found = cc.readout(cc.Cochain(BATCH, 1, backend.array(X)), kind, weights=weights)
    expected = [BY_HAND[kind](rows) for rows in np.split(np.repeat(X, weights, 0), [5, 5, 5])]
    np.testing.assert_allclose(backend.numpy(found), expected, atol=1e-14, strict=True)


def test_bad_weights_are_named():
    ones = cc.Cochain(BATCH, 1, np.ones(4))
    with pytest.raises(ValueError, match=r"shape \(4,\)"):
        cc.readout(ones, weights=[1, 2])
    with pytest.raises(ValueError, match="at least 0"):
        cc.readout(ones, weights=[1, 2, -1, 0])


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("convert", [np.asarray, torch.tensor])
@given(seed=st.integers(0, 99), reach=st.floats(-0.9, 0.9))
def test_readouts_scale_with_the_unit(dtype, convert, seed, reach):
    X = np.random.default_rng(seed).normal(size=(4, 2)).astype(dtype)
    for kind in BY_HAND:
        power = 2 if kind in ("squared_l2", "gram") else 1
        unit = 2.0 ** int(reach * np.finfo(dtype).maxexp / power)
        # The last member with an edge keeps its unit, whatever the others' is.
        units = np.array([[unit], [unit], [unit], [1]], dtype)
        found = np.asarray(cc.readout(cc.Cochain(BATCH, 1, convert(X * units)), kind), float)
        found[0] /= unit**power
        expected = [BY_HAND[kind](rows.astype(float)) for rows in np.split(X, [3, 3, 4])]
        np.testing.assert_allclose(found, expected, atol=30 * np.finfo(dtype).eps)


@pytest.mark.parametrize("unit", [1e-30, 1e30])
def test_the_norm_and_its_gradient_hold_in_any_unit_when_compiled(unit):
    import jax

    values = np.array([3, 0, -4], "float32") * np.float32(unit)
    norm = jax.value_and_grad(lambda x: cc.readout(cc.Cochain(GRAPHS[0], 1, x), "l2"))
    value, slope = jax.jit(norm)(values)
    np.testing.assert_allclose([value / unit, *slope], [5, 0.6, 0, -0.8], rtol=1e-6)


def test_large_members_far_from_zero_lose_no_digits(backend, rng):
    # One running float32 sum of these is off by a thousandth.
    sizes = [150_000, 0, 50_000]
    clouds = cc.batch([cc.SimplicialComplex(np.arange(size)[:, None]) for size in sizes])
    X = (1000.1 + rng.normal(size=(sum(sizes), 2)) / 100).astype("float32")
    found = cc.readout(cc.Cochain(clouds, 0, backend.array(X, "float32")), "mean")
    expected = [BY_HAND["mean"](rows) for rows in np.split(X.astype(float), [sizes[0]] * 2)]
    np.testing.assert_allclose(backend.numpy(found), expected, rtol=3e-6)


def test_half_precision_is_added_up_in_single_precision():
    path = cc.SimplicialComplex([[i, i + 1] for i in range(1024)])
    assert cc.readout(cc.Cochain(path, 1, torch.ones(1024, dtype=torch.bfloat16)), "sum") == 1024
    large = cc.Cochain(path, 1, torch.full((1024,), 512, dtype=torch.float16))
    assert [cc.readout(large, kind).item() for kind in ("mean", "l2")] == [512, 512 * 32]


def test_an_unknown_readout_lists_the_known_ones():
    with pytest.raises(ValueError, match="squared_l2"):
        cc.readout(cc.Cochain(BATCH, 1, np.ones(4)), "median")
