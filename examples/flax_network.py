"""A Flax NNX module as the network of a neural form, fitted to the integrals of x dy − y dx."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax import nnx

import cochains as cc
from cochains import io
from cochains.backends import jax as ccj


class Field(nnx.Module):
    def __init__(self, rngs):
        self.first = nnx.Linear(2, 32, rngs=rngs)
        self.last = nnx.Linear(32, 2, rngs=rngs)

    def __call__(self, point):
        return self.last(nnx.gelu(self.first(point)))


mesh = ccj.as_mesh(io.delaunay_complex(np.random.default_rng(0).uniform(-1, 1, (60, 2))))
rotation = cc.Form(lambda p: jnp.stack([-p[..., 1], p[..., 0]], axis=-1), degree=1, ambient_dim=2)
wanted = cc.integrate(rotation, mesh, exact_to=1).values

form = ccj.NeuralForm(ambient_dim=2, degree=1, channels=1, network=Field(nnx.Rngs(0)))
optimiser = optax.adam(0.02)
state = optimiser.init(eqx.filter(form, eqx.is_inexact_array))


def error(form):
    return jnp.mean((cc.integrate(form, mesh, exact_to=3).values[:, 0] - wanted) ** 2)


@eqx.filter_jit
def step(form, state):
    updates, state = optimiser.update(eqx.filter_grad(error)(form), state)
    return eqx.apply_updates(form, updates), state


before = jax.device_get(error(form))
for _ in range(300):
    form, state = step(form, state)
after = jax.device_get(error(form))
print(f"Mean squared error of the edge integrals: {before:.2e} before, {after:.2e} after")
assert after < before / 1000
