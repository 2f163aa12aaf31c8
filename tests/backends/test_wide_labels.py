"""Vertex labels that JAX's default integers cannot hold."""

import jax
import pytest

import cochains as cc
from cochains.backends.jax import as_mesh


@pytest.mark.parametrize("move", [jax.jit(lambda own: own), jax.device_put, as_mesh])
def test_wide_labels_survive(move):
    edges = [[5, 3_000_000_000], [2**32 + 5, 3_000_000_000]]
    with jax.enable_x64(False):
        heights = move(cc.Cochain(edges, 0, jax.numpy.array([1.0, 2.0, 4.0])))
        rises = jax.jit(lambda f: cc.wedge(f, cc.d(f)))(heights)
    assert (rises.complex.simplices(1).tolist(), rises.values.tolist()) == (edges, [1.5, -6])
