"""From the simplices that a user names to all their faces, with incidence and signs."""

import itertools
from collections.abc import Iterable, Mapping, Sequence, Set
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from cochains._base.arrays import Array, HostArray, is_array, to_numpy
from cochains._base.limits import MAX_CLOSURE_ENTRIES, MAX_SIMPLEX_DIM, refuse_above

from .rows import parities, ranks, row_ranks

SimplexList: TypeAlias = Iterable[Sequence[int]] | Array
"""Such as `[[0, 1, 2], [2, 3]]`, or an integer array with a simplex in each row."""


class Level(NamedTuple):
    """The k-simplices of a complex. The tables are on the host until a backend moves them."""

    rows: Array
    """(n_k, k+1): vertex labels, in the order that orients the simplex."""
    faces: Array
    """(n_k, k+1): the position of the face that omits the i-th *smallest* vertex; none if k = 0."""
    signs: Array
    """Like `faces`, in int8: that face's coefficient in the boundary."""
    owners: Array
    """(n_k,): the member of the batch that each simplex belongs to, ascending."""


def empty_level(dim: int) -> Level:
    faces = np.zeros((0, dim + 1 if dim else 0), np.int64)
    rows = np.zeros((0, dim + 1), np.int64)
    return Level(rows, faces, faces.astype(np.int8), np.zeros(0, np.int64))


def vertex_labels(values: HostArray) -> HostArray:
    """`values` as int64, if they can name vertices."""
    if values.size and values.dtype.kind not in "iu":
        raise TypeError(
            f"Expected vertices to be integers below 2^63, got {values.dtype.name} values such as "
            f"{values.ravel()[:1].tolist()[0]!r}. Number the vertices 0, 1, 2, ..."
        )
    labels = values.astype(np.int64, copy=False)
    if labels.min(initial=0) < 0:
        raise ValueError(
            f"Expected vertices from 0 to 2^63 - 1, got {values.ravel()[labels.argmin()]}. "
            "Number the vertices 0, 1, 2, ..."
        )
    return labels


def simplex_tables(simplices: Any) -> list[HostArray]:
    """One integer table for each size of simplex in an array or an iterable of simplices."""
    advice = "Write them like [[0, 1, 2], [2, 3], [4]]."
    if is_array(simplices) and simplices.dtype != object:
        table = to_numpy(simplices)
        if table.shape[:1] == (0,):
            return []
        if table.ndim != 2 or table.shape[1] == 0:
            raise ValueError(f"Expected one simplex per row, got shape {table.shape}. {advice}")
        return [vertex_labels(table)]
    if type(simplices).__name__ == "CellComplex":
        advice = "A CellComplex has no simplices, and no points."
    if isinstance(simplices, str | Mapping) or not isinstance(simplices, Iterable):
        raise TypeError(f"Expected a list of simplices, got {type(simplices).__name__}. {advice}")
    listed = list(simplices)
    for kind in set(map(type, listed)):
        if issubclass(kind, Set | str | Mapping) or not hasattr(kind, "__len__"):
            raise TypeError(
                "Expected each simplex as a sequence of vertices, whose order orients it, got "
                f"{kind.__name__}. {advice}"
            )
    sizes = np.fromiter(map(len, listed), np.int64, len(listed))
    if (sizes == 0).any():
        raise ValueError(f"Expected vertices in every simplex, got none in {sizes.argmin()}.")
    flat = np.array(list(itertools.chain.from_iterable(listed)))
    if flat.ndim != 1:
        raise ValueError(f"Expected each simplex as a flat list, got nested lists. {advice}")
    labels, size_of_label = vertex_labels(flat), np.repeat(sizes, sizes)
    return [labels[size_of_label == size].reshape(-1, size) for size in np.unique(sizes)]


