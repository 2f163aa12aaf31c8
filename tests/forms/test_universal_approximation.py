"""As a neural form widens, its integration matrix on unseen complexes tends to the exact one."""

import math

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest
import sympy as sp
import torch

import cochains as cc
from cochains import symbolic
from cochains.backends import jax as ccj
from cochains.backends import torch as cct

X = sp.symbols("x y z")
WIDTHS = (6, 60, 700)


def target_form(n, k):
    """Cubic, so that its integrals are exact and owe nothing to quadrature."""
    x, y, last = X[0], X[1], X[n - 1]
    terms = [2 + x * y**2 - last, x**3 - y + 1, last**2 * y - x - 2]
    return symbolic.SymbolicForm(terms[: math.comb(n, k)], k, X[:n])


def fitted(rng, target, width, activation):
    """Random ridges across the cube [-1, 1]ⁿ, and the last layer by least squares."""
    n = target.ambient_dim
    weight = rng.normal(size=(width, n))
    bias = np.sum(weight * rng.uniform(-1, 1, (width, n)), axis=1)
    points = rng.uniform(-1.1, 1.1, (3000, n))
    units = np.column_stack([activation(points @ weight.T + bias), np.ones(len(points))])
    solution = np.linalg.lstsq(units, target(points), rcond=1e-9)[0]
    return [weight, bias, solution[:-1].T, solution[-1]]


def by_torch(arrays, mesh, k, activation, exact_to):
    form = cct.NeuralForm(mesh.ambient_dim, k, hidden=arrays[1].shape, activation=activation)
    for parameter, array in zip(form.double().parameters(), arrays, strict=True):
        parameter.data = torch.tensor(array)
    layer = cct.IntegrationLayer(form, readout=None, exact_to=exact_to)
    return layer(cct.as_mesh(mesh, torch.float64)).detach().numpy()[:, 0]


def by_jax(arrays, mesh, k, activation, exact_to):
    shape = {"hidden": arrays[1].shape, "activation": activation, "key": jax.random.key(0)}
    form = ccj.NeuralForm(mesh.ambient_dim, k, **shape)
    form = eqx.tree_at(jax.tree.leaves, form, list(map(jnp.asarray, arrays)))
    layer = ccj.IntegrationLayer(form, readout=None, exact_to=exact_to)
    return np.asarray(eqx.filter_jit(layer)(mesh.with_points(jnp.asarray(mesh.points))))[:, 0]


@pytest.mark.parametrize(
    ("integrals", "n", "k", "activation"),
    [
        *((by_torch, n, k, "relu") for n in (2, 3) for k in range(1, n + 1)),
        (by_torch, 3, 2, "tanh"),
        (by_jax, 2, 1, "relu"),
        (by_jax, 3, 3, "tanh"),
    ],
)
def test_the_integration_matrix_converges(integrals, n, k, activation, rng):
    target = target_form(n, k)
    mesh = cc.batch([cc.io.delaunay_complex(rng.uniform(-1, 1, (8, n))) for _ in range(2)])
    exact = cc.integrate(target, mesh).values
    function, rule = (np.tanh, 9) if activation == "tanh" else (lambda t: t * (t > 0), None)
    found = (integrals(fitted(rng, target, w, function), mesh, k, activation, rule) for w in WIDTHS)
    errors = [np.linalg.norm(values - exact) / np.linalg.norm(exact) for values in found]
    # Integrals that were all 1% too large would be off by five times this bound.
    assert errors[0] > errors[1] > errors[2] < 0.002


def test_the_error_stalls_with_a_polynomial_activation(rng):
    """Every such network is a quadratic, however wide."""
    target, mesh = target_form(2, 1), cc.io.delaunay_complex(rng.uniform(-1, 1, (30, 2)))
    exact = cc.integrate(target, mesh).values
    for width in WIDTHS[1:]:
        a, b, c, offset = fitted(rng, target, width, np.square)
        form = cc.Form(lambda p, a=a, b=b, c=c, d=offset: (p @ a.T + b) ** 2 @ c.T + d, 1, 2)
        gap = cc.integrate(form, mesh, exact_to=2).values - exact
        assert np.linalg.norm(gap) > 0.02 * np.linalg.norm(exact)
