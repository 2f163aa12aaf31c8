"""From a mesh file to a `Mesh`."""

import os
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cochains._base.arrays import HostArray
from cochains._base.limits import MAX_DECOMPRESSED_BYTES, refuse_above
from cochains._complex.complex import SimplicialComplex
from cochains._complex.mesh import Mesh

from ._formats import READERS, Cells
from ._polygons import triangulate
from ._values import is_proper

MESH_SUFFIXES = tuple(READERS)
"""The endings of the files that `read_mesh` reads, in lower case."""


class MeshFile(NamedTuple):
    """A mesh, and what its file held besides."""

    mesh: Mesh
    listed: list[HostArray]
    """A table for each size of simplex, degenerate and repeated ones included."""


def read_mesh(path: str | os.PathLike[str]) -> Mesh:
    """Read an OBJ, PLY, OFF, STL, VTU or Gmsh (`.msh`) file.

    The connectivity is the file's own: vertex `i` is its i-th point, and cells keep their order
    and orientation. Normals, texture seams, groups and materials never split a vertex. STL, which
    has no connectivity, is welded where coordinates are equal. A polygon of m corners becomes
    m - 2 triangles, and a simplex that names a vertex twice is dropped with a warning.

    Returns:
        A mesh with float64 points in R³. Points that no cell names are not vertices, unless the
        file has no cells at all.
    """
    mesh, listed = read_mesh_file(path)
    if degenerate := sum((~is_proper(table)).sum() for table in listed):
        message = f"{path}: dropped {degenerate} degenerate face(s) that name a vertex twice."
        warnings.warn(message, stacklevel=2)
    if mesh.complex.dim < 1:
        warnings.warn(f"{path} has no faces or edges, so it is read as points.", stacklevel=2)
    return mesh


def read_mesh_file(path: str | os.PathLike[str]) -> MeshFile:
    """As `read_mesh`, without the warnings."""
    path = Path(path)
    suffix = path.suffix.lower()
    if suffix not in READERS:
        raise ValueError(
            f"Expected a mesh file ending in {', '.join(READERS)}; got {path}. Convert it first."
        )
    size = path.stat().st_size
    refuse_above(MAX_DECOMPRESSED_BYTES, size, "the bytes of a mesh file", "Simplify the mesh.")
    try:
        if not size:
            raise ValueError("it is empty")
        return _assembled(READERS[suffix](path))
    except (OSError, ImportError):
        raise
    except Exception as error:
        # On damaged input the parsers raise whatever they run into.
        cause = str(error) if type(error) is ValueError else f"it is damaged ({error!r})"
        raise ValueError(
            f"Cannot read {path} as {suffix[1:].upper()}: {cause[:300].rstrip('.')}."
        ) from error


def _assembled(cells: Cells) -> MeshFile:
    points = np.array(cells.points, np.float64)
    if not len(points):
        raise ValueError("it has no vertices, or is not in ASCII or UTF-8")
    if points.ndim != 2 or points.shape[1] != 3:
        raise ValueError("each vertex needs three coordinates")
    if not (finite := np.isfinite(points).all(axis=1)).all():
        raise ValueError(f"point {finite.argmin()} (from 0) has a coordinate that is not finite")

    tables = [_in_range(block, len(points)) for block in cells.simplices if len(block)]
    if polygons := [block for block in cells.polygons if len(block)]:
        sizes = np.repeat([block.shape[1] for block in polygons], list(map(len, polygons)))
        if sizes.min() < 3:
            raise ValueError(f"face {sizes.argmin()} (from 0) has only {sizes.min()} vertices")
        corners = _in_range(np.concatenate([block.ravel() for block in polygons]), len(points))
        tables.append(triangulate(points, corners, sizes))

    widths = sorted({table.shape[1] for table in tables})
    listed = [np.concatenate([t for t in tables if t.shape[1] == width]) for width in widths]
    proper = [table[is_proper(table)] for table in listed]
    if not any(map(len, proper)):
        proper = [np.arange(len(points))[:, None]]
    return MeshFile(Mesh(SimplicialComplex(*proper), points), listed)


def _in_range(vertices: HostArray, count: int) -> HostArray:
    outside = (vertices < 0) | (vertices >= count)
    if outside.any():
        raise ValueError(
            f"a cell names point {vertices[outside][0]} (from 0), but there are {count} points"
        )
    return vertices.astype(np.int64)
