"""The discrete Morse index: every simplex gives its sign to its highest vertex.

A simplex enters a sublevel set together with its highest vertex, so an Euler characteristic curve
is Σ_v index(v) · step(t − height(v)). On a smooth surface the index vanishes at all but the few
minima, saddles and maxima (Banchoff, 1967), and only those need a step.
"""

import functools
import operator
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cochains._base.arrays import Array, ops, to_numpy
from cochains._complex.complex import SimplicialComplex

# The most (simplex, function) pairs whose tops are held at once, and that fit in a cache.
_BLOCK_PAIRS = 2**23
_CACHED_PAIRS = 2**16


class Skeleton(NamedTuple):
    """What Euler characteristics need of a complex, whose vertices are numbered 0, 1, 2, ..."""

    simplices: Sequence[Array]
    """The rows of the edges, the triangles, and so on."""
    owners: Array
    """The member that each vertex belongs to."""
    members: int


class Terms(NamedTuple):
    """Term i adds `indices[i]` to curve `curves[i]` from `heights[i]` on."""

    heights: Array
    indices: Array
    curves: Array


def skeleton_of(complex: SimplicialComplex, *, consecutive: bool) -> Skeleton:
    """The complex's own tables, renumbered unless its vertices are known to be `consecutive`."""
    vertices = complex._level(0)
    simplices = [complex._level(k).rows for k in range(1, complex.dim + 1)]
    if not consecutive:
        xp = ops(vertices.rows).xp
        simplices = [xp.searchsorted(vertices.rows[:, 0] + 0, rows) for rows in simplices]
    members = 1 if complex.batch_size is None else complex.batch_size
    return Skeleton(simplices, vertices.owners, members)


def is_readable(heights: Array, skeleton: Skeleton) -> bool:
    """Whether shapes may depend on the values, as they may not while being traced."""
    arrays = [ops(heights).stop_gradient(heights), skeleton.owners, *skeleton.simplices]
    return all(ops(array).is_concrete(array) for array in arrays)


def detached(array: Array) -> Array:
    """Readable values without gradient, in NumPy unless that means leaving an accelerator."""
    array = ops(array).stop_gradient(array)
    return to_numpy(array) if "cpu" in str(array.device).lower() else array


def moved_to(table: Array, like: Array) -> Array:
    """A table of any library, in that of `like` and on its device."""
    library = ops(like)
    return library.move(table if ops(table).name == library.name else to_numpy(table), like)


def morse_indices(heights: Array, skeleton: Skeleton, weights: Sequence[Array] | None) -> Array:
    """For heights `(V, F)`, Σ (-1)ᵏ weight(σ) over the simplices σ whose top is each vertex."""
    if isinstance(heights, np.ndarray) and skeleton.simplices:
        return _indices_in_place(heights, skeleton, weights)
    library = ops(heights)
    xp = library.xp
    if weights is None:
        total = xp.ones_like(heights, dtype=xp.int32)
    else:
        total = xp.broadcast_to(weights[0][:, None], heights.shape)
    for dim, rows in enumerate(skeleton.simplices, start=1):
        corners = _ascending_columns(moved_to(rows, heights))
        tops = _tops([library.take(heights, corner) for corner in corners])
        contributions = xp.astype(xp.stack(tops), total.dtype)
        if weights is not None:
            contributions = contributions * weights[dim][None, :, None]
        contributions = xp.reshape(contributions, (len(tops) * rows.shape[0], heights.shape[1]))
        received = library.segment_sum(contributions, xp.concat(corners), heights.shape[0])
        total = total - received if dim % 2 else total + received
    return total


