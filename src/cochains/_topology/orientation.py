"""The orientation and the boundary of a complex."""

from collections.abc import Sequence
from typing import overload

import numpy as np
import scipy.sparse

from cochains._base.arrays import HostArray
from cochains._complex.closure import Level
from cochains._complex.complex import SimplicialComplex
from cochains._complex.members import group_by_owner
from cochains._complex.mesh import ComplexLike, Mesh, complex_of


def signed_components(
    count: int, first: HostArray, second: HostArray, opposite: HostArray
) -> tuple[HostArray, HostArray]:
    """Solve x[first] = ±x[second], with the minus where `opposite`.

    Returns the least unknown of each unknown's component, and the sign between the two; the sign
    is 0 where the component's equations contradict each other.
    """
    from scipy.sparse.csgraph import connected_components

    # In the double cover, node 2i stands for +x_i and node 2i + 1 for -x_i.
    tails = np.concatenate([2 * first, 2 * first + 1])
    heads = np.concatenate([2 * second + opposite, 2 * second + 1 - opposite])
    cover = scipy.sparse.csr_array((np.ones(len(tails)), (tails, heads)), (2 * count, 2 * count))
    total, labels = connected_components(cover, directed=False)
    least = np.full(total, 2 * count)
    np.minimum.at(least, labels, np.arange(2 * count))
    plus, minus = least[labels[::2]], least[labels[1::2]]
    return plus // 2, np.sign(minus - plus)


def agreeing_signs(incidence: scipy.sparse.csr_array) -> HostArray:
    """The sign that makes each simplex agree with the first of its piece; 0 if it is one-sided."""
    start = incidence.indptr[:-1][np.diff(incidence.indptr) == 2]
    neighbours = incidence.indices.astype(np.int64)
    clash = incidence.data[start] == incidence.data[start + 1]
    if not clash.any():
        return np.ones(incidence.shape[1], np.int64)
    return signed_components(incidence.shape[1], neighbours[start], neighbours[start + 1], clash)[1]


@overload
def orient(space: Mesh) -> Mesh: ...
@overload
def orient(space: SimplicialComplex | Sequence[Sequence[int]]) -> SimplicialComplex: ...
def orient(space: ComplexLike) -> Mesh | SimplicialComplex:
    """Reverse top simplices until neighbours induce opposite orientations on each shared face.

    The first top simplex of each connected piece keeps its orientation. All simplices keep their
    positions, and those of lower dimension their orientations.

    Raises:
        ValueError: If no such choice exists, as on a Möbius band, or if three or more top
            simplices share a face.

    Examples:
        >>> cc.orient(cc.SimplicialComplex([[0, 1, 2], [1, 2, 3]])).simplices(2).tolist()
        [[0, 1, 2], [1, 3, 2]]
    """
    complex = complex_of(space)
    top = complex.dim
    if top < 1:
        return space if isinstance(space, Mesh) else complex
    incidence = complex.boundary(top)
    cofaces = np.diff(incidence.indptr)
    if cofaces.max() > 2:
        raise ValueError(
            f"Expected a manifold, got {cofaces.max()} simplices around the face "
            f"{complex.simplices(top - 1)[cofaces.argmax()].tolist()}. Cut the complex there."
        )
    signs = agreeing_signs(incidence)
    if not signs.all():
        raise ValueError(
            "Expected an orientable manifold, but the piece that holds "
            f"{complex.simplices(top)[np.abs(signs).argmin()].tolist()} is not orientable: it "
            "contains a Möbius band. Cut it open to orient it."
        )
    level = complex._host_level(top)
    rows = level.rows.copy()
    rows[signs < 0, -2:] = rows[signs < 0, :-3:-1]
    oriented = Level(rows, level.faces, level.signs * signs[:, None].astype(np.int8), level.owners)
    levels = (*map(complex._host_level, range(top)), oriented)
    complex = SimplicialComplex._from_levels(levels, complex.batch_size)
    if not isinstance(space, Mesh):
        return complex
    return Mesh._unchecked(complex, space.points, regions=space._regions, nodes=space._nodes)


@overload
def boundary_complex(space: Mesh) -> Mesh: ...
@overload
def boundary_complex(space: SimplicialComplex | Sequence[Sequence[int]]) -> SimplicialComplex: ...
def boundary_complex(space: ComplexLike) -> Mesh | SimplicialComplex:
    """The faces that belong to exactly one top simplex, oriented as its boundary.

    Vertices keep their labels, so `pullback(SimplicialMap(boundary_complex(K), K), c)` restricts
    a cochain; only in a batch are they renumbered. A vertex has no orientation to reverse, so for
    the signed ends of a curve take the `boundary` of a chain.

    Where neighbours disagree in orientation, this is the boundary of `orient(space)`, so that it is
    still a cycle. A one-sided mesh induces no orientation, and its rim gets one of its own.

    Examples:
        >>> square = cc.SimplicialComplex([[0, 1, 2], [0, 2, 3]])
        >>> cc.boundary_complex(square).simplices(1).tolist()
        [[0, 1], [3, 0], [1, 2], [2, 3]]
    """
    complex = complex_of(space)
    top = complex.dim
    rows = np.zeros((0, 1), np.int64)
    if top >= 1:
        incidence = complex.boundary(top)
        free = np.flatnonzero(np.diff(incidence.indptr) == 1)
        rows, entries = complex.simplices(top - 1)[free], incidence.indptr[free]
        turns = agreeing_signs(incidence)[incidence.indices[entries]]
        signs = incidence.data[entries] * turns
        if (is_one_sided := turns == 0).any():
            rims = complex.boundary(top - 1)[:, free[is_one_sided]]
            signs[is_one_sided] = agreeing_signs(rims)
        rows[signs < 0, -2:] = rows[signs < 0, :-3:-1]
    rim = SimplicialComplex(rows)
    if isinstance(space, Mesh):
        return space._submesh(rim)
    members = complex.batch_size
    return rim if members is None else group_by_owner(rim, complex.owners(0), members)[0]
