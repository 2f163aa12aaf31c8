"""Arithmetic on machine integers that is exact or raises, and never wraps around."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse

from cochains._base.arrays import Array, HostArray, ops, to_numpy
from cochains._base.constants import is_exact

_REMEDY = "Use floats, or NumPy's integers in a dense array, which turn into Python's as they grow."


def without_wrapping(compute: Callable[..., Array], *operands: Array, terms: int = 1) -> Array:
    """`compute(*operands)`, whose entries are signed sums of `terms` products of the operands'.

    Machine integers keep the type of the first if the result is sure to fit, and are widened
    otherwise. Past its widest type NumPy gives Python's integers, and any other library raises.
    """
    if not all(map(is_machine_integer, operands)):
        if any(map(is_exact, operands)):
            return compute(*(_unbounded(a) if is_machine_integer(a) else a for a in operands))
        return compute(*operands)
    stored = [_entries(operand) for operand in operands]
    leader = next((a for a in stored if not isinstance(a, np.ndarray)), stored[0])
    library = ops(leader)
    xp, widest = library.xp, library.move(library.xp.asarray(0), leader)

    def computed_like(like: Array) -> Array:
        return compute(*(_cast(operand, like) for operand in operands))

    if all(ops(entries).is_concrete(entries) for entries in stored):
        host = list(map(to_numpy, stored))
        bound = terms * math.prod(max(-int(a.min(initial=0)), int(a.max(initial=1))) for a in host)
        for like in (leader, widest):
            if xp.isdtype(like.dtype, "signed integer") and bound <= xp.iinfo(like.dtype).max:
                return computed_like(like)
        if any(map(scipy.sparse.issparse, operands)):
            raise OverflowError(f"A sparse chain may outgrow 64 bits here. {_REMEDY}")
        if xp is np:
            return _narrowed(compute(*map(_unbounded, host)))

    # Wrapping changes an entry by a multiple of 2^bits, which the same sum in floats reveals,
    # unless the terms are so large that its rounding could hide that.
    bits, rounded = xp.iinfo(widest.dtype).bits, library.floating(widest)
    result = computed_like(widest)
    if not math.prod(result.shape):
        return result
    sizes = [xp.max(xp.abs(library.cast(a, rounded))) for a in stored if math.prod(a.shape)]
    gap = xp.max(xp.abs(computed_like(rounded) - library.floating(result)))
    fits = (gap < 2.0 ** (bits - 2)) & (math.prod(sizes, start=1.0 * terms) < 2.0 ** (bits + 12))
    message = f"This outgrows the {bits}-bit integers of {library.name}. {_REMEDY}"
    return library.provided(fits, result, OverflowError, message)


def is_machine_integer(array: Array) -> bool:
    """Whether a dense or sparse array holds Booleans or integers of a fixed width."""
    entries = _entries(array)
    return not ops(entries).is_floating(entries) and not is_exact(entries)


def _entries(array: Any) -> Array:
    return array.data if isinstance(array, scipy.sparse.csr_array) else array


def _cast(array: Any, like: Array) -> Array:
    if isinstance(array, scipy.sparse.sparray):
        return array.astype(like.dtype)  # type: ignore[attr-defined]
    return ops(like).cast(array, like)


def _unbounded(array: Array) -> HostArray:
    return np.asarray(to_numpy(array) * 1).astype(object)


def _narrowed(integers: Any) -> HostArray:
    exact = np.asarray(integers, object)
    try:
        return exact.astype(np.int64)
    except OverflowError:
        return exact
