"""Subdividing complexes and meshes, and summing cochains back over the pieces."""

import functools
import itertools
import math
from collections.abc import Sequence
from typing import overload

import numpy as np
import scipy.sparse

from cochains._base.arrays import HostArray, ops, to_numpy
from cochains._base.checks import instance, one_of
from cochains._base.constants import divide, move_axis
from cochains._base.limits import MAX_SIMPLICES, refuse_above
from cochains._complex.cochain import Cochain
from cochains._complex.complex import SimplicialComplex, require_same_complex
from cochains._complex.curved import SimplexMaps, node_rows
from cochains._complex.incidence import face, is_maximal, multiply, orientations
from cochains._complex.lagrange import all_nodes, node_numbers
from cochains._complex.members import group_by_owner
from cochains._complex.mesh import ComplexLike, Mesh, complex_of
from cochains._complex.regions import RegionTables, inherited_regions
from cochains._complex.rows import row_ranks, starts_of, turn_over
from cochains._geometry.volumes import exact_points

SCHEMES = ("midpoint", "barycentric")


@overload
def subdivide(space: Mesh, *, scheme: str = ...) -> Mesh: ...
@overload
def subdivide(
    space: SimplicialComplex | Sequence[Sequence[int]], *, scheme: str = ...
) -> SimplicialComplex: ...
def subdivide(space: ComplexLike, *, scheme: str = "midpoint") -> Mesh | SimplicialComplex:
    """Cut every simplex of a mesh, a complex or a batch into smaller ones.

    In each dimension k ≥ 1 the pieces of the old k-simplices come first, in their parents' order
    and orientation (within each member of a batch). Vertices are renumbered. Integer and rational
    NumPy points give fractions; gradients flow to Torch and JAX points. The pieces keep their
    regions, and those of a curved mesh fill its very shape.

    Args:
        space: What to subdivide; the result is of the same kind.
        scheme: `"midpoint"` halves every edge and makes 2ᵏ pieces, whose shapes do not degrade on
            repetition (Freudenthal, 1942). `"barycentric"` makes (k+1)! pieces.

    >>> cc.subdivide(cc.Mesh([[0, 1, 2]], [[0.0, 0], [1, 0], [0, 1]])).complex.counts
    (6, 9, 4)
    """
    complex = complex_of(space)
    fine, labels, tables = _subdivided(complex, scheme)
    if not isinstance(space, Mesh):
        return fine
    if not labels:
        return Mesh._unchecked(fine, space.points)
    regions = _regions_of_pieces(space, fine, tables)
    if space.order > 1:
        return _curved_pieces(space, fine, labels, scheme)._replace(regions=regions)
    points = exact_points(space.points)
    library = ops(points)
    centres = []
    for k in range(len(labels)):
        corners = library.take(points, complex.simplices(k))
        # Offsets keep a coordinate that the corners share, and round once wherever the mesh lies.
        offsets = library.xp.sum(corners - corners[:, :1, :], axis=1)
        centres.append(corners[:, 0, :] + divide(offsets, k + 1))
    order = np.argsort(np.concatenate(labels))
    points = library.take(library.xp.concat(centres, axis=0), order)
    return Mesh._unchecked(fine, points, regions=regions)


def _regions_of_pieces(
    mesh: Mesh, fine: SimplicialComplex, tables: list[HostArray]
) -> RegionTables:
    """Pieces are oriented as their parents, so they belong to a region with the same sign."""
    parents = [np.full(count, -1) for count in fine.counts]
    for k in {k for _, k in mesh._regions}:
        each = len(tables[k]) // mesh.complex.count(k)
        parents[k][fine.locate(tables[k])[0]] = np.arange(len(tables[k])) // each
    return inherited_regions(mesh._regions, mesh.complex, parents)


def _curved_pieces(
    mesh: Mesh, fine: SimplicialComplex, labels: list[HostArray], scheme: str
) -> Mesh:
    """Each node of a piece lies where the map of the piece's parent takes it."""
    complex, library = mesh.complex._map_tables(to_numpy), ops(mesh.points)
    nodes, rows, points = node_numbers(fine, mesh.order, fine.count(0)), [], []
    for k in range(complex.dim + 1):
        parents = np.flatnonzero(is_maximal(complex, k))
        faces, template = _template(k, scheme)
        pieces = _centres(complex, labels, k, faces)[parents][:, template].reshape(-1, k + 1)
        centres = np.array([np.isin(range(k + 1), slots) / len(slots) for slots in faces])
        ascending = np.take_along_axis(np.tile(template, (len(parents), 1)), pieces.argsort(), 1)
        barycentric = np.tensordot(all_nodes(k, mesh.order) / mesh.order, centres[ascending.T], 1)
        placed = SimplexMaps(mesh, k, parents.repeat(len(template))).points(barycentric)
        points.append(library.xp.reshape(move_axis(placed, 0, 1), (-1, mesh.ambient_dim)))
        rows.append(node_rows(fine, nodes, k, fine.locate(pieces)[0]).ravel())
    first = np.unique(np.concatenate(rows), return_index=True)[1]
    return Mesh._unchecked(
        fine, library.take(library.xp.concat(points, axis=0), first), nodes=nodes
    )


