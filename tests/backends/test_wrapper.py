"""A block becomes a module that behaves as a hand-written one would."""

import copy
import inspect
import pickle
from collections.abc import Callable
from dataclasses import dataclass

import equinox as eqx
import jax
import numpy as np
import torch

from cochains._nn.blocks.block import Block
from cochains.backends.jax._wrapper import BlockModule as JaxModule
from cochains.backends.torch._wrapper import BlockModule as TorchModule


@dataclass(frozen=True)
class Scale(Block):
    """Scales each channel."""

    channels: int
    network: Callable | None = None

    def initial(self, rng):
        return {"own/scale": rng.random(self.channels, np.float32)}

    def __call__(self, weights, rows, shift=0.0):
        rows = rows if self.network is None else self.network(rows)
        return rows * weights["own/scale"][None, :] + shift


class TorchScale(TorchModule, block=Scale):
    """An example."""


class JaxScale(JaxModule, block=Scale):
    """An example."""


def test_modules_show_the_blocks_arguments_and_docstring():
    assert list(inspect.signature(TorchScale).parameters) == ["channels", "network"]
    assert list(inspect.signature(JaxScale).parameters) == ["channels", "network", "key"]
    assert list(inspect.signature(TorchScale(2).forward).parameters) == ["rows", "shift"]
    assert TorchScale.__doc__ == JaxScale.__doc__ == "Scales each channel.\n\nAn example."
    assert repr(TorchScale(2)) == "TorchScale(channels=2, network=None)"
    assert repr(JaxScale(2, key=jax.random.key(0))) == "JaxScale(channels=2, network=None)"


def test_a_torch_module_owns_the_users_network():
    layer, rows = TorchScale(2, torch.nn.Linear(3, 2)), torch.rand(4, 3)
    assert list(layer.state_dict()) == ["own/scale", "network.weight", "network.bias"]
    expected = layer.network(rows) * layer.state_dict()["own/scale"] + 1
    compiled = torch.compile(layer, fullgraph=True, backend="eager")
    for same in (layer, copy.deepcopy(layer), compiled):
        torch.testing.assert_close(same(rows, shift=1.0), expected)
    assert b"blocks" not in pickle.dumps(layer.__getstate__())


def test_a_jax_module_owns_the_users_network():
    key, rows = jax.random.key(0), np.ones((4, 3))
    layer = JaxScale(2, eqx.nn.Linear(3, 2, key=key), key=key)
    gradient = eqx.filter_jit(eqx.filter_grad(lambda own: own(rows).sum()))(copy.deepcopy(layer))
    np.testing.assert_allclose(gradient.networks["network"].bias, 4 * layer.weights["own/scale"])
    ensemble = eqx.filter_vmap(lambda key: JaxScale(2, key=key))(jax.random.split(key, 3))
    assert len(np.unique(ensemble.weights["own/scale"])) == 6
