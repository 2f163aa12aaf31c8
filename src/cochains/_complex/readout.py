"""Readouts: from an integration matrix to one vector for each complex."""

import math
from collections.abc import Callable

from cochains._base.arrays import Array, ops
from cochains._base.checks import instance, one_of

from .cochain import Cochain

_GRAM_CHUNK_NUMBERS = 2**24


def _sum(values: Array, owners: Array, members: int) -> Array:
    return ops(values).segment_sum(values, owners, members)


def _mean(values: Array, owners: Array, members: int) -> Array:
    library = ops(values)
    xp = library.xp
    if values.dtype != object:
        values = library.floating(values)
    sizes = _sum(xp.ones_like(library.move(owners, values)), owners, members)
    sizes = library.cast(xp.where(sizes > 0, sizes, sizes + 1), values)
    return _sum(values, owners, members) / xp.reshape(sizes, (members, *[1] * (values.ndim - 1)))


def _max(values: Array, owners: Array, members: int) -> Array:
    return ops(values).segment_max(values, owners, members)


def _l1(values: Array, owners: Array, members: int) -> Array:
    return _sum(ops(values).xp.abs(values), owners, members)


def _squared_l2(values: Array, owners: Array, members: int) -> Array:
    return _sum(values**2, owners, members)


def _l2(values: Array, owners: Array, members: int) -> Array:
    return safe_sqrt(_squared_l2(ops(values).floating(values), owners, members))


def _gram(values: Array, owners: Array, members: int) -> Array:
    library = ops(values)
    xp = library.xp
    channels = tuple(values.shape[1:])
    width = math.prod(channels)
    matrix = xp.reshape(values, (values.shape[0], width))
    step = width
    if library.is_concrete(values):
        step = max(1, _GRAM_CHUNK_NUMBERS // max(1, math.prod(values.shape)))
    blocks = [
        _sum(
            matrix[:, start : min(start + step, width), None] * matrix[:, None, :], owners, members
        )
        for start in range(0, width, step)
    ]
    return xp.reshape(xp.concat(blocks, axis=1), (members, *channels, *channels))


READOUTS: dict[str, Callable[[Array, Array, int], Array]] = {
    "sum": _sum,
    "mean": _mean,
    "max": _max,
    "l1": _l1,
    "l2": _l2,
    "squared_l2": _squared_l2,
    "gram": _gram,
}


def readout(cochain: Cochain, kind: str = "squared_l2") -> Array:
    """Reduce the integration matrix X of each complex over its simplices.

    | `kind` | for each channel | ignores orientation |
    |---|---|---|
    | `"sum"`, `"mean"`, `"max"` | Σ x, its mean, max x | no |
    | `"l1"`, `"l2"` | Σ abs(x), √(Σ x²) | yes |
    | `"squared_l2"` | Σ x², which is diag(XᵀX) | yes |
    | `"gram"` | all of XᵀX | yes |

    All ignore the order of the simplices, and give zero for a complex with none.

    Returns:
        Shape `(members, *channels)` for a batch and `(*channels,)` for a single complex;
        `"gram"` has the channel axes twice.
    """
    reduce = READOUTS[one_of(kind, "the readout", READOUTS)]
    complex = instance(cochain, Cochain, "the readout's input").complex
    owners = complex._level(cochain.degree).owners
    if complex.batch_size is None:
        return reduce(cochain.values, owners, 1)[0, ...]
    return reduce(cochain.values, owners, complex.batch_size)


def safe_sqrt(squares: Array) -> Array:
    """The square root, with a gradient of zero at zero in place of NaN."""
    xp = ops(squares).xp
    vanishes = squares <= 0
    return xp.where(vanishes, xp.zeros_like(squares), xp.sqrt(xp.where(vanishes, 1.0, squares)))
