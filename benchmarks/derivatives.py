"""The gradient and the Laplacian of a neural function, beside each framework's own derivatives.

Run `python -m benchmarks.derivatives`.
"""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import torch

import cochains as cc
from cochains.backends import jax as ccj
from cochains.backends import torch as cct

from ._measure import print_table, seconds

POINTS, HIDDEN = 2048, (64, 64)
CASES = [("d", 3), ("d", 16), ("d", 64), ("Laplacian", 3), ("Laplacian", 16)]


def by_cochains(work, form, points):
    return cc.d(form)(points)[:, 0] if work == "d" else -cc.hodge_laplacian(form)(points)[:, 0, 0]


def by_autograd(work, network, points):
    points = points.clone().requires_grad_()
    (slopes,) = torch.autograd.grad(network(points).sum(), points, create_graph=True)
    if work == "d":
        return slopes
    return sum(
        torch.autograd.grad(slopes[:, i].sum(), points, create_graph=True)[0][:, i]
        for i in range(points.shape[1])
    )


def in_torch(work, n, is_wrapped):
    form, points = cct.NeuralForm(n, 0, 1, HIDDEN, "tanh"), torch.randn(POINTS, n)
    first, second, last = form.layers
    network = torch.nn.Sequential(first, torch.nn.Tanh(), second, torch.nn.Tanh(), last)
    form = cct.NeuralForm(n, 0, network=network) if is_wrapped else form
    jobs = lambda: by_cochains(work, form, points), lambda: by_autograd(work, network, points)
    np.testing.assert_allclose(*(job().detach() for job in jobs), atol=1e-5)
    steps = [lambda job=job: job().square().mean().backward() for job in jobs]
    return seconds(*steps, repeats=21, warmups=3)


def by_jax_grad(work, network, points):
    slopes = jax.grad(lambda point: network(point)[0])
    if work == "d":
        return jax.vmap(slopes)(points)
    return jax.vmap(lambda point: jnp.trace(jax.jacfwd(slopes)(point)))(points)


def in_jax(work, n, is_wrapped):
    key = jax.random.key(0)
    form, points = (
        ccj.NeuralForm(n, 0, 1, HIDDEN, "tanh", key=key),
        jax.random.normal(key, (POINTS, n)),
    )
    network = eqx.nn.MLP(n, 1, HIDDEN[0], len(HIDDEN), jnp.tanh, key=key)
    network = eqx.tree_at(lambda own: own.layers, network, form.layers)
    form = ccj.NeuralForm(n, 0, network=network) if is_wrapped else form
    pairs = (by_cochains, form), (by_jax_grad, network)
    np.testing.assert_allclose(*(way(work, model, points) for way, model in pairs), atol=1e-5)

    def step(way, model):
        gradient = eqx.filter_jit(eqx.filter_grad(lambda m, p: jnp.mean(way(work, m, p) ** 2)))
        return lambda: jax.block_until_ready(gradient(model, points))

    return seconds(*(step(*pair) for pair in pairs), repeats=21, warmups=3)


def row(work, n):
    cells = [work, n]
    for measure in (in_torch, in_jax):
        (ours, peer), (wrapped, again) = measure(work, n, False), measure(work, n, True)
        cells += [f"{1e3 * peer:.1f}", f"{ours / peer:.2f}", f"{wrapped / again:.2f}"]
    return cells


if __name__ == "__main__":
    torch.set_num_threads(1)
    columns = [f"{name}{end}" for name in ("Torch", "JAX") for end in (", ms", " ×", " ×, wrapped")]
    print_table(["work", "n", *columns], [row(*case) for case in CASES])
