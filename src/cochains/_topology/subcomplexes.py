"""Stars, links and skeleta."""

from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np

from cochains._base.arrays import HostArray
from cochains._base.checks import integer
from cochains._complex.complex import SimplicialComplex
from cochains._complex.mesh import Mesh, complex_of

_Space = TypeVar("_Space", Mesh, SimplicialComplex)


def skeleton(space: _Space, k: int) -> _Space:
    """The simplices of dimension at most k, in their order. A mesh gives a mesh.

    Examples:
        >>> cc.skeleton([[0, 1, 2, 3]], 1).counts
        (4, 6)
    """
    complex = complex_of(space)
    levels = complex._levels[: integer(k, "k") + 1]
    return _like(space, SimplicialComplex._from_levels(levels, complex.batch_size))


def star(space: _Space, simplex: int | Sequence[int] | HostArray) -> _Space:
    """The closed star: the simplices that contain `simplex`, with their faces. Labels are kept.

    Examples:
        >>> cc.star([[0, 1, 2], [2, 3, 4]], [1, 2]).simplices(2).tolist()
        [[0, 1, 2]]
    """
    return _like(space, SimplicialComplex(*(rows for rows, _ in _cofaces(space, simplex))))


def link(space: _Space, simplex: int | Sequence[int] | HostArray) -> _Space:
    """The simplices τ that miss σ = `simplex` and span a simplex with it. Labels are kept.

    τ is oriented so that σ followed by τ has the complex's orientation.

    Examples:
        >>> cc.link([[0, 1, 2], [2, 3, 0]], [0]).simplices(1).tolist()
        [[1, 2], [2, 3]]
    """
    tables = []
    for rows, is_own in _cofaces(space, simplex)[1:]:
        rest = rows[~is_own].reshape(len(rows), -1)
        joined = np.column_stack([np.tile(np.atleast_1d(simplex), (len(rows), 1)), rest])
        is_reversed = complex_of(space).locate(joined)[1] < 0
        rest[is_reversed, -2:] = rest[is_reversed, :-3:-1]
        tables.append(rest)
    return _like(space, SimplicialComplex(*tables))


def _cofaces(space: Any, simplex: Any) -> list[tuple[HostArray, HostArray]]:
    """For each dimension that has some, the simplices around one, and where its vertices stand."""
    complex, vertices = complex_of(space), np.atleast_1d(simplex)
    if vertices.ndim != 1 or not len(vertices):
        raise ValueError(f"Expected one simplex, such as [0, 1], got {simplex!r}.")
    complex.locate([vertices])
    found = []
    for rows in map(complex.simplices, range(len(vertices) - 1, complex.dim + 1)):
        is_own = np.isin(rows, vertices)
        if (holds := is_own.sum(axis=1) == len(vertices)).any():
            found.append((rows[holds], is_own[holds]))
    return found


def _like(space: _Space, complex: SimplicialComplex) -> _Space:
    return space._restricted(complex) if isinstance(space, Mesh) else complex
