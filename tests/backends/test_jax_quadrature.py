"""The compiled quadrature under JAX's transforms, against the core's own."""

import functools

import equinox as eqx
import jax
import numpy as np
import pytest

import cochains as cc
from cochains._kernels.quadrature import CompiledQuadrature
from cochains.backends import jax as ccj
from cochains.backends.jax import _quadrature

POINTS = np.random.default_rng(0).normal(size=(52, 3)).astype(np.float32)
STRIP = cc.Mesh(np.arange(50)[:, None] + np.arange(3), POINTS)


def total(form, points):
    return (cc.integrate(form, STRIP.with_points(points), exact_to=2).values ** 2).sum()


def exported(form, points):
    arrays, tree = jax.tree.flatten((form, points))
    gradient = jax.jit(jax.value_and_grad(lambda arrays: total(*tree.unflatten(arrays))))
    return jax.export.export(gradient)(arrays).call(arrays)


def curvature(form, points):
    return jax.jvp(lambda own: jax.grad(total, 1)(form, own), [points], [points**2])[1]


def forwards(form, points):
    return jax.jvp(total, (form, points), (form, points))


def mapped(form, points):
    return jax.vmap(jax.grad(total), (None, 0))(form, points[None] + points[:2, None])


def transposed_twice(form, points):
    value, pull = jax.vjp(lambda own: total(own, points), form)
    return jax.linear_transpose(pull, value)((form,))


@pytest.mark.parametrize(
    ("job", "is_jitted", "rank", "gradients_by_kernel"),
    [
        (jax.value_and_grad(total), False, None, 1),
        (jax.value_and_grad(total, (0, 1)), True, 2, 1),
        *((job, True, None, 0) for job in (forwards, mapped, curvature, transposed_twice)),
        (exported, True, None, 0),
    ],
)
def test_transforms_agree_with_the_core(job, is_jitted, rank, gradients_by_kernel, monkeypatch):
    form = ccj.NeuralForm(3, 2, 2, (5, 9), rank=rank, key=jax.random.key(0))
    form = jax.tree.map(lambda weight: weight.astype(np.float32), form)
    points, calls, gradients = jax.numpy.asarray(POINTS), [], CompiledQuadrature.gradients
    expected = jax.jit(functools.partial(job))(form, points)
    monkeypatch.setattr(_quadrature, "LEAST_SIMPLICES", 1)
    monkeypatch.setattr(
        CompiledQuadrature, "gradients", lambda *a, **k: calls.append(a) or gradients(*a, **k)
    )
    found = (jax.jit(job) if is_jitted else job)(form, points)
    assert eqx.tree_equal(found, expected, rtol=1e-4, atol=1e-5)
    assert len(calls) == gradients_by_kernel
