"""What the array API lacks, behind one function: `ops(array)`.

`ops(array).xp` is the array's namespace. The other members are the few primitives that each
library spells its own way. A framework's module here is loaded only once one of its arrays is
seen, so nothing imports a framework that the user has not imported.
"""

import sys
from typing import Any

import numpy as np
from array_api_compat import array_namespace

from .base import ACTIVATIONS, HOST_JOBS, LEAKS, Array, HostArray, NoDerivativeError, Ops

__all__ = [
    "ACTIVATIONS",
    "HOST_JOBS",
    "LEAKS",
    "Array",
    "HostArray",
    "NoDerivativeError",
    "Ops",
    "as_array",
    "common_ops",
    "is_array",
    "ops",
    "to_numpy",
]

_NUMPY_OPS = Ops(np, "NumPy")
_as_python = np.frompyfunc(lambda x: int(x) if isinstance(x, np.integer) else x, 1, 1)


def _known_ops(array: Array) -> Ops | None:
    torch, jax = sys.modules.get("torch"), sys.modules.get("jax")
    if torch is not None and isinstance(array, torch.Tensor):
        from .torch_ops import TORCH_OPS

        return TORCH_OPS
    # A tuple, since torch.compile cannot trace the union of these two types.
    if isinstance(array, (np.ndarray, np.generic)):
        return _NUMPY_OPS
    if jax is not None and isinstance(array, jax.Array):
        from .jax_ops import JAX_OPS

        return JAX_OPS
    return None


def is_array(value: Any) -> bool:
    """Whether `value` belongs to an array library."""
    return _known_ops(value) is not None or hasattr(value, "__array_namespace__")


def ops(array: Array) -> Ops:
    """The namespace and primitives of the library that `array` belongs to."""
    known = _known_ops(array)
    if known is not None:
        return known
    if not is_array(array):
        raise TypeError(f"Expected an array, got {type(array).__name__}.")
    xp = array_namespace(array)
    return Ops(xp, xp.__name__)


def common_ops(first: Array, second: Array, what: str) -> Ops:
    """The primitives of two arrays, named by `what`, that must come from one library."""
    left, right = ops(first), ops(second)
    if left.name != right.name:
        raise TypeError(
            f"Expected {what} in one array library, got {left.name} and {right.name}. Convert one "
            "of them; `as_mesh` in cochains.backends.torch or cochains.backends.jax moves a mesh."
        )
    return left


def as_array(values: Any, what: str) -> Array:
    """Arrays as they are; nested lists and numbers as NumPy arrays."""
    if is_array(values):
        return np.asarray(values) if isinstance(values, np.matrix) else values
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise ValueError(f"Expected {what} in rows of one length, got ragged rows.") from error
    if array.dtype.kind not in "biufcO":
        raise TypeError(f"Expected {what} to be numbers, got {array.dtype.name}. Convert them.")
    if array.dtype.kind == "f" and (np.abs(array) >= 2**63).any():
        # NumPy rounds integers that straddle its signed and unsigned types.
        exact = np.array(values, object)
        return exact if all(isinstance(entry, int) for entry in exact.flat) else array
    if array.dtype == object:
        # NumPy's scalars would still wrap around among exact numbers.
        return np.asarray(_as_python(array), object)
    return array


def to_numpy(array: Array) -> HostArray:
    """The values of any array on the host, without gradients."""
    return ops(array).to_numpy(array)
