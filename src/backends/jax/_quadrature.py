"""The compiled quadrature of a ReLU perceptron's forms, for JAX on a CPU."""

import functools
import os
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
from jax.custom_derivatives import SymbolicZero

from cochains._base.arrays import HostArray
from cochains._forms.cells import Cells, corners_of
from cochains._forms.neural import NetworkForm
from cochains._forms.perceptron import Perceptron
from cochains._kernels.quadrature import (
    LEAST_SIMPLICES,
    MOST_TERMS,
    CompiledQuadrature,
    can_compile,
)

from ._shortcuts import Arrays, Shortcut

# The array code takes so many nodes at a time.
_PIECE = 2**13


class PerceptronForm(NetworkForm):
    """A plain perceptron's forms. Other devices and meshes of devices take the core's path."""

    network: Perceptron

    def _unchunked(self, cells: Cells, nodes: jax.Array, weights: jax.Array) -> jax.Array | None:
        (points, rows), layers = cells._indexed(), self.network.layers
        self._check_points(points)
        parameters = [array for layer in layers for array in layer]
        frames = [] if self.frame is None else [self.frame]
        is_usual = (
            self.network.activation == "relu"
            and len(layers) > 1
            and all(own is not None and own.dtype == np.float32 for own in parameters + frames)
            and self.ambient_dim < self._WIDE_INPUT
            and self.terms <= MOST_TERMS
        )
        is_on_cpu = jax.default_backend() == "cpu" and jax.sharding.get_abstract_mesh().empty
        if not (is_usual and is_on_cpu and rows.shape[0] >= LEAST_SIMPLICES and can_compile()):
            return None
        corners = corners_of(points, rows)
        volumes = self._volumes(points, rows, corners)
        return _integrals(self.channels, nodes, weights, corners, volumes, *parameters)


@functools.partial(jax.custom_jvp, nondiff_argnums=(0,))
def _integrals(channels: int, *inputs: jax.Array) -> jax.Array:
    """The `inputs` are the rule's nodes and weights, the corners, the volumes and parameters."""

    def on_host(*inputs: HostArray) -> list[HostArray]:
        return [_kernel(channels, inputs).integrals(inputs[2], inputs[3])]

    shape = inputs[3].shape[0], channels
    return Shortcut((shape,), functools.partial(_on_arrays, channels), on_host)(*inputs)[0]


def _with_tangent(channels: int, inputs: Arrays, tangents: Arrays) -> tuple[jax.Array, jax.Array]:
    """The tangent is array code, whose transpose is the kernel's gradient."""
    moving = [place for place, own in enumerate(tangents) if not isinstance(own, SymbolicZero)]
    count = len(inputs)

    def near(inputs: Arrays) -> tuple[Any, list[jax.Array]]:
        """The integrals as a function of the moving inputs alone, and those inputs."""

        def integrals(*moved: jax.Array) -> Arrays:
            by_place = dict(enumerate(inputs[:count])) | dict(zip(moving, moved, strict=True))
            return list(_on_arrays(channels, *by_place.values()))

        return integrals, [inputs[place] for place in moving]

    def pushed(*arrays: jax.Array) -> Any:
        return jax.jvp(*near(arrays), list(arrays[count:]))[1]

    def pulled(*arrays: jax.Array) -> Any:
        integrals, moved = near(arrays)
        return list(jax.vjp(integrals, *moved)[1]([arrays[count]]))

    def pulled_on_host(*arrays: HostArray) -> Any:
        kernel = _kernel(channels, arrays[:count])
        found = kernel.gradients(arrays[2], arrays[3], arrays[count], in_geometry=moving[0] < 4)
        return [found[place - 2] for place in moving]

    values, shapes = _integrals(channels, *inputs), tuple(inputs[place].shape for place in moving)
    # The kernel has no gradient in the rule.
    gradient = Shortcut(shapes, pulled, pulled_on_host if moving[0] >= 2 else None)
    tangent = Shortcut((values.shape,), pushed, transposed=gradient)
    return values, tangent(*inputs, *(tangents[place] for place in moving))[0]


_integrals.defjvp(_with_tangent, symbolic_zeros=True)


@functools.partial(jax.jit, static_argnums=0)
def _on_arrays(channels: int, *inputs: jax.Array) -> Arrays:
    nodes, weights, corners, volumes, *parameters = inputs
    network = Perceptron(list(zip(parameters[::2], parameters[1::2], strict=True)), "relu")
    # Given the volumes, any form is integrated as a 1-form with as many components.
    form = NetworkForm(network, 1, volumes.shape[1], channels)

    @jax.checkpoint
    def over(simplex: Arrays) -> Any:
        return form._on_corners(simplex[0][:, None], simplex[1][None], nodes, weights)[0]

    simplices = corners.swapaxes(0, 1), volumes
    return [jax.lax.map(over, simplices, batch_size=max(1, _PIECE // len(nodes)))]


def _kernel(channels: int, inputs: Sequence[HostArray]) -> CompiledQuadrature:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return CompiledQuadrature(inputs[4:], channels, inputs[0], inputs[1], cores or 1)