def _indices_in_place(heights: Array, skeleton: Skeleton, weights: Sequence[Array] | None) -> Array:
    """The same in NumPy, which is bound by memory: one narrow buffer, filled in cached runs."""
    levels = [_ascending_columns(to_numpy(rows)) for rows in skeleton.simplices]
    vertices = np.concatenate([corner for corners in levels for corner in corners])
    largest_star = int(np.bincount(vertices).max(initial=0))
    kind = np.min_scalar_type(-2 - largest_star) if weights is None else heights.dtype
    width, start = heights.shape[1], 0
    contributions = np.empty((len(vertices), width), kind)
    for dim, corners in enumerate(levels, start=1):
        count = len(corners[0])
        block = contributions[start : (start := start + (dim + 1) * count)].reshape(
            dim + 1, count, width
        )
        for part in runs(count, _CACHED_PAIRS // max(1, width)):
            tops = _tops([heights.take(corner[part], axis=0) for corner in corners])
            np.stack(tops, out=block[:, part])
        if weights is not None:
            block *= weights[dim][None, :, None]
        if dim % 2:
            np.negative(block, out=block)
    received = ops(heights).segment_sum(contributions, vertices, len(heights))
    return received + (1 if weights is None else weights[0][:, None])


def runs(size: int, step: int) -> list[slice]:
    """At least one slice, and together all of `range(size)`."""
    step = max(1, step)
    return [slice(start, min(start + step, size)) for start in range(0, max(1, size), step)]


def _ascending_columns(rows: Array) -> list[Array]:
    """The columns of the sorted rows. Rows are short, so insertion beats a library's sort."""
    xp = ops(rows).xp
    columns: list[Array] = []
    for position in range(rows.shape[1]):
        new = rows[:, position]
        for place, old in enumerate(columns):
            columns[place], new = xp.minimum(old, new), xp.maximum(old, new)
        columns.append(new)
    return columns


def _tops(corners: list[Array]) -> list[Array]:
    """Where each corner is the highest. A tie goes to the later one, alike in all simplices."""
    beats: list[list[Array]] = [[] for _ in corners]
    for late in range(len(corners)):
        for early in range(late):
            rises = corners[late] >= corners[early]
            beats[late].append(rises)
            beats[early].append(~rises)
    return [functools.reduce(operator.and_, duels) for duels in beats]


def _blocks(heights: Array, skeleton: Skeleton) -> list[slice]:
    """Runs of functions that are narrow enough to compare on every simplex at once."""
    largest = max([1, *(rows.shape[0] for rows in skeleton.simplices)])
    return runs(heights.shape[1], _BLOCK_PAIRS // largest)


def critical_pairs(heights: Array, skeleton: Skeleton) -> tuple[Array, Array, Array]:
    """The vertex, the function and the index wherever that is not zero, for readable heights."""
    library = ops(heights)
    xp = library.xp
    found = []
    for block in _blocks(heights, skeleton):
        part = heights[:, block]
        indices = xp.reshape(morse_indices(_packed(part), skeleton, None), (-1,))
        places = xp.nonzero(indices != 0)[0]
        width = max(1, part.shape[1])
        found.append((places // width, places % width + block.start, library.take(indices, places)))
    vertices, functions, indices = (xp.concat(column) for column in zip(*found, strict=True))
    return vertices, functions, indices


def _packed(part: Array) -> Array:
    """The same values in one run of memory, from which rows are gathered much faster."""
    xp = ops(part).xp
    return xp.reshape(xp.reshape(part, (-1,)), part.shape)


def critical_terms(heights: Array, skeleton: Skeleton) -> Terms:
    """The terms whose index is not zero, for readable heights `(V, F)`."""
    library = ops(heights)
    values = detached(heights)
    vertices, functions, indices = critical_pairs(values, skeleton)
    count = heights.shape[1]
    curves = ops(values).take(moved_to(skeleton.owners, values), vertices) * count + functions
    chosen = library.take(library.xp.reshape(heights, (-1,)), vertices * count + functions)
    return Terms(chosen, library.move(indices, heights), library.move(curves, heights))


def all_terms(heights: Array, skeleton: Skeleton, weights: Sequence[Array] | None) -> Terms:
    """One term for every vertex and function, so that no shape depends on a value."""
    library = ops(heights)
    xp = library.xp
    values = library.stop_gradient(heights)
    blocks = _blocks(heights, skeleton) if library.is_concrete(values) else [slice(None)]
    indices = [morse_indices(_packed(values[:, block]), skeleton, weights) for block in blocks]
    count = heights.shape[1]
    functions = library.index_table(np.arange, count, like=heights)
    curves = moved_to(skeleton.owners, heights)[:, None] * count + functions[None, :]
    return Terms(
        *(xp.reshape(part, (-1,)) for part in (heights, xp.concat(indices, axis=1), curves))
    )
