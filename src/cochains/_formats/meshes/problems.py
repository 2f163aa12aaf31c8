"""Finding what commonly goes wrong in a mesh."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import scipy.sparse
from scipy.sparse.csgraph import connected_components

from cochains._base.arrays import HostArray
from cochains._complex.complex import SimplicialComplex
from cochains._complex.mesh import Mesh
from cochains._complex.rows import row_ranks
from cochains._converters.values import is_flat, is_proper, machine_numbers
from cochains._topology.orientation import agreeing_signs

from .reading import MeshFile

SIMPLEX_NAMES = ("vertices", "edges", "triangles", "tetrahedra")


class Problem(NamedTuple):
    """One kind of fault."""

    kind: str
    description: str
    places: HostArray
    """A row of vertices for each occurrence."""


def file_problems(file: MeshFile) -> Iterator[Problem]:
    """What reading left out, for each size of simplex; some have no places."""
    mesh = file.mesh
    for rows in filter(len, file.listed):
        proper = is_proper(rows)
        name = SIMPLEX_NAMES[rows.shape[1] - 1]
        yield Problem("degenerate", f"degenerate {name}, which name a vertex twice", rows[~proper])
        yield Problem(
            "duplicate", f"duplicate {name}", _repeats(rows[proper], np.sort(rows[proper]))
        )
    unused = np.delete(np.arange(len(mesh.points)), mesh.complex.vertices)
    yield Problem("unused_points", "unused points", unused[:, None])


def mesh_problems(mesh: Mesh) -> Iterator[Problem]:
    """The faults of a mesh or a batch of dimension at most 3; some have no places."""
    complex, points = mesh.complex, machine_numbers(mesh.points).astype(np.float64)
    top = complex.dim
    coordinates = np.unique(points[complex.vertices], return_inverse=True)[1]
    keys = np.column_stack([complex.owners(0), coordinates.reshape(complex.count(0), -1)])
    description = "coincident vertices, at the position of an earlier one"
    yield Problem("coincident_vertices", description, _repeats(complex.simplices(0), keys))
    if top >= 1:
        rows = complex.simplices(top)
        reach = np.abs(points).max(axis=1)[rows].max(axis=1)
        flat = is_flat(points[rows], np.spacing(reach))
        measure = ("length", "area", "volume")[top - 1]
        yield Problem("flat", f"{SIMPLEX_NAMES[top]} of zero {measure}", rows[flat])
    if top >= 2:
        yield from _manifold_problems(complex)


def _manifold_problems(complex: SimplicialComplex) -> Iterator[Problem]:
    top = complex.dim
    for k in range(top):
        loose = complex.simplices(k)[complex._coface_counts(k) == 0]
        yield Problem("loose", f"loose {SIMPLEX_NAMES[k]}, on no {SIMPLEX_NAMES[k + 1]}", loose)

    faces, incidence = complex.simplices(top - 1), complex.boundary(top)
    cofaces = np.diff(incidence.indptr)
    description = f"non-manifold {SIMPLEX_NAMES[top - 1]}, on three or more {SIMPLEX_NAMES[top]}"
    yield Problem("non_manifold_faces", description, faces[cofaces > 2])
    description = f"non-manifold vertices, where {SIMPLEX_NAMES[top]} touch in separate fans"
    yield Problem("non_manifold_vertices", description, _pinched(complex))

    inner = incidence[cofaces == 2]
    clash, curable = inner.sum(axis=1) != 0, abs(inner) @ abs(agreeing_signs(incidence)) != 0
    faces = faces[cofaces == 2]
    between = f"{SIMPLEX_NAMES[top - 1]} between {SIMPLEX_NAMES[top]} of opposite orientation"
    yield Problem("inconsistent_orientation", between, faces[clash & curable])
    yield Problem(
        "non_orientable", f"{between}, in a non-orientable piece", faces[clash & ~curable]
    )


def _pinched(complex: SimplicialComplex) -> HostArray:
    """The vertices whose top simplices are not all connected through faces at that vertex."""
    level = complex._host_level(complex.dim)
    width = complex.dim + 1
    corners = np.sort(level.rows, axis=1).ravel()
    # Corner i of a simplex is joined to its copy in each face j ≠ i, where it has rank i or i - 1.
    i, j = np.nonzero(~np.eye(width, dtype=bool))
    own = (width * np.arange(len(level.rows))[:, None] + i).ravel()
    copies = len(corners) + (level.faces[:, j] * complex.dim + i - (j < i)).ravel()
    size = copies.max() + 1
    links = scipy.sparse.coo_array((np.ones(len(own), bool), (own, copies)), shape=(size, size))
    fans = connected_components(links, directed=False)[1][: len(corners)]
    vertices, counts = np.unique(corners[np.unique(fans, return_index=True)[1]], return_counts=True)
    return vertices[counts > 1, None]


def _repeats(rows: HostArray, keys: HostArray) -> HostArray:
    """The rows whose key an earlier row has too."""
    return np.delete(rows, np.unique(row_ranks(keys)[1], return_index=True)[1], axis=0)
