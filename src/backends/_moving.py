"""Weights by name, which is how they move between modules and backends."""

import functools
from collections.abc import Mapping

from cochains._base.arrays import Array, HostArray, to_numpy


@functools.singledispatch
def arrays_of(source: object) -> dict[str, HostArray]:
    """Copies of the arrays of a module or a mapping. Each backend registers its own modules."""
    raise TypeError(
        "Expected a Torch module, an Equinox module or a mapping from names to arrays, got "
        f"{type(source).__name__}. A module's backend in `cochains.backends` must be imported."
    )


@arrays_of.register(Mapping)
def _(source: Mapping[str, Array]) -> dict[str, HostArray]:
    return {name: to_numpy(array).copy() for name, array in source.items()}


def matched(own: Mapping[str, Array], source: object) -> dict[str, HostArray]:
    """The arrays of `source`, which must have just these names and, but for axes of 1, shapes."""
    given = arrays_of(source)
    if given.keys() != own.keys():
        raise ValueError(
            "Expected weights of the same names on both sides, but the source lacks "
            f"{sorted(own.keys() - given.keys())} and the module lacks "
            f"{sorted(given.keys() - own.keys())}. Give both the same layers and attributes."
        )
    for name, array in given.items():
        shape = tuple(own[name].shape)
        if array.squeeze().shape != tuple(size for size in shape if size != 1):
            raise ValueError(f"Expected {name} of shape {shape}, got {array.shape}.")
        given[name] = array.reshape(shape)
    return given
