"""Primitives for JAX arrays."""

import functools
from collections.abc import Callable
from typing import Any, NoReturn

import jax
import jax.numpy as jnp
import numpy as np

from .base import HOST_JOBS, LEAKS, SECOND_DERIVATIVE, TRACED, Array, HostArray, Ops, Pulling
from .near import filled, near_tuples

_ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    "relu": jax.nn.relu,
    "tanh": jnp.tanh,
    "sigmoid": jax.nn.sigmoid,
    "silu": jax.nn.silu,
    "gelu": functools.partial(jax.nn.gelu, approximate=False),
    "softplus": jax.nn.softplus,
    "leaky_relu": lambda values: jnp.where(values > 0, values, LEAKS["leaky_relu"] * values),
}


@functools.partial(jax.custom_jvp, nondiff_argnums=(0,))
def _constant(message: str, array: Array) -> Array:
    return array


@_constant.defjvp
def _refuse_derivative(message: str, primals: Any, tangents: Any) -> NoReturn:
    raise ValueError(message)


@functools.partial(jax.custom_jvp, nondiff_argnums=(0,))
def _correction(solve: Callable[..., HostArray], residual: Array, *state: Array) -> Array:
    return jnp.zeros_like(residual)


@_correction.defjvp
def _solved_tangent(solve: Callable[..., HostArray], primals: Any, tangents: Any) -> Any:
    residual, *state = primals
    tangent = jax.lax.custom_linear_solve(
        lambda x: x,
        tangents[0] * (1 + 0 * _constant(SECOND_DERIVATIVE, residual)),
        lambda _, load: JAX_OPS.on_host(solve, load.shape, load, *state),
        symmetric=True,
    )
    return _correction(solve, *primals), tangent


class JaxOps(Ops):
    """Constants are left uncommitted to a device, so JAX moves them to the data by itself."""

    differentiates = True

    def to_numpy(self, array: Array) -> HostArray:
        if not self.is_concrete(array):
            raise TypeError(TRACED)
        return np.asarray(array)

    def is_concrete(self, array: Array) -> bool:
        return not isinstance(array, jax.core.Tracer)

    def is_on_cpu(self, array: Array) -> bool:
        # A traced array has no device yet.
        return jax.default_backend() == "cpu"

    def forbid_gradient(self, array: Array, message: str) -> Array:
        return _constant(message, array)

    def provided(self, holds: Array, array: Array, error: type[Exception], message: str) -> Array:
        if self.is_concrete(holds):
            return super().provided(holds, array, error, message)

        def check(flags: Array) -> Array:
            return Ops.provided(self, np.all(flags), flags, error, message)

        return jnp.where(
            jax.pure_callback(check, holds, holds, vmap_method="expand_dims"), array, 0
        )

    def stop_gradient(self, array: Array) -> Array:
        return jax.lax.stop_gradient(array)

    def is_floating(self, array: Array) -> bool:
        return bool(jnp.issubdtype(array.dtype, jnp.inexact))

    def cast(self, values: Array, like: Array) -> Array:
        return jnp.asarray(values, dtype=like.dtype)

    def move(self, values: Array, like: Array) -> Array:
        return jnp.asarray(values)

    def take(self, values: Array, index: Array, axis: int = 0) -> Array:
        # Indices were validated on the host; clipping is the cheapest mode.
        return jnp.take(values, index, axis=axis, mode="clip")

    def segment_sum(self, values: Array, segments: Array, count: int) -> Array:
        # Segments past `count` are dropped, which is how padding disappears.
        terms = self.at_least_single(values)
        return jax.ops.segment_sum(terms, segments, count).astype(values.dtype)

    def segment_max(self, values: Array, segments: Array, count: int) -> Array:
        sizes = jax.ops.segment_sum(jnp.ones(segments.shape, jnp.int32), segments, count)
        present = (sizes > 0).reshape(count, *[1] * (values.ndim - 1))
        return jnp.where(present, jax.ops.segment_max(values, segments, count), 0)

    def matmul(self, left: Array, right: Array) -> Array:
        return jnp.matmul(left, right, precision="highest")

    def activate(self, name: str, values: Array) -> Array:
        return _ACTIVATIONS[name](values)

    def map_pieces(
        self, compute: Callable[[Array], Array], rows: Array, size: int, points: Array
    ) -> Array:
        count = rows.shape[0]
        # Under `jit`, even a slice of a constant is traced.
        if count <= size or self.is_concrete(points[:1]):
            return super().map_pieces(compute, rows, size, points)
        pieces = -(-count // size)
        size = -(-count // pieces)
        even = jnp.pad(rows, ((0, pieces * size - count), (0, 0)), mode="edge")
        # Recomputing a piece in the cache is quicker than storing it for the backward pass.
        values = jax.lax.map(jax.checkpoint(compute), even.reshape(pieces, size, -1))
        return values.reshape(pieces * size, *values.shape[2:])[:count]

    def on_host(
        self, function: Callable[..., HostArray], shape: tuple[int, ...], *arrays: Array
    ) -> Array:
        dtype, constants = arrays[0].dtype, jax.lax.stop_gradient(arrays)
        if all(map(self.is_concrete, constants)):
            return super().on_host(function, shape, *constants)

        def call(*values: Array) -> HostArray:
            return np.asarray(function(*map(np.asarray, values)), dtype)

        result = jax.ShapeDtypeStruct(shape, dtype)
        return jax.pure_callback(call, result, *constants, vmap_method="sequential")

    def near_tuples(
        self, points: Array, owners: Array, reach: float, arms: int, room: Callable[[], int]
    ) -> Array:
        points = jax.lax.stop_gradient(points)
        if self.is_concrete(points) and self.is_concrete(owners):
            return super().near_tuples(points, owners, reach, arms, room)
        rows = jax.ShapeDtypeStruct((room(), arms + 1), jnp.int32)

        def search(points: Array, owners: Array) -> HostArray:
            found = near_tuples(np.asarray(points), np.asarray(owners), reach, arms)
            return filled(found, rows.shape[0]).astype(np.int32)

        return jax.pure_callback(search, rows, points, owners, vmap_method="sequential")

    def with_adjoint(self, job: str, shape: tuple[int, ...], *arrays: Array) -> Array:
        function, adjoint = HOST_JOBS[job]

        @jax.custom_vjp
        def call(*values: Array) -> Array:
            return self.on_host(function, shape, *values)

        def backward(values: Any, gradient: Array) -> Any:
            guarded = (_constant(SECOND_DERIVATIVE, own) for own in (gradient, *values))
            return tuple(self._adjoints(self.on_host, adjoint, *guarded))

        call.defvjp(lambda *values: (call(*values), values), backward)
        return call(*arrays)

    def correction(self, solve: Callable[..., HostArray], residual: Array, *state: Array) -> Array:
        return _correction(solve, residual, *jax.lax.stop_gradient(state))

    def vjp(self, function: Callable[[Array], Array], points: Array) -> Pulling:
        return jax.vjp(function, points)

    def jvp(self, function: Callable[[Array], Array], points: Array, tangent: Array) -> Array:
        return jax.jvp(function, (points,), (tangent,))[1]


JAX_OPS = JaxOps(jnp, "JAX")
