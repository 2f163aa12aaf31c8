"""Weights move between the backends by name, and the layers then agree."""

import equinox as eqx
import jax
import numpy as np
import pytest
import torch

import cochains as cc
from cochains.backends import jax as ccj
from cochains.backends import torch as cct

KEY = jax.random.key(0)


class TorchModel(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.embed = torch.nn.Sequential(torch.nn.Linear(3, 4), torch.nn.Tanh())
        self.blocks = torch.nn.ModuleList([cct.SpaceBlock(4, 2.0), cct.MessagePassing(4, 2)])
        self.integrals = cct.IntegrationLayer(cct.NeuralForm(3, 1, 2, (4,), rank=2))
        self.curves = cct.EctLayer(3, 2, 3)
        self.fixed = cct.EctLayer(3, 2, 3, learn_directions=False)


class JaxModel(eqx.Module):
    embed: eqx.nn.Sequential
    blocks: list
    integrals: ccj.IntegrationLayer
    curves: ccj.EctLayer
    fixed: ccj.EctLayer

    def __init__(self, radius=1.0):
        self.embed = eqx.nn.Sequential([eqx.nn.Linear(3, 4, key=KEY), eqx.nn.Lambda(jax.nn.tanh)])
        self.blocks = [ccj.SpaceBlock(4, 2.0, key=KEY), ccj.MessagePassing(4, 2, key=KEY)]
        self.integrals = ccj.IntegrationLayer(ccj.NeuralForm(3, 1, 2, (4,), rank=2, key=KEY))
        self.curves = ccj.EctLayer(3, 2, 3)
        self.fixed = ccj.EctLayer(3, 2, 3, learn_directions=False, radius=radius)


def outputs(model, meshes, over_rows):
    h = over_rows(model.embed)(meshes.points)
    for block in model.blocks:
        h = block(h, meshes)
    return [h, *(layer(meshes) for layer in (model.integrals, model.curves, model.fixed))]


@pytest.mark.parametrize("to_jax", [True, False])
def test_a_users_model_moves_in_one_call(make_meshes, to_jax):
    on_torch, on_jax = TorchModel().double().requires_grad_(False), JaxModel()
    on_torch.curves.vectors += 0.5
    if to_jax:
        on_jax = ccj.with_weights(on_jax, on_torch)
    else:
        cct.with_weights(on_torch, on_jax)
    expected = outputs(on_torch, cct.as_mesh(make_meshes(), torch.float64), lambda layer: layer)
    found = eqx.filter_jit(outputs)(on_jax, ccj.as_mesh(make_meshes()), jax.vmap)
    for one, other in zip(found, expected, strict=True):
        np.testing.assert_allclose(one, other, atol=1e-5)


def test_a_predictor_moves_with_its_running_statistics(make_meshes):
    meshes, on_torch = make_meshes(), cct.Predictor(3, 1, 2, 3, (4,), head=(4,))
    on_torch(cct.as_mesh(meshes))
    pair = eqx.nn.make_with_state(ccj.Predictor)(3, 1, 2, 3, (4,), head=(4,), key=KEY)
    model, state = ccj.with_weights(pair, on_torch)
    found = eqx.filter_jit(eqx.nn.inference_mode(model))(ccj.as_mesh(meshes), state)[0]
    np.testing.assert_allclose(found, on_torch.eval()(cct.as_mesh(meshes)).detach(), atol=1e-5)
    back = cct.with_weights(cct.Predictor(3, 1, 2, 3, (4,), head=(4,)), (model, state))
    assert back.variance.equal(on_torch.variance)
    with pytest.raises(TypeError, match=r"\(module, state\)"):
        ccj.named_weights(model)


def test_weights_that_do_not_fit_change_nothing():
    block = cct.SpaceBlock(4, 2.0)
    before = cct.named_weights(block)
    for other, message in [
        (cct.SpaceBlock(4, 2.0, 1.0), "lacks"),
        (cct.SpaceBlock(5, 2.0), "shape"),
    ]:
        with pytest.raises(ValueError, match=message):
            cct.with_weights(block, other)
    np.testing.assert_equal(cct.named_weights(block), before)
    with pytest.raises(ValueError, match=r"fixed fixed\.thresholds"):
        ccj.with_weights(JaxModel(radius=2.0), TorchModel())
    with pytest.raises(TypeError, match="mapping from names"):
        cct.with_weights(block, cc.Mesh([[0]], [[0]]))
