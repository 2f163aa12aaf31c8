"""Arrays and tables that may be on the host, on a device, or unknown while they are traced."""

import math

import numpy as np

from cochains._base.arrays import Array, HostArray, ops, to_numpy

from .complex import SimplicialComplex


def known(array: Array) -> HostArray | None:
    """The values on the host, unless they are being traced."""
    library = ops(array)
    if not library.is_concrete(array) and library.is_floating(array):
        array = library.stop_gradient(array)
    return to_numpy(array) if library.is_concrete(array) else None


def is_traced(complex: SimplicialComplex) -> bool:
    """Whether the tables of a complex are unknown, as they are for an argument of `jit`."""
    return complex._is_traced()


def in_numpy(complex: SimplicialComplex) -> SimplicialComplex:
    """The complex with its tables on the host, if they are known."""
    return complex if is_traced(complex) else complex._map_tables(to_numpy)


def gather(table: Array, index: Array) -> Array:
    """Rows of `table`, which follows an index that is not NumPy's."""
    if isinstance(table, np.ndarray) and not isinstance(index, np.ndarray):
        table = ops(index).move(table, index)
    return ops(table).take(table, index)


def as_columns(values: Array) -> Array:
    """`(rows, *channels)` as `(rows, columns)`."""
    return ops(values).xp.reshape(values, (values.shape[0], math.prod(values.shape[1:])))
