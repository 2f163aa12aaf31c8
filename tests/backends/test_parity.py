"""One network, given as plain arrays, on every backend."""

import inspect

import equinox as eqx
import jax
import numpy as np
import pytest
import torch

import cochains as cc
from cochains._base.arrays import ACTIVATIONS, to_numpy
from cochains._complex.readout import READOUTS
from cochains._forms.neural import NetworkForm
from cochains._forms.perceptron import Perceptron
from cochains.backends import jax as ccj
from cochains.backends import torch as cct

FORMS = {
    "0-form": {"degree": 0},
    "1-form": {"degree": 1, "hidden": (6, 5), "activation": "tanh"},
    "2-form": {"degree": 2, "hidden": (6,), "activation": "gelu"},
    "affine": {"degree": 1, "hidden": ()},
    "low rank": {"degree": 2, "rank": 4, "activation": "silu"},
}


def twins(ambient_dim=3, **arguments):
    """The same form as a Torch module and as an Equinox module."""
    torch.manual_seed(0)
    first = cct.NeuralForm(ambient_dim, channels=2, **arguments).double()
    second = ccj.NeuralForm(ambient_dim, channels=2, **arguments, key=jax.random.key(0))
    arrays = [jax.numpy.asarray(to_numpy(p)) for p in parameters_of(first)]
    return first, jax.tree.unflatten(jax.tree.structure(second), arrays)


def parameters_of(form):
    return [*form.layers.parameters(), *([] if form.frame is None else [form.frame])]


def on_backend(form, backend, dtype):
    def convert(parameter):
        return backend.array(to_numpy(parameter), dtype)

    layers = [(convert(layer.weight), convert(layer.bias)) for layer in form.layers]
    frame = None if form.frame is None else convert(form.frame)
    network = Perceptron(layers, form.activation)
    return NetworkForm(network, form.degree, form.ambient_dim, form.channels, frame)


@pytest.mark.parametrize("name", FORMS)
@pytest.mark.parametrize("n", [3, 25])
def test_the_fast_paths_equal_integrating_the_components(backend, make_meshes, rng, name, n):
    form, meshes = twins(n, **FORMS[name])[0], make_meshes()
    meshes = meshes.with_points(rng.normal(size=(len(meshes.points), n)))
    plain = cc.Form(form, form.degree, n)
    expected = to_numpy(cc.integrate(plain, cct.as_mesh(meshes, torch.float64), exact_to=4).values)
    for dtype, tolerance in (("float64", 1e-13), ("float32", 1e-5)):
        fast = cc.integrate(
            on_backend(form, backend, dtype), backend.mesh(meshes, dtype), exact_to=4
        )
        assert backend.numpy(fast.values).dtype == dtype
        np.testing.assert_allclose(backend.numpy(fast.values), expected, rtol=0, atol=tolerance)


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_activations_agree(backend, rng, activation):
    form, points = twins(degree=1, activation=activation)[0], 30 * rng.normal(size=(9, 3))
    found = on_backend(form, backend, "float64")(backend.array(points))
    expected = to_numpy(form(torch.tensor(points)))
    np.testing.assert_allclose(backend.numpy(found), expected, rtol=0, atol=1e-12)


@pytest.mark.parametrize(
    ("name", "kind"), [*((name, "l2") for name in FORMS), *(("1-form", kind) for kind in READOUTS)]
)
def test_gradients_agree_in_parameters_and_points(make_meshes, name, kind):
    (first, second), meshes = twins(**FORMS[name]), make_meshes()

    def objective(form, points):
        matrix = cc.integrate(form, meshes.with_points(points), exact_to=4)
        return (cc.readout(matrix, kind) ** 3).sum()

    points = torch.tensor(meshes.points, requires_grad=True)
    expected = torch.autograd.grad(objective(first, points), [*parameters_of(first), points])
    found = jax.jit(jax.grad(objective, (0, 1)))(second, jax.numpy.asarray(meshes.points))
    for left, right in zip(jax.tree.leaves(found), expected, strict=True):
        np.testing.assert_allclose(left, right, rtol=0, atol=1e-10, equal_nan=False)


def test_the_adapters_have_the_same_layers_and_arguments():
    names = set(cct.__all__) - {"collate"}
    assert names == set(ccj.__all__) - {"Buckets"}
    for name in names:
        torch_side, jax_side = (getattr(adapter, name) for adapter in (cct, ccj))
        if inspect.isclass(torch_side):
            assert issubclass(torch_side, torch.nn.Module)
            assert issubclass(jax_side, eqx.Module)
            torch_side, jax_side = torch_side.__init__, jax_side.__init__
        assert defaults(torch_side) == defaults(jax_side), name


def defaults(function):
    parameters = inspect.signature(function).parameters.values()
    return [(p.name, p.kind, p.default) for p in parameters if p.name != "key"]


def test_meshes_move_between_the_frameworks(make_meshes):
    meshes = make_meshes().share_equal_simplices()
    moved = cct.as_mesh(ccj.as_mesh(cct.as_mesh(meshes, torch.float64)), torch.float64)
    assert moved.complex == meshes.complex
    assert np.array_equal(moved[[3, 0]].points, meshes[[3, 0]].points)
    assert cct.as_mesh(meshes).points.dtype == torch.float32
    assert ccj.as_mesh(meshes, "float32").points.dtype == np.float32
