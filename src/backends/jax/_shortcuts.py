"""Array code with a quicker twin on the host, which every transform of JAX can still take.

`jax.custom_vjp` around a callback would lose forward mode, `vmap` and `jax.export`. A primitive
keeps them: each rule falls back on the array code, and only a plain run on one CPU calls the twin.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from cochains._base.arrays import HostArray

Arrays = Sequence[jax.Array]


@dataclass(frozen=True)
class Shortcut:
    """A function from arrays to a list of float32 arrays.

    Attributes:
        shapes: Those of the results.
        on_arrays: The function itself.
        on_host: The same in NumPy.
        transposed: If the function is linear in its last inputs, this maps the other inputs and
            then the gradients of its results to the gradients of those.
    """

    shapes: tuple[tuple[int, ...], ...]
    on_arrays: Callable[..., Arrays]
    on_host: Callable[..., Sequence[HostArray]] | None = None
    transposed: "Shortcut | None" = None

    def __call__(self, *inputs: jax.Array) -> Arrays:
        return _primitive.bind(*inputs, shortcut=self)  # type: ignore[no-any-return]


def _eagerly(*inputs: jax.Array, shortcut: Shortcut) -> Arrays:
    devices = {device for own in inputs if isinstance(own, jax.Array) for device in own.devices()}
    if shortcut.on_host is None or [device.platform for device in devices] != ["cpu"]:
        return shortcut.on_arrays(*inputs)
    return list(map(jax.numpy.asarray, shortcut.on_host(*map(np.asarray, inputs))))


def _results(*_: Any, shortcut: Shortcut) -> list[jax.core.ShapedArray]:
    return [jax.core.ShapedArray(shape, np.float32) for shape in shortcut.shapes]


def _lowered(context: Any, *inputs: Any, shortcut: Shortcut) -> Any:
    module = context.module_context
    is_on_one_cpu = list(module.platforms) == ["cpu"] and (
        getattr(module.axis_context, "num_devices", None) == 1
    )
    if shortcut.on_host is None or not is_on_one_cpu or module.lowering_parameters.for_export:
        return mlir.lower_fun(shortcut.on_arrays)(context, *inputs)
    # Unlike `jax.pure_callback`, this hands over NumPy arrays with no copy to a device and back.
    types = context.avals_in, context.avals_out
    return mlir.emit_python_callback(
        context, shortcut.on_host, None, inputs, *types, has_side_effect=False
    )[0]


def _jvp(inputs: Arrays, tangents: Arrays, shortcut: Shortcut) -> Any:
    tangents = list(map(ad.instantiate_zeros, tangents))
    return jax.jvp(shortcut.on_arrays, list(inputs), tangents)


def _transposed(gradients: Arrays, *inputs: Any, shortcut: Shortcut) -> Any:
    gradients = list(map(ad.instantiate_zeros, gradients))
    are_linear = list(map(ad.is_undefined_primal, inputs))
    if shortcut.transposed is None:
        zeros = (ad.zeros_like_aval(a.aval) if ad.is_undefined_primal(a) else a for a in inputs)
        found = jax.vjp(shortcut.on_arrays, *zeros)[1](gradients)
    else:
        fixed = inputs[: -len(shortcut.transposed.shapes)]
        found = *fixed, *shortcut.transposed(*fixed, *gradients)
    return [own if is_linear else None for own, is_linear in zip(found, are_linear, strict=True)]


def _batched(inputs: Arrays, axes: Sequence[int | None], shortcut: Shortcut) -> Any:
    return jax.vmap(shortcut.on_arrays, tuple(axes))(*inputs), [0] * len(shortcut.shapes)


_primitive = Primitive("cochains_shortcut")
_primitive.multiple_results = True
_primitive.def_impl(_eagerly)
_primitive.def_abstract_eval(_results)
mlir.register_lowering(_primitive, _lowered)
ad.primitive_jvps[_primitive] = _jvp
ad.primitive_transposes[_primitive] = _transposed
batching.primitive_batchers[_primitive] = _batched
