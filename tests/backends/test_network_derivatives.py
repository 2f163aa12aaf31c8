"""Gradients and Laplacians of networks agree with the frameworks' own, in whichever mode."""

import equinox as eqx
import jax
import numpy as np
import pytest
import torch
from torch.utils.checkpoint import checkpoint

import cochains as cc
from cochains.backends import jax as ccj
from cochains.backends import torch as cct

POINTS = torch.tensor(np.cos(np.arange(15.0) ** 2).reshape(5, 3))


def network(degree=0, channels=1, hidden=(5, 4), activation="tanh", **options):
    torch.manual_seed(0)
    return cct.NeuralForm(3, degree, channels, hidden, activation, **options).double()


def minus_trace_of_hessian(form):
    hessians = torch.func.vmap(torch.func.jacrev(torch.func.jacrev(form)))(POINTS)
    return -hessians.diagonal(dim1=-2, dim2=-1).sum(-1)


@pytest.mark.parametrize(("degree", "channels"), [(0, 1), (0, 5), (0, 6), (1, 1), (2, 1), (2, 2)])
def test_d_is_the_same_in_reverse_and_forward_mode(degree, channels):
    form = network(degree, channels)
    forward = cc.Form(lambda points: form(points), degree, 3)
    torch.testing.assert_close(cc.d(form)(POINTS), cc.d(forward)(POINTS))


def test_the_gradient_of_a_function_takes_one_pass_through_the_network():
    inner, calls = torch.nn.Sequential(torch.nn.Linear(16, 1), torch.nn.Tanh()), []
    inner.register_forward_hook(lambda *_: calls.append(None))
    cc.d(cct.NeuralForm(16, 0, network=inner))(torch.ones(2, 16))
    assert len(calls) == 1


@pytest.mark.parametrize("activation", ["tanh", "sigmoid", "silu", "gelu", "softplus"])
@pytest.mark.parametrize(("degree", "hidden", "rank"), [(0, (5, 4, 3), None), (2, (4,), 2)])
def test_the_laplacian_is_minus_the_trace_of_the_hessian(activation, degree, hidden, rank):
    form = network(degree, 2, hidden, activation, rank=rank)
    found, expected = cc.hodge_laplacian(form)(POINTS), minus_trace_of_hessian(form)
    torch.testing.assert_close(found, expected)
    weight = form.layers[0].weight
    torch.testing.assert_close(*(torch.autograd.grad(v.sum(), weight) for v in (found, expected)))


def test_every_way_to_the_laplacian_agrees():
    form = network()
    expected = minus_trace_of_hessian(form)
    torch.testing.assert_close(cc.codifferential(cc.d(form))(POINTS), expected)
    torch.testing.assert_close(cc.hodge_laplacian(2 * form)(POINTS), 2 * expected)
    halved = cc.hodge_laplacian(form, metric=cc.Metric(2 * np.eye(3)))
    torch.testing.assert_close(halved(POINTS), expected / 2)
    twice = cc.hodge_laplacian(cc.hodge_laplacian(form))
    torch.testing.assert_close(twice(POINTS), minus_trace_of_hessian(cc.hodge_laplacian(form)))


def test_jax_gives_the_same_under_jit():
    form = ccj.NeuralForm(3, 0, 1, (5, 4), "gelu", key=jax.random.key(0))
    points = jax.numpy.asarray(POINTS.numpy(), form.layers[0].weight.dtype)

    def own(point):
        return form(point)[0, 0]

    @eqx.filter_jit
    def both(form):
        ours = cc.d(form)(points)[:, 0], cc.hodge_laplacian(form)(points)[:, 0, 0]
        hessians = jax.vmap(jax.hessian(own))(points)
        return ours, (jax.vmap(jax.grad(own))(points), -hessians.trace(axis1=1, axis2=2))

    for found, expected in zip(*both(form), strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-6)


@pytest.mark.parametrize("verb", [cc.d, cc.hodge_laplacian])
def test_derivatives_need_no_ordinary_autograd(verb):
    form = network()

    def values(points):
        return verb(form)(points)

    expected = values(POINTS)
    with torch.inference_mode():
        torch.testing.assert_close(values(POINTS.clone()), expected)
    torch.testing.assert_close(checkpoint(values, POINTS, use_reentrant=False), expected)
    torch.testing.assert_close(torch.func.vmap(values)(POINTS), expected)
    compiled = torch.compile(values, fullgraph=True, backend="aot_eager")
    torch.testing.assert_close(compiled(POINTS), expected)


KINKED = {
    "default": lambda: cct.NeuralForm(3, 0),
    "in a product": lambda: cct.NeuralForm(3, 0) * network(),
    "own module": lambda: cct.NeuralForm(
        3, 0, network=torch.nn.Sequential(torch.nn.Linear(3, 1), torch.nn.LeakyReLU())
    ),
    "jax": lambda: ccj.NeuralForm(3, 1, key=jax.random.key(0)),
    "equinox": lambda: ccj.NeuralForm(3, 0, network=eqx.nn.MLP(3, 1, 4, 1, key=jax.random.key(0))),
}


@pytest.mark.parametrize("name", KINKED)
def test_a_second_derivative_of_a_relu_network_is_refused(name):
    form = KINKED[name]()
    assert cc.d(cc.d(form)).degree == form.as_form().degree + 2
    with pytest.raises(ValueError, match="smooth network"):
        cc.hodge_laplacian(form)
    with pytest.raises(ValueError, match="smooth network"):
        cc.codifferential(cc.d(form))
