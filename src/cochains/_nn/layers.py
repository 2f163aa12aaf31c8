"""Perceptrons, batch normalisation and dropout over named weight arrays."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from cochains._base.arrays import Array, HostArray, ops
from cochains._complex.mesh import Mesh
from cochains._forms.perceptron import Perceptron

Weights: TypeAlias = Mapping[str, Array]

_EPSILON = 1e-5
_MOMENTUM = 0.1


class Training(NamedTuple):
    """What a forward pass needs beyond its input while training."""

    noise: Array
    """(members, Network.noise_width), uniform on [0, 1): the randomness of dropout."""
    mask: Array | None = None
    """(members,): 1 for a real member and 0 for padding."""
    total: Callable[[Array], Array] | None = None
    """Adds an array up over the devices that share the batch."""


def prefixed(prefix: str, weights: Weights) -> dict[str, Array]:
    return {f"{prefix}/{name}": array for name, array in weights.items()}


def under(prefix: str, weights: Weights) -> dict[str, Array]:
    """The inverse of `prefixed`."""
    start = f"{prefix}/"
    return {name[len(start) :]: array for name, array in weights.items() if name.startswith(start)}


def initial_perceptron(widths: Sequence[int], rng: np.random.Generator) -> dict[str, HostArray]:
    """Weights uniform within ±1/√inputs, as Torch and Equinox draw them."""
    weights = {}
    for layer, (inputs, outputs) in enumerate(itertools.pairwise(widths)):
        for name, shape in (("weight", (outputs, inputs)), ("bias", (outputs,))):
            draws = rng.uniform(-1, 1, shape) * inputs**-0.5
            weights[f"{layer}/{name}"] = draws.astype(np.float32)
    return weights


def perceptron(weights: Weights, prefix: str, depth: int, activation: str) -> Perceptron:
    names = (f"{prefix}/{layer}" for layer in range(depth))
    return Perceptron([(weights[f"{n}/weight"], weights[f"{n}/bias"]) for n in names], activation)


def dropout(values: Array, noise: Array, rate: float) -> Array:
    return values * (ops(values).xp.astype(noise >= rate, values.dtype) / (1 - rate))


def member_dropout(meshes: Mesh, noise: Array, rate: float) -> Array:
    """As many coordinates as the noise has columns, with some of each whole member zeroed."""
    library, points = ops(meshes.points), meshes.points[:, : noise.shape[1]]
    factors = dropout(library.xp.ones_like(noise), noise, rate)
    return points * library.take(factors, meshes.complex._level(0).owners)


def batch_norm(
    features: Array, weights: Weights, statistics: Weights, training: Training | None
) -> tuple[Array, Weights]:
    """Normalise each feature (Ioffe and Szegedy, 2015), and give the new running statistics."""
    library = ops(features)
    if training is None:
        centred, variance = features - statistics["mean"][None, :], statistics["variance"]
    elif features.shape[0] < 2 and training.total is None:
        raise ValueError(
            "Expected at least two members to normalise over in training, got one. Drop a last "
            "batch of one, or switch the model to evaluation."
        )
    else:
        mean = _batch_mean(features, training)
        centred = features - mean[None, :]
        variance = _batch_mean(centred * centred, training)
        statistics = {
            name: statistics[name] * (1 - _MOMENTUM) + library.stop_gradient(new) * _MOMENTUM
            for name, new in (("mean", mean), ("variance", variance))
        }
    scale = weights["norm/scale"] * (variance + _EPSILON) ** -0.5
    return centred * scale[None, :] + weights["norm/shift"][None, :], statistics


def _batch_mean(values: Array, training: Training) -> Array:
    xp = ops(values).xp
    if training.mask is None:
        return xp.mean(values, axis=0)
    mask = xp.astype(training.mask, values.dtype)
    total, count = xp.sum(values * mask[:, None], axis=0), xp.sum(mask)
    if training.total is None:
        return total / count
    return training.total(total) / training.total(count)
