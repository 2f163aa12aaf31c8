"""From a mesh file to a `Mesh`."""

import os
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cochains._base.arrays import HostArray
from cochains._base.limits import MAX_DECOMPRESSED_BYTES, refuse_above
from cochains._complex.complex import SimplicialComplex
from cochains._complex.mesh import Mesh
from cochains._complex.rows import row_ranks
from cochains._converters.values import is_proper

from .gmsh import read_gmsh
from .listing import DIMENSIONS, Listing, Shape, in_range
from .obj import read_obj
from .off import read_off
from .ply import read_ply
from .simplices import cut_cells, lowered
from .stl import read_stl
from .vtk_legacy import read_vtk_legacy
from .vtk_xml import read_vtk_xml
from .words import reals


def _read_vtk(path: Path, fields: bool) -> Listing:
    """Either family of VTK's formats turns up under the other's ending."""
    content = path.read_bytes()
    if b"<VTKFile" in content[:1000] or (path.suffix.lower() != ".vtk" and content[:1] != b"#"):
        return read_vtk_xml(content, fields, path.parent)
    return read_vtk_legacy(content, fields)


_READERS: dict[str, Callable[[Path, bool], Listing]] = {
    ".obj": lambda path, _: read_obj(path.read_bytes()),
    ".ply": lambda path, fields: read_ply(path.read_bytes(), fields),
    ".off": lambda path, _: read_off(path.read_bytes()),
    ".stl": lambda path, _: read_stl(path.read_bytes()),
    ".vtu": _read_vtk,
    ".msh": lambda path, _: read_gmsh(path.read_bytes()),
    **dict.fromkeys([".vtk", ".vtp", ".pvtu", ".pvtp"], _read_vtk),
}

MESH_SUFFIXES = tuple(_READERS)
"""The endings of the files that `read_mesh` reads, in lower case."""


class MeshFile(NamedTuple):
    """A mesh, and what its file held besides."""

    mesh: Mesh
    listed: list[HostArray]
    """For k from 0 to 3, the k-simplices cut from cells, degenerate and repeated ones included."""
    origins: list[HostArray]
    """The cell that each of those was cut from."""
    corners: HostArray
    """The file's own cells, end to end. Faces come first, except in the formats of VTK and Gmsh."""
    sizes: HostArray
    dims: HostArray
    point_fields: Mapping[str, HostArray]
    cell_fields: Mapping[str, HostArray]
    notes: list[str]
    """What was left out or read otherwise than it was written, degenerate simplices aside."""

    def sources(self, k: int) -> HostArray:
        """For each k-simplex of the mesh, the first cell that gave it; -1 if it is only a face."""
        rows, listed = self.mesh.complex.simplices(k), self.listed[k]
        distinct, kinds = row_ranks(np.sort(np.concatenate([rows, listed]), axis=1))
        first = np.full(len(distinct), len(self.sizes))
        np.minimum.at(first, kinds[len(rows) :], self.origins[k])
        return np.where(first < len(self.sizes), first, -1)[kinds[: len(rows)]]


def read_mesh(path: str | os.PathLike[str]) -> Mesh:
    """Read an OBJ, PLY, OFF, STL, Gmsh (`.msh`) or VTK (`.vtu`, `.vtp`, `.vtk`) file.

    The connectivity is the file's own: vertex `i` is its i-th point, and cells keep their order
    and orientation. Normals, texture seams, groups and materials never split a vertex. STL, which
    has no connectivity, is welded where coordinates are equal. A polygon of m corners becomes
    m - 2 triangles, and hexahedra, wedges and pyramids become tetrahedra that agree across faces.
    Whatever is left out, such as a simplex that names a vertex twice, is named in a warning.

    Returns:
        A mesh with float64 points in R³, or in Rⁿ from an `nOFF` file. Points that no cell names
        are not vertices, unless the file has no cells at all.

    >>> _ = open("square.obj", "w").write("v 0 0 0\\nv 1 0 0\\nv 1 1 0\\nv 0 1 0\\nf 1 2 3 4\\n")
    >>> cc.read_mesh("square.obj").complex.simplices(2).tolist()
    [[0, 1, 2], [0, 2, 3]]
    """
    file = read_mesh_file(path)
    for note in file.notes:
        warnings.warn(f"{path}: {note}.", stacklevel=2)
    if degenerate := sum((~is_proper(table)).sum() for table in file.listed):
        message = f"{path}: dropped {degenerate} degenerate face(s) that name a vertex twice."
        warnings.warn(message, stacklevel=2)
    if file.mesh.complex.dim < 1:
        warnings.warn(f"{path} has no faces or edges, so it is read as points.", stacklevel=2)
    return file.mesh


def read_mesh_file(path: str | os.PathLike[str], fields: bool = False) -> MeshFile:
    """As `read_mesh`, without the warnings; with the named fields of PLY and VTK if asked."""
    path = Path(path)
    suffix = path.suffix.lower()
    if suffix not in _READERS:
        raise ValueError(
            f"Expected a mesh file ending in {', '.join(_READERS)}; got {path}. Convert it first."
        )
    size = path.stat().st_size
    refuse_above(MAX_DECOMPRESSED_BYTES, size, "the bytes of a mesh file", "Simplify the mesh.")
    try:
        if not size:
            raise ValueError("it is empty")
        return _assembled(_READERS[suffix](path, fields))
    except ValueError as error:
        cause = str(error).strip().rstrip(".")
        raise ValueError(f"Cannot read {path} as {suffix[1:].upper()}: {cause}.") from error


def _assembled(listing: Listing) -> MeshFile:
    points, cells, notes = np.array(reals(listing.points)), listing.cells, list(listing.notes)
    if not len(points):
        raise ValueError("it has no vertices")
    named = np.concatenate([cells.corners, listing.faces.corners])
    in_range(named, len(points))
    if not (finite := np.isfinite(points).all(axis=1)).all():
        if not len(named) or not finite[named].all():
            point = named[finite[named].argmin()] if len(named) else finite.argmin()
            raise ValueError(f"point {point} (from 0) has a coordinate that is not finite")
        # Scanners mark the pixels at which they saw nothing.
        points[~finite] = points[named[0]]
        notes.append(f"moved {(~finite).sum():,} unused point(s) that are not finite onto a vertex")

    points, pieces = cut_cells(points, cells, listing.faces)
    listed, origins = [rows for rows, _ in pieces], [owners for _, owners in pieces]
    dims = DIMENSIONS[lowered(cells)]
    if thin := np.count_nonzero((cells.shapes == Shape.POLYGON) & (dims < 2) & (cells.sizes > 0)):
        notes.append(f"read {thin:,} face(s) of fewer than three corners as edges or vertices")
    if void := np.count_nonzero(np.bincount(np.concatenate(origins), minlength=len(dims)) == 0):
        notes.append(f"dropped {void:,} cell(s) that are empty or name too few distinct vertices")
    proper = [table[is_proper(table)] for table in listed]
    if not any(map(len, proper)):
        proper = [np.flatnonzero(finite)[:, None]]
    mesh, fields = Mesh(SimplicialComplex(*proper), points), listing[2:4]
    return MeshFile(mesh, listed, origins, cells.corners, cells.sizes, dims, *fields, notes)