def close(tables: list[HostArray]) -> tuple[Level, ...]:
    """The levels, from the vertices up, of the smallest complex holding these simplices."""
    if not tables:
        return ()
    _refuse_oversized(tables)
    named = np.concatenate([table.ravel() for table in tables])
    position, numbered = ranks(named)
    vertices = named[position]
    pieces = np.split(numbered, np.cumsum([table.size for table in tables])[:-1])
    given: list[HostArray] = [
        piece.reshape(table.shape) for piece, table in zip(pieces, tables, strict=True)
    ]

    levels: list[Level] = []
    top = max(table.shape[1] for table in tables) - 1
    inherited: HostArray = np.zeros((0, top + 1), np.int64)
    above: tuple[HostArray, HostArray] | None = None
    for dim in range(top, -1, -1):
        if dim:
            own = np.concatenate([inherited[:0], *(t for t in given if t.shape[1] == dim + 1)])
            rows, ascending, orientation, faces = _merge(own, inherited, vertices)
            kept = [[j for j in range(dim + 1) if j != omitted] for omitted in range(dim + 1)]
            inherited = np.take(ascending, kept, axis=1).reshape(-1, dim)
        else:
            rows, faces = np.arange(len(vertices))[:, None], inherited.ravel()
            orientation = np.ones(len(rows), np.int8)
        if above is not None:
            faces = faces.reshape(-1, dim + 2)
            signs = above[1][:, None] * orientation[faces]
            signs[:, 1::2] *= -1
            levels.append(Level(vertices[above[0]], faces, signs, np.zeros(len(faces), np.int64)))
        above = rows, orientation
    return (vertex_level(vertices), *reversed(levels))


def vertex_level(vertices: HostArray) -> Level:
    nothing = np.zeros((len(vertices), 0), np.int64)
    owners = np.zeros(len(vertices), np.int64)
    return Level(vertices[:, None], nothing, nothing.astype(np.int8), owners)


def _refuse_oversized(tables: list[HostArray]) -> None:
    remedy = "Give only the faces that you need, such as the edges and triangles."
    top = max(table.shape[1] for table in tables) - 1
    refuse_above(MAX_SIMPLEX_DIM, top, "the dimension of a simplex", remedy)
    entries = sum(table.size * 2 ** (table.shape[1] - 1) for table in tables)
    refuse_above(MAX_CLOSURE_ENTRIES, entries, "vertex entries over all faces", remedy)


def _merge(
    own: HostArray, inherited: HostArray, vertices: HostArray
) -> tuple[HostArray, HostArray, HostArray, HostArray]:
    """Order one level: the user's simplices first, then the inherited faces lexicographically.

    Returns its rows, the rows sorted, their parities, and where each inherited face went.
    """
    own_ascending = np.sort(own, axis=1)
    repeats = own_ascending[:, 1:] == own_ascending[:, :-1]
    if repeats.any():
        simplex = vertices[own[repeats.any(axis=1).argmax()]].tolist()
        raise ValueError(
            f"Expected distinct vertices in each simplex, got the repeated vertex in {simplex}. "
            "Remove degenerate simplices and self-loops first."
        )
    candidates = np.concatenate([own_ascending, inherited]) if len(own) else inherited
    somewhere, number = row_ranks(candidates)
    first_given = np.full(len(somewhere), len(own))
    np.minimum.at(first_given, number[: len(own)], np.arange(len(own)))
    winners = np.flatnonzero(first_given[number[: len(own)]] == np.arange(len(own)))
    added = np.flatnonzero(first_given == len(own))
    place = np.empty(len(somewhere), np.int64)
    place[np.concatenate([number[winners], added])] = np.arange(len(somewhere))

    added_rows = np.take(candidates, somewhere[added], axis=0)
    if len(winners) < len(own):
        own, own_ascending = own[winners], own_ascending[winners]
    return (
        np.concatenate([own, added_rows]),
        np.concatenate([own_ascending, added_rows]),
        np.concatenate([parities(own), np.ones(len(added), np.int8)]),
        place[number[len(candidates) - len(inherited) :]],
    )
