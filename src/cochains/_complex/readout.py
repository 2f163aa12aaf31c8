"""Readouts: from an integration matrix to one vector for each complex."""

import itertools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cochains._base.arrays import Array, as_array, ops
from cochains._base.checks import instance, integer, one_of
from cochains._base.constants import cast_like, is_exact

from .cell_complex import CellComplex
from .cochain import Cochain, scale_rows
from .complex import SimplicialComplex
from .incidence import face
from .integers import without_wrapping
from .mesh import complex_of

_GRAM_CHUNK_NUMBERS = 2**24
_MOST_LANES, _ROWS_PER_LANE = 1024, 64


def _sum(values: Array, owners: Array, members: int, weights: Array | None = None) -> Array:
    library, rows = ops(values), values.shape[0]
    xp = library.xp
    if weights is not None:
        values = scale_rows(values, weights)
    if owners is None:
        return xp.sum(values, axis=0)
    if values.dtype != xp.float32 or rows < 16 * _ROWS_PER_LANE * max(members, 1):
        return without_wrapping(
            lambda terms: library.segment_sum(terms, owners, members), values, terms=rows
        )
    # One running sum of a million float32 terms is off by a percent, so each member keeps many.
    lanes = math.isqrt(min(_MOST_LANES, rows // (_ROWS_PER_LANE * max(members, 1)))) ** 2
    segments = library.move(owners, values) * lanes + library.move(xp.arange(rows), values) % lanes
    partial = library.segment_sum(values, segments, members * lanes)
    side = math.isqrt(lanes)
    blocks = xp.reshape(partial, (members, side, side, *values.shape[1:]))
    return xp.sum(xp.sum(blocks, axis=2), axis=1)


def _mean(values: Array, owners: Array, members: int, weights: Array | None = None) -> Array:
    library = ops(values)
    xp = library.xp
    if not is_exact(values):
        values = library.floating(values)
    if weights is None:
        sizes = library.segment_sum(xp.ones_like(library.move(owners, values)), owners, members)
    else:
        sizes = _sum(weights, owners, members)
    sizes = library.cast(xp.where(sizes != 0, sizes, sizes + 1), values)
    total = _sum(values, owners, members, weights)
    return total / xp.reshape(sizes, (members, *[1] * (values.ndim - 1)))


def _max(values: Array, owners: Array, members: int, weights: Array | None = None) -> Array:
    library = ops(values)
    if weights is None:
        return library.segment_max(values, owners, members)
    owners = library.xp.where(weights != 0, library.move(owners, values), members)
    return library.segment_max(values, owners, members + 1)[:members, ...]


def _l1(values: Array, owners: Array, members: int, weights: Array | None = None) -> Array:
    return without_wrapping(
        lambda x: _sum(ops(x).xp.abs(x), owners, members, weights), values, terms=values.shape[0]
    )


def _squared_l2(values: Array, owners: Array, members: int, weights: Array | None = None) -> Array:
    return _sum(without_wrapping(lambda x, _: x**2, values, values), owners, members, weights)


def _l2(values: Array, owners: Array, members: int, weights: Array | None = None) -> Array:
    library = ops(values)
    xp, values = library.xp, library.floating(values)
    root = math.sqrt(xp.finfo(values.dtype).max)
    if library.is_concrete(values) and library.is_on_cpu(values):
        with np.errstate(over="ignore", invalid="ignore"):
            squares = _squared_l2(values, owners, members, weights)
        if ops(squares).is_concrete(squares):
            host = abs(library.to_numpy(squares))
            if 1 / root < host.min(initial=1) and host.max(initial=1) < root:
                return xp.sqrt(squares)
    # Squares leave the range of floats long before the norm does, so change the unit first.
    sizes = _l1(library.stop_gradient(values), owners, members)
    is_extreme = (sizes > root**0.5) | ((sizes > 0) & (sizes < root**-0.5))
    units = xp.where(is_extreme, xp.where(xp.isinf(sizes), root**2 / 4, sizes), 1.0)
    scaled = values / library.take(units, owners)
    return units * safe_sqrt(_squared_l2(scaled, owners, members, weights))


def _gram(values: Array, owners: Array, members: int, weights: Array | None = None) -> Array:
    library = ops(values)
    xp = library.xp
    channels = tuple(values.shape[1:])
    width = math.prod(channels)
    matrix = xp.reshape(values, (values.shape[0], width))
    step = width
    if library.is_concrete(values):
        step = max(1, _GRAM_CHUNK_NUMBERS // max(1, math.prod(values.shape)))
    blocks = []
    for start in range(0, width, step):
        factors = matrix[:, start : min(start + step, width), None], matrix[:, None, :]
        products = without_wrapping(lambda left, right: left * right, *factors)
        blocks.append(_sum(products, owners, members, weights))
    return xp.reshape(xp.concat(blocks, axis=1), (members, *channels, *channels))


READOUTS: dict[str, Callable[..., Array]] = {
    "sum": _sum,
    "mean": _mean,
    "max": _max,
    "l1": _l1,
    "l2": _l2,
    "squared_l2": _squared_l2,
    "gram": _gram,
}


def readout(
    cochain: Cochain,
    kind: str = "squared_l2",
    *,
    weights: ArrayLike | None = None,
    onto: int | None = None,
) -> Array:
    """Reduce the integration matrix X of each complex over its simplices.

    | `kind` | for each channel | ignores orientation |
    |---|---|---|
    | `"sum"`, `"mean"`, `"max"` | Σ w x, Σ w x / Σ w, max x where w ≠ 0 | no |
    | `"l1"`, `"l2"` | Σ w abs(x), √(Σ w x²) | yes |
    | `"squared_l2"` | Σ w x², which is diag(XᵀWX) | yes |
    | `"gram"` | all of XᵀWX | yes |

    All ignore the order of the simplices, and give zero for a complex with none.

    Args:
        cochain: X, with values `(n_k, *channels)`.
        kind: One of the above.
        weights: w ≥ 0, of shape `(n_k,)`; ones by default. With volumes as weights, a readout of
            densities approximates an integral, and so ignores how evenly a shape is meshed.
        onto: A dimension j, to reduce around each j-simplex instead: over its faces, or over the
            simplices that it is a face of. `"mean"` so takes functions between vertices and cells.

    Returns:
        Shape `(members, *channels)` for a batch and `(*channels,)` for a single complex; with
        `onto`, `(n_j, *channels)`. `"gram"` has the channel axes twice.

    Examples:
        >>> path = cc.Cochain([[0, 1], [1, 2]], 1, [3.0, -4.0])
        >>> float(cc.readout(path, "l2")), float(cc.readout(path, "mean", weights=[6, 1]))
        (5.0, 2.0)
        >>> cc.readout(path, "mean", onto=0)
        array([ 3. , -0.5, -4. ])
    """
    reduce = READOUTS[one_of(kind, "the readout", READOUTS)]
    complex = instance(cochain, Cochain, "the readout's input").complex
    k, library = cochain.degree, ops(cochain.values)
    values = library.at_least_single(cochain.values)
    is_widened = values.dtype != cochain.values.dtype
    if weights is not None:
        values = values if is_exact(values) else library.floating(values)
        weights = _checked_weights(weights, values)
    if onto is not None:
        reduced = _around(kind, complex_of(complex), k, integer(onto, "onto"), values, weights)
    elif complex.batch_size is None and kind in ("sum", "l1", "squared_l2") and _sums_well(values):
        reduced = reduce(values, None, 1, weights)
    else:
        owners = complex.owners(k) if isinstance(complex, CellComplex) else complex._level(k).owners
        size = complex.batch_size
        reduced = reduce(values, owners, 1 if size is None else size, weights)
        reduced = reduced[0, ...] if size is None else reduced
    return library.cast(reduced, cochain.values) if is_widened else reduced


def _sums_well(values: Array) -> bool:
    """Whether a plain sum of the rows adds in a tree, as Torch and JAX do outside a compiler."""
    library = ops(values)
    return library.differentiates and library.is_floating(values) and library.is_concrete(values)


def _around(
    kind: str, complex: SimplicialComplex, k: int, onto: int, values: Array, weights: Array | None
) -> Array:
    """The readout of the k-simplices that are incident with each simplex of dimension `onto`."""
    library, count = ops(values), complex.count(onto)
    xp, faces = library.xp, library.move(_faces(complex, max(k, onto), min(k, onto)), values)
    cells = xp.broadcast_to(library.move(xp.arange(faces.shape[0]), values)[:, None], faces.shape)
    sources, targets = (faces, cells) if k < onto else (cells, faces)
    if kind not in ("sum", "mean") or not library.is_floating(values):
        sources, targets = xp.reshape(sources, (-1,)), xp.reshape(targets, (-1,))
        weights = None if weights is None else library.take(weights, sources)
        return READOUTS[kind](library.take(values, sources), targets, count, weights)
    # A sum is a product with a sparse matrix, which copies no rows. A mean is one too.
    if weights is None and k < onto:
        share = 1 / faces.shape[1] if kind == "mean" else 1
        return library.gather_sum(values, faces, xp.full_like(faces, share, dtype=values.dtype))
    if weights is None:
        shares = xp.ones_like(faces, dtype=values.dtype)
    else:
        shares = library.take(weights, sources)
    if kind == "mean":
        totals = library.segment_sum(xp.reshape(shares, (-1,)), xp.reshape(targets, (-1,)), count)
        shares = shares / library.take(xp.where(totals != 0, totals, totals + 1), targets)
    if k < onto:
        return library.gather_sum(values, faces, shares)
    return library.scatter_sum(values, faces, shares, count)


def _faces(complex: SimplicialComplex, dim: int, face_dim: int) -> Array:
    """For each simplex of one dimension, the positions of its faces of another."""
    if face_dim == dim - 1:
        return complex._level(dim).faces
    # Only in a batch is a vertex's label sure to be its position.
    if face_dim == 0 and complex.batch_size is not None:
        return complex._level(dim).rows
    slots = itertools.combinations(range(dim + 1), face_dim + 1)
    columns = [face(complex, dim, own)[0] for own in slots]
    return ops(columns[0]).xp.stack(columns, axis=1)


def _checked_weights(given: Any, values: Array) -> Array:
    weights = as_array(given, "weights")
    if tuple(weights.shape) != (values.shape[0],):
        raise ValueError(
            f"Expected weights of shape ({values.shape[0]},), one for each simplex, got "
            f"{tuple(weights.shape)}."
        )
    if isinstance(weights, np.ndarray) and weights.dtype != object and not (weights >= 0).all():
        raise ValueError(f"Expected weights of at least 0, got {weights.min()}.")
    return cast_like(weights, values)


def safe_sqrt(squares: Array) -> Array:
    """The square root, with a gradient of zero at zero in place of NaN."""
    xp = ops(squares).xp
    vanishes = squares <= 0
    return xp.where(vanishes, xp.zeros_like(squares), xp.sqrt(xp.where(vanishes, 1.0, squares)))
