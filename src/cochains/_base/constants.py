"""Bringing the arrays that meet in a form, exact or floating, to one library and one layout."""

from fractions import Fraction
from typing import Any

import numpy as np

from .arrays import Array, HostArray, as_array, common_ops, ops


class UndecidedError(ValueError):
    """Two formulas were compared, and neither a proof nor a point of difference was found.

    >>> import sympy as sp
    >>> from cochains import symbolic
    >>> x = sp.Symbol("x")
    >>> try:
    ...     symbolic.function(sp.LambertW(x) * sp.exp(sp.LambertW(x)), x) == x
    ... except cc.UndecidedError as error:
    ...     print(str(error)[:21])
    Equality is undecided
    """


def is_expression(value: Any) -> bool:
    """Whether `value` is SymPy's, told without importing SymPy."""
    return hasattr(value, "free_symbols")


def is_exact(array: Array) -> bool:
    """Whether `array` holds Python objects: integers, fractions or SymPy expressions."""
    return isinstance(array, np.ndarray) and array.dtype == object


def has_symbols(array: Array) -> bool:
    return is_exact(array) and any(getattr(entry, "free_symbols", None) for entry in array.flat)


def all_equal(left: HostArray, right: HostArray) -> bool:
    """Whether the arrays hold the same numbers, however SymPy has written them."""
    if left.shape != right.shape:
        return False
    differ = left != right
    if not (is_exact(left) or is_exact(right)):
        return not differ.any()
    gaps = (a - b for a, b in zip(left[differ].tolist(), right[differ].tolist(), strict=True))
    answers = set()
    for gap in gaps:
        answers.add(is_expression(gap) and (gap.expand().is_zero or gap.equals(0)))
        if False in answers:
            return False
    if None in answers:
        raise UndecidedError("Equality is undecided: SymPy cannot tell if the values are equal.")
    return True


def signed(values: Array) -> Array:
    """`values` in a type that can be negated: Booleans and unsigned integers are widened."""
    library = ops(values)
    if library.is_floating(values) or is_exact(values):
        return values
    if library.xp.isdtype(values.dtype, "signed integer"):
        return values
    return library.xp.astype(values, library.xp.asarray(0).dtype)


def divide(values: Array, denominator: int) -> Array:
    """`values / denominator`, which stays exact for exact values."""
    if denominator == 1:
        return values
    if is_exact(values):
        return values * Fraction(1, denominator)
    return ops(values).floating(values) / denominator


def as_constants(values: Any, what: str) -> Array:
    """An array that is floating or exact. NumPy's integers become Python's, which never wrap."""
    array = as_array(values, what)
    if not isinstance(array, (np.ndarray, np.generic)):
        return ops(array).floating(array)
    array = np.asarray(array)
    if array.dtype.kind in "biu":
        return array.astype(object) if array.dtype.kind != "b" else array.astype(int).astype(object)
    if array.dtype != object:
        return array
    entries = [entry.item() if isinstance(entry, np.generic) else entry for entry in array.flat]
    for entry in entries:
        if not hasattr(entry, "__complex__") and not hasattr(entry, "__float__"):
            raise TypeError(f"Expected {what} to be numbers, got {entry!r}.")
    array = np.fromiter(entries, object, len(entries)).reshape(array.shape)
    rounded = any(isinstance(entry, (float, complex)) for entry in entries)
    return as_floats(array) if rounded and not has_symbols(array) else array


def as_floats(values: HostArray) -> HostArray:
    """Exact numbers as real floats, or as complex ones if they need it."""
    if has_symbols(values):
        names = {str(s) for entry in values.flat for s in getattr(entry, "free_symbols", ())}
        raise TypeError(
            f"Expected numbers, got the symbols {', '.join(sorted(names))}. Substitute values for "
            "them, or integrate exactly over NumPy points."
        )
    floats = values.astype(complex)
    return floats if floats.imag.any() else floats.real.copy()


def as_fractions(values: HostArray) -> HostArray:
    """Real floats as the fractions that they are; anything else as it is."""
    return np.asarray(np.frompyfunc(Fraction, 1, 1)(values)) if values.dtype.kind == "f" else values


def cast_like(values: Array, like: Array) -> Array:
    """`values` in the library and precision of `like`; complex values stay complex."""
    library = ops(like)
    if not isinstance(values, np.ndarray):
        common_ops(like, values, "the points and the form's constants")
    elif is_exact(like):
        return values.astype(object)
    elif is_exact(values):
        values = as_floats(values)
    if isinstance(values, np.ndarray):
        if np.iscomplexobj(values):
            return library.cast(values.real, like) + library.cast(values.imag, like) * 1j
    elif library.xp.isdtype(values.dtype, "complex floating"):
        return values
    return library.cast(values, like)


def in_one_library(left: Array, right: Array) -> tuple[Array, Array]:
    """Two floating or exact arrays in one library, and exact only if both are or must be."""
    if isinstance(left, np.ndarray) and isinstance(right, np.ndarray):
        if is_exact(left) == is_exact(right):
            return left, right
        if has_symbols(left) or has_symbols(right):
            return left.astype(object), right.astype(object)
    if isinstance(left, np.ndarray) and not is_exact(right):
        return cast_like(left, right), right
    if isinstance(right, np.ndarray):
        return left, cast_like(right, left)
    common_ops(left, right, "both forms' coefficients")
    return left, right


def aligned(left: Array, right: Array, leading: int, trailing: int = 1) -> tuple[Array, Array]:
    """Both arrays with equally many channel axes, which lie between `leading` and `trailing`."""
    ndim = max(left.ndim, right.ndim)
    first, second = (
        ops(array).xp.reshape(
            array, (*array.shape[:leading], *[1] * (ndim - array.ndim), *array.shape[leading:])
        )
        for array in (left, right)
    )
    for axis in range(leading, ndim - trailing):
        if first.shape[axis] != second.shape[axis] and 1 not in (
            first.shape[axis],
            second.shape[axis],
        ):
            shapes = [tuple(a.shape[leading : a.ndim - trailing]) for a in (left, right)]
            raise ValueError(
                f"Expected channels that broadcast, got {shapes[0]} and {shapes[1]}. Give both "
                "the same channels, or add axes of length 1 to combine all pairs."
            )
    return first, second


def move_axis(array: Array, source: int, destination: int) -> Array:
    """As `moveaxis`, which `torch.vmap` cannot batch."""
    order = list(range(array.ndim))
    order.insert(destination % array.ndim, order.pop(source))
    return ops(array).xp.permute_dims(array, tuple(order))