def coarsen(cochain: Cochain, coarse: ComplexLike, *, scheme: str = "midpoint") -> Cochain:
    """Sum a cochain on `subdivide(coarse, scheme=scheme)` over the pieces of each simplex.

    This commutes with `d`, and takes a form's integrals over the pieces to those over the whole.
    Values `(pieces, *channels)` become `(n_k, *channels)`.

    >>> edge = cc.SimplicialComplex([[0, 1]])
    >>> cc.coarsen(cc.Cochain(cc.subdivide(edge), 1, [3, 4]), edge).values
    array([7])
    """
    coarse, k = complex_of(coarse), instance(cochain, Cochain, "cochain").degree
    fine, _, tables = _subdivided(coarse, scheme)
    require_same_complex(cochain.complex, fine)
    positions, signs = fine.locate(tables[k] if k < len(tables) else [])
    starts = _piece_count(k, scheme) * np.arange(coarse.count(k) + 1) if len(signs) else [0]
    sums = scipy.sparse.csr_array((signs, positions, starts), (coarse.count(k), fine.count(k)))
    return Cochain._unchecked(coarse, k, multiply(sums, cochain.values))


def _subdivided(
    complex: SimplicialComplex, scheme: str
) -> tuple[SimplicialComplex, list[HostArray], list[HostArray]]:
    """The new complex, the label of each old simplex's centre, and the pieces by dimension."""
    one_of(scheme, "scheme", SCHEMES)
    total = sum(count * _piece_count(k, scheme) for k, count in enumerate(complex.counts))
    refuse_above(MAX_SIMPLICES, total, "simplices", "Subdivide a smaller complex.")
    if complex.dim < 0:
        return complex, [], []
    complex = complex._map_tables(to_numpy)
    labels = _centre_labels(complex, min(complex.dim, 1) if scheme == "midpoint" else complex.dim)
    tables = [_pieces(complex, labels, k, scheme) for k in range(complex.dim + 1)]
    fine = SimplicialComplex(*tables)
    if complex.batch_size is not None:
        owners = np.empty(fine.count(0), np.int64)
        for k, centres in enumerate(labels):
            owners[centres] = complex.owners(k)
        fine = group_by_owner(fine, owners, complex.batch_size)[0]
    return fine, labels, tables


def _centre_labels(complex: SimplicialComplex, top: int) -> list[HostArray]:
    """Number the simplices up to dimension `top` in the lexicographic order of their vertices.

    Each midpoint piece then ascends in Freudenthal's order, which is what keeps the shapes.
    """
    keys = [
        np.pad(np.sort(complex.simplices(k), axis=1), ((0, 0), (0, top - k)), "edge")
        for k in range(top + 1)
    ]
    starts = starts_of(np.array(complex.counts[: top + 1]))
    return np.split(row_ranks(np.concatenate(keys))[1], starts[1:])


def _pieces(complex: SimplicialComplex, labels: list[HostArray], k: int, scheme: str) -> HostArray:
    faces, template = _template(k, scheme)
    rows = _centres(complex, labels, k, faces)[:, template]
    turn_over(rows, orientations(complex, k) < 0)
    return np.asarray(rows.reshape(-1, k + 1))


def _centres(
    complex: SimplicialComplex, labels: list[HostArray], k: int, faces: list[tuple[int, ...]]
) -> HostArray:
    """The label of the new vertex on each of these faces of each k-simplex."""
    return np.column_stack([labels[len(own) - 1][face(complex, k, own)[0]] for own in faces])


def _piece_count(k: int, scheme: str) -> int:
    return 1 << k if scheme == "midpoint" else math.factorial(k + 1)


@functools.lru_cache(maxsize=32)
def _template(k: int, scheme: str) -> tuple[list[tuple[int, ...]], HostArray]:
    """The faces whose centres are new vertices, and the positive pieces as indices into them."""
    if scheme == "barycentric":
        orders = itertools.permutations(range(k + 1))
        pieces = [[order[: size + 1] for size in range(k + 1)] for order in orders]
    else:
        # A piece is a staircase of k steps through the pairs i ≤ j, from (0, m) to (m, k).
        pieces = []
        for steps in itertools.product((0, 1), repeat=k):
            climbed = itertools.accumulate(steps, initial=0)
            pieces.append([(i, sum(steps) + taken - i) for taken, i in enumerate(climbed)])
    spans = [[tuple(sorted(set(corner))) for corner in piece] for piece in pieces]
    faces = sorted({corner for piece in spans for corner in piece})
    number = {slots: index for index, slots in enumerate(faces)}
    template = np.array([[number[corner] for corner in piece] for piece in spans])
    members = np.array([[slot in slots for slot in range(k + 1)] for slots in faces], float)
    turn_over(template, np.linalg.det(members[template]) < 0)
    return faces, template
